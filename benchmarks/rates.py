"""How often the intervals of rates() cover a planted hazard, and what it costs.

Run: python benchmarks/rates.py coverage [--studies 300]
     python benchmarks/rates.py cost TDRIVE_PARQUET
"""

import argparse

import numpy as np
import pandas as pd
from measure import seconds

import clustlife_nb as cl
from clustlife_nb.datamodel.schema import make_dataset

SIZES, HAZARD, LOST = np.array([2, 4] * 5), 0.03, 0.05
# For each case: how much a storm raises the hazard, the share of stormy days, and the variance of
# the lives' own factors.
CASES = {
    "all days and lives alike": (1, 0, 0),
    "half the days stormy, with 3 times the hazard": (3, 0.5, 0),
    "the same, and lives differ": (3, 0.5, 0.3),
    "a fifth of the days stormy, with 5 times the hazard": (5, 0.2, 0),
}


def study(random, n_days, storm, stormy, variance, lost):
    """Ten groups that now and then scatter for an hour, the large ones twice as often."""
    weather = np.where(random.random(n_days) < stormy, storm, 1).repeat(24)
    apart, own = np.zeros((len(weather), len(SIZES)), bool), np.ones(len(SIZES))
    for tick in range(-100, len(weather)):  # The lives are under way when the study begins.
        was_apart = apart[max(tick - 1, 0)].copy()
        if variance:
            own[was_apart] = random.lognormal(0, np.sqrt(np.log1p(variance)), was_apart.sum())
        hazard = HAZARD * SIZES / 2 * own * weather[max(tick, 0)]
        apart[max(tick, 0)] = ~was_apart & (random.random(len(SIZES)) < hazard)
    group = np.repeat(np.arange(len(SIZES)), SIZES)
    x = 1e4 * group + np.arange(len(group)) * np.where(apart[:, group], 100.0, 1.0)
    x[random.random(x.shape) < lost] = np.nan
    times = pd.date_range("2024-03-01", periods=len(x), freq="h")
    ds = make_dataset(range(len(group)), times, {"x": x.T, "y": 0 * x.T})
    return ds.clusters.detect(10, min_cluster=2)


def by_size(ds):
    """The groups' planted sizes, which a lost fix does not change."""
    sizes = ds.clusters.at_risk()["x"].floordiv(1e4).astype(int).map(pd.Series(SIZES))
    return ds.clusters.rates("divides", sizes.rename("group"))


def coverage(n_studies):
    print(f"The 95% intervals that cover, of {n_studies} studies: rates / ratio")
    for name, case in CASES.items():
        truth = by_size(study(np.random.default_rng(0), 10_000, *case, lost=0))
        cells = []
        for n_days in 4, 10, 30:
            randoms = (np.random.default_rng([n_days, seed]) for seed in range(n_studies))
            found = pd.concat(by_size(study(r, n_days, *case, LOST)) for r in randoms)
            rates, ratios = found.dropna(subset="lower"), found.loc[4].dropna(subset="ratio_lower")
            rate, ratio = truth["rate"][rates.index], truth.loc[4, "ratio"]
            covered = ((rates["lower"] <= rate) & (rate <= rates["upper"])).mean()
            ratios = ((ratios["ratio_lower"] <= ratio) & (ratio <= ratios["ratio_upper"])).mean()
            cells.append(f"{n_days} days: {covered:.0%} / {ratios:.0%}")
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


def cost(path):
    clusters = cl.resample(cl.read(path), "5min", max_gap="15min").clusters.detect(50).clusters
    for outcome, by, per in ("divides", "n_members", "cluster"), ("leaves", "trajectory", "member"):
        plain = seconds(lambda per=per: clusters.at_risk(per), 3)
        taken = seconds(lambda outcome=outcome, by=by: clusters.rates(outcome, by), 3)
        print(f"rates({outcome!r}, {by!r}) takes {taken / plain:.2f} times at_risk({per!r})")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["coverage", "cost"])
    parser.add_argument("path", nargs="?")
    parser.add_argument("--studies", type=int, default=300)
    options = parser.parse_args()
    if options.part == "coverage":
        coverage(options.studies)
    else:
        cost(options.path)


if __name__ == "__main__":
    main()
