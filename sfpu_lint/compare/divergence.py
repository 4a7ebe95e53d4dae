"""One way in which two copies differ: the inputs that show it, and the line in each copy where they part."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sfpu_lint.analysis.counterexamples import Counterexamples, Example, Outcome, pick_example
from sfpu_lint.analysis.differences import differ_materially
from sfpu_lint.analysis.evaluate import Inputs, visible_lanes
from sfpu_lint.analysis.probes import tame_lanes, thresholds
from sfpu_lint.compare.results import differs, recode_inputs, run_like
from sfpu_lint.hardware.lanes import words
from sfpu_lint.ir import Node, Op, Span
from sfpu_lint.ir.ops import COMPARISONS, FLOAT_ARITHMETIC, PREDICATES
from sfpu_lint.spec.caveats import Caveat
from sfpu_lint.spec.subject import Subject

# Two intermediate values this close are the same quantity, rounded differently.
_SAME_VALUE = 1e-5


class KnownFault(NamedTuple):
    """What a rule has found in one copy by itself."""

    rule: str
    span: Span
    example: Example
    caveats: tuple[Caveat, ...]
    mildness: int  # 0 for an error, and more for each milder severity
    shows_at: tuple[Span, ...] = ()  # the later lines at which it shows


@dataclass(frozen=True, eq=False)
class Divergence:
    first: Subject
    second: Subject
    inputs: Inputs  # the lanes that differ, as `first` takes them. With a `proof`, the first is its example
    wrong: Subject | None = None
    proof: KnownFault | None = None  # what shows `wrong` to be wrong
    tests: tuple[Node, Node] | None = None  # each side's comparison, where one is strict and the other is not

    def other(self, subject: Subject) -> Subject:
        return self.second if subject is self.first else self.first

    def counterexamples(self, subject: Subject) -> Counterexamples:
        """With `subject`'s results as the output, and the other copy's as the expected ones."""
        other = self.other(subject)

        def judge(inputs: Inputs) -> Outcome:
            ours, theirs = run_like(subject, inputs, subject), run_like(other, inputs, subject)
            return Outcome(ours, theirs, differs(ours, theirs, subject.kernel.output_format))

        inputs = recode_inputs(self.inputs, self.first, subject)
        tame = tame_lanes(inputs, {**other.kernel.inputs, **subject.kernel.inputs})
        preferred = np.arange(len(tame)) == 0 if self.proof else tame if tame.any() else ~tame
        return Counterexamples(inputs, judge(inputs)._replace(fails=preferred), judge)

    def parting(self, subject: Subject, found: Counterexamples) -> tuple[tuple[Span, ...], Span]:
        """The line of `subject`, and that of the other copy, at which they part on the best of the counterexamples.

        The first is followed by the later lines of `subject` at which the difference shows.
        """
        if self.tests:
            ours, theirs = self.tests if subject is self.first else self.tests[::-1]
            return (ours.span,), theirs.span
        lane, other = pick_example(subject.kernel, found).lane, self.other(subject)
        own, others = _first_difference(_run(subject, lane), _run(other, recode_inputs(lane, subject, other)))
        return (self.proof.span, *self.proof.shows_at) if self.proof and self.wrong is subject else own, others[0]


class _Run(NamedTuple):
    """One copy on one lane."""

    subject: Subject
    values: dict[Node, int]
    steps: list[Node]  # the operations that are written in the source and that affect the result

    @property
    def decisions(self) -> dict[tuple[frozenset[int], int], Node]:
        """The first comparison that takes each set of values and comes out each way."""
        return {
            (frozenset(self.values[arg] for arg in node.args), self.values[node]): node
            for node in reversed(self.steps)
            if node.op in COMPARISONS
        }


def _run(subject: Subject, lane: Inputs) -> _Run:
    values = subject.evaluate(lane)
    seen = visible_lanes(subject.graph, values)
    steps = [
        node for node in subject.graph if node.span.line and (node.args or node.op is Op.UNSET) and np.any(seen[node])
    ]
    return _Run(subject, {node: int(value[0]) for node, value in values.items()}, steps)


def _first_difference(ours: _Run, theirs: _Run) -> tuple[tuple[Span, ...], tuple[Span, ...]]:
    """Two comparisons that decide differently on equal values, or else the first value that each has alone."""
    own, others = ours.decisions, theirs.decisions
    opposed = [
        (node, rival)
        for (operands, holds), node in own.items()
        if (rival := others.get((operands, 1 - holds)))
        and (operands, holds) not in others
        and (operands, 1 - holds) not in own
    ]
    if opposed:
        node, rival = min(opposed, key=lambda pair: pair[0].serial)
        return (node.span,), (rival.span,)
    return _first_unmatched(ours, theirs), _first_unmatched(theirs, ours)


def _first_unmatched(run: _Run, other: _Run) -> tuple[Span, ...]:
    known = words(*set(other.values.values()))
    unmatched = (
        node
        for node in run.steps
        if node.op not in PREDICATES and differ_materially(words(run.values[node]), known, "fp32", _SAME_VALUE).all()
    )
    if first := next(unmatched, None):
        return tuple(node.span for node in (*_find_own_splits(run, other, first)[:1], first))
    output = run.subject.graph.output
    return (output.span if output.span.line else run.subject.kernel.span,)


def _find_own_splits(run: _Run, other: _Run, node: Node) -> list[Node]:
    """The tests that choose between `node`'s formula and another one, at a threshold that the other copy lacks."""
    subject, known = run.subject, set(thresholds(other.subject.graph))
    elsewhere = {literal for part in subject.graph.of(*FLOAT_ARITHMETIC) for literal in subject.paths[part]}
    return [
        test
        for test in subject.graph.of(*COMPARISONS)
        for holds in (True, False)
        if (test, holds) in subject.paths[node] and (test, not holds) in elsewhere
        if any(arg.op is Op.CONST and arg.word not in known for arg in test.args)
    ]
