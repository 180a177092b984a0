"""The skill of forecast() on real data, scored as if live, and what it costs.

Run: python benchmarks/forecast.py skill|jams|cost FOLDER
"""

import argparse
from pathlib import Path
from unittest import mock

from measure import seconds

import clustlife_nb as cl
from clustlife_nb.inference import predictors
from clustlife_nb.inference.forecast import skill_of

TDRIVE = "taxis/tdrive-2008-02-04.parquet"
BUS_DAYS = "2017-03-21", "2016-03-22", "2016-12-16", "2017-03-16"
# For each file: the step, eps, min_cluster and the horizon in ticks.
SCENES = {
    **{f"buses/austin-{day}.csv.gz": ("1min", 200, 2, 5) for day in BUS_DAYS},
    TDRIVE: ("5min", 50, 3, 3),
    "animals/caribou.csv": ("2h", 200, 2, 3),
    "animals/baboons.csv.gz": ("10s", 10, 3, 3),
}


def live(folder, name):
    step, eps, min_cluster, _ = SCENES[name]
    max_gap = "15min" if name == TDRIVE else None
    ds = cl.resample(cl.read(folder / name), step, method="previous", max_gap=max_gap)
    return ds.clusters.detect(eps, min_cluster=min_cluster)


def scores(table):
    skill = skill_of(table)
    return (
        f"AUC {skill.auc:.3f} / {skill.baseline_auc:.3f}, Brier {skill.brier:.4f} / "
        f"{skill.baseline_brier:.4f}{'' if skill.has_skill else ', no skill'}"
    )


def skill(folder):
    print("The forecast / age alone: over all rows | over the last 40% of them")
    for name, (*_, horizon) in SCENES.items():
        table = live(folder, name).clusters.forecast(horizon)
        print(f"{name}: {scores(table)} | {scores(table[len(table) * 3 // 5 :])}", flush=True)


def jams(folder):
    """Whether it helps to know who is near a cluster, and who approaches it."""
    ds, near = live(folder, TDRIVE), predictors.near
    episodes = ds.clusters.congestion(min_members=8, max_speed=1, min_duration="15min")
    is_small = ds.clusters.snapshots()["n_members"] < 8  # So not yet in a jam.
    known = {
        "who is near, and who approaches": near,
        "only who is near": lambda *given: near(*given).assign(trend="steady"),
        "neither": lambda *given: near(*given)[:0],
    }
    for name, function in known.items():
        with mock.patch.object(predictors, "near", function):
            table = ds.clusters.forecast(3, episodes)
        new = table[is_small]
        print(f"{name}: {scores(table)} | small clusters: {scores(new)}", flush=True)
    print(f"{len(episodes):,} jams; {new['happened'].mean():.1%} of the small clusters enter one")


def cost(folder):
    ds = live(folder, TDRIVE)
    plain = seconds(lambda: ds.clusters.detect(50).clusters.relate())
    taken = seconds(lambda: ds.clusters.forecast(3), 2)
    print(f"forecast takes {taken / plain:.1f} times detect plus relate ({plain:.2f} s)")


def main():
    parts = {"skill": skill, "jams": jams, "cost": cost}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path, help="the folder of real trajectories")
    options = parser.parse_args()
    parts[options.part](options.folder)


if __name__ == "__main__":
    main()
