"""The unit of analysis."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from sfpu_lint.frontend.kernels.configuration import Configuration
from sfpu_lint.frontend.tensix.lane import Row
from sfpu_lint.graph import Graph, Span
from sfpu_lint.hardware.target import Target


class Argument(NamedTuple):
    name: str
    value: float
    is_integer: bool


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
    graph: Graph
    written: Graph  # before the compiler fused anything
    inputs: dict[int, str]  # each tile's format
    output_format: str
    partial: str | None
    result_tile: int | None = None  # None for the lowest tile that it writes, which most kernels' only result is in
    result_row: int | None = None  # None for the first row that it writes there, which most often stands for all
    rows: tuple[tuple[int, Row], ...] = ()  # the inputs that are not a tile's cell in the result's own row
    init_span: Span | None = None  # the last statement of the last init
    signed_tiles: frozenset[int] = frozenset()  # those that sfpi code loads as two's complement
    # Programmable constants to which the init gives one value and then another: both writes.
    clobbered: tuple[tuple[str, Span, Span], ...] = ()

    @property
    def name(self) -> str:
        return self.span.function

    @property
    def result(self) -> tuple[int | None, int | None]:
        return self.result_tile, self.result_row

    @property
    def dst_32bit(self) -> bool:
        return self.configuration.dst_32bit is not False

    @cached_property
    def behaviour(self) -> tuple[object, ...]:
        """Equal for kernels that compute alike."""
        return self.graph.digest, tuple(self.inputs.items()), self.rows, self.output_format, self.target
