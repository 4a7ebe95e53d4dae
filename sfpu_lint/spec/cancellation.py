"""Sums that cancel, and among them the multiply-adds whose shortened product costs an fp32 kernel its accuracy."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from sfpu_lint.analysis.counterexamples import Counterexamples, Outcome
from sfpu_lint.analysis.evaluate import Inputs, Values, select_lanes, spread
from sfpu_lint.analysis.probed import ProbedKernel
from sfpu_lint.hardware.lanes import Lanes, Reals, Words, exponent, is_finite, nearest_words, reals
from sfpu_lint.ir import Node, Op
from sfpu_lint.spec.reference import Reference
from sfpu_lint.spec.verdicts import FP32_ULPS, ulps

_LOST_ULPS = 128  # seven bits, which is more than two decimal digits
_LANES = 1024
_MAX_SUSPECTS = 6  # each costs an evaluation of the kernel


@np.errstate(all="ignore")
def measure_cancellation(total: Node, values: Values) -> Reals:
    """How many times larger than an FADD's or an FMAD's result its addend is. No more than 24 bits can cancel."""
    return np.minimum(np.nan_to_num(np.abs(reals(values[total.args[-1]]) / reals(values[total]))), 2.0**24)


def find_short_products(probed: ProbedKernel, reference: Reference) -> Iterator[tuple[Node, Counterexamples]]:
    sums = probed.graph.of(Op.FMAD)
    if not sums or {*reference.formats, reference.output_format} != {"fp32"} or reference.spec.exact:
        return
    inputs = reference.complete(dict(enumerate(_draw_operands(len(reference.formats)))))
    lanes = _judge(probed, reference, sums, inputs).fails
    if not lanes.any():
        return
    inputs = select_lanes(inputs, lanes)
    values = probed.evaluate(inputs)
    changes = {node: ulps(values[node], _fuse(node, values), "fp32").max() for node in sums}
    for node in sorted(sums, key=lambda node: -changes[node])[:_MAX_SUSPECTS]:
        outcome = _judge(probed, reference, [node], inputs)
        if outcome.fails.any():
            yield node, Counterexamples(inputs, outcome)
            return


@cache
def _draw_operands(count: int) -> list[Words]:
    """With full significands. Half are close to 1, where logarithms and differences cancel; the rest reach to 1,000."""
    random, shape = np.random.default_rng(0), (count, _LANES)
    near_one = 1 + random.choice((-1, 1), shape) * 2 ** random.uniform(-20, -4, shape)
    others = random.choice((-1, 1), shape) * 2 ** random.uniform(-10, 10, shape)
    return list(nearest_words(np.where(random.random(shape) < 0.5, near_one, others)))


def _judge(probed: ProbedKernel, reference: Reference, fused: list[Node], inputs: Inputs) -> Outcome:
    values, exact = probed.evaluate(inputs), reference.exact(inputs)
    output, expected = spread(values[probed.graph.output], inputs), reference.expected(inputs)
    fails = (ulps(output, expected, "fp32") >= _LOST_ULPS) & reference.specified(inputs, exact)
    fails &= probed.is_allowed(inputs) & is_finite(expected) & (exponent(expected) != 0)
    if fails.any():
        twin = probed.run_twin(inputs, values, {node: partial(_fuse, node) for node in fused})
        fails &= ulps(twin, expected, "fp32") <= FP32_ULPS
    return Outcome(output, expected, fails)


@np.errstate(all="ignore")
def _fuse(node: Node, values: Values) -> Lanes:
    """A product of two fp32 numbers is exact in float64."""
    a, b, c = (reals(values[arg]) for arg in node.args)
    return np.where(exponent(values[node]) == 255, values[node], nearest_words(a * b + c))
