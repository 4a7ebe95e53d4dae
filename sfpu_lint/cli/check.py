"""`sfpu-lint check`."""

import importlib
from typing import Any

import click

from sfpu_lint.cli import COULD_NOT, complain
from sfpu_lint.cli.options import output_options, rule_options, settings_from, source_options
from sfpu_lint.cli.output import emit, exit_status, progress_bar
from sfpu_lint.reports.presentation import presented
from sfpu_lint.runner.check import check


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@rule_options
@source_options
@output_options("text", "json")
@click.option("--unproven", is_flag=True, help="List the sites that are neither proved nor refuted.")
def command(paths: tuple[str, ...], format: str, output: str | None, unproven: bool, **given: Any) -> None:
    """Checks the kernels in these files and folders."""
    with progress_bar() as progress:
        report = presented(check(paths, settings_from(given, progress)))
    emit(importlib.import_module(f"sfpu_lint.reports.{format}").render(report, unproven), output)
    for problem in report.problems:
        complain(problem.message)
    if all(entry.status == "skipped" for entry in report.entries):
        complain(f"{', '.join(paths)}: {'no kernel could be analysed' if report.entries else 'no kernel found'}")
        raise click.exceptions.Exit(COULD_NOT)
    raise click.exceptions.Exit(exit_status(report, given["fail_on"]))
