"""Test the other extremum."""

import re
from collections.abc import Iterator

import numpy as np

from sfpu_lint.engine.api import COMPARISONS, Faulty, Inputs, Op, Repair, Reported, SourceText, Subject, lanes, spread

_PAIRS = re.compile(rb"\[\s*(\w+)\s*,\s*(\w+)\s*\]\s*=[\s\w:]*min_max|vec_min_max\s*\(\s*(\w+)\s*,\s*(\w+)\s*\)")


def propose_repairs(text: SourceText) -> Iterator[Repair]:
    """None adds an instruction: one SFPSWAP gives both extrema."""
    before = text.code[text.function_start : text.start]
    least, greatest = (re.findall(rb"(\w+)\s*=[\s\w:]*\b" + name + rb"\s*\(", before) for name in (b"min", b"max"))
    pairs = [tuple(filter(None, names)) for names in reversed(_PAIRS.findall(before))]
    pairs += [(low, high) for low in least for high in greatest]
    if text.finding.facts["tested"] == "max":
        pairs = [(high, low) for low, high in pairs]
    call = (text.finding.facts["tested"].encode(), text.finding.facts["other"].encode())
    for tested, other in dict.fromkeys([*pairs, call]):
        for name in text.find(rb"\b" + tested + rb"\b"):
            yield Repair(name.start(), name.end(), other, f"test {other.decode()} instead of {tested.decode()}", 0)


def find_faulty(subject: Subject, finding: Reported, inputs: Inputs) -> Faulty:
    """Where just one operand is at the limit. Without a witness the code is correct, and nothing may change."""
    values, faulty = subject.evaluate(inputs), np.zeros(1, bool)
    field = 0 if finding.facts["limit"] == "zero" else 255  # A subnormal counts as zero.
    for test in subject.on_line(finding.span, *COMPARISONS, Op.TEST) if finding.has_witness else ():
        if extremum := subject.find_tested_extremum(test):
            first, second = (
                (lanes.exponent(values[operand]) == field) & ~lanes.is_nan(values[operand])
                for operand in extremum.operands
            )
            faulty = faulty | (first != second)
    return Faulty(spread(faulty, inputs))
