"""The per-lane SSA dataflow graph that every front end produces and every analysis reads."""

from sfpu_lint.graph.builder import Builder
from sfpu_lint.graph.dataflow import Graph, Node
from sfpu_lint.graph.ops import Op
from sfpu_lint.graph.source import Origin, Span

__all__ = ["Builder", "Graph", "Node", "Op", "Origin", "Span"]
