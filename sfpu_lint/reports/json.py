"""`--format json`. Its keys are public: new ones may be added, but none renamed."""

import json
from collections.abc import Sequence
from typing import Any

from sfpu_lint.engine.findings import Finding, Report, Step, Witness
from sfpu_lint.engine.measurements import Measurement
from sfpu_lint.ir import Span
from sfpu_lint.reports.changes import sort_changes
from sfpu_lint.reports.excerpts import column
from sfpu_lint.reports.summary import summarise

VERSION = 1


def word(value: int | None) -> str | None:
    return None if value is None else f"{value:#010x}"


def document(**parts: Any) -> str:
    return json.dumps({"version": VERSION, **parts}, indent=2) + "\n"


def render(report: Report, unproven: bool = False) -> str:
    return document(
        findings=[_finding(finding) for finding in report.findings],
        entries=[
            {
                "name": entry.name,
                **_place(entry.span),
                "arch": entry.arch,
                "status": entry.status,
                "reason": entry.reason,
                "operation": entry.operation,
            }
            for entry in report.entries
        ],
        comparisons=[
            {
                "name": comparison.name,
                "paths": comparison.paths,
                "verdict": comparison.verdict,
                "archs": comparison.archs,
                "reason": comparison.reason,
                "witness": comparison.witness and _witness(comparison.witness),
            }
            for comparison in report.comparisons
        ],
        sites=[
            {
                "rule": site.rule,
                **_place(site.span),
                "arch": site.arch,
                "verdict": site.verdict,
                "trigger": site.trigger or None,
            }
            for site in report.sites
        ],
        changes=[
            {
                "name": change.span.function,
                **_place(change.span),
                "arch": change.arch,
                "verdict": change.verdict,
                "before": change.before and measurement(change.before),
                "after": change.after and measurement(change.after),
            }
            for change in sort_changes(report.changes)
        ],
        problems=[{"path": problem.path, "message": problem.message} for problem in report.problems],
        summary=summarise(report)._asdict(),
    )


def lane(inputs: list[int], output: int, trace: Sequence[Step]) -> dict[str, Any]:
    return {
        "inputs": [word(value) for value in inputs],
        "output": word(output),
        **({"trace": _steps(trace)} if trace else {}),
    }


def measurement(row: Measurement) -> dict[str, Any]:
    error, cost = row.error, row.cost
    return {
        "name": row.span.function,
        **_place(row.span),
        "arch": row.arch,
        "call": row.call,
        "init": row.init,
        "dst": row.dst,
        "defines": row.defines,
        "operation": row.operation,
        "max_ulp": error and error.ulps,
        "worst_inputs": error and list(map(word, error.inputs)),
        "exhaustive": error and error.is_exhaustive,
        "lost_inputs": error and error.lost_inputs and list(map(word, error.lost_inputs)),
        "reason": row.reason,
        "instructions": cost and cost.instructions,
        "stalls": cost and cost.stalls,
        "cycles_per_row": cost and cost.cycles,
        "registers": cost and cost.registers,
        "estimated": cost and cost.is_estimated,
        "lines": cost and [{**_place(span), "cycles": cycles} for span, cycles in cost.lines],
    }


def _steps(trace: Sequence[Step]) -> list[dict[str, Any]]:
    return [{**_place(step.span), "operation": step.operation, "value": step.value} for step in trace]


def _place(span: Span) -> dict[str, Any]:
    return {"path": span.path, "line": span.line}


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "message": finding.message,
        "advice": finding.advice,
        **_place(finding.span),
        "column": column(finding.span),
        "identity": finding.identity,
        "function": finding.span.function,
        "archs": finding.archs,
        "entries": finding.entries,
        "assumptions": finding.assumptions,
        "figure": finding.figure,
        "related": [{**_place(related.span), "label": related.label} for related in finding.related],
        "witness": finding.witness and _witness(finding.witness),
    }


def _witness(witness: Witness) -> dict[str, Any]:
    return {
        "inputs": [word(value) for value in witness.inputs],
        "output": word(witness.output),
        "expected": word(witness.expected),
        "replay": witness.replay,
        "band": witness.band
        and {"input": witness.band_input, "from": word(witness.band[0]), "to": word(witness.band[1])},
        "trace": _steps(witness.trace),
    }
