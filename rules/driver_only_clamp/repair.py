"""Clamp the input."""

from sfpu_lint.checks.clamping import candidates, faulty

__all__ = ["candidates", "faulty"]
