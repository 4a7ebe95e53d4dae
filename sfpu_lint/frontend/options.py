"""What the user can tell a front end."""

import os
from collections.abc import Iterable
from typing import Annotated, Any

from msgspec import Meta, Struct


class Assumption(Struct, frozen=True):
    """A stated precondition: `low <= subject <= high`."""

    subject: str  # "in0", "in1", ... for a Dst tile, else the name of a run-time parameter
    low: float
    high: float
    function: str = ""  # a glob over entry points' names; empty for all
    path: str = ""  # with `line`: a comment, which binds to the entry point around it or just below it
    line: int = 0


class Budget(Struct, frozen=True, forbid_unknown_fields=True):
    accuracy: Annotated[float, Meta(ge=0)] | None = None  # in ULP of the stored format
    cycles: Annotated[float, Meta(ge=0)] | None = None  # for each row


class ProgramVariant(Struct, frozen=True, forbid_unknown_fields=True):
    """One way in which the host builds and runs the compute programs whose paths match."""

    path: str  # a pattern as in a .gitignore
    defines: tuple[str, ...] = ()
    args: dict[str, int | float | bool] = {}  # by key: see frontend/compute/arguments.py
    operation: str = ""


class Options(Struct, frozen=True):
    archs: tuple[str, ...] = ()  # empty for all
    defines: tuple[str, ...] = ()  # NAME or NAME=VALUE
    include_dirs: tuple[str, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    bindings: dict[str, str] = {}  # the operation that each entry point computes, by a glob over its name
    budgets: dict[str, Budget] = {}  # likewise
    operations: dict[str, dict[str, Any]] = {}  # the user's own specifications, as the configuration file has them
    programs: tuple[ProgramVariant, ...] = ()
    project_folder: str = ""  # what the paths of `programs` are relative to
    overlay: dict[str, bytes] = {}  # contents to read in place of those on disk, by absolute path
    with_edges: bool = True  # whether to try run-time parameters at their edges too
    with_variants: bool = False  # whether to lower the further calls that only a comparison tries
    with_helpers: bool = True  # whether the helpers and template arms that no known call runs are lowered too
    edited: dict[str, tuple[str, ...]] = {}  # for some files: only entry points that lead to these functions count


def write_defines(defines: Iterable[str]) -> bytes:
    """The directives that do what these `-D` flags do."""
    settings = (define.partition("\n")[0].partition("=") for define in defines)
    return os.fsencode("".join(f"#define {name} {value if sign else 1}\n\n" for name, sign, value in settings))
