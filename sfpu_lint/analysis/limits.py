"""What a kernel should give at zero where nothing defines it: the limit of its own results nearby."""

from collections.abc import Iterator

import numpy as np

from sfpu_lint.analysis.counterexamples import Counterexamples, Outcome
from sfpu_lint.analysis.evaluate import Inputs, select_lanes, spread
from sfpu_lint.analysis.probed import ProbedKernel
from sfpu_lint.hardware.formats import FLOATS
from sfpu_lint.hardware.lanes import Mask, Words, exponent, is_finite, is_nan
from sfpu_lint.hardware.words import BIAS, MAGNITUDE, SIGN, from_float
from sfpu_lint.ir import Node
from sfpu_lint.ir.ops import FLOAT_ARITHMETIC

# Two stand-ins for zero. Where both give the same result, that is the limit.
_NEAR, _NEARER = from_float(2.0**-60), from_float(2.0**-100)
# A result that tends to zero along with a stand-in, even as slowly as its square root, ends up below this.
_VANISHING = from_float(2.0**-20)
_EVERYDAY_BINADES = 20
_NEARLY_ALL = 0.9


def are_apart(probed: ProbedKernel, first: Words, second: Words) -> Mask:
    """Where two results differ, and not merely in how they vanish."""
    return np.asarray(probed.differ(first, second) & (np.maximum(first & MAGNITUDE, second & MAGNITUDE) > _VANISHING))


def find_wrap_at_zero(probed: ProbedKernel, scaling: Node) -> Counterexamples | None:
    """For a node that scales its first operand through the exponent field, which makes something else of a zero."""
    if not probed.is_determined:
        return None
    source, scaled = (probed.values[node] for node in (scaling.args[0], scaling))
    lanes = (source == 0) & (exponent(scaled) > BIAS) & probed.seen[scaling] & probed.tame
    if not lanes.any():
        return None
    inputs = select_lanes(probed.probes, lanes)
    near, at_zero = (probed.run(inputs, {scaling: np.array([word], np.uint32)}) for word in (_NEAR, 0))
    return _keep_wrong(probed, inputs, probed.output[lanes], near, at_zero)


def find_invalid_at_zero(probed: ProbedKernel) -> Iterator[tuple[Node, Counterexamples]]:
    """The arithmetic that makes a NaN of the result where one operand is 0, and any others are of everyday size."""
    kernel = probed.kernel
    if not probed.is_determined or not {*kernel.inputs.values(), kernel.output_format} <= set(FLOATS):
        return
    operands = np.stack(list(probed.probes.values()))
    is_everyday = exponent(operands) - (BIAS - _EVERYDAY_BINADES) <= 2 * _EVERYDAY_BINADES
    lanes = ((operands == 0).sum(axis=0) == 1) & (is_everyday.sum(axis=0) == len(operands) - 1)
    lanes, is_spoilt = lanes & probed.tame, ~is_finite(probed.output)
    # If it also takes a special choice of the other operands, the zero is not the cause.
    for is_zero in operands == 0:
        if (lanes & is_zero & is_spoilt).sum() < _NEARLY_ALL * (lanes & is_zero).sum():
            lanes &= ~is_zero
    if not (lanes := lanes & is_spoilt).any():
        return
    inputs, output = select_lanes(probed.probes, lanes), probed.output[lanes]
    approach = [probed.evaluate(_replace_zeros(inputs, word)) for word in (_NEAR, _NEARER, _NEARER | SIGN)]
    near, nearer, below = (spread(values[probed.graph.output], inputs) for values in approach)
    # A step, such as x / |x|, has no one limit.
    is_step = is_finite(below) & are_apart(probed, nearer, below)
    if found := _keep_wrong(probed, inputs, np.where(is_step, nearer, output), near, nearer):
        values = probed.evaluate(inputs)
        for node in probed.graph.of(*FLOAT_ARITHMETIC):
            fails = found.outcome.fails & is_nan(values[node]) & spread(probed.seen[node], probed.probes)[lanes]
            for x in node.args:
                fails &= is_finite(values[x]) | _is_pole(values[x], approach[0][x], approach[1][x])
            if fails.any():
                yield node, found._replace(outcome=found.outcome._replace(fails=fails))
                return


def _is_pole(at_zero: Words, near: Words, nearer: Words) -> Mask:
    """An infinity that the values nearby grow towards. One that a mask puts in has nothing to do with them."""
    grows = (nearer & MAGNITUDE > near & MAGNITUDE) | ~is_finite(nearer)
    return np.asarray(~is_nan(at_zero) & grows)


def _replace_zeros(inputs: Inputs, word: int) -> Inputs:
    return {tile: np.where(x == 0, np.uint32(word), x) for tile, x in inputs.items()}


def _keep_wrong(
    probed: ProbedKernel, inputs: Inputs, output: Words, near: Words, nearer: Words
) -> Counterexamples | None:
    fails = is_finite(nearer) & ~are_apart(probed, near, nearer) & are_apart(probed, output, nearer)
    limit = np.where(nearer & MAGNITUDE <= _VANISHING, 0, nearer)
    return Counterexamples(inputs, Outcome(output, limit, fails)) if fails.any() else None
