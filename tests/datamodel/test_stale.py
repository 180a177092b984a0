"""Whatever xarray did to a Dataset, a result is right or refused."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn import cluster, mixture

import clustlife_nb as cl
from clustlife_nb.datamodel.schema import make_dataset
from tests.making import on_a_line

JOINING = [
    {"coords": "different", "compat": "equals", "data_vars": "all", "join": "outer"},
    {"coords": "minimal", "compat": "override", "data_vars": "minimal", "join": "outer"},
]


@pytest.fixture(scope="module")
def noisy():
    return cl.datasets.simulate(60, 40, seed=1, noise=12, dropout=0.03).clusters.detect(50)


def daily_meetings(n_days=10):
    """Three that drift together at 0.5 m/s, hour by hour."""
    times = pd.date_range("2024-01-01", periods=24 * n_days, freq="h")
    x = np.arange(3)[:, None] + 1800.0 * np.arange(len(times))
    return make_dataset(range(3), times, {"x": x, "y": 0 * x})


@pytest.mark.parametrize("chunks", [None, {"time": 50}])
@pytest.mark.parametrize("how", ["detect", "track"])
def test_a_hole_in_the_time_axis_is_ticks_without_data(how, chunks):
    whole = daily_meetings() if chunks is None else daily_meetings().chunk(chunks)
    mornings = whole["time"].dt.hour < 12
    if how == "detect":
        ds = whole.sel(time=mornings).clusters.detect(5)
    else:
        ds = whole.clusters.detect(5).sel(time=mornings).clusters.track()
    lives = ds.clusters.lifetimes()
    assert lives["duration"].tolist() == [pd.Timedelta("12h")] * 10
    assert lives[["left_censored", "right_censored"]].all(axis=None)
    blanked = whole.where(mornings).isel(time=slice(-12)).clusters.detect(5)
    pd.testing.assert_frame_equal(ds.clusters.relate(), blanked.clusters.relate())
    assert ds.clusters.approaching((1e9, 0))["closing_speed"].max() == pytest.approx(0.5)
    assert ds.clusters.snapshots()["speed"].max() == pytest.approx(0.5)


def test_labels_have_holes_only_on_a_regular_clock():
    def n_lives(times):
        return len(cl.from_labels(pd.DataFrame(0, range(3), times)).clusters.lifetimes())

    assert n_lives([0, 1, 2, 10, 11, 12]) == 2
    assert n_lives([0.1, 0.2, 0.3, 0.7, 0.8]) == 2
    assert n_lives([2001, 2003, 2004, 2009]) == 1
    assert n_lives(pd.date_range("2024-01", periods=14, freq="MS")) == 1


def test_a_hole_too_long_to_fill_is_refused():
    ds = on_a_line(*[[0] * 4] * 3).assign_coords(time=[0, 1, 2, 10**9])
    with pytest.raises(ValueError, match=r"holes.*follows 2\b"):
        ds.clusters.detect(1)


@pytest.mark.parametrize("joining", JOINING)
@pytest.mark.parametrize("some", [slice(None), slice(3)])
def test_fleets_that_were_clustered_apart_are_never_fused(joining, some):
    near = on_a_line(*[[0, 0]] * 6).clusters.detect(1)
    far = on_a_line(*[[714e3] * 2] * 6).assign_coords(trajectory=range(6, 12)).clusters.detect(1)
    both = xr.concat([ds.isel(trajectory=some) for ds in (near, far)], "trajectory", **joining)
    for method in (both.clusters.track, both.clusters.relate):
        with pytest.raises(ValueError, match=r"separate runs.*detect\("):
            method()
    assert len(both.clusters.detect(1).clusters.lifetimes()) == 2


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_groups_that_were_clustered_apart_are_never_fused():
    ds = on_a_line(*[[0, 0]] * 3, *[[714e3] * 2] * 3)
    ds = ds.assign_coords(route=("trajectory", list("aaabbb")))
    with pytest.raises(ValueError, match="separate runs"):
        ds.groupby("route").map(lambda route: route.clusters.detect(1)).clusters.track()


def joined_in_time(ds, joining):
    other = ds.clusters.detect(30)
    return xr.concat([ds.isel(time=slice(20)), other.isel(time=slice(20, None))], "time", **joining)


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(
    "edit",
    [
        lambda ds: ds.roll(time=10),
        lambda ds: ds.assign(cluster=ds["cluster"].where(ds["x"] < ds["x"].median(), -1)),
        lambda ds: ds.assign(cluster=ds["cluster"].where(ds["tick"] != 7, -1)),
        lambda ds: joined_in_time(ds, JOINING[0]),
        lambda ds: joined_in_time(ds, JOINING[1]),
    ],
)
def test_edited_ids_are_refused_until_tracked_again(noisy, edit, chunked):
    edited = edit(noisy).chunk(time=9) if chunked else edit(noisy)
    for name in ("relate", "lifetimes", "stays"):
        with pytest.raises(ValueError, match=r"no longer fit.*track\(\)"):
            getattr(edited.clusters, name)()
    expected = cl.from_labels(edited["cluster"].compute())["cluster"].values
    assert (edited.clusters.track()["cluster"].values == expected).all()


@pytest.mark.parametrize("joining", JOINING)
@pytest.mark.parametrize("dim", ["time", "trajectory"])
def test_the_parts_of_one_run_join_again(noisy, dim, joining):
    parts = [noisy.isel({dim: slice(20)}), noisy.isel({dim: slice(20, None)})]
    whole = xr.concat(parts, dim, **joining)
    pd.testing.assert_frame_equal(whole.clusters.relate(), noisy.clusters.relate())


def test_stops_do_not_outlive_the_ticks_that_they_were_found_for(noisy):
    stops = noisy.clusters.motion(20)
    assert "moving" in stops.isel(time=slice(5, 20), trajectory=slice(30)).clusters.track()
    for ticks in (slice(None, None, 2), [0, 1, 2, 9, 10]):
        thinned = stops.isel(time=ticks)
        for again in (thinned.clusters.track(), thinned.clusters.detect(50)):
            assert "moving" not in again
            assert "error_radius" not in str(again.clusters.summary())
        assert "moving" in thinned.clusters.motion(20).clusters.track()


@pytest.mark.parametrize("method", ["track", "relate", "summary"])
def test_lost_settings_are_not_replaced_by_defaults(noisy, method):
    bare = noisy.clusters.motion(20).drop_attrs()
    with pytest.raises(ValueError, match=r"settings.*are gone.*detect\("):
        getattr(bare.clusters, method)()
    pd.testing.assert_frame_equal(
        bare.clusters.detect(50).clusters.relate(), noisy.clusters.relate()
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda ds: ds.assign_coords(trajectory=["Zed", "Yan", "Xia", "Loner"]),
        lambda ds: ds.assign_coords(trajectory=list("dbca")).sortby("trajectory"),
        lambda ds: ds.isel(trajectory=[2, 0, 3, 1]),
    ],
)
def test_ragged_trajectories_can_be_renamed_and_reordered(change):
    fixes = cl.read(on_a_line([0, 0], [1, 1], [2, 9], [50, None]))
    grid, ragged = (cl.resample(fixes, ragged=ragged) for ragged in (False, True))
    expected = change(grid).clusters.detect(1).clusters.memberships()
    for found in (change(ragged).clusters.detect(1), change(ragged.clusters.detect(1))):
        pd.testing.assert_frame_equal(found.clusters.memberships(), expected)


@pytest.mark.parametrize("metric", ["haversine", "precomputed"])
def test_an_estimator_that_does_not_expect_metres_is_refused(metric):
    with pytest.raises(ValueError, match="eps="):
        on_a_line([0], [1]).clusters.detect(estimator=cluster.DBSCAN(1e-5, metric=metric))


@pytest.mark.filterwarnings("ignore")  # scikit-learn's, about so few points.
@pytest.mark.parametrize(
    "estimator",
    [
        cluster.SpectralClustering(2, affinity="nearest_neighbors"),
        cluster.SpectralClustering(3),
        cluster.AgglomerativeClustering(3),
        cluster.BisectingKMeans(3),
        cluster.MeanShift(),
        cluster.OPTICS(),
        cluster.Birch(),
        mixture.GaussianMixture(3),
    ],
    ids=repr,
)
def test_no_estimator_stops_at_a_tick_with_few_positions(estimator):
    x = np.random.default_rng(0).normal(size=(12, 12)) + 50 * (np.arange(12) % 2)[:, None]
    ds = on_a_line(*np.where(np.tri(12).T, x, np.nan))
    ids = ds.clusters.detect(estimator=estimator, min_cluster=2)["cluster"]
    assert ids[0, 0] == -1
    assert ids[:, -1].max() >= 0
