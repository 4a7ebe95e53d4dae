"""SFPMAD, the only float arithmetic.

It shortens the product to 26 bits after the point, adds, and rounds once, so it is neither an IEEE fma nor a multiply
and an add. Subnormals are flushed on the way in and out.
"""

import numpy as np

from sfpu_lint.hardware.lanes import (
    Lanes,
    Mask,
    Reals,
    at_most,
    exponent,
    is_nan,
    leading_zeros,
    significand,
    where,
)
from sfpu_lint.hardware.ranges import NANS, SMALLEST_NORMAL, Range, between, between_ranks, point, rank_of
from sfpu_lint.hardware.registry import exact, on_ranges
from sfpu_lint.hardware.words import BIAS, FRACTION, HIDDEN_BIT, INFINITY, MAGNITUDE, MASK, ONE, QUIET_NAN, SIGN
from sfpu_lint.ir import Op
from sfpu_lint.ir.target import WORMHOLE, Target

_ZERO, _ONE = point(0), point(ONE)


@exact(Op.FMAD)
def multiply_add(_: object, target: Target, a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    wormhole = target.arch == WORMHOLE
    a_exponent, b_exponent, c_exponent = exponent(a), exponent(b), exponent(c)
    product_sign, c_sign = (a ^ b) & SIGN, c & SIGN
    zero_factor = (a_exponent == 0) | (b_exponent == 0)
    absent = zero_factor | (a_exponent + b_exponent < BIAS)
    product_exponent = where(absent, 0, at_most(a_exponent + b_exponent - BIAS, 255))
    product = where(absent, 0, _short_product(significand(a), significand(b)))
    addend = where(c_exponent == 0, 0, significand(c) << 3)

    common = where(product_exponent > c_exponent, product_exponent, c_exponent)
    product, addend = _aligned(product, common - product_exponent), _aligned(addend, common - c_exponent)
    product_leads = product >= addend
    difference = where(product_leads, product - addend, addend - product)
    total = where(product_sign == c_sign, product + addend, difference)
    sign = where(product_leads, product_sign, c_sign)
    magnitude = _rounded(total, common, wormhole)

    if wormhole:
        finite = where(magnitude == 0, 0, sign | magnitude)
    else:
        finite = where(total == 0, where(absent, product_sign & c_sign, 0), sign | magnitude)

    infinite_factor = (a_exponent == 255) | (b_exponent == 255)
    huge_product = infinite_factor | (product_exponent == 255)
    bad_product = is_nan(a) | is_nan(b) | (infinite_factor & zero_factor)
    opposed = ((c & MAGNITUDE) == INFINITY) & (product_sign != c_sign) & (huge_product if wormhole else infinite_factor)
    result = where(c_exponent == 255, c, where(huge_product, product_sign | INFINITY, finite))
    # Wormhole's NaN is not canonical: it keeps a sign, and whatever fraction the finite datapath produced.
    nan = where(bad_product | opposed, product_sign, c_sign) | INFINITY | magnitude | 1 if wormhole else QUIET_NAN
    return where(bad_product | opposed | is_nan(c), nan, result)


@exact(Op.FMUL)
def multiply(_: object, target: Target, a: Lanes, b: Lanes) -> Lanes:
    return multiply_add(None, target, a, b, a & 0)


@exact(Op.FADD)
def add(_: object, target: Target, a: Lanes, b: Lanes) -> Lanes:
    return multiply_add(None, target, (a & 0) | ONE, a, b)


def _short_product(a: Lanes, b: Lanes) -> Lanes:
    """The top 28 of 48 bits, from 12-bit halves so that no partial product leaves 32 bits."""
    a_high, a_low, b_high, b_low = a >> 12, a & 0xFFF, b >> 12, b & 0xFFF
    low = a_low * b_low
    middle = a_high * b_low + a_low * b_high + (low >> 12)
    kept = ((a_high * b_high) << 4) + (middle >> 8)
    return where(((middle & 0xFF) | (low & 0xFFF)) == 0, kept, kept | 1)


def _aligned(term: Lanes, distance: Lanes) -> Lanes:
    """Lost bits stick to the lowest kept one, unless no bit is kept."""
    distance = at_most(distance, 31)
    kept = term >> distance
    return where(((kept << distance) == term) | (kept == 0), kept, kept | 1)


def _rounded(total: Lanes, common: Lanes, wormhole: bool) -> Lanes:
    """The magnitude of `total`, which has 26 bits after the point, times 2^(`common` - 127)."""
    if wormhole:
        total = where(total >= 1 << 28, total & 0xFFFFFFFD, total)
    zeros = leading_zeros(total | 1)
    normal = total << zeros
    kept = normal >> 8
    carry = ((normal & 0xFF) + (kept & 1) + 0x7F) >> 8
    # 32 more than the exponent field, so that it cannot go negative.
    field = common + 37 - zeros
    magnitude = ((at_most(field, 32 + 255) - 32) << 23) + (kept & FRACTION) + carry
    rescued = (field == 32) & (kept + carry == 1 << 24) if wormhole else kept == 0xFFFFFF
    return where(total == 0, 0, where(field > 32, at_most(magnitude, INFINITY), where(rescued, HIDDEN_BIT, 0)))


@on_ranges(Op.FMAD)
def _multiply_add_range(_: object, target: Target, a: Range, b: Range, c: Range) -> Range:
    """The enclosure allows for the shortened product, and so has several words even where each operand has one."""
    enclosure = _enclosure(target, a, b, c, shortened=True)
    ends = np.array(np.broadcast_arrays(*(end for x in (a, b, c) for end in x.unsigned())))
    low, high = ends[::2], ends[1::2]
    is_single = (low == high).all(axis=0)
    if not is_single.any():
        return enclosure
    word = np.zeros(len(is_single), np.int64)
    word[is_single] = multiply_add(None, target, *low[:, is_single].astype(np.uint32))
    return enclosure & between(word, np.where(is_single, word, MASK))


@on_ranges(Op.FMUL)
def _multiply_range(_: object, target: Target, a: Range, b: Range) -> Range:
    return _enclosure(target, a, b, _ZERO, shortened=False)


@on_ranges(Op.FADD)
def _add_range(_: object, target: Target, a: Range, b: Range) -> Range:
    return _enclosure(target, _ONE, a, b, shortened=False)


@np.errstate(all="ignore")
def _enclosure(target: Target, a: Range, b: Range, c: Range, shortened: bool) -> Range:
    """A lone multiply or add is correctly rounded. Only their combination feels the shortened product."""
    least, most, invalid = _products(a, b)
    c_low, c_high = c.reals()
    low, high = least + c_low, most + c_high
    if shortened:
        # With either term zero, the other is rounded just once.
        is_sum = ((least != 0) | (most != 0)) & ((c_low != 0) | (c_high != 0))
        low = low - is_sum * np.nan_to_num(np.abs(least) * 2.0**-24 + np.abs(c_low) * 2.0**-26, posinf=0)
        high = high + is_sum * np.nan_to_num(np.abs(most) * 2.0**-24 + np.abs(c_high) * 2.0**-26, posinf=0)
    # A product below 2^-125 may count as absent.
    tiny = 0 if a is _ONE else 2 * SMALLEST_NORMAL
    low = np.where((least > 0) & (least < tiny), np.minimum(low, c_low), low)
    high = np.where((most < 0) & (most > -tiny), np.maximum(high, c_high), high)
    # A product from 2^128 may overflow before the addend can bring it back.
    huge = 2.0**128
    invalid = invalid | ((most >= huge) & (c_low == -np.inf)) | ((least <= -huge) & (c_high == np.inf))
    low = np.where(np.isnan(low) | (least <= -huge), -np.inf, low)
    high = np.where(np.isnan(high) | (most >= huge), np.inf, high)

    # An underflow gives a zero, or is rescued to the smallest normal.
    minus_zero = (low < 0) | (c.low[2] < SIGN | HIDDEN_BIT) if target.arch != WORMHOLE else np.False_
    first = np.where(low >= SMALLEST_NORMAL, low, np.where(low < 0, np.minimum(low, -SMALLEST_NORMAL), 0.0))
    last = np.where(high <= -SMALLEST_NORMAL, high, np.where(high > 0, np.maximum(high, SMALLEST_NORMAL), 0.0))
    numbers = between_ranks(np.where((first == 0) & minus_zero, -1, rank_of(first)), rank_of(last))
    nans = NANS if target.arch == WORMHOLE else point(QUIET_NAN)
    all_numbers = a.present[::2].any(axis=0) & b.present[::2].any(axis=0) & c.present[::2].any(axis=0)
    return numbers.only(np.asarray(all_numbers)) | nans.only(invalid | a.may_be_nan | b.may_be_nan | c.may_be_nan)


def _products(a: Range, b: Range) -> tuple[Reals, Reals, Mask]:
    """The least and the greatest, and whether zero can meet infinity."""
    (a_low, a_high), (b_low, b_high) = a.reals(), b.reals()
    corners = np.array([a_low * b_low, a_low * b_high, a_high * b_low, a_high * b_high])
    corners[np.isnan(corners)] = 0
    a_zero, b_zero = (a_low <= 0) & (a_high >= 0), (b_low <= 0) & (b_high >= 0)
    if a is b:
        return np.where(a_zero, 0, corners.min(axis=0)), corners.max(axis=0), np.zeros(1, bool)
    a_infinite, b_infinite = np.isinf(a_low) | np.isinf(a_high), np.isinf(b_low) | np.isinf(b_high)
    return corners.min(axis=0), corners.max(axis=0), (a_zero & b_infinite) | (b_zero & a_infinite)
