"""Proves that no underflow or overflow spoils a kernel's result.

Most kernels do leave the float range: x² is flushed for a tiny x, and x·log2(e) overflows for a huge one. So the proof
follows each such loss, cell by cell, until it is rounded away in a sum, clamped, or overwritten. One that arrives at
the result must be as small as a few subnormals or 0.1%, or be an overflow that the true result shares.

A loss is followed as exact arithmetic would carry it. That it may also tip a later rounding is not held against it.
"""

from collections.abc import Iterable
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from sfpu_lint.analysis.differences import MATERIAL
from sfpu_lint.analysis.evaluate import Inputs, evaluate, visible_lanes
from sfpu_lint.analysis.float_range import FLUSH_NOISE
from sfpu_lint.analysis.paths import apply_conditions
from sfpu_lint.analysis.proofs import Goal, Ranges
from sfpu_lint.analysis.sites.hazard import constant
from sfpu_lint.analysis.sites.rounding import Rounding, find_roundings
from sfpu_lint.analysis.sizes import Size, Sizes, is_unit, least_sum, may_cancel, times
from sfpu_lint.analysis.wide import HUGE, TINY, Direction, widen
from sfpu_lint.hardware.dst import Mode
from sfpu_lint.hardware.formats import FLOATS
from sfpu_lint.hardware.lanes import Mask, Reals
from sfpu_lint.hardware.ranges import ANYTHING, Range, Truth
from sfpu_lint.hardware.semantics import apply_to_ranges
from sfpu_lint.hardware.words import MASK
from sfpu_lint.ir import Graph, Node, Op
from sfpu_lint.ir.ops import COMPARISONS, FLOAT_ARITHMETIC, PREDICATES
from sfpu_lint.ir.target import Target

_ROUNDED_AWAY = 2.0**-26  # a term that is this share of the other one is less than half of its last place
_LOW_HALF = 0xFFFF
_LARGEST, _ROUNDS_UP = HUGE * (1 - 2.0**-24), HUGE * (1 - 2.0**-25)
_ROUNDS_TO_ZERO, _SATURATES = 0.25, 2.0**31
_ESTIMATE = 1.01  # the approximate reciprocal is at most this much too large
_ON_VALUES = FLOAT_ARITHMETIC | {Op.RECIP, Op.NEG, Op.ABS, Op.LOAD, Op.STORE}  # no word of theirs is certain
_NOTHING, _NO_FLOOR = np.zeros(1), np.full(1, np.inf)
_HIGHEST_FLOOR = 2.0**900  # so that a product of floors stays finite


class Loss(NamedTuple):
    """How a value may differ from what an unbounded exponent would give."""

    error: Reals = _NOTHING  # infinite if nothing is known. Of a predicate: not 0 if it may come out otherwise
    size: Reals = _NOTHING  # of both values, in the lanes that have an error
    floor: Reals = _NO_FLOOR  # if finite: the value may be an infinity that stands for a number of at least this size

    def only(self, cells: Mask) -> "Loss":
        return self.without_error(~cells)._replace(floor=np.where(cells, self.floor, np.inf))

    def without_error(self, cells: Mask) -> "Loss":
        return Loss(np.where(cells, 0, self.error), np.where(cells, 0, self.size), self.floor)

    def join(self, other: "Loss") -> "Loss":
        error, size = np.maximum(self.error, other.error), np.maximum(self.size, other.size)
        return Loss(error, size, np.minimum(self.floor, other.floor))

    @property
    def is_beyond(self) -> Mask:
        return self.floor < np.inf

    @property
    def cells(self) -> Mask:
        return (self.error > 0) | self.is_beyond


_NO_LOSS = Loss()


def _at_most(size: Reals | float, cells: Mask) -> Loss:
    bound = np.where(cells, size, 0.0)
    return Loss(bound, bound)


def has_intermediates(graph: Graph, direction: Direction) -> bool:
    """False if each product or sum goes straight to the result, which then is out of range whenever they are.

    Sums make no flushed value any larger, so for underflow they count as going straight on.
    """
    computed: set[Node] = set()
    for node in graph:
        has_product = node.op is Op.FMAD and not any(map(is_unit, node.args[:2]))
        is_sum = node.op is Op.FADD or (node.op is Op.FMAD and not has_product)
        is_plain = _hands_on(node) or node.op in (Op.SELECT, Op.SHUFFLE) or (is_sum and direction == "under")
        is_root = node is graph.output and node.op is Op.OPAQUE and node.attr is None  # of a whole tile's results
        reads_result = not computed.isdisjoint(node.args)
        if has_product or (reads_result and not (is_plain or is_root)):
            return True
        if reads_result or node.op in FLOAT_ARITHMETIC or node.op is Op.RECIP:
            computed.add(node)
    return False


def _hands_on(node: Node) -> bool:
    """Whether the operation gives its first operand's size, but for rounding."""
    if node.op is Op.NARROW:
        return node.narrowing.format in FLOATS
    if node.op in (Op.LOAD, Op.STORE):
        return node.mode in (Mode.FP32, Mode.BF16)
    # Rounding by hand adds less than a unit of bf16 to the bits, and clears their low half.
    if node.op is Op.IADD:
        return _is_below_unit(node.args[1])
    if node.op is Op.AND:
        return constant(node.args[1]) == MASK ^ _LOW_HALF
    return node.op in (Op.NEG, Op.ABS, Op.COPYSGN)


def _is_below_unit(node: Node) -> bool:
    bounds = map(constant, node.args if node.op is Op.AND else [node])
    return any(word is not None and word <= _LOW_HALF for word in bounds)


def range_goal(graph: Graph, target: Target, direction: Direction) -> Goal:
    guarded = apply_conditions(graph)
    roundings = find_roundings(guarded)

    @np.errstate(all="ignore")
    def is_harmless(ranges: Ranges) -> Mask:
        follower = _Follower(ranges, target, direction)
        loss, least = follower.follow(guarded)[guarded.output], follower.sizes[guarded.output].least
        is_slight = loss.error <= np.maximum(FLUSH_NOISE, MATERIAL * np.minimum(least, _LARGEST))
        return np.asarray(is_slight & (loss.floor >= _LARGEST) | _breaks_rounding(guarded, roundings, ranges))

    def is_unharmed(inputs: Inputs) -> bool:
        """Wide values do not pass through bit tricks, so only a loss that is never made counts here."""
        wide, values = widen(graph, target, inputs), evaluate(graph, target, inputs)
        seen = visible_lanes(graph, values)
        return not any((getattr(escape, direction) & seen[node]).any() for node, escape in wide.escapes.items())

    return Goal([guarded.output], frozenset(), is_harmless, is_unharmed)


def _breaks_rounding(graph: Graph, roundings: list[Rounding], ranges: Ranges) -> Mask:
    """The cells in which a range reduction has certainly gone wrong. They are left to that hazard's own site."""
    seen = {graph.output: np.ones(1, bool)}  # the cells in which every lane reaches the result
    for node in reversed(graph.nodes) if roundings else ():
        cells = [seen[node]] * len(node.args)
        if node.op in (Op.SELECT, Op.BOTH):
            holds, fails = ranges[node.args[0]]
            cells[1:] = (seen[node] & ~is_other for is_other in (fails, holds)[: len(cells) - 1])
        for arg, mask in zip(node.args, cells, strict=True):
            seen[arg] = seen.get(arg, False) | mask
    broken = (seen[rounding.node] & rounding.always_fails(ranges) for rounding in roundings)
    return reduce(or_, broken, np.zeros(1, bool))


class _Follower:
    def __init__(self, ranges: Ranges, target: Target, direction: Direction) -> None:
        self._ranges, self.sizes, self._direction = ranges, Sizes(ranges), direction
        self._target = target
        self._losses: dict[Node, Loss] = {}
        self._either: Ranges = {}  # of the nodes that have a loss

    def follow(self, nodes: Iterable[Node]) -> dict[Node, Loss]:
        for node in nodes:
            is_clean = all(self._losses[arg] is _NO_LOSS for arg in node.args)
            loss = _NO_LOSS if is_clean else self._pass_on(node)
            if node.op in FLOAT_ARITHMETIC or node.op is Op.RECIP:
                loss = loss.join(self._flush(node) if self._direction == "under" else self._overflow(node))
            if loss is not _NO_LOSS and node.op not in PREDICATES:
                loss = loss.without_error(loss.error < _ROUNDED_AWAY * np.minimum(self.sizes[node].least, _LARGEST))
            if not is_clean and node.op not in _ON_VALUES:
                loss = loss.only(self._may_differ(node))
            self._losses[node] = loss if loss is not _NO_LOSS and loss.cells.any() else _NO_LOSS
        return self._losses

    # Where a loss begins.

    def _flush(self, node: Node) -> Loss:
        if node.op is Op.RECIP:
            operand = self.sizes[node.args[0]]
            is_flushed = (operand.most >= 1 / TINY) & (operand.least < np.inf)
            return _at_most(np.minimum(TINY, _ESTIMATE / operand.least), is_flushed)
        product, addend = self.sizes.terms(node)
        loss = _add(_at_most(np.minimum(product.most, TINY), product.least_nonzero < TINY), product, addend)
        return loss.join(_at_most(TINY, (least_sum(product, addend) < TINY) & may_cancel(product, addend)))

    def _overflow(self, node: Node) -> Loss:
        if node.op is Op.RECIP:
            return _NO_LOSS
        product, addend = self.sizes.terms(node)
        # An operand that is infinite already makes no new overflow.
        first, *others = (
            np.minimum(self.sizes[arg].most, _LARGEST) * (self.sizes[arg].least < np.inf) for arg in node.args
        )
        term = first if node.op is Op.FADD else first * others[0]
        is_beyond = (self.sizes[node].most == np.inf) & (term + (node.op is not Op.FMUL) * others[-1] >= _ROUNDS_UP)
        # A product that overflows is infinite, even if the addend would have brought it back.
        least = np.clip(np.where(product.least < np.inf, product.least, 0), _LARGEST, _HIGHEST_FLOOR)
        of_product = _add(Loss(floor=np.where(term >= _ROUNDS_UP, least, np.inf)), product, addend)
        of_sum = is_beyond & (product.least < _ROUNDS_UP)
        return of_product.join(Loss(floor=np.where(of_sum, _LARGEST, np.inf)))

    # What each operation makes of its operands' losses.

    def _pass_on(self, node: Node) -> Loss:
        losses = [self._losses[arg] for arg in node.args]
        first = losses[0]
        if node.op in FLOAT_ARITHMETIC:
            return self._pass_through_arithmetic(node, losses)
        if node.op in PREDICATES:
            return self._pass_through_predicate(node, losses)
        if node.op is Op.SELECT:
            truth = self._ranges[node.args[0]]
            kept = losses[1].only(truth.may_hold).join(losses[2].only(truth.may_fail))
            either = sum(self.sizes[arm].most + self._losses[arm].size for arm in node.args[1:])
            # An arm that the kernel's own lanes never take has no range to go by.
            is_known = self._ranges[node.args[1]].possible & self._ranges[node.args[2]].possible
            return kept.join(_at_most(np.where(is_known, either, np.inf), first.cells))
        if node.op in (Op.MIN, Op.MAX):
            return self._pass_through_extremum(node, losses)
        if _hands_on(node):
            sign = _at_most(2 * self.sizes[node].most, losses[1].error > 0) if node.op is Op.COPYSGN else _NO_LOSS
            return first.join(sign)
        if node.op is Op.RECIP:
            return _at_most(np.inf, first.error > 0).join(_at_most(2 / first.floor, first.is_beyond))
        if node.op in (Op.NARROW, Op.FLOAT_TO_SM):  # An integer is 0 for all tiny floats, and saturates for huge ones.
            return _at_most(np.inf, (first.size >= _ROUNDS_TO_ZERO) | (first.floor < _SATURATES))
        return _at_most(np.inf, reduce(or_, (loss.cells for loss in losses)))

    def _may_differ(self, node: Node) -> Mask:
        """False where it gives one word even if each float that has a loss may be any word."""
        operands = (self._find_either(arg) for arg in node.args)
        either = self._either[node] = apply_to_ranges(node.op, node.attr, self._target, *operands)
        return np.asarray(either.may_hold & either.may_fail if node.op in PREDICATES else ~either.is_single)

    def _find_either(self, node: Node) -> Range | Truth:
        """Its range with and without its loss."""
        loss, own = self._losses[node], self._ranges[node]
        if loss is _NO_LOSS:
            return own
        either = self._either.get(node, ANYTHING)
        if node.op in PREDICATES:
            return Truth(own.may_hold | either.may_hold & loss.cells, own.may_fail | either.may_fail & loss.cells)
        return own | either.only(loss.cells)

    def _pass_through_arithmetic(self, node: Node, losses: list[Loss]) -> Loss:
        product, addend = self.sizes.terms(node)
        of_product, of_addend = losses[0], _NO_LOSS if node.op is Op.FMUL else losses[-1]
        if node.op is not Op.FADD:
            a, b = node.args[:2]
            of_product = self._scale(a, b).join(self._scale(b, a))
            of_product = of_product._replace(error=of_product.error * (1 + (losses[0].cells & losses[1].cells)))
        if node.op is Op.FMUL:
            return of_product
        product, addend = _widen(product, of_product), _widen(addend, of_addend)
        first, second = _add(of_product, product, addend), _add(of_addend, addend, product)
        return first.join(second)._replace(error=first.error + second.error)

    def _scale(self, node: Node, factor: Node) -> Loss:
        loss, size = self._losses[node], _widen(self.sizes[factor], self._losses[factor])
        most, least = (loss.size, loss.floor) if factor is node else (size.most, size.least)
        floor = np.where(loss.is_beyond, np.minimum(times(loss.floor, least), _HIGHEST_FLOOR), np.inf)
        # Zero times an infinity is NaN, and a value of which nothing is known may be one.
        is_unknown = (floor == 0) | (loss.error == np.inf)
        return Loss(times(loss.error, most), times(loss.size, most), floor).join(_at_most(np.inf, is_unknown))

    def _pass_through_predicate(self, node: Node, losses: list[Loss]) -> Loss:
        if node.op is Op.UNLESS:
            return losses[0]
        if node.op not in COMPARISONS:
            # An operand matters only where the other one, if it is sure, does not decide alone.
            side = 0 if node.op is Op.BOTH else 1
            open_, unsure = ([self._ranges[arg][side] for arg in node.args], [loss.cells for loss in losses])
            return _at_most(1.0, unsure[0] & (open_[1] | unsure[1]) | unsure[1] & open_[0])
        if node.op is Op.ICMP:
            return _at_most(1.0, losses[0].cells | losses[1].cells)
        if len(node.args) == 1:
            return _at_most(1.0, (losses[0].error > 0) & (self.sizes[node.args[0]].least <= losses[0].error))
        return _at_most(1.0, self._may_cross(*node.args) | self._may_cross(*node.args[::-1]))

    def _may_cross(self, node: Node, other: Node) -> Mask:
        """Whether the node's loss may carry it past the other value."""
        loss, size = self._losses[node], _widen(self.sizes[other], self._losses[other])
        return (loss.error > 0) & (size.least <= loss.size) | loss.is_beyond & (size.most >= loss.floor)

    def _pass_through_extremum(self, node: Node, losses: list[Loss]) -> Loss:
        result = _NO_LOSS
        for loss, arg, other in zip(losses, node.args, node.args[::-1], strict=True):
            size = self.sizes[other]
            on_far_side = size.may_be_positive if node.op is Op.MIN else size.may_be_negative
            may_win = self._may_cross(arg, other) | on_far_side
            is_passed = loss.is_beyond & (size.most >= loss.floor) & (loss.floor < _LARGEST)
            result = result.join(loss.without_error(~may_win)).join(_at_most(np.inf, is_passed))
        return result._replace(floor=np.where(self.sizes[node].most == np.inf, result.floor, np.inf))


def _widen(size: Size, loss: Loss) -> Size:
    """So that it holds for the unbounded value too."""
    if loss is _NO_LOSS:
        return size
    either_sign = (loss.error > 0) & (size.least <= loss.error)
    return size._replace(
        least=np.minimum(np.fmax(size.least - loss.error, 0), loss.floor),
        most=np.maximum(size.most, loss.size),
        may_be_positive=size.may_be_positive | either_sign,
        may_be_negative=size.may_be_negative | either_sign,
    )


def _add(loss: Loss, term: Size, other: Size) -> Loss:
    """The loss of a sum, from that of one term."""
    # Where the sum is larger than this, it rounds the error away.
    size = np.minimum(loss.size + other.most, 2 * loss.error / _ROUNDED_AWAY)
    kept = loss._replace(size=size).without_error((loss.error == 0) | (loss.size < _ROUNDED_AWAY * other.least))
    comes_back = loss.is_beyond & may_cancel(term, other) & (other.most > _ROUNDED_AWAY * loss.floor)
    floor = np.where(comes_back, np.fmax(loss.floor - other.most, 0), loss.floor)
    return kept._replace(floor=floor).join(_at_most(np.inf, floor == 0))
