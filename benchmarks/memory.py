"""The peak memory of `clustlife run` on a week of a fleet, and on many short trips.

    python benchmarks/memory.py [TDRIVE_DAY]

Without a file, the day is simulated. Needs the extra `dask`, and Linux, whose kernel keeps each
process's peak.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import clustlife_nb as cl

COMMAND = """
import sys
from clustlife_cli import main
status = main(sys.argv[1:])
print(open("/proc/self/status").read())
sys.exit(status)
"""


def simulated_day():
    ds = cl.datasets.simulate(10_000, 288).reset_coords(drop=True)
    day = ds[["x", "y"]].to_dataframe().reset_index()
    return day.assign(time=pd.Timestamp("2024-05-06") + day["time"] * pd.Timedelta("5min"))


def week(day):
    return pd.concat(day.assign(time=day["time"] + pd.Timedelta(days=k)) for k in range(7))


def short_trips(n_trips=200_000, n_ticks=100_000, length=20):
    """Trips that set out in fours, and drift apart."""
    random = np.random.default_rng(0)
    party, tick = np.arange(n_trips)[:, None] // 4, np.arange(length)
    start = random.integers(0, n_ticks - length + 1, n_trips // 4)[party]
    place = random.uniform(0, 10_000, (2, n_trips // 4))[:, party]
    x, y = place + 30 * tick + random.normal(0, 8, (2, n_trips, length)).cumsum(axis=-1)
    ids = np.repeat(np.arange(n_trips), length)
    return pd.DataFrame({"id": ids, "time": (start + tick).ravel(), "x": x.ravel(), "y": y.ravel()})


def run(title, fixes, step, *more):
    with tempfile.TemporaryDirectory() as folder:
        file, out = Path(folder, "fixes.parquet"), Path(folder, "out")
        fixes.to_parquet(file, index=False)
        options = ["run", file, "--step", step, "--eps", "50", "--out", out, *more]
        start = time.perf_counter()
        printed = subprocess.check_output([sys.executable, "-c", COMMAND, *options], text=True)
        took = time.perf_counter() - start
        written = ", ".join(sorted(path.name for path in out.iterdir()))
    peak = int(re.search(r"VmHWM:\s*(\d+)", printed)[1]) * 1024
    raw = 32 * len(fixes)  # An id, a time and two coordinates.
    print(f"{title}: {len(fixes):,} fixes, {took:.0f} s, wrote {written}")
    print(f"  peak {peak / 1e9:.2f} GB, {peak / raw:.1f} times the fixes as 64-bit numbers")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("day", nargs="?", help="a day of T-Drive fixes, as Parquet")
    file = parser.parse_args().day
    fixes = week(pd.read_parquet(file) if file else simulated_day())
    run("A week", fixes, "5min")
    run("The week in chunks", fixes, "5min", "--chunks", "100")
    run("200,000 short trips", short_trips(), "1")
