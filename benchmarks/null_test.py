"""How often null_test() is wrong on simulated animals, and what a test costs.

Run: python benchmarks/null_test.py errors [--studies 200] [--draws 19] [--only WORD]
     python benchmarks/null_test.py friends [--studies 3] [--draws 999]
     python benchmarks/null_test.py cost CARIBOU_CSV [--draws 999]
"""

import argparse
import warnings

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


def thinned(random, method):
    fixes = study(roaming(random)).to_dataframe().reset_index().rename(columns={"trajectory": "id"})
    fixes = cl.read(fixes.sample(frac=0.9, random_state=random), max_speed=None)
    return cl.resample(fixes, "1h", method=method)


def travellers(random):
    start, velocity = random.uniform(0, 2000, (2, 40, 1)), random.normal(0, 10, (2, 40, 1))
    x, y = start + velocity * np.arange(-50, 50)
    return make_dataset(range(40), range(100), {"x": x, "y": y})


def shares(ds):
    """Each pair's share, and the share of all positions that are in a cluster."""
    ids = ds["cluster"].values
    pairs = ds.clusters.association(all_pairs=True)["share"]
    return dict(enumerate(pairs)) | {"pooled": (ids >= 0).sum() / (ids >= -1).sum()}


def fissions(ds):
    events = ds.clusters.fission_fusion()
    return shares(ds) | {"pooled": ((events["kind"] == "fission") & ~events["censored"]).sum()}


FIVE_DAYS = DAYS % 20 == 0
# For each case: a study of independent animals, and what the test is given.
CASES = {
    "always tracked, in a range that stays put": (lambda r: study(roaming(r)), {}),
    "the range moves 2 km": (lambda r: study(drifting(roaming(r))), {}),
    "the same, max_shift=20D": (lambda r: study(drifting(roaming(r))), {"max_shift": "20D"}),
    "collars on one day in three": (lambda r: study(roaming(r), DAYS % 3 == 0), {}),
    "collars out on 20% of days": (lambda r: study(roaming(r), spells(r, 24, 0.2)), {}),
    "collars out in 20% of 6-hour spells": (lambda r: study(roaming(r), spells(r, 6, 0.2)), {}),
    "weekdays only": (lambda r: study(roaming(r), DAYS % 7 < 5), {}),
    "five separate days": (lambda r: study(roaming(r), FIVE_DAYS), {}),
    "five days, max_shift=90D": (lambda r: study(roaming(r), FIVE_DAYS), {"max_shift": "90D"}),
    "five days in the moving range, max_shift=90D": (
        lambda r: study(drifting(roaming(r)), FIVE_DAYS),
        {"max_shift": "90D"},
    ),
    "staggered deployments": (lambda r: study(roaming(r), deployments(r)), {}),
    "a waterhole at noon": (lambda r: study(waterhole(roaming(r))), {}),
    "positions correlated over a week": (lambda r: study(roaming(r, 168)), {}),
    "46 hours, with the waterhole": (lambda r: study(waterhole(roaming(r))[..., :46]), {}),
    "46 hours, period=1D": (lambda r: study(waterhole(roaming(r))[..., :46]), {"period": "1D"}),
    "a tenth of the fixes lost, linear": (lambda r: thinned(r, "linear"), {}),
    "a tenth of the fixes lost, guided": (lambda r: thinned(r, "guided"), {}),
    "40 travellers on straight lines; fissions": (travellers, {"measure": fissions}),
}


def tests(make, n_studies, **options):
    for seed in range(n_studies):
        ds = make(np.random.default_rng(seed)).clusters.detect(EPS, min_cluster=2)
        yield ds.clusters.null_test(**{"measure": shares, "seed": seed} | options)


def errors(n_studies, n_draws, only):
    print(f"p <= 0.05 in {n_studies} studies of {n_draws} draws")
    print("| the data | pairs: above | below | pooled: above | below |")
    for name, (make, options) in CASES.items():
        if only not in name:
            continue
        try:
            p = pd.concat(tests(make, n_studies, n=n_draws, **options))[["p_greater", "p_less"]]
        except ValueError as error:
            print(f"| {name} | asks: {error} |")
            continue
        rejected = p.dropna() <= 0.05
        found = *rejected.drop("pooled").mean(), *rejected.loc[["pooled"]].mean()
        print(f"| {name} |", " | ".join(f"{share:.1%}" for share in found), "|", flush=True)


def friends(n_studies, n_draws):
    """Three pairs are together on a tenth of the days, in the moving range, with outages."""

    def make(random):
        points = drifting(waterhole(roaming(random)))
        for a, b in FRIENDS:
            days = np.isin(DAYS, random.choice(N_DAYS, N_DAYS // 10, replace=False))
            points[:, b, days] = points[:, a, days] + random.normal(0, 10, (2, days.sum()))
        return study(points, spells(random, 6, 0.2))

    table = pd.concat(tests(make, n_studies, n=n_draws, measure="share"))
    planted, found = table.index.isin(FRIENDS), table["q_greater"] <= 0.05
    print(
        f"q <= 0.05 for {found[planted].sum()} of {planted.sum()} friends, whose largest p is "
        f"{table['p_greater'][planted].max():.3f}, and for {found[~planted].sum()} of "
        f"{(~planted).sum()} other pairs"
    )


def cost(path, n_draws):
    """A test of the smoothed caribou, against one plain run. It also runs on version 0.2.0."""

    def sri(ds):
        return ds.clusters.association(all_pairs=True).set_index(["a", "b"])["sri"]

    def steps(ds):
        return ds.clusters.detect(200, min_cluster=2).clusters.smooth(2)

    positions = cl.resample(cl.read(path), "2h")
    ds = steps(positions)
    ds.clusters.null_test(sri, 30)  # Loads the compiled code.
    plain = seconds(lambda: sri(steps(positions)))
    for measure in sri, "sri":
        try:
            taken = seconds(lambda measure=measure: ds.clusters.null_test(measure, n_draws), 1)
        except ValueError:  # Version 0.2.0 takes only functions.
            continue
        how = "a function" if callable(measure) else "a name"
        print(f"{n_draws} draws, {how}: {taken:.1f} s; {taken / n_draws / plain:.2f} runs a draw")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["errors", "friends", "cost"])
    parser.add_argument("path", nargs="?")
    parser.add_argument("--studies", type=int)
    parser.add_argument("--draws", type=int)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "There are too few shifts")
    if options.part == "errors":
        errors(options.studies or 200, options.draws or 19, options.only)
    elif options.part == "friends":
        friends(options.studies or 3, options.draws or 999)
    else:
        cost(options.path, options.draws or 999)


if __name__ == "__main__":
    main()
