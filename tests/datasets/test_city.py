import json

import numpy as np
import pytest
import xarray as xr

import clustlife_nb as cl
from clustlife_nb.core.geometry import distance
from clustlife_nb.datamodel.time_axis import local_time
from clustlife_nb.datasets.city import BOTTLENECKS


@pytest.fixture(scope="module")
def city():
    ds = cl.datasets.load("city")
    return ds.clusters.detect(ds.suggested_eps)


def near(city, table, place):
    centre = np.array([json.loads(city.places)[place]] * len(table))
    return table[distance(table[["lon", "lat"]].to_numpy(), centre, True) < 400]


def test_it_is_always_the_same_city(city):
    xr.testing.assert_equal(
        cl.datasets.load("city")["lon"].reset_coords(drop=True), city["lon"].reset_coords(drop=True)
    )


def test_roles_and_clock(city):
    assert city["role"].to_series().value_counts().to_dict() == {
        "traffic": 160,
        "fan": 60,
        "convoy": 8,
    }
    assert local_time(city, city["time"].values[[0, -1]]).hour.tolist() == [15, 21]


def test_nobody_drives_faster_than_50_km_an_hour(city):
    points = np.stack([city["lon"], city["lat"]], axis=-1)
    metres = distance(points[:, 1:].reshape(-1, 2), points[:, :-1].reshape(-1, 2), True)
    assert 20 < np.nanmax(metres) * 60 / 1000 < 50


@pytest.mark.parametrize("place", BOTTLENECKS)
def test_jams_recur_at_each_bottleneck(city, place):
    snapshots = city.clusters.snapshots().query("n_members >= 5 and speed < 1")
    assert (near(city, snapshots, place)["cluster"].value_counts() >= 3).sum() >= 3


def test_lasting_clusters_meet_every_fate(city):
    lasting = (
        city.clusters.smooth(2)
        .clusters.lifetimes()
        .query("max_members >= 5 and duration >= '5min'")
    )
    for end, fates in [("birth", "GROUP DETACH MERGE"), ("death", "DISPERSE JOIN SPLIT")]:
        assert (lasting[end].value_counts()[fates.split()] >= 5).all()


def test_all_fans_are_one_crowd_during_the_match(city):
    fans = city["cluster"].sel(trajectory=city["role"] == "fan")
    assert len(np.unique(fans.sel(time="2024-05-17 18:00"))) == 1
    assert (fans.sel(time="2024-05-17 18:00") >= 0).all()
    assert (fans.isel(time=0) == -2).all()


def test_the_convoy_passes_through_two_jams_and_the_crowd(city):
    events = city.clusters.relate()
    n_lorries = events["members"].map(lambda names: sum("lorry" in name for name in names))
    entries = events[(n_lorries >= 7) & events["relation"].isin(["MERGE", "C_ENTER"])]
    for place in ("Bridge", "Ring road", "Stadium"):
        assert len(near(city, entries, place))


def test_the_convoy_loses_a_lorry_splits_and_meets_again(city):
    convoy = city.clusters.smooth(2)["cluster"].sel(trajectory=city["role"] == "convoy")
    parties = [
        sorted(convoy.sel(time=f"2024-05-17 {time}").to_series().value_counts())
        for time in ("14:10", "17:40", "19:00", "19:55")
    ]
    assert parties == [[8], [1, 7], [1, 3, 4], [8]]


def test_it_survives_netcdf(city, tmp_path):
    city.to_netcdf(tmp_path / "city.nc")
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "city.nc"), city)
