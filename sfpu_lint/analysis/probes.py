"""The inputs on which kernels are tried. They are the same on every run."""

from collections.abc import Iterable, Mapping
from functools import cache

import numpy as np

from sfpu_lint.hardware.formats import FLOATS
from sfpu_lint.hardware.lanes import Lanes, Mask, Words, exponent, nearest_words, words
from sfpu_lint.hardware.words import HIDDEN_BIT, INFINITY, LARGEST, MAGNITUDE, ONE, QUIET_NAN, SIGN
from sfpu_lint.ir import Graph, Op
from sfpu_lint.ir.ops import COMPARISONS

SPECIALS = (0, ONE, INFINITY, QUIET_NAN, LARGEST, HIDDEN_BIT)
MIXED_LANES = 1 << 15  # random combinations, for three operands or more
# fmt: off
# Round numbers, the usual thresholds of activations, and a few with many significant bits.
_ORDINARY = (
    0.1, 0.25, 0.5, 0.75, 0.9, 1.1, 1.5, 2, 2.5, 3, 4, 5, 7, 10, 20, 37.3, 50, 88, 100, 128, 1000, 12345.678, 1e6,
)
# Exponent fields, closest together where squares leave the range (64, 191) and where floats become integers (150).
_BINADES = (
    1, 3, 8, 20, 35, 50, 60, 64, 67, 80, 100, 110, 117, 137, 145, 149, 150, 151, 158, 170, 187, 191, 194, 210, 230,
)
# fmt: on
_TOP_BINADES = (240, 244, 246, 248, 250, 252, 253, 254)
_MAX_GRID_THRESHOLDS = 24  # a grid grows with the square of the values on each axis
_FP16_EXPONENTS = (113, 142)  # the fp32 exponent fields of fp16's normal numbers
_KEPT_BITS = {"bf16": 0xFFFF0000, "fp16": 0xFFFFE000, "uint16": 0xFFFF}


def probes(graph: Graph, formats: Mapping[int, str]) -> dict[int, Words]:
    """For one float: every bf16 pattern, full-width values, and the neighbours of thresholds. For several, a grid."""
    marks = thresholds(graph)
    if len(formats) == 1:
        ((tile, format),) = formats.items()
        return {tile: np.concatenate([_dense_values(format), keep_representable(marks, format)])}
    pools = [
        np.union1d(_sparse_values(format), keep_representable(marks[:_MAX_GRID_THRESHOLDS], format))
        for format in formats.values()
    ]
    random = np.random.default_rng(0)
    if len(pools) == 2:
        grid = [axis.ravel() for axis in np.meshgrid(*pools)]
        columns = [
            np.concatenate([axis, _random_values(format, seed, 4096)])
            for seed, (axis, format) in enumerate(zip(grid, formats.values(), strict=True))
        ]
    else:
        columns = [random.choice(pool, MIXED_LANES) for pool in pools]
    return dict(zip(formats, columns, strict=True))


def thresholds(graph: Graph) -> Words:
    """Each scalar that the kernel compares with, its neighbours in fp32 and bf16, and their negatives."""
    operands = (arg for node in graph.of(*COMPARISONS, Op.MIN, Op.MAX) for arg in node.args)
    marks = words(*{arg.word for arg in operands if arg.op in (Op.CONST, Op.PARAM)})
    return np.concatenate(
        [_both_signs(np.sort(marks) + np.uint32(offset & 0xFFFFFFFF)) for offset in (0, 1, -1, 1 << 16, -1 << 16)]
    )


def keep_representable(x: Lanes, format: str) -> Words:
    """Clears the bits that the format lacks, and drops the values that are beyond its range."""
    x = x & np.uint32(_KEPT_BITS.get(format, 0xFFFFFFFF))
    if format != "fp16":
        return x
    least, greatest = _FP16_EXPONENTS
    return x[(x & MAGNITUDE == 0) | ((exponent(x) >= least) & (exponent(x) <= greatest))]


def tame_lanes(inputs: Mapping[int, Words], formats: Mapping[int, str]) -> Mask:
    """The lanes whose floats are all normal or zero. Special values have a rule of their own."""
    mask = np.ones(max(map(len, inputs.values()), default=1), bool)
    for tile, x in inputs.items():
        if formats[tile] in FLOATS:
            mask &= (x == 0) | ((x & MAGNITUDE) - HIDDEN_BIT < INFINITY - HIDDEN_BIT)
        elif formats[tile] == "sm32":
            mask &= x != SIGN
    return mask


@cache
def draw_values(format: str) -> Words:
    """A pool to draw from: telling values and random ones, in about equal parts."""
    return np.concatenate([*[_sparse_values(format)] * 8, _random_values(format, 0, 2048)])


@cache
def _dense_values(format: str) -> Words:
    """The probes of a kernel with one operand."""
    patterns = np.arange(1 << 16, dtype=np.uint32)
    if format == "uint16":
        return patterns
    if format not in FLOATS:
        return np.concatenate(
            [_sparse_values(format), patterns[:300], 0 - patterns[:300], _random_values(format, 0, 4096)]
        )
    extra = [_sparse_values(format), _random_values(format, 0, 8192)] if format != "bf16" else []
    return np.concatenate([keep_representable(patterns << np.uint32(16), format), *extra])


@cache
def _sparse_values(format: str) -> Words:
    """A few hundred telling values, which are combined for a kernel with several operands."""
    if format in FLOATS:
        binades = words(*_BINADES, *_TOP_BINADES) << 23
        magnitudes = [words(*SPECIALS), nearest_words(np.array(_ORDINARY)), binades, binades | 0x2AAAAB]
        return np.unique(keep_representable(_both_signs(np.concatenate(magnitudes)), format))
    powers = np.uint32(1) << np.arange(32, dtype=np.uint32)
    values = np.concatenate([powers, powers - 1, powers[1::2] + 1, words(5, 6, 10, 12, 33, 100, 1000, 12345, 10**9)])
    return np.unique(
        keep_representable(np.concatenate([values, (values ^ SIGN) if format == "sm32" else 0 - values]), format)
    )


@cache
def _random_values(format: str, seed: int, count: int) -> Words:
    """Half of them are of any size, and half of everyday size."""
    random = np.random.default_rng(seed)
    anything = random.integers(0, 1 << 32, count, dtype=np.uint32)
    if format in FLOATS:
        everyday = nearest_words(random.normal(0, 1, count) * random.choice([0.3, 3, 30], count))
        anything[::2] = everyday[::2]
    else:
        anything[::2] >>= random.integers(0, 32, count // 2, dtype=np.uint32)
    return np.resize(keep_representable(anything, format), count)


def _both_signs(x: Iterable[np.uint32] | Words) -> Words:
    positive = np.asarray(x, np.uint32)
    return np.concatenate([positive, positive ^ SIGN])
