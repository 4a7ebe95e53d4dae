"""A computed result is stored to a 16-bit Dst without rounding.

The store drops the low 16 bits, so results are biased towards zero and up to a whole unit in the last place off.

Bad:

    dst_reg[0].mode<DataLayout::F16b>() = x * x;

Good:

    dst_reg[0].mode<DataLayout::F16b>() = convert<vFloat16b>(x * x, RoundMode::Nearest);

Dst is taken to be 16 bits wide where the store says so, where the compute API is built that way, or where a template
parameter with the vendor's name for it is false. Approximate mode is exempt. The error is one unit at most, so this
is a note, and a warning with `--pedantic`.
"""

from collections.abc import Iterator

from sfpu_lint.engine.api import (
    Counterexamples,
    Doubt,
    Evidence,
    FunctionOf,
    Mode,
    Narrowing,
    Node,
    Observation,
    Op,
    Outcome,
    Proved,
    Subject,
    Unproven,
    lanes,
    spread,
)

_ONE_UNIT = Doubt.LAST_PLACE.because("the error is at most one unit in the last place")
_DROPPED_BITS, _HALF_A_UNIT = 0xFFFF, 0x8000


def check(subject: Subject) -> Iterator[Observation]:
    if subject.kernel.configuration.approximate or not subject.is_determined or not subject.kernel.ordinary:
        return
    for store in subject.final_values:
        if store.op is Op.STORE and store.mode == Mode.BF16 and not _is_rounded_by_hand(subject, store.args[0]):
            yield _try_rounding(subject, store)


def _is_rounded_by_hand(subject: Subject, node: Node) -> bool:
    """An integer of less than one unit is added to the bits, so that the store's truncation rounds."""
    increments = (spread(subject.values[arg], subject.probes)[subject.tame] for arg in node.args)
    return node.op is Op.IADD and any(x.any() and x.max() <= _DROPPED_BITS + 1 for x in increments)


def _try_rounding(subject: Subject, store: Node) -> Observation:
    # A helper that stores whatever it is given cannot know whether to round.
    blame = FunctionOf(store.args[0])
    value = subject.values[store.args[0]]
    rounded = subject.compute(Op.NARROW, value, attribute=Narrowing("bf16", "nearest"))
    # In the last binade, rounding up could overflow.
    should_round_up = (value & _DROPPED_BITS > _HALF_A_UNIT) & (lanes.exponent(value) - 1 < 253)
    fails = subject.tame & subject.seen[store] & should_round_up & (rounded != subject.output)
    # If just one value is ever truncated, it is a constant and not a computed result.
    if len(value) > 1 and (value[fails] != value[fails][:1]).any():
        found = Counterexamples(subject.probes, Outcome(subject.output, rounded, fails))
        return Evidence(store, found, blame=blame, caveats=(_ONE_UNIT,), shows_at=(store.span,))
    fits = subject.fits_bf16(store.args[0])
    return Proved(store, by_shape=fits, blame=blame) if fits or subject.is_exhausted else Unproven(store, blame=blame)
