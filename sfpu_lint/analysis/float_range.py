"""Finds the operations at which a kernel leaves the float range although its result is within it."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from sfpu_lint.analysis.counterexamples import Counterexamples, Outcome
from sfpu_lint.analysis.differences import twin_repairs
from sfpu_lint.analysis.evaluate import Inputs, evaluate, select_lanes
from sfpu_lint.analysis.probed import ProbedKernel
from sfpu_lint.analysis.structure import depends_on
from sfpu_lint.analysis.wide import Direction
from sfpu_lint.hardware.formats import FLOATS
from sfpu_lint.hardware.lanes import Mask, Words, exponent, is_finite, reals
from sfpu_lint.hardware.words import BIAS
from sfpu_lint.ir import Node, Op
from sfpu_lint.ir.graph import cone
from sfpu_lint.ir.ops import FLOAT_ARITHMETIC, PLAIN_ARITHMETIC

# Given inputs, the kernel's results and the lanes that seem to fail, keeps those that really do.
Confirm: TypeAlias = Callable[[Inputs, Words, Mask], Mask]

# Leaving the range takes whole binades of inputs, so every 13th bf16 value is enough: about ten in each.
_STRIDE = 13
_MAX_SUSPECTS = 6  # each costs an evaluation of the whole kernel
# Below this exponent field, the bits of a value's last place are themselves too small to be normal.
_SMALL_EXPONENT = 28
# A few flushed subnormals add up to no more than this.
FLUSH_NOISE = 2.0**-123
# A believable result is at most so many binades above the largest input, or else below 2^64.
_MAX_GROWTH, _BELIEVABLE_EXPONENT = 8, BIAS + 64
_EVERYDAY_BINADES = 20
_LAST_BINADES = BIAS + 126
_SLIGHT, _TINY_RESULT, _LEAST_RESULT = 0.03, 1e-30, 2.0**-120
_SATURATES_FROM = {"sm8": 7, "u8": 8, "sm16": 15, "u16": 16}  # powers of two


class RangeFault(NamedTuple):
    """An operation that underflows or overflows. With an unbounded exponent there alone, the result is right."""

    node: Node
    direction: Direction
    counterexamples: Counterexamples
    needs_huge_value: bool  # an underflow such as the reciprocal of an exponential that is about to overflow
    in_plain_arithmetic: bool  # the kernel only adds and multiplies
    late_factor: Node | None = None  # of an underflow: the product with a scalar that comes too late to save the value

    @property
    def is_slight(self) -> bool:
        """Whether it only takes a small part from results that are tiny themselves, short of the very last binades."""
        output, expected, fails = self.counterexamples.outcome
        assert expected is not None
        actual, right = reals(output[fails]), reals(expected[fails])
        is_near = np.isclose(actual, right, _SLIGHT, 0) | (np.abs(right) < _LEAST_RESULT) & (
            np.abs(actual) < _TINY_RESULT
        )
        return bool((is_near & (np.abs(right) < _TINY_RESULT)).all())

    @property
    def is_newton_step(self) -> bool:
        """Whether it is `t*y + y`, where y is an approximate reciprocal."""
        operands = [arg.args[0] if arg.op is Op.STORE else arg for arg in self.node.args]
        estimate = operands[-1]
        while estimate.op in (Op.FMAD, Op.SELECT):
            estimate = estimate.args[2]
        return self.node.op is Op.FMAD and operands[2] in operands[:2] and estimate.op is Op.RECIP


def find_range_faults(probed: ProbedKernel, confirm: Confirm) -> Iterator[RangeFault]:
    graph, format = probed.graph, probed.kernel.output_format
    if not probed.is_determined or format not in FLOATS or not (lanes := _probes_near_edge(probed)).any():
        return
    inputs, output = select_lanes(probed.probes, lanes), probed.output[lanes]
    unbounded, escapes = probed.run_wide(inputs)
    unexplained = twin_repairs(output, unbounded, format) & _is_believable(unbounded, inputs)
    suspects = 0
    # A call whose true result is out of range takes the blame from the operations inside it.
    for node, escape in sorted(escapes.items(), key=lambda pair: pair[0] not in probed.meanings):
        directions: dict[Direction, Mask] = {"under": escape.under, "over": escape.over}
        for direction, escaping in directions.items():
            candidates = unexplained & escaping
            if candidates.any():
                candidates &= ~_follows_saturation(probed, node)[lanes]
            if not candidates.any() or (suspects := suspects + 1) > _MAX_SUSPECTS:
                continue
            judge, tried = partial(_judge, probed, confirm, node), select_lanes(inputs, candidates)
            actual, alone, fails = judge(tried)
            assert alone is not None
            # Widening this one node must do all that widening every node does.
            fails = fails & ~probed.differ(alone, unbounded[candidates])
            if fails.any():
                unexplained[np.flatnonzero(candidates)[fails]] = False
                found = Counterexamples(tried, Outcome(actual, alone, fails), judge)
                huge = direction == "under" and _needs_huge_value(probed, node, found)
                late = _find_late_factor(probed, node, found) if direction == "under" else None
                yield RangeFault(node, direction, found, huge, all(part.op in PLAIN_ARITHMETIC for part in graph), late)


def _probes_near_edge(probed: ProbedKernel) -> Mask:
    """A sample of the probes on which some value that matters is tiny, infinite or NaN."""
    lanes = probed.tame.copy()
    if len(probed.probes) == 1:
        lanes &= (probed.probes[min(probed.probes)] << 1 >> 17) % _STRIDE == 0
    # Where the range reduction has already gone wrong, that takes the blame.
    for hazard in (*probed.rounding_hazards, *probed.clamp_hazards):
        lanes &= ~probed.violations(hazard)
    chosen = np.flatnonzero(lanes)
    near_edge = np.zeros(len(chosen), bool)
    for node in (*probed.graph.of(*FLOAT_ARITHMETIC, Op.RECIP), *probed.meanings):
        if len(value := probed.values[node]) > 1:
            seen = probed.seen[node]
            extreme = exponent(value[chosen]) - _SMALL_EXPONENT >= 255 - _SMALL_EXPONENT
            near_edge |= extreme & (seen[chosen] if len(seen) > 1 else seen)
    lanes[chosen[~near_edge]] = False
    return lanes


def _judge(probed: ProbedKernel, confirm: Confirm, node: Node, inputs: Inputs) -> Outcome:
    actual = probed.run(inputs)
    widened, _ = probed.run_wide(inputs, only=_list_repeats(probed, node))
    fails = twin_repairs(actual, widened, probed.kernel.output_format) & probed.is_tame(inputs)
    fails &= _is_believable(widened, inputs) & ~_is_flush_noise(actual, widened, inputs)
    if node in probed.meanings:
        fails &= _is_moderate(widened, inputs) & probed.kernel.ordinary
    return Outcome(actual, widened, confirm(inputs, actual, fails))


def _list_repeats(probed: ProbedKernel, node: Node) -> list[Node]:
    """A loop repeats an operation, and a program may make the same call on two copies of a tile."""
    if node not in probed.meanings:
        return [other for other in probed.graph.of(node.op) if other is node or other.origin == node.origin]
    return [call for call in probed.meanings if np.array_equal(probed.values[call], probed.values[node])]


def _is_moderate(twin: Words, inputs: Inputs) -> Mask:
    """Of everyday size, or of the largest input's. A mere product with an exponential is neither where that fails."""
    size, largest = exponent(twin).astype(int), _largest_exponent(inputs).astype(int)
    is_like_input = (size > 0) & (np.abs(size - largest) <= _MAX_GROWTH)
    may_be_scaled = (largest > BIAS + _EVERYDAY_BINADES) & (len(inputs) > 1)
    return np.asarray((np.abs(size - BIAS) <= _EVERYDAY_BINADES) & ~may_be_scaled | is_like_input)


def _needs_huge_value(probed: ProbedKernel, node: Node, found: Counterexamples) -> bool:
    nodes, fails = cone([node]), found.outcome.fails
    values = evaluate(nodes, probed.target, select_lanes(found.inputs, fails))
    huge = np.zeros(fails.sum(), bool)
    for source in nodes:
        if source.op in (*FLOAT_ARITHMETIC, Op.SETEXP):
            huge |= is_finite(values[source]) & (exponent(values[source]) >= _LAST_BINADES)
    return bool(huge.all())


def _find_late_factor(probed: ProbedKernel, node: Node, found: Counterexamples) -> Node | None:
    """The first product after `node` with a scalar, without which the lost results would all be tiny themselves."""
    _, expected, fails = found.outcome
    assert expected is not None
    values, later = probed.evaluate(select_lanes(found.inputs, fails)), probed.graph.downstream(node) | {node}
    for product in probed.graph.of(Op.FMUL, Op.FMAD):
        for lost, scalar in itertools.permutations(product.args[:2]):
            if lost in later and not depends_on(scalar, Op.INPUT) and (gain := exponent(values[scalar])[0]) > BIAS:
                is_flushed = exponent(values[lost]) < _SMALL_EXPONENT
                if (is_flushed & (exponent(expected[fails]) + BIAS < gain + _SMALL_EXPONENT)).all():
                    return product
    return None


def _is_believable(twin: Words, inputs: Inputs) -> Mask:
    """A polynomial far outside its range is huge with or without overflow. That is another fault."""
    limit = np.maximum(_largest_exponent(inputs) + _MAX_GROWTH, _BELIEVABLE_EXPONENT)
    return np.asarray(is_finite(twin) & (exponent(twin) <= limit))


def _largest_exponent(inputs: Inputs) -> Words:
    return np.asarray(np.maximum.reduce([exponent(x) for x in inputs.values()]))


def _is_flush_noise(actual: Words, twin: Words, inputs: Inputs) -> Mask:
    """A tiny operand lost a subnormal's worth, and nothing magnified that. It is no worse than a flushed input."""
    tiny = np.logical_or.reduce([exponent(x) - 1 < _SMALL_EXPONENT for x in inputs.values()])
    with np.errstate(invalid="ignore"):
        return np.asarray(tiny & (np.abs(reals(actual) - reals(twin)) < FLUSH_NOISE))


def _follows_saturation(probed: ProbedKernel, node: Node) -> Mask:
    """The probes on which a range reduction before `node` saturates its integer. A wider exponent would not help."""
    lanes = np.zeros(len(probed.output), bool)
    for rounded in (source.args[0] for source in cone([node]) if source.op is Op.SM_TO_FLOAT):
        if rounded.op is Op.NARROW and (power := _SATURATES_FROM.get(rounded.narrowing.format)):
            lanes |= exponent(probed.values[rounded.args[0]]) >= BIAS + power
    return lanes
