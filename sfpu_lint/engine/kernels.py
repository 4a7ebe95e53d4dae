"""Runs the rules on the configurations of one entry point. Each rule runs once on each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from msgspec import structs

from sfpu_lint.analysis.counterexamples import Example
from sfpu_lint.analysis.far_inputs import describe_example
from sfpu_lint.compare.divergence import KnownFault
from sfpu_lint.engine.evidence import Evidence, FarFetched, Observation, Unproven
from sfpu_lint.engine.findings import SEVERITIES, Report
from sfpu_lint.engine.machine import Causes
from sfpu_lint.engine.programs import place_in_program
from sfpu_lint.engine.registry import Rule, all_rules, rule_named
from sfpu_lint.engine.sites import SiteJudge, verdict_of
from sfpu_lint.engine.triage import Ruling, Triage, may_be_symptom
from sfpu_lint.engine.witnesses import write_finding
from sfpu_lint.spec.subject import Subject


def check_entry_point(
    subjects: Iterable[Subject], selected: Sequence[str], causes: Causes | None = None, is_called_by_api: bool = False
) -> Report:
    """Its findings and sites, not yet merged. `causes` are from the rules about the whole machine."""
    report, triage, sites = Report(), Triage(is_called_by_api), SiteJudge()
    has_band: set[tuple[str, str, int, int]] = set()
    untried: dict[object, Subject] = {}
    for subject in subjects:
        for kernel in subject.kernel.other_paths or () if subject.kernel.has_every_path else ():
            kernel = replace(kernel, ordinary=True, assumptions=subject.kernel.assumptions)
            untried.setdefault(kernel.behaviour, Subject(kernel, subject.bounds))
        observed = _observe(subject, map(rule_named, selected))
        for rule, observations in observed.items():
            report.sites += sites.decide(subject, rule, observations)
        # A finding's severity must not depend on which rules are selected, and any rule may explain a mismatch.
        if any(may_be_symptom(evidence) for _, evidence in _evidence_in(observed)):
            observed |= _observe(subject, (rule for rule in all_rules().values() if rule.name not in observed))
        for ruling in triage.judge(subject, _evidence_in(observed)):
            if ruling.rule in selected:
                # A band takes long to find, and of equally grave findings on one line only the first is shown.
                key = (ruling.rule, ruling.span.path, ruling.span.line, len(ruling.caveats))
                finding = write_finding(subject, ruling, with_band=key not in has_band)
                if ruling.evidence.mismatch and causes and (more := causes.get(id(subject.kernel.tiles))):
                    finding = structs.replace(finding, causes=(*finding.causes, *more))
                report.findings.append(finding)
                if finding.witness and finding.witness.band:
                    has_band.add(key)
    for subject in untried.values():
        for rule, observations in _observe(subject, map(rule_named, selected)).items():
            placed = (_for_site(subject, observation) for observation in observations)
            report.sites += sites.decide(subject, rule, filter(None, placed))
    report.sites = [site for site in report.sites if not sites.is_answered(site)]
    return report


def find_faults(subject: Subject) -> list[KnownFault]:
    """What all the rules can show with an input. A comparison needs no proofs, bands or traces, so none are made."""
    # A comparison keeps all its subjects to the end. Working on a copy lets their values on the probes be freed now.
    subject = replace(subject)
    rulings = Triage().judge(subject, _evidence_in(_observe(subject, all_rules().values())))
    return [_summarise(ruling, ruling.example) for ruling in rulings if ruling.example]


def _summarise(ruling: Ruling, example: Example) -> KnownFault:
    """A wrong result goes by the name and the line of the fault that explains it."""
    cause = (*ruling.explanations, ruling)[0]
    shows_at = (*([] if cause is ruling else [ruling.span]), *ruling.evidence.shows_at)
    mildness = SEVERITIES.index(ruling.severity)
    return KnownFault(cause.rule, cause.span, example, ruling.deciding_caveats, mildness, shows_at)


def _observe(subject: Subject, rules: Iterable[Rule]) -> dict[str, list[Observation]]:
    return {rule.name: place_in_program(subject, rule.run("check", subject)) for rule in rules}


def _for_site(subject: Subject, observation: Observation) -> Observation | None:
    """The arguments were chosen only to take a branch, so a fault that they show is no finding."""
    if not isinstance(observation, Evidence):
        return observation
    if verdict_of(observation) is None:
        return None
    if observation.counterexamples is None or subject.bounds:
        return Unproven(observation.at, blame=observation.blame)
    trigger = describe_example(subject.kernel, observation.counterexamples)
    return FarFetched(observation.at, trigger, blame=observation.blame)


def _evidence_in(observed: Mapping[str, list[Observation]]) -> list[tuple[str, Evidence]]:
    return [(rule, item) for rule in sorted(observed) for item in observed[rule] if isinstance(item, Evidence)]
