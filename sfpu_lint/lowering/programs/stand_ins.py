"""Values for the arguments that nobody gave, chosen by what the program does with each.

Some kinds of argument can have any sensible value without changing the formula: a buffer's number, or how many tiles
there are. The others decide what the program computes.
"""

import re
from collections.abc import Mapping
from enum import Enum, auto

from sfpu_lint.frontend.compute.arguments import DEFAULT, HostArguments
from sfpu_lint.frontend.compute.choices import FORMAT_NAME, FORMATS, cover_choices
from sfpu_lint.frontend.compute.host import ProgramTrace
from sfpu_lint.ir.program import Pack, Pop, Push, Unpack
from sfpu_lint.ir.trace import walk_steps

TRIPS = 2  # The second shows what the first leaves behind.
_LARGEST_BLOCK = 1024  # the elements of a tile
_BUFFERS = _TILE_SIDE = 32
_SIDE_NAME = re.compile(r"(?i)tile_(?:width|height|[wh])")
_START_NAME = re.compile(r"(?i)(?:^|_)(?:start|begin)(?:_|$)")
_SWITCH_NAME = re.compile(r"(?:^|_)(?:is|has|do|use|enable)_")
_BUFFER_WORDS = {"cb", "dfb", "icb", "ocb"}
_QUANTITY_WORDS = {"num", "tiles", "pages", "size", "count", "depth", "stride", "factor", "addr", "use", "has", "is"}


class Kind(Enum):
    BUFFER = auto()
    TILE = auto()  # it goes into the number of a tile in Dst
    START = auto()  # of a loop
    COUNT = auto()  # of a loop's turns, or of tiles in a buffer
    VALUE = auto()  # the SFPU computes with it
    SWITCH = auto()  # it is only tested
    FORMAT = auto()  # it is a template's argument, and is named like a data format
    TEMPLATE = auto()  # it is a template's argument, and nothing shows what for
    UNUSED = auto()


# The first that applies decides.
_KINDS = {
    "buffer": Kind.BUFFER,
    "value": Kind.VALUE,
    "float": Kind.VALUE,
    "start": Kind.START,
    "loop": Kind.COUNT,
    "tile": Kind.TILE,
    "load": Kind.TILE,
    "store": Kind.TILE,
    "count": Kind.COUNT,
    "index": Kind.SWITCH,
    "branch": Kind.SWITCH,
}
_PLACES = frozenset({"tile", "load", "store"})


def _is_buffer_name(name: str) -> bool:
    words = set(re.findall(r"[a-z]+", name.lower()))
    return bool(words & _BUFFER_WORDS) and not words & _QUANTITY_WORDS


class StandIns:
    """What the runs of one program have shown so far."""

    def __init__(self, arguments: HostArguments, given: Mapping[str, int]) -> None:
        self._arguments, self.given = arguments, given
        self._uses = {key: use for key, use in arguments.template_uses.items() if key not in given}
        self.roles: dict[str, set[str]] = {key: set() for key in self._uses}
        self._compared = {key: set(use.compared) for key, use in self._uses.items()}
        self._variables = dict(arguments.variables)
        self._fixed_buffers: set[int] = set()
        self._raised: dict[str, int] = {}  # the counts that must be larger for each loop to run
        # A program may not even compile while two buffers have one number, so the first values go by the names.
        names = {key: key for key in arguments.names if arguments.is_compile_time(key)} | self._variables
        self._likely_buffers = {key for key, name in names.items() if key not in given and _is_buffer_name(name)}
        self.roles |= {key: set() for key in sorted(self._likely_buffers)}
        self._constants = [key for key in names if arguments.is_compile_time(key) and key not in given]

    def learn(self, trace: ProgramTrace, values: Mapping[str, int]) -> None:
        for key in (key for key in trace.keys if key not in self.given):
            self.roles.setdefault(key, set()).update(trace.roles[key])
            self._compared.setdefault(key, set()).update(trace.compared[key])
        self._variables = {key: name for key, name in trace.variables.items() if name} | self._variables
        for loop in trace.idle_loops:
            counts = [key for key in loop.keys if self.kind_of(key) is Kind.COUNT]
            # Enough for two blocks and a remainder, once the usual count has been tried.
            if counts and values.get(counts[0]) == TRIPS and loop.largest <= _LARGEST_BLOCK:
                enough = TRIPS * max(loop.largest, TRIPS) + 1
                self._raised[counts[0]] = max(enough, self._raised.get(counts[0], 0))
        used = {step.buffer for step in walk_steps(trace.steps) if isinstance(step, Unpack | Pack | Push | Pop)}
        # Buffer 1 may be a real one, even where a stand-in has that number too.
        self._fixed_buffers |= used - {values.get(key) for key in self.of(Kind.BUFFER)}

    def kind_of(self, key: str) -> Kind:
        kind = next((kind for role, kind in _KINDS.items() if role in self.roles[key]), None)
        use = self._uses.get(key)
        if key in self._likely_buffers and kind in (None, Kind.SWITCH):
            return Kind.BUFFER
        if kind is Kind.COUNT and _START_NAME.search(self.name_of(key)):
            return Kind.START
        if use and kind in (None, Kind.SWITCH):
            if use.is_switch:
                return Kind.SWITCH
            return Kind.FORMAT if FORMAT_NAME.search(self.name_of(key)) else Kind.TEMPLATE
        return kind or Kind.UNUSED

    def of(self, *kinds: Kind) -> list[str]:
        """Positional arguments come in their order."""
        keys = (key for key in self.roles if self.kind_of(key) in kinds)
        return sorted(keys, key=lambda key: (key.rstrip("0123456789"), len(key), key) if key[-1].isdigit() else ("",))

    @property
    def placing(self) -> list[str]:
        """Those that decide which tiles of Dst are used."""
        return [key for key, roles in self.roles.items() if roles & _PLACES and "buffer" not in roles]

    @property
    def hidden(self) -> list[str]:
        """The numbers that go into templates, where a run cannot follow them."""
        return [key for key in self.of(Kind.TEMPLATE, Kind.COUNT, Kind.TILE) if key in self._uses]

    def choose(self, trips: int = TRIPS, switches: int = 0) -> dict[str, int]:
        # Each change of a compile-time argument costs a parse, so one that has no role yet gets its likeliest value.
        idle = (key for key in self._constants if key not in self.roles or self.kind_of(key) is Kind.UNUSED)
        values = {key: self._guess(key, trips, switches) for key in idle}
        values |= dict.fromkeys(self.of(Kind.START), 0) | dict.fromkeys(self.of(Kind.SWITCH), switches)
        values |= dict.fromkeys(self.of(Kind.COUNT), trips) | (self._raised if trips == TRIPS else {})
        values |= next(iter(self.list_formats()), {})
        values |= {
            key: _TILE_SIDE for key in {*self._constants, *self.roles} if _SIDE_NAME.fullmatch(self.name_of(key))
        }
        free = (number for number in range(2 * _BUFFERS) if number not in self._fixed_buffers and number != DEFAULT)
        values |= dict(zip(self.of(Kind.BUFFER), free, strict=False))
        return {key: value for key, value in values.items() if value != DEFAULT and self._is_settable(key)} | {
            **self.given
        }

    def _guess(self, key: str, trips: int, switches: int) -> int:
        name = self.name_of(key)
        if key in self._arguments.tested or _SWITCH_NAME.search(name):
            return switches
        return 0 if _START_NAME.search(name) else trips

    def list_formats(self) -> list[dict[str, int]]:
        return cover_choices(dict.fromkeys(self.of(Kind.FORMAT), tuple(FORMATS.values())))

    def list_other_values(self, key: str, value: int) -> list[int]:
        """For a switch: one on each side of each test."""
        return sorted({0, 1, *self._compared[key]} - {value})

    def name_of(self, key: str) -> str:
        return self._variables.get(key, key) if key[-1].isdigit() else key

    def describe(self, keys: list[str]) -> str:
        names = ", ".join(key if self.name_of(key) == key else f"{self.name_of(key)} ({key})" for key in keys)
        example = next((key for key in keys if self._arguments.knows(key)), "ct0")
        return (
            f"the {'argument' if len(keys) == 1 else 'arguments'} {names}; "
            f"give values with `args = {{ {example} = ... }}` in a [[program]] table in sfpu-lint.toml"
        )

    def _is_settable(self, key: str) -> bool:
        return self._arguments.knows(key)
