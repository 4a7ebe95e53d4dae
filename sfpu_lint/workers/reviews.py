"""The task that lowers some files before and after a change, checks them, and compares each entry point with itself."""

import dataclasses
import difflib
import os
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from sfpu_lint.compare.copies import Copy, are_alike, match_copies
from sfpu_lint.compare.regressions import Regression
from sfpu_lint.engine.findings import Finding, History, Problem, Report, Review
from sfpu_lint.engine.machine import count_wrong_results
from sfpu_lint.engine.merge import best_of_each_line
from sfpu_lint.engine.registry import all_rules
from sfpu_lint.engine.regressions import EditsIn, check_regression, compare_with_former
from sfpu_lint.frontend import scan
from sfpu_lint.frontend.options import Options
from sfpu_lint.ir import Span
from sfpu_lint.lowering.entry_points import EntryPoint
from sfpu_lint.lowering.source import Source
from sfpu_lint.spec.subject import Subject
from sfpu_lint.workers.entry_changes import describe_addition, describe_change, describe_removal
from sfpu_lint.workers.heavy_work import heavy_work
from sfpu_lint.workers.plan import Job
from sfpu_lint.workers.subjects import make_subjects, make_trace_subjects
from sfpu_lint.workers.units import check_entry, lower_job, summarise_entry


class Version(NamedTuple):
    """One entry point on one architecture, on one side of the change."""

    job: Job
    arch: str
    entry: EntryPoint
    source: Source
    options: Options

    @property
    def operations(self) -> set[str]:
        return {kernel.configuration.operation.partition("<")[0] for kernel in self.entry.kernels} - {""}

    def list_subjects(self) -> Iterator[Subject]:
        """One for every kernel, since those that compute alike in one lane may differ on a whole tile."""
        for kernel in self.entry.kernels:
            yield from make_subjects(EntryPoint(self.entry.span, [kernel]), self.source, self.options)

    def as_copy(self) -> Copy:
        entry = self.entry
        failure = next(iter(entry.failures if entry.kernels else entry.failures + entry.rejections), None)
        return Copy(entry.span, self.arch, min(self.operations, default=""), list(self.list_subjects()), failure)

    def count_wrong_results(self) -> int:
        return count_wrong_results(make_trace_subjects(self.entry, self.source, self.options, True), list(all_rules()))

    def check(self, rules: Sequence[str]) -> Report:
        """As a plain check would, which tries no variants."""
        usual = dataclasses.replace(self.entry, kernels=[kernel for kernel in self.entry.kernels if not kernel.variant])
        report, focus = check_entry(self.job, usual, self.source, self.options, rules), self.job.focus
        return Report(
            findings=best_of_each_line(found for found in report.findings if not focus or found.span.path in focus),
            sites=[site for site in dict.fromkeys(report.sites) if not focus or site.span.path in focus],
            problems=[Problem(doubt.path, f"{doubt.path}: {doubt.message}") for doubt in report.problems[:1]],
        )


def review_jobs(
    old: Sequence[Job], new: Sequence[Job], after: Options, before: Options, rules: tuple[str, ...]
) -> tuple[Review, list[str]]:
    review, files, edits_in = Review(), list[str](), cache(partial(_list_edits, before, after))
    with heavy_work():
        current, paired = _lower(new, after, review.report, files), []
        is_untouched = old == new and current and all(_is_untouched(now, before) for now in current)
        former = current if is_untouched and not review.report.problems else _lower(old, before, Report(), files)
        review.former = [summarise_entry(version.entry, version.arch) for version in former if not version.job.focus]
        if not new:
            # Run alone, the old side must show whether it was the one that failed beside the new.
            for version in former:
                version.as_copy()
        for was, now in _pair_up(former, current):
            paired.append(was)
            review.extend(_review_entry(was, now, edits_in, rules))
        gone = [was for was in former if not (was.job.focus or any(was is other for other in paired))]
        # An entry that is left out of a file which no longer compiles has not been removed.
        if not any(problem.path == was.job.path for was in gone for problem in review.report.problems):
            review.report.changes += [describe_removal(was.as_copy()) for was in gone if was.entry.kernels]
    return review, files


def _is_untouched(now: Version, before: Options) -> bool:
    """Whether it is a compute program that never came to the edited functions, and so ran the same before."""
    met, edited = now.entry.files_met, now.options.edited.get(now.job.path)
    if met is None or edited is None:
        return False
    changed = {path: content for path, content in before.overlay.items() if content != now.options.overlay.get(path)}
    if any(scan.may_run_in_compiler(scan.code_of(content), name) for content in changed.values() for name in edited):
        return False
    # clang may spell a path in another way.
    return set(map(os.path.realpath, met)).isdisjoint(map(os.path.realpath, changed))


def _review_entry(was: Version | None, now: Version, edits_in: EditsIn, rules: Sequence[str]) -> Review:
    found, after = now.check(rules), now.as_copy()
    review = Review(report=Report(sites=found.sites, problems=found.problems))
    if was is None:
        review.report.changes += [describe_addition(after)] if now.entry.kernels and not now.job.focus else []
        review.histories.append(History([], found.findings))
        return review
    before = was.as_copy()
    regression, is_same = _compare(was, now, before, after, rules)
    # Rules take long, and the old code matters only where the new code has findings.
    fired = sorted({finding.rule for finding in found.findings})
    known = was.check(fired).findings if fired else []
    review.histories.append(History(known, found.findings, is_same))
    # A budget that is newly broken says all that a loss of accuracy would.
    is_covered = regression and regression.growth and _breaks_budget(found.findings) and not _breaks_budget(known)
    if regression and not is_covered:
        review.changes += check_regression(regression, edits_in, rules)
    is_edited = before.span.path != after.span.path or bool(edits_in(after.span.path))
    review.report.changes += filter(None, [describe_change(before, after, regression, is_edited)])
    if _list_behaviours(was) != _list_behaviours(now):
        review.reworked.append(now.job.path)
    return review


def _breaks_budget(findings: list[Finding]) -> bool:
    return any("budget" in finding.facts and finding.witness for finding in findings)


def _lower(jobs: Sequence[Job], options: Options, report: Report, files: list[str]) -> list[Version]:
    """Adds the entries and problems to `report`, and the files that were read to `files`."""
    versions = []
    for job in jobs:
        files.append(job.path)
        report.files += [] if job.focus else [job.path]
        for arch, source, unit in lower_job(job, replace(options, with_variants=True)):
            files += unit.files
            report.problems += [] if job.focus else [Problem(job.path, error) for error in unit.errors[:3]]
            report.entries += [summarise_entry(entry, arch) for entry in unit.entries]
            versions += [Version(job, arch, entry, source, options) for entry in unit.entries]
    return versions


def _pair_up(old: list[Version], new: list[Version]) -> Iterator[tuple[Version | None, Version]]:
    """Gives each entry point its former self: the one in its place, or the one that was moved or renamed."""
    keys: tuple[Callable[[Version], Hashable], ...] = (
        lambda version: (version.arch, version.job.path, version.entry.span.function),
        lambda version: (version.arch, version.entry.span.function),
    )
    for key in keys:
        by_key, unpaired = {key(version): version for version in old}, []
        for now in new:
            if was := by_key.pop(key(now), None):
                old = [version for version in old if version is not was]
                yield was, now
            else:
                unpaired.append(now)
        new = unpaired
    for arch in dict.fromkeys(version.arch for version in new):
        was_copy, now_copy = ({own.as_copy(): own for own in side if own.arch == arch} for side in (old, new))
        for group in match_copies({"old": list(was_copy), "new": list(now_copy)}):
            if "new" in group:
                yield was_copy[group["old"]] if "old" in group else None, now_copy[group["new"]]


def _compare(
    was: Version, now: Version, before: Copy, after: Copy, rules: Sequence[str]
) -> tuple[Regression | None, bool]:
    """Returns what needs the author's word, and whether the same is computed under the same preconditions."""
    regression = compare_with_former(before, after, rules)
    if regression is None:
        ours, theirs = ({str(sorted(subject.bounds.items())) for subject in side.subjects} for side in (before, after))
        return None, ours == theirs
    # Such a fault has no band of inputs, so its repair may change any result.
    if was.count_wrong_results() > now.count_wrong_results():
        return None, False
    if before.stem != after.stem and was.operations.isdisjoint(now.operations):
        # A function that is still there was not renamed. It has become a helper of the new entry point.
        if before.span.function in now.source.spans or not are_alike(before, after):
            return None, False
        regression = regression._replace(is_guess=True)
    return regression, False


def _list_behaviours(version: Version) -> set[Hashable]:
    return {kernel.behaviour for kernel in version.entry.kernels}


def _list_edits(before: Options, after: Options, path: str) -> list[Span]:
    if path not in before.overlay or not (scan.exists(path, before.overlay) and scan.exists(path, after.overlay)):
        return []
    old, new = (scan.code_of(scan.read(path, side.overlay)).splitlines() for side in (before, after))
    numbers = [number for number, line in enumerate(new) if line.strip()]
    was, now = ([b"".join(line.split()) for line in side if line.strip()] for side in (old, new))
    edited = {
        numbers[min(index, len(numbers) - 1)]
        for kind, _, _, start, end in difflib.SequenceMatcher(None, was, now).get_opcodes()
        if kind != "equal" and numbers
        for index in range(start, max(end, start + 1))
    }
    indents = {number: len(new[number]) - len(new[number].lstrip()) for number in sorted(edited)}
    return [
        Span(path, number + 1, indent + 1, number + 1, len(new[number].rstrip()) + 1)
        for number, indent in indents.items()
    ]
