"""Compares an entry point with its former self, and runs the rules that judge a changed result."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np
from msgspec.structs import replace

from sfpu_lint.analysis.bands import find_band
from sfpu_lint.analysis.counterexamples import Counterexamples, pick_example
from sfpu_lint.analysis.evaluate import Inputs
from sfpu_lint.compare.copies import Copy
from sfpu_lint.compare.divergence import Divergence
from sfpu_lint.compare.regressions import Regression, find_accuracy_loss, find_regression
from sfpu_lint.compare.trials import join_results
from sfpu_lint.engine.evidence import Evidence
from sfpu_lint.engine.findings import Finding, Related, Witness
from sfpu_lint.engine.registry import all_rules, rule_named
from sfpu_lint.engine.triage import Ruling
from sfpu_lint.engine.witnesses import replay_command
from sfpu_lint.hardware.formats import FLOATS
from sfpu_lint.hardware.lanes import Mask, Words, is_finite, is_nan
from sfpu_lint.hardware.words import LARGEST, SIGN
from sfpu_lint.ir import Span
from sfpu_lint.spec.reference import decode
from sfpu_lint.spec.subject import Subject

# Gives the lines of a file that the change wrote, or next to which it deleted something.
EditsIn = Callable[[str], Sequence[Span]]


def compare_with_former(before: Copy, after: Copy, selected: Sequence[str]) -> Regression | None:
    """A loss of accuracy says more than a changed result, unless the result is plainly another one."""
    changed = _find_changed_result(before, after)
    if changed and changed.element and changed.reach == "ordinary":
        return changed
    loss = find_accuracy_loss(before, after)
    if not (loss and loss.growth and _is_reported(loss, selected)):
        return changed
    if changed and changed.reach == "ordinary" and _is_reported(changed, selected):
        return changed if loss.growth.is_gross or loss.growth.is_extreme else loss
    return loss


def _is_reported(regression: Regression, selected: Sequence[str]) -> bool:
    return any(rule_named(rule).run("compare_result", regression) for rule in selected)


def _find_changed_result(before: Copy, after: Copy) -> Regression | None:
    evidence_of = cache(_collect_evidence)

    def find_repaired(old: Subject, new: Subject, inputs: Inputs) -> Mask:
        repaired, remaining = np.zeros(max(map(len, inputs.values())), bool), evidence_of(new)
        for rule, found in evidence_of(old).items():
            if _count_places(found) > _count_places(remaining[rule]):
                for evidence in found:
                    repaired |= _find_faulty_lanes(old, evidence, inputs)
        return repaired

    return find_regression(before, after, find_repaired)


def _collect_evidence(subject: Subject) -> dict[str, list[Evidence]]:
    return {
        rule.name: [item for item in rule.run("check", subject) if isinstance(item, Evidence)]
        for rule in all_rules().values()
    }


def _count_places(found: list[Evidence]) -> int:
    return len({evidence.at if isinstance(evidence.at, Span) else evidence.at.span for evidence in found})


def _find_faulty_lanes(subject: Subject, evidence: Evidence, inputs: Inputs) -> Mask:
    """An error that the source alone shows has no band, so mending it may change any result."""
    found, formats = evidence.counterexamples, subject.kernel.inputs
    if found is None or found.judge is None:
        return np.array([found is None and not evidence.caveats])
    # The usual repair is a clamp, which cannot help changing what a NaN gives.
    nans = [is_nan(inputs[tile]) for tile in formats if formats[tile] in FLOATS]
    # Rules judge finite inputs only. A band that ends at the largest float goes on to the infinity.
    inputs = {tile: _make_finite(inputs[tile]) if formats[tile] in FLOATS else inputs[tile] for tile in formats}
    faulty = np.logical_or.reduce([found.judge(inputs).fails, *nans])
    if len(formats) == 1:
        ((tile, format),) = formats.items()
        values = decode(inputs[tile], format)
        for low, high in _list_bands(subject, found, tile):
            faulty |= (low <= values) & (values <= high)
    return faulty


def _make_finite(x: Words) -> Words:
    return np.where(is_finite(x), x, x & SIGN | LARGEST)


def _list_bands(subject: Subject, found: Counterexamples, tile: int) -> Iterator[Sequence[float]]:
    """The band of each sign. It includes the inputs in between that are right by luck."""
    format, judge, negative = subject.kernel.inputs[tile], found.judge, found.inputs[tile] >= SIGN
    for side in (negative, ~negative):
        if judge and (fails := found.outcome.fails & side).any():
            example = pick_example(subject.kernel, found._replace(outcome=found.outcome._replace(fails=fails)))
            band = find_band(lambda inputs: judge(inputs).fails, example.inputs, tile, format)
            yield decode(np.array(band, np.uint32), format).tolist()


def check_regression(regression: Regression, edits_in: EditsIn, selected: Sequence[str]) -> Iterator[Finding]:
    """Both results rest on the same assumptions about the call and the hardware, so triage adds no caveat for those."""
    subject, example = regression.after, regression.example
    kernel, span = subject.kernel, _find_edit(regression, edits_in)
    is_replayable = regression.element is None
    witness = Witness(
        example.operands if is_replayable else tuple(example.inputs.values()),
        example.output,
        example.expected,
        replay_command(subject, example) if is_replayable else (),
        input_format=kernel.inputs.get(min(example.inputs), regression.format),
        output_format=regression.format,
    )
    related = () if span == kernel.span else (Related(kernel.span, f"it changes {kernel.name}"),)
    for rule in selected:
        for evidence in rule_named(rule).run("compare_result", regression):
            if isinstance(evidence, Evidence):
                ruling = Ruling(rule, evidence, span, evidence.caveats)
                facts = {**evidence.facts, "names": [kernel.name], "expected_from": "before the change"}
                yield Finding(
                    rule, ruling.severity, span, (kernel.target.arch,), related, witness, facts, ruling.reasons
                )


def _find_edit(regression: Regression, edits_in: EditsIn) -> Span:
    """The edited line at which the two versions part, or else the one nearest to the code that ran."""
    before, after = regression.before, regression.after
    kernel = after.kernel
    origins = {*(node.origin for node in join_results(kernel)), *(access.origin for access in kernel.tiles.accesses)}
    ran = {span for origin in origins for span in origin.chain() if span.line} | {kernel.span}
    parting = kernel.span
    if regression.element is None and before.kernel.inputs == kernel.inputs and kernel.inputs:
        (*_, parting), _ = Divergence(before, after, regression.found.inputs).parting(after, regression.found)
    candidates = (
        (abs(edit.line - span.line), (edit.path, edit.line) != (parting.path, parting.line), edit, span.function)
        for span in ran
        for edit in edits_in(span.path)
    )
    nearest = min(candidates, default=None)
    return replace(nearest[2], function=nearest[3]) if nearest else kernel.span
