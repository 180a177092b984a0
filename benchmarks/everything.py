"""Time every method and plot of the accessor, and how each grows with ten times the data.

    python benchmarks/everything.py [--day TDRIVE_DAY] [--size small large] [--only NAME ...]

A plot's time includes rendering it for Bokeh. Whole commands are timed by commands.py.
"""

import argparse
import inspect
import math
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path

import holoviews as hv
import numpy as np
import pandas as pd
from measure import peak_bytes, seconds
from speed import on_the_globe

import clustlife_nb as cl
from clustlife_nb.accessor import Clusters
from clustlife_nb.core import kernel as kernels
from clustlife_nb.viz.plots import Plots

SIZES = {"small": (40, 100), "large": (1000, 288)}  # Trajectories and ticks.
EPS = 50
FOLDER = tempfile.TemporaryDirectory()
SUFFIXES = {"save": ".nc", "report": ".html", "animate": ".gif"}


def count_clusters(ds):
    return int(ds["cluster"].max())


def arguments_for(ds):
    """For each parameter that has no default, by its name, how to get a value."""
    clusters, lives = ds.clusters, ds.clusters.lifetimes()
    busy = int(lives["n_trajectories"].idxmax())
    return {
        "eps": lambda: EPS,
        "window": lambda: 2,
        "horizon": lambda: 3,
        "error_radius": lambda: 20,
        "id": lambda: busy,
        "a": lambda: busy,
        "b": lambda: 0,
        "time": lambda: lives.loc[busy, "end"],
        "min_members": lambda: 5,
        "min_duration": lambda: "15min",
        "max_speed": lambda: 1,
        "neighborhood_radius": lambda: 2 * EPS,
        "place": lambda: (float(ds["lon"].median()), float(ds["lat"].median())),
        "trajectories": lambda: ds["trajectory"].values[:10],
        "measure": lambda: count_clusters,
        "row": lambda: clusters.lifecycle(busy).iloc[0],
        "episodes": lambda: clusters.congestion(min_members=5, max_speed=1),
        "hotspots": lambda: clusters.hotspots(),
        "radius": lambda: 6 * EPS,
        "places": lambda: clusters.hotspots(min_visits=1).head(20),
    }


def work_of(ds, arguments, name):
    """A function of nothing that does what a user waits for."""
    owner, _, short = name.rpartition(".")
    method = getattr(ds.clusters.plot if owner else ds.clusters, short)
    path = Path(FOLDER.name, short + SUFFIXES.get(short, ""))
    arguments = arguments | {"path": lambda: path, "folder": lambda: path}
    arguments["table"] = lambda: work_of(ds, arguments, short)()
    keywords = {
        "detect": {"eps": EPS},
        "null_test": {"n": 2, "period": False},
        "animate": {"every": ds.sizes["time"] // 4},
    }.get(name, {})
    for key, parameter in inspect.signature(method).parameters.items():
        if parameter.default is parameter.empty and parameter.kind != parameter.VAR_KEYWORD:
            keywords[key] = arguments[key]()
    work = partial(method, **keywords)
    return (lambda: hv.render(work(), backend="bokeh")) if owner else work


def quickest(work):
    """The first call compiles and imports. Slow work is repeated less."""
    return seconds(work, min(5, math.ceil(1 / seconds(work, 1))))


def prepared(ds):
    ds = ds.clusters.detect(EPS).clusters.motion(20)
    return partial(work_of, ds, {name: cache(get) for name, get in arguments_for(ds).items()})


def simulated(n_trajectories, n_ticks):
    ds = on_the_globe(cl.datasets.simulate(n_trajectories, n_ticks, noise=5, dropout=0.02))
    return ds.assign_coords(time=pd.date_range("2024", periods=n_ticks, freq="5min"))


def show(title, row_of, names):
    print(f"\n{title}")
    for place, name in enumerate(names):
        try:
            row = row_of(name)
        except ValueError as refusal:
            print(f"{name:26}refused: {refusal}")
            continue
        if not place:
            print(f"{'':26}{''.join(f'{heading:>12}' for heading in row)}")
        print(f"{name:26}{''.join(f'{value:12.3g}' for value in row.values())}", flush=True)


def of_a_day(ds, names):
    kernel = quickest(lambda: ds.clusters.detect(EPS).clusters.relate())
    hv.extension("bokeh")
    curve = quickest(lambda: hv.render(hv.Curve(np.arange(100)), backend="bokeh"))
    works, for_a_plot = prepared(ds), max(2 * kernel, 3 * curve)

    def row_of(name):
        taken = quickest(works(name))
        aim = for_a_plot if name.startswith("plot.") else 3 * kernel
        return {"seconds": taken, "of kernel": taken / kernel, "of the aim": taken / aim}

    show(
        f"The day. The kernel, detect + relate: {kernel:.3f} s. A curve: {curve:.3f} s",
        row_of,
        names,
    )


def growth(n, n_ticks, names):
    inputs = [
        prepared(simulated(*size)) for size in ((n, n_ticks), (10 * n, n_ticks), (n, 10 * n_ticks))
    ]

    def row_of(name):
        works = [works(name) for works in inputs]
        time, wide, long = map(quickest, works)
        memory, wide_memory, long_memory = map(peak_bytes, works)
        return {
            "seconds": time,
            "wide: time": wide / time,
            "memory": wide_memory / memory,
            "long: time": long / time,
            "memory ": long_memory / memory,
        }

    show(f"{n} trajectories at {n_ticks} ticks, then ten times as wide and as long", row_of, names)


def public(owner, prefix=""):
    methods = (name for name, value in vars(owner).items() if inspect.isfunction(value))
    return [prefix + name for name in methods if not name.startswith("_")]


if __name__ == "__main__":
    every = public(Clusters) + public(Plots, "plot.")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--day", help="a day of T-Drive fixes")
    parser.add_argument("--size", nargs="*", choices=SIZES, default=list(SIZES))
    parser.add_argument("--only", nargs="+", choices=every, default=every, metavar="NAME")
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # Small inputs have too few lives for intervals.
    kernels.SMALL = -1  # Or small inputs would run as Python, and flatter the growth.
    if options.day:
        of_a_day(cl.resample(cl.read(options.day), "5min"), options.only)
    for size in options.size:
        growth(*SIZES[size], options.only)
