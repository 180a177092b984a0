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


@pytest.mark.parametrize("size", [4, 10])
def test_counting_strays(size):
    ds = detected(lose(*groups(size, 10), "single fixes"), count_strays=True)
    assert_within_band(ds.clusters.survival(confidence=0.999), geometric(10))


def test_trios_and_their_stays_and_episodes_are_unbiased():
    clusters = detected(lose(*groups(3, 10, 12_000), "single fixes")).clusters
    jams = clusters.congestion(min_members=3, max_speed=1)
    for lives, n_steps in (None, 3), (clusters.stays(), 3), (jams, 2):
        assert clusters.survival(lives).loc[3, "survival"] == pytest.approx(0.9**n_steps, abs=0.02)


@pytest.mark.parametrize("confidence", [0.8, 0.95])
def test_the_band_covers_the_true_curve_as_often_as_it_says(confidence):
    clusters = detected(lose(*groups(2, 10, 20_000), "single fixes"), min_cluster=2).clusters
    lives = clusters.lifetimes()
    study = pd.Series(np.random.default_rng(0).integers(200, size=len(lives)), lives.index)
    curves = clusters.survival(lives, by=study, confidence=confidence).xs(3, level="duration")
    covered = (curves["lower"] <= 0.9**3) & (curves["upper"] >= 0.9**3)
    assert stats.binomtest(covered.sum(), 200, confidence).pvalue > 0.01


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
    loose = ds.clusters.detect(15).clusters  # The same ticks, and ids for each of these lives.
    for table in lives, ds.clusters.stays(), ds.clusters.congestion(min_members=3, max_speed=1):
        with pytest.raises(ValueError, match="not this Dataset's"):
            loose.survival(table)
    bare = lives[["duration", "left_censored", "right_censored"]]
    pd.testing.assert_frame_equal(early.survival(bare), ds.clusters.survival())
