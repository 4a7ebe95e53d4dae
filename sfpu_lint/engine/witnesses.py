"""Writes a ruling out as a finding: its related places, and a witness with its band, trace and replay command."""

from sfpu_lint.analysis.bands import find_band
from sfpu_lint.analysis.counterexamples import Example, awkwardness
from sfpu_lint.engine.evidence import Blame
from sfpu_lint.engine.findings import IN_HELPER, Alias, Finding, Related, Witness
from sfpu_lint.engine.programs import drop_library_calls
from sfpu_lint.engine.traces import trace_example
from sfpu_lint.engine.triage import Ruling
from sfpu_lint.hardware.lanes import words
from sfpu_lint.ir import Node, Op, Origin, Span
from sfpu_lint.ir.kernel import Kernel, Place
from sfpu_lint.spec.curves import error_curve
from sfpu_lint.spec.subject import Subject


def write_finding(subject: Subject, ruling: Ruling, with_band: bool = True) -> Finding:
    evidence = ruling.evidence
    related, facts, witness = list(evidence.related), dict(evidence.facts), None
    if isinstance(evidence.at, Node):
        related += drop_library_calls(list_callers(evidence.at, ruling.span), subject.kernel)
    if ruling.example:
        related += _list_rows(subject)
        facts = _facts_of_kernel(subject, ruling) | facts
        witness = _write_witness(subject, ruling, ruling.example, with_band)
    causes = (*((cause.rule, cause.span) for cause in ruling.explanations), *evidence.symptom_of)
    others = (*((ruling.rule, span) for span in evidence.shows_at), *causes, *evidence.once_at)
    if evidence.mismatch:
        others += tuple((ruling.rule, span) for span in evidence.mismatch.once_at)
    if evidence.blame is Blame.KERNEL and isinstance(evidence.at, Node):
        # If the helper fails when it is called by its own entry point too, the repair belongs there.
        others += ((ruling.rule, evidence.at.span),)
    return Finding(
        ruling.rule,
        ruling.severity,
        ruling.span,
        (subject.target.arch,),
        tuple(related),
        witness,
        facts,
        ruling.reasons,
        causes=causes,
        unless_proved=evidence.unless_proved,
        aliases=tuple(Alias(rule, span, ruling.severity) for rule, span in others),
        entries=(subject.kernel.name,),
        root=evidence.root,
        is_pedantic=ruling.is_pedantic,
    )


def _write_witness(subject: Subject, ruling: Ruling, example: Example, with_band: bool) -> Witness:
    evidence, formats, inputs = ruling.evidence, subject.kernel.inputs, example.inputs
    # The band runs along the operand whose value is the oddest, since that is likely to be the cause.
    tiles = [tile for tile in inputs if tile in (subject.reference.free_tiles if subject.reference else formats)]
    tile = max(tiles, key=lambda tile: awkwardness(words(inputs[tile]), formats[tile])[0], default=0)
    band = None
    if with_band and tiles and evidence.counterexamples and (judge := evidence.counterexamples.judge):
        band = find_band(lambda others: judge(others).fails, inputs, tile, formats[tile])
    node = evidence.at if isinstance(evidence.at, Node) else subject.graph.output
    return Witness(
        inputs=example.operands,
        output=example.output,
        expected=example.expected,
        replay=replay_command(subject, example),
        band=band,
        band_input=tile,
        input_format=formats.get(tile, "fp32"),
        output_format=subject.kernel.output_format,
        trace=trace_example(subject.kernel, node, example.lane),
    )


def replay_command(subject: Subject, example: Example) -> tuple[str, ...]:
    """The arguments with which sfpu-lint reproduces the example's output."""
    lane = ",".join(f"{word:#010x}" for word in example.operands)
    return (*call_command(subject.kernel, subject.flags, subject.kernel.result), "--input", lane)


def call_command(kernel: Kernel, flags: tuple[str, ...], result: Place = Place()) -> tuple[str, ...]:
    """An `eval` command, but for its inputs."""
    settings = [*flags, *(f"-D{macro}" for macro in kernel.macros), *([] if kernel.dst_32bit else ["--dst", "bf16"])]
    call = ("--call", kernel.call, "--init", kernel.init)
    return ("eval", kernel.span.path, "--arch", kernel.target.arch, *settings, *result.flags, *call)


def _facts_of_kernel(subject: Subject, ruling: Ruling) -> dict[str, object]:
    """What every finding with a witness says about the call, so that a test can be written from it."""
    kernel, reference, mismatch = subject.kernel, subject.reference, ruling.evidence.mismatch
    facts: dict[str, object] = {"entry": kernel.name, "call": kernel.call, "operation": kernel.configuration.operation}
    if reference:
        facts["specification"], facts["parameters"] = reference.spec.name, list(reference.parameters)
        facts["arguments"] = [f"{name}={value:g}" for name, value in reference.named_parameters.items()]
        facts["approximate"] = kernel.configuration.approximate
    if reference and mismatch:
        facts["expected_from"] = f"by the definition of {reference.spec.name}"
        if mismatch.counterexamples.judge and len(kernel.inputs) == 1:
            facts["error_curve"] = error_curve(reference, subject.probes, subject.output)
    return facts


def list_callers(at: Node | Origin, shown: Span) -> list[Related]:
    """The inlined calls that lead to an operation, apart from the line that the finding is on."""
    chain = [call for call in (at.origin if isinstance(at, Node) else at).chain() if call.line]
    inner = chain[: chain.index(shown)] if shown in chain else chain[:1]
    return [
        Related(call, IN_HELPER if call in inner else f"called from {call.function}")
        for line, call in {(call.path, call.line): call for call in chain}.items()
        if line != (shown.path, shown.line)
    ]


def _list_rows(subject: Subject) -> list[Related]:
    """Says where each operand comes from that is not simply a tile's element in the result's own row."""
    loads = {node.operand: node.span for node in subject.graph.of(Op.INPUT)}
    return [Related(loads[index], f"in{index} is {place}") for index, place in subject.kernel.rows if index in loads]
