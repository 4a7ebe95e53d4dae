"""Kernels in many styles. Each states what it should get on the offending line."""

import re
from pathlib import Path

import pytest

KERNELS = sorted((Path(__file__).parent / "kernels").iterdir())
EXPECTATION = re.compile(r"// expect: (\w+) ([\w-]+)")


def verdicts(report):
    return sorted((finding.span.line, finding.severity, finding.rule) for finding in report.findings)


def expected(source):
    lines = enumerate(source.splitlines(), 1)
    return [(number, *match.groups()) for number, line in lines if (match := EXPECTATION.search(line))]


@pytest.mark.parametrize("path", KERNELS, ids=lambda path: path.name)
def test_findings(path, check):
    source = path.read_text()
    report = check(source, path.name)
    assert verdicts(report) == expected(source)
    statuses = {entry.status for entry in report.entries}
    assert statuses == ({"analysed", "partial"} if path.stem == "without_headers" else {"analysed"})


@pytest.mark.parametrize("path", KERNELS, ids=lambda path: path.name)
def test_names_and_line_ends_change_nothing(path, check):
    source = path.read_text()
    renamed = re.sub(r"\b(top|sum|mask|keep|hide|softmax|scores|largest)\b", lambda name: f"z{name[0][::-1]}", source)
    report = check("\ufeff" + renamed.replace("\n", "\r\n"), path.name)
    assert verdicts(report) == expected(source)
