"""What a run has to say. Plain frozen data: it crosses processes, goes into the cache and feeds every format."""

from typing import Any, Literal

from msgspec import Struct, field

from sfpu_lint.engine.measurements import EntryChange
from sfpu_lint.ir import Span

Severity = Literal["error", "warning", "note"]
Verdict = Literal["proved", "unproven", "refuted"]
Status = Literal["analysed", "partial", "skipped"]
STATUSES: tuple[Status, ...] = ("analysed", "partial", "skipped")
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
VERDICTS: tuple[Verdict, ...] = ("refuted", "unproven", "proved")
IN_HELPER = "it is computed here"  # labels a place inside the call on which a finding stands


class Related(Struct, frozen=True):
    span: Span
    label: str


class Alias(Struct, frozen=True, order=True):
    """Another rule or place under which a fault shows. A suppression or a baseline entry may name it instead."""

    rule: str
    span: Span
    severity: Severity  # of what shows there


class Step(Struct, frozen=True):
    """One value on the way from a witness's input to its result."""

    span: Span
    operation: str
    value: str
    operands: tuple[int, ...] = ()  # positions of the earlier steps that feed this one


class Witness(Struct, frozen=True):
    """An input that shows the fault. `expected` is the result without it, where that is known."""

    inputs: tuple[int, ...]
    output: int
    expected: int | None
    replay: tuple[str, ...]  # the arguments with which sfpu-lint reproduces `output`
    band: tuple[int, int] | None = None  # the words around inputs[band_input] that fail likewise, least value first
    band_input: int = 0
    input_format: str = "fp32"  # how to read the words: see hardware/formats.py
    output_format: str = "fp32"
    trace: tuple[Step, ...] = ()


class Finding(Struct, frozen=True):
    """The rule's evidence supplies `facts`; its template turns them into `message` and `advice`."""

    rule: str
    severity: Severity
    span: Span
    archs: tuple[str, ...]
    related: tuple[Related, ...] = ()
    witness: Witness | None = None
    facts: dict[str, Any] = {}  # JSON values only
    assumptions: tuple[str, ...] = ()  # why it is not an error
    copies: tuple[Span, ...] = ()  # the same fault in other architectures' files, or written out twice in one
    causes: tuple[tuple[str, Span], ...] = ()  # the rule and place of findings that would wholly explain this one
    unless_proved: bool = False  # it stands only if no configuration or caller proves its site harmless
    figure: tuple[str, ...] = ()  # the lines of a small drawing
    message: str = ""
    advice: str = ""
    parts: tuple["Finding", ...] = ()  # if it was merged from several copies or callers: the finding of each
    identity: str = ""  # the same wherever its line moves
    aliases: tuple[Alias, ...] = ()
    entries: tuple[str, ...] = ()  # the entry points in which it shows
    root: Span | None = None  # findings of one rule that have the same root are one fault
    is_pedantic: bool = False  # it is a note that `--pedantic` makes a warning


class Entry(Struct, frozen=True):
    """How far one entry point was understood on one architecture, over all its configurations."""

    name: str
    span: Span
    arch: str
    status: Status
    reason: str | None = None
    operation: str | None = None  # what it was held against; the first, if its configurations compute several


class Site(Struct, frozen=True):
    """A place where a rule's hazard could arise, and what became of it."""

    rule: str
    span: Span
    arch: str
    verdict: Verdict
    by_example: bool = False  # one input has settled it, whatever the other configurations and callers leave open
    trigger: str = ""  # if it is refuted and has no finding: the far-fetched input that does it


class Comparison(Struct, frozen=True):
    name: str
    paths: tuple[str, ...]
    verdict: Literal["equivalent", "no-difference-found", "rounding-only", "diverges", "missing", "unknown"]
    archs: tuple[str, ...] = ()
    reason: str | None = None
    witness: Witness | None = None  # `output` is the second copy's result, and `expected` the first's


class Problem(Struct, frozen=True):
    """Why a file, or a part of it, could not be read; or a suppression or baseline entry that is no longer needed."""

    path: str
    message: str
    blocking: bool = False  # the run must not pass: a file's result was lost, or a comment to the tool is malformed
    line: int = 0
    is_notice: bool = False  # it does not mean that any code went unchecked, so even `--strict` passes


class Report(Struct):
    findings: list[Finding] = []
    entries: list[Entry] = []
    sites: list[Site] = []
    comparisons: list[Comparison] = []
    problems: list[Problem] = []
    files: list[str] = []  # those whose findings are all here
    suppressed: list[Finding] = []  # by comments
    accepted: list[Finding] = []  # by the baseline
    changes: list[EntryChange] = []  # under `--since`

    def extend(self, other: "Report") -> None:
        for name in self.__struct_fields__:
            getattr(self, name).extend(getattr(other, name))


class History(Struct, frozen=True):
    """The findings of one entry point before and after a change."""

    known: list[Finding]
    found: list[Finding]
    is_same: bool = False  # it computes what it did, under the same preconditions


class Review(Struct):
    """Some files before and after a change."""

    report: Report = field(default_factory=Report)  # on the new code, without its findings
    former: list[Entry] = []
    histories: list[History] = []
    changes: list[Finding] = []  # of results
    reworked: list[str] = []  # the files in which some graph differs

    def extend(self, other: "Review") -> None:
        for name in self.__struct_fields__:
            getattr(self, name).extend(getattr(other, name))
