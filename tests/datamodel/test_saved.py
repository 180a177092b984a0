"""An opened file is as good as a new one: every method gives on it what it gives on today's."""

import warnings
from functools import cache
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
import pytest
import xarray as xr

import clustlife_nb as cl
from clustlife_nb.accessor import Clusters
from clustlife_nb.datamodel.schema import kept_names
from tests import test_layouts
from tests.test_layouts import assert_same, call, methods

SAVED = Path(__file__).parents[1] / "saved"
# The keywords of detect, and then smooth's window and motion's keywords, that made each file.
MADE_BY = {
    "0.1.0/ragged": ({"eps": 50}, None, None),
    "0.1.0/smoothed": ({"eps": 50, "min_cluster": 2}, 2, {"error_radius": 30, "min_stop": "2min"}),
    "0.2.0/ragged": ({"eps": 50, "by": "heading", "min_contact": 2}, None, None),
    "0.2.0/smoothed": ({"eps": 50}, 2, {"error_radius": 10}),
    "0.3.0/ragged": ({"eps": 30, "by": "leg", "min_contact": 2}, None, None),
    "0.3.0/smoothed": ({"eps": 30}, 1, {"error_radius": 15}),
}
# What `read` and `resample` noted of the first fixes, which the files do not hold.
HISTORY = ("method", "max_gap", "gap_report", "missed_fixes", "read_quality")


@cache
def opened_and_new(name):
    path = SAVED / f"{name}.nc"
    opened = cl.open_dataset(path)
    fixes = cl.read(path, keep=kept_names(opened))
    new = cl.resample(fixes, max_gap="1min", ragged="ragged" in name).drop_vars("time_to_fix")
    if "time_to_fix" in opened:
        new["time_to_fix"] = opened["time_to_fix"].variable
    new.attrs = {key: value for key, value in new.attrs.items() if key not in HISTORY}
    new.attrs |= {key: opened.attrs[key] for key in HISTORY if key in opened.attrs}
    detect, window, motion = MADE_BY[name]
    new = new.clusters.detect(**detect)
    if window:
        new = new.clusters.smooth(window).clusters.motion(**motion)
        new.attrs["smooth_report"] = opened.attrs["smooth_report"]
    return opened, new


def answer(ds, method, folder):
    """The result and any warnings. The scenes are too small for some methods, which then ask."""
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as warned:
        try:
            result = call(ds, method, folder)
        except ValueError as question:
            result = ValueError(str(question))
    if isinstance(result, xr.Dataset):  # Later releases count more of what smoothing did.
        result.attrs.pop("smooth_report", None)
    return result, [str(warning.message) for warning in warned]


@pytest.mark.parametrize("method", methods(Clusters))
def test_every_method_gives_what_it_gives_today(method, tmp_path, monkeypatch):
    two_ids = lambda ds: ds["trajectory"].values[:2].tolist()  # noqa: E731
    monkeypatch.setitem(test_layouts.ARGUMENTS, "trajectories", two_ids)
    results = []
    for name in MADE_BY:
        found, expected = (answer(ds.copy(), method, tmp_path) for ds in opened_and_new(name))
        assert_same(found, expected)
        results.append(found[0])
    assert not all(isinstance(result, ValueError) for result in results), results


@pytest.mark.parametrize("name", ["0.1.0/ragged", "0.2.0/ragged", "0.3.0/ragged"])
def test_an_old_ragged_file_can_be_selected_from_and_saved_without_a_claim_to_cf(name, tmp_path):
    opened, new = (
        ds.isel(time=slice(3, 12), trajectory=[4, 0, 1, 2]) for ds in opened_and_new(name)
    )
    assert_same(*(ds.clusters.detect(50).clusters.memberships() for ds in (opened, new)))
    for ds in opened, new:
        ds.clusters.save(tmp_path / "a.nc")
        stored = xr.load_dataset(tmp_path / "a.nc")
        attrs = set(stored.attrs).union(*(each.attrs for each in stored.variables.values()))
        assert not attrs & {"featureType", "cf_role", "sample_dimension", "instance_dimension"}


def test_an_old_ragged_store_that_xarray_opened_says_how_to_select_from_it(tmp_path):
    stored = xr.load_dataset(SAVED / "0.2.0/ragged.nc")
    with pytest.raises(ValueError, match="Save all of it"):
        stored.isel(time=slice(3, 9)).clusters.relate()
    stored.clusters.save(tmp_path / "a.nc")
    expected = opened_and_new("0.2.0/ragged")[1].isel(time=slice(3, 9)).clusters.memberships()
    found = cl.open_dataset(tmp_path / "a.nc").isel(time=slice(3, 9)).clusters.memberships()
    assert_same(found, expected)


def test_utc_gets_a_local_clock_by_longitude_in_old_files_and_in_new_data():
    path = SAVED / "0.3.0/grid.nc"
    assert xr.load_dataset(path).attrs["timezone"] == "UTC"
    opened, fixes = cl.open_dataset(path), cl.read(path)
    aware = fixes.assign(time=fixes["time"].dt.tz_localize("UTC"))
    for ds in opened, cl.resample(fixes), cl.resample(dd.from_pandas(aware, 2)):
        assert ds.attrs["timezone"] == "-08:00 by longitude"
        assert ds.indexes["time"][0] == pd.Timestamp("2024-05-01 12:00")
