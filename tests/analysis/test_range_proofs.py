"""Where underflow or overflow is proved harmless, an unbounded exponent changes no result."""

import numpy as np
import pytest

from sfpu_lint.analysis.evaluate import evaluate
from sfpu_lint.analysis.preconditions import FINITE
from sfpu_lint.analysis.proofs import Domain, prove
from sfpu_lint.analysis.range_proofs import range_goal
from sfpu_lint.analysis.wide import widen
from sfpu_lint.hardware.lanes import exponent, reals
from sfpu_lint.hardware.words import from_float
from sfpu_lint.ir import Builder, Graph, Op
from sfpu_lint.ir.target import ARCHS, Target

CONSTANTS = (0, 1, -1, 0.5, 3, -88, 1e-10, 1e10, 1e-20, -1e20, 1e-35, 1e35)
OPERATIONS = (Op.FADD, Op.FMUL, Op.FMUL, Op.FMAD, Op.FMAD, Op.MIN, Op.MAX, Op.ABS, Op.COPYSGN, Op.SELECT, Op.RECIP)
GRAPHS = 60


def random_graph(random, target, operands):
    build = Builder()
    values = [build.node(Op.INPUT, attr=tile) for tile in range(operands)]

    def operand():
        is_value = random.random() < 0.5
        return values[random.integers(len(values))] if is_value else build.const(from_float(random.choice(CONSTANTS)))

    for op in random.choice(OPERATIONS if target.arch == "blackhole" else OPERATIONS[:-1], random.integers(2, 7)):
        if op is Op.SELECT:
            test = build.node(Op.FCMP, values[random.integers(len(values))], operand(), attr="<")
            tested = build.node(Op.FMUL, test.args[0], values[-1]) if random.random() < 0.5 else values[-1]
            values.append(build.select(test, tested, operand()))
        else:
            others = {Op.ABS: 0, Op.RECIP: 0, Op.FMAD: 2}.get(op, 1)
            values.append(build.node(op, values[-1], *(operand() for _ in range(others))))
    return Graph(values[-1])


@np.errstate(all="ignore")
def find_spoiled(graph, target, inputs, direction):
    """The lanes that leave the range in this direction only, and so lose 1% of a result that is well inside it."""
    actual, wide = reals(evaluate(graph, target, inputs)[graph.output]), widen(graph, target, inputs)
    right = reals(wide.values[graph.output])
    is_spoiled = np.isfinite(right) & ~(np.abs(actual - right) <= np.maximum(0.01 * np.abs(right), 2.0**-120))
    for escape in wide.escapes.values():
        is_spoiled &= ~(escape.over if direction == "under" else escape.under)
    return is_spoiled


@pytest.mark.slow
@pytest.mark.parametrize("direction", ["under", "over"])
@pytest.mark.parametrize("arch", ARCHS[:2])
def test_no_input_contradicts_a_proof(arch, direction):
    random, target, outcomes = np.random.default_rng(3), Target(arch, (7, 89)), []
    words = random.integers(0, 1 << 32, (2, 20000), dtype=np.uint32)
    inputs = dict(enumerate(words[:, (exponent(words) - 1 < 254).all(axis=0)]))
    for index in range(GRAPHS):
        graph = random_graph(random, target, 1 + index % 2)
        is_proved = prove(range_goal(graph, target, direction), target, Domain(dict.fromkeys(inputs, FINITE)))
        outcomes.append((is_proved, find_spoiled(graph, target, inputs, direction).any()))
    assert [index for index, outcome in enumerate(outcomes) if all(outcome)] == []
    assert outcomes.count((True, False)) >= GRAPHS // 3
    assert (False, True) in outcomes


def test_a_flushed_reciprocal_that_ends_in_nan_is_not_proved_harmless():
    build, target = Builder(), Target("blackhole", (7, 89))
    twice = build.node(Op.RECIP, build.node(Op.RECIP, build.node(Op.INPUT, attr=0)))
    graph = Graph(build.node(Op.FMUL, twice, build.const(0)))
    assert not prove(range_goal(graph, target, "under"), target, Domain({0: FINITE}))
