"""Headers, options, and input that is broken or beside the point."""

from pathlib import Path

import pytest

from sfpu_lint.frontend.options import Options
from sfpu_lint.project.files import find_sources, is_kernel
from sfpu_lint.reports.wording import word_finding
from sfpu_lint.workers.scalar import check_file, is_candidate

SOFTMAX = """
void softmax(float* x, int n) {
    float top = -INFINITY;
    for (int i = 0; i < n; ++i) top = fmaxf(top, x[i]);
    %s
    for (int i = 0; i < n; ++i) x[i] = %s;
}
"""
FAULTY = SOFTMAX % ("", "expf(x[i] - top)")
BORROWING = '#include "weight.h"' + SOFTMAX % ("", "weight(x[i] - top)")


def statuses(report):
    return [entry.status for entry in report.entries]


def test_message_gives_row_result_and_repairs(check):
    finding = word_finding(*check(FAULTY).findings)
    assert "[-inf, -inf, ...]" in finding.message
    assert "NaN" in finding.message
    assert "Guard the maximum" in finding.advice
    assert "fmax" in finding.advice


def test_exponential_in_a_header(check, tmp_path):
    header = tmp_path / "weight.h"
    header.write_text("inline float weight(float d) { return expf(d); }\n")
    (finding,) = check(BORROWING).findings
    assert (finding.span.path, finding.span.line) == (str(tmp_path / "kernel.cpp"), 6)
    repaired = {str(header): b"inline float weight(float d) { return expf(fmaxf(d, -80)); }\n"}
    report, files = check_file(finding.span.path, Options(overlay=repaired), ("masked-softmax",))
    assert not report.findings
    assert str(header) in files


def test_a_macro_may_have_a_name_from_our_declarations(check):
    report = check(FAULTY.replace("i < n", "i < N"), defines=("N=4", "T=float", "A=1"))
    assert (statuses(report), len(report.findings)) == (["analysed"], 1)


def test_include_dirs_and_defines(check, tmp_path):
    folder = tmp_path / "elsewhere"
    folder.mkdir()
    (folder / "limit.h").write_text(
        "#ifdef SAFE\n#define LIMIT(d) fmaxf(d, -80)\n#else\n#define LIMIT(d) (d)\n#endif\n"
    )
    source = "#include <limit.h>" + SOFTMAX % ("", "expf(LIMIT(x[i] - top))")
    assert statuses(check(source)) == ["partial"]
    assert len(check(source, include_dirs=(str(folder),)).findings) == 1
    assert not check(source, include_dirs=(str(folder),), defines=("SAFE",)).findings


@pytest.mark.parametrize(
    "statement",
    ["top = ;", "if (top == Limits<float>::low()) return;", "again: if (top < 0) goto again;", 'asm("" : "+x"(top));'],
)
def test_code_that_was_not_followed_is_never_clean(check, statement):
    report = check(SOFTMAX % (statement, "expf(fmaxf(x[i] - top, -80))"))
    assert statuses(report) == ["partial"]
    assert "kernel.cpp:5" in report.entries[0].reason


def test_use_of_a_broken_declaration_is_never_clean(check):
    broken = "struct Limits { Limits self; static constexpr float low = -1e30f; };\n"
    assert statuses(check(broken + SOFTMAX % ("Limits l; top = fmaxf(top, l.low);", "expf(x[i] - top)"))) == ["partial"]


@pytest.mark.parametrize("source", [FAULTY[:-8], FAULTY.replace("int n) {", "int n {"), "} ) float" + FAULTY[6:]])
def test_syntax_errors_are_never_clean(check, source):
    report = check(source)
    assert report.entries
    assert "analysed" not in statuses(report)


def test_binary_file(check):
    assert "binary" in check(FAULTY + "\0").problems[0].message


@pytest.mark.parametrize(
    "source",
    [
        "int middle(int n) { int half = n / 2; return half * 100000; }",
        "Tensor soft(const Tensor& x, float t) { return ttnn::exp(x - ttnn::max(x)); }",
        "// float sum += exp(x - max) as a half value\nvoid f();",
        "void f(bfloat16_t* x) { x[0] = -1e9f; }",
    ],
)
def test_ordinary_host_code_is_not_parsed(source):
    assert not is_candidate("host.cpp", source.encode())


def test_ttnn_host_code_adds_no_noise(release):
    contents = ((path, Path(path).read_bytes()) for path, _ in find_sources([str(release("0.81.1"))]))
    chosen = [path for path, content in contents if is_candidate(path, content) and not is_kernel(path, content)]
    assert len(chosen) < 5
    for path in chosen:
        report, _ = check_file(path, Options(), ("masked-softmax", "half-overflow", "nonfinite-result"))
        assert (report.findings, report.entries, report.problems) == ([], [], [])
