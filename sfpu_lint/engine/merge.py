"""Merges the tasks' reports, so that one fault is one finding however many configurations, callers or rules meet it."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from operator import attrgetter
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sfpu_lint.engine.findings import IN_HELPER, SEVERITIES, STATUSES, VERDICTS, Alias, Finding, Related, Report, Site
from sfpu_lint.frontend.tree import arch_of
from sfpu_lint.ir.target import ARCHS


def merge_report(report: Report, across_architectures: bool = True) -> Report:
    """The result's order depends on its contents only, and not on which task finished first."""
    worst_entries = {
        (entry.span.path, entry.span.line, entry.name, entry.arch): entry
        for entry in sorted(report.entries, key=lambda entry: STATUSES.index(entry.status))
    }
    proved = {_place(site, site.arch) for site in report.sites if site.verdict == "proved"}
    findings = [
        finding
        for finding in report.findings
        if not (finding.unless_proved and _place(finding, finding.archs[0]) in proved)
    ]
    findings = _absorb_symptoms(best_of_each_line(findings))
    if across_architectures:
        findings = [join_copies(group) for group in _group_copies(findings)]
        findings = [join_copies(group) for group in _group_by_cause(findings)]
    return Report(
        findings=sort_worst_first(findings),
        entries=[worst_entries[key] for key in sorted(worst_entries)],
        sites=_merge_sites(report.sites),
        comparisons=sorted(set(report.comparisons), key=attrgetter("name", "paths", "archs")),
        problems=sorted(set(report.problems), key=attrgetter("path", "message")),
        files=sorted(set(report.files)),
        changes=list({(change.span, change.arch): change for change in report.changes}.values()),
    )


def sort_worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (SEVERITIES.index(finding.severity), finding.span, finding.rule))


def _merge_sites(sites: Iterable[Site]) -> list[Site]:
    """A site is proved only if it is proved in every configuration and for every caller, or by one example."""

    def rank(site: Site) -> tuple[Any, ...]:
        return site.by_example, -VERDICTS.index(site.verdict), not site.trigger, site.span, site.trigger

    worst = {_place(site, site.arch): site for site in sorted(sites, key=rank)}
    return [worst[key] for key in sorted(worst)]


def best_of_each_line(findings: Iterable[Finding]) -> list[Finding]:
    """One finding for each rule and architecture on each line."""
    lines: dict[Hashable, list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=_preference):
        lines[_place(finding, finding.archs)].append(finding)
    return [_stand_for(best, others) for best, *others in lines.values()]


def _stand_for(finding: Finding, others: list[Finding]) -> Finding:
    """The finding, with the names and the entry points of others that it replaces."""
    aliases = {alias for one in (finding, *others) for alias in one.aliases}
    aliases |= {Alias(other.rule, other.span, other.severity) for other in others}
    aliases.discard(Alias(finding.rule, finding.span, finding.severity))
    return replace(finding, aliases=tuple(sorted(aliases)), entries=_list_entries([finding, *others]))


def _list_entries(findings: Iterable[Finding]) -> tuple[str, ...]:
    return tuple(sorted({name for finding in findings for name in finding.entries}))


def _place(item: Finding | Site | Alias, arch: object) -> tuple[Any, ...]:
    return item.span.path, item.span.line, item.rule, arch


def _preference(finding: Finding) -> tuple[Any, ...]:
    """The gravest first, then one met from an entry point in its own file, then the one that is simplest to replay."""
    replay = finding.witness.replay if finding.witness else ()
    arch = ARCHS.index(finding.archs[0]) if finding.archs and finding.archs[0] in ARCHS else len(ARCHS)
    met_from_elsewhere = finding.span.path not in replay
    return (
        SEVERITIES.index(finding.severity),
        not finding.is_pedantic,
        len(finding.assumptions),
        arch,
        met_from_elsewhere,
        not (finding.witness and finding.witness.band),
        len(replay),
        replay,
        finding.span,
    )


def _absorb_symptoms(findings: list[Finding]) -> list[Finding]:
    """A finding that is wholly the consequence of another, at least as grave, becomes one of its related places."""
    by_place = {_place(finding, finding.archs): finding for finding in findings}
    # A cause may be named by the line on which it shows.
    homes = {
        _place(alias, finding.archs): key
        for key, finding in by_place.items()
        for alias in finding.aliases
        if alias.rule == finding.rule
    }
    for finding in findings:
        for rule, span in finding.causes:
            named = span.path, span.line, rule, finding.archs
            cause = by_place.get(key := named if named in by_place else homes.get(named, named))
            if cause is None or key == _place(finding, finding.archs):
                continue
            if SEVERITIES.index(cause.severity) <= SEVERITIES.index(finding.severity):
                is_elsewhere = (finding.span.path, finding.span.line) != (cause.span.path, cause.span.line)
                symptom = [Related(finding.span, f"which leads to {finding.rule} here")] if is_elsewhere else []
                absorbed = by_place.pop(_place(finding, finding.archs))
                by_place[key] = _stand_for(replace(cause, related=(*cause.related, *symptom)), [absorbed])
                break
    return list(by_place.values())


def _group_copies(findings: list[Finding]) -> Iterable[list[Finding]]:
    """Copies are findings of one rule, in functions of one name, in architectures' files of one name."""
    functions: dict[Hashable, dict[Hashable, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    for finding in sorted(findings, key=attrgetter("span")):
        span = finding.span
        # A file outside the architectures' folders serves them all, so its copies are on the very same line.
        file = Path(span.path).name if arch_of(Path(span.path)) else (span.path, span.line)
        functions[finding.rule, file, span.function][span.path, finding.archs].append(finding)
    return (group for sides in functions.values() for group in _pair_up(list(sides.values())))


def _pair_up(sides: list[list[Finding]]) -> list[list[Finding]]:
    """Takes one function's findings on each architecture. Pairs those with the same witness, and the rest by order."""
    longest, *others = sorted(sides, key=len, reverse=True)
    groups = [[finding] for finding in longest]
    for side in others:
        pairs = [
            (_witness_inputs(finding) != _witness_inputs(model), abs(index - position), index, position)
            for index, finding in enumerate(side)
            for position, (model, *_) in enumerate(groups)
            if _may_be_one_fault(finding, model)
        ]
        partners: dict[int, int] = {}
        for *_, index, position in sorted(pairs):
            if index not in partners and position not in partners.values():
                partners[index] = position
                groups[position].append(side[index])
        groups += [[finding] for index, finding in enumerate(side) if index not in partners]
    return groups


def _may_be_one_fault(first: Finding, second: Finding) -> bool:
    """A lost NaN on one architecture is no copy of a wrong number on another."""
    special = (finding.facts.get("needs") for finding in (first, second))
    return len(set(special)) == 1


def _witness_inputs(finding: Finding) -> tuple[int, ...] | None:
    return finding.witness.inputs if finding.witness else None


def _group_by_cause(findings: list[Finding]) -> Iterable[list[Finding]]:
    """Findings of one rule have one cause if one is in a helper that the other calls, or if they fail alike."""
    groups: list[list[Finding]] = []
    by_place: dict[Hashable, list[Finding]] = {}
    by_failure: dict[Hashable, tuple[list[Finding], Hashable]] = {}
    for finding in sorted(findings, key=lambda finding: (_calls_faulty_helper(finding, findings), finding.span)):
        helpers = (by_place.get(_place(alias, None)) for alias in finding.aliases if _is_in_helper(alias, finding))
        failures = dict(filter(None, map(_describe_failure, reversed(split_copies(finding)))))
        # Two faults that one run shows both need their own repairs.
        alike = (by_failure[key][0] for key, run in failures.items() if key in by_failure and by_failure[key][1] != run)
        if not (group := next(filter(None, (*helpers, *alike)), [])):
            groups.append(group)
        group.append(finding)
        by_place |= {_place(part, None): group for part in split_copies(finding)}
        by_failure |= {key: (group, run) for key, run in failures.items()}
    return groups


def _is_in_helper(alias: Alias, finding: Finding) -> bool:
    """Whether the finding stands on a call, and the alias is the faulty operation in the function that is called."""
    return alias.rule == finding.rule and Related(alias.span, IN_HELPER) in finding.related


def _calls_faulty_helper(finding: Finding, findings: Iterable[Finding]) -> bool:
    helpers = {_place(alias, None) for alias in finding.aliases if _is_in_helper(alias, finding)}
    return bool(helpers) and any(_place(part, None) in helpers for other in findings for part in split_copies(other))


def _describe_failure(finding: Finding) -> tuple[Hashable, Hashable] | None:
    """What fails, and in which run. Two arms of an `#if`, or two copies, that fail alike hold one fault."""
    witness, file = finding.witness, Path(finding.span.path)
    if finding.root:
        return (finding.rule, finding.root.path, finding.root.line), finding.span
    if witness is None or not (called := finding.facts.get("call") or finding.facts.get("entry")):
        return None
    call = finding.rule, file.name if arch_of(file) else file, called
    return (*call, witness.inputs, witness.output, witness.expected), witness.replay


def join_copies(group: list[Finding]) -> Finding:
    """One finding for the same fault on several architectures, in several spellings, or in a helper's callers."""

    def rank(finding: Finding) -> tuple[Any, ...]:
        severity, is_harmless, doubts, arch, *_ = _preference(finding)
        macros = sum(word.startswith("-D") for word in finding.witness.replay) if finding.witness else 0
        return severity, is_harmless, _calls_faulty_helper(finding, group), doubts, arch, macros, finding.span

    first, *others = sorted(group, key=rank)
    copies = {
        part.span: part
        for other in others
        for part in split_copies(other)
        if (part.span.path, part.span.line) != (first.span.path, first.span.line)
    }
    archs = sorted({arch for finding in group for arch in finding.archs}, key=lambda arch: (*ARCHS, arch).index(arch))
    labelled = tuple(Related(span, _label_copy(part, group)) for span, part in copies.items())
    return replace(
        first,
        parts=tuple(group) if others else first.parts,
        archs=tuple(archs),
        copies=(*first.copies, *copies),
        related=(*labelled, *first.related),
        entries=_list_entries(group),
    )


def _label_copy(copy: Finding, group: list[Finding]) -> str:
    if _calls_faulty_helper(copy, group):
        return f"it reaches {copy.span.function} on {copy.archs[0]}"
    return f"the same fault on {copy.archs[0]}"


def list_names(finding: Finding, accepting: bool = True) -> list[Alias]:
    """The rules and places by which a user may have accepted a finding, its own first.

    A milder fault that was merged into it does not accept it. Without `accepting`, those are listed too.
    """
    aliases = (alias for alias in finding.aliases if alias.severity == finding.severity or not accepting)
    return [Alias(finding.rule, finding.span, finding.severity), *aliases]


def split_copies(finding: Finding) -> list[Finding]:
    """The inverse of `join_copies`."""
    return [single for part in finding.parts for single in split_copies(part)] or [finding]
