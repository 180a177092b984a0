"""What guiding costs beside straight lines, and how it grows.

python benchmarks/resampling.py FOLDER_OF_REAL_DATA [OTHER_CHECKOUT]

With another checkout of this repository, it only compares `resample` on the T-Drive day there and
here. Each is timed in its own process, and they take turns.
"""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

from measure import seconds

import clustlife_nb as cl

TAXIS = Path("taxis", "tdrive-2008-02-04.parquet")
ONE_DAY = """
import sys, clustlife_nb as cl
from measure import seconds
fixes = cl.read(sys.argv[1])
print(seconds(lambda: cl.resample(fixes, "5min"), 8))
"""


def less_a_tenth(table):
    return cl.read(table.sample(frac=0.9, random_state=0))


def simulated(n_trajectories, n_ticks):
    scene = cl.datasets.simulate(n_trajectories, n_ticks, noise=5)
    return less_a_tenth(scene[["x", "y"]].reset_coords(drop=True).to_dataframe().reset_index())


def costs(fixes, step):
    return [seconds(partial(cl.resample, fixes, step, method=m), 3) for m in ("guided", "linear")]


def guided_against_linear(data):
    taxis, caribou = cl.read(data / TAXIS), cl.read(data / "animals" / "caribou.csv")
    for name, fixes, step in [
        ("T-Drive", taxis, "5min"),
        ("T-Drive less a tenth", less_a_tenth(taxis), "5min"),
        ("caribou less a tenth", less_a_tenth(caribou), "2h"),
        ("1,000 x 200, simulated", simulated(1000, 200), 1),
        ("10,000 x 200", simulated(10_000, 200), 1),
        ("1,000 x 2,000", simulated(1000, 2000), 1),
    ]:
        guided, linear = costs(fixes, step)
        print(f"{name}: guided takes {guided:.2f} s, {guided / linear:.1f} times linear")


def seconds_in(checkout, data):
    job, env = [sys.executable, "-c", ONE_DAY, data / TAXIS], {"PYTHONPATH": str(checkout)}
    return float(subprocess.check_output(job, cwd=Path(__file__).parent, env=os.environ | env))


def against(other, data):
    here = Path(__file__).resolve().parents[1]
    turns = [(seconds_in(other, data), seconds_in(here, data)) for _ in range(2)]
    theirs, ours = map(min, zip(*turns, strict=True))
    print(f"T-Drive: {ours:.2f} s here and {theirs:.2f} s there, {theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    data, *others = (Path(path).resolve() for path in sys.argv[1:])
    if others:
        against(others[0], data)
    else:
        guided_against_linear(data)
