"""What the rows of tiles hold, and the operations on them.

A cell is one lane's graph. Its inputs are elements of the tiles that other kernels put into buffers, in the cell's own
place. So the rows of a tile that are computed alike share one cell.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias

from sfpu_lint.hardware.dst import Mode, view_of
from sfpu_lint.ir import Graph, Node, Op, Origin
from sfpu_lint.ir.attributes import Narrowing, Views
from sfpu_lint.ir.graph import cone
from sfpu_lint.ir.ops import FLOAT_ARITHMETIC, PLAIN_ARITHMETIC
from sfpu_lint.ir.program import Called, Operation
from sfpu_lint.ir.tiles import ROWS_PER_TILE
from sfpu_lint.machine.program.calls import Formula

_GIVE_FLOATS = FLOAT_ARITHMETIC | {Op.LUT, Op.RECIP, Op.EXP, Op.SM_TO_FLOAT}
_FLOAT_MODES = (Mode.FP32, Mode.BF16, Mode.FP16)


class Source(NamedTuple):
    """A tile that another kernel supplies."""

    buffer: int
    position: int  # among all the tiles that pass through the buffer
    broadcast: str = ""


class Cell(NamedTuple):
    value: Node
    unfused: Node
    mode: int | None  # of the store. None for an input as it came, or for an unknown value
    calls: frozenset[int] = frozenset()  # the SFPU calls that went into it, by their place in the run
    float_from: Origin | None = None  # where it was computed, if that was as a float

    @property
    def is_unknown(self) -> bool:
        return self.value.op is Op.OPAQUE

    @property
    def has_data(self) -> bool:
        """Whether it comes from any tile, unlike a constant or random numbers."""
        return self.is_unknown or any(node.op is Op.INPUT for node in cone([self.value]))


Rows: TypeAlias = tuple[Cell, ...]


def fill_rows(cell: Cell) -> Rows:
    return (cell,) * ROWS_PER_TILE


def make_unknown(reason: str, origin: Origin, operands: Iterable[Cell] = ()) -> Cell:
    node = Node(Op.OPAQUE, tuple(cell.value for cell in operands), reason, origin)
    return Cell(node, node, None)


class Cells:
    def __init__(self, dst_32bit: bool) -> None:
        self.default_mode = Mode.FP32 if dst_32bit else Mode.BF16
        self.sources: dict[Node, Source] = {}
        # Nothing says what a buffer's format is. The first use of one of its tiles decides, as for a tile in Dst.
        self.buffer_modes: dict[int, int] = {}
        self.called: dict[Node, Called] = {}  # by result
        self._inputs: dict[Source, Cell] = {}

    def read_source(self, source: Source, origin: Origin) -> Cell:
        if source not in self._inputs:
            node = Node(Op.INPUT, attr=source.buffer, origin=origin)
            self.sources[node], self._inputs[source] = source, Cell(node, node, None)
        return self._inputs[source]

    def make_zero(self, origin: Origin) -> Cell:
        node = Node(Op.CONST, attr=0, origin=origin)
        return Cell(node, node, None)

    def broadcast(self, rows: Rows, part: str, origin: Origin) -> Rows:
        """The same formula on the inputs' own first row, column or element, which count as further inputs."""
        cell = rows[0]
        if len(set(rows)) > 1 or cell.is_unknown:
            return fill_rows(cell if cell.is_unknown else make_unknown("a broadcast of rows that differ", origin))
        inputs = {}
        for node in (node for node in cone([cell.value]) if node in self.sources):
            source = self.sources[node]
            spread = part if source.broadcast in ("", part) else f"{part} of {source.broadcast}"
            inputs[node] = self.read_source(source._replace(broadcast=spread), origin).value
        value = _substitute(cell.value, inputs)
        unfused = value if cell.unfused is cell.value else _substitute(cell.unfused, inputs)
        return fill_rows(cell._replace(value=value, unfused=unfused))

    def apply(self, formula: Formula, operands: Rows, modes: Mapping[int, int], number: int, call: Operation) -> Cell:
        """`modes` say how the call reads each tile. `number` is its place in the run."""
        origin = call.origin
        if unknown := next((cell for cell in operands if cell.is_unknown), None):
            result = make_unknown(unknown.value.label, origin, operands)
        else:
            seen = {
                node: self._view(cell, modes[tile], origin)
                for (node, tile), cell in zip(formula.operands, operands, strict=True)
            }
            value = _substitute(formula.value, {node: cell.value for node, cell in seen.items()})
            is_same = formula.unfused is formula.value and all(cell.unfused is cell.value for cell in seen.values())
            originals = {node: cell.unfused for node, cell in seen.items()}
            result = Cell(value, value if is_same else _substitute(formula.unfused, originals), formula.mode)
            if seen and not formula.ops <= PLAIN_ARITHMETIC:
                self.called[value] = Called(call.name, tuple(cell.value for cell in seen.values()))
        is_float = formula.mode in _FLOAT_MODES and not formula.ops.isdisjoint(_GIVE_FLOATS)
        calls = frozenset({number}).union(*(cell.calls for cell in operands))
        return result._replace(calls=calls, float_from=origin if is_float else None)

    def compute(self, op: Op, origin: Origin, *operands: Cell) -> Cell:
        """An operation of the FPU or the packer, on floats in Dst's format."""
        if unknown := next((cell for cell in operands if cell.is_unknown), None):
            return make_unknown(unknown.value.label, origin, operands)
        seen = [self._view(cell, self.default_mode, origin) for cell in operands]

        def build(*args: Node) -> Node:
            node = Node(op, args, None, origin)
            if self.default_mode == Mode.BF16 and op in FLOAT_ARITHMETIC:
                return Node(Op.NARROW, (node,), Narrowing("bf16", "nearest"), origin)
            return node

        value = build(*(cell.value for cell in seen))
        is_same = all(cell.unfused is cell.value for cell in seen)
        unfused = value if is_same else build(*(cell.unfused for cell in seen))
        calls = frozenset[int]().union(*(cell.calls for cell in seen))
        return Cell(value, unfused, self.default_mode, calls, origin)

    def _view(self, cell: Cell, mode: int, origin: Origin) -> Cell:
        """The same bits, written down as `mode` reads them."""
        source = self.sources.get(cell.value)
        written = cell.mode or (self.buffer_modes.setdefault(source.buffer, mode) if source else mode)
        if view_of(written) == view_of(mode):
            return cell
        views = Views(view_of(written), view_of(mode))
        value, unfused = (Node(Op.REVIEW, (node,), views, origin) for node in (cell.value, cell.unfused))
        return cell._replace(value=value, unfused=unfused)


def _substitute(root: Node, inputs: Mapping[Node, Node]) -> Node:
    return Graph(root).rewrite(lambda old, new: inputs.get(old, new)).output
