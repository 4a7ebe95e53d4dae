"""A formula may leave the float range in a call whose own result is right."""

import pytest

from tests.compute_programs import check_program, section, write_program
from tests.kernels import HEAD, write

pytestmark = pytest.mark.slow

# 2^x within 7%, with no arithmetic that leaves the range.
HELPER = """
inline vFloat grow(vFloat x) {
    vFloat y = 0.0f;
    v_if (x >= 127.0f) { y = as<vFloat>(vUInt(0x7f800000)); }
    v_elseif (x > -125.0f) {
        vFloat whole = x + 12582912.0f, rest = x - (whole - 12582912.0f);
        y = setexp(vConst1, as<vInt>(whole) - 0x4b400000 + 127) * (rest * 0.7f + 1.03f);
    } v_endif;
    return y;
}
"""
CALLS = """
inline void %s(uint32_t tile) { FOR_EACH_ROW { AT(tile) = grow(AT(tile)); } }
inline void recip_tile(uint32_t tile) { FOR_EACH_ROW { AT(tile) = approx_recip(vFloat(AT(tile))); } }
inline void add_one(uint32_t tile) { FOR_EACH_ROW { AT(tile) = vFloat(AT(tile)) + 1.0f; } }
inline void mul(uint32_t a, uint32_t b) { FOR_EACH_ROW { AT(a) = vFloat(AT(a)) * vFloat(AT(b)); } }
"""
RATIO = "add_one(1); recip_tile(1); mul(0, 1);"


def find_overflows(folder, work, name="exp2_tile"):
    path = write_program(
        folder, section(work.replace("exp2_tile", name)), f"using namespace sfpi;{HELPER}{CALLS % name}"
    )
    entry, found = check_program(path)
    assert entry.status == "analysed"
    return [line for rule, line in found if rule == "intermediate-overflow"]


@pytest.mark.parametrize("second", ["copy_dest_values(0, 1);", "copy_tile(0, 0, 1); exp2_tile(1);"])
def test_a_ratio_of_exponentials_overflows(tmp_path, second):
    assert len(find_overflows(tmp_path, f"copy_tile(0, 0, 0); exp2_tile(0); {second} {RATIO}")) == 1


@pytest.mark.parametrize("rest", ["add_one(0); recip_tile(0);", "copy_tile(1, 0, 1); mul(0, 1);"])
def test_an_overflow_that_loses_no_moderate_result_is_no_finding(tmp_path, rest):
    assert find_overflows(tmp_path, f"copy_tile(0, 0, 0); exp2_tile(0); {rest}") == []


@pytest.mark.parametrize(("name", "count"), [("cosh_tile", 0), ("own_tile", 1)])
def test_a_call_is_known_by_its_results(tmp_path, name, count):
    work = f"copy_tile(0, 0, 0); exp2_tile(0); copy_dest_values(0, 1); {RATIO}"
    assert len(find_overflows(tmp_path, work, name)) == count


@pytest.mark.parametrize(
    ("result", "is_faulty"), [("e * approx_recip(e + 1.0f)", True), ("approx_recip(e + 1.0f)", False)]
)
def test_a_kernel_s_helper_is_known_by_its_results(lint, tmp_path, result, is_faulty):
    text = f"{HEAD}{HELPER}inline void squash() {{\nvFloat e = grow(dst_reg[0]);\ndst_reg[0] = {result};\n}}\n"
    done = lint(write(tmp_path, {"blackhole/k.h": text}), "--select", "intermediate-overflow")
    lines = [text.splitlines()[finding["line"] - 1] for finding in done.data["findings"]]
    assert lines == ["vFloat e = grow(dst_reg[0]);"] * is_faulty


def test_a_gate_is_not_at_fault_for_a_huge_factor(lint, tmp_path):
    gate = "dst_reg[0] = approx_recip(grow(dst_reg[0]) + 1.0f) * dst_reg[32];"
    done = lint(write(tmp_path, {"blackhole/k.h": f"{HEAD}{HELPER}inline void gate() {{ {gate} }}\n"}))
    assert [finding for finding in done.data["findings"] if finding["severity"] != "note"] == []
