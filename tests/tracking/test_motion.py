import numpy as np
import pytest
import xarray as xr

from clustlife_nb.datamodel.schema import make_dataset
from tests.making import on_a_line


def states(values):
    return "".join("?" if np.isnan(value) else "sm"[int(value)] for value in np.ravel(values))


@pytest.mark.parametrize(
    ("x", "min_stop", "expected"),
    [
        ([0, 10, 19, 19, 29], None, "?mssm"),  # Exactly the radius is a move.
        ([0, 4, 8, 12, 16, 20], None, "?sssms"),  # A drift from the anchor at 4 ends the stop.
        ([0, 0, None, 50, 51, 51], None, "?s??ss"),
        ([0, 20, 20, 40, 40, 40, 60], 2, "?mmmssm"),
    ],
)
def test_stop_and_move(x, min_stop, expected):
    assert states(on_a_line(x).clusters.motion(10, min_stop=min_stop)["moving"]) == expected


def test_trajectories_do_not_run_into_each_other():
    assert states(on_a_line([0, 0], [0, 0]).clusters.motion(1)["moving"]) == "?s?s"


def test_the_radius_may_vary():
    ds = on_a_line([0, 5, 10], [0, 5, 10])
    by_trajectory = xr.DataArray([9, 1], coords={"trajectory": [1, 0]})
    assert states(ds.clusters.motion(by_trajectory)["moving"]) == "?mm?ss"
    by_time = xr.DataArray([1, 1, 9], coords={"time": [0, 1, 2]})
    assert states(ds.clusters.motion(by_time)["moving"]) == "?ms?ms"


def test_the_radius_is_metres():
    lon = np.array([[179.9995, -179.9995]])  # 55.6 m at 60 degrees north
    ds = make_dataset([0], [0, 1], {"lon": lon, "lat": lon * 0 + 60})
    assert [states(ds.clusters.motion(r)["moving"]) for r in (55, 56)] == ["?m", "?s"]


def test_a_parked_cluster_that_gains_members_stays_parked():
    parked, late = [[0, 0, 0, 30]] * 3, [[500, 500, 10, 40], [900, 900, 20, 50]]
    ds = on_a_line(*parked, *late, [-5, -5, -5, -99]).clusters.detect(10).clusters.motion(2)
    assert states(ds.clusters.snapshots()["moving"]) == "?ssm"
    events = ds.clusters.relate()
    assert events["relation"].tolist() == ["T_ENTER", "T_ENTER", "T_LEAVE"]
    assert states(events["moving"]) == "sss"  # The leaver left a cluster that was still parked.
    assert states(ds.clusters.motion(2, cluster_radius=31).clusters.snapshots()["moving"]) == "?sss"


def test_the_summary_states_the_implied_speed():
    ds = on_a_line([0, 0], length_units="m")
    ds = ds.assign_coords(time=np.array([0, 60], "datetime64[s]")).clusters.motion(30)
    assert "slower than 0.5 m/s" in str(ds.clusters.detect(1).clusters.summary())


def test_a_bad_radius_is_named():
    with pytest.raises(ValueError, match="error_radius must be"):
        on_a_line([0]).clusters.motion(0)
