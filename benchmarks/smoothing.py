"""How well smoothing recovers planted events from noisy positions, and how its cost grows.

Run: python benchmarks/smoothing.py
"""

import argparse
from collections import defaultdict

import numpy as np
import pandas as pd
from measure import seconds
from scipy.sparse import coo_array
from scipy.sparse.csgraph import maximum_bipartite_matching

import clustlife_nb as cl

KINDS = {"START": "births", "END": "deaths", "MERGE": "merges", "SPLIT": "splits"}
NOISE, DROPOUT = 0.25, 0.02  # As shares of eps, and of the positions.
WINDOW = 5


def noisy_scene(n_trajectories, n_ticks, seed):
    eps = cl.datasets.simulate(1, 1).suggested_eps
    ds = cl.datasets.simulate(
        n_trajectories, n_ticks, seed=seed, noise=NOISE * eps, dropout=DROPOUT
    )
    return ds.clusters.detect(eps)


def n_recovered(planted, found, window):
    """Pair events one to one: within the window, and sharing over half of their joint members."""
    found_with = defaultdict(list)
    for j, event in enumerate(found.itertuples()):
        for member in event.members:
            found_with[member].append((j, event))
    pairs = {
        (i, j)
        for i, truth in enumerate(planted.itertuples())
        for member in truth.members
        for j, event in found_with[member]
        if abs(event.time - truth.time) <= window
        and 2 * len({*event.members} & {*truth.members}) > len({*event.members, *truth.members})
    }
    ends = np.array(list(pairs), np.int32).reshape(-1, 2).T
    graph = coo_array((np.ones(len(pairs)), ends), shape=(len(planted), len(found)))
    return int((maximum_bipartite_matching(graph.tocsr()) >= 0).sum())


def tally(ds, window):
    """Count the events of each kind. Those found include the censored ones."""
    planted, found = cl.datasets.planted_events(ds), ds.clusters.relate()
    counts = {}
    for relation, kind in KINDS.items():
        truth, guess = (events[events["relation"] == relation] for events in (planted, found))
        counts[kind] = len(truth), len(guess), n_recovered(truth, guess, window)
    counts = pd.DataFrame(counts, index=["planted", "found", "recovered"]).T
    counts.loc["all"] = counts.sum()
    return counts


def f1(counts):
    return 2 * counts["recovered"] / (counts["planted"] + counts["found"])


def cost(ds, window):
    return seconds(lambda: ds.clusters.smooth(window), repeats=2)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    # The filter was designed on seeds 0 to 2.
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103, 104, 105])
    parser.add_argument("--window", type=int, default=WINDOW)
    args = parser.parse_args()

    scenes = [noisy_scene(500, 500, seed) for seed in args.seeds]
    raw = sum(tally(ds, args.window) for ds in scenes)
    each = [tally(ds.clusters.smooth(args.window), args.window) for ds in scenes]
    smoothed = sum(each)
    table = {
        "planted": raw["planted"],
        "found raw": raw["found"],
        "F1 raw": f1(raw),
        "found smoothed": smoothed["found"],
        "F1 smoothed": f1(smoothed),
    }
    print(f"Window {args.window}, seeds {args.seeds}\n{pd.DataFrame(table).round(3)}")
    print(f"Lowest F1 of a seed, smoothed: {min(f1(counts)['all'] for counts in each):.3f}")

    small = noisy_scene(250, 250, 0)
    base = cost(small, args.window)
    for label, ds, window in [
        ("trajectories", noisy_scene(2000, 250, 0), args.window),
        ("ticks", noisy_scene(250, 2000, 0), args.window),
        ("window", small, 8 * args.window),
    ]:
        print(f"8 times the {label}: {cost(ds, window) / base:.1f} times as long")

    if f1(raw)["all"] >= 0.5 or f1(smoothed).min() < 0.95:
        raise SystemExit("Missed the target: F1 below 0.5 raw, and 0.95 for each kind smoothed.")


if __name__ == "__main__":
    main()
