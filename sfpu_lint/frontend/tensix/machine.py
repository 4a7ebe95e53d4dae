"""One lane's registers and flags, as graph nodes. sfpi code and raw instructions both act on this state."""

from sfpu_lint.errors import UnsupportedError
from sfpu_lint.frontend.tensix.dst import Dst
from sfpu_lint.graph import Builder, Node, Op
from sfpu_lint.hardware.target import Target
from sfpu_lint.hardware.words import ONE, SIGN

GENERAL_REGISTERS = 8
FIRMWARE_CONSTANTS = {8: 0x3F56594B, 9: 0, 10: ONE, 11: SIGN | ONE}
PROGRAMMABLE = {12: "vConstFloatPrgm0", 13: "vConstFloatPrgm1", 14: "vConstFloatPrgm2"}
LANE_NUMBER = 15
FLAG_STACK_DEPTH = 8


class Machine:
    def __init__(self, target: Target, dst_32bit: bool) -> None:
        self.target = target
        self.build = Builder()
        self.dst = Dst(self.build, target, dst_32bit)
        self.registers = {index: self.build.const(word) for index, word in FIRMWARE_CONSTANTS.items()}
        self.flag = self.build.true
        self.enabled = True
        self.flag_stack: list[tuple[Node, bool]] = []
        # Counts changes to the flags: the compiler fuses a multiply and an add only within one such stretch.
        self.stretch = 0

    @property
    def active(self) -> Node:
        """The predicate of the lanes that instructions affect."""
        return self.flag if self.enabled else self.build.true

    def read(self, index: int) -> Node:
        if index not in self.registers:
            if index == LANE_NUMBER:
                self.registers[index] = self.build.node(Op.OPAQUE, attr="the lane number")
            else:
                self.registers[index] = self.build.node(Op.UNSET, attr=PROGRAMMABLE.get(index, f"LREG{index}"))
        return self.registers[index]

    def write(self, index: int, value: Node) -> None:
        """Sets a register in the active lanes."""
        active = self.active
        self.registers[index] = value if active is self.build.true else self.build.select(active, value, self.read(index))

    def narrow(self, condition: Node) -> None:
        """Inactive lanes keep their flag, so successive tests AND together."""
        self.stretch += 1
        self.flag = self.build.both(self.flag, condition) if self.enabled else self.build.false

    def push(self) -> None:
        if len(self.flag_stack) == FLAG_STACK_DEPTH:
            raise UnsupportedError(f"conditions nest deeper than the {FLAG_STACK_DEPTH} levels of the flag stack")
        self.stretch += 1
        self.flag_stack.append((self.flag, self.enabled))

    def pop(self) -> None:
        if not self.flag_stack:
            raise UnsupportedError("the flag stack is popped while empty")
        self.stretch += 1
        self.flag, self.enabled = self.flag_stack.pop()

    def complement(self) -> None:
        """The `else`: lanes that were active at the last push and are not now."""
        self.stretch += 1
        outer, outer_enabled = self.flag_stack[-1] if self.flag_stack else (self.build.true, True)
        inner = self.flag.args[1] if self.flag.op is Op.BOTH and self.flag.args[0] is outer else self.flag
        enabled = self.enabled and outer_enabled
        self.flag = self.build.both(outer, self.build.unless(inner)) if enabled else self.build.false
