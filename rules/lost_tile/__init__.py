"""A compute program overwrites a tile of Dst whose value it has not used yet, or never uses a tile that it computed.

The usual cause is an operation that keeps an intermediate value in the next tile, where the next input is waiting.

Bad:

    copy_tile(cb_in, 0, 0);
    copy_tile(cb_in, 1, 1);
    copy_dest_values(0, 1);   // scratch space for tile 0

Good:

    copy_tile(cb_in, 0, 0);
    copy_tile(cb_in, 1, 2);
    copy_dest_values(0, 1);

A value that reaches a packed result by another way, a constant, and a tile that is filled with a constant on purpose
are not reported. A value that is only overwritten or left unread gets a warning, since the program may not need it.
"""

from collections.abc import Iterator

from sfpu_lint.engine.api import Doubt, Evidence, Related, TraceSubject, program

_MAY_BE_UNNEEDED = Doubt.UNCONFIRMED.because("the program may not need that value")


def check_trace(subject: TraceSubject) -> Iterator[Evidence]:
    for fault in subject.list_program_faults(program.LostTile):
        related = [Related(subject.find_own_line(fault.written_at), "the lost value is written here")]
        if fault.needed_at:
            related.append(Related(subject.find_own_line(fault.needed_at), "the tile is read here"))
        yield Evidence(
            subject.find_own_line(fault.origin),
            facts={"tile": fault.tile, "is_scratch": bool(fault.needed_at), "packed": []},
            caveats=() if fault.needed_at else (_MAY_BE_UNNEEDED,),
            related=tuple(related),
            spoils_results=True,
        )
    for unused in subject.list_program_faults(program.UnusedResult):
        facts = {"tile": unused.tile, "packed": list(unused.packed)}
        yield Evidence(
            subject.find_own_line(unused.origin), facts=facts, caveats=(_MAY_BE_UNNEEDED,), spoils_results=True
        )
