"""The steps of a whole study, timed here and in another checkout.

    python benchmarks/study.py OTHER_CHECKOUT FOLDER_OF_REAL_DATA [--draws 999]

Each checkout runs in a process of its own, on the same straight-line positions. The row against
PyPI's DBSCAN needs `pip install dbscan`. Whole commands are timed by commands.py.
"""

import argparse
import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import holoviews as hv
import pandas as pd
from measure import peak_bytes, seconds

import clustlife_nb as cl

KERNEL = "the day: detect + relate"
AGAINST_KERNEL = "at_risk", "at_risk per member", "network", "plot.events_map", "plot.storyline"


def resampled(file, step):
    return cl.resample(cl.read(file), step, method="linear")


def sri(ds):
    return ds.clusters.association(all_pairs=True).set_index(["a", "b"])["sri"]


def of_the_caribou(folder, n_draws):
    ds = resampled(folder / "animals/caribou.csv", "2h")
    raw = ds.clusters.detect(200, min_cluster=2).clusters
    yield "caribou: detect", seconds(lambda: ds.clusters.detect(200, min_cluster=2), 200)
    yield "caribou: smooth(2)", seconds(lambda: raw.smooth(2), 100)
    smoothed = raw.smooth(2).clusters
    yield f"caribou: {n_draws} draws", seconds(lambda: smoothed.null_test(sri, n_draws), 1)
    if hasattr(raw, "at_risk"):  # As old as the measures that have names.
        yield 'the same, of "sri"', seconds(lambda: smoothed.null_test("sri", n_draws), 1)


def of_the_baboons(folder):
    raw = resampled(folder / "animals/baboons.csv.gz", "1s").clusters.detect(8).clusters
    raw.smooth(10)
    for window in "10s", "1min", "10min":
        yield f"baboons: smooth({window}), MB", peak_bytes(lambda w=window: raw.smooth(w)) / 1e6
    yield "baboons: smooth(10min)", seconds(lambda: raw.smooth("10min"), 1)


def of_the_day(folder):
    ds = resampled(folder / "taxis/tdrive-2008-02-04.parquet", "5min")
    yield KERNEL, seconds(lambda: ds.clusters.detect(50).clusters.relate(), 9)
    if find_spec("dbscan"):
        from speed import pypi_dbscan

        yield "PyPI's dbscan", seconds(pypi_dbscan(ds), 2)
    clusters = ds.clusters.detect(50).clusters
    if hasattr(clusters, "at_risk"):
        yield "at_risk", seconds(clusters.at_risk, 3)
        yield "at_risk per member", seconds(lambda: clusters.at_risk("member"), 3)
    yield "network", seconds(clusters.network, 3)
    hv.extension("bokeh")
    for name in "events_map", "storyline":
        plot = getattr(clusters.plot, name)
        yield f"plot.{name}", seconds(lambda plot=plot: hv.render(plot(), backend="bokeh"), 3)


def measured_in(checkout):
    path = os.pathsep.join(filter(None, [str(checkout), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, __file__, *sys.argv[1:], "--measure"]
    env = os.environ | {"PYTHONPATH": path}
    printed = subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout
    return pd.Series(json.loads(printed.splitlines()[-1]))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--draws", type=int, default=999)
    parser.add_argument("--measure", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        folder = options.folder
        found = *of_the_caribou(folder, options.draws), *of_the_baboons(folder), *of_the_day(folder)
        print(json.dumps(dict(found)))
        return
    here, other = map(measured_in, (Path(__file__).resolve().parents[1], options.other.resolve()))
    table = pd.DataFrame({"other": other, "here": here}, here.index)
    table["other / here"] = table["other"] / table["here"]
    of_day = table.reindex([name for name in ("PyPI's dbscan", *AGAINST_KERNEL) if name in here])
    table["other / its kernel"] = of_day["other"] / other[KERNEL]
    table["here / its kernel"] = of_day["here"] / here[KERNEL]
    table["here / other's kernel"] = of_day["here"] / other[KERNEL]
    print("Seconds, unless MB. The kernel is detect + relate on the day.")
    print(table.to_string(float_format="{:.3g}".format, na_rep=""))


if __name__ == "__main__":
    main()
