"""Instructions that move words within a lane: to and from Dst, and between registers."""

import re

from sfpu_lint.errors import UnsupportedError
from sfpu_lint.hardware.dst import Mode
from sfpu_lint.hardware.encoding import Instruction
from sfpu_lint.hardware.words import MASK, widened_fp16
from sfpu_lint.ir import Builder, Node, Op
from sfpu_lint.ir.target import QUASAR
from sfpu_lint.ir.tiles import ALL_LANES
from sfpu_lint.machine.instructions.configuration import read_configuration
from sfpu_lint.machine.instructions.execution import Execution, handles, unknown_mode
from sfpu_lint.machine.instructions.lanes import FIRST_INDEX_REGISTER
from sfpu_lint.machine.lane_config import CAPTURES_INDICES
from sfpu_lint.machine.transfers import element_places, load_row, loading_lanes, store_row

HIGH_HALF, LOW_HALF = 0xFFFF0000, 0x0000FFFF
_HIGH_OF = re.compile(r"\(0x71\w80000u \+ \(?\(\(unsigned\)(p\d+(?:\[\d+\])?) >> 16\)(?: & 0xffffu\))?\)")
_LOW_OF = re.compile(r"\(0x71\wa0000u \+ \((p\d+(?:\[\d+\])?) & 0xffffu\)\)")
_QUASAR_SRCS = 1 << 10


@handles("SFPNOP")
def _nothing(_: Execution, __: Instruction) -> None:
    pass


@handles("SFPLOAD")
def _load(on: Execution, inst: Instruction) -> None:
    machine, row = on.machine, locate_row(on, inst)
    on.lanes = loading_lanes(machine, inst.mod)
    value = load_row(machine, row, inst.mod)
    if inst.mod in (Mode.LOW16_ONLY, Mode.HIGH16_ONLY):
        value = _with_half(on.build, on.read(inst.vd), value, HIGH_HALF if inst.mod == Mode.LOW16_ONLY else LOW_HALF)
    on.write(inst.vd, value)
    if inst.vd < FIRST_INDEX_REGISTER and (capturing := machine.lanes_with(CAPTURES_INDICES)):
        lanes = machine.except_lanes(on.lanes, ALL_LANES ^ capturing)
        on.write(FIRST_INDEX_REGISTER + inst.vd, element_places(machine, row), lanes)
    machine.dst.step(inst.step)


@handles("SFPSTORE")
def _store(on: Execution, inst: Instruction) -> None:
    store_register(on, inst, locate_row(on, inst))
    on.machine.dst.step(inst.step)


def store_register(on: Execution, inst: Instruction, row: int) -> None:
    on.lanes = on.build.true if inst.mod == Mode.INT32_ALL else on.lanes
    store_row(on.machine, row, inst.mod, on.read(inst.vd))


def locate_row(on: Execution, inst: Instruction) -> int:
    if on.arch == QUASAR and inst.imm & _QUASAR_SRCS:
        raise UnsupportedError("the SrcS register file is not modelled")
    return on.machine.dst.locate(inst.imm, inst.mod)


@handles("SFPLOADI")
def _load_immediate(on: Execution, inst: Instruction) -> None:
    words = {0: inst.imm << 16, 1: widened_fp16(inst.imm), 2: inst.imm, 4: (inst.imm ^ 0x8000) - 0x8000}
    if inst.mod in words:
        on.write(inst.vd, on.immediate(inst, words[inst.mod]))
    elif inst.mod in (8, 10):
        half, kept = (inst.imm << 16, LOW_HALF) if inst.mod == 8 else (inst.imm, HIGH_HALF)
        on.write(inst.vd, _with_half(on.build, on.read(inst.vd), on.immediate(inst, half), kept))
    else:
        raise unknown_mode(inst)


def _with_half(build: Builder, old: Node, half: Node, kept: int) -> Node:
    """Two halves loaded in turn make one scalar, and leave nothing of what the register held."""
    if old.op is Op.OR and old.args[0].op is Op.AND and old.args[0].args[1] is build.const(MASK - kept):
        old = old.args[1]
    if {old.op, half.op} <= {Op.CONST, Op.PARAM}:
        names = [node.parameter.formula if node.op is Op.PARAM else str(node.word) for node in (old, half)]
        formula = _join_halves(*names) if Op.PARAM in (old.op, half.op) else None
        return build.scalar(old.word & kept | half.word, formula)
    return build.node(Op.OR, build.node(Op.AND, old, build.const(kept)), half)


def _join_halves(old: str, new: str) -> str:
    """Both halves of one parameter are that parameter. `new` is the formula of an SFPLOADI's whole word."""
    last = old.rpartition(", ")[2].removesuffix(")") if old.startswith("halves(") else old
    for high, low in ((last, new), (new, last)):
        if (upper := _HIGH_OF.fullmatch(high)) and (lower := _LOW_OF.fullmatch(low)) and upper[1] == lower[1]:
            return upper[1]
    return f"halves({old}, {new})"


@handles("SFPMOV")
def _move(on: Execution, inst: Instruction) -> None:
    if inst.mod & 8:
        on.write(inst.vd, read_configuration(on, inst.vc))
        return
    if inst.mod == 2:
        on.lanes = on.build.true
    on.write(inst.vd, on.build.node(Op.NEG, on.read(inst.vc)) if inst.mod & 1 else on.read(inst.vc))
