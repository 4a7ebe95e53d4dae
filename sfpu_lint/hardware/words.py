"""Single 32-bit words, read as floats and as integers."""

import math
import struct

MASK = 0xFFFFFFFF
SIGN = 0x80000000
MAGNITUDE = 0x7FFFFFFF
FRACTION = 0x007FFFFF
HIDDEN_BIT = 0x00800000
INFINITY = 0x7F800000
QUIET_NAN = 0x7FC00000
LARGEST = 0x7F7FFFFF
LARGEST_FP16 = 0x47FFE000  # 131008: Dst's fp16 has no infinity
ONE = 0x3F800000
BIAS = 127


def from_float(value: float) -> int:
    """The nearest fp32."""
    try:
        return int(struct.unpack("<I", struct.pack("<f", value))[0])
    except OverflowError:
        return from_float(math.copysign(math.inf, value))


def to_float(word: int) -> float:
    return float(struct.unpack("<f", struct.pack("<I", word))[0])


def to_signed(word: int) -> int:
    return (word ^ SIGN) - SIGN


def widened_fp16(half: int) -> int:
    """As SFPLOADI does it, with no special cases: 0 becomes 2^-15, and the pattern of infinity 65536."""
    return (half & 0x8000) << 16 | ((half & 0x7FFF) << 13) + (112 << 23)


def is_usual_constant(word: int) -> bool:
    """Whether, as a float, it has a size that kernels' constants have: from a small epsilon to beyond 2^24."""
    return 1e-6 < abs(to_float(word)) < 1e8
