"""Questions that the shape of a graph answers, without running it."""

from collections.abc import Container

from sfpu_lint.analysis.sites.hazard import constant
from sfpu_lint.hardware.dst import Mode
from sfpu_lint.ir import Node, Op
from sfpu_lint.ir.graph import cone


def depends_on(node: Node, op: Op) -> bool:
    return any(source.op is op for source in cone([node]))


def alternatives(node: Node) -> list[Node]:
    """The values between which the conditional assignments that end in `node` choose."""
    return alternatives(node.args[1]) + alternatives(node.args[2]) if node.op is Op.SELECT else [node]


def fits_bf16(node: Node, narrow_tiles: Container[int]) -> bool:
    """A constant or a parameter counts as fitting, since it is no computed result."""
    fitting: set[Node] = set()
    for part in cone([node]):
        if part.op in (Op.SELECT, Op.MIN, Op.MAX):
            fits = fitting.issuperset(part.args[-2:])
        elif part.op in (Op.NEG, Op.ABS, Op.COPYSGN, Op.LOAD) or (part.op is Op.SHIFT and constant(part.args[1]) == 0):
            fits = part.args[0] in fitting
        elif part.op in (Op.NARROW, Op.STORE):
            fits = part.narrowing.format == "bf16" if part.op is Op.NARROW else part.mode == Mode.BF16
        elif part.op is Op.AND:
            fits = any(arg.op is Op.CONST and not arg.word & 0xFFFF for arg in part.args)
        else:
            fits = part.op in (Op.CONST, Op.PARAM) or (part.op is Op.INPUT and part.operand in narrow_tiles)
        fitting.update([part] if fits else [])
    return node in fitting


def are_related(first: Node, second: Node) -> bool:
    """One is computed from the other, or from an equal expression, and from nothing else that varies."""
    sources = varying_sources(first)
    return (
        any(source.op is Op.INPUT for source in sources)
        and sources == varying_sources(second)
        and (_contains(first, second) or _contains(second, first))
    )


def varying_sources(node: Node) -> set[Node]:
    return {source for source in cone([node]) if source.op in (Op.INPUT, Op.PARAM)}


def _contains(outer: Node, inner: Node) -> bool:
    return any((part.op, part.args, part.attr) == (inner.op, inner.args, inner.attr) for part in cone([outer]))
