"""What `check` returns: the JSON report, with attributes for its keys. Words are text, such as "0x3f800000"."""

from types import SimpleNamespace
from typing import Any, TypeVar, get_args, get_type_hints

from sfpu_lint.engine.findings import Severity, Status, Verdict


class Record(SimpleNamespace):
    """It has an attribute for every key. Those that are declared have types as well."""


class Place(Record):
    path: str  # relative to the working directory, if it is inside that
    line: int


class Related(Place):
    label: str


class Step(Place):
    operation: str
    value: str


class Witness(Record):
    inputs: list[str]
    output: str
    expected: str | None
    replay: list[str]
    band: dict[str, Any] | None
    trace: list[Step]


class Finding(Place):
    rule: str
    severity: Severity
    message: str
    advice: str
    column: int
    identity: str
    function: str
    archs: list[str]
    entries: list[str]
    assumptions: list[str]
    figure: list[str]
    related: list[Related]
    witness: Witness | None


class Entry(Place):
    name: str
    arch: str
    status: Status
    reason: str | None
    operation: str | None


class Site(Place):
    rule: str
    arch: str
    verdict: Verdict
    trigger: str | None


class Problem(Record):
    path: str
    message: str


class Measurement(Record):
    name: str
    path: str
    arch: str
    call: str | None
    dst: str | None
    max_ulp: float | None
    worst_inputs: list[str] | None
    exhaustive: bool | None
    instructions: float | None
    cycles_per_row: float | None
    registers: int | None
    estimated: bool | None


class Change(Record):
    name: str
    path: str
    arch: str
    verdict: str
    before: Measurement | None
    after: Measurement | None


class Report(Record):
    version: int
    findings: list[Finding]
    entries: list[Entry]
    sites: list[Site]
    problems: list[Problem]
    changes: list[Change]
    summary: dict[str, dict[str, int]]


_Record = TypeVar("_Record", bound=Record)


def make_record(kind: type[_Record], fields: dict[str, Any]) -> _Record:
    attributes = dict(fields)
    for name, inner in _find_nested(kind).items():
        if isinstance(value := fields.get(name), list):
            attributes[name] = [make_record(inner, item) for item in value]
        elif value is not None:
            attributes[name] = make_record(inner, value)
    return kind(**attributes)


_nested: dict[type[Record], dict[str, type[Record]]] = {}


def _find_nested(kind: type[Record]) -> dict[str, type[Record]]:
    """The attributes that hold a record or a list of them, each with its class."""
    if kind not in _nested:
        inner = {name: next(iter(get_args(hint)), hint) for name, hint in get_type_hints(kind).items()}
        _nested[kind] = {name: hint for name, hint in inner.items() if Record in getattr(hint, "__mro__", ())}
    return _nested[kind]
