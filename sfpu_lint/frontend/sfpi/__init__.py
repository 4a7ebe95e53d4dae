"""Lowers the sfpi dialect to graph nodes, one module per family of operations."""
