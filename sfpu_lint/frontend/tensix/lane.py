"""A whole kernel seen from one lane, and the reasons why that view may not be the whole truth."""

import itertools
from typing import Any, NamedTuple

from sfpu_lint.errors import UnsupportedError
from sfpu_lint.frontend.tensix.dst import TILE, Dst
from sfpu_lint.graph import Graph, Node, Op
from sfpu_lint.graph.dataflow import cone

OTHER_ROW = "another row of Dst"


class Lane(NamedTuple):
    """`output` is the first row's final cell in `output_tile`, computed from that row's cells in `tiles`."""

    output: Node
    tiles: tuple[int, ...]
    input_formats: dict[int, str]
    output_tile: int
    output_format: str
    partial: str | None


def lanes_of(dst: Dst, caveat: str | None) -> list[Lane]:
    """For the lowest tile that is written, and then for each further one that holds another result."""
    if dst.has_several_bases:
        caveat = "it moves Dst's base address, so its rows cannot be told apart"
    if not dst.stored:
        raise UnsupportedError(caveat or "it stores nothing to Dst")
    shape = _Shapes(dst)
    first, *others = (next(rows) for _, rows in itertools.groupby(sorted(dst.stored), lambda place: place // TILE))
    lanes = [_lane(dst, first, shape, caveat)]
    if others and not lanes[0].partial:
        # What the kernel reads back was only scratch space, and what a loop skipped repeats an earlier row.
        stored_last = dict(dst.accesses)
        results = [place for place in others if stored_last[place] and not dst.stored[place].shift]
        distinct = {shape(place): place for place in reversed([first, *results])}
        lanes += [_lane(dst, place, shape, caveat) for place in sorted(distinct.values())[1:]]
    return lanes


class _Shapes:
    """Gives equal answers for cells that are computed alike from the inputs around them."""

    def __init__(self, dst: Dst) -> None:
        self._dst = dst
        self._numbers: dict[tuple[Any, ...], int] = {}

    def __call__(self, place: int) -> tuple[int, int]:
        numbers: dict[Node, int] = {}
        addresses, (value, mode, _) = self._dst.input_addresses, self._dst.stored[place]
        for node in cone([value]):
            attr = addresses[node] - place if node in addresses else node.attr
            key = (node.op, attr, *(numbers[arg] for arg in node.args))
            numbers[node] = self._numbers.setdefault(key, len(self._numbers))
        return numbers[value], mode


def _lane(dst: Dst, first: int, shape: _Shapes, caveat: str | None) -> Lane:
    value, mode, _ = dst.stored[first]
    graph = Graph(value)
    foreign = {node for node in graph.of(Op.INPUT) if (dst.input_addresses.get(node, first + 1) - first) % TILE}
    if foreign:
        graph = graph.rewrite(lambda old, new: Node(Op.OPAQUE, (), OTHER_ROW, old.origin) if old in foreign else new)
    unknown = next(iter(graph.of(Op.OPAQUE)), None)
    partial = caveat or (f"the result depends on {unknown.attr}" if unknown else _irregularity(dst, first, shape))
    tiles = tuple(sorted({node.attr for node in graph.of(Op.INPUT)}))
    formats = {tile: dst.format(dst.input_modes[tile]) for tile in tiles}
    return Lane(graph.output, tiles, formats, first // TILE, dst.format(mode), partial)


def _irregularity(dst: Dst, first: int, shape: _Shapes) -> str | None:
    """Why the first row does not stand for the rest of its tile, if it does not."""
    rows = sorted(place for place, cell in dst.stored.items() if place // TILE == first // TILE and not cell.shift)
    model = shape(first)
    for place in rows[1:]:
        if shape(place) != model:
            return f"row {place % TILE // 2} is not computed like row {first % TILE // 2}, which alone was analysed"
    return None
