"""Finds `exp(v - max)` in an SFPU kernel. The row is a set of Dst tiles, and `exp` is any code that computes it."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sfpu_lint.analysis.counterexamples import Counterexamples, Outcome
from sfpu_lint.analysis.evaluate import Inputs, evaluate, result, spread, visible_lanes
from sfpu_lint.analysis.maxima import is_maximum, operands, upstream
from sfpu_lint.hardware.lanes import Reals, is_finite, is_nan, nearest_words, reals, words
from sfpu_lint.hardware.words import INFINITY, SIGN
from sfpu_lint.ir import Graph, Node, Op
from sfpu_lint.ir.ops import FLOAT_ARITHMETIC
from sfpu_lint.ir.target import Target

_SAMPLES = 48
_TOLERANCE = 0.1  # the approximate exponentials are within a few percent
# An exponential is recognised on arguments of everyday size, over a span that is wide enough to show its curve.
_LARGEST_ARGUMENT, _LEAST_SPAN = 4, 1.25
# How far the inputs spread, and around what. A scale needs wider ones, and a mask that is a length needs large ones.
_SPREADS = ((1.5, 0), (16, 0), (2, 16), (16, 32))
_MAX_VARIED_TILES = 6  # three values for each make 729 lanes
_SUMS = (Op.FADD, Op.FMAD)
_TRANSFERS = (Op.STORE, Op.LOAD)


class _Shifted(NamedTuple):
    """An exponential of a difference from a maximum."""

    maximum: Node
    difference: Node
    exponential: Node


class Softmax(NamedTuple):
    maximum: Node
    difference: Node
    is_masked: bool  # -inf, or the sum of two tiles, visibly goes into an element of the row
    culprit: Node  # of a failure: the difference, or else where a sum of 0 turns into an infinity
    failure: Counterexamples | None  # a fully masked row that spoils the result


def find_softmaxes(graph: Graph, target: Target, tiles: Sequence[int]) -> list[Softmax]:
    differences, random = list(_find_differences(graph)) if len(tiles) > 1 else [], np.random.default_rng(0)
    for spread_by, centre in _SPREADS if differences else ():
        inputs = {tile: nearest_words(centre + spread_by * random.integers(-16, 17, _SAMPLES) / 16) for tile in tiles}
        if sites := list(_find_exponentials(graph, target, differences, inputs)):
            return list(_try_masked_rows(graph, target, tiles, sites))
    return []


def _find_exponentials(
    graph: Graph, target: Target, differences: Sequence[tuple[Node, Node]], inputs: Inputs
) -> Iterator[_Shifted]:
    """Runs the kernel, and looks for a value that follows e^(c·d) for a difference d and some scale c."""
    values = evaluate(graph, target, inputs)
    numbers = {node: reals(np.array(spread(x, inputs))) for node, x in values.items() if x.dtype == np.uint32}
    for maximum, difference in differences:
        for node in sorted(graph.downstream(difference) & numbers.keys(), key=lambda node: node.serial):
            forms = [numbers[node]]
            if node.op is Op.FMAD:  # the exponential's last multiply may have been fused into the sum
                with np.errstate(invalid="ignore"):
                    forms.append(numbers[node.args[0]] * numbers[node.args[1]])
            if any(_is_exponential(form, numbers[difference]) for form in forms):
                yield _Shifted(maximum, difference, node)
                break


@np.errstate(all="ignore")
def _is_exponential(result: Reals, gap: Reals) -> bool:
    slopes = np.log(result) / gap
    slopes = slopes[np.isfinite(slopes)]
    if len(slopes) < _SAMPLES // 8:
        return False
    argument = np.median(slopes) * gap
    usable = np.abs(argument) < _LARGEST_ARGUMENT
    if usable.sum() < _SAMPLES // 4 or np.ptp(argument[usable]) < _LEAST_SPAN:
        return False
    return bool(np.allclose(result[usable], np.exp(argument[usable]), rtol=_TOLERANCE, atol=0))


def _find_differences(graph: Graph) -> Iterator[tuple[Node, Node]]:
    """Each maximum over several tiles, with a sum that it goes into."""
    holders: dict[Node, Node] = {}  # the maximum, by the nodes that hold it or a multiple of it
    for node in graph:
        held = next((holders[arg] for arg in operands(node) if arg in holders), None)
        if _is_maximum(node) and (held or sum(part.op is Op.INPUT for part in upstream([node])) > 1):
            holders[node] = node
        elif held and node.op in (Op.NEG, Op.FMUL, Op.SELECT, *_TRANSFERS):
            holders[node] = held
        elif held and node.op in _SUMS:
            yield held, node


def _is_maximum(node: Node) -> bool:
    """Also where each arm of a `v_if` stores its value to Dst, from where the maximum is read back."""
    while node.op is Op.SELECT and not is_maximum(node):
        _, taken, other = node.args
        if taken.op not in _TRANSFERS:
            return False
        node = node.with_args(node.args[0], taken.args[0], other)
    return is_maximum(node)


def _try_masked_rows(graph: Graph, target: Target, tiles: Sequence[int], sites: list[_Shifted]) -> Iterator[Softmax]:
    inputs = _masked_rows(tiles)
    values = evaluate(graph, target, inputs)
    output, seen = spread(values[graph.output], inputs), visible_lanes(graph, values)
    # What a row of equal elements gives. NaN alone is not the test, since a 16-bit Dst stores it as infinity.
    uniform = result(graph, target, inputs, {node: words(0) for _, node in _find_differences(graph)})
    is_spoilt = ~is_finite(output) & (output != uniform) & ~is_nan(uniform)
    sums_to_zero = is_spoilt.copy()
    for site in sites:
        sums_to_zero &= ~is_finite(values[site.difference]) & (values[site.exponential] << 1 == 0)
    for maximum, difference, exponential in sites:
        culprit, lanes = difference, is_spoilt & is_nan(values[difference]) & (values[maximum] == SIGN | INFINITY)
        if not lanes.any():
            downstream, lanes = graph.downstream(exponential), sums_to_zero
            later = (node for node in graph.of(Op.RECIP, *FLOAT_ARITHMETIC) if node in downstream)
            culprit = next((node for node in later if (lanes & ~is_finite(values[node])).any()), graph.output)
        failure = None
        if len(first := np.flatnonzero(lanes & seen[difference])[:1]):
            row = {tile: x[first] for tile, x in inputs.items()}
            failure = Counterexamples(row, Outcome(output[first], None, np.ones(1, bool)))
        yield Softmax(maximum, difference, _is_masked(maximum), culprit, failure)


def _masked_rows(tiles: Sequence[int]) -> Inputs:
    """Every tile -inf, and then every mixture of that with the values that a scale or a 0/1 mask would have."""
    choices = (-np.inf, 1.0, 0.0) if len(tiles) <= _MAX_VARIED_TILES else (-np.inf,)
    rows = np.array(list(itertools.product(choices, repeat=len(tiles))))
    return dict(zip(tiles, nearest_words(rows.T.copy()), strict=True))


def _is_masked(maximum: Node) -> bool:
    folds = upstream([maximum], lambda node: is_maximum(node) or node is maximum)
    for node in upstream(element for element in folds if element.args and not is_maximum(element)):
        if node.op is Op.CONST and node.word == SIGN | INFINITY:
            return True
        if node.op in _SUMS and sum(any(part.op is Op.INPUT for part in upstream([arg])) for arg in node.args) > 1:
            return True
    return False
