"""What the calls in a compute program's formula stand for.

`exp_tile` makes its infinity with a select and its exponent with a shift, so no arithmetic shows that it overflows.
Its definition does. A call's name only suggests that definition: the call's own results must bear it out.
"""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np

from sfpu_lint.analysis.probed import ProbedKernel
from sfpu_lint.analysis.wide import HUGE, TINY, Meaning
from sfpu_lint.hardware.lanes import Reals, reals
from sfpu_lint.ir import Node
from sfpu_lint.spec import catalog
from sfpu_lint.spec.formulas import value_of
from sfpu_lint.spec.specification import Specification

_STRIDE = 61  # among the probes
_TOLERANCE, _AGREEING = 0.1, 0.9  # An approximate mode passes, and so does a call that is wrong for a few inputs.


def find_meanings(probed: ProbedKernel) -> Iterator[tuple[Node, Meaning]]:
    """By the node of each call's result."""
    for result, (name, operands) in probed.kernel.calls.items() if probed.is_determined else ():
        operation = catalog.vendor_operation(name, "") or catalog.further_operation(name, "", "calls.toml")
        spec = catalog.look_up(operation, {}) if operation else None
        if spec and not spec.parameters and spec.reads == spec.result_kind == "float":
            # The graph does not say which tile was which argument.
            orders = itertools.product(operands, repeat=len(spec.operands))
            meanings = (Meaning(order, partial(_compute, spec)) for order in orders if set(order) == set(operands))
            if meaning := next((meaning for meaning in meanings if _fits(probed, result, meaning)), None):
                yield result, meaning


def _compute(spec: Specification, *operands: Reals) -> Reals:
    return value_of(spec.reference, dict(zip(spec.operands, operands, strict=True)))


def _fits(probed: ProbedKernel, result: Node, meaning: Meaning) -> bool:
    """Results of 0 or 1 do not count. Many functions give those for most floats."""
    actual, *operands = (reals(probed.values[node][::_STRIDE]) for node in (result, *meaning.operands))
    actual, exact = np.broadcast_arrays(actual, meaning.compute(*operands))
    telling = (np.abs(exact) >= TINY) & (np.abs(exact) < HUGE) & (np.abs(np.abs(exact) - 1) > _TOLERANCE)
    return bool(telling.any() and np.isclose(actual[telling], exact[telling], _TOLERANCE, 0).mean() >= _AGREEING)
