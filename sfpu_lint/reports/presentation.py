"""Prepares a report for people: findings worded, and paths relative to the working directory."""

import os
from typing import Any, TypeVar

import msgspec

from sfpu_lint.engine.findings import Entry, Finding, Problem, Report
from sfpu_lint.reports.wording import word_finding

Data = TypeVar("Data")


def shown_path(path: str) -> str:
    return path.removeprefix(_prefix())


def _prefix() -> str:
    here = os.path.realpath(os.curdir)
    return "" if here == os.sep else here + os.sep


def present_report(report: Report) -> Report:
    return shorten_paths(msgspec.structs.replace(report, findings=list(map(word_finding, report.findings))))


def shorten_paths(data: Data) -> Data:
    prefix = _prefix()

    def shorten(value: Any) -> Any:
        if isinstance(value, str):
            return value.removeprefix(prefix)
        if value is None or isinstance(value, int):
            return value
        if isinstance(value, Finding):
            value = msgspec.structs.replace(value, message=value.message.replace(prefix, ""))
        if isinstance(value, Entry) and value.reason:
            value = msgspec.structs.replace(value, reason=value.reason.replace(prefix, ""))
        if isinstance(value, Problem):
            return msgspec.structs.replace(value, path=shorten(value.path), message=value.message.replace(prefix, ""))
        if isinstance(value, msgspec.Struct):
            return type(value)(*map(shorten, msgspec.structs.astuple(value)))
        return type(value)(map(shorten, value)) if type(value) in (list, tuple) else value

    result: Data = shorten(data)
    return result
