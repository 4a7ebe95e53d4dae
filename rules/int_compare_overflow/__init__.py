"""An integer comparison wraps, or signed and unsigned are mixed up.

`<` on `vInt` and `vUInt` alike tests the sign of a 32-bit difference, which is right only while the operands are
less than 2^31 apart. Quasar compares `vInt` exactly from sfpi 7.75.

Bad:

    vInt n = i;
    v_if (i < 5) { n = 5; } v_endif;

Good:

    vInt n = i;
    v_if (i < 0 || i < 5) { n = 5; } v_endif;
"""

from collections.abc import Iterator

import numpy as np

from sfpu_lint.engine.api import (
    FLOATS,
    HOLDS,
    Hazard,
    Lanes,
    Mask,
    Node,
    Observation,
    Op,
    Ranges,
    Subject,
    Values,
    constant,
    report_hazard,
    words,
)


def check(subject: Subject) -> Iterator[Observation]:
    # Approximate float kernels drop their edge cases on purpose.
    if not (subject.kernel.configuration.approximate and subject.kernel.output_format in FLOATS):
        for hazard in _find_hazards(subject):
            # An integer from a rounding trick that has failed may be anything.
            yield report_hazard(subject, hazard, subject.refute(hazard, after=subject.rounding_hazards))


def _find_hazards(subject: Subject) -> Iterator[Hazard]:
    unsigned_data = set(subject.kernel.inputs.values()) == {"uint32"}
    for test in subject.graph.of(Op.ICMP, Op.TEST):
        kind, left = test.comparison.kind if test.op is Op.ICMP else None, test.args[0]
        against_zero = test.op is Op.TEST or constant(test.args[1]) == 0
        if test.relation in ("==", "!=") or kind == "nearby":
            continue
        # Where the difference has no other use, `a - b < 0` is a way of writing `a < b`.
        if against_zero and left.op is Op.ISUB and _takes_raw_data(left) and subject.graph.users(left) == [test]:
            yield _hazard(test, *left.args, unsigned=unsigned_data)
        # Against zero, `<` and `>=` are how kernels read the top bit.
        elif subject.can_wrap(test) and not (against_zero and test.relation in ("<", ">=")):
            yield _hazard(test, *test.args, unsigned=kind == "unsigned" or (unsigned_data and _takes_raw_data(test)))


def _takes_raw_data(node: Node) -> bool:
    return all(arg.op in (Op.INPUT, Op.LOAD, Op.PARAM, Op.CONST) for arg in node.args)


def _hazard(test: Node, left: Node, right: Node, *, unsigned: bool) -> Hazard:
    # Words compare as unsigned, and flipping their top bits makes that a signed comparison.
    flip = 0 if unsigned else words.SIGN

    def exact(values: Values) -> Lanes:
        return HOLDS[test.relation](values[left] ^ flip, values[right] ^ flip)

    def are_close(ranges: Ranges) -> Mask:
        ends = (ranges[side].unsigned() if unsigned else ranges[side].signed() for side in (left, right))
        (left_low, left_high), (right_low, right_high) = ends
        return np.asarray((left_high - right_low < words.SIGN) & (right_high - left_low < words.SIGN))

    return Hazard(
        test,
        test.span,
        violated=lambda values: exact(values) != values[test],
        twin={test: exact},
        safe=are_close,
        reads=[left, right],
        facts={"unsigned": unsigned},
    )
