"""Applies a team's decisions about findings: excludes, suppressions, the baseline and severities.

This happens once, before any renderer, so that all formats agree. Each architecture's copy is treated separately.
"""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from sfpu_lint.engine.coverage import check_losses
from sfpu_lint.engine.findings import SEVERITIES, Alias, Finding, Problem, Report
from sfpu_lint.engine.merge import join_copies, list_names, merge_report, sort_worst_first, split_copies
from sfpu_lint.engine.registry import all_rules
from sfpu_lint.errors import SfpuLintError
from sfpu_lint.frontend import scan
from sfpu_lint.frontend.tree import arch_of
from sfpu_lint.ir.target import ARCHS
from sfpu_lint.project import baseline
from sfpu_lint.project.baseline import Accepted, Baseline, Reader
from sfpu_lint.project.coverage import Covered, find_losses, list_covered
from sfpu_lint.project.settings import Settings
from sfpu_lint.project.suppressions import read_suppressions


def apply_policy(report: Report, settings: Settings, write_baseline: str | None = None) -> Report:
    """`report` is merged and has absolute paths. With `write_baseline`, all its findings become accepted."""
    read, covers = reader(settings), _make_coverage_test(report, settings)
    findings, _ = _partition(report.findings, lambda part: settings.excluded(part.span.path))
    findings, suppressed, problems = _apply_suppressions(findings, report.files, read, covers)
    if write_baseline:
        _write_baseline(write_baseline, findings, report, settings, read)
    accepted: list[Finding] = []
    if path := write_baseline or settings.baseline:
        findings, accepted, unused = _apply_baseline(findings, baseline.load(path), set(report.files), read)
        problems += [_report_stale(path, entry) for entry in unused if _is_stale(entry, covers)]
    findings = sort_worst_first(
        replace(_apply_severity(finding, settings), identity=identity)
        for finding, identity in zip(findings, baseline.identities(findings, read), strict=True)
    )
    return replace(
        report, findings=findings, suppressed=suppressed, accepted=accepted, problems=[*report.problems, *problems]
    )


def keep_reported(findings: Iterable[Finding], settings: Settings, read: Reader) -> list[Finding]:
    """Those that a run with these settings and no baseline would show, at their configured severities."""
    return [
        _apply_severity(finding, settings)
        for finding in findings
        if finding.rule in settings.rules
        and not settings.excluded(finding.span.path)
        and not any(
            comment.covers(name)
            for name in list_names(finding)
            for comment in read_suppressions(name.span.path, read(name.span.path))[0]
        )
    ]


def check_coverage(report: Report, settings: Settings) -> list[Finding]:
    """Reports the entry points that are understood less well than the baseline records."""
    if not settings.baseline:
        return []
    former = [record for record in baseline.load(settings.baseline).covered if _is_wanted(record, settings)]
    losses = check_losses(find_losses(former, report, reader(settings)), settings.rules)
    return merge_report(Report(findings=list(losses))).findings


def _is_wanted(record: Covered, settings: Settings) -> bool:
    """Scalar code belongs to no architecture, so every run checks it."""
    return record.arch in (settings.options.archs or ARCHS) or record.arch not in ARCHS


def reader(settings: Settings) -> Reader:
    """Reads each file once. An unreadable file reads as empty, since the check has already reported it."""

    @cache
    def read(path: str) -> bytes:
        try:
            return scan.read(path, settings.options.overlay)
        except SfpuLintError:
            return b""

    return read


def _make_coverage_test(report: Report, settings: Settings) -> Callable[[str, str], bool]:
    """Returns a test of whether this run applied a rule to a file. Only then can a suppression be called unused."""
    troubled = {problem.path for problem in report.problems}
    checked = {path for path in report.files if not settings.options.archs or arch_of(Path(path))} - troubled
    compared = {
        path for comparison in report.comparisons if comparison.verdict != "unknown" for path in comparison.paths
    } - troubled

    def covers(path: str, rule: str) -> bool:
        hooks = all_rules()[rule].hooks if settings.exhaustive and rule in settings.rules else set()
        return bool(
            (path in checked and hooks & {"check", "check_trace", "check_scalar"})
            or (path in compared and "compare" in hooks)
        )

    return covers


def _partition(findings: Iterable[Finding], drop: Callable[[Finding], bool]) -> tuple[list[Finding], list[Finding]]:
    """Applies `drop` to each copy. Returns the findings with some copy left, and those with none."""
    kept, dropped = [], []
    for finding in findings:
        parts = split_copies(finding)
        if staying := [part for part in parts if not drop(part)]:
            kept.append(finding if len(staying) == len(parts) else join_copies(staying))
        else:
            dropped.append(finding)
    return kept, dropped


def _apply_suppressions(
    findings: list[Finding], files: list[str], read: Reader, covers: Callable[[str, str], bool]
) -> tuple[list[Finding], list[Finding], list[Problem]]:
    """Returns the findings that stay, the suppressed ones, and the problems with suppression comments."""
    names = _list_all_names(findings)
    comments, problems = [], []
    for path in sorted({*files, *(name.span.path for name in names)}):
        found, malformed = read_suppressions(path, read(path))
        comments += found
        problems += malformed
    problems += [
        Problem(
            comment.path,
            f"{comment.path}:{comment.line}: unused suppression: there is no {comment.rule} finding here",
            line=comment.line,
        )
        for comment in comments
        if covers(comment.path, comment.rule) and not any(map(comment.covers, names))
    ]

    def is_suppressed(part: Finding) -> bool:
        return any(comment.covers(name) for name in list_names(part) for comment in comments)

    return *_partition(findings, is_suppressed), problems


def _list_all_names(findings: Iterable[Finding]) -> list[Alias]:
    parts = (part for finding in findings for part in split_copies(finding))
    return [name for part in parts for name in list_names(part, accepting=False)]


def _apply_baseline(
    findings: list[Finding], stored: Baseline, checked: set[str], read: Reader
) -> tuple[list[Finding], list[Finding], list[Accepted]]:
    """Returns the findings that stay, the accepted ones, and the entries that name no finding at all."""
    own = _record_by_line([part for finding in findings for part in split_copies(finding)], read)
    # The findings' own places come first, so that an entry is used for an alias only if none of them needs it.
    matched, left = baseline.match(list(own.values()), stored.accepted, checked.__contains__)
    allowed = {place: matched[index].severity for index, place in enumerate(own) if index in matched}
    taken = {(place, own[place].essence) for place in allowed}
    # An entry whose finding has become graver matches here too, and so is not stale.
    names = _list_all_names(findings)
    others = sorted(
        {
            (_line_key(name), replace(record, severity=SEVERITIES[-1]))
            for name, record in zip(names, baseline.records(names, read), strict=True)
            if (_line_key(name), record.essence) not in taken
        }
    )
    matched, unused = baseline.match([record for _, record in others], left, checked.__contains__)
    for index, entry in matched.items():
        place = others[index][0]
        allowed[place] = min(entry.severity, allowed.get(place, SEVERITIES[-1]), key=SEVERITIES.index)

    def is_accepted(part: Finding) -> bool:
        # Release a0bf52e recorded no coverage. It tried fewer inputs, and may have seen only a fault's milder form.
        milder = (alias for alias in part.aliases if not stored.covered and _line_key(alias) == _line_key(part))
        return any(
            _line_key(name) in allowed and SEVERITIES.index(name.severity) >= SEVERITIES.index(allowed[_line_key(name)])
            for name in (*list_names(part), *milder)
        )

    return *_partition(findings, is_accepted), unused


def _line_key(finding: Finding | Alias) -> tuple[str, int, str]:
    return finding.span.path, finding.span.line, finding.rule


def _record_by_line(parts: Iterable[Finding], read: Reader) -> dict[tuple[str, int, str], Accepted]:
    """The gravest finding of each rule on each line."""
    gravest = {
        _line_key(part): part for part in sorted(parts, key=lambda part: (-SEVERITIES.index(part.severity), part.span))
    }
    places = sorted(gravest)
    return dict(zip(places, baseline.records((gravest[place] for place in places), read), strict=True))


def _write_baseline(path: str, findings: list[Finding], report: Report, settings: Settings, read: Reader) -> None:
    """Keeps the old entries for the files, rules and architectures that this run did not check."""
    old, checked, covers = baseline.load_if_present(path), set(report.files), _make_coverage_test(report, settings)
    current = list(_record_by_line([part for finding in findings for part in split_copies(finding)], read).values())
    _, left = baseline.match(current, old.accepted, checked.__contains__)
    kept = [entry for entry in left if not covers(entry.path, entry.rule) and Path(entry.path).exists()]
    # A file whose result was lost keeps its records, since nothing is known about it.
    checked -= {problem.path for problem in report.problems if problem.blocking}
    unchecked = [
        record
        for record in old.covered
        if not (record.path in checked and _is_wanted(record, settings)) and Path(record.path).exists()
    ]
    covered = [record for record in list_covered(report.entries) if record.path in checked]
    baseline.save(path, Baseline([*current, *kept], [*covered, *unchecked]))


def _is_stale(entry: Accepted, covers: Callable[[str, str], bool]) -> bool:
    return covers(entry.path, entry.rule) or not Path(entry.path).exists()


def _report_stale(path: str, entry: Accepted) -> Problem:
    what = f"{entry.rule} in {entry.function} is gone" if Path(entry.path).exists() else "the file is gone"
    return Problem(
        entry.path, f"{entry.path}: stale entry in {Path(path).name}: {what}; update it with --write-baseline"
    )


def _apply_severity(finding: Finding, settings: Settings) -> Finding:
    graded = "warning" if settings.pedantic and finding.is_pedantic else finding.severity
    severity = settings.severities.get(finding.rule, graded)
    reasons = ("the configuration says so",) if finding.severity == "error" != severity else ()
    return replace(finding, severity=severity, assumptions=(*finding.assumptions, *reasons))
