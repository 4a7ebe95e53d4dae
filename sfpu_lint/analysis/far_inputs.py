"""Seeks an input that triggers a site, where no likely one does: with any arguments, and any operands at once.

A proof would have to cover those too, so such an input decides the site. It is no finding: no caller need give it.
"""

import re
from functools import cached_property

import numpy as np

from sfpu_lint.analysis.counterexamples import Counterexamples, awkwardness, pick_example
from sfpu_lint.analysis.differences import twin_repairs
from sfpu_lint.analysis.evaluate import Inputs, Values, evaluate, spread, visible_lanes
from sfpu_lint.analysis.float_range import FLUSH_NOISE
from sfpu_lint.analysis.probed import ProbedKernel
from sfpu_lint.analysis.probes import draw_values, keep_representable, tame_lanes
from sfpu_lint.analysis.proofs import Axis, Points
from sfpu_lint.analysis.sites.hazard import Hazard
from sfpu_lint.analysis.wide import Direction, widen
from sfpu_lint.hardware.dst import format_of
from sfpu_lint.hardware.formats import FLOATS, show
from sfpu_lint.hardware.lanes import Mask, Words, is_finite, reals, words
from sfpu_lint.hardware.vectors import evaluate_vectors
from sfpu_lint.hardware.words import FRACTION, SIGN
from sfpu_lint.ir import Node, Op
from sfpu_lint.ir.kernel import Argument, Kernel
from sfpu_lint.ir.tiles import DST_ROWS, LANES, ROWS_PER_TILE

_LANES = 1 << 12
_SHARE_OF_OWN_ARGUMENTS = 0.4
# Exponent fields of whole tiles: where sums, squares and reciprocals leave the range.
_TILE_BINADES = (1, 2, 40, 62, 127, 190, 214, 254, 254)
_TILE_TRIALS = 48


class FarInputs:
    def __init__(self, probed: ProbedKernel, suspects: Points) -> None:
        """The `suspects`, which a proof has left in doubt, take the first lanes."""
        self._probed, self._kernel, random = probed, probed.kernel, np.random.default_rng(0)
        count = max(map(len, suspects.values()), default=0)

        def draw(axis: Axis, format: str) -> Words:
            first = keep_representable(suspects[axis], format) if axis in suspects and format != "fp16" else words()
            return np.concatenate([first, random.choice(draw_values(format), _LANES - len(first))])

        self.inputs: Inputs = {tile: draw(tile, format) for tile, format in self._kernel.inputs.items()}
        self._arguments = self._find_free_arguments()
        self._known: Values = {}
        self.has_own_arguments = np.ones(_LANES, bool)
        for formula, argument in self._arguments.items():
            nodes = [node for node in probed.graph.of(Op.PARAM) if node.parameter.formula == formula]
            format = _format_of(argument)
            drawn = draw(formula, format)
            keeps = (random.random(_LANES) < _SHARE_OF_OWN_ARGUMENTS) & (np.arange(_LANES) >= count)
            keeps |= ~tame_lanes({0: drawn}, {0: format})
            if formula in probed.domain.parameters:
                keeps |= ~probed.domain.parameters[formula].contains(drawn)
            self._known |= dict.fromkeys(nodes, np.where(keeps, np.uint32(nodes[0].word), drawn))
            self.has_own_arguments &= keeps

    def _find_free_arguments(self) -> dict[str, Argument]:
        """Those that reach the SFPU unchanged, and decide nothing else."""
        kernel = self._kernel
        if kernel.program and kernel.steered:
            return {}
        formulas = {node.parameter.formula for node in self._probed.graph.of(Op.PARAM)}
        derived = set(re.findall(r"\w+", " ".join(formula for formula in formulas if not formula.isidentifier())))
        deciding = set(re.findall(r"\w+", " ".join(formula for _, formula in kernel.decisions)))
        return {
            formula: argument
            for formula, argument in (kernel.arguments | kernel.defaults).items()
            if formula in formulas - derived and argument.name not in deciding
        }

    @cached_property
    def _values(self) -> Values:
        return evaluate(self._probed.graph, self._probed.target, self.inputs, self._known)

    @cached_property
    def _seen(self) -> dict[Node, Mask]:
        return visible_lanes(self._probed.graph, self._values)

    @cached_property
    def output(self) -> Words:
        return np.asarray(spread(self._values[self._probed.graph.output], self.inputs))

    def try_hazard(self, hazard: Hazard) -> Mask:
        """The lanes in which it changes the result."""
        probed, values = self._probed, self._values
        lanes = hazard.violated(values) & self._seen[hazard.node] & probed.is_tame(self.inputs)
        if not lanes.any():
            return np.asarray(lanes)
        twin = probed.run_twin(self.inputs, values, hazard.twin)
        return np.asarray(lanes & twin_repairs(self.output, twin, self._kernel.output_format))

    def try_condition(self, predicate: Node) -> Mask:
        return np.asarray(self._values[predicate] & self._probed.is_allowed(self.inputs))

    def try_range(self, direction: Direction) -> Mask:
        """The lanes whose result is spoilt by leaving the float range in this direction."""
        probed, kernel = self._probed, self._kernel
        wide, _ = probed.run_wide(self.inputs, known=self._known, way=direction)
        lanes = _is_spoilt(self.output, wide, kernel.output_format) & probed.is_tame(self.inputs)
        # Where the range reduction has already gone wrong, that takes the blame.
        for hazard in probed.rounding_hazards if lanes.any() else ():
            lanes &= ~(hazard.violated(self._values) & self._seen[hazard.node])
        return np.asarray(lanes)

    def describe(self, lanes: Mask) -> str:
        """The lane that is easiest to read. Empty if there is none."""
        if not lanes.any():
            return ""
        columns = {f"in{tile}": (x, self._kernel.inputs[tile]) for tile, x in self.inputs.items()}
        for node, x in self._known.items():
            argument = self._arguments[node.parameter.formula]
            columns[argument.name] = x, _format_of(argument)
        best = np.argmin(sum(awkwardness(x[lanes], format) for x, format in columns.values()))
        return ", ".join(f"{name} = {show(int(x[lanes][best]), format)}" for name, (x, format) in columns.items())


def describe_example(kernel: Kernel, found: Counterexamples) -> str:
    inputs = pick_example(kernel, found).inputs
    operands = (f"in{tile} = {show(word, kernel.inputs[tile])}" for tile, word in inputs.items())
    return ", ".join([*operands, *(f"{name} = {value:g}" for name, value, _ in kernel.arguments.values())])


def try_range_on_tiles(probed: ProbedKernel, direction: Direction) -> str:
    """For a kernel whose results each depend on many elements. Describes the tiles that fail, if it finds any."""
    kernel, tiles, whole = probed.kernel, probed.kernel.tiles, probed.whole_graph
    formats = {format_of(mode, kernel.target) for mode in tiles.input_modes.values()}
    if whole is None or kernel.unset or probed.bounds or not {*formats, kernel.output_format} <= {"fp32", "bf16"}:
        return ""
    nodes, random = whole.nodes[:-1], np.random.default_rng(0)
    # Each tile has one binade in a trial, but in half of the trials its odd rows have another.
    binades = random.choice(words(*_TILE_BINADES), (DST_ROWS // ROWS_PER_TILE, 2, _TILE_TRIALS)) << 23
    binades[:, 1, ::2] = binades[:, 0, ::2]
    binades[1:, :, ::4] = binades[0, :, ::4]

    def draw(node: Node) -> Words:
        tile, row = divmod(tiles.inputs.get(node, 0), ROWS_PER_TILE)
        bits = random.integers(0, 1 << 32, _TILE_TRIALS * LANES, np.uint32) & np.uint32(SIGN | FRACTION)
        return keep_representable(np.repeat(binades[tile, row // 2 % 2], LANES) | bits, "bf16")

    values = evaluate_vectors(nodes, kernel.target, draw, _TILE_TRIALS)
    known = {node: np.resize(values[node], _TILE_TRIALS * LANES) for node in nodes if not node.args}
    wide, _ = widen(nodes, kernel.target, {}, known=known, way=direction)
    for result in whole.output.args:
        lanes = _is_spoilt(np.resize(values[result], len(wide[result])), wide[result], kernel.output_format)
        if lanes.any():
            used = binades[sorted(tiles.input_modes) or [0], :, lanes.argmax() // LANES]
            return f"elements near {' and '.join(show(int(size)) for size in np.unique(used))}, of either sign"
    return ""


@np.errstate(all="ignore")
def _is_spoilt(actual: Words, wide: Words, format: str) -> Mask:
    differs = twin_repairs(actual, wide, format)
    is_noise = np.abs(reals(actual) - reals(wide)) <= FLUSH_NOISE
    return differs & is_finite(wide) & ~is_noise if format in FLOATS else differs


def _format_of(argument: Argument) -> str:
    return "int32" if argument.is_integer else "fp32"
