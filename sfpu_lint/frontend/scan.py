"""What must be read from source text without parsing it. Every such reader lives here, once.

Where a parse exists, ask clang instead. Text serves to decide what to parse, and to see into code that clang skips:
the other side of an `#if`, a file that does not compile, a header that is not there yet.

`content` is a file's bytes. `code` is the same with comments and strings blanked: see `code_of`.
"""

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from sfpu_lint.errors import SfpuLintError

MAX_FILE_SIZE = 4 << 20
ABSENT = b"\0absent"  # in an overlay: there is no such file, whatever is on disk
# This also matches an unclosed comment or string. Searching again from each opener would take quadratic time.
COMMENT_OR_STRING = re.compile(
    rb"""//(?:[^\r\n]*\\\r?\n)*[^\r\n]*|/\*.*?(?:\*/|\Z)"""
    rb"""|"(?<=R")(?:(?<=\WR")|(?<=\W[uUL]R")|(?<=\Wu8R"))([^\s()\\]{0,16})\(.*?(?:\)\1"|\Z)"""  # a raw string
    rb"""|"(?:\\.|[^"\\\r\n])*"?|'\\?["]'""",
    re.DOTALL,
)
_LONE_RETURN = re.compile(rb"\r(?!\n)")
_NESTING = re.compile(rb"#[ \t]*(?:(if)|endif)")
CONDITION = re.compile(rb"^[ \t]*#[ \t]*(?:if|ifdef|ifndef|elif)\b(.*)", re.MULTILINE)
_BLANKS = bytes(byte if byte in b"\r\n" else 32 for byte in range(256))
_WORD = re.compile(rb"\w+")
# A directive is one token, because spaces and line ends matter in it. So is a run of operators.
_TOKEN = re.compile(rb"\#(?:.*\\\r?\n)*.*|[\w.]+|[(){}\[\],;]|[^\w\s(){}\[\],;#]+")

_DIRECTIVE = re.compile(rb"^[ \t]*#(?:.*\\\r?\n)*.*", re.MULTILINE)
_MACRO = re.compile(rb"#[ \t]*define[ \t]+(\w+)((?:.*\\\r?\n)*.*)")
_PASTED = re.compile(rb"(\w+)[ \t]*##|(?<=##)[ \t]*(\w+)")
# These run on every file of a tree. They start with a literal, which is many times quicker than an anchor.
_INCLUDE = re.compile(rb'include(?:_next)?[ \t(]*["<]([^">\n\0]+)')
_QUOTED_MACRO = re.compile(rb'define[ \t]+\w+[ \t]+["<]([^">\n\0]+)')
_COMPUTED_INCLUDE = re.compile(rb"#[ \t]*include(?:_next)?(?:[ \t]+\w|[ \t]*(?:\\|/\*))")
_COMPUTED_TEST = re.compile(rb"__has_include(?:_next)?[ \t]*\([ \t]*[^\"< \t]")
_INDENT = b" \t\xef\xbb\xbf"  # with a byte order mark

_PROCEDURE = re.compile(rb"\b(?:void|auto)\s+(\w+)\s*[({]")
_BRACE = re.compile(rb"[{}]")
_CONSTEXPR_IF = re.compile(rb"if\s+constexpr\s*\(([^{};]*)\)\s*\{")
_ELSE = re.compile(rb"\}\s*else\s*\{")
_OPEN_SCOPE = re.compile(rb"\bnamespace\b[\w\s:]*$|\bextern\s*$")
_MAX_HEAD = 2000  # bytes before a body's brace. The patterns below are quadratic.
# A name and its parameters, with at most one more level of parentheses, and nothing after them.
_PLAIN_HEAD = re.compile(rb"\b(\w+)\s*\([^()]*(?:\([^()]*\)[^()]*)*\)\s*$")
_NOT_PLAIN = re.compile(rb"\b(?:operator|requires|struct|class\s+\w+\s*[:{])|\]\s*\([^()]*\)\s*$")
_ANY_HEAD = re.compile(rb"\b(?!__\w+__\b|alignas\b|decltype\b|requires\b)(\w+)\s*\(")
_CLASS_HEAD = re.compile(rb"\b(?:struct|class)\s+(\w+)\s*(?:<[^(){}]*>\s*)?(?:final\s*)?(?::[^(){}]*)?$")
_METHOD_HEAD = re.compile(rb"\b(\w+)\s*<[^(){}<>]*>\s*::\s*\w+\s*\([^()]*\)\s*(?:const\s*)?$")
_ANNOUNCED = re.compile(rb"\b(?:struct|class)\s+\w+\s*;|\bvoid\s+\w+\s*\(")
_MACRO_USE = re.compile(rb"\b[A-Z][A-Z\d_]+\b(?:\s*\(.*\))?", re.DOTALL)
_CONSTANT_OR_TYPE = re.compile(
    rb"(?:\A|(?<=[;{}>]))\s*(?:(?:static|inline)\s+)*(?:const(?:expr)?|enum|using|struct|class)\b"
    rb"[^;=(){}]*?\b(\w+)\s*(?:[=[{]|:(?!:)\s)"
)
_NO_NUMBER = re.compile(rb"\b(?:void|vFloat|vU?Int)\s+$")
_LASTING_DIRECTIVE = re.compile(rb"#\s*(?:define|undef|include)")
_CONDITIONAL_DIRECTIVE = re.compile(rb"#\s*(if|el|endif)")


# Files and words.


def read(path: str, overlay: Mapping[str, bytes]) -> bytes:
    """Returns the overlay's content for `path`, or else the file's. Refuses what cannot be C++ source."""
    if path in overlay:
        if overlay[path] == ABSENT:
            raise SfpuLintError(f"{path}: No such file or directory")
        return overlay[path]
    try:
        with open(path, "rb") as file:  # noqa: PTH123  # hot
            # Ask for the real size: a read allocates all that it is asked for.
            content = file.read(min(os.fstat(file.fileno()).st_size, MAX_FILE_SIZE) + 1)
    except OSError as error:
        raise SfpuLintError(f"{path}: {error.strerror}") from None
    if len(content) > MAX_FILE_SIZE:
        raise SfpuLintError(f"{path}: larger than the limit of {MAX_FILE_SIZE >> 20} MB")
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise SfpuLintError(f"{path}: this is UTF-16, which C++ compilers do not read; save it as UTF-8")
    if b"\0" in content:
        raise SfpuLintError(f"{path}: this is a binary file, not C++ source")
    return content


def exists(path: str, overlay: Mapping[str, bytes]) -> bool:
    return overlay[path] != ABSENT if path in overlay else os.path.isfile(path)  # noqa: PTH113  # hot


@lru_cache(maxsize=128)
def code_of(content: bytes) -> bytes:
    """Blanks comments and strings. Offsets do not change."""
    return COMMENT_OR_STRING.sub(lambda match: blank(match[0]), with_line_feeds(content))


def with_line_feeds(content: bytes) -> bytes:
    """Compilers also take a lone carriage return for a line's end. Offsets do not change."""
    return _LONE_RETURN.sub(b"\n", content) if b"\r" in content else content


def blank(content: bytes) -> bytes:
    """Replaces everything but line ends with spaces."""
    return content.translate(_BLANKS)


def words(code: bytes) -> set[str]:
    return {word.decode() for word in set(_WORD.findall(code))}


def tokens(content: bytes) -> list[bytes]:
    """Equal for two texts only if a compiler sees no difference between them. The strings come last."""
    strings = [match[0] for match in COMMENT_OR_STRING.finditer(content) if not match[0].startswith(b"/")]
    code = COMMENT_OR_STRING.sub(lambda match: b" " if match[0].startswith(b"/") else b'""', with_line_feeds(content))
    return [*(token.rstrip() for token in _TOKEN.findall(code)), *strings]


# The preprocessor. No `#if` is evaluated, so all branches count.


def includes(content: bytes) -> list[str]:
    """The header names in `#include` directives, in order."""
    content = with_line_feeds(content)
    return [
        os.fsdecode(match[1])
        for match in _INCLUDE.finditer(content)
        if content[content.rfind(b"\n", 0, match.start()) + 1 : match.start()].strip(_INDENT) == b"#"
    ]


def possible_headers(content: bytes) -> list[str]:
    """Every name that a parse might look for, and perhaps some more.

    It adds to `includes` the names in `__has_include`, and the strings that macros stand for.
    """
    return [os.fsdecode(name) for name in (*_INCLUDE.findall(content), *_QUOTED_MACRO.findall(content))]


def has_computed_include(content: bytes) -> bool:
    """Whether it has an `#include MACRO` or a `__has_include(MACRO)`. Only clang can tell which header that is."""
    starts = [match.start() for form in (_COMPUTED_INCLUDE, _COMPUTED_TEST) for match in form.finditer(content)]
    code = code_of(content) if starts else b""
    return any(code[start] == content[start] for start in starts)  # and so is in no comment


def without_directives(code: bytes) -> bytes:
    return _DIRECTIVE.sub(lambda match: blank(match[0]), code)


def macros(code: bytes) -> list[tuple[str, bytes]]:
    """The name of each `#define`, and the rest of its definition."""
    return [(name.decode(), definition) for name, definition in _MACRO.findall(code)]


def pasted_words(code: bytes) -> set[str]:
    """The words that macros join to others with ##."""
    return {(left or right).decode() for left, right in _PASTED.findall(code)} if b"##" in code else set()


# Functions.


class Body(NamedTuple):
    """The body of a function at namespace level. `start` and `end` enclose its braces."""

    name: str
    name_offset: int
    start: int
    end: int
    is_removable: bool  # whether a semicolon in its place is certain to leave the rest of the file as it was


def procedures(code: bytes) -> list[tuple[str, int]]:
    """The name and offset of everything that looks like a function with no result.

    It needs no matching braces, so it also works on a file that does not compile.
    """
    return [(match[1].decode(), match.start(1)) for match in _PROCEDURE.finditer(code)]


def split_at_procedures(code: bytes) -> list[tuple[str, bytes]]:
    """Each procedure's name, with all the code from there to the next procedure."""
    starts = procedures(code)
    ends = [*(offset for _, offset in starts[1:]), len(code)]
    return [(name, code[start + len(name) : end]) for (name, start), end in zip(starts, ends, strict=False)]


@lru_cache(maxsize=256)
def bodies(code: bytes) -> tuple[Body, ...]:
    """Finds the functions outside classes by matching braces. If an `#if` unbalances those, none is removable."""
    plain, found = without_directives(code), []
    blocks, is_balanced = _find_blocks(plain)
    for head, start, end in blocks:
        if name := _find_name(plain, head, start):
            match, is_plain = name
            is_removable = is_balanced and is_plain and _is_self_contained(code[start:end])
            found.append(Body(match[1].decode(), match.start(1), start, end, is_removable))
    return tuple(found)


@lru_cache(maxsize=1024)
def split_into_definitions(content: bytes) -> tuple[list[tuple[str, bytes]], list[tuple[str, bytes]], bytes]:
    """The name and code of each macro; those of each class and plain function; and the rest that may use them.

    A method that is defined outside its class has the class's name. None of these runs unless its name is used.
    """
    code = code_of(content)
    plain, found, rest, done = without_directives(code), [], [], 0
    blocks, is_balanced = _find_blocks(plain)
    for head, start, end in blocks if is_balanced else ():
        heading = plain[max(head, start - _MAX_HEAD) : start]
        if (function := _find_name(plain, head, start)) and function[1]:
            name: re.Match[bytes] | None = function[0]
        elif plain[end:].lstrip()[:1] == b";":  # Anything else after a class is an object of it.
            name = _CLASS_HEAD.search(heading)
        else:
            name = _METHOD_HEAD.search(heading)
        if name:
            found.append((name[1].decode(), plain[head:end]))
            # A macro that is used without a semicolon may stand before the definition, and make any code.
            rest += [plain[done:head], *_MACRO_USE.findall(heading[: heading.rfind(name[0])])]
            done = end
    return macros(code), found, _ANNOUNCED.sub(b"", b" ".join([*rest, plain[done:]]))


def _find_blocks(plain: bytes) -> tuple[list[tuple[int, int, int]], bool]:
    """Each outermost pair of braces that is no namespace's: where its heading starts, and where it starts and ends.

    Also says whether all braces match.
    """
    found = []
    scopes = depth = head = start = previous = 0
    for brace in _BRACE.finditer(plain):
        if brace[0] == b"}":
            found += [(head, start, brace.end())] if depth == 1 else []
            scopes, depth = (scopes, depth - 1) if depth else (scopes - 1, 0)
        elif depth:
            depth += 1
        else:
            head, start = max(previous, plain.rfind(b";", previous, brace.start())), brace.start()
            scopes, depth = (scopes + 1, 0) if _OPEN_SCOPE.search(plain, head, start) else (scopes, 1)
        previous = brace.end()
    return found, not (depth or scopes)


def removable_bodies(code: bytes) -> list[Body]:
    return [body for body in bodies(code) if body.is_removable]


def function_at(code: bytes, offset: int) -> str | None:
    """The name of the function whose body holds this offset, or None if the text leaves any doubt."""
    return next((body.name for body in removable_bodies(code) if body.start <= offset < body.end), None)


def functions_under(code: bytes, offset: int) -> list[str] | None:
    """The functions between the `#if` at this offset and its `#endif`. None if anything else stands there."""
    marks = list(_NESTING.finditer(code, offset))
    depths = itertools.accumulate(1 if mark[1] else -1 for mark in marks)
    end = next((mark.start() for mark, depth in zip(marks, depths, strict=True) if depth < 0), None)
    if end is None:
        return None
    inside = [body for body in removable_bodies(code) if offset < body.name_offset and body.end <= end]
    edges = [offset, *(edge for body in inside for edge in (body.start, body.end)), end]
    rest = b" ".join(code[start:stop] for start, stop in zip(edges[::2], edges[1::2], strict=True))
    return None if re.search(rb"[;{}#]", rest) else [body.name for body in inside]


class Arm(NamedTuple):
    """A block that an `if constexpr` or its `else` selects."""

    function: str
    tested: frozenset[str]  # the words in all the function's `if constexpr` conditions up to here
    code: bytes
    lines: range  # of its statements


def constexpr_arms(code: bytes) -> Iterator[Arm]:
    """Clang shows only the arms that an instantiation selects. Those without braces are left out."""
    for body in removable_bodies(code) if b"constexpr" in code else ():
        tested: set[str] = set()
        for match in _CONSTEXPR_IF.finditer(code, body.start, body.end):
            tested |= words(match[1])
            opening: re.Match[bytes] | None = match
            while opening:
                end = _find_closing_brace(code, opening.end())
                inside = code[opening.end() : end]
                first = code.count(b"\n", 0, end - len(inside.lstrip())) + 1
                yield Arm(body.name, frozenset(tested), inside, range(first, first + inside.strip().count(b"\n") + 1))
                opening = _ELSE.match(code, end) if opening is match else None


def _find_closing_brace(code: bytes, start: int) -> int:
    depth = 1
    for brace in _BRACE.finditer(code, start):
        if not (depth := depth + (1 if brace[0] == b"{" else -1)):
            return brace.start()
    return len(code)


def remove_bodies(content: bytes, unwanted: Iterable[Body]) -> bytes:
    """Turns these definitions into declarations. Offsets do not change."""
    result = bytearray(content)
    for body in unwanted:
        result[body.start : body.end] = b";" + blank(content[body.start + 1 : body.end])
    return bytes(result)


def empty_procedures(content: bytes) -> bytes:
    """Empties the bodies of `void` functions, which is enough to see who calls them. Offsets change."""
    code = code_of(content)
    parts, done = [], 0
    for body in removable_bodies(code):
        if code[done : body.name_offset].rstrip().endswith(b"void"):
            parts += [content[done : body.start], b"{\n}"]
            done = body.end
    return b"".join([*parts, content[done:]])


def edited_functions(old: bytes, new: bytes) -> set[str] | None:
    """The functions whose bodies differ in more than layout and comments. None if anything outside them differs."""

    def split(content: bytes) -> tuple[list[bytes], list[tuple[str, list[bytes]]]]:
        functions = removable_bodies(code_of(content))
        inside = [(body.name, tokens(content[body.start : body.end])) for body in functions]
        return tokens(remove_bodies(content, functions)), inside

    (old_frame, old_bodies), (new_frame, new_bodies) = split(old), split(new)
    if old_frame != new_frame or len(old_bodies) != len(new_bodies):
        return None
    return {name for (name, before), (_, after) in zip(old_bodies, new_bodies, strict=True) if before != after}


def defined_names(content: bytes) -> set[str]:
    """The functions, macros, constants and types that it offers to other files."""
    code = code_of(content)
    frame = without_directives(remove_bodies(code, bodies(code)))
    declared = map(bytes.decode, _CONSTANT_OR_TYPE.findall(frame))
    return {*(body.name for body in bodies(code)), *(name for name, _ in macros(code)), *declared}


def may_run_in_compiler(code: bytes, name: str) -> bool:
    """Whether a function of this name may give a constant or a type. One that plainly returns no number does not."""
    offsets = (body.name_offset for body in bodies(code) if body.name == name)
    heads = (code[max(code.rfind(end, 0, offset) for end in b";}") + 1 : offset] for offset in offsets)
    return any(b"constexpr" in head or b"consteval" in head or not _NO_NUMBER.search(head) for head in heads)


def _find_name(code: bytes, start: int, end: int) -> tuple[re.Match[bytes], bool] | None:
    """Finds the function's name in the text before a brace, and says whether it is a plain free function."""
    start = end - len(code[start:end].lstrip(b"; \t\r\n"))  # a long comment above it does not count
    if end - start >= _MAX_HEAD:
        return None
    plain = None if _NOT_PLAIN.search(code, start, end) else _PLAIN_HEAD.search(code, start, end)
    # After ":" or "," comes a method's name, or a constructor's initialiser.
    if plain and not code[start : plain.start()].rstrip().endswith((b":", b",")):
        return plain, True
    other = _ANY_HEAD.search(code, start, end)
    return (other, False) if other else None


def _is_self_contained(body: bytes) -> bool:
    """Whether its directives affect nothing outside it."""
    if b"#" not in body:
        return True
    depth = 0
    for directive in _CONDITIONAL_DIRECTIVE.findall(body):
        if directive != b"if" and not depth:
            return False
        depth += (directive == b"if") - (directive == b"endif")
    return not depth and not _LASTING_DIRECTIVE.search(body)
