"""A missed fix is not a fission."""

from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import clustlife_nb as cl
from clustlife_nb.resampling import notes, partitions

FILES = Path(__file__).parent / "files"


def fissions(ds, eps):
    events = ds.clusters.detect(eps, min_cluster=2).clusters.fission_fusion()
    return len(events.query("kind == 'fission' and not censored"))


def herds(n_herds=3, size=5, n_ticks=150, jitter=0.0, seed=0):
    """Herds that wander by 100 m a tick, whose members are within a few metres of each other."""
    random = np.random.default_rng(seed)
    paths = random.normal(0, 100, (n_ticks, n_herds, 2)).cumsum(axis=0).repeat(size, axis=1)
    places = paths + random.normal(0, 2, paths.shape)
    time, animal = np.indices(paths.shape[:2]).reshape(2, -1)
    table = pd.DataFrame(places.reshape(-1, 2), columns=["x", "y"])
    return table.assign(id=animal, time=time + random.uniform(0, jitter, len(time)))


def in_degrees(table, lon):
    east = (table["x"] / 111_195 + lon + 180) % 360 - 180
    return table.assign(lon=east, lat=table["y"] / 111_195).drop(columns=["x", "y"])


@pytest.mark.parametrize("lon", [None, 10, 180])
def test_a_herd_that_never_parts(lon):
    table = herds(1).sample(frac=0.85, random_state=0)
    fixes = cl.read(table if lon is None else in_degrees(table, lon))
    assert fissions(cl.resample(fixes, 1), 30) == 0
    assert fissions(cl.resample(fixes, 1, method="linear"), 30) > 30


def test_a_pair_that_misses_fixes_in_turn():
    table = herds(1, 2)
    table = table[table["time"] % 10 != 4 + table["id"]]
    assert fissions(cl.resample(table, 1), 30) == 0


def test_a_gap_within_one_step_is_guided_too():
    table = herds(1, n_ticks=600)
    lost = (table["time"] % 4 == 0) & (table["time"] % 20 == 4 * table["id"])
    assert fissions(cl.resample(table[~lost], 4, origin=0), 30) == 0


def test_a_guided_track_runs_through_its_fixes_and_has_the_same_ticks():
    table = herds().sample(frac=0.8, random_state=0)
    guided, linear = (cl.resample(table, 0.5, method=method) for method in ("guided", "linear"))
    assert guided["time_to_fix"].equals(linear["time_to_fix"])
    assert guided["x"].isnull().equals(linear["x"].isnull())
    at_fix = guided["time_to_fix"] == 0
    assert at_fix.sum() == len(table)
    assert guided["x"].where(at_fix).equals(linear["x"].where(at_fix))
    assert abs(guided["x"].diff("time")).max() < 300


def test_animals_that_only_share_a_range_keep_their_straight_lines():
    table = herds(8, 1, 400)
    table[["x", "y"]] = table.groupby("id")[["x", "y"]].diff(8).fillna(table[["x", "y"]])
    guided, linear = (
        cl.resample(table.sample(frac=0.9, random_state=0), 1, method=method)
        for method in ("guided", "linear")
    )
    assert guided["x"].equals(linear["x"])


def test_one_result_for_any_layout_order_and_names(monkeypatch):
    monkeypatch.setattr(partitions, "_BUCKET_ROWS", 700)
    table = in_degrees(herds(jitter=0.3), 10).sample(frac=0.8, random_state=0)
    grid = cl.resample(table, 1)
    assert not grid["lon"].equals(cl.resample(table, 1, method="linear")["lon"])
    lazy = dd.from_pandas(table, 3)
    for fixes, chunks in (table, 4), (lazy, 23):
        xr.testing.assert_identical(cl.resample(fixes, 1, chunks=chunks).compute(), grid)
    for fixes in table, lazy:
        listed = grid["lon"].values.T.ravel()
        assert np.array_equal(cl.resample(fixes, 1, ragged=True)["lon"], listed[~np.isnan(listed)])
    renamed = cl.resample(table.assign(id=14 - table["id"]), 1)
    np.testing.assert_array_equal(renamed["lon"][::-1], grid["lon"])


def test_the_error_that_is_reported_is_that_of_the_missed_fixes():
    table = herds(n_ticks=400)
    whole = cl.resample(table, 1)
    for method in "guided", "linear":
        ds = cl.resample(table.sample(frac=0.9, random_state=0), 1, method=method)
        off = np.hypot(ds["x"] - whole["x"], ds["y"] - whole["y"]).where(ds["time_to_fix"] > 0)
        assert cl.quality(ds).error == pytest.approx(float(off.median()), rel=0.15)
    assert "against eps = 30, as hiding" in str(ds.clusters.detect(30).clusters.summary())
    assert cl.quality(cl.resample(table, 1, method="previous")).error is None


@pytest.mark.parametrize(
    ("method", "seconds"),
    [("guided", [0, 60, 60, 0]), ("previous", [0, 60, 120, 0]), ("next", [0, 120, 60, 0])],
)
def test_time_to_fix(method, seconds):
    times = pd.to_datetime(["2024-05-01 12:00", "2024-05-01 12:03"])
    ds = cl.resample(pd.DataFrame({"id": 1, "time": times, "x": 0, "y": 0}), "1min", method=method)
    assert ds["time_to_fix"].values.tolist() == [seconds]


def test_poor_fixes_can_be_left_out():
    fixes = cl.read(FILES / "poor_fixes.csv", keep="HDOP")
    assert fissions(cl.resample(fixes[fixes["HDOP"] < 3], "1h"), 50) == 0


def test_the_caribou_less_a_tenth(real_data):
    fixes = cl.read(real_data / "animals" / "caribou.csv")
    whole, less = (cl.resample(f, "2h") for f in (fixes, fixes.sample(frac=0.9, random_state=1)))
    assert fissions(less, 200) == pytest.approx(fissions(whole, 200), rel=0.1)
    later = cl.resample(fixes.assign(time=fixes["time"] + pd.Timedelta("1h")), "2h")
    np.testing.assert_array_equal(later["x"], whole["x"])

    one = fixes[fixes["trajectory"] == "B"]
    copy = one.sample(frac=0.9, random_state=0).assign(trajectory="copy")
    assert fissions(cl.resample(pd.concat([one, copy]), "2h"), 50) == 0


def test_one_pair_is_guided_in_a_fleet_of_strangers():
    strangers = herds(60, 1, 300).eval("x = x + 3000 * id")
    pair = herds(1, 2, 300, seed=1).eval("id = id + 100").eval("y = y + 20_000")
    table = pd.concat([strangers, pair]).sample(frac=0.9, random_state=0)
    guided, linear = (
        fissions(cl.resample(table, 1, method=method).sel(trajectory=[100, 101]), 30)
        for method in ("guided", "linear")
    )
    assert guided < linear / 5


def test_notes_that_a_second_thread_takes_are_the_same(monkeypatch):
    fixes = cl.read(FILES / "dead_collars.csv")
    alone = cl.resample(fixes, "1h")
    monkeypatch.setattr(notes, "_MANY_FIXES", 0)
    monkeypatch.setattr(notes, "n_threads", lambda: 2)
    xr.testing.assert_identical(cl.resample(fixes, "1h"), alone)
