"""The arguments that the host gives to a compute program, as far as its text shows them before it is compiled.

An argument's key is `ct0`, `ct1`, ... for a compile-time one, `rt0`, ... for a run-time one, `crt0`, ... for a common
run-time one, or its name if it has one.
"""

import os
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sfpu_lint.frontend import scan
from sfpu_lint.frontend.sfpi.headers import INCLUDE

HEADER = f"{INCLUDE}/sfpu_lint_arguments.h"
FIRST_NAMED = 1000  # Named arguments are numbered from here, and the others by their position.
DEFAULT = 1  # It is the least likely to divide by zero or to take long.
COMPUTED = "a compile-time argument with a computed index"
_MOST_BUFFERS = 64
_GETTERS = {"get_compile_time_arg_val", "get_named_compile_time_arg_val", "get_arg"}

_POSITIONAL = re.compile(rb"\bget_compile_time_arg_val\s*\(\s*(?:(\d+)[uU]?\s*\))?")
_BY_STRING = re.compile(rb'\bget_named_compile_time_arg_val\s*\(\s*"(\w+)"')
_BY_NAME = re.compile(rb"(?<![\w:])args::(\w+)")
_BUFFER = re.compile(rb"(?<![\w:])dfb::([a-z_]\w*)\b(?!\s*[(<:]\s*[^\s]|\s+\w)|(?<![\w:])dfb::([a-z_]\w*)\s*:(?!:)")
_GENERATED_NAME = re.compile(rb"\b(?:args|dfb)::\w+")
_OWN_NAMESPACE = re.compile(rb"\bnamespace\s+(args|dfb)\b")
_CONSTANT = re.compile(rb"\bconst(?:expr)?\s+([\w:\s]+?)\s+(\w+)\s*=([^;]*);")
_PLAIN_VARIABLE = re.compile(rb"[;{}]\s*(?:\#.*\s*)*(?!.*\bconstexpr\b)[\w:\[\] ]+=[^;{}]*\Z")
_TEMPLATE_BRACKET = re.compile(rb"(?<!_cast)(?<!template)(?<=\w)<(?![<=])|(?<!-)>|[;{}]")
_COMPARED = re.compile(rb"[=!]=\s*(\d+)\b")
_STATEMENT_REACH = 200


class TemplateUse(NamedTuple):
    """An argument goes into a template's arguments, where a run cannot follow it."""

    is_switch: bool  # only by way of a `bool`
    compared: frozenset[int]  # the numbers that it is tested for on the way


class HostArguments:
    def __init__(self, contents: Mapping[str, bytes]) -> None:
        """`contents` are the program and the headers that it includes, other than the firmware's."""
        codes = {path: scan.code_of(content) for path, content in contents.items() if _may_matter(content)}
        declared = {name for code in codes.values() for name in _OWN_NAMESPACE.findall(code)}
        self._runtime: dict[str, bool] = {}  # for each named argument: whether only variables are set from it
        self._buffers: dict[str, None] = {}
        for path, code in codes.items():
            self._runtime |= dict.fromkeys(map(bytes.decode, _BY_STRING.findall(contents[path])), False)
            for use in () if b"args" in declared else _BY_NAME.finditer(code):
                is_plain = bool(_PLAIN_VARIABLE.search(code, max(use.start() - _STATEMENT_REACH, 0), use.start()))
                self._runtime[use[1].decode()] = is_plain and self._runtime.get(use[1].decode(), True)
            found = () if b"dfb" in declared else _BUFFER.findall(code)
            self._buffers |= dict.fromkeys(b"".join(names).decode() for names in found)
        self.names = list(self._runtime)
        self.variables: dict[str, str] = {}  # by key: the constant that is set from just that argument
        self.tested: set[str] = set()  # the keys from which a `bool` is set
        self.template_uses: dict[str, TemplateUse] = {}
        self._constants: dict[str, dict[str, TemplateUse]] = {}  # the arguments that go into each
        texts = {path: _with_names(code, contents[path]) for path, code in codes.items()}
        for text in reversed(texts.values()):
            self._follow_constants(text)
        for text in texts.values():
            self._find_template_uses(text)
        for key in self.template_uses.keys() & self._runtime.keys():
            self._runtime[key] = False
        # The files in which a constant may rest on an argument.
        names = [name.encode() for name in {*_GETTERS, *self._constants}]
        self.files = {path for path, content in contents.items() if any(name in content for name in names)}

    def key_of(self, number: int) -> str:
        return self.names[number - FIRST_NAMED] if number >= FIRST_NAMED else f"ct{number}"

    def is_compile_time(self, key: str) -> bool:
        return not self._runtime[key] if key in self._runtime else bool(re.fullmatch(r"ct\d+", key))

    def knows(self, key: str) -> bool:
        return key in self._runtime or bool(re.fullmatch(r"(?:ct|rt|crt|vararg)\d+", key))

    def make_all_compile_time(self) -> bool:
        """For a program that turns out to need constants. False if that changes nothing."""
        had_runtime, self._runtime = any(self._runtime.values()), dict.fromkeys(self._runtime, False)
        return had_runtime

    def write_macros(self, values: Mapping[str, int]) -> tuple[str, ...]:
        """The settings that `HEADER` needs."""
        numbers = {name: number for number, name in enumerate(self.names, FIRST_NAMED)}
        chosen = {numbers.get(key) or int(key[2:]): value for key, value in values.items() if self.is_compile_time(key)}
        cases = "".join(f"number == {n} ? {value}u : " for n, value in sorted(chosen.items()) if value != DEFAULT)
        lookup = "".join(f'is_same_text(name, "{name}") ? {number} : ' for name, number in numbers.items())
        kinds = {True: "RuntimeArgument", False: "CompileTimeArgument"}
        named = "".join(
            f"constexpr ::sfpu_lint::{kinds[self._runtime[name]]} {name}{{{number}}}; "
            for name, number in numbers.items()
        )
        # Named buffers are numbered in the order in which the program first mentions them.
        buffers = "".join(f"constexpr uint32_t {name} = {n % _MOST_BUFFERS}; " for n, name in enumerate(self._buffers))
        spaces = [f"namespace {space} {{ {text}}}" for space, text in (("args", named), ("dfb", buffers)) if text]
        return (
            f"SFPU_LINT_ARGUMENT_VALUE={cases}{DEFAULT}",
            f"SFPU_LINT_ARGUMENT_NUMBER={lookup}0",
            f"SFPU_LINT_NAMED_ARGUMENTS={' '.join(spaces) or ';'}",
        )

    def _follow_constants(self, text: bytes) -> None:
        for type, name, expression in _CONSTANT.findall(text):
            uses = self._find_uses(expression)
            if len(uses) == 1 and not self._constants.keys() & scan.words(expression):
                self.variables.setdefault(next(iter(uses)), name.decode())
            if type == b"bool":
                self.tested |= uses.keys()
                compared = frozenset(map(int, _COMPARED.findall(expression)))
                uses = {key: TemplateUse(True, use.compared | compared) for key, use in uses.items()}
            if uses:
                self._constants[name.decode()] = _join([self._constants.get(name.decode(), {}), uses])

    def _find_uses(self, expression: bytes) -> dict[str, TemplateUse]:
        keys = [f"ct{int(index)}" if index else COMPUTED for index in _POSITIONAL.findall(expression)]
        keys += map(bytes.decode, _BY_NAME.findall(expression))
        direct = dict.fromkeys(keys, TemplateUse(False, frozenset()))
        constants = scan.words(_GENERATED_NAME.sub(b"", expression)) & self._constants.keys()
        return _join([direct, *(self._constants[name] for name in sorted(constants))])

    def _find_template_uses(self, text: bytes) -> None:
        opened: list[int] = []
        for mark in _TEMPLATE_BRACKET.finditer(text):
            if mark[0] == b"<":
                opened.append(mark.end())
            elif mark[0] != b">":
                opened.clear()
            elif opened:
                self.template_uses = _join([self.template_uses, self._find_uses(text[opened.pop() : mark.start()])])


def _may_matter(content: bytes) -> bool:
    return any(word in content for word in (b"args::", b"dfb::", b"compile_time_arg_val"))


def _with_names(code: bytes, content: bytes) -> bytes:
    """Writes the arguments that are named by a string, which `code` has blanked, like the other named ones."""
    for use in reversed(list(_BY_STRING.finditer(content))):
        if code.startswith(b"get_named", use.start()):
            code = code[: use.start()] + b"get_arg(args::" + use[1] + code[use.end() :]
    return code


def _join(groups: Iterable[Mapping[str, TemplateUse]]) -> dict[str, TemplateUse]:
    joined: dict[str, TemplateUse] = {}
    for group in groups:
        for key, use in group.items():
            known = joined.get(key, use)
            joined[key] = TemplateUse(known.is_switch and use.is_switch, known.compared | use.compared)
    return joined


def read_vendor_macros(defines: Iterable[str]) -> dict[str, int]:
    """The values in the two macros by which the vendor's build passes compile-time arguments."""
    values: dict[str, int] = {}
    for name, _, text in (define.partition("=") for define in defines):
        if name == "KERNEL_COMPILE_TIME_ARGS":
            numbers = re.findall(rb"0[xX][0-9a-fA-F]+|\d+", os.fsencode(text))
            values |= {
                f"ct{index}": int(number, 16 if b"x" in number.lower() else 10) for index, number in enumerate(numbers)
            }
        elif name == "KERNEL_COMPILE_TIME_ARG_MAP":
            values |= {key: int(number, 0) for key, number in re.findall(r'"(\w+)"\s*,\s*(0x\w+|\d+)', text)}
    return values
