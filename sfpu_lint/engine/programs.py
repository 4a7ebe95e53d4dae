"""Moves what the rules observe in a compute program's formula to the program's own lines.

The formula has the vendor's kernels inlined. What goes wrong inside one of those is that kernel's fault, and is found
when its header is checked. What goes wrong between them is the program's.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sfpu_lint.analysis.counterexamples import Counterexamples
from sfpu_lint.analysis.far_inputs import describe_example
from sfpu_lint.engine.evidence import Evidence, FarFetched, Observation
from sfpu_lint.engine.findings import Related
from sfpu_lint.engine.triage import pick_line
from sfpu_lint.frontend.tree import is_vendor_kernel
from sfpu_lint.hardware.lanes import exponent, is_finite
from sfpu_lint.hardware.words import BIAS
from sfpu_lint.ir import Node, Op, Origin, Span
from sfpu_lint.ir.kernel import Kernel
from sfpu_lint.ir.ops import FLOAT_ARITHMETIC
from sfpu_lint.ir.program import find_own_span
from sfpu_lint.spec.caveats import Doubt
from sfpu_lint.spec.subject import Subject

_VENDORS_FAULT = Doubt.PERMITTED.because("the fault is inside the vendor's function, and not in how it is called")
# A square leaves the range from 2^64 on. Beyond 2^96, so does a product with a mere scale factor.
_EVERYDAY_BINADES, _INNER_BINADES = 16, 96


def place_in_program(subject: Subject, observations: list[Observation]) -> list[Observation]:
    if subject.kernel.program is None:
        return observations
    return [placed for observation in observations for placed in _place(subject, observation)]


def drop_library_calls(callers: list[Related], kernel: Kernel) -> list[Related]:
    """Many layers of the vendor's lie between a program and an operation. Only the kernel's own lines say anything."""
    outer = (call for call in callers[1:] if not _is_vendors(call.span, kernel) or is_vendor_kernel(call.span.path))
    return [*callers[:1], *outer]


def _place(subject: Subject, observation: Observation) -> Iterator[Observation]:
    kernel, at = subject.kernel, observation.at
    if isinstance(at, Span):
        yield observation
        return
    origin = at.origin if isinstance(at, Node) else at
    if not _is_vendors(origin.span, kernel):
        yield _as_far_fetched(subject, observation, at) or observation
    elif isinstance(observation, Evidence):
        line = pick_line(observation, kernel)
        is_own_line = line.line and line != kernel.span and not _is_vendors(line, kernel)
        line = line if is_own_line else find_own_span(origin, kernel.span)
        placed = replace(observation, blame=line)
        if not _is_vendors_fault(subject, observation):
            yield _as_far_fetched(subject, observation, line) or placed
        elif kernel.program and not kernel.program.is_in_ttnn:
            yield replace(placed, caveats=(_VENDORS_FAULT, *placed.caveats))


def _is_vendors(span: Span, kernel: Kernel) -> bool:
    root = kernel.program.vendor_root if kernel.program else ""
    return bool(root) and span.path != kernel.span.path and (span.path.startswith(root) or not span.line)


def _is_vendors_fault(subject: Subject, evidence: Evidence) -> bool:
    """Not if the program's stated operation confirms the fault, nor if the call only does as it is told."""
    node, kernel = evidence.at, subject.kernel
    if not isinstance(node, Node) or _is_confirmed(subject, evidence):
        return False
    if node in subject.meanings or evidence.is_in_argument:
        return False
    call = _find_api_call(node.origin, kernel)
    arithmetic = [part for part in subject.graph.of(*FLOAT_ARITHMETIC) if _find_api_call(part.origin, kernel) == call]
    return node not in arithmetic or len({part.span for part in arithmetic}) > 1


def _is_confirmed(subject: Subject, evidence: Evidence) -> bool:
    return bool(evidence.mismatch or (subject.reference and evidence.counterexamples and not evidence.caveats))


def _as_far_fetched(subject: Subject, evidence: Observation, at: Node | Origin | Span) -> FarFetched | None:
    """A sum or a product fails only with made-up arguments, or on inputs at which any order of the operations would."""
    if not isinstance(evidence, Evidence) or not evidence.counterexamples or _is_confirmed(subject, evidence):
        return None
    node, kernel = evidence.at, subject.kernel
    if not (isinstance(node, Node) and (node.op in FLOAT_ARITHMETIC or node in subject.meanings)):
        return None
    is_made_up = bool(kernel.arguments) and (kernel.steered or subject.depends_on(node, Op.PARAM))
    if not is_made_up and _has_likely_input(evidence.counterexamples):
        return None
    return FarFetched(at, describe_example(kernel, evidence.counterexamples))


def _has_likely_input(found: Counterexamples) -> bool:
    """All operands but one are of everyday size, and that one is well inside the range, or a mask's infinity."""
    operands = np.stack(np.broadcast_arrays(*found.inputs.values()))
    binades = np.where(operands << 1 == 0, 0, np.abs(exponent(operands).astype(np.int16) - BIAS))
    binades = np.sort(np.where(is_finite(operands), binades, 0), axis=0)
    is_likely = (binades[-1] <= _INNER_BINADES) & (binades[:-1] <= _EVERYDAY_BINADES).all(axis=0)
    return bool((is_likely & found.outcome.fails).any())


def _find_api_call(origin: Origin, kernel: Kernel) -> tuple[Span, ...]:
    """The calls that lead into the vendor's SFPU code or firmware. One line of a program can make several."""
    chain = list(origin.chain())
    own = (index for index, span in enumerate(chain) if "/api/compute/" in span.path or not _is_vendors(span, kernel))
    return tuple(chain[next(own, 0) :])
