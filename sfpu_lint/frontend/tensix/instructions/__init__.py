"""Lowers raw instructions to graph nodes, one module per family. Importing the package fills `HANDLERS`."""

from sfpu_lint.frontend.tensix.instructions import arithmetic, bits, flags, moves
from sfpu_lint.frontend.tensix.instructions.execution import HANDLERS, Execution, Write

__all__ = ["HANDLERS", "Execution", "Write", "arithmetic", "bits", "flags", "moves"]
