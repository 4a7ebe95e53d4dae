"""What a file defines: its procedures, and which of them lead to which."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from sfpu_lint.frontend import scan
from sfpu_lint.frontend.clang import Cursor, Kind
from sfpu_lint.frontend.clang.parser import DRIVER, Parsed
from sfpu_lint.frontend.compute.mains import MAINS
from sfpu_lint.frontend.compute.recorder import SFPU_CODE
from sfpu_lint.frontend.sfpi.headers import is_ours
from sfpu_lint.frontend.tree import is_vendor_kernel
from sfpu_lint.ir import Span

_DST = re.compile(rb"\b(?:dst_reg|TTI?_SFP(?:LOAD|STORE|LOADMACRO)|__builtin_rvtt_sfp(?:load|store))\b")
_MARKED_MAIN = re.compile(rb"\bTT_KERNEL\s+void\s+(\w+)")
_ONLY_ASSERTIONS = re.compile(rb"\{\s*(?:static_assert\b[^;]*;\s*)+\}")
_RECORDS = re.compile(rb"\b(?:lltt\s*::\s*record|load_replay_buf|TTI?_REPLAY|\w*record_replay\w*)\b")
_REPLAY_WORDS = {"replay", "TTI_REPLAY", "TT_REPLAY"}
_NAMED_INIT = re.compile(r"(?:^|_)[iI]nit(?:ial\w*)?(?:$|[_A-Z\d])|[a-z]Init(?:$|[_A-Z\d])|(?:re|un)init")
_CALLABLE_BY_NAME = (Kind.FUNCTION, Kind.FUNCTION_TEMPLATE, Kind.METHOD)


class Definition(NamedTuple):
    """Code that reads or writes Dst. Unlike a cursor, it outlasts the parse."""

    name: str
    span: Span  # of its name
    lines: range
    is_function: bool  # and not a constructor, an operator or a lambda, for which no call is made up


class Outline:
    """The procedures of one file, and the names that each mentions."""

    def __init__(self, parsed: Parsed, path: str) -> None:
        self.path = path
        self.code = parsed.code(path)
        # Whatever uses Dst is a kernel too: a member, a function with a result, a lambda.
        users = _find_dst_users(parsed, path, self.code)
        self.dst_users = [_define(cursor) for cursor in users]
        functions = (cursor for cursor in users if _is_function(cursor))
        found = {cursor.identity: cursor for cursor in (*parsed.procedures(path), *functions)}
        self.cursors = sorted(found.values(), key=lambda cursor: cursor.position.offset)
        self._using_dst = {definition.name for definition in self.dst_users}
        # The build generates a main for a TT_KERNEL. Treat it as a main, so that what it calls stays an entry point.
        marked = {name.decode() for name in _MARKED_MAIN.findall(self.code)} - self._using_dst
        self.mains = {*MAINS, *marked}
        self.mentions: dict[str, set[str]] = {}
        self._recording: set[str] = set()
        working = set()
        for cursor in self.cursors:
            code = scan.code_of(os.fsencode(cursor.text))
            self.mentions.setdefault(cursor.spelling, set()).update(scan.words(code) - {cursor.spelling})
            if not _ONLY_ASSERTIONS.fullmatch(code, code.find(b"{")):
                working.add(cursor.spelling)
            if _RECORDS.search(code):
                self._recording.add(cursor.spelling)
        # Procedures that hold only static_asserts. That is how an architecture says that it lacks an operation.
        self.refusals = self.mentions.keys() - working

    def reach(self, name: str) -> set[str]:
        """Every name that a procedure mentions, directly or through this file's other procedures."""
        seen, pending = set[str](), [name]
        while pending:
            fresh = self.mentions.get(pending.pop(), set()) - seen
            seen |= fresh
            pending += fresh
        return seen

    def uses_dst(self, name: str) -> bool:
        return not self._using_dst.isdisjoint({name, *self.reach(name)})

    def is_init(self, name: str) -> bool:
        """Whether it may be one. An init can mention Dst too, if it only records that code for a kernel to replay."""
        reach, is_named_so = self.reach(name), bool(_NAMED_INIT.search(name))
        if self.uses_dst(name):
            return is_named_so and not self._recording.isdisjoint({name, *reach})
        sets_state = any(word.startswith(("vConst", "l_reg", "TT")) for word in reach)
        return is_named_so or (sets_state and not reach & _REPLAY_WORDS)

    def is_helper(self, name: str) -> bool:
        """Whether a kernel calls it, and it is no init by its name. Then it does not also run before the kernel."""
        return not _NAMED_INIT.search(name) and any(name in self.reach(user) for user in self._using_dst)

    def computing_code(self) -> bytes:
        """The file's code, with a compute program's procedures blanked if they only move tiles."""
        computing = {name for name, words in self.mentions.items() if any(map(SFPU_CODE.fullmatch, words))}
        helpers = computing.union(*map(self.reach, computing))
        code = bytearray(self.code)
        for cursor in self.cursors if computing and not is_vendor_kernel(self.path) else ():
            name, (start, end) = cursor.spelling, cursor.extent
            matters = name in helpers or name in self.mains or self.is_init(name) or self.reach(name) & computing
            if not matters and b"define " not in code[start.offset : end.offset]:
                code[start.offset : end.offset] = scan.blank(self.code[start.offset : end.offset])
        return bytes(code)

    def called(self, covered: set[str]) -> set[str]:
        """The procedures that need no entry of their own. `covered` have one already, or are called from elsewhere."""
        return covered.union(*(words for name, words in self.mentions.items() if name not in self.mains or covered))


def own_headers(parsed: Parsed, path: str) -> list[str]:
    """The headers that a file includes, other than ours and the vendor's."""
    return [
        header
        for header in dict.fromkeys(parsed.files)
        if header not in (path, DRIVER)
        and not (is_vendor_kernel(header) or is_ours(header) or parsed.is_background(header))
    ]


def _find_dst_users(parsed: Parsed, path: str, code: bytes) -> list[Cursor]:
    """The definitions that read or write Dst, in their own text or through a macro."""
    found = parsed.definitions_around(path, (use.start() for use in _DST.finditer(code)))
    contents = (scan.read(header, parsed.overlay) for header in own_headers(parsed, path))
    texts = [code, *(scan.code_of(content) for content in contents if b"define" in content)]
    if macros := _dst_macros({name: body for text in texts for name, body in scan.macros(text)}) & scan.words(code):
        found += [cursor for cursor in parsed.all_functions(path) if macros & scan.words(os.fsencode(cursor.text))]
    return list({cursor.identity: cursor for cursor in found}.values())


def _dst_macros(bodies: Mapping[str, bytes]) -> set[str]:
    found = {name for name, body in bodies.items() if _DST.search(body)}
    while found and (further := {name for name in bodies.keys() - found if found & scan.words(bodies[name])}):
        found |= further
    return found


def _is_function(cursor: Cursor) -> bool:
    owner = cursor.parent
    is_constructor = owner and owner.kind != Kind.NAMESPACE and cursor.spelling.partition("<")[0] == owner.spelling
    return cursor.kind in _CALLABLE_BY_NAME and not is_constructor and not re.match(r"operator\b", cursor.spelling)


def _define(cursor: Cursor) -> Definition:
    (start, end), (path, line, column, _) = cursor.extent, cursor.position
    is_function = _is_function(cursor)
    name = cursor.qualified_name if not is_function and cursor.spelling.startswith("operator") else cursor.spelling
    span = Span(path, line, column, line, column + len(cursor.spelling), name)
    return Definition(name, span, range(start.line, end.line + 1), is_function)
