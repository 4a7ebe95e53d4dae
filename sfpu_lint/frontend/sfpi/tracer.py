"""Writes down the steps of one run of a kernel. Also the table in which each family enters its intrinsics."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, get_args

from sfpu_lint.errors import UnsupportedError
from sfpu_lint.frontend.cxx.scalars import bits_formula, comparisons_in, parameters_in, plain, word_of
from sfpu_lint.hardware.words import MASK
from sfpu_lint.ir import Op, Origin
from sfpu_lint.ir.attributes import Attribute
from sfpu_lint.ir.source import NOWHERE
from sfpu_lint.ir.target import Target
from sfpu_lint.ir.trace import Assign, Compute, Constant, ReadRegister, Repeat, Step, Steps, Vector

S = TypeVar("S", bound=Step)
VECTOR_TYPES = frozenset(get_args(Vector))


class Register(NamedTuple):
    number: int


def is_vector(value: object) -> bool:
    return type(value) in VECTOR_TYPES


class Tracer:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.steps: list[Step] = []
        self.origin = Origin(NOWHERE)  # where control is
        # What each run-time parameter was seen to be used as, and the constants that a branch compared it with.
        self.roles: defaultdict[int, set[str]] = defaultdict(set)
        self.cases: dict[int, set[int]] = {}
        self.uses: set[tuple[str, str]] = set()  # each role with the formula that had it
        self.outcomes: dict[str, bool] = {}  # of the conditions on parameters, in the order of their first test
        self.stops_at: int | None = None  # an opcode that the machine is known to refuse
        self.pushes: list[int] = []  # for each open `v_block`, how many times it has pushed the flags

    def emit(self, step: S) -> S:
        self.steps.append(step)
        return step

    def take_steps(self, start: int = 0) -> Steps:
        steps = tuple(self.steps[start:])
        del self.steps[start:]
        return steps

    def repeat(self, start: int, count: int, unroll: int | None) -> None:
        """Makes a loop of the steps from `start` on."""
        if body := self.take_steps(start):
            self.emit(Repeat(body[0].origin, body, count, unroll))

    def note(self, formula: str | None, role: str) -> None:
        if formula is None:
            return
        self.uses.add((role, formula))
        if role == "branch":
            for parameter, constant in comparisons_in(formula):
                self.cases.setdefault(parameter, set()).add(constant)
        for parameter in parameters_in(formula):
            self.roles[parameter].add("float" if f"__builtin_bit_cast(float, p{parameter})" in formula else role)

    def constant(self, word: int, formula: str | None = None) -> Constant:
        return self.emit(Constant(self.origin, word & MASK, formula))

    def vector(self, operand: Any) -> Vector:
        """A vector, a register or a scalar, as an operand."""
        if type(operand) in VECTOR_TYPES:
            return operand
        if type(operand) is Register:
            return self.emit(ReadRegister(self.origin, operand.number))
        if operand is None:
            return self.compute(Op.UNSET, attr="an uninitialised vector")
        if not isinstance(plain(operand), int | float):
            raise UnsupportedError("a register is used without a conversion to a vector type")
        return self.constant(word_of(plain(operand)), bits_formula(operand))

    def compute(self, op: Op, *operands: Any, attr: Attribute = None, fusable: bool = False) -> Compute:
        return self.emit(Compute(self.origin, op, tuple(map(self.vector, operands)), attr, fusable))

    def assign(self, old: Vector | None, new: Vector) -> Vector:
        """A variable after an assignment, which leaves the disabled lanes as they were."""
        return self.emit(Assign(self.origin, old, new))


class Signature(NamedTuple):
    """Types are bare names, such as "vInt" or "float"."""

    name: str
    owner: str
    parameters: tuple[str, ...]
    result: str

    @property
    def operands(self) -> tuple[str, ...]:
        return (self.owner, *self.parameters) if self.owner else self.parameters


# A handler takes the tracer, the signature, then the values of the object and the arguments.
Handler = Callable[..., Any]
H = TypeVar("H", bound=Handler)
HANDLERS: dict[tuple[str, str], Handler] = {}


def traces(*names: str, owners: tuple[str, ...] = ("",)) -> Callable[[H], H]:
    """The owner "vector" stands for every vector type, and the name "new" for a constructor."""

    def register(handler: H) -> H:
        HANDLERS.update({(owner, name): handler for owner in owners for name in names})
        return handler

    return register
