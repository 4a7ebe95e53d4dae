"""What an operation is defined to compute. docs/oracle.md describes each key."""

import ast
import keyword
import re
from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from sfpu_lint.errors import SfpuLintError
from sfpu_lint.hardware.formats import parse
from sfpu_lint.spec import formulas

Kind = Literal["float", "int32", "uint32"]
UNSPECIFIED = "any"
MAX_OPERANDS = 3
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_DOTTED = re.compile(rf"{_NAME.pattern}(\.{_NAME.pattern})*")


class Specification(msgspec.Struct, frozen=True, forbid_unknown_fields=True, eq=False):
    name: str
    reference: str
    operands: tuple[str, ...] = ("x",)
    reads: Kind | tuple[Kind, ...] = "float"  # for all operands, or for each
    writes: Kind | None = None  # like the first operand, unless given
    parameters: tuple[str, ...] = ()
    ordinary: tuple[tuple[float, ...], ...] = ()
    unusual: tuple[tuple[float, ...], ...] | None = None  # None for the generic trials
    edges: tuple[tuple[float, ...], ...] = ()  # further ordinary values, at which a shortcut in the code may break
    derived: dict[str, str] = {}  # the operands that callers compute from the others, with their formulas
    # Cells by their operands, such as "+inf, -0". Several results are separated by " or ".
    special: dict[str, str] = {}
    points: tuple[str, ...] = ()  # poles and other inputs that belong in the table
    thresholds: tuple[str, ...] = ()  # of the first operand, where the definition changes
    domain: dict[str, tuple[float, float]] = {}  # documented preconditions
    unspecified: str = ""  # a condition under which any result will do
    tolerated: str = ""  # a condition under which a wrong result is only a note
    exact: bool = False
    negligible: float = 0.0  # an absolute error that does not count
    inexact_roots: bool = False  # it passes through zero between two floats, where no fit has a small relative error
    activation: bool = False  # its results are summed with others of everyday size
    api: tuple[str, ...] = ()  # globs over compute API functions, with or without their template arguments
    entries: tuple[str, ...] = ()  # globs over the vendor's entry points that the API does not reach
    ttnn: str = ""
    torch: str = ""

    @property
    def operand_kinds(self) -> tuple[Kind, ...]:
        return (self.reads,) * len(self.operands) if isinstance(self.reads, str) else self.reads

    @property
    def result_kind(self) -> Kind:
        return self.writes or self.operand_kinds[0]

    @property
    def kinds(self) -> set[Kind]:
        return {*self.operand_kinds, self.result_kind}

    def library_call(self, library: Literal["ttnn", "torch"], code: Mapping[str, str]) -> str:
        """A Python call, given the `code` for each operand and parameter. A bare function name gets them all."""
        call: str = getattr(self, library)
        if _DOTTED.fullmatch(call):
            call = f"{call}({', '.join((*self.operands, *self.parameters))})"
        node = formulas.parse_formula(call)
        assert isinstance(node, ast.Call)

        def write(argument: ast.expr) -> str:
            return code[argument.id] if isinstance(argument, ast.Name) else ast.unparse(argument)

        arguments = [*map(write, node.args), *(f"{named.arg}={write(named.value)}" for named in node.keywords)]
        return f"{library}.{ast.unparse(node.func)}({', '.join(arguments)})"


def read_specification(name: str, table: Mapping[str, Any]) -> Specification:
    try:
        return msgspec.convert({**table, "name": name}, Specification)
    except msgspec.ValidationError as error:
        raise SfpuLintError(f"operation '{name}': {error}") from None


def validate_specification(spec: Specification) -> Specification:
    try:
        _check_names(spec)
        _check_formulas(spec)
        for call in filter(None, (spec.ttnn, spec.torch)):
            _check_call(call, {*spec.operands, *spec.parameters})
    except SfpuLintError as error:
        raise SfpuLintError(f"operation '{spec.name}': {error}") from None
    return spec


def _check_names(spec: Specification) -> None:
    names = (*spec.operands, *spec.parameters)
    for name in (spec.name, *names):
        if not _NAME.fullmatch(name) or keyword.iskeyword(name):
            raise SfpuLintError(f"'{name}' is not a name of letters, digits and underscores")
    if len(set(names)) != len(names) or not 1 <= len(spec.operands) <= MAX_OPERANDS:
        raise SfpuLintError(f"it needs 1 to {MAX_OPERANDS} operands, and no name may be used twice")
    if len(spec.operand_kinds) != len(spec.operands):
        raise SfpuLintError(f"a list for `reads` needs {len(spec.operands)} kind(s), one for each operand")
    if spec.parameters and not spec.ordinary:
        raise SfpuLintError("its parameters need `ordinary` values")
    if any(len(values) != len(spec.parameters) for values in (*spec.ordinary, *spec.edges, *(spec.unusual or ()))):
        raise SfpuLintError(f"each list in `ordinary`, `edges` and `unusual` needs {len(spec.parameters)} value(s)")
    for name, (low, high) in spec.domain.items():
        if name not in spec.operands or not low <= high:
            raise SfpuLintError(f"`domain.{name}` must name an operand, and give its least and greatest value")


def _check_formulas(spec: Specification) -> None:
    names = (*spec.operands, *spec.parameters)
    for formula in (spec.reference, *filter(None, (spec.unspecified, spec.tolerated))):
        formulas.validate(formula, names)
    for name, formula in spec.derived.items():
        if name not in spec.operands[1:]:
            raise SfpuLintError(f"`derived.{name}` must name an operand other than the first")
        formulas.validate(formula, set(names) - spec.derived.keys())
    for formula in spec.points:
        formulas.validate(formula, spec.parameters)
    for formula in spec.thresholds:
        formulas.validate(formula, names[1:])
    for cell, results in spec.special.items():
        if len([parse(value) for value in cell.split(",")]) != len(spec.operands):
            raise SfpuLintError(f"the cell '{cell}' needs {len(spec.operands)} operand(s)")
        for formula in results.split(" or ") if results != UNSPECIFIED else ():
            formulas.validate(formula, spec.parameters)


def _check_call(call: str, names: set[str]) -> None:
    """It goes into generated tests, so it may hold nothing but a public function's name and plain arguments."""
    node = formulas.parse_formula(call)
    function, arguments = node, []
    if isinstance(node, ast.Call) and all(named.arg for named in node.keywords):
        function, arguments = node.func, [*node.args, *(named.value for named in node.keywords)]
    plain = (
        argument.id in names
        if isinstance(argument, ast.Name)
        else re.fullmatch(r"-?[\d.e]+|True|False|'\w*'", ast.unparse(argument))
        for argument in arguments
    )
    if not _DOTTED.fullmatch(ast.unparse(function)) or not all(plain):
        raise SfpuLintError(f"'{call}' is not a function's name, or a call of one on operands, parameters and numbers")
