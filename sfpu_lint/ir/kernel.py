"""The unit of analysis."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from sfpu_lint.ir import Graph, Node, Op, Span
from sfpu_lint.ir.configuration import Configuration
from sfpu_lint.ir.program import Called, ProgramRun
from sfpu_lint.ir.target import Target
from sfpu_lint.ir.tiles import ROWS_PER_TILE, Clobber, TileGraph
from sfpu_lint.ir.trace import Trace


class Argument(NamedTuple):
    name: str
    value: float
    is_integer: bool


class Place(NamedTuple):
    """An element of Dst. A part that is None is the usual one: see where it is used."""

    tile: int | None = None
    row: int | None = None  # as in `dst_reg[row]`, from the start of the tile
    lane: int | None = None
    is_rest: bool = False  # stands for all the elements that no other result of the kernel does

    @property
    def parts(self) -> dict[str, int]:
        named = {"tile": self.tile, "row": self.row, "lane": self.lane}
        return {name: index for name, index in named.items() if index is not None}

    def __str__(self) -> str:
        parts = " of ".join(f"{name} {index}" for name, index in reversed(self.parts.items()))
        return "the other elements" if self.is_rest else parts

    @property
    def flags(self) -> list[str]:
        """The arguments with which `eval` picks this result."""
        return [word for name, index in self.parts.items() for word in (f"--{name}", str(index))]


class Relocation(NamedTuple):
    """The same call with its operands and its result in other tiles."""

    call: str
    operands: tuple[int, ...]
    result: int | None  # None if no parameter names the result's tile
    tiles: TileGraph


@dataclass(frozen=True)
class Kernel:
    """One entry point after its init, in one configuration, on one set of run-time arguments: one result."""

    span: Span  # of the entry point's name
    target: Target
    configuration: Configuration
    macros: tuple[str, ...]
    call: str  # C++, with the arguments filled in
    init: str
    arguments: dict[str, Argument]  # those of p0, p1, ... that are values
    ordinary: bool
    steered: bool  # whether scalar control flow depended on such a value, so that other values may run other code
    trace: Trace
    tiles: TileGraph
    graph: Graph  # one lane's view of `tiles`
    written: Graph  # before the compiler fused anything
    inputs: dict[int, str]  # each tile's format
    output_format: str
    partial: str | None
    # Most kernels have one result: the first row that they write in the lowest tile, which stands for all rows and
    # lanes. A further result says how its place differs from that.
    result: Place = Place()
    rows: tuple[tuple[int, Place], ...] = ()  # the inputs that are not a tile's element in the result's row and lane
    unknown: str | None = None  # set if even `tiles` is not exact, as where a result depends on random bits
    wiring: str = ""  # equal for kernels that write the same rows, from operands in the same places
    # The registers that results depend on although nothing sets them: each one's name, and its number if it has one.
    unset: tuple[tuple[str, int | None], ...] = ()
    defaults: dict[str, Argument] = field(default_factory=dict)  # the parameters that were left at their defaults
    samples: tuple[str, ...] = ()  # why the entry point's kernels do not stand for every call of it
    variant: str = ""  # set if only a comparison tries it: how it differs from the usual call
    tries_places: bool = (
        False  # it is a variant with other tiles and counts, and only where it reads and writes matters
    )
    # What the parameters decide besides values: each "load", "store", "step", "loop", "branch" or "index", with its
    # formula in terms of their names.
    decisions: frozenset[tuple[str, str]] = frozenset()
    assumptions: tuple[str, ...] = ()  # what had to be guessed in order to call it
    lacks_init: bool = False  # it was run without an init, although its file has some that may be its own
    init_lines: tuple[Span, ...] = ()  # where a statement may be missing from the last init, the likeliest first
    signed_tiles: frozenset[int] = frozenset()  # those that sfpi code loads as two's complement
    relocation: Relocation | None = None  # if its parameters name tiles
    # If it is steered: the kernels that, with those of its call's other arguments, take every branch. None if unknown.
    other_paths: "tuple[Kernel, ...] | None" = None
    # Set for a compute program. Its input tiles are then its input buffers, and its result tiles its output buffers.
    program: ProgramRun | None = None
    calls: dict[Node, Called] = field(default_factory=dict)  # of a compute program, by their results in `graph`

    @property
    def name(self) -> str:
        return self.span.function

    @property
    def rows_written(self) -> frozenset[int]:
        """Counted from the tile that the kernel was called for, 32 to a tile."""
        return frozenset(row - self.tiles.base_tile * ROWS_PER_TILE for row in self.tiles.outputs)

    @property
    def clobbered(self) -> tuple[Clobber, ...]:
        return self.tiles.clobbers

    @property
    def gap(self) -> str | None:
        """Why `graph` does not give the kernel's result exactly, even if the kernel was understood."""
        unknowns = (f"the result depends on {node.label}" for node in self.graph.of(Op.OPAQUE))
        return self.partial or next(unknowns, None)

    @property
    def has_every_path(self) -> bool:
        """Whether no call of its entry point runs code that its kernels and their `other_paths` lack."""
        return not self.samples and (not self.steered or self.other_paths is not None)

    @property
    def may_have_made_up_constants(self) -> bool:
        """Whether its templates were given numbers, and those were only samples."""
        return bool(self.samples and re.search(r"<[^(]*\b\d", f"{self.init} {self.call}"))

    @property
    def dst_32bit(self) -> bool:
        return self.configuration.dst_32bit is not False

    @property
    def setting(self) -> tuple[object, ...]:
        """Equal for kernels that can run one after the other without a further init."""
        return self.init, self.macros, self.dst_32bit

    @cached_property
    def behaviour(self) -> tuple[object, ...]:
        """Equal for kernels that compute alike."""
        return self.graph.digest, tuple(self.inputs.items()), self.rows, self.output_format, self.target
