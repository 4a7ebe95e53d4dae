"""Connects the C++ interpreter to the tracer: which functions are intrinsics, and what they act on."""

from collections.abc import Callable
from typing import Any

from sfpu_lint.errors import UnsupportedError
from sfpu_lint.frontend.clang import Cursor, Kind, Type, TypeKind
from sfpu_lint.frontend.cxx import scalars, statements
from sfpu_lint.frontend.cxx.library import library_intrinsic
from sfpu_lint.frontend.cxx.program import REFERENCES, Function, Intrinsic, Program
from sfpu_lint.frontend.cxx.scalars import Runtime, plain
from sfpu_lint.frontend.cxx.values import Pointer, Record, Slot, clock
from sfpu_lint.frontend.sfpi import coefficients as coefficients  # enters its handlers
from sfpu_lint.frontend.sfpi import library as library  # enters its handlers
from sfpu_lint.frontend.sfpi import memory
from sfpu_lint.frontend.sfpi import operators as operators  # enters its handlers
from sfpu_lint.frontend.sfpi.headers import is_ours
from sfpu_lint.frontend.sfpi.tables import table_intrinsic
from sfpu_lint.frontend.sfpi.tracer import HANDLERS, Handler, Register, Signature, Tracer, is_vector
from sfpu_lint.ir import Origin
from sfpu_lint.ir.configuration import EACH_FACE, AddressMode, Faces
from sfpu_lint.ir.target import Target
from sfpu_lint.ir.trace import SetAddressMode, SetBase, Steps, Trace

VECTORS = frozenset(
    [
        "vRaw",
        "vVal",
        "vFloat",
        "vFloat16a",
        "vFloat16b",
        "vInt",
        "vUInt",
        "vMag",
        "vUInt16",
        "vUInt8",
        "vSMag",
        "vSMag16",
        "vSMag8",
        "vLut8si",
        "vLut16si",
        "vLut16ss",
        "vLut16ii",
    ]
)
MAX_RUNTIME_TURNS = 1024
_UPDATES = ("operator++", "operator--")
_INSTRUCTION_PORTS = ("instrn_buffer", "__instrn_buffer")
# Firmware functions that write to the device's configuration, where the interpreter cannot follow.
_FIRMWARE_CHORES = ("init_prng_seed",)
_SETS_DST_BASE = "_set_dest_section_base_"  # Quasar's
# The firmware's record of which half of Dst is in use. Kernels are run in the first.
_DST_HALF = ("dest_offset_id", "dest_register_offset")
_OPENS_BLOCK = "sfpi::flow::open"


class Port(Slot):
    """The address to which the core writes instructions."""

    def __init__(self, issue: Callable[[Any], None]) -> None:
        self.issue = issue
        self.born = 1 << 62

    @property
    def value(self) -> None:
        return None

    @value.setter
    def value(self, word: Any) -> None:
        self.issue(word)


class SfpiHost:
    tolerant = False

    def __init__(self, target: Target, fault_in: Callable[[Cursor], str | None]) -> None:
        self.target = target
        self._fault_in = fault_in
        self._names: dict[int, str] = {}
        self.program = Program(self, statements.body)
        self.restart()

    def restart(self) -> None:
        self.tracer = Tracer(self.target)
        self.program.restart()
        self._turns = 0
        self._parts: list[Steps] = []  # the init, then each call
        self._most_calls = 1
        self._call_start = 0

    def trace_driver(
        self, driver: Cursor, arguments: list[Any], faces: Faces | None, stops_at: int | None = None
    ) -> Trace:
        """The driver runs the inits, and then calls the kernel while `__sfpu_lint_next_call` says so."""
        self.restart()
        self._most_calls, self.tracer.stops_at = (faces or EACH_FACE).calls, stops_at
        try:
            self.program.function(driver).run(None, None, arguments)
        except RecursionError:
            raise UnsupportedError("its expressions nest too deeply") from None
        return Trace(self._parts[0], tuple(self._parts[1:]), faces)

    def _next_call(self, _: Origin | None) -> bool:
        """A further call takes the same steps, unless the last one changed a variable that outlives it."""
        self._parts.append(self.tracer.take_steps())
        calls, has_changed_state = len(self._parts) - 1, self.program.oldest_write < self._call_start
        self.program.oldest_write = self._call_start = next(clock)
        return not calls or (has_changed_state and calls < self._most_calls)

    def fault_in(self, definition: Cursor) -> str | None:
        return self._fault_in(definition)

    def is_library(self, path: str) -> bool:
        return is_ours(path)

    def is_firmware(self, path: str) -> bool:
        return False

    def takes_terms(self, function: Function) -> bool:
        return function.name == memory.ISSUE and not self.tolerant

    def is_handle(self, type: Type) -> bool:
        name = self._name(type)
        return name.startswith(("v", "sFloat16", "sLut")) and is_ours(type.canonical.declaration.position.path)

    def external(self, variable: Cursor) -> Slot | None:
        name = variable.spelling
        if name in _INSTRUCTION_PORTS:
            return Slot(Pointer([Port(lambda word: memory.issue(self.tracer, None, word))]))
        if name in _DST_HALF:
            return Slot(0)
        if is_ours(variable.position.path) and self.is_handle(variable.type):
            return Slot(Register(memory.CONSTANT_REGISTERS[name]) if name in memory.CONSTANT_REGISTERS else None)
        return None

    def converter(self, source: Type, to: Type) -> Intrinsic | None:
        old, new = self._name(source), self._name(to)
        if new not in VECTORS:
            return None
        if old == "vDst" or old in memory.REGISTERS:
            return self._reading(HANDLERS[old, "convert"], Signature("convert", old, (), new))
        is_scalar = scalars.scalar_type(source) is not None
        if not (is_scalar or old in VECTORS or old.startswith("sFloat16")):
            return None
        is_real = is_scalar and new == "vFloat"
        construct = self._reading(HANDLERS["vector", "new"], Signature("new", new, ("float" if is_real else old,), new))
        return (lambda origin, x: construct(origin, scalars.convert(x, scalars.FLOAT))) if is_real else construct

    def closer(self, callee: Cursor) -> Intrinsic | None:
        """sfpi's `v_block` declares an object whose destructor restores the flags."""
        if callee.qualified_name != _OPENS_BLOCK:
            return None
        return self._reading(HANDLERS["", "close"], Signature("close", "", (), "void"))

    def overwritten(self, old: Any, new: Any) -> Any:
        return self.tracer.assign(old, new) if is_vector(new) else new

    def is_stand_in(self, scope: Function, constant: Cursor) -> bool:
        return False

    def locate(self, origin: Origin | None) -> None:
        if origin:
            self.tracer.origin = origin

    def steers(self, value: Runtime, role: str) -> None:
        self.tracer.note(value.formula, role)
        self.tracer.outcomes.setdefault(value.formula, bool(value.value))
        self._turns += 1
        if self._turns > MAX_RUNTIME_TURNS:
            raise UnsupportedError(f"run-time parameters decide more than {MAX_RUNTIME_TURNS:,} branches and turns")

    def end_loop(self, loop: Cursor, has_run: bool) -> None:
        pass

    def begin_turn(self) -> int:
        return len(self.tracer.steps)

    def end_turns(self, start: int, count: int, unroll: int | None) -> None:
        self.tracer.repeat(start, count, unroll)

    def intrinsic(self, function: Function) -> Intrinsic | None:
        cursor = function.cursor
        parent = cursor.parent
        owner = parent.spelling if parent and cursor.kind != Kind.FUNCTION else ""
        if (owner, function.name) == ("addr_mod_t", "set"):
            return self._set_address_mode
        if function.name in _FIRMWARE_CHORES:
            return lambda *_: None
        if function.name == _SETS_DST_BASE:
            return self._set_base
        if function.name == "__sfpu_lint_next_call":
            return self._next_call
        if standard := library_intrinsic(function):
            return standard
        if not function.is_library or (function.definition and not cursor.is_defaulted):
            return None
        if table := table_intrinsic(function):
            return table
        name = {Kind.CONSTRUCTOR: "new", Kind.CONVERSION: "convert"}.get(cursor.kind, function.name)
        result = owner if name == "new" else self._name(cursor.result_type)
        signature = Signature(name, owner, tuple(self._name(p.type) for p in function.parameters), result)
        if name == "get" and owner in VECTORS:
            return lambda _, this: this
        handler = HANDLERS.get((owner, name)) or HANDLERS.get(("vector" if owner in VECTORS else None, name))  # type: ignore[arg-type]
        if handler is None:
            return None
        assigns = (owner in VECTORS or owner == "vBool") and (name.endswith("=") or name in _UPDATES)
        return self._assigning(handler, signature) if assigns else self._reading(handler, signature)

    def _reading(self, handler: Handler, signature: Signature) -> Intrinsic:
        def call(origin: Origin | None, *operands: Any) -> Any:
            self.locate(origin)
            return handler(self.tracer, signature, *[x.value if isinstance(x, Slot) else x for x in operands])

        return call

    def _assigning(self, handler: Handler, signature: Signature) -> Intrinsic:
        compute = self._reading(handler, signature)

        def call(origin: Origin | None, this: Slot, *operands: Any) -> Any:
            old, new = this.value, compute(origin, this, *operands)
            self.program.assign(this, new if signature.owner == "vBool" else self.tracer.assign(old, new))
            gives_old = bool(operands) != self.target.confuses_increments
            return this if signature.name not in _UPDATES else old if gives_old else this.value

        return call

    def _set_base(self, origin: Origin | None, address: Any) -> None:
        self.locate(origin)
        self.tracer.emit(SetBase(self.tracer.origin, plain(address)))

    def _set_address_mode(self, origin: Origin | None, this: Slot, index: Any, *_: Any) -> Slot:
        def fields(part: str, *names: str) -> list[int]:
            record = this.value[part].value if type(this.value) is Record else None
            return [plain((record or Record())[name].value) or 0 for name in names]

        increment, *flags = fields("dest", "incr", "clr", "c_to_cr", "cr")
        bias_increment, bias_clear = fields("bias", "incr", "clr")
        mode = AddressMode(increment, *map(bool, (*flags, bias_increment & 3, bias_clear)))
        self.locate(origin)
        self.tracer.emit(SetAddressMode(self.tracer.origin, plain(index), mode))
        return this

    def _name(self, type: Type) -> str:
        type = type.canonical
        if type.identity not in self._names:
            bare = type.pointee if type.kind in REFERENCES else type
            name = bare.declaration.spelling if bare.kind == TypeKind.RECORD else bare.spelling.removeprefix("const ")
            self._names[type.identity] = name
        return self._names[type.identity]
