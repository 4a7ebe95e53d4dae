"""Attacks `proved` and `equivalent` verdicts with concrete runs, and fails if it refutes one.

    python benchmarks/soundness.py [--kernels 200] [--folder KERNELS] [--program OTHER_SFPU_LINT]

The verdicts come from a program's command line. The attacks run on the present model: they call each generated kernel
in ways that the analysis was not told of, and look at whole tiles.

With a folder of real kernels, it also seeks witnesses against the proofs there with other arguments, and compares each
file with a mutated copy.
"""

import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
from soundness_kernels import FAMILIES, HEAD, ROUNDING_LIMIT, Attack, Family, bounded_kernel, edited_kernel

from sfpu_lint.analysis.tiles import evaluate_tiles
from sfpu_lint.engine.kernels import check_entry_point
from sfpu_lint.engine.registry import all_rules
from sfpu_lint.frontend.clang.parser import Environment
from sfpu_lint.frontend.options import Options
from sfpu_lint.frontend.tree import arch_of, tree_at
from sfpu_lint.hardware.lanes import Words, is_nan, nearest_words, reals
from sfpu_lint.ir import Span
from sfpu_lint.ir.configuration import EACH_FACE, Call, Configuration
from sfpu_lint.ir.kernel import Kernel
from sfpu_lint.ir.target import WORMHOLE
from sfpu_lint.lowering.arguments import REALS, VALUES, Arguments, Cases
from sfpu_lint.lowering.drivers import Drivers, MachineRuns
from sfpu_lint.lowering.entry_points import EntryPoint
from sfpu_lint.lowering.source import Source
from sfpu_lint.lowering.unit import Request, lower_unit
from sfpu_lint.workers.heavy_work import heavy_work
from sfpu_lint.workers.subjects import make_subjects
from sfpu_lint.workers.surveys import survey_jobs
from sfpu_lint.workers.units import open_source

Outcome = tuple[str, bool, str]  # the verdict, whether it was refuted, and where
_random = np.random.default_rng(0)
TILES = nearest_words(_random.normal(size=(1, 16, 32, 32)) * 10.0 ** _random.integers(-2, 12, (1, 16, 32, 32)))
# For real kernels: the text to find, and what to put there.
MUTATIONS = (
    (r"\b(\d+\.\d+f)", r"(\1)"),
    (r"\b(\w+) \* (\w+);", r"\2 * \1;"),
    (r"\b(\d+\.\d+)f", r"\g<1>1f"),
    (r"d < ITERATIONS", "d < 7"),
    (r"dst_index_out \*", "dst_index_in0 *"),
    (r"dst_reg\+\+", "dst_reg += 2"),
)


def report_of(program: str, *arguments: object) -> dict[str, Any]:
    command = [program, *map(str, arguments), "--format", "json", "--no-cache", "--no-config", "-j1"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if not done.stdout:
        raise click.ClickException(f"{' '.join(command)}: {done.stderr}")
    return json.loads(done.stdout)


def run_on_tiles(kernel: Kernel) -> Words:
    return evaluate_tiles(kernel.tiles, kernel.target, TILES)


def differ(old: Kernel, new: Kernel) -> bool:
    ours, theirs = run_on_tiles(old), run_on_tiles(new)
    return bool(((ours != theirs) & ~(is_nan(ours) & is_nan(theirs))).any())


def call_each(path: Path, names: Sequence[str], attack: Attack) -> dict[str, Kernel]:
    calls = {
        name: Configuration(
            Call(name + attack.template, str(path), (attack.arguments,) if attack.arguments else ()),
            (Call(attack.before.format(k=name).removesuffix("()"), ""),) if attack.before else (),
            faces=EACH_FACE,
        )
        for name in names
    }
    drivers = Drivers(
        Environment(None, WORMHOLE, attack.macros), [str(path)], list(calls.values()), (), {}, MachineRuns()
    )
    return {
        name: next(drivers.kernels(call, Span(str(path), 1, function=name), lambda *_: [Arguments(())]))
        for name, call in calls.items()
    }


def write_pair(folder: Path, pairs: dict[str, tuple[str, str]]) -> list[Path]:
    paths = [folder / "first.h", folder / "second.h"]
    for side, path in enumerate(paths):
        path.write_text(HEAD + "".join(pair[side] for pair in pairs.values()))
    return paths


def attack_proofs(
    program: str, folder: Path, family: Family, names: list[str], rng: random.Random
) -> Iterator[Outcome]:
    pairs = {name: bounded_kernel(name, family, rng) for name in names}
    checked, twins = write_pair(folder, pairs)
    ends = np.cumsum([HEAD.count("\n"), *(kernel.count("\n") for kernel, _ in pairs.values())])[1:]
    sites = report_of(program, "check", checked, "--arch", WORMHOLE, "--select", "unclamped-rounding")["sites"]
    proved = [names[np.searchsorted(ends, site["line"])] for site in sites if site["verdict"] == "proved"]
    runs = [call_each(twins, proved, attack) for attack in family.attacks] if proved else []
    for name in proved:
        rounded = (reals(run_on_tiles(kernels[name])[0, 0]) for kernels in runs)
        yield "proved", any(np.abs(values).max() > ROUNDING_LIMIT for values in rounded), pairs[name][0]


def attack_diffs(program: str, folder: Path, family: Family, names: list[str], rng: random.Random) -> Iterator[Outcome]:
    pairs = {name: edited_kernel(name, family, rng) for name in names}
    paths = write_pair(folder, pairs)
    comparisons = report_of(program, "diff", *paths, "--arch", WORMHOLE)["comparisons"]
    equal = [found["name"] for found in comparisons if found["verdict"] == "equivalent"]
    runs = [[call_each(path, equal, attack) for path in paths] for attack in family.attacks] if equal else []
    for name in equal:
        yield "equivalent", any(differ(old[name], new[name]) for old, new in runs), "".join(pairs[name])


def odd_arguments(_: Configuration, kinds: Sequence[str], __: Cases) -> list[Arguments]:
    """Values that the analysis never picks."""
    trials = ((0.3, 0), (-77.7, 31), (3e8, 255))
    values = [kind for kind in kinds if kind in VALUES]
    return [
        Arguments(tuple(real if kind in REALS else whole % 2 if kind == "bool" else whole for kind in values))
        for real, whole in trials[: len(trials) if values else 1]
    ]


def lower_real(path: Path) -> tuple[Source, list[EntryPoint]]:
    tree, arch = tree_at(path.parent), arch_of(path)
    if not (tree and arch):
        raise click.ClickException(f"{path} is not in one architecture's folder of a vendor tree")
    options = Options()
    job = survey_jobs(tree, arch, (str(path),), options)[0][0]
    source = open_source(job, arch, options)
    return source, lower_unit(source, Request(job.known, set(job.used_elsewhere), odd_arguments)).entries


def attack_real(program: str, path: Path, folder: Path, rng: random.Random) -> Iterator[Outcome]:
    """The mutated file goes in `folder`, which is the file's own folder in a copy of the tree."""
    source, entries = lower_real(path)
    found = [check_entry_point(make_subjects(entry, source, Options()), list(all_rules())) for entry in entries]
    refuted = {
        (site.rule, site.span.path, site.span.line)
        for report in found
        for site in report.sites
        if site.verdict == "refuted"
    }
    # The engine seeks a far-fetched input only where its proof fails.
    refuted |= {
        (f"intermediate-{direction}flow", entry.span.path, entry.span.line)
        for entry in entries
        for subject in make_subjects(entry, source, Options())
        for direction in ("under", "over")
        if subject.find_far_range_fault(direction, {})
    }
    for site in report_of(program, "check", path)["sites"]:
        # That a guard is live is shown by one input, and is no claim about all.
        if site["verdict"] == "proved" and site["rule"] != "dead-guard":
            place = site["rule"], str(Path(site["path"]).resolve()), site["line"]
            yield "proved", place in refuted, str(place)

    text = path.read_text()
    pattern, replacement = rng.choice([edit for edit in MUTATIONS if re.search(edit[0], text)] or [("^", "\n")])
    mutated = folder / path.name
    mutated.write_text(re.sub(pattern, replacement, text, count=1))
    before, after = (
        {
            (kernel.call, kernel.init, kernel.macros, kernel.dst_32bit): kernel
            for entry in side
            for kernel in entry.kernels
        }
        for side in (entries, lower_real(mutated)[1])
    )
    comparisons = report_of(program, "diff", path, mutated)["comparisons"]
    mutated.write_text(text)
    verdicts = defaultdict(set)
    for found_pair in comparisons:
        verdicts[found_pair["name"].partition(" ")[0]].add(found_pair["verdict"])
    for name in (name for name, given in verdicts.items() if given == {"equivalent"}):
        shared = (key for key in before.keys() & after.keys() if before[key].name == name and not before[key].unknown)
        yield "equivalent", any(differ(before[key], after[key]) for key in shared), f"{name} in {path}, after {pattern}"


def copy_tree(folder: Path, scratch: Path) -> Path:
    """The same folder in a copy of its tree."""
    tree = tree_at(folder)
    if tree is None:
        raise click.ClickException(f"{folder} is not in a vendor tree")
    shutil.copytree(tree.root / "tt_metal", scratch / "tt_metal", ignore=shutil.ignore_patterns("tests", "*.so"))
    return scratch / folder.relative_to(tree.root)


@click.command(help=__doc__)
@click.option("--kernels", default=200, help="How many to generate of each family, for each kind of verdict.")
@click.option("--folder", type=click.Path(exists=True, file_okay=False, path_type=Path), help="Of real kernels.")
@click.option("--files", default=30, help="How many of the real kernels' files to attack.")
@click.option("--program", default=str(Path(sys.executable).with_name("sfpu-lint")), help="Whose verdicts to attack.")
def main(kernels: int, folder: Path | None, files: int, program: str) -> None:
    rng, attacked, refuted = random.Random(0), Counter[tuple[str, str]](), Counter[tuple[str, str]]()

    def count(label: str, outcomes: Iterator[Outcome]) -> None:
        for verdict, is_refuted, where in outcomes:
            attacked[label, verdict] += 1
            refuted[label, verdict] += is_refuted
            if is_refuted and refuted[label, verdict] == 1:
                click.echo(f"refuted: {verdict} for {where}")

    with tempfile.TemporaryDirectory() as scratch, heavy_work():
        for label, family in FAMILIES.items():
            # Any init of a file may be any kernel's, so those families get one small file.
            names = [f"k{index}" for index in range(min(kernels, 4) if "init" in label else kernels)]
            for attack in (attack_proofs, attack_diffs):
                count(label, attack(program, Path(scratch), family, names, rng))
        if folder:
            paths, copy = sorted(folder.resolve().glob("ckernel_sfpu_*.h")), copy_tree(folder.resolve(), Path(scratch))
            for path in rng.sample(paths, min(files, len(paths))):
                count("real", attack_real(program, path, copy, rng))
    for (label, verdict), number in attacked.items():
        click.echo(f"{label:20} {verdict:11} {number:5} attacked {refuted[label, verdict]:4} refuted")
    click.echo(f"{attacked.total()} verdicts attacked, {refuted.total()} refuted")
    sys.exit(bool(refuted.total()))


if __name__ == "__main__":
    main()
