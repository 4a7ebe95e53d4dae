"""Translation units and their errors."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Array,
    Structure,
    c_char,
    c_char_p,
    c_int,
    c_uint,
    c_ulong,
    c_ushort,
    c_void_p,
    py_object,
    sizeof,
)
from functools import cache
from typing import NamedTuple

from sfpu_lint.errors import SfpuLintError
from sfpu_lint.frontend import scratch
from sfpu_lint.frontend.clang.cursor import Cursor, Position, file_name, position, unit_cursor
from sfpu_lint.frontend.clang.native import Location, String, bind, text
from sfpu_lint.frontend.clang.virtual_files import VirtualFiles
from sfpu_lint.frontend.scan import ABSENT

_ERROR = 3
_SKIP_BODIES = 0x40
# Without this a missing include is fatal: later templates are not instantiated and later errors not reported.
_KEEP_GOING = 0x200
_PREAMBLE = 0x04 | 0x100
_PREAMBLES_IN_MEMORY = 4
# With a preamble in memory, each reparse makes the later ones slower. After this many, compiling it again pays.
_MAX_REPARSES = 70


class Diagnostic(NamedTuple):
    """An error, with its notes (such as "in instantiation of ...")."""

    message: str
    position: Position
    notes: tuple[Diagnostic, ...] = ()
    advice: str = ""

    def __str__(self) -> str:
        return f"{self.position.path}:{self.position.line}: {self.message}"


class _UnsavedFile(Structure):
    _fields_ = (("name", c_char_p), ("contents", c_char_p), ("length", c_ulong))


class TranslationUnit:
    """A parsed file. `overlay` holds contents that replace, or stand in for, files on disk.

    With `preamble`, the directives that open the file are compiled once and reused by every `reparse`.
    `detached` is the part of the overlay that `find_detached` gives. It holds for every `reparse` too.
    """

    def __init__(
        self,
        path: str,
        arguments: Sequence[str],
        overlay: Mapping[str, bytes],
        *,
        preamble: bool = False,
        skip_bodies: bool = False,
        detached: Mapping[str, bytes] | None = None,
    ) -> None:
        self.path = path
        self._reparses_left = math.inf if scratch.folder else _MAX_REPARSES
        self._handle = c_void_p()
        options = _KEEP_GOING | (_PREAMBLE if preamble else 0) | (_SKIP_BODIES if skip_bodies else 0)
        self._files = VirtualFiles(detached or {})
        argv = (c_char_p * (len(arguments) + len(self._files.flags)))(
            *map(os.fsencode, (*arguments, *self._files.flags))
        )
        unsaved = _unsaved(overlay)
        index = _open_index(scratch.folder)
        if _parse(index, os.fsencode(path), argv, len(argv), unsaved, len(unsaved), options, self._handle):
            self._files.close()
            raise SfpuLintError(f"{path}: libclang could not parse this file")

    def reparse(self, overlay: Mapping[str, bytes]) -> None:
        """Invalidates every cursor of this unit."""
        unsaved = _unsaved(overlay)
        self._reparses_left -= 1
        if _reparse(self._handle, len(unsaved), unsaved, 0):
            self.close()
            raise SfpuLintError(f"{self.path}: libclang could not parse this file")

    @property
    def has_slowed(self) -> bool:
        return self._reparses_left <= 0

    def close(self) -> None:
        _dispose_unit(self._handle)
        self._files.close()
        self._handle = c_void_p()

    def __enter__(self) -> TranslationUnit:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def cursor(self) -> Cursor:
        return unit_cursor(self._handle)

    def cursor_at(self, path: str, offset: int) -> Cursor:
        found: Cursor = _cursor_at(
            self._handle, _location_at(self._handle, _file(self._handle, os.fsencode(path)), offset)
        )
        return found

    def cursor_on(self, path: str, line: int) -> Cursor:
        """The declaration that starts this line."""
        found: Cursor = _cursor_at(
            self._handle, _location_on(self._handle, _file(self._handle, os.fsencode(path)), line, 1)
        )
        return found

    @property
    def errors(self) -> list[Diagnostic]:
        found = _diagnostics(self._handle)
        return [_copy(diagnostic) for diagnostic in _members(found) if _severity(diagnostic) >= _ERROR]

    @property
    def files(self) -> list[str]:
        """The main file and everything that it includes."""
        found: list[str] = []
        _inclusions(self._handle, _collect_file, found)
        return list(dict.fromkeys(found))


def _unsaved(overlay: Mapping[str, bytes]) -> Array[_UnsavedFile]:
    files = [_UnsavedFile(os.fsencode(path), data, len(data)) for path, data in overlay.items() if data != ABSENT]
    return (_UnsavedFile * len(files))(*files)


def _members(diagnostics: int | None) -> list[int]:
    return [_diagnostic(diagnostics, index) for index in range(_diagnostic_count(diagnostics))]


def _copy(diagnostic: int) -> Diagnostic:
    notes = tuple(map(_copy, _members(_notes(diagnostic))))
    return Diagnostic(text(_message(diagnostic)), position(_diagnostic_location(diagnostic)), notes)


_FileVisitor = CFUNCTYPE(None, c_void_p, c_void_p, c_uint, py_object)
_collect_file = _FileVisitor(lambda file, _stack, _depth, found: found.append(file_name(file)))


class _IndexOptions(Structure):
    _fields_ = (("size", c_uint), ("priorities", c_char * 2), ("flags", c_ushort), ("paths", c_char_p * 2))


@cache
def _open_index(folder: str | None) -> int:
    """Preambles are quicker in files. Without a folder for those, they stay in memory."""
    flags, paths = (0, (os.fsencode(folder),)) if folder else (_PREAMBLES_IN_MEMORY, ())
    return int(_create_index(_IndexOptions(sizeof(_IndexOptions), b"", flags, paths)))


_create_index = bind("createIndexWithOptions", c_void_p, POINTER(_IndexOptions))
_file = bind("getFile", c_void_p, c_void_p, c_char_p)
_location_at = bind("getLocationForOffset", Location, c_void_p, c_void_p, c_uint)
_location_on = bind("getLocation", Location, c_void_p, c_void_p, c_uint, c_uint)
_cursor_at = bind("getCursor", Cursor, c_void_p, Location)
_parse = bind(
    "parseTranslationUnit2",
    *(c_int, c_void_p, c_char_p, POINTER(c_char_p), c_int, POINTER(_UnsavedFile), c_uint, c_uint, POINTER(c_void_p)),
    is_long=True,
)
_reparse = bind("reparseTranslationUnit", c_int, c_void_p, c_uint, POINTER(_UnsavedFile), c_uint)
_dispose_unit = bind("disposeTranslationUnit", None, c_void_p)
_inclusions = bind("getInclusions", None, c_void_p, _FileVisitor, py_object)
_diagnostics = bind("getDiagnosticSetFromTU", c_void_p, c_void_p)
_diagnostic_count = bind("getNumDiagnosticsInSet", c_uint, c_void_p)
_diagnostic = bind("getDiagnosticInSet", c_void_p, c_void_p, c_uint)
_notes = bind("getChildDiagnostics", c_void_p, c_void_p)
_severity = bind("getDiagnosticSeverity", c_int, c_void_p)
_message = bind("getDiagnosticSpelling", String, c_void_p)
_diagnostic_location = bind("getDiagnosticLocation", Location, c_void_p)
