"""A function is reported exactly if, compiled and run on some hard rows, it gives a result that is not finite."""

import pytest

from sfpu_lint.frontend.options import Options
from sfpu_lint.reports.wording import word_finding
from sfpu_lint.workers.scalar import check_file, is_candidate

HEADERS = "".join(f"#include <{name}>\n" for name in ("algorithm", "cfloat", "cmath", "cstdio", "numeric", "vector"))
SIGNATURE = "void f(const float* x, const float* w, float* y, int n)"
EACH = "for (int i = 0; i < n; ++i)"
PEAK = f"float p = 0; {EACH} p = std::max(p, std::fabs(x[i]));"
RANGE = f"float lo = FLT_MAX, hi = -FLT_MAX; {EACH} {{ if (x[i] < lo) lo = x[i]; if (x[i] > hi) hi = x[i]; }}"
MOMENTS = f"float s = 0, q = 0; {EACH} {{ s += x[i]; q += x[i] * x[i]; }} float m = s / n;"
SQUARES = f"float q = 0; {EACH} q += x[i] * x[i];"
DOTS = f"float a = 0, b = 0, d = 0; {EACH} {{ a += x[i] * x[i]; b += w[i] * w[i]; d += x[i] * w[i]; }}"
TWO_PASSES = f"float s = 0, q = 0; {EACH} s += x[i]; float m = s / n; {EACH} q += (x[i] - m) * (x[i] - m);"


def mapped(formula):
    return f"{EACH} {{ const float v = x[i]; y[i] = {formula}; }}"


def shifted(seed):
    return f"float m = {seed}, s = 0; {EACH} m = fmaxf(m, x[i]); {EACH} s += expf(x[i] - m);"


BODIES = {
    "softplus": mapped("logf(1 + expf(v))"),
    "softplus by halves": mapped("fmaxf(v, 0) + log1pf(expf(-fabsf(v)))"),
    "softplus, late threshold": mapped("v > 500 ? v : log1pf(expf(v))"),
    "softplus, threshold just too late": mapped("v > 101 ? v : log1pf(expf(v))"),
    "softplus in double": mapped("std::log1p(std::exp(double(v)))"),
    "sigmoid": mapped("1 / (1 + expf(-v))"),
    "sigmoid as a ratio": mapped("expf(v) / (1 + expf(v))"),
    "sigmoid's slope": mapped("expf(-v) / ((1 + expf(-v)) * (1 + expf(-v)))"),
    "log of a sigmoid": mapped("logf(1 / (1 + expf(-v)))"),
    "log of its complement": mapped("logf(1 - 1 / (1 + expf(-fabsf(v))))"),
    "silu": mapped("v / (1 + expf(-v))"),
    "mish": mapped("v * tanhf(log1pf(expf(v)))"),
    "tanh as a ratio": mapped("(expf(2 * v) - 1) / (expf(2 * v) + 1)"),
    "tanh from one": mapped("1 - 2 / (expf(2 * v) + 1)"),
    "elu by a mask": mapped("(v > 0) * v + (v <= 0) * (expf(v) - 1)"),
    "elu": mapped("v > 0 ? v : expf(v) - 1"),
    "log cosh": mapped("logf(coshf(v))"),
    "entropy": mapped("fabsf(v) * logf(fabsf(v))"),
    "entropy, guarded": mapped("v > 0 ? v * logf(v) : 0"),
    "log-sum-exp": f"float s = 0; {EACH} s += expf(x[i]); y[0] = logf(s);",
    "log-sum-exp, shifted": f"{shifted('-FLT_MAX')} y[0] = m + logf(s);",
    "maximum from zero": f"{shifted('0')} {mapped('expf(v - m) / s')}",
    "maximum from the first": f"{shifted('x[0]')} {mapped('expf(v - m) / s')}",
    "shifted before the scale": f"{shifted('-FLT_MAX')} s = 0; {EACH} s += expf(2 * x[i] - m); y[0] = logf(s);",
    "gain": f"{PEAK} float g = 127 / p; {mapped('v * g')}",
    "gain unless zero": f"{PEAK} float g = p ? 127 / p : 0; {mapped('v * g')}",
    "gain above a floor": f"{PEAK} float g = p > 1e-30f ? 127 / p : 0; {mapped('v * g')}",
    "step with an epsilon": f"{PEAK} {mapped('v / (p / 127 + 1e-12f)')}",
    "range": f"{RANGE} {mapped('(v - lo) / (hi - lo)')}",
    "range, guarded": f"{RANGE} {mapped('hi > lo ? (v - lo) / (hi - lo) : 0')}",
    "range, tested for zeros": f"{RANGE} if (hi == 0) return; {mapped('(v - lo) * (255 / (hi - lo))')}",
    "unit vector": f"{SQUARES} {mapped('v / sqrtf(q)')}",
    "unit vector, floored": f"{SQUARES} {mapped('v / fmaxf(sqrtf(q), 1e-12f)')}",
    "root mean square": f"{SQUARES} {mapped('v / sqrtf(q / n + 1e-6f)')}",
    "deviation by squares": f"{MOMENTS} y[0] = sqrtf(q / n - m * m);",
    "sample deviation by squares": f"{MOMENTS} y[0] = sqrtf((q - s * s / n) / (n - 1) + 1e-5f);",
    "deviation in double": f"{MOMENTS.replace('float', 'double').replace('x[i] *', 'double(x[i]) *')}"
    " y[0] = sqrt(q / n - m * m + 1e-5);",
    "deviation of 96": f"{MOMENTS.replace('i < n', 'i < 96').replace('/ n', '/ 96')}"
    " y[0] = sqrtf(q * (1.f / 96) - m * m + 1e-5f);",
    "deviation, clamped": f"{MOMENTS} y[0] = sqrtf(fmaxf(q / n - m * m, 0));",
    "two passes": f"{TWO_PASSES} {mapped('(v - m) / sqrtf(q / n + 1e-5f)')}",
    "two passes, no epsilon": f"{TWO_PASSES} {mapped('(v - m) / sqrtf(q / n)')}",
    "welford": f"float m = 0, q = 0, k = 0; {EACH} {{ k += 1; float d = x[i] - m; m += d / k; q += d * (x[i] - m); }}"
    " y[0] = 1 / sqrtf(q / n + 1e-5f);",
    "distance by dots": f"{DOTS} y[0] = sqrtf(a + b - 2 * d);",
    "distance": f"float q = 0; {EACH} q += (x[i] - w[i]) * (x[i] - w[i]); y[0] = sqrtf(q);",
    "angle": f"{DOTS} y[0] = a * b > 0 ? acosf(d / (sqrtf(a) * sqrtf(b))) : 0;",
    "angle, clamped": f"{DOTS} y[0] = a * b > 0 ? acosf(std::clamp(d / (sqrtf(a) * sqrtf(b)), -1.f, 1.f)) : 0;",
}
MAIN = """
int main() {
    for (auto run : {%s}) {
        bool fails = false;
        for (float level : {0.f, 1e-37f, .7f, 3.3f, 30.f, -30.f, 100.3f, -100.f, 300.1f, 700.7f, 1000.1f, -1000.f})
            for (int n : {3, 7, 8, 96}) {
                std::vector<float> x(96, level), w(96, level * 1.0000002f), y(96);
                run(x.data(), w.data(), y.data(), n);
                fails |= !std::isfinite(y[0]);
            }
        std::printf("%%d\\n", fails);
    }
}
"""


@pytest.fixture
def check(tmp_path):
    def run(source, name="kernel.cpp"):
        path = tmp_path / name
        path.write_text(source)
        assert is_candidate(str(path), path.read_bytes())
        return check_file(str(path), Options(), ("nonfinite-result",))[0]

    return run


@pytest.mark.slow
def test_verdicts_are_those_of_the_compiled_code(check, execute):
    functions = [f"{SIGNATURE.replace(' f(', f' f{n}(')} {{ {body} }}\n" for n, body in enumerate(BODIES.values())]
    results = execute(HEADERS + "".join(functions) + MAIN % ", ".join(f"f{n}" for n in range(len(functions))))
    fails = {name for name, result in zip(BODIES, results, strict=True) if result == "1"}
    assert 15 < len(fails) < len(BODIES) - 15
    report = check(HEADERS + "".join(functions))
    assert [entry.status for entry in report.entries] == ["analysed"] * len(BODIES)
    assert {list(BODIES)[int(finding.span.function[1:])] for finding in report.findings} == fails


@pytest.mark.parametrize(
    "body",
    [
        mapped("expf(v)"),
        mapped("sqrtf(v) + logf(v) / w[i]"),
        f"float s = 0; {EACH} s += expf(x[i] - w[0]); y[0] = w[0] + logf(s);",
        f"float s = 0; {EACH} s += x[i]; {mapped('sqrtf(v / s)')}",
        f"{EACH} y[i] = (w[i + 1] - w[i]) / fabsf(x[i + 1] - x[i]);",
        mapped("cosf(fabsf(v) / w[i])"),
        mapped("w[0] * v / (sqrtf(v * v * w[1]) + w[2])"),
        f"{PEAK} {mapped('v / at_least(p + 0.f * v)')}",
        f"{PEAK} if (p < TINY) return; {mapped('v / p')}",
    ],
    ids=[
        "huge",
        "domains",
        "maximum given",
        "weights",
        "slope",
        "pole",
        "parameters",
        "unknown clamp",
        "unknown constant",
    ],
)
def test_what_the_caller_or_unknown_code_may_rule_out_is_left_unproven(check, body):
    report = check(f"{HEADERS}{SIGNATURE} {{ {body} }}")
    assert not report.findings
    assert {site.verdict for site in report.sites} == {"unproven"}


def test_a_private_helper_is_judged_by_its_callers(check):
    helper = f"{HEADERS}static float total(const float* x, int n) {{\n"
    helper += f"float s = 0; {EACH} s += expf(x[i]); return logf(s); }}\n"
    shifting = f"float m = x[0]; {EACH} m = fmaxf(m, x[i]); {mapped('v - m')} y[0] = total(y, n);"
    assert not check(f"{helper}{SIGNATURE} {{ {shifting} }}").findings
    assert len(check(f"{helper}{SIGNATURE} {{ y[0] = total(x, n); }}").findings) == 1


def test_the_message_gives_the_row_and_both_results(check):
    finding = word_finding(*check(f"{HEADERS}{SIGNATURE} {{ {BODIES['softplus']} }}").findings)
    assert finding.message.endswith(
        "is 100 throughout, this exponential overflows, so the result is +inf in place of 100"
    )


@pytest.mark.parametrize(
    ("source", "is_faulty"),
    [
        ("template <class T> T f(T v) { return v > 20 ? v : std::log1p(std::exp(v)); }", False),
        ("template <class T> T f(T v) { return v > 99 ? v : std::log1p(std::exp(v)); }", True),
        ("template <class T> T f(T v) { return std::max(v, T(0)) + std::log1p(std::exp(-std::abs(v))); }", False),
        ("template <class T> T f(T v) { T e = std::exp(2 * v); return (e - 1) / (e + 1); }", True),
        ("auto f(auto v) { return v < 20 ? std::log1p(std::exp(v)) : v; }", False),
        ("float f(float v) { return std::sinh(v) / std::cosh(v); }", True),
        (f"int f(const float* x, int n) {{ {PEAK} return int(floorf(log2f(p))); }}", True),
        (f"int f(const float* x, int n) {{ {PEAK} return p > 0 ? int(floorf(log2f(p))) : 0; }}", False),
        (f"{SIGNATURE} {{ {shifted('-FLT_MAX')} {mapped('logf(expf(v - m) / s)')} }}", True),
        (f"{SIGNATURE} {{ {shifted('-FLT_MAX')} {mapped('logf(expf(v - m) / s + 1e-12f)')} }}", False),
        (f"{SIGNATURE} {{ {shifted('-FLT_MAX')} {mapped('v - m - logf(s)')} }}", False),
        (
            "static float naive(float v) { return logf(1 + expf(v)); }\n"
            "template <float (*op)(float)> static void each(float* x) { x[0] = op(x[0]); }\n"
            "void f(float* x) { each<naive>(x); }",
            True,
        ),
    ],
)
def test_templates_thresholds_and_outliers(check, source, is_faulty):
    report = check(HEADERS + source)
    assert {entry.status for entry in report.entries} == {"analysed"}
    assert len(report.findings) == is_faulty
