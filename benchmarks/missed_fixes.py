"""Drop rows from real files, run the default steps, and compare with the whole file.

Usage: python benchmarks/missed_fixes.py FOLDER_OF_REAL_DATA [SHARE_DROPPED]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import clustlife_nb as cl
from clustlife_nb.core.geometry import distance
from clustlife_nb.datamodel.schema import axes_of, is_geographic

SEEDS = range(5)
SCENES = [
    ("caribou", "animals/caribou.csv", "2h", [50, 200, 400]),
    ("baboons", "animals/baboons.csv.gz", "10s", [10]),
    ("goats", "animals/goats", "5s", [10]),
    ("buses", "buses/austin-2017-03-21.csv.gz", "1min", [200]),
    ("ships", "ships/suez.csv", "30min", [1500]),
]


def story(ds, eps):
    found = ds.clusters.detect(eps, min_cluster=2).clusters
    return pd.Series(
        {
            "fissions": len(found.fission_fusion().query("kind == 'fission' and not censored")),
            "share": found.association()["share"].sum(),
            "life": found.lifetimes()["duration"].mean().total_seconds(),
        }
    )


def median_error(ds, whole):
    """Over the positions that lost the fix nearest to them."""
    ds = ds.reindex_like(whole)
    lost = (ds["time_to_fix"] > whole["time_to_fix"]).values
    one, other = (np.column_stack([d[a].values[lost] for a in axes_of(d)]) for d in (ds, whole))
    return np.median(distance(one, other, is_geographic(ds)))


def main(folder, dropped=0.1):
    rows = []
    for name, path, step, radii in SCENES:
        fixes = cl.read(Path(folder) / path)
        for method in "linear", "guided":
            whole = cl.resample(fixes, step, method=method)
            truth = {eps: story(whole, eps) for eps in radii}
            for seed in SEEDS:
                some = fixes.sample(frac=1 - float(dropped), random_state=seed)
                ds = cl.resample(some, step, method=method)
                error = {"error": median_error(ds, whole)}
                for eps in radii:
                    ratios = dict(story(ds, eps) / truth[eps])
                    rows.append({"scene": name, "eps": eps, "method": method} | ratios | error)
    means = pd.DataFrame(rows).groupby(["scene", "eps", "method"], sort=False).mean()
    print("Fissions, summed share and mean life as ratios to the whole file's; error in metres.")
    print(means.unstack(sort=False).round(3).to_string())


def independent_animals():
    """Guiding must invent no company among animals that only share a range."""
    rows = []
    for seed in range(20):
        random, places = np.random.default_rng(seed), np.zeros((1080, 8, 2))
        for tick in range(1, len(places)):
            places[tick] = 0.9 * places[tick - 1] + random.normal(0, 150, (8, 2))
        time, animal = np.indices(places.shape[:2]).reshape(2, -1)
        table = pd.DataFrame(places.reshape(-1, 2), columns=["x", "y"]).assign(id=animal, time=time)
        fixes = cl.read(table.sample(frac=0.9, random_state=seed))
        guided, linear = (cl.resample(fixes, 1, method=m) for m in ("guided", "linear"))
        rows.append(guided["x"].equals(linear["x"]))
    print(f"Independent animals: guided equals linear in {sum(rows)} of {len(rows)} data sets.")


if __name__ == "__main__":
    main(*sys.argv[1:])
    independent_animals()
