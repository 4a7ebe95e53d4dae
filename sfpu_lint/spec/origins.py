"""Follows a wrong result back from the operation that decides it to the one where the repair goes.

A test that sends a NaN the wrong way is correct, and so is the product that magnifies a poor logarithm.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, partial, reduce
from operator import or_

import numpy as np

from sfpu_lint.analysis.differences import differ_materially
from sfpu_lint.analysis.evaluate import Values, spread
from sfpu_lint.analysis.fits import find_fits
from sfpu_lint.analysis.wide import HUGE, TINY, Meaning
from sfpu_lint.hardware.formats import FLOATS
from sfpu_lint.hardware.lanes import Mask, Words, exponent, is_finite, is_nan, nearest_words, reals
from sfpu_lint.hardware.words import INFINITY, MAGNITUDE
from sfpu_lint.ir import Node, Op
from sfpu_lint.ir.ops import COMPARISONS, FLOAT_ARITHMETIC, PREDICATES
from sfpu_lint.spec.blame import FINISHING, Cause, Inquiry
from sfpu_lint.spec.cancellation import measure_cancellation
from sfpu_lint.spec.meanings import HELPERS, explain_helper_calls
from sfpu_lint.spec.reference import Reference
from sfpu_lint.spec.verdicts import condition_numbers

# A better fit is the repair if it mends this share of the wrong results.
_MOST = 0.5
_CANCELLING = 8  # times more than the operation itself: about a decimal digit
_NUDGE = 2.0**-24  # moves a sum that has cancelled completely


def trace_origins(inquiry: Inquiry, reference: Reference, causes: list[Cause]) -> list[Cause]:
    """The same lanes, each with the earliest operation that is shown to be at fault."""
    tracer, found = _Tracer(inquiry), dict[tuple[str, int, str], Cause]()
    for cause in causes:
        left = cause.lanes.copy()
        guards = tracer.find_leaky_guards(cause.lanes & inquiry.special)
        suspects = (*guards, *(() if cause.is_shown else tracer.suspect(cause, reference)), cause)
        for origin in (moved for suspect in suspects for moved in (*tracer.acquit_helper(suspect), suspect)):
            if (lanes := origin.lanes & left).any():
                left &= ~lanes
                key = origin.span.path, origin.span.line, origin.how
                found.setdefault(key, origin._replace(lanes=lanes)).lanes[lanes] = True
    return list(found.values())


def find_invalid(inquiry: Inquiry) -> Iterator[Node]:
    """The operations that turn numbers into a NaN in some failing lane."""
    for node in inquiry.kernel.graph.of(*FLOAT_ARITHMETIC):
        if (inquiry.failing & inquiry.seen[node] & _Tracer(inquiry).makes_nan(node)).any():
            yield node


class _Tracer:
    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry, self._graph, self._values = inquiry, inquiry.kernel.graph, inquiry.values

    def suspect(self, cause: Cause, reference: Reference) -> Iterator[Cause]:
        if (special := cause.lanes & self._inquiry.special).any():
            yield from self._follow_nan(self._graph.output, special)
            yield from self._follow_nan(cause.node, special)
            yield from self._find_misread_exponents(cause.node, special & ~self._inquiry.has_nan_input)
            for node in self._graph.of(*FLOAT_ARITHMETIC):  # A NaN that a clamp or a bit trick has made a number of.
                # Another function's NaN that only steers a test is most likely one that it provides for.
                is_own = node.span.function == cause.node.span.function
                matters = (self._inquiry.seen if is_own else self._flowing)[node]
                yield Cause("invalid", node, node.span, special & matters & self.makes_nan(node))
        if cause.how == "result" and (band := cause.lanes & ~self._inquiry.special).any():
            yield from self._find_overflowing_helpers(band)
            yield from self._find_cutoffs(band)
            yield from self._find_poor_fits(band)
            yield from self._find_cancellations(band, reference)

    @np.errstate(all="ignore")
    def acquit_helper(self, cause: Cause) -> Iterator[Cause]:
        """Moves a cause out of a helper that gives the right value for what it is passed, to the call."""
        chain = list(cause.node.origin.chain())
        for result, meaning in self._helpers if cause.span in chain[:-1] and cause.lanes.any() else ():
            if meaning.site in chain[chain.index(cause.span) + 1 :]:
                exact = meaning.compute(reals(self._values[meaning.operands[0]]))
                is_right = ~differ_materially(self._values[result], nearest_words(exact), "fp32")
                lanes = cause.lanes & is_right & ~self._inquiry.has_nan_input
                yield Cause("range", result, meaning.site, lanes & self._is_beyond_range(meaning))
                yield Cause("result", result, meaning.site, lanes)

    def _find_overflowing_helpers(self, lanes: Mask) -> Iterator[Cause]:
        if (lanes := lanes & ~is_finite(self._values[self._graph.output])).any():
            for result, meaning in self._helpers:
                overflows = ~is_finite(self._values[result]) & self._is_beyond_range(meaning)
                yield Cause("range", result, meaning.site or result.span, lanes & overflows & self._flowing[result])

    @np.errstate(all="ignore")
    def _is_beyond_range(self, meaning: Meaning) -> Mask:
        """Where a helper's true result is too large or too small for a float. Poles and roots lie at 0 and ±1."""
        operand = reals(self._values[meaning.operands[0]])
        size = np.abs(meaning.compute(operand))
        return np.asarray(np.isfinite(operand) & ~np.isin(operand, (-1, 0, 1)) & ((size >= HUGE) | (size < TINY)))

    @cached_property
    def _helpers(self) -> list[tuple[Node, Meaning]]:
        """The outermost first."""
        probed = self._inquiry.probed
        return [] if probed.kernel.program else list(explain_helper_calls(probed, HELPERS))[::-1]

    def makes_nan(self, node: Node) -> Mask:
        lanes = is_nan(self._values[node])
        for arg in node.args:
            lanes = lanes & ~is_nan(self._values[arg])
        return np.asarray(lanes)

    def find_leaky_guards(self, lanes: Mask) -> Iterator[Cause]:
        """A guard that lets an infinity into arithmetic that makes a NaN of it, although its other arm is right."""
        inquiry = self._inquiry
        if not (lanes := lanes & is_nan(self._values[self._graph.output]) & ~inquiry.has_nan_input).any():
            return
        tests = self._graph.of(*COMPARISONS)
        for test in tests:
            if (here := lanes & inquiry.seen[test] & _meets_infinity(test, self._values)).any():
                # A helper may be called several times.
                twin = {other: partial(_divert_infinity, other) for other in tests if other.span == test.span}
                mended = inquiry.probed.run_twin(inquiry.inputs, self._values, twin)
                if (here := here & ~inquiry.wrong(inquiry.inputs, mended)).any() and self._guards_nan(test, here):
                    yield Cause("guard", test, test.span, here)

    def _guards_nan(self, test: Node, lanes: Mask) -> bool:
        """Whether the NaN is made under the test, as opposed to being overwritten by chance after it."""
        paths, arithmetic = self._inquiry.probed.paths, self._graph.of(*FLOAT_ARITHMETIC)
        guarded = (node for node in arithmetic if not paths[node].isdisjoint({(test, True), (test, False)}))
        return any((lanes & self.makes_nan(node)).any() for node in guarded)

    def _follow_nan(self, start: Node, lanes: Mask) -> Iterator[Cause]:
        """Back from a NaN that `start` gives or tests, to the arithmetic that made it."""
        reaching = defaultdict(lambda: np.zeros(len(lanes), bool), {start: lanes})
        for node in reversed(self._graph.nodes):
            if node not in reaching or not (here := reaching[node]).any():
                continue
            if node.op in FLOAT_ARITHMETIC:
                yield Cause("invalid", node, node.span, here & self.makes_nan(node))
            for arg, taken in self._list_sources(node):
                # Rounding to 16 bits turns a NaN into an infinity, so one may hide behind the last steps.
                hides = arg.op in FINISHING or arg.op is Op.SELECT or arg.op in PREDICATES
                reaching[arg] = reaching[arg] | here & taken & (hides or is_nan(self._values[arg]))

    def _list_sources(self, node: Node) -> list[tuple[Node, Mask]]:
        """The operands whose values flow into the node's, each with the lanes in which it does."""
        if node.op is Op.SELECT:
            taken = self._values[node.args[0]]
            return [(node.args[1], taken), (node.args[2], ~taken)]
        if node.op in (Op.MIN, Op.MAX):
            return [(arg, self._values[arg] == self._values[node]) for arg in node.args]
        return [(arg, np.ones(1, bool)) for arg in (node.args[:1] if node.op is Op.COPYSGN else node.args)]

    @cached_property
    def _flowing(self) -> dict[Node, Mask]:
        """For each node, the lanes in which its value flows into the result, and does not merely steer it."""
        flowing = defaultdict(lambda: np.zeros(1, bool), {self._graph.output: np.ones(1, bool)})
        for node in reversed(self._graph.nodes):
            for arg, taken in self._list_sources(node):
                flowing[arg] = flowing[arg] | flowing[node] & (taken | (node.op is not Op.SELECT))
        return flowing

    def _find_misread_exponents(self, blamed: Node, lanes: Mask) -> Iterator[Cause]:
        """Code that takes an infinity for 2^128, or a zero for 2^-127: a logarithm, or else a power of the value."""
        for node in self._graph.of(Op.EXEXP):
            is_special = exponent(self._values[node.args[0]]) - 1 >= 254
            if (here := lanes & is_special & self._flowing[node]).any():
                uses = list(self._list_uses(node))
                if any(use.op is Op.SM_TO_FLOAT for use in uses):
                    yield Cause("exponent", node, node.span, here)
                elif node is blamed:
                    writes = (use for use in uses if use.op is Op.SETEXP and use.span.function == node.span.function)
                    yield from (Cause("power", write, write.span, here & self._flowing[write]) for write in writes)

    def _list_uses(self, integer: Node) -> Iterator[Node]:
        """The operations that take the integer as it is, or after adding to it."""
        for user in self._graph.users(integer):
            is_passed_on = user.op in (Op.IADD, Op.ISUB, Op.INT_TO_SM, Op.SM_TO_INT, Op.SELECT)
            yield from self._list_uses(user) if is_passed_on else (user,)

    def _find_cutoffs(self, lanes: Mask) -> Iterator[Cause]:
        """Where the result no longer depends on the input, the assignment or the clamp that cut it off."""
        varies: dict[Node, Mask] = {}
        for node in self._graph:
            varies[node] = np.array([node.op is Op.INPUT])
            for arg, taken in self._list_sources(node):
                varies[node] = varies[node] | varies[arg] & taken
        for node in reversed(self._graph.of(Op.SELECT, Op.MIN, Op.MAX)):
            is_dropped = varies[node.args[-1]] | varies[node.args[-2]]
            is_fixed = np.logical_or.reduce(
                np.broadcast_arrays(*(taken & (not arg.args) for arg, taken in self._list_sources(node)))
            )
            cut = lanes & ~varies[self._graph.output] & self._flowing[node] & is_dropped & is_fixed
            yield Cause("constant" if node.op is Op.SELECT else "clamp", node, node.span, cut)

    def _find_poor_fits(self, lanes: Mask) -> Iterator[Cause]:
        inquiry = self._inquiry
        for fit in find_fits(self._graph, self._values):
            twin = inquiry.probed.run_twin(inquiry.inputs, self._values, {fit.node: fit.ideal})
            is_right = ~inquiry.wrong(inquiry.inputs, spread(twin, inquiry.inputs))
            if is_right[lanes].mean() >= _MOST:
                yield Cause("fit", fit.node, inquiry.own_span(fit.node), lanes, fit.function)

    @np.errstate(all="ignore")
    def _find_cancellations(self, lanes: Mask, reference: Reference) -> list[Cause]:
        """The sum that cancels most, if that is far more than the operation itself must, and the result follows it."""
        inquiry, values = self._inquiry, self._values
        if reference.output_format not in FLOATS:
            return []
        output = spread(values[self._graph.output], inquiry.inputs)
        # A result that is wrongly small makes its own sum seem to cancel more.
        excess = np.nan_to_num(np.abs(reference.exact(inquiry.inputs) / reals(output)), posinf=1)
        least = _CANCELLING * np.fmax(condition_numbers(reference, inquiry.inputs), 1) * np.fmax(excess, 1)
        gains = {
            node: np.median((measure_cancellation(node, values) / least * self._flowing[node])[lanes])
            for node in self._graph.of(Op.FADD, Op.FMAD)
        }
        for node in sorted((node for node in gains if gains[node] > 1), key=gains.__getitem__, reverse=True):
            # The integer that a rounding trick extracts is exact.
            if not _is_whole(values[node]):
                doubled = inquiry.probed.run(inquiry.inputs, {node: nearest_words(2 * reals(values[node]) + _NUDGE)})
                if inquiry.probed.differ(output, doubled)[lanes].mean() >= _MOST:
                    return [Cause("cancellation", node, inquiry.own_span(node), lanes)]
        return []


def _is_whole(x: Words) -> bool:
    numbers = reals(x[is_finite(x)])
    return bool((numbers == np.rint(numbers)).all() and numbers.any())


def _meets_infinity(test: Node, values: Values) -> Mask:
    varying = (values[arg] for arg in test.args if arg.op is not Op.CONST)
    return np.asarray(reduce(or_, (x & MAGNITUDE == INFINITY for x in varying), np.False_))


def _divert_infinity(test: Node, values: Values) -> Mask:
    return np.asarray(values[test] ^ _meets_infinity(test, values))
