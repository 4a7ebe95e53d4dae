"""Finds where NaN and infinity arise from finite rows, and which of them spoil a result that has a right value.

Each row is run twice: as the program rounds, and ideally. An infinity is a fault if the ideal result is of moderate
size, so `exp(100)` is none and `log1p(exp(100))` is one. A NaN is also a fault where it comes of 0/0 or 0·inf, which
no precision would mend. `masked_rows.py` does the same for rows of -inf, which only a softmax is given.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np

from sfpu_lint.analysis.maxima import operands, strip_conversions, upstream
from sfpu_lint.hardware import ieee
from sfpu_lint.hardware.lanes import Mask
from sfpu_lint.ir import Node, Op, Span
from sfpu_lint.ir.graph import cone
from sfpu_lint.ir.routine import Routine
from sfpu_lint.scalar.analysis.edge_rows import (
    Kind,
    Rows,
    group_inputs,
    make_edge_rows,
    make_equal_rows,
    make_spread_rows,
    name_of_array,
)
from sfpu_lint.scalar.analysis.folds import find_sums, is_extremum, measures_size
from sfpu_lint.scalar.analysis.masked_rows import is_score
from sfpu_lint.scalar.analysis.runs import Run
from sfpu_lint.scalar.analysis.unknown_code import is_unknown_constant, list_assumptions, strip_sign

Cause = Literal["overflow", "underflow", "rounding", "zero"]

# A result of this size fits every format, so nothing forces it to overflow.
_MODERATE = ieee.FP16_MAX
# A finite result that an overflow went into is wrong if it is off by more than this, which no format's rounding is.
_RELATIVE_ERROR, _ABSOLUTE_ERROR = 0.1, 0.01
_ARITHMETIC = (Op.FADD, Op.FMUL, Op.FDIV, Op.MATH)


@dataclass(frozen=True)
class Fault:
    node: Node  # the operation that first gives NaN or infinity
    span: Span
    cause: Cause
    origin: Node | None  # the earlier operation that vanished or cancelled
    row: Kind
    inputs: list[str]
    value: float  # of every element of those inputs
    operands: list[float]
    result: float
    expected: float | None
    is_integer: bool  # the result is converted to an integer
    assumptions: list[str]


class _Failure(NamedTuple):
    end: Node
    lane: int
    is_indeterminate: bool


class NonFinite:
    def __init__(self, routine: Routine) -> None:
        self.routine = routine
        self.nodes = cone([*routine.outputs, *routine.truncations])
        self.ends = list(dict.fromkeys([*routine.outputs, *routine.truncations]))
        self.sums = find_sums(self.nodes)
        # A function that has no arrays is given its data as scalars, unless its callers are in sight.
        self.groups = group_inputs(self.nodes, "array") or (
            [] if routine.is_called else group_inputs(self.nodes, "scalar")
        )
        self.sources: dict[Node, frozenset[int]] = {}  # the groups whose data flows into each node
        for position, group in enumerate(self.groups):
            self.sources.update(dict.fromkeys(group, frozenset([position])))
        for node in self.nodes:
            if node not in self.sources:
                self.sources[node] = frozenset().union(*(self.sources[arg] for arg in operands(node)))

    @cached_property
    def sites(self) -> list[Node]:
        """The operations on data that are not finite for every finite operand."""
        return [node for node in self.nodes if ieee.is_partial(node.op, node.attr) and self.sources[node.args[-1]]]

    def find_faults(self) -> list[Fault]:
        """A fault that follows another on the way to the result is left out: one repair may mend both."""
        if not self.sites or self.routine.has_callers_in_sight:
            return []
        faults: dict[Node, Fault] = {}
        found = (fault for rows in self._make_rows() for fault in _Trial(self, rows).find_faults())
        for fault in sorted(found, key=lambda fault: (get_args(Kind).index(fault.row), abs(fault.value))):
            faults.setdefault(fault.node, fault)
        return [fault for node, fault in faults.items() if faults.keys().isdisjoint(upstream(node.args))]

    def _make_rows(self) -> Iterator[Rows]:
        for position in sorted(frozenset().union(*(self.sources[site.args[-1]] for site in self.sites))):
            yield make_edge_rows(self.nodes, self.groups[position])
        for site in filter(_is_log_of_weight, self.sites):
            folds = [node for node in upstream([site]) if node in self.sums or self.is_row_maximum(node)]
            for position in self.sources[site.args[-1]] if folds else ():
                yield make_spread_rows(self.nodes, self.groups[position], folds)
        for site in self.sites:
            feeds = upstream(site.args[-1:])
            if site.op is not Op.EXP and not any(node.op is Op.EXP for node in feeds) and self.has_fold(feeds):
                yield make_equal_rows(self.nodes, self.sums)
                return

    def is_row_maximum(self, node: Node) -> bool:
        """One that a loop carries, or that takes two elements, as opposed to a clamp of one."""
        is_carried = any(node is new for loop in self.routine.loops for _, new in loop.changes)
        return is_extremum(node) and (is_carried or all(self.sources[arg] for arg in operands(node)))

    def has_fold(self, nodes: list[Node]) -> bool:
        return any(node in self.sums or is_extremum(node) for node in nodes)


class _Trial:
    """One run, and the faults that it shows."""

    def __init__(self, analysis: NonFinite, rows: Rows) -> None:
        self.analysis, self.rows, self.routine = analysis, rows, analysis.routine
        self.run = rows.run(analysis.nodes)
        self.tried = frozenset().union(*(analysis.sources[node] for node in rows.inputs))

    @cached_property
    def ideal(self) -> Run:
        return self.rows.run(self.analysis.nodes, ideal=True)

    def find_faults(self) -> Iterator[Fault]:
        for birth, lanes in self.run.find_births():
            if not self.analysis.sources[birth] & self.tried:
                continue
            # An operation computes in fp64, so it is often the rounding after it that overflows.
            node = birth.args[0] if birth.op is Op.CONVERT and birth.args[0].op is not Op.INPUT else birth
            for failure in self._find_failures(birth, node, lanes & ~self.rows.fails_anyway(lanes)):
                if fault := self._judge(birth, node, failure):
                    yield fault
                    break

    def _find_failures(self, birth: Node, node: Node, lanes: Mask) -> Iterator[_Failure]:
        """For each end and each kind of row, the first lane in which the birth spoils that end."""
        if not lanes.any():
            return
        run, kinds = self.run, np.array(self.rows.kinds)
        spoilt, reached = run.follow({birth: lanes}), run.follow({birth: lanes}, spoilt=False)
        at_zero = run[node.args[-1]] == 0
        overflows = np.isinf(run[birth]) & ~at_zero
        meets_zero = at_zero & np.isin(kinds, ("zero", "equal")) & self._find_zero_factors(node, spoilt)
        for end in self.analysis.ends:
            if not np.any(reached.get(end, False)):
                continue
            got, ideal = run[end], self.ideal[end]
            with np.errstate(all="ignore"):
                is_off = np.abs(got - ideal) > _RELATIVE_ERROR * np.abs(ideal) + _ABSOLUTE_ERROR
            wrong = (spoilt[end] | (reached[end] & overflows & is_off & np.isfinite(got))) & (
                np.abs(ideal) <= _MODERATE
            )
            indeterminate = spoilt[end] & meets_zero & np.isnan(got) & np.isnan(ideal)
            if end in self.routine.truncations and node.op is Op.MATH:
                # No integer stands for the logarithm of a zero block's scale.
                indeterminate = indeterminate | spoilt[end] & at_zero & (kinds == "zero")
            for kind in dict.fromkeys(self.rows.kinds):
                for is_indeterminate, failing in ((True, indeterminate), (False, wrong)):
                    if (found := np.flatnonzero(failing & (kinds == kind))).size:
                        yield _Failure(end, int(found[0]), is_indeterminate)

    def _find_zero_factors(self, node: Node, spoilt: dict[Node, Mask]) -> Mask:
        """The lanes in which the row also gives the 0 that is divided, or that the infinity is multiplied by."""
        lanes = np.zeros(self.run.count, bool)
        for product in (node, *spoilt):
            factors = {Op.FMUL: product.args, Op.FDIV: product.args[:1]}.get(product.op, ())
            for factor in (factor for factor in factors if self.analysis.sources[factor] & self.tried):
                lanes |= (self.run[factor] == 0) & np.isnan(self.run[product])
        return lanes

    def _judge(self, birth: Node, node: Node, failure: _Failure) -> Fault | None:
        """None if the row is not one that the code can be expected to take."""
        run, lane, path = self.run, failure.lane, upstream([node])
        cause, origin = self._find_cause(birth, node, failure)
        if not self._is_plausible(node, cause, origin, failure) or self._may_be_guarded(node, failure.end):
            return None
        is_integer = failure.end in self.routine.truncations
        if is_integer and cause == "overflow" and self._is_scale_lost(lane):
            return None
        inputs = [source for source in self.rows.inputs if source in path] or self.rows.inputs
        return Fault(
            node=node,
            span=self._find_span(node, failure.end),
            cause=cause,
            origin=origin,
            row=self.rows.kinds[lane],
            inputs=list(dict.fromkeys(map(name_of_array, inputs))),
            value=float(run[inputs[0]][lane]),
            operands=[float(run[arg][lane]) for arg in node.args],
            result=float(run[failure.end][lane]),
            expected=self._find_expected(failure),
            is_integer=is_integer,
            assumptions=list_assumptions(self.routine, path, (part for part in path if part.op is Op.OPAQUE)),
        )

    def _find_expected(self, failure: _Failure) -> float | None:
        """None if there is no right result, or if it depends on the length of the row."""
        feeds = upstream([failure.end])
        if failure.is_indeterminate or any(
            node in self.analysis.sums or (node.op is Op.INPUT and node.source.kind == "count") for node in feeds
        ):
            return None
        return float(self.ideal[failure.end][failure.lane])

    def _find_cause(self, birth: Node, node: Node, failure: _Failure) -> tuple[Cause, Node | None]:
        run, lane = self.run, failure.lane
        feeds = [part for part in upstream(node.args[-1:]) if self.analysis.sources[part]]
        sums = [part for part in feeds if part.op is Op.FADD and run[part.args[0]][lane] != 0]
        if failure.is_indeterminate:
            return "zero", next((part for part in sums if run[part][lane] == 0), None)
        if np.isinf(run[birth][lane]) and run[node.args[-1]][lane] != 0 and node.attr not in ("log1p", "atanh"):
            vanished = [part for part in feeds if part.op is Op.EXP and abs(run[part][lane]) < 1 / _MODERATE]
            return ("underflow", vanished[0]) if vanished and node.op is Op.FDIV else ("overflow", None)
        for part in feeds:
            if run[part][lane] == 0 != self.ideal[part][lane]:
                first = strip_conversions(part)
                return "rounding" if first.op is Op.FADD else "underflow", first
        return "rounding", next((part for part in sums if run[part][lane] < 0), None)

    def _is_plausible(self, node: Node, cause: Cause, origin: Node | None, failure: _Failure) -> bool:
        feeds = upstream(node.args[-1:])
        # The graph has one node for all elements of an array, but `x[i + 1] - x[i]` is meant not to be zero.
        if any(map(_is_step, feeds)):
            return False
        exponentials = [part for part in upstream([node]) if part.op is Op.EXP]
        if any(map(self._is_shifted_by_caller, exponentials)):
            return False
        if self.rows.kinds[failure.lane] == "spread":
            return _is_log_of_weight(node)
        if self.rows.kinds[failure.lane] == "equal":
            return self.analysis.has_fold(feeds) and (cause == "rounding" or (cause == "zero" and origin is not None))
        if cause == "underflow" and origin and origin.op is Op.EXP:
            return is_score(origin.args[0])  # of a row's Gaussian weights, one is at the centre
        if self.rows.kinds[failure.lane] == "large":
            return True
        # That weights do not sum to zero, or that a mere factor of a divisor is not zero, is the caller's promise.
        if self.analysis.has_fold(feeds):
            return measures_size(feeds)
        return self.analysis.sources[node.args[-1]] == self.tried

    def _is_shifted_by_caller(self, exponential: Node) -> bool:
        """In `exp(x - m)`, an `m` from other memory is a maximum that was taken out of sight."""
        sources = self.analysis.sources
        for node in upstream(exponential.args, lambda part: part.op is not Op.EXP):
            if node.op is Op.FADD and any(part.op is Op.NEG for part in map(strip_conversions, node.args)):
                minuend, shift = sorted(node.args, key=lambda arg: strip_conversions(arg).op is Op.NEG)
                parts = upstream([shift], lambda part: not is_extremum(part))
                is_given = any(part.op is Op.INPUT and part.source.kind == "scalar" for part in parts)
                if sources[minuend] and (sources[shift] - sources[minuend] or (is_given and not sources[shift])):
                    return True
        return False

    def _may_be_guarded(self, birth: Node, end: Node) -> bool:
        """Whether code that was not understood stands where a guard or a clamp would. A reduction is no such place."""
        sources = self.analysis.sources
        for node in cone([end]):
            if not any(sources[arg] & sources[birth] & self.tried for arg in node.args):
                continue
            if node.op is Op.CHOICE or any(map(is_unknown_constant, node.args)):
                return True
            if node.op is Op.OPAQUE and not (len(node.args) == 1 and self._is_folded(node.args[0])):
                return True
        return False

    def _is_folded(self, node: Node) -> bool:
        parts = upstream([node], lambda part: part.op in (Op.CONVERT, Op.SELECT, Op.OPAQUE))
        return any(
            part in self.analysis.sums or (is_extremum(part) and any(part is new for _, new in self._changes))
            for part in parts
        )

    @cached_property
    def _changes(self) -> list[tuple[Node, Node]]:
        return [change for loop in self.routine.loops for change in loop.changes]

    def _is_scale_lost(self, lane: int) -> bool:
        """Whether the step that is stored beside some codes has underflowed to 0. They then decode to 0 regardless."""
        return any(
            self.run[end][lane] == 0 != self.ideal[end][lane] and self.analysis.sources[end] & self.tried
            for end in self.routine.outputs
        )

    @staticmethod
    def _find_span(node: Node, end: Node) -> Span:
        """If a helper only wraps the operation, the fault is at its call."""
        busy = {part.span.function for part in upstream([end]) if part.op in _ARITHMETIC and part.span != node.span}
        return next((span for span in node.origin.chain() if span.function in busy), node.span)


def _is_log_of_weight(node: Node) -> bool:
    """Whether it is the logarithm of one exponential over something else, such as the sum of them all."""
    if node.op is not Op.MATH or node.label not in ("log", "log2", "log10"):
        return False
    factors = upstream(node.args, lambda part: part.op in (Op.CONVERT, Op.FMUL, Op.SELECT))
    dividends = [part.args[0] for part in factors if part.op is Op.FDIV]
    factors += upstream(dividends, lambda part: part.op in (Op.CONVERT, Op.FMUL, Op.SELECT))
    return bool(dividends) and any(part.op is Op.EXP for part in factors)


def _is_step(node: Node) -> bool:
    """Whether it is the difference of two elements of one array."""
    if node.op is not Op.FADD or strip_sign(node.args[0]) is not strip_sign(node.args[1]):
        return False
    return strip_sign(node.args[0]).op is Op.INPUT and any(strip_conversions(arg).op is Op.NEG for arg in node.args)
