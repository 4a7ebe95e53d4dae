"""The headers that stand in for the vendor's toolchain: those in `include/`, and those generated from tables."""

from functools import cache
from pathlib import Path

import msgspec

from sfpu_lint.hardware.encoding import FORMATS, layout

INCLUDE = str(Path(__file__).resolve().parents[1] / "include")
# Holds the `-D` flags. They come after our declarations, whose plain names, such as N and T, they would replace.
USER_MACROS = f"{INCLUDE}/sfpu_lint_defines.h"
_STANDARD = """
    algorithm array assert.h atomic bit cassert cfloat climits cstddef cstdint cstdlib cstring float.h functional
    initializer_list limits limits.h optional stdbool.h stddef.h stdint.h stdlib.h string.h tuple type_traits utility
    stdarg.h string_view sys/_stdint.h vector
"""
_SFPI_PARTS = ("lltt.h", "sfpi_fp16.h", "sfpi_constants.h", "sfpi_lib.h", "sfpi_classes.h")


def is_ours(path: str) -> bool:
    return path.startswith(INCLUDE)


@cache
def generated(arch: str) -> dict[str, bytes]:
    texts = {
        **dict.fromkeys(_STANDARD.split(), "#include <sfpu_lint_std.h>\n"),
        **dict.fromkeys(_SFPI_PARTS, "#include <sfpi.h>\n"),
        "cmath": "#include <math.h>\n",
        "sfpi_modifiers.h": _modifiers(arch),
        "sfpu_lint_instructions.h": _instructions(arch),
    }
    return {USER_MACROS: b"", **{f"{INCLUDE}/{name}": text.encode() for name, text in texts.items()}}


def _modifiers(arch: str) -> str:
    sections = msgspec.toml.decode(Path(__file__).with_name("modifiers.toml").read_bytes())
    tables = [table for archs, section in sections.items() if arch in archs.split() for table in section.items()]
    constants = [f"{prefix}_{name} = {value}" for prefix, table in tables for name, value in table.items()]
    return f"#pragma once\nnamespace sfpi {{ constexpr unsigned {', '.join(constants)}; }}\n"


def _instructions(arch: str) -> str:
    """The TTI_ and TT_ macros with Wormhole's and Blackhole's argument lists, for kernels outside any tree."""
    lines = ["#pragma once"]
    for opcode, (name, _) in FORMATS.items():
        fields = layout(opcode, arch)
        parameters = f"({', '.join(fields)})" if fields else ""
        word = "".join(f" + (({field}) << {low})" for field, (low, _) in fields.items())
        issue = f"__sfpu_lint_issue(({opcode}u << 24){word})"
        lines += [f"#define {prefix}_{name}{parameters} {issue}" for prefix in ("TT", "TTI")]
    return "\n".join(lines) + "\n"
