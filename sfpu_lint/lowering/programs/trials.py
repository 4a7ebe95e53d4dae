"""One run of a program, the search for stand-ins with which it runs, and the check that its faults do not need them."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from sfpu_lint.errors import UnsupportedError
from sfpu_lint.frontend.compute.arguments import DEFAULT
from sfpu_lint.frontend.compute.choices import FORMAT_NAME, FORMATS, cover_choices
from sfpu_lint.frontend.compute.host import ProgramTrace
from sfpu_lint.frontend.cxx.scalars import parameters_in
from sfpu_lint.frontend.discovery.templates import APPROXIMATE
from sfpu_lint.hardware.formats import FLOATS
from sfpu_lint.ir import Graph, Node, Op, Origin, Span
from sfpu_lint.ir.program import BeyondDst, DstLayout, Fault, IntegerOperation, Operation, WrongState, find_own_span
from sfpu_lint.ir.source import NOWHERE
from sfpu_lint.ir.target import Target
from sfpu_lint.ir.trace import Trace, walk_steps
from sfpu_lint.lowering.arguments import classify_parameters
from sfpu_lint.lowering.programs.builds import WIDTH, Builds, MissingMacrosError
from sfpu_lint.lowering.programs.pairing import Pairing
from sfpu_lint.lowering.programs.results import Results
from sfpu_lint.lowering.programs.stand_ins import TRIPS, Kind, StandIns
from sfpu_lint.machine.program import Outcome, run_program
from sfpu_lint.machine.program.buffers import Packed
from sfpu_lint.machine.program.cells import fill_rows, make_unknown

_MAX_ROUNDS = 4  # New values lead to further code, which reads further arguments.
_FAILS_WITH_ANY_VALUES = re.compile(r"file not found|undeclared identifier|TT_METAL_HOME")
_REFUSED = "is not understood"
_NO_VALUES: Mapping[str, int] = {}


class Trial(NamedTuple):
    macros: tuple[str, ...]
    values: Mapping[str, int]
    target: Target
    layout: DstLayout
    trace: ProgramTrace
    outcome: Outcome
    results: Results
    faults: list[Fault]
    doubts: tuple[str, ...] = ()  # about faults that only some made-up settings have

    @property
    def gaps(self) -> list[str]:
        """Why its results are not exactly known."""
        stopped = [f"it was followed only as far as {self.trace.failure}"] if self.trace.failure else []
        is_explained = any(isinstance(fault, WrongState) for fault in self.faults)
        unset = (node.label for result in self.results.formulas for node in result.graph.of(Op.UNSET))
        unexplained = [] if is_explained else [f"it reads {name}, and no init is known that sets it" for name in unset]
        idle = [] if self.outcome.results else ["it packs no tile"]
        return [*stopped, *self.outcome.gaps, *self.results.gaps, *unexplained, *idle, *self.doubts]

    @property
    def has_sfpu_calls(self) -> bool:
        return any(rows for _, rows in self.outcome.calls)

    @property
    def is_approximate(self) -> bool:
        options = (option for call, rows in self.outcome.calls if rows for option in call.options)
        return any(value == "true" and APPROXIMATE.search(name) for name, value in options)

    def packs_like(self, other: "Trial") -> bool:
        return self.results.formulas[0].graph.digest == other.results.formulas[0].graph.digest

    def differs_in(self, key: str, other: "Trial") -> bool:
        return self.values.get(key, DEFAULT) != other.values.get(key, DEFAULT)

    def list_value_keys(self) -> set[str]:
        """The arguments that are in a result's formula, or that decide what an SFPU call does."""
        nodes = (node for result in self.results.formulas for node in result.graph.of(Op.PARAM))
        used = {self.trace.keys[index] for node in nodes for index in parameters_in(node.parameter.formula)}
        return used | {
            key for key, roles in self.trace.roles.items() if "value" in roles and roles & {"loop", "branch"}
        }

    def classify_values(self, keys: Sequence[str]) -> list[str]:
        """Whether each is a float's bits or an integer, as for a kernel's parameters."""
        graph = Graph(Node(Op.OPAQUE, tuple(result.written.output for result in self.results.formulas)))
        roles = {index: self.trace.roles[key] & {"float", "loop"} for index, key in enumerate(self.trace.keys)}
        on_floats = all(format in FLOATS for format in self.results.input_formats.values())
        kinds = classify_parameters(["unsigned long"] * len(roles), roles, graph, on_floats)
        chosen = (kinds[self.trace.keys.index(key)] for key in keys)
        return ["integer" if kind in ("count", "unused") else kind for kind in chosen]

    def list_used_formats(self, keys: Sequence[str]) -> list[str]:
        """Those of these arguments whose value the compute API is given as a data format."""
        options = (option for call, _ in self.outcome.calls for option in call.options)
        texts = {value.rpartition("::")[2].rstrip("UL") for name, value in options if FORMAT_NAME.search(name)}
        codes = {int(text) if text.isdigit() else FORMATS.get(text) for text in texts}
        return [key for key in keys if self.values.get(key, DEFAULT) in codes]

    def withhold_results(self) -> Results:
        return _make_results(self.outcome._replace(results=[]), self.target, self.layout)

    def list_inline_traces(self, main: Span) -> list[Trace]:
        """Of the SFPU code that stands in the entry point itself, for the rules about instructions."""
        inline = {call.origin.span: call for call, _ in self.outcome.calls if call.name == main.function}
        return [Trace((), (call.body,), None) for call in inline.values()]

    def list_lines_run(self, main: Span) -> set[int]:
        return {find_own_span(step.origin, main).line for step in walk_steps(self.trace.steps)}


def keep_meant(trials: list[Trial]) -> list[Trial]:
    """Of runs with the host's different choices. It cannot mean an integer format for what is computed as a float."""
    fitting = [
        trial
        for trial in trials
        if not any(isinstance(fault, IntegerOperation) and fault.computed_at for fault in trial.faults)
    ]
    return fitting or trials


def _make_results(outcome: Outcome, target: Target, layout: DstLayout) -> Results:
    """A run without any result gets an unknown one, so that it still has a kernel."""
    nowhere = Origin(NOWHERE)
    unknown = Packed(0, fill_rows(make_unknown("what was not run", nowhere)), nowhere)
    results = Results(outcome._replace(results=outcome.results or [unknown]), target, layout.is_32bit is not False)
    results.gaps = results.gaps if outcome.results else []
    return results


class Trials:
    def __init__(self, builds: Builds, stand_ins: StandIns, main: Span) -> None:
        self.builds, self.stand_ins, self._main = builds, stand_ins, main
        self._done: dict[object, Trial] = {}
        self._settled: dict[tuple[str, ...], Trial] = {}  # of the settings that the host may choose
        self._fails_at_any_width: set[str] = set()  # the assertions that a 16-bit Dst did not help

    def run(self, macros: tuple[str, ...], values: Mapping[str, int], trace: ProgramTrace | None = None) -> Trial:
        key, builds = (macros, frozenset(values.items())), self.builds
        if key not in self._done:
            trace = trace or builds.trace(macros, values)
            target, layout = builds.source.environment.target, builds.read_layout(macros)
            outcome = run_program(
                trace.steps, target, layout, Pairing(builds, trace.steps).find_init, not trace.failure
            )
            faults = list({self._identify(fault): fault for fault in reversed(outcome.faults)}.values())[::-1]
            results = _make_results(outcome, target, layout)
            self._done[key] = Trial(macros, values, target, layout, trace, outcome, results, faults)
        return self._done[key]

    def settle(self, macros: tuple[str, ...], fixed: Mapping[str, int] = _NO_VALUES) -> Trial:
        """Raises if no stand-ins get the program as far as its first tile."""
        if macros in self._settled and not fixed:
            return self._settled[macros]
        try:
            return self._search(macros, fixed)
        except MissingMacrosError:
            raise
        except UnsupportedError as error:
            # A program may assert that its tiles fit in Dst.
            may_not_fit = "assertion" in str(error) and str(error) not in self._fails_at_any_width
            if may_not_fit and self.builds.read_layout(macros).is_32bit is None:
                try:
                    return self._search((*macros, f"{WIDTH}=0"), fixed)
                except UnsupportedError as again:
                    self._fails_at_any_width |= {str(error)} & {str(again)}
            raise self._explain(error) from None

    def settle_choices(
        self, macros: tuple[str, ...], missing: MissingMacrosError
    ) -> tuple[MissingMacrosError, Iterator[Trial]]:
        """All the macros that the program lacks, and a run for each setting of them that works, or an error."""
        choices: dict[str, Sequence[str]] = {}
        chosen = macros
        while found := self.builds.list_choices(missing.names, chosen):
            choices |= found
            settings = [(*macros, *(f"{name}={own[name]}" for name in own)) for own in cover_choices(choices)]
            chosen, runs = settings[0], self._settle_each(settings)
            try:
                return MissingMacrosError(sorted(choices)), itertools.chain([next(runs)], runs)
            except MissingMacrosError as further:  # One macro's absence hid another's.
                if further.names == missing.names:
                    break
                missing = further
        raise MissingMacrosError(sorted({*choices, *missing.names}))

    def _settle_each(self, settings: list[tuple[str, ...]]) -> Iterator[Trial]:
        """A program need not compile for every value. Raises if it does for none."""
        failures = []
        for macros in settings:
            try:
                trial = self.settle(macros)
                self._settled[trial.macros] = trial
                yield trial
            except MissingMacrosError:
                raise
            except UnsupportedError as error:
                failures.append(error)
        if len(failures) == len(settings):
            raise failures[0]

    def vary_formats(self, trial: Trial) -> list[Trial]:
        return [trial, *(run for formats in self.stand_ins.list_formats() for run in self._try(trial, formats))]

    def _search(self, macros: tuple[str, ...], fixed: Mapping[str, int]) -> Trial:
        """Tries the most telling settings first, and takes the first that runs to its end and does some work."""
        stand_ins, failure = self.stand_ins, None
        attempts: list[tuple[dict[str, int], ProgramTrace]] = []
        traces: dict[object, ProgramTrace | UnsupportedError] = {}
        for trips, switches in ((TRIPS, 0), (TRIPS, 1), (1, 0), (1, 1)):
            if trips == 1 and any(not trace.failure and trace.has_tile_steps for _, trace in attempts):
                break
            for _ in range(_MAX_ROUNDS):
                values = stand_ins.choose(trips, switches) | {**fixed}
                if (key := frozenset(values.items())) not in traces:
                    traces[key] = self._trace(macros, values)
                if isinstance(trace := traces[key], UnsupportedError):
                    failure = failure or trace
                    break
                stand_ins.learn(trace, values)
                if values == stand_ins.choose(trips, switches) | {**fixed}:
                    break
            if not isinstance(trace, UnsupportedError) and self._has_own_buffers(values):
                if not trace.failure and trace.has_tile_steps and self._uses_sfpu(trace):
                    return self.run(macros, values, trace)
                attempts.append((values, trace))
        working = [(values, trace) for values, trace in attempts if trace.has_tile_steps or self._uses_sfpu(trace)]
        if not working:
            stopped = (trace.failure for _, trace in attempts if trace.failure)
            raise next(stopped, failure) or UnsupportedError("it touches no tile")
        values, trace = min(working, key=lambda pair: (not self._uses_sfpu(pair[1]), bool(pair[1].failure)))
        if trace.failure and not self._uses_sfpu(trace):
            raise trace.failure
        return self.run(macros, values, trace)

    def _trace(self, macros: tuple[str, ...], values: Mapping[str, int]) -> ProgramTrace | UnsupportedError:
        try:
            return self.builds.trace(macros, values)
        except MissingMacrosError:
            raise
        except UnsupportedError as error:
            return error

    def _has_own_buffers(self, values: Mapping[str, int]) -> bool:
        """Stand-ins that have not been told apart would join buffers that have nothing to do with each other."""
        return all(key in values for key in self.stand_ins.of(Kind.BUFFER))

    def _uses_sfpu(self, trace: ProgramTrace) -> bool:
        return any(isinstance(step, Operation) for step in walk_steps(trace.steps))

    def _explain(self, error: UnsupportedError) -> UnsupportedError:
        """Where the stand-ins may be to blame, it says how to replace them."""
        arguments, stand_ins = self.builds.arguments, self.stand_ins
        keys = [key for key in {**arguments.variables, **stand_ins.roles} if key not in stand_ins.given]
        if _REFUSED in str(error):
            return UnsupportedError(f"{error}; write that in plainer C++, or list the file under `exclude`")
        if not keys or _FAILS_WITH_ANY_VALUES.search(str(error)):
            return error
        named = [key for key in keys if stand_ins.name_of(key) in str(error)] or keys
        return UnsupportedError(f"{error}. That is with made-up values for {stand_ins.describe(named)}")

    def confirm(self, trial: Trial, others: Sequence[Trial]) -> Trial:
        """Without the faults that are absent from another run that passes the same line."""
        stand_ins = self.stand_ins
        if not any(map(_is_certain, trial.faults)):
            return trial
        switches = stand_ins.of(Kind.SWITCH)
        flipped = {key: int(not trial.values.get(key, DEFAULT)) for key in switches}
        rivals = [other for other in others if other is not trial and other.macros == trial.macros]
        rivals = rivals or list(self._try(trial, flipped))
        faults = [fault for fault in trial.faults if all(self._allows(rival, fault) for rival in rivals)]
        if len(switches) == 1:
            # No other switch can make up for what the code under this one overwrites.
            faults += [fault for fault in trial.faults if fault not in faults and _is_overwritten(fault)]
        trial = self._note_doubt(trial, trial.faults, faults, switches)
        if hidden := stand_ins.hidden:
            # A run cannot tell whether a tile's index comes from these.
            singles = list(self._try(trial, dict.fromkeys(hidden, 1)))
            kept = [fault for fault in faults if not isinstance(fault, BeyondDst)]
            kept = [fault for fault in kept if _is_overwritten(fault) or all(self._allows(s, fault) for s in singles)]
            trial, faults = self._note_doubt(trial, faults, kept, hidden), kept
        blocks = [key for key in stand_ins.of(Kind.COUNT) if "block" in stand_ins.roles[key]]
        for small in self._try(trial, dict.fromkeys(blocks, 1)):
            kept = [fault for fault in faults if isinstance(fault, WrongState) or self._allows(small, fault)]
            # Blocks of two tiles were too many for this program, so its results are those with one.
            if kept != faults:
                return small._replace(faults=kept)
        return trial._replace(faults=faults)

    def _note_doubt(self, trial: Trial, faults: list[Fault], kept: list[Fault], keys: list[str]) -> Trial:
        dropped = next((fault for fault in faults if fault not in kept and _is_certain(fault)), None)
        if dropped is None:
            return trial
        doubt = f"whether line {self._identify(dropped)[1]} is right depends on {self.stand_ins.describe(keys)}"
        return trial._replace(doubts=(*trial.doubts, doubt))

    def keep_shared_faults(self, trial: Trial, other: Trial | None) -> Trial:
        """Those that a run with other macros has too."""
        others = set(map(self._identify, other.faults if other else ()))
        return trial._replace(faults=[fault for fault in trial.faults if self._identify(fault) in others])

    def is_free_of_counts(self, trial: Trial) -> bool:
        """Whether the first result is the same after a single trip, as it is not for a sum over many tiles."""
        ones = dict.fromkeys(self.stand_ins.of(Kind.COUNT), 1)
        return all(single.gaps or single.packs_like(trial) for single in self._try(trial, ones))

    def _try(self, trial: Trial, changes: Mapping[str, int]) -> Iterator[Trial]:
        if any(trial.values.get(key, DEFAULT) != value for key, value in changes.items()):
            with suppress(UnsupportedError):  # Such values are not among those that the program can have.
                yield self.run(trial.macros, {**trial.values, **changes})

    def _allows(self, rival: Trial, fault: Fault) -> bool:
        identity = self._identify(fault)
        return identity in map(self._identify, rival.faults) or identity[1] not in rival.list_lines_run(self._main)

    def _identify(self, fault: Fault) -> tuple[type, int, int]:
        detail = fault.tile if isinstance(fault, BeyondDst) else _is_certain(fault)
        return type(fault), find_own_span(fault.origin, self._main).line, detail


def _is_overwritten(fault: Fault) -> bool:
    return isinstance(fault, WrongState) and bool(fault.init_ran_at and fault.writer)


def _is_certain(fault: Fault) -> bool:
    """An integer operation on an input is a fault only if the input is a float."""
    return not isinstance(fault, IntegerOperation) or fault.computed_at is not None
