"""Scores the rules, strictly, against labelled bugs and look-alikes in real ttnn releases.

    python benchmarks/scoreboard.py DATA [ID or KIND...]

DATA is the folder that holds `truth/` and the `ttnn-sources` script. A bug is found if one finding passes three tests:

    place    It stands on the bug's line, or within two lines of it. A caller's line or a symptom's does not count.
    witness  It shows that bug. Where a release fixed the bug, the witness is replayed there and must give another
             result. Where none did, its operands must be of the labelled ones' classes: NaN, infinite, zero or other.
             A finding that has no witness must be of a rule for the bug's kind.
    fix      The fixed release has no finding of that rule in that function with the same input and result.

The run is `--pedantic`, since some of the bugs are in the handling of NaN, -0 or the last place. Those that need the
flag are marked. A look-alike is flagged by any error or warning of such a run that is on its line and of its kind.
"""

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from sfpu_lint.hardware.words import INFINITY, MAGNITUDE, SIGN

Json = dict[str, Any]
ORACLE = ("special-value", "boundary-strictness", "reference-mismatch", "short-product")
RULES_BY_KIND = {
    "clamp-driver-only": ("driver-only-clamp",),
    "signedness": ("int-compare-overflow", "shift-wrap", "swap-order"),
    "missing-bf16-round": ("bf16-truncation",),
    "arch-fix-missed": ("arch-divergence",),
    "wrong-guard-operand": ("wrong-extremum-guard",),
}
HAZARD_KINDS = {
    *("unclamped-rounding", "clamp-driver-only", "exponent-wrap", "intermediate-underflow", "intermediate-overflow"),
    *("int-min", "int-compare-overflow", "shift-wrap", "signedness", "missing-init", "bits-as-float", "dead-guard"),
    "missing-bf16-round",
}
LINES_OFF = 2
INTEGER_KINDS = {"int-min", "int-compare-overflow", "signedness"}
# From the best to the worst. "elsewhere" passes every test but that of the place, and does not count as found.
VERDICTS = ("found", "pedantic", "elsewhere", "missed")


class Scoreboard:
    def __init__(self, data: Path) -> None:
        self.data = data
        self.bugs = json.loads((data / "truth/bugs.json").read_text())
        self.look_alikes = json.loads((data / "truth/look-alikes.json").read_text())

    def findings(self, case: Json, release: str, kind: str, flags: Sequence[str] = ("--pedantic",)) -> list[Json]:
        """The errors and warnings of the rules for `kind`, in the case's file and its entry point's."""
        root, place = _release(self.data, release), case["locations"][0]
        entry = f"void {case['entry'].partition('<')[0].split()[0]}("
        headers = sorted(path for path in root.rglob("ckernel_sfpu_*.h") if place["arch"] in str(path))
        paths = [
            str(header) for header in headers if header.name == Path(place["file"]).name or entry in header.read_text()
        ]
        commands = [("diff", path) for path in paths] if kind == "arch-fix-missed" else [("check", *paths)]
        rules = RULES_BY_KIND.get(kind) or ((kind,) if kind in HAZARD_KINDS else ORACLE)
        if case.get("run", {}).get("layout"):
            commands, rules = [("check", *paths)], ("wrong-reduction",)
        return [
            finding
            for command in commands
            for finding in _run(*command, *flags)["findings"]
            if finding["rule"] in rules and finding["severity"] != "note"
        ]

    def verdict(self, bug: Json) -> str:
        findings = self.findings(bug, bug["buggy_release"], bug["kind"])
        return min((self._judge(finding, bug) for finding in findings), key=VERDICTS.index, default="missed")

    def _judge(self, finding: Json, bug: Json) -> str:
        is_in_place = _stands_at(finding, bug, LINES_OFF)
        # One release mends many faults, so a finding on another line must also resemble the labelled failure.
        is_alike = is_in_place or (finding["witness"] and _shows_labelled_failure(finding["witness"], bug))
        if not (is_alike and self._shows(finding, bug)):
            return "missed"
        later = self.findings(bug, bug["fixed_release"], bug["kind"]) if bug["fixed_release"] else []
        if _essence(finding) in map(_essence, later):
            return "missed"
        if not is_in_place:
            return "elsewhere"
        if finding["severity"] == "error":
            return "found"
        by_default = self.findings(bug, bug["buggy_release"], bug["kind"], flags=())
        return "found" if finding["identity"] in (other["identity"] for other in by_default) else "pedantic"

    def _shows(self, finding: Json, bug: Json) -> bool:
        witness = finding["witness"]
        if witness is None:
            return True
        if finding["rule"] == "wrong-reduction" and not _is_labelled_reduction(finding, bug):
            return False
        if bug["fixed_release"] and (output := self._replay_after_fix(witness, bug)):
            are_nan = bug["kind"] not in INTEGER_KINDS and _classify(output) == _classify(witness["output"]) == "nan"
            return output != witness["output"] and not are_nan
        return _shows_labelled_failure(witness, bug)

    def _replay_after_fix(self, witness: Json, bug: Json) -> str | None:
        """None if the fixed release no longer takes that call."""
        before, after = (str(_release(self.data, bug[key])) for key in ("buggy_release", "fixed_release"))
        results = _run(*(word.replace(before, after) for word in witness["replay"])).get("results")
        return str(results[0]["output"]) if results else None

    def is_flagged(self, case: Json) -> bool:
        """Some of these lines are real bugs in another configuration, which the witness's call tells apart."""
        found = [
            finding for finding in self.findings(case, case["release"], case["looks_like"]) if _stands_at(finding, case)
        ]
        real = [
            bug for bug in self.bugs if (bug["buggy_release"], bug["kind"]) == (case["release"], case["looks_like"])
        ]
        return any(not any(_stands_at(finding, bug) and _is_of(finding, bug) for bug in real) for finding in found)


@cache
def _release(data: Path, version: str) -> Path:
    return Path(subprocess.check_output([sys.executable, data / "ttnn-sources", version], text=True).strip())


@cache
def _run(*arguments: str) -> Json:
    """Empty if the command is refused."""
    command = [sys.executable, "-m", "sfpu_lint", *arguments, "--format", "json"]
    output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return dict(json.loads(output or "{}"))


def _stands_at(finding: Json, case: Json, slack: int = 0) -> bool:
    """Each copy of a merged finding stands on its own line."""
    copies = (related for related in finding["related"] if related["label"].startswith("the same fault"))
    return any(
        place["path"].endswith(label["file"]) and abs(place["line"] - label["line"]) <= slack
        for place in (finding, *copies)
        for label in case["locations"]
    )


def _shows_labelled_failure(witness: Json, bug: Json) -> bool:
    """A bug on ordinary numbers is not shown by a NaN, an infinity or a zero, nor the reverse."""
    if bug["kind"] in INTEGER_KINDS or bug.get("run", {}).get("layout"):
        return any(int(word, 16) & SIGN for word in witness["inputs"])  # All of these concern the top bit.
    classes = list(map(_classify, witness["inputs"]))
    if "run" in bug:
        return classes == list(map(_classify, bug["run"]["inputs"]))
    return set(classes) == ({"nan"} if "NaN" in bug["witness"] else {"number"})


def _classify(word: str) -> str:
    size = int(word, 16) & MAGNITUDE
    return "nan" if size > INFINITY else "infinite" if size == INFINITY else "number" if size else "zero"


def _is_labelled_reduction(finding: Json, bug: Json) -> bool:
    """One reduction's file has many modes. The finding must be of the bug's own, and need its extreme value."""
    format, words = bug["op"].rpartition(" ")[2], {int(word, 16) for word in finding["witness"]["inputs"]}
    is_extremum = any(f"{fold}_{format} " in finding["message"] for fold in ("max", "min"))
    return is_extremum and (SIGN in words if format == "int32" else max(words) >= SIGN)


def _is_of(finding: Json, bug: Json) -> bool:
    replay = " ".join(finding["witness"]["replay"]) if finding["witness"] else ""
    needs_macro = "with INP_FLOAT32" in bug["entry"]
    return bug["entry"].partition("<")[0] in replay and ("INP_FLOAT32" in replay or not needs_macro)


def _essence(finding: Json) -> tuple[Any, ...]:
    """With Dst's width, because a fix of the fp32 branch can leave the same fault in the bf16 one."""
    witness = finding["witness"] or {}
    narrow = "--dst" in witness.get("replay", ())
    return finding["rule"], finding["function"], narrow, tuple(witness.get("inputs", ())), witness.get("output")


def main(data: str, *only: str) -> None:
    board, totals = Scoreboard(Path(data)), Counter[tuple[str, str]]()
    for bug in board.bugs:
        group = "hazards" if bug["kind"] in HAZARD_KINDS else "copies" if bug["kind"] == "arch-fix-missed" else "oracle"
        if not only or {bug["id"], bug["kind"], group} & set(only):
            verdict = board.verdict(bug)
            totals[group, verdict] += 1
            print(f"{verdict:14}{bug['kind']:24}{bug['id']}", flush=True)
    for case in (
        look_alike for look_alike in board.look_alikes if not only or {look_alike["id"], "look-alikes"} & set(only)
    ):
        verdict = "flagged" if board.is_flagged(case) else "silent"
        totals["look-alikes", verdict] += 1
        print(f"{verdict:14}{'look-alike':24}{case['id']}", flush=True)
    for (group, verdict), count in sorted(totals.items()):
        print(f"{group}: {count} {verdict}")


if __name__ == "__main__":
    main(*sys.argv[1:])
