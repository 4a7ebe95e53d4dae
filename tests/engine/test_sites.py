"""The verdicts of places that have no finding."""

import pytest

import sfpu_lint
from tests.kernels import HEAD, write


def check(tmp_path, body, parameters="", above=""):
    kernel = f"{above}\ninline void kernel({parameters}) {{\nvFloat x = dst_reg[0];\n{body}\ndst_reg[0] = x;\n}}\n"
    report = sfpu_lint.check([write(tmp_path, {"kernel.h": HEAD + kernel}) / "kernel.h"], arch="blackhole")
    return report, {site.rule: site for site in report.sites}


SCALED = "x = (min(abs(x), 8.0f) * scale) * 0.25f;"
ROUNDED = "x = (x + 12582912.0f) - 12582912.0f;"


def test_an_argument_that_no_caller_need_give_decides_a_site_and_is_no_finding(tmp_path):
    report, sites = check(tmp_path, SCALED, "float scale")
    assert not report.findings
    assert sites["intermediate-overflow"].verdict == "refuted"
    size, scale = (float(part.partition("=")[2]) for part in sites["intermediate-overflow"].trigger.split(","))
    assert 2**128 <= min(abs(size), 8) * abs(scale) < 2**130


def test_a_stated_range_turns_that_into_a_proof(tmp_path):
    _, sites = check(tmp_path, SCALED, "float scale", "// sfpu-lint: assume scale in [0.001, 1000]")
    assert (sites["intermediate-overflow"].verdict, sites["intermediate-overflow"].trigger) == ("proved", None)


def test_far_fetched_inputs_are_listed_with_the_unproven_sites(lint, tmp_path):
    check(tmp_path, SCALED, "float scale")
    assert "far-fetched[intermediate-overflow]" in lint(tmp_path, "--unproven", "--format", "text").stdout
    assert "far-fetched" not in lint(tmp_path, "--format", "text").stdout


def test_a_sum_cannot_magnify_an_underflow(tmp_path):
    _, sites = check(tmp_path, "x = x + vFloat(dst_reg[32]) + vFloat(dst_reg[64]);")
    assert "intermediate-underflow" not in sites
    assert sites["intermediate-overflow"].verdict == "refuted"


@pytest.mark.parametrize(
    ("test", "other_limit", "verdict"),
    [
        ("mode >= 0", "200.0f", "proved"),
        ("mode >= 0", "1e9f", "unproven"),
        ("mode * 3 != 1500", "200.0f", "unproven"),  # No argument that is tried takes the other branch.
    ],
)
def test_a_proof_covers_both_sides_of_a_branch_on_an_argument(tmp_path, test, other_limit, verdict):
    body = f"if ({test}) {{ x = min(abs(x), 100.0f); }} else {{ x = min(abs(x), {other_limit}); }}\n{ROUNDED}"
    _, sites = check(tmp_path, body, "float mode" if ">=" in test else "int mode")
    assert sites["unclamped-rounding"].verdict == verdict


def test_an_argument_that_counts_turns_leaves_a_site_unproven(tmp_path):
    body = f"x = min(abs(x), 2.0f); for (int n = 0; n < (power & 63); ++n) {{ x *= 2.0f; }} x += power;\n{ROUNDED}"
    assert check(tmp_path, body, "int power")[1]["unclamped-rounding"].verdict != "proved"


@pytest.mark.parametrize(("mended", "verdict"), [("2147483648.0f", "proved"), ("1.0f", "refuted")])
def test_a_conversion_that_is_mended_before_another_operand_joins_in(tmp_path, mended, verdict):
    body = f"""vInt i = dst_reg[32].mode<DataLayout::I32>();
    vFloat size = convert<vFloat>(abs(i), RoundMode::Nearest);
    v_if (size < 0.0f) {{ size = {mended}; }} v_endif;
    x *= size;"""
    assert check(tmp_path, body)[1]["int-min"].verdict == verdict


@pytest.mark.parametrize(("limit", "is_proved"), [("4.0f", True), ("1e30f", False)])
def test_an_overflow_that_a_test_on_other_bits_overwrites(tmp_path, limit, is_proved):
    body = f"vInt e = exexp(x * x); v_if (abs(x) > {limit}) {{ e = 0; }} v_endif; x = setexp(vFloat(1.0f), e & 63);"
    assert (check(tmp_path, body)[1]["intermediate-overflow"].verdict == "proved") == is_proved


@pytest.mark.parametrize(("added", "verdict"), [("spare", "proved"), ("limit", "unproven")])
def test_a_macro_that_only_adds_unused_functions_does_not_matter(tmp_path, added, verdict):
    helpers = f"#ifdef EXTRA\ninline vFloat {added}(vFloat x, int = 0) {{ return x; }}\n#endif\n"
    write(tmp_path, {"helpers.h": f"{HEAD}{helpers}inline vFloat limit(vFloat x) {{ return min(abs(x), 9.0f); }}\n"})
    _, sites = check(tmp_path, f"x = limit(x);\n{ROUNDED}", above='#include "helpers.h"')
    assert sites["unclamped-rounding"].verdict == verdict
