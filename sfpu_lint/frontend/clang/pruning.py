"""Removes the bodies of the vendor's unused functions before a parse. They would be most of clang's work.

Each such function becomes a declaration, and no offset changes. If one is called after all, it has no definition,
and its caller is reported as not understood.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeAlias

from sfpu_lint.errors import SfpuLintError
from sfpu_lint.frontend import scan

Unused: TypeAlias = dict[str, list[frozenset[str]]]  # by function: the names in each of its bodies


class _Mentions(NamedTuple):
    """The names that one file uses."""

    by_body: dict[scan.Body, frozenset[str]]  # for the bodies that can be removed
    elsewhere: frozenset[str]
    pasted: frozenset[str]  # the words that its macros join to others with ##
    includes: tuple[str, ...]


class Headers:
    """The files that a driver will include, found before the parse. Every `#if` is taken to hold."""

    def __init__(self, folders: Sequence[str], root: Path, compiled: Container[str]) -> None:
        """Only files under `root` are pruned, and not those that are `compiled` already."""
        self._folders, self._root, self._compiled = folders, f"{root}/", compiled
        self._found: dict[tuple[str, str], str | None] = {}
        self._unlike_disk: set[str] = set()  # the files that an overlay adds or removes, for which `_found` holds

    def read_included(self, driver: bytes, overlay: Mapping[str, bytes]) -> dict[str, bytes]:
        """Returns the content of each file that the driver includes, directly or not."""
        unlike_disk = {path for path in overlay if scan.exists(path, overlay) != scan.exists(path, {})}
        if unlike_disk != self._unlike_disk:
            self._found, self._unlike_disk = {}, unlike_disk
        contents: dict[str, bytes] = {}
        pending = [("", name) for name in scan.includes(driver)]
        while pending:
            path = self._find(*pending.pop(), overlay)
            if path and path not in contents and path not in self._compiled:
                try:
                    contents[path] = scan.read(path, overlay)
                except SfpuLintError:
                    continue  # If it is really included, clang reports it.
                pending += [(path.rpartition("/")[0], name) for name in _read_mentions(contents[path]).includes]
        return contents

    def prune(self, driver: bytes, overlay: Mapping[str, bytes], wanted: Iterable[str]) -> dict[str, bytes]:
        """Returns new contents for the files with functions that neither the driver nor `wanted` leads to."""
        contents = self.read_included(driver, overlay)
        unused = drop_reached(self.find_unused(contents), {*wanted, *scan.words(driver)})
        return {
            path: scan.remove_bodies(content, unwanted)
            for path, content in contents.items()
            if (unwanted := [body for body in _read_mentions(content).by_body if body.name in unused])
        }

    def find_unused(self, contents: Mapping[str, bytes]) -> Unused:
        """The functions of these files that no text outside a function leads to."""
        files = {path: _read_mentions(content) for path, content in contents.items()}
        pasted = tuple(word for mentions in files.values() for word in mentions.pasted)
        used = set[str]().union(*(mentions.elsewhere for mentions in files.values()))
        unused: Unused = {}
        for path, mentions in files.items():
            is_foreign = not path.startswith(self._root) or "/../" in path
            for body, names in mentions.by_body.items():
                unused.setdefault(body.name, []).append(names)
                if is_foreign or body.name.startswith(pasted) or body.name.endswith(pasted):
                    used.add(body.name)
        return drop_reached(unused, used)

    def _find(self, beside: str, name: str, overlay: Mapping[str, bytes]) -> str | None:
        """Looks in the includer's folder `beside`, and then along the search path."""
        if (beside, name) not in self._found:
            local = name if Path(name).is_absolute() else f"{beside}/{name}" if beside else None
            paths = [local] if beside or local else (f"{folder}/{name}" for folder in self._folders)
            found = next((path for path in paths if path and scan.exists(path, overlay)), None)
            self._found[beside, name] = found or (self._find("", name, overlay) if beside else None)
        return self._found[beside, name]


def drop_reached(unused: Unused, used: Iterable[str]) -> Unused:
    """Those of the functions that none of these names leads to."""
    unused, fresh = dict(unused), set(used)
    while fresh:
        fresh = set().union(*(names for name in fresh & unused.keys() for names in unused.pop(name)))
    return unused


@lru_cache(maxsize=2048)
def _read_mentions(content: bytes) -> _Mentions:
    code = scan.code_of(content)
    by_body, outside, done = {}, [], 0
    for body in scan.removable_bodies(code):
        by_body[body] = frozenset(scan.words(code[body.start : body.end]))
        outside += [code[done : body.name_offset], code[body.name_offset + len(body.name) : body.start]]
        done = body.end
    pasted = scan.pasted_words(code)
    elsewhere = scan.words(b" ".join([*outside, code[done:]]))
    return _Mentions(by_body, frozenset(elsewhere), frozenset(pasted), tuple(scan.includes(content)))
