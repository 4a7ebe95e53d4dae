import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

SHARED = Path(os.environ.get("SFPU_LINT_TEST_DATA", Path(__file__).parents[2] / "shared"))


@pytest.fixture(scope="session")
def truth():
    """Simulator and device results, and labelled bugs. They are not ours to commit."""
    if not (SHARED / "truth").is_dir():
        pytest.skip("the reference data is absent: set SFPU_LINT_TEST_DATA to the folder that holds truth/")
    return SHARED / "truth"


@pytest.fixture(scope="session")
def release():
    """release("0.81.1") is the folder of that ttnn release's sources."""
    script = SHARED / "ttnn-sources"
    if not script.is_file():
        pytest.skip("no ttnn release: set SFPU_LINT_TEST_DATA to the folder that holds ttnn-sources")
    return cache(lambda version: Path(subprocess.check_output([sys.executable, script, version], text=True).strip()))
