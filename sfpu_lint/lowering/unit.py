"""Everything in one file for one architecture: its entry points, each lowered in all its configurations."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from sfpu_lint.frontend import scan
from sfpu_lint.frontend.clang.parser import DRIVER, describe, include_line, parser_for
from sfpu_lint.frontend.discovery.entries import (
    program_configurations,
    root_configurations,
    uncallable,
    with_guessed_inits,
)
from sfpu_lint.frontend.sfpi.headers import is_ours
from sfpu_lint.ir.configuration import Configuration
from sfpu_lint.ir.kernel import Kernel
from sfpu_lint.lowering.arguments import Chooser
from sfpu_lint.lowering.arms import find_owner, find_unused_arms, propose_calls
from sfpu_lint.lowering.drivers import Drivers
from sfpu_lint.lowering.entry_points import CallLowerer, EntryPoint
from sfpu_lint.lowering.macros import FP32_INPUT, MacroPlan
from sfpu_lint.lowering.orphans import find_lines_run, find_orphans
from sfpu_lint.lowering.source import Source

MAX_ORPHAN_CALLS = 4  # An orphan is mostly a helper for a case that no tried call reached, with many template flags.
_UNUSED_ARM = "it is in a template arm that none of the calls that were tried selects"

Alternatives = list[Configuration]  # one call, after each of the inits that may be its own
Entries = dict[str, EntryPoint]


@dataclass
class Unit:
    entries: list[EntryPoint]
    errors: list[str]
    files: list[str]  # all that were read


class Request(NamedTuple):
    known: Sequence[Configuration]  # the calls that the compute API makes
    used_elsewhere: set[str]  # the procedures that other files call
    choose: Chooser
    edited: Sequence[str] | None = None  # if set, the entry points that cannot lead to one of these are left out
    with_variants: bool = False
    with_helpers: bool = True


def lower_unit(source: Source, request: Request) -> Unit:
    known, used_elsewhere, _, edited, with_variants, _ = request
    outline, parsed = source.outline, source.parsed
    by_message: dict[str, str] = {}
    for error in (*parsed.errors, *parsed.rejected.values()):
        by_message.setdefault(error.message, describe(error))
    errors = list(by_message.values())

    called = [*known, *program_configurations(source.environment, parsed, outline)]
    covered = used_elsewhere | {call.name for used in called for call in (used.call, *used.inits)}
    uncalled = list(
        root_configurations(outline, covered, reached=[used.call for used in known], with_variants=with_variants)
    )
    calls = [*(_with_possible_inits(source, used) for used in called), *_group_by_call(uncalled)]
    # An entry point that did not even parse must not vanish from the account.
    unseen = {name for name, _ in scan.procedures(outline.code)} - outline.mentions.keys()
    lost = {name: EntryPoint(source.span_of(name), failures=errors[:1]) for name in sorted(unseen) if parsed.fatal}
    lost |= {
        name: EntryPoint(source.span_of(name), rejections=[why])
        for name, why in uncallable(outline, outline.mentions.keys() - outline.called(covered))
    }
    switches = [] if source.macros else source.switches()
    files = parsed.files

    # From here on the file is parsed again, and the cursors of `outline` may no longer be used.
    left_out = {options[0].call.name for options in calls}
    if edited is not None:
        calls = _keep_leading_to(edited, source, calls)
    entries = _open_entries(source, calls)
    if calls:
        files = [*files, *_lower_under_each_macro(source, calls, entries, switches, request)]
    entries |= {name: entry for name, entry in lost.items() if name not in entries}
    for macro in switches if unseen and not parsed.fatal else ():
        entries |= _lower_conditional(source.reparsed((macro,)), unseen - entries.keys(), request)
    # The API passes on a number that was made up for it. Which numbers a kernel takes shows in its own text.
    if refused := {used.call.name for used in known if _was_refused(entries.get(used.call.name))} - outline.refusals:
        entries |= _lower_by_themselves(source.reparsed(source.macros), refused, request)
    entries |= _account_for_orphans(source, entries, used_elsewhere | left_out - entries.keys(), request)
    siblings = _group_by_init(entries.values())
    for entry in entries.values():
        entry.share_samples()
        entry.siblings = siblings
    if request.with_helpers:
        _lower_unused_arms(source, entries, request)
    found = [
        entry
        for name, entry in entries.items()
        if entry.kernels or ((entry.failures or entry.rejections) and name not in outline.refusals)
    ]
    return Unit(found, errors, [path for path in dict.fromkeys(files) if path != DRIVER and not is_ours(path)])


def _with_possible_inits(source: Source, used: Configuration) -> Alternatives:
    return with_guessed_inits(source.outline, used) if used.pairing == "guess" and not used.inits else [used]


def _group_by_call(configurations: Iterable[Configuration]) -> list[Alternatives]:
    groups = defaultdict(list)
    for configuration in configurations:
        groups[configuration.call, configuration.variant].append(configuration)
    return list(groups.values())


def _group_by_init(entries: Iterable[EntryPoint]) -> dict[object, list[Kernel]]:
    groups: dict[object, list[Kernel]] = defaultdict(list)
    for kernel in {
        (id(kernel.tiles), kernel.setting): kernel for entry in entries for kernel in entry.kernels
    }.values():
        groups[kernel.setting].append(kernel)
    return dict(groups)


def _open_entries(source: Source, calls: list[Alternatives]) -> Entries:
    return {name: EntryPoint(source.span_of(name)) for name in sorted({options[0].call.name for options in calls})}


def _lower_under_each_macro(
    source: Source, calls: list[Alternatives], entries: Entries, switches: list[str], request: Request
) -> list[str]:
    """First as the file stands, then with the macros that its code tests. Gives the further files that were read."""
    lowerer = CallLowerer(source, request.choose, request.with_variants)

    def lower(macros: tuple[str, ...], names: Collection[str]) -> Drivers:
        wanted = (options for options in calls if options[0].call.name in names)
        possible = (options for options in wanted if options[0].dst_32bit is not False or FP32_INPUT not in macros)
        return lowerer.lower([(entries[options[0].call.name], options) for options in possible], macros)

    drivers = lower(source.macros, entries)
    files = list(drivers.files)
    plan = MacroPlan(source, switches, entries, drivers)
    for macros, names in sorted(plan.rounds.items(), key=lambda round: len(round[0])):
        variant = lower((*source.macros, *macros), names)
        files += variant.files if set(macros) & set(switches) else []
    for name, entry in entries.items():
        entry.samples += plan.untried[name]
    return files


def _lower_conditional(source: Source, names: set[str], request: Request) -> Entries:
    """Those of the named procedures that exist only under the source's macro."""
    fresh = set() if source.parsed.fatal else names & source.outline.mentions.keys()
    further = lower_unit(source, request._replace(known=(), edited=None)).entries if fresh else []
    found = {entry.span.function: entry for entry in further if entry.span.function in fresh}
    for entry in found.values() if len(source.switches()) > 1 else ():
        entry.samples.append("its other macros were not varied")
    return found


def _lower_by_themselves(source: Source, names: set[str], request: Request, most_calls: int | None = None) -> Entries:
    """As if nothing called them, each in at most `most_calls` ways."""
    outline, switches = source.outline, [] if source.macros else source.switches()
    ways = {
        name: _group_by_call(root_configurations(outline, set(), only=name, with_variants=request.with_variants))
        for name in sorted(names)
    }
    calls = [options for group in ways.values() for options in group[:most_calls]]
    refusals = dict(uncallable(outline, names))
    if request.edited is not None:
        calls = _keep_leading_to(request.edited, source, calls)
    entries = _open_entries(source, calls)
    if calls:
        _lower_under_each_macro(source, calls, entries, switches, request)
    for name, entry in entries.items():
        entry.samples += (
            [f"only {most_calls} ways to call it were tried"] if ways[name][:most_calls] != ways[name] else []
        )
    return {name: EntryPoint(source.span_of(name), rejections=[why]) for name, why in refusals.items()} | entries


def _account_for_orphans(source: Source, entries: Entries, accounted: set[str], request: Request) -> Entries:
    orphans = find_orphans(source.outline, entries.values(), accounted)
    why = "nothing calls it, and no call is made up for a constructor, an operator or a lambda"
    found = {orphan.name: EntryPoint(orphan.span, rejections=[why]) for orphan in orphans if not orphan.is_function}
    # A helper of the API's kernels has no contract of its own by which two copies of it could be compared.
    names = {orphan.name for orphan in orphans if orphan.is_function}
    if names and (request.with_helpers or not request.known):
        found |= _lower_by_themselves(source.reparsed(source.macros), names, request, MAX_ORPHAN_CALLS)
    return found


def _lower_unused_arms(source: Source, entries: Entries, request: Request) -> None:
    owned: dict[str, list[scan.Arm]] = defaultdict(list)
    owners: Entries = {}
    for arm in find_unused_arms(source.outline, entries.values()):
        if owner := find_owner(source.outline, arm, entries.values()):
            owned[owner[0]].append(arm)
            owners.setdefault(*owner)
    if not owned:
        return
    source = source.reparsed(source.macros)
    proposed = (propose_calls(source.outline, name, arms, owners[name]) for name, arms in owned.items())
    calls = _group_by_call(option for options in proposed for option in options)
    trials, switches = _open_entries(source, calls), [] if source.macros else source.switches()
    if calls:
        _lower_under_each_macro(source, calls, trials, switches, request)
    for name, trial in trials.items():
        lines = {line for arm in owned[name] for line in arm.lines}
        owners[name].unused_lines |= lines
        owners[name].unused_calls += [
            replace(kernel, assumptions=(*kernel.assumptions, _UNUSED_ARM))
            for kernel in trial.kernels
            if not kernel.partial and lines & find_lines_run(source.path, [EntryPoint(trial.span, [kernel])])
        ]


def _was_refused(entry: EntryPoint | None) -> bool:
    return bool(entry and entry.rejections and not (entry.kernels or entry.failures))


def _keep_leading_to(edited: Sequence[str], source: Source, calls: list[Alternatives]) -> list[Alternatives]:
    """Any init may turn out to be an entry point's, so they all count for each."""
    inits = {init for options in calls for option in options for init in option.inits}
    lines = map(include_line, [*source.includes, *(init.path for init in inits if init.path)])
    leads = parser_for(source.environment).leading_to(edited, lines, source.overlay)
    shared = {*(init.name for init in inits), *filter(source.outline.is_init, source.outline.mentions)}
    mentioned = {options[0].call: frozenset(scan.words(os.fsencode(str(options[0].call)))) for options in calls}
    verdicts = {names: leads(names | shared) for names in set(mentioned.values())}
    wanted = {call.name for call, names in mentioned.items() if verdicts[names]}
    return [options for options in calls if options[0].call.name in wanted]
