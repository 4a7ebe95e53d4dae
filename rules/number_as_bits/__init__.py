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
from functools import partial

from sfpu_lint.engine.api import (
    FLOATS,
    Fused,
    Hazard,
    Lanes,
    Node,
    Observation,
    Op,
    Subject,
    Values,
    constant,
    lanes,
    report_hazard,
    show,
    words,
)

_HALF = 16  # bits
_ARITHMETIC = (Op.FADD, Op.FMUL, Op.FMAD)
_ORDERING = (Op.FCMP, Op.MIN, Op.MAX)  # Integers go through these too.
_CARRIERS = (Op.LOAD, Op.STORE, Op.NEG, Op.ABS, Op.MIN, Op.MAX, Op.SELECT)


def check(subject: Subject) -> Iterator[Observation]:
    if subject.kernel.may_have_made_up_constants:
        return
    floats = _find_floats(subject)
    for node in subject.graph.of(*_ARITHMETIC, *_ORDERING):
        for operand in filter(_is_small_word, node.args):
            if node.op in _ARITHMETIC or not floats.isdisjoint(node.args):
                hazard = _hazard(subject, node, operand)
                if found := subject.refute(hazard):
                    yield report_hazard(subject, hazard, found, is_in_argument=True)


def _is_small_word(node: Node) -> bool:
    return 0 < (constant(node) or 0) & words.MAGNITUDE < 1 << _HALF


def _find_floats(subject: Subject) -> set[Node]:
    floats: set[Node] = set()
    for node in subject.graph:
        is_read = node.op is Op.INPUT and subject.kernel.inputs[node.operand] in FLOATS
        if is_read or node.op in _ARITHMETIC or (node.op in _CARRIERS and not floats.isdisjoint(node.args)):
            floats.add(node)
    return floats


def _hazard(subject: Subject, node: Node, operand: Node) -> Hazard:
    word = constant(operand) or 0
    number = word & words.MAGNITUDE
    is_bf16 = words.is_usual_constant(number << _HALF)
    meant = number << _HALF if is_bf16 else words.from_float(number)

    def recompute(user: Node, values: Values) -> Lanes:
        return subject.recompute(user, {**values, operand: lanes.words(meant ^ word & words.SIGN)})

    # A limit is compared with, and then assigned.
    users = [node, *(user for user in subject.graph.users(operand) if user.op is Op.SELECT and node.op is Op.FCMP)]
    is_factor = operand is not node.args[-1]
    return Hazard(
        node,
        node.attr.product.span if isinstance(node.attr, Fused) and is_factor else node.span,
        violated=lambda _: lanes.words(1).astype(bool),
        twin={user: partial(recompute, user) for user in users},
        facts={"given": f"{number:#x}" if is_bf16 else number, "meant": show(meant), "bits": f"{meant:#010x}"},
    )
