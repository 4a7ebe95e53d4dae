"""A whole kernel seen from one lane, and the reasons why that view may not be the whole truth."""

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


def lane_of(dst: Dst, caveat: str | None) -> Lane:
    if dst.has_several_bases:
        caveat = "it moves Dst's base address, so its rows cannot be told apart"
    if not dst.stored:
        raise UnsupportedError(caveat or "it stores nothing to Dst")
    first = min(dst.stored)
    value, mode, _ = dst.stored[first]
    graph = Graph(value)
    foreign = {node for node in graph.of(Op.INPUT) if (dst.input_addresses.get(node, first + 1) - first) % TILE}
    if foreign:
        graph = graph.rewrite(lambda old, new: Node(Op.OPAQUE, (), OTHER_ROW, old.origin) if old in foreign else new)
    unknown = next(iter(graph.of(Op.OPAQUE)), None)
    partial = caveat or (f"the result depends on {unknown.attr}" if unknown else _irregularity(dst, first))
    tiles = tuple(sorted({node.attr for node in graph.of(Op.INPUT)}))
    formats = {tile: dst.format(dst.input_modes[tile]) for tile in tiles}
    return Lane(graph.output, tiles, formats, first // TILE, dst.format(mode), partial)


def _irregularity(dst: Dst, first: int) -> str | None:
    """Why the first row does not stand for the rest of its tile, if it does not."""
    shapes: dict[tuple[Any, ...], int] = {}

    def shape(place: int) -> tuple[int, int]:
        numbers: dict[Node, int] = {}
        value, mode, _ = dst.stored[place]
        for node in cone([value]):
            attr = dst.input_addresses[node] - place if node in dst.input_addresses else node.attr
            numbers[node] = shapes.setdefault((node.op, attr, *(numbers[arg] for arg in node.args)), len(shapes))
        return numbers[value], mode

    rows = sorted(place for place, cell in dst.stored.items() if place // TILE == first // TILE and not cell.shift)
    model = shape(first)
    for place in rows[1:]:
        if shape(place) != model:
            return f"row {place % TILE // 2} is not computed like row {first % TILE // 2}, which alone was analysed"
    return None
