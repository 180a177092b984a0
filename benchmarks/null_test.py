"""How often null_test() is wrong on simulated animals, and what a test costs.

Run: python benchmarks/null_test.py errors [--studies 200] [--draws 19] [--only WORD]
     python benchmarks/null_test.py traits [--studies 200] [--draws 19]
     python benchmarks/null_test.py friends [--studies 3] [--draws 999]
     python benchmarks/null_test.py cost CARIBOU_CSV [--draws 199]

The cost also runs on other checkouts: put one first on PYTHONPATH.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from measure import seconds
from scipy.signal import lfilter

import clustlife_nb as cl
from clustlife_nb.datamodel.schema import make_dataset

N_ANIMALS, N_DAYS, RANGE, EPS = 8, 90, 400, 100
HOURS = np.arange(24 * N_DAYS)
DAYS = HOURS // 24
FRIENDS = [(0, 1), (2, 3), (4, 5)]


def roaming(random, hours=10):
    """Independent walks in one range, which forget where they were in about so many hours."""
    memory = np.exp(-1 / hours)
    noise = random.normal(0, RANGE, (2, N_ANIMALS, len(HOURS)))
    noise[..., 1:] *= np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], noise)


def study(points, on=True):
    x, y = np.where(on, points, np.nan)
    times = pd.date_range("2024-03-04", periods=x.shape[1], freq="h")
    return make_dataset(range(len(x)), times, {"x": x, "y": y})


def drifting(points):
    return points + np.multiply.outer([2000, 0], HOURS / len(HOURS))[:, None]


def waterhole(points):
    return np.where(HOURS % 24 == 12, points / 4, points)


def spells(random, hours, share):
    return (random.random(len(HOURS)) >= share)[HOURS // hours]


def deployments(random):
    start = random.integers(0, len(HOURS) // 2, (N_ANIMALS, 1))
    return (start <= HOURS) & (start + len(HOURS) // 2 > HOURS)


def thinned(random):
    fixes = study(roaming(random)).to_dataframe().reset_index().rename(columns={"trajectory": "id"})
    fixes = cl.read(fixes.sample(frac=0.9, random_state=random), max_speed=None)
    return cl.resample(fixes, "1h")


def travellers(random):
    start, velocity = random.uniform(0, 2000, (2, 40, 1)), random.normal(0, 10, (2, 40, 1))
    x, y = start + velocity * np.arange(-50, 50)
    return make_dataset(range(40), range(100), {"x": x, "y": y})


def herds(random, sizes):
    """Herds that share a range and ignore each other. Each member keeps within about 40 m."""
    centres = roaming(random)[:, np.repeat(np.arange(len(sizes)), sizes)]
    return study(centres + random.normal(0, 40, centres.shape))


def shared_third(random):
    """The first two never seek each other, but the third walks with each on some days."""
    points = roaming(random)
    with_first = random.random(N_DAYS)[DAYS] < 0.5
    points[:, 2] = np.where(with_first, points[:, 0], points[:, 1]) + 10
    return study(points)


def own_ranges(random):
    """Each animal keeps to its own part of the range, so some pairs overlap far more."""
    return study(roaming(random) / 2 + random.normal(0, RANGE / 2, (2, N_ANIMALS, 1)))


def in_clusters(ds):
    """One pooled number: the share of all positions that are in a cluster."""
    ids = ds["cluster"].values
    return (ids >= 0).sum() / (ids >= -1).sum()


def fissions(ds):
    events = ds.clusters.fission_fusion()
    return ((events["kind"] == "fission") & ~events["censored"]).sum()


class Scene(NamedTuple):
    make: Callable
    options: dict | None = None
    # For a pair (a, b): whether the two ignore each other. If not all do, nothing is pooled.
    are_strangers: Callable | None = None
    pooled: Callable = in_clusters


FIVE_DAYS = DAYS % 20 == 0
SCENES = {
    "always tracked, in a range that stays put": Scene(lambda r: study(roaming(r))),
    "a herd of ten and a stranger": Scene(lambda r: herds(r, [10, 1]), None, lambda a, b: b == 10),
    "two herds of five": Scene(lambda r: herds(r, [5, 5]), None, lambda a, b: a < 5 <= b),
    "a shared third": Scene(shared_third, None, lambda a, b: (a, b) == (0, 1)),
    "each has a range of its own": Scene(own_ranges),
    "the range moves 2 km": Scene(lambda r: study(drifting(roaming(r)))),
    "the same, max_shift=20D": Scene(lambda r: study(drifting(roaming(r))), {"max_shift": "20D"}),
    "collars on one day in three": Scene(lambda r: study(roaming(r), DAYS % 3 == 0)),
    "collars out on 20% of days": Scene(lambda r: study(roaming(r), spells(r, 24, 0.2))),
    "collars out in 20% of 6-hour spells": Scene(lambda r: study(roaming(r), spells(r, 6, 0.2))),
    "weekdays only": Scene(lambda r: study(roaming(r), DAYS % 7 < 5)),
    "five days, max_shift=90D": Scene(lambda r: study(roaming(r), FIVE_DAYS), {"max_shift": "90D"}),
    "staggered deployments": Scene(lambda r: study(roaming(r), deployments(r))),
    "a waterhole at noon": Scene(lambda r: study(waterhole(roaming(r)))),
    "positions correlated over a week": Scene(lambda r: study(roaming(r, 168))),
    "a tenth of the fixes lost and guessed": Scene(thinned),
    "40 travellers on straight lines; fissions": Scene(travellers, pooled=fissions),
}


def studies(make, n_studies):
    for seed in range(n_studies):
        yield seed, make(np.random.default_rng(seed)).clusters.detect(EPS, min_cluster=2).clusters


def rejected(tables):
    return [
        f"{share:.1%}"
        for share in (pd.concat(tables)[["p_greater", "p_less"]].dropna() <= 0.05).mean()
    ]


def errors(n_studies, n_draws, only):
    print(f"p <= 0.05 in {n_studies} studies of {n_draws} draws")
    print("| the data | pairs: above | below | pooled: above | below |")
    for name, scene in SCENES.items():
        if only not in name:
            continue
        pairs, pooled = [], []
        for seed, clusters in studies(scene.make, n_studies):
            options = {"n": n_draws, "seed": seed, **(scene.options or {})}
            table = clusters.null_test("share", **options)
            if scene.are_strangers:
                table = table[[scene.are_strangers(a, b) for a, b in table.index]]
            else:
                pooled.append(clusters.null_test(scene.pooled, **options))
            pairs.append(table)
        cells = rejected(pairs) + (rejected(pooled) if pooled else ["", ""])
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


def traits(n_studies, n_draws):
    """Four herds of four. The sexes are dealt at random, or each herd is mostly of one sex."""

    def same_less_mixed(ds):
        pairs, sex = ds.clusters.association(all_pairs=True), ds["sex"].values
        is_same = sex[pairs["a"]] == sex[pairs["b"]]
        return pairs["share"][is_same].mean() - pairs["share"][~is_same].mean()

    for name, chance in ("sex plays no part", 0.5), ("nine in ten have their herd's sex", 0.9):

        def make(random, chance=chance):
            sex = (np.arange(16) < 8) == (random.random(16) < chance)
            ds = herds(random, [4] * 4).isel(time=slice(24 * 14))
            return ds.assign_coords(sex=("trajectory", sex))

        tables = [
            clusters.null_test(same_less_mixed, n_draws, shuffle="sex", seed=seed)
            for seed, clusters in studies(make, n_studies)
        ]
        print(f"{name}: p_greater <= 0.05 in {rejected(tables)[0]} of {n_studies} studies")


def friends(n_studies, n_draws):
    """Three pairs are together on a tenth of the days, in the moving range, with outages."""

    def make(random):
        points = drifting(waterhole(roaming(random)))
        for a, b in FRIENDS:
            days = np.isin(DAYS, random.choice(N_DAYS, N_DAYS // 10, replace=False))
            points[:, b, days] = points[:, a, days] + random.normal(0, 10, (2, days.sum()))
        return study(points, spells(random, 6, 0.2))

    table = pd.concat(c.null_test("share", n_draws, seed=s) for s, c in studies(make, n_studies))
    planted, found = table.index.isin(FRIENDS), table["q_greater"] <= 0.05
    print(
        f"q <= 0.05 for {found[planted].sum()} of {planted.sum()} friends, whose largest p is "
        f"{table['p_greater'][planted].max():.3f}, and for {found[~planted].sum()} of "
        f"{(~planted).sum()} other pairs"
    )


def cost(path, n_draws):
    """A draw on the caribou, against one plain run of the same steps and measure."""

    def sri(ds):
        return ds.clusters.association(all_pairs=True).set_index(["a", "b"])["sri"]

    def steps(window):
        ds = positions.clusters.detect(200, min_cluster=2)
        return ds.clusters.smooth(window) if window else ds

    positions = cl.resample(cl.read(path), "2h")
    for window, measure in product((0, 2), ("sri", sri)):
        test = partial(steps(window).clusters.null_test, measure)
        test(20)  # Loads the compiled code.
        plain = seconds(lambda window=window: sri(steps(window)), 100)
        taken = seconds(partial(test, n_draws), 2) / n_draws
        how = "a function" if callable(measure) else "pairs"
        print(
            f"{how}, window {window}: {taken * 1000:.1f} ms a draw, {taken / plain:.2f} plain runs"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["errors", "traits", "friends", "cost"])
    parser.add_argument("path", nargs="?")
    parser.add_argument("--studies", type=int)
    parser.add_argument("--draws", type=int)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "There are too few shifts")
    if options.part == "errors":
        errors(options.studies or 200, options.draws or 19, options.only)
    elif options.part == "traits":
        traits(options.studies or 200, options.draws or 19)
    elif options.part == "friends":
        friends(options.studies or 3, options.draws or 999)
    else:
        cost(options.path, options.draws or 199)


if __name__ == "__main__":
    main()
