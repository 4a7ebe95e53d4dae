"""Casts and roundings. Integers here are sign-magnitude (SM).

Stochastic rounding gives either neighbour. The exact meaning picks the nearer, and the range holds both.
"""

from collections.abc import Callable

import numpy as np

from sfpu_lint.hardware.lanes import (
    Lanes,
    Words,
    at_most,
    exponent,
    is_nan,
    leading_zeros,
    negative,
    significand,
    where,
)
from sfpu_lint.hardware.ranges import NAN_SEGMENTS, SIGNS, Range, between, point, union
from sfpu_lint.hardware.registry import exact, on_ranges
from sfpu_lint.hardware.words import BIAS, HIDDEN_BIT, INFINITY, MAGNITUDE, MASK, SIGN, from_float
from sfpu_lint.ir import Op
from sfpu_lint.ir.target import QUASAR, Target

DROPPED_BITS = {"bf16": 16, "fp16": 13}
LIMITS = {"u8": 255, "sm8": 127, "u16": 65535, "sm16": 32767}


@exact(Op.SM_TO_FLOAT)
def sm_to_float(_: str, __: Target, x: Lanes) -> Lanes:
    magnitude = x & MAGNITUDE
    zeros = leading_zeros(magnitude | 1)
    normal = magnitude << zeros
    kept = normal >> 8
    # The hidden bit in `kept` adds the last 1 to the exponent field.
    rounded = ((BIAS + 30 - zeros) << 23) + kept + (((normal & 0xFF) + (kept & 1) + 0x7F) >> 8)
    return (x & SIGN) | where(magnitude == 0, 0, rounded)


@on_ranges(Op.SM_TO_FLOAT)
def _sm_to_float_range(rounding: str, target: Target, x: Range) -> Range:
    return monotone(x, lambda ends: sm_to_float(rounding, target, ends), int(rounding == "stochastic"))


@exact(Op.FROM_INTEGER)
def from_integer(signed: bool, target: Target, x: Lanes) -> Lanes:
    if signed:
        return where(x == SIGN, from_float(-SIGN), sm_to_float("nearest", target, int_to_sm(None, target, x)))
    halved = sm_to_float("nearest", target, (x >> 1) | (x & 1)) + HIDDEN_BIT
    return where(negative(x), halved, sm_to_float("nearest", target, x))


@on_ranges(Op.FROM_INTEGER)
def _from_integer_range(signed: bool, target: Target, x: Range) -> Range:
    low, high = x.at_ends(lambda ends: from_integer(signed, target, ends))
    return union(np.minimum(low, high), np.maximum(low, high), x.present)


@exact(Op.FLOAT_TO_SM)
def float_to_sm(rounding: str, target: Target, x: Lanes) -> Lanes:
    large = where(exponent(x) > BIAS + 30, MAGNITUDE, significand(x) << ((exponent(x) - (BIAS + 23)) & 7))
    return _signed(x, where(exponent(x) < BIAS + 23, _integer_part(x, rounding, target), large))


@on_ranges(Op.FLOAT_TO_SM)
def _float_to_sm_range(rounding: str, target: Target, x: Range) -> Range:
    return monotone(x, lambda ends: float_to_sm(rounding, target, ends), int(rounding == "stochastic"))


@exact(Op.SM_TO_INT)
def sm_to_int(_: object, __: Target, x: Lanes) -> Lanes:
    return where(negative(x), 0 - (x & MAGNITUDE), x)


@exact(Op.INT_TO_SM)
def int_to_sm(_: object, __: Target, x: Lanes) -> Lanes:
    return where(negative(x), (0 - x) | SIGN, x)


@on_ranges(Op.SM_TO_INT, Op.INT_TO_SM)
def exchange_range(_: object, __: Target, x: Range) -> Range:
    low, high = x.magnitudes()
    negatives = union(MASK + 1 - high, MASK + 1 - low, x.present & (SIGNS != 0))
    return x.only(SIGNS == 0) | negatives | (point(0) | point(SIGN)).only(low[2] == 0)


@exact(Op.NARROW)
def narrow(attr: tuple[str, str], target: Target, x: Lanes) -> Lanes:
    format, rounding = attr
    if format in LIMITS:
        limit = LIMITS[format]
        magnitude = where(exponent(x) > BIAS + 15, limit, at_most(_integer_part(x, rounding, target), limit))
        return magnitude if format.startswith("u") else _signed(x, magnitude)
    dropped = DROPPED_BITS[format]
    magnitude = _shifted(x & MAGNITUDE, (x & 0) | dropped, rounding, target, examined=dropped) << dropped
    result = _signed(x, where(exponent(x) == 0, 0, at_most(magnitude, INFINITY)))
    return where(is_nan(x), x, result) if target.arch == QUASAR else result


@on_ranges(Op.NARROW)
def _narrow_range(attr: tuple[str, str], target: Target, x: Range) -> Range:
    format, rounding = attr
    step = (1 << DROPPED_BITS.get(format, 0)) * (rounding == "stochastic")
    result = monotone(x, lambda ends: narrow(attr, target, ends), step, signed=not format.startswith("u"))
    return result if format in LIMITS else result.only(~NAN_SEGMENTS | x.may_be_nan)


@exact(Op.DESCALE)
def descale(attr: tuple[str, str], target: Target, x: Lanes, amount: Lanes) -> Lanes:
    format, rounding = attr
    magnitude = at_most(_shifted(x & MAGNITUDE, amount & 31, rounding, target), LIMITS[format])
    return magnitude if format.startswith("u") else _signed(x, magnitude)


@on_ranges(Op.DESCALE)
def _descale_range(attr: tuple[str, str], _: Target, x: Range, amount: Range) -> Range:
    return between(0, LIMITS[attr[0]]) | between(SIGN, SIGN + LIMITS[attr[0]])


def monotone(x: Range, function: Callable[[Words], Words], slack: int = 0, signed: bool = True) -> Range:
    """For a function that never shrinks with the magnitude and keeps the sign, except perhaps a zero's."""
    first, last = x.at_ends(function)
    low, high = np.maximum((first & MAGNITUDE) - slack, 0), np.minimum((last & MAGNITUDE) + slack, MAGNITUDE)
    signs = SIGNS * signed
    # A function that gives +0 for one negative word gives no -0.
    least = np.where((first == 0) & (signs != 0), 1, low)
    zero = point(0).only((x.present & (low == 0) & ((first == 0) | (slack > 0))).any(axis=0))
    return union(signs | least, signs | high, x.present & (least <= high)) | zero


def _signed(source: Lanes, magnitude: Lanes) -> Lanes:
    return where(magnitude == 0, 0, (source & SIGN) | magnitude)


def _integer_part(x: Lanes, rounding: str, target: Target) -> Lanes:
    """Of the magnitude, which must be below 2^23."""
    rounded = _shifted(significand(x), (BIAS + 23 - exponent(x)) & 31, rounding, target)
    return where(exponent(x) < BIAS - 1, 0, rounded)


def _shifted(magnitude: Lanes, amount: Lanes, rounding: str, target: Target, examined: int = 23) -> Lanes:
    """Ties go away from zero, except on Quasar.

    Blackhole's rounding towards zero has a fault: it rounds up when the first `examined` dropped bits are all ones.
    """
    if rounding == "zero":
        if target.arch == QUASAR:
            return magnitude >> amount
        ones = (1 << examined) - 1
        rounds_up = (amount >= examined) & (((magnitude >> ((amount - examined) & 31)) & ones) == ones)
        return (magnitude >> amount) + where(rounds_up, 1, 0)
    half = (1 << amount) >> 1
    if target.arch == QUASAR:
        half = where(amount == 0, 0, half - 1 + ((magnitude >> amount) & 1))
    return (magnitude + half) >> amount
