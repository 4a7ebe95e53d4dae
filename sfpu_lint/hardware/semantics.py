"""Applies an operation, to lanes or to ranges."""

from functools import cache, partial
from typing import Any

from sfpu_lint.hardware import operations as operations  # fills the registry
from sfpu_lint.hardware.jit import Compiled
from sfpu_lint.hardware.lanes import Lanes, words
from sfpu_lint.hardware.ranges import ANYTHING
from sfpu_lint.hardware.registry import EXACT, ON_RANGES
from sfpu_lint.ir import Op
from sfpu_lint.ir.target import WORMHOLE, Target

# numpy makes about a hundred passes over the lanes for a multiply-add, and a dozen or more for these others.
_ARITHMETIC = frozenset({Op.FMAD, Op.FMUL, Op.FADD})
_WORTH_COMPILING = frozenset({Op.FCMP, Op.FCMP_ZERO, Op.LUT, Op.NARROW, Op.SM_TO_FLOAT, Op.SHIFT, Op.MIN, Op.MAX})
_MANY_LANES = 1 << 14


def apply(op: Op, attr: Any, target: Target, *operands: Lanes) -> Lanes:
    if op in _ARITHMETIC:
        return _compiled(op, None, Target(WORMHOLE if target.arch == WORMHOLE else ""), len(operands))(*operands)
    if op in _WORTH_COMPILING and max(map(len, operands)) >= _MANY_LANES:
        return _compiled(op, attr, target, len(operands))(*operands)
    return EXACT[op](attr, target, *operands)


def compile_arithmetic(target: Target) -> None:
    """Ahead of its first use."""
    for op in _ARITHMETIC:
        apply(op, None, target, *[words(0)] * (3 if op is Op.FMAD else 2))


def apply_to_ranges(op: Op, attr: Any, target: Target, *operands: Any) -> Any:
    return ON_RANGES[op](attr, target, *operands) if op in ON_RANGES else ANYTHING


@cache
def _compiled(op: Op, attr: Any, target: Target, arity: int) -> Compiled:
    return Compiled(partial(EXACT[op], attr, target), arity)
