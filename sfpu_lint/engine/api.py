"""The rule API: the only module of sfpu-lint that a rule imports. docs/development.md shows how to use it.

A rule asks its subject questions, and yields what it observes. It does not know its own name, choose a severity, or
call another rule. Analyses are not exported here; they are properties and methods of the subject.
"""

from sfpu_lint.analysis.counterexamples import Counterexamples, Outcome
from sfpu_lint.analysis.evaluate import Inputs, Values, select_lanes, spread
from sfpu_lint.analysis.maxima import Extremum
from sfpu_lint.analysis.proofs import Ranges
from sfpu_lint.analysis.sites.hazard import Hazard, constant
from sfpu_lint.analysis.stream.issued import Issued
from sfpu_lint.compare.changes import Change
from sfpu_lint.compare.pairs import Pair
from sfpu_lint.compare.regressions import Regression
from sfpu_lint.engine import clamping
from sfpu_lint.engine.conclusions import (
    doubt_architecture,
    report_divergence,
    report_hazard,
    report_mismatch,
    report_range_faults,
)
from sfpu_lint.engine.coverage import Loss
from sfpu_lint.engine.evidence import Blame, Evidence, FunctionOf, Observation, Proved, Unproven
from sfpu_lint.engine.findings import Related
from sfpu_lint.engine.repairs import Faulty, Repair, Reported, SourceText
from sfpu_lint.engine.scalar_subject import ScalarSubject
from sfpu_lint.hardware import encoding, lanes, timing, words
from sfpu_lint.hardware.dst import Mode
from sfpu_lint.hardware.encoding import Instruction
from sfpu_lint.hardware.formats import FLOATS, show
from sfpu_lint.hardware.lanes import Lanes, Mask
from sfpu_lint.ir import Node, Op, Origin, program, tiles, trace
from sfpu_lint.ir.attributes import Fused, Narrowing
from sfpu_lint.ir.configuration import AddressMode
from sfpu_lint.ir.ops import COMPARISONS, HOLDS
from sfpu_lint.ir.target import QUASAR, WORMHOLE
from sfpu_lint.machine import lane_config
from sfpu_lint.spec.caveats import Doubt
from sfpu_lint.spec.subject import Subject
from sfpu_lint.spec.trace_subject import TraceSubject

# fmt: off
__all__ = [  # noqa: RUF022  (grouped by purpose)
    # What the hooks are given.
    "Subject", "TraceSubject", "ScalarSubject", "Pair", "Change", "Regression", "Loss",
    # What they yield.
    "Observation",    "Evidence",
    "Extremum",
 "Proved", "Unproven", "Doubt", "Blame", "FunctionOf", "Related",
    "report_hazard", "report_mismatch", "report_range_faults", "report_divergence",
    # How a rule shows a fault.
    "Hazard", "Counterexamples", "Outcome",
    # The graph.
    "Node", "Op", "COMPARISONS", "HOLDS", "Mode", "Narrowing", "Fused", "constant",
    # The trace, the issued stream and the machine.
    "Origin", "program", "trace", "Issued", "Instruction", "AddressMode", "encoding", "timing", "lane_config", "tiles",
    "WORMHOLE", "QUASAR", "doubt_architecture",
    # Values: `lanes` works on arrays of words, and `words` on single ones.
    "Inputs", "Values", "Ranges", "Lanes", "Mask", "lanes", "words", "FLOATS", "show", "select_lanes", "spread",
    # Repairs.
    "SourceText", "Reported", "Repair", "Faulty", "clamping",
]
# fmt: on
