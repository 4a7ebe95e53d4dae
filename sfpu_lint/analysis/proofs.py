"""Proves that a precondition holds wherever a site can affect the result.

The input space is cut into cells, and ranges are computed for all cells at once under the site's path condition.
Cells that stay in doubt are cut finer, which recovers the relations between values that ranges forget. Once
few inputs are left, they are simply run.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sfpu_lint.analysis.evaluate import Inputs
from sfpu_lint.analysis.paths import UNREACHED, Literal, implied_literals
from sfpu_lint.hardware.lanes import Mask, Words
from sfpu_lint.hardware.operations.comparisons import ZERO, narrowed
from sfpu_lint.hardware.ranges import ANYTHING, NOTHING, Ints, Range, Truth, between, point
from sfpu_lint.hardware.semantics import apply_to_ranges
from sfpu_lint.ir import Node, Op
from sfpu_lint.ir.graph import cone
from sfpu_lint.ir.ops import COMPARISONS, FLOAT_ARITHMETIC
from sfpu_lint.ir.target import Target

Ranges: TypeAlias = dict[Node, Any]  # a Range, or a Truth for a predicate

Axis: TypeAlias = int | str  # an input's tile, or a parameter's formula
Points: TypeAlias = dict[Axis, Words]

# Limits on effort. A proof that reaches one is given up, so they cost proofs but never soundness.
CELLS_PER_ROUND = 1024
MAX_CELLS = 1 << 15  # after a cut
MAX_AXES = 4  # With more, the parameters are not cut.
MAX_ENUMERATED = 1 << 17
BUDGET = 1500  # nodes visited, over all rounds. A round counts once for each `CELLS_PER_ROUND`
_SAMPLES = 128


class Goal(NamedTuple):
    """In every lane that satisfies `path`, the ranges of the nodes in `reads` pass the test `holds`."""

    reads: Sequence[Node]
    path: frozenset[Literal]
    holds: Callable[[Ranges], Mask]
    holds_on: Callable[[Inputs], bool] | None = None  # settles the last few inputs by running them all


class Domain(NamedTuple):
    """What is assumed. Sources that it does not bound may hold any word."""

    inputs: Mapping[int, Range]
    parameters: Mapping[str, Range] = {}


def prove(goal: Goal, target: Target, domain: Domain, budget: int = BUDGET) -> bool:
    return find_doubts(goal, target, domain, budget) is None


def find_doubts(goal: Goal, target: Target, domain: Domain, budget: int = BUDGET) -> Points | None:
    """Some inputs for which the goal could not be proved, or None if it is proved for all."""
    nodes = cone([*goal.reads, *(predicate for predicate, _ in goal.path)])
    axes = _choose_axes(nodes, domain)
    (low, high), holds_on = _first_cells(list(axes.values())), goal.holds_on
    random, points = np.random.default_rng(0), np.zeros((len(axes), 0), np.int64)
    while True:
        # A single input that stays in doubt shows that no cut will do, so some are tried along with the cells.
        ends = zip(axes, np.hstack([low, points]), np.hstack([high, points]), strict=True)
        cells = {axis: between(first, last) for axis, first, last in ends}
        inputs = {axis: cell for axis, cell in cells.items() if isinstance(axis, int)}
        parameters = {**domain.parameters, **{axis: cell for axis, cell in cells.items() if isinstance(axis, str)}}
        ranges, feasible = ranges_under(nodes, goal.path, target, Domain(inputs, parameters))
        doubtful = np.broadcast_to(feasible & ~goal.holds(ranges), low.shape[1] + points.shape[1])
        doubtful, failed = doubtful[: low.shape[1]], points[:, doubtful[low.shape[1] :]]
        if not doubtful.any():
            return None
        budget -= len(nodes) * max(1, low.shape[1] // CELLS_PER_ROUND)
        low, high = low[:, doubtful], high[:, doubtful]
        if holds_on and (high - low + 1.0).prod(axis=0).sum() <= MAX_ENUMERATED:
            if holds_on(dict(zip(inputs, _enumerate(low, high), strict=True))):
                return None
            holds_on = None
        chosen = random.integers(0, low.shape[1], _SAMPLES)
        points = random.integers(low[:, chosen], high[:, chosen], endpoint=True)
        parts = max(2, round((CELLS_PER_ROUND / low.shape[1]) ** (1 / max(len(axes), 1))), 4 // max(len(axes), 1))
        count = low.shape[1] * parts ** len(axes)
        is_stuck = failed.size or (low == high).all(axis=0).any()
        if is_stuck or count > MAX_CELLS or budget < len(nodes) * max(1, count // CELLS_PER_ROUND):
            return dict(zip(axes, np.hstack([failed, points]).astype(np.uint32), strict=True))
        low, high = _cut(low, high, parts)


def _choose_axes(nodes: list[Node], domain: Domain) -> dict[Axis, Range]:
    tiles = sorted({node.operand for node in nodes if node.op is Op.INPUT})
    formulas = sorted({node.parameter.formula for node in nodes if node.op is Op.PARAM})
    axes: dict[Axis, Range] = {tile: domain.inputs.get(tile, ANYTHING) for tile in tiles}
    if len(tiles) + len(formulas) <= MAX_AXES:
        axes |= {formula: domain.parameters.get(formula, ANYTHING) for formula in formulas}
    return axes


def ranges_under(nodes: Iterable[Node], path: Iterable[Literal], target: Target, domain: Domain) -> tuple[Ranges, Mask]:
    """The ranges in lanes that satisfy `path`, and the cells that may have such lanes."""
    constraints = defaultdict(list)
    for predicate, holds in path:
        for operand in predicate.args if predicate.op in COMPARISONS else ():
            constraints[operand].append((predicate, holds))
    ranges: Ranges = {node: _range_of_source(node, domain) for node in nodes if not node.args}
    feasible = np.ones(1, bool)
    for node in nodes:
        if node.args:
            operands = [ranges[arg] for arg in node.args]
            if node.op is Op.SELECT:
                operands[1:] = (
                    _narrow(node.args[arm], implied_literals(node.args[0], arm == 1), ranges, target) for arm in (1, 2)
                )
            ranges[node] = apply_to_ranges(node.op, node.attr, target, *operands)
        if node in constraints and node.op is not Op.CONST:
            ranges[node] = _narrow(node, constraints[node], ranges, target)
            feasible = feasible & ranges[node].possible
    for predicate, holds in path:
        feasible = feasible & ranges[predicate][0 if holds else 1]
    return ranges, feasible


def _narrow(node: Node, literals: Iterable[Literal], ranges: Ranges, target: Target) -> Range:
    """A node's range in the lanes where the literals hold."""
    result: Range = ranges[node]
    for predicate, holds in literals:
        if predicate.op in COMPARISONS and node in predicate.args and all(arg in ranges for arg in predicate.args):
            a, b = [*(result if arg is node else ranges[arg] for arg in predicate.args), ZERO][:2]
            test = predicate.comparison if predicate.op is Op.ICMP else predicate.relation
            result = narrowed(predicate.op, test, target, a, b, holds, predicate.args.index(node))
    return result.without_subnormals() if node.op in FLOAT_ARITHMETIC and result is not ranges[node] else result


def _range_of_source(node: Node, domain: Domain) -> Range | Truth:
    match node.op:
        case Op.BOOL:
            return Truth(np.array([node.flag]), np.array([not node.flag]))
        case Op.CONST:
            return point(node.word)
        case Op.INPUT:
            return domain.inputs[node.operand]
        case Op.PARAM:
            return domain.parameters.get(node.parameter.formula, ANYTHING)
        case Op.OPAQUE if node.label == UNREACHED:
            return NOTHING
    return ANYTHING


def _enumerate(low: Ints, high: Ints) -> list[Words]:
    """Every input in the cells, with an array for each axis."""
    sizes = high - low + 1
    counts = sizes.prod(axis=0)
    cell = np.repeat(np.arange(len(counts)), counts)
    index, axes = np.arange(len(cell)) - (np.cumsum(counts) - counts)[cell], []
    for axis in range(len(low)):
        index, offset = np.divmod(index, sizes[axis, cell])
        axes.append((low[axis, cell] + offset).astype(np.uint32))
    return axes


def _first_cells(axes: list[Range]) -> tuple[Ints, Ints]:
    """One cell for each combination of the inputs' segments. The arrays of ends have a row for each input."""
    cells: list[list[tuple[int, int]]] = [[]]
    for axis in axes:
        ends = zip(axis.low[axis.present].tolist(), axis.high[axis.present].tolist(), strict=True)
        # Zero is a case of its own in most code, and halving would take 31 rounds to set it apart.
        pieces = [part for a, b in ends for part in ([(0, 0), (1, b)] if a == 0 < b else [(a, b)])]
        cells = [[*cell, piece] for cell in cells for piece in pieces]
    low, high = np.array(cells, np.int64).reshape(len(cells), len(axes), 2).T
    return low, high


def _cut(low: Ints, high: Ints, parts: int) -> tuple[Ints, Ints]:
    """Cuts the cells along every axis, at multiples of a power of two, so that they soon lie within one binade."""
    for axis in range(len(low)):
        size = np.int64(1) << np.ceil(np.log2(np.maximum((high[axis] - low[axis] + 1) / parts, 1))).astype(np.int64)
        starts = (low[axis] & -size)[:, np.newaxis] + size[:, np.newaxis] * np.arange(parts + 1)
        parent, part = np.nonzero(starts <= high[axis][:, np.newaxis])
        low, high, first = low[:, parent], high[:, parent], starts[parent, part]
        low[axis], high[axis] = np.maximum(low[axis], first), np.minimum(high[axis], first + size[parent] - 1)
    return low, high
