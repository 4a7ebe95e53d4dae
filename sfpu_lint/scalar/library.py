"""What the body-less functions of the standard library, CUDA and SYCL compute."""

import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from sfpu_lint.hardware.ieee import DISCARDS_NAN, FUNCTIONS, UNSPECIFIED
from sfpu_lint.ir import Node, Op
from sfpu_lint.ir.graph import cone
from sfpu_lint.scalar import shapes
from sfpu_lint.scalar.arithmetic import apply_binary, apply_to_integers, convert, from_bits, is_real
from sfpu_lint.scalar.expressions import element
from sfpu_lint.scalar.machine import Machine
from sfpu_lint.scalar.values import FIRST, ZERO, Blob, Cell, Certainty, Int, Place, Pointer


class Call(NamedTuple):
    """What an intrinsic knows besides its arguments."""

    machine: Machine
    result: str  # its shape
    scope: str  # the namespace or class that declares it


INTRINSICS: dict[str, Callable[..., Any]] = {}
_DECORATION = re.compile(r"^(?:__builtin_|__)?(.*?)[fl]?$")


def intrinsic(name: str) -> Callable[..., Any] | None:
    """`expf`, `__expf` and `__builtin_expf` are all `exp`."""
    plain = name.removeprefix("__builtin_")
    return INTRINSICS.get(plain) or INTRINSICS.get(_DECORATION.sub(r"\1", name, count=1))


def _means(*names: str) -> Callable[[Any], Any]:
    def enter(meaning: Any) -> Any:
        INTRINSICS.update(dict.fromkeys(names, meaning))
        return meaning

    return enter


def _round_to_result(call: Call, node: Node) -> Node:
    return call.machine.node(Op.CONVERT, node, attr=call.result) if call.result in shapes.REALS else node


def _exponential(base: float, call: Call, x: Any) -> Node:
    node = call.machine.node(Op.EXP, call.machine.real(x), attr=base)
    call.machine.routine.guards[node] = call.machine.live
    # A type that is not known yet is taken to be float.
    return _round_to_result(call._replace(result="fp32") if call.result == shapes.OTHER else call, node)


def _function(name: str, call: Call, *operands: Any) -> Node:
    return _round_to_result(call, call.machine.node(Op.MATH, *map(call.machine.real, operands), attr=name))


def _extremum(op: Op, is_c: bool, call: Call, a: Any, b: Any) -> Any:
    machine = call.machine
    if not (is_c or is_real(a) or is_real(b) or call.result in shapes.REALS):
        return apply_to_integers(machine, op.name.lower(), machine.integer(a), machine.integer(b))
    # CUDA's global `max` is documented as fmax. Nothing is promised of any other.
    return machine.node(
        op, machine.real(a), machine.real(b), attr=DISCARDS_NAN if is_c or not call.scope else UNSPECIFIED
    )


INTRINSICS.update({name: partial(_function, name) for name in FUNCTIONS})
INTRINSICS.update(
    {name: partial(_exponential, base) for name, base in (("exp", math.e), ("exp2", 2.0), ("exp10", 10.0))}
)
INTRINSICS.update(
    {f"{c}{op.name.lower()}": partial(_extremum, op, bool(c)) for op in (Op.MAX, Op.MIN) for c in ("", "f")}
)


@_means("abs")
def _abs(call: Call, x: Any) -> Any:
    return _function("fabs", call, x) if is_real(x) else x


@_means("fma")
def _fma(call: Call, a: Any, b: Any, c: Any) -> Any:
    return apply_binary(call.machine, "+", apply_binary(call.machine, "*", call.machine.real(a), b), c, call.result)


@_means("inf", "huge_val")
def _infinity(call: Call) -> Node:
    return call.machine.number(math.inf)


@_means("nan")
def _nan(call: Call, _: Any) -> Node:
    return call.machine.number(math.nan)


@_means("isnan")
def _is_nan(call: Call, x: Any) -> Node:
    return call.machine.node(Op.FCMP, call.machine.real(x), call.machine.real(x), attr="!=")


def _magnitude_test(relation: str, call: Call, x: Any) -> Node:
    return call.machine.node(Op.FCMP, _function("fabs", call, x), call.machine.number(math.inf), attr=relation)


INTRINSICS.update(isinf=partial(_magnitude_test, "=="), isfinite=partial(_magnitude_test, "<"))


@_means("signbit")
def _sign(call: Call, x: Any) -> Any:
    return apply_binary(call.machine, "<", call.machine.real(x), ZERO)


@_means("__shfl_sync", "__shfl_xor_sync", "__shfl_down_sync", "__shfl_up_sync")
def _shuffle(_: Call, __: Any, value: Any, *___: Any) -> Any:
    return value


@_means("move", "forward", "expect", "assume_aligned")
def _identity(_: Call, value: Any, *__: Any) -> Any:
    return value


@_means("__float2half", "__float2half_rn", "__half2float")
def _convert(call: Call, value: Any) -> Any:
    """For a file that declares these itself."""
    return convert(call.machine, value, call.result)


@_means("bit_cast", "__int_as_float", "__uint_as_float", "__float_as_int", "__float_as_uint", "__ushort_as_half")
def _bit_cast(call: Call, value: Any) -> Any:
    return from_bits(call.machine, value, call.result)


@_means("__syncthreads", "__syncwarp", "__threadfence", "__threadfence_block", "group_barrier", "barrier", "sync")
@_means("wait", "wait_and_throw", "cudaDeviceSynchronize")
def _barrier(call: Call, *_: Any) -> None:
    call.machine.settle()


@_means("abort", "exit", "__trap", "trap", "unreachable")
def _stop(call: Call, *_: Any) -> None:
    call.machine.jump("throw")


@_means("sfpu_lint_assert")
def _assert(call: Call, condition: Any) -> None:
    """An assertion on floats states a precondition. One on sizes would only multiply the paths."""
    holds = call.machine.truth(condition)
    if any(node.op is Op.INPUT for node in cone([holds])):
        call.machine.run_under(call.machine.unless(holds), lambda: _stop(call))


@_means("printf", "fprintf", "puts")
def _print(call: Call, *values: Any) -> None:
    for value in values:
        call.machine.escape(value)


@_means("free", "cudaFree", "cudaGetLastError", "assume", "rand", "srand", "cudaGetErrorString", "reserve", "clear")
@_means("this_thread_block", "this_grid", "tiled_partition", "get_nd_item", "get_work_group", "get_sub_group")
def _nothing(_: Call, *__: Any) -> Blob:
    return Blob("handle")


@_means("malloc", "calloc", "alloca", "malloc_shared", "malloc_device")
def _allocate(call: Call, *_: Any) -> Pointer:
    return call.machine.array("memory")


@_means("cudaMalloc")
def _allocate_into(call: Call, target: Any, _: Any) -> None:
    call.machine.store(call.machine.at(target), call.machine.array("memory"))


@_means("memcpy", "cudaMemcpy")
def _copy(call: Call, target: Any, source: Any, *_: Any) -> None:
    _fill(call, target, call.machine.copy(call.machine.at(source).value))


@_means("memset")
def _set(call: Call, target: Any, byte: Any, _: Any) -> None:
    _fill(call, target, ZERO if byte == ZERO else Blob("memory", is_element=True))


def _fill(call: Call, target: Any, value: Any) -> None:
    call.machine.store(call.machine.at(apply_binary(call.machine, "+", call.machine.pointer(target), FIRST)), value)
    call.machine.settle()


def _extreme_element(op: Op, call: Call, first: Any, *_: Any) -> Pointer:
    value = call.machine.real(call.machine.at(first).value)
    return Pointer(Cell(call.machine.node(op, value, value, attr=DISCARDS_NAN)))


INTRINSICS.update(max_element=partial(_extreme_element, Op.MAX), min_element=partial(_extreme_element, Op.MIN))


_THREAD_INDEX = re.compile(r"get_\w*id|get_group|\w+_rank")
_THREAD_COUNT = re.compile(r"get_\w*range|num_threads|meta_group_size")
COMPONENTS = ("x", "y", "z", "w")
_SAME_ELEMENTS = ("data", "begin", "end", "cbegin", "cend", "get", "get_pointer", "get_multi_ptr", "get_access", "as")


def method(call: Call, name: str, owner: Place, arguments: list[Any]) -> Place | None:
    """Of a container, a vector or a work-item. None if there is no such method."""
    machine = call.machine
    if name in ("operator[]", "at", "front", "back"):
        return element(machine, owner, arguments[0] if arguments else FIRST)
    if name in _SAME_ELEMENTS:
        return owner
    if name in COMPONENTS:
        return machine.member(owner, name)
    if name == "subspan":
        return Cell(apply_binary(machine, "+", machine.pointer(owner.value), arguments[0]))
    if name == "convert":
        return Cell(convert(machine, owner.value, call.result))
    if name in ("push_back", "emplace_back", "fill", "assign", "resize"):
        if name != "resize" or len(arguments) > 1:
            _fill(
                call,
                owner.value,
                machine.at(arguments[0]).value if isinstance(arguments[0], Pointer) else arguments[-1],
            )
        return Cell()
    if name in ("empty", "leader"):
        return Cell(machine.choice(name, name == "leader"))
    if name == "size":
        return Cell(machine.integer(Blob("size")))
    if _THREAD_INDEX.fullmatch(name) or _THREAD_COUNT.fullmatch(name):
        return Cell(Int(256, Certainty.SIZE, name) if _THREAD_COUNT.fullmatch(name) else FIRST)
    if name in ("barrier", "sync", "wait", "wait_and_throw", "get_sub_group", "reserve", "clear"):
        return Cell(INTRINSICS[name](call))
    return None
