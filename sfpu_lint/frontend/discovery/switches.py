"""Finds the values that select code at compile time, from how a file tests a macro or a template parameter."""

import re
from functools import lru_cache

from sfpu_lint.frontend import scan

MAX_MACROS = 12
MAX_VALUES = 8
_DEFAULT = re.compile(rb"#[ \t]*ifndef[ \t]+(\w+)\s*#[ \t]*define[ \t]+\1[ \t]+(\w+)")
_OVERRIDABLE = re.compile(
    rb"#[ \t]*(?:ifndef[ \t]+|if[ \t]*!defined[ \t(]*)(\w+)[ \t)]*\s*#[ \t]*define[ \t]+\1[ \t]+\S"
)
_SET_BY_THE_BUILD = re.compile(r"defined$|true$|false$|\d|__|ARCH_|TRISC_|COMPILE_FOR|UCK_|KERNEL_BUILD|TENSIX_")
_OPERAND = rb"-?\w+(?:::\w+)*"
_NUMBER = re.compile(rb"(-?(?:0[xX][0-9a-fA-F]+|0|[1-9]\d*))[uUlL]*")
_CASE = re.compile(rb"\bcase\s+(%b)\s*:" % _OPERAND)
_BRANCH = re.compile(rb"\{|\bif")
# The step from the bound to the nearest value that passes.
_STEPS = {b"<": -1, b">": 1}


def compared_with(name: str, code: bytes, in_assertions: bool = True) -> list[str]:
    """For each test of `name` in the code, a value that passes it, written as C++."""
    word = re.escape(name).encode()
    # The patterns are slow, so keep only the statements that mention the name.
    near = b";".join(
        statement
        for statement in code.split(b";")
        if word in statement and (in_assertions or b"static_assert" not in statement)
    )
    if not near:
        return []
    tests = re.findall(rb"\b%b\s*([=!<>]=|[<>])\s*(%b)" % (word, _OPERAND), near)
    tests += [(b"==", operand) for operand in re.findall(rb"(?<![\w:])(%b)\s*[=!]=\s*%b\b" % (_OPERAND, word), near)]
    if re.search(rb"\bswitch\s*\(\s*%b\s*\)" % word, near):
        tests += [(b"==", operand) for operand in _CASE.findall(code)]
    values = (
        str(int(number[1], 0) + _STEPS.get(relation, 0)) if number else operand.decode()
        for relation, operand in tests
        if (number := _NUMBER.fullmatch(operand)) or relation in (b"==", b"!=")
    )
    return list(dict.fromkeys(values))[:MAX_VALUES]


def asserted(name: str, function: bytes) -> list[str]:
    """The values that a `static_assert(name == A || name == B)` at the top of the function allows."""
    if b"static_assert" not in function:
        return []
    top = _BRANCH.split(function.partition(b"{")[2], maxsplit=1)[0]
    test = rb"\s*%b\s*==\s*%b\s*" % (re.escape(name).encode(), _OPERAND)
    listing = re.search(rb"\bstatic_assert\s*\((%b(?:\|\|%b)*)[,)]" % (test, test), top)
    return compared_with(name, listing[1]) if listing else []


@lru_cache(maxsize=256)
def only_counts_turns(name: str, function: bytes, code: bytes) -> bool:
    """Whether a template parameter is only a loop's bound: in its function, or under its name in the file's others."""
    word = re.escape(name).encode()
    bound = rb"#\s*pragma.*|;\s*\w+\s*(?:<|!=)\s*%b\s*;" % word
    passed_on = rb"(?<=[<,])\s*%b\s*(?=(?:,[\w\s:,]*)?>\s*\()" % word
    body = re.sub(bound, b"", function.partition(b"{")[2])
    if not re.search(rb"\b%b\b" % word, body):
        return True
    callees = set(re.findall(rb"(\w+)\s*<[\w\s:,]*\b%b\b" % word, body))
    declared = rb"\b(?:int|unsigned|\w+_t|uint)\s+%b\b" % word
    takers = set(re.findall(rb"%b[^{};]*?(\w+)\s*\([^{};]*\{" % declared, code))
    return callees <= takers and not re.search(
        rb"\b%b\b" % word, re.sub(b"|".join([bound, passed_on, declared]), b"", code)
    )


def overridable_macros(code: bytes) -> set[str]:
    """Those to which the code gives a value only if the build has not."""
    return {name.decode() for name in _OVERRIDABLE.findall(code)}


def macro_settings(code: bytes, given: set[str]) -> list[str]:
    """Lists NAME or NAME=VALUE for each macro that the code tests, and that is unset or has only a default."""
    conditions = b"\n".join(scan.CONDITION.findall(_DEFAULT.sub(b"", code)))
    defaults = {name.decode(): value.decode() for name, value in _DEFAULT.findall(code)}
    fixed = given | {name for name, _ in scan.macros(code)} - defaults.keys()
    settings = []
    for name in sorted(word for word in scan.words(conditions) - fixed if not _SET_BY_THE_BUILD.match(word))[
        :MAX_MACROS
    ]:
        values = compared_with(name, conditions)
        if name in defaults:
            default = {"true": "1", "false": "0"}.get(defaults[name], defaults[name])
            settings += [f"{name}={value}" for value in values or ("0", "1") if value != default]
        else:
            settings += [name, *(f"{name}={value}" for value in values if value not in ("0", "1"))]
    return settings
