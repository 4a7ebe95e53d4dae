"""Seeks arguments for each way through a kernel that they choose between. A proof must cover them all."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sfpu_lint.frontend.cxx.scalars import parameters_in
from sfpu_lint.lowering.arguments import REALS, VALUES, encode_arguments
from sfpu_lint.lowering.runs import Run

MAX_PATHS = 6
_TELLING = {"integer": (0, 1, 3, 64, -1, -64), "bool": (0, 1), **dict.fromkeys(REALS, (0.0, 2.5, -2.5))}


class PathSearch:
    def __init__(self, kinds: Sequence[str], runs: Iterable[Run]) -> None:
        self._kinds = kinds
        self._values = {index for index, kind in enumerate(kinds) if kind in VALUES}
        self._paths: set[tuple[tuple[str, bool], ...]] = set()
        self._deciding: set[int] = set()
        self._is_endless = False  # an argument counts a loop's turns or picks from a table
        for run in runs:
            self.add(run)

    def add(self, run: Run) -> bool:
        """Whether it took a new path."""
        path = tuple((formula, holds) for formula, holds in run.outcomes if parameters_in(formula) & self._values)
        self._deciding |= self._values & run.find_steering("branch")
        self._is_endless |= bool(self._values & run.find_steering("loop", "index"))
        is_new = path not in self._paths
        self._paths.add(path)
        return is_new

    @property
    def is_complete(self) -> bool:
        """Whether each condition has been seen to go both ways, after each way of reaching it."""
        begun = {path[: depth + 1] for path in self._paths for depth in range(len(path))}
        flipped = {(*start[:-1], (start[-1][0], not start[-1][1])) for start in begun}
        return bool(begun) and flipped <= begun and not self._is_endless

    def propose_arguments(self, usual: Sequence[Any]) -> Iterator[list[Any]]:
        """The usual ones with one changed, for as long as that may help."""
        for index in sorted(self._deciding):
            for value in _TELLING[self._kinds[index]]:
                if not (self.is_complete or self._is_endless or len(self._paths) >= MAX_PATHS):
                    yield [*usual[:index], *encode_arguments([self._kinds[index]], [value]), *usual[index + 1 :]]
