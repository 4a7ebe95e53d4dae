"""Every reference in the catalog, in float64, against the same formula in mpmath."""

import ast
import operator

import mpmath
import numpy as np
import pytest

from sfpu_lint.hardware.lanes import nearest_words
from sfpu_lint.spec.catalog import shipped_specifications
from sfpu_lint.spec.formulas import parse_formula, value_of
from sfpu_lint.spec.reference import Reference, decode, encode, spacing

mp = mpmath.mp.clone()
mp.prec = 600  # x - tanh(x) at the least float loses 250 bits
ALLOWED_ULPS = 0.01  # of fp32
# The few floats next to a root have results so small that float64 rounding of the terms shows.
AT_ROOT = 2.0**-49
# Definitions whose formula in the catalog is a rearrangement that avoids cancellation.
TEXTBOOK = {"tanhshrink": "x - tanh(x)"}


def log_add(x, y, base):
    return max(x, y) + mp.log1p(mp.power(base, -min(abs(x - y), 10**6))) / mp.log(base)


def ndtr(x):
    return mp.ncdf(x) if abs(x) < 1e5 else mp.mpf(x > 0)


FUNCTIONS = {
    "abs": abs,
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "clip": lambda x, low, high: min(max(x, low), high),
    "copysign": lambda x, y: abs(x) * mp.sign(y),
    "erfc": lambda x: 2 * ndtr(-x * mp.sqrt(2)),
    "erfcx": lambda x: mp.erfc(x) * mp.exp(x * x),
    "exp2": lambda x: mp.power(2, x),
    "expit": lambda x: 1 / (1 + mp.exp(-x)),
    "fmod": lambda x, y: mp.sign(x) * mp.fmod(abs(x), abs(y)),
    "gammaln": lambda x: mp.re(mp.loggamma(x)),
    "i0": lambda x: mp.besseli(0, x),
    "i1": lambda x: mp.besseli(1, x),
    "log2": lambda x: mp.log(x, 2),
    "log_expit": lambda x: -log_add(-x, 0, mp.e),
    "logaddexp": lambda x, y: log_add(x, y, mp.e),
    "logaddexp2": lambda x, y: log_add(x, y, 2),
    "logit": lambda x: mp.log(x / (1 - x)),
    "maximum": max,
    "minimum": min,
    "ndtr": ndtr,
    "remainder": mp.fmod,
    "rint": mp.nint,
    "signbit": lambda x: x < 0,
    "trunc": lambda x: mp.sign(x) * mp.floor(abs(x)),
    "xlog1py": lambda x, y: x * mp.log1p(y),
    "xlogy": lambda x, y: x * mp.log(y),
}
OPERATORS = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv},
    **{ast.Pow: mp.power, ast.USub: operator.neg, ast.UAdd: operator.pos, ast.Not: operator.not_},
    **{ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge},
    **{ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.And: all, ast.Or: any},
}


def evaluate(node, names):
    match node:
        case ast.Constant(number):
            return mp.mpf(repr(number))
        case ast.Name(name):
            return names[name] if name in names else +getattr(mp, name)
        case ast.Call(ast.Name(name), operands):
            return (FUNCTIONS.get(name) or getattr(mp, name))(*(evaluate(part, names) for part in operands))
        case ast.BinOp(left, sign, right):
            return OPERATORS[type(sign)](evaluate(left, names), evaluate(right, names))
        case ast.UnaryOp(sign, operand):
            return OPERATORS[type(sign)](evaluate(operand, names))
        case ast.BoolOp(connective, operands):
            return OPERATORS[type(connective)](evaluate(part, names) for part in operands)
        case ast.Compare(left, relations, others):
            values = [evaluate(part, names) for part in (left, *others)]
            return all(OPERATORS[type(relation)](*values[i : i + 2]) for i, relation in enumerate(relations))
        case ast.IfExp(test, then, otherwise):
            return evaluate(then if evaluate(test, names) else otherwise, names)
    raise AssertionError(ast.dump(node))


def list_inputs(reference):
    """Tiny, everyday and huge values, tails, and the floats next to each root of the first operand."""
    random, spec = np.random.default_rng(0), reference.spec
    sizes = np.concatenate([np.exp2(np.arange(-125, 127, 9.0)), np.exp2(np.arange(-14, 7, 0.5))])
    values = nearest_words(np.concatenate([sizes, -sizes]) * random.uniform(1, 2, 2 * len(sizes)))
    columns = [values, *(random.permutation(values) for _ in spec.operands[1:])]
    rows = np.array(columns).T.tolist()
    for others in [[]] if len(columns) == 1 else [[-0.7, 0.3], [-0.05, 3.1], [1.3, -0.9]]:
        rest = nearest_words(np.array(others[: len(columns) - 1])).tolist()
        rows += [[word + step, *rest] for word in find_roots(reference, rest) for step in (-2, -1, 0, 1, 2, 99)]
    return reference.complete(dict(enumerate(np.array(rows, np.uint32).T)))


def find_roots(reference, rest):
    def is_negative(x):
        return reference.exact({0: x, **{tile: np.full_like(x, word) for tile, word in enumerate(rest, 1)}}) < 0

    grid = np.linspace(0.013, 7, 100)
    for side in (nearest_words(grid), nearest_words(-grid)):
        crossings = np.flatnonzero(np.diff(is_negative(side)))
        low, high = side[crossings], side[crossings + 1]
        for _ in range(30 * bool(len(low))):
            middle = low + (high - low) // 2
            is_below = is_negative(middle) == is_negative(low)
            low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
        yield from low.tolist()


def is_at_root(reference, inputs, lane):
    around = {tile: x[[lane, lane]] for tile, x in inputs.items()}
    around[0] = (around[0] + np.array([-100, 100])).astype(np.uint32)
    return np.sign(reference.exact(around)).prod() < 0


ROUNDED = [spec for spec in shipped_specifications().values() if spec.kinds == {"float"}]


@pytest.mark.slow
@pytest.mark.parametrize("spec", [spec for spec in ROUNDED if not spec.exact], ids=lambda spec: spec.name)
def test_reference_is_within_a_hundredth_of_an_ulp(spec):
    formula, tried = parse_formula(TEXTBOOK.get(spec.name, spec.reference)), 0
    for parameters in spec.ordinary or [()]:
        reference = Reference(spec, tuple(np.float32(parameters).tolist()), ("fp32",) * len(spec.operands), "fp32")
        inputs = list_inputs(reference)
        ours = value_of(spec.reference, reference.variables(inputs)) + np.zeros(len(inputs[0]))
        for lane in np.flatnonzero(reference.specified(inputs, ours) & ~np.isnan(ours)):
            operands = [decode(x, "fp32")[lane] for x in inputs.values()]
            names = dict(zip((*spec.operands, *spec.parameters), (*operands, *reference.parameters), strict=True))
            try:
                exact = mp.mpmathify(evaluate(formula, {name: mp.mpf(value) for name, value in names.items()}))
            except (ValueError, ZeroDivisionError):  # a pole
                assert not np.isfinite(ours[lane]), names
                continue
            if mp.im(exact) == 0 and 2.0**-126 < abs(exact) < 2.0**127:
                ulp = spacing(encode(np.array([float(exact)]), "fp32"), "fp32")[0]
                assert abs(ours[lane] - exact) <= max(
                    ALLOWED_ULPS * ulp, AT_ROOT * is_at_root(reference, inputs, lane)
                ), names
                tried += 1
    assert tried > 20
