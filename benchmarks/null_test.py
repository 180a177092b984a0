"""How often null_test() is wrong on simulated herds, and what a draw costs.

Run: python benchmarks/null_test.py errors [--herds 10] [--draws 199]
     NUMBA_NUM_THREADS=1 python benchmarks/null_test.py cost
     python benchmarks/null_test.py cores
"""

import argparse
import time

import joblib
import pandas as pd
from measure import peak_bytes, seconds

import clustlife_nb as cl
from clustlife_nb.datasets.herd import FRIENDS, herd

# For each case: the herd's settings, and the test's.
CASES = {
    "independent, no waterhole": ({"meeting": 0, "waterhole": False}, {}),
    "independent, no waterhole, period=False": (
        {"meeting": 0, "waterhole": False},
        {"period": False},
    ),
    "independent, waterhole": ({"meeting": 0}, {}),
    "independent, waterhole, max_shift=20D": ({"meeting": 0}, {"max_shift": "20D"}),
    "independent, waterhole, period=False": ({"meeting": 0}, {"period": False}),
    "friends": ({}, {}),
    "friends that meet a tenth as often": ({"meeting": 0.01}, {}),
}


def sri(ds):
    return ds.clusters.association(all_pairs=True).set_index(["a", "b"])["sri"]


def steps(ds):
    return ds.clusters.detect(50, min_cluster=2)


def errors(n_herds, n_draws):
    print(f"The share of pairs with p_greater <= 0.05: {n_herds} herds, {n_draws} draws each")
    for name, (scene, options) in CASES.items():
        herds = (steps(herd(seed=seed, **scene)) for seed in range(n_herds))
        tests = [
            ds.clusters.null_test(sri, n_draws, seed=i, **options) for i, ds in enumerate(herds)
        ]
        found = pd.concat(tests)["p_greater"] <= 0.05
        planted = found.index.isin(FRIENDS) & name.startswith("friends")
        friends = f", of the friends {found[planted].mean():.1%}" if planted.any() else ""
        print(f"{name}: {found[~planted].mean():.1%}{friends}", flush=True)


def cost(n_trajectories):
    """On one thread, a further draw against a plain run of the same steps and measure."""

    def measure(ds):
        return len(ds.clusters.lifetimes())

    large = cl.datasets.simulate(n_trajectories, 500, noise=10, dropout=0.01)
    for name, (ds, run, measured, n) in {
        "herd, sri": (herd(), steps, sri, 40),
        "simulated, lifetimes": (large, steps, measure, 4),
        "simulated, smoothed, lifetimes": (
            large,
            lambda ds: steps(ds).clusters.smooth(2),
            measure,
            2,
        ),
    }.items():
        test = run(ds).clusters.null_test
        # Shifted data has other clusters, so the plain run is of shifted data too.
        drawn = []
        test(lambda draw, drawn=drawn: drawn.append(draw) or 0, 1)
        shifted = drawn[-1][["x", "y"]].reset_coords(drop=True)
        plain = seconds(lambda ds=shifted, run=run, measured=measured: measured(run(ds)))
        one, more = (
            seconds(lambda k=k, test=test, measured=measured: test(measured, k), 3)
            for k in (1, n + 1)
        )
        few, many = (peak_bytes(lambda k=k, test=test, m=measured: test(m, k)) for k in (2, 6))
        print(
            f"{name}: a draw takes {(more - one) / n / plain:.2f} times a plain run "
            f"({plain:.3f} s); 6 draws hold {many / few:.2f} times the memory of 2"
        )


def cores(n_trajectories):
    large = cl.datasets.simulate(n_trajectories, 500, noise=10)
    for name, ds, n in ("herd", steps(herd()), 999), ("simulated", steps(large), 20):
        times = []
        for backend in {"backend": "sequential"}, {}:
            with joblib.parallel_config(**backend):
                start = time.perf_counter()
                ds.clusters.null_test(lambda ds: len(ds.clusters.lifetimes()), n)
                times.append(time.perf_counter() - start)
        print(f"{name}, {n} draws: {times[1]:.1f} s, and one at a time {times[0]:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["errors", "cost", "cores"])
    parser.add_argument("--herds", type=int, default=10)
    parser.add_argument("--draws", type=int, default=199)
    parser.add_argument("--trajectories", type=int, default=5000)
    options = parser.parse_args()
    if options.part == "errors":
        errors(options.herds, options.draws)
    else:
        {"cost": cost, "cores": cores}[options.part](options.trajectories)


if __name__ == "__main__":
    main()
