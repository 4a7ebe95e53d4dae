"""Finds the functions of a file that a rule could have something to say about, and lowers each."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from sfpu_lint.errors import UnsupportedError
from sfpu_lint.frontend.libclang import Cursor, Kind, TypeKind
from sfpu_lint.frontend.scalar import shapes
from sfpu_lint.frontend.scalar import statements as statements  # enters its rules
from sfpu_lint.frontend.scalar.calls import inline
from sfpu_lint.frontend.scalar.candidates import EXP_NAME, exponentials
from sfpu_lint.frontend.scalar.expressions import FUNCTIONS
from sfpu_lint.frontend.scalar.functions import CLASSES, body_of, definition_of, has_annotation, parameters_of
from sfpu_lint.frontend.scalar.machine import Machine
from sfpu_lint.frontend.scalar.objects import blank_record, variable
from sfpu_lint.frontend.scalar.parser import Parsed, is_library
from sfpu_lint.frontend.scalar.values import Blob, Cell, Element, Place
from sfpu_lint.graph import Span
from sfpu_lint.graph.routine import Routine

# Instances of one template mostly differ in sizes, so a few from each end of the list stand for all.
MAX_INSTANCES = 4
_SCOPES = (Kind.NAMESPACE, Kind.LINKAGE_SPEC, Kind.UNEXPOSED_DECL, *CLASSES)


@dataclass
class Definition:
    """A function, variable or class as it is written, with a routine for each instance that was lowered."""

    name: str
    span: Span
    is_private: bool = False  # its callers in this file are its only ones
    has_exponential: bool = False
    routines: list[Routine] = field(default_factory=list)
    failure: str | None = None


@dataclass
class _Uses:
    callees: list[Cursor]
    has_exponential: bool
    has_half: bool


class _Survey:
    def __init__(self, parsed: Parsed) -> None:
        self.written = list(_definitions(parsed.unit.cursor, parsed.path))
        self.instances: dict[int, dict[int, Cursor]] = {}  # by the offset of their template
        self.called: set[int] = set()
        self._path = parsed.path
        self._uses: dict[int, _Uses] = {}
        self._reaches: dict[int, bool] = {}
        for cursor in self.written:
            self.reaches_exponential(cursor)

    def uses(self, definition: Cursor) -> _Uses:
        if definition.identity not in self._uses:
            uses = self._uses[definition.identity] = _Uses([], False, False)
            for cursor in [definition, *definition.descendants]:
                named = cursor.overloads if cursor.kind == Kind.OVERLOADED_DECL_REF else []
                if cursor.kind in (Kind.DECL_REF, Kind.CALL) and (target := cursor.referenced) and target.kind in FUNCTIONS:
                    named = [target]
                uses.has_exponential |= cursor.kind == Kind.ASM and "ex2.approx" in cursor.text
                uses.has_half = uses.has_half or cursor.type.canonical.kind == TypeKind.FLOAT16
                for function in named:
                    uses.has_exponential |= bool(EXP_NAME.fullmatch(function.spelling))
                    uses.has_half |= "half" in function.spelling and is_library(function.position.path)
                    uses.callees.append(function)
        return self._uses[definition.identity]

    def reaches_exponential(self, definition: Cursor) -> bool:
        if definition.identity not in self._reaches:
            self._reaches[definition.identity] = False
            uses = self.uses(definition)
            found = uses.has_exponential
            for function in {function.identity: function for function in uses.callees}.values():
                callee = None if is_library(function.position.path) else definition_of(function)
                if callee is None:
                    continue
                if (position := callee.position).path == self._path:
                    self.called.add(position.offset)
                    if callee.template:
                        self.instances.setdefault(position.offset, {})[callee.identity] = callee
                found |= self.reaches_exponential(callee)
            self._reaches[definition.identity] = found
        return self._reaches[definition.identity]


def lowered(parsed: Parsed) -> Iterator[Definition]:
    survey, calls = _Survey(parsed), exponentials(parsed.code(parsed.path))
    uncovered = set(calls)
    for cursor in survey.written:
        (start, end), position = cursor.extent, cursor.position
        own = {offset for offset in calls if start.offset <= offset < end.offset and cursor.kind not in CLASSES}
        uncovered -= own
        instances = list(survey.instances.get(position.offset, {}).values())
        if len(instances) > MAX_INSTANCES:
            instances = instances[: MAX_INSTANCES // 2] + instances[-MAX_INSTANCES // 2 :]
        forms = instances or [cursor]
        if not (own or any(survey.reaches_exponential(form) or survey.uses(form).has_half for form in forms)):
            continue
        name = cursor.spelling
        is_private = not has_annotation(cursor, "kernel") and (not cursor.is_external or has_annotation(cursor, "device"))
        span = Span(position.path, position.line, position.column, position.line, position.column + len(name), name)
        definition = Definition(name, span, is_private, bool(own))
        try:
            is_called = position.offset in survey.called
            definition.routines = [_lower(parsed, form, Routine(name, span, is_called)) for form in forms]
        except UnsupportedError as error:
            definition.failure = str(error)
        except RecursionError:
            definition.failure = "its expressions nest too deeply"
        yield definition
    if uncovered and (errors := parsed.errors_in(parsed.path)):
        line = parsed.code(parsed.path).count(b"\n", 0, min(uncovered)) + 1
        nearest = min(errors, key=lambda error: abs(error.position.line - line))
        yield Definition(f"code at line {line}", Span(parsed.path, line), has_exponential=True, failure=str(nearest))


def _definitions(scope: Cursor, path: str) -> Iterator[Cursor]:
    for cursor in scope.children:
        if cursor.position.path != path:
            continue
        if cursor.kind in _SCOPES:
            if any(member.kind == Kind.FIELD and member.operands for member in cursor.children):
                yield cursor
            yield from _definitions(cursor, path)
        elif (cursor.kind in FUNCTIONS and body_of(cursor)) or (cursor.kind == Kind.VAR and cursor.initializer):
            yield cursor


def _lower(parsed: Parsed, cursor: Cursor, routine: Routine) -> Routine:
    m = Machine(parsed, routine)
    m.locate(cursor)
    if cursor.kind in CLASSES:
        blank_record(m, cursor.type)
        return routine
    if cursor.kind == Kind.VAR:
        value = variable(m, cursor).value
        m.entered[cursor.identity] = cursor
        if hasattr(value, "definition") and (definition := definition_of(value.definition)):
            _enter(m, definition)
    else:
        _enter(m, cursor)
    for function in m.entered.values():
        if not is_library(function.position.path):
            for error in parsed.faults_in(function):
                routine.gaps.append(str(error))
                routine.lost.append((Span(*error.position[:2], function=function.spelling), error.message))
    return routine


def _enter(m: Machine, function: Cursor) -> None:
    arguments: list[Place] = []
    for parameter in parameters_of(function):
        m.locate(parameter)
        value = m.typed(Blob(parameter.spelling), shapes.shape(parameter.type))
        arguments.append(Cell(value, m.true, is_external=shapes.is_reference(parameter.type)))
    result = inline(m, function, Cell(Blob("this")), arguments, None).value
    # Memory outlives a `throw`, but a caller that gets one does not use it.
    m.escape(result)
    seen = {}
    for place, _ in m.stores:
        if (place.buffer if isinstance(place, Element) else place).is_external:
            seen[id(place.value)] = place.value
    for value in (*seen.values(), *(place.value for place in arguments if isinstance(place, Cell) and place.is_external)):
        m.escape(value)
