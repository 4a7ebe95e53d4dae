"""Compiles generated calls of a file's entry points, and runs them to graphs."""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sfpu_lint.errors import LimitError, UnknownInstructionError, UnsupportedError
from sfpu_lint.frontend.clang import Cursor, Diagnostic, Kind, TypeKind
from sfpu_lint.frontend.clang.parser import (
    DRIVER,
    NAMESPACES,
    Environment,
    Parsed,
    define_line,
    describe,
    include_line,
    parser_for,
)
from sfpu_lint.frontend.cxx.program import Function, Intrinsic
from sfpu_lint.frontend.cxx.scalars import Runtime
from sfpu_lint.frontend.cxx.values import Slot
from sfpu_lint.frontend.sfpi.headers import is_ours
from sfpu_lint.frontend.sfpi.host import SfpiHost
from sfpu_lint.frontend.tree import is_firmware
from sfpu_lint.hardware.encoding import name_of
from sfpu_lint.hardware.formats import FLOATS
from sfpu_lint.ir import Graph, Node, Op, Span
from sfpu_lint.ir.configuration import Call, Configuration
from sfpu_lint.ir.graph import cone
from sfpu_lint.ir.kernel import Kernel, Relocation
from sfpu_lint.ir.target import Target
from sfpu_lint.ir.tiles import ROWS_PER_TILE, TileGraph
from sfpu_lint.ir.trace import Issue, Trace, shape_of, walk_steps
from sfpu_lint.lowering import arguments
from sfpu_lint.lowering.arguments import Cases, Chooser, Trial
from sfpu_lint.lowering.init_lines import list_init_lines
from sfpu_lint.lowering.paths import PathSearch
from sfpu_lint.lowering.runs import CallSite, Run, make_kernels, write_call
from sfpu_lint.lowering.views import Collapsed, collapse
from sfpu_lint.machine.wrapper import run_trace

_LOCALS = (Kind.VAR, Kind.PARAMETER)


@dataclass
class MachineRuns:
    """What the machine has made of one file's calls so far."""

    # Many calls give the same trace. The key is its shape and the machine's settings.
    outcomes: dict[tuple[object, ...], tuple[TileGraph, Collapsed]] = field(default_factory=dict)
    # By function: an opcode that was refused. Its later calls are traced only as far as that instruction.
    refused: dict[str, int] = field(default_factory=dict)


class RejectedError(UnsupportedError):
    """The call does not compile. That is no fault where the template arguments were a guess."""


class NoKernelError(UnsupportedError):
    """The function never touches Dst."""


class MachineError(UnsupportedError):
    """The machine refused a trace. Rules may still find in the trace what is wrong with it."""

    def __init__(self, reason: str, trace: Trace) -> None:
        super().__init__(reason)
        self.trace = trace


class KernelHost(SfpiHost):
    """Also runs a program whose `main` has SFPU code of its own. Its calls of the compute API only move tiles."""

    def __init__(self, environment: Environment, parsed: Parsed) -> None:
        super().__init__(environment.target, parsed.fault_in)
        self._api = tuple(str(folder.parent) for folder in environment.tree.api_folders) if environment.tree else ()

    def restart(self) -> None:
        super().restart()
        self.variables: set[str] = set()

    def external(self, variable: Cursor) -> Slot | None:
        """Also notes the variables that other code may have changed before the call."""
        path = variable.position.path
        if not (re.search(r"\bconst\b", variable.type.canonical.spelling) or is_ours(path) or is_firmware(path)):
            self.variables.add(variable.spelling)
        return super().external(variable)

    def intrinsic(self, function: Function) -> Intrinsic | None:
        if self._api and function.path.startswith(self._api) and not _only_computes(function):
            return lambda *_: None if function.cursor.result_type.kind == TypeKind.VOID else Runtime(1, "p99")
        return super().intrinsic(function)


def _only_computes(function: Function) -> bool:
    """Whether a function works on its arguments alone, as a helper that splits a float into halves does."""
    if function.definition is None or not function.parameters:
        return False
    named = (part.referenced for part in function.cursor.descendants if part.kind in (Kind.CALL, Kind.DECL_REF))
    return all(
        target and (is_ours(target.position.path) or (target.kind in _LOCALS and not target.has_global_storage))
        for target in named
    )


class Drivers:
    def __init__(
        self,
        environment: Environment,
        includes: Sequence[str],
        configurations: Sequence[Configuration],
        macros: tuple[str, ...],
        overlay: Mapping[str, bytes],
        machine_runs: MachineRuns,
    ) -> None:
        self._machine_runs = machine_runs
        self.environment, self.macros = environment, macros
        parser = parser_for(environment)
        if any(parser.prelude_mentions(macro.partition("=")[0], overlay) for macro in macros):
            parser = parser_for(environment._replace(defines=environment.defines + macros))
        paths = dict.fromkeys(
            [*includes, *(init.path for option in configurations for init in option.inits if init.path)]
        )
        head = [*map(define_line, macros), *map(include_line, paths), NAMESPACES]
        calls = {_driver(option): option.call for option in configurations}
        pending = list(calls)
        self._rejected: dict[str, str] = {}
        # A template that fails is blamed on its first caller only, so the others show on the next round.
        fatal = None
        while True:
            self.parsed = parser.parse([*head, *(f"void drive{i}{code}" for i, code in enumerate(pending))], overlay)
            self._lines = {code: line for line, code in enumerate(pending, len(head) + 3)}
            failed = {code: error for code, line in self._lines.items() if (error := self.parsed.rejected.get(line))}
            broken = {calls[code].function: error for code, error in failed.items() if _is_inside(error, calls[code])}
            failed |= {code: broken[calls[code].function] for code in pending if calls[code].function in broken}
            self._rejected |= {code: describe(error) for code, error in failed.items()}
            pending = [code for code in pending if code not in failed]
            # A fatal error may be a rejected call's doing. One that outlasts a round is the file's own.
            hopeless, fatal = fatal and self.parsed.fatal, self.parsed.fatal
            if hopeless or not pending or all(error.position.path == DRIVER for error in failed.values()):
                break
        # Listing the files takes a third as long as a small parse, and the source's own parse has most of them.
        self.files = self.parsed.files if macros or len(paths) > len(includes) else []
        self.host = KernelHost(environment, self.parsed)
        self._seen: dict[str, tuple[tuple[str, ...], Cases]] = {}
        self.untried: dict[str, str] = {}  # by entry point
        # Many configurations differ only in what the compute API calls them.
        self._runs: dict[tuple[object, ...], Run] = {}
        self._relocated: dict[tuple[object, ...], TileGraph] = {}

    def kernels(
        self, configuration: Configuration, span: Span, choose: Chooser, with_variants: bool = False
    ) -> Iterator[Kernel]:
        """For each set of arguments. The first must run; where another does not, `untried` says so."""
        driver = self._function(configuration)
        kinds, cases = self._parameters(configuration, driver)
        site, held, runs = None, list[Kernel](), list[Run]()
        trials = list(arguments.plan_trials(configuration, kinds, cases, choose, with_variants))
        for index, trial in enumerate(trials):
            try:
                run = self._run(configuration, driver, trial.values)
                if site is None:
                    init_lines = list_init_lines(self.host.program, driver, configuration)
                    site = CallSite(span, self.environment.target, configuration, self.macros, kinds, init_lines)
                relocation = self._relocate(site, driver, trial, run) if index == 0 else None
                kernels = list(make_kernels(site, trial, run, relocation))
            except UnsupportedError as error:
                if isinstance(error.__cause__, UnknownInstructionError):
                    self._machine_runs.refused[configuration.call.name] = error.__cause__.opcode
                if index == 0:
                    raise
                if not isinstance(error, NoKernelError):
                    self.untried.setdefault(span.function, f"it could not be run with some arguments: {error}")
                continue
            runs += [run] if trial.ordinary else []
            if held or any(kernel.steered for kernel in kernels):
                held += kernels
            else:
                yield from kernels
        if site and held:
            others = self._run_other_paths(site, driver, runs, trials[0])
            yield from (dataclasses.replace(kernel, other_paths=others) for kernel in held)

    def _run_other_paths(
        self, site: CallSite, driver: Cursor, runs: list[Run], usual: Trial
    ) -> tuple[Kernel, ...] | None:
        """The kernels of the branches that these runs did not take. None if not all could be reached."""
        search, others = PathSearch(site.kinds, runs), list[Kernel]()
        try:
            for values in search.propose_arguments(usual.values):
                if search.add(run := self._run(site.configuration, driver, values)):
                    others += make_kernels(site, Trial(values, False, frozenset()), run, None)
        except UnsupportedError:  # The sites then stay unproven.
            return None
        if not search.is_complete or any(kernel.partial or kernel.samples or kernel.unset for kernel in others):
            return None
        return tuple(dataclasses.replace(kernel, other_paths=()) for kernel in others)

    def _relocate(self, site: CallSite, driver: Cursor, trial: Trial, run: Run) -> Relocation | None:
        """Runs an elementwise kernel once more, with other tiles for the parameters that name one."""
        configuration, views = site.configuration, run.collapsed.views
        moved = arguments.move_tiles(site.kinds, trial.values)
        is_plain = len(views) == 1 and not views[0].others and bool(run.collapsed.wiring)
        if not (moved and is_plain) or configuration.given or configuration.variant:
            return None
        # Calls that gave the same trace will do so with other tiles too.
        key = id(run.tiles), run.uses, tuple(site.kinds)
        if key not in self._relocated:
            try:
                self._relocated[key] = self._run(configuration, driver, moved.values).tiles
            except UnsupportedError as error:
                self.untried.setdefault(site.span.function, f"it could not be run on other tiles: {error}")
                return None
        return Relocation(write_call(configuration, moved.values), moved.operands, moved.result, self._relocated[key])

    def _function(self, configuration: Configuration) -> Cursor:
        code = _driver(configuration)
        if self.parsed.fatal:
            raise UnsupportedError(describe(self.parsed.fatal))
        if code in self._rejected:
            raise RejectedError(self._rejected[code])
        return self.parsed.unit.cursor_on(DRIVER, self._lines[code])

    def _run(self, configuration: Configuration, driver: Cursor, values: list[Any]) -> Run:
        target, dst_32bit = self.environment.target, configuration.dst_32bit is not False
        key = _run_key(configuration, values)
        if key not in self._runs:
            stops_at = self._machine_runs.refused.get(configuration.call.name)
            trace = self.host.trace_driver(driver, arguments.at_run_time(values), configuration.faces, stops_at)
            shape = shape_of(trace), dst_32bit, configuration.address_modes
            if (outcome := self._machine_runs.outcomes.get(shape)) is None:
                tiles = _run_on_machine(trace, target, configuration)
                outcome = self._machine_runs.outcomes[shape] = tiles, collapse(tiles, target)
            uses, outcomes = frozenset(self.host.tracer.uses), tuple(self.host.tracer.outcomes.items())
            self._runs[key] = Run(trace, uses, frozenset(self.host.variables), outcomes, *outcome)
        return self._runs[key]

    def _parameters(self, configuration: Configuration, driver: Cursor) -> tuple[tuple[str, ...], Cases]:
        """What each run-time parameter is used as, and the values that select code."""
        types = [type for _, type in configuration.parameters]
        if not _has_parameters(configuration):
            return arguments.classify_parameters(types, {}, None, False), {}
        key = f"{configuration.call}{[init.arguments for init in configuration.inits if init.arguments]}{types}"
        if key not in self._seen:
            ones = [1.0 if type == "float" else 1 for type in types]
            run = self._probe(configuration, driver, ones)
            views = run.collapsed.views if run else []
            formats = [format for view in views[:1] for format in (*view.input_formats.values(), view.output_format)]
            on_floats = bool(formats) and all(format in FLOATS for format in formats)
            tracer = self.host.tracer
            results = Graph(Node(Op.OPAQUE, tuple(view.unfused for view in views)))
            kinds = arguments.classify_parameters(types, tracer.roles, results, on_floats)
            if run and not _works_row_by_row(run.tiles):
                kinds = tuple("repeats" if kind == "count" else kind for kind in kinds)
            # The compute API's operations come with their own values.
            tested = {} if configuration.operation else tracer.cases
            cases = {index: values for index, values in tested.items() if kinds[index] == "integer"}
            for index in cases:
                # 1 may have ended a chain of tests early.
                self._probe(configuration, driver, [*ones[:index], arguments.UNTESTED, *ones[index + 1 :]])
                cases[index] |= self.host.tracer.cases.get(index, set())
            self._seen[key] = self._find_output(configuration, driver, kinds), cases
        return self._seen[key]

    def _find_output(self, configuration: Configuration, driver: Cursor, kinds: tuple[str, ...]) -> tuple[str, ...]:
        """The result's tile looks like an operand's if it is loaded from too, by a load macro or as scratch space."""
        if "output" in kinds or kinds.count("input") < 2:
            return kinds
        run = self._probe(
            configuration, driver, arguments.encode_arguments(kinds, next(arguments.usual_arguments(kinds)).values)
        )
        last = kinds.count("input") - 1
        if run is None or {row // ROWS_PER_TILE for row in run.tiles.outputs} != {last}:
            return kinds
        if any(node.op is Op.INPUT and node.operand == last for node in cone(run.tiles.unfused.values())):
            return kinds
        position = len(kinds) - 1 - kinds[::-1].index("input")
        return (*kinds[:position], "output", *kinds[position + 1 :])

    def _probe(self, configuration: Configuration, driver: Cursor, values: list[Any]) -> Run | None:
        """Fills the host's tracer. What it saw before an error is still of use, and the real run reports the error."""
        self._runs.pop(_run_key(configuration, values), None)
        try:
            return self._run(configuration, driver, values)
        except UnsupportedError:
            return None


def _run_on_machine(trace: Trace, target: Target, configuration: Configuration) -> TileGraph:
    try:
        tiles = run_trace(trace, target, configuration.dst_32bit is not False, configuration.address_modes)
    except LimitError:
        raise
    except UnsupportedError as error:
        raise MachineError(str(error), trace) from error
    if tiles.accesses:
        return tiles
    # A function that sets up a recording or a load macro issues loads and stores without running them.
    issued = [step for step in walk_steps(trace.calls[0]) if isinstance(step, Issue)]
    names = {name_of(step.overflow.opcode if step.overflow else step.word >> 24) for step in issued}
    if names & {"SFPLOAD", "SFPSTORE"} and not names & {"REPLAY", "SFPCONFIG"}:
        raise MachineError("none of its loads and stores reaches Dst", trace)
    raise NoKernelError("it neither reads nor writes Dst")


def _is_inside(error: Diagnostic, call: Call) -> bool:
    """And not in the init, so that it will be met after any init."""
    return any(note.position.path == DRIVER and f"{call.name}<" in note.message for note in error.notes)


def _has_parameters(configuration: Configuration) -> bool:
    return any(
        re.search(r"\bp\d", argument)
        for call in (configuration.call, *configuration.inits)
        for argument in call.arguments
    )


def _works_row_by_row(tiles: TileGraph) -> bool:
    """From a run in which each loop that a parameter counts had one turn."""
    return tiles.faces.calls > 1 or len({access.row % ROWS_PER_TILE for access in tiles.accesses}) == 1


def _run_key(configuration: Configuration, values: list[Any]) -> tuple[object, ...]:
    setting = configuration.dst_32bit is not False, configuration.faces, configuration.address_modes
    return _driver(configuration), repr(values), *setting


def _driver(configuration: Configuration) -> str:
    declared = ", ".join(f"{type} p{index}" for index, (_, type) in enumerate(configuration.parameters))
    inits = "".join(f"{init}; " for init in configuration.inits)
    return f"({declared}) {{ {inits}while (__sfpu_lint_next_call()) {{ {configuration.call}; }} }}"
