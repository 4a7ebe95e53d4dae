"""The operations of the graph.

A value is a 32-bit word or a predicate. Words are untyped, as on the SFPU: the operation decides whether one is a
float, two's complement or sign-magnitude (SM). Each comment gives the operands, then the node's `attr`.
"""

import operator
from collections.abc import Callable
from enum import Enum, auto, unique
from typing import Any


@unique
class Op(Enum):
    # Sources.
    INPUT = auto()  # attr: the Dst tile
    CONST = auto()  # attr: the word
    PARAM = auto()  # attr: a Parameter. Evaluation uses its word; proofs may not
    UNSET = auto()  # attr: the register's name. Read but never written, so it holds what the last kernel left
    OPAQUE = auto()  # any operands; attr: why. Not known here: random bits, or other lanes' data in a lane's view

    # Tile graphs only. A lane's view has neither.
    LANE = auto()  # attr: a PerLane. Depends on the lane number alone
    SHUFFLE = auto()  # any operands; attr: a Shuffle

    # Float arithmetic. All of it is one multiply-add instruction.
    FMAD = auto()  # a, b, c; attr: a Fused where the compiler, not the source, fused it; else False
    FMUL = auto()  # a, b: a*b + 0
    FADD = auto()  # a, b: 1*a + b
    LUT = auto()  # x, then the coefficient registers in order; attr: (form, keep x's sign). Forms: see LutForm

    # Float fields.
    NEG = auto()  # x
    ABS = auto()  # x. Leaves a negative NaN as it is
    COPYSGN = auto()  # x, the word that gives the sign
    EXEXP = auto()  # x; attr: True for the biased field
    EXMAN = auto()  # x; attr: True to add the hidden bit
    SETEXP = auto()  # x, the word whose low 8 bits become the exponent field
    SETMAN = auto()  # x, the word whose low 23 bits become the fraction
    ADDEXP = auto()  # x, a two's complement amount
    MIN = auto()  # a, b in the total order of sign-magnitude words
    MAX = auto()

    # Integers.
    IADD = auto()  # a, b
    ISUB = auto()  # a, b: a - b
    IABS = auto()  # x
    AND = auto()  # a, b
    OR = auto()
    XOR = auto()
    NOT = auto()  # x
    SHIFT = auto()  # x, a signed amount (left if not negative); attr: True for an arithmetic right shift
    LZ = auto()  # x
    MUL24 = auto()  # a, b; attr: True for the high half

    # Conversions. Roundings are "nearest", "stochastic" or "zero".
    SM_TO_FLOAT = auto()  # x; attr: the rounding
    FROM_INTEGER = auto()  # a scalar; attr: True if it is negative. The core's conversion to float, by value
    FLOAT_TO_SM = auto()  # x; attr: the rounding. Quasar only
    SM_TO_INT = auto()  # x. Negative zero gives 0
    INT_TO_SM = auto()  # x. INT_MIN gives negative zero
    NARROW = auto()  # x; attr: ("bf16" | "fp16" | "u8" | "sm8" | "u16" | "sm16", the rounding)
    DESCALE = auto()  # an SM word, a right shift; attr: ("u8" | "sm8", the rounding)

    # Hardware approximations.
    RECIP = auto()  # x
    EXP = auto()
    SQRT = auto()
    TANH = auto()

    # Dst. A cell is written down in the view that its access mode reads naturally; see hardware/dst.py.
    LOAD = auto()  # a cell; attr: the SFPLOAD mode, never 0
    STORE = auto()  # a word; attr: the SFPSTORE mode, never 0. Gives the cell
    REVIEW = auto()  # a cell; attr: (its view, another). The same stored bits as the other view reads them

    # Predicates. Relations are "<", "<=", ">", ">=", "==" and "!=".
    BOOL = auto()  # attr: True or False
    FCMP = auto()  # a, b; attr: the relation. An sfpi float comparison, as the target's compiler lowers it
    FCMP_ZERO = auto()  # a; attr: the relation. The same against a literal 0.0f
    ICMP = auto()  # a, b; attr: (the relation, "signed" | "unsigned" | "nearby" | "exact")
    TEST = auto()  # x; attr: "<", ">=", "==" or "!=". SFPSETCC: the sign bit, or all 32 bits, against zero
    ORDER = auto()  # a, b; attr: the relation in the total order of sign-magnitude words
    BOTH = auto()  # p, q
    EITHER = auto()  # p, q
    UNLESS = auto()  # p: its complement
    SELECT = auto()  # p, the word where it holds, the word elsewhere

    # Scalar code only. Its values are IEEE numbers, not words: see hardware/ieee.py.
    REAL = auto()  # attr: the number
    FDIV = auto()  # a, b
    CONVERT = auto()  # x; attr: "fp16", "bf16", "fp32" or "fp64"
    MATH = auto()  # the operands of a <cmath> function; attr: its name
    CHOICE = auto()  # a predicate of unknown meaning on any operands; attr: its truth for the first thread, or None

    # Nodes are looked up by operation on every hot path, and Enum hashes its members' names in Python.
    __hash__ = object.__hash__


COMPARISONS = frozenset({Op.FCMP, Op.FCMP_ZERO, Op.ICMP, Op.TEST, Op.ORDER})
PREDICATES = COMPARISONS | {Op.BOOL, Op.BOTH, Op.EITHER, Op.UNLESS}
FLOAT_ARITHMETIC = frozenset({Op.FMAD, Op.FMUL, Op.FADD})
PLAIN_ARITHMETIC = FLOAT_ARITHMETIC | {Op.INPUT, Op.CONST, Op.PARAM, Op.LOAD, Op.STORE, Op.NEG, Op.ABS}
HOLDS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
COMPLEMENT = {"<": ">=", ">=": "<", ">": "<=", "<=": ">", "==": "!=", "!=": "=="}
MIRROR = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "==": "==", "!=": "!="}
