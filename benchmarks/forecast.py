"""The skill of forecast() on real data, and what it costs.

Run: python benchmarks/forecast.py skill|cost FOLDER
     python benchmarks/forecast.py errors
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from measure import seconds

import clustlife_nb as cl

TDRIVE = "taxis/tdrive-2008-02-04.parquet"
BUS_DAYS = "2017-03-21", "2016-03-22", "2016-12-16", "2017-03-16"
# For each file: the step, eps, min_cluster and the horizon in ticks.
SCENES = {
    **{f"buses/austin-{day}.csv.gz": ("1min", 200, 2, 5) for day in BUS_DAYS},
    TDRIVE: ("5min", 50, 3, 3),
    "animals/caribou.csv": ("2h", 200, 2, 3),
    "animals/baboons.csv.gz": ("10s", 10, 3, 3),
}


def clustered(folder, name):
    step, eps, min_cluster, _ = SCENES[name]
    ds = cl.resample(cl.read(folder / name), step, max_gap="15min" if name == TDRIVE else None)
    return ds.clusters.detect(eps, min_cluster=min_cluster)


def bunches(folder, name):
    """Moving buses with one sign, as the manual defines a bunch."""
    ds = cl.resample(cl.read(folder / name, keep="trip_headsign"), "1min").clusters.motion(50)
    return ds.clusters.detect(200, min_cluster=2, by="trip_headsign", where="moving", min_contact=3)


def scores(table):
    skill = table.attrs
    return (
        f"{table.dropna().shape[0]:,} cases | AUC {skill['auc']:.2f} / {skill['baseline_auc']:.2f}"
        f" | {'skill' if skill['has_skill'] else 'no skill'}"
    )


def skill(folder):
    print("The end of a cluster: the forecast / age alone")
    for name, (*_, horizon) in SCENES.items():
        print(f"{name}: {scores(clustered(folder, name).clusters.forecast(horizon))}", flush=True)
        if name.startswith("buses"):
            print(f"  its bunches: {scores(bunches(folder, name).clusters.forecast(horizon))}")


def errors(n_studies=20):
    """Ten pairs that part with the same hazard at every fix, so that nothing can foretell it."""
    scenes = {"15% of the fixes missed": (0.15, 0), "fixes 0.3 of a step late": (0, 0.3)}
    for name, (missed, late) in scenes.items():
        found = []
        for random in map(np.random.default_rng, range(n_studies)):
            apart = np.zeros((10, 600), bool)
            for tick in range(1, 600):
                apart[:, tick] = random.random(10) < np.where(apart[:, tick - 1], 0.5, 0.05)
            x = 1e4 * np.arange(10)[:, None, None] + np.stack([0 * apart, 100 * apart], axis=1)
            table = pd.DataFrame({"id": np.arange(20).repeat(600), "x": x.ravel(), "y": 0.0})
            table[["x", "y"]] += random.normal(0, 2, (len(table), 2))
            table["time"] = np.tile(np.arange(600) + late, 20)
            fixes = cl.read(table.sample(frac=1 - missed, random_state=random))
            ds = cl.resample(fixes, 1, origin=0).clusters.detect(50, min_cluster=2)
            found.append(ds.clusters.forecast(3).attrs["has_skill"])
        print(f"{name}: skill is claimed in {sum(found)} of {n_studies} studies", flush=True)


def cost(folder):
    ds = clustered(folder, TDRIVE)
    plain = seconds(lambda: ds.clusters.detect(50).clusters.relate())
    taken = seconds(lambda: ds.clusters.forecast(3), 2)
    print(f"forecast takes {taken / plain:.1f} times detect plus relate ({plain:.2f} s)")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["skill", "errors", "cost"])
    parser.add_argument("folder", nargs="?", type=Path, help="the folder of real trajectories")
    options = parser.parse_args()
    if options.part == "errors":
        errors()
    else:
        {"skill": skill, "cost": cost}[options.part](options.folder)


if __name__ == "__main__":
    main()
