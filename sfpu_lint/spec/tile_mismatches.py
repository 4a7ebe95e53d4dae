"""Holds a kernel against a whole-tile operation, and shrinks a tile on which it fails to the elements that matter."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sfpu_lint.analysis.differences import MATERIAL, one_step
from sfpu_lint.analysis.structure import depends_on
from sfpu_lint.analysis.tiles import TILE_SHAPE, TileExample, evaluate_tiles, locate_element, tiles_needed
from sfpu_lint.hardware.dst import Mode, format_of
from sfpu_lint.hardware.formats import FLOATS
from sfpu_lint.hardware.lanes import Lanes, Mask, Words
from sfpu_lint.hardware.words import SIGN
from sfpu_lint.ir import Node, Op, Origin
from sfpu_lint.ir.graph import cone
from sfpu_lint.ir.kernel import Kernel
from sfpu_lint.ir.target import QUASAR
from sfpu_lint.ir.tiles import DST_ROWS, ROWS_PER_TILE
from sfpu_lint.spec.reference import decode, encode
from sfpu_lint.spec.tile_operations import TileOperation

_SIZE = TILE_SHAPE[0]
_LIMITS = {"int32": (-SIGN, SIGN - 1), "sm32": (1 - SIGN, SIGN - 1), "uint32": (0, 2 * SIGN - 1)}
_OTHER_TILES = 77  # what they hold. It is outside the small values that are tried first, so that reading it shows.


class TileMismatch(NamedTuple):
    example: TileExample
    blamed: Origin
    is_dropped: bool  # an element of the example has no effect on the result
    sum_overflows: bool  # the right result is a mean of integers whose sum does not fit in 32 bits
    reads_other_tile: bool


def find_tile_mismatch(kernel: Kernel, operation: TileOperation) -> TileMismatch | None:
    """Dst does not say in which code it holds integers. A kernel that converts them may be right in either."""
    mode = kernel.tiles.input_modes.get(0, Mode.FP32)
    stored = format_of(mode, kernel.target)
    if operation.kind == "float":
        return _Search(kernel, operation, stored if stored in FLOATS else "fp32").run()
    found = _Search(kernel, operation, operation.kind).run()
    if found and operation.kind == "int32" and (mode == Mode.INT32_SM or kernel.target.arch == QUASAR):
        other = _Search(kernel, operation, "sm32").run()
        return other if other is None or (other.sum_overflows and not found.sum_overflows) else found
    return found


class _Search:
    """Tiles here are turned so that the operation runs down their columns."""

    def __init__(self, kernel: Kernel, operation: TileOperation, format: str) -> None:
        self.kernel, self.operation, self.format = kernel, operation, format
        self.count = tiles_needed(kernel.tiles, 1)
        self.other = int(self._encode(np.array([float(_OTHER_TILES)]))[0])

    def run(self) -> TileMismatch | None:
        tiles = self._encode(np.concatenate(list(self._list_tiles())))
        wrong = self._judge(tiles)[2]
        # A fault that needs no overflow is the graver one.
        plain = wrong & ~self._sum_overflows(tiles)
        if not wrong.any():
            return None
        trial, line, column = map(int, np.argwhere(plain if plain.any() else wrong)[0])
        tile, fill = self._shrink(tiles[trial], line, column, may_overflow=not plain.any())
        return self._describe(tile, fill, line, column, not plain.any())

    def _list_tiles(self) -> Iterator[np.ndarray]:
        """The plainest first. Sums of small whole numbers are exact in any order, even in bf16."""
        random, shape = np.random.default_rng(0), (1, *TILE_SHAPE)
        small = random.integers(1, 8, shape).astype(float)
        signed = self.format != "uint32"
        yield small
        if self.operation.selects:
            # The deciding element at each place of each column.
            at_each_place = np.stack([np.roll(np.eye(_SIZE), turn, axis=0) for turn in range(_SIZE)])
            yield 10 + at_each_place * (5 if self.operation.fold == "max" else -5)
        yield from (-small, small * random.choice((-1, 1), shape)) if signed else ()
        extremes: tuple[float, ...]
        if self.format in FLOATS:
            yield from (
                random.normal(0, scale, shape) for scale in ((1,) if self.format == "fp16" else (1, 1e-20, 1e20))
            )
            extremes = (np.inf, -np.inf, 0.0) if self.operation.selects else ()
        else:
            low, high = _LIMITS[self.format]
            yield from (random.integers(low >> shift, high >> shift, shape).astype(float) for shift in (16, 6, 0))
            extremes = (high, low, low + 1, 0, -1 if signed else SIGN)
        for extreme in extremes:
            yield from (np.where(np.eye(_SIZE), extreme, rest) for rest in (0 * small, small, -small)[: 2 + signed])
            yield np.full(shape, float(extreme))

    def _encode(self, values: np.ndarray) -> Words:
        return encode(values.ravel(), self.format).reshape(values.shape)

    def _decode(self, tiles: Words) -> np.ndarray:
        return decode(tiles.ravel(), self.format).reshape(tiles.shape)

    def _evaluate(self, tiles: Words, record: dict[Node, Lanes] | None = None) -> Words:
        def keep(node: Node, values: dict[Node, Lanes]) -> Lanes:
            return values[node] if record is None else record.setdefault(node, values[node])

        dst = np.full((len(tiles), self.count, *TILE_SHAPE), self.other, np.uint32)
        dst[:, 0] = self.operation.as_columns(tiles)
        after = evaluate_tiles(self.kernel.tiles, self.kernel.target, dst, None if record is None else keep)
        return self.operation.as_columns(after[:, 0])

    @np.errstate(all="ignore")
    def _judge(self, tiles: Words) -> tuple[Words, Words, Mask]:
        """The results, the right ones, and which are wrong."""
        operation, values = self.operation, self._decode(tiles)
        exact = operation.compute(values)
        output = self._evaluate(tiles)[:, : exact.shape[1]]
        error = np.abs(self._decode(output) - exact)
        if self.format not in FLOATS:
            low, high = _LIMITS[self.format]
            # A mean may be rounded either way.
            wrong = (error >= 1) & (exact >= low) & (exact <= high)
        elif operation.selects:
            wrong = self._decode(output) != exact
        else:
            # A 16-bit Dst may round each of the partial sums that pass through it.
            tolerance = max(MATERIAL, 2 * one_step(self.format))
            wrong = ~(error <= tolerance * operation.compute(np.abs(values)))
        return output, self._encode(np.floor(exact) if self.format not in FLOATS else exact), wrong

    def _sum_overflows(self, tiles: Words) -> Mask:
        if self.format in FLOATS or self.operation.fold != "mean":
            return np.zeros((len(tiles), 1, _SIZE), bool)
        total, (low, high) = self._decode(tiles).sum(axis=1, keepdims=True), _LIMITS[self.format]
        return np.asarray((total < low) | (total > high))

    def _shrink(self, tile: Words, line: int, column: int, may_overflow: bool) -> tuple[Words, int]:
        """Fills as much of the tile as it can with one value, while that element's result stays wrong."""

        def fail(tiles: Words) -> Mask:
            return (self._judge(tiles)[2] & (may_overflow | ~self._sum_overflows(tiles)))[:, line, column]

        best = None
        for fill in dict.fromkeys([0, *map(int, tile[:3, column])]):
            current = tile
            # Whole columns go first, then halves of what is left, and so on down to single elements.
            groups = [np.broadcast_to(np.arange(_SIZE) != column, TILE_SHAPE)]
            size = _SIZE * _SIZE
            while groups:
                candidates = np.stack([np.where(group, fill, current).astype(np.uint32) for group in groups])
                if (failing := fail(candidates)).any():
                    current = candidates[failing.argmax()]
                elif size == 1:
                    break
                else:
                    size = max(min(size, int((current != fill).sum())) // 2, 1)
                groups = _split(current != fill, size)
            if best is None or (current != fill).sum() < (best[0] != best[1]).sum():
                best = current, fill
        assert best
        return best

    def _describe(self, tile: Words, fill: int, line: int, column: int, sum_overflows: bool) -> TileMismatch:
        operation, graph = self.operation, self.kernel.tiles
        results, expected, _ = self._judge(np.stack([tile, np.full_like(tile, fill)]))
        place = (line, column) if operation.along == "column" else (column, line)
        upright = operation.as_columns(tile)
        elements = tuple((int(i), int(j), int(upright[i, j])) for i, j in np.argwhere(upright != fill))
        output = int(results[0, line, column])
        fills = (fill, *[self.other] * (self.count - 1))
        example = TileExample(fills, elements, place, output, int(expected[0, line, column]), self.format)
        row = locate_element(*place)[0]
        stores = [access.origin for access in graph.accesses if access.is_store]
        store = next((access.origin for access in reversed(graph.accesses) if access[:2] == (row, True)), None)
        nodes = cone([graph.outputs[row].value]) if store else []
        strays = [node for node in nodes if node.op is Op.INPUT and graph.inputs[node] % DST_ROWS >= ROWS_PER_TILE]
        is_dropped = bool(elements) and output == results[1, line, column]
        loser = self._find_loser(nodes, tile, fill) if is_dropped else None
        if operation.selects and not loser and output in (fill, *(word for _, _, word in elements)):
            loser = next((node for node in reversed(nodes) if node.op in (Op.MIN, Op.MAX)), None)
        if sum_overflows:
            loser = next((node for node in reversed(nodes) if node.op is Op.IADD and _adds_data(node)), None)
        blamed = next(
            (node.origin for node in (*strays, loser) if node), store or (stores or [graph.accesses[-1].origin])[-1]
        )
        return TileMismatch(example, blamed, is_dropped, sum_overflows, bool(strays))

    def _find_loser(self, nodes: list[Node], tile: Words, fill: int) -> Node | None:
        """The last operation whose operands still show the example's elements, although its result does not."""
        ours: dict[Node, Lanes] = {}
        theirs: dict[Node, Lanes] = {}
        self._evaluate(tile[np.newaxis], ours)
        self._evaluate(np.full_like(tile, fill)[np.newaxis], theirs)
        shows = {node for node in nodes if not np.array_equal(ours[node], theirs[node])}
        return next((node for node in reversed(nodes) if node not in shows and not shows.isdisjoint(node.args)), None)


def _adds_data(node: Node) -> bool:
    return all(depends_on(arg, Op.INPUT) for arg in node.args)


def _split(remaining: Mask, size: int) -> list[Mask]:
    """Groups of that many of the remaining elements."""
    numbers = np.where(remaining, (np.cumsum(remaining).reshape(remaining.shape) - 1) // size, -1)
    return [numbers == number for number in range(numbers.max() + 1)]
