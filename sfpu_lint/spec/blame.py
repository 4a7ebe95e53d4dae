"""Finds the node that decides each wrong result. The surest kinds of evidence go first, and each lane has one cause."""

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from sfpu_lint.analysis.differences import differ_materially
from sfpu_lint.analysis.evaluate import Inputs, Values, evaluate, spread, visible_lanes
from sfpu_lint.analysis.probed import ProbedKernel
from sfpu_lint.analysis.wide import widen
from sfpu_lint.hardware.formats import FLOATS
from sfpu_lint.hardware.lanes import Lanes, Mask, Words, exponent, is_nan
from sfpu_lint.ir import Node, Op, Span
from sfpu_lint.ir.kernel import Kernel
from sfpu_lint.ir.ops import FLOAT_ARITHMETIC, PREDICATES
from sfpu_lint.spec.mutations import Mutation, list_mutations, try_mutations

_SCALARS = (Op.CONST, Op.PARAM)
# These hand on their first operand, and decide nothing about its size.
FINISHING = (Op.STORE, Op.LOAD, Op.REVIEW, Op.NARROW, Op.NEG, Op.ABS, Op.COPYSGN)
_LOSES_NAN = (Op.MIN, Op.MAX, Op.SETEXP, Op.SETMAN, Op.EXEXP, Op.EXMAN, Op.RECIP, Op.NARROW, Op.LUT, Op.SHIFT, Op.AND)
# The least share of the failing lanes that a mutation must mend to count as their cause. Turning a comparison round
# is tried in failing lanes only and often helps by luck, so it must mend most of them. The other mutations must also
# break no passing lane, which is hardly ever luck.
_MOST, _SOME = 0.5, 0.005
_LUCKY = 3  # so many lanes may come right by coincidence

# What a node does wrong. The rules' templates have words for each.
How: TypeAlias = Literal[
    "reduction",
    "range",
    "operands",
    "extremum",
    "branch",
    "guard",
    "invalid",
    "nan-lost",
    "exponent",
    "power",
    "constant",
    "clamp",
    "fit",
    "cancellation",
    "result",
]


class Cause(NamedTuple):
    how: How
    node: Node
    span: Span
    lanes: Mask
    function: str = ""  # of a fit: what it stands for
    rivals: tuple[Span, ...] = ()  # of a test: those deeper in helpers that mend as many results

    @property
    def is_shown(self) -> bool:
        """Whether changing this node puts the results right, as opposed to its merely being the last to touch them."""
        return self.how in ("reduction", "range", "operands", "extremum")


@dataclass
class Inquiry:
    """Looks for the causes of some wrong results. `inputs` also has passing lanes, which a repair must not break."""

    probed: ProbedKernel
    inputs: Inputs
    failing: Mask
    special: Mask  # the lanes that fail alone, at a special value, and not as part of a band
    wrong: Callable[[Inputs, Words], Mask]  # given inputs and results

    @property
    def kernel(self) -> Kernel:
        return self.probed.kernel

    def find_causes(self) -> list[Cause]:
        self._unexplained = self.failing.copy()
        found: dict[tuple[str, int, str], Cause] = {}
        for suspects in (
            self._blame_range_reduction(),
            self._blame_float_range(),
            self._blame_mutations(lambda mutation: not _is_branch(mutation), ~self.special, _SOME),
            self._blame_mutations(_is_branch, ~self.special, _MOST),
            self._blame_mutations(self._tests_special_value, self.special, 0),
            self._blame_special_values(),
            self._blame_mutations(_is_branch, self.special, 0),
            self._blame_last_steps(),
        ):
            for cause in suspects if self._unexplained.any() else ():
                if (lanes := cause.lanes & self._unexplained).any():
                    self._unexplained &= ~lanes
                    key = cause.span.path, cause.span.line, cause.how
                    found.setdefault(key, cause._replace(lanes=lanes)).lanes[lanes] = True
        return list(found.values())

    @cached_property
    def values(self) -> Values:
        return evaluate(self.kernel.graph, self.kernel.target, self.inputs)

    @cached_property
    def seen(self) -> dict[Node, Mask]:
        return visible_lanes(self.kernel.graph, self.values)

    def _differs(self, other: Words) -> Mask:
        return differ_materially(
            spread(self.values[self.kernel.graph.output], self.inputs), other, self.kernel.output_format
        )

    def _blame_range_reduction(self) -> Iterator[Cause]:
        """A broken precondition of range reduction explains whatever follows it."""
        probed = self.probed
        if not (self._unexplained & ~self.special).any():
            return
        for hazard in (*probed.rounding_hazards, *probed.clamp_hazards, *probed.exponent_hazards):
            lanes = self._unexplained & ~self.special & hazard.violated(self.values) & self.seen[hazard.node]
            if lanes.any():
                twin = probed.run_twin(self.inputs, self.values, hazard.twin)
                # Where ideal rounding changes nothing, the value is still too large to be reduced.
                counts = self._differs(twin) | (hazard.node.op in FLOAT_ARITHMETIC or hazard.node.op is Op.ISUB)
                yield Cause("reduction", hazard.node, hazard.span, lanes & counts)

    def _blame_float_range(self) -> Iterator[Cause]:
        if self.kernel.output_format not in FLOATS or not (self._unexplained & ~self.special).any():
            return
        graph = self.kernel.graph
        wide = widen(graph, self.kernel.target, self.inputs, through_dst=bool(self.kernel.program))
        mended = ~self.wrong(self.inputs, spread(wide.values[graph.output], self.inputs))
        for node, escape in wide.escapes.items():
            lanes = mended & (escape.under | escape.over) & self.seen[node]
            yield Cause("range", node, self.own_span(node), lanes)

    @cached_property
    def _trials(self) -> tuple[list[Mutation], Mask]:
        """Each mutation, and the lanes that it mends."""
        graph = self.kernel.graph
        trials = list_mutations(graph, {node: lanes & self._unexplained for node, lanes in self.seen.items()})
        right = try_mutations(graph, self.kernel.target, self.inputs, trials, self.wrong)
        # A comparison is turned round in just the failing lanes. Other mutations must break nothing.
        for mutation, lanes in zip(trials, right, strict=True):
            lanes &= mutation.kind == "branch" or lanes[~self.failing].all()
        return trials, right

    def _blame_mutations(self, suitable: Callable[[Mutation], Lanes], lanes: Mask, share: float) -> Iterator[Cause]:
        """Picks the mutation that mends the most unexplained `lanes`, for as long as one mends `share` of them."""
        if not (lanes & self._unexplained).any() or not self._trials[0]:
            return
        trials, right = self._trials
        right = np.array([mended & suitable(mutation) for mutation, mended in zip(trials, right, strict=True)])
        depths = [len(list(trial.nodes[0].origin.chain())) * (share == _MOST) for trial in trials]
        while (counts := (right & self._unexplained & lanes).sum(axis=1)).any():
            # A test deep in a helper may mend as many by luck, so of equals the outermost is taken.
            equals = np.flatnonzero(counts == counts.max())
            best = int(min(equals, key=depths.__getitem__))
            may_be_luck = counts[best] <= _LUCKY and not _is_branch(trials[best])
            if may_be_luck or counts[best] < share * (self._unexplained & lanes).sum():
                return
            node = trials[best].nodes[0]
            rivals = tuple(self._condition_span(trials[index].nodes[0]) for index in equals if index < best)
            yield Cause(trials[best].kind, node, self._condition_span(node), right[best] & lanes, rivals=rivals)

    def _condition_span(self, node: Node) -> Span:
        """A test that a helper returns is shown where it is used."""
        user = node
        while user.op in PREDICATES and (users := self.kernel.graph.users(user)):
            user = users[0]
        return next((call for call in node.origin.chain() if call.function == user.span.function), node.span)

    def _tests_special_value(self, mutation: Mutation) -> Lanes:
        tested = [self.values[arg] for node in mutation.nodes for arg in node.args if arg.op not in _SCALARS]
        return _any([exponent(x) == 255 for x in tested] + [x << 1 == 0 for x in tested]) & _is_branch(mutation)

    def _blame_special_values(self) -> Iterator[Cause]:
        """The first operation that cannot cope with the value that reaches it."""
        for node in self.kernel.graph:
            lanes = self._unexplained & self.special & self.seen[node]
            if not node.args or node.op is Op.SELECT or not lanes.any():
                continue
            operands, value = [self.values[arg] for arg in node.args], self.values[node]
            if node.op in FLOAT_ARITHMETIC:
                yield Cause("invalid", node, node.span, lanes & is_nan(value) & ~_any_nan(operands))
            elif node.op in _LOSES_NAN:
                yield Cause(
                    "nan-lost", node, node.span, lanes & self.has_nan_input & _any_nan(operands) & ~is_nan(value)
                )
            if node.op is Op.EXEXP:
                yield Cause("exponent", node, node.span, lanes & (exponent(operands[0]) - 1 >= 254))

    @cached_property
    def has_nan_input(self) -> Lanes:
        return _any_nan([x for tile, x in self.inputs.items() if self.kernel.inputs[tile] in FLOATS])

    def _blame_last_steps(self) -> Iterator[Cause]:
        """Follows each lane back from the result, to a constant that was chosen or to the arithmetic that gave it."""
        graph = self.kernel.graph
        reaching = {graph.output: self._unexplained.copy()}

        def reach(node: Node, lanes: Mask) -> None:
            reaching[node] = reaching.get(node, False) | lanes

        for node in reversed(graph.nodes):
            lanes = reaching.get(node)
            if lanes is None or not lanes.any():
                continue
            if node.op is Op.SELECT:
                taken = self.values[node.args[0]]
                for arm, chosen in ((node.args[1], lanes & taken), (node.args[2], lanes & ~taken)):
                    if arm.args:
                        reach(arm, chosen)
                    else:
                        yield Cause("constant" if arm.op in _SCALARS else "result", node, node.span, chosen)
            elif node.op in FINISHING and node.args[0].args:
                reach(node.args[0], lanes)
            else:
                yield from self._blame_clamps(lanes)
                yield Cause("result", node, self.own_span(node), lanes)

    def _blame_clamps(self, lanes: Mask) -> Iterator[Cause]:
        """A limit on the input itself, beyond which the result no longer changes."""
        for node in self.kernel.graph.of(Op.MIN, Op.MAX):
            limits = [arg for arg in node.args if arg.op in _SCALARS]
            source = next((arg for arg in node.args if arg.op not in _SCALARS), node)
            while source.op in (Op.ABS, Op.COPYSGN, Op.MIN, Op.MAX):
                source = next((arg for arg in source.args if arg.op not in _SCALARS), source.args[0])
            if limits and source.op is Op.INPUT:
                at_limit = self.values[node] == self.values[limits[0]]
                yield Cause("clamp", node, node.span, lanes & at_limit & self.seen[node])

    def own_span(self, node: Node) -> Span:
        """A poor fit is the fault of whoever chose it, and not of the helper that evaluates the polynomial."""
        return next((call for call in node.origin.chain() if call.path == self.kernel.span.path), self.kernel.span)


def _is_branch(mutation: Mutation) -> bool:
    return mutation.kind == "branch"


def _any(masks: Iterable[Mask]) -> Lanes:
    return reduce(operator.or_, masks, np.False_)


def _any_nan(values: list[Words]) -> Lanes:
    return _any(map(is_nan, values))
