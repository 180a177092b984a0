"""How far dropped fixes move the survival curve, and how often its band holds a known truth.

    python benchmarks/survival.py [FOLDER OF REAL DATA]

Rows are dropped before `resample`, as a user's would be. The truth is the curve of all the rows.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import clustlife_nb as cl

AGES = [1, 2, 3, 4, 6, 8, 12, 16, 24]  # In steps.
GAPS = {"singly": 1, "in gaps of 6": 6, "in gaps of 12": 12}  # Fixes on end; a tenth in all.
N_DRAWS = 5
REAL = {
    "baboons": ("animals/baboons.csv.gz", "3s", 8, 3),
    "goats": ("animals/goats", "4s", 6, 2),
    "caribou": ("animals/caribou.csv", "2h", 400, 2),
    "buses": ("buses/austin-2017-03-21.csv.gz", "2min", 250, 3),
    "ships": ("ships/suez.csv", "20min", 2000, 3),
}


def scenes(folder):
    for name, (file, *settings) in REAL.items() if folder else ():
        yield name, cl.read(folder / file), *settings
    made = {"city": cl.datasets.load("city"), "simulator": cl.datasets.simulate(1000, 400, noise=6)}
    for (name, ds), eps in zip(made.items(), (40, 50), strict=True):
        step = ds.indexes["time"][1] - ds.indexes["time"][0]
        yield name, cl.read(ds.to_dataframe().dropna().reset_index()), step, eps, 3


def curves(fixes, step, eps, min_cluster):
    """The curve, and the plain one that takes every life as `lifetimes` lists it."""
    ds = cl.resample(fixes, step)
    clusters = ds.clusters.detect(eps, min_cluster=min_cluster).clusters
    lives = clusters.lifetimes()
    tables = {"survival": lives, "plain": lives[["duration", "left_censored", "right_censored"]]}
    lengths = pd.Index(AGES) * (ds.indexes["time"][1] - ds.indexes["time"][0])
    found = {
        name: clusters.survival(table)["survival"].reindex(lengths, method="ffill").fillna(1)
        for name, table in tables.items()
    }
    return pd.DataFrame(found)


def dropped(fixes, length, random):
    """The fixes, which are sorted by trajectory and time, less a tenth of them."""
    begins = random.random(len(fixes)) < 1 - 0.9 ** (1 / length)
    return fixes[~np.logical_or.reduce([np.roll(begins, k) for k in range(length)])]


def coverage(random, n_studies=2000, n_lives=100):
    """Trios that end with a chance of a tenth a step, with a tenth of their positions blanked."""
    life = random.geometric(0.1, n_studies * n_lives)[:, None]
    ticks, trio = np.arange(10), np.arange(len(life))[:, None]
    labels = np.where((ticks >= 1) & (ticks <= life), trio, -1.0).repeat(3, axis=0)
    labels[random.random(labels.shape) < 0.1] = np.nan
    clusters = cl.from_labels(pd.DataFrame(labels)).clusters
    lives = clusters.lifetimes()
    study = pd.Series(random.integers(n_studies, size=len(lives)), lives.index)
    found, whole = clusters.survival(lives, by=study), clusters.survival(lives)
    for age in 2, 3, 5:
        rows = found[found.index.get_level_values("duration") <= age].groupby(level=0).tail(1)
        covered = (rows["lower"] <= 0.9**age) & (rows["upper"] >= 0.9**age)
        estimate = whole.loc[age, "survival"]
        print(f"Age {age}: {estimate:.3f} for {0.9**age:.3f}; {covered.mean():.1%} in the band.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?")
    random, errors = np.random.default_rng(0), {}
    for name, fixes, *settings in scenes(parser.parse_args().folder):
        truth = curves(fixes, *settings)
        for gaps, length in GAPS.items():
            draws = [curves(dropped(fixes, length, random), *settings) for _ in range(N_DRAWS)]
            errors[name, gaps] = pd.concat([draw - truth for draw in draws]).abs().mean()
    print(pd.DataFrame(errors).T.unstack(sort=False).round(3).to_string())
    coverage(random)


if __name__ == "__main__":
    main()
