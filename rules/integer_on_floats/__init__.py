"""A compute program applies an integer operation to a tile of floats.

Dst does not know what a tile holds, so the operation works on the floats' bit patterns.

Bad:

    mul_binary_tile(0, 1, 0);
    add_int_tile<DataFormat::Int32>(0, 2, 0);

Good:

    mul_binary_tile(0, 1, 0);
    add_binary_tile(0, 2, 0);

A tile holds floats if the program has computed it as floats, or if it is an operand of a stated operation on floats.
Moving, masking and comparing the bits is not reported. SFPU code of your own gets a warning, since it may be meant.
"""

from collections.abc import Iterator

from sfpu_lint.engine.api import Doubt, Evidence, Related, TraceSubject, program

_MAY_BE_MEANT = Doubt.UNCONFIRMED.because("the function may be meant to work on a float's bits")


def check_trace(subject: TraceSubject) -> Iterator[Evidence]:
    inputs_are_floats = bool(subject.operation and set(subject.operation.operand_kinds) == {"float"})
    for fault in subject.list_program_faults(program.IntegerOperation):
        if fault.computed_at or (inputs_are_floats and fault.is_api_call):
            sources = [subject.find_own_line(fault.computed_at)] if fault.computed_at else []
            yield Evidence(
                subject.find_own_line(fault.origin),
                facts={"call": fault.call, "tile": fault.tile},
                caveats=() if fault.is_api_call else (_MAY_BE_MEANT,),
                related=tuple(Related(span, "the floats are computed here") for span in sources),
                spoils_results=True,
            )
