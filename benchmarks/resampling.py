"""What guiding costs beside straight lines, and how it grows.

python benchmarks/resampling.py FOLDER_OF_REAL_DATA
"""

import sys
from functools import partial
from pathlib import Path

from measure import seconds

import clustlife_nb as cl


def less_a_tenth(table):
    return cl.read(table.sample(frac=0.9, random_state=0))


def simulated(n_trajectories, n_ticks):
    scene = cl.datasets.simulate(n_trajectories, n_ticks, noise=5)
    return less_a_tenth(scene[["x", "y"]].reset_coords(drop=True).to_dataframe().reset_index())


def costs(fixes, step):
    return [seconds(partial(cl.resample, fixes, step, method=m), 3) for m in ("guided", "linear")]


if __name__ == "__main__":
    taxis = cl.read(Path(sys.argv[1], "taxis", "tdrive-2008-02-04.parquet"))
    caribou = cl.read(Path(sys.argv[1], "animals", "caribou.csv"))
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
