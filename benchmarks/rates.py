"""How often rates() finds an effect that is not there, or one that is, and what it costs.

Run: python benchmarks/rates.py errors [--studies 300] [--only WORD]
     python benchmarks/rates.py crowd
     python benchmarks/rates.py cost TDRIVE_PARQUET
"""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd
from measure import seconds

import clustlife_nb as cl
from clustlife_nb.datamodel.schema import make_dataset

N_DAYS, HAZARD, LOST = 20, 0.05, 0.05
TIMES = pd.date_range("2024-03-01", periods=24 * N_DAYS, freq="h")
IS_NIGHT = TIMES.hour < 12


def differing(random, n):
    """Lasting differences between groups, sites or animals."""
    return random.lognormal(0, 0.5, n)


def study(random, sizes, hazards, *, meets=0.0, staggered=False, **attributes):
    """Groups from which some members go off for an hour, with a hazard for each group and hour.

    In a share `meets` of the hours, two groups come together. The attributes are the groups'.
    """
    group = np.repeat(np.arange(len(sizes)), sizes)
    place = np.tile(np.arange(len(sizes)), (len(TIMES), 1))
    for tick in np.flatnonzero(random.random(len(TIMES)) < meets):
        guest, host = random.choice(len(sizes), 2, replace=False)
        place[tick, guest] = host
    divides = random.random(place.shape) < hazards
    first = np.cumsum(sizes) - sizes
    leaver = first + random.integers(sizes, size=place.shape)
    is_away = divides[:, group] & (leaver[:, group] == np.arange(len(group)))
    x = 1e4 * place[:, group] + np.where(is_away, 100 + 100 * group, 0.0)
    x[random.random(x.shape) < LOST] = np.nan
    if staggered:
        since = np.arange(len(TIMES))[:, None] - random.integers(len(TIMES) // 2, size=len(sizes))
        x[((since < 0) | (since >= len(TIMES) // 2))[:, group]] = np.nan
    ds = make_dataset(range(len(group)), TIMES, {"x": x.T, "y": 0 * x.T})
    kept = {name: ("trajectory", values[group]) for name, values in attributes.items()}
    return ds.assign_coords(kept).clusters.detect(10, min_cluster=2).clusters


def two_kinds(random, effect, size=2, n=8, **options):
    treated = np.arange(n) % 2 == 1
    hazards = HAZARD * differing(random, n) * effect**treated
    clusters = study(random, np.full(n, size), hazards, treated=treated, **options)
    return clusters.rates("divides", "treated").loc[True]


def by_size(random, effect):
    sizes = np.array([2, 4] * 4)
    hazards = HAZARD * differing(random, 8) * effect ** (sizes == 4)
    return study(random, sizes, hazards).rates("divides", "n_members").loc[4]


def by_night(random, effect):
    storms = np.where(random.random(N_DAYS) < 0.3, 3, 1).repeat(24)
    hazards = np.outer(storms * effect**IS_NIGHT, HAZARD / 2 * differing(random, 8))
    clusters = study(random, np.full(8, 3), hazards)
    return clusters.rates("divides", clusters.at_risk()["hour"] < 12).loc[True]


def sites(random, effect, unit=None):
    site = np.arange(32) // 4
    hazards = HAZARD * differing(random, 8)[site] * effect ** (site % 2)
    clusters = study(random, np.full(32, 2), hazards, site=site, treated=site % 2 == 1)
    return clusters.rates("divides", "treated", unit=unit).loc[True]


def time_together(random, effect):
    """Pairs that are together on some days, which are more for some pairs."""
    treated = np.arange(12) % 2 == 1
    together = random.random((N_DAYS, 12)) < 0.25 * differing(random, 12) * effect**treated
    clusters = study(random, np.full(12, 2), ~together.repeat(24, axis=0), treated=treated)
    return clusters.rates("in_cluster", "treated").loc[True]


SCENES = {
    "four lasting pairs against four": two_kinds,
    "twelve against twelve": partial(two_kinds, n=24),
    "the same, with staggered tags": partial(two_kinds, n=24, staggered=True),
    "four pairs against four fours, by size": by_size,
    "six fours against six, which meet now and then": partial(two_kinds, size=4, n=12, meets=0.05),
    "night against day, with stormy days": by_night,
    "time in a cluster, six pairs against six": time_together,
    "four sites against four, with unit=": partial(sites, unit="site"),
    "the same, without unit=": sites,
}


def errors(n_studies, only):
    warnings.filterwarnings("ignore", "Rates are per")
    print(f"Of {n_studies} studies, those whose interval of the ratio leaves out 1")
    print("| the study | no effect | twice the rate | no interval |")
    for name, scene in SCENES.items():
        if only not in name:
            continue
        cells = []
        for effect in 1, 2:
            rows = pd.DataFrame(scene(np.random.default_rng(s), effect) for s in range(n_studies))
            cells.append(((rows["ratio_lower"] > 1) | (rows["ratio_upper"] < 1)).mean())
        cells.append(rows["ratio_lower"].isna().mean())
        print(f"| {name} |", " | ".join(f"{share:.0%}" for share in cells), "|", flush=True)


def crowd():
    """One crowd of ten times the people should take about ten times as long."""

    def timed(n):
        random = np.random.default_rng(0)
        x, y = random.uniform(0, n**0.5, (2, n, 1)) + random.normal(0, 0.1, (2, n, 4))
        clusters = make_dataset(range(n), range(4), {"x": x, "y": y}).clusters.detect(3).clusters
        with warnings.catch_warnings(action="ignore"):
            return np.array([seconds(clusters.at_risk, 3), seconds(clusters.rates, 3)])

    at_risk, rates = timed(50_000) / timed(5_000)
    print(f"50,000 against 5,000: at_risk takes {at_risk:.1f} times as long, and rates {rates:.1f}")


def cost(path):
    clusters = cl.resample(cl.read(path), "5min", max_gap="15min").clusters.detect(50).clusters
    for outcome, by, per in ("divides", "n_members", "cluster"), ("leaves", "trajectory", "member"):
        plain = seconds(lambda per=per: clusters.at_risk(per), 3)
        taken = seconds(lambda outcome=outcome, by=by: clusters.rates(outcome, by), 3)
        print(f"rates({outcome!r}, {by!r}) takes {taken / plain:.2f} times at_risk({per!r})")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["errors", "crowd", "cost"])
    parser.add_argument("path", nargs="?")
    parser.add_argument("--studies", type=int, default=300)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    if options.part == "errors":
        errors(options.studies, options.only)
    elif options.part == "crowd":
        crowd()
    else:
        cost(options.path)


if __name__ == "__main__":
    main()
