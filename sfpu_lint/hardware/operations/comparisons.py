"""Comparisons, as each sfpi release lowers them, and the logic of predicates.

None of them is IEEE's: a relation and its complement never both fail. On ranges a comparison *narrows* an operand to
the words for which it may hold, which also gives path conditions their effect.
"""

from typing import Any

import numpy as np

from sfpu_lint.hardware.lanes import Lanes, negative, rank, where
from sfpu_lint.hardware.operations.arithmetic import multiply_add
from sfpu_lint.hardware.ranges import (
    ANYTHING,
    NANS,
    NO_HIGH,
    NO_LOW,
    Ints,
    Range,
    Truth,
    between_ranks,
    point,
    segments,
    wrapped,
)
from sfpu_lint.hardware.registry import exact, on_ranges
from sfpu_lint.hardware.words import INFINITY, ONE, SIGN, from_float
from sfpu_lint.ir import Op
from sfpu_lint.ir.ops import COMPLEMENT, HOLDS, MIRROR
from sfpu_lint.ir.target import QUASAR, Target

EQUALITIES = ("==", "!=")
ZERO = point(0)
# Above this, two different floats differ by a normal number.
_TINY = from_float(2.0**-100)


@exact(Op.TEST)
def test(relation: str, _: Target, x: Lanes) -> Lanes:
    """The word against +0 in the total order: -0 is negative, and a subnormal is not zero."""
    return HOLDS[relation](x ^ SIGN, SIGN)


@exact(Op.ORDER)
def order(relation: str, _: Target, a: Lanes, b: Lanes) -> Lanes:
    return HOLDS[relation](rank(a), rank(b))


@exact(Op.FCMP)
def compare_floats(relation: str, target: Target, a: Lanes, b: Lanes) -> Lanes:
    if not subtracts(Op.FCMP, relation, target):
        return order(relation, target, a, b)
    if target.swaps_comparisons and relation in (">", "<="):
        a, b, relation = b, a, MIRROR[relation]
    return test(relation, target, multiply_add(None, target, (b & 0) | (SIGN | ONE), b, a))


@exact(Op.FCMP_ZERO)
def compare_with_zero(relation: str, target: Target, x: Lanes) -> Lanes:
    if subtracts(Op.FCMP_ZERO, relation, target):
        return compare_floats(relation, target, x, x & 0)
    return test(relation, target, x)


@exact(Op.ICMP)
def compare_integers(attr: tuple[str, str], target: Target, a: Lanes, b: Lanes) -> Lanes:
    relation = attr[0]
    if not wraps(attr, target):
        return HOLDS[relation](a ^ SIGN, b ^ SIGN)
    if target.swaps_comparisons and relation in (">", "<="):
        return negative(b - a) if relation == ">" else ~negative(b - a)
    return test(relation, target, a - b)


def subtracts(op: Op, relation: str, target: Target) -> bool:
    """Whether a float comparison tests a computed difference, and so inherits flushing and inf - inf."""
    if op is Op.FCMP_ZERO:
        return relation in (">", "<=") and target.swaps_comparisons and not target.orders_floats
    return op is Op.FCMP and not (target.swaps_comparisons if relation in EQUALITIES else target.orders_floats)


def wraps(attr: tuple[str, str], target: Target) -> bool:
    """Whether an integer comparison tests the sign of a 32-bit difference."""
    relation, kind = attr
    exact_here = kind == "signed" and target.arch == QUASAR and target.swaps_comparisons
    return relation not in EQUALITIES and kind != "exact" and not exact_here


def narrowed(op: Op, attr: Any, target: Target, a: Range, b: Range, holds: bool, side: int) -> Range:
    """The words of operand `side` for which the comparison may come out as `holds`."""
    written = attr if isinstance(attr, str) else attr[0]
    relation = written if holds else COMPLEMENT[written]
    if side:
        a, b, relation = b, a, MIRROR[relation]
    if relation in EQUALITIES and not subtracts(op, written, target):
        return a & b if relation == "==" else _without(a, *b.unsigned())
    if not isinstance(attr, str):
        if wraps(attr, target):
            # A difference that is not negative is below 2^31.
            is_tight = relation == ">=" and written in ("<", ">=") and not side
            return a & wrapped(*_interval(relation, *b.arc(), reach=SIGN - is_tight))
        low, high = _interval(relation, *b.signed(), reach=NO_LOW)
        return a & wrapped(np.maximum(low, -SIGN), np.minimum(high, SIGN - 1))
    low, high = b.ranks()
    if not subtracts(op, written, target):
        return a & between_ranks(*_interval(relation, low, high, reach=NO_LOW))
    low, high = np.where(abs(low) < _TINY, -_TINY - 1, low), np.where(abs(high) < _TINY, _TINY, high)
    infinities = b & (point(INFINITY) | point(SIGN | INFINITY))
    if relation == "!=":
        return _without(a, *b.unsigned()) | (a & (infinities | NANS | between_ranks(-_TINY, _TINY)))
    numbers = between_ranks(*_interval(relation, low, high, reach=NO_LOW)) | infinities
    return a & (numbers if relation == "==" else numbers | NANS | ANYTHING.only(b.may_be_nan))


def _interval(relation: str, low: Ints, high: Ints, reach: int) -> tuple[Ints, Ints]:
    if relation == "==":
        return low, high
    strict = len(relation) == 1
    return (low - reach, high - strict) if relation[0] == "<" else (low + strict, high + reach)


def _without(a: Range, low: Ints, high: Ints) -> Range:
    word = np.where(low == high, low, NO_HIGH // 2)
    return segments(a.low + (a.low == word), a.high - (a.high == word))


def _register(op: Op) -> None:
    @on_ranges(op)
    def truth(attr: str | tuple[str, str], target: Target, a: Range, b: Range = ZERO) -> Truth:
        return Truth(*(narrowed(op, attr, target, a, b, holds, 0).possible for holds in (True, False)))


for _op in (Op.TEST, Op.ORDER, Op.FCMP, Op.FCMP_ZERO, Op.ICMP):
    _register(_op)


@exact(Op.BOTH)
def both(_: object, __: Target, p: Lanes, q: Lanes) -> Lanes:
    return p & q


@on_ranges(Op.BOTH)
def _both_range(_: object, __: Target, p: Truth, q: Truth) -> Truth:
    return Truth(p.may_hold & q.may_hold, p.may_fail | q.may_fail)


@exact(Op.EITHER)
def either(_: object, __: Target, p: Lanes, q: Lanes) -> Lanes:
    return p | q


@on_ranges(Op.EITHER)
def _either_range(_: object, __: Target, p: Truth, q: Truth) -> Truth:
    return Truth(p.may_hold | q.may_hold, p.may_fail & q.may_fail)


@exact(Op.UNLESS)
def unless(_: object, __: Target, p: Lanes) -> Lanes:
    return ~p


@on_ranges(Op.UNLESS)
def _unless_range(_: object, __: Target, p: Truth) -> Truth:
    return Truth(p.may_fail, p.may_hold)


@exact(Op.SELECT)
def select(_: object, __: Target, p: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
    return where(p, then, otherwise)


@on_ranges(Op.SELECT)
def _select_range(_: object, __: Target, p: Truth, then: Range, otherwise: Range) -> Range:
    return then.only(p.may_hold) | otherwise.only(p.may_fail)
