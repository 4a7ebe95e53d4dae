"""Applies the user's statements and the specifications to one entry point: its arguments, bounds and reference."""

import fnmatch
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import msgspec

from sfpu_lint.analysis.rows import find_stray_operand
from sfpu_lint.errors import SfpuLintError
from sfpu_lint.frontend import comments
from sfpu_lint.frontend.options import Assumption, Budget, Options
from sfpu_lint.frontend.tree import is_vendor_kernel
from sfpu_lint.ir.configuration import Configuration
from sfpu_lint.ir.kernel import Kernel
from sfpu_lint.lowering import arguments
from sfpu_lint.lowering.arguments import Arguments, Cases
from sfpu_lint.lowering.entry_points import EntryPoint
from sfpu_lint.lowering.source import Source
from sfpu_lint.spec.bindings import Binding, binding_of, explain_misfit, tile_operation_of
from sfpu_lint.spec.reference import Reference
from sfpu_lint.spec.specification import Specification
from sfpu_lint.spec.subject import Subject
from sfpu_lint.spec.trace_subject import TraceSubject

Bounds = dict[str, tuple[float, float]]
# A whole-tile operation is defined for the call whose counts are all 1 and whose switches are on: one tile, the first.
_ONE_TILE = 1


def choose_arguments(
    source: Source, options: Options, configuration: Configuration, kinds: Sequence[str], cases: Cases
) -> list[Arguments]:
    """Values outside a stated range are moved to its nearer end, and every value in it is ordinary."""
    bounds = _stated_bounds(source, configuration.call.name, options)
    names = [name for (name, _), kind in zip(configuration.parameters, kinds, strict=True) if kind in arguments.VALUES]
    limits = [bounds.get(name, (-math.inf, math.inf)) for name in names]
    all_stated = bool(names) and all(name in bounds for name in names)
    binding = binding_of(source, configuration, options)
    trials = _list_trials(binding, names, kinds, cases)
    if options.with_edges and not configuration.approximate:
        trials += _list_edges(binding, names, kinds, limits, trials[0])
    if tile_operation_of(source, configuration, options):
        trials.append(Arguments((_ONE_TILE,) * len(names)))
    choices = (
        Arguments(
            tuple(min(max(value, low), high) for value, (low, high) in zip(trial.values, limits, strict=True)),
            trial.ordinary or all_stated,
        )
        for trial in trials
    )
    return list(dict.fromkeys(choices))


def _list_trials(binding: Binding | None, names: Sequence[str], kinds: Sequence[str], cases: Cases) -> list[Arguments]:
    """The values that the operation's specification lists, or generic ones if the operation is not known."""
    generic = list(arguments.usual_arguments(kinds))
    sources = binding and binding.sources(names)
    if not binding or not sources or binding.takes_generic:
        return [*generic, *arguments.selecting_arguments(kinds, cases)]
    spec = binding.spec
    own = [*_arrange(spec, sources, spec.ordinary), *_arrange(spec, sources, spec.unusual or (), ordinary=False)]
    return own + [trial for trial in generic if spec.unusual is None and not trial.ordinary]


def _list_edges(
    binding: Binding | None,
    names: Sequence[str],
    kinds: Sequence[str],
    limits: Sequence[tuple[float, float]],
    usual: Arguments,
) -> Iterator[Arguments]:
    """The ends of each stated range; and the operation's own edges, or generic ones if it is not known."""
    for position, ends in enumerate(limits):
        for end in filter(math.isfinite, ends):
            yield usual._replace(values=(*usual.values[:position], end, *usual.values[position + 1 :]))
    if binding and (sources := binding.sources(names)):
        spec = binding.spec
        yield from _arrange(spec, sources, (*spec.ordinary, *spec.edges) if binding.takes_generic else spec.edges)
    elif not binding:
        yield from arguments.edge_arguments(kinds)


def _arrange(
    spec: Specification, sources: dict[str, int], sets: Sequence[Sequence[float]], ordinary: bool = True
) -> list[Arguments]:
    """A specification's values, for the parameters that the kernel takes and in its order."""
    positions = [spec.parameters.index(name) for name in sorted(sources, key=sources.__getitem__)]
    return [Arguments(tuple(values[position] for position in positions), ordinary) for values in sets]


def _stated_bounds(source: Source, name: str, options: Options) -> Bounds:
    """The preconditions that the configuration and the file's comments state for one entry point."""

    def applies(assumption: Assumption) -> bool:
        if not fnmatch.fnmatchcase(name, assumption.function or "*"):
            return False
        if not assumption.path:
            return True
        return assumption.path == source.path and source.procedure_at(assumption.line) in source.family(name)

    stated = (*options.assumptions, *comments.assumptions(source.path, options.overlay))
    return {assumption.subject: (assumption.low, assumption.high) for assumption in filter(applies, stated)}


def _stated_budget(source: Source, name: str, options: Options) -> Budget:
    """A comment overrides the configuration, in which a longer glob overrides a shorter one."""
    stated: dict[str, float] = {}
    for glob in sorted(options.budgets, key=len):
        if fnmatch.fnmatchcase(name, glob):
            limits = msgspec.structs.asdict(options.budgets[glob])
            stated |= {kind: limit for kind, limit in limits.items() if limit is not None}
    for directive in source.directives:
        if directive.verb in comments.BUDGETS and source.procedure_at(directive.line) == name:
            with suppress(SfpuLintError):  # `project.suppressions` reports a malformed comment.
                stated[directive.verb] = comments.budget(directive)
    return Budget(**stated)


def make_subjects(entry: EntryPoint, source: Source, options: Options, only: Kernel | None = None) -> Iterator[Subject]:
    """One for each distinct behaviour, or for `only`. Of kernels that behave alike, the one with the fewest excuses."""
    flags = _replay_flags(options)
    distinct: dict[object, Kernel] = {}
    for kernel in [only] if only else sorted(entry.kernels, key=_excuses):
        operation = kernel.configuration.stated_operation or kernel.configuration.operation.partition("<")[0]
        others = None if kernel.other_paths is None else tuple(other.behaviour for other in kernel.other_paths)
        distinct.setdefault((kernel.behaviour, operation, others), kernel)
    kernels = list(distinct.values())
    bindings = [binding_of(source, kernel.configuration, options) for kernel in kernels]
    # An operation defines the first tile only.
    references = [
        binding.reference(kernel) if binding and kernel.result.tile is None and not kernel.tries_places else None
        for binding, kernel in zip(bindings, kernels, strict=True)
    ]
    is_usual = (
        bool(kernels) and kernels[0].result.tile is None and not (kernels[0].variant or kernels[0].result.is_rest)
    )
    binding = bindings[0] if is_usual and not any(references) and not _is_unfit_program(kernels[0]) else None
    # Operands that are only in the wrong place are a finding.
    if binding and binding.by_user and not find_stray_operand(kernels, len(binding.spec.operands)):
        raise SfpuLintError(explain_misfit(binding, kernels[0]))
    stated = _stated_bounds(source, entry.span.function, options)
    budget = _stated_budget(source, entry.span.function, options).accuracy
    budgets = [budget if budget is not None and _is_held_to_budget(kernel, entry) else None for kernel in kernels]
    return (
        Subject(
            kernel,
            _extend_to_rows(kernel, _documented_bounds(binding) | stated),
            flags,
            replace(reference, allowed_ulps=allowed) if reference and allowed else reference,
            tile_operation_of(source, kernel.configuration, options),
            allowed,
        )
        for kernel, binding, reference, allowed in zip(kernels, bindings, references, budgets, strict=True)
    )


def _is_unfit_program(kernel: Kernel) -> bool:
    """A gap or a fault explains why a program does not have its operation's operands."""
    return bool(kernel.program and (kernel.partial or kernel.program.faults))


def _is_held_to_budget(kernel: Kernel, entry: EntryPoint) -> bool:
    """A budget is about the main result, on ordinary arguments, in the most accurate mode that there is."""
    is_main = kernel.result.tile is None and not (kernel.result.is_rest or kernel.tries_places)
    return is_main and _excuses(kernel)[:2] == min(_excuses(other)[:2] for other in entry.kernels)


def name_operation(entry: EntryPoint, source: Source, options: Options) -> str | None:
    """The first operation that some configuration of the entry point is held against."""
    for subject in make_subjects(entry, source, options):
        if held_against := subject.reference.spec if subject.reference else subject.tile_operation:
            return held_against.name
    return None


def make_trace_subjects(
    entry: EntryPoint, source: Source, options: Options, is_arch_known: bool
) -> Iterator[TraceSubject]:
    """One for each distinct run. Of calls that run alike, the one with the fewest excuses is kept."""
    calls: dict[object, list[Kernel]] = defaultdict(list)
    for kernel in sorted(entry.kernels, key=_excuses):
        calls[id(kernel.tiles), kernel.call, kernel.configuration, kernel.macros].append(kernel)
    target, seen = source.environment.target, set()
    for views in calls.values():
        kernel = views[0]
        binding = binding_of(source, kernel.configuration, options)
        if binding and (not binding.fills_tile or (not binding.spec.parameters and _addresses_by_value(kernel))):
            binding = None
        is_one_tile = all(argument.value == _ONE_TILE for argument in kernel.arguments.values())
        tile_operation = tile_operation_of(source, kernel.configuration, options) if is_one_tile else None
        key = (
            id(kernel.tiles),
            binding and binding.spec.name,
            tile_operation,
            kernel.relocation and id(kernel.relocation.tiles),
        )
        if key not in seen:
            seen.add(key)
            yield TraceSubject(
                entry.span,
                target,
                kernel.trace,
                views,
                binding.spec if binding else None,
                tile_operation,
                is_declared=bool(binding and binding.by_user),
                is_arch_known=is_arch_known,
                has_common_init=is_vendor_kernel(source.path) and source.environment.tree is not None,
                siblings=entry.siblings.get(kernel.setting, ()),
                flags=_replay_flags(options),
                cycle_budget=_stated_budget(source, entry.span.function, options).cycles,
            )
    yield from (TraceSubject(entry.span, target, trace, is_arch_known=is_arch_known) for trace in entry.refused)


def _addresses_by_value(kernel: Kernel) -> bool:
    """Whether a parameter that was given an arbitrary number has turned out to name a tile."""
    names = {argument.name for argument in kernel.arguments.values()}
    addresses = (formula for role, formula in kernel.decisions if role in ("load", "store"))
    return any(names & set(re.findall(r"\w+", formula)) for formula in addresses)


def _replay_flags(options: Options) -> tuple[str, ...]:
    return *(f"-D{define}" for define in options.defines), *(f"-I{folder}" for folder in options.include_dirs)


def _excuses(kernel: Kernel) -> tuple[bool, ...]:
    return kernel.configuration.approximate, not kernel.ordinary, bool(kernel.assumptions)


def _extend_to_rows(kernel: Kernel, bounds: Bounds) -> Bounds:
    """What is stated of a tile holds for all its rows."""
    rows = {f"in{index}": bounds[f"in{place.tile}"] for index, place in kernel.rows if f"in{place.tile}" in bounds}
    return rows | bounds


def limit_domain(reference: Reference, source: Source, name: str, options: Options) -> Reference:
    """Makes the preconditions that the user states for this entry point a part of the operation's domain."""
    spec, stated = reference.spec, _stated_bounds(source, name, options)
    domain = {operand: stated[f"in{tile}"] for tile, operand in enumerate(spec.operands) if f"in{tile}" in stated}
    return replace(reference, spec=msgspec.structs.replace(spec, domain=spec.domain | domain))


def _documented_bounds(binding: Binding | None) -> Bounds:
    if binding is None:
        return {}
    return {f"in{binding.spec.operands.index(name)}": limits for name, limits in binding.spec.domain.items()}
