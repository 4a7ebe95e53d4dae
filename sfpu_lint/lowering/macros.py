"""The settings of the macros under which each entry point is lowered, and what those leave untried."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

from sfpu_lint.frontend import scan
from sfpu_lint.frontend.clang.parser import DRIVER
from sfpu_lint.frontend.discovery.switches import MAX_MACROS, macro_settings, overridable_macros
from sfpu_lint.frontend.tree import is_firmware
from sfpu_lint.lowering.drivers import Drivers
from sfpu_lint.lowering.source import Source

# The vendor's build sets these for some programs, so they are varied wherever the code that ran tests them.
FP32_INPUT = "INP_FLOAT32"
NO_LOAD_MACRO = "DISABLE_SFPLOADMACRO"
MAX_COMBINATIONS = 8  # Beyond that, the macros are set one at a time.

Setting = tuple[str, ...]  # NAME or NAME=VALUE for each macro that is set


class MacroPlan:
    def __init__(self, source: Source, switches: list[str], entries: Iterable[str], drivers: Drivers) -> None:
        """`switches` are the settings that the file itself tests, and `drivers` have run it with none of them."""
        self.rounds: dict[Setting, set[str]] = defaultdict(set)  # the entry points to lower under each setting
        self.untried: dict[str, list[str]] = defaultdict(list)  # by entry point
        elsewhere = list(dict.fromkeys(_tested_elsewhere(source, drivers)))
        inherited = [macro for macro in (FP32_INPUT, NO_LOAD_MACRO) if macro in elsewhere]
        unvaried = sorted(set(elsewhere) - {*inherited, *map(_name, switches), *map(_name, source.macros)})
        defaults = overridable_macros(source.computing_code) - source.given_macros
        for entry in entries:
            self.untried[entry] += [
                f"the macro {name}, which another header tests, was not varied" for name in unvaried
            ]
            if len(set(map(_name, switches))) >= MAX_MACROS:
                self.untried[entry].append(f"at most {MAX_MACROS} of its file's macros were varied")
            if switches or inherited or defaults:
                self._plan(entry, source.code_for(entry), switches, inherited, defaults)

    def _plan(self, entry: str, code: bytes, switches: list[str], inherited: list[str], defaults: set[str]) -> None:
        tested = scan.words(b"\n".join(scan.CONDITION.findall(code)))
        choices: dict[str, list[str]] = defaultdict(list)
        for setting in dict.fromkeys([*(switch for switch in switches if _name(switch) in tested), *inherited]):
            choices[_name(setting)].append(setting)
        used = scan.words(scan.without_directives(code))
        self.untried[entry] += [
            f"only some values of the macro {name} were tried" for name in sorted(used & {*choices, *defaults})
        ]
        settings: Iterable[Setting] = [(setting,) for group in choices.values() for setting in group]
        if math.prod(len(group) + 1 for group in choices.values()) <= MAX_COMBINATIONS:
            combined = (
                tuple(filter(None, picks)) for picks in itertools.product(*(["", *group] for group in choices.values()))
            )
            settings = [*settings, *(setting for setting in combined if len(setting) > 1)]
        elif len(choices) > 1:
            self.untried[entry].append("its macros were set one at a time")
        for macros in settings:
            self.rounds[macros].add(entry)


def _name(setting: str) -> str:
    return setting.partition("=")[0]


def _tested_elsewhere(source: Source, drivers: Drivers) -> Iterator[str]:
    """The unset macros that are tested in a function that ran, or outside functions in its file or a user's header."""
    ran: dict[str, set[str]] = {header: set() for header in source.headers}
    for function in drivers.host.program.functions.values():
        if function.ran and not function.is_library and function.path != DRIVER:
            ran.setdefault(function.path, set()).add(function.name)
    codes = {path: scan.code_of(scan.read(path, source.overlay)) for path in ran}
    defined = {name for path in source.headers for name, _ in scan.macros(codes[path])}
    given = source.given_macros | defined
    called = {function.name for function in drivers.host.program.functions.values()}
    for path, code in codes.items():
        if path in source.headers:
            yield from sorted(overridable_macros(code) - source.given_macros)
        names = {_name(setting) for setting in macro_settings(code, given)}
        # The firmware's other macros switch its own checks and traces.
        names &= {FP32_INPUT, NO_LOAD_MACRO} if is_firmware(path) or path == source.path else names
        for test in scan.CONDITION.finditer(code) if names else ():
            if (found := names & scan.words(test[1])) and _may_matter(code, test.start(1), ran[path], called):
                yield from sorted(found)


def _may_matter(code: bytes, offset: int, ran_here: set[str], called: set[str]) -> bool:
    """Not if the `#if` is in a function that did not run, or only adds functions whose names were never called."""
    if function := scan.function_at(code, offset):
        return function in ran_here
    added = scan.functions_under(code, offset)
    return added is None or not called.isdisjoint(added)
