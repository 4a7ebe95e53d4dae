"""INT_MIN meets `abs` or a sign-magnitude conversion, or two's complement is read as sign-magnitude.

The SFPU's casts take sign-magnitude integers, which have no code for -2^31. The absolute value of INT_MIN keeps its
top bit, so it converts to -0.0, and two's complement -1 converts to -2^31.

Bad:

    vFloat y = convert<vFloat>(abs(i), RoundMode::Nearest);

Good:

    vFloat y = convert<vFloat>(abs(i), RoundMode::Nearest);
    v_if (y < 0.0f) { y = 2147483648.0f; } v_endif;

An `abs` or a negation that merely gives INT_MIN back is not a finding: the true result overflows too.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sfpu_lint.engine.api import (
    Evidence,
    Hazard,
    Lanes,
    Node,
    Observation,
    Op,
    Subject,
    Values,
    lanes,
    report_hazard,
    words,
)

INT_MIN = words.SIGN
# One instruction converts either way between two's complement and sign-magnitude.
_EXCHANGES = (Op.INT_TO_SM, Op.SM_TO_INT)


def check(subject: Subject) -> Iterator[Observation]:
    # A kernel that recodes its operands as it loads them has one fault, however many uses they then have.
    recoded = {node: node.span for node in subject.graph.of(*_EXCHANGES) if node.args[0].op is Op.INPUT}
    for hazard in _find_hazards(subject):
        mended = _as_mended_later(subject, hazard)
        if mended and _changes_result(subject, hazard) and not subject.refute(mended):
            yield report_hazard(subject, mended, None)
        else:
            found = report_hazard(subject, hazard, subject.refute(hazard))
            is_on_load = not recoded.keys().isdisjoint((hazard.node, *hazard.node.args))
            yield replace(found, root=min(recoded.values())) if isinstance(found, Evidence) and is_on_load else found


def _changes_result(subject: Subject, hazard: Hazard) -> bool:
    if not subject.violations(hazard).any():
        return False
    return bool((subject.run_twin(subject.probes, subject.values, hazard.twin) != subject.output).any())


def _as_mended_later(subject: Subject, hazard: Hazard) -> Hazard | None:
    """A kernel may repair the conversion afterwards. Then the next integer gives what INT_MIN gives."""
    source = hazard.node.args[0]
    if hazard.node.op is not Op.SM_TO_FLOAT:
        return None
    if source.op is Op.IABS:
        return replace(hazard, twin={source: lambda values: values[source] - (values[source] == INT_MIN)})
    return replace(hazard, twin=_misordering(subject, source).twin) if source.op in _EXCHANGES else None


def _find_hazards(subject: Subject) -> Iterator[Hazard]:
    for conversion in subject.graph.of(Op.SM_TO_FLOAT):
        source = conversion.args[0]
        if source.op is Op.IABS:
            yield _loss(conversion, source, 2.0**31, "the absolute value of INT_MIN")
        elif source.op in _EXCHANGES and _is_twos_complement(subject, source.args[0]):
            yield _loss(conversion, source.args[0], -(2.0**31), "INT_MIN")
        elif _is_twos_complement(subject, source):
            yield _misreading(conversion, source)
    for ordering in subject.graph.of(Op.MIN, Op.MAX, Op.ORDER):
        exchanges = [arg for arg in ordering.args if arg.op in _EXCHANGES]
        if any(_is_twos_complement(subject, exchange.args[0]) for exchange in exchanges):
            yield from (_misordering(subject, exchange) for exchange in exchanges)
    for test in subject.graph.of(Op.ICMP):
        if test.relation not in ("==", "!=") and test.args[0].op is Op.IABS and subject.kernel.inputs.get(0) == "int32":
            yield _negative_magnitude(test)


def _is_twos_complement(subject: Subject, node: Node) -> bool:
    if node.op is Op.INPUT:
        return node.operand in subject.kernel.signed_tiles
    is_unbiased_exponent = node.op is Op.EXEXP and not node.flag
    return node.op in (Op.IADD, Op.ISUB) or is_unbiased_exponent


def _loss(conversion: Node, integer: Node, meant: float, what: str) -> Hazard:
    """The word 0x80000000 is converted to a zero."""

    def converted_rightly(values: Values) -> Lanes:
        return np.where(values[integer] == INT_MIN, np.uint32(words.from_float(meant)), values[conversion])

    return Hazard(
        conversion,
        conversion.span,
        violated=lambda values: values[integer] == INT_MIN,
        twin={conversion: converted_rightly},
        safe=lambda ranges: ~ranges[integer].contains(lanes.words(INT_MIN)),
        reads=[integer],
        facts={"what": what, "use": "converted"},
    )


def _misreading(conversion: Node, integer: Node) -> Hazard:
    """Two's complement is converted as if it were sign-magnitude."""
    return Hazard(
        conversion,
        conversion.span,
        violated=lambda values: lanes.negative(values[integer]),
        twin={conversion: lambda values: lanes.nearest_words(values[integer].view(np.int32))},
        safe=lambda ranges: ranges[integer].signed()[0] >= 0,
        facts={"what": "", "use": "converted"},
    )


def _misordering(subject: Subject, exchange: Node) -> Hazard:
    """INT_MIN becomes -0. In the twin the next integer up stands in for it, since that loses to the same values."""
    (integer,) = exchange.args

    def next_integer(values: Values) -> Lanes:
        return subject.recompute(exchange, {integer: values[integer] + (values[integer] == INT_MIN)})

    return Hazard(
        exchange,
        exchange.span,
        violated=lambda values: values[integer] == INT_MIN,
        twin={exchange: next_integer},
        facts={"what": "INT_MIN", "use": "ordered"},
    )


def _negative_magnitude(test: Node) -> Hazard:
    """`abs(x) < limit` holds for INT_MIN. A test against zero is exempt, since that is how kernels look for it."""
    magnitude, limit = test.args

    def as_largest(values: Values) -> Lanes:
        is_ordinary_limit = (values[limit] - 1 < INT_MIN - 2) & (limit.op is not Op.IABS)
        return np.where((values[magnitude] == INT_MIN) & is_ordinary_limit, test.relation[0] == ">", values[test])

    return Hazard(
        test,
        test.span,
        violated=lambda values: values[magnitude] == INT_MIN,
        twin={test: as_largest},
        facts={"what": "the absolute value of INT_MIN", "use": "compared"},
    )
