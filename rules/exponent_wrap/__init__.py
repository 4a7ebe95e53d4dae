"""An exponent outside its 8-bit field is written by `setexp`, `addexp` or a shift.

These keep the low eight bits, so a result that should underflow to zero becomes huge or NaN, and one that should
overflow becomes tiny.

Bad:

    vFloat biased = clamp(x, -200.0f, 100.0f) + 12582912.0f;
    vInt k = as<vInt>(biased) - 0x4b400000;
    vFloat y = setexp(vFloat(1.5f), k + 127);

Good:

    vFloat biased = clamp(x, -200.0f, 100.0f) + 12582912.0f;
    vInt k = as<vInt>(biased) - 0x4b400000;
    vFloat y = 0.0f;
    v_if (k > -127) { y = setexp(vFloat(1.5f), k + 127); } v_endif;

A wrap in lanes that are overwritten later is not a finding. A zero that is scaled down counts if the result
then jumps from those of small numbers. Infinite and NaN operands are left to `special-value`.
"""

from collections.abc import Iterator

from sfpu_lint.engine.api import Observation, Subject, report_hazard


def check(subject: Subject) -> Iterator[Observation]:
    for write in subject.exponent_hazards:
        if write.facts["scales"] and (at_zero := subject.refute_at_zero(write.node)):
            yield report_hazard(subject, write, at_zero)
        found = subject.refute(write, agreeing=subject.ideal_reduction)
        # If a misplaced clamp has no symptom but this wrap, the two are one fault.
        clamps = [clamp for clamp in subject.clamp_hazards if not subject.refute_clamp(clamp)] if found else []
        causes = tuple(("driver-only-clamp", clamp.span) for clamp in clamps)
        yield report_hazard(subject, write, found, symptom_of=causes)
