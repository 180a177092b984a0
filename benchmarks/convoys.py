"""The time of `convoys` against plain `detect`, and how it grows in a depot.

    python benchmarks/convoys.py [TDRIVE_DAY]

Without a file, the day is simulated.
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from measure import seconds

import clustlife_nb as cl


def depot(n_vehicles, n_ticks=100):
    """All in one cluster, which one vehicle leaves and another enters at each tick."""
    vehicle, tick = np.mgrid[: n_vehicles + n_ticks, :n_ticks].reshape(2, -1)
    x, y = np.random.default_rng(0).uniform(0, 100, (2, n_vehicles + n_ticks))[:, vehicle]
    rows = pd.DataFrame({"id": vehicle, "time": tick, "x": x, "y": y})
    there = (vehicle >= tick) & (vehicle < tick + n_vehicles)
    return cl.resample(rows[there]).clusters.detect(50)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("day", nargs="?", help="a day of T-Drive fixes, as Parquet")
    file = parser.parse_args().day
    day = cl.resample(cl.read(file), "5min") if file else cl.datasets.simulate(10_000, 288)
    step = day.indexes["time"][1] - day.indexes["time"][0]
    tracked, detect = day.clusters.detect(50), seconds(lambda: day.clusters.detect(50))
    for n_ticks in (1, 2, 5):
        work = partial(tracked.clusters.convoys, 3, n_ticks * step)
        print(
            f"{n_ticks} ticks: {len(work()):,} convoys, {seconds(work) / detect:.1f} times detect"
        )
    small, large = (seconds(partial(depot(n).clusters.convoys, 3, 5), 3) for n in (500, 2000))
    print(f"A depot of 4 times as many vehicles takes {large / small:.1f} times as long")
