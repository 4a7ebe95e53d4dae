"""What keeps equal graphs from being called equivalent, and who is blamed for a difference."""

from dataclasses import replace

import pytest

from sfpu_lint.compare.copies import Copy
from sfpu_lint.compare.divergence import Divergence
from sfpu_lint.compare.pairs import compare_copies
from sfpu_lint.engine.copies import check_architectures
from sfpu_lint.frontend.options import Options
from sfpu_lint.hardware.lanes import words
from sfpu_lint.hardware.words import from_float
from sfpu_lint.spec.subject import Subject
from sfpu_lint.workers.single_kernel import load_with_source
from tests.kernels import CLAMP, HEAD, decay

GUESS = "the table is taken to hold ones"
LOOP = "void k() {{ for (int i = 0; i < {rows}; ++i) {{ dst_reg[{at}] = dst_reg[0] * {factor}f; dst_reg++; }} }}"


@pytest.fixture
def copy_of(tmp_path):
    def load(code, call="k()", **changes):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.h"
        path.write_text(HEAD + code)
        kernels, _ = load_with_source(str(path), call, "", True, Options(archs=("blackhole",)), paired=False)
        return Copy(kernels[0].span, "blackhole", subjects=[Subject(replace(kernel, **changes)) for kernel in kernels])

    return load


def loop(rows=8, at=0, factor=3.0):
    return LOOP.format(rows=rows, at=at, factor=factor)


def conclusion(first, second):
    return compare_copies("k", first, second, lambda _: []).conclusion


@pytest.mark.parametrize(
    ("other", "verdict", "reason"),
    [
        (loop(), "equivalent", ""),
        (loop(rows=1), "diverges", "on seeded tiles, line 0, column 1 of tile 0"),
        (loop(at=32), "diverges", "on seeded tiles, line 0, column 0 of tile 0"),
        (loop(rows=1, factor=5.0), "diverges", ""),
    ],
)
def test_rows_written(copy_of, other, verdict, reason):
    found, why = conclusion(copy_of(loop()), copy_of(other))
    assert (found, (why or "").partition(" gets")[0]) == (verdict, reason)


def test_another_output_tile_by_argument_is_neither_a_proof_nor_a_gap(copy_of):
    code = "void k(unsigned out) { dst_reg[32 * out] = dst_reg[0] * 3.0f; }"
    assert conclusion(copy_of(code, "k(0)"), copy_of(code, "k(2)"))[0] == "no-difference-found"


def test_equal_graphs_prove_nothing_on_a_guess(copy_of):
    assert conclusion(copy_of(loop()), copy_of(loop(), assumptions=(GUESS,))) == ("no-difference-found", GUESS)


def test_no_copy_is_blamed_without_being_handed_a_fault(copy_of):
    pair = compare_copies("k", copy_of(decay("k")), copy_of(decay("k", CLAMP)), lambda _: [])
    assert [found.wrong for found in pair.divergences] == [None]


@pytest.mark.parametrize("guessed", [None, "faulty", "sound"])
def test_a_guess_about_either_copy_keeps_a_divergence_from_being_an_error(copy_of, guessed):
    faulty, sound = (
        copy_of(code, assumptions=(GUESS,) * (side == guessed))
        for side, code in (("faulty", decay("k")), ("sound", decay("k", CLAMP)))
    )
    finding, *_ = check_architectures("k", [faulty, sound], ["arch-divergence"]).findings
    assert finding.span.path == faulty.span.path
    assert (finding.severity, finding.assumptions) == (("warning", (GUESS,)) if guessed else ("error", ()))


@pytest.mark.parametrize("order", [1, -1])
def test_a_copy_that_ignores_an_operand_diverges(copy_of, order):
    both = "void k() { vFloat x = dst_reg[0], y = dst_reg[32]; dst_reg[0] = x * y; }"
    copies = [copy_of(both), copy_of(both.replace("x * y", "x * x"))][::order]
    report = check_architectures("k", copies, ["arch-divergence"])
    assert [comparison.verdict for comparison in report.comparisons] == ["diverges"]
    assert [len(finding.witness.inputs) for finding in report.findings] == [2]


PIECES = """void k() {{
    vFloat x = dst_reg[0], y = 0.0f;
    v_if (x < {split}f) {{
        y = {below};
    }} v_else {{
        y = x * {slope}f + 1.0f;
    }} v_endif;
    dst_reg[0] = y;
}}"""


@pytest.mark.parametrize(
    ("below", "other", "blamed"),
    [
        ("x * x", {"split": 3.0, "slope": 5.0}, "y = x * 7.0f"),
        ("x * x", {"split": -3e38, "slope": 5.0}, "v_if"),
        ("x", {"split": -3e38, "slope": 5.0}, "y = x * 7.0f"),
    ],
    ids=["same pieces", "other pieces", "a mere guard"],
)
def test_copies_part_at_a_split_that_only_one_has(copy_of, below, other, blamed):
    code = PIECES.format(split=3.0, below=below, slope=7.0)
    ours, theirs = copy_of(code), copy_of(PIECES.format(below=below, **other))
    divergence = Divergence(ours.subjects[0], theirs.subjects[0], {0: words(from_float(10.0))})
    (line, *_), _ = divergence.parting(divergence.first, divergence.counterexamples(divergence.first))
    assert blamed in (HEAD + code).splitlines()[line.line - 1]


SCAN = """void k() {{
    for (int i = 0; i < 4; ++i) TT_SFPLOAD(i, 3, 7, 4 * i);
    TTI_SFPTRANSP(0, 0, 0, 0);
    {}
    TTI_SFPTRANSP(0, 0, 0, 0);
    for (int i = 0; i < 4; ++i) TT_SFPSTORE(i, 3, 7, 4 * i);
    for (int row = 8; row < 32; ++row) dst_reg[row] = dst_reg[row] + dst_reg[row - 1];
}}"""
IN_TURN = "TTI_SFPADD(10, 0, 1, 1, 0); TTI_SFPADD(10, 1, 2, 2, 0); TTI_SFPADD(10, 2, 3, 3, 0);"


@pytest.mark.parametrize(
    ("other", "verdict"),
    [
        ("for (int i = 0; i < 3; ++i) TT_SFPADD(10, i + 1, i, i + 1, 0);", "equivalent"),
        (
            "TTI_SFPADD(10, 2, 3, 3, 0); TTI_SFPADD(10, 0, 1, 1, 0); TTI_SFPADD(10, 1, 2, 2, 0);"
            "TTI_SFPADD(10, 1, 3, 3, 0);",
            "rounding-only",
        ),
        (IN_TURN.replace("(10, 2, 3", "(10, 1, 3"), "diverges"),
    ],
)
def test_scans_are_compared_on_whole_tiles(copy_of, other, verdict):
    assert conclusion(copy_of(SCAN.format(IN_TURN)), copy_of(SCAN.format(other)))[0] == verdict


@pytest.mark.parametrize(
    ("ending", "state"),
    [
        ("TTI_SFPSETCC(0, 0, 0, 8);", "the lane flags"),
        ("TTI_SFPLOADI(0, 0, 0); TTI_SFPCONFIG(0, 11, 0);", "LREG11"),
        ("TTI_SFPCONFIG(0x100, 15, 1);", "LaneConfig"),
    ],
)
def test_the_state_that_is_left_counts(copy_of, ending, state):
    code = "void k() {{ for (int row = 0; row < 32; ++row) dst_reg[row] = dst_reg[row] * 3.0f; {} }}".format
    verdict, reason = conclusion(copy_of(code("")), copy_of(code(ending)))
    assert (verdict, reason) == ("diverges", f"they leave {state} in different states")
