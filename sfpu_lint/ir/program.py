"""A compute program: the steps that it takes besides the SFPU's, and the faults that running them can show.

Three threads run one program. The unpacker takes tiles from circular buffers, the math thread computes in Dst, and the
packer puts tiles of Dst into buffers. The steps of all three are listed in the order of the source.
"""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, TypeAlias, TypeVar

from msgspec import Struct

from sfpu_lint.ir.graph import Node
from sfpu_lint.ir.source import Origin, Span
from sfpu_lint.ir.trace import Step, Steps, Trace, walk_steps

Event: TypeAlias = Literal["acquire", "commit", "wait", "release"]


class Operation(Step, frozen=True):
    """One call of a function that only drives the SFPU, such as `exp_tile` or its init."""

    name: str
    body: Steps
    header: str = ""  # where it is defined, if it is a function of the compute API
    options: tuple[tuple[str, str], ...] = ()  # then: its template arguments, by name


class Transfer(Step, frozen=True):
    """A step of the unpacker, the FPU or the packer."""


class Sync(Transfer, frozen=True):
    """The math thread acquires Dst and commits it. The packer waits for that, and then releases Dst."""

    event: Event


class Setting(Transfer, frozen=True):
    name: Literal["transposes", "adds to Dst", "relu", "adds to buffer"]
    value: int


class Unpack(Transfer, frozen=True):
    """Hands the FPU its next operand."""

    buffer: int
    index: int | None  # from the buffer's front. None if the buffer is read in a way that is not modelled
    broadcast: str = ""  # the part that is spread over the tile, such as "column"


class Copy(Transfer, frozen=True):
    tile: int


class Combine(Transfer, frozen=True):
    """An elementwise operation of the FPU."""

    symbol: Literal["+", "-", "*"]
    tile: int
    reused: int | None  # the position of the operand that is the tile itself


class Unmodelled(Transfer, frozen=True):
    """Something that gives unknown tiles, such as a matrix product."""

    reason: str
    tiles: range | None  # None if it may read and write any


class Pack(Transfer, frozen=True):
    tile: int | None  # None if it is not known
    buffer: int
    index: int | None = None  # from the buffer's back. None for the place after the last pack
    is_rearranged: bool = False


class Push(Transfer, frozen=True):
    buffer: int
    count: int


class Pop(Transfer, frozen=True):
    buffer: int
    count: int


def walk_sfpu_steps(steps: Iterable[Step]) -> Iterator[Step]:
    """Each of the SFPU's steps once, those inside operations included."""
    for step in walk_steps(steps):
        if isinstance(step, Operation):
            yield from walk_steps(step.body)
        elif not isinstance(step, Transfer):
            yield step


class Fault(Struct, frozen=True):
    origin: Origin


SomeFault = TypeVar("SomeFault", bound=Fault)


class WrongState(Fault, frozen=True):
    """A call gives another result than it would straight after its own init."""

    call: str
    init: str
    state: str  # the part of the SFPU's state that makes the difference
    init_ran_at: Origin | None
    writer: Operation | None  # what last set that state
    example: tuple[float, float] | None  # a result, and the one after its own init
    is_paired_by_api: bool


class UnwrittenTile(Fault, frozen=True):
    tile: int
    is_packed: bool  # else it is an operand
    written: tuple[int, ...]  # the tiles that did hold something


class BeyondDst(Fault, frozen=True):
    tile: int


class LostTile(Fault, frozen=True):
    """A value is overwritten before its use."""

    tile: int
    written_at: Origin
    needed_at: Origin | None  # where the tile is read after it was used as scratch space. None if it was never read


class UnusedResult(Fault, frozen=True):
    """A computed tile is still unread when Dst is released."""

    tile: int
    packed: tuple[int, ...]


class IntegerOperation(Fault, frozen=True):
    call: str
    tile: int
    computed_at: Origin | None  # as a float. None if the tile is one of the program's inputs
    is_api_call: bool  # else the user wrote its SFPU code


class MissingSync(Fault, frozen=True):
    event: Event


class DstLayout(NamedTuple):
    """Each part is None where nothing states it."""

    is_32bit: bool | None = None  # then 32 bits are assumed
    is_full_sync: bool | None = None  # then half sync is assumed

    @property
    def capacity(self) -> int:
        return (8 if self.is_32bit is False else 4) * (2 if self.is_full_sync else 1)

    @property
    def greatest_capacity(self) -> int:
        """With the parts that are not stated chosen to hold the most tiles."""
        return DstLayout(bool(self.is_32bit), self.is_full_sync is not False).capacity


class TimedCall(NamedTuple):
    """One of the SFPU calls that go into a program's result."""

    origin: Origin
    trace: Trace  # of one face, after the earlier operations that fill the replay buffer
    rows: int  # that one face has
    share: float  # of the tile's rows that the whole call writes


class Called(NamedTuple):
    """A call in a program's formula that does more than add and multiply."""

    name: str
    operands: tuple[Node, ...]


class Choice(NamedTuple):
    """One of the few values that the host can give to a macro or a data format. It may never give this one."""

    setting: tuple[str, ...]
    advice: str  # what is chosen, and how to state it


class ProgramRun(NamedTuple):
    """What the kernels of one run of a program share."""

    faults: tuple[Fault, ...]
    layout: DstLayout
    vendor_root: str  # the folder of the vendor's sources. Empty if none are used
    calls: tuple[TimedCall, ...] = ()  # those that the first result needs
    uses_fpu: bool = False  # its arithmetic is taken to be the SFPU's, although it rounds more coarsely
    is_in_ttnn: bool = False  # it is one of the vendor's own programs
    choice: Choice | None = None

    def list_faults(self, kind: type[SomeFault]) -> list[SomeFault]:
        return [fault for fault in self.faults if isinstance(fault, kind)]


def find_own_span(origin: Origin, program: Span) -> Span:
    """The innermost place in the program's own file that leads to `origin`."""
    return next((span for span in origin.chain() if span.path == program.path), program)
