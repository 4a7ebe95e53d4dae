"""Recognises a maximum, however it is written, and a difference from one."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from sfpu_lint.ir import Node, Op
from sfpu_lint.ir.ops import COMPLEMENT, MIRROR

# A value that passes through these is the same value, scaled or shifted.
_LINEAR = (Op.CONVERT, Op.NEG, Op.FMUL, Op.FADD, Op.FMAD, Op.FDIV, Op.OPAQUE, Op.SELECT, Op.MIN)
# Deep enough for the operands and conditions that people write. Shared subexpressions make deeper searches exponential.
_MAX_DEPTH = 6


class Extremum(NamedTuple):
    node: Node
    op: Op  # MIN or MAX, also where it is written as a select

    @property
    def operands(self) -> tuple[Node, ...]:
        return operands(self.node)


def operands(node: Node) -> tuple[Node, ...]:
    """The operands whose values flow into the result, which leaves out a select's condition."""
    return node.args[1:] if node.op is Op.SELECT else node.args


def upstream(roots: Iterable[Node], through: Callable[[Node], bool] = lambda _: True) -> list[Node]:
    """The roots, and the values that flow into them by way of nodes that `through` admits. Operands come first."""
    seen = set(roots)
    pending = list(seen)
    while pending:
        node = pending.pop()
        fresh = [arg for arg in operands(node) if arg not in seen] if through(node) else []
        seen.update(fresh)
        pending += fresh
    return sorted(seen, key=lambda node: node.serial)


def strip_conversions(node: Node) -> Node:
    while node.op is Op.CONVERT:
        node = node.args[0]
    return node


def is_maximum(node: Node) -> bool:
    """MAX, or a select that takes a value where a comparison has found it the greater."""
    if node.op is not Op.SELECT:
        return node.op is Op.MAX
    taken = strip_conversions(node.args[1])
    return any(
        _are_equal(strip_conversions(side), taken) and relation in (">", ">=")
        for comparison, holds in _find_comparisons(node.args[0])
        for side, relation in zip(comparison.args, (holds, MIRROR[holds]), strict=True)
    )


def find_tested_extremum(test: Node) -> Extremum | None:
    """The one that a test compares with a constant, also by way of its magnitude or its exponent."""
    varying = [arg for arg in test.args if arg.op is not Op.CONST]
    node = varying[0] if len(varying) == 1 else test
    while node.op in (Op.ABS, Op.EXEXP):
        node = node.args[0]
    if node.op is Op.SELECT and any(
        set(comparison.args) == set(operands(node)) and relation not in ("==", "!=")
        for comparison, relation in _find_comparisons(node.args[0])
    ):
        return Extremum(node, Op.MAX if is_maximum(node) else Op.MIN)
    return Extremum(node, node.op) if node.op in (Op.MIN, Op.MAX) else None


def _are_equal(a: Node, b: Node, depth: int = _MAX_DEPTH) -> bool:
    """Compares expressions and not just nodes, because a macro such as MAX(a, b) computes its operands twice."""
    if a is b or not depth or a.op is not b.op or a.attr != b.attr or a.op in (Op.INPUT, Op.CHOICE):
        return a is b
    return len(a.args) == len(b.args) and all(_are_equal(x, y, depth - 1) for x, y in zip(a.args, b.args, strict=True))


def _find_comparisons(predicate: Node, holds: bool = True, depth: int = _MAX_DEPTH) -> Iterator[tuple[Node, str]]:
    if predicate.op in (Op.FCMP, Op.ORDER):
        yield predicate, predicate.relation if holds else COMPLEMENT[predicate.relation]
    elif depth and predicate.op in (Op.BOTH, Op.EITHER, Op.UNLESS):
        for part in predicate.args:
            yield from _find_comparisons(part, holds != (predicate.op is Op.UNLESS), depth - 1)


def signs_of_maxima(nodes: Iterable[Node], seeds: Iterable[Node] = ()) -> dict[Node, int]:
    """For each node that holds a maximum, scaled or shifted: 1, or -1 if it is negated. `seeds` are maxima too."""
    signs = dict.fromkeys(seeds, 1)
    for node in nodes:
        if is_maximum(node):
            signs[node] = 1
        elif node.op in _LINEAR:
            parts = node.args[:1] if node.op is Op.FDIV else operands(node)
            if sign := next((signs[part] for part in reversed(parts) if part in signs), 0):
                flips = node.op is Op.NEG or (node.op is Op.FMUL and any(map(_is_negative, node.args)))
                signs[node] = -sign if flips else sign
    return signs


def _is_negative(node: Node) -> bool:
    node = strip_conversions(node)
    return bool(node.op is Op.REAL and node.real < 0)
