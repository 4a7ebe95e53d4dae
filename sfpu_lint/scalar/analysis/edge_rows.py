"""The finite rows at which numeric code tends to break: large values, tiny ones, zeros, equal ones, and an outlier."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Literal

import numpy as np

from sfpu_lint.analysis.maxima import strip_conversions
from sfpu_lint.hardware import ieee
from sfpu_lint.hardware.lanes import Lanes
from sfpu_lint.ir import Node, Op
from sfpu_lint.scalar.analysis.folds import Sum
from sfpu_lint.scalar.analysis.runs import Repeat, Run

Kind = Literal["ordinary", "zero", "large", "tiny", "equal", "spread"]

# exp overflows fp16 at 12, fp32 at 89 and fp64 at 710. 127 over a tiny value overflows fp16 or fp32.
_EDGES: dict[Kind, tuple[float, ...]] = {
    "ordinary": (0.9,),
    "zero": (0.0,),
    "large": (100.0, -100.0, 20.0, -20.0, 1000.0, -1000.0),
    "tiny": (1e-4, 1e-37),
}
# Sums of 256 are exact. The others round, each in its own way, and by more as they grow.
_LEVELS = (256.0, 300.1, 0.7, 3.3, 100.3, 700.7, 1000.1, 1234.5, 3000.3, 9000.9)
_GAP = 200.0  # between the bulk of a row and a value far below it. exp(-200) is 0 in fp32
_LEAST_THRESHOLD, _MAX_THRESHOLDS = 10, 4  # No exponential overflows below the first.
_EPSILON = 1e-5  # what a scalar parameter is, if it is an epsilon
_LENGTH = 7  # the turns of a loop that sums, if the code does not fix their number
_LONGEST = 8192
_MAX_LENGTHS = 6
_PATHS = 6  # how many ways through the branches on sizes and flags are tried
_SIZE = 256  # a count whose example is below this is an index


@dataclass
class Rows:
    """Inputs for one run. Lanes that are `_PATHS` apart take the same way through the branches on sizes."""

    inputs: list[Node]  # those that are at an edge
    kinds: list[Kind]  # for each lane
    given: dict[Node, Lanes]
    repeats: dict[Node, Repeat] = field(default_factory=dict)

    def run(self, nodes: list[Node], ideal: bool = False) -> Run:
        return Run(nodes, len(self.kinds), self.given, self.repeats, ideal=ideal)

    def fails_anyway(self, failing: Lanes) -> Lanes:
        """For each lane, whether the ordinary row is among `failing` on the same way through the branches."""
        return np.resize(failing[:_PATHS] & (self.kinds[0] == "ordinary"), len(self.kinds))


def make_edge_rows(nodes: list[Node], inputs: list[Node]) -> Rows:
    """Rows in which `inputs` are at an edge together, and all else is ordinary."""
    table = {**_EDGES, "large": (*_EDGES["large"], *_find_thresholds(nodes))}
    kinds = [kind for kind, values in table.items() for _ in values for _ in range(_PATHS)]
    edges = np.repeat([value for values in table.values() for value in values], _PATHS)
    given = _make_ordinary(nodes, len(kinds))
    given.update((node, ieee.rounded(edges, node.source.format)) for node in inputs)
    return Rows(inputs, kinds, given)


def _find_thresholds(nodes: list[Node]) -> list[float]:
    """Just short of each large constant that is compared with, where a branch to the limit may come too late."""
    limits = (strip_conversions(arg) for node in nodes if node.op is Op.FCMP for arg in node.args)
    large = {node.real for node in limits if node.op is Op.REAL and _LEAST_THRESHOLD < abs(node.real) < _LONGEST}
    return [limit - math.copysign(0.5, limit) for limit in sorted(large)[:_MAX_THRESHOLDS]]


def make_spread_rows(nodes: list[Node], inputs: list[Node], folds: Iterable[Node]) -> Rows:
    """Ordinary rows, in which the element at hand alone is far below the others. Those decide the `folds`."""
    given = _make_ordinary(nodes, _PATHS) | {node: np.zeros(1) for node in inputs}
    bulk = Run(nodes, _PATHS, given)
    given |= {node: bulk[node] for node in folds} | {node: np.array([-_GAP]) for node in inputs}
    return Rows(inputs, ["spread"] * _PATHS, given)


def make_equal_rows(nodes: list[Node], sums: Mapping[Node, Sum]) -> Rows:
    """Rows of several lengths whose values are all equal. Two arrays are equal but for their last bits."""
    cases = list(product(_find_lengths(nodes, sums), ("epsilon", "one", "reciprocal"), _LEVELS, range(_PATHS)))
    turns, sizes = np.array([length for length, *_ in cases], float).T
    levels = np.array([level for _, _, level, _ in cases])
    scalars = np.array([{"epsilon": _EPSILON, "one": 1, "reciprocal": 1 / size}[use] for (_, size), use, *_ in cases])
    given = _make_ordinary(nodes, len(cases))
    arrays = group_inputs(nodes, "array")
    for position, array in enumerate(arrays):
        given.update((node, ieee.rounded(levels * (1 + position * 2.0**-22), node.source.format)) for node in array)
    for node in nodes:
        if node.op is Op.INPUT and node.source.kind == "scalar":
            given[node] = ieee.rounded(scalars, node.source.format)
        elif node.op is Op.INPUT and node.source.kind == "count" and node.source.example >= _SIZE:
            given[node] = sizes - node.source.example % 2  # examples of sizes are even, so an odd one is `n - 1`
    inputs = [node for array in arrays for node in array]
    return Rows(inputs, ["equal"] * len(cases), given, _repeat(sums, turns))


def group_inputs(nodes: list[Node], kind: str) -> list[list[Node]]:
    """The inputs of one kind. The fields of an array's elements, such as those of a `float4`, stay together."""
    groups: dict[str, list[Node]] = {}
    for node in nodes:
        if node.op is Op.INPUT and node.source.kind == kind:
            groups.setdefault(name_of_array(node), []).append(node)
    return list(groups.values())


def name_of_array(node: Node) -> str:
    name = node.source.name
    return name[:-2] if name[-2:] in (".x", ".y", ".z", ".w") else name


def _make_ordinary(nodes: list[Node], count: int) -> dict[Node, Lanes]:
    """Each input gets a value of its own, so that no two cancel by chance."""
    random = np.random.default_rng(0)
    given: dict[Node, Lanes] = {}
    for node in nodes:
        if node.op is Op.CHOICE:
            ways = [True, False, *(random.random(_PATHS - 2) < 0.5)]
            given[node] = np.resize(ways, count) if node.attr is None else np.array([node.flag])
        elif node.op is Op.INPUT and node.source.kind == "count":
            given[node] = np.array([node.source.example or 1.0])
        elif node.op is Op.INPUT:
            given[node] = ieee.rounded(random.uniform(0.55, 0.85, 1), node.source.format)
    return given


def _repeat(sums: Mapping[Node, Sum], turns: Lanes) -> dict[Node, Repeat]:
    return {node: Repeat(*sum, turns) for node, sum in sums.items()}


def _find_lengths(nodes: list[Node], sums: Mapping[Node, Sum]) -> list[tuple[int, int]]:
    """Pairs of a number of turns, and of the number of elements that a sum has then taken in.

    Unrolling and reductions across threads multiply the one into the other, by a factor that a row of ones reveals.
    """
    turns = np.repeat([_LENGTH, _LENGTH + 1], _PATHS)
    given = _make_ordinary(nodes, len(turns))
    given.update((node, np.ones(1)) for array in group_inputs(nodes, "array") for node in array)
    run = Run(nodes, len(turns), given, _repeat(sums, turns), ideal=True)
    lengths: dict[tuple[int, int], None] = {}
    for total, constant in _find_means(nodes):
        for size, longer in zip(run[total][:_PATHS], run[total][_PATHS:], strict=True):
            if _LENGTH <= size < longer <= _LONGEST and size % 1 == 0:
                needed = _LENGTH + (constant - size) / (longer - size) if constant else _LENGTH
                if needed >= 1 and needed % 1 == 0:
                    lengths[int(needed), constant or int(size)] = None
    return list(lengths)[:_MAX_LENGTHS] or [(_LENGTH, _LENGTH)]


def _find_means(nodes: list[Node]) -> Iterator[tuple[Node, int | None]]:
    """The values that may be divided by the length of a row, each with that length if it is a constant."""
    fixed: set[Node] = set()
    for node in nodes:
        if node.op is Op.REAL or (node.args and node.op not in (Op.OPAQUE, Op.CHOICE) and fixed.issuperset(node.args)):
            fixed.add(node)
    constants = Run([node for node in nodes if node in fixed], 1, {})
    for node in nodes:
        if node.op not in (Op.FDIV, Op.FMUL) or node in fixed:
            continue
        for total, factor in (node.args, node.args[::-1])[: 1 if node.op is Op.FDIV else 2]:
            if strip_conversions(total).op is Op.INPUT:
                continue
            if factor not in fixed:
                yield total, None
            elif 1 / _LONGEST <= (value := float(constants[factor][0])) <= _LONGEST:
                yield total, round(value if node.op is Op.FDIV else 1 / value) or None
