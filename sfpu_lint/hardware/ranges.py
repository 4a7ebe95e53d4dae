"""Sets of words that over-approximate a value, for many cells of the input space at once.

A range is four intervals of words, one in each segment: positive numbers, positive NaNs, negative numbers, negative
NaNs. Within a segment the order of words is the order of float magnitudes and of integers, so one domain serves
every reading of a word, and keeps both zeros, both infinities and NaN apart.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sfpu_lint.hardware.lanes import Mask, Reals, Words, nearest_words, reals
from sfpu_lint.hardware.words import HIDDEN_BIT, INFINITY, MAGNITUDE, MASK, SIGN

Ints: TypeAlias = NDArray[np.int64]

STARTS = np.array([[0], [INFINITY + 1], [SIGN], [SIGN + INFINITY + 1]])
ENDS = np.array([[INFINITY], [MAGNITUDE], [SIGN + INFINITY], [MASK]])
SIGNS = STARTS & SIGN
NAN_SEGMENTS = np.array([[False], [True], [False], [True]])
WRAP = 1 << 32
# The ends of an empty interval. They lose every min and max, so a union needs no test.
NO_LOW, NO_HIGH = 1 << 40, -(1 << 40)
SMALLEST_NORMAL = 2.0**-126


class Truth(NamedTuple):
    """What a predicate can be in each cell."""

    may_hold: Mask
    may_fail: Mask


class Range(NamedTuple):
    low: Ints  # segments by cells
    high: Ints

    @property
    def present(self) -> Mask:
        return self.low <= self.high

    @property
    def possible(self) -> Mask:
        return np.asarray(self.present.any(axis=0))

    @property
    def may_be_nan(self) -> Mask:
        return np.asarray(self.present[1::2].any(axis=0))

    def contains(self, x: Words) -> Mask:
        return np.asarray(((self.low <= x) & (x <= self.high)).any(axis=0))

    def __or__(self, other: Range) -> Range:
        return Range(np.minimum(self.low, other.low), np.maximum(self.high, other.high))

    def __and__(self, other: Range) -> Range:
        return segments(np.maximum(self.low, other.low), np.minimum(self.high, other.high))

    def only(self, keep: Mask) -> Range:
        return Range(np.where(keep, self.low, NO_LOW), np.where(keep, self.high, NO_HIGH))

    def unsigned(self) -> tuple[Ints, Ints]:
        return self.low.min(axis=0), self.high.max(axis=0)

    def signed(self) -> tuple[Ints, Ints]:
        return (self.low - 2 * SIGNS).min(axis=0), (self.high - 2 * SIGNS).max(axis=0)

    def arc(self) -> tuple[Ints, Ints]:
        """The shorter of the signed and the unsigned hull."""
        (low, high), (signed_low, signed_high) = self.unsigned(), self.signed()
        shorter = signed_high - signed_low <= high - low
        return np.where(shorter, signed_low, low), np.where(shorter, signed_high, high)

    def magnitudes(self) -> tuple[Ints, Ints]:
        """The ends of each segment without its sign."""
        return self.low - SIGNS, self.high - SIGNS

    def ranks(self) -> tuple[Ints, Ints]:
        """The hull in the total order, where +0 is 0 and -0 is -1."""
        low, high = self.magnitudes()
        return np.where(SIGNS, -1 - high, low).min(axis=0), np.where(SIGNS, -1 - low, high).max(axis=0)

    def reals(self) -> tuple[Reals, Reals]:
        """The hull of the numbers as arithmetic sees them: subnormals are zero. [0, 0] where there are none."""
        plus, minus = self.present[::2]
        low = np.where(minus, self.high[2], np.where(plus, self.low[0], 0))
        high = np.where(plus, self.high[0], np.where(minus, self.low[2], 0))
        ends = np.array([low, high], np.uint32)
        values = reals(np.where(ends & INFINITY, ends, np.uint32(0)))
        return values[0], values[1]

    @property
    def is_single(self) -> Mask:
        """Whether it is just one word."""
        low, high = self.unsigned()
        return np.asarray(low == high)

    def without_subnormals(self) -> Range:
        """As far as its ends can say so. A zero stays."""
        low = self.low - SIGNS
        return segments(np.where((low > 0) & (low < HIDDEN_BIT), SIGNS + HIDDEN_BIT, self.low), self.high)

    def at_ends(self, function: Callable[[Words], Words]) -> tuple[Ints, Ints]:
        """`function` of each segment's ends. Meaningless for an absent segment."""
        low, high = np.broadcast_arrays(self.low, self.high)
        ends = np.array([low, high]).astype(np.uint32)
        results = function(ends.ravel()).astype(np.int64).reshape(ends.shape)
        return results[0], results[1]


def segments(low: Ints, high: Ints) -> Range:
    """From ends that lie within their segments, or that cross for an empty one."""
    present = low <= high
    return Range(np.where(present, low, NO_LOW), np.where(present, high, NO_HIGH))


def between(low: ArrayLike, high: ArrayLike) -> Range:
    """The words from `low` to `high`, unsigned."""
    return segments(np.maximum(low, STARTS), np.minimum(high, ENDS))


def wrapped(low: Ints, high: Ints) -> Range:
    """The integers from `low` to `high`, modulo 2^32."""
    turns = low & -WRAP
    return between(low - turns, high - turns) | between(0, high - turns - WRAP)


def union(low: Ints, high: Ints, keep: Mask) -> Range:
    """Of several unsigned intervals per cell, stacked along the first axis."""
    low, high = np.broadcast_arrays(np.where(keep, low, NO_LOW), high)
    # Most values have only one or two of the four segments.
    parts = [between(low[row], high[row]) for row in np.flatnonzero(keep.any(axis=1))]
    return reduce(or_, parts) if parts else between(low[0], high[0])


def between_ranks(low: ArrayLike, high: ArrayLike) -> Range:
    first = np.where(SIGNS, SIGN - 1 - np.asarray(high), low)
    return between(first, np.where(SIGNS, SIGN - 1 - np.asarray(low), high))


def rank_of(values: Reals) -> Ints:
    """Of the nearest fp32."""
    x = nearest_words(values).astype(np.int64)
    return np.where(x & SIGN, SIGN - 1 - x, x)


def between_reals(low: float, high: float) -> Range:
    """A zero bound admits both zeros."""
    return between_ranks(rank_of(np.array([low or -0.0])), rank_of(np.array([high or 0.0])))


def point(word: int) -> Range:
    return between(word, word)


ANYTHING = between(0, MASK)
NOTHING = between(1, 0)
NANS = ANYTHING.only(NAN_SEGMENTS)
NEAR_ZERO = between_ranks(-1 - HIDDEN_BIT, HIDDEN_BIT)
