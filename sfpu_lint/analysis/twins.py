"""A kernel's twin is the kernel with some nodes computing what they are meant to compute."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

from sfpu_lint.analysis.evaluate import Inputs, Values, spread, step
from sfpu_lint.hardware.lanes import Lanes, Words
from sfpu_lint.ir import Graph, Node, Op
from sfpu_lint.ir.attributes import Fused
from sfpu_lint.ir.target import Target

# What one node is meant to compute. It is given the values so far, among them the node's own hardware result.
Ideal: TypeAlias = Callable[[Values], Lanes]
Twin: TypeAlias = Mapping[Node, Ideal]


def twin_result(graph: Graph, target: Target, inputs: Inputs, base: Values, twin: Twin) -> Words:
    return spread(evaluate_twin(graph, target, inputs, base, twin)[graph.output], inputs)


def evaluate_twin(nodes: Iterable[Node], target: Target, inputs: Inputs, base: Values, twin: Twin) -> Values:
    """`base` is the kernel's own evaluation. Only what a changed value reaches is computed again."""
    values, changed = dict(base), set[Node]()
    for node in nodes:
        if not changed.isdisjoint(node.args):
            values[node] = step(node, target, inputs, values)
            changed.add(node)
        if node in twin:
            values[node] = twin[node](values)
            changed.add(node)
    return values


def undo_fusion(graph: Graph) -> Graph:
    """The graph as it would be if the compiler had fused no multiply with an add."""

    def split(_: Node, node: Node) -> Node:
        if not isinstance(node.attr, Fused):
            return node
        return Node(Op.FADD, (Node(Op.FMUL, node.args[:2], None, node.attr.product), node.args[2]), None, node.origin)

    return graph.rewrite(split)
