"""Finds the entry points that the compute API does not reach, by how a file's functions call each other."""

import itertools
import os
import re
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from sfpu_lint.frontend.clang import Kind
from sfpu_lint.frontend.clang.parser import Environment, Parsed
from sfpu_lint.frontend.compute.mains import MAINS
from sfpu_lint.frontend.compute.recorder import SFPU_CODE, Recorder
from sfpu_lint.frontend.compute.survey import nearest_init
from sfpu_lint.frontend.discovery.outline import Outline
from sfpu_lint.frontend.discovery.templates import (
    APPROXIMATE,
    WIDE_DST,
    Parameter,
    Prototype,
    combinations,
    matching,
    prototype,
)
from sfpu_lint.frontend.discovery.variants import template_variants, untried_templates
from sfpu_lint.frontend.tree import is_vendor_kernel
from sfpu_lint.ir.configuration import TABLE, Call, Configuration

MAX_INITS_TRIED = 4
MAX_RIVAL_INITS = 8


def uncallable(outline: Outline, names: Collection[str]) -> Iterator[tuple[str, str]]:
    """Those of the named kernels for which no call can be made up, with the reason."""
    for cursor in (cursor for cursor in outline.cursors if cursor.spelling in names):
        if outline.uses_dst(cursor.spelling):
            for parameter in prototype(cursor).parameters:
                if not (parameter.type or parameter.has_default):
                    yield cursor.spelling, f"nothing calls it, and its parameter '{parameter.name}' is not a number"


def program_configurations(environment: Environment, parsed: Parsed, outline: Outline) -> Iterator[Configuration]:
    """What a whole kernel program does: each SFPU function of its own, after the inits that it ran before."""
    for main in (cursor for cursor in outline.cursors if cursor.spelling in MAINS):
        if SFPU_CODE.search(main.text):
            yield Configuration(Call(main.qualified_name, outline.path), pairing="guess")
            continue
        recorder = Recorder(environment, parsed.fault_in)
        calls = recorder.record(main, []) or []
        parameters = tuple((name, "unsigned long") for name in recorder.fetched)
        inits: list[Call] = []
        for call in calls:
            if outline.is_init(call.name):
                inits.append(call)
            elif not (
                is_vendor_kernel(call.path) and environment.tree and call.path.startswith(str(environment.tree.root))
            ):
                yield Configuration(call, tuple(inits), parameters, faces=recorder.faces_of(call))


def root_configurations(
    outline: Outline,
    covered: set[str],
    only: str | None = None,
    reached: Sequence[Call] = (),
    with_variants: bool = False,
) -> Iterator[Configuration]:
    """For the procedures that nothing calls, or `only` one. Each comes with every init that may be its own."""
    called = outline.called(covered)
    possible = (cursor for cursor in outline.cursors if outline.is_init(cursor.spelling))
    inits = list(filter(_is_callable, (prototype(init) for init in possible if not outline.is_helper(init.spelling))))
    spare = _spare_inits(outline, inits, called)
    for cursor in outline.cursors:
        name = cursor.spelling
        # What the API calls with one vector type, others call with another.
        calls = [call for call in reached if call.name == name]
        generic = calls and any(child.kind == Kind.TEMPLATE_TYPE_PARAMETER for child in cursor.children)
        if name == only or not (
            only or (name in called and not generic) or name in outline.mains or outline.is_init(name)
        ):
            function = prototype(cursor, outline.code)
            if _is_callable(function) and not cursor.spelling.startswith("operator"):
                yield from _configurations(function, inits, {}, spare, with_variants)
        elif calls and _is_callable(function := prototype(cursor)):
            for fixed in _unreached_cases(function, os.fsencode(cursor.text), calls):
                yield from _configurations(function, inits, fixed, spare, with_variants)


def _spare_inits(outline: Outline, inits: list[Prototype], called: set[str]) -> list[Prototype]:
    """Those that nothing calls and that are no kernel's own by name. Any kernel may be meant to run after one."""
    if len(inits) < 2:
        return []
    kernels = (Prototype(name, outline.path, (), ()) for name in outline.mentions if outline.uses_dst(name))
    claimed = [nearest_init(kernel, inits) for kernel in kernels]
    return [init for init in inits if init not in claimed and init.name.rpartition("::")[2] not in called]


def _unreached_cases(function: Prototype, code: bytes, calls: Sequence[Call]) -> Iterator[dict[str, str]]:
    """The enumerators that a function has code for, and that the API never passes."""
    passed = {word for call in calls for word in re.findall(r"\w+", call.function)}
    for parameter in function.template:
        tested = re.findall(rb"if constexpr \(%b == [\w:]*?(\w+)\)" % re.escape(parameter.name).encode(), code)
        cases = {name.decode() for name in tested} - passed
        # Where the API leaves a choice at its default, the code for the others may be in an `else`.
        names = {choice.rpartition(":")[2] for choice in parameter.choices}
        if len(names & passed) == 1 and "DataFormat" not in parameter.choices[0]:
            compared = re.findall(rb"\b%b == [\w:]*?(\w+)\b(?!:)" % re.escape(parameter.name).encode(), code)
            cases |= {name.decode() for name in compared} - passed
        yield from (
            {parameter.name: choice}
            for choice in parameter.choices
            if "::" in choice and choice.rpartition(":")[2] in cases
        )


def with_guessed_inits(outline: Outline, configuration: Configuration) -> list[Configuration]:
    """For a call whose init the compute API does not give."""
    guesses = closest(list(root_configurations(outline, set(), only=configuration.call.name)), configuration.call)
    guesses = [guess for guess in guesses if guess.pairing == "name"] or guesses
    simple = (guess.inits for guess in guesses if not any(init.arguments for init in guess.inits))
    return [configuration, *(replace(configuration, inits=inits) for inits in simple if inits)]


def plain_inits(outline: Outline) -> list[Call]:
    """A file's inits that take no arguments, in accurate mode, for a caller that already includes the file."""
    inits = (prototype(cursor) for cursor in outline.cursors if outline.is_init(cursor.spelling))
    return [
        Call(init.instance(choice), "")
        for init in inits
        if all(parameter.has_default for parameter in init.parameters)
        for choice in matching(init, {}, {"approx": "false"})[:1]
    ]


def closest(configurations: Sequence[Configuration], call: Call) -> list[Configuration]:
    """Those of the one call whose template arguments are most like this one's."""

    def likeness(other: Configuration) -> int:
        ours, theirs = (re.findall(r"[\w:]+", side.function.partition("<")[2]) for side in (call, other.call))
        return sum(a.rpartition(":")[2] == b.rpartition(":")[2] for a, b in zip(ours, theirs, strict=False))

    best = max(configurations, key=likeness, default=None)
    return [option for option in configurations if best and option.call == best.call]


def _namesakes(function: Prototype, init: Prototype) -> bool:
    ours, theirs = (
        set(side.name.rpartition("::")[2].split("_")) - {"", "init", "calculate"} for side in (function, init)
    )
    return ours == theirs


def _is_callable(function: Prototype) -> bool:
    return all(parameter.type or parameter.has_default for parameter in function.parameters)


def _passed(function: Prototype, with_defaults: bool = False) -> list[Parameter]:
    """A parameter with a default is passed too, if that default is known: other values of it are not ruled out."""

    def is_passed(parameter: Parameter) -> bool:
        return not parameter.has_default or (with_defaults and parameter.default is not None)

    return list(itertools.takewhile(is_passed, function.parameters))


def _call(function: Prototype, template: dict[str, str], passed: list[Parameter], among: list[Parameter]) -> Call:
    """In terms of the driver's parameters. A table is made from one number, which all its elements hold."""
    arguments: list[str] = []
    for parameter in passed:
        # Unnamed parameters are equal, and each is its own.
        places = [index for index, known in enumerate(among) if known[:2] == parameter[:2]]
        name = f"p{places[min(passed[: len(arguments)].count(parameter), len(places) - 1)]}"
        arguments.append(f"{TABLE}({name})" if parameter.is_table else name)
    return Call(function.instance(template), function.path, tuple(arguments))


def _configurations(
    function: Prototype, inits: list[Prototype], fixed: dict[str, str], spare: list[Prototype], with_variants: bool
) -> Iterator[Configuration]:
    nearest = nearest_init(function, inits)
    candidates = [nearest] if nearest else []
    candidates += [init for init in inits if init is not nearest][: MAX_RIVAL_INITS - len(candidates)]
    for index, template in enumerate(combinations(function.template, fixed)):
        alternatives = list(_alternatives(function, template, candidates, nearest))
        # The other forms of its own init, and the spare ones.
        names = {init.name for init in (*spare, *candidates[:1])}
        others = [
            option
            for option in alternatives[1:]
            if option.inits and option.inits[0].function.partition("<")[0] in names
        ]
        samples = (*untried_templates(function), *(["only one of its possible inits was tried"] if others else []))
        yield from (replace(option, samples=samples) for option in alternatives)
        if with_variants:
            yield from (replace(option, variant=f"the init {_unqualified(option.inits[0])}") for option in others)
        for label, changed in template_variants(function, template) if with_variants and index == 0 else ():
            yield from (
                replace(option, variant=label) for option in _alternatives(function, changed, candidates, nearest)
            )


def _unqualified(call: Call) -> str:
    return call.function[call.function.partition("<")[0].rfind(":") + 1 :]


def _alternatives(
    function: Prototype, template: dict[str, str], inits: list[Prototype], nearest: Prototype | None
) -> Iterator[Configuration]:
    """One call after each of the inits, and last after none."""
    passed = _passed(function, with_defaults=True)
    bare = Configuration(
        _call(function, template, passed, passed),
        parameters=_declared(passed),
        pairing="guess",
        dst_32bit=next((value == "true" for name, value in template.items() if WIDE_DST.search(name)), None),
        approximate=any(value == "true" and APPROXIMATE.search(name) for name, value in template.items()),
        invented=any(parameter.is_invented for parameter in function.template),
        template=tuple(template.items()),
        defaults=tuple(
            (index, parameter.default) for index, parameter in enumerate(passed) if parameter.default is not None
        ),
    )
    accurate = {} if any(map(APPROXIMATE.search, template)) else {"approx": "false"}
    for init in inits:
        needed = _passed(init)
        joint = [*passed, *(parameter for parameter in needed if parameter[:2] not in _declared(passed))]
        choices = matching(init, template, accurate)
        is_own = (
            init is nearest and len(choices) == 1 and (not is_vendor_kernel(init.path) or _namesakes(function, init))
        )
        for choice in choices[:MAX_INITS_TRIED]:
            before = _call(init, choice, needed, joint)
            yield replace(bare, inits=(before,), parameters=_declared(joint), pairing="name" if is_own else "guess")
    yield bare


def _declared(parameters: list[Parameter]) -> tuple[tuple[str, str], ...]:
    return tuple((parameter.name, parameter.type or "") for parameter in parameters)
