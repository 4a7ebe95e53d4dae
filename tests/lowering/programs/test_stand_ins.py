"""Macros and arguments that nobody stated."""

import pytest

import sfpu_lint
from tests.compute_programs import check_program, section, write_program

SCALE = section("copy_tile(0, 0, 0); mul_unary_tile(0, get_arg_val<uint32_t>(1));")


def test_a_macro_that_stands_for_code_is_asked_for(tmp_path):
    path = write_program(tmp_path, section("copy_tile(0, 0, 0); HOST_OP(0);"))
    entry, _ = check_program(path)
    assert entry.status == "skipped"
    assert "-DHOST_OP=" in entry.reason
    entry, found = check_program(path, defines=("HOST_OP(tile)=halve_tile_init(); halve_tile(tile)",))
    assert (entry.status, found) == ("analysed", [])


def test_a_bare_copy_without_its_optional_macro_is_not_called_analysed(tmp_path):
    entry, _ = check_program(write_program(tmp_path, section("copy_tile(0, 0, 0);\n#ifdef OP_CHAIN\nOP_CHAIN\n#endif")))
    assert entry.status == "skipped"
    assert "OP_CHAIN" in entry.reason


def test_buffers_from_arguments_are_told_apart(tmp_path):
    body = section("sub_tiles(get_compile_time_arg_val(0), get_compile_time_arg_val(1), 0, 0, 0);")
    assert sfpu_lint.load(write_program(tmp_path, body))(5, 3) == 2


def test_each_side_of_a_switch_is_checked(tmp_path):
    work = "copy_tile(0, 0, 0); triple_tile_init(); if (get_compile_time_arg_val(0)) { halve_tile_init(); }"
    entry, found = check_program(write_program(tmp_path, section(f"{work}\ntriple_tile(0);")))
    assert entry.status == "analysed"
    assert found == [("wrong-init", "triple_tile(0);")]


def test_switches_that_the_host_may_set_together_give_no_finding(tmp_path):
    work = """copy_tile(0, 0, 0); triple_tile_init();
    if (get_compile_time_arg_val(0)) { halve_tile_init(); }
    if (get_compile_time_arg_val(1)) { triple_tile_init(); }
    triple_tile(0);"""
    entry, found = check_program(write_program(tmp_path, section(work)))
    assert (entry.status, found) == ("partial", [])
    assert "depends on the arguments ct0, ct1" in entry.reason


def test_no_finding_rests_on_a_made_up_tile(tmp_path):
    path = write_program(tmp_path, section("copy_tile(0, 0, 0);", tile="get_compile_time_arg_val(2)"))
    entry, found = check_program(path)
    assert (entry.status, found) == ("partial", [])
    assert "args = { ct2 = ... }" in entry.reason
    entry, found = check_program(path, defines=("KERNEL_COMPILE_TIME_ARGS=0,0,1",))
    assert (entry.status, [rule for rule, _ in found]) == ("analysed", ["unwritten-tile"])


def test_no_finding_rests_on_a_number_that_goes_through_a_template(tmp_path):
    above = "template <int COUNT> void copy_all() { for (int n = 0; n < COUNT; ++n) copy_tile(0, n, n); }"
    path = write_program(tmp_path, section("copy_all<64 / get_compile_time_arg_val(0)>();"), above)
    entry, found = check_program(path)
    assert (entry.status, found) == ("partial", [])
    assert "ct0" in entry.reason
    assert check_program(path, defines=("KERNEL_COMPILE_TIME_ARGS=2",))[1] == [("tile-beyond-dst", above)]


@pytest.mark.parametrize("turns", ["tiles / 8", "tiles >> 3", "tiles % 2", "tiles - 2"])
def test_a_count_is_raised_until_each_loop_runs(tmp_path, turns):
    head = f"uint32_t tiles = get_arg_val<uint32_t>(0); {section('copy_tile(0, 0, 0);')}"
    body = f"{head} for (uint32_t n = 0; n < ({turns}); ++n) {{ {section('copy_tile(0, 0, 0);', tile=1)} }}"
    entry, found = check_program(write_program(tmp_path, body))
    assert (entry.status, [rule for rule, _ in found]) == ("analysed", ["unwritten-tile"])


def test_a_loop_that_never_ran_is_not_called_analysed(tmp_path):
    copy = section("copy_tile(0, 0, 0);")
    body = f"{copy} for (uint32_t n = 0; n < get_arg_val<uint32_t>(0) / 50000; ++n) {{ {copy} }}"
    entry, _ = check_program(write_program(tmp_path, body))
    assert entry.status == "partial"
    assert "never ran with made-up values for the argument rt0" in entry.reason


def test_a_call_gives_arguments(tmp_path):
    assert sfpu_lint.load(write_program(tmp_path, SCALE), "kernel_main(rt1=2.5)")(4) == 10


@pytest.mark.parametrize(("call", "cause"), [("kernel_main(eps=1)", "no argument 'eps'"), ("kernel_main(3)", "NAME=")])
def test_a_bad_argument_is_refused(tmp_path, call, cause):
    with pytest.raises(sfpu_lint.SfpuLintError, match=f"program.cpp.*{cause}"):
        sfpu_lint.load(write_program(tmp_path, SCALE), call)


def test_a_buffer_is_not_the_constant_that_has_its_name(tmp_path):
    above = "template <uint32_t BUFFER> void load() { copy_tile(BUFFER, 0, 0); }"
    work = "load<dfb::mask>(); if (mask) { halve_tile_init(); halve_tile(0); }"
    body = f"const auto mask = get_arg(args::width) % 32; {section(work)}"
    assert check_program(write_program(tmp_path, body, above))[0].status == "analysed"


def test_an_argument_that_is_only_named_like_a_format_is_asked_for(tmp_path):
    above = "template <uint32_t BITS> void scale() { mul_unary_tile(0, BITS); }"
    body = f"constexpr auto format = get_compile_time_arg_val(0); {section('copy_tile(0, 0, 0); scale<format>();')}"
    entry, _ = check_program(write_program(tmp_path, body, above))
    assert entry.status == "partial"
    assert "format (ct0)" in entry.reason
