"""Decides from text alone whether a file is worth parsing. It runs on every file of a tree, so it imports little."""

import re
from pathlib import Path

from sfpu_lint.errors import SfpuLintError
from sfpu_lint.frontend import scan

_EXP = rb"(?:__builtin_|__|h2?)?exp(?:2|10)?[fl]?"
EXP_NAME = re.compile(_EXP.decode())
# Not a method, and not a tensor library's function of that name.
_EXP_CALL = re.compile(rb"(?<![\w.])(?<!->)((?:\w+::)*)" + _EXP + rb"\s*\(")
# The same without its prefixes, which is many times quicker to search for.
_EXP_HINT = re.compile(rb"exp(?:2|10)?[fl]?\s*\(")
_MATH_NAMESPACES = {b"", b"std", b"sycl", b"cl", b"cuda", b"native", b"half_precision", b"thrust", b"c10", b"math"}
_REAL = re.compile(rb"\b(?:float|double|template|auto|half|_Float16)\b")
PARTIAL_NAME = re.compile(
    r"(?:__builtin_|__f?|h)?(?:r?sqrt|log(?:1p|2|10)?|expm1|a(?:cos|sin|tanh)|(?:cos|sin)h)[fl]?(?:_rn)?"
)
_ROOT_HINT = re.compile(rb"(?:sqrt|log|log1p|log2|acos|asin|abs|cosh|sinh|expm1|hypot|pow)f?\s*\(")
# These and a root of squares give 0 or overflow for inputs that are easy to come by, even where there is no array.
_STEEP = re.compile(rb"(?:hypot|cosh|sinh|expm1)f?\s*\(")
_SQUARE = re.compile(rb"(?<![\w.])(?:([\w.\[\]]+) *\* *\1(?!\w)|powf?\()")
_EXTREMUM = re.compile(
    rb"(?:max|min)(?:f|_element)?\s*\([^;]*[\[.]|if\s*\([^;\n]*\]\s*[<>]"
    rb"|if\s*\((\w+) *[<>]=? *(\w+)\)[\s{]*\2 *= *\1;"
)
_FLOAT_ARRAY = re.compile(
    rb"\b(?:float[234]?|double|half2?|__half2?|_Float16|T|scalar_t)(?: const)?\s*\*"
    rb"|(?:vector|span|array|accessor|buffer|Accessor\w*)<(?:const )?(?:float|double|T|scalar_t)\b"
    rb"|\b(?:float|double) \w+\["
)
# What a file that does mathematics has, each far quicker to search for than a pattern.
_MATH_HINTS = (
    b"math>",
    b"math.h>",
    b"sycl",
    b"__global__",
    b"__device__",
    b"sqrt",
    b"fabs",
    b"fmax",
    b"float*",
    b"float *",
)
_DIVISION = re.compile(rb"/=?\s*[(A-Za-z_]")
# Alone, `half` is as often a variable as a type.
_HALF = re.compile(
    rb"_Float16|__half|2half|::[Hh]alf2?\b|std::float16_t|<half>"
    rb"|(?:[(,;{}]|^|const|static|constexpr)\s*half2?(?: +|\s*[*&]\s*)[A-Za-z_]",
    re.MULTILINE,
)
_HALF_HINT = re.compile(rb"half(?:(?<=__half)|(?<=2half)|(?<=::half)|2?[ *&>]+\w*\s*[=({\[,;)])")
_CUDA = re.compile(rb"__global__|__device__|<cuda_(?:runtime|fp16)\.h>|<hip/")
_SYCL = re.compile(rb"\bsycl::|sycl\.hpp>")


def is_cuda(path: str, code: bytes) -> bool:
    return path.endswith((".cu", ".cuh", ".hip")) or bool(_CUDA.search(code))


def is_sycl(code: bytes) -> bool:
    return bool(_SYCL.search(code))


def exponentials(code: bytes) -> list[int]:
    """The offset of each call of a standard exponential."""
    ends = {code.rfind(b"\n", 0, hint.start()) + 1: hint.end() for hint in _EXP_HINT.finditer(code)}
    calls = (call for line, end in ends.items() for call in _EXP_CALL.finditer(code, line, end))
    return [call.start() for call in calls if call[1].partition(b"::")[0] in _MATH_NAMESPACES]


def is_candidate(path: str, content: bytes) -> bool:
    has_half = (
        b"std::float16_t" in content
        or b"_Float16" in content
        or b"::Half" in content
        or (b"half" in content and bool(_HALF_HINT.search(content)))
    )
    has_infinity = b"INFINITY" in content or b"infinity()" in content
    if b"ex2.approx" in content:
        return True
    if _may_divide_rows(content):
        return True
    if not (b"exp" in content or has_half or has_infinity or b"__global__" in content):
        return False
    if has_half and _HALF.search(scan.code_of(content)):
        return True
    if _EXP_HINT.search(content) and _has_exponential(scan.code_of(content)):
        return True
    is_numeric = has_infinity or b"__global__" in content or b"sycl::" in content
    return is_numeric and _borrows_exponential(path, content)


def _has_exponential(code: bytes) -> bool:
    return bool(exponentials(code) and _REAL.search(code))


def _may_divide_rows(content: bytes) -> bool:
    """Whether it may take a root or a logarithm of floating-point data, or divide by the size of that."""
    if not any(hint in content for hint in _MATH_HINTS):
        return False
    return _divides_rows(content) and _divides_rows(scan.without_directives(scan.code_of(content)))


def _divides_rows(code: bytes) -> bool:
    is_steep = _STEEP.search(code) or (b"sqrt" in code and _SQUARE.search(code))
    if is_steep and _REAL.search(code) and (_DIVISION.search(code) or b"log" in code):
        return True
    return bool(
        _FLOAT_ARRAY.search(code) and (_ROOT_HINT.search(code) or (_EXTREMUM.search(code) and _DIVISION.search(code)))
    )


def _borrows_exponential(path: str, content: bytes) -> bool:
    """Whether it names a function of a header beside it that calls an exponential."""
    for name in scan.includes(content):
        try:
            header = scan.read(str(Path(path).parent / name), {})
        except (SfpuLintError, ValueError):
            continue
        code = scan.code_of(header) if b"exp" in header else b""
        calls = exponentials(code)
        bodies = scan.bodies(code) if calls else ()
        callers = {body.name for body in bodies if any(body.start <= call < body.end for call in calls)}
        if callers and callers & scan.words(content):
            return True
    return False
