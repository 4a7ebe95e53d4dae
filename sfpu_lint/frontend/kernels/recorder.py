"""Runs the code around the kernels to see which of them it calls, in what order and with which arguments."""

import re
from collections.abc import Callable
from typing import Any

from sfpu_lint.errors import UnsupportedError
from sfpu_lint.frontend.cxx.program import Function, Intrinsic
from sfpu_lint.frontend.cxx.scalars import Runtime, literal, plain, scalar_type
from sfpu_lint.frontend.cxx.values import Slot
from sfpu_lint.frontend.kernels.configuration import Call
from sfpu_lint.frontend.kernels.templates import instance_name
from sfpu_lint.frontend.libclang import Cursor, Kind, TypeKind
from sfpu_lint.frontend.parser import Environment
from sfpu_lint.frontend.sfpi.host import SfpiHost
from sfpu_lint.frontend.tree import is_vendor_kernel

SFPU_CODE = re.compile(r"\b(dst_reg|l_reg|vConst\w+|vFloat|vU?Int|TTI?_SFP\w+)\b")
_RUNTIME_ARGUMENTS = ("get_arg_val", "get_common_arg_val")


class Recorder(SfpiHost):
    """The firmware around a kernel waits on semaphores and writes to device memory. All that is passed over."""

    tolerant = True

    def __init__(
        self, environment: Environment, fault_in: Callable[[Cursor], str | None] = lambda _: None, entry: str = ""
    ) -> None:
        """A function named `entry` counts as a kernel wherever it is."""
        super().__init__(environment.target, fault_in)
        self.tree = environment.tree
        self.calls: list[Call] = []
        self.entry = entry
        self.damaged = False
        self.arguments: dict[Call, list[Any]] = {}
        self.fetched: list[Any] = []

    def record(self, function: Cursor, arguments: list[Any]) -> list[Call] | None:
        """Each distinct call, in order. None if a compile error may have removed some."""
        self.restart(dst_32bit=True)
        self.calls, self.damaged = [], False
        try:
            self.program.function(function).run(None, None, arguments)
        except UnsupportedError:
            return None
        return None if self.damaged else list(dict.fromkeys(self.calls))

    def fault_in(self, definition: Cursor) -> str | None:
        fault = super().fault_in(definition)
        self.damaged |= bool(fault) and "sfpu" in definition.text.lower()
        return fault

    def intrinsic(self, function: Function) -> Intrinsic | None:
        if function.name in _RUNTIME_ARGUMENTS:
            return self._fetch
        if self._is_chore(function):
            return lambda *_: None
        if function.is_library or not self._is_kernel(function):
            return super().intrinsic(function) or self._remembered(function)
        instance = instance_name(function.cursor)
        types = [parameter.type.canonical for parameter in function.parameters]
        casts = [f"({type.spelling.removeprefix('const ')})" if type.kind == TypeKind.ENUM else "" for type in types]

        def note(_: object, *arguments: Any) -> None:
            values = [argument.value if isinstance(argument, Slot) else argument for argument in arguments]
            texts = tuple(cast + literal(value) for cast, value in zip(casts, values, strict=True))
            self.calls.append(Call(instance, function.path, texts))
            self.arguments[self.calls[-1]] = values

        return note

    def _remembered(self, function: Function) -> Intrinsic | None:
        """A firmware procedure without parameters makes the same calls every time."""
        cursor = function.cursor
        if function.parameters or cursor.kind != Kind.FUNCTION or cursor.result_type.kind != TypeKind.VOID:
            return None
        if not (self.tree and self.tree.is_firmware(function.path)):
            return None
        made: list[list[Call]] = []

        def call(_: object) -> None:
            if made:
                self.calls += made[0]
            else:
                start = len(self.calls)
                function.run(None, None, [])
                made.extend([] if self.damaged else [self.calls[start:]])

        return call

    def _is_chore(self, function: Function) -> bool:
        """A procedure of the firmware's lowest layer, which calls no kernel and gives nothing back."""
        cursor = function.cursor
        if not (self.tree and self.tree.is_firmware(function.path) and "/common/inc/" in function.path):
            return False
        takes_scalars = all(scalar_type(parameter.type.canonical) for parameter in function.parameters)
        is_procedure = cursor.kind == Kind.FUNCTION and cursor.result_type.kind == TypeKind.VOID
        return is_procedure and takes_scalars and "sfpu::" not in cursor.text

    def _is_kernel(self, function: Function) -> bool:
        cursor = function.cursor
        if (
            cursor.kind != Kind.FUNCTION
            or cursor.result_type.canonical.kind != TypeKind.VOID
            or not function.definition
        ):
            return False
        if is_vendor_kernel(function.path) or function.name == self.entry:
            return True
        return not (self.tree and self.tree.is_firmware(function.path)) and bool(SFPU_CODE.search(cursor.text))

    def _fetch(self, _: object, index: Any) -> Runtime:
        """A run-time argument of a whole kernel program becomes a parameter."""
        if plain(index) not in self.fetched:
            self.fetched.append(plain(index))
        return Runtime(1, f"p{self.fetched.index(plain(index))}")
