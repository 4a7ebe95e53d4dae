"""Parses one file as plain C++ against our own declarations, and knows which functions an error may have damaged."""

import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from sfpu_lint.errors import SfpuLintError
from sfpu_lint.frontend import scan
from sfpu_lint.frontend.clang import Cursor, Diagnostic, Kind, TranslationUnit
from sfpu_lint.frontend.clang.virtual_files import find_detached
from sfpu_lint.frontend.options import Options, write_defines
from sfpu_lint.scalar.candidates import is_cuda, is_sycl
from sfpu_lint.scalar.missing import Declarations

INCLUDE = str(Path(__file__).parent / "include")
MISSING = "/sfpu-lint/missing.h"
FLAGS = "-x c++ -std=gnu++20 -nostdinc -ferror-limit=0 -fno-spell-checking -Wno-everything -Drestrict=__restrict"
MAX_PARSES = 6
# A launch's configuration, and an execution space after a lambda's captures.
_NOT_CXX = re.compile(rb"<<<.*?>>>|(?<=\])(?:\s*__(?:device|host)__)+", re.DOTALL)
_NOT_FOUND = re.compile(r"'(.*)' file not found")
_OWN_HALF = re.compile(rb"\b(?:struct|class|using)\s+(?:__)?half\s*[{=]|\btypedef\b[^;]*\b(?:__)?half\s*;")
_EXPLICIT_INSTANCE = re.compile(
    rb"^template\s+(?!<|class\b|struct\b)[^;{}(]*?(\w+\s*<[^;{}(]*>)\s*\([^;{}]*;", re.MULTILINE
)
_PTX_REGISTER = re.compile(rb'(?<=["=+])[fdhl](?="\s*\()')
_HARMLESS = "invalid value '0'"  # of `#pragma unroll`


def is_library(path: str) -> bool:
    return path.startswith(INCLUDE)


class Parsed:
    """Its cursors last until it is closed."""

    def __init__(self, path: str, options: Options) -> None:
        self.path = path
        self._overlay = dict(options.overlay)
        self._code: dict[str, bytes] = {}
        self._overlay[path] = _rewrite_for_clang(scan.read(path, options.overlay))
        self._patched = {path}
        self._folders = [*options.include_dirs]
        self.absent: list[str] = []  # where a header was looked for in vain
        arguments = [*FLAGS.split(), *self._dialect()]
        declarations = Declarations()
        for turn in range(MAX_PARSES):
            # The user's macros come after our declarations, whose plain names they might replace.
            self._overlay[MISSING] = bytes(declarations) + write_defines(options.defines)
            folders = (f"-I{folder}" for folder in self._folders)
            self.unit = TranslationUnit(
                path,
                [*arguments, *folders, "-include", MISSING],
                self._overlay,
                detached=find_detached(options.overlay),
            )
            errors = [error for error in self.unit.errors if not error.message.startswith(_HARMLESS)]
            self.errors = [error for error in errors if not _NOT_FOUND.match(error.message)]
            if turn == MAX_PARSES - 1:
                break
            if not (self._find_headers(errors) or self._repair(declarations)):
                break
            self.unit.close()

    def _dialect(self) -> list[str]:
        code = self.code(self.path)
        cuda = is_cuda(self.path, code)
        headers = [
            "std",
            *["cuda"] * cuda,
            *["sycl"] * (is_sycl(code) and not re.search(rb"namespace\s+sycl\s*\{", code)),
        ]
        flags = ["--target=x86_64-unknown-linux"]
        if _OWN_HALF.search(code):
            flags.append("-DSFPU_LINT_OWN_HALF")
        return flags + [flag for header in headers for flag in ("-include", f"{INCLUDE}/scalar_{header}.h")]

    def _find_headers(self, errors: list[Diagnostic]) -> bool:
        """Looks where projects keep their headers: in a folder above the file, or in its `include` or `src`."""
        known = len(self._folders)
        parents = list(Path(self.path).absolute().parents)[:4]
        for error in errors:
            if not (match := _NOT_FOUND.match(error.message)) or self.code_at(error) == b"<":
                continue
            folders = [
                parent / below for parent in parents if parent != parent.parent for below in ("", "include", "src")
            ]
            found = next((str(folder) for folder in folders if (folder / match[1]).is_file()), None)
            if found is None:
                self.absent.append(str(Path(error.position.path).parent / match[1]))
            elif found not in self._folders:
                self._folders.append(found)
        return len(self._folders) > known

    def _repair(self, declarations: Declarations) -> bool:
        """Whether another parse would lose less."""
        errors = [
            error for error in self.errors if not is_library(error.position.path) and error.position.path != MISSING
        ]
        changed = declarations.learn(errors, self.code)
        for path in {error.position.path for error in errors if self.code(error.position.path)}:
            old = scan.read(path, self._overlay)
            blanks = {
                span
                for error in self.errors_in(path)
                for span in declarations.template_arguments(error, self.code(path))
            }
            new = _blank_spans(old, blanks)
            new = new if path in self._patched else _rewrite_for_clang(new)
            self._patched.add(path)
            if new != old:
                self._overlay[path], changed = new, True
                del self._code[path]
        return changed

    def code(self, path: str) -> bytes:
        if path not in self._code:
            try:
                self._code[path] = scan.code_of(scan.read(path, self._overlay))
            except SfpuLintError:
                self._code[path] = b""
        return self._code[path]

    def code_at(self, error: Diagnostic) -> bytes:
        return self.code(error.position.path)[error.position.offset : error.position.offset + 1]

    def errors_in(self, path: str) -> list[Diagnostic]:
        return [error for error in self.errors if error.position.path == path]

    def faults_in(self, definition: Cursor) -> list[Diagnostic]:
        start, end = definition.extent
        return [error for error in self.errors_in(start.path) if start.offset <= error.position.offset <= end.offset]

    def invalid_uses(self, definition: Cursor) -> list[Diagnostic]:
        """A statement that uses a declaration with an error in it can vanish without an error of its own."""
        start, end = definition.extent
        names = scan.words(self.code(start.path)[start.offset : end.offset]) if self._invalid else set()
        return [self._invalid[name] for name in sorted(names & self._invalid.keys())]

    @cached_property
    def _invalid(self) -> dict[str, Diagnostic]:
        found = {}
        for error in self.errors:
            around: Cursor | None = self.unit.cursor_at(error.position.path, error.position.offset)
            while around and around.kind in (Kind.PARAMETER, Kind.FIELD):
                around = around.parent
            if around and around.is_invalid and (around.kind != Kind.VAR or around.has_global_storage):
                found[around.spelling] = error
        return found

    @property
    def files(self) -> list[str]:
        """Those that the result depends on, some of them by their absence."""
        return [*(path for path in self.unit.files if path != MISSING), *dict.fromkeys(self.absent)]

    def __enter__(self) -> "Parsed":
        return self

    def __exit__(self, *_: object) -> None:
        self.unit.close()


def _blank_spans(content: bytes, spans: Iterable[tuple[int, int]]) -> bytes:
    result = bytearray(content)
    for start, end in spans:
        result[start:end] = re.sub(rb"[^\r\n]", b" ", content[start:end])
    return bytes(result)


def _rewrite_for_clang(content: bytes) -> bytes:
    """Makes each kernel launch a call, and each explicit instantiation, which libclang hides, a use. Lines stay put."""
    code = scan.code_of(content)
    result = bytearray(
        _blank_spans(_PTX_REGISTER.sub(b"r", content), (match.span() for match in _NOT_CXX.finditer(code)))
    )
    for instance in reversed(list(_EXPLICIT_INSTANCE.finditer(code))):
        use = b" constexpr auto sfpu_lint_%d = &%s;" % (instance.start(), b" ".join(instance[1].split()))
        result[instance.end() : instance.end()] = use
    return bytes(result)
