"""What the calls in a formula stand for.

An exponential makes its infinity with a select and its exponent with a shift, so no arithmetic shows that it
overflows. Its definition does. A call's name only suggests a definition: the call's own results must bear it out.
"""

import itertools
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from sfpu_lint.analysis.helpers import find_helper_calls
from sfpu_lint.analysis.probed import ProbedKernel
from sfpu_lint.analysis.wide import HUGE, TINY, Meaning
from sfpu_lint.hardware.lanes import Reals, reals
from sfpu_lint.ir import Node, Span
from sfpu_lint.ir.ops import PREDICATES
from sfpu_lint.spec import catalog
from sfpu_lint.spec.formulas import value_of
from sfpu_lint.spec.specification import Specification

_COMMON = ("exp", "exp2", "expm1", "log", "log2", "log1p", "sqrt", "rsqrt")  # tried whatever the name
HELPERS = (*_COMMON, "reciprocal")  # A reciprocal's own arithmetic shows where it leaves the range.
_STRIDE = 61  # among the probes
_TOLERANCE, _AGREEING = 0.1, 0.9  # An approximate mode passes, and so does a call that is wrong for a few inputs.


def explain_tile_calls(probed: ProbedKernel) -> Iterator[tuple[Node, Meaning]]:
    """Those of a compute program, by the node of each one's result."""
    for result, (name, operands) in probed.kernel.calls.items():
        named = catalog.vendor_operation(name, "") or catalog.further_operation(name, "", "calls.toml")
        if meaning := _choose_meaning(probed, result, operands, [named] if named else _COMMON):
            yield result, meaning


def explain_helper_calls(probed: ProbedKernel, names: Iterable[str] = _COMMON) -> Iterator[tuple[Node, Meaning]]:
    """The same for the helpers that a kernel calls."""
    for site, operand, result in find_helper_calls(probed.graph):
        if result.op not in PREDICATES and (meaning := _choose_meaning(probed, result, (operand,), names, site)):
            yield result, meaning


def _choose_meaning(
    probed: ProbedKernel, result: Node, operands: tuple[Node, ...], names: Iterable[str], site: Span | None = None
) -> Meaning | None:
    specs = (catalog.look_up(name, {}) for name in names)
    meanings = (
        Meaning(order, partial(_compute, spec), site)
        for spec in specs
        if not spec.parameters and spec.kinds == {"float"}
        # The graph does not say which operand was which argument.
        for order in itertools.product(operands, repeat=len(spec.operands))
        if set(order) == set(operands)
    )
    return next((meaning for meaning in meanings if _fits(probed, result, meaning)), None)


def _compute(spec: Specification, *operands: Reals) -> Reals:
    return value_of(spec.reference, dict(zip(spec.operands, operands, strict=True)))


def _fits(probed: ProbedKernel, result: Node, meaning: Meaning) -> bool:
    """Results near 0, 1 or the operand do not count. Many functions give those for most floats."""
    actual, *operands = (reals(probed.values[node][::_STRIDE]) for node in (result, *meaning.operands))
    actual, exact, first = np.broadcast_arrays(actual, meaning.compute(*operands), operands[0])
    size = np.abs(exact)
    is_trivial = np.isclose(size, 1, _TOLERANCE) | (np.isclose(exact, first, _TOLERANCE, 0) & (size < 1))
    telling = (size >= TINY) & (size < HUGE) & ~is_trivial
    return bool(telling.any() and np.isclose(actual[telling], exact[telling], _TOLERANCE, 0).mean() >= _AGREEING)
