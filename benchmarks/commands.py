"""Whole processes against those of another checkout, in one run.

    python benchmarks/commands.py OTHER_CHECKOUT [BUSES TDRIVE_DAY]

Each job runs first with an empty cache of compiled code, and then again with what that left.
The two checkouts take turns, so that a change in the machine's load falls on both.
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
FIRST_PLOT = """from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook
cell = "import clustlife_nb as cl; ds = cl.datasets.load('city').clusters.detect(50); "
cell += "ds.clusters.plot.alluvial()"
NotebookClient(new_notebook(cells=[new_code_cell(cell)]), shutdown_kernel="immediate").execute()"""
LATER_RUNS = 3


def command(checkout, line):
    """The code that the checkout's `clustlife` runs."""
    module = "clustlife_cli" if (checkout / "clustlife_cli").exists() else "clustlife_nb.cli"
    return f"import sys, {module}; sys.exit({module}.main({line!r}))"


def once(checkout, folder, job, status):
    """The seconds that one process took, on the wall clock and of CPU with all its children."""
    code = job if isinstance(job, str) else command(checkout, job)
    environment = os.environ | {"PYTHONPATH": str(checkout), "NUMBA_CACHE_DIR": folder}
    start, before = time.perf_counter(), os.times()
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True
    )
    wall, after = time.perf_counter() - start, os.times()
    assert done.returncode == status, done.stderr.decode()
    user = after.children_user - before.children_user
    return wall, user + after.children_system - before.children_system


def first_and_later(checkouts, job, status):
    """For each checkout: the seconds of a first process, and the least wall and CPU time later."""
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        places = list(zip(checkouts, (one, other), strict=True))
        runs = [[once(*place, job, status) for place in places] for _ in range(1 + LATER_RUNS)]
    return [
        (first[0], *map(min, zip(*later, strict=True))) for first, *later in zip(*runs, strict=True)
    ]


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
        "the first plot in a notebook": (FIRST_PLOT, 0),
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
            (old_first, old, old_cpu), (first, later, cpu) = first_and_later(checkouts, *job)
            print(
                f"{name}: {later:.2f} s, {old / later:.2f} times faster, and {old_cpu / cpu:.2f} "
                f"times in CPU time. The first time {first:.2f} s, "
                f"{old_first / first:.2f} times faster."
            )
