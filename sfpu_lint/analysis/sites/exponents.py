"""Writes to a float's exponent field. They keep the low eight bits, so they wrap where a multiply would saturate.

The precondition leaves zero, infinite and NaN sources alone: `log(0)` reaches -inf through just such a wrap.
"""

from collections.abc import Iterator

import numpy as np

from sfpu_lint.analysis.evaluate import Values
from sfpu_lint.analysis.proofs import Ranges
from sfpu_lint.analysis.sites.hazard import Hazard, constant
from sfpu_lint.analysis.sites.rounding import LARGEST_OFFSET, MAGIC, is_magic
from sfpu_lint.hardware.lanes import Lanes, Mask, exponent, words
from sfpu_lint.hardware.ranges import Ints, Range, between, point
from sfpu_lint.hardware.words import FRACTION, HIDDEN_BIT, INFINITY, LARGEST, MASK, SIGN, to_signed
from sfpu_lint.ir import Graph, Node, Op
from sfpu_lint.ir.ops import FLOAT_ARITHMETIC

_NORMAL = between(HIDDEN_BIT, LARGEST) | between(SIGN | HIDDEN_BIT, SIGN | LARGEST)
_FLOAT_USES = FLOAT_ARITHMETIC | {Op.NARROW, Op.STORE, Op.FCMP, Op.NEG}
_FIELD_SHIFT = 23
_MAX_BINADES = 64


def exponent_hazards(graph: Graph, gives_float: bool = False) -> Iterator[Hazard]:
    for node in graph.of(Op.IADD, Op.ISUB):
        if (steps := _count_binades(node)) and (
            _is_used_as_float(graph, node) or (gives_float and node is graph.output)
        ):
            yield _hazard(node, node.args[0], Node(Op.CONST, attr=steps & MASK), True, "an integer addition")
    for node in graph.of(Op.SETEXP, Op.ADDEXP, Op.SHIFT):
        x, amount = node.args
        if node.op is Op.SETEXP and amount.op is not Op.CONST and not (amount.op is Op.EXEXP and amount.flag):
            yield _hazard(node, x, amount, relative=False, writer="setexp")
        elif node.op is Op.ADDEXP and x.op is not Op.CONST:
            yield _hazard(node, x, amount, relative=True, writer="addexp")
        elif node.op is Op.SHIFT and constant(amount) == _FIELD_SHIFT and x.op is not Op.CONST:
            if _is_used_as_float(graph, node):
                yield _hazard(node, None, x, relative=False, writer="a shift")
            for user in graph.users(node):
                if user.op is Op.IADD and _is_used_as_float(graph, user):
                    yield _hazard(user, user.args[user.args[0] is node], x, relative=True, writer="an integer addition")


def _count_binades(total: Node) -> int:
    """By how much an integer constant changes a float's exponent. 0 if it does anything else."""
    x, word = total.args[0], constant(total.args[1])
    if word is None or word & FRACTION or x.op not in (Op.INPUT, *FLOAT_ARITHMETIC):
        return 0
    steps = (to_signed(word) >> _FIELD_SHIFT) * (1 if total.op is Op.IADD else -1)
    # A larger one takes off the bias, after which the bits are a logarithm's and no float's.
    return steps if abs(steps) <= _MAX_BINADES else 0


def _is_used_as_float(graph: Graph, node: Node) -> bool:
    users = graph.users(node)
    return any(user.op in _FLOAT_USES or (user.op is Op.SELECT and _is_used_as_float(graph, user)) for user in users)


def _leftover_magic(amount: Node) -> int:
    """The rounding constant need not be taken off an integer whose high bits are about to be dropped."""
    added = 0
    while amount.op in (Op.IADD, Op.ISUB) and (word := constant(amount.args[1])) is not None:
        added, amount = added + (word if amount.op is Op.IADD else -word), amount.args[0]
    biased = amount.op in (Op.FADD, Op.FMAD) and any(is_magic(constant(arg)) for arg in amount.args)
    return MAGIC if biased and abs(to_signed(added & MASK)) < LARGEST_OFFSET else 0


def _hazard(node: Node, source: Node | None, amount: Node, relative: bool, writer: str) -> Hazard:
    """`amount` becomes the exponent field of `source`, or with `relative` is added to it."""
    offset = _leftover_magic(amount)

    def has_normal_source(values: Values) -> Lanes:
        # A constant source only supplies the fraction of a power of two.
        if source is None or (source.op is Op.CONST and not relative):
            return True
        return exponent(values[source]) - 1 < 254

    def field(values: Values) -> Ints:
        given = words(amount.word) if amount.op is Op.CONST else values[amount]
        wanted: Ints = (given - offset).view(np.int32).astype(np.int64)
        return wanted + exponent(values[source]) if relative and source else wanted

    def violated(values: Values) -> Mask:
        wanted = field(values)
        return np.asarray(
            has_normal_source(values)
            & ((wanted < 0) | (wanted > 255) | (wanted == 255) & (values[node] & FRACTION != 0))
        )

    def saturated(values: Values) -> Lanes:
        sign = values[source] & SIGN if source else np.uint32(0)
        return np.where(
            violated(values), sign | np.where(field(values) < 0, 0, INFINITY).astype(np.uint32), values[node]
        )

    # A field of all ones makes an infinity only over a zero fraction, and otherwise a NaN.
    top = 255 if source is None or (source.op is Op.CONST and not source.word & FRACTION) else 254

    def safe(ranges: Ranges) -> Mask:
        low, high = (end - offset for end in (point(amount.word) if amount.op is Op.CONST else ranges[amount]).signed())
        if relative and source:
            normal: Range = ranges[source] & _NORMAL
            least, most = normal.magnitudes()
            return np.asarray(
                ~normal.possible | (low + (least.min(axis=0) >> 23) >= 0) & (high + (most.max(axis=0) >> 23) <= top)
            )
        return np.asarray((low >= 0) & (high <= top))

    reads = [amount] if not (relative and source) else [source] if amount.op is Op.CONST else [amount, source]
    return Hazard(node, node.span, violated, {node: saturated}, safe, reads, {"writer": writer, "scales": relative})
