"""A chunked Dataset gives exactly what one in memory gives, a chunk at a time."""

import io
import sys
import threading
import tracemalloc
from collections import Counter

import cloudpickle
import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from tqdm import TMonitor

import clustlife_nb as cl
from clustlife_nb.datamodel.dask import running
from clustlife_nb.datamodel.schema import make_dataset
from clustlife_nb.datamodel.storage import base
from clustlife_nb.progress import PROGRESS
from tests import making


def assert_same_run(found, expected):
    xr.testing.assert_identical(found, expected)
    for name in ["relate", "snapshots", "flows", "memberships", "lifetimes"]:
        tables = (getattr(ds.clusters, name)() for ds in (found, expected))
        pd.testing.assert_frame_equal(*tables, check_exact=True)


@pytest.fixture(scope="module")
def fleet():
    return cl.datasets.simulate(120, 60, seed=1, noise=12.5, dropout=0.03)


@settings(max_examples=15)
@given(making.labels(), making.rules, st.data())
def test_events_on_any_seams(labels, rules, data):
    ds = cl.from_labels(labels, **rules)
    n_ticks = ds.sizes["time"]
    seams = sorted(data.draw(st.lists(st.integers(0, n_ticks))))  # Some chunks are empty.
    lengths = tuple(np.diff([0, *seams, n_ticks]).tolist())
    assert_same_run(ds.chunk(time=lengths).clusters.track(), ds.clusters.track())


@pytest.mark.parametrize("shape", [{"time": 1}, {"time": 25, "trajectory": 50}, {"trajectory": 50}])
def test_detect_motion_and_tables(fleet, shape, monkeypatch):
    def run(ds):
        return ds.clusters.detect(50, max_dist_centroid=300).clusters.motion(20, min_stop=3)

    expected = run(fleet)
    monkeypatch.setattr(base, "_BLOCK_ROWS", 500)  # Several blocks in a chunk.
    monkeypatch.setattr(base, "_FEWEST_TICKS", 2)
    monkeypatch.setattr(running, "CHUNK_CELLS", 10_000)
    found = run(fleet.chunk(shape))
    assert found["cluster"].chunks
    assert found["moving"].chunks
    assert_same_run(found, expected)


def test_a_radius_that_varies(fleet, monkeypatch):
    monkeypatch.setattr(running, "CHUNK_CELLS", 10_000)
    grid = fleet[next(iter(fleet))]
    radius = grid.copy(data=np.random.default_rng(0).uniform(5, 90, grid.shape))
    for some in (radius, radius.isel(time=0), radius.isel(trajectory=0)):
        found = fleet.chunk(time=9).clusters.motion(some)
        xr.testing.assert_identical(found, fleet.clusters.motion(some))


def test_an_estimator_and_turned_dimensions(fleet):
    short = fleet.isel(time=slice(6))
    found = short.transpose().chunk(time=4).clusters.detect(estimator=KMeans(3))
    xr.testing.assert_equal(found["cluster"], short.clusters.detect(estimator=KMeans(3))["cluster"])


def test_slices_and_selections_of_the_result(fleet):
    found, expected = fleet.chunk(time=7).clusters.detect(50), fleet.clusters.detect(50)
    assert_same_run(found.isel(time=slice(10, 30)), expected.isel(time=slice(10, 30)))
    some = {"trajectory": slice(None, None, 2), "time": slice(None, None, 3)}
    assert_same_run(found.isel(some).clusters.track(), expected.isel(some).clusters.track())


@pytest.mark.filterwarnings("ignore:The specified chunks separate")
@pytest.mark.parametrize("name", ["fleet.nc", "fleet.zarr"])
def test_from_a_file_to_a_file(fleet, tmp_path, name):
    def through_file(ds, folder):
        path = tmp_path / f"{folder}-{name}"
        ds.to_netcdf(path) if name.endswith(".nc") else ds.to_zarr(path, consolidated=False)
        options = {} if name.endswith(".nc") else {"consolidated": False}
        return xr.open_dataset(path, chunks={"time": 16}, **options)

    source = through_file(fleet.drop_encoding().chunk(time=16), "in")
    with source, through_file(source.clusters.detect(50), "out") as found:
        assert_same_run(found, fleet.clusters.detect(50))


def test_each_chunk_is_made_once_for_detect_and_once_for_a_table(fleet):
    made = Counter()

    def make(both, block_id):
        made[block_id] += 1
        return both

    both = da.from_array(fleet.to_dataarray().values, (-1, -1, 10))
    both = both.map_blocks(make, meta=both._meta)
    ds = fleet.copy(data=dict(zip(fleet, both, strict=True))).clusters.detect(50)
    ds["cluster"].compute()
    assert list(made.values()) == [1] * 6
    ds.clusters.relate()
    assert list(made.values()) == [2] * 6


def convoys(n_ticks, chunk, n_trajectories=2000):
    """Parties of four that stay together, made a chunk at a time."""
    x = da.arange(n_ticks, chunks=chunk, dtype=float) + np.arange(n_trajectories)[:, None] // 4 * 9
    return make_dataset(range(n_trajectories), range(n_ticks), {"x": x, "y": x * 0})


def test_memory_holds_a_few_chunks_and_not_the_positions(monkeypatch):
    def run(ds):
        ds = ds.clusters.detect(1)
        assert ds.clusters.relate().empty
        assert ds.clusters.motion(0.5)["moving"].mean() == 1

    monkeypatch.setattr(running, "CHUNK_CELLS", 100_000)
    run(convoys(4, 2))  # Compiling takes memory too.
    ds = convoys(2000, 20)
    tracemalloc.start()
    try:
        with dask.config.set(num_workers=2):
            run(ds)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < ds.nbytes / 2


@pytest.mark.parametrize("tile", [None, 100])
def test_graphs_are_linear_and_hold_the_names_once(tile, monkeypatch):
    def graphs(n_chunks):
        seen = []

        def get(graph, keys, **_):
            seen.append(dict(graph if isinstance(graph, dict) else graph.__dask_graph__()))
            return dask.get(graph, keys)

        ds = convoys(2 * n_chunks, 2, 40)
        ds = ds.assign_coords(trajectory=[f"bus {k:02}" for k in range(40)])
        with dask.config.set(scheduler=get):
            ds.clusters.detect(1, tile=tile).clusters.motion(1).clusters.relate()
        return seen

    monkeypatch.setattr(running, "CHUNK_CELLS", 400)
    few, many = graphs(10), graphs(40)
    assert sum(map(len, many)) <= 4 * sum(map(len, few))
    # Each task on its own, as a scheduler sends them.
    assert sum(b"bus 07" in cloudpickle.dumps(task) for g in many for task in g.values()) == 1


def test_under_dask_we_start_no_threads(fleet, monkeypatch):
    started = []
    start = threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda t: (started.append(t), start(t)))
    monkeypatch.setattr(base, "_BLOCK_ROWS", 1)
    with dask.config.set(scheduler="synchronous"):
        fleet.chunk(time=40).clusters.detect(50, tile=500).clusters.motion(20).clusters.lifetimes()
    assert [t for t in started if not isinstance(t, TMonitor)] == []  # That redraws progress bars.
    fleet.clusters.detect(50)
    assert [t for t in started if not isinstance(t, TMonitor)]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_a_terminal_shows_progress(fleet, monkeypatch, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setitem(PROGRESS, "delay", 0)
    fleet.chunk(time=20).clusters.detect(50)
    assert ("Clustering" in screen.getvalue()) == is_terminal
