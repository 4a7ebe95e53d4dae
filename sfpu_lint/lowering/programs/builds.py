"""Compiles one program with some macros and arguments, and traces it."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from sfpu_lint.errors import UnsupportedError
from sfpu_lint.frontend import scan
from sfpu_lint.frontend.clang import Cursor, Diagnostic
from sfpu_lint.frontend.clang.parser import (
    DRIVER,
    Environment,
    Parsed,
    define_line,
    describe,
    include_line,
    missing_header,
    parser_for,
)
from sfpu_lint.frontend.compute import choices
from sfpu_lint.frontend.compute.arguments import HEADER, HostArguments
from sfpu_lint.frontend.compute.host import ProgramHost, ProgramTrace
from sfpu_lint.frontend.compute.mains import MAINS
from sfpu_lint.frontend.discovery.switches import macro_settings
from sfpu_lint.frontend.sfpi.headers import is_ours
from sfpu_lint.ir.program import DstLayout
from sfpu_lint.lowering.source import Source

WIDTH, SYNC = "DST_ACCUM_MODE", "DST_SYNC_MODE"
_THREADS = ("TRISC_PACK", "TRISC_UNPACK")
_SHARES_API = "SFPU_LINT_SHARES_API"
_BUILD_SETTINGS = (WIDTH, SYNC, "APPROX")  # The prelude needs them.
_ARGUMENT_MACROS = ("KERNEL_COMPILE_TIME_ARGS", "KERNEL_COMPILE_TIME_ARG_MAP")
# The compute API's reductions take these as their default template arguments.
_REDUCTION = {
    "REDUCE_OP": ("PoolType::SUM", "PoolType::MAX"),
    "REDUCE_DIM": ("ReduceDim::REDUCE_ROW", "ReduceDim::REDUCE_COL"),
}
_UNKNOWN_NAME = re.compile(
    r"(?:use of undeclared identifier|unknown type name|no member named) '([A-Z][A-Z\d]*_[A-Z\d_]+|[A-Z]{3,}\d*)'"
)
_NEEDS_CONSTANT = re.compile(r"constant expression|explicitly-specified argument")


class MissingMacrosError(UnsupportedError):
    def __init__(self, names: list[str]) -> None:
        self.names = names
        flags = " ".join(f"-D{name}=..." for name in names)
        self.advice = (
            f"the host's {'macro' if len(names) == 1 else 'macros'} {', '.join(names)}; "
            f"pass {flags}, or list them in `defines` of a [[program]] table in sfpu-lint.toml"
        )
        super().__init__(f"it needs {self.advice}")


class Builds:
    """Holds the last build, since a new parse ends the life of the one before."""

    def __init__(
        self, environment: Environment, path: str, overlay: Mapping[str, bytes], given: Mapping[str, int]
    ) -> None:
        kept = tuple(define for define in environment.defines if _name_of(define) not in _ARGUMENT_MACROS)
        tree = environment.tree
        # A user's program is compiled with just its own headers, whose names may be those of others in the API.
        shared = (_SHARES_API,) if tree and Path(path).is_relative_to(tree.root) else ()
        self._environment = environment._replace(defines=(*kept, *_THREADS, *shared))
        self.path, self.overlay, self.given = path, overlay, given
        self.files: dict[str, None] = {}
        reached = parser_for(self._environment).read_behind([include_line(path)], overlay)
        vendor = (str(tree.llk), str(tree.metal or tree.llk)) if tree else ()
        others = {name: text for name, text in reached.items() if not (name.startswith(vendor) or is_ours(name))}
        self.contents = {path: scan.read(path, overlay), **others}
        self.files_met = set(self.contents)  # and those with an error, or with a function that a run came to
        self.arguments = HostArguments(self.contents)
        self._included: dict[tuple[str, ...], list[str]] = {}
        self._key: object = None
        self._host: ProgramHost
        self._main: Cursor | UnsupportedError
        self._head: list[str] = []
        self._arguments_set: tuple[str, ...] = ()
        self.source: Source

    def list_macro_switches(self, macros: tuple[str, ...]) -> tuple[list[str], list[str]]:
        """The settings that the program's own file tests, and the unset macros that it tests and then runs as code."""
        code = scan.code_of(self.contents[self.path])
        defined = {name for content in self.contents.values() for name, _ in scan.macros(content)}
        own = {name for name, _ in scan.macros(code)}
        settings = macro_settings(code, {*map(_name_of, (*self._environment.defines, *macros)), *(defined - own)})
        as_code = {_name_of(setting) for setting in settings} & scan.words(scan.without_directives(code)) - own
        return [setting for setting in settings if _name_of(setting) not in as_code], sorted(as_code)

    def list_choices(self, names: list[str], macros: tuple[str, ...]) -> dict[str, Sequence[str]]:
        """The values of the macros that the last build lacked. Empty unless each is a flag or an enumerator."""
        given = set(map(_name_of, (*self._environment.defines, *macros)))
        known = {name: values for name, values in _REDUCTION.items() if _REDUCTION.keys() & names and name not in given}
        scopes = choices.read_scopes(names, self.source.parsed.unit.errors)
        others = [name for name in names if name not in known and name not in scopes]
        types = self._find_types(others, (*macros, *(f"{name}={known[name][0]}" for name in known))) if others else {}
        if others and not types:
            return {}
        found = {name: self._list_values(type, name in scopes) for name, type in sorted((scopes | types).items())}
        return {**known, **found} if all(found.values()) else {}

    def _find_types(self, names: list[str], macros: tuple[str, ...]) -> dict[str, str]:
        """Of all these macros and any that their absence hid, or of none."""
        code = scan.code_of(b"\n".join(self.contents.values()))
        if not all(choices.may_be_value(name, code) for name in names):
            return {}
        self._key = None
        self._build((*macros, *choices.write_probes(names)), self._arguments_set)
        types = choices.read_probes(names, self.source.parsed.unit.errors)
        if len(types) == len(names):
            return types
        hidden = set(self._main.names) - set(names) if isinstance(self._main, MissingMacrosError) else ()
        return self._find_types([*names, *sorted(hidden)], macros) if hidden else {}

    def _list_values(self, type: str, is_scoped: bool) -> list[str]:
        if type == "bool":
            return ["0", "1"]
        self._key = None
        lines = [
            *map(define_line, self.source.macros),
            *map(include_line, self.source.includes),
            f"auto wanted = {type}();",
        ]
        parsed = parser_for(self.source.environment).parse(lines, self.overlay)
        names = choices.list_enumerators(parsed.unit.cursor_on(DRIVER, len(lines) + 2))
        return names if is_scoped else [f"{type}::{name}" for name in names]

    def read_layout(self, macros: tuple[str, ...]) -> DstLayout:
        stated = {name: value for name, _, value in (d.partition("=") for d in (*self._environment.defines, *macros))}
        is_32bit = stated[WIDTH] not in ("0", "false") if WIDTH in stated else None
        return DstLayout(is_32bit, "Full" in stated[SYNC] if SYNC in stated else None)

    def trace(self, macros: tuple[str, ...], values: Mapping[str, int]) -> ProgramTrace:
        """Raises if the entry point does not compile."""
        key = macros, self.arguments.write_macros(values)
        if key != self._key:
            self._build(macros, key[1])
            errors = self.source.parsed.errors
            if (
                any(_NEEDS_CONSTANT.search(error.message) for error in errors)
                and self.arguments.make_all_compile_time()
            ):
                return self.trace(macros, values)
            self._key = key
        if isinstance(self._main, UnsupportedError):
            raise self._main
        return self._run(self._host, self._main, values)

    def parse_beside(self, header: str, line: str, wanted: str) -> Parsed:
        """Compiles a line that uses a header of the compute API, with the macros of the last build."""
        self._key = None
        lines = [*self._head, include_line(header), line]
        parsed = parser_for(self.source.environment).parse(lines, self.overlay, [wanted])
        self.files_met |= parsed.faulty_files
        return parsed

    def trace_line(self, parsed: Parsed) -> ProgramTrace | None:
        """Of the function that `parse_beside` was given. None if it does not compile."""
        line = len(self._head) + 4
        if line in parsed.rejected:
            return None
        host = ProgramHost(self.source.environment, parsed, self.arguments, ())
        return self._run(host, parsed.unit.cursor_on(DRIVER, line), {})

    def _run(self, host: ProgramHost, main: Cursor, values: Mapping[str, int]) -> ProgramTrace:
        trace = host.trace_main(main, values)
        self.files_met.update(function.path for function in host.program.functions.values())
        return trace

    def _build(self, macros: tuple[str, ...], arguments: tuple[str, ...]) -> None:
        parser = parser_for(self._environment)
        own = (f"{name}={text.strip().decode(errors='replace')}" for name, text in self._list_leading_macros())
        early = tuple(
            macro
            for macro in (*macros, *own)
            if _name_of(macro) in _BUILD_SETTINGS or _name_of(macro) in parser.prelude_conditions
        )
        environment = self._environment._replace(defines=(*self._environment.defines, *early))
        # Listing the included files takes as long as a parse, and the arguments do not change them.
        files = self._included.get(macros)
        self.source = Source(environment, self.path, self.overlay, [HEADER], (*macros, *arguments), files)
        parsed, self._head = self.source.parsed, list(map(define_line, macros))
        self._included[macros], self._arguments_set = parsed.files, arguments
        self.files |= dict.fromkeys(path for path in parsed.files if path != DRIVER and not is_ours(path))
        self.files_met |= parsed.faulty_files
        self._host = ProgramHost(environment, parsed, self.arguments, self.given)
        self._main = self._find_main(parsed)

    def _list_leading_macros(self) -> list[tuple[str, bytes]]:
        """Those that the program defines before it includes anything, and that the prelude must so see too."""
        code = scan.code_of(self.contents[self.path])
        return scan.macros(re.split(rb"#\s*(?:include|if)", code, maxsplit=1)[0])

    def _find_main(self, parsed: Parsed) -> Cursor | UnsupportedError:
        main = next((cursor for cursor in self.source.outline.cursors if cursor.spelling in MAINS), None)
        if absent := next(filter(missing_header, parsed.errors), None):
            return UnsupportedError(describe(absent))
        # A macro that is used inside one of the API's templates is missed there, and not in the program.
        own = (error for error in parsed.unit.errors if self._is_programs(error.position.path) or self._is_asked(error))
        if names := {match[1] for error in own if (match := _UNKNOWN_NAME.match(error.message))}:
            return MissingMacrosError(sorted({part for name in names for part in self._find_unexpanded(name)}))
        if parsed.fatal:
            return UnsupportedError(describe(parsed.fatal))
        if main is None:
            return UnsupportedError(
                f"{Path(self.path).name} defines its entry point only under a macro; pass it with -D"
            )
        return UnsupportedError(fault) if (fault := parsed.fault_in(main)) else main

    def _find_unexpanded(self, name: str) -> list[str]:
        """A name that `##` made has the name of any macro in it that was not defined in time."""
        code = scan.code_of(b"\n".join(self.contents.values()))
        words = scan.words(code)
        unset = words - {macro for macro, _ in scan.macros(code)}
        inside = [
            word for word in unset if "_" in word.strip("_") and f"_{word.strip('_')}_" in name and word.isupper()
        ]
        return [name] if name in words else [word for word in inside if word == word.strip("_")] or [name]

    def _is_programs(self, path: str) -> bool:
        return path in self.contents

    def _is_asked(self, error: Diagnostic) -> bool:
        return any(note.position.path == self.path for note in error.notes)


def _name_of(define: str) -> str:
    return re.split(r"[=(]", define, maxsplit=1)[0]
