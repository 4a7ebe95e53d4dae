"""Keeps the findings of a compute program that hold whichever value the host gives to a macro or a data format."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from sfpu_lint.engine.findings import Finding, Problem, Report
from sfpu_lint.ir.kernel import Kernel
from sfpu_lint.ir.program import Choice
from sfpu_lint.lowering.entry_points import EntryPoint


def check_choices(entry: EntryPoint, check: Callable[[EntryPoint], Report]) -> Report:
    """A fault that only some values have is no finding. It becomes a problem, which says what to state."""
    groups: dict[Choice | None, list[Kernel]] = defaultdict(list)
    for kernel in entry.kernels:
        groups[kernel.program.choice if kernel.program else None].append(kernel)
    if not any(groups):
        return check(entry)
    report = check(replace(entry, kernels=groups.pop(None, [])))
    # Values that make no difference need one check between them.
    distinct = {_describe_runs(kernels): choice for choice, kernels in reversed(groups.items()) if choice}
    reports = {choice: check(EntryPoint(entry.span, groups[choice])) for choice in reversed(distinct.values())}
    shared = set.intersection(*(set(map(_identify, own.findings)) for own in reports.values()))
    shared |= set(map(_identify, report.findings))
    for choice, own in reports.items():
        report.sites += own.sites
        for finding in own.findings:
            if _identify(finding) in shared:
                report.findings.append(finding)
            elif finding.severity != "note":
                setting = " ".join(choice.setting)
                fault = f"line {finding.span.line} has a fault ({finding.rule}) with {setting}"
                report.problems.append(Problem(entry.span.path, f"{fault}, so state {choice.advice}"))
    return report


def _describe_runs(kernels: list[Kernel]) -> tuple[object, ...]:
    faults = (fault for kernel in kernels if kernel.program for fault in kernel.program.faults)
    return *(kernel.behaviour for kernel in kernels), *((type(fault), fault.origin.span) for fault in faults)


def _identify(finding: Finding) -> tuple[str, str, int]:
    return finding.rule, finding.span.path, finding.span.line
