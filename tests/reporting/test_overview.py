"""`ds.clusters` and `summary()` tell a newcomer where things stand."""

import inspect
import re

import pandas as pd
import pytest
import xarray as xr

import clustlife_nb as cl
from clustlife_nb.accessor import Clusters
from clustlife_nb.reporting.tasks import EVERYDAY, SPECIALIST

METHODS = [method for methods in (EVERYDAY | SPECIALIST).values() for method in methods]


def offered(ds):
    return set(re.findall(r"\w+", " ".join(re.findall(r"^    .*", repr(ds.clusters), re.M))))


def test_every_method_is_in_one_task():
    public = [name for name in vars(Clusters) if not name.startswith("_")]
    assert sorted(method.name for method in METHODS) == sorted(public)


def test_each_stage_names_the_next_step():
    ds = cl.datasets.load("figure7a")
    assert "ds.clusters.detect(eps=...)" in repr(ds.clusters)
    assert offered(ds).isdisjoint({"relate", "track"})
    found = ds.clusters.detect(2.5)
    assert "eps = 2.5" in repr(found.clusters)
    assert offered(found.clusters.motion(1)) - offered(found) == {"hotspots", "visits"}
    stale = found.isel(trajectory=slice(9))
    assert "track()" in repr(stale.clusters)
    assert "track" in offered(stale) - {"relate"}
    assert "has no trajectory axis" in xr.Dataset().clusters._repr_html_()


@pytest.mark.parametrize("method", [m for m in METHODS if m.needs not in ("fixes", "positions")])
def test_what_is_held_back_would_fail(method):
    ds = cl.datasets.load("figure7a")
    call = getattr(ds.clusters, method.name)
    needed = [p.name for p in inspect.signature(call).parameters.values() if p.default is p.empty]
    special = {"path": "unused", "folder": "unused", "place": (0, 0), "measure": "share"}
    with pytest.raises(ValueError, match=r"detect|motion"):
        call(**{name: special.get(name, 2) for name in needed})


def test_settings_stay_text():
    ds = cl.datasets.load("figure7a")
    ds = ds.assign_coords({"<b>": ds["trajectory"] * 0}).clusters.detect(2.5, by="<b>")
    assert "by = &lt;b&gt;" in ds.clusters._repr_html_()


def test_the_summary_tells_of_fissions_and_lives_before_the_relations():
    apart = [9, 1, 1, 9, 1, 1, 1, 1, 9, 1, 9]
    times = pd.date_range("2024-05-01", periods=len(apart), freq="h")
    rows = [(id, t, x * id, 0) for t, x in zip(times, apart, strict=True) for id in (0, 1)]
    ds = cl.resample(pd.DataFrame(rows, columns=["id", "time", "x", "y"]))
    assert ds.clusters.detect(2, min_cluster=2).clusters.summary().lines[-5:] == [
        "Groups were seen to divide 3 times and to fuse with others 0 times, in the 7 steps of 1h "
        "in which a group could be watched.",
        "In each of the 3 fissions seen (divisions in which no others joined), the parties got "
        "twice eps apart.",
        "Of 3 clusters, the longest lasted 4h, and the largest had 2 members.",
        "The median life of a cluster is 2h, allowing for those whose end was not seen.",
        "The 14 relations name 12 events, none censored.",
    ]


def test_the_summary_counts_divisions_as_the_rates_do_and_knows_of_unfinished_lives():
    """Two pairs swap partners, which is one shuffle. A third pair is there throughout."""
    labels = pd.DataFrame([[0, 0, 0], [0, 0, 1], [1, 1, 0], [1, 1, 1], [2, 2, 2], [2, 2, 2]])
    text = " ".join(cl.from_labels(labels, min_cluster=2).clusters.summary().lines)
    assert "seen to divide 2 times and to fuse with others 2 times, in the 6 steps" in text
    assert "the longest lasted at least 3," in text
