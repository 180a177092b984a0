"""Occupancy of a place at 0 on a line, which reaches to 5."""

import geopandas
import numpy as np
import pandas as pd
import pytest
from shapely import LineString, Point, box

import clustlife_nb as cl
from tests.making import on_a_line


@pytest.fixture
def ds():
    return on_a_line(
        [-70, -50, -30, -10, 0, 0, 0, 20],  # comes, waits and leaves
        [1, 1, None, 1, 1, 1, 1, 1],  # is parked there, and misses a fix
        [9, 9.1, 9, 9.1, 9, 9.1, 9, 9.1],  # is parked outside, and jitters
    )


def test_the_counts(ds):
    table = ds.clusters.motion(1).clusters.occupancy({"rank": (0, 0)}, 5)
    assert table.drop(columns="speed").to_dict("list") == {
        "place": ["rank"] * 8,
        "time": list(range(8)),
        "present": [1, 1, 0, 1, 2, 2, 2, 1],
        "stopped": [0, 1, 0, 0, 1, 2, 2, 1],
        "arrived": [0, 0, 0, 0, 1, 0, 0, 0],
        "left": [0, 0, 0, 0, 0, 0, 0, 1],
        "approaching": [0, 1, 1, 1, 0, 0, 0, 0],
    }
    np.testing.assert_equal(table["speed"].to_numpy(), [np.nan, 0, np.nan, np.nan, 5, 0, 0, 0])
    assert ds.clusters.occupancy({"rank": (0, 0)}, 5)["stopped"].isna().all()


def test_one_that_drives_past_is_not_approaching(ds):
    assert ds.clusters.occupancy({"aside": (-30, 45)}, 5)["approaching"].sum() == 0


def test_a_tick_without_data_has_no_counts(ds):
    table = ds.where(ds["time"] != 5).clusters.occupancy({"rank": (0, 0)}, 5)
    assert table["present"].isna().tolist() == [tick == 5 for tick in range(8)]
    assert table[["arrived", "left"]].sum().tolist() == [1, 1]


@pytest.mark.parametrize(
    ("places", "radius"),
    [
        (pd.DataFrame({"x": [0], "y": [0]}, ["rank"]), 5),
        (pd.DataFrame({"name": ["rank"], "x": [0], "y": [0]}), 5),
        ({"rank": Point(0, 0)}, 5),
        ({"rank": box(-5, -9, 5, 9)}, None),
        ({"rank": LineString([(0, -99), (0, 99)])}, 5),
        (geopandas.GeoDataFrame({"name": ["rank"]}, geometry=[box(-2, -9, 2, 9)]), 3),
    ],
)
def test_a_place_may_be_given_in_many_ways(ds, places, radius):
    expected = ds.clusters.occupancy({"rank": (0, 0)}, 5)
    pd.testing.assert_frame_equal(ds.clusters.occupancy(places, radius), expected)


def test_shapes_are_brought_to_degrees_and_radii_are_metres(ds):
    ds = ds.assign(lon=10 + ds["x"] / 55_597, lat=60 + ds["y"]).drop_vars(["x", "y"])
    expected = ds.clusters.occupancy({0: (10, 60)}, 5)
    assert expected["present"].tolist() == [1, 1, 0, 1, 2, 2, 2, 1]
    disc = geopandas.GeoSeries([Point(10, 60)], crs=4326).to_crs(32632).buffer(5)
    pd.testing.assert_frame_equal(ds.clusters.occupancy(disc), expected)


@pytest.mark.parametrize(
    ("places", "radius", "message"),
    [
        ({"rank": (0, 0)}, None, "radius=200"),
        ((0, 0), 5, "a dict such as"),
        ({"rank": (0, "north")}, 5, r"'rank' must be \(x, y\)"),
        ({"road": LineString([(0, 0), (1, 1)])}, None, "has no area"),
        (pd.DataFrame({"x": [0, 1], "y": 0}, ["a", "a"]), 5, "Two places are called 'a'"),
    ],
)
def test_bad_places(ds, places, radius, message):
    with pytest.raises(ValueError, match=message):
        ds.clusters.occupancy(places, radius)


def test_hotspots_bring_their_radius_and_are_drawn_day_by_day():
    town = cl.datasets.load("town").isel(time=slice(None, None, 4))
    town = town.clusters.detect(30).clusters.motion(20)
    spots = town.clusters.hotspots(100, min_duration="30min", min_visits=1)[:2]
    table = town.clusters.occupancy(spots)
    pd.testing.assert_frame_equal(table, town.clusters.occupancy(spots, 100))
    pd.testing.assert_frame_equal(town.clusters.occupancy(spots[:0]), table[:0])
    names = [name for _, name in town.clusters.plot.hours(table).opts["yticks"]][::-1]
    assert [name[:13] for name in names[:2]] == ["0, Fri 03 May", "0, Sat 04 May"]
