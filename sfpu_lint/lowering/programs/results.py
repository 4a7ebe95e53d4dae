"""Makes kernels of the tiles that a run packed. The operands are the input buffers, in ascending order."""

import itertools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from sfpu_lint.hardware.dst import Mode, format_of
from sfpu_lint.hardware.encoding import REPLAY, TRANSFERS
from sfpu_lint.ir import Graph, Node, Op
from sfpu_lint.ir.configuration import WHOLE_TILE
from sfpu_lint.ir.graph import cone
from sfpu_lint.ir.kernel import Place
from sfpu_lint.ir.program import Called, Operation, TimedCall
from sfpu_lint.ir.target import Target
from sfpu_lint.ir.tiles import DST_ROWS, ROWS_PER_TILE, Access, Row, State, TileGraph
from sfpu_lint.ir.trace import Issue, Repeat, Step, Store, Trace, walk_steps
from sfpu_lint.lowering.runs import MAX_GRAPH_SIZE
from sfpu_lint.machine.machine import Machine
from sfpu_lint.machine.program import Outcome
from sfpu_lint.machine.program.buffers import Packed
from sfpu_lint.machine.program.cells import Cell, Source

MAX_FORMULAS = 16  # for one buffer
_MAX_OPERANDS = DST_ROWS // ROWS_PER_TILE


class Result(NamedTuple):
    place: Place
    graph: Graph
    written: Graph
    mode: int
    cell: Cell
    calls: dict[Node, Called]


class Results:
    """The distinct formulas of each output buffer. The first of each stands for its first tile."""

    def __init__(self, outcome: Outcome, target: Target, dst_32bit: bool) -> None:
        self._outcome, self._target, self._dst_32bit = outcome, target, dst_32bit
        self._default_mode = Mode.FP32 if dst_32bit else Mode.BF16
        cells = dict.fromkeys(cell for packed in outcome.results for cell in packed.rows)
        self._nodes = {cell: [] if cell.is_unknown else cone([cell.value]) for cell in cells}
        self._leaves = {
            cell: [node for node in nodes if node in outcome.sources] for cell, nodes in self._nodes.items()
        }
        self._operands: dict[tuple[int, int], Node] = {}  # by buffer and rank
        self._ranks = self._rank_sources()
        self.gaps: list[str] = []
        self._made: dict[Cell, Result] = {}
        self._firsts: list[Packed] = []
        self.formulas = list(self._list_formulas())

    @property
    def input_formats(self) -> dict[int, str]:
        return {number: format_of(mode, self._target) for number, mode in self._input_modes().items()}

    def _input_modes(self) -> dict[int, int]:
        modes = self._outcome.buffer_modes
        return {node.operand: modes.get(buffer, self._default_mode) for (buffer, _), node in self._operands.items()}

    def _rank_sources(self) -> dict[tuple[Cell, Source], int]:
        """Where a result takes several tiles from one buffer, each is an operand."""
        sources, ranks = self._outcome.sources, dict[tuple[Cell, Source], int]()
        first: dict[int, Node] = {}
        for node, source in sources.items():
            first.setdefault(source.buffer, node)
        for buffer in sorted(first):
            taken = {
                cell: tuple(sorted(sources[node] for node in leaves if sources[node].buffer == buffer))
                for cell, leaves in self._leaves.items()
            }
            groups = set(taken.values())
            everything = sorted({source for group in groups for source in group})
            # Each trip round a loop takes its own tiles. If results share some of theirs, each tile has its own job.
            is_by_trip = sum(map(len, groups)) == len(everything)
            for cell, group in taken.items():
                ranks |= {(cell, source): (group if is_by_trip else everything).index(source) for source in group}
            for rank in range(max(1, max(map(len, groups), default=0) if is_by_trip else len(everything))):
                self._operands[buffer, rank] = Node(Op.INPUT, (), len(self._operands), first[buffer].origin)
        return ranks

    def _list_formulas(self) -> Iterator[Result]:
        by_buffer = itertools.groupby(self._outcome.results, lambda packed: packed.buffer)
        for number, (_, group) in enumerate(by_buffer):
            tiles, seen = list(group), set[str]()
            self._firsts.append(tiles[0])
            for row, cell in enumerate(cell for packed in tiles for cell in packed.rows):
                if cell not in self._made:
                    self._made[cell] = self._make_result(cell)
                result = self._made[cell]
                if result.graph.digest not in seen:
                    seen.add(result.graph.digest)
                    if len(seen) > MAX_FORMULAS:
                        self.gaps.append(f"it packs more than {MAX_FORMULAS} different formulas into one buffer")
                        break
                    yield result._replace(place=Place(number or None, row or None))

    def _make_result(self, cell: Cell) -> Result:
        sources, nodes = self._outcome.sources, self._nodes[cell]
        mode = cell.mode or self._default_mode
        if cell.value in sources:
            mode = cell.mode or self._outcome.buffer_modes.get(sources[cell.value].buffer, mode)
        unknown = next((node.label for node in nodes or [cell.value] if node.op is Op.OPAQUE), None)
        if len(nodes) > MAX_GRAPH_SIZE or (nodes and len(self._operands) > _MAX_OPERANDS):
            unknown = f"more than {MAX_GRAPH_SIZE:,} operations or {_MAX_OPERANDS} tiles"
        if unknown:
            self.gaps.append(f"a result depends on {unknown}")
            graph = Graph(Node(Op.OPAQUE, (), unknown, cell.value.origin))
            return Result(Place(), graph, graph, mode, cell, {})
        inputs = {
            node: self._operands[sources[node].buffer, self._ranks[cell, sources[node]]] for node in self._leaves[cell]
        }
        made = _remake(cell.value, inputs)
        graph = Graph(made[cell.value])
        written = graph if cell.unfused is cell.value else Graph(_remake(cell.unfused, inputs)[cell.unfused])
        calls = {
            made[node]: call._replace(operands=tuple(made[operand] for operand in call.operands))
            for node in nodes
            if (call := self._outcome.called.get(node))
        }
        return Result(Place(), graph, written, mode, cell, calls)

    def make_tile_graph(self) -> TileGraph:
        """As if the operands were in tiles 0, 1, ... of Dst, and the first tile of each output replaced them."""
        outputs, unfused, accesses = {}, {}, []
        for number, packed in enumerate(self._firsts):
            for within, cell in enumerate(packed.rows):
                result, row = self._made.get(cell) or self._make_result(cell), number * ROWS_PER_TILE + within
                outputs[row], unfused[row] = Row(result.graph.output, result.mode, within), result.written.output
                accesses.append(Access(row, True, packed.origin))
        state: State = Machine(self._target, self._dst_32bit).state
        return TileGraph(
            outputs=outputs,
            unfused=unfused,
            inputs={node: node.operand * ROWS_PER_TILE for node in self._operands.values()},
            input_modes=self._input_modes(),
            accesses=tuple(accesses),
            faces=WHOLE_TILE,
            base_tile=0,
            found=state,
            after_first_call=state,
            left=state,
            unset={},
            signed_tiles=frozenset(),
            clobbers=(),
            collisions=(),
        )

    def list_timed_calls(self) -> list[TimedCall]:
        """Those that go into the first tile of each output."""
        calls, timed = self._outcome.calls, []
        needed = sorted(frozenset[int]().union(*(cell.calls for packed in self._firsts for cell in packed.rows)))
        for number in needed:
            call, rows = calls[number]
            recording = dict.fromkeys(earlier for earlier, _ in calls[:number] if _uses_replay(earlier))
            # The wrapper's loop over the faces is the outermost one, and starts after it has set Dst's base.
            loops = [
                step for step in call.body if isinstance(step, Repeat) and any(map(_stores, walk_steps(step.body)))
            ]
            face, count = (loops[0].body, loops[0].count) if len(loops) == 1 else (call.body, 1)
            init = tuple(step for earlier in recording for step in earlier.body)
            timed.append(
                TimedCall(call.origin, Trace(init, (face,), None), max(rows // count, 1), rows / ROWS_PER_TILE)
            )
        return timed


def _remake(root: Node, inputs: Mapping[Node, Node]) -> dict[Node, Node]:
    """Every node is made anew, in the order of a walk from the result, so that equal formulas get equal digests."""
    made, pending = dict(inputs), [root]
    while pending:
        node = pending.pop()
        if missing := [arg for arg in node.args if arg not in made]:
            pending += [node, *reversed(missing)]
        elif node not in made:
            made[node] = Node(node.op, tuple(made[arg] for arg in node.args), node.attr, node.origin)
    return made


def _uses_replay(operation: Operation) -> bool:
    return any(isinstance(step, Issue) and step.word >> 24 == REPLAY for step in walk_steps(operation.body))


def _stores(step: Step) -> bool:
    return isinstance(step, Store) or (isinstance(step, Issue) and step.word >> 24 in (REPLAY, *TRANSFERS))
