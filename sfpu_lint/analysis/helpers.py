"""Finds the calls of helpers in a kernel's graph, where they have all been inlined."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from sfpu_lint.ir import Graph, Node, Op, Span
from sfpu_lint.ir.ops import PLAIN_ARITHMETIC, PREDICATES


class HelperCall(NamedTuple):
    site: Span
    operand: Node
    result: Node


def find_helper_calls(graph: Graph) -> Iterator[HelperCall]:
    """Those that take one vector, give one, and do more than add and multiply. Outer calls come after inner ones."""
    varying, bodies = set[Node](), defaultdict[tuple[Span, ...], set[Node]](set)
    for node in graph:
        if node.op is Op.INPUT or not varying.isdisjoint(node.args):
            varying.add(node)
            chain = tuple(node.origin.chain())
            for depth in range(1, len(chain)):
                bodies[chain[depth:]].add(node)
    for callers, body in sorted(bodies.items(), key=lambda item: -len(item[0])):
        operands = {arg for node in body for arg in node.args if arg.op not in PREDICATES} & varying - body
        results = [node for node in body if node is graph.output or not body.issuperset(graph.users(node))]
        if len(operands) == len(results) == 1 and any(node.op not in PLAIN_ARITHMETIC for node in body):
            yield HelperCall(callers[0], *operands, *results)
