"""Two's complement arithmetic, logic and shifts. Everything wraps."""

import numpy as np

from sfpu_lint.hardware.lanes import Lanes, at_most, leading_zeros, negative, where
from sfpu_lint.hardware.ranges import SIGNS, WRAP, Ints, Range, between, point, segments, union, wrapped
from sfpu_lint.hardware.registry import exact, on_ranges
from sfpu_lint.hardware.words import FRACTION, MAGNITUDE, MASK, SIGN
from sfpu_lint.ir import Op
from sfpu_lint.ir.target import QUASAR, Target


@exact(Op.IADD)
def add(_: object, __: Target, a: Lanes, b: Lanes) -> Lanes:
    return a + b


@on_ranges(Op.IADD)
def _add_range(_: object, __: Target, a: Range, b: Range) -> Range:
    (a_low, a_high), (b_low, b_high) = a.arc(), b.arc()
    return wrapped(a_low + b_low, a_high + b_high)


@exact(Op.ISUB)
def subtract(_: object, __: Target, a: Lanes, b: Lanes) -> Lanes:
    return a - b


@on_ranges(Op.ISUB)
def _subtract_range(_: object, __: Target, a: Range, b: Range) -> Range:
    (a_low, a_high), (b_low, b_high) = a.arc(), b.arc()
    return wrapped(a_low - b_high, a_high - b_low)


@exact(Op.IABS)
def absolute(_: object, target: Target, x: Lanes) -> Lanes:
    result = where(negative(x), 0 - x, x)
    return at_most(result, MAGNITUDE) if target.arch == QUASAR else result


@on_ranges(Op.IABS)
def _absolute_range(_: object, target: Target, x: Range) -> Range:
    low, high = x.at_ends(lambda ends: absolute(None, target, ends))
    return union(np.minimum(low, high), np.maximum(low, high), x.present)


@exact(Op.AND)
def bitwise_and(_: object, __: Target, a: Lanes, b: Lanes) -> Lanes:
    return a & b


@on_ranges(Op.AND)
def _and_range(_: object, __: Target, a: Range, b: Range) -> Range:
    def masked(x: Range, mask: Range) -> Range:
        (ones, free), (mask_ones, mask_free) = _bits(x.low, x.high), _bits(*mask.unsigned())
        # A fixed mask keeps the order if, of the bits that vary, it clears only the lowest.
        cleared = free & ~mask_ones
        ordered = (mask_free == 0) & (cleared & (cleared + 1) == 0)
        most = np.minimum((ones | free) & (mask_ones | mask_free), x.high)
        low, high = np.where(ordered, x.low, ones) & mask_ones, np.where(ordered, x.high & mask_ones, most)
        return union(low, high, x.present)

    return masked(a, b) & masked(b, a)


@exact(Op.OR)
def bitwise_or(_: object, __: Target, a: Lanes, b: Lanes) -> Lanes:
    return a | b


@on_ranges(Op.OR)
def _or_range(_: object, target: Target, a: Range, b: Range) -> Range:
    return _not_range(None, target, _and_range(None, target, _not_range(None, target, a), _not_range(None, target, b)))


@exact(Op.XOR)
def bitwise_xor(_: object, __: Target, a: Lanes, b: Lanes) -> Lanes:
    return a ^ b


@on_ranges(Op.XOR)
def _xor_range(_: object, __: Target, a: Range, b: Range) -> Range:
    def toggled(x: Range, mask: Range) -> Range:
        (ones, free), (mask_ones, mask_free) = _bits(x.low, x.high), _bits(*mask.unsigned())
        ordered = (mask_free == 0) & (free & mask_ones == 0)
        fixed = (ones ^ mask_ones) & ~(free | mask_free)
        low = np.where(ordered, x.low ^ mask_ones, fixed)
        return union(low, np.where(ordered, x.high ^ mask_ones, fixed | free | mask_free), x.present)

    def by_sign(x: Range, mask: Range) -> Range:
        halves = (mask.only(sign == SIGNS) for sign in (0, SIGN))
        first, second = (toggled(x, half).only(half.possible) for half in halves)
        return first | second

    return by_sign(a, b) & by_sign(b, a)


@exact(Op.NOT)
def bitwise_not(_: object, __: Target, x: Lanes) -> Lanes:
    return ~x


@on_ranges(Op.NOT)
def _not_range(_: object, __: Target, x: Range) -> Range:
    return union(MASK - x.high, MASK - x.low, x.present)


@exact(Op.SHIFT)
def shift(arithmetic: bool, _: Target, x: Lanes, amount: Lanes) -> Lanes:
    fill = 0 - (x >> 31) if arithmetic else 0
    return where(negative(amount), ((x ^ fill) >> ((0 - amount) & 31)) ^ fill, x << (amount & 31))


@on_ranges(Op.SHIFT)
def _shift_range(arithmetic: bool, _: Target, x: Range, amount: Range) -> Range:
    least, most = amount.signed()
    wraps = (least < -31) | (most > 31)
    fill = 2 * SIGNS if arithmetic else 0
    ends = np.array(np.broadcast_arrays(x.low - fill, x.high - fill, least)[:2])
    nearest, farthest = np.where(wraps, 0, np.clip(-most, 0, 31)), np.where(wraps, 31, np.clip(-least, 0, 31))
    corners = np.concatenate([ends >> nearest, ends >> farthest])
    right = union(corners.min(axis=0) + fill, corners.max(axis=0) + fill, x.present & (least < 0))

    nearest, farthest = np.where(wraps, 0, np.clip(least, 0, 31)), np.where(wraps, 31, np.clip(most, 0, 31))
    ends = np.clip(np.array(np.broadcast_arrays(*x.arc(), least)[:2]), -WRAP // 2, MASK)
    corners = np.concatenate([ends << nearest, ends << farthest])
    low, high = corners.min(axis=0), corners.max(axis=0)
    spread = high.astype(float) - low >= WRAP
    left = wrapped(np.where(spread, 0, low), np.where(spread, MASK, high)).only(most >= 0)
    step = np.int64(1) << nearest  # of which every result is a multiple
    return right | segments(-(-left.low & -step), left.high & -step)


@exact(Op.LZ)
def count_leading_zeros(_: object, __: Target, x: Lanes) -> Lanes:
    return leading_zeros(x)


@on_ranges(Op.LZ)
def _leading_zeros_range(_: object, __: Target, x: Range) -> Range:
    most, least = x.at_ends(leading_zeros)
    return union(least, most, x.present)


@exact(Op.MUL24)
def multiply(high_half: bool, _: Target, a: Lanes, b: Lanes) -> Lanes:
    if not high_half:
        return (a * b) & FRACTION
    a_high, a_low, b_high, b_low = (a & FRACTION) >> 12, a & 0xFFF, (b & FRACTION) >> 12, b & 0xFFF
    return ((a_high * b_high) << 1) + ((a_high * b_low + a_low * b_high + ((a_low * b_low) >> 12)) >> 11)


@on_ranges(Op.MUL24)
def _multiply_range(high_half: bool, target: Target, a: Range, b: Range) -> Range:
    (a_low, a_high), (b_low, b_high) = (_and_range(None, target, x, point(FRACTION)).unsigned() for x in (a, b))
    low, high = a_low * b_low, a_high * b_high
    if high_half:
        return between(low >> 23, high >> 23)
    return between(np.where(high > FRACTION, 0, low), np.minimum(high, FRACTION))


def _bits(low: Ints, high: Ints) -> tuple[Ints, Ints]:
    """The bits that are 1 throughout an interval, and those that vary."""
    free = (np.int64(1) << np.frexp((low ^ high) & MASK)[1]) - 1
    return low & ~free, free
