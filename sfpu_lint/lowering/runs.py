"""One call of an entry point with one set of arguments, and the kernels that come of it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sfpu_lint.errors import LimitError
from sfpu_lint.frontend.cxx.scalars import literal, parameters_in
from sfpu_lint.ir import Graph, Op, Span
from sfpu_lint.ir.configuration import Configuration, substituted
from sfpu_lint.ir.kernel import Argument, Kernel, Relocation
from sfpu_lint.ir.target import Target
from sfpu_lint.ir.tiles import TileGraph
from sfpu_lint.ir.trace import Trace
from sfpu_lint.lowering.arguments import REALS, VALUES, Trial, decode_argument
from sfpu_lint.lowering.views import Collapsed

MAX_GRAPH_SIZE = 4000  # The analysis keeps every node's value on every probe.
_FORMAT = re.compile(r"DataFormat::(\w+)")
_STEERING = ("branch", "loop", "index")
_ADDRESSING = ("load", "store", "step")


class Run(NamedTuple):
    trace: Trace
    uses: frozenset[tuple[str, str]]  # what each formula of the parameters was used as
    variables: frozenset[str]  # the global variables that were read, other than constants
    outcomes: tuple[tuple[str, bool], ...]  # of the conditions on the parameters, in order
    tiles: TileGraph
    collapsed: Collapsed

    def find_steering(self, *roles: str) -> set[int]:
        """The parameters that have any of these roles."""
        return {index for role, formula in self.uses if role in roles for index in parameters_in(formula)}


class CallSite(NamedTuple):
    """What all runs of one call share."""

    span: Span
    target: Target
    configuration: Configuration
    macros: tuple[str, ...]
    kinds: Sequence[str]
    init_lines: tuple[Span, ...]


def make_kernels(site: CallSite, trial: Trial, run: Run, relocation: Relocation | None) -> Iterator[Kernel]:
    """One for each view."""
    configuration, collapsed = site.configuration, run.collapsed
    names = [name for name, _ in configuration.parameters]
    literals = _literals(configuration, trial.values)
    values = {
        index: Argument(name, decode_argument(kind, value), kind not in REALS)
        for index, (name, kind, value) in enumerate(zip(names, site.kinds, trial.values, strict=True))
        if kind in VALUES
    }
    steering = run.find_steering(*_STEERING)
    # Dst does not say whether a word is signed, but a format among the template arguments does.
    formats = {"int32": "uint32"} if set(_FORMAT.findall(configuration.call.function)) == {"UInt32"} else {}
    for view in collapsed.views:
        written = Graph(view.unfused)
        if len(written) > MAX_GRAPH_SIZE and not written.of(Op.OPAQUE):
            raise LimitError(f"one result depends on more than {MAX_GRAPH_SIZE:,} operations")
        yield Kernel(
            span=site.span,
            target=site.target,
            configuration=configuration,
            macros=site.macros,
            call=write_call(configuration, trial.values),
            init="; ".join(substituted(str(init), literals) for init in configuration.inits),
            arguments={f"p{index}": value for index, value in values.items() if index not in trial.defaulted},
            defaults={f"p{index}": value for index, value in values.items() if index in trial.defaulted},
            ordinary=trial.ordinary,
            steered=not steering.isdisjoint(values),
            trace=run.trace,
            tiles=run.tiles,
            written=written,
            graph=written if view.output is view.unfused else Graph(view.output),
            inputs={tile: formats.get(format, format) for tile, format in view.input_formats.items()},
            output_format=formats.get(view.output_format, view.output_format),
            partial=collapsed.unknown,
            unknown=collapsed.unknown,
            result=view.place,
            rows=view.others,
            wiring=collapsed.wiring,
            unset=tuple(collapsed.unset.items()),
            assumptions=tuple(
                f"no caller gives '{names[index]}', so all its elements are taken to be equal"
                for index in configuration.tables
            ),
            samples=(*configuration.samples, *_untried(site, run, steering)),
            variant=trial.variant or configuration.variant,
            tries_places=trial.tries_places,
            decisions=frozenset(
                (role, substituted(formula, names)) for role, formula in run.uses if role in (*_STEERING, *_ADDRESSING)
            ),
            init_lines=site.init_lines,
            signed_tiles=view.signed_operands,
            relocation=relocation,
        )


def write_call(configuration: Configuration, values: Sequence[Any]) -> str:
    return substituted(str(configuration.call), _literals(configuration, values))


def _literals(configuration: Configuration, values: Sequence[Any]) -> list[str]:
    """As C++. An enumerator, and the value that a table is made from, need their type."""
    tables = configuration.tables
    return [
        f"({type}){literal(value)}" if "::" in type or type[:1].isupper() or index in tables else literal(value)
        for index, ((_, type), value) in enumerate(zip(configuration.parameters, values, strict=True))
    ]


def _untried(site: CallSite, run: Run, steering: set[int]) -> Iterator[str]:
    """Why other calls with the same configuration may compute something else."""
    yield from (f"the variable '{name}' was tried only at its initial value" for name in sorted(run.variables))
    roles: Mapping[int, set[str]] = {
        index: {role for role, formula in run.uses if index in parameters_in(formula)}
        for index in range(len(site.kinds))
    }
    # With one kind of row, further turns of a loop over rows are like the first.
    rows_are_alike = len({view.place.tile for view in run.collapsed.views}) == len(run.collapsed.views)
    for index, kind in enumerate(site.kinds):
        is_count = kind in ("count", "repeats")
        if (is_count and not (rows_are_alike and run.collapsed.wiring)) or (kind == "unused" and roles[index]):
            yield f"only one value of '{site.configuration.parameters[index][0]}' was tried"
        elif kind not in VALUES and not is_count and index in steering:
            yield f"'{site.configuration.parameters[index][0]}' decides what code runs, and only one value was tried"
