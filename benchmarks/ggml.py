"""Times a check of ggml's SYCL and CUDA back ends, and lists its findings.

python benchmarks/ggml.py CLONE [COMMIT]
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter

COMMIT = "e17632e4d291"
FOLDERS = ("src/ggml-sycl", "src/ggml-cuda")


def main(clone: str, commit: str = COMMIT) -> None:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "-C", clone, "archive", commit, "src", "include"])
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        command = [sys.executable, "-c", "from sfpu_lint.cli import main; main()", "--no-cache", "--format", "json"]
        start = time.perf_counter()
        run = subprocess.run([*command, *FOLDERS], cwd=folder, stdout=subprocess.PIPE, check=False)
        seconds = time.perf_counter() - start
    report, usage = json.loads(run.stdout), resource.getrusage(resource.RUSAGE_CHILDREN)
    for finding in report["findings"]:
        print(f"{finding['severity']:8}{finding['rule']:18}{finding['path']}:{finding['line']}")
    print("entries:", dict(Counter(entry["status"] for entry in report["entries"])))
    print(f"{seconds:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} s of CPU, exit status {run.returncode}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
