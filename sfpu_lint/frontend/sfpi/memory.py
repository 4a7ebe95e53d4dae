"""Dst, the registers, the flag stack and raw instructions, as sfpi code reaches them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from sfpu_lint.errors import UnknownInstructionError, UnsupportedError
from sfpu_lint.frontend.cxx.scalars import INT, UINT, Runtime, binary, bits_formula, plain
from sfpu_lint.frontend.cxx.terms import Term
from sfpu_lint.frontend.sfpi.layouts import choose_access
from sfpu_lint.frontend.sfpi.tracer import Register, Signature, Tracer, traces
from sfpu_lint.hardware.counter import RESET_COUNTER
from sfpu_lint.hardware.dst import Mode
from sfpu_lint.hardware.encoding import OPCODE_SHIFT, TRANSFERS, field_width
from sfpu_lint.hardware.words import MASK, to_signed
from sfpu_lint.ir import Op, trace
from sfpu_lint.ir.target import QUASAR, WORMHOLE
from sfpu_lint.ir.trace import Vector

CONSTANT_REGISTERS = {
    **{"vConst0p8373": 8, "vConst0": 9, "vConst1": 10, "vConstNeg1": 11, "vConstTileId": 15},
    **{f"vConst{kind}Prgm{index}": 12 + index for kind in ("Float", "Int") for index in range(3)},
    **{"vConstFloatPrgm3": 11, "vConstIntPrgm3": 11},
}
_SCALAR_STORES = {"float": "vFloat", "double": "vFloat", "int": "vInt", "long": "vInt"}
_FIXED, _FIXED_ON_QUASAR = (8, 9, 10, 15), (8, 15)
_SFPSTORE = 0x72
ISSUE = "__sfpu_lint_issue"
REGISTERS = ("vLReg", "vConstFloat", "vConstInt")


class DstCell(NamedTuple):
    address: Any
    layout: int = 0
    step: int | None = None


@traces("operator[]", owners=("vDstFile",))
def _cell(_: Tracer, __: Signature, ___: None, index: Any) -> DstCell:
    return DstCell(binary("*", index, 2, INT))


@traces("operator[]", owners=("vSrcSFile",))
def _srcs(*_: Any) -> None:
    raise UnsupportedError("the SrcS register file is not modelled")


@traces("operator++", "operator+=", owners=("vDstFile",))
def _advance(on: Tracer, signature: Signature, _: None, rows: Any = 1) -> None:
    on.note(bits_formula(rows), "step")
    on.emit(trace.Advance(on.origin, 2 * plain(rows) if signature.name == "operator+=" else 2))


@traces("with_mode", owners=("vDst",))
def _with_mode(_: Tracer, __: Signature, cell: DstCell, layout: Any, step: Any) -> DstCell:
    return DstCell(cell.address, plain(layout) or cell.layout, cell.step if plain(step) < 0 else plain(step))


@traces("get", owners=("vDst",))
def _address(_: Tracer, __: Signature, cell: DstCell) -> Any:
    return cell.address


@traces("convert", "operator-", owners=("vDst",))
def _read(on: Tracer, signature: Signature, cell: DstCell) -> Vector:
    value = load(on, cell, signature.result)
    return on.compute(Op.NEG, value) if signature.name == "operator-" else value


def load(on: Tracer, cell: DstCell, vector: str) -> Vector:
    mode, exchanged = choose_access(on.target, cell.layout, vector, is_store=False)
    # A vSMag needs exchanging only if Dst holds two's complement, and a vInt only if it does not.
    signed = mode == Mode.INT32 and vector == ("vSMag" if exchanged else "vInt")
    value = _load(on, None, cell.address, mode, cell.step, signed)
    return on.compute(Op.SM_TO_INT if vector == "vInt" else Op.INT_TO_SM, value) if exchanged else value


@traces("operator=", owners=("vDst",))
def _write(on: Tracer, signature: Signature, cell: DstCell, value: Any) -> None:
    (vector,) = signature.parameters
    if vector == "vDst":
        value, vector = load(on, value, "vFloat"), "vFloat"
    vector = vector if vector.startswith("v") else _SCALAR_STORES.get(vector, "vUInt")
    mode, exchanged = choose_access(on.target, cell.layout, vector, is_store=True)
    if exchanged:
        value = on.compute(Op.INT_TO_SM if vector == "vInt" else Op.SM_TO_INT, value)
    _store(on, None, value, cell.address, mode, cell.step)


@traces("load")
def _load(on: Tracer, _: object, address: Any, mode: Any, step: Any, signed: bool = False) -> Vector:
    on.note(bits_formula(address), "load")
    return on.emit(trace.Load(on.origin, plain(address), plain(mode), _address_mode(on, step), signed))


@traces("store")
def _store(on: Tracer, _: object, value: Any, address: Any, mode: Any, step: Any) -> None:
    on.note(bits_formula(address), "store")
    on.emit(trace.Store(on.origin, on.vector(value), plain(address), plain(mode), _address_mode(on, step)))


def _address_mode(on: Tracer, step: Any) -> int:
    """By default the last one. sfpi trusts that it does not move the counter, but an init can make it do so."""
    count = 4 if on.target.arch == WORMHOLE else 8
    if step is None:
        return count - 1
    if not 0 <= plain(step) < count:
        raise UnsupportedError(f"a load or store on {on.target.arch} cannot name address mode {plain(step)}")
    return int(plain(step))


@traces("operator[]", owners=("vLRegFile",))
def _register(_: Tracer, __: Signature, ___: None, index: Any) -> Register:
    return Register(plain(index))


@traces("convert", owners=REGISTERS)
def _read_register(on: Tracer, _: Signature, register: Register) -> Vector:
    return on.vector(register)


@traces("operator=", owners=REGISTERS)
def _write_register(on: Tracer, _: object, register: Register, value: Any) -> None:
    if register.number in (_FIXED_ON_QUASAR if on.target.arch == QUASAR else _FIXED):
        raise UnsupportedError(f"it assigns to LREG{register.number}, which cannot be written")
    on.emit(trace.WriteRegister(on.origin, register.number, on.vector(value)))


@traces("set_constant")
def _set_constant(on: Tracer, _: Signature, index: int, value: Vector) -> None:
    _write_register(on, None, Register(plain(index)), value)


@traces("in_use", owners=("vLReg",))
def _reserve(*_: Any) -> None:
    pass


@traces("open", "push")
def _push(on: Tracer, signature: Signature) -> None:
    if signature.name == "open":
        on.pushes.append(0)
    on.pushes[-1] += 1
    on.emit(trace.PushFlags(on.origin))


@traces("narrow")
def _narrow(on: Tracer, _: Signature, condition: Vector) -> None:
    on.emit(trace.NarrowFlags(on.origin, on.vector(condition)))


@traces("complement")
def _complement(on: Tracer, _: Signature) -> None:
    on.emit(trace.ComplementFlags(on.origin))


@traces("close")
def _close(on: Tracer, _: Signature) -> None:
    for _level in range(on.pushes.pop()):
        on.emit(trace.PopFlags(on.origin))


@traces(ISSUE)
def issue(on: Tracer, _: object, word: Any) -> None:
    overflow = None
    if isinstance(word, list):
        is_known = all(type(value) is int for value, _ in word)
        word, overflow = (_assemble_known if is_known else _assemble)(tuple(word), on.target.arch)
    bits, formula = plain(word) & MASK, bits_formula(word)
    if bits >> 24 == on.stops_at:
        raise UnknownInstructionError(bits >> 24)
    if bits >> 24 in TRANSFERS:
        on.note(formula, "store" if bits >> 24 == _SFPSTORE else "load")
    else:
        on.note(formula, "instruction")
    on.emit(trace.Issue(on.origin, bits, formula, overflow))


def _assemble(terms: Sequence[Term], arch: str) -> tuple[Any, trace.Overflow | None]:
    return _add_terms(terms), _find_overflow(terms, arch)


# Unrolled loops issue the same few words again and again.
_assemble_known = lru_cache(maxsize=1 << 14)(_assemble)


def _add_terms(terms: Sequence[Term]) -> Any:
    if not all(isinstance(plain(value), int) for value, _ in terms):
        raise UnsupportedError("an instruction's argument is uninitialised or is not a number")
    word: Any = sum(value << (shift or 0) for value, shift in terms if type(value) is not Runtime) & MASK
    for value, shift in terms:
        if type(value) is Runtime:
            word = binary("+", word, binary("<<", value, shift, UINT) if shift else value, UINT)
    return word


def _find_overflow(terms: Sequence[Term], arch: str) -> trace.Overflow | None:
    """A macro's first term is the opcode, and each further one an argument. Nothing masks them."""
    (opcode, top), *fields = terms
    if top != OPCODE_SHIFT:
        return None
    shifts = [shift for _, shift in fields if shift is not None]
    for position, (value, shift) in enumerate(fields):
        if shift is not None and shift < OPCODE_SHIFT and (number := to_signed(plain(value) & MASK)):
            width = field_width(plain(opcode), shift, shifts, arch)
            if number >> width:
                return trace.Overflow(plain(opcode), position, number, shift, width, type(value) is Runtime)
    return None


@traces("__sfpu_lint_rewind")
def _rewind(on: Tracer, _: Signature) -> None:
    on.emit(trace.SetBase(on.origin, 0))
    on.emit(trace.Issue(on.origin, RESET_COUNTER))


@traces("execute")
def _execute(on: Tracer, _: Signature, word: Any, *operands: Any) -> Vector:
    vectors = tuple(None if operand is None else on.vector(operand) for operand in operands)
    return on.emit(trace.Builtin(on.origin, plain(word), bits_formula(word), vectors))
