"""A kernel, with the analyses of it that need no definition of its operation. Each is computed once, on demand."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sfpu_lint.analysis import maxima, probes, sfpu_softmax, structure
from sfpu_lint.analysis.differences import differ_materially
from sfpu_lint.analysis.evaluate import Inputs, Values, evaluate, result, spread, step, visible_lanes
from sfpu_lint.analysis.guards import Guard, find_guards, prove_never_true
from sfpu_lint.analysis.paths import Literal, path_conditions
from sfpu_lint.analysis.preconditions import Bounds, domain_of
from sfpu_lint.analysis.proofs import Domain
from sfpu_lint.analysis.sites.clamps import clamp_hazards
from sfpu_lint.analysis.sites.exponents import exponent_hazards
from sfpu_lint.analysis.sites.hazard import Hazard
from sfpu_lint.analysis.sites.rounding import rounding_hazards
from sfpu_lint.analysis.twins import Twin, twin_result
from sfpu_lint.analysis.wide import Direction, Escape, Meaning, widen
from sfpu_lint.hardware.formats import FLOATS
from sfpu_lint.hardware.lanes import Lanes, Mask, Words
from sfpu_lint.hardware.operations.comparisons import wraps
from sfpu_lint.hardware.semantics import apply
from sfpu_lint.ir import Graph, Node, Op, Span
from sfpu_lint.ir.attributes import Attribute
from sfpu_lint.ir.kernel import Kernel
from sfpu_lint.ir.target import Target
from sfpu_lint.lowering.runs import MAX_GRAPH_SIZE
from sfpu_lint.lowering.views.kept import find_kept_values


@dataclass(frozen=True, eq=False)
class ProbedKernel:
    kernel: Kernel
    bounds: Bounds = field(default_factory=dict)  # the preconditions that the user or the documentation states

    @property
    def graph(self) -> Graph:
        return self.kernel.graph

    @property
    def target(self) -> Target:
        return self.kernel.target

    # Values on the probes. They mean something only if `is_determined`.

    @cached_property
    def is_determined(self) -> bool:
        """Whether the inputs alone decide the result: it depends on no other lane and on no unset register."""
        return bool(self.kernel.inputs) and not self.graph.of(Op.OPAQUE, Op.UNSET)

    @cached_property
    def probes(self) -> dict[int, Words]:
        """The inputs that are tried, by tile."""
        return probes.probes(self.graph, self.kernel.inputs)

    @cached_property
    def is_exhausted(self) -> bool:
        """Whether the probes are all the inputs that there are: one 16-bit operand, and no parameter."""
        is_narrow = list(self.kernel.inputs.values()) in (["bf16"], ["uint16"])
        return is_narrow and self.is_determined and not self.graph.of(Op.PARAM)

    @cached_property
    def values(self) -> Values:
        """Each node's value on the probes."""
        return self.evaluate(self.probes)

    @cached_property
    def output(self) -> Words:
        return np.asarray(spread(self.values[self.graph.output], self.probes))

    @cached_property
    def seen(self) -> dict[Node, Mask]:
        """For each node, the probes on which it can affect the result."""
        return visible_lanes(self.graph, self.values)

    @cached_property
    def tame(self) -> Mask:
        """The probes that `is_tame` accepts."""
        return self.is_tame(self.probes)

    # Values on any inputs.

    def evaluate(self, inputs: Inputs) -> Values:
        return evaluate(self.graph, self.target, inputs)

    def run(self, inputs: Inputs, forced: Values | None = None) -> Words:
        """The kernel's result. Nodes in `forced` hold the values given there."""
        return result(self.graph, self.target, inputs, forced)

    def run_twin(self, inputs: Inputs, values: Values, twin: Twin) -> Words:
        """The result with some nodes computing what they are meant to. `values` is from `evaluate(inputs)`."""
        return twin_result(self.graph, self.target, inputs, values, twin)

    def run_wide(
        self,
        inputs: Inputs,
        only: Container[Node] | None = None,
        known: Values | None = None,
        way: Direction | None = None,
    ) -> tuple[Words, dict[Node, Escape]]:
        """The result with an unbounded exponent, and where the range is left. See `widen`."""
        meanings, through_dst = self.meanings, bool(self.kernel.program or self.meanings)
        values, escapes = widen(
            self.graph, self.target, inputs, only=only, meanings=meanings, through_dst=through_dst, known=known, way=way
        )
        return spread(values[self.graph.output], inputs), escapes

    @cached_property
    def meanings(self) -> Mapping[Node, Meaning]:
        """Of the calls in its formula, by their results. Without definitions there are none."""
        return {}

    def compute(self, op: Op, *operands: Lanes, attribute: Attribute = None) -> Lanes:
        """One operation, exactly as this kernel's hardware does it."""
        return apply(op, attribute, self.target, *operands)

    def recompute(self, node: Node, given: Values) -> Lanes:
        """What a node would give with these values before it. Operands that are not given are computed likewise."""
        operands = {arg: given[arg] if arg in given else self.recompute(arg, given) for arg in node.args}
        return step(node, self.target, {}, operands)

    def can_wrap(self, comparison: Node) -> bool:
        """Whether this kernel's compiler turns an integer comparison into a subtraction, which may overflow."""
        return comparison.op is Op.ICMP and wraps(comparison.comparison, self.target)

    def differ(self, actual: Words, expected: Words) -> Mask:
        """Where two results of this kernel differ by more than rounding."""
        return differ_materially(actual, expected, self.kernel.output_format)

    def is_tame(self, inputs: Inputs) -> Mask:
        """The lanes that the preconditions allow, and whose floats are all normal or zero."""
        return probes.tame_lanes(inputs, self.kernel.inputs) & self.is_allowed(inputs)

    def is_allowed(self, inputs: Inputs) -> Mask:
        """The lanes that the preconditions allow."""
        mask = np.ones(max(map(len, inputs.values()), default=1), bool)
        for tile, x in inputs.items():
            if f"in{tile}" in self.bounds:
                mask &= self.domain.inputs[tile].contains(x)
        return mask

    @property
    def has_stated_arguments(self) -> bool:
        """Whether a precondition gives the range of each run-time parameter."""
        return all(argument.name in self.bounds for argument in self.kernel.arguments.values())

    # What proofs start from.

    @cached_property
    def paths(self) -> dict[Node, frozenset[Literal]]:
        return path_conditions(self.graph)

    @cached_property
    def domain(self) -> Domain:
        return domain_of(self.kernel, self.bounds)

    # The shape of the graph.

    @cached_property
    def whole_graph(self) -> Graph | None:
        """If its results each depend on many elements: one node over all the vectors that it stores or keeps."""
        kernel = self.kernel
        if kernel.inputs or kernel.program or kernel.partial:
            return None
        stored = (row.value for row in kernel.tiles.outputs.values())
        whole = Graph(Node(Op.OPAQUE, tuple(dict.fromkeys([*stored, *find_kept_values(kernel.tiles).values()]))))
        return whole if len(whole) <= MAX_GRAPH_SIZE and whole.of(Op.OPAQUE) == [whole.output] else None

    def depends_on(self, node: Node, op: Op) -> bool:
        """Whether an operation of this kind goes into the node's value."""
        return structure.depends_on(node, op)

    def sources(self, node: Node) -> set[Node]:
        """The inputs and parameters that go into the node's value."""
        return structure.varying_sources(node)

    def find_tested_extremum(self, test: Node) -> maxima.Extremum | None:
        """The min or max that a test compares with a constant."""
        return maxima.find_tested_extremum(test)

    def fits_bf16(self, node: Node) -> bool:
        """Whether the way in which the value is made leaves no computed bits among its low 16."""
        return structure.fits_bf16(node, {tile for tile, format in self.kernel.inputs.items() if format == "bf16"})

    def on_line(self, span: Span, *ops: Op) -> list[Node]:
        """The operations of these kinds that are written on the line where `span` starts."""
        return [node for node in self.graph.of(*ops) if (node.span.path, node.span.line) == (span.path, span.line)]

    @cached_property
    def final_values(self) -> list[Node]:
        """The values that can become the result, one for each way through the last conditional assignments."""
        return structure.alternatives(self.graph.output)

    @cached_property
    def guards(self) -> list[Guard]:
        """The condition of each `v_if` that tests a comparison."""
        return find_guards(self.graph)

    def prove_never_true(self, guard: Guard) -> bool:
        """Whether the guard is false whatever its own function is given."""
        return prove_never_true(guard, self.target)

    # Hazards of range reduction, which several rules and analyses need.

    @cached_property
    def rounding_hazards(self) -> tuple[Hazard, ...]:
        """Roundings by adding 1.5·2^23 or 2^23."""
        return tuple(rounding_hazards(self.graph, self.target))

    @cached_property
    def exponent_hazards(self) -> tuple[Hazard, ...]:
        """Writes to a float's exponent field."""
        return tuple(exponent_hazards(self.graph, self.kernel.output_format in FLOATS))

    @cached_property
    def clamp_hazards(self) -> tuple[Hazard, ...]:
        """Clamps that limit the rounded value but not the residual."""
        return tuple(clamp_hazards(self.graph, self.target))

    @cached_property
    def ideal_reduction(self) -> Twin:
        """Ideal rounding and saturating exponents together. A fault in one breaks the other, so blame needs both."""
        hazards = (*self.rounding_hazards, *self.exponent_hazards)
        return {node: ideal for hazard in hazards for node, ideal in hazard.twin.items()}

    def violations(self, hazard: Hazard) -> Mask:
        """The tame probes that break the hazard's precondition where that can affect the result."""
        if not self.is_determined:
            return np.zeros(1, bool)
        return np.asarray(self.tame & hazard.violated(self.values) & self.seen[hazard.node])

    @cached_property
    def softmaxes(self) -> list[sfpu_softmax.Softmax]:
        """Each `exp(v - max)` over several tiles, and how it fares on a fully masked row."""
        if not self.is_determined or any(format not in FLOATS for format in self.kernel.inputs.values()):
            return []
        return sfpu_softmax.find_softmaxes(self.graph, self.target, list(self.kernel.inputs))
