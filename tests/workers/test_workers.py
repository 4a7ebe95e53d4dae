import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from sfpu_lint.project.settings import Settings
from sfpu_lint.workers.tasks import Task, Workers
from tests.kernels import FAULTY, HEAD, found, write

posix_only = pytest.mark.skipif(sys.platform != "linux", reason="needs named pipes and /proc")


def chore(name):
    return Task(f"{name}.h", f"tests.workers.chores:{name}", ())


@pytest.mark.parametrize(("name", "cause"), [("crash", "crashed"), ("hang", "limit of 1 s"), ("fail", "KeyError")])
def test_a_failure_costs_one_result(name, cause):
    with Workers(Settings(timeout=1 if name == "hang" else 60)) as workers:
        before, problem, after = workers.run("", [chore("identify"), chore(name), chore("identify")])
        assert workers.run("", [chore("identify")]) == [after]
    assert before != after
    assert (problem.path, problem.blocking) == (f"{name}.h", True)
    assert cause in problem.message
    with pytest.raises(ProcessLookupError):
        os.kill(after, 0)


def test_a_crash_inside_libclang_costs_one_file(lint, tmp_path):
    # clang's parser has no guard on this recursion, and overflows its stack.
    deep = f"{HEAD}inline void deep() {{ dst_reg[0] = {'- ' * 200_000}1.0f; }}\n"
    done = lint(".", "--jobs", "1", cwd=write(tmp_path, {"blackhole/deep.h": deep, "blackhole/k.h": FAULTY}))
    assert found(done) == [("unclamped-rounding", "blackhole/k.h", 7)]
    assert "blackhole/deep.h: not checked" in done.stderr
    assert lint(".", "--fail-on", "never", cwd=tmp_path).returncode == 2


@pytest.fixture
def stuck(tmp_path):
    """A kernel whose parse never ends, since nobody writes to the header that it includes."""
    write(tmp_path, {"blackhole/stuck.h": f'#include "pipe"\n{FAULTY}', "report.txt": "the last report"})
    os.mkfifo(tmp_path / "blackhole/pipe")
    return tmp_path


@posix_only
def test_a_hang_inside_libclang_ends_at_the_timeout(lint, stuck):
    done = lint(".", "--timeout", "2", cwd=stuck)
    assert done.returncode == 2
    assert "blackhole/stuck.h: not checked: the analysis was stopped at its limit of 2 s" in done.stderr


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


@posix_only
@pytest.mark.parametrize(("send", "number", "status"), [("killpg", "SIGINT", 130), ("kill", "SIGKILL", -9)])
def test_an_interruption_leaves_no_process_and_no_file(stuck, monkeypatch, send, number, status):
    monkeypatch.setenv("TMPDIR", str(stuck))
    command = [sys.executable, "-m", "sfpu_lint", ".", "--no-cache", "-o", "report.txt", "--write-baseline", "b.json"]

    def as_in_a_terminal():
        """A shell starts background jobs, which these tests may be, with Ctrl-C ignored."""
        os.setsid()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, cwd=stuck, stderr=subprocess.PIPE, preexec_fn=as_in_a_terminal) as run:
        (worker,) = eventually(lambda: Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split())
        getattr(os, send)(run.pid, getattr(signal, number))
        assert (run.stderr.read(), run.wait()) == (b"", status)
    eventually(lambda: not is_running(worker))
    assert sorted(os.listdir(stuck)) == ["blackhole", "report.txt"]  # noqa: PTH208
    assert (stuck / "report.txt").read_text() == "the last report"
