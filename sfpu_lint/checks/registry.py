"""Finds the rules.

A rule is a package in `sfpu_lint_rules`, named after the rule with underscores for hyphens. Its docstring is its
explanation, and `report.j2` words its findings in the blocks `message` and `advice`. It defines one or more hooks:

    check(subject)          one configuration of one SFPU kernel
    check_scalar(routine)   one function of scalar C++, SYCL or CUDA
    compare(copies)         the architecture copies of one kernel

Each yields findings and sites.
"""

import difflib
import importlib
import inspect
import pkgutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from sfpu_lint.checks.findings import Finding, Site
from sfpu_lint.errors import SfpuLintError

PACKAGE = "sfpu_lint_rules"

Hook = Callable[[Any], Iterable[Finding | Site]]


@dataclass(frozen=True)
class Rule:
    name: str
    folder: Path

    @property
    def explanation(self) -> str:
        """Markdown, whose first line stands alone."""
        return inspect.getdoc(self._module()) or ""

    @property
    def summary(self) -> str:
        return self.explanation.partition("\n")[0]

    def hook(self, name: str) -> Hook | None:
        return getattr(self._module(), name, None)

    def _module(self) -> object:
        return importlib.import_module(f"{PACKAGE}.{self.folder.name}")


@cache
def all_rules() -> dict[str, Rule]:
    folder = Path(importlib.import_module(PACKAGE).__path__[0])
    names = sorted(module.name for module in pkgutil.iter_modules([str(folder)]) if module.ispkg)
    return {rule.name: rule for rule in (Rule(name.replace("_", "-"), folder / name) for name in names)}


def rule_named(name: str) -> Rule:
    rules = all_rules()
    if name not in rules:
        nearest = difflib.get_close_matches(name, rules, n=1, cutoff=0)
        raise SfpuLintError(f"unknown rule '{name}'; did you mean '{nearest[0]}'?")
    return rules[name]


def run_hooks(hook: str, names: Iterable[str], subject: object) -> Iterator[Finding | Site]:
    for name in names:
        if function := rule_named(name).hook(hook):
            yield from function(subject)
