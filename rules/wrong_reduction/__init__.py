"""A reduction or a running sum over a tile gives another result than its definition.

The operations are `column_sum`, `column_mean`, `column_max`, `column_min`, `column_cumsum`, `row_sum`, `row_mean`,
`row_max` and `row_min`, each also with `_int32` or `_uint32`. Name one above the entry point:

    // sfpu-lint: operation column_min_int32

The kernel runs on seeded tiles: with the deciding element in each place, with negative and extreme values, and at
random. A tile that fails is then reduced to the few elements that matter. The usual causes are a lane row or a face
that is left out, and SFPSWAP, which orders integers as sign and magnitude.

A sum that does not fit its type may be anything, and a mean of integers may be rounded either way.
"""

from collections.abc import Iterator

from sfpu_lint.engine.api import QUASAR, Doubt, Evidence, TraceSubject, show

_ELEMENTS_SHOWN = 4


def check_trace(subject: TraceSubject) -> Iterator[Evidence]:
    mismatch, operation = subject.tile_mismatch, subject.tile_operation
    if mismatch is None or operation is None:
        return
    example = mismatch.example
    caveats = [Doubt.UNUSUAL.because("the elements' sum does not fit in 32 bits")] if mismatch.sum_overflows else []
    if subject.target.arch == QUASAR:
        caveats.append(Doubt.ASSUMED.because("Quasar's arithmetic is assumed to be Blackhole's"))
    facts = {
        "name": operation.name,
        "fill": show(example.fills[0], example.format),
        "elements": [
            [line, column, show(word, example.format)] for line, column, word in example.elements[:_ELEMENTS_SHOWN]
        ],
        "further": max(len(example.elements) - _ELEMENTS_SHOWN, 0),
        "place": example.place,
        "is_dropped": mismatch.is_dropped,
        "sum_overflows": mismatch.sum_overflows,
        "reads_other_tile": mismatch.reads_other_tile,
        "orders_integers": operation.selects
        and operation.kind != "float"
        and any(word >> 31 for word in (example.output, example.expected)),
        "expected_from": f"by the definition of {operation.name}",
    }
    yield Evidence(
        mismatch.blamed, facts=facts, caveats=tuple(caveats), tile_example=example, spoils_results=True, is_symptom=True
    )
