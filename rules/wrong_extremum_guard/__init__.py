"""A `v_if` tests the min of two values where only the max implies its case, or the reverse.

Of two magnitudes, `max == 0` means that both are zero and `min == 0` that either is. The rule tries the other
extremum in the test. It is an error if that changes the result to the one that nearby inputs lead to.

Bad:

    auto [low, high] = min_max(abs(x), abs(w));
    vFloat y = high - low + 1.0f;
    v_if (low == 0.0f) { y = 1.0f; } v_endif;

Good:

    auto [low, high] = min_max(abs(x), abs(w));
    vFloat y = high - low + 1.0f;
    v_if (high == 0.0f) { y = 1.0f; } v_endif;

A test for "either" that means "both" only because of an enclosing condition gets a note: it is correct until someone
moves it.
"""

from collections.abc import Iterator

import numpy as np

from sfpu_lint.engine.api import (
    COMPARISONS,
    FLOATS,
    Counterexamples,
    Doubt,
    Evidence,
    Extremum,
    Inputs,
    Lanes,
    Node,
    Observation,
    Op,
    Outcome,
    Subject,
    Unproven,
    Values,
    lanes,
    select_lanes,
    spread,
    words,
)

_LEAST = words.SIGN | words.INFINITY
_OTHER = {Op.MIN: Op.MAX, Op.MAX: Op.MIN}
# Two stand-ins for each limit, as multiples of the operand that is nearest to it, or of 1. Where they give the same
# result, that is what the limit should give.
_APPROACHES = {0: (2.0**-40, 2.0**-56), words.INFINITY: (2.0**40, 2.0**56)}
_ORDINARY = [words.from_float(2.0**power) for power in (-100, 0, 100)]


def check(subject: Subject) -> Iterator[Observation]:
    reads_floats = all(format in FLOATS for format in subject.kernel.inputs.values())
    for test in subject.graph.of(*COMPARISONS, Op.TEST) if subject.is_determined and reads_floats else ():
        extremum = subject.find_tested_extremum(test)
        if extremum and all(subject.depends_on(arg, Op.INPUT) for arg in extremum.operands):
            limits = [limit for limit in (0, words.INFINITY, _LEAST) if _singles_out(subject, test, extremum, limit)]
            yield from (_try_other_extremum(subject, test, extremum, limit) for limit in limits[:1])


def _singles_out(subject: Subject, test: Node, extremum: Extremum, limit: int) -> bool:
    """Whether the test has one outcome for this value, and the other for ordinary ones of its sign."""
    tried = lanes.words(limit, *(word | limit & words.SIGN for word in _ORDINARY))
    at_limit, *others = subject.recompute(test, {extremum.node: tried})
    return at_limit not in others


def _try_other_extremum(subject: Subject, test: Node, extremum: Extremum, special: int) -> Observation:
    limit, are_apart = special & words.MAGNITUDE, subject.are_apart

    def other_test(values: Values) -> Lanes:
        other = subject.compute(_OTHER[extremum.op], *(values[arg] for arg in extremum.operands))
        return subject.recompute(test, {extremum.node: other})

    def judge(inputs: Inputs) -> Outcome:
        values = subject.evaluate(inputs)
        output, twin = (
            spread(values[subject.graph.output], inputs),
            subject.run_twin(inputs, values, {test: other_test}),
        )
        stand_ins = [_choose_stand_in(inputs, limit, factor) for factor in _APPROACHES[limit]]
        near, nearer = (subject.run(_replace_limit(inputs, limit, stand_in)) for stand_in in stand_ins)
        is_normal = lanes.exponent(stand_ins[-1]) - 1 < 254
        twin_is_right = is_normal & lanes.is_finite(twin) & ~are_apart(near, nearer) & ~are_apart(twin, nearer)
        output_is_wrong = are_apart(output, nearer) & subject.differ(output, twin)
        is_fair = _are_numbers(inputs, special) & subject.is_allowed(inputs)
        return Outcome(output, twin, twin_is_right & output_is_wrong & is_fair)

    disagree = spread(subject.values[test] != other_test(subject.values), subject.probes)
    matters = disagree & subject.seen[test]
    tested, other = extremum.op.name.lower(), _OTHER[extremum.op].name.lower()
    facts = {"tested": tested, "other": other, "limit": "infinite" if limit else "zero"}
    inputs = select_lanes(subject.probes, matters)
    if matters.any() and (outcome := judge(inputs)).fails.any():
        return Evidence(test, Counterexamples(inputs, outcome, judge), facts=facts)
    means_either = (extremum.op is Op.MIN) == (special != words.INFINITY) and test.relation in ("==", "<=")
    if means_either and (disagree & subject.tame).any() and not (matters & subject.tame).any():
        return Evidence(test, facts=facts, caveats=(Doubt.FRAGILE.unsaid,))
    return Unproven(test)


def _are_numbers(inputs: Inputs, special: int) -> Lanes:
    """Neither NaN nor subnormal. Infinities count as limits, but a test for -inf says nothing about +inf."""
    odd = [lanes.is_nan(x) | (lanes.exponent(x) == 0) & (x & words.MAGNITUDE != 0) for x in inputs.values()]
    odd += [x == words.INFINITY for x in inputs.values() if special == _LEAST]
    return ~np.logical_or.reduce(odd)


def _choose_stand_in(inputs: Inputs, limit: int, factor: float) -> Lanes:
    """It must lie far beyond the other operands, or it would show their limit and not its own."""
    sizes = [x & words.MAGNITUDE for x in inputs.values()]
    ordinary = [lanes.reals(np.where((x == 0) | (x >= words.INFINITY), np.uint32(words.ONE), x)) for x in sizes]
    nearest = (np.maximum if limit else np.minimum).reduce(ordinary)
    return lanes.nearest_words(nearest * factor)


def _replace_limit(inputs: Inputs, limit: int, stand_in: Lanes) -> Inputs:
    return {tile: np.where(x & words.MAGNITUDE == limit, x & words.SIGN | stand_in, x) for tile, x in inputs.items()}
