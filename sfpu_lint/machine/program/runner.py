"""Takes a program's steps in the order in which the three threads' synchronisation lets them happen."""

import itertools
from collections import deque
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sfpu_lint.errors import LimitError
from sfpu_lint.hardware.counter import Counter
from sfpu_lint.ir import Node, Origin, program
from sfpu_lint.ir.program import Called, DstLayout, Fault, MissingSync, Operation, Transfer
from sfpu_lint.ir.target import Target
from sfpu_lint.ir.tiles import DST_ROWS, ROWS_PER_TILE
from sfpu_lint.ir.trace import Constant, Issue, Repeat, Step, Steps, operands_of, walk_steps
from sfpu_lint.machine.dst import ADDRESSES_PER_ROW
from sfpu_lint.machine.program.buffers import Packed
from sfpu_lint.machine.program.calls import POSITION, Sfpu
from sfpu_lint.machine.program.cells import Source, make_unknown
from sfpu_lint.machine.program.datapath import Datapath
from sfpu_lint.machine.program.inits import InitCheck, InitFinder
from sfpu_lint.machine.program.sections import Section

MAX_STEPS = 20_000
_TILE_ADDRESSES = ROWS_PER_TILE * ADDRESSES_PER_ROW
_SEMWAIT = 0xA6
_HALVES = 2  # of Dst. The math thread can fill one while the packer empties the other
_MISPLACING = (MissingSync, program.UnwrittenTile, program.BeyondDst)  # These explain an unused result.
_PACKER_SETTINGS = ("relu", "adds to buffer")


class Outcome(NamedTuple):
    results: list[Packed]
    faults: list[Fault]
    gaps: list[str]  # what was not modelled
    calls: list[tuple[Operation, int]]  # each SFPU operation in order, and how many rows of one tile it wrote
    sources: Mapping[Node, Source]  # of each INPUT
    buffer_modes: Mapping[int, int]
    uses_fpu: bool
    called: Mapping[Node, Called]


def run_program(steps: Steps, target: Target, layout: DstLayout, find_init: InitFinder, is_whole: bool) -> Outcome:
    """`is_whole` is false if the steps stop before the program does."""
    runner = _Runner(steps, target, layout, find_init)
    data = runner.data
    try:
        runner.run(steps)
    except LimitError as error:
        data.gaps.insert(0, str(error))
        is_whole = False
    if is_whole:
        runner.finish()
    cells = data.cells
    results = data.buffers.list_results()
    return Outcome(
        results, data.faults, data.gaps, runner.calls, cells.sources, cells.buffer_modes, data.uses_fpu, cells.called
    )


class _Runner:
    def __init__(self, steps: Steps, target: Target, layout: DstLayout, find_init: InitFinder) -> None:
        listed, dst_32bit = list(walk_steps(steps)), layout.is_32bit is not False
        own = {step.buffer for step in listed if isinstance(step, program.Pack)}
        consumed = {step.buffer for step in listed if isinstance(step, program.Unpack | program.Pop)}
        self.data = Datapath(target, dst_32bit, own, consumed)
        self.calls: list[tuple[Operation, int]] = []
        self._sfpu = Sfpu(target, dst_32bit)
        self._state = self._sfpu.initial_state
        self._inits = InitCheck(self._sfpu, find_init)
        self._capacity = layout.capacity
        self._sections: list[Section] = []
        self._dst = self._open_section()  # the latest
        self._committed: deque[tuple[Section, Origin]] = deque()
        self._blocked: list[Transfer] = []  # the packer's steps, from a wait on until the commit that it waits for
        self._has_acquired = True  # The first half is free from the start.
        self._has_waited = False
        self._count = 0

    def run(self, steps: Iterable[Step]) -> None:
        for is_structure, group in itertools.groupby(steps, _is_structure):
            if is_structure:
                for step in group:
                    self._take(step)
            else:
                self._run_inline(tuple(group))

    def finish(self) -> None:
        if self._blocked:
            self._miss(self._blocked[0].origin, "commit")
            self._commit(self._blocked[0].origin)
        if len(self._committed) == _HALVES:
            self._miss(self._committed[0][1], "release")
        self.data.faults += self.data.list_lost_tiles()
        if not any(isinstance(fault, _MISPLACING) for fault in self.data.faults):
            self.data.faults += self.data.list_unused_results(self._sections)

    def _take(self, step: Step) -> None:
        self._count += 1
        if self._count > MAX_STEPS:
            raise LimitError(f"it takes more than {MAX_STEPS:,} steps on tiles")
        data = self.data
        if isinstance(step, Transfer) and self._blocked and _is_packers(step):
            self._blocked.append(step)
            return
        match step:
            case Repeat():
                self._repeat(step)
            case Operation():
                self._call(step)
            case program.Sync():
                self._synchronise(step)
            case program.Setting():
                data.settings[step.name] = step.value
            case program.Unpack():
                data.unpack(step)
            case program.Copy():
                data.copy(step, self._address(step.tile, step.origin))
            case program.Combine():
                data.combine(step, self._address(step.tile, step.origin))
            case program.Unmodelled():
                data.write_unknown(step, self._address(step.tiles[0], step.origin) if step.tiles else self._dst)
            case program.Pack():
                if not self._has_waited and step.tile is not None:
                    self._miss(step.origin, "wait")
                data.pack(step, self._committed[0][0] if self._committed else self._dst)
            case program.Push():
                data.buffers.push(step.buffer, step.count)
            case program.Pop():
                data.buffers.pop(step.buffer, step.count)

    def _repeat(self, loop: Repeat) -> None:
        """From the third on, a turn that takes over no tile only does to further inputs what the last one did."""
        for turn in range(loop.count):
            before = self._dst, self.data.buffers.list_waiting(), self._state
            self.run(loop.body)
            is_closed = self._dst is not before[0] and not (self._dst.tiles or self._committed or self._blocked)
            if turn and is_closed and before[1:] == (self.data.buffers.list_waiting(), self._state):
                return

    def _run_inline(self, steps: Steps) -> None:
        """SFPU code that stands in the program itself."""
        listed = list(walk_steps(steps))
        if all(isinstance(step, Constant) for step in listed):
            return
        made = set(listed)
        if any(
            operand not in made and type(operand) is not Constant for step in listed for operand in operands_of(step)
        ):
            self._has_waited |= _waits(listed)
            self._give_up(steps[0].origin, "a vector is kept in a variable while the compute API is called")
        else:
            self._call(Operation(steps[0].origin, steps[0].origin.span.function, steps))

    def _call(self, call: Operation) -> None:
        effect = self._sfpu.run(self._state, call.body)
        if fault := self._inits.check(call, self._state, effect):
            self.data.faults.append(fault)
        self._state = effect.state
        self._has_waited |= _waits(walk_steps(call.body))
        if effect.failure:
            self._give_up(call.origin, f"{call.name} could not be run: {effect.failure}")
        elif effect.accesses:
            # After the commit only the pack thread may compute, and only once it has waited.
            if self._committed and not (self._has_acquired or self._has_waited):
                self._miss(call.origin, "acquire")
            # The machine's Dst wraps round, and would hide an index that is far too large.
            if (tile := effect.state[POSITION].base // _TILE_ADDRESSES) >= DST_ROWS // ROWS_PER_TILE:
                self.data.faults.append(program.BeyondDst(call.origin, tile))
            self.data.apply(call, len(self.calls), effect, self._dst)
        self.calls.append((call, len({row % ROWS_PER_TILE for row in effect.rows})))

    def _give_up(self, origin: Origin, reason: str) -> None:
        self.data.gaps.append(reason)
        self._dst.forget(make_unknown(reason, origin))

    def _address(self, tile: int, origin: Origin) -> Section:
        """The FPU points Dst's base at the tile that it writes, and leaves it there."""
        if not self._has_acquired:
            self._miss(origin, "acquire")
            self._acquire()
        position = self._state[POSITION]._replace(base=tile * _TILE_ADDRESSES, counter=Counter())
        self._state = {**self._state, POSITION: position}
        return self._dst

    def _synchronise(self, step: program.Sync) -> None:
        if step.event == "acquire":
            if any(isinstance(blocked, program.Sync) and blocked.event == "release" for blocked in self._blocked):
                self._miss(self._blocked[0].origin, "commit")
                self._commit(step.origin)
            self._acquire()
        elif step.event == "commit":
            self._commit(step.origin)
        elif step.event == "wait":
            self._has_waited = bool(self._committed)
            self._blocked += [] if self._committed else [step]
        else:
            self._has_waited = False
            if not self._committed or self._committed.popleft()[0] is self._dst:
                self._dst = self._open_section()

    def _acquire(self) -> None:
        self._has_acquired = True
        if self._dst.is_committed:
            self._dst = self._open_section()

    def _commit(self, origin: Origin) -> None:
        if self._dst.is_committed:
            self._dst = self._open_section()
        if len(self._committed) == _HALVES:
            self._miss(self._committed.popleft()[1], "release")
        self._dst.is_committed, self._has_acquired = True, False
        self._committed.append((self._dst, origin))
        self.data.operands.clear()
        blocked, self._blocked = self._blocked, []
        self.run(blocked)

    def _miss(self, origin: Origin, event: program.Event) -> None:
        self.data.faults.append(MissingSync(origin, event))

    def _open_section(self) -> Section:
        self._sections.append(Section(self._capacity, self.data.faults, self.data.losses))
        return self._sections[-1]


def _waits(steps: Iterable[Step]) -> bool:
    return any(isinstance(step, Issue) and step.word >> 24 == _SEMWAIT for step in steps)


def _is_structure(step: Step) -> bool:
    return any(isinstance(inner, Transfer | Operation) for inner in walk_steps([step]))


def _is_packers(step: Transfer) -> bool:
    if isinstance(step, program.Sync):
        return step.event in ("wait", "release")
    if isinstance(step, program.Setting):
        return step.name in _PACKER_SETTINGS
    return isinstance(step, program.Pack | program.Push)
