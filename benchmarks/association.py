"""How well association() recovers the groups that people labelled among filmed pedestrians.

Run: python benchmarks/association.py FOLDER

FOLDER holds eth/, zara01/ and zara02/, each with obsmat.txt and groups.txt, as OpenTraj gives
them. The tracks and labels are by Pellegrini et al. (2009) and Lerner et al. (2007).
"""

import argparse
from itertools import combinations
from pathlib import Path

import pandas as pd

import clustlife_nb as cl

STEPS = {"eth": 6, "zara01": 10, "zara02": 10}  # The frames from one sample to the next.
EPS, MIN_CLUSTER, LEAST = 1.25, 2, 0.5
INDICES = "share", "hwi", "sri"


def labelled_pairs(path):
    groups = (sorted(set(map(int, line.split()))) for line in path.read_text().splitlines())
    return {pair for group in groups for pair in combinations(group, 2)}


def tally(ds, truth, eps, index, least):
    pairs = ds.clusters.detect(eps, min_cluster=MIN_CLUSTER).clusters.association()
    pairs = pairs[pairs[index] >= least]
    found = set(zip(pairs["a"], pairs["b"], strict=True))
    return {"labelled": len(truth), "found": len(found), "right": len(found & truth)}


def scores(scenes, eps, index, least):
    table = pd.DataFrame(
        {name: tally(*scene, eps, index, least) for name, scene in scenes.items()}
    ).T
    table.loc["all"] = table.sum()
    return table.eval("precision = right / found\nrecall = right / labelled").assign(
        F1=2 * table["right"] / (table["found"] + table["labelled"])
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    scenes = {
        name: (
            cl.resample(cl.read(folder / name / "obsmat.txt", format="eth"), step),
            labelled_pairs(folder / name / "groups.txt"),
        )
        for name, step in STEPS.items()
    }
    for index in INDICES:
        print(f"\neps {EPS} m, min_cluster {MIN_CLUSTER}, {index} at least {LEAST}")
        print(scores(scenes, EPS, index, LEAST).round(2))
        print(f"F1 over all scenes at other settings: rows are eps, columns the least {index}")
        others = {
            least: {e: scores(scenes, e, index, least).loc["all", "F1"] for e in (1, 1.25, 1.5)}
            for least in (0.3, 0.4, 0.5, 0.7, 0.9)
        }
        print(pd.DataFrame(others).round(2))


if __name__ == "__main__":
    main()
