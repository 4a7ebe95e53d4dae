"""What a program packs, and the faults on the way."""

import numpy as np
import pytest

import sfpu_lint
from tests.compute_programs import check_program, section, write_program

A, B = np.float32([1, -2, 0.75, 40]), np.float32([8, 3, -0.5, 0])
TRIPLE = "triple_tile_init(); triple_tile(0);"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        # The operands go by the buffers' numbers, and not by the order of their use.
        (section(f"copy_tile(5, 0, 0); copy_tile(2, 0, 1); {TRIPLE} add_binary_tile(0, 1, 2);", 2), A + 3 * B),
        (section("sub_tiles(1, 0, 0, 0, 0);"), B - A),
        # Two tiles of one buffer are two operands.
        (section("sub_tiles(0, 0, 0, 1, 0);"), A - B),
        (section("copy_tile(0, 0, 0); cb_pop_front(0, 1); copy_tile(0, 0, 1); add_binary_tile(0, 1, 0);"), A + B),
        # A buffer of the program's own carries a value from one section to the next.
        (section(f"copy_tile(0, 0, 0); {TRIPLE}", buffer=24) + section("sub_tiles(24, 1, 0, 0, 0);"), 3 * A - B),
    ],
)
def test_the_packed_formula(tmp_path, body, expected):
    assert sfpu_lint.load(write_program(tmp_path, body))(A, B).tolist() == expected.tolist()


def test_a_release_clears_dst(tmp_path):
    body = section("copy_tile(0, 0, 1);", 1, 17) + section(
        "copy_tile(1, 0, 0);\ntriple_tile_init(); triple_tile(1);", 1
    )
    _, found = check_program(write_program(tmp_path, body))
    assert found == [("unwritten-tile", "triple_tile_init(); triple_tile(1);")]


def test_a_sum_may_start_from_the_cleared_tile(tmp_path):
    path = write_program(tmp_path, section("copy_tile(0, 0, 1); add_binary_tile(0, 1, 0);"))
    assert check_program(path)[1] == []
    assert sfpu_lint.load(path)(A).tolist() == A.tolist()


def test_the_checks_go_on_after_a_reduction(tmp_path):
    body = section("reduce_tile(0); triple_tile_init(); halve_tile_init();\ntriple_tile(0);")
    entry, found = check_program(write_program(tmp_path, body))
    assert (entry.status, entry.reason) == ("partial", "a reduction is not modelled")
    assert found == [("wrong-init", "triple_tile(0);")]


@pytest.mark.parametrize(
    ("tile", "defines", "is_reported"),
    [
        (3, ("DST_ACCUM_MODE=1",), False),
        (4, ("DST_ACCUM_MODE=1",), True),
        (7, ("DST_ACCUM_MODE=0",), False),
        (8, ("DST_ACCUM_MODE=0",), True),
        (7, ("DST_ACCUM_MODE=1", "DST_SYNC_MODE=DstSync::SyncFull"), False),
    ],
)
def test_the_capacity_of_dst(tmp_path, tile, defines, is_reported):
    _, found = check_program(write_program(tmp_path, section(f"copy_tile(0, 0, {tile});", tile)), defines=defines)
    assert [rule for rule, _ in found] == ["tile-beyond-dst"] * is_reported


@pytest.mark.parametrize("event", ["acquire", "commit", "wait", "release"])
def test_each_step_of_the_protocol_is_needed(tmp_path, event):
    body = (section("copy_tile(0, 0, 0);") + "cb_pop_front(0, 1);").replace(f"tile_regs_{event}();", "")
    _, found = check_program(write_program(tmp_path, f"for (int n = 0; n < 4; ++n) {{ {body} }}"))
    assert [rule for rule, _ in found] == ["missing-sync"]


TABLE = """
inline void scale_tile_init() { sfpi::l_reg[sfpi::LRegs::LReg0] = sfpi::vFloat(5.0f); }
inline void shift_tile_init() { sfpi::l_reg[sfpi::LRegs::LReg0] = sfpi::vFloat(7.0f); }
inline void scale_tile(uint32_t tile) {
    sfpi::vFloat factor = sfpi::l_reg[sfpi::LRegs::LReg0];
    FOR_EACH_ROW { AT(tile) = sfpi::vFloat(AT(tile)) * factor; }
    sfpi::l_reg[sfpi::LRegs::LReg0] = factor;
}"""


@pytest.mark.parametrize(
    ("between", "is_lost"),
    [("scale_tile(0);", False), ("shift_tile_init();", True), ("add_binary_tile(0, 0, 0);", True)],
)
def test_a_table_in_an_ordinary_register(tmp_path, between, is_lost):
    body = section(f"copy_tile(0, 0, 0); scale_tile_init(); {between}\nscale_tile(0);")
    assert check_program(write_program(tmp_path, body, TABLE))[1] == [("wrong-init", "scale_tile(0);")] * is_lost


def test_an_operand_that_a_call_replaces_and_reads_back_may_be_packed(tmp_path):
    above = """inline void max_and_excess_tile() { FOR_EACH_ROW {
        sfpi::vFloat a = AT(0), b = AT(1);
        AT(1) = sfpi::max(a, b);
        AT(0) = a - sfpi::vFloat(AT(1));
    } }"""
    body = section("copy_tile(0, 0, 0); copy_tile(1, 0, 1); max_and_excess_tile();", tile=1)
    assert "lost-tile" not in dict(check_program(write_program(tmp_path, body, above))[1])


@pytest.mark.parametrize(("packed", "rules"), [(0, ["lost-tile"]), (2, [])])
def test_a_result_that_is_left_in_dst_is_lost(tmp_path, packed, rules):
    work = "copy_tile(0, 0, 0); copy_tile(1, 0, 1); copy_tile(2, 0, 3); add_binary_tile(0, 1, 2);"
    _, found = check_program(write_program(tmp_path, section(work, tile=packed)))
    assert [rule for rule, _ in found] == rules


def test_a_loop_s_last_turn_may_compute_what_nobody_wants(tmp_path):
    turn = "add_binary_tile(0, 1, 0); add_binary_tile(0, 1, 1);"
    work = f"copy_tile(0, 0, 0); copy_tile(1, 0, 1); for (int n = 0; n < 3; ++n) {{ {turn} }}"
    assert check_program(write_program(tmp_path, section(work)))[1] == []


@pytest.mark.parametrize(("before", "rules"), [("tile_regs_wait", ["missing-sync"]), ("pack_tile", [])])
def test_only_the_pack_thread_computes_after_the_commit(tmp_path, before, rules):
    body = section("copy_tile(0, 0, 0);").replace(before, f"{TRIPLE} {before}")
    assert [rule for rule, _ in check_program(write_program(tmp_path, body))[1]] == rules
