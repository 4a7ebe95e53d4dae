"""Further cases of each kind of fault of the whole machine. One run checks them all."""

from pathlib import Path

import pytest

WORMHOLE, BLACKHOLE = "wormhole_b0", "blackhole"
PRELUDE = """#include "sfpi.h"
using namespace sfpi;
#define ROWS for (int row = 0; row < 8; ++row)
#define LOAD TTI_SFPLOAD(0, 4, 3, 0)
#define STORE TTI_SFPSTORE(0, 4, 3, 0)
#define SQUARE TTI_SFPMUL(0, 0, 9, 0, 0)
"""


def each_row(body, before="", after="", init=None):
    setup = "" if init is None else f"inline void k_init() {{ {init} }}\n"
    return (
        f"{setup}inline void k() {{ {before} ROWS {{ TTI_SFPLOAD(0, 4, 3, 0); {body}; STORE; dst_reg++; }} {after} }}"
    )


def bound(operation, body, parameters=""):
    return f"// sfpu-lint: operation {operation}\ninline void k({parameters}) {{ {body} }}"


def macro(templates, sequence, body):
    """Macro 0 with this sequence word. Its stores are in the format of its loads."""
    words = f"TTI_SFPLOADI(0, 10, {sequence & 0xFFFF}); TTI_SFPLOADI(0, 8, {sequence >> 16}); TTI_SFPCONFIG(0, 4, 0);"
    init = f"inline void k_init() {{ {templates}; {words} TTI_SFPCONFIG(0x10, 8, 1); }}\n"
    return init + f"inline void k() {{ ROWS {{ TTI_SFPLOADMACRO(0, 3, 3, 0); {body}; dst_reg++; }} }}"


def column(operation, fold, blocks=8):
    """`fold` takes LREG1 into LREG0."""
    return bound(
        operation,
        f"""for (int top : {{0, 2, 16, 18}}) {{
            TT_SFPLOAD(0, 4, 3, top);
            for (int block = 1; block < {blocks}; ++block) {{
                TT_SFPLOAD(1, 4, 3, top + block / 4 * 32 + block % 4 * 4);
                {fold};
            }}
            for (int copy = 1; copy < 4; ++copy) TT_SFPMOV(0, 0, copy, 0);
            TTI_SFPTRANSP(0, 0, 0, 0);
            for (int copy = 1; copy < 4; ++copy) {{ TT_SFPMOV(0, copy, 1, 0); {fold}; }}
            TT_SFPSTORE(0, 4, 3, top);
        }}""",
    )


TILES = "unsigned a, unsigned b, unsigned out"
GREATER, ADD = "TTI_SFPSWAP(0, 0, 1, 1)", "TTI_SFPIADD(0, 1, 0, 4)"
DOUBLE = "TTI_SFPMULI(0x4000, 12, 0)"  # as template 0
NOPS = "TTI_SFPNOP; TTI_SFPNOP; TTI_SFPNOP"
ABS = "setsgn(vFloat(dst_reg[{}]), 0)".format

# Each has its architecture, the rule that must be its only finding, and its code.
CASES = {
    "gap-blackhole-waits": (BLACKHOLE, None, each_row("SQUARE")),
    "gap-wormhole-does-not": (WORMHOLE, "missing-gap", each_row("SQUARE")),
    "gap-iadd-reads-vd": (BLACKHOLE, "missing-gap", each_row("SQUARE; TTI_SFPIADD(0, 10, 0, 4)")),
    "gap-iadd-reads-vc": (BLACKHOLE, None, each_row("SQUARE; TTI_SFPIADD(1, 0, 0, 5)")),
    "gap-and-reads-vb": (BLACKHOLE, "missing-gap", each_row("SQUARE; TTI_SFPAND(0, 10, 0, 1)")),
    "gap-and-reads-vd": (BLACKHOLE, None, each_row("SQUARE; TTI_SFPAND(0, 10, 0, 0)")),
    "gap-plain-swap": (BLACKHOLE, None, each_row("TTI_SFPMUL(0, 0, 9, 1, 0); TTI_SFPSWAP(0, 1, 0, 0)")),
    "gap-rotation-reads": (BLACKHOLE, "missing-gap", each_row("SQUARE; TTI_SFPSHFT2(0, 0, 0, 3)")),
    "gap-after-rotation": (WORMHOLE, "missing-gap", each_row("TTI_SFPSHFT2(0, 0, 0, 3)")),
    "gap-blackhole-rotation": (BLACKHOLE, None, each_row("TTI_SFPSHFT2(0, 0, 0, 3)")),
    "gap-counter-fills-it": (WORMHOLE, None, each_row("SQUARE; dst_reg += 0")),
    "gap-between-turns": (WORMHOLE, "missing-gap", each_row("for (int i = 0; i < 2; ++i) SQUARE; TTI_SFPNOP")),
    "gap-single-turn": (WORMHOLE, None, each_row("for (int i = 0; i < 1; ++i) SQUARE; TTI_SFPNOP")),
    "gap-after-call": (WORMHOLE, "missing-gap", "inline int square() { SQUARE; return 0; }\n" + each_row("square()")),
    "gap-replay-takes-no-slot": (
        WORMHOLE,
        "missing-gap",
        each_row("lltt::replay(0, 1)", init="lltt::record(0, 1); SQUARE;"),
    ),
    "gap-raw-to-sfpi": (
        WORMHOLE,
        "missing-gap",
        "inline void k() { ROWS { LOAD; SQUARE; dst_reg[0] = vFloat(l_reg[LRegs::LReg0]); dst_reg++; } }",
    ),
    "gap-sfpi-to-raw": (
        WORMHOLE,
        "missing-gap",
        "inline void k() { ROWS { vFloat x = dst_reg[0]; l_reg[LRegs::LReg0] = x * x; STORE; dst_reg++; } }",
    ),
    "gap-macro-stores-in-time": (BLACKHOLE, None, macro(DOUBLE, 0x13000400, NOPS)),
    "gap-macro-stores-too-soon": (BLACKHOLE, "missing-gap", macro(DOUBLE, 0x0B000400, NOPS)),
    "gap-macro-displaces": (BLACKHOLE, "missing-gap", macro(DOUBLE, 0x13000400, f"TTI_SFPMUL(9, 9, 9, 2, 0); {NOPS}")),
    "field-wide-immediate": (BLACKHOLE, "field-overflow", each_row("TTI_SFPLOADI(0, 2, 0x12345)")),
    "field-wide-register": (BLACKHOLE, "field-overflow", each_row("TTI_SFPMOV(0, 0, 17, 0)")),
    "field-mode-7-fits": (BLACKHOLE, None, each_row("TTI_SFPLOAD(0, 4, 7, 0)")),
    "field-negative-parameter": (
        BLACKHOLE,
        "field-overflow",
        each_row("TT_SFPSHFT(-n, 0, 0, 1)").replace("k()", "k(int n)"),
    ),
    "field-masked-parameter": (BLACKHOLE, None, each_row("TT_SFPSHFT(-n & 0xfff, 0, 0, 1)").replace("k()", "k(int n)")),
    "absent-negation": (WORMHOLE, "absent-instruction", each_row("TTI_SFPMAD(0, 10, 10, 0, 1); TTI_SFPNOP")),
    "absent-opcode": (WORMHOLE, "absent-instruction", each_row("TTI_SFPARECIP(0, 0, 0, 0)")),
    "absent-rounding": (WORMHOLE, "absent-instruction", each_row("TTI_SFP_STOCH_RND(2, 0, 0, 0, 0, 1)")),
    "absent-not-on-blackhole": (BLACKHOLE, None, each_row("TTI_SFP_STOCH_RND(2, 0, 0, 0, 0, 1)")),
    "write-flag-only-add": (BLACKHOLE, "lost-write", each_row("TTI_SFPIADD(5, 0, 8, 1); TTI_SFPENCC(0, 0, 0, 0)")),
    "write-programmable": (BLACKHOLE, "lost-write", each_row("", init="TTI_SFPLOADI(13, 0, 0x4000);")),
    "write-fill": (BLACKHOLE, "lost-write", "inline void k() { ROWS { TTI_SFPSTORE(12, 3, 3, 0); dst_reg++; } }"),
    "write-beside-indices": (
        BLACKHOLE,
        "lost-write",
        each_row("TTI_SFPMOV(0, 0, 4, 0); TTI_SFPMOV(0, 4, 0, 0)", init="TTI_SFPCONFIG(4, 15, 1);"),
    ),
    "lanes-add-sets-flags": (BLACKHOLE, "lanes-left-disabled", each_row("TTI_SFPIADD(5, 0, 0, 1)")),
    "lanes-predication-off": (BLACKHOLE, "lanes-left-disabled", each_row("", before="TTI_SFPENCC(0, 0, 0, 2);")),
    "lanes-always-true": (BLACKHOLE, None, each_row("TTI_SFPSETCC(0, 9, 0, 6)")),
    "flags-once-a-call": (BLACKHOLE, "unbalanced-flags", each_row("", before="TTI_SFPPUSHC(0, 0, 0, 0);")),
    "flags-nine-deep": (
        BLACKHOLE,
        "unbalanced-flags",
        "inline void k() { vFloat x = dst_reg[0];\n"
        + "".join(f"v_if (x > {level}.0f) {{\n" for level in range(10))
        + "x = 0.0f; } v_endif;" * 10
        + "dst_reg[0] = x; }",
    ),
    "state-init-takes-minus-one": (
        BLACKHOLE,
        "state-left-changed",
        each_row("", init="TTI_SFPLOADI(0, 0, 0x4000); TTI_SFPCONFIG(0, 11, 0);"),
    ),
    "state-rows-off": (BLACKHOLE, "state-left-changed", each_row("", after="TTI_SFPCONFIG(0x8000, 15, 1);")),
    "state-init-sets-config": (BLACKHOLE, None, each_row("", init="TTI_SFPCONFIG(0x100, 15, 1);")),
    "state-address-mode": (BLACKHOLE, "state-left-changed", each_row("", after="__sfpu_lint_issue(0xb2230002);")),
    "init-constant-reused": (
        BLACKHOLE,
        "init-overwritten",
        "inline void k_init() { vConstFloatPrgm0 = 3.0f; }\n"
        "inline void k() { ROWS { dst_reg[row] = dst_reg[row] + vConstFloatPrgm0; } vConstFloatPrgm0 = 5.0f; }",
    ),
    "init-table-written-back": (
        BLACKHOLE,
        None,
        "inline void k_init() { l_reg[LRegs::LReg2] = vFloat(3.0f); }\n"
        "inline void k() { vFloat c = l_reg[LRegs::LReg2]; ROWS { dst_reg[row] = dst_reg[row] + c; }"
        " l_reg[LRegs::LReg2] = c; }",
    ),
    "replay-second-call": (
        BLACKHOLE,
        "replay-overlap",
        each_row(
            "lltt::replay(0, 2)",
            after="lltt::record(1, 2); TTI_SFPNOP; TTI_SFPNOP;",
            init="lltt::record(0, 2); TTI_SFPNOT(0, 0, 0, 0); TTI_SFPIADD(1, 0, 0, 5);",
        ),
    ),
    "replay-two-in-one": (
        BLACKHOLE,
        None,
        each_row(
            "lltt::replay(0, 2)",
            init="lltt::record(0, 1); TTI_SFPNOT(0, 0, 0, 0); lltt::record(1, 1); TTI_SFPIADD(1, 0, 0, 5);",
        ),
    ),
    "rows-advance-before-store": (
        BLACKHOLE,
        "misplaced-rows",
        bound("abs", f"ROWS {{ vFloat y = {ABS(0)}; dst_reg++; dst_reg[0] = y; }}"),
    ),
    "rows-operand-shifted": (BLACKHOLE, "misplaced-rows", bound("abs", f"ROWS dst_reg[row] = {ABS('row + 1')};")),
    "rows-operand-fixed": (
        BLACKHOLE,
        "misplaced-rows",
        bound("add", "ROWS dst_reg[row] = dst_reg[row] + dst_reg[32];"),
    ),
    "rows-other-tile": (BLACKHOLE, "misplaced-rows", bound("abs", f"ROWS dst_reg[row + 32] = {ABS('row')};")),
    "rows-two-faces": (
        BLACKHOLE,
        "misplaced-rows",
        bound("abs", f"for (int r = 0; r < 16; ++r) dst_reg[r] = {ABS('r')};"),
    ),
    "rows-whole-tile": (
        BLACKHOLE,
        "misplaced-rows",
        bound("abs", f"for (int r = 0; r < 32; ++r) dst_reg[r] = {ABS('r')};"),
    ),
    "rows-one-row-per-call": (BLACKHOLE, None, bound("abs", f"dst_reg[0] = {ABS(0)};")),
    "rows-scratch": (
        BLACKHOLE,
        None,
        bound("abs", f"ROWS {{ dst_reg[32] = {ABS(0)}; dst_reg[0] = vFloat(dst_reg[32]); dst_reg++; }}"),
    ),
    "rows-unbound-half": (
        BLACKHOLE,
        None,
        f"inline void k() {{ for (int r = 0; r < 4; ++r) dst_reg[2 * r] = {ABS('2 * r')}; }}",
    ),
    "rows-unbound-stays": (BLACKHOLE, "misplaced-rows", f"inline void k() {{ ROWS dst_reg[0] = {ABS(0)}; }}"),
    "tiles-right": (
        BLACKHOLE,
        None,
        bound("add", "ROWS dst_reg[out * 32 + row] = dst_reg[a * 32 + row] + dst_reg[b * 32 + row];", TILES),
    ),
    "tiles-result-stride": (
        BLACKHOLE,
        "misplaced-rows",
        bound("add", "ROWS dst_reg[out * 64 + row] = dst_reg[a * 32 + row] + dst_reg[b * 32 + row];", TILES),
    ),
    "tiles-first-stride": (
        BLACKHOLE,
        "misplaced-rows",
        bound("add", "ROWS dst_reg[out * 32 + row] = dst_reg[a * 64 + row] + dst_reg[b * 32 + row];", TILES),
    ),
    "column-sum": (BLACKHOLE, None, column("column_sum_uint32", ADD)),
    "column-sum-lacks-a-block": (BLACKHOLE, "wrong-reduction", column("column_sum_int32", ADD, blocks=7)),
    "column-sum-is-no-mean": (BLACKHOLE, "wrong-reduction", column("column_mean_int32", ADD)),
    "column-max": (BLACKHOLE, None, column("column_max", GREATER).replace(", 4, 3,", ", 3, 3,")),
    "column-max-lacks-a-block": (
        BLACKHOLE,
        "wrong-reduction",
        column("column_max", GREATER, blocks=7).replace(", 4, 3,", ", 3, 3,"),
    ),
    "column-max-unsigned": (BLACKHOLE, "wrong-reduction", column("column_max_uint32", GREATER)),
    "column-is-no-row": (BLACKHOLE, "wrong-reduction", column("row_sum_int32", ADD)),
    "arm-unused": (
        WORMHOLE,
        "missing-gap",
        "template <bool FAST> void body() { ROWS { TTI_SFPLOAD(0, 3, 3, 0);\nif constexpr (FAST) {\nSQUARE;\nSTORE;\n}"
        " else {\nSTORE;\n}\ndst_reg++; } }\ninline void k() { body<false>(); }",
    ),
}


@pytest.fixture(scope="module")
def report(lint, tmp_path_factory):
    root = tmp_path_factory.mktemp("machine")
    for name, (arch, _, code) in CASES.items():
        (root / arch).mkdir(exist_ok=True)
        (root / arch / f"{name}.h").write_text(f"{PRELUDE}{code}\n")
    return lint(root, "--ignore", "bf16-truncation").data


def about(items, name):
    return [item for item in items if Path(item["path"]).stem == name]


@pytest.mark.parametrize("name", CASES)
def test_a_case_gets_its_rule_and_no_other(report, name):
    rule = CASES[name][1]
    assert {finding["rule"] for finding in about(report["findings"], name)} == {rule} - {None}
    assert rule or {entry["status"] for entry in about(report["entries"], name)} == {"analysed"}


def test_a_fault_in_an_unused_arm_is_a_warning_that_says_so(report):
    (finding,) = about(report["findings"], "arm-unused")
    assert finding["severity"] == "warning"
    assert "none of the calls that were tried selects" in finding["assumptions"][0]


def test_a_fault_of_the_rows_comes_with_a_map(report):
    (finding,) = about(report["findings"], "rows-advance-before-store")
    assert finding["figure"][:2] == [
        "tile 0  .####### ######## ######## ########",
        "tile 1  !....... ........ ........ ........",
    ]


def test_a_tile_is_reduced_to_the_element_that_matters(report):
    (finding,) = about(report["findings"], "column-max-lacks-a-block")
    replay = finding["witness"]["replay"]
    assert replay.count("--set") == 1
    assert int(replay[replay.index("--set") + 1].partition(",")[0]) in range(28, 32)


def test_a_fault_of_wormhole_alone_is_a_warning_unless_the_file_is_for_wormhole(lint, tmp_path):
    (tmp_path / "k.h").write_text(PRELUDE + each_row("SQUARE"))
    severities = [
        [found["severity"] for found in lint(tmp_path, *flags).data["findings"]] for flags in ((), ("--arch", WORMHOLE))
    ]
    assert severities == [["warning"], ["error"]]
