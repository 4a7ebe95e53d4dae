"""Runs a program in the settings that are needed to cover it, and keeps only what rests on no made-up value."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from sfpu_lint.errors import UnsupportedError
from sfpu_lint.frontend.compute.arguments import DEFAULT
from sfpu_lint.frontend.compute.host import FROM_MEMORY
from sfpu_lint.frontend.cxx.scalars import literal
from sfpu_lint.hardware.dst import format_of
from sfpu_lint.ir import Op, Span
from sfpu_lint.ir.configuration import WHOLE_TILE, Call, Configuration
from sfpu_lint.ir.kernel import Argument, Kernel
from sfpu_lint.ir.program import BeyondDst, Choice, ProgramRun, WrongState
from sfpu_lint.ir.trace import Trace
from sfpu_lint.lowering.arguments import REALS, Chooser, decode_argument, encode_arguments
from sfpu_lint.lowering.entry_points import EntryPoint
from sfpu_lint.lowering.programs.builds import Builds, MissingMacrosError
from sfpu_lint.lowering.programs.stand_ins import Kind, StandIns
from sfpu_lint.lowering.programs.trials import Trial, Trials, keep_meant

MAX_SWITCHES = 6  # settings of macros and arguments that are tried besides the first


class Request(NamedTuple):
    span: Span
    choose: Chooser
    macros: tuple[str, ...] = ()
    operation: str = ""  # what the configuration says that this variant computes
    is_bound: bool = False  # to an operation, in any way
    takes_parameters: bool = False  # that operation does
    varies_macros: bool = True
    varies_arguments: bool = True


def lower_program(builds: Builds, stand_ins: StandIns, request: Request) -> EntryPoint:
    trials = Trials(builds, stand_ins, request.span)
    try:
        return _Lowering(trials, request).lower()
    except UnsupportedError as error:
        if not (isinstance(error, MissingMacrosError) and request.varies_arguments):
            return EntryPoint(request.span, failures=[str(error)])
        return _lower_choices(trials, request, error)


def _lower_choices(trials: Trials, request: Request, missing: MissingMacrosError) -> EntryPoint:
    """Runs the program with each value of the macros that it lacks, if they have only a few."""
    try:
        missing, runs = trials.settle_choices(request.macros, missing)
        first = next(runs)
        if first.outcome.gaps:
            # Its results are unknown in any case, so it only keeps the faults that a second setting has too.
            trial = trials.confirm(first, [])
            trial = trials.keep_shared_faults(trial, next(runs, None)) if trial.faults else trial
            return _Lowering(trials, request).wrap_unknown(trial, f"{trial.outcome.gaps[0]}, and {missing}")
        entries = [
            _Lowering(trials, request._replace(macros=trial.macros), Choice(trial.macros, missing.advice)).lower()
            for trial in keep_meant([first, *runs])
        ]
    except UnsupportedError as error:
        further = "" if isinstance(error, MissingMacrosError) else f"{missing}. With a guess for that: "
        return EntryPoint(request.span, failures=[f"{further}{error}"])
    return replace(entries[0], kernels=[kernel for entry in entries for kernel in entry.kernels])


class _Lowering:
    def __init__(self, trials: Trials, request: Request, choice: Choice | None = None) -> None:
        self._trials, self._builds, self._stand_ins = trials, trials.builds, trials.stand_ins
        self._request, self._choice = request, choice
        self._samples = ["the host's macros were set in only some of their combinations"] if choice else []

    def lower(self) -> EntryPoint:
        request, trials = self._request, self._trials
        first = trials.settle(request.macros)
        macros, as_code = self._builds.list_macro_switches(request.macros) if request.varies_macros else ([], [])
        if as_code and not (first.has_sfpu_calls or first.outcome.uses_fpu or first.outcome.gaps):
            raise MissingMacrosError(as_code)
        gaps = [f"it also runs {', '.join(as_code)} if the host defines that; pass it with -D"] if as_code else []
        switches = list(self._list_switches(first, macros))
        others: list[Trial] = []
        is_worth_varying = not (first.gaps or gaps) and request.varies_arguments
        if is_worth_varying and len(switches) <= MAX_SWITCHES:
            others = self._try_switches(switches)
        elif switches and not first.gaps and request.varies_arguments:
            gaps.append(f"only one setting was run of {self._describe_switches(macros)}")
        if switches:
            self._samples.append("its macros and switches were set one at a time")
        runs = [trials.confirm(trial, [first, *others]) for trial in (first, *others)]
        needed = self._find_needed(runs)
        if not (needed or gaps):
            runs = [variant for trial in runs for variant in self._try_formats(trial)]
        kernels = [kernel for trial in runs for kernel in self._make_kernels(trial, needed, gaps)]
        return EntryPoint(request.span, kernels, refused=first.list_inline_traces(request.span))

    def wrap_unknown(self, trial: Trial, reason: str) -> EntryPoint:
        span = self._request.span
        configuration = Configuration(Call(span.function, span.path), pairing="guess")
        return EntryPoint(span, list(self._wrap(trial, configuration, {}, [reason], is_withheld=True)))

    def _list_switches(self, first: Trial, macros: list[str]) -> Iterator[tuple[tuple[str, ...], dict[str, int]]]:
        for macro in macros:
            yield (*first.macros, macro), {}
        for key in self._stand_ins.of(Kind.SWITCH):
            for value in self._stand_ins.list_other_values(key, first.values.get(key, DEFAULT)):
                yield first.macros, {key: value}

    def _try_switches(self, switches: Sequence[tuple[tuple[str, ...], Mapping[str, int]]]) -> list[Trial]:
        """A setting that was only guessed need not compile, or do anything."""
        trials = []
        for macros, values in switches:
            try:
                trials.append(self._trials.settle(macros, values))
            except UnsupportedError as error:
                self._samples.append(f"one further setting could not be analysed: {error}")
        return trials

    def _try_formats(self, trial: Trial) -> list[Trial]:
        """A run that passes data formats to the compute API stands for one with each of them."""
        keys = trial.list_used_formats(self._stand_ins.of(Kind.FORMAT))
        if not keys:
            return [trial]
        self._samples.append("its data formats were set in only some of their combinations")
        return keep_meant([self._trials.confirm(run, []) for run in self._trials.vary_formats(trial)])

    def _describe_switches(self, macros: list[str]) -> str:
        keys = self._stand_ins.of(Kind.SWITCH)
        names = ", ".join(dict.fromkeys(macro.partition("=")[0] for macro in macros))
        parts = [f"the macros {names}; list the real ones in `defines` of a [[program]] table"] if macros else []
        return "; and of ".join([*parts, *([self._stand_ins.describe(keys)] if keys else [])])

    def _find_needed(self, runs: list[Trial]) -> list[str]:
        """The arguments whose real values decide the results, and that cannot be tried as parameters."""
        stand_ins, request, first = self._stand_ins, self._request, runs[0]
        values = {key for trial in runs for key in trial.list_value_keys()}
        are_parameters = request.takes_parameters or not request.is_bound
        needed = [
            key
            for key in stand_ins.of(Kind.VALUE)
            if key in values and (self._builds.arguments.is_compile_time(key) or not are_parameters)
        ]
        formats = stand_ins.of(Kind.FORMAT)
        # The API's own calls must bear out that an argument is a format. One operation cannot be meant for them all.
        is_open = request.is_bound or not request.varies_arguments
        seen = set() if is_open else {key for trial in runs for key in trial.list_used_formats(formats)}
        needed += [*stand_ins.of(Kind.TEMPLATE), *(key for key in formats if key not in seen), *stand_ins.placing]
        if request.is_bound and not first.gaps:
            # One operation cannot be meant for settings that compute different things.
            changed = (trial for trial in runs[1:] if trial.macros == first.macros and not trial.packs_like(first))
            needed += [key for trial in changed for key in stand_ins.of(Kind.SWITCH) if trial.differs_in(key, first)]
            needed += [] if self._trials.is_free_of_counts(first) else stand_ins.of(Kind.COUNT)
        return list(dict.fromkeys(needed))

    def _make_kernels(self, trial: Trial, needed: list[str], gaps: list[str]) -> Iterator[Kernel]:
        stand_ins = self._stand_ins
        if FROM_MEMORY in needed or stand_ins.roles.get(FROM_MEMORY):
            gaps = [*gaps, "it reads values from memory, and what it does with them is not modelled"]
        needed = [key for key in needed if key != FROM_MEMORY]
        idle = [
            f"the loop at {loop.place} never ran with made-up values for {stand_ins.describe(sorted({*loop.keys}))}"
            for loop in trial.trace.idle_loops
        ]
        gaps = [*trial.gaps, *([f"it depends on {stand_ins.describe(needed)}"] if needed else []), *idle, *gaps]
        keys = [] if needed else [key for key in stand_ins.of(Kind.VALUE) if key in trial.list_value_keys()]
        names = tuple((stand_ins.name_of(key), "unsigned long") for key in keys)
        span = self._request.span
        configuration = Configuration(
            Call(span.function, span.path),
            parameters=names,
            pairing="guess",
            dst_32bit=trial.layout.is_32bit is not False,
            approximate=trial.is_approximate,
            stated_operation=self._request.operation,
        )
        if not keys or gaps:
            yield from self._wrap(trial, configuration, {}, gaps, is_withheld=bool(needed or keys))
            return
        kinds = trial.classify_values(keys)
        for choice in (choice for choice in self._request.choose(configuration, kinds, {}) if choice.ordinary):
            values = dict(zip(keys, encode_arguments(kinds, choice.values), strict=True))
            again = self._trials.run(trial.macros, {**trial.values, **values})._replace(faults=trial.faults)
            arguments = {
                key: Argument(stand_ins.name_of(key), decode_argument(kind, values[key]), kind not in REALS)
                for key, kind in zip(keys, kinds, strict=True)
            }
            yield from self._wrap(again, configuration, arguments, again.gaps, is_withheld=False)

    def _wrap(
        self,
        trial: Trial,
        configuration: Configuration,
        arguments: dict[str, Argument],
        gaps: Sequence[str],
        is_withheld: bool,
    ) -> Iterator[Kernel]:
        """If the results are withheld, they rest on a made-up value, and so count as unknown."""
        stand_ins, span, environment = self._stand_ins, self._request.span, self._builds.source.environment
        results = trial.withhold_results() if is_withheld or trial.trace.failure else trial.results
        tiles, timed = results.make_tile_graph(), () if gaps else tuple(results.list_timed_calls())
        switches = stand_ins.of(Kind.SWITCH)
        formats = [] if gaps else trial.list_used_formats(stand_ins.of(Kind.FORMAT))
        stated = {key: trial.values.get(key, DEFAULT) for key in (*stand_ins.given, *switches, *formats, *arguments)}
        choice = self._choice
        if formats:
            setting = (*(choice.setting if choice else ()), *(f"{key}={stated[key]}" for key in formats))
            choice = Choice(setting, stand_ins.describe(formats))
        faults = [fault for fault in trial.faults if isinstance(fault, WrongState) or not stand_ins.placing]
        # ttnn's host code chooses Dst's layout for each of its programs, so a guess is worth nothing there.
        if is_in_ttnn := bool(environment.tree and environment.tree.is_in_ttnn(span.path)):
            most = trial.layout.greatest_capacity
            faults = [fault for fault in faults if not isinstance(fault, BeyondDst) or fault.tile >= most]
        run = ProgramRun(
            tuple(faults),
            trial.layout,
            str(environment.tree.root) if environment.tree else "",
            timed,
            trial.outcome.uses_fpu,
            is_in_ttnn,
            choice,
        )
        samples = [*self._samples, *gaps, *(["the FPU's rounding is not modelled"] if run.uses_fpu else [])]
        for result in results.formulas:
            is_unknown = result.graph.output.op is Op.OPAQUE
            yield Kernel(
                span=span,
                target=environment.target,
                configuration=configuration,
                macros=trial.macros,
                call=f"{span.function}({', '.join(f'{key}={literal(value)}' for key, value in stated.items())})",
                init="",
                arguments={
                    f"p{trial.trace.keys.index(key)}": value
                    for key, value in arguments.items()
                    if key in trial.trace.keys
                },
                ordinary=True,
                steered=any(stand_ins.roles[key] & {"loop", "branch", "index"} for key in arguments),
                trace=Trace((), ((),), WHOLE_TILE),
                tiles=tiles,
                graph=result.graph,
                written=result.written,
                inputs={} if is_unknown else results.input_formats,
                output_format=format_of(result.mode, environment.target),
                partial=next(iter(gaps), None),
                unknown=next(iter(gaps), None),
                result=result.place,
                wiring=" ".join(str(other.place) for other in results.formulas) or "one result",
                samples=tuple(dict.fromkeys(samples)),
                program=run,
                calls=result.calls,
            )
