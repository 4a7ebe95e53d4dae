"""The specifications are well formed, and say what the standards say."""

import math

import numpy as np
import pytest

from sfpu_lint.errors import SfpuLintError
from sfpu_lint.hardware.formats import parse
from sfpu_lint.hardware.lanes import words
from sfpu_lint.spec import catalog, formulas
from sfpu_lint.spec.reference import fit_reference
from sfpu_lint.spec.specification import validate_specification
from sfpu_lint.spec.verdicts import GROSS, Excuse, Tolerance, excuses, judge_results, ulps

SHIPPED = catalog.shipped_specifications()


def reference(name, format="fp32"):
    spec = SHIPPED[name]
    *reads, writes = (format if kind == "float" else kind for kind in (*spec.operand_kinds, spec.result_kind))
    return fit_reference(spec, next(iter(spec.ordinary), ()), dict(enumerate(reads)), writes)


def lane(text):
    return {tile: words(parse(value)) for tile, value in enumerate(text.split(","))}


def test_there_are_tables_for_many_operations():
    assert sum(bool(validate_specification(spec).special and spec.api) for spec in SHIPPED.values()) >= 100


@pytest.mark.parametrize("name", [name for name, spec in SHIPPED.items() if spec.special])
def test_a_table_agrees_with_its_formula(name):
    """The table comes from the standard and the formula from numpy or scipy, so each checks the other."""
    it = reference(name)
    for cell in it.spec.special:
        (value,) = np.atleast_1d(formulas.value_of(it.spec.reference, it.variables(lane(cell))))
        ((_, allowed),) = it.cells_in(lane(cell))
        assert not allowed or np.isclose(allowed, value, rtol=1e-12, atol=0, equal_nan=True).any(), (cell, value)


@pytest.mark.parametrize("name", sorted(set(SHIPPED) & set(dir(math)) - {"gcd", "lcm", "isclose", "remainder"}))
def test_a_reference_agrees_with_the_c_library(name):
    it = reference(name)
    for text in ("0.375,2.5", "1.75,0.5") if name != "acosh" else ("1.75",):
        inputs = {tile: x for tile, x in lane(text).items() if tile < len(it.formats)}
        operands = [float(x.view(np.float32)[0]) for x in inputs.values()]
        if name not in ("asin", "acos", "atanh") or operands[0] < 1:
            assert it.exact(inputs)[0] == pytest.approx(float(getattr(math, name)(*operands)), rel=1e-12)


@pytest.mark.parametrize(
    ("name", "format", "inputs", "output", "verdict"),
    [
        ("exp", "fp32", "1", "2.72", None),
        ("exp", "fp32", "1", "2.9", Excuse.MILD),
        ("exp", "fp32", "1", "-2.7182817", Excuse.NONE),
        ("exp", "fp32", "89", "inf", None),
        ("exp", "fp32", "89", "3e38", Excuse.OVERFLOW),
        ("exp", "fp32", "-90", "0", None),
        ("reciprocal", "fp32", "0", "1.7e38", Excuse.NONE),
        ("reciprocal", "fp32", "1e-40", "0", None),
        ("sqrt", "fp32", "-0", "nan", Excuse.NEGATIVE_ZERO),
        ("sqrt", "fp32", "-0", "0", None),
        ("sqrt", "bf16", "-0", "inf", None),
        ("sqrt", "fp32", "-1", "0", Excuse.INVALID),
        ("sqrt", "bf16", "-1", "inf", None),
        ("tanh", "fp32", "nan", "1", Excuse.NAN),
        ("tanh", "fp32", "nan", "0xff800001", None),
        ("gelu", "fp32", "-inf", "nan", None),
        ("gelu", "fp32", "-inf", "0", None),
        ("gelu", "fp32", "-inf", "-inf", Excuse.NONE),
        ("softplus", "fp32", "-5.5", "0", Excuse.MILD),
        ("softplus", "fp32", "-3", "0", Excuse.NONE),
        ("silu", "fp32", "-88", "0", None),
        ("digamma", "fp32", "1.4616", "0.0001", None),
        ("log", "fp32", "1.0001", "0.0002", Excuse.NONE),
        ("hardsigmoid", "fp32", "-2.9999998", "0", None),
        ("sin", "fp32", "2e6", "2", Excuse.TOLERATED),
        ("tan", "fp32", "1.5707964", "1e7", Excuse.NONE),
        ("floor", "fp32", "100000.5", "100001", Excuse.NONE),
        ("fmod", "fp32", "1.5,0.1", "0", None),
        ("polygamma", "fp32", "-2.5", "0", None),
    ],
)
def test_verdicts_follow_the_severity_policy(name, format, inputs, output, verdict):
    it, result = reference(name, format), words(parse(output))
    (wrong,) = judge_results(it, lane(inputs), result, Tolerance(GROSS)).wrong
    assert (excuses(it, lane(inputs), result)[0] if wrong else None) == verdict


def test_ulps_count_steps_of_the_format():
    output, expected = (words(*map(parse, it.split())) for it in ("1.0000002 inf nan 1e-39 0", "1 3e38 -nan 0 nan"))
    assert ulps(output, expected, "fp32").tolist() == [2, math.inf, 0, 0, math.inf]
    assert ulps(words(0x3F830000), words(0x3F800000), "bf16").tolist() == [3]


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ({"reference": "__import__('os')"}, "unknown function"),
        ({"reference": "x.real"}, "not allowed"),
        ({"reference": "[x for x in x]"}, "not allowed"),
        ({"reference": "'text'"}, "not allowed"),
        ({"reference": "exp(x, x)"}, "takes 1"),
        ({"reference": "y"}, "unknown name 'y'"),
        ({"reference": "x +"}, "not a formula"),
        ({"reference": "-" * 600 + "x"}, "longer than"),
        ({"reference": "x", "referense": 1}, "unknown field `referense`"),
        ({"reference": "x", "parameters": ["a"]}, "`ordinary`"),
        ({"reference": "x", "special": {"1, 2": "0"}}, "needs 1 operand"),
        ({"reference": "x", "domain": {"x": [2, 1]}}, "least and greatest"),
        ({"reference": "x", "torch": "load(open('f'))"}, "is not a function's name"),
        ({"reference": "x", "ttnn": "exp\nimport os"}, "not a formula"),
        ({"like": "sofplus"}, "did you mean 'softplus'"),
    ],
)
def test_a_bad_specification_is_refused(table, complaint):
    with pytest.raises(SfpuLintError, match=complaint):
        catalog.catalog({"mine": table})


def test_a_user_changes_just_the_keys_that_they_give():
    spec = catalog.look_up("i0", {"i0": {"domain": {"x": [-math.inf, 10]}}})
    assert (spec.domain, spec.reference) == ({"x": (-math.inf, 10)}, "i0(x)")
    assert not SHIPPED["i0"].domain


def test_huge_powers_are_floats_and_take_no_time():
    assert formulas.value_of("9 ** 9 ** 9 ** 9", {}) == math.inf


@pytest.mark.parametrize("table", catalog.CALL_TABLES)
def test_the_vendors_calls_name_shipped_operations(table):
    assert set() < set(catalog.further_calls(table)) <= set(SHIPPED)
