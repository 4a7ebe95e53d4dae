"""The task that lowers one file and runs the hazard rules on it."""

import importlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from sfpu_lint.engine.findings import STATUSES, Entry, Finding, Problem, Report
from sfpu_lint.engine.kernels import check_entry_point
from sfpu_lint.engine.machine import check_traces
from sfpu_lint.engine.merge import best_of_each_line
from sfpu_lint.frontend import scan
from sfpu_lint.frontend.clang.parser import Environment, missing_header, parser_for, undeclared_name
from sfpu_lint.frontend.compute.index import Index
from sfpu_lint.frontend.options import Options
from sfpu_lint.frontend.tree import Tree, is_vendor_kernel, supplied_tree
from sfpu_lint.hardware.semantics import compile_arithmetic
from sfpu_lint.ir.kernel import Kernel
from sfpu_lint.lowering.entry_points import EntryPoint
from sfpu_lint.lowering.source import Source
from sfpu_lint.lowering.unit import Request, Unit, lower_unit
from sfpu_lint.project.files import has_sfpu_code, is_program
from sfpu_lint.workers.choices import check_choices
from sfpu_lint.workers.compute_programs import list_program_archs, lower_variants
from sfpu_lint.workers.heavy_work import heavy_work
from sfpu_lint.workers.plan import Job
from sfpu_lint.workers.subjects import choose_arguments, make_subjects, make_trace_subjects, name_operation


class LoweredFile(NamedTuple):
    arch: str
    source: Source
    unit: Unit


@heavy_work()
def check_job(job: Job, options: Options, rules: tuple[str, ...]) -> tuple[Report, list[str]]:
    """Returns the report, and the files that it depends on."""
    report, files = Report(), [job.path]
    for arch, source, unit in lower_job(job, options):
        files += unit.files
        report.problems += [] if job.focus else [Problem(job.path, error) for error in unit.errors[:3]]
        for entry in unit.entries:
            found = check_entry(job, entry, source, options, rules)
            entry.failures += [problem.message for problem in found.problems]
            report.entries.append(summarise_entry(entry, arch, name_operation(entry, source, options)))
            report.findings += found.findings
            report.sites += found.sites
    if job.focus:
        report.findings = [finding for finding in report.findings if finding.span.path in job.focus]
        report.sites = [site for site in report.sites if site.span.path in job.focus]
    report.findings = best_of_each_line(report.findings)
    report.sites = sorted(set(report.sites), key=attrgetter("span", "rule", "arch", "verdict", "by_example", "trigger"))
    return report, files


def check_entry(job: Job, entry: EntryPoint, source: Source, options: Options, rules: Sequence[str]) -> Report:
    """The report's problems are the faults that depend on what a program's host chooses."""
    report = check_choices(entry, lambda part: _run_rules(job, part, source, options, rules))
    if entry.unused_calls:
        found = _run_rules(job, EntryPoint(entry.span, entry.unused_calls), source, options, rules).findings
        report.findings += [finding for finding in found if _is_in_unused_arm(finding, entry)]
    return report


def _is_in_unused_arm(finding: Finding, entry: EntryPoint) -> bool:
    """A fault in the code that real calls run too may come only from the made-up template arguments."""
    places = (finding.span, *(place.span for place in finding.related))
    return any(span.path == entry.span.path and span.line in entry.unused_lines for span in places)


def _run_rules(job: Job, entry: EntryPoint, source: Source, options: Options, rules: Sequence[str]) -> Report:
    is_arch_known = bool(job.tree or options.archs or len(job.archs) == 1)
    findings, causes = check_traces(make_trace_subjects(entry, source, options, is_arch_known), rules)
    is_called_by_api = any(kernel.configuration.operation for kernel in entry.kernels)
    report = check_entry_point(make_subjects(entry, source, options), rules, causes, is_called_by_api)
    report.findings += findings
    return report


def warm_up(tree: Tree, arch: str, options: Options) -> tuple[None, list[str]]:
    """Parses the common headers and compiles the arithmetic, which the first `check_job` would otherwise wait for."""
    environment = Environment(tree, arch, options.defines, options.include_dirs)
    with heavy_work(), ThreadPoolExecutor(1) as pool:
        parsing = pool.submit(parser_for(environment).parse, (), options.overlay)  # It releases the GIL.
        importlib.import_module("networkx")
        importlib.import_module("sfpu_lint.engine.api")
        compile_arithmetic(environment.target)
        parsing.result()
    return None, []


def open_source(job: Job, arch: str, options: Options) -> Source:
    """A file outside any tree gets the vendor's headers only if it asks for one."""
    source = Source(Environment(job.tree, arch, options.defines, options.include_dirs), job.path, options.overlay)
    if job.tree and source.parsed.errors and is_vendor_kernel(job.path):
        index = Index(job.tree, arch, options.overlay)
        lacking = filter(None, map(undeclared_name, source.parsed.errors))
        before = index.includers(job.path)[:1] or [path for path in index.definers(lacking) if path != job.path]
        return Source(source.environment, job.path, options.overlay, before) if before else source
    if job.tree is None and (supplied := supplied_tree(options.include_dirs)) and arch in supplied.archs:
        borrows = any(path.startswith(str(supplied.root)) for path in source.parsed.files if path != job.path)
        if borrows or any(map(missing_header, source.parsed.errors)):
            return Source(source.environment._replace(tree=supplied), job.path, options.overlay)
    return source


def lower_job(job: Job, options: Options) -> list[LoweredFile]:
    """A compute program's own SFPU functions are entry points too, so it may have two units for one architecture."""
    content = scan.read(job.path, options.overlay)
    if not is_program(job.path, content):
        return _lower_kernels(job, options)
    programs = [LoweredFile(arch, *lower_variants(job, arch, options)) for arch in list_program_archs(job, options)]
    kernels = _lower_kernels(job, options) if has_sfpu_code(job.path, content) else []
    if not job.tree:
        # As for other kernels, it need not be written for every architecture.
        programs = [lowered for lowered in programs if lowered.unit.entries[0].kernels] or programs
    for program in programs:
        _keep_better_main(program, [lowered.unit for lowered in kernels if lowered.arch == program.arch])
    return [*kernels, *programs]


def _keep_better_main(program: LoweredFile, rivals: list[Unit]) -> None:
    """An entry point that holds SFPU code itself has also been lowered as a plain kernel."""
    (main,) = program.unit.entries
    for unit in rivals:
        for plain in [entry for entry in unit.entries if entry.span.function in (main.span.function, "MAIN")]:
            ours, theirs = (STATUSES.index(summarise_entry(entry, program.arch).status) for entry in (main, plain))
            loser, owner = (plain, unit) if ours <= theirs else (main, program.unit)
            owner.entries = [entry for entry in owner.entries if entry is not loser]


def _lower_kernels(job: Job, options: Options) -> list[LoweredFile]:
    """Lowers the file for each of the job's architectures, and keeps those that it seems to be written for."""
    units = []
    for arch in job.archs:
        source = open_source(job, arch, options)
        choose = partial(choose_arguments, source, options)
        unit = lower_unit(
            source,
            Request(
                job.known,
                set(job.used_elsewhere),
                choose,
                options.edited.get(job.path),
                options.with_variants,
                options.with_helpers,
            ),
        )
        if job.focus:
            unit.entries = [
                entry for entry in unit.entries if any(_runs_code_in(kernel, job.focus) for kernel in entry.kernels)
            ]
        units.append(LoweredFile(arch, source, unit))
    if job.path in options.edited and all(source.parsed.fatal or not unit.entries for _, source, unit in units):
        # The change reaches no entry point here. That is worth reporting only if the file no longer compiles.
        return units if all(source.parsed.fatal for _, source, _ in units) else []
    return _keep_best_fitting(units)


def _keep_best_fitting(units: list[LoweredFile]) -> list[LoweredFile]:
    """The architectures on which all of the file compiles, or else some of it, or else the fewest names are unknown."""
    undeclared = {arch: set(filter(None, map(undeclared_name, source.parsed.errors))) for arch, source, _ in units}
    fewest = min(map(len, undeclared.values()))
    return (
        [lowered for lowered in units if _compiles(lowered.unit)]
        or [lowered for lowered in units if any(entry.kernels for entry in lowered.unit.entries)]
        or [lowered for lowered in units if len(undeclared[lowered.arch]) == fewest]
    )


def _compiles(unit: Unit) -> bool:
    all_callable = all(entry.kernels or not entry.rejections for entry in unit.entries)
    return bool(unit.entries) and all_callable and not unit.errors


def _runs_code_in(kernel: Kernel, paths: Sequence[str]) -> bool:
    return any(span.path in paths for origin in {node.origin for node in kernel.graph} for span in origin.chain())


def summarise_entry(entry: EntryPoint, arch: str, operation: str | None = None) -> Entry:
    name = entry.span.function
    if not entry.kernels:
        return Entry(name, entry.span, arch, "skipped", (entry.failures or entry.rejections)[0])
    reasons = [
        *(kernel.partial for kernel in entry.kernels if kernel.partial and not kernel.variant),
        *(f"in some configurations: {failure}" for failure in entry.failures),
    ]
    return Entry(name, entry.span, arch, "partial" if reasons else "analysed", next(iter(reasons), None), operation)
