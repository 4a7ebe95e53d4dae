"""Proves sites safe. Configurations and callers mostly need the same proofs, so they are remembered."""

from collections.abc import Callable, Container, Hashable
from functools import partial

import numpy as np

from sfpu_lint.analysis.evaluate import Inputs, evaluate, select_lanes
from sfpu_lint.analysis.paths import Literal, add_consequences
from sfpu_lint.analysis.probed import ProbedKernel
from sfpu_lint.analysis.proofs import BUDGET, Goal, Points, Ranges, find_doubts
from sfpu_lint.analysis.range_proofs import range_goal
from sfpu_lint.analysis.sites.hazard import Hazard
from sfpu_lint.analysis.twins import evaluate_twin
from sfpu_lint.analysis.wide import Direction
from sfpu_lint.hardware.formats import FLOATS
from sfpu_lint.hardware.lanes import Mask, is_finite
from sfpu_lint.hardware.ranges import between, point
from sfpu_lint.hardware.words import INFINITY, MAGNITUDE, MASK, SIGN
from sfpu_lint.ir import Graph, Node, Op
from sfpu_lint.ir.graph import cone

_MAX_REMEMBERED = 2000  # bounds the memory of a long-lived worker
_WHOLE_GRAPH_BUDGET = 3 * BUDGET  # a goal that reads the result visits every node in each round
_ENDS = {"under": point(0) | point(SIGN), "over": between(INFINITY, MAGNITUDE) | between(SIGN | INFINITY, MASK)}
_remembered: dict[Hashable, Points | None] = {}


def prove_hazard_safe(probed: ProbedKernel, hazard: Hazard, family: str) -> bool:
    """For a hazard that no probe refutes. Those of one `family` must have one precondition for one graph."""
    is_violated = probed.violations(hazard).any()
    if probed.is_exhausted and _is_unharmed(probed, hazard, probed.probes):
        return True
    if hazard.safe is None or (is_violated and not _is_unharmed(probed, hazard, probed.probes)):
        return False
    holds_on = partial(_is_unharmed, probed, hazard)
    goal = Goal(hazard.reads or hazard.node.args, add_consequences(probed.paths[hazard.node]), hazard.safe, holds_on)
    if _prove(probed, family, hazard.node, goal if is_violated else goal._replace(holds_on=None), BUDGET):
        return True
    goal = _unless_hidden(probed.graph, hazard, hazard.safe)._replace(holds_on=holds_on)
    return _prove(probed, family, hazard.node, goal, _WHOLE_GRAPH_BUDGET)


def find_range_doubts(probed: ProbedKernel, direction: Direction) -> Points | None:
    """None if no underflow, or no overflow, can spoil the result. Otherwise some inputs that the proof left open."""
    if not all(_stays_in_range(probed, call, direction) for call in probed.meanings if call is not probed.graph.output):
        return {}
    goal = range_goal(probed.graph, probed.target, direction)
    return _find_doubts(probed, direction, probed.graph.output, goal, _WHOLE_GRAPH_BUDGET)


def _stays_in_range(probed: ProbedKernel, call: Node, direction: Direction) -> bool:
    """The proof follows only what arithmetic loses. So a call's own result must stay clear of that end."""
    meaning = probed.meanings[call]
    if not meaning.may_leave_range(direction):
        return True
    goal = Goal([call], frozenset(), lambda ranges: ~(ranges[call] & _ENDS[direction]).possible)
    return _prove(probed, f"call {direction}", call, goal, BUDGET)


def _is_unharmed(probed: ProbedKernel, hazard: Hazard, inputs: Inputs) -> bool:
    """Whether the twin gives the kernel's own bits wherever the precondition fails.

    `inputs` may lack some tiles. Then the bits must be the same before anything else joins in.
    """
    graph, is_probed = probed.graph, inputs is probed.probes
    known = graph.nodes if is_probed else _list_decided(graph, inputs)
    if not hazard.twin.keys() | {hazard.node} <= set(known):
        return False
    values = probed.values if is_probed else evaluate(known, probed.target, inputs)
    lanes = hazard.violated(values) & probed.is_allowed(inputs)
    for tile, x in inputs.items():
        lanes &= is_finite(x) | (probed.kernel.inputs[tile] not in FLOATS)
    if not lanes.any():
        return True
    inputs, values = select_lanes(inputs, lanes), select_lanes(values, lanes)
    twin = evaluate_twin(known, probed.target, inputs, values, hazard.twin)
    exits = {graph.output, *(arg for node in graph if node not in values for arg in node.args)}
    return all((twin[node] == values[node]).all() for node in exits & values.keys())


def _list_decided(graph: Graph, inputs: Inputs) -> list[Node]:
    """The nodes that these inputs alone decide."""
    decided: dict[Node, None] = {}
    for node in graph:
        is_free = node.op in (Op.PARAM, Op.OPAQUE, Op.UNSET) or (node.op is Op.INPUT and node.operand not in inputs)
        if not is_free and all(arg in decided for arg in node.args):
            decided[node] = None
    return list(decided)


def _unless_hidden(graph: Graph, hazard: Hazard, safe: Callable[[Ranges], Mask]) -> Goal:
    """A value with several ways to the result has no one path condition, but each cell may close them all."""
    reached = {hazard.node, *graph.downstream(hazard.node)}
    # Each step of a way, with the predicate that must not have one outcome for certain.
    steps = [
        (arg, node, _find_gate(node, position, reached))
        for node in graph
        for position, arg in enumerate(node.args)
        if arg in reached
    ]

    def holds(ranges: Ranges) -> Mask:
        seen = {graph.output: np.ones(1, bool)}
        for arg, user, gate in reversed(steps):
            is_open = ranges[gate[0]][0 if gate[1] else 1] if gate else True
            seen[arg] = seen.get(arg, False) | seen[user] & is_open
        return np.asarray(safe(ranges) | ~seen[hazard.node])

    gates = (gate[0] for _, _, gate in steps if gate)
    return Goal([*(hazard.reads or hazard.node.args), hazard.node, *gates], frozenset(), holds)


def _find_gate(user: Node, position: int, reached: Container[Node]) -> Literal | None:
    """What must hold for this operand to matter. A predicate that the hazard reaches cannot hide it."""
    if user.op is Op.SELECT and position:
        return user.args[0], position == 1
    if user.op in (Op.BOTH, Op.EITHER):
        other = user.args[1 - position]
        return (other, user.op is Op.BOTH) if position or other not in reached else None
    return None


def _prove(probed: ProbedKernel, family: str, site: Node, goal: Goal, budget: int) -> bool:
    return _find_doubts(probed, family, site, goal, budget) is None


def _find_doubts(probed: ProbedKernel, family: str, site: Node, goal: Goal, budget: int) -> Points | None:
    read = cone([*goal.reads, *(predicate for predicate, _ in goal.path)])
    if not probed.is_determined or any(node.op is Op.PARAM for node in read):
        goal = goal._replace(holds_on=None)  # A run has only one value for each of those.
    if probed.bounds:
        return find_doubts(goal, probed.target, probed.domain, budget)
    # All float formats have the same domain.
    formats = tuple((tile, format in FLOATS or format) for tile, format in probed.kernel.inputs.items())
    is_local = budget == BUDGET and not goal.holds_on  # Then it holds for any kernel that begins alike.
    shape = _shape(cone([site, *read]) if is_local else probed.graph.nodes, site, goal)
    key = (family, shape, probed.target, formats, budget)
    if key not in _remembered:
        if len(_remembered) > _MAX_REMEMBERED:
            _remembered.clear()
        _remembered[key] = find_doubts(goal, probed.target, probed.domain, budget)
    return _remembered[key]


def _shape(nodes: list[Node], site: Node, goal: Goal) -> Hashable:
    """Everything that the proof reads. It covers all values of a parameter, so this run's value is left out."""
    index = {node: position for position, node in enumerate(nodes)}
    listing = tuple(
        (node.op, node.parameter.formula if node.op is Op.PARAM else node.attr, *map(index.get, node.args))
        for node in nodes
    )
    return listing, index[site], frozenset((index[predicate], holds) for predicate, holds in goal.path)
