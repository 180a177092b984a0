"""The cost of the rules for neighbours, of contacts and of convoys, against plain detect.

    python benchmarks/neighbours.py [TDRIVE_DAY]

Without a file, the day is simulated.
"""

import argparse

import numpy as np
from measure import peak_bytes, seconds
from speed import EPS, on_the_globe

import clustlife_nb as cl
from clustlife_nb.datamodel.schema import make_dataset


def with_attributes(fixes):
    """Give each vehicle one of 5 companies, and one of 40 signs that changes every hour."""
    vehicle, hour = fixes["trajectory"].cat.codes.to_numpy(), fixes["time"].dt.hour.to_numpy()
    signs = np.array([f"Route {k}" for k in range(40)], object)[(vehicle + hour) % 40]
    return cl.read(fixes.assign(company=vehicle % 5, sign=signs), keep=["company", "sign"])


def compare(day):
    day = day.clusters.motion(20)
    found, is_moving = day.clusters.detect(EPS), day["moving"] == 1
    detect = day.clusters.detect
    works = {
        "by a constant": lambda: detect(EPS, by="company"),
        "by text that changes": lambda: detect(EPS, by="sign"),
        "where, by name": lambda: detect(EPS, where="moving"),
        "where, an array": lambda: detect(EPS, where=is_moving),
        "min_contact=3": lambda: detect(EPS, min_contact=3),
        "min_contact=15": lambda: detect(EPS, min_contact=15),
        "outer_eps, twice eps": lambda: detect(EPS, outer_eps=2 * EPS),
        "max_relative_speed": lambda: detect(EPS, max_relative_speed=0.5),
        "contacts": lambda: day.clusters.contacts(EPS),
        "convoys": lambda: found.clusters.convoys(3, "15min"),
    }
    plain = seconds(lambda: detect(EPS), 9)
    print(f"Plain detect: {plain:.3f} s")
    for name, work in works.items():
        print(f"  {name}: {seconds(work, 9) / plain:.2f} times")


def crowd(n, side):
    x, y = np.random.default_rng(0).uniform(0, side, (2, 10, n))
    ds = make_dataset(range(n), range(10), {"x": x.T, "y": y.T})
    return ds.assign_coords(company=ds["trajectory"] % 5, active=ds["trajectory"] % 3 > 0)


def growth(title, small, large, work):
    time, memory = (
        measure(lambda: work(large)) / measure(lambda: work(small))
        for measure in (seconds, peak_bytes)
    )
    print(f"{title}: {time:.1f} times the time, {memory:.1f} times the memory")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("day", nargs="?", help="a day of T-Drive fixes")
    if file := parser.parse_args().day:
        fixes = cl.read(file)
    else:
        day = on_the_globe(cl.datasets.simulate(10_000, 288))
        times = np.datetime64("2024-01-01") + np.arange(288) * np.timedelta64(5, "m")
        fixes = cl.read(day.assign_coords(time=times))
    compare(cl.resample(with_attributes(fixes), "5min"))
    growth(
        "by and where, in a depot of ten times as many",
        crowd(100_000, EPS / 2),
        crowd(1_000_000, EPS / 2),
        lambda ds: ds.clusters.detect(EPS, by="company", where="active"),
    )
    growth(
        "contacts, for ten times the pairs",
        crowd(20_000, 4000),
        crowd(200_000, 4000 * 10**0.5),
        lambda ds: ds.clusters.contacts(EPS),
    )
