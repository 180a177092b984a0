import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clustlife_nb as cl
from tests.making import on_a_line


def pairs(*spans, n_ticks=10, times=None):
    """A pair that is together from each first tick to each last one."""
    rows = [
        [k if first <= tick <= last else -1 for tick in range(n_ticks)]
        for k, (first, last) in enumerate(spans)
        for _ in "ab"
    ]
    return cl.from_labels(pd.DataFrame(rows, columns=times), min_cluster=2)


def test_a_life_cut_off_is_no_death_and_an_unseen_start_has_no_age():
    # Deaths after 1, 2 and 4 ticks; one cut off after 3; one there from the start.
    curve = pairs((1, 1), (1, 2), (7, 9), (1, 4), (0, 0)).clusters.survival()
    assert curve.index.tolist() == [1, 2, 3, 4]
    assert curve["at_risk"].tolist() == [4, 3, 1, 1]
    assert curve["censored"].tolist() == [0, 0, 1, 0]
    assert curve["survival"].tolist() == [0.75, 0.5, 0.5, 0]


def test_the_band_is_greenwoods_on_the_log_log_scale():
    curve = pairs((1, 1), (1, 2), (1, 3), (1, 4)).clusters.survival(confidence=0.9)
    spread = 1.644854 * np.sqrt(1 / (4 * 3)) / -np.log(0.75)
    assert curve.loc[1, ["lower", "upper"]].tolist() == pytest.approx(
        [0.75 ** np.exp(spread), 0.75 ** np.exp(-spread)]
    )
    assert curve.loc[4, ["lower", "upper"]].isna().all()


def test_heavy_censoring_does_not_bias_the_curve():
    # Each step kills half, and the data ends soon: most lives cut off were seen for one tick.
    lives = [(first, first + d - 1) for first in (1, 2, 3) for d in [1] * 4 + [2] * 2 + [3, 4]]
    curve = pairs(*lives, n_ticks=4).clusters.survival()
    assert curve.loc[[1, 2], "survival"].tolist() == [0.5, 0.25]


def test_a_lost_signal_is_no_death():
    ds = cl.from_labels(pd.DataFrame([[-1, 0, 0, None]] * 3))
    assert ds.clusters.survival()["survival"].tolist() == [1]
    assert ds.clusters.fates().loc["death", "DISPERSE"][["n", "censored"]].tolist() == [0, 1]


def drawn(picture):
    """A word for each trajectory: "." is free, "?" has no position, and a letter is a cluster."""
    labels = [[{".": -1, "?": -2}.get(c, ord(c)) for c in word] for word in picture.split()]
    return cl.from_labels(pd.DataFrame(labels))


def test_a_step_counts_only_if_either_outcome_could_have_been_seen():
    # The second trio is seen to scatter, but could not have been seen to go on.
    clusters = drawn(".aaa. .aaa. .aaa. .bb.. .bb.. .bb?. " + ".cccc " * 6 + ".c?cc").clusters
    curve = clusters.survival()
    assert curve["at_risk"].to_dict() == {2: 2, 3: 2, 4: 0}
    assert curve["survival"].tolist() == [1, 0.5, 0.5]
    assert clusters.survival(clusters.lifetimes().assign(right_censored=True))["deaths"].sum() == 0


def test_smoothing_leaves_no_death_or_survival_at_the_edge():
    ds = drawn("...aaaaaa. " * 3 + "...bbbbbbb " * 3 + "...cccc... " * 3).clusters.smooth(2)
    curve = ds.clusters.survival()
    assert curve["at_risk"].to_dict() == {4: 3, 6: 0, 7: 0}
    assert curve["deaths"].sum() == 1


@pytest.mark.parametrize("picture", ["?? ?? ??", "... ... ...", "aa aa aa", "a a a"])
def test_without_a_birth_the_curve_is_empty(picture):
    clusters = drawn(picture).clusters
    assert clusters.survival().empty
    assert clusters.survival(clusters.stays(), by="cluster").empty


@pytest.mark.parametrize(
    "times", [pd.date_range("2024", periods=10, freq="5min"), np.arange(10) * 0.1]
)
def test_durations_are_in_the_datas_time(times):
    curve = pairs((1, 3), (4, 6), (2, 2), times=times).clusters.survival()
    assert (curve.index / (times[1] - times[0])).tolist() == pytest.approx([1, 3])
    assert curve["deaths"].tolist() == [1, 2]


def test_groups_and_other_tables():
    ds = pairs((1, 1), (2, 3), (3, 5))
    early = (ds.clusters.lifetimes()["start"] < 3).rename("early")
    curves = ds.clusters.survival(by=early)
    assert curves["survival"].to_dict() == {(False, 3): 0, (True, 1): 0.5, (True, 2): 0}
    assert ds.clusters.survival(by="birth").loc["GROUP"].equals(ds.clusters.survival())
    assert ds.clusters.survival(ds.clusters.stays())["deaths"].tolist() == [2, 2, 2]


def test_shares_of_births_and_deaths():
    labels = [[-1, 0, 0, -1]] * 3 + [[-1, 1, 0, -1]] * 3
    fates = cl.from_labels(pd.DataFrame(labels)).clusters.fates()
    assert fates.loc["birth", "n"].to_dict() == {"GROUP": 2, "DETACH": 0, "MERGE": 1}
    assert fates.loc["death", "share"].tolist() == pytest.approx([1 / 3, 2 / 3, 0])


@pytest.mark.parametrize(
    ("bad", "named"),
    [
        ({"by": "colour"}, "birth"),
        ({"by": pd.Series({7: "a"})}, "each life"),
        ({"confidence": 95}, "0.95"),
        ({"lives": "birth"}, "lifetimes"),
    ],
)
def test_bad_arguments(bad, named):
    with pytest.raises(ValueError, match=named):
        pairs((1, 1)).clusters.survival(**bad)


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.integers(0, 2))
def test_any_curve_falls_from_1_inside_its_band(seed, window):
    random = np.random.default_rng(seed)
    n_ticks = random.integers(2, 25)
    x = (random.random((4, n_ticks)) < 0.25).cumsum(axis=1).repeat(3, axis=0) % 3 * 10.0
    x += random.normal(0, 0.5, x.shape) + (random.random(x.shape) < 0.1) * 100
    x[random.random(x.shape) < random.choice([0, 0.1, 0.4])] = np.nan
    ds = on_a_line(*x).clusters.detect(1, min_cluster=int(random.integers(2, 4)))
    clusters = (ds.clusters.smooth(window) if window else ds).clusters
    jams = clusters.congestion(min_members=4, max_speed=5)
    for lives in clusters.lifetimes(), clusters.stays(chained=bool(seed % 2)), jams:
        curve = clusters.survival(lives)
        if "birth" in lives:
            rates = clusters.at_risk().groupby("age")["ends"].mean()
            product = (1 - rates).cumprod().reindex(curve.index, method="ffill").fillna(1)
            assert curve["survival"].tolist() == pytest.approx(product.tolist())
        assert (np.diff([1, *curve["survival"], 0]) <= 0).all()
        assert (curve["deaths"] <= curve["at_risk"]).all()
        assert (curve["deaths"] + curve["censored"]).sum() <= len(lives)
        banded = curve.dropna()
        assert banded["survival"].between(banded["lower"], banded["upper"]).all()
