"""Widens a witness to the run of neighbouring inputs that fail like it."""

from collections.abc import Callable

import numpy as np

from sfpu_lint.analysis.evaluate import Inputs
from sfpu_lint.hardware.lanes import Mask, rank, ranked, words
from sfpu_lint.hardware.words import MASK, SIGN

_SAMPLES = 384
_DROPPED_BITS = {"bf16": 16, "fp16": 13}


def band(fails: Callable[[Inputs], Mask], witness: dict[int, int], tile: int, format: str) -> tuple[int, int]:
    """Both ends fail and the words just beyond them do not. Between them it is sampled, not enumerated."""
    two_complement, unsigned = format == "int32", format.startswith("uint")
    dropped = _DROPPED_BITS.get(format, 0)
    last = (0xFFFF if format == "uint16" else MASK) >> dropped

    def word_at(places: np.ndarray) -> np.ndarray:  # type: ignore[type-arg]
        x = (places << dropped).astype(np.uint32)
        return x if unsigned else x ^ SIGN if two_complement else ranked(x) >> dropped << dropped

    word = witness[tile]
    start = (word if unsigned else word ^ SIGN if two_complement else int(rank(words(word))[0])) >> dropped
    direction = np.array([[-1], [1]])
    good, bad = np.zeros((2, 1), np.int64), np.array([[start + 1], [last - start + 1]])
    fractions = np.geomspace(2.0**-32, 1, _SAMPLES)
    while (bad - good > 1).any():
        offsets = np.minimum(good + np.ceil((bad - good) * fractions).astype(np.int64), bad - 1)
        x = word_at((start + direction * offsets).ravel())
        failing = fails(
            {other: x if other == tile else np.full(len(x), value, np.uint32) for other, value in witness.items()}
        )
        unbroken = np.logical_and.accumulate(failing.reshape(2, -1) | (offsets == good), axis=1)
        good = np.where(unbroken, offsets, good).max(axis=1, keepdims=True)
        bad = np.where(unbroken, bad, offsets).min(axis=1, keepdims=True)
        fractions = np.linspace(1 / _SAMPLES, 1, _SAMPLES)
    low, high = word_at((start + direction * good).ravel())
    return int(low), int(high)
