"""Works out which kernels are affected by the change from a commit to the work tree."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from msgspec import structs

from sfpu_lint.engine.findings import Problem, Report
from sfpu_lint.errors import SfpuLintError
from sfpu_lint.frontend import scan
from sfpu_lint.frontend.tree import SFPI_VERSION_FILE, arch_of, is_firmware, is_vendor_kernel, tree_at
from sfpu_lint.project import files
from sfpu_lint.project.callers import Callers
from sfpu_lint.project.git import Revision
from sfpu_lint.project.includers import Includers
from sfpu_lint.project.settings import Settings
from sfpu_lint.workers.checking import classify
from sfpu_lint.workers.plan import plan
from sfpu_lint.workers.tasks import Task, Workers

_TASKS = "sfpu_lint.workers.inputs"

# Gives the run's settings as they would be if these configuration files had other contents.
Configure = Callable[[Mapping[str, bytes]], Settings]


class Change:
    """`before` and `after` are the settings under which to analyse each side. The old files are an overlay."""

    def __init__(self, paths: Sequence[str], ref: str, configure: Configure, workers: Workers) -> None:
        self.after = settings = workers.settings
        sources = [path for path, _ in files.find_sources(paths, settings.excluded)]
        if not any(any(classify([path], settings, Report())[:2]) for path in sources):
            raise SfpuLintError(f"{', '.join(paths)}: no kernel found")
        start = Path(paths[0]).resolve()
        self.revision = Revision(start if start.is_dir() else start.parent, ref)
        self.report = Report(problems=[Problem(str(self.revision.root), text) for text in self.revision.complaints])
        self._compared: set[str] = set()
        self._old: dict[str, bytes] = {}
        earlier = self._configure_before(configure)
        self._is_reconfigured = _describe(earlier) != _describe(settings) or not {*settings.rules} <= {*earlier.rules}
        # The version of sfpi decides what every kernel compiles to.
        versions = {path for path in self.revision.paths if path.rpartition("/")[2].startswith(SFPI_VERSION_FILE)}
        self._is_reconfigured |= bool(self._compare(versions))
        reached = self._find_affected(sources, workers)
        affected = [path for path in sources if path in reached or earlier.excluded(path)]
        overlay = {**settings.options.overlay, **self._old}
        self.before = replace(earlier, options=structs.replace(earlier.options, overlay=overlay))
        self.kernels, self.scalars, _ = classify(affected, settings, self.report)
        self.affected = affected
        self.old_kernels, self.old_scalars = self.classify_old([*affected, *self._list_deleted(paths, affected)])
        self.arch_kernels = [path for path in self.kernels if arch_of(Path(path))]  # those in an architecture's folder

    def classify_old(self, paths: Sequence[str]) -> tuple[list[str], list[str]]:
        """Those of the files that were SFPU kernels at the commit, and those that were scalar code."""
        existing = [path for path in paths if scan.exists(path, self.before.options.overlay)]
        return classify(existing, self.before, Report())[:2]

    def limit_to_edits(self, settings: Settings) -> Settings:
        """Leaves out the entry points that lead to no edited function."""
        return replace(settings, options=structs.replace(settings.options, edited=self._edited_functions))

    def list_moved_names(self, path: str) -> set[str]:
        """The functions that a file defines on one side only."""
        if path not in self._old:
            return set()
        return _list_functions(path, self._old) ^ _list_functions(path, {})

    def _configure_before(self, configure: Configure) -> Settings:
        configurations = self.revision.read_changed(path for path in self.revision.paths if path.endswith(".toml"))
        if not configurations:
            return self.after
        try:
            return replace(configure(configurations), progress=self.after.progress, exhaustive=False)
        except SfpuLintError as error:
            message = f"the commit's configuration cannot be read, so both sides use the present one: {error}"
            self.report.problems.append(Problem(str(self.revision.root), message, is_notice=True))
            return self.after

    @cached_property
    def _edited_functions(self) -> dict[str, tuple[str, ...]]:
        """For each includer of a changed file. Empty unless the change is confined to the bodies of functions."""
        names = self._list_edited_functions()
        unedited = (path for path in self.kernels if path not in self._old and not self.before.excluded(path))
        return {} if names is None else {path: tuple(sorted(names)) for path in unedited}

    def _list_edited_functions(self) -> set[str] | None:
        if self._is_reconfigured:
            return None
        names: set[str] = set()
        for path, old in self._old.items():
            if not path.endswith(files.SUFFIXES) or old == scan.ABSENT:
                return None
            new = _read(path, {})
            functions = scan.edited_functions(old, new)
            if functions is None or b"sfpu-lint" in old + new or (functions and is_firmware(path)):
                return None
            names |= functions
        return names

    def _choose_programs(self, sources: list[str], reached: set[str], includers: Includers) -> set[str]:
        """`reached`, with just the compute programs that may run changed code. Their includes say little about that."""
        kernels = set(filter(is_vendor_kernel, reached))  # Any program may call these through the compute API.
        contents = ((path, _read(path, {})) for path in (sources if kernels else reached) if path not in self._old)
        programs = {path: content for path, content in contents if files.is_program(path, content)}
        if not programs:
            return reached
        # The old bodies of the edited functions add no way to reach them.
        if (names := self._list_edited_functions()) is None:
            sides = (_read(path, overlay) for path in kernels for overlay in (self._old, {}))
            names = {name for content in sides for name in scan.defined_names(content)}
        else:
            reached = reached - programs.keys() | includers.reach(includers.unresolved if names else ()) & reached
        callers, options = Callers(names, includers.list_headers()), self.after.options
        defines = [*options.defines, *(define for variant in options.programs for define in variant.defines)]
        certain = includers.reach(callers.files)
        if callers.are_in("\n".join(defines).encode()) or any(is_firmware(p) or is_vendor_kernel(p) for p in certain):
            return reached | programs.keys()
        return reached | {path for path, content in programs.items() if path in certain or callers.are_in(content)}

    def _compare(self, paths: set[str]) -> set[str]:
        """Compares these files with the commit. Returns all the files that are known to differ so far."""
        self._old |= self.revision.read_changed(paths - self._compared)
        self._compared |= paths
        return set(self._old)

    def _find_affected(self, sources: list[str], workers: Workers) -> set[str]:
        """The sources that changed, or that read or look for a file that did."""
        changed = self._compare({*sources, *(path for path in self.revision.paths if path.endswith(files.SUFFIXES))})
        includers = Includers([*sources, *self._list_neighbours(sources, changed)], self.revision.paths)
        changed = self._compare(includers.named)
        doubtful = includers.reach(includers.unresolved).intersection(sources)
        # A macro may name any file. clang lists those that it read, but not those that it looked for in vain.
        unpaired = set(self.revision.list_unpaired()) if doubtful else set()
        affected = set(doubtful) if unpaired & self._compare(unpaired) else set()
        affected |= includers.reach(changed | _find_borrowers(changed, sources, self._old))
        # A source file that nothing includes, such as the host's, cannot affect a kernel.
        shared = (path for path in changed if path in includers.named or path.endswith(".h"))
        is_whole = self._is_reconfigured or any(map(is_firmware, shared))
        # This also finds the old contents of what those macros name, so it is needed for affected files too.
        affected |= self._ask_clang(sorted(doubtful), workers)
        return set(sources) if is_whole else self._choose_programs(sources, affected, includers)

    def _list_deleted(self, paths: Sequence[str], affected: Sequence[str]) -> list[str]:
        """The deleted sources under `paths`, and those elsewhere whose functions have turned up under them."""
        roots = tuple(os.path.join(os.path.realpath(path), "") for path in paths)  # noqa: PTH118
        arrived = set().union(*map(self.list_moved_names, affected))
        deleted = (path for path in self._old if path.endswith(files.SUFFIXES) and not Path(path).exists())
        return [path for path in deleted if path.startswith(roots) or arrived & self.list_moved_names(path)]

    def _list_neighbours(self, sources: list[str], changed: set[str]) -> list[str]:
        """The source files that may stand between a kernel and a header that it includes."""
        roots = {str(tree.metal or tree.llk) for path in changed if (tree := tree_at(Path(path).parent))}
        for folder in set(map(os.path.dirname, sources)):
            tree = tree_at(Path(folder))
            roots.add(str(tree.metal or tree.llk) if tree else folder)
        folders = filter(os.path.isdir, [*roots, *self.after.options.include_dirs])
        return [path for path, _ in files.find_sources(folders)]

    def _ask_clang(self, sources: list[str], workers: Workers) -> set[str]:
        """Those of the sources whose parse reads a changed file, or fails."""
        options = self.after.options
        kernels, scalars, _ = classify(sources, self.after, Report())
        tasks = [
            *(
                Task(job.path, f"{_TASKS}:list_kernel_inputs", (job, options))
                for job in plan(kernels, options, workers)[0]
            ),
            *(Task(path, f"{_TASKS}:list_scalar_inputs", (path, options)) for path in scalars),
        ]
        affected = set()
        for task, inputs in zip(tasks, workers.run("Following includes", tasks), strict=True):
            if isinstance(inputs, Problem):
                affected.add(task.path)
                continue
            read = {*map(os.path.normpath, inputs), *map(os.path.realpath, inputs)}
            if read & self._compare(read):
                affected.add(task.path)
        return affected


def _describe(settings: Settings) -> tuple[object, ...]:
    """What can change the findings of any file."""
    return structs.replace(settings.options, overlay={}), dict(settings.severities)


def _read(path: str, overlay: Mapping[str, bytes]) -> bytes:
    """A file that is missing or unreadable has no code. If it is a source, its check reports that."""
    try:
        return scan.read(path, overlay)
    except SfpuLintError:
        return b""


def _list_functions(path: str, overlay: Mapping[str, bytes]) -> set[str]:
    return {body.name for body in scan.bodies(scan.code_of(_read(path, overlay)))}


def _find_borrowers(changed: set[str], sources: list[str], old: Mapping[str, bytes]) -> set[str]:
    """The vendor's kernels that use what a changed header defines, since many do so without including it."""
    borrowers = set()
    for header in filter(is_vendor_kernel, changed):
        was, now = _read(header, old), _read(header, {})
        names = scan.edited_functions(was, now)
        if names is None:
            names = scan.defined_names(was) | scan.defined_names(now)
        for path in filter(is_vendor_kernel, sources):
            content = _read(path, {}) if arch_of(Path(path)) == arch_of(Path(header)) else b""
            if any(name.encode() in content for name in names):
                used = names & scan.words(scan.code_of(content))
                borrowers |= {path} if used - scan.defined_names(content) else set()
    return borrowers
