"""Whole processes against those of another checkout, such as release 0.1.0.

    python benchmarks/commands.py OTHER_CHECKOUT [BUSES TDRIVE_DAY]

Each job runs first with an empty cache of compiled code, and then again with what that left.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parents[1]
FIGURE = "import clustlife_nb as cl; cl.figures.figure7().savefig('figure.png')"
LESSON = "import clustlife_nb as cl; cl.classroom.figure7()"


def command(checkout, line):
    """The code that the checkout's `clustlife` runs."""
    module = "clustlife_cli" if (checkout / "clustlife_cli").exists() else "clustlife_nb.cli"
    return f"import sys, {module}; sys.exit({module}.main({line!r}))"


def first_and_later(checkout, job, status):
    """The seconds of a first process, and of the quicker of two later ones."""
    code = job if isinstance(job, str) else command(checkout, job)
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"PYTHONPATH": str(checkout), "NUMBA_CACHE_DIR": folder}
        times = []
        for _ in range(3):
            start = time.perf_counter()
            done = subprocess.run(
                [sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True
            )
            times.append(time.perf_counter() - start)
            assert done.returncode == status, done.stderr.decode()
    return times[0], min(times[1:])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("buses", nargs="?", type=os.path.abspath)
    parser.add_argument("day", nargs="?", type=os.path.abspath)
    parser.add_argument("--only", default="", help="the jobs whose names hold this")
    given = parser.parse_args()
    jobs = {
        "--help": (["--help"], 0),
        "an error in the options": (["run", "fixes.csv", "--eps", "wide"], 2),
        "Figure 7": (FIGURE, 0),
        "a lesson": (LESSON, 0),
        "demo": (["demo"], 0),
    }
    if given.buses:
        jobs["run, the buses"] = ["run", given.buses, "--step", "1min", "--eps", "200"], 0
    if given.day:
        jobs["run, the T-Drive day"] = ["run", given.day, "--step", "5min", "--eps", "50"], 0
    checkouts = given.other.resolve(), HERE
    # As pip does when it installs a package.
    subprocess.run(
        [
            sys.executable,
            "-m",
            "compileall",
            "-q",
            *(p for c in checkouts for p in c.glob("clustlife_*")),
        ],
        check=True,
    )
    for name, job in jobs.items():
        if given.only in name:
            (old_first, old), (first, later) = (first_and_later(c, *job) for c in checkouts)
            print(
                f"{name}: {later:.2f} s, {old / later:.1f} times faster. The first time "
                f"{first:.2f} s: {old_first / first:.1f} times faster, and {first / later:.2f} "
                "times a later one."
            )
