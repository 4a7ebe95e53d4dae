import json
import shutil

import pytest
from msgspec.structs import replace

from sfpu_lint.engine.findings import Finding
from sfpu_lint.ir import Span
from sfpu_lint.project.baseline import Accepted, identities, match
from tests.kernels import CLAMP, FAULTY, HEAD, REPAIRED, ROUNDING, decay, found, write

BOTH = FAULTY + decay("guarded", CLAMP)


@pytest.fixture(scope="module")
def adopted(lint, tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("adopted"), {"wormhole_b0/k.h": BOTH, "blackhole/k.h": BOTH})
    done = lint(".", "--write-baseline", "accepted.json", cwd=folder)
    assert (done.returncode, found(done)) == (0, [])
    return folder


@pytest.fixture
def checkout(adopted, tmp_path):
    return shutil.copytree(adopted, tmp_path / "another checkout")


def test_the_stored_format(adopted):
    entry = (
        '"function": "decay", "rule": "unclamped-rounding", "code": "x * 1.442695f + 12582912.0f", "severity": "error"'
    )
    assert (adopted / "accepted.json").read_text().splitlines() == [
        "{",
        '  "version": 1,',
        '  "accepted": [',
        f'    {{"path": "blackhole/k.h", {entry}}},',
        f'    {{"path": "wormhole_b0/k.h", {entry}}}',
        "  ],",
        '  "covered": [',
        '    {"path": "blackhole/k.h", "function": "decay", "arch": "blackhole", "status": "analysed"},',
        '    {"path": "blackhole/k.h", "function": "guarded", "arch": "blackhole", "status": "analysed"},',
        '    {"path": "wormhole_b0/k.h", "function": "decay", "arch": "wormhole_b0", "status": "analysed"},',
        '    {"path": "wormhole_b0/k.h", "function": "guarded", "arch": "wormhole_b0", "status": "analysed"}',
        "  ]",
        "}",
    ]


def test_it_survives_moved_lines_and_reformatting(lint, checkout):
    reformatted = decay().replace(ROUNDING, "\tvFloat biased=x*1.442695f /* log2(e) */\n\t\t+12582912.0f;\n")
    write(checkout, {"blackhole/k.h": (HEAD + decay("guarded", CLAMP) + reformatted).replace("\n", "\r\n")})
    done = lint(checkout, "--baseline", checkout / "accepted.json")
    assert (done.returncode, found(done), done.data["problems"]) == (0, [], [])


def test_a_deleted_clamp_is_the_one_finding(lint, checkout):
    write(checkout, {"blackhole/k.h": BOTH.replace(CLAMP, ""), "sfpu-lint.toml": 'baseline = "accepted.json"'})
    done = lint(".", cwd=checkout)
    assert done.returncode == 1
    assert [(it["function"], it["archs"]) for it in done.data["findings"]] == [("guarded", ["blackhole"])]


def test_a_stale_entry_is_reported_and_rewriting_keeps_what_was_not_checked(lint, checkout):
    write(checkout, {"blackhole/k.h": REPAIRED})
    done = lint("blackhole", "--baseline", "accepted.json", cwd=checkout)
    assert done.returncode == 0
    assert [it["path"] for it in done.data["problems"] if "stale entry" in it["message"]] == ["blackhole/k.h"]
    lint("blackhole", "--write-baseline", "accepted.json", cwd=checkout)
    assert [it["path"] for it in json.loads((checkout / "accepted.json").read_text())["accepted"]] == [
        "wormhole_b0/k.h"
    ]


@pytest.mark.parametrize(
    ("option", "content", "complaint"),
    [("--baseline", '{"version": 2}', "has version 2"), ("--write-baseline", FAULTY, "not an sfpu-lint baseline")],
)
def test_another_file_is_refused_and_left_alone(lint, tmp_path, option, content, complaint):
    done = lint(".", option, "file", cwd=write(tmp_path, {"file": content}))
    assert (done.returncode, (tmp_path / "file").read_text()) == (2, content)
    assert complaint in done.stderr


def test_an_entry_accepts_one_finding_that_is_no_graver():
    entry = Accepted("/a/k.h", "f", "rule", "x + 1", "warning")
    assert match([entry, entry], [entry], bool) == ({0: entry}, [])
    assert match([replace(entry, severity="note")], [entry], bool) == ({0: entry}, [])
    assert match([replace(entry, severity="error")], [entry], bool) == ({}, [entry])


def test_an_entry_follows_a_moved_file_but_not_a_copy():
    entry = Accepted("/a/k.h", "f", "rule", "x + 1", "error")
    moved = replace(entry, path="/b/k.h")
    assert match([moved], [entry], {moved.path}.__contains__) == ({0: entry}, [])
    assert match([moved, entry], [entry], {moved.path, entry.path}.__contains__) == ({1: entry}, [])


def test_identities_are_distinct_and_ignore_position():
    def at(*lines):
        return [Finding("rule", "error", Span("k.h", line, 1, line, 4, "f"), ()) for line in lines]

    before = identities(at(1, 2), lambda _: b"a+b;\na+b;\n")
    assert len(set(before)) == 2
    assert identities(at(3, 4), lambda _: b"\n\na+b;\na+b;\n") == before
