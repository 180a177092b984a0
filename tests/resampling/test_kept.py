"""Kept columns: a coordinate if constant, else a variable with the value of the nearer fix."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import clustlife_nb as cl
from clustlife_nb.core.resampling.interpolation import METHODS
from clustlife_nb.resampling import partitions

LAYOUTS = ["grid", "ragged", "chunks", "dask"]


@pytest.fixture(autouse=True, scope="module")
def _a_bucket_for_each_trajectory():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(partitions, "_BUCKET_ROWS", 1)
        yield


def resampled(rows, layout, step=1, **options):
    keep = [name for name in rows if name not in ("id", "time", "x", "y")]
    if layout == "dask":
        return cl.resample(dd.from_pandas(rows, 3), step, chunks=4, keep=keep, **options)
    options |= {"ragged": layout == "ragged", "chunks": 4 if layout == "chunks" else None}
    return cl.resample(cl.read(rows, keep=keep), step, **options)


def at_positions(ds, name):
    """The values in order of time and then trajectory."""
    ds = ds.compute().transpose("time", ...)
    return ds[name].values[ds["x"].notnull().values].tolist()


def two_buses(**kept):
    ids, times = list("aaabbb"), [0, 2, 9, 0, 1, 2]
    return pd.DataFrame({"id": ids, "time": times, "x": 500.0, "y": 0.0, **kept})


@settings(max_examples=60)
@given(
    st.lists(st.sets(st.integers(0, 30), min_size=1), max_size=2),
    st.sampled_from(METHODS),
    st.integers(1, 4),
    st.sampled_from(LAYOUTS[:3] * 3 + ["dask"]),
)
def test_a_position_has_the_values_of_the_nearer_or_chosen_fix(tracks, method, step, layout):
    tracks = [{0, 30}, *tracks]
    rows = [(k, t, t, k, f"stop {t}", t / 4) for k, track in enumerate(tracks) for t in track]
    rows = pd.DataFrame(rows, columns=["id", "time", "x", "y", "stop", "bearing"])
    ds = resampled(rows, layout, step, method=method, max_gap=9, origin=0)
    fixes = [
        min(
            tracks[int(k)], key=lambda t: (abs(t - round(x)), t)
        )  # x is the time of its fix or tick.
        for x, k in zip(at_positions(ds, "x"), at_positions(ds, "y"), strict=True)
    ]
    assert at_positions(ds, "stop") == [f"stop {t}" for t in fixes]
    assert at_positions(ds, "bearing") == [t / 4 for t in fixes]
    assert ((ds["stop"] == "") == ds["x"].isnull()).all()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_kind_of_value(layout):
    rows = two_buses(
        sign=[" North", "Süd", None, "North", "North", "North"],
        route=["7", "8", "8", "007", "007", "007"],
        stop=["1", "2", "3", "4", "5", ""],
        full=[True, False, True, False, False, True],
        trip=[2**60, 2**60 + 1, 1, 1, 1, 1],
        fleet=pd.Categorical(["red", "blue", "red", "red", "red", "red"]),
        name=[None, "Ada", None, None, None, None],
        seats=[40, 40, 40, 60, 60, 60],
        length=[np.nan, 12.5, 12.5, 18, 18, 18],
    )
    ds = resampled(rows, layout, max_gap=2)
    assert at_positions(ds, "sign") == ["North"] * 4 + ["Süd", "North", ""]
    assert at_positions(ds, "route") == ["7", "007", "7", "007", "8", "007", "8"]
    np.testing.assert_equal(at_positions(ds, "stop"), [1, 4, 1, 5, 2, np.nan, 3])
    assert ds.where(ds["sign"] == "Süd")["x"].count() == 1
    assert (ds["full"].dtype, ds["full"].sum()) == (bool, 4)
    assert (ds["trip"] == str(2**60 + 1)).sum() == (ds["fleet"] == "blue").sum() == 1
    constants = {name: ds.coords[name].values.tolist() for name in ("name", "seats", "length")}
    assert constants == {"name": ["Ada", ""], "seats": [40, 60], "length": [12.5, 18]}
    assert ds["seats"].dtype == np.int64


@pytest.mark.filterwarnings("ignore:.*dask array with dtype=object")
@pytest.mark.parametrize("layout", LAYOUTS[:3])
def test_they_survive_netcdf_and_zarr(layout, tmp_path):
    rows = two_buses(sign=["Nord", "Süd", None] * 2, full=[True, False] * 3, stop=range(6))
    ds = resampled(rows, layout, max_gap=2).clusters.detect(1, min_cluster=2)
    ds.clusters.save(tmp_path / "a.nc")
    ds.to_zarr(tmp_path / "a.zarr", consolidated=False)
    stored = xr.open_zarr(tmp_path / "a.zarr", consolidated=False)
    for opened in (cl.open_dataset(tmp_path / "a.nc"), stored):
        assert (opened["sign"] == "Süd").sum() == 2
        assert opened["full"].dtype == bool
        xr.testing.assert_equal(opened, ds)


def test_the_cells_of_a_grid_share_their_strings():
    ds = resampled(two_buses(sign=["North", "South"] * 3), "grid", 0.1)
    ds = ds.clusters.detect(1).isel(time=slice(1, None))
    assert len({id(cell) for cell in ds["sign"].values.flat}) == 3


def test_the_headsigns_of_the_buses(real_data):
    fixes = cl.read(real_data / "buses" / "austin-2017-03-21.csv.gz", keep="trip_headsign")
    ds = cl.resample(fixes, "1min")
    found = ds.to_dataframe().dropna(subset="lon").reset_index().sort_values("time")
    fixes = fixes.astype({"trajectory": "int64"}).sort_values("time")
    both = pd.merge_asof(found, fixes, on="time", by="trajectory", direction="nearest")
    assert both["trip_headsign_x"].tolist() == both["trip_headsign_y"].fillna("").tolist()
