"""The twin with an unbounded exponent. It keeps the hardware's bits wherever nothing leaves the float range.

Wide values pass through arithmetic, sign operations, comparisons, selects and the approximate reciprocal. Bit tricks
have no meaning on them, and get the flushed or saturated word.
"""

from collections.abc import Callable, Container, Iterable, Mapping
from functools import reduce
from operator import or_
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from sfpu_lint.analysis.evaluate import Inputs, Values, step
from sfpu_lint.hardware.dst import Mode
from sfpu_lint.hardware.lanes import Lanes, Mask, Reals, Words, exponent, is_finite, nearest_words, negative, reals
from sfpu_lint.hardware.semantics import apply
from sfpu_lint.hardware.words import SIGN
from sfpu_lint.ir import Node, Op, Span
from sfpu_lint.ir.ops import FLOAT_ARITHMETIC, HOLDS
from sfpu_lint.ir.target import Target

Direction: TypeAlias = Literal["under", "over"]
TINY, HUGE = 2.0**-126, 2.0**128
_NEAR_TINY = TINY * 2**26  # 24 bits of significand and two of rounding above the least normal number
_SIZES = np.outer([1, -1], [TINY, 2.0**-70, 1, *2.0 ** np.arange(2, 9), 2.0**70, HUGE * 0.99]).ravel()
_NO_LANES = np.zeros(1, bool)
_CARRIERS = (Op.NEG, Op.ABS, Op.COPYSGN, Op.MIN, Op.MAX, Op.SELECT)


class Escape(NamedTuple):
    """The lanes in which a node is the one to leave the range."""

    under: Mask
    over: Mask


class Meaning(NamedTuple):
    """What a call computes, for operands of any size."""

    operands: tuple[Node, ...]
    compute: Callable[..., Reals]
    site: Span | None = None  # of the call, if it is a helper's

    def may_leave_range(self, direction: Direction) -> bool:
        """For some operands that are themselves within it."""
        result = np.abs(self.compute(*np.meshgrid(*[_SIZES] * len(self.operands), sparse=True)))
        return bool((_is_out_of_range(result) & ((result < 1) == (direction == "under"))).any())


class Wide(NamedTuple):
    values: Values
    escapes: dict[Node, Escape]


@np.errstate(all="ignore")
def widen(
    nodes: Iterable[Node],
    target: Target,
    inputs: Inputs,
    *,
    only: Container[Node] | None = None,
    meanings: Mapping[Node, Meaning] | None = None,
    through_dst: bool = False,
    known: Values | None = None,
    way: Direction | None = None,
) -> Wide:
    """The nodes may be a tile graph's, if its sources are `known` in every lane.

    With `only`, just those nodes may leave the range. The others carry such values along, but make none.
    With `way`, it may be left only in that direction.
    With `through_dst`, wide values survive a store and a load, as they must from call to call in a compute program.
    """
    values: Values = dict(known or {})
    wide: dict[Node, Reals] = {}  # for the nodes that are out of range in some lane
    escapes: dict[Node, Escape] = {}

    def real(node: Node) -> Reals:
        return wide[node] if node in wide else _flushed_reals(values[node])

    def carry_on(node: Node, operands: Iterable[Node], result: Reals, escape: Escape) -> None:
        """Takes the exact `result` in the lanes in which it, or one of the operands, is out of range."""
        escape = Escape(escape.under & (way != "over"), escape.over & (way != "under"))
        lanes = inherited = reduce(or_, (_is_out_of_range(wide[arg]) for arg in operands if arg in wide), _NO_LANES)
        if (only is None or node in only) and (escape.under.any() or escape.over.any()):
            escapes[node] = Escape(escape.under & ~inherited, escape.over & ~inherited)
            lanes = lanes | escape.under | escape.over
        if lanes.any():
            fraction, power = np.frexp(result)
            wide[node] = np.where(lanes, np.ldexp(fraction.astype(np.float32).astype(np.float64), power), real(node))
            values[node] = np.where(lanes, _nearest_flushed(wide[node]), values[node])

    for node in (node for node in nodes if node not in values):
        values[node] = step(node, target, inputs, values)
        carried = [_is_out_of_range(wide[arg]) for arg in node.args if arg in wide]
        if node.op in FLOAT_ARITHMETIC or node.op is Op.RECIP:
            carry_on(node, node.args, *_compute(node, target, [real(arg) for arg in node.args]))
        elif carried and node.op in _CARRIERS:
            wide[node] = _carry(
                node,
                values,
                [
                    values[arg] if index == 0 and node.op is Op.SELECT else real(arg)
                    for index, arg in enumerate(node.args)
                ],
            )
        elif carried and node.op is Op.SHUFFLE:
            wide[node] = apply(node.op, node.attr, target, *map(real, node.args))
        elif carried and through_dst and _keeps_exponent(node):
            wide[node] = np.where(carried[0], wide[node.args[0]], _flushed_reals(values[node]))
        elif way and node.args[:1] and node.args[0] in wide and node.op in (Op.AND, Op.OR, Op.XOR):
            # A mask that leaves the word as it is, as in truncating a huge number, leaves the value too.
            wide[node] = np.where(values[node] == values[node.args[0]], real(node.args[0]), real(node))
        elif carried and node.op in (Op.FCMP, Op.FCMP_ZERO):
            a, b = real(node.args[0]), real(node.args[1]) if node.op is Op.FCMP else np.zeros(1)
            values[node] = np.where(
                (_is_out_of_range(a) | _is_out_of_range(b)) & ~np.isnan(a - b), HOLDS[node.relation](a, b), values[node]
            )
        if meanings and (meaning := meanings.get(node)):
            result = meaning.compute(*map(real, meaning.operands))
            is_out, is_small, word = _is_out_of_range(result), np.abs(result) < 1, values[node]
            escape = Escape(is_out & is_small & (exponent(word) == 0), is_out & ~is_small & ~is_finite(word))
            carry_on(node, meaning.operands, result, escape)
    return Wide(values, escapes)


def _keeps_exponent(node: Node) -> bool:
    if node.op is Op.NARROW:
        return node.narrowing.format == "bf16"
    return node.op in (Op.LOAD, Op.STORE) and node.mode in (Mode.FP32, Mode.BF16)


def _compute(node: Node, target: Target, operands: list[Reals]) -> tuple[Reals, Escape]:
    if node.op is Op.RECIP:
        fraction, power = np.frexp(operands[0])
        result = np.ldexp(reals(apply(Op.RECIP, None, target, nearest_words(fraction))), -power)
        return result, Escape(np.isfinite(operands[0]) & (np.abs(operands[0]) >= 1 / TINY), np.zeros(1, bool))
    product = operands[0] if node.op is Op.FADD else operands[0] * operands[1]
    result = product if node.op is Op.FMUL else product + operands[-1]
    size, product_size = np.abs(result), np.abs(product)
    # A flushed product matters only beside an addend that is itself tiny.
    under = (size < _NEAR_TINY) & ((product_size < TINY) & (product != 0) | (size < TINY) & (result != 0))
    return result, Escape(under, np.isfinite(result) & (np.maximum(size, product_size) >= HUGE))


def _carry(node: Node, values: Values, operands: list[Lanes]) -> Reals:
    if node.op is Op.SELECT:
        return np.asarray(np.where(*operands))
    if node.op in (Op.MIN, Op.MAX):
        chosen = (np.minimum if node.op is Op.MIN else np.maximum)(*operands)
        return np.where(np.isnan(chosen), reals(values[node]), chosen)
    return np.where(negative(values[node]), -np.abs(operands[0]), np.abs(operands[0]))


def _is_out_of_range(x: Reals | float) -> Mask:
    size = np.abs(x)
    return np.asarray((size < TINY) & (size != 0) | (size >= HUGE) & (size != np.inf))


def _flushed_reals(x: Words) -> Reals:
    return reals(_flush(x))


def _flush(x: Words) -> Words:
    return np.where(exponent(x) == 0, x & SIGN, x)


def _nearest_flushed(x: Reals) -> Words:
    return _flush(nearest_words(x))
