"""A `v_if` can never be true, so the case that it was written for goes unhandled.

Bad:

    vFloat y = x;
    v_if (exexp(x) > 200) { y = 0.0f; } v_endif;

Good:

    vFloat y = x;
    v_if (exexp(x, ExponentMode::Biased) > 200) { y = 0.0f; } v_endif;

A test against a constant is reported when ranges prove it false whatever its function is given, so a helper's guard
that one caller never needs is not a finding. A test between a value and something computed from it is reported when
no probe makes it true. Either must be dead in every configuration.
"""

from collections.abc import Iterator

from sfpu_lint.engine.api import Doubt, Evidence, Observation, Op, Proved, Subject, Unproven, lanes

_NO_PROOF = Doubt.UNCONFIRMED.because("no probe makes it true, but that is not a proof")


def check(subject: Subject) -> Iterator[Observation]:
    for guard in subject.guards if subject.is_determined else ():
        test, holds = guard.test, subject.values[guard.condition]
        if related := guard.compares_related_values:
            # Such a test may hold for infinities and NaN by accident, which does not make it useful.
            first, second = (subject.values[operand] for operand in test.args)
            holds = holds & subject.tame & lanes.is_finite(first) & lanes.is_finite(second)
        # That Quasar's `abs` saturates is only reported, and its kernels still guard against INT_MIN.
        rests_on_abs = not subject.target.is_exact and subject.depends_on(test, Op.IABS)
        if holds.any():
            yield Proved(test, by_example=True)
        elif rests_on_abs or subject.kernel.configuration.invented:
            yield Unproven(test)
        elif subject.prove_never_true(guard):
            yield Evidence(test, facts={"proved": True}, caveats=(Doubt.UNCONFIRMED.unsaid,), unless_proved=True)
        # The probes easily miss the few inputs for which an equality or an integer test holds.
        elif related and test.op is not Op.ICMP and test.relation != "==":
            yield Evidence(test, facts={"proved": False}, caveats=(_NO_PROOF,), unless_proved=True)
        else:
            yield Proved(test, by_example=True) if subject.may_hold(guard.condition) else Unproven(test)
