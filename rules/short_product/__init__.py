"""A multiply-add cancels, and so shows that its product is not exact.

SFPMAD is no IEEE fused multiply-add. It keeps about four bits of the product beyond fp32's 24. Where the addend cancels
the leading bits, the missing ones are most of the result.

Bad:

    // sfpu-lint: operation log
    vFloat z = m * r - r;

Good:

    // sfpu-lint: operation log
    vFloat z = (m - 1.0f) * r;

It is reported in a kernel that has an operation and fp32 accuracy, if an exact product there alone would bring a result
from hundreds of units in the last place to a few. It is a note unless a common factor can be taken out. With a
budget, `over-error-budget` decides instead.
"""

from collections.abc import Iterator

from sfpu_lint.engine.api import Doubt, Evidence, Observation, Op, Subject

_SMALL = Doubt.SMALL.because("only the lower half of fp32's digits is lost")
_COSTLY = Doubt.TOLERATED.because("the repair costs further instructions")


def check(subject: Subject) -> Iterator[Observation]:
    for node, found in subject.short_products:
        first, second, addend = (arg.args[0] if arg.op is Op.NEG else arg for arg in node.args)
        has_common_factor = addend in (first, second)
        caveats = (_SMALL,) if has_common_factor else (_SMALL, _COSTLY)
        yield Evidence(node, found, facts={"has_common_factor": has_common_factor}, caveats=caveats)
