"""A shift's amount wraps, or unsigned data is shifted as if it were signed.

The hardware takes the amount modulo 32, so a shift by 40 is a shift by 8 and does not give zero.

Bad:

    vInt n = shft(as<vUInt>(exman(x, MantissaMode::WithUnitBit)), exexp(min(abs(x), 1e6f)) - 23);

Good:

    vInt n = shft(as<vUInt>(exman(x, MantissaMode::WithUnitBit)), exexp(clamp(abs(x), 0.5f, 1e6f)) - 23);

Data counts as unsigned where the kernel is instantiated for `DataFormat::UInt32`.
"""

from collections.abc import Iterator

import numpy as np

from sfpu_lint.engine.api import (
    Hazard,
    Lanes,
    Mask,
    Node,
    Observation,
    Op,
    Ranges,
    Subject,
    Values,
    lanes,
    report_hazard,
)

_LARGEST_AMOUNT = 31


def check(subject: Subject) -> Iterator[Observation]:
    for hazard in _find_hazards(subject):
        yield report_hazard(subject, hazard, subject.refute(hazard))


def _find_hazards(subject: Subject) -> Iterator[Hazard]:
    kernel = subject.kernel
    for shift in subject.graph.of(Op.SHIFT):
        data, amount = shift.args
        # A parameter's made-up value shows nothing, unless the author has stated its range.
        is_known = amount.op is Op.CONST or (amount.op is Op.PARAM and subject.has_stated_arguments)
        if subject.depends_on(amount, Op.INPUT) or (is_known and _is_too_far(lanes.words(amount.word))):
            yield _wrapping(shift)
        if (
            subject.is_determined
            and data.op is Op.INPUT
            and kernel.inputs[data.operand] == kernel.output_format == "uint32"
        ):
            yield from _find_sign_filling(subject, shift)


def _is_too_far(amount: Lanes) -> Lanes:
    """Words are unsigned and wrap, so this catches negative amounts too."""
    return amount + _LARGEST_AMOUNT > 2 * _LARGEST_AMOUNT


def _wrapping(shift: Node) -> Hazard:
    (data, amount), is_arithmetic = shift.args, shift.flag

    def shifted_out(values: Values) -> Lanes:
        fill = np.where(lanes.negative(values[amount]), 0 - (values[data] >> 31), 0) if is_arithmetic else np.uint32(0)
        return np.where(_is_too_far(values[amount]), fill, values[shift])

    def is_in_range(ranges: Ranges) -> Mask:
        low, high = ranges[amount].signed()
        return np.asarray((low >= -_LARGEST_AMOUNT) & (high <= _LARGEST_AMOUNT))

    def is_harmless(ranges: Ranges) -> Mask:
        return np.asarray(is_in_range(ranges) | (ranges[data].unsigned()[1] == 0))

    # A kernel may clear the data where the amount is too large.
    is_cleared = data.op is Op.SELECT
    return Hazard(
        shift,
        shift.span,
        violated=lambda values: _is_too_far(values[amount]),
        twin={shift: shifted_out},
        safe=is_harmless if is_cleared else is_in_range,
        reads=[amount, data] if is_cleared else [amount],
        facts={"fills": False},
    )


def _find_sign_filling(subject: Subject, shift: Node) -> Iterator[Hazard]:
    """The result is the arithmetic shift, whether by the instruction or by setting the top bits afterwards."""
    output, (data, amount) = subject.graph.output, shift.args

    def shifted(values: Values, *, arithmetic: bool) -> Lanes:
        return subject.compute(Op.SHIFT, values[data], values[amount], attribute=arithmetic)

    def sign_matters(values: Values) -> Lanes:
        return (shifted(values, arithmetic=True) != shifted(values, arithmetic=False)) & ~_is_too_far(values[amount])

    def fills(values: Values) -> Mask:
        return np.asarray(sign_matters(values) & (values[output] == shifted(values, arithmetic=True)))

    def logical(values: Values) -> Lanes:
        return np.where(fills(values), shifted(values, arithmetic=False), values[output])

    telling = sign_matters(subject.values) & subject.seen[shift]
    if telling.any() and fills(subject.values)[telling].all():
        culprit = next((node for node in subject.graph.of(Op.OR) if shift in node.args and not shift.flag), shift)
        yield Hazard(culprit, culprit.span, violated=fills, twin={output: logical}, facts={"fills": True})
