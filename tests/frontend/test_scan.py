"""What is read from text without parsing."""

import pytest

from sfpu_lint.errors import SfpuLintError
from sfpu_lint.frontend import scan
from sfpu_lint.frontend.clang import Kind, TranslationUnit

HEADERS = b"""\xef\xbb\xbf#include "first.h"
  #  include <sub/second.h>
// #include "retired.h"
#define LOCAL "local.h"
#if __has_include("optional.h")
#include_next <third.h>
#endif
"""
FUNCTIONS = b"""
namespace outer {
/* %b */
template <int N = 2>
inline void documented(int x = (1)) { if (x) { x = '"'; } /* } */ }
inline float *pointer() { return nullptr; }
auto trailing() -> int { return 1; }
struct Methods { void inside(); int get() { return 4; } };
void Methods::inside() {}
}
extern "C" {
void exported() {
#define LIMIT 3
}
}
""" % (b"a long comment " * 200)


def test_includes_are_the_directives_and_possible_headers_are_more():
    assert scan.includes(HEADERS) == ["first.h", "sub/second.h", "third.h"]
    assert {*scan.includes(HEADERS), "local.h", "optional.h"} <= set(scan.possible_headers(HEADERS))
    assert not scan.has_computed_include(HEADERS + b"// Others #include this too.\n")
    assert scan.has_computed_include(HEADERS + b"#include LOCAL\n")


def test_bodies_end_where_clang_says():
    with TranslationUnit("/functions.cpp", ["-std=c++20"], {"/functions.cpp": FUNCTIONS}) as unit:
        cursors = [cursor for scope in unit.cursor.children for cursor in scope.children]
        parsed = [
            (cursor.spelling, cursor.position.offset, cursor.extent[1].offset)
            for cursor in cursors
            if cursor.kind in (Kind.FUNCTION, Kind.FUNCTION_TEMPLATE, Kind.METHOD)
        ]
    assert len(parsed) == 5
    assert [(body.name, body.name_offset, body.end) for body in scan.bodies(scan.code_of(FUNCTIONS))] == parsed


def test_only_plain_self_contained_functions_are_removable():
    assert [body.name for body in scan.removable_bodies(scan.code_of(FUNCTIONS))] == ["documented", "pointer"]
    unbalanced = b"void f() {}\n#if A\nvoid g() {\n#else\nvoid g(int) {\n#endif\n}"
    assert [(body.name, body.is_removable) for body in scan.bodies(unbalanced)] == [("f", False)]


def test_only_void_functions_are_emptied():
    content = b"void f() { g(); }\nint g() { return 1; }\n"
    assert scan.empty_procedures(content) == b"void f() {\n}\nint g() { return 1; }\n"


def test_procedures_are_found_in_a_file_that_does_not_compile():
    assert scan.procedures(b"void first() { if (x {\nvoid second() {}") == [("first", 5), ("second", 28)]


@pytest.mark.parametrize(("content", "cause"), [("int x;".encode("utf-16"), "UTF-16"), (b"\x7fELF\0", "binary")])
def test_what_is_not_source_is_refused_by_name(tmp_path, content, cause):
    (tmp_path / "k.h").write_bytes(content)
    with pytest.raises(SfpuLintError, match=f"k.h: .*{cause}"):
        scan.read(str(tmp_path / "k.h"), {})


@pytest.mark.parametrize(
    ("old", "new", "edited"),
    [
        ("return x - -1;", "return x\n  - -1;  /* so */", set()),
        ("x - -1", "x --1", {"f"}),
        ('"a b"', '"a  b"', {"g"}),
        ("N = 2", "N = 3", None),
        ("M (x)", "M(x)", None),
        ("int f(int x)", "int f(long x)", None),
    ],
)
def test_which_functions_an_edit_changes(old, new, edited):
    code = '#define M (x)\nconst int N = 2;\nint f(int x) { return x - -1; }\nvoid g() { say("a b"); }\n'
    assert scan.edited_functions(code.encode(), code.replace(old, new).encode()) == edited


@pytest.mark.parametrize(
    ("head", "may_run"),
    [
        ("template <int N> inline void", False),
        ("sfpi_inline sfpi::vFloat", False),
        ("constexpr void", True),
        ("MAYBE_CONSTANT int", True),
        ("inline auto", True),
    ],
)
def test_which_functions_the_compiler_may_run(head, may_run):
    code = f"constexpr int other() {{ return 1; }}\n{head} f() {{}}\n"
    assert scan.may_run_in_compiler(code.encode(), "f") == may_run


def test_the_names_that_a_header_offers():
    code = b"""#define SCALE 2
    namespace k {
    constexpr std::array<float, 2> TABLE = {1, 2};
    enum class Mode : int { FAST };
    template <int ROWS = 8> inline void grow(const int tile = 0) { constexpr int local = 1; }
    }"""
    assert scan.defined_names(code) == {"SCALE", "TABLE", "Mode", "grow"}
