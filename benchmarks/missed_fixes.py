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


def errors(ds, whole):
    """Over the positions that lost the fix nearest to them."""
    ds = ds.reindex_like(whole)
    lost = (ds["time_to_fix"] > whole["time_to_fix"]).values
    one, other = (np.column_stack([d[a].values[lost] for a in axes_of(d)]) for d in (ds, whole))
    off = distance(one, other, is_geographic(ds))
    return {"median error": np.median(off), "mean error": off.mean()}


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
                error = errors(ds, whole)
                for eps in radii:
                    ratios = dict(story(ds, eps) / truth[eps])
                    rows.append({"scene": name, "eps": eps, "method": method} | ratios | error)
    means = pd.DataFrame(rows).groupby(["scene", "eps", "method"], sort=False).mean()
    print("Fissions, summed share and mean life as ratios to the whole file's; errors in metres.")
    print(means.unstack(sort=False).round(3).to_string())


def independent_animals():
    """Guiding must invent no company among animals that only share a range."""
    for memory in 0.9, 0.5, 0:  # The correlation of each position with the one before.
        n_contacts = np.zeros(2)
        for seed in range(10):
            random, places = np.random.default_rng(seed), np.zeros((1080, 8, 2))
            for tick in range(len(places)):
                kick = random.normal(0, 400 * np.sqrt(1 - memory**2 * bool(tick)), (8, 2))
                places[tick] = memory * places[tick - 1] + kick
            time, animal = np.indices(places.shape[:2]).reshape(2, -1)
            table = pd.DataFrame(places.reshape(-1, 2), columns=["x", "y"])
            fixes = table.assign(id=animal, time=time).sample(frac=0.9, random_state=seed)
            for place, method in enumerate(("guided", "linear")):
                found = cl.resample(fixes, 1, method=method).clusters.detect(100, min_cluster=2)
                n_contacts[place] += int((found["cluster"] >= 0).sum())
        ratio = n_contacts[0] / n_contacts[1]
        print(f"Independent, correlation {memory}: {ratio:.3f} of linear's positions in company.")


if __name__ == "__main__":
    main(*sys.argv[1:])
    independent_animals()
