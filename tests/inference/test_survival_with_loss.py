"""Survival estimated from simulated groups, some of whose positions are lost."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import clustlife_nb as cl
from clustlife_nb.datamodel.schema import make_dataset

N_TICKS = 24
AGES = [3, 6, 12]


def groups(sizes, means, n_groups=3000, one_by_one=False, seed=0):
    """Each trajectory's x. A group meets at tick 2, and scatters after a geometric time."""
    random = np.random.default_rng(seed)
    group = np.repeat(np.arange(n_groups), np.resize(sizes, n_groups))
    mean = np.resize(means, n_groups)
    life = random.geometric(1 / mean[group]) if one_by_one else random.geometric(1 / mean)[group]
    rank = np.arange(len(group)) - group.searchsorted(group)
    ticks = np.arange(N_TICKS)
    together = (ticks >= 2) & (ticks < 2 + life[:, None])
    return 1000.0 * group[:, None] + np.where(together, 0, 10 + 10 * rank[:, None]), group


def lose(x, group, kind):
    random = np.random.default_rng(1)
    draws = random.random(x.shape)
    lost = {
        "single fixes": draws < 0.1,
        "bursts": np.logical_or.reduce([np.roll(draws, k, axis=1) < 0.03 for k in range(3)]),
        "poor devices": draws < random.choice([0.01, 0.25], (len(x), 1), p=[0.7, 0.3]),
        "whole groups": draws[group] < 0.1,
    }
    return np.where(lost[kind], np.nan, x)


def detected(x, **settings):
    ds = make_dataset(range(len(x)), range(x.shape[1]), {"x": x, "y": x * 0})
    return ds.clusters.detect(1, **settings)


def assert_within_band(curve, truth):
    rows = curve.loc[AGES]
    assert (rows["lower"] <= truth).all()
    assert (truth <= rows["upper"]).all()
    # The band is wide where much is hidden, so the estimate is held to a limit of its own.
    assert rows["survival"].to_numpy()[:2] == pytest.approx(truth[:2], abs=0.04)
    assert (rows["upper"] - rows["lower"]).iloc[0] < 0.3


def geometric(*means):
    return np.mean([(1 - 1 / mean) ** np.array(AGES) for mean in means], axis=0)


@pytest.mark.parametrize("loss", ["single fixes", "bursts", "poor devices", "whole groups"])
@pytest.mark.parametrize(("size", "min_cluster"), [(2, 2), (3, 2), (3, 3), (4, 3), (10, 3)])
def test_lifetimes(size, min_cluster, loss):
    ds = detected(lose(*groups(size, 10), loss), min_cluster=min_cluster)
    assert_within_band(ds.clusters.survival(confidence=0.999), geometric(10))


@pytest.mark.parametrize("size", [3, 5, 10])
def test_episodes_and_stays(size):
    clusters = detected(lose(*groups(size, 10), "single fixes")).clusters
    jams = clusters.congestion(min_members=max(size - 2, 3), max_speed=1)
    truth = geometric(10) / 0.9  # A cluster of one tick has no speed, so it is no jam.
    assert_within_band(clusters.survival(jams, confidence=0.999), truth)
    assert_within_band(clusters.survival(clusters.stays(), confidence=0.999), geometric(10))


def test_stays_that_end_together_narrow_no_band():
    clusters = detected(groups(10, 10, 100)[0]).clusters
    estimates = ["survival", "lower", "upper"]
    of_stays = clusters.survival(clusters.stays())[estimates]
    pd.testing.assert_frame_equal(of_stays, clusters.survival()[estimates])


@pytest.mark.parametrize("size", [3, 4, 10])
def test_smoothing_bridges_only_the_lives_that_go_on(size):
    x, group = groups(size, 10)
    clusters = detected(lose(x, group, "single fixes")).clusters.smooth(1).clusters
    truth = geometric(10) / 0.9  # Smoothing drops the lives of one tick.
    for lives in None, clusters.stays():
        assert_within_band(clusters.survival(lives, confidence=0.999), truth)


@pytest.mark.parametrize("size", [4, 10])
def test_counting_strays(size):
    ds = detected(lose(*groups(size, 10), "single fixes"), count_strays=True)
    assert_within_band(ds.clusters.survival(confidence=0.999), geometric(10))


@pytest.mark.parametrize("loss", ["single fixes", "bursts", "poor devices", "whole groups"])
def test_small_groups_that_die_sooner_are_also_hidden_more(loss):
    curve = detected(lose(*groups([3, 10], [4, 40], 6000), loss)).clusters.survival()
    assert_within_band(curve, geometric(4, 40))
    assert curve.loc[AGES, "survival"].to_numpy() == pytest.approx(geometric(4, 40), abs=0.025)


def test_trios_and_their_stays_and_episodes_are_followed_through_their_gaps():
    clusters = detected(lose(*groups(3, 20, 20_000), "single fixes")).clusters
    jams = clusters.congestion(min_members=3, max_speed=1)
    for lives, n_safe in (None, 0), (clusters.stays(), 0), (jams, 1):
        curve = clusters.survival(lives)
        assert curve.loc[10, "survival"] == pytest.approx(0.95 ** (10 - n_safe), abs=0.015)
        assert curve.loc[10, "upper"] - curve.loc[10, "lower"] < 0.04
        assert curve.index[curve["survival"] <= 0.5][0] == 14 + n_safe


def test_lives_chosen_for_their_length_are_followed_without_bias():
    clusters = detected(lose(*groups(3, 10, 20_000), "single fixes")).clusters
    curve = clusters.survival(clusters.lifetimes().query("duration >= 3"))
    assert curve.loc[12, "survival"] == pytest.approx(0.9**10, abs=0.03)


@pytest.mark.parametrize("noise", [0, 4, 8])
def test_a_lost_link_does_not_split_a_loose_cluster(noise):
    whole = cl.datasets.simulate(1000, 300, noise=noise)
    x = lose(whole["x"].values, np.arange(1000), "single fixes")
    lossy = whole.where(~np.isnan(x))
    truth, curve = (ds.clusters.detect(50).clusters.survival() for ds in (whole, lossy))
    truth, found = (each.reindex(AGES, method="ffill").fillna(1) for each in (truth, curve))
    assert found["survival"].to_numpy() == pytest.approx(truth["survival"], abs=0.06)
    assert truth["survival"].between(found["lower"], found["upper"]).iloc[-1]
    if noise == 8:
        chunked = lossy.chunk(time=7).clusters.detect(50)
        pd.testing.assert_frame_equal(chunked.clusters.survival(), curve)


@pytest.mark.parametrize("loss", ["single fixes", "bursts", "poor devices"])
@pytest.mark.parametrize(("size", "min_cluster"), [(3, 2), (5, 3)])
def test_groups_that_lose_their_members_one_by_one(size, min_cluster, loss):
    x = lose(*groups(size, 12, 8000, one_by_one=True), loss)
    curve = detected(x, min_cluster=min_cluster).clusters.survival()
    truth = stats.binom.sf(min_cluster - 1, size, geometric(12))
    assert_within_band(curve, truth)
    assert curve.loc[AGES, "survival"].to_numpy() == pytest.approx(truth, abs=0.02)


@pytest.mark.parametrize("loss", ["single fixes", "bursts"])
def test_the_band_allows_for_the_splits_and_merges_that_lost_fixes_hide(loss):
    random, x = np.random.default_rng(0), np.empty((600, 600))
    place = random.integers(150, size=600)
    for tick in range(600):
        goal = np.where(random.random(150) < 0.03, random.integers(150, size=150), np.arange(150))
        place = np.where(random.random(600) < 0.6, goal[place], place)
        place = np.where(random.random(600) < 0.02, random.integers(150, size=600), place)
        x[:, tick] = 100 * place
    truth = detected(x).clusters.survival().loc[AGES, "survival"]
    curve = detected(lose(x, np.arange(600), loss)).clusters.survival().loc[AGES]
    assert truth.between(curve["lower"], curve["upper"]).all()
    assert (curve["upper"] - curve["lower"]).max() < 0.25


def test_clusterings_without_positions():
    x, group = groups(10, 10)
    labels = np.where(x % 1000 == 0, group[:, None], -1)
    ds = cl.from_labels(pd.DataFrame(lose(labels, group, "single fixes")))
    assert_within_band(ds.clusters.survival(confidence=0.999), geometric(10))


def test_without_loss_it_is_scipys_estimate():
    clusters = detected(groups([3, 4, 9], [5, 10, 30], 300)[0]).clusters
    lives, curve = clusters.lifetimes(), clusters.survival()
    seen = lives["duration"] - lives["right_censored"]
    expected = stats.ecdf(stats.CensoredData.right_censored(seen, lives["right_censored"])).sf
    band = expected.confidence_interval(method="log-log")
    for name, edge in {"survival": expected, "lower": band.low, "upper": band.high}.items():
        assert curve[name].to_numpy() == pytest.approx(edge.evaluate(curve.index))


def test_the_lives_of_another_dataset_are_refused_with_advice_that_works():
    ds = detected(groups(3, 10, 20)[0])
    lives, early = ds.clusters.lifetimes(), ds.isel(time=slice(4)).clusters
    with pytest.raises(ValueError, match="not this Dataset's"):
        early.survival(lives)
    bare = lives[["duration", "left_censored", "right_censored"]]
    pd.testing.assert_frame_equal(early.survival(bare), ds.clusters.survival())
