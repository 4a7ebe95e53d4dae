"""What users accepted with commit a0bf52e stays accepted, although findings have since moved and merged.

That commit wrote the baselines in `released/`, and gave the fingerprint in `released/copies`. Do not regenerate them.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.kernels import found

pytestmark = pytest.mark.slow

RELEASED = Path(__file__).parent / "released"
ACCEPTED = json.loads((RELEASED / "baseline.json").read_text())["accepted"]


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "project")


def find_line(project, entry):
    lines = (project / entry["path"]).read_text().splitlines()
    start = next(index for index, line in enumerate(lines) if f" {entry['function']}(" in line)
    code = entry["code"].replace(" ", "")
    return next(index for index in range(start, len(lines)) if code in lines[index].replace(" ", "")) + 1


def suppress(project, entries):
    """Ends each entry's line with a comment, as a user of that commit did."""
    for entry in entries:
        path, number = project / entry["path"], find_line(project, entry)
        lines = path.read_text().splitlines()
        lines[number - 1] += f"  // sfpu-lint: ignore {entry['rule']} known"
        path.write_text("\n".join(lines) + "\n")


def test_the_findings_have_moved_and_merged(lint, project):
    before = {(entry["rule"], entry["path"], find_line(project, entry)) for entry in ACCEPTED}
    now = set(found(lint("kernels", cwd=project)))
    assert now - before == {("reference-mismatch", "kernels/logarithm.h", 9)}
    assert {path for _, path, _ in before - now} == {"kernels/logarithm.h", "kernels/callers.h"}


@pytest.mark.parametrize("arguments", [["kernels"], ["kernels", "--pedantic"], ["kernels/callers.h"]])
def test_the_baseline_accepts_them_all(lint, project, arguments):
    done = lint(*arguments, "--baseline", "baseline.json", cwd=project)
    assert (done.returncode, found(done), done.data["problems"]) == (0, [], [])


def test_the_suppressions_cover_them_all(lint, project):
    suppress(project, ACCEPTED)
    done = lint("kernels", "--pedantic", cwd=project)
    assert (done.returncode, found(done), done.data["problems"]) == (0, [], [])


def test_a_caller_that_was_not_accepted_is_still_reported(lint, project):
    suppress(project, [entry for entry in ACCEPTED if entry["function"] not in ("shifted_energy", "scaled_square")])
    (finding,) = lint("kernels", cwd=project).data["findings"]
    assert (finding["rule"], finding["entries"]) == ("intermediate-overflow", ["energy", "shifted_energy"])


@pytest.mark.parametrize("way", ["baseline", "comments"])
@pytest.mark.parametrize(("name", "new_lines"), [("moved", {10, 16, 53}), ("retraced", {28, 43})])
def test_findings_that_have_moved_to_their_repair_stay_accepted(lint, project, way, name, new_lines):
    folder, command = project / name, ("kernels.h", "--arch", "blackhole", "--pedantic")
    accepted = json.loads((folder / "baseline.json").read_text())["accepted"]
    before = {find_line(folder, entry) for entry in accepted}
    assert {line for *_, line in found(lint(*command, cwd=folder))} - before == new_lines
    suppress(folder, accepted if way == "comments" else [])
    done = lint(*command, *["--baseline", "baseline.json"] * (way == "baseline"), cwd=folder)
    assert (done.returncode, found(done), done.data["problems"]) == (0, [], [])


def test_a_warning_accepts_a_graver_form_only_in_a_released_baseline(lint, project):
    folder, command = project / "retraced", ("kernels.h", "--arch", "blackhole", "--baseline", "baseline.json")
    lint(*command[:3], "--write-baseline", "now.json", cwd=folder)
    stored = json.loads((folder / "baseline.json").read_text())
    stored["covered"] = json.loads((folder / "now.json").read_text())["covered"]
    (folder / "baseline.json").write_text(json.dumps(stored))
    assert found(lint(*command, cwd=folder)) == [("exponent-wrap", "kernels.h", 8)]


def test_the_difference_is_still_accepted(lint, project):
    done = lint("diff", "copies", cwd=project)
    assert (found(done), [row["verdict"] for row in done.data["comparisons"]][:1]) == ([], ["diverges"])
