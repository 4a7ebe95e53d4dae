"""Turns the results of the shared analyses into evidence, in the ways that several rules have in common."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from sfpu_lint.analysis.counterexamples import Counterexamples
from sfpu_lint.analysis.range_proofs import has_intermediates
from sfpu_lint.analysis.sites.hazard import Hazard
from sfpu_lint.analysis.wide import Direction
from sfpu_lint.compare.divergence import Divergence
from sfpu_lint.engine.evidence import Blame, Evidence, Observation, Unproven
from sfpu_lint.engine.findings import Related
from sfpu_lint.engine.triage import pick_line
from sfpu_lint.hardware.lanes import is_finite
from sfpu_lint.ir import Node, Op, Span
from sfpu_lint.ir.attributes import Fused
from sfpu_lint.ir.kernel import Kernel
from sfpu_lint.ir.ops import FLOAT_ARITHMETIC
from sfpu_lint.ir.program import find_own_span
from sfpu_lint.spec.caveats import Caveat, Doubt
from sfpu_lint.spec.mismatches import Mismatch
from sfpu_lint.spec.subject import Subject
from sfpu_lint.spec.trace_subject import TraceSubject

_NO_FACTS: Mapping[str, object] = {}


def report_hazard(
    subject: Subject,
    hazard: Hazard,
    found: Counterexamples | None,
    *,
    facts: Mapping[str, object] = _NO_FACTS,
    caveats: Iterable[Caveat] = (),
    symptom_of: tuple[tuple[str, Span], ...] = (),
    is_in_argument: bool = False,
) -> Observation:
    """Evidence if `subject.refute` has found something. Otherwise the hazard is left for the engine to prove."""
    if found is None:
        return Unproven(hazard.node, hazard, blame=hazard.span)
    caveats, facts = (*caveats, *_approximate_mode(subject)), {**hazard.facts, **facts}
    return Evidence(
        hazard.node,
        found,
        blame=hazard.span,
        facts=facts,
        caveats=caveats,
        symptom_of=symptom_of,
        once_at=tuple(("intermediate-overflow", span) for span in _list_overflows(subject, hazard)),
        is_in_argument=is_in_argument,
    )


def _list_overflows(subject: Subject, hazard: Hazard) -> Iterator[Span]:
    """Where a broken range reduction first gives an infinity. A release that missed the hazard reported those."""
    if hazard in (*subject.rounding_hazards, *subject.clamp_hazards):
        lanes, values = subject.violations(hazard), subject.values
        for node in subject.graph.of(*FLOAT_ARITHMETIC):
            overflows = lanes & ~is_finite(values[node])
            for arg in node.args:
                overflows &= is_finite(values[arg])
            if overflows.any():
                yield from (node.span, find_own_span(node.origin, subject.kernel.span))


def report_mismatch(
    mismatch: Mismatch, *, facts: Mapping[str, object] = _NO_FACTS, symptom_of: tuple[tuple[str, Span], ...] = ()
) -> Evidence:
    """Its template also gets `kind`; `how`, which is what the blamed operation does wrong; and a fit's `fitted`."""
    cause = mismatch.cause
    return Evidence(
        cause.node,
        mismatch.counterexamples,
        blame=cause.span,
        facts={**facts, "how": cause.how, "kind": mismatch.kind, "fitted": cause.function},
        caveats=mismatch.caveats,
        symptom_of=symptom_of,
        shows_at=mismatch.shows_at,
        mismatch=mismatch,
    )


def report_range_faults(subject: Subject, direction: Direction) -> Iterator[Observation]:
    kernel = subject.kernel
    if not has_intermediates(subject.whole_graph or subject.graph, direction):
        return
    faults = [fault for fault in subject.range_faults if fault.direction == direction]
    for fault in faults:
        caveats = []
        if kernel.configuration.approximate:
            caveats.append(Doubt.TOLERATED.because("approximate mode does not promise the whole float range"))
        if fault.needs_huge_value:
            caveats.append(Doubt.REMOTE.because("it needs a value in the last binades before overflow"))
        if fault.is_slight and not fault.is_newton_step:
            caveats.append(Doubt.REMOTE.because("it takes a few percent at most from results below 1e-30"))
        if fault.in_plain_arithmetic and len(kernel.inputs) > 1:
            reason = "it is plain arithmetic on several operands, and any order of it fails for some"
            caveats.append(Doubt.TOLERATED.because(reason))
        if kernel.rows and len(kernel.inputs) > 2:
            reason = "the rows that it reads are taken to be unrelated, which a sum and its maximum are not"
            caveats.append(Doubt.REMOTE.because(reason))
        # A helper cannot give a result beyond the range, so the fault is with the caller that needs one. A Newton step
        # is the exception: it can be rewritten where it stands.
        blame = Blame.OPERATION if fault.is_newton_step else Blame.KERNEL
        facts = {"newton_step": fault.is_newton_step, "reciprocal": fault.node.op is Op.RECIP}
        meaning = subject.meanings.get(fault.node)
        facts["in_helper"] = blame is Blame.KERNEL and fault.node.span.path != kernel.span.path and not meaning
        # One rescaling mends a step that leaves the range at both ends.
        is_twofold = direction == "under" and sum(other.node is fault.node for other in subject.range_faults) > 1
        twin = ("intermediate-overflow", find_own_span(fault.node.origin, kernel.span))
        symptom_of = (twin,) if is_twofold else ()
        found, site = fault.counterexamples, meaning and meaning.site
        evidence = Evidence(
            fault.node, found, blame=site or blame, facts=facts, caveats=tuple(caveats), symptom_of=symptom_of
        )
        yield _move_to_factor(evidence, fault.late_factor, kernel) if fault.late_factor and not meaning else evidence
    if not faults:
        yield Unproven(kernel.span, direction=direction)


def _move_to_factor(underflow: Evidence, product: Node, kernel: Kernel) -> Evidence:
    """Many terms may be flushed before one scale is applied to their sum. Applying it earlier mends them all."""
    origin = product.attr.product if isinstance(product.attr, Fused) else product.origin
    flushed, scaled = pick_line(underflow, kernel), pick_line(Observation(origin, blame=Blame.KERNEL), kernel)
    if (flushed.path, flushed.line) == (scaled.path, scaled.line):
        return underflow
    return replace(underflow, blame=scaled, facts={**underflow.facts, "late_factor": True}, shows_at=(flushed,))


def report_divergence(
    divergence: Divergence, copy: Subject, *, facts: Mapping[str, object], caveats: Iterable[Caveat] = ()
) -> Evidence:
    """Against one of the two copies. Its template also gets their architectures, as `here` and `there`."""
    other, found = divergence.other(copy), divergence.counterexamples(copy)
    (ours, *further), theirs = divergence.parting(copy, found)
    there = other.target.arch
    return Evidence(
        next((node for node in copy.graph if node.span == ours), copy.graph.output),
        found,
        blame=ours,
        facts={"here": copy.target.arch, "there": there, "expected_from": f"on {there}", **facts},
        # The other copy supplies the expected result, so a guess about that one counts too.
        caveats=(*caveats, *map(Doubt.ASSUMED.because, other.kernel.assumptions)),
        related=(Related(theirs, f"the {there} copy"),),
        shows_at=tuple(further),
        copy=copy,
    )


def doubt_architecture(subject: TraceSubject) -> list[Caveat]:
    """For a fault that the same code does not have on Blackhole."""
    reason = "nothing says that the file is meant for Wormhole; pass --arch, or use an architecture's folder"
    return [] if subject.is_arch_known else [Doubt.ASSUMED.because(reason)]


def _approximate_mode(subject: Subject) -> list[Caveat]:
    approximate = subject.kernel.configuration.approximate
    return [Doubt.APPROXIMATE.because("it is in approximate mode only")] if approximate else []
