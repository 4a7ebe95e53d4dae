"""Which operation an entry point computes, and what that says about its parameters and inputs."""

import fnmatch
import re
from collections.abc import Sequence
from typing import NamedTuple

from sfpu_lint.errors import SfpuLintError
from sfpu_lint.frontend.options import Options
from sfpu_lint.frontend.tree import is_vendor_kernel
from sfpu_lint.hardware.dst import Mode
from sfpu_lint.hardware.words import MASK, from_float, to_float, to_signed
from sfpu_lint.ir import Op
from sfpu_lint.ir.configuration import Configuration
from sfpu_lint.ir.kernel import Kernel
from sfpu_lint.ir.target import QUASAR
from sfpu_lint.lowering.source import Source
from sfpu_lint.spec import catalog, formulas
from sfpu_lint.spec.reference import Reference, fit_reference
from sfpu_lint.spec.specification import Specification
from sfpu_lint.spec.tile_operations import TILE_OPERATIONS, TileOperation, vendor_tile_operation

_STATEMENT = re.compile(r"\s*(\w+)(?:\s*\((.*)\))?(?:[\s:,.;][^(=]*)?")
# In these, a 16-bit cell is no plain number. On Quasar, ZERO is the mode for 8 unsigned bits.
_PACKED_MODES = (Mode.INT8, Mode.INT8_COMPLEMENT, Mode.INT16, Mode.ZERO)


class Binding(NamedTuple):
    spec: Specification
    fixed: dict[str, float]  # parameters that the kernel has built in
    by_user: bool
    takes_generic: bool = False  # it is tried with the generic arguments, and with its own only among the edges
    fills_tile: bool = True  # false if it is meant to leave some rows alone

    def sources(self, names: Sequence[str]) -> dict[str, int] | None:
        """For the parameters that the kernel takes at run time, the position of each among `names`."""
        free = [name for name in self.spec.parameters if name not in self.fixed]
        if names and set(names) <= set(free) and (self.by_user or len(names) == len(free)):
            return {name: index for index, name in enumerate(names)}
        if len(names) == len(free):
            return {name: index for index, name in enumerate(free)}
        return {} if not free or (self.by_user and not names) else None

    def reference(self, kernel: Kernel) -> Reference | None:
        """None if the kernel does not have the operation's operands and parameters."""
        spec, arguments = self.spec, list(kernel.arguments.values())
        sources = self.sources([argument.name for argument in arguments])
        if sources is None or (arguments and not spec.parameters):
            return None
        if any(access.mode in _PACKED_MODES for access in kernel.graph.of(Op.LOAD, Op.STORE)):
            return None
        values = self._choose_values(kernel) | self.fixed
        values = {name: to_float(from_float(value)) for name, value in values.items()}
        for name, index in sources.items():
            _, value, is_integer = arguments[index]
            values[name] = to_signed(int(value) & MASK) if is_integer and spec.operand_kinds[0] != "uint32" else value
        # Quasar's integer kernels are written for sign-magnitude in Dst, or for either code.
        codes = {"int32": "sm32"} if kernel.target.arch == QUASAR and "uint32" not in spec.kinds else {}
        inputs = {tile: codes.get(format, format) for tile, format in kernel.inputs.items()}
        return fit_reference(
            spec, tuple(values.values()), inputs, codes.get(kernel.output_format, kernel.output_format)
        )

    def _choose_values(self, kernel: Kernel) -> dict[str, float]:
        """The usual ones. A kernel that takes a parameter and never reads it is held to another value of that."""
        spec, configuration = self.spec, kernel.configuration
        usual, *others = (dict(zip(spec.parameters, row, strict=True)) for row in (*spec.ordinary, *spec.edges) or [()])
        if not self.by_user or kernel.arguments or kernel.partial or configuration.given or configuration.defaults:
            return usual
        ignored = usual.keys() & {name for name, _ in configuration.parameters}
        return next((row for row in others if any(row[name] not in (0, usual[name]) for name in ignored)), usual)


def binding_of(source: Source, configuration: Configuration, options: Options) -> Binding | None:
    """The elementwise operation. What the user states comes before what we know of the vendor's tree."""
    if stated := _find_statement(source, configuration, options):
        statement, where = stated
        try:
            return None if _name_tile_operation(statement, options) else parse_binding(statement, options)
        except SfpuLintError as error:
            raise SfpuLintError(f"{where}{error}") from None
    if configuration.operation or is_vendor_kernel(source.path):
        call = configuration.operation, configuration.call.function
        if name := catalog.vendor_operation(*call):
            return Binding(catalog.look_up(name, options.operations), {}, False)
        for table, fills_tile in catalog.CALL_TABLES.items():
            if name := catalog.further_operation(*call, table):
                spec = catalog.look_up(name, options.operations)
                return Binding(spec, {}, False, takes_generic=True, fills_tile=fills_tile)
    return None


def tile_operation_of(source: Source, configuration: Configuration, options: Options) -> TileOperation | None:
    stated = _find_statement(source, configuration, options)
    if stated:
        return _name_tile_operation(stated[0], options)
    return vendor_tile_operation(configuration) if is_vendor_kernel(source.path) else None


def _find_statement(source: Source, configuration: Configuration, options: Options) -> tuple[str, str] | None:
    """From a comment, or else from the configuration file. The second part begins an error message about it."""
    if configuration.stated_operation:
        return configuration.stated_operation, f"the [[program]] table for {source.path}: "
    name = configuration.call.name
    for line, verb, statement, _ in source.directives:
        if verb == "operation" and source.procedure_at(line) == name:
            return statement, f"{source.path}:{line}: "
    return next(((stated, "") for glob, stated in options.bindings.items() if fnmatch.fnmatchcase(name, glob)), None)


def _name_tile_operation(statement: str, options: Options) -> TileOperation | None:
    match = _STATEMENT.fullmatch(statement)
    return TILE_OPERATIONS.get(match[1]) if match and not match[2] and match[1] not in options.operations else None


def parse_binding(statement: str, options: Options) -> Binding:
    """Reads `softplus` or `leaky_relu(slope=0.1)`. Any words may follow."""
    match = _STATEMENT.fullmatch(statement)
    if not match:
        raise SfpuLintError(f"'{statement}' is not an operation, such as 'exp' or 'leaky_relu(slope=0.1)'")
    spec, fixed = catalog.look_up(match[1], options.operations), {}
    for setting in filter(str.strip, (match[2] or "").split(",")):
        name, _, value = (part.strip() for part in setting.partition("="))
        if name not in spec.parameters:
            raise SfpuLintError(
                f"{spec.name} has no parameter '{name}' (it has: {', '.join(spec.parameters) or 'none'})"
            )
        formulas.validate(value, ())
        fixed[name] = float(formulas.value_of(value, {}))
    return Binding(spec, fixed, True)


def explain_misfit(binding: Binding, kernel: Kernel) -> str:
    """Why `binding.reference(kernel)` is None."""
    spec = binding.spec
    kinds = " and ".join(dict.fromkeys(spec.operand_kinds))
    wanted = f"{len(spec.operands)} {kinds} operand(s) from tile 0 on and the parameters ({', '.join(spec.parameters)})"
    tiles = ", ".join(f"{format} from tile {tile}" for tile, format in sorted(kernel.inputs.items())) or "nothing"
    names = ", ".join(argument.name for argument in kernel.arguments.values())
    return (
        f"{kernel.span.path}:{kernel.span.line}: {spec.name} takes {wanted}, and gives {spec.result_kind}; "
        f"{kernel.name} reads {tiles}, takes ({names}) and gives {kernel.output_format}"
    )
