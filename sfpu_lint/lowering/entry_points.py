"""Lowers the calls of one file's entry points, and keeps the account of what came of each."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from sfpu_lint.errors import LimitError, UnsupportedError
from sfpu_lint.frontend.cxx.program import UndefinedError
from sfpu_lint.frontend.discovery.entries import plain_inits
from sfpu_lint.ir import Op, Span
from sfpu_lint.ir.configuration import Call, Configuration
from sfpu_lint.ir.kernel import Kernel
from sfpu_lint.ir.trace import Trace
from sfpu_lint.lowering.arguments import Chooser
from sfpu_lint.lowering.drivers import Drivers, MachineError, MachineRuns, NoKernelError, RejectedError
from sfpu_lint.lowering.inits import InitSearch
from sfpu_lint.lowering.source import Source
from sfpu_lint.lowering.stages import as_later_stage, find_handed_on

MAX_OVERRUNS = 2  # Reaching a limit is slow, and what does so in two configurations will in the others.
_NARROW = {"bf16", "fp16", "uint16"}


@dataclass
class EntryPoint:
    span: Span
    kernels: list[Kernel] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # of configurations that are really used
    rejections: list[str] = field(default_factory=list)  # of guessed ones that do not compile
    samples: list[str] = field(default_factory=list)  # why its kernels do not stand for every call
    overruns: int = 0  # how many failures were at a limit
    siblings: Mapping[object, list[Kernel]] = field(default_factory=dict)  # the file's runs, by `setting`
    # Calls that nothing makes, and the lines of the template arms that only they run. They are only checked.
    unused_calls: list[Kernel] = field(default_factory=list)
    unused_lines: set[int] = field(default_factory=set)
    refused: list[Trace] = field(default_factory=list)  # those of the failures that the machine would not run
    files_met: set[str] | None = None  # of a compute program: no function body in any other file played a part

    def share_samples(self) -> None:
        """What one configuration leaves untried limits what can be said of them all."""
        failures = (f"some configurations could not be analysed: {failure}" for failure in self.failures)
        gaps = (kernel.partial for kernel in self.kernels if kernel.partial and not kernel.unknown)
        own = (sample for kernel in self.kernels for sample in kernel.samples)
        if samples := tuple(dict.fromkeys([*own, *self.samples, *failures, *gaps])):
            self.kernels = [dataclasses.replace(kernel, samples=samples) for kernel in self.kernels]


class CallLowerer:
    """Keeps what one setting of the macros can tell the next."""

    def __init__(self, source: Source, choose: Chooser, with_variants: bool) -> None:
        self._source, self._choose, self._with_variants = source, choose, with_variants
        self._machine_runs = MachineRuns()
        self._handed_on: set[int] = set()
        self._fitting: dict[str, set[str]] = {}  # by entry point: the guessed inits that fitted an earlier call
        self._inits_by_file: dict[str, list[Call]] = {}

    def lower(self, calls: Sequence[tuple[EntryPoint, list[Configuration]]], macros: tuple[str, ...]) -> Drivers:
        """Each call comes with its alternatives, which differ in their inits."""
        drivers = self._compile([option for _, alternatives in calls for option in alternatives], macros)
        searches = []
        for entry, alternatives in calls:
            if entry.overruns < MAX_OVERRUNS:
                search = InitSearch(alternatives, entry.span, self._choose, self._with_variants)
                search.try_known(drivers)
                entry.overruns += isinstance(search.failure, LimitError)
                if not (search.kernels or search.is_settled or isinstance(search.failure, LimitError)):
                    self._guess(drivers, search)
                searches.append((entry, search))
        self._settle(drivers, [search for _, search in searches])
        for entry, search in searches:
            # A variant, or a combination of macros, need not make sense. If it does not run, it is only untried.
            is_optional = (
                bool([*search.known, *search.guesses][0].variant) or len(macros) > len(self._source.macros) + 1
            )
            (_enter_optional if is_optional else _enter)(entry, search, drivers)
            entry.samples += filter(None, [drivers.untried.get(entry.span.function)])
        return drivers

    def _compile(self, configurations: list[Configuration], macros: tuple[str, ...]) -> Drivers:
        source = self._source
        return Drivers(source.environment, source.includes, configurations, macros, source.overlay, self._machine_runs)

    def _settle(self, drivers: Drivers, searches: list[InitSearch]) -> None:
        """Explains the registers that are read but never set: by earlier calls, or a guessed or borrowed init."""
        needy = [search for search in searches if any(kernel.unset for kernel in search.kernels)]
        if needy:
            self._handed_on |= find_handed_on(kernel for search in searches for kernel in search.kernels)
        for search in needy:
            search.kernels = as_later_stage(search.kernels, self._handed_on) or search.kernels
            if not search.is_settled:
                self._guess(drivers, search)
        borrowed = {search: self._helpers_inits(search.kernels[0]) for search in needy if not search.is_settled}
        if any(borrowed.values()):
            again = self._compile([option for options in borrowed.values() for option in options], drivers.macros)
            for search, options in borrowed.items():
                search.try_guesses(again, options)

    def _guess(self, drivers: Drivers, search: InitSearch) -> None:
        name, is_only_init = search.span.function, search.has_one_candidate()
        proven = [guess for guess in search.guesses if guess.inits[-1].name in self._fitting.get(name, ())]
        if not search.try_guesses(drivers, proven, is_only_init):
            self._fitting[name] = search.try_guesses(drivers, search.guesses, is_only_init)

    def _helpers_inits(self, kernel: Kernel) -> list[Configuration]:
        """A constant that is read inside another file's helper is likely to be set by that file's init."""
        if kernel.configuration.pairing != "guess":
            return []
        paths = sorted({node.span.path for node in kernel.graph.of(Op.UNSET)} - {kernel.span.path, ""})
        return [replace(kernel.configuration, inits=(init,)) for init in self._inits_in(paths)]

    def _inits_in(self, paths: Iterable[str]) -> list[Call]:
        source = self._source
        for path in paths:
            if path not in self._inits_by_file:
                self._inits_by_file[path] = plain_inits(Source(source.environment, path, source.overlay).outline)
        return [init for path in paths for init in self._inits_by_file[path]]


def _enter_optional(entry: EntryPoint, search: InitSearch, drivers: Drivers) -> None:
    trial = EntryPoint(entry.span, entry.kernels[:1])
    _enter(trial, search, drivers)
    kernels = trial.kernels[len(entry.kernels[:1]) :]
    gaps = [*trial.failures, *(kernel.partial for kernel in kernels if kernel.partial and not kernel.unknown)]
    entry.samples += [f"one further configuration could not be analysed: {gap}" for gap in gaps[:1]]
    entry.kernels += [] if gaps else kernels


def _enter(entry: EntryPoint, search: InitSearch, drivers: Drivers) -> None:
    try:
        kernels = search.result()
    except NoKernelError:
        return
    except RejectedError as error:
        # A function may exist only without a macro.
        entry.rejections += [str(error)] if entry.rejections or not drivers.macros else []
        return
    except UnsupportedError as error:
        if isinstance(error, UndefinedError) and all(option.pairing != "caller" for option in search.known):
            entry.rejections.append(str(error))
        # A macro may need company that only its own build provides.
        elif not (drivers.macros and drivers.parsed.fatal):
            entry.failures.append(str(error))
            entry.refused += [error.trace] if isinstance(error, MachineError) else []
        return
    # The API is built for a 16-bit Dst too, where 32-bit data cannot be.
    entry.kernels += [
        kernel
        for kernel in kernels
        if kernel.dst_32bit or not entry.kernels or _NARROW.issuperset(kernel.inputs.values())
    ]
