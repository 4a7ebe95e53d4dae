"""Code makes NaN or infinity out of finite inputs, where the right result is an ordinary number.

Each function of C++, SYCL or CUDA is run on rows of large values, tiny values, zeros and equal values, and with an
outlier: once as the program rounds, and once with almost unlimited range. It is reported where only the first run
fails, or where it computes 0/0 or 0·inf.

| Cause | Example | Repair |
|---|---|---|
| Overflow | `log1p(exp(x))`; an unshifted softmax; `127 / peak` for a tiny peak | Rearrange, or branch. |
| Underflow | A sum of exponentials whose maximum was seeded with 0 | Subtract the row's true maximum. |
| Underflow | `log(softmax(x))` for a score far below the maximum | Compute `x - max - log(sum)`. |
| Rounding | `sqrt(squares / n - mean * mean + eps)` on equal values | Sum the squares of `x - mean`. |
| Zero | `x / peak` on a block of zeros; `(x - low) / (high - low)` on a constant one | Give the divisor a floor. |

A result that is rightly huge, as of `exp(100)` or `1 / 0`, is no fault. Nor is the domain of `sqrt(x)`.

NaN from a row of zeros is an error. The rest are warnings, because a caller may never give such rows.

An SFPU kernel without an operation gets a warning if it gives NaN at 0, although the results nearby have a limit.

Bad:

```cpp
#include <cmath>

void softplus(const float* x, float* y, int n) {
    for (int i = 0; i < n; ++i) y[i] = std::log1p(std::exp(x[i]));
}
```

Good:

```cpp
#include <cmath>

void softplus(const float* x, float* y, int n) {
    for (int i = 0; i < n; ++i) y[i] = x[i] > 20 ? x[i] : std::log1p(std::exp(x[i]));
}
```
"""

import math
from collections.abc import Iterator

from sfpu_lint.engine.api import Blame, Doubt, Evidence, Observation, Op, Related, ScalarSubject, Subject, Unproven

_OPERATIONS = {Op.EXP: "exponential", Op.FDIV: "division", Op.FMUL: "product", Op.FADD: "sum"}
_ORIGINS = {"underflow": "this underflows", "rounding": "rounding decides this", "zero": "this is 0"}
_DOUBTS = {
    "large": "the caller may keep its values smaller",
    "tiny": "the caller may never give values so small",
    "spread": "the caller may keep a row's values closer together",
    "equal": "the caller may never give values that are all equal",
}
_NO_OPERATION = Doubt.ASSUMED.because("no operation is stated, so the result is only taken to be continuous at 0")


def check(subject: Subject) -> Iterator[Observation]:
    for node, found in subject.invalid_at_zero:
        facts = {"row": "sfpu", "expected_from": "the limit of the results nearby"}
        yield Evidence(node, found, blame=Blame.KERNEL, facts=facts, caveats=(_NO_OPERATION,))


def check_scalar(subject: ScalarSubject) -> Iterator[Observation]:
    faults = subject.nonfinite.find_faults()
    # Trying some rows proves nothing about the others.
    yield from (Unproven(site) for site in subject.nonfinite.sites if all(site is not fault.node for fault in faults))
    for fault in faults:
        caveats = [Doubt.ASSUMED.because(assumption) for assumption in fault.assumptions]
        if fault.row in _DOUBTS:
            caveats.append(Doubt.ASSUMED.because(_DOUBTS[fault.row]))
        elif fault.is_integer:
            caveats.append(Doubt.ASSUMED.because("some GPUs convert NaN to 0"))
        facts: dict[str, object] = {
            "cause": fault.cause,
            "row": fault.row,
            "inputs": fault.inputs,
            "value": _show(fault.value),
            "operation": fault.node.label if fault.node.op is Op.MATH else _OPERATIONS.get(fault.node.op, "value"),
            "operand": _show(fault.operands[-1]),
            "origin": _OPERATIONS.get(fault.origin.op) if fault.origin else None,
            "dividend": _show(fault.operands[0]),
            "result": _show(fault.result),
            "expected": None if fault.expected is None else _show(fault.expected),
            "is_integer": fault.is_integer,
        }
        related = (Related(fault.origin.span, _ORIGINS[fault.cause]),) if fault.origin else ()
        yield Evidence(fault.node, blame=fault.span, facts=facts, caveats=tuple(caveats), related=related)


def _show(value: float) -> str:
    """With enough digits to tell a value just above 1 from 1."""
    digits = 9 if 0 < abs(abs(value) - 1) < 1e-4 else 5
    return "NaN" if math.isnan(value) else f"{value:+}" if math.isinf(value) else f"{value + 0.0:.{digits}g}"
