"""Digests the files behind a cached result: their content, and the folders that hold each header they ask for.

clang lists the files that it read, but not those that it looked for in vain. Their names come from the text. Where
a macro gives the name, any file that appears in a folder that might be searched counts.
"""

import hashlib
import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from sfpu_lint.frontend import scan
from sfpu_lint.frontend.options import Options
from sfpu_lint.frontend.tree import Tree, is_firmware, supplied_tree
from sfpu_lint.ir.target import ARCHS
from sfpu_lint.project.files import SUFFIXES

# What a run itself may write beside the sources: its reports, and the entries of a cache that is kept there.
_NOT_HEADERS = (".json", ".sarif", ".html", ".md", ".result", ".tmp", "pruned")


def search_path(tree: Tree | None, include_dirs: tuple[str, ...]) -> tuple[str, ...]:
    """Every folder in which a parse of the tree's files might look for a header, and the tree that they belong to."""
    tree = tree or supplied_tree(include_dirs)
    vendor = [str(tree), *(place for arch in ARCHS for place in tree.include_dirs(arch))] if tree else []
    return tuple(dict.fromkeys([*include_dirs, *vendor]))


class Inputs:
    def __init__(self, search: Iterable[str], started: int, options: Options) -> None:
        self._search, self._include_dirs = tuple(search), options.include_dirs
        self._defined = [name for define in options.defines for name in re.findall(r'["<]([^">]+)', define)]
        self._named: dict[str, list[str]] = {}  # the header names in each file
        self._headers: dict[str, set[str]] = {}  # and the files that those lead to
        self._computing: set[str] = set()  # the files that name a header through a macro
        self._listings: dict[str, bytes] = {}
        self._started = started
        self._states: dict[str, bytes] = {}
        self._found: dict[str, list[str]] = {}
        self._folders_with: dict[str, list[str]] = defaultdict(list)  # by the name of a file or subfolder
        for folder in self._search:
            with suppress(OSError):
                for name in ("", ".", "..", *os.listdir(folder)):  # noqa: PTH208  # hot
                    self._folders_with[name].append(folder)

    def digest(self, paths: Sequence[str]) -> bytes:
        states = self._states
        parts = [states.get(path) or self._digest_file(path) for path in paths]
        if computing := self._computing.intersection(paths):
            folders = [*sorted(set(map(os.path.dirname, computing))), *self._search]
            # No listing shows where a name leads that climbs out of its folder.
            names = [*self._defined, *(name for path in paths for name in self._named[path])]
            outside = [Path(folder, name) for name in names if name.startswith(("/", "..")) for folder in folders]
            parts += [*map(self._digest_listing, folders), bytes(path.exists() for path in outside)]
        return hashlib.sha256(b"".join(parts)).digest()

    def add_conditional(self, paths: Iterable[str]) -> set[str]:
        """Adds the headers that a parse under other macros would read, since a task lists only some of its parses."""
        found = set(paths)
        pending = list(found)
        while pending:
            path = pending.pop()
            if path not in self._headers:
                self._headers[path] = self._locate_headers(path)
            pending += self._headers[path] - found
            found |= self._headers[path]
        return found

    def _locate_headers(self, path: str) -> set[str]:
        # The firmware's headers name far more than they use, and no kernel's macros choose among them.
        if is_firmware(path) or not Path(path).is_file():
            return set()
        if path not in self._named:
            self._digest_file(path)
        choices = (
            (Path(folder, name) for folder in (str(Path(path).parent), *self._find_header(name)))
            for name in self._named[path]
        )
        located = (next(filter(os.path.isfile, places), None) for places in choices)
        return {os.path.normpath(header) for header in located if header}

    def _digest_listing(self, folder: str) -> bytes:
        if folder not in self._listings:
            # A tree's search path reaches up to the folder around the checkout, so only the top of each is listed.
            is_deep = folder not in self._search or folder in self._include_dirs
            self._listings[folder] = hashlib.sha256(_list_files(folder, is_deep)).digest()
        return self._listings[folder]

    def are_unchanged(self, paths: Iterable[str]) -> bool:
        """Whether none was saved during the run. Such a file may differ from the text that was analysed."""
        return not any(self._changed_during_run(path) for path in paths)

    def _changed_during_run(self, path: str) -> bool:
        try:
            return os.stat(path).st_ctime_ns >= self._started  # noqa: PTH116  # hot
        except OSError:
            return False

    def _digest_file(self, path: str) -> bytes:
        try:
            file = Path(path)
            mode = file.stat().st_mode
            content = file.read_bytes() if stat.S_ISREG(mode) else _list_sources(path) if stat.S_ISDIR(mode) else b""
        except OSError as error:
            content = b"\0" + str(error.errno).encode()
        folder, own_name = os.path.split(path)
        names = self._named[path] = [own_name, *scan.possible_headers(content)]
        if scan.has_computed_include(content):
            self._computing.add(path)
        # A header that appears where one was missing, or that shadows another, changes one of these lists.
        found = [(os.path.exists(f"{folder}/{name}"), self._find_header(name)) for name in names]  # noqa: PTH110
        self._states[path] = hashlib.sha256(content + ascii(found).encode()).digest()
        return self._states[path]

    def _find_header(self, name: str) -> list[str]:
        if name not in self._found:
            folders = self._folders_with.get(name.partition("/")[0], ())
            self._found[name] = [folder for folder in folders if os.path.exists(os.path.join(folder, name))]  # noqa: PTH110, PTH118
        return self._found[name]


def _list_files(root: str, is_deep: bool) -> bytes:
    paths = []
    for folder, below, names in os.walk(root):
        below[:] = [name for name in below if is_deep and not name.startswith(".")]
        paths += [f"{folder}/{name}" for name in names if not name.endswith(_NOT_HEADERS)]
    return os.fsencode("\n".join(sorted(paths)))


def _list_sources(root: str) -> bytes:
    paths = (f"{folder}/{name}" for folder, _, names in os.walk(root) for name in names if name.endswith(SUFFIXES))
    return os.fsencode("\n".join(sorted(paths)))
