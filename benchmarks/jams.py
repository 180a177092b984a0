"""How well `jams` finds known jams, what it finds in Beijing, and how long it takes.

    python benchmarks/jams.py --towns FOLDER ... --tdrive DAY ...

A town's folder holds `probes.csv.gz` and `truth.csv`, as `benchmarks/towns.py` writes them. A day
of T-Drive is a Parquet file of its fixes.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from measure import seconds

import clustlife_nb as cl

# The step, the radius, one in how many of the tracked cars are used, and `min_members`.
TRIALS = [
    ("30s", 100, 1, 4),
    ("30s", 200, 1, 4),
    ("10s", 150, 1, 4),
    ("1min", 150, 1, 4),
    ("2min", 200, 1, 4),
    ("30s", 150, 3, 4),
    ("30s", 150, 3, 2),
]
MINUTE = pd.Timedelta("1min")
AIRPORT = "116.55 < lon < 116.63 and 40.03 < lat < 40.10"


def from_road(jams, road):
    """The distance of each jam from a straight road."""
    along = np.array([road.x1 - road.x0, road.y1 - road.y0])
    offset = jams[["x", "y"]].to_numpy() - [road.x0, road.y0]
    foot = np.clip(offset @ along / (along @ along), 0, 1)[:, None] * along
    return np.hypot(*(offset - foot).T)


def score(jams, truth):
    """A row matches a true jam or queue if they overlap in time, and it is within 250 m."""
    counts = dict.fromkeys(["planted", "found", "as one row", "to 3 min"], 0)
    is_true = np.zeros(len(jams), bool)
    for true in truth.dropna(subset="start").itertuples():
        overlaps = (jams["start"] <= true.end + MINUTE) & (jams["end"] >= true.start - MINUTE)
        matches = overlaps.to_numpy() & (from_road(jams, true) <= 250)
        is_true |= matches
        if true.kind == "jam":
            rows = jams[matches]
            errors = np.maximum(abs(rows["start"] - true.start), abs(rows["end"] - true.end))
            counts["planted"] += 1
            counts["found"] += len(rows) > 0
            counts["as one row"] += len(rows) == 1
            counts["to 3 min"] += (errors <= 3 * MINUTE).any()
    return counts | {"false": (~is_true).sum()}


def accuracy(folders):
    scores = {}
    for folder in folders:
        fixes = cl.read(folder / "probes.csv.gz")
        truth = pd.read_csv(folder / "truth.csv", parse_dates=["start", "end"])
        for step, radius, one_in, least in TRIALS:
            ds = cl.resample(fixes, step).isel(trajectory=slice(None, None, one_in))
            jams = ds.clusters.jams(radius, min_members=least)
            scores[step, radius, one_in, least, folder.name] = score(jams, truth)
    table = pd.DataFrame(scores).T.rename_axis(
        ["step", "radius", "one car in", "min_members", "town"]
    )
    print(table.groupby(level=[0, 1, 2, 3], sort=False).sum())


def beijing(files):
    ds = cl.resample(cl.read(files), "5min")
    jams = ds.clusters.jams(300, min_duration="15min")
    curve = ds.clusters.survival(jams)["survival"]
    print(jams.groupby(jams["start"].dt.date).size().to_string())
    print(
        f"{len(jams)} jams, {len(jams.query(AIRPORT))} at the airport, "
        f"{jams['right_censored'].sum()} with a censored end; half last up to "
        f"{curve.index[curve <= 0.5].min() / MINUTE:.0f} min; a median speed of "
        f"{jams['speed'].median():.1f} m/s, for a usual {jams['usual_speed'].median():.1f}"
    )


def speed(file):
    day = cl.resample(cl.read(file), "5min")
    own = seconds(partial(day.clusters.jams, 300), 3)
    print(f"{own / seconds(lambda: day.clusters.detect(50).clusters.relate()):.1f} times", end=" ")
    print("detect and relate")
    day = day[["lon", "lat"]]
    later = [day.assign_coords(time=day["time"] + pd.Timedelta(days=k)) for k in range(4)]
    longer = seconds(partial(xr.concat(later, "time").clusters.jams, 300), 2)
    print(f"4 times as many days take {longer / own:.1f} times as long")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--towns", nargs="+", type=Path)
    parser.add_argument("--tdrive", nargs="+", type=Path)
    arguments = parser.parse_args()
    if arguments.towns:
        accuracy(arguments.towns)
    if arguments.tdrive:
        beijing(arguments.tdrive)
        speed(arguments.tdrive[0])
