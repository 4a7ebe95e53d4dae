"""Compiles a function of the lane algebra to vector machine code, by running it once on symbols."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import cache

import llvmlite.binding as llvm
import numpy as np

from sfpu_lint.hardware import lanes
from sfpu_lint.hardware.lanes import Lanes, Words

WIDTH = 16
WORDS = f"<{WIDTH} x i32>"
FLAGS = f"<{WIDTH} x i1>"


class Listing:
    """The body of the loop over lanes, as LLVM assembly."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.tables: dict[tuple[int, ...], str] = {}

    def emit(self, instruction: str, type: str) -> Vector:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        return Vector(self, name, type)


def _binary(opcode: str, reflected: bool = False) -> Callable[[Vector, Vector | int], Vector]:
    def apply(self: Vector, other: Vector | int) -> Vector:
        left, right = self.name, _operand(other, self.type)
        if reflected:
            left, right = right, left
        return self.listing.emit(f"{opcode} {self.type} {left}, {right}", FLAGS if "icmp" in opcode else self.type)

    return apply


class Vector:
    def __init__(self, listing: Listing, name: str, type: str) -> None:
        self.listing = listing
        self.name = name
        self.type = type

    __add__ = __radd__ = _binary("add")
    __mul__ = __rmul__ = _binary("mul")
    __and__ = __rand__ = _binary("and")
    __or__ = __ror__ = _binary("or")
    __xor__ = __rxor__ = _binary("xor")
    __sub__, __rsub__ = _binary("sub"), _binary("sub", reflected=True)
    __lshift__, __rlshift__ = _binary("shl"), _binary("shl", reflected=True)
    __rshift__, __rrshift__ = _binary("lshr"), _binary("lshr", reflected=True)
    __lt__, __le__, __gt__, __ge__ = (_binary(f"icmp {test}") for test in ("ult", "ule", "ugt", "uge"))
    __eq__, __ne__ = _binary("icmp eq"), _binary("icmp ne")  # type: ignore[assignment]  # lanewise, as in numpy

    def __invert__(self) -> Vector:
        return self ^ -1


def _operand(value: Vector | int, type: str) -> str:
    if isinstance(value, Vector):
        return value.name
    return f"splat (i1 {value & 1})" if type == FLAGS else f"splat (i32 {value})"


@lanes.where.register
def _where(condition: Vector, then: Vector | int, otherwise: Vector | int) -> Vector:
    type = then.type if isinstance(then, Vector) else WORDS
    choice = f"{type} {_operand(then, type)}, {type} {_operand(otherwise, type)}"
    return condition.listing.emit(f"select {FLAGS} {condition.name}, {choice}", type)


@lanes.leading_zeros.register
def _leading_zeros(x: Vector) -> Vector:
    return x.listing.emit(f"call {WORDS} @llvm.ctlz({WORDS} {x.name}, i1 false)", WORDS)


@lanes.lookup.register
def _lookup(index: Vector, table: tuple[int, ...]) -> Vector:
    listing = index.listing
    name = listing.tables.setdefault(table, f"@table{len(listing.tables)}")
    pointers = listing.emit(f"getelementptr i32, ptr {name}, {WORDS} {index.name}", f"<{WIDTH} x ptr>")
    operands = f"{pointers.type} {pointers.name}, i32 4, {FLAGS} splat (i1 1), {WORDS} poison"
    return listing.emit(f"call {WORDS} @llvm.masked.gather.v{WIDTH}i32.v{WIDTH}p0({operands})", WORDS)


def constant(like: Vector, value: int | bool) -> Vector:
    type = FLAGS if isinstance(value, bool) else WORDS
    return Vector(like.listing, _operand(value, type), type)


class Compiled:
    """Callable like the function that it was made from. An operand of one lane stands for all lanes."""

    def __init__(self, function: Callable[..., Lanes], arity: int) -> None:
        assembly, self._result_type = _assemble(function, arity)
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        cpu, features = _host()
        machine = llvm.Target.from_default_triple().create_target_machine(cpu, features, opt=1, jit=True)
        # The engine owns the machine code.
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(assembly), machine)
        self._engine.finalize_object()
        signature = ctypes.PYFUNCTYPE(None, *[ctypes.c_int64] * (2 + 2 * arity))
        self._run = signature(self._engine.get_function_address("run"))

    def __call__(self, *operands: Words) -> Lanes:
        count = max(map(len, operands)) if all(map(len, operands)) else 0
        padded = [np.ascontiguousarray(x) if len(x) >= WIDTH else _padded(x) for x in operands]
        result: Lanes = np.empty(max(count, WIDTH), self._result_type)
        places = [part for x in padded for part in (x.ctypes.data, len(x) > WIDTH)]
        self._run(len(result), result.ctypes.data, *places)
        return result[:count]


@cache
def _host() -> tuple[str, str]:
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _padded(x: Words) -> Words:
    block = np.empty(WIDTH, np.uint32)
    block[: WIDTH if len(x) == 1 else len(x)] = x
    return block


def _assemble(function: Callable[..., Lanes], arity: int) -> tuple[str, type]:
    listing = Listing()
    operands = []
    for index in range(arity):
        offset = listing.emit(f"mul i64 %start, %step{index}", "i64")
        pointer = listing.emit(f"getelementptr i32, ptr %in{index}, i64 {offset.name}", "ptr")
        operands.append(listing.emit(f"load {WORDS}, ptr {pointer.name}, align 4", WORDS))
    result = function(*operands)
    element, dtype = ("i8", np.bool_) if result.type == FLAGS else ("i32", np.uint32)
    if result.type == FLAGS:
        result = listing.emit(f"zext {FLAGS} {result.name} to <{WIDTH} x i8>", f"<{WIDTH} x i8>")
    tables = "\n".join(
        f"{name} = private constant [{len(table)} x i32] [{', '.join(f'i32 {entry}' for entry in table)}]"
        for table, name in listing.tables.items()
    )
    parameters = "".join(f", ptr %in{index}, i64 %step{index}" for index in range(arity))
    body = "\n".join(listing.lines)
    # The last block overlaps the one before it, so any count from WIDTH up needs no scalar tail.
    assembly = f"""
        {tables}
        define void @run(i64 %count, ptr %out{parameters}) "min-legal-vector-width"="512" {{
        entry:
          %last = sub i64 %count, {WIDTH}
          br label %loop
        loop:
          %lane = phi i64 [0, %entry], [%next, %loop]
          %start = call i64 @llvm.umin(i64 %lane, i64 %last)
          {body}
          %place = getelementptr {element}, ptr %out, i64 %start
          store {result.type} {result.name}, ptr %place, align 1
          %next = add i64 %lane, {WIDTH}
          %more = icmp ult i64 %next, %count
          br i1 %more, label %loop, label %done
        done:
          ret void
        }}
    """
    return assembly, dtype
