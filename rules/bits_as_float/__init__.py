"""A float's bit pattern is converted to float by value.

An integer that meets a `vFloat` is converted, not reinterpreted: 0x7f800000 becomes 2139095040 and not infinity.

Bad:

    vFloat y = x;
    v_if (abs(x) >= 0x7f800000) { y = 0.0f; } v_endif;

Good:

    vFloat y = x;
    v_if (as<vInt>(abs(x)) >= 0x7f800000) { y = 0.0f; } v_endif;

An integer counts as a bit pattern if it reads as infinity, NaN, the largest float or a number of everyday size, and
is neither next to a power of two nor round in decimal.
"""

from collections.abc import Iterator

import numpy as np

from sfpu_lint.engine.api import Hazard, Node, Observation, Op, Subject, report_hazard, show, words


def check(subject: Subject) -> Iterator[Observation]:
    for conversion in subject.graph.of(Op.FROM_INTEGER):
        if (
            conversion.args[0].op is Op.CONST
            and _is_pattern(conversion)
            and not _becomes_bits_again(subject, conversion)
        ):
            hazard = _hazard(conversion)
            yield report_hazard(subject, hazard, subject.refute(hazard), is_in_argument=True)


def _becomes_bits_again(subject: Subject, conversion: Node) -> bool:
    """Fast exponentials add the pattern of 1.0 by value on purpose, and turn the sum back into an integer."""
    sums = [user for user in subject.graph.users(conversion) if user.op in (Op.FADD, Op.FMAD)]
    return any(user.op in (Op.EXEXP, Op.EXMAN, Op.FLOAT_TO_SM) for total in sums for user in subject.graph.users(total))


def _integer(conversion: Node) -> int:
    """A conversion's flag says that its integer is negative."""
    word = conversion.args[0].word
    return words.to_signed(word) if conversion.flag else word


def _is_pattern(conversion: Node) -> bool:
    word, number = conversion.args[0].word, abs(_integer(conversion))
    if word & words.MAGNITUDE in (words.INFINITY, words.QUIET_NAN, words.LARGEST):
        return True
    near_power = any((number + offset).bit_count() == 1 for offset in (-1, 0, 1))
    return words.is_usual_constant(word) and not near_power and number % 1000 != 0


def _hazard(conversion: Node) -> Hazard:
    (bits,) = conversion.args
    return Hazard(
        conversion,
        conversion.span,
        violated=lambda _: np.ones(1, bool),
        twin={conversion: lambda values: values[bits]},
        facts={"bits": f"{bits.word:#010x}", "meant": show(bits.word), "value": _integer(conversion)},
    )
