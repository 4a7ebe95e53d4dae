"""Runs independent pieces of work on all cores."""

import importlib
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

from sfpu_lint.checks.findings import Problem
from sfpu_lint.errors import SfpuLintError
from sfpu_lint.runner.settings import Settings


class Task(NamedTuple):
    """`function` returns its result and the files that the result depends on.

    It is named as "module:function", so that a process which only hands out work never imports the analysis.
    """

    path: str  # the file or folder to name if it fails
    function: str
    arguments: tuple[Any, ...]


class Workers:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._pool = ProcessPoolExecutor(settings.jobs)

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def run(self, activity: str, tasks: Sequence[Task]) -> list[Any]:
        """Each task's result in order, or a Problem in its place."""
        results = []
        for result in (map if self.settings.jobs == 1 else self._pool.map)(perform, tasks):
            results.append(result[0])
            self.settings.progress(activity, len(results), len(tasks))
        return results


def perform(task: Task) -> tuple[Any, list[str]]:
    module, _, name = task.function.partition(":")
    try:
        return getattr(importlib.import_module(module), name)(*task.arguments)  # type: ignore[no-any-return]
    except SfpuLintError as error:
        return Problem(task.path, str(error)), []
