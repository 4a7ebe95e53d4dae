"""Macros for which the host has only a few values."""

import pytest

from tests.compute_programs import check_program, section, write_program

MODES = """enum class Mode { Triple, Halve };
template <Mode mode> void scale(uint32_t tile) {
    if constexpr (mode == Mode::Triple) { triple_tile_init(); triple_tile(tile); }
    else { halve_tile_init(); halve_tile(tile); }
}"""


@pytest.mark.parametrize(
    "call", ["scale<HOST_MODE>(0);", "scale<Mode::HOST_MODE>(0);", "if constexpr (HOST_FLAG) { scale<HOST_MODE>(0); }"]
)
def test_a_flag_or_an_enumerator_needs_no_value(tmp_path, call):
    entry, found = check_program(write_program(tmp_path, section(f"copy_tile(0, 0, 0); {call}"), MODES))
    assert (entry.status, found) == ("analysed", [])


def test_a_fault_that_every_value_has_is_reported(tmp_path):
    body = section("copy_tile(0, 0, 0); scale<HOST_MODE>(0);", tile=1)
    entry, found = check_program(write_program(tmp_path, body, MODES))
    assert (entry.status, {rule for rule, _ in found}) == ("analysed", {"unwritten-tile"})


def test_a_fault_that_only_some_values_have_is_no_finding_and_is_not_clean(tmp_path):
    work = "copy_tile(0, 0, 0); triple_tile_init(); scale<HOST_MODE>(0);\ntriple_tile(0);"
    path = write_program(tmp_path, section(work), MODES)
    entry, found = check_program(path)
    assert (entry.status, found) == ("partial", [])
    assert "(wrong-init) with HOST_MODE=Mode::Halve" in entry.reason
    assert check_program(path, defines=("HOST_MODE=Mode::Halve",))[1] == [("wrong-init", "triple_tile(0);")]


def test_a_value_that_does_not_compile_is_not_the_hosts(tmp_path):
    work = "constexpr Mode mode = HOST_MODE; static_assert(mode == Mode::Halve); copy_tile(0, 0, 0); scale<mode>(0);"
    entry, found = check_program(write_program(tmp_path, section(work), MODES))
    assert (entry.status, found) == ("analysed", [])


def test_a_number_is_still_asked_for(tmp_path):
    entry, _ = check_program(write_program(tmp_path, section("copy_tile(0, 0, 0); mul_unary_tile(0, HOST_BITS);")))
    assert entry.status == "skipped"
    assert "-DHOST_BITS=" in entry.reason
