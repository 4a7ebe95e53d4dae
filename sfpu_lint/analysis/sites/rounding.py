"""Rounding by adding 1.5·2^23, after which the word's low bits are the integer. It holds up to 2^22 only."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sfpu_lint.analysis.evaluate import Values, step
from sfpu_lint.analysis.proofs import Ranges
from sfpu_lint.analysis.sites.hazard import Hazard, constant
from sfpu_lint.analysis.twins import Ideal
from sfpu_lint.hardware.lanes import Lanes, Mask, is_nan, nearest_words, reals
from sfpu_lint.hardware.ranges import between
from sfpu_lint.hardware.words import MAGNITUDE, ONE, SIGN, from_float, to_float
from sfpu_lint.ir import Graph, Node, Op, Span
from sfpu_lint.ir.attributes import Fused
from sfpu_lint.ir.target import Target

MAGIC = from_float(1.5 * 2**23)
# Kernels fold a small offset, such as the exponent bias, into the constant.
LARGEST_OFFSET = 1 << 16
_FIRST, _LAST = from_float(2.0**23), from_float(2.0**24)
# Letting the ideal integer wrap at 32 bits would bring back the fault that the twin is to remove.
_SATURATION = 2.0**29
_READS_BITS = (Op.IADD, Op.ISUB, Op.SHIFT, Op.AND, Op.OR, Op.XOR, Op.SETEXP, Op.ICMP, Op.EXMAN)


class Rounding(NamedTuple):
    node: Node  # the biased sum
    magic: int
    factors: tuple[Node, ...]  # their product is what is rounded

    @property
    def span(self) -> Span:
        """The line to blame. If a helper does the rounding, that is the call that hands it the value."""
        product = self.node.attr.product if isinstance(self.node.attr, Fused) else None
        if product is None and len(self.factors) == 2:
            return self.node.span
        frames = {(span.path, span.function) for span in (product or self.factors[0].origin).chain()}
        return next((span for span in self.node.origin.chain() if (span.path, span.function) in frames), self.node.span)

    @property
    def working_sums(self) -> tuple[int, int]:
        """The first and the last word of the biased sum for which it works."""
        return _FIRST | self.magic & SIGN, _LAST | self.magic & SIGN

    def always_fails(self, ranges: Ranges) -> Mask:
        sums = ranges[self.node]
        return np.asarray(~((sums & between(*self.working_sums)).possible | sums.may_be_nan))


def is_magic(word: int | None) -> bool:
    return word is not None and abs((word & MAGNITUDE) - MAGIC) <= LARGEST_OFFSET


def _is_one_sided(graph: Graph, node: Node, word: int) -> bool:
    """Adding 2^23 works from 0 to 2^23. Unless the bits are read, other values merely stay unrounded."""
    return 0 <= word - _FIRST <= LARGEST_OFFSET and any(user.op in _READS_BITS for user in graph.users(node))


def find_roundings(graph: Graph) -> list[Rounding]:
    found: dict[Node, Rounding] = {}
    for node in graph.of(Op.FADD, Op.FMAD):
        splits = (
            [(node.args[:2], node.args[2])]
            if node.op is Op.FMAD
            else [(node.args[:1], node.args[1]), (node.args[1:], node.args[0])]
        )
        for factors, addend in splits:
            magic = constant(addend)
            if (
                magic
                and (is_magic(magic) or _is_one_sided(graph, node, magic))
                and not any(_strip_negation(factor) in found for factor in factors)
                and None in map(constant, factors)
                and not any(map(_is_biased_integer, factors))
            ):
                found[node] = Rounding(node, magic, factors)
    return list(found.values())


def rounded_values(graph: Graph, rounding: Rounding) -> list[Node]:
    """The nodes that take the constant off again, which leaves the integer as a float."""

    def removes_magic(node: Node) -> bool:
        others = [constant(arg) for arg in node.args if arg is not rounding.node]
        sizes = sorted((word or 0) & MAGNITUDE for word in others)
        return (
            None not in others
            and sizes[:-1] in ([], [ONE])
            and abs(sizes[-1] - (rounding.magic & MAGNITUDE)) <= LARGEST_OFFSET
        )

    return [
        user
        for user in graph.users(rounding.node)
        if user.op in (Op.FADD, Op.FMAD) and len(set(user.args)) > 1 and removes_magic(user)
    ]


def rounding_hazards(graph: Graph, target: Target) -> Iterator[Hazard]:
    for rounding in find_roundings(graph):
        yield _hazard(graph, target, rounding)


def _hazard(graph: Graph, target: Target, rounding: Rounding) -> Hazard:
    node, magic, factors = rounding
    first, last = rounding.working_sums

    def violated(values: Values) -> Mask:
        return np.asarray((values[node] - first > last - first) & ~is_nan(values[node]))

    def safe(ranges: Ranges) -> Mask:
        low, high = ranges[node].low[::2], ranges[node].high[::2]
        return np.asarray(((low > high) | (low >= first) & (high <= last)).all(axis=0))

    @np.errstate(all="ignore")
    def integer(values: Values) -> Lanes:
        return np.rint(
            np.nan_to_num(np.prod(np.broadcast_arrays(*(reals(values[factor]) for factor in factors)), axis=0))
        )

    def on_ideal_bits(user: Node) -> Ideal:
        def ideal(values: Values) -> Lanes:
            amount = np.clip(integer(values), -_SATURATION, _SATURATION).astype(np.int64)
            biased = (magic + (-amount if magic & SIGN else amount)).astype(np.uint32)
            operands = {
                **{arg: values[arg] for arg in user.args},
                node: np.where(violated(values), biased, values[node]),
            }
            return step(user, target, {}, operands)

        return ideal

    def on_ideal_value(user: Node) -> Ideal:
        def ideal(values: Values) -> Lanes:
            at_zero = step(user, target, {}, {**values, node: np.array([magic], np.uint32)})
            at_one = step(user, target, {}, {**values, node: np.array([from_float(to_float(magic) + 1)], np.uint32)})
            return np.where(
                violated(values),
                nearest_words(reals(at_zero) + (reals(at_one) - reals(at_zero)) * integer(values)),
                values[user],
            )

        return ideal

    twin = {user: on_ideal_bits(user) for user in graph.users(node) if user.op in _READS_BITS}
    twin |= {user: on_ideal_value(user) for user in rounded_values(graph, rounding)}
    return Hazard(node, rounding.span, violated, twin, safe, [node], {"one_sided": not is_magic(magic)})


def find_conversions(graph: Graph) -> list[Node]:
    """The trick also runs backwards: an integer is added to the constant's bits, and the constant is then taken off."""
    return [node for node in graph.of(Op.FADD, Op.FMAD) if any(map(_is_biased_integer, node.args))]


def _is_biased_integer(node: Node) -> bool:
    return node.op in (Op.IADD, Op.OR) and any(is_magic(constant(arg)) for arg in node.args)


def _strip_negation(node: Node) -> Node:
    return node.args[0] if node.op is Op.NEG else node
