"""A number is passed where a float's 32 bits are expected.

Scalars reach the SFPU as bits. A small integer's bits are those of a subnormal, which arithmetic reads as zero. So are
the 16 bits of a bf16.

Bad:

    mul_unary_tile(0, 2);

Good:

    mul_unary_tile(0, std::bit_cast<uint32_t>(2.0f));

A float that is passed for such a parameter is first cut to an integer. One below 1 becomes 0, and is not reported.
"""

from collections.abc import Iterator

from sfpu_lint.engine.api import (
    Fused,
    Hazard,
    Node,
    Observation,
    Op,
    Subject,
    constant,
    lanes,
    report_hazard,
    show,
    words,
)

_HALF = 16  # bits
_EVERYDAY = (1e-6, 1e8)


def check(subject: Subject) -> Iterator[Observation]:
    for node in subject.graph.of(Op.FADD, Op.FMUL, Op.FMAD):
        for operand in node.args:
            if 0 < (constant(operand) or 0) & words.MAGNITUDE < 1 << _HALF:
                hazard = _hazard(subject, node, operand)
                if found := subject.refute(hazard):
                    yield report_hazard(subject, hazard, found)


def _hazard(subject: Subject, node: Node, operand: Node) -> Hazard:
    word = constant(operand) or 0
    number = word & words.MAGNITUDE
    is_bf16 = _EVERYDAY[0] < abs(words.to_float(number << _HALF)) < _EVERYDAY[1]
    meant = number << _HALF if is_bf16 else words.from_float(number)
    signed = lanes.words(meant ^ word & words.SIGN)
    is_factor = operand is not node.args[-1]
    return Hazard(
        node,
        node.attr.product.span if isinstance(node.attr, Fused) and is_factor else node.span,
        violated=lambda _: lanes.words(1).astype(bool),
        twin={node: lambda values: subject.recompute(node, {**values, operand: signed})},
        facts={"given": f"{number:#x}" if is_bf16 else number, "meant": show(meant), "bits": f"{meant:#010x}"},
    )
