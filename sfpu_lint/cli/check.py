"""`sfpu-lint check`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from sfpu_lint.checks.findings import Report
from sfpu_lint.cli import COULD_NOT, complain
from sfpu_lint.cli.options import output_options, rule_options, settings_from, source_options
from sfpu_lint.cli.output import FORMATS, conclude, progress_bar
from sfpu_lint.errors import SfpuLintError
from sfpu_lint.runner import baseline
from sfpu_lint.runner.check import check
from sfpu_lint.runner.settings import Settings


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@rule_options
@click.option("--write-baseline", metavar="FILE", help="Accept all present findings, in this file.")
@click.option("--since", metavar="GIT_REF", help="Report only what the changes since this commit brought.")
@click.option("--allow-empty", is_flag=True, help="Pass even if the paths hold no kernel.")
@source_options
@output_options(*FORMATS)
@click.option("--unproven", is_flag=True, help="List the sites that are neither proved nor refuted.")
def command(
    paths: tuple[str, ...],
    format: str,
    output: str | None,
    unproven: bool,
    since: str | None,
    write_baseline: str | None,
    **given: Any,
) -> None:
    """Checks the kernels in these files and folders."""
    if since and write_baseline:
        raise click.UsageError("--write-baseline needs all findings, so it does not go with --since")
    with progress_bar() as progress:
        settings = settings_from(given, progress)
        _check_files_first(settings, output, write_baseline)
        report = _checked(paths, since, settings)
    # A change may well touch no kernel.
    may_be_empty = (settings.allow_empty or since) and not report.problems
    if may_be_empty or any(entry.status != "skipped" for entry in report.entries):
        raise click.exceptions.Exit(conclude(report, settings, format, output, unproven, write_baseline))
    conclude(report, replace(settings, baseline=None), format, output, unproven)
    complain(f"{', '.join(paths)}: {'no kernel could be analysed' if report.entries else 'no kernel found'}")
    raise click.exceptions.Exit(COULD_NOT)


def _checked(paths: tuple[str, ...], since: str | None, settings: Settings) -> Report:
    if since is None:
        return check(paths, settings)
    from sfpu_lint.runner.since import check_since

    return check_since(paths, since, settings)


def _check_files_first(settings: Settings, output: str | None, write_baseline: str | None) -> None:
    """A typing mistake should not cost a whole run."""
    for path in filter(None, (output, write_baseline)):
        if not Path(path).parent.is_dir():
            raise SfpuLintError(f"{path}: its folder does not exist")
    if write_baseline:
        baseline.load_if_present(write_baseline)
    elif settings.baseline:
        baseline.load(settings.baseline)
