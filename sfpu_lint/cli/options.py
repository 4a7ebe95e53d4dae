"""The options that several commands share, and the settings that they make."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from sfpu_lint.checks.registry import all_rules, rule_named
from sfpu_lint.frontend.options import Options
from sfpu_lint.hardware.target import ARCHS, WORMHOLE
from sfpu_lint.runner.cache import default_folder
from sfpu_lint.runner.settings import Progress, Settings

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def output_options(*formats: str) -> Decorator:
    return together(
        click.option("--format", type=click.Choice(formats), default=formats[0], show_default=True),
        click.option("-o", "--output", type=click.Path(dir_okay=False), help="Write the result to this file."),
    )


source_options = together(
    click.option(
        "--arch", "archs", multiple=True, type=click.Choice([*ARCHS, "wormhole"]), help="Only this architecture."
    ),
    click.option("-D", "defines", multiple=True, metavar="NAME[=VALUE]", help="Define a macro."),
    click.option("-I", "include_dirs", multiple=True, metavar="DIR", help="Search this folder for headers."),
    click.option("-j", "--jobs", type=click.IntRange(min=1), help="Processes to use. [default: all cores]"),
    click.option("--no-cache", is_flag=True, help="Neither read nor write the cache."),
)
rule_options = together(
    click.option("--select", multiple=True, metavar="RULE[,RULE]", help="Run only these rules."),
    click.option("--ignore", multiple=True, metavar="RULE[,RULE]", help="Do not run these rules."),
    click.option("--fail-on", type=click.Choice(["error", "warning", "never"]), help="[default: error]"),
)
kernel_options = together(
    click.argument("file", type=click.Path(exists=True, dir_okay=False)),
    click.option("--call", required=True, metavar="CXX", help="A C++ call, or just an entry point's name."),
    click.option("--init", metavar="CXX", help="Calls to run first, separated by ';'. [default: the paired init]"),
    click.option("--dst", type=click.Choice(["fp32", "bf16"]), default="fp32", show_default=True, help="Dst's format."),
)


def settings_from(given: dict[str, Any], progress: Progress = lambda *_: None) -> Settings:
    """`given` holds the values of `source_options`, and perhaps of `rule_options`."""
    options = Options(
        archs=tuple(WORMHOLE if arch == "wormhole" else arch for arch in given["archs"]),
        defines=given["defines"],
        include_dirs=tuple(str(Path(folder).resolve()) for folder in given["include_dirs"]),
    )
    selected, ignored = _rule_names(given.get("select", ())), _rule_names(given.get("ignore", ()))
    rules = tuple(name for name in all_rules() if (not selected or name in selected) and name not in ignored)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return Settings(options, rules, given["jobs"] or cores or 1, progress, None if given["no_cache"] else default_folder())


def _rule_names(lists: Iterable[str]) -> set[str]:
    return {rule_named(name.strip()).name for names in lists for name in names.split(",") if name.strip()}
