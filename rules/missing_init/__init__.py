"""A programmable constant or a register is read that the paired init does not set, or sets to something else.

The constants outlive the kernel that set them, so the result depends on whichever operation ran before, and tests
that run one operation at a time may pass by luck. An unset register is taken to hold 3.0.

Bad:

    vFloat y = x * vConstFloatPrgm0;

Good:

    vConstFloatPrgm0 = 2.0f;
    vFloat y = x * vConstFloatPrgm0;

Inits are paired by the compute API or by the program that calls both, and otherwise by name. An entry point whose
init is unknown is reported as partial instead. An init that sets a constant and then calls another init that sets it
to something else gets a warning.
"""

from collections.abc import Iterator

import numpy as np

from sfpu_lint.engine.api import (
    Blame,
    Counterexamples,
    Doubt,
    Evidence,
    Node,
    Observation,
    Op,
    Outcome,
    Related,
    Subject,
    Unproven,
    lanes,
    words,
)

# What else an earlier kernel may have left in a register: a common constant, zero, and a shift amount.
_OTHER_LEFTOVERS = (words.from_float(2.0), 0, -31 & words.MASK)
_MAY_BE_MEANT = Doubt.UNCONFIRMED.because("the second value may be the one that is meant")


def check(subject: Subject) -> Iterator[Observation]:
    kernel = subject.kernel
    for register, first_write, second_write in kernel.clobbered:
        related = (Related(second_write, "it is overwritten here"),)
        facts = {"register": register, "clobbered": True}
        yield Evidence(first_write, facts=facts, caveats=(_MAY_BE_MEANT,), related=related)
    # Kernels that move data between lanes hand values from one call to the next in registers.
    if kernel.configuration.pairing != "guess" and not kernel.gap and kernel.inputs:
        for unset in subject.graph.of(Op.UNSET):
            yield _try_other_leftovers(subject, unset)


def _try_other_leftovers(subject: Subject, unset: Node) -> Observation:
    reader = min(subject.graph.users(unset), key=lambda node: node.serial, default=unset)
    results = (subject.run(subject.probes, {unset: lanes.words(word)}) for word in _OTHER_LEFTOVERS)
    depends = np.logical_or.reduce([subject.differ(subject.output, other) for other in results]) & subject.tame
    if not depends.any():
        return Unproven(reader, blame=Blame.INIT)
    found = Counterexamples(subject.probes, Outcome(subject.output, None, depends))
    facts = {"register": unset.label, "clobbered": False}
    return Evidence(reader, found, blame=Blame.INIT, facts=facts, shows_at=subject.kernel.init_lines[1:])
