"""How far lost fixes move the survival curve, and how often its band still holds the truth.

The truth is the curve of the same data before the fixes are taken out.

Run: python benchmarks/survival.py [FOLDER OF REAL DATA]
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import clustlife_nb as cl

AGES = [1, 2, 3, 4, 6, 8, 12, 16, 24]  # In steps.
LOSSES = list(product([0.03, 0.1, 0.2], [1, 2, 6]))  # The share of fixes, and the length of a gap.
# The estimate and its band were designed on other seeds, steps and values of eps.
REAL = {
    "baboons": ("animals/baboons.csv.gz", "3s", 8, 3),
    "goats": ("animals/goats", "4s", 6, 2),
    "caribou": ("animals/caribou.csv", "2h", 400, 2),
    "buses": ("buses/austin-2017-03-21.csv.gz", "2min", 250, 3),
    "ships": ("ships/suez.csv", "20min", 2000, 3),
}


def scenes(folder):
    yield "simulator", cl.datasets.simulate(1000, 400, seed=202, noise=6), 50, 3
    yield "city", cl.datasets.load("city"), 40, 3
    for name, (file, step, eps, min_cluster) in REAL.items() if folder else ():
        yield name, cl.resample(cl.read(folder / file), step), eps, min_cluster


def with_gaps(ds, share, length, random):
    axes = ["lon", "lat"] if "lon" in ds else ["x", "y"]
    begins = random.random(ds[axes[0]].shape) < 1 - (1 - share) ** (1 / length)
    lost = np.logical_or.reduce([np.roll(begins, k, axis=1) for k in range(length)])
    return ds.assign({axis: ds[axis].where(~lost) for axis in axes})


def curves(ds, eps, min_cluster):
    """For raw and smoothed clusters: the curve, and the plain one that takes lives as they seem."""
    raw = ds.clusters.detect(eps, min_cluster=min_cluster)
    lengths = pd.Index(AGES) * (ds.indexes["time"][1] - ds.indexes["time"][0])
    found = {}
    for window, clusters in (0, raw.clusters), (2, raw.clusters.smooth(2).clusters):
        lives = clusters.lifetimes()
        plain = clusters.survival(lives[["duration", "left_censored", "right_censored"]])
        curve, plain = (
            each.reindex(lengths, method="ffill") for each in (clusters.survival(lives), plain)
        )
        found[window] = curve.assign(plain=plain["survival"]).fillna({"survival": 1, "plain": 1})
    return pd.concat(found, names=["window"])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?")
    random, rows = np.random.default_rng(202), []
    for name, ds, *settings in scenes(parser.parse_args().folder):
        truth = curves(ds, *settings)["survival"]
        for share, length in LOSSES:
            found = curves(with_gaps(ds, share, length, random), *settings).assign(truth=truth)
            rows.append(found.dropna().reset_index("window").assign(scene=name, lost=share))
    found = pd.concat(rows, ignore_index=True)
    scores = {
        "plain error": (found["plain"] - found["truth"]).abs(),
        "error": (found["survival"] - found["truth"]).abs(),
        "in band": found["truth"].between(found["lower"], found["upper"]),
        "width": found["upper"] - found["lower"],
    }
    scores = pd.DataFrame(scores)
    for by in ["scene"], ["window", "lost"]:
        print(scores.groupby([found[name] for name in by]).mean().round(3), end="\n\n")
    outside = np.maximum(found["lower"] - found["truth"], found["truth"] - found["upper"])
    print(f"Farthest outside it: {outside.max():.3f}")
    print(f"In the band: {scores['in band'].mean():.1%} of {len(scores):,} points.")
    if scores["in band"].mean() < 0.95:
        raise SystemExit("Missed the target: 95% of the points in the band.")


if __name__ == "__main__":
    main()
