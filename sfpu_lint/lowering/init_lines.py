"""Finds the line of an init at which a missing statement belongs."""

from collections.abc import Iterator

from sfpu_lint.frontend.clang import Cursor, Kind
from sfpu_lint.frontend.cxx.program import Function, Program
from sfpu_lint.ir import Span
from sfpu_lint.ir.configuration import Configuration


def list_init_lines(program: Program, driver: Cursor, configuration: Configuration) -> tuple[Span, ...]:
    """That line in the driver's last init, and then that init's last statement. Empty if no init has run.

    The suspect is the last statement that the configuration steers: a call of a template, or an `if` that it switches
    off. If there is none, the missing statement goes first.
    """
    name = configuration.inits[-1].name if configuration.inits else None
    called = (_find_callee(program, statement) for statement in reversed(driver.children[-1].children))
    init = next((function for function in called if function and function.name == name), None)
    if init is None:
        return ()
    while inner := _find_forwarded(program, init):
        init = inner
    body = init.cursor.children[-1]
    taken, last = list(_list_taken(body)), [init.cursor, *body.children][-1]
    suspect = next(filter(_is_configured, reversed(taken)), taken[0] if taken else last)
    return tuple(filter(None, map(init.span, (suspect, last))))


def _find_callee(program: Program, statement: Cursor) -> Function | None:
    """None unless it has run. A call with a temporary among its arguments is wrapped in another expression."""
    call = next((part for part in (statement, *statement.children[:1]) if part.kind == Kind.CALL), None)
    function = program.functions.get(call.referenced.identity) if call and call.referenced else None
    return function if function and function.ran else None


def _find_forwarded(program: Program, init: Function) -> Function | None:
    """The init of the same name, but for underscores, that is all that this one calls."""
    body = init.cursor.children[-1].children
    inner = _find_callee(program, body[0]) if len(body) == 1 else None
    return inner if inner and inner.name == f"_{init.name}_" else None


def _list_taken(statement: Cursor) -> Iterator[Cursor]:
    """The statements, without the arms that a constant condition rules out. An `if` with no arm left is listed."""
    children = statement.children
    if statement.kind == Kind.COMPOUND:
        yield from (taken for child in children for taken in _list_taken(child))
    elif (holds := _decide(statement)) is not None:
        arm = children[1:2] if holds else children[2:]
        yield from [taken for child in arm for taken in _list_taken(child)] or [statement]
    elif statement.kind not in (Kind.NULL_STMT, Kind.DECL_STMT):
        yield statement


def _decide(statement: Cursor) -> float | None:
    """The condition of an `if`, if it is a constant."""
    is_plain_if = statement.kind == Kind.IF and statement.children[0].is_expression
    return statement.children[0].evaluate() if is_plain_if else None


def _is_configured(statement: Cursor) -> bool:
    callee = statement.referenced if statement.kind == Kind.CALL else None
    calls_template = bool(callee and callee.template and not callee.spelling.startswith("operator"))
    return calls_template or _decide(statement) is not None
