"""What a rule is given: one kernel, the operation that it should compute, and the analyses that rules share."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from sfpu_lint.analysis import limits, probes
from sfpu_lint.analysis.counterexamples import Counterexamples, Outcome
from sfpu_lint.analysis.differences import MATERIAL, differ_materially, twin_repairs
from sfpu_lint.analysis.evaluate import Inputs, Values, select_lanes, spread
from sfpu_lint.analysis.far_inputs import FarInputs, try_range_on_tiles
from sfpu_lint.analysis.float_range import RangeFault, find_range_faults
from sfpu_lint.analysis.probed import ProbedKernel
from sfpu_lint.analysis.proofs import Points
from sfpu_lint.analysis.sites.hazard import Hazard
from sfpu_lint.analysis.twins import Twin
from sfpu_lint.analysis.wide import Direction, Meaning
from sfpu_lint.hardware.lanes import Mask, Words
from sfpu_lint.ir import Node, Op
from sfpu_lint.spec.accuracy.budgets import Overrun, find_lost_result, find_overrun
from sfpu_lint.spec.accuracy.search import Accuracy, search_errors
from sfpu_lint.spec.cancellation import find_short_products
from sfpu_lint.spec.meanings import explain_helper_calls, explain_tile_calls
from sfpu_lint.spec.mismatches import DefinitionCheck, Mismatch
from sfpu_lint.spec.reference import Reference
from sfpu_lint.spec.tile_operations import TileOperation
from sfpu_lint.spec.verdicts import Tolerance, judge_results

# Outside a clamp's lanes its twin keeps every bit, so a few units in the last place are already a signal.
_RESIDUAL = 1e-6


@dataclass(frozen=True, eq=False)
class Subject(ProbedKernel):
    flags: tuple[str, ...] = ()  # the user's -D and -I, for replay commands
    reference: Reference | None = None  # the operation that the kernel is bound to
    tile_operation: TileOperation | None = None
    error_budget: float | None = None  # in ULP

    @cached_property
    def probes(self) -> dict[int, Words]:
        """An operand that callers compute from the others is not varied by itself."""
        if self.reference is None or not self.reference.spec.derived:
            return probes.probes(self.graph, self.kernel.inputs)
        free = {tile: self.kernel.inputs[tile] for tile in self.reference.free_tiles}
        return dict(self.reference.complete(probes.probes(self.graph, free)))

    @cached_property
    def meanings(self) -> dict[Node, Meaning]:
        """A kernel that is bound to an operation needs none, since its results are held against that."""
        if not self.is_determined or (self.reference and not self.kernel.program):
            return {}
        return dict(explain_tile_calls(self) if self.kernel.program else explain_helper_calls(self))

    @cached_property
    def mismatches(self) -> list[Mismatch]:
        """The results that break the operation's definition, sorted by cause."""
        kernel = self.kernel
        if self.reference and self.is_determined and kernel.ordinary:
            check = DefinitionCheck(self, self.reference)
            found = check.find_coarse() if kernel.configuration.approximate else check.find_mismatches()
            # With a budget, that decides what is imprecise.
            return [mismatch for mismatch in found if self.error_budget is None or mismatch.kind != "imprecise"]
        return []

    @cached_property
    def short_products(self) -> list[tuple[Node, Counterexamples]]:
        """The multiply-adds that cancel, where an exact product would give fp32 accuracy."""
        kernel = self.kernel
        is_held_to_fp32 = kernel.ordinary and not kernel.configuration.approximate and self.error_budget is None
        if self.reference and self.is_determined and is_held_to_fp32:
            return list(find_short_products(self, self.reference))
        return []

    @property
    def why_unmeasured(self) -> str | None:
        """Why it has no error in ULP."""
        if self.reference is None:
            return "its operation works on whole tiles" if self.tile_operation else "it is bound to no operation"
        return self.kernel.gap or (None if self.is_determined else "the result depends on a register that is not set")

    @cached_property
    def accuracy(self) -> Accuracy | None:
        """The worst error in each range of inputs. It takes up to a second."""
        return search_errors(self, self.reference) if self.reference and not self.why_unmeasured else None

    @cached_property
    def overrun(self) -> Overrun | None:
        """How it breaks its error budget. A lost result counts only if no gross mismatch reports it."""
        if self.error_budget is None or self.reference is None or self.accuracy is None:
            return None
        overrun = find_overrun(self, self.reference, self.accuracy, self.error_budget)
        if overrun or any(mismatch.kind == "gross" and not mismatch.caveats for mismatch in self.mismatches):
            return overrun
        return find_lost_result(self, self.reference, self.accuracy)

    @cached_property
    def range_faults(self) -> list[RangeFault]:
        """The operations that underflow or overflow although the result is a normal number."""
        return list(find_range_faults(self, self._confirm))

    def are_apart(self, first: Words, second: Words) -> Mask:
        """Where two results differ, and not merely in how they vanish."""
        return limits.are_apart(self, first, second)

    def refute_at_zero(self, scaling: Node) -> Counterexamples | None:
        """The probes on which a change to a zero's exponent field makes the result jump from the right ones nearby."""
        found = limits.find_wrap_at_zero(self, scaling)
        if not found:
            return None
        output, limit, fails = found.outcome
        fails = self._confirm(found.inputs, output, fails)
        if self.reference and limit is not None:
            fails = fails & ~self._confirm(found.inputs, limit, fails)
        return found._replace(outcome=Outcome(output, limit, fails)) if fails.any() else None

    @cached_property
    def invalid_at_zero(self) -> list[tuple[Node, Counterexamples]]:
        """Where 0·inf or inf - inf spoils the result at 0. With an operation, the table of special values decides."""
        found = [] if self.reference or not self.kernel.ordinary else list(limits.find_invalid_at_zero(self))
        # An infinity that comes of an overflow is reported as that.
        overflows = [fault.node for fault in self.range_faults if fault.direction == "over"] if found else []
        return [(node, lanes) for node, lanes in found if not any(arg in overflows for arg in node.args)]

    def refute_clamp(self, clamp: Hazard) -> Counterexamples | None:
        """The probes on which one of `clamp_hazards` does any harm that ideal range reduction would not undo."""
        return self.refute(clamp, despite=self.ideal_reduction, tolerance=_RESIDUAL)

    def refute(
        self,
        hazard: Hazard,
        *,
        agreeing: Twin | None = None,
        despite: Twin | None = None,
        after: Iterable[Hazard] = (),
        tolerance: float = MATERIAL,
    ) -> Counterexamples | None:
        """The probes that break the hazard's precondition, and on which its twin gives another result.

        With `agreeing`, only those on which that further twin has nothing to add to the hazard's own. With `despite`,
        only those that the further twin does not put right by itself. With `after`, only those that break none of these
        other preconditions.
        """
        lanes, format = self.violations(hazard), self.kernel.output_format
        for earlier in after if lanes.any() else ():
            lanes = lanes & ~self.violations(earlier)
        if not lanes.any():
            return None

        def judge(inputs: Inputs, known: Values | None = None) -> Outcome:
            values = known or self.evaluate(inputs)
            output, expected = spread(values[self.graph.output], inputs), self.run_twin(inputs, values, hazard.twin)
            fails = twin_repairs(output, expected, format, tolerance) & self.is_tame(inputs)
            if agreeing and fails.any():
                fails &= ~self.differ(expected, self.run_twin(inputs, values, {**agreeing, **hazard.twin}))
            if despite and fails.any():
                fails &= differ_materially(expected, self.run_twin(inputs, values, despite), format, tolerance)
            return Outcome(output, expected, self._confirm(inputs, output, fails, tolerance))

        inputs = select_lanes(self.probes, lanes)
        outcome = judge(inputs, select_lanes(self.values, lanes))
        return Counterexamples(inputs, outcome, judge) if outcome.fails.any() else None

    @cached_property
    def _far(self) -> FarInputs:
        return FarInputs(self, {})

    def find_far_range_fault(self, direction: Direction, suspects: Points) -> str:
        """Describes an input, however unlikely, whose result is spoilt by an underflow or overflow. May be empty."""
        if not self.is_determined:
            return try_range_on_tiles(self, direction)
        far = FarInputs(self, suspects) if suspects else self._far
        return self._describe_far(far, far.try_range(direction))

    def find_far_violation(self, hazard: Hazard) -> str:
        """The same for a hazard that no probe violates. If one does, its rule has seen fit to let that pass."""
        if not (self.is_determined and self.graph.of(Op.PARAM)):
            return ""
        far = self._far
        lanes = far.try_hazard(hazard)
        return "" if (lanes & far.has_own_arguments).any() else far.describe(lanes)

    def may_hold(self, predicate: Node) -> bool:
        """Whether some far-fetched input makes it true."""
        return bool(self._far.try_condition(predicate).any())

    def _describe_far(self, far: FarInputs, lanes: Mask) -> str:
        """Leaves out the results that the operation's definition bears out."""
        reference = self.reference
        if reference and reference.spec.derived:
            return ""
        if reference and (judged := lanes & far.has_own_arguments).any():
            expected = reference.expected(select_lanes(far.inputs, judged))
            lanes[judged] = self.differ(far.output[judged], expected)
        return far.describe(lanes)

    def _confirm(self, inputs: Inputs, output: Words, fails: Mask, tolerance: float = MATERIAL) -> Mask:
        """A twin can be wrong too. Where the operation's definition is known, it must fault the kernel as well."""
        if self.reference is None or not fails.any():
            return fails
        failing, confirmed = select_lanes(inputs, fails), fails.copy()
        verdict = judge_results(self.reference, failing, output[fails], Tolerance(tolerance))
        confirmed[fails] = verdict.wrong & self.is_allowed(failing)
        return confirmed
