"""The one pass that turns the rules' evidence into verdicts: it picks each fault's line and its severity."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from sfpu_lint.analysis.counterexamples import Example, Rarity, depends_on_fusion, pick_example
from sfpu_lint.analysis.structure import depends_on
from sfpu_lint.engine.evidence import Blame, Evidence, FunctionOf, Observation
from sfpu_lint.engine.findings import SEVERITIES, Severity
from sfpu_lint.hardware.formats import show
from sfpu_lint.hardware.words import from_float
from sfpu_lint.ir import Node, Op, Span
from sfpu_lint.ir.kernel import Kernel
from sfpu_lint.spec.caveats import TOLERATED_SIZE, Caveat, Doubt
from sfpu_lint.spec.mismatches import DefinitionCheck
from sfpu_lint.spec.subject import Subject
from sfpu_lint.spec.verdicts import Excuse

# The gravest severity that a fault can have in spite of each doubt. A fault without any doubt is an error.
# docs/rules.md has this table in words.
SEVERITY_DESPITE: dict[Doubt, Severity] = {
    Doubt.ASSUMED: "warning",
    Doubt.UNCONFIRMED: "warning",
    Doubt.UNUSUAL: "warning",
    Doubt.SMALL: "warning",
    Doubt.APPROXIMATE: "warning",
    Doubt.SPECIAL_VALUES: "note",
    Doubt.LAST_PLACE: "note",
    Doubt.REMOTE: "note",
    Doubt.TOLERATED: "note",
    Doubt.PERMITTED: "note",
    Doubt.FRAGILE: "note",
}
# With one of these no result is wrong, so even `--pedantic` leaves a note.
_HARMLESS = frozenset({Doubt.PERMITTED, Doubt.FRAGILE})
_UNCALLED = Doubt.REMOTE.because("the compute API calls this function, but never with these template arguments")


@dataclass(frozen=True)
class Ruling:
    """What triage has decided about one piece of evidence."""

    rule: str
    evidence: Evidence
    span: Span
    caveats: tuple[Caveat, ...]
    example: Example | None = None
    explanations: tuple["Ruling", ...] = ()  # other rules' faults of which this wrong result is a consequence

    @property
    def deciding_caveats(self) -> tuple[Caveat, ...]:
        """A consequence is no graver than the gravest fault that explains it."""
        gravest = min(self.explanations, key=lambda cause: _grade(cause.caveats), default=self)
        return gravest.caveats if _grade(gravest.caveats) > _grade(self.caveats) else self.caveats

    @property
    def severity(self) -> Severity:
        return SEVERITIES[_grade(self.deciding_caveats)]

    @property
    def is_pedantic(self) -> bool:
        return self.severity == "note" and _HARMLESS.isdisjoint(caveat.doubt for caveat in self.deciding_caveats)

    @property
    def reasons(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(caveat.reason for caveat in self.deciding_caveats if caveat.reason))


def _grade(caveats: Iterable[Caveat]) -> int:
    """The position of a severity: 0 for an error."""
    return max((SEVERITIES.index(SEVERITY_DESPITE[caveat.doubt]) for caveat in caveats), default=0)


def pick_line(observation: Observation, kernel: Kernel | None) -> Span:
    """`kernel` is None for scalar code."""
    at, blame = observation.at, observation.blame
    if isinstance(blame, Span):
        return blame
    chain = [at] if isinstance(at, Span) else list((at.origin if isinstance(at, Node) else at).chain())
    if isinstance(blame, FunctionOf):
        return next((call for call in chain if call.function == blame.node.span.function), chain[0])
    if kernel and blame is Blame.KERNEL:
        return next((call for call in chain if call.path == kernel.span.path), chain[0])
    if kernel and blame is Blame.INIT:
        return (*kernel.init_lines, *chain)[0]
    return chain[0]


def rule_on(rule: str, evidence: Evidence, kernel: Kernel | None) -> Ruling:
    """Adds the caveats that hold whichever rule found the fault."""
    span, caveats, example = pick_line(evidence, kernel), list(evidence.caveats), None
    if kernel and evidence.counterexamples:
        example = pick_example(kernel, evidence.counterexamples)
        caveats += _caveats_of_example(kernel, example)
        if not kernel.target.is_exact and any(caveat.doubt is Doubt.SMALL for caveat in caveats):
            caveats.append(Doubt.REMOTE.because("so small an error may come from that assumption"))
    if kernel:
        caveats += map(Doubt.ASSUMED.because, kernel.assumptions)
        if kernel.configuration.tables and isinstance(evidence.at, Node) and depends_on(evidence.at, Op.PARAM):
            caveats.append(Doubt.REMOTE.unsaid)  # An assumption says that the table is made up.
    return Ruling(rule, evidence, span, tuple(caveats), example)


def _caveats_of_example(kernel: Kernel, example: Example) -> Iterator[Caveat]:
    if not kernel.ordinary:
        values = ", ".join(f"{name} = {show(from_float(value))}" for name, value, _ in kernel.arguments.values())
        yield Doubt.UNUSUAL.because(f"it needs unusual parameters ({values})")
    if not kernel.target.is_exact:
        yield Doubt.ASSUMED.because("Quasar's arithmetic is assumed to be Blackhole's")
    if gap := kernel.gap:
        yield Doubt.ASSUMED.because(f"the analysis is partial: {gap}")
    if example.rarity is Rarity.EXTREME:
        yield Doubt.UNUSUAL.because("it needs extreme inputs")
    if example.rarity is Rarity.REMOTE:
        yield Doubt.REMOTE.because("it needs values near the ends of the float range")
    if depends_on_fusion(kernel, example):
        yield Doubt.ASSUMED.because("it depends on the compiler fusing a multiply and an add")


class Triage:
    """For the configurations of one entry point, which mostly meet the same faults."""

    def __init__(self, is_called_by_api: bool = False) -> None:
        self._is_called_by_api = is_called_by_api
        self._weakest_excuse: dict[Hashable, Excuse] = {}

    def judge(self, subject: Subject, evidence: Iterable[tuple[str, Evidence]]) -> list[Ruling]:
        """Takes each piece of evidence with its rule's name."""
        kernel = subject.kernel
        rulings = [rule_on(rule, found, kernel) for rule, found in evidence if self._is_news(rule, found, kernel)]
        graded = [replace(ruling, caveats=(*ruling.caveats, *self._doubt_use(subject, ruling))) for ruling in rulings]
        return _link_symptoms(subject, graded)

    def _doubt_use(self, subject: Subject, ruling: Ruling) -> Iterator[Caveat]:
        """Whether anyone makes this call, and expects a result for this input."""
        configuration, reference, example = subject.kernel.configuration, subject.reference, ruling.example
        if self._is_called_by_api and not configuration.operation and configuration.pairing != "caller":
            yield _UNCALLED
        if reference and example and reference.holds(reference.spec.tolerated, example.lane)[0]:
            yield TOLERATED_SIZE

    def _is_news(self, rule: str, evidence: Evidence, kernel: Kernel) -> bool:
        """A mismatch on a line that has had one before counts only if it is less excusable, or shows elsewhere."""
        if evidence.mismatch is None:
            return True
        span = pick_line(evidence, kernel)
        key = (rule, span.path, span.line, evidence.mismatch.kind, evidence.shows_at, kernel.configuration.operation)
        if key in self._weakest_excuse and self._weakest_excuse[key] <= evidence.mismatch.excuse:
            return False
        self._weakest_excuse[key] = evidence.mismatch.excuse
        return True


def may_be_symptom(evidence: Evidence) -> bool:
    return evidence.mismatch is not None and evidence.mismatch.may_be_symptom


def _link_symptoms(subject: Subject, rulings: Sequence[Ruling]) -> list[Ruling]:
    """A mismatch is explained by the faults on its own line, and by those whose examples go wrong on that line."""

    @cache
    def explained_lines(index: int) -> set[tuple[str, int]]:
        fault = rulings[index]
        if fault.evidence.mismatch or not (fault.example and subject.reference):
            return set()
        spans = DefinitionCheck(subject, subject.reference).explained_by(fault.span, fault.example)
        return {(span.path, span.line) for span in spans}

    def explanations(symptom: Ruling) -> tuple[Ruling, ...]:
        mismatch = symptom.evidence.mismatch
        assert mismatch is not None
        lines = {(span.path, span.line) for span in mismatch.lines}
        # A note must not hide a graver result that merely shares its line.
        admits_notes = symptom.severity == "note" or mismatch.cause.is_shown
        return tuple(
            fault
            for index, fault in enumerate(rulings)
            if (admits_notes or fault.severity != "note") and not lines.isdisjoint(explained_lines(index))
        )

    return [
        replace(ruling, explanations=explanations(ruling)) if may_be_symptom(ruling.evidence) else ruling
        for ruling in rulings
    ]
