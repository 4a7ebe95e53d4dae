"""The findings that a team has accepted. They are identified by their code, not by their line number."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec

from sfpu_lint.engine.findings import SEVERITIES, Alias, Finding, Severity
from sfpu_lint.errors import SfpuLintError
from sfpu_lint.frontend.scan import code_of
from sfpu_lint.frontend.tree import arch_of
from sfpu_lint.project import atomic
from sfpu_lint.project.coverage import Covered

VERSION = 1
Reader = Callable[[str], bytes]
_TOKEN = re.compile(rb"[\w.\x80-\xff]+|\S")


class Accepted(msgspec.Struct, frozen=True, order=True):
    path: str  # absolute here, and relative to the baseline's folder in the file
    function: str
    rule: str
    code: str  # the faulty expression's tokens
    severity: Severity

    @property
    def essence(self) -> tuple[str, ...]:
        """The parts that stay the same when the file, or the whole checkout, is moved."""
        path = Path(self.path)
        return arch_of(path) or "", path.name, self.function, self.rule, self.code


class _Versioned(msgspec.Struct):
    version: int


class Baseline(msgspec.Struct):
    accepted: list[Accepted]
    covered: list[Covered] = []  # older baselines have none


_Record = TypeVar("_Record", Accepted, Covered)


def records(findings: Iterable[Finding | Alias], read: Reader) -> list[Accepted]:
    """Describes each finding as a baseline would store it."""
    lines_of = cache(lambda path: code_of(read(path)).splitlines())

    def record(finding: Finding | Alias) -> Accepted:
        span = finding.span
        lines = lines_of(span.path)[span.line - 1 : max(span.end_line, span.line)]
        if lines and (span.end_line, span.end_column) > (span.line, span.column):
            lines[-1] = lines[-1][: span.end_column - 1]
            lines[0] = lines[0][span.column - 1 :]
        code = b" ".join(token for line in lines for token in _TOKEN.findall(line.removesuffix(b"\\")))
        return Accepted(span.path, span.function, finding.rule, code.decode(errors="replace"), finding.severity)

    return [record(finding) for finding in findings]


def identities(findings: Sequence[Finding], read: Reader) -> list[str]:
    """Gives each finding a distinct id that survives moved lines, reformatting, comments and another checkout.

    A merged finding is identified by its first place. To identify each copy, call `engine.merge.split_copies` first.
    """
    essences = [record.essence for record in records(findings, read)]
    seen: Counter[tuple[str, ...]] = Counter()
    result = [""] * len(findings)
    for index in sorted(range(len(findings)), key=lambda index: findings[index].span):
        seen[essences[index]] += 1
        result[index] = (
            f"{hashlib.sha256(json.dumps(essences[index]).encode()).hexdigest()[:16]}:{seen[essences[index]]}"
        )
    return result


def match(
    current: Sequence[Accepted], baseline: Sequence[Accepted], is_checked: Callable[[str], bool]
) -> tuple[dict[int, Accepted], list[Accepted]]:
    """Returns the entry that accepts each position in `current`, if any, and the baseline's unused entries.

    An entry accepts one finding of its own severity or a milder one. If the entry's file was not checked, that file
    may have been moved, so a finding in another folder matches too.
    """
    left: dict[tuple[str, ...], list[Accepted]] = {}
    for entry in sorted(baseline, key=lambda known: -SEVERITIES.index(known.severity)):
        left.setdefault(entry.essence, []).append(entry)
    accepted: dict[int, Accepted] = {}
    for moved in (False, True):
        for index, record in enumerate(current):
            for entry in left.get(record.essence, []) if index not in accepted else ():
                is_there = not is_checked(entry.path) if moved else entry.path == record.path
                if is_there and SEVERITIES.index(entry.severity) <= SEVERITIES.index(record.severity):
                    left[record.essence].remove(entry)
                    accepted[index] = entry
                    break
    return accepted, sorted(entry for entries in left.values() for entry in entries)


def load(path: str) -> Baseline:
    try:
        document = json.loads(Path(path).read_bytes())
        version = msgspec.convert(document, _Versioned).version
        if version != VERSION:
            raise SfpuLintError(f"{path}: this baseline has version {version}; this sfpu-lint reads version {VERSION}")
        stored, folder = msgspec.convert(document, Baseline), _folder_of(path)
        resolve = cache(lambda relative: os.path.realpath(folder / relative))
        return Baseline(_change_paths(stored.accepted, resolve), _change_paths(stored.covered, resolve))
    except FileNotFoundError:
        raise SfpuLintError(f"{path}: no such baseline; make it with --write-baseline") from None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise SfpuLintError(f"{path}: not an sfpu-lint baseline: {error}") from None


def load_if_present(path: str) -> Baseline:
    """Call this before saving. It refuses a file that is not a baseline, which then cannot be overwritten."""
    return load(path) if Path(path).exists() and Path(path).stat().st_size else Baseline([])


def save(path: str, baseline: Baseline) -> None:
    """Writes one entry on each line, sorted, so that a change reads well in a review."""
    folder = _folder_of(path)

    def write_list(entries: list[_Record]) -> str:
        relative = _change_paths(entries, lambda absolute: Path(os.path.relpath(absolute, folder)).as_posix())
        return ",".join(f"\n    {json.dumps(msgspec.structs.asdict(entry))}" for entry in sorted(relative))

    lists = f'"accepted": [{write_list(baseline.accepted)}\n  ],\n  "covered": [{write_list(baseline.covered)}\n  ]'
    atomic.write(path, f'{{\n  "version": {VERSION},\n  {lists}\n}}\n'.encode())


def _change_paths(entries: list[_Record], change: Callable[[str], str]) -> list[_Record]:
    return [msgspec.structs.replace(entry, path=change(entry.path)) for entry in entries]


def _folder_of(path: str) -> Path:
    return Path(path).resolve().parent
