"""Results go to stdout or a file, progress and complaints to stderr."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from sfpu_lint.checks.findings import Report
from sfpu_lint.runner.settings import Progress

_FAILING = {"error": ("error",), "warning": ("error", "warning"), "never": ()}


def emit(text: str, output: str | None) -> None:
    if output is None:
        click.echo(text, nl=False)
        return
    with click.open_file(output, "w", encoding="utf-8", atomic=True) as file:
        file.write(click.unstyle(text))


def exit_status(report: Report, fail_on: str | None) -> int:
    return int(any(finding.severity in _FAILING[fail_on or "error"] for finding in report.findings))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich import console, progress  # slow to import, and most runs are in CI

    columns = (
        *progress.Progress.get_default_columns()[:2],
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    # No refreshing thread: workers are forked while the bar is up.
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda activity, done, total: bar.update(
            task, description=activity, completed=done, total=total, refresh=True
        )
