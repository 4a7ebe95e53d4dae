"""Moves tiles from buffers through Dst and back, and applies the FPU's operations and the SFPU's calls to them."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable

from sfpu_lint.hardware.dst import format_of
from sfpu_lint.hardware.formats import FLOATS
from sfpu_lint.ir import Node, Op, Origin
from sfpu_lint.ir.graph import cone
from sfpu_lint.ir.ops import FLOAT_ARITHMETIC
from sfpu_lint.ir.program import (
    Combine,
    Copy,
    Fault,
    IntegerOperation,
    Operation,
    Pack,
    Unmodelled,
    Unpack,
    UnusedResult,
    UnwrittenTile,
)
from sfpu_lint.ir.target import Target
from sfpu_lint.ir.tiles import ROWS_PER_TILE
from sfpu_lint.machine.program.buffers import Buffers, Packed
from sfpu_lint.machine.program.calls import Effect, Formula
from sfpu_lint.machine.program.cells import Cell, Cells, Rows, fill_rows, make_unknown
from sfpu_lint.machine.program.inits import depends_on
from sfpu_lint.machine.program.sections import Loss, Section

_INTEGER_ARITHMETIC = frozenset({Op.IADD, Op.ISUB, Op.MUL24})
_PLAIN_RELU = 1  # the packer's other modes have a threshold


class Datapath:
    def __init__(self, target: Target, dst_32bit: bool, own: Collection[int], consumed: Collection[int]) -> None:
        self.target = target
        self.cells = Cells(dst_32bit)
        self.buffers = Buffers(self.cells, own, consumed)
        self.settings: dict[str, int] = defaultdict(int)
        self.faults: list[Fault] = []
        self.losses: list[Loss] = []
        self.gaps: list[str] = []
        self.uses_fpu = False
        self.operands: deque[Rows] = deque()  # unpacked, and not yet taken by the FPU
        self._blanks: dict[Node, UnwrittenTile] = {}  # each becomes a fault if its value is ever packed
        self._used: set[Node] = set()

    def unpack(self, step: Unpack) -> None:
        if step.index is None:
            return
        rows = self.buffers.read(step.buffer, step.index, step.origin)
        if self.settings["transposes"]:
            rows = fill_rows(make_unknown("a transpose", step.origin))
        self.operands.append(self.cells.broadcast(rows, step.broadcast, step.origin) if step.broadcast else rows)

    def copy(self, step: Copy, dst: Section) -> None:
        dst.write(step.tile, dict(enumerate(self._take_operand(step.origin))), step.origin)

    def combine(self, step: Combine, dst: Section) -> None:
        origin, self.uses_fpu = step.origin, True
        if step.reused is not None and step.symbol == "+" and not any(dst.peek(step.tile)):
            # A sum may start from the cleared tile.
            dst.write(step.tile, dict(enumerate(fill_rows(self.cells.make_zero(origin)))), origin)
        left, right = (
            self._read(dst, step.tile, origin) if position == step.reused else self._take_operand(origin)
            for position in (0, 1)
        )
        right = self._compute(Op.NEG, origin, right) if step.symbol == "-" else right
        rows = self._compute(Op.FMUL if step.symbol == "*" else Op.FADD, origin, left, right)
        # A product is always added to the tile, which is why it needs one that is still clear.
        adds = step.reused is None and (step.symbol == "*" or self.settings["adds to Dst"])
        if adds and any(dst.peek(step.tile)):
            rows = self._compute(Op.FADD, origin, self._read(dst, step.tile, origin), rows)
        dst.write(step.tile, dict(enumerate(rows)), origin)

    def write_unknown(self, step: Unmodelled, dst: Section) -> None:
        self.gaps.append(f"{step.reason} is not modelled")
        self.operands.clear()
        unknown = make_unknown(step.reason, step.origin)
        if step.tiles is None:
            dst.forget(unknown)
        for tile in step.tiles or ():
            dst.read(tile, step.origin)
            dst.write(tile, dict(enumerate(fill_rows(unknown))), step.origin)

    def pack(self, step: Pack, dst: Section) -> None:
        origin, position = step.origin, self.buffers.find_place(step.buffer, step.index)
        if step.tile is None:
            dst.mark_all_read()
        rows = () if step.tile is None else self._read(dst, step.tile, origin, is_packed=True)
        reached = cone({cell.value for cell in rows})
        self._used.update(reached)
        self.faults += [self._blanks[node] for node in reached if node in self._blanks]
        if step.tile is None or step.is_rearranged or self.settings["relu"] > _PLAIN_RELU:
            rows = fill_rows(make_unknown("a pack that rearranges or limits its elements", origin))
        elif self.settings["relu"]:
            rows = self._compute(Op.MAX, origin, rows, fill_rows(self.cells.make_zero(origin)))
        if self.settings["adds to buffer"]:
            held = self.buffers.held_at(step.buffer, position)
            rows = self._compute(Op.FADD, origin, rows, held or fill_rows(make_unknown("a sum in a buffer", origin)))
            self.uses_fpu = True
        self.buffers.write(position, Packed(step.buffer, rows, origin))

    def apply(self, call: Operation, number: int, effect: Effect, dst: Section) -> None:
        """`number` is the call's place in the run."""
        origin = call.origin
        read = {tile for formula in effect.formulas.values() if formula for _, tile in formula.operands}
        operands = {tile: self._read(dst, tile, origin) for tile in sorted(read)}
        if not all(effect.formulas.values()) or not effect.rows:
            dst.mark_all_read()
        results: dict[tuple[Formula | None, Rows], Cell] = {}
        written: dict[int, dict[int, Cell]] = defaultdict(dict)
        for row, formula in effect.formulas.items():
            tile, within = divmod(row, ROWS_PER_TILE)
            cells = tuple(operands[index][within] for _, index in formula.operands) if formula else ()
            if (formula, cells) not in results:
                results[formula, cells] = self._apply_to_row(call, number, effect, formula, cells)
            written[tile][within] = results[formula, cells]
        was_stored_last = {access.row // ROWS_PER_TILE: access.is_store for access in effect.accesses}
        has_result = any(was_stored_last[tile] for tile in written) and all(effect.formulas.values())
        for tile, cells_by_row in written.items():
            dst.write(tile, cells_by_row, origin, has_result and not was_stored_last[tile], tile in read)

    def list_lost_tiles(self) -> Iterable[Fault]:
        """Reading an input again, or setting a constant that is not needed, loses nothing."""
        return (loss.fault for loss in self.losses if loss.cell.has_data and loss.cell.value not in self._used)

    def list_unused_results(self, sections: list[Section]) -> Iterable[Fault]:
        """A call may give a tile that nobody wants beside another, or in a loop's last turn."""
        wanted = set().union(*(dst.writers_read for dst in sections))
        for dst in (dst for dst in sections if dst.packed):
            for index, tile in dst.tiles.items():
                cell, is_unread = tile.rows[0], not tile.is_read and tile.written_at not in wanted
                if is_unread and cell and cell.float_from and cell.has_data and cell.value not in self._used:
                    yield UnusedResult(tile.written_at, index, tuple(sorted(dst.packed)))

    def _apply_to_row(self, call: Operation, number: int, effect: Effect, formula: Formula | None, cells: Rows) -> Cell:
        if formula is None:
            return make_unknown(f"other elements of the tile, in {call.name}", call.origin)
        seen = []
        for (node, tile), cell in zip(formula.operands, cells, strict=True):
            is_idle = cell.value in self._blanks and (
                _starts_sum(formula, tile, effect) or not depends_on(formula, node, self.target)
            )
            seen.append(self.cells.make_zero(call.origin) if is_idle else cell)
            may_be_float = cell.float_from or cell.value in self.cells.sources
            if may_be_float and self._is_integer_arithmetic(formula, effect.input_modes[tile]):
                self.faults.append(IntegerOperation(call.origin, call.name, tile, cell.float_from, bool(call.header)))
        return self.cells.apply(formula, tuple(seen), effect.input_modes, number, call)

    def _is_integer_arithmetic(self, formula: Formula, input_mode: int) -> bool:
        """Floats are loaded as integers too, to be moved, masked, compared or rounded."""
        if format_of(input_mode, self.target) in FLOATS:
            return False
        gives_integer = format_of(formula.mode, self.target) not in FLOATS
        return Op.SM_TO_FLOAT in formula.ops or (gives_integer and not formula.ops.isdisjoint(_INTEGER_ARITHMETIC))

    def _read(self, dst: Section, tile: int, origin: Origin, is_packed: bool = False) -> Rows:
        """Releasing Dst clears it. Code that works on half of a tile leaves the rest so on purpose."""
        rows, zero = dst.read(tile, origin, is_packed), self.cells.make_zero(origin)
        if not any(rows):
            self._blanks[zero.value] = UnwrittenTile(origin, tile, is_packed, tuple(sorted(dst.tiles)))
        return tuple(cell or zero for cell in rows)

    def _take_operand(self, origin: Origin) -> Rows:
        if self.operands:
            return self.operands.popleft()
        return fill_rows(make_unknown("a tile that is unpacked in a way that is not modelled", origin))

    def _compute(self, op: Op, origin: Origin, *operands: Rows) -> Rows:
        by_row = list(zip(*operands, strict=True))
        results = {cells: self.cells.compute(op, origin, *cells) for cells in dict.fromkeys(by_row)}
        return tuple(results[cells] for cells in by_row)


def _starts_sum(formula: Formula, tile: int, effect: Effect) -> bool:
    """Whether the call only adds another tile to this one, in place."""
    is_in_place = all(row // ROWS_PER_TILE == tile for row in effect.rows)
    adds = not formula.ops.isdisjoint((Op.FADD, Op.IADD)) and formula.ops.isdisjoint(FLOAT_ARITHMETIC - {Op.FADD})
    return is_in_place and adds and len(formula.operands) == 2
