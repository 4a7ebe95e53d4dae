"""Calls: finds the callee, even in a template where clang has not resolved it."""

import inspect
import re
from typing import Any

from sfpu_lint.frontend.clang import Cursor, Kind, TypeKind
from sfpu_lint.scalar import library, shapes
from sfpu_lint.scalar.arithmetic import convert, is_real
from sfpu_lint.scalar.expressions import (
    apply_infix,
    apply_unary,
    element,
    is_lost_member,
    last_name,
    load,
    owner_of,
    strip_implicit,
)
from sfpu_lint.scalar.functions import (
    FUNCTIONS,
    body_of,
    candidates,
    definition_of,
    identity,
    members_named,
    parameters_of,
)
from sfpu_lint.scalar.inlining import bind_arguments, call_from_outside, inline
from sfpu_lint.scalar.machine import PLACES, VALUES, Machine, lowers
from sfpu_lint.scalar.objects import blank_record, class_named, class_of, make_aggregate, make_sequence
from sfpu_lint.scalar.parser import MISSING, is_library
from sfpu_lint.scalar.shapes import shape
from sfpu_lint.scalar.values import (
    FIRST,
    ZERO,
    Blob,
    Buffer,
    Cell,
    Closure,
    Int,
    Place,
    Pointer,
    Record,
)

MAX_CALL_DEPTH = 24
MAX_STEPS_EACH = 10_000  # after which a function is not inlined again


@lowers(VALUES, Kind.CALL)
def _call_value(machine: Machine, cursor: Cursor) -> Any:
    return load(machine, _call(machine, cursor), cursor)


@lowers(PLACES, Kind.CALL)
def _call(machine: Machine, cursor: Cursor) -> Place:
    operands, arguments, callee = cursor.operands, cursor.arguments, cursor.referenced
    if shape(cursor.type) in (shapes.INT, shapes.BOOL) and isinstance(constant := cursor.evaluate(), int):
        return Cell(Int(constant))
    if callee and callee.kind == Kind.CONSTRUCTOR:
        return Cell(_construct(machine, cursor, callee, arguments), machine.live)
    if not operands or len(operands) == len(arguments) or not cursor.children[0].is_expression:
        return Cell(_make_temporary(machine, cursor, operands), machine.live)
    target = strip_implicit(operands[0])
    is_resolved = callee is not None and callee.kind in FUNCTIONS
    if arguments and (name := _operator_name(cursor, operands)):
        return _call_operator(machine, cursor, name, callee if is_resolved else None, arguments)
    if is_lost_member(machine, operands[0]):
        return _call_method(machine, cursor, operands[0], None, arguments)
    if target.kind == Kind.MEMBER_EXPR and not (target.referenced and target.referenced.kind == Kind.FIELD):
        return _call_method(machine, cursor, target, callee if is_resolved else None, arguments)
    if not is_resolved and target.kind == Kind.DECL_REF:
        callee = _choose_overload(
            candidates(target) or members_named(class_named(machine, target), last_name(target)), len(arguments)
        )
    if callee is None or callee.kind not in (*FUNCTIONS, Kind.UNEXPOSED_DECL):
        is_dependent = target.kind == Kind.DECL_REF and (
            target.referenced is None or target.referenced.kind == Kind.OVERLOADED_DECL_REF
        )
        # A function that is a template's argument is the name's child.
        function = Cell(None) if is_dependent else machine.place(target)
        function = Cell(machine.value(target.operands[0])) if is_dependent and target.operands else function
        return _call_object(machine, cursor, function, last_name(target), arguments)
    return _invoke(machine, cursor, callee, None, arguments, explicit=target.children)


def _operator_name(call: Cursor, operands: list[Cursor]) -> str | None:
    """An operator stands among its operands. In a template it is only a set of overloads."""
    for operand in map(strip_implicit, operands[:2]):
        named = operand.referenced if operand.kind == Kind.DECL_REF else None
        if named and named.kind in (*FUNCTIONS, Kind.OVERLOADED_DECL_REF) and re.match(r"operator\W", named.spelling):
            return named.spelling
    return (
        call.spelling
        if call.spelling in ("operator()", "operator[]") and call.children[0].kind != Kind.MEMBER_EXPR
        else None
    )


def _choose_overload(functions: list[Cursor], count: int) -> Cursor | None:
    """In a template nothing has chosen an overload yet. Rows hold floats, so one that takes floats is the likeliest."""

    def misfit(function: Cursor) -> tuple[int, bool, int]:
        kinds = [shape(parameter.type) for parameter in parameters_of(function)]
        strangers = sum(kind in (shapes.RECORD, shapes.INT, shapes.VIEW, "fp16") for kind in kinds[:1])
        return strangers, is_library(function.position.path) and body_of(function) is not None, len(kinds)

    def fits(function: Cursor) -> bool:
        parameters = parameters_of(function)
        is_variadic = (
            function.position.path == MISSING
            or function.kind == Kind.UNEXPOSED_DECL
            or (parameters and "..." in parameters[-1].type.spelling)
        )
        return bool(is_variadic) or sum(not parameter.initializer for parameter in parameters) <= count <= len(
            parameters
        )

    return min(filter(fits, functions), key=misfit, default=None)


def _make_temporary(machine: Machine, cursor: Cursor, operands: list[Cursor]) -> Any:
    """`T()`, `T(x)` for a type that is not known yet, or an elided copy."""
    to = shape(cursor.type)
    if to in (shapes.CONTAINER, shapes.VIEW):
        return make_sequence(machine, to, [machine.value(operand) for operand in operands])
    if not operands and to == shapes.OTHER:
        return Record(rest=ZERO, scope=machine.live, declaration=class_named(machine, cursor))
    if len(operands) == 1 and (operands[0].kind == Kind.INIT_LIST or shape(operands[0].type) == to == shapes.RECORD):
        return (
            make_aggregate(machine, cursor.type, operands[0].operands)
            if to == shapes.OTHER
            else machine.value(operands[0])
        )
    return make_aggregate(machine, cursor.type, operands)


def _construct(machine: Machine, cursor: Cursor, constructor: Cursor, arguments: list[Cursor]) -> Any:
    to, definition = shape(cursor.type), definition_of(constructor)
    if definition and to == shapes.RECORD and not constructor.is_defaulted:
        this = Cell(blank_record(machine, cursor.type), machine.live)
        inline(machine, definition, this, bind_arguments(machine, definition, arguments), cursor)
        return this.value
    values = [machine.value(argument) for argument in arguments]
    if to in (shapes.CONTAINER, shapes.VIEW):
        return make_sequence(machine, to, values)
    if to in shapes.REALS:
        machine.locate(cursor)
        parts = [convert(machine, value, to, shape(item.type)) for value, item in zip(values, arguments, strict=True)]
        if len(parts) < 2:
            return parts[0] if parts else None
        fields = {name: Cell(part, machine.live) for name, part in zip(library.COMPONENTS, parts, strict=False)}
        return Record(fields, parts[0], machine.live)
    return machine.copy(values[0]) if values else FIRST if to == shapes.THREAD else blank_record(machine, cursor.type)


def _call_operator(
    machine: Machine, cursor: Cursor, name: str, callee: Cursor | None, arguments: list[Cursor]
) -> Place:
    symbol = name.removeprefix("operator")
    if symbol == "()":
        function = machine.place(arguments[0])
        if callee and definition_of(callee):
            return _invoke(machine, cursor, callee, function, arguments[1:])
        return _call_object(machine, cursor, function, last_name(strip_implicit(arguments[0])), arguments[1:])
    if callee and definition_of(callee) and not callee.is_defaulted:
        is_member = callee.kind == Kind.METHOD
        return _invoke(
            machine, cursor, callee, machine.place(arguments[0]) if is_member else None, arguments[is_member:]
        )
    if symbol == "[]":
        return element(machine, machine.place(arguments[0]), machine.value(arguments[1]))
    if symbol == "->" or (symbol == "*" and len(arguments) == 1):
        return machine.place(arguments[0]) if symbol == "->" else machine.at(machine.value(arguments[0]))
    if len(arguments) == 1 or symbol in ("++", "--"):
        return Cell(apply_unary(machine, cursor, symbol, arguments[0]))
    if symbol == "<<" and shape(arguments[0].type) == shapes.OTHER:
        machine.escape(machine.value(arguments[1]))  # a stream
        return machine.place(arguments[0])
    return Cell(apply_infix(machine, cursor, symbol, *arguments))


def _call_method(
    machine: Machine, cursor: Cursor, member: Cursor, callee: Cursor | None, arguments: list[Cursor]
) -> Place:
    owner, name = owner_of(machine, member), callee.spelling if callee else last_name(member)
    if callee is None and member.operands:
        known = owner.value.declaration if isinstance(owner.value, Record) else None
        callee = _choose_overload(
            members_named(known or shapes.bare(member.operands[0].type).declaration, name), len(arguments)
        )
    elif callee is None and machine.active:
        # Inside a method, `Traits<T>::f` might name a base, so clang takes it for a member of `this`.
        members = members_named(class_named(machine, member), name) or members_named(
            machine.entered[machine.active[-1]].parent, name
        )
        callee = _choose_overload(members, len(arguments))
    definition = callee and definition_of(callee)
    if callee and callee.kind == Kind.CONVERSION and not (definition and isinstance(owner.value, Record)):
        return Cell(owner.value)
    if callee and definition:
        return _invoke(machine, cursor, callee, owner, arguments)
    places = [machine.place(argument) for argument in arguments]
    machine.locate(cursor)
    result = library.method(
        library.Call(machine, shape(cursor.type), ""), name, owner, [place.value for place in places]
    )
    return result or _call_unknown(machine, cursor, name, places)


def _call_object(machine: Machine, cursor: Cursor, function: Place, name: str, arguments: list[Cursor]) -> Place:
    if isinstance(closure := function.value, Closure):
        return _invoke(machine, cursor, closure.definition, function, arguments)
    if isinstance(closure, Record) and (
        callee := _choose_overload(members_named(closure.declaration, "operator()"), len(arguments))
    ):
        return _invoke(machine, cursor, callee, function, arguments)
    return _call_unknown(
        machine, cursor, name or "a function object", [machine.place(argument) for argument in arguments]
    )


def _invoke(
    machine: Machine,
    cursor: Cursor,
    callee: Cursor,
    this: Place | None,
    arguments: list[Cursor],
    explicit: list[Cursor] | None = None,
) -> Place:
    definition = definition_of(callee)
    if definition and identity(definition) not in machine.active and len(machine.active) < MAX_CALL_DEPTH:
        places, steps, position = bind_arguments(machine, definition, arguments), machine.steps, definition.position
        if machine.spent[position] > MAX_STEPS_EACH and not is_library(position.path):
            return _call_unknown(machine, cursor, callee.spelling, places, "is called too often to follow")
        result = inline(
            machine, definition, this, places, cursor, _template_arguments(machine, definition, explicit or [])
        )
        machine.spent[position] += machine.steps - steps
        return result
    # Passed through `...`, a float is promoted, but the unknown function may well take it by reference.
    places = [
        machine.place(strip_implicit(argument) if callee.position.path == MISSING else argument)
        for argument in arguments
    ]
    machine.locate(cursor)
    meaning = library.intrinsic(callee.spelling)
    scope = callee.qualified_name.rpartition("::")[0] or "unknown" * (callee.position.path == MISSING)
    values = (library.Call(machine, shape(cursor.type), scope), *(place.value for place in places))
    if definition is None and meaning and _accepts(meaning, values):
        return Cell(meaning(*values))
    return _call_unknown(machine, cursor, callee.spelling, places, *["is recursive"] * bool(definition))


def _template_arguments(machine: Machine, definition: Cursor, written: list[Cursor]) -> dict[int, Place]:
    """libclang omits built-in types from the list, so each type parameter is taken to be the one class in it."""
    parameters = definition.children if definition.kind == Kind.FUNCTION_TEMPLATE else []
    numbers = (parameter for parameter in parameters if parameter.kind == Kind.TEMPLATE_VALUE_PARAMETER)
    values = (argument for argument in written if argument.is_expression)
    bound = {parameter.identity: machine.place(value) for parameter, value in zip(numbers, values, strict=False)}
    if parameters and (named := next(filter(None, (class_of(machine, argument) for argument in written)), None)):
        types = (Kind.TEMPLATE_TYPE_PARAMETER, Kind.TEMPLATE_TEMPLATE_PARAMETER)
        bound.update(
            {parameter.identity: Cell(Record(declaration=named)) for parameter in parameters if parameter.kind in types}
        )
    return bound


def _accepts(meaning: Any, arguments: tuple[Any, ...]) -> bool:
    try:
        inspect.signature(meaning).bind(*arguments)
    except TypeError:
        return False
    return True


def _call_unknown(
    machine: Machine, cursor: Cursor, name: str, arguments: list[Place], why: str = "has no definition in sight"
) -> Place:
    """Code that is out of sight may fill the local arrays that it is given, and look at everything."""
    values = [place.value for place in arguments]
    floats = [machine.real(value) for value in values if is_real(value)]
    result = machine.record_unknown(cursor, f"'{name}' {why}", *floats)
    for value in values:
        if isinstance(value, Closure) and value.definition.position in machine.uncalled:
            call_from_outside(machine, value.definition, Cell(value))
        # What it does with a float is judged where its result goes.
        if isinstance(value, Pointer) or cursor.type.kind == TypeKind.VOID:
            machine.escape(value)
        if isinstance(value, Pointer) and isinstance(value.target, Cell):
            machine.store(value.target, machine.record_unknown(cursor, result.name, value.target.value))
        elif isinstance(value, Pointer) and isinstance(value.target, Buffer) and value.target.written:
            place = machine.at(value)
            machine.store(place, machine.real(machine.record_unknown(cursor, result.name, place.value)))
    if not floats and any(isinstance(value, Pointer | Blob | Record) for value in values):
        return Cell(Blob(f"{name}()", is_element=True))  # a load
    return Cell(result)
