"""What a run was asked to do."""

from collections.abc import Callable
from dataclasses import dataclass, field

from sfpu_lint.frontend.options import Options

# Told what is being done, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Settings:
    options: Options = field(default_factory=Options)
    rules: tuple[str, ...] = ()
    jobs: int = 1
    progress: Progress = lambda *_: None
