"""What the user's statements and the specifications mean for one entry point: its arguments and its subjects."""

import fnmatch
from collections.abc import Iterator, Sequence

from sfpu_lint.checks.subject import Subject
from sfpu_lint.frontend import comments
from sfpu_lint.frontend.kernels import arguments
from sfpu_lint.frontend.kernels.arguments import Arguments
from sfpu_lint.frontend.kernels.configuration import Configuration
from sfpu_lint.frontend.kernels.kernel import Kernel
from sfpu_lint.frontend.kernels.unit import EntryPoint, Source
from sfpu_lint.frontend.options import Options

Bounds = dict[str, tuple[float, float]]


def choose_arguments(
    source: Source, options: Options, configuration: Configuration, kinds: Sequence[str]
) -> list[Arguments]:
    """Values outside a stated range are moved to its nearer end, and every value in it is ordinary."""
    bounds = _bounds(source, configuration.call.name, options)
    names = [name for (name, _), kind in zip(configuration.parameters, kinds, strict=True) if kind in arguments.VALUES]
    limits = [bounds.get(name, (-float("inf"), float("inf"))) for name in names]
    stated = bool(names) and all(name in bounds for name in names)
    choices = (
        Arguments(
            tuple(min(max(value, low), high) for value, (low, high) in zip(it.values, limits, strict=True)),
            it.ordinary or stated,
        )
        for it in arguments.usual(kinds)
    )
    return list(dict.fromkeys(choices))


def _bounds(source: Source, name: str, options: Options) -> Bounds:
    def applies(path: str, line: int) -> bool:
        return not path or (
            path == source.path and next((it for end, it in source.ends if end >= line), None) in source.family(name)
        )

    return {
        it.subject: (it.low, it.high)
        for it in (*options.assumptions, *comments.assumptions(source.path, options.overlay))
        if fnmatch.fnmatchcase(name, it.function or "*") and applies(it.path, it.line)
    }


def subjects(entry: EntryPoint, source: Source, options: Options) -> Iterator[Subject]:
    """One for each distinct behaviour. Accurate mode and ordinary arguments come first, so they stand for their equals."""
    flags = (*(f"-D{define}" for define in options.defines), *(f"-I{folder}" for folder in options.include_dirs))
    distinct: dict[object, Kernel] = {}
    for kernel in sorted(entry.kernels, key=lambda it: (it.configuration.approximate, not it.ordinary)):
        distinct.setdefault((kernel.behaviour, kernel.configuration.operation.partition("<")[0]), kernel)
    return (Subject(kernel, _bounds(source, entry.span.function, options), flags) for kernel in distinct.values())
