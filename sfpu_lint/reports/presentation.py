"""Prepares a report for people: findings worded, and paths relative to the working directory."""

import os
from typing import Any

import msgspec

from sfpu_lint.checks.findings import Problem, Report
from sfpu_lint.reports.wording import worded


def presented(report: Report) -> Report:
    prefix = os.path.join(os.path.realpath(os.curdir), "")  # noqa: PTH118

    def shortened(value: Any) -> Any:
        if isinstance(value, str):
            return value.removeprefix(prefix) if prefix != os.sep else value
        if isinstance(value, Problem) and prefix != os.sep:
            return msgspec.structs.replace(value, path=shortened(value.path), message=value.message.replace(prefix, ""))
        if isinstance(value, msgspec.Struct):
            return type(value)(*map(shortened, msgspec.structs.astuple(value)))
        return type(value)(map(shortened, value)) if type(value) in (list, tuple) else value

    result: Report = shortened(msgspec.structs.replace(report, findings=list(map(worded, report.findings))))
    return result
