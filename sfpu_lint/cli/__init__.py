"""The command line. Each command is a module here, imported only when it is run."""

import gc
import importlib
import os
import sys
from typing import Any

import click

from sfpu_lint.errors import SfpuLintError
from sfpu_lint.reports.excerpts import printable

COMMANDS = ("check", "diff", "eval", "explain", "measure", "server", "sweep", "table", "testgen")
COULD_NOT = 2
INTERRUPTED = 130
_RARE_COLLECTION = 200_000  # new objects. Imports and cached results make many, and none of them is garbage


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return importlib.import_module(f"{__name__}.{cmd_name}").command if cmd_name in COMMANDS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        implied = args and args[0] not in (*COMMANDS, "-h", "--help", "--version")
        return super().parse_args(ctx, ["check", *args] if implied else args)

    def invoke(self, ctx: click.Context) -> Any:
        # Parallelism is by process, and a BLAS thread pool only slows numpy's import.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        gc.set_threshold(_RARE_COLLECTION)
        try:
            return super().invoke(ctx)
        except (click.exceptions.Exit, click.ClickException, click.Abort):
            raise
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except SfpuLintError as error:
            complain(str(error))
        except OSError as error:
            complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        except Exception as error:
            if os.environ.get("SFPU_LINT_DEBUG"):
                raise
            complain(f"internal error ({error!r}); set SFPU_LINT_DEBUG=1 to see where")
        ctx.exit(COULD_NOT)


def complain(message: str) -> None:
    # A GitHub runner takes "##[" for a command wherever it stands in a line.
    click.echo(f"sfpu-lint: {printable(message).replace('##[', '## [')}", err=True)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="sfpu-lint", prog_name="sfpu-lint")
def main() -> None:
    """Finds the inputs at which Tenstorrent SFPU kernels go wrong, from their source.

    `sfpu-lint PATH...` is short for `sfpu-lint check PATH...`.

    Exit status: 0 nothing at the failing level, 1 findings, 2 could not do the job.
    """
