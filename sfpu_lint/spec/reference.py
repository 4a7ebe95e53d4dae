"""An operation with its parameters and formats: the right result for any lanes, and whether another is acceptable."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from sfpu_lint.analysis.evaluate import Inputs, spread
from sfpu_lint.hardware.formats import FLOATS, parse
from sfpu_lint.hardware.lanes import Mask, Reals, Words, exponent, is_nan, nearest_words, reals
from sfpu_lint.hardware.operations.conversions import DROPPED_BITS
from sfpu_lint.hardware.words import INFINITY, MAGNITUDE, QUIET_NAN, SIGN
from sfpu_lint.spec.formulas import value_of
from sfpu_lint.spec.specification import UNSPECIFIED, Specification

_INTEGER_LIMITS = {
    "int32": (-SIGN, SIGN - 1),
    "sm32": (1 - SIGN, SIGN - 1),
    "uint32": (0, 2 * SIGN - 1),
    "uint16": (0, 0xFFFF),
}
_FP16_RANGE = (2.0**-14, 65504.0)


@dataclass(frozen=True)
class Reference:
    spec: Specification
    parameters: tuple[float, ...]
    formats: tuple[str, ...]  # of the operands, which are in tiles 0, 1, ...
    output_format: str
    allowed_ulps: float = 0.0  # an error that the author has accepted, by stating a budget

    @cached_property
    def named_parameters(self) -> dict[str, float]:
        return dict(zip(self.spec.parameters, self.parameters, strict=True))

    @property
    def is_narrow(self) -> bool:
        """A 16-bit Dst is filled and emptied by routes that lose NaN and -0."""
        return not DROPPED_BITS.keys().isdisjoint((*self.formats, self.output_format))

    def variables(self, inputs: Inputs) -> dict[str, Any]:
        operands = zip(self.spec.operands, self.formats, strict=True)
        return self.named_parameters | {name: decode(inputs[i], format) for i, (name, format) in enumerate(operands)}

    @property
    def free_tiles(self) -> list[int]:
        return [tile for tile, name in enumerate(self.spec.operands) if name not in self.spec.derived]

    def complete(self, inputs: Inputs) -> Inputs:
        """With each derived operand computed from the others, correctly rounded."""
        if not self.spec.derived:
            return inputs
        names, formats, derived = self.spec.operands, self.formats, self.spec.derived
        free = self.named_parameters | {names[tile]: decode(inputs[tile], formats[tile]) for tile in self.free_tiles}
        return {
            tile: encode(value_of(derived[name], free), formats[tile]) if name in derived else inputs[tile]
            for tile, name in enumerate(names)
        }

    def holds(self, condition: str, inputs: Inputs) -> Mask:
        mask: Mask = spread(np.atleast_1d(value_of(condition or "0", self.variables(inputs)) != 0), inputs)
        return mask

    def exact(self, inputs: Inputs) -> Reals:
        """In float64. Where the table has a cell, its first result."""
        values: Reals = spread(np.atleast_1d(value_of(self.spec.reference, self.variables(inputs))), inputs)
        for lanes, results in self.cells_in(inputs):
            values = np.where(lanes, results[0], values) if results else values
        return values

    def expected(self, inputs: Inputs) -> Words:
        """Correctly rounded. It means nothing in lanes that are not `specified`."""
        return encode(self.exact(inputs), self.output_format)

    def cells_in(self, inputs: Inputs) -> list[tuple[Mask, tuple[float, ...]]]:
        """The lanes of each cell that occurs, and the results that it allows: none if it is unspecified."""
        found = []
        for operands, results in _read_table(self):
            lanes = np.ones(len(inputs[0]), bool)
            for tile, word in enumerate(operands):
                any_nan = self.formats[tile] in FLOATS and is_nan(word)
                lanes &= is_nan(inputs[tile]) if any_nan else inputs[tile] == word
            if lanes.any():
                found.append((lanes, results))
        return found

    def leaves_open(self, inputs: Inputs) -> Mask:
        """Where any result will do, such as an integer division by zero."""
        undefined = ~np.isfinite(self.exact(inputs)) & all(
            format not in FLOATS for format in (*self.formats, self.output_format)
        )
        return undefined | self.holds(self.spec.unspecified, inputs)

    def specified(self, inputs: Inputs, exact: Reals) -> Mask:
        """Where the definition binds a kernel, given what the hardware can hold."""
        spec, mask = self.spec, np.ones(len(exact), bool)
        for tile, (name, format) in enumerate(zip(spec.operands, self.formats, strict=True)):
            x = inputs[tile]
            if format in FLOATS:
                mask &= (exponent(x) != 0) | (x & MAGNITUDE == 0)
            if format in FLOATS and self.is_narrow:
                mask &= (x != SIGN) & ~is_nan(x)
            # Whether Dst really holds sign-magnitude is up to the caller, so only what both codes share is judged.
            if format == "sm32":
                mask &= x < SIGN
            if name in spec.derived:
                mask &= x == self.complete(inputs)[tile]
            if name in spec.domain:
                low, high = np.array(spec.domain[name], np.float32 if format in FLOATS else np.float64)
                mask &= (decode(x, format) >= low) & (decode(x, format) <= high)
        if self.output_format not in FLOATS:
            low, high = _INTEGER_LIMITS[self.output_format]
            mask &= (exact >= (0 if self.output_format == "sm32" else low)) & (exact <= high)
        elif self.output_format == "fp16":
            mask &= (exact == 0) | (np.abs(exact) >= _FP16_RANGE[0]) & (np.abs(exact) <= _FP16_RANGE[1])
        elif self.is_narrow:
            mask &= ~np.isnan(exact)
        for lanes, results in self.cells_in(inputs):
            mask &= ~lanes | (bool(results) and not (self.is_narrow and np.isnan(results).any()))
        return mask & ~self.holds(spec.unspecified, inputs) if spec.unspecified else mask


def fit_reference(
    spec: Specification, parameters: tuple[float, ...], inputs: Mapping[int, str], output_format: str
) -> Reference | None:
    """None if a kernel with these formats cannot be this operation. Dst does not say whether a word is signed."""

    def read_as(format: str, kind: str) -> str | None:
        if kind == "float" or format in FLOATS:
            return format if kind == "float" and format in FLOATS else None
        return {"int32": kind, "uint32": kind, "sm32": format, "uint16": format if kind == "uint32" else None}.get(
            format
        )

    if sorted(inputs) != list(range(len(spec.operands))):
        return None
    formats = tuple(format for tile in sorted(inputs) if (format := read_as(inputs[tile], spec.operand_kinds[tile])))
    output = read_as(output_format, spec.result_kind)
    return Reference(spec, parameters, formats, output) if output and len(formats) == len(inputs) else None


@lru_cache(maxsize=256)
def _read_table(reference: Reference) -> list[tuple[tuple[int, ...], tuple[float, ...]]]:
    """Each cell's operands and results. The table holds for the usual signs of the parameters only."""
    usual = reference.spec.ordinary[0] if reference.parameters else ()
    if any(a * b < 0 or a == 0 != b for a, b in zip(usual, reference.parameters, strict=True)):
        return []
    return [
        (
            tuple(parse(value, format) for value, format in zip(cell.split(","), reference.formats, strict=True)),
            tuple(
                float(value_of(formula, reference.named_parameters))
                for formula in results.split(" or ")
                if formula != UNSPECIFIED
            ),
        )
        for cell, results in reference.spec.special.items()
    ]


def spacing(x: Words, format: str) -> Reals:
    """One ULP of a float format, at these normal numbers."""
    return reals(x & np.uint32(INFINITY)) * 2.0 ** (DROPPED_BITS.get(format, 0) - 23)


def decode(x: Words, format: str) -> Reals:
    if format in FLOATS:
        return reals(x)
    if format == "sm32":
        return np.where(x >= SIGN, -1.0, 1.0) * (x & MAGNITUDE)
    return (x.view(np.int32) if format == "int32" else x).astype(np.float64)


@np.errstate(all="ignore")
def encode(values: Reals, format: str) -> Words:
    if format not in FLOATS:
        whole = np.clip(np.nan_to_num(values), *_INTEGER_LIMITS[format]).astype(np.int64)
        return (np.abs(whole) | (whole < 0) * SIGN if format == "sm32" else whole).astype(np.uint32)
    x = nearest_words(values)
    x[x & MAGNITUDE > INFINITY] = QUIET_NAN
    if dropped := DROPPED_BITS.get(format):
        return ((x + ((1 << dropped - 1) - 1) + (x >> dropped & 1)) >> dropped << dropped).astype(np.uint32, copy=False)
    return x
