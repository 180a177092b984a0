"""A height beside degrees counts in every distance, centre, storage and file."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.cluster import DBSCAN

import clustlife_nb as cl
from clustlife_nb.core.geometry import EARTH_RADIUS

FILES = Path(__file__).parent / "io" / "files"
LAYOUTS = [{}, {"ragged": True}, {"chunks": 4}]


def climbers(lon=8.0, east=0.0):
    """Birds that climb 3 m a second, one above the other: a and b 20 m apart, c far over them."""
    rows = [
        (bird, f"2024-05-01 12:00:{second:02}", lon + east * second, 47.0, start + 3.0 * second)
        for bird, start in {"a": 1000, "b": 1020, "c": 1500}.items()
        for second in range(10)
    ]
    return pd.DataFrame(rows, columns=["id", "time", "lon", "lat", "height"])


def clustered(table, **layout):
    return cl.resample(cl.read(table, z="height"), **layout).clusters.detect(50, min_cluster=2)


def test_aircraft_on_different_levels_are_not_in_contact():
    flat, high = (cl.read(FILES / "stacked_aircraft.csv", z=z) for z in (None, "altitude"))
    assert len(cl.resample(flat, "10s").clusters.contacts(300)) == 3
    assert cl.resample(high, "10s").clusters.contacts(300).empty


@pytest.mark.parametrize("layout", LAYOUTS)
def test_centres_distances_and_speeds(layout, tmp_path):
    clustered(climbers(), **layout).clusters.save(tmp_path / "birds.nc")
    ds = cl.open_dataset(tmp_path / "birds.nc")
    assert ds["z"].attrs["units"] == "m"
    found = ds.clusters.snapshots()
    assert found["n_members"].tolist() == [2] * 10
    assert found["z"].tolist() == pytest.approx(1010 + 3 * np.arange(10))
    assert found["extent"].tolist() == pytest.approx([10] * 10)
    assert found["speed"][1:].tolist() == pytest.approx([3] * 9)
    assert ds.clusters.lifetimes()["distance"].tolist() == pytest.approx([27])
    assert ds.clusters.memberships()["z"].min() == 1000
    assert ds.clusters.motion(2).clusters.snapshots()["moving"][1:].all()
    assert cl.read(ds)["z"].tolist() == climbers()["height"].tolist()


def test_the_centre_of_a_wide_cluster_is_at_its_members_height():
    table = climbers().query("id != 'c'").assign(height=9000.0)
    table.loc[table["id"] == "b", "lon"] += 1
    ds = cl.resample(cl.read(table, z="height")).clusters.detect(100_000, min_cluster=2)
    assert ds.clusters.snapshots()["z"].tolist() == pytest.approx([9000] * 10)


def test_other_clusterers_get_the_height():
    ds = cl.resample(cl.read(climbers(), z="height"))
    found = ds.clusters.detect(estimator=DBSCAN(50, min_samples=2), min_cluster=2)
    assert found.clusters.snapshots()["n_members"].tolist() == [2] * 10


def test_a_long_leg_keeps_its_height():
    times = ["2024-05-01 00:00", "2024-05-01 02:00"]
    table = pd.DataFrame({"id": 1, "time": times, "lon": [170, -170], "lat": 60, "h": [0, 8000]})
    ds = cl.resample(cl.read(table, z="h"), "1h", max_gap="2h")
    assert ds["z"].values.tolist() == [[0, 4000, 8000]]
    assert ds["lat"].values[0, 1] > 60


def test_guiding_bends_a_height_as_it_bends_a_place():
    random = np.random.default_rng(0)
    path = random.normal(0, 30, (300, 1, 3)).cumsum(axis=0) + random.normal(0, 1, (300, 6, 3))
    second, bird = np.indices(path.shape[:2]).reshape(2, -1)
    truth = pd.DataFrame(path.reshape(-1, 3), columns=list("xyz")).assign(id=bird, time=second)
    truth[["lon", "lat"]] = np.degrees(truth[["x", "y"]] / EARTH_RADIUS) + 0.1
    fixes = cl.read(truth.sample(frac=0.85, random_state=0), lon="lon", lat="lat", z="z")
    guided, linear = (
        np.nanmean(np.abs(cl.resample(fixes, 1, method=method)["z"].values - path[..., 2].T))
        for method in ("guided", "linear")
    )
    assert guided < linear / 4


def test_a_height_is_read_only_when_it_is_named_and_then_stays():
    table = climbers().rename(columns={"height": "z"})
    assert "z" not in cl.read(table)
    assert "z" not in cl.resample(table)
    fixes = cl.read(table, z="z")
    xr.testing.assert_equal(cl.resample(fixes[::-1]), cl.resample(cl.read(fixes)))
    assert "z" in cl.resample(fixes[::-1])


def test_each_individual_of_a_wide_table_has_its_own_height():
    table = pd.DataFrame([[0, 8, 47, 100, 8, 47, 300]])
    table.columns = ["t", "a_lon", "a_lat", "a_alt", "b_lon", "b_lat", "b_alt"]
    assert cl.read(table, z="alt")["z"].tolist() == [100, 300]


def test_a_dask_table_has_the_same_heights():
    dask = pytest.importorskip("dask.dataframe")
    lazy = cl.resample(dask.from_pandas(climbers(), npartitions=2), z="height")
    assert lazy["z"].values.tolist() == clustered(climbers())["z"].values.tolist()


def test_heights_are_brought_to_the_unit_of_the_other_lengths():
    ds = cl.resample(cl.read(FILES / "height_in_feet.csv"))
    first = ds[["x", "y", "z"]].isel(time=0).to_dataframe()[["x", "y", "z"]].to_numpy()
    assert np.linalg.norm(first[0] - first[1]) == pytest.approx(15.27, abs=0.005)
    assert ds["z"].attrs["units"] == "m"
    in_feet = climbers().rename(columns={"height": "alt_ft"})
    assert cl.read(in_feet, z="alt_ft")["z"][0] == pytest.approx(304.8)


def test_a_height_beside_a_projection():
    pytest.importorskip("pyproj")
    table = pd.DataFrame({"id": [1], "time": 0, "x": 500_000, "y": 0, "h": 70})
    fixes = cl.read(table, crs="EPSG:32633", z="h")
    assert fixes.loc[0, ["lon", "z"]].tolist() == pytest.approx([15, 70])


def test_a_spike_in_height_is_an_impossible_leap():
    table = climbers()
    table.loc[4, "height"] = 9000
    assert cl.quality(cl.read(table, z="height")).dropped == {"impossible leap": 1}


@pytest.mark.parametrize(("lon", "east"), [(8.0, 0), (179.99955, 0.0001)])
def test_exported_paths_have_heights(lon, east):
    pytest.importorskip("geopandas")
    ds = clustered(climbers(lon, east))
    heights = ds.clusters.paths().get_coordinates(include_z=True)["z"]
    assert [heights.min(), heights.max()] == pytest.approx([1010, 1037])
    assert ds.clusters.outlines()["z"].max() == pytest.approx(1037)
