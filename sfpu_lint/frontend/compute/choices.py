"""What the host chooses from a few values: a macro that stands for a flag or an enumerator, or a data format.

The program is run with each of the values, so none of them is a mere guess.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from sfpu_lint.frontend import scan
from sfpu_lint.frontend.clang import Cursor, Diagnostic, Kind, TypeKind

# The formats in which the SFPU finds data in Dst, with their codes in the vendor's `DataFormat`.
FORMATS = {"Float32": 0, "Float16_b": 5, "Int32": 8, "UInt32": 24, "UInt16": 9}
FORMAT_NAME = re.compile(r"(?i)dtype|format|(?:^|_)fmt(?:_|$)")
MAX_VALUES = 8
_CONVERTED = re.compile(r"is_supplied<(\d+), ([\w:]+)>")
_MEMBER = re.compile(r"no member named '(\w+)' in '([\w:]+)'")
_Value = TypeVar("_Value")


def may_be_value(name: str, code: bytes) -> bool:
    """False if the macro is called, or begins a statement."""
    return not re.search(rb"\b%b\s*\(|[;{}]\s*%b\b" % (name.encode(), name.encode()), scan.without_directives(code))


def write_probes(names: Sequence[str]) -> tuple[str, ...]:
    """Defines each macro as a value that converts to any type, and then fails with that type's name."""
    return tuple(f"{name}=::sfpu_lint::HostMacro<{number}>{{}}" for number, name in enumerate(names))


def read_probes(names: Sequence[str], errors: Iterable[Diagnostic]) -> dict[str, str]:
    """The type of each macro, if the program converts it to just one. A flag may be cast to others too."""
    found = {(names[int(match[1])], match[2]) for error in errors if (match := _CONVERTED.search(error.message))}
    single = {name: type for name, type in found if sum(other == name for other, _ in found) == 1}
    return single | {name: type for name, type in found if type == "bool"}


def read_scopes(names: Sequence[str], errors: Iterable[Diagnostic]) -> dict[str, str]:
    """The type of each macro that is written as `Type::MACRO`."""
    return {match[1]: match[2] for error in errors if (match := _MEMBER.match(error.message)) and match[1] in names}


def list_enumerators(variable: Cursor) -> list[str]:
    """Those of a variable's type. Empty if it is no enumeration, or has too many to try."""
    type = variable.type.canonical
    members = type.declaration.children if type.kind == TypeKind.ENUM else []
    names = [member.spelling for member in members if member.kind == Kind.ENUM_CONSTANT]
    if names and type.declaration.spelling == "DataFormat":
        return [name for name in FORMATS if name in names]
    return names if len(names) <= MAX_VALUES else []


def cover_choices(choices: Mapping[str, Sequence[_Value]]) -> list[dict[str, _Value]]:
    """The fewest settings in which each name takes each of its values. Two lists of formats never go in step."""
    return [
        {name: values[(turn + lead) % len(values)] for lead, (name, values) in enumerate(choices.items())}
        for turn in range(max(map(len, choices.values()), default=0))
    ]
