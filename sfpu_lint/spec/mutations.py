"""Mutations: small changes to a kernel, all tried in one evaluation, to see which put a wrong result right."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from sfpu_lint.analysis.evaluate import Inputs, Values, spread, step
from sfpu_lint.analysis.sites.hazard import constant
from sfpu_lint.hardware.lanes import Lanes, Mask, Words
from sfpu_lint.hardware.semantics import apply
from sfpu_lint.hardware.words import ONE, SIGN
from sfpu_lint.ir import Graph, Node, Op, Span
from sfpu_lint.ir.ops import COMPARISONS
from sfpu_lint.ir.target import Target

_MAX_MUTATIONS = 32  # each adds a copy of the inputs to the evaluation
_OTHER = {Op.MIN: Op.MAX, Op.MAX: Op.MIN}

Kind = Literal["branch", "operands", "extremum"]


class Mutation(NamedTuple):
    """It changes one expression, and so every node that an unrolled loop or an inlined helper made of that."""

    kind: Kind
    nodes: tuple[Node, ...]


def list_mutations(graph: Graph, seen: dict[Node, Mask]) -> list[Mutation]:
    """Latest first: each comparison going the other way, each subtraction reversed, and min exchanged with max."""
    found: dict[tuple[Kind, Span], list[Node]] = defaultdict(list)
    for kind, node in _find_mutable(graph):
        if seen[node].any():
            found[kind, node.span].append(node)
    return [Mutation(kind, tuple(nodes)) for (kind, _), nodes in found.items()][:_MAX_MUTATIONS]


def _find_mutable(graph: Graph) -> Iterator[tuple[Kind, Node]]:
    for node in reversed(graph.nodes):
        if node.op in COMPARISONS:
            yield "branch", node
        elif node.op in _OTHER:
            yield "extremum", node
        elif node.op is Op.ISUB or (node.op in (Op.FADD, Op.FMAD) and _is_difference(node)):
            yield "operands", node


def _is_difference(total: Node) -> bool:
    """Wormhole subtracts by multiplying with -1. A sum with a value that another function negated is still a sum."""
    negated = (arg for arg in total.args if arg.op is Op.NEG and arg.span.function == total.span.function)
    return any(negated) or any(constant(arg) == SIGN | ONE for arg in total.args)


def try_mutations(
    graph: Graph, target: Target, inputs: Inputs, trials: Sequence[Mutation], wrong: Callable[[Inputs, Words], Mask]
) -> Mask:
    """A row for each mutation: the lanes whose result is right with it."""
    count = len(inputs[0])
    if not trials:
        return np.zeros((0, count), bool)
    repeated = {tile: np.tile(x, len(trials)) for tile, x in inputs.items()}
    rows = {node: (row, mutation.kind) for row, mutation in enumerate(trials) for node in mutation.nodes}
    values: Values = {}
    for node in graph:
        values[node] = step(node, target, repeated, values)
        if node in rows:
            row, kind = rows[node]
            lanes = slice(row * count, (row + 1) * count)
            changed = spread(_mutate(node, kind, target, values), repeated)
            values[node] = spread(values[node], repeated).copy()
            values[node][lanes] = changed[lanes]
    return ~wrong(repeated, spread(values[graph.output], repeated)).reshape(len(trials), count)


def _mutate(node: Node, kind: Kind, target: Target, values: Values) -> Lanes:
    if kind == "branch":
        return ~values[node]
    if kind == "extremum":
        return apply(_OTHER[node.op], None, target, *(values[arg] for arg in node.args))
    return 0 - values[node] if node.op is Op.ISUB else np.where(values[node] == 0, values[node], values[node] ^ SIGN)
