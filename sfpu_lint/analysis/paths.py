"""Path conditions: what must hold in a lane for a value to affect the result."""

from typing import TypeAlias

from sfpu_lint.ir import Graph, Node, Op
from sfpu_lint.ir.ops import COMPARISONS

Literal: TypeAlias = tuple[Node, bool]  # a predicate, and whether it holds
UNREACHED = "no value"  # labels the arm of a select that stands for lanes which do not matter


def implied_literals(predicate: Node, holds: bool) -> frozenset[Literal]:
    if predicate.op is Op.UNLESS:
        return implied_literals(predicate.args[0], not holds)
    if predicate.op is (Op.BOTH if holds else Op.EITHER):
        return implied_literals(predicate.args[0], holds) | implied_literals(predicate.args[1], holds)
    return frozenset({(predicate, holds)})


def add_consequences(literals: frozenset[Literal]) -> frozenset[Literal]:
    """For example, where an outer `v_if` holds and a nested one is not taken, the nested one's own test failed."""
    while True:
        following = (
            implied_literals(other, holds)
            for predicate, holds in literals
            if predicate.op is (Op.EITHER if holds else Op.BOTH)
            for known, other in (predicate.args, predicate.args[::-1])
            if implied_literals(known, not holds) <= literals
        )
        if (more := literals.union(*following)) == literals:
            return literals
        literals = more


def path_conditions(graph: Graph) -> dict[Node, frozenset[Literal]]:
    """For each node, the literals that all its routes to the result have in common."""
    conditions = {graph.output: frozenset[Literal]()}
    for node in reversed(graph.nodes):
        needed = [conditions[node]] * len(node.args)
        if node.op is Op.SELECT:
            needed[1:] = (conditions[node] | implied_literals(node.args[0], holds) for holds in (True, False))
        elif node.op is Op.BOTH:
            needed[1] = conditions[node] | implied_literals(node.args[0], True)
        for arg, literals in zip(node.args, needed, strict=True):
            conditions[arg] = conditions.get(arg, literals) & literals
    return conditions


def apply_conditions(graph: Graph) -> Graph:
    """For ranges only: within a `v_if`, a tested value is read through a select that keeps what passes the test."""
    conditions, unreached = path_conditions(graph), Node(Op.OPAQUE, attr=UNREACHED)
    image: dict[Node, Node] = {}
    guarded: dict[tuple[Node, Literal], Node] = {}

    def read(value: Node, user: Node) -> Node:
        own = conditions[user] - conditions[value] if value.op is not Op.CONST else ()
        tests = (literal for literal in own if literal[0].op in COMPARISONS and value in literal[0].args)
        result = image[value]
        for test, holds in sorted(tests, key=lambda literal: (literal[0].serial, literal[1])):
            if test in image:
                arms = (result, unreached) if holds else (unreached, result)
                result = guarded.setdefault((result, (test, holds)), Node(Op.SELECT, (image[test], *arms)))
        return result

    for node in graph:
        image[node] = node.with_args(*(read(arg, node) for arg in node.args))
    return Graph(image[graph.output])
