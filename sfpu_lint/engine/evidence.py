"""What a rule yields. It says what the rule saw; `triage.py` decides the line and the severity."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from sfpu_lint.analysis.counterexamples import Counterexamples
from sfpu_lint.analysis.sites.hazard import Hazard
from sfpu_lint.analysis.tiles import TileExample
from sfpu_lint.analysis.wide import Direction
from sfpu_lint.engine.findings import Related
from sfpu_lint.ir import Node, Origin, Span
from sfpu_lint.spec.caveats import Caveat
from sfpu_lint.spec.mismatches import Mismatch
from sfpu_lint.spec.subject import Subject


class Blame(Enum):
    """Where the repair belongs. Helpers are inlined, so an operation has a whole chain of lines to choose from."""

    OPERATION = auto()  # on the line where the operation is written
    KERNEL = auto()  # on the nearest call in the kernel's own file, because a shared helper is not at fault
    INIT = auto()  # in the init, if there is one


class FunctionOf(NamedTuple):
    """The repair belongs in the function that computed another value, on its call that leads to the operation."""

    node: Node


@dataclass(frozen=True, eq=False)
class Observation:
    at: Node | Origin | Span  # the operation or the instruction; or a place, if it is about neither
    _: KW_ONLY
    blame: Blame | FunctionOf | Span = Blame.OPERATION  # a span, if an analysis has traced the cause already


@dataclass(frozen=True, eq=False)
class Proved(Observation):
    """The rule's fault cannot happen here."""

    by_example: bool = False  # one input shows it, so it holds whatever calls were left untried
    by_shape: bool = False  # it holds whatever the constants are, and so whichever init or table supplies them


@dataclass(frozen=True, eq=False)
class Unproven(Observation):
    """The rule's fault could happen here, and no input shows that it does."""

    hazard: Hazard | None = None  # with this, the engine still tries to prove the place safe
    direction: Direction | None = None  # with this, it tries to prove that no underflow or overflow spoils the result


@dataclass(frozen=True, eq=False)
class FarFetched(Observation):
    """An input shows the rule's fault, but no caller need ever give it."""

    trigger: str = ""


@dataclass(frozen=True, eq=False)
class Evidence(Observation):
    """A fault. Without caveats it becomes an error."""

    counterexamples: Counterexamples | None = None
    _: KW_ONLY
    facts: Mapping[str, object] = field(default_factory=dict)  # JSON values, for the rule's template
    caveats: tuple[Caveat, ...] = ()
    related: tuple[Related, ...] = ()
    # Rules and places. If one of them has a finding that is at least as grave, this becomes a part of that one.
    symptom_of: tuple[tuple[str, Span], ...] = ()
    shows_at: tuple[Span, ...] = ()  # other lines that decide the wrong results, where a user may have accepted them
    once_at: tuple[tuple[str, Span], ...] = ()  # other rules and places under which a release has reported it
    root: Span | None = None  # a line whose repair mends all of this rule's faults that name it, so they become one
    unless_proved: bool = False  # it is dropped if the place is `Proved` in any other configuration or caller
    is_in_argument: bool = False  # the fault is a constant, so in a compute program it is the caller's
    mismatch: Mismatch | None = None  # if it is a wrong result that any other rule's evidence may explain
    copy: Subject | None = None  # for a rule that compares: the copy that is at fault
    # The rest is for `check_trace`.
    tile_example: TileExample | None = None
    figure: tuple[str, ...] = ()  # the lines of a small drawing
    spoils_results: bool = False  # the model's own results are wrong, so a repair must change them
    is_symptom: bool = False  # it is only a wrong result, which any evidence that spoils results explains
