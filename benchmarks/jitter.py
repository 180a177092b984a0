"""What GPS error and missed fixes do to fissions, with one radius and with two.

Run: python benchmarks/jitter.py real FOLDER_OF_REAL_DATA [--repeats 10]
     python benchmarks/jitter.py lost FOLDER_OF_REAL_DATA [--repeats 10]
     python benchmarks/jitter.py groups [--studies 40]

benchmarks/neighbours.py has the cost of two radii.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import clustlife_nb as cl

SCENES = [
    ("baboons", "animals/baboons.csv.gz", "5s", 10),
    ("goats", "animals/goats", "5s", 10),
    ("caribou", "animals/caribou.csv", "2h", 200),
    ("elk", "animals/elk.csv.gz", "2h", 100),
    ("storks", "animals/storks.csv.gz", "1s", 50),
    ("buses", "buses/austin-2017-03-21.csv.gz", "1min", 200),
    ("ships", "ships/suez.csv", "30min", 1500),
]
ORIGINS = {"elk": "2000-01-01"}  # Their collars keep two schedules, so resample asks.
SIZES, N_DAYS, EPS = np.array([2, 4] * 5), 30, 50
GROUP = np.repeat(np.arange(len(SIZES)), SIZES)
HOURS = pd.date_range("2024-03-01", periods=24 * N_DAYS, freq="h")
IS_NIGHT = HOURS.hour >= 12
# For each case: the error in metres and the share of fixes missed, by day and at night; and the
# metres that a group wanders in an hour, on each axis.
CASES = {
    "10 m of error": ((10, 10), (0, 0), 100),
    "5 m by day, 10 m at night": ((5, 10), (0, 0), 100),
    "5% missed by day, 30% at night": ((0, 0), (0.05, 0.3), 100),
    "the same, in fast groups": ((0, 0), (0.05, 0.3), 250),
}
# For each method: max_gap and outer_eps.
METHODS = {
    "one radius": (None, EPS),
    "two radii": (None, 2 * EPS),
    "two radii, no bridging": ("1h", 2 * EPS),
}


def n_fissions(ds):
    return len(ds.clusters.fission_fusion().query("kind == 'fission' and not censored"))


def real_scenes(folder):
    for name, path, step, eps in SCENES:
        yield name, cl.resample(cl.read(Path(folder) / path), step, origin=ORIGINS.get(name)), eps


def real(folder, repeats):
    print("Fissions as the data is; then the mean ratio to that, with an error of eps/10 and eps/5")
    print("| scene | one radius | | | outer_eps twice eps | | |")
    for name, ds, eps in real_scenes(folder):
        errors = [0, *[eps / 10] * repeats, *[eps / 5] * repeats]
        table = ds.clusters.sweep(
            eps, 2, outer_eps=[eps, 2 * eps], error=errors, measure=n_fissions
        )
        cells = []
        for _, runs in table.groupby("outer_eps"):
            plain, tenth, fifth = runs.groupby("error")["measure"].mean()
            cells += [f"{plain:.0f}", f"{tenth / plain:.2f}", f"{fifth / plain:.2f}"]
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


def lost(folder, repeats):
    """Positions that are lost for good cut the runs of two radii, unlike those that are bridged."""
    print("The rate of dividing with 2% of the positions lost, as a ratio to that with none lost")
    print("| scene | one radius | outer_eps twice eps |")
    for name, ds, eps in real_scenes(folder):

        def rate(data, outer, eps=eps):
            found = data.clusters.detect(eps, outer_eps=outer, min_cluster=2)
            return found.clusters.at_risk()["divides"].mean()

        axis = "lon" if "lon" in ds else "x"
        randoms = map(np.random.default_rng, range(repeats))
        thinned = [
            ds.assign({axis: ds[axis].where(r.random(ds[axis].shape) > 0.02)}) for r in randoms
        ]
        ratios = [
            np.mean([rate(each, r) for each in thinned]) / rate(ds, r) for r in (eps, 2 * eps)
        ]
        print(f"| {name} | {ratios[0]:.2f} | {ratios[1]:.2f} |", flush=True)


def study(random, errors, missed, wander):
    """Ten wandering groups, whose members keep within 18 m of their centre.

    By day and night alike, and whatever its size, half of a group now and then goes 300 m off for
    a few hours. Gives the fixes, and the number of these fissions.
    """
    is_apart = np.zeros((len(HOURS), len(SIZES)), bool)
    for hour in range(1, len(HOURS)):
        chance = np.where(is_apart[hour - 1], 0.7, 0.04)
        is_apart[hour] = random.random(len(SIZES)) < chance
    centres = random.normal(0, wander, (len(HOURS), len(SIZES), 2)).cumsum(axis=0)
    centres[..., 0] += 1e5 * np.arange(len(SIZES))
    shape = len(HOURS), len(GROUP)
    offset = 18 * np.sqrt(random.random(shape)) * np.exp(2j * np.pi * random.random(shape))
    offset += 300j * (is_apart[:, GROUP] & (np.arange(len(GROUP)) % 2 == 1))
    places = centres[:, GROUP] + np.stack([offset.real, offset.imag], axis=-1)
    places += random.normal(size=places.shape) * np.take(errors, IS_NIGHT)[:, None, None]
    hour, who = np.nonzero(random.random(shape) >= np.take(missed, IS_NIGHT)[:, None])
    fixes = pd.DataFrame(places[hour, who], columns=["x", "y"]).assign(id=who, time=HOURS[hour])
    return cl.read(fixes, max_speed=None), (is_apart[1:] & ~is_apart[:-1]).sum()


def findings(ds, n_true):
    """The count against the truth, and two ratios of rates whose truth is 1."""
    steps = ds.clusters.at_risk()
    # Halves that are apart cannot divide again, so only steps of whole groups are compared.
    size = pd.Series(SIZES[np.rint(steps["x"] / 1e5).astype(int)])
    is_whole = steps["n_members"] == size
    found = {"count": n_fissions(ds) / n_true}
    for name, by in ("night / day", steps["hour"] >= 12), ("fours / pairs", size == 4):
        levels = by.astype(float).where(is_whole).astype("category").rename("level")
        row = ds.clusters.rates("divides", levels).loc[1]
        found[name] = row["ratio"]
        found[f"{name} significant"] = not row["ratio_lower"] <= 1 <= row["ratio_upper"]
    return found


def groups(n_studies):
    rows = []
    for name, case in CASES.items():
        for seed in range(n_studies):
            fixes, n_true = study(np.random.default_rng(seed), *case)
            for method, (max_gap, outer_eps) in METHODS.items():
                ds = cl.resample(fixes, "1h", max_gap=max_gap)
                found = ds.clusters.detect(EPS, outer_eps=outer_eps, min_cluster=2)
                rows.append({"case": name, "method": method} | findings(found, n_true))
    print(f"Means of {n_studies} studies. Each ratio should be 1, and significant in 5%.")
    print(pd.DataFrame(rows).groupby(["case", "method"], sort=False).mean().round(2).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["real", "lost", "groups"])
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--studies", type=int, default=40)
    options = parser.parse_args()
    if options.part == "groups":
        groups(options.studies)
    else:
        {"real": real, "lost": lost}[options.part](options.folder, options.repeats)
