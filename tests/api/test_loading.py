from pathlib import Path

import numpy as np
import pytest

from sfpu_lint import SfpuLintError, load
from tests.kernels import FAULTY, HEAD, write

FIXTURES = Path(__file__).parents[2] / "fixtures"
SPECIAL = [0, 0x80000000, 1, 0x807FFFFF, 0x7F800000, 0xFF800000, 0x7FC00000, 0xFFC00001, 0x7F7FFFFF, 0xCB189680]
WORDS = np.concatenate([SPECIAL, np.random.default_rng(0).integers(1 << 32, size=200)]).astype(np.uint32)
BLEND = HEAD + "void blend() { dst_reg[0] = vFloat(dst_reg[0]) * 0.3f + vFloat(dst_reg[32]); }\n"
SCALE = HEAD + "void scale() { dst_reg[0] = vFloat(dst_reg[0]) * FACTOR; }\n"


def load_text(folder, text, call, **options):
    return load(write(folder, {"kernel.h": text}) / "kernel.h", call, **options)


def evaluate(lint, path, call, operands, *flags):
    lanes = (f"--input={','.join(f'{word:#010x}' for word in lane)}" for lane in zip(*operands, strict=True))
    return [int(lane["output"], 16) for lane in lint("eval", path, "--call", call, *lanes, *flags).data["results"]]


@pytest.mark.parametrize(
    ("text", "call", "count", "arch", "dst"),
    [
        (FAULTY, "decay", 1, "blackhole", "fp32"),
        (BLEND, "blend()", 2, "wormhole_b0", "fp32"),
        (BLEND, "blend()", 2, "blackhole", "bf16"),
    ],
    ids=["one operand", "two", "two of bf16"],
)
def test_it_gives_the_bits_of_eval(lint, tmp_path, text, call, count, arch, dst):
    operands = [WORDS, WORDS[::-1]][:count]
    result = load_text(tmp_path, text, call, arch=arch, dst=dst)(*operands)
    expected = evaluate(lint, tmp_path / "kernel.h", call, operands, "--arch", arch, "--dst", dst)
    assert result.dtype == np.float32
    assert result.view(np.uint32).tolist() == expected


def test_words_may_have_either_byte_order(tmp_path):
    kernel = load_text(tmp_path, FAULTY, "decay")
    assert kernel(WORDS.astype(">u4")).tobytes() == kernel(WORDS.astype("<u4")).tobytes()


def test_a_macro_may_have_a_name_from_our_declarations(tmp_path):
    kernel = load_text(tmp_path, SCALE.replace("FACTOR", "T(N)"), "scale", defines=["N=4", "T=float", "A="])
    assert kernel(1.5) == 6


@pytest.mark.parametrize(
    ("name", "call", "count"), [("softplus", "calculate_softplus", 1), ("atan2", "calculate_sfpu_atan2", 2)]
)
def test_a_vendor_kernel_gives_the_bits_of_eval(lint, header, name, call, count):
    path, operands = header("0.81.1", "blackhole", name), [WORDS, WORDS[::-1]][:count]
    assert load(path, call)(*operands).view(np.uint32).tolist() == evaluate(lint, path, call, operands)


def test_numbers_are_rounded_as_eval_rounds_them(lint, tmp_path):
    numbers = [1.00390625, 1.01171875, 0.1, -1e39, 3.0]
    result = load_text(tmp_path, SCALE, "scale", dst="bf16", defines={"FACTOR": "1.0f"})(numbers)
    inputs = (f"--input={number}" for number in numbers)
    done = lint("eval", tmp_path / "kernel.h", "--call", "scale", "--dst", "bf16", "-DFACTOR=1.0f", *inputs)
    assert result.view(np.uint32).tolist() == [int(lane["output"], 16) for lane in done.data["results"]]
    assert result[:2].tolist() == [1.0, 1.015625]


def test_operands_are_broadcast_and_may_be_large_or_empty(tmp_path):
    blend = load_text(tmp_path, BLEND, "blend")
    column = np.arange(100_000, dtype=np.float32)[:, np.newaxis]
    assert np.array_equal(blend([0, 0], column), np.hstack([column, column]))
    assert blend([], []).shape == (0,)
    assert blend(0, 2) == 2


def test_integers_go_in_and_come_out(tmp_path):
    text = HEAD + "void less() { dst_reg[0].mode<DataLayout::I32>() = vInt(dst_reg[0].mode<DataLayout::I32>()) - 5; }\n"
    less = load_text(tmp_path, text, "less")
    assert less([-3, 2**31 - 1]).tolist() == [-8, 2**31 - 6]
    with pytest.raises(SfpuLintError, match="must hold integers"):
        less([0.5])


def test_a_reduction_takes_whole_tiles():
    add_rows = load(FIXTURES / "wrong-reduction/repaired.h", "add_rows")
    tiles = np.random.default_rng(0).integers(1000, size=(3, 32, 32))
    assert np.array_equal(add_rows(tiles)[..., 0], tiles.sum(axis=-1))
    with pytest.raises(SfpuLintError, match="whole tiles"):
        add_rows([1, 2, 3])


def test_a_second_load_sees_an_edit_to_a_header(tmp_path):
    results = []
    for factor in (2, 3):
        write(tmp_path, {"factor.h": f"#define FACTOR {factor}.0f\n"})
        results.append(load_text(tmp_path, f'#include "factor.h"\n{SCALE}', "scale"))
    assert [kernel(1.0) for kernel in results] == [2, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"path": "absent.h"}, "absent.h: no such file"),
        ({"call": "blent"}, "blent"),
        ({"arch": "grayskull"}, "unknown architecture 'grayskull'"),
        ({"dst": "fp16"}, "dst must be"),
        ({"defines": ["1=2"]}, "not NAME or NAME=VALUE"),
    ],
)
def test_a_bad_argument_is_named(tmp_path, options, message):
    with pytest.raises(SfpuLintError, match=message):
        load(**{"path": write(tmp_path, {"kernel.h": BLEND}) / "kernel.h", "call": "blend", **options})


@pytest.mark.parametrize(
    ("operands", "message"),
    [(([1],), "takes 2 operand"), (([1, 2], [1, 2, 3]), "do not match"), ((["a"], [1]), "not real numbers")],
)
def test_a_bad_operand_is_named(tmp_path, operands, message):
    with pytest.raises(SfpuLintError, match=message):
        load_text(tmp_path, BLEND, "blend")(*operands)


def test_a_syntax_error_is_placed(tmp_path):
    with pytest.raises(SfpuLintError, match=r"kernel\.h:4"):
        load_text(tmp_path, BLEND.replace("0.3f", "("), "blend")
