"""Runs one kernel on numpy arrays, bit for bit as the hardware would."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sfpu_lint.analysis.evaluate import result
from sfpu_lint.analysis.tiles import TILE_SHAPE, evaluate_tiles, tiles_needed
from sfpu_lint.errors import SfpuLintError
from sfpu_lint.hardware.dst import Mode, format_of
from sfpu_lint.hardware.formats import FLOATS, round_to_format
from sfpu_lint.hardware.lanes import Words, nearest_words
from sfpu_lint.hardware.words import MASK, SIGN
from sfpu_lint.ir import Op
from sfpu_lint.ir.tiles import ROWS_PER_TILE
from sfpu_lint.project.settings import KernelRequest, Settings
from sfpu_lint.workers.single_kernel import load_kernel

_CHUNK = 1 << 16  # elements at a time, since every intermediate value is kept


class ArrayEvaluator:
    """Element by element, or else tile by tile if a result depends on other lanes or rows."""

    def __init__(self, request: KernelRequest, settings: Settings) -> None:
        self.kernel = kernel = load_kernel(
            request.file, request.call, request.init, request.dst_32bit, settings.options
        )
        if kernel.unknown:
            raise SfpuLintError(f"{request.file}: {kernel.name} cannot be evaluated, because {kernel.unknown}")
        self._needs_tiles = bool(kernel.graph.of(Op.OPAQUE) or kernel.rows)
        self._result_tile = min(kernel.tiles.outputs, default=0) // ROWS_PER_TILE
        if self._needs_tiles:
            modes = [
                kernel.tiles.input_modes.get(tile, Mode.FP32)
                for tile in range(tiles_needed(kernel.tiles, self._result_tile + 1))
            ]
            self.formats = tuple(format_of(mode, kernel.target) for mode in modes)
        else:
            self.formats = tuple(kernel.inputs.get(tile, "fp32") for tile in range(max(kernel.inputs, default=0) + 1))

    def run(self, operands: Sequence[NDArray[Any]]) -> NDArray[Any]:
        kernel = self.kernel
        if len(operands) != len(self.formats):
            raise SfpuLintError(
                f"{kernel.name} takes {len(self.formats)} operand(s), one for each Dst tile, not {len(operands)}"
            )
        encoded = [
            _encode(operand, format, f"operand {tile} of {kernel.name}")
            for tile, (operand, format) in enumerate(zip(operands, self.formats, strict=True))
        ]
        try:
            words = np.stack(np.broadcast_arrays(*encoded))
        except ValueError:
            shapes = " and ".join(str(operand.shape) for operand in operands)
            raise SfpuLintError(f"the operands of {kernel.name} have the shapes {shapes}, which do not match") from None
        shape, flat = words.shape[1:], words.reshape(len(words), -1)
        if self._needs_tiles and shape[-2:] != TILE_SHAPE:
            raise SfpuLintError(f"{kernel.name} works on whole tiles, so it needs the shape (..., 32, 32), not {shape}")
        output = np.empty(flat.shape[1], np.uint32)
        for start in range(0, len(output), _CHUNK):
            output[start : start + _CHUNK] = self._run_chunk(flat[:, start : start + _CHUNK])
        stored = kernel.output_format
        return output.view(np.float32 if stored in FLOATS else np.int32 if stored == "int32" else np.uint32).reshape(
            shape
        )

    def _run_chunk(self, words: Words) -> Words:
        kernel = self.kernel
        if not self._needs_tiles:
            return result(kernel.graph, kernel.target, dict(enumerate(words)))
        given = words.reshape(len(words), -1, *TILE_SHAPE).swapaxes(0, 1)
        dst = np.zeros((len(given), max(len(words), self._result_tile + 1), *TILE_SHAPE), np.uint32)
        dst[:, : len(words)] = given
        return evaluate_tiles(kernel.tiles, kernel.target, dst)[:, self._result_tile].ravel()


def _encode(operand: NDArray[Any], format: str, where: str) -> Words:
    if operand.dtype.type is np.uint32:
        return operand.astype(np.uint32, copy=False)  # in the host's byte order
    if not np.can_cast(operand.dtype, np.longdouble):
        raise SfpuLintError(f"{where} holds {operand.dtype}, not real numbers")
    values = operand.ravel()
    if format in FLOATS:
        return np.asarray(round_to_format(nearest_words(values), format)).reshape(operand.shape)
    numbers = values.astype(np.float64)
    if not np.all((numbers == np.rint(numbers)) & (numbers >= -SIGN) & (numbers <= MASK)):
        raise SfpuLintError(f"{where} is loaded as {format}, so it must hold integers that fit in 32 bits")
    if format == "sm32":
        numbers = np.where(numbers < 0, np.fmin(SIGN - numbers, MASK), numbers)
    return numbers.astype(np.int64).astype(np.uint32).reshape(operand.shape)
