"""Runs a callee's body in place of its call."""

import re
from dataclasses import replace
from itertools import pairwise

from sfpu_lint.frontend.clang import Cursor, Kind
from sfpu_lint.scalar import shapes
from sfpu_lint.scalar.arithmetic import convert
from sfpu_lint.scalar.functions import (
    has_annotation,
    identity,
    parameters_of,
)
from sfpu_lint.scalar.machine import Frame, Machine
from sfpu_lint.scalar.parser import is_library
from sfpu_lint.scalar.shapes import shape
from sfpu_lint.scalar.values import (
    Blob,
    Cell,
    Closure,
    Element,
    Place,
)

# A launcher picks one of many instances of a kernel by size. Each kernel is also lowered on its own.
MAX_LAUNCHES = 2


def bind_arguments(machine: Machine, definition: Cursor, arguments: list[Cursor]) -> list[Place]:
    places: list[Place] = []
    for position, parameter in enumerate(parameters_of(definition)):
        argument = arguments[position] if position < len(arguments) else None
        if argument is None or (
            argument.kind == Kind.UNEXPOSED_EXPR and not argument.children and argument.evaluate() is None
        ):
            argument = parameter.initializer
        if argument is None:
            places.append(Cell(Blob(parameter.spelling)))
        elif shapes.is_reference(parameter.type):
            places.append(machine.place(argument))
        else:
            value, to, source = machine.copy(machine.value(argument)), shape(parameter.type), shape(argument.type)
            if to == "fp16":
                machine.locate(argument)
            places.append(Cell(convert(machine, value, to, source) if to in shapes.REALS else value, machine.live))
    return places


def inline(
    machine: Machine,
    definition: Cursor,
    this: Place | None,
    arguments: list[Place],
    call: Cursor | None,
    bound: dict[int, Place] | None = None,
) -> Place:
    if call:
        machine.locate(call)
    if call and (machine.frame.function == "parallel_for" or has_annotation(definition, "kernel")):
        machine.launches[definition.position] += 1
        if machine.launches[definition.position] > MAX_LAUNCHES:
            return Cell()
    caller, entry, mark, depth = machine.frame, machine.live, len(machine.jumps), machine.loop_depth
    in_library, origin = is_library(definition.position.path), machine.origin if call else None
    frame = Frame(definition.spelling, origin, in_library, this=this)
    if this and isinstance(this.value, Closure) and this.value.frame:
        machine.uncalled.pop(this.value.definition.position, None)
        frame = replace(
            this.value.frame,
            caller=origin,
            is_library=in_library,
            variables=dict(this.value.frame.variables),
            result=None,
        )
    frame.returns_place = shapes.is_reference(definition.result_type)
    frame.variables.update(bound or {})
    frame.variables.update(
        zip((parameter.identity for parameter in parameters_of(definition)), arguments, strict=False)
    )
    machine.frame, machine.entered[identity(definition)] = frame, definition
    machine.active.append(identity(definition))
    if definition.kind == Kind.CONSTRUCTOR and this:
        children = definition.children
        for member, initialiser in pairwise(children):
            if member.kind == Kind.MEMBER_REF and initialiser.is_expression:
                machine.member(this, member.spelling).value = machine.copy(machine.value(initialiser))
    machine.run(definition.children[-1])
    machine.active.pop()
    machine.frame, machine.loop_depth = caller, depth
    machine.resume(entry, mark, "return")
    if frame.function == "parallel_for" or has_annotation(definition, "kernel"):
        machine.settle()
    return frame.result if isinstance(frame.result, Cell | Element) else Cell(frame.result, machine.live)


def call_from_outside(machine: Machine, function: Cursor, this: Place) -> None:
    """Runs a function on arguments of which nothing is known, for a caller that sees all that it produces."""
    arguments: list[Place] = []
    for parameter in parameters_of(function):
        machine.locate(parameter)
        value = machine.resolve_type(Blob(parameter.spelling), _guess_shape(parameter, function))
        arguments.append(Cell(value, machine.live, is_external=shapes.is_reference(parameter.type)))
    machine.escape(inline(machine, function, this, arguments, None).value)
    for place in arguments:
        if isinstance(place, Cell) and place.is_external:
            machine.escape(place.value)


def _guess_shape(parameter: Cursor, function: Cursor) -> str:
    """In `T f(T x)` and in `f(T* row, T scale)`, a type that is not known yet is taken to be float."""
    own = shapes.bare(parameter.type)
    if "type-parameter" not in own.spelling or shape(own) != shapes.OTHER:
        return shape(own)
    pointees = (shapes.bare(other.type).pointee for other in parameters_of(function))
    names = {type.canonical.spelling.removeprefix("const ") for type in (function.result_type, *pointees)}
    is_number = not {own.spelling.removeprefix("const "), "auto"}.isdisjoint(names)
    return "fp32" if is_number and not _is_used_as_object(parameter, function) else shapes.OTHER


def _is_used_as_object(parameter: Cursor, function: Cursor) -> bool:
    """Whether the text indexes it, calls it, iterates over it or takes a member of it."""
    name = re.escape(parameter.spelling)
    return bool(re.search(rf"\b{name}\s*(?:[\[.(]|->)|[(=,;]\s*\*{name}\b|for\s*\([^;?]*:\s*{name}\b", function.text))
