"""What xarray's own methods do to a ragged Dataset."""

import pandas as pd
import pytest
import xarray as xr

import clustlife_nb as cl
from tests.resampling.test_guided import herds
from tests.resampling.test_schedules import dated


@pytest.fixture(scope="module")
def grid_and_ragged():
    table = herds(2, 3, 30).eval("side = x > 0").sample(frac=0.8, random_state=0)
    fixes = cl.read(dated(table, "h"), keep="side")
    return [cl.resample(fixes, "1h", max_gap="1h", ragged=ragged) for ragged in (False, True)]


@pytest.mark.parametrize(
    "selection",
    [{"time": slice(20, None)}, {"trajectory": [4, 1]}, {"time": [9, 2], "trajectory": [5, 0, 3]}],
)
def test_a_selection_is_read_as_the_grids_is(grid_and_ragged, selection):
    expected, found = (cl.read(ds.isel(selection), keep="side") for ds in grid_and_ragged)
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize(
    "change",
    [
        lambda ds: ds.where(ds["x"] > 0),
        lambda ds: ds.where(ds["time"].dt.hour > 5, drop=True),
        lambda ds: ds.where(ds["trajectory"] > 1),
        lambda ds: ds.reindex(time=pd.date_range("2024-05-01", periods=40, freq="h")),
        lambda ds: ds.reindex(trajectory=[0, 1, 77]),
        lambda ds: xr.concat([ds.isel(time=[0]), ds.isel(time=[1])], "time", data_vars="all"),
        lambda ds: xr.concat([ds, ds], "position", data_vars="minimal"),
        lambda ds: ds.shift(time=1),
        lambda ds: ds.resample(time="2h").mean(),
        lambda ds: ds.resample(time="2h").max(),
        lambda ds: ds.sortby("x"),
        lambda ds: ds.isel(position=slice(20)),
        lambda ds: ds.drop_vars("n_positions"),
    ],
)
def test_any_other_change_gets_one_message(grid_and_ragged, change):
    changed = change(grid_and_ragged[1])
    for work in cl.read, lambda ds: ds.clusters.detect(30):
        with pytest.raises(ValueError, match="A ragged Dataset allows only selecting"):
            work(changed)
