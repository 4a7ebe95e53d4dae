"""Source lines for display."""

import unicodedata
from functools import lru_cache
from pathlib import Path

from sfpu_lint.graph import Span

TAB = 4


@lru_cache(maxsize=64)
def _lines(path: str) -> list[bytes]:
    try:
        return Path(path).read_bytes().splitlines()
    except OSError:
        return []


def raw_line(span: Span) -> bytes:
    lines = _lines(span.path)
    return lines[span.line - 1] if 0 < span.line <= len(lines) else b""


def source_line(span: Span) -> str:
    return _decoded(raw_line(span))


def underline(span: Span) -> str:
    """Carets under the span, which go to the end of the line if the span goes further."""
    line = raw_line(span)
    start = len(_decoded(line[: span.column - 1], strip=False))
    end = len(_decoded(line[: span.end_column - 1] if span.end_line == span.line else line))
    return " " * start + "^" * max(end - start, 1)


def printable(text: str) -> str:
    """Control characters would act on a terminal instead of being shown."""
    return "".join("\ufffd" if unicodedata.category(it) in ("Cc", "Cs", "Cf", "Zl", "Zp") else it for it in text)


def _decoded(line: bytes, strip: bool = True) -> str:
    text = printable(line.decode("utf-8-sig", errors="replace").expandtabs(TAB))
    return text.rstrip() if strip else text
