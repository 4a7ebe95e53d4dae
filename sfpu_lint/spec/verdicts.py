"""Whether a result is wrong, and how much that matters."""

from collections.abc import Iterator
from enum import IntEnum
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sfpu_lint.analysis.differences import MATERIAL, NEGLIGIBLE, one_step
from sfpu_lint.analysis.evaluate import Inputs, select_lanes
from sfpu_lint.hardware.formats import FLOATS
from sfpu_lint.hardware.lanes import Mask, Reals, Words, is_finite, is_nan, rank
from sfpu_lint.hardware.operations.conversions import DROPPED_BITS
from sfpu_lint.hardware.words import MAGNITUDE, ONE, SIGN
from sfpu_lint.spec.formulas import value_of
from sfpu_lint.spec.reference import Reference, decode, encode, spacing

# Kernels that are fitted for bf16 are within about 2%.
GROSS = 0.03
FP32_ULPS = 4  # and those for fp32 within a few units in the last place
_MILD = 0.1  # the first digit is still right
# A result that is right for inputs this near is as good as fp32 arithmetic can be asked for.
_BACKWARD_ERROR = 2.0**-22
# Within one of these shares of a root, an error is judged against the function's size that far away. The smaller ones
# are for periodic functions, whose roots lie close together.
_ROOT_REACHES = (2.0**-2, 2.0**-6, 2.0**-10)
# One step of bf16 at 1. An activation's smaller errors vanish in the next sum, however large they are in ULP.
_FAINT = 2.0**-7
# PyTorch's default absolute tolerance for fp32 and bf16. No test of a model sees a smaller error in an activation.
_UNSEEN = 1e-5
# An activation's tail is x times an exponential, which the hardware flushes some binades before the product would be.
_END_OF_TAIL = 2.0**-110
# In the last eight binades, a factor that is applied in another order decides whether a result overflows.
_HUGE = 2.0**120
# What stands in for an infinite operand, and the factor that moves a finite one aside.
_LARGE, _BESIDE = 1e6 + 0.5, 1 + 2.0**-10


class Excuse(IntEnum):
    """Why a wrong result is no error, the weakest excuse first."""

    NONE = 0
    MILD = 1
    TAIL = 2
    OVERFLOW = 3
    TOLERATED = 4
    CONVENTION = 5
    NEGATIVE_ZERO = 6
    INVALID = 7
    NAN = 8


class Verdict(NamedTuple):
    expected: Words
    wrong: Mask


class Tolerance(NamedTuple):
    """A wrong result is off by more than both `relative` and `absolute`, and it or the right one exceeds `tiny`."""

    relative: float
    absolute: float | None = None  # None for the operation's own `negligible`
    tiny: float = NEGLIGIBLE


# A jump in a definition may be small, and a result on the wrong side of it is wrong however close it is to zero.
AT_THRESHOLD = Tolerance(MATERIAL, 0.0)


def judge_results(
    reference: Reference, inputs: Inputs, output: Words, tolerance: Tolerance, exact: Reals | None = None
) -> Verdict:
    """The sign of a zero result does not count: Wormhole's arithmetic cannot give -0."""
    exact = reference.exact(inputs) if exact is None else exact
    expected, format = encode(exact, reference.output_format), reference.output_format
    if reference.spec.exact:
        tolerance = tolerance._replace(relative=0.0)
    # Nearly all lanes are close, which the words alone show. Each step of a word is at most 2^-23 of its value.
    slack = int(min(tolerance.relative, 0.5) * 2**22) if format in FLOATS else 0
    wrong: Mask = output - expected + np.uint32(slack) > 2 * slack
    if format in FLOATS:
        wrong |= is_finite(output) != is_finite(expected)
        wrong |= is_nan(output) != is_nan(expected)
        wrong &= ~(is_nan(output) & is_nan(expected))
    if len(lanes := np.flatnonzero(wrong)):
        some = {tile: x[lanes] for tile, x in inputs.items()}
        wrong[lanes] = _confirm_wrong(reference, some, decode(output[lanes], format), exact[lanes], tolerance)
    return Verdict(expected, wrong)


@np.errstate(all="ignore")
def _confirm_wrong(reference: Reference, inputs: Inputs, actual: Reals, exact: Reals, tolerance: Tolerance) -> Mask:
    spec, format = reference.spec, reference.output_format
    wrong = reference.specified(inputs, exact)
    if format not in FLOATS:
        return wrong & ~(np.abs(actual - exact) <= reference.allowed_ulps)
    # A 16-bit result may be a parameter that was rounded either way.
    relative = 0 if spec.exact and format == "fp32" else max(tolerance.relative, one_step(format))
    absolute = spec.negligible if tolerance.absolute is None else tolerance.absolute
    tiny = max(tolerance.tiny, _END_OF_TAIL * spec.activation)
    if reference.allowed_ulps:
        rounded = encode(exact, format)
        wrong &= ~(is_finite(rounded) & (np.abs(actual - exact) <= reference.allowed_ulps * spacing(rounded, format)))

    def is_within(actual: Reals, low: Reals, high: Reals) -> Mask:
        """Rounding comes last, so that an infinity is right where the true result overflows."""
        size = np.maximum(np.abs(low), np.abs(high))
        margin = np.where(np.isinf(size), 0, np.maximum(relative * size, absolute))
        inside = (actual >= (low - margin).astype(np.float32)) & (actual <= (high + margin).astype(np.float32))
        return np.asarray(inside | (np.maximum(size, np.abs(actual)) < tiny) | np.isnan(actual) & np.isnan(low))

    wrong &= ~is_within(actual, exact, exact)
    for lanes, results in reference.cells_in(inputs):
        for other in np.array(results[1:]):
            wrong &= ~(lanes & is_within(actual, other, other))
    doubted = np.flatnonzero(wrong & np.isfinite(exact))
    if len(doubted) and not spec.exact:
        some, actual = select_lanes(inputs, wrong & np.isfinite(exact)), actual[doubted]
        low, high = _bound_nearby(reference, some, exact[doubted])
        slack = relative * _measure_beside_root(reference, some) if spec.inexact_roots else 0
        wrong[doubted] = ~(is_within(actual, low - slack, high + slack) & np.isfinite(actual))
    return wrong


def _scale_operands(reference: Reference, inputs: Inputs, *factors: float) -> Iterator[list[Reals]]:
    """For each operand, the exact results with that one multiplied by each factor."""
    variables = reference.variables(inputs)
    for name in reference.spec.operands:
        yield [value_of(reference.spec.reference, variables | {name: variables[name] * factor}) for factor in factors]


@np.errstate(all="ignore")
def condition_numbers(reference: Reference, inputs: Inputs) -> Reals:
    """By how much the operation itself magnifies a relative error in an operand."""
    exact = reference.exact(inputs)
    changes = [np.abs(moved / exact - 1) for (moved,) in _scale_operands(reference, inputs, 1 + _BACKWARD_ERROR)]
    return np.asarray(reduce(np.fmax, changes) / _BACKWARD_ERROR)


def _bound_nearby(reference: Reference, inputs: Inputs, exact: Reals) -> tuple[Reals, Reals]:
    """The least and the greatest exact result for inputs within the backward error."""
    low = high = exact
    for sign in (-1, 1):
        factors = [1 + sign * steps * _BACKWARD_ERROR for steps in ((1, 2) if reference.spec.thresholds else (1,))]
        for near, *further in _scale_operands(reference, inputs, *factors):
            # A jump at a threshold must not excuse its own wrong side, so there the slope is taken beyond it.
            for nearby in (exact + further[0] - near, exact - further[0] + near) if further else (near,):
                low, high = np.fmin(low, nearby), np.fmax(high, nearby)
    return low, high


def _measure_beside_root(reference: Reference, inputs: Inputs) -> Reals:
    """The function's size a little to both sides, if it changes sign in between; else 0."""
    sizes = (
        np.where(below * above < 0, np.minimum(np.abs(below), np.abs(above)), 0)
        for reach in _ROOT_REACHES
        for below, above in _scale_operands(reference, inputs, 1 - reach, 1 + reach)
    )
    return np.asarray(reduce(np.maximum, sizes))


def excuses(reference: Reference, inputs: Inputs, output: Words) -> NDArray[np.int64]:
    """The best `Excuse` that each lane would have if it were wrong."""
    exact, found = reference.exact(inputs), np.zeros(len(output), np.int64)
    floats = [inputs[tile] for tile, format in enumerate(reference.formats) if format in FLOATS]
    if reference.output_format in FLOATS:
        actual = decode(output, reference.output_format)
        found[np.isclose(actual, exact, _MILD, 0) & (not reference.spec.exact)] = Excuse.MILD
        found[np.isclose(actual, exact, 0, _FAINT) & reference.spec.activation] = Excuse.MILD
        # A tail may be cut off. One of the wrong sign, or of twice the size, is noise.
        is_cut_off = np.isclose(actual, exact, 0, _UNSEEN) & np.isclose(actual, exact, 1, 0)
        found[is_cut_off & reference.spec.activation] = Excuse.TAIL
        huge = (np.minimum(np.abs(actual), np.abs(exact)) >= _HUGE) & (np.signbit(actual) == np.signbit(exact))
        # An infinity at a pole is exact, and no overflow.
        pole = np.logical_or.reduce([~is_finite(x) | (x & MAGNITUDE == 0) | (x & MAGNITUDE == ONE) for x in floats])
        found[huge & (np.isfinite(exact) | ~pole)] = Excuse.OVERFLOW
    found[reference.holds(reference.spec.tolerated, inputs)] = Excuse.TOLERATED
    found[_is_convention(reference, inputs, exact)] = Excuse.CONVENTION
    for x in floats:
        found[x == SIGN] = Excuse.NEGATIVE_ZERO
    found[np.isnan(exact)] = Excuse.INVALID
    for x in floats:
        found[is_nan(x)] = Excuse.NAN
    return found


@np.errstate(all="ignore")
def _is_convention(reference: Reference, inputs: Inputs, exact: Reals) -> Mask:
    """Where an operand is infinite and the result is no limit of the results nearby, as with 1 ** inf."""
    spec, variables = reference.spec, reference.variables(inputs)
    found = np.zeros(len(exact), bool)
    infinite = np.logical_or.reduce([np.isinf(variables[name]) for name in spec.operands])
    if spec.exact or not infinite.any():
        return found
    for name in (*spec.operands, *spec.parameters):
        x = variables[name]
        nearby = value_of(spec.reference, variables | {name: np.where(np.isinf(x), np.sign(x) * _LARGE, x * _BESIDE)})
        # An exponent that is moved off a whole number makes NaN of a negative base, which shows nothing.
        jumps = ~np.isclose(nearby, exact, _MILD, 0) & ~np.isnan(nearby)
        found |= np.where(np.isinf(x), np.isnan(nearby), jumps)
    return found & infinite


def ulps(output: Words, expected: Words, format: str) -> Reals:
    """The steps of the format from one to the other; infinite if just one is finite, or just one is NaN."""
    if format not in FLOATS:
        return np.abs(decode(output, format) - decode(expected, format))
    a, b = rank(output), rank(expected)
    steps = (np.maximum(a, b) - np.minimum(a, b)) * 2.0 ** -DROPPED_BITS.get(format, 0)
    steps[(output != expected) & ~(is_finite(output) & is_finite(expected))] = np.inf
    tiny = np.maximum(output & MAGNITUDE, expected & MAGNITUDE) < 1 << 24
    steps[tiny | is_nan(output) & is_nan(expected)] = 0
    return steps
