"""Lowers a compute program in each variant that the configuration lists for it."""

import fnmatch
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec.structs import replace

from sfpu_lint.errors import SfpuLintError, did_you_mean
from sfpu_lint.frontend import comments, scan
from sfpu_lint.frontend.clang.parser import Environment
from sfpu_lint.frontend.compute.arguments import read_vendor_macros
from sfpu_lint.frontend.compute.mains import find_main
from sfpu_lint.frontend.options import Options, ProgramVariant
from sfpu_lint.frontend.tree import supplied_tree
from sfpu_lint.hardware.words import MASK, from_float
from sfpu_lint.ir import Span
from sfpu_lint.ir.kernel import Kernel
from sfpu_lint.ir.target import BLACKHOLE, QUASAR
from sfpu_lint.lowering.entry_points import EntryPoint
from sfpu_lint.lowering.programs.builds import WIDTH, Builds
from sfpu_lint.lowering.programs.entry import Request, lower_program
from sfpu_lint.lowering.programs.stand_ins import StandIns
from sfpu_lint.lowering.source import Source
from sfpu_lint.lowering.unit import Unit
from sfpu_lint.spec.bindings import parse_binding
from sfpu_lint.workers.plan import Job
from sfpu_lint.workers.subjects import choose_arguments

_CALL = re.compile(r"\s*\w*\s*(?:\((.*)\))?[\s;]*", re.DOTALL)


def list_program_archs(job: Job, options: Options) -> list[str]:
    """Quasar is tried only if there is no other. ttnn's own hundreds of programs get one architecture by default."""
    if job.tree and not options.archs and job.tree.is_in_ttnn(job.path):
        return [BLACKHOLE if BLACKHOLE in job.tree.archs else job.archs[0]]
    return [arch for arch in job.archs if arch != QUASAR] or list(job.archs)


def lower_variants(job: Job, arch: str, options: Options) -> tuple[Source, Unit]:
    """The unit has one entry point, which holds the kernels of all the variants."""
    variants = _list_variants(job.path, options)
    entry, files, met = EntryPoint(_find_span(job.path, options)), dict[str, None](), set[str]()
    for variant in variants or [ProgramVariant(job.path)]:
        builds, found = _lower(job, arch, options, variant, varies_macros=not variants, varies_arguments=True)
        entry.kernels += found.kernels
        entry.failures += found.failures
        entry.refused += found.refused
        files |= builds.files
        met |= builds.files_met
    entry.files_met = met
    entry.share_samples()
    return builds.source, Unit([entry], [], list(files))


def load_program_kernels(
    job: Job, call: str, init: str | None, dst_32bit: bool, options: Options
) -> tuple[list[Kernel], Source]:
    """The results of one variant. `call` may give arguments, as in `kernel_main(ct0=4, eps=1e-5)`."""
    if init:
        raise SfpuLintError(f"{job.path}: a compute program runs its own inits, so --init does not apply")
    stated = _parse_call(job.path, call)
    defines = (*options.defines, *(() if dst_32bit else (f"{WIDTH}=0",)))
    variant = _choose_variant(job.path, options, defines, stated)
    named = {define.partition("=")[0] for define in defines}
    own = (define for define in variant.defines if define.partition("=")[0] not in named)
    variant = replace(variant, defines=(*own, *defines[len(options.defines) :]), args=variant.args | (stated or {}))
    if "*" in options.bindings:  # --operation
        variant = replace(variant, operation=options.bindings["*"])
    builds, entry = _lower(job, job.archs[0], options, variant, varies_macros=False, varies_arguments=False)
    if not entry.kernels:
        raise SfpuLintError(f"{job.path}: cannot run {entry.span.function}: {entry.failures[0]}")
    return [kernel for kernel in entry.kernels if kernel.call == entry.kernels[0].call], builds.source


def names_main(path: str, call: str, options: Options) -> bool:
    """Whether a command's `--call` means the program itself. It does if it is left out."""
    main = find_main(scan.read(path, options.overlay))
    if not (call or main):
        raise SfpuLintError(f"{path}: this is not a compute program, so the call must name one of its kernels")
    return bool(main) and call.partition("(")[0].strip("; ") in ("", "MAIN", main and main[0])


def _lower(
    job: Job, arch: str, options: Options, variant: ProgramVariant, varies_macros: bool, varies_arguments: bool
) -> tuple[Builds, EntryPoint]:
    supplied = job.tree or supplied_tree(options.include_dirs)
    tree = supplied if supplied and arch in supplied.archs else None
    given = read_vendor_macros((*options.defines, *variant.defines)) | _encode(variant.args)
    builds = Builds(Environment(tree, arch, options.defines, options.include_dirs), job.path, options.overlay, given)
    for key in variant.args:
        if not builds.arguments.knows(key):
            advice = did_you_mean(key, [*builds.arguments.names, "ct0", "rt0"])
            raise SfpuLintError(f"{job.path}: the program has no argument '{key}'; {advice}")
    span = _find_span(job.path, options)
    statement = variant.operation or _find_operation(span, options)
    request = Request(
        span,
        lambda *wanted: choose_arguments(builds.source, options, *wanted),
        tuple(define for define in variant.defines if not define.startswith("KERNEL_COMPILE_TIME_ARG")),
        variant.operation,
        is_bound=bool(statement),
        takes_parameters=_takes_parameters(statement, options),
        varies_macros=varies_macros,
        varies_arguments=varies_arguments,
    )
    return builds, lower_program(builds, StandIns(builds.arguments, given), request)


def _find_span(path: str, options: Options) -> Span:
    content = scan.with_line_feeds(scan.read(path, options.overlay))
    main = find_main(content)
    assert main
    name, start, end = main
    line, column = content.count(b"\n", 0, start) + 1, start - content.rfind(b"\n", 0, start)
    return Span(path, line, column, line, column + end - start, name)


def _find_operation(main: Span, options: Options) -> str:
    """It is needed before the program is compiled, so the text says which function a comment is for."""
    content = scan.with_line_feeds(scan.read(main.path, options.overlay))
    ends = [(content.count(b"\n", 0, body.end) + 1, body.name) for body in scan.bodies(scan.code_of(content))]
    for line, verb, statement, _ in comments.directives(content):
        if verb == "operation" and next((name for end, name in ends if end >= line), main.function) == main.function:
            return statement
    return next((stated for glob, stated in options.bindings.items() if fnmatch.fnmatchcase(main.function, glob)), "")


def _takes_parameters(statement: str, options: Options) -> bool:
    try:
        binding = parse_binding(statement, options)
    except SfpuLintError:  # The rules' subjects report it, with its place.
        return False
    return any(name not in binding.fixed for name in binding.spec.parameters)


def _list_variants(path: str, options: Options) -> list[ProgramVariant]:
    if not options.programs:
        return []
    import pathspec

    relative = Path(os.path.relpath(path, options.project_folder)).as_posix()
    return [
        variant
        for variant in options.programs
        if pathspec.GitIgnoreSpec.from_lines([variant.path.removeprefix("./")]).match_file(relative)
    ]


def _choose_variant(
    path: str, options: Options, defines: Iterable[str], stated: Mapping[str, int | float | bool] | None
) -> ProgramVariant:
    """The one that has most of what the command line states. A witness's replay states all of its variant."""
    known = {*defines, *_encode(stated or {}).items()}

    def rank(variant: ProgramVariant) -> tuple[bool, int]:
        own = {*variant.defines, *_encode(variant.args).items()}
        return stated is not None and own <= known, len(own & known)

    return max(_list_variants(path, options), key=rank, default=ProgramVariant(path))


def _parse_call(path: str, call: str) -> dict[str, int | float | bool] | None:
    """None if the call has no parentheses."""
    match = _CALL.fullmatch(call)
    if match and match[1] is None:
        return None
    stated: dict[str, int | float | bool] = {}
    for setting in filter(str.strip, (match[1] if match else call).split(",")):
        key, _, text = (part.strip() for part in setting.partition("="))
        try:
            stated[key] = (
                int(text.rstrip("u"), 0) if re.fullmatch(r"-?(0x\w+|\d+u?)", text) else float(text.rstrip("f"))
            )
        except ValueError:
            raise SfpuLintError(f"{path}: '{setting.strip()}' is not NAME=NUMBER, as in kernel_main(ct0=4)") from None
    return stated


def _encode(arguments: Mapping[str, int | float | bool]) -> dict[str, int]:
    """The host passes a float as its bits."""
    return {key: from_float(value) if isinstance(value, float) else value & MASK for key, value in arguments.items()}
