"""Parses kernels for one architecture of one tree, and knows which functions an error may have damaged.

clang drops code after an error and leaves no trace in the tree, so damage is found from the diagnostics.
"""

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

from sfpu_lint.frontend import scan
from sfpu_lint.frontend.clang import Cursor, Diagnostic, Kind, TranslationUnit, named_arguments
from sfpu_lint.frontend.clang.pruning import Headers, drop_reached
from sfpu_lint.frontend.clang.releases import add_release_advice
from sfpu_lint.frontend.clang.virtual_files import find_detached
from sfpu_lint.frontend.options import write_defines
from sfpu_lint.frontend.sfpi.headers import INCLUDE, USER_MACROS, generated
from sfpu_lint.frontend.tree import Tree, is_vendor_kernel
from sfpu_lint.ir.target import BLACKHOLE, NEWEST_SFPI, QUASAR, WORMHOLE, Target

DRIVER = f"{INCLUDE}/driver.cpp"
FLAGS = (
    "-x c++ -std=c++20 --target=riscv32-unknown-elf -nostdinc -ffreestanding"
    " -ferror-limit=0 -fno-spell-checking -w -fpch-instantiate-templates"
)
NAMESPACES = "namespace ckernel::sfpu {} using namespace sfpi; using namespace ckernel; using namespace ckernel::sfpu;"
FUNCTIONS = (Kind.FUNCTION, Kind.FUNCTION_TEMPLATE, Kind.METHOD, Kind.CONSTRUCTOR, Kind.CONVERSION)
_ARCH_MACROS = {
    WORMHOLE: ("ARCH_WORMHOLE", "__riscv_xtttensixwh"),
    BLACKHOLE: ("ARCH_BLACKHOLE", "__riscv_xtttensixbh"),
    QUASAR: ("ARCH_QUASAR", "__riscv_xtttensixqsr"),
}
_SCOPES = (Kind.NAMESPACE, Kind.LINKAGE_SPEC, Kind.STRUCT, Kind.CLASS, Kind.CLASS_TEMPLATE)
_BUILD_MACROS = ("COMPILE_FOR_TRISC=1", "TRISC_MATH", "UCK_CHLKC_MATH", "TENSIX_FIRMWARE", "KERNEL_BUILD")
# Attributes in places where only GCC takes them: after a lambda's captures, and on a template parameter.
_GCC_ONLY = re.compile(rb"(?<=\])\s*__attribute__\s*\(\(\w+\)\)(?=\s*\()|\[\[maybe_unused\]\]")
# clang rejects `#pragma GCC unroll 0` but keeps the loop.
_HARMLESS = re.compile(r"invalid value '0'; must be positive|invalid (in|out)put constraint|unknown register name")
_DECLARED = re.compile(rb"void (\w+)\(\);")
_MISSING = re.compile(r"'(.*)' file not found")
_UNDECLARED = re.compile(r"use of undeclared identifier '(\w+)'")


class Environment(NamedTuple):
    tree: Tree | None
    arch: str
    defines: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()

    @property
    def target(self) -> Target:
        return Target(self.arch, self.tree.sfpi if self.tree else NEWEST_SFPI)


class Parsed:
    """One parse. It and its cursors last until the next parse in the same environment."""

    def __init__(
        self,
        unit: TranslationUnit,
        errors: list[Diagnostic],
        overlay: Mapping[str, bytes],
        is_background: Callable[[str], bool],
    ) -> None:
        """The background is the firmware and the prelude. An error there counts only against its own function."""
        self.unit = unit
        self.overlay = overlay
        self.is_background = is_background
        self.included: list[str] = []
        self.errors: list[Diagnostic] = []  # outside the firmware, and not the fault of a generated call
        self.rejected: dict[int, Diagnostic] = {}  # by line of the driver
        self.fatal: Diagnostic | None = None
        self.faulty_files = {part.position.path for error in errors for part in (error, *error.notes)}
        self._damaged: dict[str, list[tuple[int, Diagnostic]]] = {}
        self._invalid_names: dict[str, Diagnostic] = {}
        for error in errors:
            self._record_error(error, ours=not is_background(error.position.path))

    def _record_error(self, error: Diagnostic, ours: bool) -> None:
        causes = [error, *(note for note in error.notes if note.message.startswith(("in instantiation", "while ")))]
        if line := next((cause.position.line for cause in causes if cause.position.path == DRIVER), None):
            self.rejected.setdefault(line, error)
            return
        for cause in causes:
            self._damaged.setdefault(cause.position.path, []).append((cause.position.offset, error))
        if not ours:
            return
        self.errors.append(error)
        around: Cursor | None = self.unit.cursor_at(error.position.path, error.position.offset)
        if around and around.kind == Kind.OVERLOADED_DECL_REF and (name := undeclared_name(error)):
            # For an unknown function's name libclang gives no parent. It does for the call around the name.
            around = self.unit.cursor_at(error.position.path, error.position.offset + len(name) + 1)
        while around and around.kind not in (*FUNCTIONS, Kind.VAR, Kind.STRUCT, Kind.CLASS, Kind.ENUM, Kind.NAMESPACE):
            around = around.parent
        ends_the_parse = error.message.startswith("bracket nesting level exceeded")
        if ends_the_parse or missing_header(error) or around is None or around.kind == Kind.NAMESPACE:
            self.fatal = self.fatal or error
        elif (
            around.has_global_storage if around.kind == Kind.VAR else around.is_invalid or around.kind not in FUNCTIONS
        ):
            # Statements that use an invalid declaration vanish without a further error.
            self._invalid_names[around.spelling] = error

    @cached_property
    def files(self) -> list[str]:
        return [*self.included, *self.unit.files]

    def fault_in(self, definition: Cursor) -> str | None:
        """Describes an error that may have removed code from this function."""
        start, end = definition.extent
        error = next(
            (error for offset, error in self._damaged.get(start.path, ()) if start.offset <= offset <= end.offset), None
        )
        if error is None and self._invalid_names:
            names = scan.words(scan.code_of(os.fsencode(definition.text))) & self._invalid_names.keys()
            error = self._invalid_names[min(names)] if names else None
        return error and describe(error)

    def procedures(self, path: str) -> list[Cursor]:
        """The free functions and function templates with no result that a file defines.

        The text only says where to look, which saves walking the whole unit. clang says what is there.
        """
        found = (self.unit.cursor_at(path, offset) for _, offset in scan.procedures(self.code(path)))
        functions = {cursor.identity: cursor for cursor in found if cursor.kind in FUNCTIONS[:2]}
        return [cursor for cursor in functions.values() if cursor.is_definition and cursor.position.path == path]

    def definitions_around(self, path: str, offsets: Iterable[int]) -> list[Cursor]:
        """The outermost functions, or variables with a lambda, around these ascending offsets of a file."""
        found: list[Cursor] = []
        done = -1
        for offset in offsets:
            if offset > done and (definition := self._definition_at(path, offset)):
                found.append(definition)
                done = definition.extent[1].offset
        return found

    def all_functions(self, path: str) -> list[Cursor]:
        """The functions that a file defines, even through macros. This is slow: it walks the whole unit."""
        found, scopes = [], [self.unit.cursor]
        while scopes:
            members = [member for member in scopes.pop().children if member.position.path == path]
            scopes += [member for member in members if member.kind in _SCOPES]
            found += [member for member in members if member.kind in FUNCTIONS and member.is_definition]
        return found

    def _definition_at(self, path: str, offset: int) -> Cursor | None:
        cursor: Cursor | None = self.unit.cursor_at(path, offset)
        outermost = None
        while cursor:
            outermost = cursor if cursor.kind in (*FUNCTIONS, Kind.DESTRUCTOR, Kind.VAR, Kind.FIELD) else outermost
            cursor = cursor.parent
        return outermost if outermost and outermost.is_definition and outermost.position.path == path else None

    def code(self, path: str) -> bytes:
        return scan.code_of(scan.read(path, self.overlay))


def missing_header(error: Diagnostic) -> str | None:
    return match[1] if (match := _MISSING.match(error.message)) else None


def undeclared_name(error: Diagnostic) -> str | None:
    return match[1] if (match := _UNDECLARED.match(error.message)) else None


def describe(error: Diagnostic) -> str:
    if error.advice:
        return f"{error}; {error.advice}"
    if missing_header(error):
        return f"{error}; pass its folder with -I, or set TT_METAL_HOME to a tt-metal tree, or install ttnn"
    if (name := undeclared_name(error)) and name.isupper() and not name.startswith("TT"):
        return f"{error}; if the host program defines it, pass -D{name}=VALUE"
    return error.message if error.position.path == DRIVER else str(error)


class Parser:
    """Keeps the prelude compiled between parses."""

    def __init__(self, environment: Environment) -> None:
        tree, arch, defines, include_dirs = environment
        self.tree = tree
        major, minor = environment.target.sfpi
        macros = (*_ARCH_MACROS[arch], *_BUILD_MACROS, f"SFPU_LINT_SFPI={major * 100 + minor}")
        folders = (INCLUDE, *include_dirs, *(tree.include_dirs(arch) if tree else ()))
        self.arguments = [*FLAGS.split(), *(f"-D{macro}" for macro in macros), *(f"-I{folder}" for folder in folders)]
        self._prelude = f"#include <sfpu_lint_{'tree' if tree else 'alone'}.h>\n;"
        self._generated = {**generated(arch), USER_MACROS: write_defines(defines)}
        self._unit: TranslationUnit | None = None
        self._basis: dict[str, bytes] = {}  # the part of the overlay that `_unit` was made with
        self._spare: tuple[dict[str, bytes], TranslationUnit | None] = ({}, None)  # the same for another revision
        self._needs_patch: set[str] = set()
        self._prelude_files: set[str] = set()
        self._headers = tree and Headers(list(map(str, folders)), tree.root, self._prelude_files)
        self.prelude_kernels: list[str] = []
        self._is_for_programs = "TRISC_PACK" in defines
        self._awaited: set[str] = set()  # the functions that a program's prelude calls, and later headers define
        self.prelude_conditions: set[str] = set()  # the words in a program's prelude's `#if`s

    def parse(self, lines: Iterable[str], overlay: Mapping[str, bytes], wanted: Iterable[str] = ()) -> Parsed:
        """The first of `lines` is line 3 of the driver.

        A function of the vendor's keeps its body only if those lines or the `wanted` names lead to it.
        """
        lines = list(lines)
        source = os.fsencode("\n".join([self._prelude, *lines, ""]))
        self._start(overlay)
        if self._unit and self._unit.has_slowed:
            self._unit.close()
            self._unit = None
            self._start(overlay)
        wanted = {*wanted, *self._awaited}
        seen = {**overlay, **self._headers.prune(source, overlay, wanted)} if self._headers else overlay
        seen = {**seen, **_patch_files(self._needs_patch, seen)}
        unit, errors = self._parse(source, seen)
        suspects = {error.position.path for error in errors if error.message.startswith(("expected", "an attribute"))}
        if patched := _patch_files(suspects, seen):
            self._needs_patch.update(patched)
            seen = {**seen, **patched}
            unit, errors = self._parse(source, seen)
        if self.tree and (named := named_arguments.declarations(errors, overlay)):
            unit, errors = self._parse(source.replace(b";", b";" + named, 1), seen)
        if self.tree and self.tree.api_folders:
            errors = [add_release_advice(error, self.tree) for error in errors]
        parsed = Parsed(unit, errors, overlay, self._is_background)
        # With a precompiled prelude, libclang does not list what the driver itself includes.
        parsed.included = [line.removeprefix("#include ")[1:-1] for line in lines if line.startswith("#include ")]
        return parsed

    def _is_background(self, path: str) -> bool:
        return path in self.prelude_kernels or bool(self.tree and self.tree.is_firmware(path))

    def prelude_mentions(self, macro: str, overlay: Mapping[str, bytes]) -> bool:
        return any(
            macro.encode() in scan.read(path, overlay) for path in self.prelude_kernels if scan.exists(path, overlay)
        )

    def kernels_behind(self, lines: Iterable[str], overlay: Mapping[str, bytes]) -> dict[str, bytes]:
        """The vendor's kernel headers that these lines may include, other than the prelude's."""
        return {path: content for path, content in self.read_behind(lines, overlay).items() if is_vendor_kernel(path)}

    def read_behind(self, lines: Iterable[str], overlay: Mapping[str, bytes]) -> dict[str, bytes]:
        """The files that these lines may include, other than the prelude's. None are found without a tree."""
        self._start(overlay)
        return self._headers.read_included(os.fsencode("\n".join(lines)), overlay) if self._headers else {}

    def leading_to(
        self, functions: Collection[str], lines: Iterable[str], overlay: Mapping[str, bytes]
    ) -> Callable[[Iterable[str]], bool]:
        """Returns a test of whether some names may lead to any of these functions. In doubt, it says yes."""
        self._start(overlay)
        headers = self._headers
        if headers is None or any(self.prelude_mentions(name, overlay) for name in functions):
            return lambda _: True
        contents = headers.read_included(os.fsencode("\n".join(lines)), overlay)
        present = {name for name in functions if any(name.encode() in content for content in contents.values())}
        unused = headers.find_unused(contents)
        return lambda names: not present <= drop_reached(unused, names).keys()

    def _start(self, overlay: Mapping[str, bytes]) -> None:
        basis = self._find_basis(overlay)
        if basis != self._basis:
            (self._basis, self._unit), self._spare = self._spare, (self._basis, self._unit)
        if basis != self._basis and self._unit:
            self._unit.close()
            self._unit = None
        if self._unit is None:
            files = {**self._generated, **overlay, DRIVER: self._prelude.encode()}
            self._unit = TranslationUnit(DRIVER, self.arguments, files, preamble=True, detached=find_detached(overlay))
            self._prelude_files.update(self._unit.files)
            self.prelude_kernels = sorted(filter(is_vendor_kernel, self._prelude_files))
            self._basis = self._find_basis(overlay)
            if self._is_for_programs:
                self._read_prelude(overlay)

    def _read_prelude(self, overlay: Mapping[str, bytes]) -> None:
        for content in (scan.read(path, overlay) for path in self._prelude_files if scan.exists(path, overlay)):
            self._awaited.update(map(bytes.decode, _DECLARED.findall(content)))
            self.prelude_conditions |= scan.words(b" ".join(scan.CONDITION.findall(content)))

    def _find_basis(self, overlay: Mapping[str, bytes]) -> dict[str, bytes]:
        """What a compiled prelude depends on."""
        return find_detached(overlay) | {path: data for path, data in overlay.items() if path in self._prelude_files}

    def _parse(self, source: bytes, overlay: Mapping[str, bytes]) -> tuple[TranslationUnit, list[Diagnostic]]:
        unit, self._unit = self._unit, None
        assert unit
        unit.reparse({**self._generated, **overlay, DRIVER: source})
        self._unit = unit
        return unit, [error for error in unit.errors if not _HARMLESS.match(error.message)]

    def __del__(self) -> None:
        for unit in filter(None, (self._unit, self._spare[1])):
            unit.close()


def _patch_files(paths: Iterable[str], overlay: Mapping[str, bytes]) -> dict[str, bytes]:
    contents = {path: scan.read(path, overlay) for path in paths if scan.exists(path, overlay)}
    return {path: new for path, old in contents.items() if (new := _blank_gcc_only(old)) != old}


def _blank_gcc_only(content: bytes) -> bytes:
    return _GCC_ONLY.sub(lambda match: re.sub(rb"\S", b" ", match[0]), content)


@lru_cache(maxsize=8)
def parser_for(environment: Environment) -> Parser:
    return Parser(environment)


def include_line(path: str) -> str:
    return f"#include <{path}>" if '"' in path else f'#include "{path}"'


def define_line(setting: str) -> str:
    name, _, value = setting.partition("=")
    return f"#define {name} {value or 1}"
