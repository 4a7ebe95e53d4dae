"""The algebra in which operations are written.

A value is an array of 32-bit words, or of booleans, one per lane. The same Python code runs on numpy arrays and on
the symbolic vectors of `jit.py`, so an operation's meaning is written once. Arithmetic wraps, comparisons are
unsigned, and a shift's amount must be below 32.
"""

from functools import singledispatch
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sfpu_lint.hardware.words import FRACTION, HIDDEN_BIT, INFINITY, MAGNITUDE, SIGN

Lanes: TypeAlias = Any
Words: TypeAlias = NDArray[np.uint32]
Mask: TypeAlias = NDArray[np.bool_]
Reals: TypeAlias = NDArray[np.float64]


@singledispatch
def where(condition: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
    if isinstance(then, int):
        then = np.uint32(then)
    return np.where(condition, then, otherwise)


@singledispatch
def leading_zeros(x: Lanes) -> Lanes:
    return (32 - np.frexp(x.astype(np.float64))[1]).astype(np.uint32)


@singledispatch
def lookup(index: Lanes, table: tuple[int, ...]) -> Lanes:
    return np.array(table, np.uint32)[index]


def at_most(x: Lanes, limit: Lanes) -> Lanes:
    return where(x < limit, x, limit)


def negative(x: Lanes) -> Lanes:
    return x >= SIGN


def exponent(x: Lanes) -> Lanes:
    return (x >> 23) & 0xFF


def significand(x: Lanes) -> Lanes:
    return (x & FRACTION) | HIDDEN_BIT


def is_nan(x: Lanes) -> Lanes:
    return (x & MAGNITUDE) > INFINITY


def is_finite(x: Lanes) -> Lanes:
    return (x & MAGNITUDE) < INFINITY


def rank(x: Lanes) -> Lanes:
    """A word's place in the total order: -NaN, -inf, ..., -0, +0, ..., +inf, +NaN."""
    return x ^ ((0 - (x >> 31)) | SIGN)


def ranked(place: Lanes) -> Lanes:
    """The inverse of `rank`."""
    return place ^ (((place >> 31) - 1) | SIGN)


def words(*values: int) -> Words:
    return np.array(values, np.uint32)


def reals(x: Words) -> Reals:
    with np.errstate(invalid="ignore"):
        return x.view(np.float32).astype(np.float64)


def nearest_words(values: NDArray[Any]) -> Words:
    with np.errstate(all="ignore"):
        return values.astype(np.float32).view(np.uint32)
