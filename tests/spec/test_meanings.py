"""A program's formula may leave the float range in a call whose own result is right."""

import pytest

from tests.compute_programs import check_program, section, write_program

pytestmark = pytest.mark.slow

# Within 7%, and with no arithmetic that leaves the range.
CALLS = """
using namespace sfpi;
inline void %s(uint32_t tile) {
    FOR_EACH_ROW {
        vFloat x = AT(tile), y = 0.0f;
        v_if (x >= 127.0f) { y = as<vFloat>(vUInt(0x7f800000)); }
        v_elseif (x > -125.0f) {
            vFloat whole = x + 12582912.0f, rest = x - (whole - 12582912.0f);
            y = setexp(vConst1, as<vInt>(whole) - 0x4b400000 + 127) * (rest * 0.7f + 1.03f);
        } v_endif;
        AT(tile) = y;
    }
}
inline void recip_tile(uint32_t tile) { FOR_EACH_ROW { AT(tile) = approx_recip(vFloat(AT(tile))); } }
inline void add_one(uint32_t tile) { FOR_EACH_ROW { AT(tile) = vFloat(AT(tile)) + 1.0f; } }
inline void mul(uint32_t a, uint32_t b) { FOR_EACH_ROW { AT(a) = vFloat(AT(a)) * vFloat(AT(b)); } }
"""
RATIO = "add_one(1); recip_tile(1); mul(0, 1);"


def find_overflows(folder, work, name="exp2_tile"):
    path = write_program(folder, section(work.replace("exp2_tile", name)), CALLS % name)
    entry, found = check_program(path)
    assert entry.status == "analysed"
    return [line for rule, line in found if rule == "intermediate-overflow"]


@pytest.mark.parametrize("second", ["copy_dest_values(0, 1);", "copy_tile(0, 0, 1); exp2_tile(1);"])
def test_a_ratio_of_exponentials_overflows(tmp_path, second):
    assert len(find_overflows(tmp_path, f"copy_tile(0, 0, 0); exp2_tile(0); {second} {RATIO}")) == 1


@pytest.mark.parametrize("rest", ["add_one(0); recip_tile(0);", "copy_tile(1, 0, 1); mul(0, 1);"])
def test_an_overflow_that_loses_no_moderate_result_is_no_finding(tmp_path, rest):
    assert find_overflows(tmp_path, f"copy_tile(0, 0, 0); exp2_tile(0); {rest}") == []


def test_a_name_counts_only_if_the_results_bear_it_out(tmp_path):
    work = f"copy_tile(0, 0, 0); exp2_tile(0); copy_dest_values(0, 1); {RATIO}"
    assert find_overflows(tmp_path, work, name="cosh_tile") == []
