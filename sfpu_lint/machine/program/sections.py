"""Dst from one acquire to its release, and the faults in what is read from it and written to it."""

from dataclasses import dataclass

from sfpu_lint.ir import Origin
from sfpu_lint.ir.program import BeyondDst, Fault, LostTile
from sfpu_lint.ir.tiles import ROWS_PER_TILE
from sfpu_lint.machine.program.cells import Cell

_BLANK: tuple[Cell | None, ...] = (None,) * ROWS_PER_TILE


@dataclass
class Tile:
    rows: tuple[Cell | None, ...]  # None where nothing was written
    written_at: Origin
    is_read: bool = False
    displaced: Origin | None = None  # if it holds a call's scratch values: where what it held before was written
    was_operand: bool = False  # of the call that wrote it. Then what it holds may be a further result


@dataclass
class Loss:
    """A value that was overwritten before anything read it."""

    fault: LostTile
    cell: Cell


class Section:
    def __init__(self, capacity: int, faults: list[Fault], losses: list[Loss]) -> None:
        self._capacity, self._faults, self._losses = capacity, faults, losses
        self.tiles: dict[int, Tile] = {}
        self._rest: tuple[Cell | None, ...] = _BLANK  # what the other tiles hold
        self.is_committed = False
        self.packed: set[int] = set()
        self.writers_read: set[Origin] = set()  # the calls of which some tile has been read

    def peek(self, index: int) -> tuple[Cell | None, ...]:
        return self.tiles[index].rows if index in self.tiles else self._rest

    def read(self, index: int, origin: Origin, is_packed: bool = False) -> tuple[Cell | None, ...]:
        self._check_index(index, origin)
        self.packed.update([index] if is_packed else [])
        if tile := self.tiles.get(index):
            tile.is_read = True
            self.writers_read.add(tile.written_at)
            if tile.displaced and not (is_packed and tile.was_operand):
                self._faults.append(LostTile(tile.written_at, index, tile.displaced, origin))
        return self.peek(index)

    def write(
        self, index: int, cells: dict[int, Cell], origin: Origin, is_scratch: bool = False, was_operand: bool = False
    ) -> None:
        """`cells` are by row. `is_scratch` says that the writer reads them back, and has its result elsewhere."""
        self._check_index(index, origin)
        old, is_whole = self.tiles.get(index), len(cells) == ROWS_PER_TILE
        # Filling a tile with a constant discards its content on purpose.
        if old and is_whole and not old.is_read and old.rows[0] and not is_scratch and cells[0].has_data:
            self._losses.append(Loss(LostTile(origin, index, old.written_at, None), old.rows[0]))
        rows = tuple(cells.get(row, cell) for row, cell in enumerate(self.peek(index)))
        displaced = (old.displaced or old.written_at) if old and is_scratch else None
        self.tiles[index] = Tile(rows, origin, is_scratch or not is_whole, displaced, was_operand)

    def mark_all_read(self) -> None:
        for tile in self.tiles.values():
            tile.is_read, tile.displaced = True, None

    def forget(self, unknown: Cell) -> None:
        """Any tile may now hold anything."""
        self.tiles, self._rest = {}, (unknown,) * ROWS_PER_TILE

    def _check_index(self, index: int, origin: Origin) -> None:
        if index >= self._capacity:
            self._faults.append(BeyondDst(origin, index))
