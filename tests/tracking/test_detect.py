import math

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from sklearn.cluster import DBSCAN, HDBSCAN, KMeans

import clustlife_nb as cl
from clustlife_nb.datamodel.schema import make_dataset
from clustlife_nb.datamodel.storage import base
from tests import making
from tests.making import from_flows, on_a_line


@pytest.fixture(scope="module")
def noisy():
    return cl.datasets.simulate(120, 60, seed=1, noise=12, dropout=0.03)


def as_fixes(ds):
    return ds[["x", "y"]].reset_coords(drop=True).to_dataframe().dropna().reset_index()


def test_ids_count_from_zero_by_birth_then_first_member_and_are_not_reused():
    ds = on_a_line([9, 9, 0, 9], [9, 9, 50, 9], [0, 20, 20, None], [5, 20, 20, 20])
    ids = ds.clusters.detect(1, min_cluster=2)["cluster"]
    assert ids.dtype == np.int32
    assert ids.values.tolist() == [[0, 0, -1, 2], [0, 0, -1, 2], [-1, 1, 1, -2], [-1, 1, 1, -1]]


def test_a_cluster_below_min_cluster_is_dissolved():
    ds = on_a_line([0], [1], [10], [11], [12]).clusters.detect(1, min_samples=2, min_cluster=3)
    assert ds["cluster"].values.ravel().tolist() == [-1, -1, 0, 0, 0]


def test_min_samples_defaults_to_min_cluster():
    chain = on_a_line([0], [1], [2], [3])
    assert (chain.clusters.detect(1, min_cluster=4)["cluster"] == -1).all()
    assert (chain.clusters.detect(1, min_cluster=4, min_samples=3)["cluster"] == 0).all()


def test_height_counts():
    flat = on_a_line([0], [0], [0])
    assert (flat.assign(z=flat["x"] + [[0], [5], [10]]).clusters.detect(4)["cluster"] == -1).all()


def test_the_input_is_left_alone_and_old_settings_are_forgotten(noisy):
    before = noisy.copy(deep=True)
    limited = noisy.clusters.detect(30, max_dist_centroid=5)
    xr.testing.assert_identical(noisy, before)
    xr.testing.assert_identical(limited.clusters.detect(50), noisy.clusters.detect(50))
    assert limited.attrs["eps"] == 30


def test_row_order_and_names_decide_nothing(noisy):
    def events(fixes):
        return cl.resample(fixes, max_gap=1).clusters.detect(50).clusters.relate()

    fixes = as_fixes(noisy)
    expected = events(fixes)
    pd.testing.assert_frame_equal(events(fixes.sample(frac=1, random_state=0)), expected)
    renamed = events(fixes.assign(trajectory=1000 - fixes["trajectory"]))
    renamed["members"] = [tuple(sorted(1000 - k for k in row)) for row in renamed["members"]]
    told = ["time", "relation", "members", "censored"]
    assert sorted(renamed[told].values.tolist()) == sorted(expected[told].values.tolist())


TABLES = ["relate", "snapshots", "flows", "memberships", "lifetimes"]


@pytest.mark.parametrize(("fewest_ticks", "ragged"), [(1, False), (7, False), (7, True)])
def test_blocks_threads_and_raggedness_decide_nothing(noisy, monkeypatch, fewest_ticks, ragged):
    def tables(ragged):
        ds = cl.resample(as_fixes(noisy), max_gap=1, ragged=ragged)
        ds = ds.clusters.detect(50).clusters.motion(20)
        return [getattr(ds.clusters, name)() for name in TABLES]

    expected = tables(False)
    monkeypatch.setattr(base, "_BLOCK_ROWS", 1)
    monkeypatch.setattr(base, "_FEWEST_TICKS", fewest_ticks)
    for found, table in zip(tables(ragged), expected, strict=True):
        pd.testing.assert_frame_equal(found, table, check_exact=True)


def test_the_order_of_dimensions_and_axes_decides_nothing(noisy):
    turned = noisy.transpose("time", "trajectory").isel(trajectory=slice(None, None, -1))
    xr.testing.assert_equal(
        turned.clusters.detect(50)["cluster"], noisy.clusters.detect(50)["cluster"]
    )


@pytest.mark.parametrize("estimator", [KMeans(3), HDBSCAN(min_cluster_size=3, copy=True)])
def test_scikit_learn_clusterers_find_the_split(estimator):
    scene = cl.datasets.load("figure7b")
    ds = scene.clusters.detect(estimator=estimator)
    assert sorted(ds["cluster"][:, 1].to_series().value_counts()) == [13, 13, 14]
    assert estimator.get_params().get("random_state") is None
    assert "eps" not in ds.attrs


def test_an_estimator_gets_sorted_metres_and_a_seed():
    seen = []

    class Spy(KMeans):
        def fit_predict(self, points):
            seen.append((points, self.random_state))
            return np.zeros(len(points), int)

    lon = np.array([[10.002], [10.0], [10.001]])
    make_dataset("a b c".split(), [0], {"lon": lon, "lat": lon * 0 + 60}).clusters.detect(  # noqa: SIM905
        estimator=Spy(1)
    )
    [(points, seed)] = seen
    assert np.diff(points[:, 0]) == pytest.approx([55.6, 55.6], abs=0.01)
    assert seed == 0


def test_an_estimator_gets_true_distances_across_the_globe():
    lon = np.array([[0, 0.0005, 0.001, 179.9995, 180, -179.9995, 90, 90.002, 90.004]]).T
    ds = make_dataset(range(9), [0], {"lon": lon, "lat": lon * 0})
    ids = ds.clusters.detect(estimator=DBSCAN(60, min_samples=3))["cluster"]
    assert ids.values.ravel().tolist() == [0, 0, 0, 1, 1, 1, -1, -1, -1]


def test_a_tick_with_too_few_points_for_the_estimator_has_no_cluster():
    ds = on_a_line([0, 0], [1, 1], [2, 2], [50, None], [90, None])
    ids = ds.clusters.detect(estimator=KMeans(4), min_cluster=2)["cluster"]
    assert ids[:, 1].values.tolist() == [-1, -1, -1, -2, -2]


@given(making.labels(), making.rules)
def test_tracking_again_is_as_if_from_the_start(labels, rules):
    ds = cl.from_labels(labels, min_cluster=rules["min_cluster"])
    again = ds.clusters.track(min_shared=rules["min_shared"], count_strays=rules["count_strays"])
    xr.testing.assert_identical(again, cl.from_labels(labels, **rules))
    xr.testing.assert_identical(again.clusters.track(), again)


def test_track_can_lift_the_centre_limit():
    ds = on_a_line([0, 10], [1, 11], [2, 12]).clusters.detect(1, max_dist_centroid=5)
    assert len(ds.clusters.track().clusters.relate()) == 4
    assert ds.clusters.track(max_dist_centroid=math.inf).clusters.relate().empty


@pytest.mark.parametrize(
    "select",
    [
        lambda ds: ds.isel(trajectory=slice(50)),
        lambda ds: ds.isel(time=slice(None, None, 2)),
        lambda ds: ds.isel(time=[0, 1, 5]),
        lambda ds: ds.where(ds["x"] > 0),
    ],
)
def test_stale_ids_are_refused_until_tracked_again(noisy, select):
    selected = select(noisy.clusters.detect(50))
    for name in TABLES:
        with pytest.raises(ValueError, match=r"no longer fit.*track\(\)"):
            getattr(selected.clusters, name)()
    assert selected.clusters.track().clusters.snapshots()["n_members"].min() >= 3


def test_a_thinned_dataset_has_a_longer_step():
    ds = on_a_line(*[[0] * 5] * 3).clusters.detect(1).isel(time=[0, 2, 4]).clusters.track()
    assert ds.clusters.lifetimes()["duration"].tolist() == [6]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "needs eps="),
        ({"eps": 0}, "eps must be a number above 0"),
        ({"eps": math.nan}, "eps must be"),
        ({"eps": "50m"}, "eps must be a number.*'50m'"),
        ({"eps": 1, "min_cluster": 2.5}, "min_cluster must be a whole number"),
        ({"eps": 1, "min_samples": 0}, "min_samples must be"),
        ({"eps": 1, "min_shared": 80}, "min_shared must be a share.*0.8"),
        ({"eps": 1, "count_strays": "no"}, "count_strays must be True or False"),
        ({"eps": 1, "max_dist_centroid": -1}, "max_dist_centroid must be"),
        ({"eps": 1, "estimator": KMeans()}, "either"),
        ({"estimator": KMeans}, "must be a scikit-learn clusterer"),
    ],
)
def test_bad_parameters_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        on_a_line([0], [1]).clusters.detect(**settings)


def test_a_dataset_that_is_not_ready_says_what_to_do(noisy):
    with pytest.raises(ValueError, match="detect"):
        noisy.clusters.relate()
    with pytest.raises(ValueError, match="no time axis"):
        noisy.isel(time=0).clusters.detect(1)
    with pytest.raises(ValueError, match="axis is empty"):
        noisy.isel(time=[]).clusters.detect(1)
    with pytest.raises(ValueError, match="needs positions"):
        from_flows([("A", "P", 3)]).clusters.detect(1)
    with pytest.raises(ValueError, match="no longer match its axes"):
        cl.resample(as_fixes(noisy), ragged=True).isel(position=slice(5)).clusters.detect(1)


def test_labels_from_a_data_array_with_zoned_times():
    times = pd.date_range("2024-01-01 12:00", periods=2, freq="min", tz="Europe/Berlin")
    table = pd.DataFrame([[7, -1], [7, np.nan], [7, -1]], index=["c", "a", "b"], columns=times)
    ds = cl.from_labels(table)
    assert ds["cluster"].values.tolist() == [[0, -2], [0, -1], [0, -1]]
    assert ds.attrs["timezone"] == "Europe/Berlin"
    assert ds.indexes["time"][0] == pd.Timestamp("2024-01-01 11:00")
    xr.testing.assert_equal(cl.from_labels(ds["cluster"].T), ds)


def test_labels_need_times_as_columns():
    with pytest.raises(ValueError, match="must be distinct times"):
        cl.from_labels(pd.DataFrame({"before": [1], "after": [1]}))
