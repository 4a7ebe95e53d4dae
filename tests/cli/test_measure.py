"""`measure`, and the budgets that `check` holds kernels to."""

import numpy as np
import pytest

from tests.kernels import HEAD, found, write

pytestmark = pytest.mark.slow
SQUARE = "// sfpu-lint: operation square\n// sfpu-lint: assume in0 in [1, 1000]\n"
LOSSY = "vFloat p = (x + 32.0f) * (x - 32.0f); dst_reg[0] = p + 1024.0f;"


def kernel(body, comments="", head="inline void run()"):
    loop = f"for (int row = 0; row < 8; ++row) {{\nvFloat x = dst_reg[0];\n{body}\ndst_reg++;\n}}"
    return f"{HEAD}{comments}{head} {{\n{loop}\n}}\n"


@pytest.fixture
def run(lint, tmp_path):
    def run(command, source, *arguments, config=""):
        write(tmp_path, {"k.h": source, "sfpu-lint.toml": config})
        return lint(command, "k.h", "--arch", "blackhole", "-j1", *arguments, cwd=tmp_path)

    return run


def test_the_worst_input_gives_the_error_that_is_stated(run):
    (row,) = run("measure", kernel(LOSSY, SQUARE)).data["measurements"]
    (result,) = run("eval", kernel(LOSSY, SQUARE), "--call", "run", "--input", *row["worst_inputs"]).data["results"]
    x, y = np.array([int(row["worst_inputs"][0], 16), int(result["output"], 16)], np.uint32).view(np.float32)
    assert row["max_ulp"] == pytest.approx(abs(float(y) - float(x) ** 2) / np.spacing(x * x))
    assert (row["exhaustive"], row["estimated"], row["operation"]) == (False, True, "square")
    assert sum(line["cycles"] for line in row["lines"]) == row["cycles_per_row"]


@pytest.mark.parametrize(
    ("store", "least", "most"), [("x * x", 0.9, 1), ("convert<vFloat16b>(x * x, RoundMode::Nearest)", 0.45, 0.5)]
)
def test_a_16_bit_dst_is_tried_whole(run, store, least, most):
    done = run("measure", kernel(f"dst_reg[0] = {store};", SQUARE), "--call", "run", "--dst", "bf16")
    (row,) = done.data["measurements"]
    assert row["exhaustive"]
    assert least < row["max_ulp"] <= most


def test_a_kernel_without_an_operation_has_only_a_cost(run):
    (row,) = run("measure", kernel("dst_reg[0] = abs(x);")).data["measurements"]
    assert (row["max_ulp"], row["worst_inputs"], row["cycles_per_row"]) == (None, None, 4)
    text = run("measure", kernel("dst_reg[0] = abs(x);"), "--lines", "--format", "text").stdout
    assert "bound to no operation" in text
    assert "2  k.h:7  dst_reg[0] = abs(x);" in text


def test_a_lost_result_is_named_and_not_ranked(run):
    source = kernel("vFloat y = x * x; v_if (x >= 512.0f) { y = 0.0f; } v_endif; dst_reg[0] = y;", SQUARE)
    (row,) = run("measure", source).data["measurements"]
    assert row["max_ulp"] < 1
    assert int(row["lost_inputs"][0], 16) >= 0x44000000


def test_nothing_to_measure_is_a_failure(run):
    done = run("measure", "int x;")
    assert (done.returncode, done.stderr.strip()) == (2, "sfpu-lint: k.h: no kernel found")


@pytest.mark.parametrize(
    ("comment", "config", "rules"),
    [
        ("", "[budget.run]\naccuracy = 2\ncycles = 3", {"over-error-budget", "over-cycle-budget"}),
        ("", "[budget.'*']\naccuracy = 2\ncycles = 3\n[budget.'ru*']\ncycles = 30", {"over-error-budget"}),
        ("// sfpu-lint: accuracy 2000 ULP, for speed\n", "[budget.run]\naccuracy = 2", set()),
        (
            "/* sfpu-lint: cycles 3.5 per row */\n",
            "[budget.other]\naccuracy = 2",
            {"over-cycle-budget", "short-product"},
        ),
    ],
)
def test_where_a_budget_comes_from(run, comment, config, rules):
    done = run("check", kernel(LOSSY, SQUARE + comment), config=config)
    assert {rule for rule, _, _ in found(done)} == rules
    assert done.returncode == bool(rules)


@pytest.mark.parametrize("comment", ["accuracy 2", "accuracy -1 ulp", "cycles many", "cycles 1.2.3"])
def test_a_malformed_budget_fails_the_run(run, comment):
    done = run("check", kernel("dst_reg[0] = x;", f"// sfpu-lint: {comment}\n"))
    assert done.returncode == 2
    assert "k.h:4: in this sfpu-lint comment" in done.stderr


def test_a_budget_excuses_a_gross_error_within_it(run):
    body = "dst_reg[0] = x * x * 1.05f;"
    assert [rule for rule, _, _ in found(run("check", kernel(body, SQUARE)))] == ["reference-mismatch"]
    assert not found(run("check", kernel(body, SQUARE + "// sfpu-lint: accuracy 1e6 ulp\n")))


def test_approximate_mode_is_not_held_to_the_accurate_modes_budget(run):
    body = f"if constexpr (APPROXIMATION_MODE) {{ {LOSSY} }} else {{ dst_reg[0] = x * x; }}"
    head = "template <bool APPROXIMATION_MODE> inline void run()"
    assert not found(run("check", kernel(body, SQUARE + "// sfpu-lint: accuracy 2 ulp\n", head)))


def test_a_band_far_worse_than_the_rest_needs_no_budget(run):
    comments = "// sfpu-lint: operation square\n// sfpu-lint: assume in0 in [0.01, 1e6]\n"
    body = "vFloat y = x * x; v_if (x > 100.0f) { y = y * 1.001f; } v_endif; dst_reg[0] = y;"
    (finding,) = run("check", kernel(body, comments)).data["findings"]
    assert (finding["rule"], finding["severity"]) == ("reference-mismatch", "warning")
    assert finding["witness"]["band"]["from"] == "0x42c80001"
