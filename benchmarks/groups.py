"""How well clusters match the groups that people labelled among filmed pedestrians.

Run: python benchmarks/groups.py FOLDER [--search]

FOLDER holds eth/, zara01/ and zara02/, each with obsmat.txt and groups.txt, as OpenTraj gives
them. The tracks and labels are by Pellegrini et al. (2009) and Lerner et al. (2007).
"""

import argparse
from itertools import pairwise, product
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import clustlife_nb as cl

STEPS = {"eth": 6, "zara01": 10, "zara02": 10}  # The frames from one sample to the next.
SECONDS = 0.4  # From one sample to the next, in every scene.
SETTINGS = {
    "distance alone": {"eps": 1.25},
    "chosen": {"eps": 1.5, "min_contact": 15},
    "for short tracks": {"eps": 1.5, "min_contact": 5, "max_relative_speed": 0.5},
}
CHOICES = {
    "eps": [1.0, 1.25, 1.5, 1.75, 2.0],
    "min_contact": [5, 8, 10, 12, 15, 20],
    "max_relative_speed": [0.5, 0.75, 1.0, None],
}


def scene(folder, step):
    """The tracks, timed in seconds, and each person's labelled group."""
    ds = cl.resample(cl.read(folder / "obsmat.txt", format="eth"), step)
    ds = ds.assign_coords(time=SECONDS * np.arange(ds.sizes["time"]))
    people = nx.empty_graph(ds["trajectory"].values.tolist())
    for line in (folder / "groups.txt").read_text().splitlines():
        people.add_edges_from(pairwise(map(int, line.split())))  # Lines that share one are joined.
    group = {who: k for k, part in enumerate(nx.connected_components(people)) for who in part}
    return ds, ds.indexes["trajectory"].map(group).to_numpy()


def scores(ds, labelled, settings):
    """Pair F1 and Group-MITRE F1, pooled over the ticks."""
    ids = ds.clusters.detect(min_cluster=2, **settings)["cluster"].values
    who, tick = np.nonzero(ids != -2)
    found = np.where(ids[who, tick] >= 0, ids[who, tick], -1 - who)  # A loner is a group of one.
    rows = pd.DataFrame({"tick": tick, "true": labelled[who], "found": found})
    sizes = [rows.groupby(["tick", *by])["tick"] for by in (["true"], ["found"], ["true", "found"])]
    true, found, both = (size.size() for size in sizes)
    pairs = [(n * (n - 1)).sum() for n in (true, found, both)]
    # MITRE counts the links of a spanning tree. Group-MITRE also links each loner to itself.
    both_alone = ((sizes[0].transform("size") == 1) & (sizes[1].transform("size") == 1)).sum()
    links = [(n - 1).clip(lower=1).sum() for n in (true, found)]
    return {
        "pair F1": 2 * pairs[2] / (pairs[0] + pairs[1]),
        "Group-MITRE F1": 2 * ((both - 1).sum() + both_alone) / sum(links),
    }


def search(scenes):
    """Choose on all scenes, and on two of them for the third, which shows what tuning is worth."""
    tried = [dict(zip(CHOICES, values, strict=True)) for values in product(*CHOICES.values())]
    f1 = pd.DataFrame(
        [{name: scores(*each, one)["pair F1"] for name, each in scenes.items()} for one in tried]
    )
    table = pd.DataFrame(tried).join(f1).assign(mean=f1.mean(axis=1))
    print(table.nlargest(10, "mean").round(3).to_string(index=False))
    for name in scenes:
        best = f1.drop(columns=name).mean(axis=1).idxmax()
        print(f"{name}, by the others' best {tried[best]}: {f1.loc[best, name]:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--search", action="store_true", help="try every one of the choices")
    arguments = parser.parse_args()
    scenes = {name: scene(arguments.folder / name, step) for name, step in STEPS.items()}
    for title, settings in SETTINGS.items():
        table = pd.DataFrame({name: scores(*each, settings) for name, each in scenes.items()})
        print(f"{title}: {settings}", table.assign(mean=table.mean(axis=1)).round(3), "", sep="\n")
    if arguments.search:
        search(scenes)


if __name__ == "__main__":
    main()
