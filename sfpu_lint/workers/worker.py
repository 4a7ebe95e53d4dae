"""A process that performs tasks one after another. If it crashes or hangs, only its current task is lost."""

import ctypes
import gc
import importlib
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection
from types import ModuleType
from typing import Any, NamedTuple

from sfpu_lint.engine.findings import Problem
from sfpu_lint.errors import SfpuLintError
from sfpu_lint.frontend import scratch

MAX_MEMORY = 4 << 30
_RETIREMENT_MEMORY = 600 << 20  # a worker that has grown past this is replaced after its task
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
# A spawned interpreter would start with the working directory, which may be the analysed tree, on its import path.
_CONTEXT: Any = multiprocessing.get_context("spawn" if sys.platform == "win32" else "fork")


class Outcome(NamedTuple):
    result: Any
    files: list[str] | None  # None if the task failed, and so is not to be cached


class Worker:
    def __init__(self) -> None:
        self.connection, theirs = _CONTEXT.Pipe()
        self._scratch: str | None = None
        with suppress(OSError):  # It only saves time.
            self._scratch = tempfile.mkdtemp(prefix="sfpu-lint-")
        self._process = _CONTEXT.Process(target=_serve, args=(theirs, self._scratch), daemon=True)
        self._path, self._timeout, self.deadline = "", 0.0, 0.0
        _hold_interrupts(True)  # until the child ignores them
        try:
            self._process.start()
        finally:
            _hold_interrupts(False)
        theirs.close()

    @property
    def is_alive(self) -> bool:
        return not self.connection.closed and self._process.is_alive()

    def begin(self, path: str, function: str, arguments: tuple[Any, ...], timeout: float) -> None:
        self._path, self._timeout, self.deadline = path, timeout, time.monotonic() + timeout
        with suppress(OSError):  # It has died, which `finish` reports.
            self.connection.send((path, function, arguments))

    def finish(self) -> Outcome:
        """To be called when the connection is ready or the deadline has passed."""
        try:
            if not self.connection.poll():
                self.stop()
                return _report_lost(self._path, f"the analysis was stopped at its limit of {self._timeout:g} s")
            result, files, retires = self.connection.recv()
        except (EOFError, OSError):
            self._process.join(1)
            self.stop()
            status = self._process.exitcode
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            return _report_lost(self._path, f"the analysis crashed ({cause})")
        if retires:
            self.stop()
        return Outcome(result, files)

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self.connection.close()
        _remove_scratch(self._scratch)


def _report_lost(path: str, cause: str) -> Outcome:
    return Outcome(Problem(path, f"{path}: not checked: {cause}", blocking=True), None)


def _remove_scratch(folder: str | None) -> None:
    if folder:
        shutil.rmtree(folder, ignore_errors=True)


def _serve(connection: Connection, folder: str | None) -> None:
    scratch.folder = folder
    _isolate()
    _keep_freed_memory()
    while True:
        try:
            path, function, arguments = connection.recv()
        except EOFError:
            _remove_scratch(folder)
            return
        module, _, name = function.partition(":")
        try:
            result, files = getattr(_import_frozen(module), name)(*arguments)
            connection.send((result, list(files), _peak_memory() > _RETIREMENT_MEMORY))
        except SfpuLintError as error:
            # libclang recovers from some of its own crashes, but its state is then unreliable. Retire the worker.
            crashed = "libclang could not" in str(error)
            outcome = _report_lost(path, "libclang crashed") if crashed else Outcome(Problem(path, str(error)), None)
            connection.send((*outcome, crashed))
        except MemoryError:
            connection.send(
                (*_report_lost(path, f"it needs more than the limit of {MAX_MEMORY >> 30} GB of memory"), True)
            )
        except Exception as error:
            traceback.print_exc()
            connection.send(
                (*_report_lost(path, f"internal error ({error!r}); set SFPU_LINT_DEBUG=1 to see where"), True)
            )


@cache
def _import_frozen(module: str) -> ModuleType:
    """Imports a module and hides its objects from the garbage collector, since they live for good."""
    gc.disable()
    try:
        return importlib.import_module(module)
    finally:
        gc.freeze()
        gc.enable()


def _isolate() -> None:
    """Leaves the terminal and Ctrl-C to the parent, limits memory, and makes sure that the worker ends with it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    if not os.environ.get("SFPU_LINT_DEBUG"):
        os.dup2(nowhere, 1)
        os.dup2(nowhere, 2)
        sys.stderr = os.fdopen(nowhere, "w", errors="replace")
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError, OSError):  # The limit is lower already, or the system has none.
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))


def _keep_freed_memory() -> None:
    """glibc would give each freed array back to the system, and fault its pages in again for the next."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        _remove_scratch(scratch.folder)
        os._exit(1)


def _hold_interrupts(hold: bool) -> None:
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK if hold else signal.SIG_UNBLOCK, {signal.SIGINT})


def _peak_memory() -> int:
    if sys.platform == "win32":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
