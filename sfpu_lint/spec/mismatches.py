"""Compares a kernel with its operation's definition, and sorts the wrong results by cause.

Each wrong lane is of one kind:

    boundary    it sits on a jump in the definition, and gets the result from the other side
    special     it has a special value, such as an infinity, and the ordinary inputs next to that are right
    gross       it is one of a band of ordinary inputs whose results are far off
    imprecise   it gets bf16 accuracy from a kernel that otherwise has fp32 accuracy
    coarse      it is an everyday input for which approximate mode does not even give the result's rough size
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sfpu_lint.analysis.counterexamples import Counterexamples, Example, Outcome
from sfpu_lint.analysis.differences import differ_materially
from sfpu_lint.analysis.evaluate import Inputs, select_lanes
from sfpu_lint.analysis.probed import ProbedKernel
from sfpu_lint.analysis.sites.rounding import find_conversions
from sfpu_lint.hardware.formats import FLOATS
from sfpu_lint.hardware.lanes import Mask, Words, exponent, is_finite, is_nan, words
from sfpu_lint.hardware.words import BIAS, HIDDEN_BIT, INFINITY, MAGNITUDE, ONE, QUIET_NAN, SIGN, from_float
from sfpu_lint.ir import Span
from sfpu_lint.spec import cases
from sfpu_lint.spec.blame import Cause, Inquiry
from sfpu_lint.spec.caveats import TOLERATED_SIZE, Caveat, Doubt
from sfpu_lint.spec.origins import find_invalid, trace_origins
from sfpu_lint.spec.reference import Reference
from sfpu_lint.spec.verdicts import AT_THRESHOLD, FP32_ULPS, GROSS, Excuse, Tolerance, excuses, judge_results, ulps

Numbers = NDArray[np.int64]
Kind = Literal["boundary", "special", "gross", "imprecise", "coarse"]

# Everyday inputs are from 2^-4 to 2^4.
_EVERYDAY_BINADES = 4
# A kernel is meant for fp32 if it is within `FP32_ULPS` for 40% of everyday inputs. One that is fitted
# for bf16 is that close only where its error curve crosses zero.
_FP32_SHARE = 0.4
# In the lowest binades some intermediate value is usually flushed. `intermediate-underflow` says which.
_GROSS = Tolerance(GROSS, tiny=2.0**-120)
_TOLERANCES: dict[Kind, Tolerance] = {
    "boundary": AT_THRESHOLD,
    "special": _GROSS,
    "gross": _GROSS,
    # About ten of fp32's 24 bits are lost.
    "imprecise": Tolerance(1e-4, tiny=2.0**-100),
    # A table of three straight lines, the crudest approximation that the hardware offers, stays within this.
    "coarse": Tolerance(0.25, 0.25),
}
_SAMPLE = 256  # lanes of each sort that are traced to their cause, which runs the kernel many times
_PAST_THRESHOLD = 8  # steps of the format, which is further than rounding the threshold itself can move it
# How a special value becomes an ordinary one. A float grows by two steps of bf16, but stays clear of both ends of the
# range. An integer has one bit flipped: a higher one if the integer is so large that fp32 would round a low one away.
_NUDGE, _ORDINARY_TINY, _ORDINARY_HUGE = 1 << 17, from_float(2.0**-123), from_float(2.0**126)
_NEAR_BIT, _FAR_BIT = 0x10, 0x100
_CAVEATS = {
    Excuse.MILD: Doubt.SMALL.because("the error is under 10%, or under 0.008 in an activation"),
    Excuse.TAIL: Doubt.TOLERATED.because("the error is under 1e-5 in an activation"),
    Excuse.OVERFLOW: Doubt.UNUSUAL.because("it needs the last few binades before overflow"),
    Excuse.TOLERATED: TOLERATED_SIZE,
    Excuse.CONVENTION: Doubt.SPECIAL_VALUES.because("it needs an infinity, and the right result is only a convention"),
    Excuse.NEGATIVE_ZERO: Doubt.SPECIAL_VALUES.because("it needs -0, whose handling upstream does not promise"),
    Excuse.INVALID: Doubt.SPECIAL_VALUES.because("the right result is NaN, whose handling upstream does not promise"),
    Excuse.NAN: Doubt.SPECIAL_VALUES.because("it needs a NaN, whose handling upstream does not promise"),
}


class Mismatch(NamedTuple):
    """The wrong results of one kind that have one cause."""

    kind: Kind
    cause: Cause
    excuse: Excuse  # the weakest that any of them has
    counterexamples: Counterexamples  # those that have no better one
    shows_at: tuple[Span, ...]  # the operations that decide these results and their like, the likeliest first
    once_at: tuple[Span, ...] = ()  # what release a0bf52e blamed instead

    @property
    def caveats(self) -> tuple[Caveat, ...]:
        """A threshold is on one side or the other, however small the jump, so nothing excuses it."""
        excused = (_CAVEATS[self.excuse],) if self.excuse and self.kind != "boundary" else ()
        return (*excused, Doubt.APPROXIMATE.because("it is in approximate mode")) if self.kind == "coarse" else excused

    @property
    def lines(self) -> tuple[Span, ...]:
        """Where another fault must be in order to explain this one."""
        is_traced = self.cause.how in ("invalid", "exponent", "power", "guard", "fit")
        return (self.cause.span,) if is_traced else (self.cause.span, self.shows_at[0])

    @property
    def needs(self) -> str | None:
        """The special operand without which none of its results is wrong."""
        return {Excuse.NAN: "nan", Excuse.NEGATIVE_ZERO: "negative-zero"}.get(self.excuse)

    @property
    def may_be_symptom(self) -> bool:
        """Whether a hazard could explain it. Hazards are tried on tame inputs only, so not on NaN or -0."""
        return self.excuse < Excuse.NEGATIVE_ZERO


@dataclass(frozen=True)
class DefinitionCheck:
    probed: ProbedKernel
    reference: Reference

    def find_mismatches(self) -> Iterator[Mismatch]:
        probed, reference = self.probed, self.reference
        crossed = self._crossed_thresholds()
        if len(crossed[0]):
            yield from self._trace_causes("boundary", crossed, np.ones(len(crossed[0]), bool))
        cells = reference.complete(cases.table_inputs(reference))
        inputs, output = _concatenate(probed.probes, cells), np.concatenate([probed.output, probed.run(cells)])
        failing = self._is_wrong("gross", inputs, output)
        passing = ~failing & probed.is_tame(inputs)
        if len(crossed[0]):
            elsewhere = ~_is_on_jump(inputs, crossed)
            failing, passing = failing & elsewhere, passing & elsewhere
        if failing.any():
            yield from self._find_gross(inputs, output, failing)
        if reference.output_format == "fp32" and not reference.spec.exact:
            yield from self._find_imprecise(inputs, output, passing, failing)

    def find_coarse(self) -> Iterator[Mismatch]:
        """Approximate mode promises nothing for special values or far out, but a rough result for everyday inputs."""
        lanes = self.probed.tame & self._is_everyday(self.probed.probes)
        inputs = select_lanes(self.probed.probes, lanes)
        failing = self._is_wrong("coarse", inputs, self.probed.output[lanes]) & is_finite(
            self.reference.expected(inputs)
        )
        if failing.any():
            wrong = select_lanes(inputs, _thin_out(failing))
            sample = _concatenate(wrong, select_lanes(inputs, _thin_out(~failing)))
            yield from self._trace_causes("coarse", sample, np.zeros(len(wrong[0]), bool))

    def explained_by(self, span: Span, example: Example) -> list[Span]:
        """The places whose mismatches another rule's fault accounts for: its own, and any that its example blames."""
        inputs, output = example.lane, words(example.output)
        failing = self._is_wrong("gross", inputs, output)
        if not failing[0]:
            # A fault in the last place, such as a missing rounding, explains nothing.
            return [span] if self.probed.differ(output, words(example.expected or 0))[0] else []
        inquiry = Inquiry(self.probed, inputs, failing, np.zeros(1, bool), partial(self._is_wrong, "gross"))
        causes = inquiry.find_causes()
        causes += trace_origins(inquiry, self.reference, causes)
        return [span, *(cause.span for cause in causes), *(node.span for node in find_invalid(inquiry))]

    def _is_wrong(self, kind: Kind, inputs: Inputs, output: Words) -> Mask:
        return judge_results(self.reference, inputs, output, _TOLERANCES[kind]).wrong & self.probed.is_allowed(inputs)

    def _crossed_thresholds(self) -> Inputs:
        """The lanes at or next to a jump in the definition that get the result from its other side."""
        inputs, format = cases.threshold_inputs(self.reference), self.reference.output_format
        if not len(inputs[0]):
            return inputs
        output = self.probed.run(inputs)
        expected, wrong = self.reference.expected(inputs), self._is_wrong("boundary", inputs, output)
        crossed = np.zeros(len(output), bool)
        # Each threshold has three lanes: below it, on it and above it.
        for lane, other in itertools.permutations(range(3), 2):
            jumps = differ_materially(expected[lane::3], expected[other::3], format)
            alike = ~differ_materially(output[lane::3], expected[other::3], format)
            crossed[lane::3] |= wrong[lane::3] & jumps & alike
        # If the kernel is wrong further from the threshold too, the fault is not its strictness.
        further = cases.threshold_inputs(self.reference, steps=_PAST_THRESHOLD)
        wrong_further = self._is_wrong("gross", further, self.probed.run(further)).reshape(-1, 3)[:, ::2].any(axis=1)
        return select_lanes(inputs, crossed & ~np.repeat(wrong_further, 3))

    def _find_gross(self, inputs: Inputs, output: Words, failing: Mask) -> Iterator[Mismatch]:
        """Tells failures at special values from bands, and traces a sample of each."""
        bad = select_lanes(inputs, failing)
        nudged, at_special = self._nudge(bad)
        nudged = self.reference.complete(nudged)
        alone = at_special.copy()
        if at_special.any():
            nearby = select_lanes(nudged, at_special)
            is_right_nearby = ~self._is_wrong("gross", nearby, self.probed.run(nearby))
            alone[at_special] = self._any_float(nearby, is_nan) | is_right_nearby
        sorts = excuses(self.reference, bad, output[failing]) * 2 + alone
        chosen = np.logical_or.reduce([_thin_out(sorts == sort) for sort in np.unique(sorts)])
        # Where a band begins, just one thing has gone wrong. Further in, several have.
        distance = sum(np.abs(exponent(x).astype(np.int16) - BIAS) for x in bad.values())
        chosen[np.argsort(distance, kind="stable")[:_SAMPLE]] = True
        # A band that ends at a special value is judged by its ordinary inputs.
        bad = {tile: np.where(at_special & ~alone, nudged[tile], x)[chosen] for tile, x in bad.items()}
        passing = select_lanes(inputs, _thin_out(~failing & self._is_everyday(inputs)) | _thin_out(~failing))
        yield from self._trace_causes("gross", _concatenate(bad, passing), alone[chosen])

    def _find_imprecise(self, inputs: Inputs, output: Words, passing: Mask, gross: Mask) -> Iterator[Mismatch]:
        """A band that is far worse than the kernel is elsewhere."""
        everyday = passing & self._is_everyday(inputs)
        if not (everyday.any() and self._has_fp32_accuracy(select_lanes(inputs, everyday), output[everyday])):
            return
        failing = self._is_wrong("imprecise", inputs, output) & passing
        failing = _thin_out(failing & ~self._may_lead_to(inputs, gross & ~passing & self.probed.is_tame(inputs)))
        if failing.any():
            sample = _concatenate(select_lanes(inputs, failing), select_lanes(inputs, _thin_out(passing & ~failing)))
            yield from self._trace_causes("imprecise", sample, np.zeros(failing.sum(), bool))

    def _has_fp32_accuracy(self, inputs: Inputs, output: Words) -> bool:
        expected = self.reference.expected(inputs)
        counted = is_finite(expected) & (expected & MAGNITUDE != 0)
        errors = ulps(output, expected, "fp32")
        close = counted & (errors <= FP32_ULPS)
        # A shortcut, such as returning x or 1, shows nothing about the fit.
        is_shortcut = np.logical_or.reduce([output << 16 == 0, *(output == x for x in inputs.values())])
        return bool((close & ~is_shortcut).any() and close.sum() >= _FP32_SHARE * counted.sum())

    def _may_lead_to(self, inputs: Inputs, gross: Mask) -> Mask:
        """An error grows through imprecise to gross. So a side of ±1 that has gross errors is left to those."""
        sides = sum((2 * (x >> 31) + (exponent(x) >= BIAS)) << 2 * tile for tile, x in inputs.items())
        return np.isin(sides, np.unique(np.asarray(sides)[gross]))

    def _trace_causes(self, kind: Kind, inputs: Inputs, special: Mask) -> Iterator[Mismatch]:
        """The failing lanes come first in `inputs`. `special` has an entry for each: whether it fails alone."""
        failing = np.arange(len(inputs[0])) < len(special)
        alone = np.pad(special, (0, len(failing) - len(special)))
        inquiry = Inquiry(self.probed, inputs, failing, alone, partial(self._is_wrong, kind))
        deciding, output = inquiry.find_causes(), self.probed.run(inputs)
        grades = excuses(self.reference, inputs, output)

        def describe(kind: Kind, cause: Cause, alike: Mask) -> Mismatch:
            found = sorted(deciding, key=lambda other: _rank(other, cause.lanes, grades))
            shows_at = tuple(dict.fromkeys(other.span for other in found if (other.lanes & alike).any()))
            # A poor fit in a helper is blamed on the call, unless the helper's own entry point shows it too.
            shows_at += (cause.node.span,) if cause.how == "fit" else ()
            rivals = (span for other in found if (other.lanes & alike).any() for span in other.rivals)
            once_at = *rivals, *(node.span for node in find_conversions(self.probed.graph) if kind != "special")
            return self._describe(kind, cause, inputs, output, grades, shows_at)._replace(once_at=once_at)

        if kind == "boundary":
            yield from (describe(kind, cause, cause.lanes) for cause in deciding)
            return
        causes, band = trace_origins(inquiry, self.reference, deciding), failing & ~alone
        for cause in _causes_of_bands(causes, band, grades):
            yield describe(kind, cause, cause.lanes if cause.is_shown else band)
        classes = self._classify(inputs)
        for cause, alike in _causes_of_cells(
            causes, alone, classes, self._join_cells(inputs, output, classes, alone), grades
        ):
            yield describe("special", cause, alike)

    def _describe(
        self, kind: Kind, cause: Cause, inputs: Inputs, output: Words, grades: Numbers, shows_at: tuple[Span, ...]
    ) -> Mismatch:
        """Keeps the cause's least excusable lanes, and among them those whose right result is finite, if any."""
        excuse, expected = Excuse(grades[cause.lanes].min()), self.reference.expected(inputs)
        lanes = cause.lanes & (grades == excuse)
        if (finite := lanes & is_finite(expected)).any():
            lanes = finite
        gravest = select_lanes(inputs, lanes)
        outcome = Outcome(output[lanes], expected[lanes], self._is_wrong(kind, gravest, output[lanes]))
        judge = partial(self._judge_band, kind) if kind not in ("boundary", "special") else None
        return Mismatch(kind, cause, excuse, Counterexamples(gravest, outcome, judge), shows_at)

    def _judge_band(self, kind: Kind, inputs: Inputs) -> Outcome:
        """A band stops short of the infinities."""
        inputs = self.reference.complete(inputs)
        output = self.probed.run(inputs)
        fails = self._is_wrong(kind, inputs, output) & ~self._any_float(inputs, lambda x: ~is_finite(x))
        return Outcome(output, self.reference.expected(inputs), fails)

    def _classify(self, inputs: Inputs) -> Numbers:
        """A number for each lane's oddest kind of operand (zero, infinite or NaN) and that operand's position."""
        classes = np.zeros(len(inputs[0]), np.int64)
        for tile, x in inputs.items():
            if self.reference.formats[tile] in FLOATS:
                oddness = np.select([is_nan(x), ~is_finite(x), x & MAGNITUDE == 0], [3, 2, 1])
                classes = np.maximum(classes, (oddness * len(inputs) + tile) * (oddness > 0))
        return classes

    def _join_cells(self, inputs: Inputs, output: Words, classes: Numbers, lanes: Mask) -> Numbers:
        """A cell with several special operands joins the class of one of them that fails in the same way by itself."""
        expected, joined = self.reference.expected(inputs), classes.copy()
        failure = np.where(is_nan(output), QUIET_NAN, output).astype(np.uint64) << 32 | expected
        ones = {tile: np.full_like(x, ONE) for tile, x in inputs.items()}
        own = np.array([self._classify({**ones, tile: x}) for tile, x in inputs.items()])
        is_single = (own > 0).sum(axis=0) == 1
        for oddity in np.unique(classes[lanes & is_single]):
            is_alike = np.isin(failure, failure[lanes & is_single & (classes == oddity)])
            joined[~is_single & (own == oddity).any(axis=0) & is_alike] = oddity
        return joined

    def _nudge(self, inputs: Inputs) -> tuple[Inputs, Mask]:
        """The inputs with each special value moved to an ordinary one near it, and the lanes that had one."""
        moved, any_special = {}, np.zeros(len(inputs[0]), bool)
        in_table = np.ones(len(inputs[0]), bool)
        for tile, x in inputs.items():
            listed = np.isin(x, cases.axis(self.reference, tile))
            in_table &= listed
            if self.reference.formats[tile] not in FLOATS:
                moved[tile] = np.where(listed, np.where((x ^ x << 1) & SIGN, x ^ _FAR_BIT, x ^ _NEAR_BIT), x)
                continue
            size = x & MAGNITUDE
            any_special |= (size == 0) | (size >= INFINITY)
            inwards = np.where(size > HIDDEN_BIT, np.minimum(size + _NUDGE, _ORDINARY_HUGE), _ORDINARY_TINY)
            moved[tile] = np.where(listed & ~is_nan(x), x & SIGN | inwards, x)
        return moved, any_special | in_table

    def _is_everyday(self, inputs: Inputs) -> Mask:
        return ~self._any_float(inputs, lambda x: exponent(x) - (BIAS - _EVERYDAY_BINADES) >= 2 * _EVERYDAY_BINADES)

    def _any_float(self, inputs: Inputs, test: Callable[[Words], Mask]) -> Mask:
        """The lanes in which some float operand passes the test."""
        mask = np.zeros(len(inputs[0]), bool)
        for tile, format in enumerate(self.reference.formats):
            if format in FLOATS:
                mask |= test(inputs[tile])
        return mask


def _causes_of_bands(causes: list[Cause], lanes: Mask, grades: Numbers) -> Iterator[Cause]:
    """Where nothing shows the cause, one bad fit scatters over many lines, and the likeliest stands for them all."""
    causes = [cause._replace(lanes=cause.lanes & lanes) for cause in causes if (cause.lanes & lanes).any()]
    yield from (cause for cause in causes if cause.is_shown)
    if guesses := [cause for cause in causes if not cause.is_shown]:
        best = min(guesses, key=lambda cause: _rank(cause, lanes, grades))
        if grades[best.lanes].min() == Excuse.NONE or len(guesses) == len(causes):
            yield best


def _causes_of_cells(
    causes: list[Cause], lanes: Mask, classes: Numbers, joined: Numbers, grades: Numbers
) -> Iterator[tuple[Cause, Mask]]:
    """A kernel that does not provide for, say, an infinite first operand has one fault, wherever that surfaces.

    Each cause comes with all the lanes of the classes that it draws on.
    """
    for oddity in np.unique(joined[lanes]):
        members = lanes & (joined == oddity)
        cause = min(causes, key=partial(_rank, lanes=members, grades=grades))
        yield cause._replace(lanes=cause.lanes & members), lanes & np.isin(classes, classes[members])


def _rank(cause: Cause, lanes: Mask, grades: Numbers) -> tuple[int, int]:
    """Least for the cause of the least excusable of these lanes, and then of the most."""
    own = cause.lanes & lanes
    return int(grades[own].min(initial=len(Excuse))), -int(own.sum())


def _thin_out(lanes: Mask) -> Mask:
    """An evenly spaced sample."""
    positions = np.flatnonzero(lanes)
    if len(positions) <= _SAMPLE:
        return lanes
    mask = np.zeros(len(lanes), bool)
    mask[positions[np.linspace(0, len(positions) - 1, _SAMPLE).astype(int)]] = True
    return mask


def _is_on_jump(inputs: Inputs, crossed: Inputs) -> Mask:
    """For several operands, a jump lies along a whole line, such as x == y."""
    if len(inputs) == 1:
        return np.isin(inputs[0], crossed[0])
    return np.asarray((inputs[0] == inputs[1]) & (crossed[0] == crossed[1]).any() | np.isin(inputs[0], crossed[0]))


def _concatenate(first: Inputs, second: Inputs) -> Inputs:
    return {tile: np.concatenate([x, second[tile]]) for tile, x in first.items()}
