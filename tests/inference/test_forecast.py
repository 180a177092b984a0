"""Forecasts: what counts as having happened, and that nothing is known before its time."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_info, threadpool_limits

import clustlife_nb as cl
from clustlife_nb.datasets.herd import herd
from clustlife_nb.inference import learning
from clustlife_nb.inference.skill import skill_of
from tests.making import on_a_line


@pytest.fixture(autouse=True)
def few_rounds(monkeypatch):
    monkeypatch.setattr(learning, "_GROWTH", 2)


@pytest.fixture(scope="module")
def city():
    return cl.datasets.load("city").isel(time=slice(150, 260))


def happened(ds, *arguments):
    return ds.clusters.forecast(*arguments)["happened"].astype(float).fillna(-1).tolist()


def test_an_end_is_unknown_after_a_lost_fix_and_near_the_datas_end():
    ds = on_a_line([0] * 11, [0, 0, 0, 9, 0, 0, 0, None, 0, 0, 0])
    assert happened(ds.clusters.detect(1, min_cluster=2), 2) == [0, 1, 1, 0, -1, -1, 0, -1, -1]


def memoryless_pairs(n_pairs, n_ticks, random):
    """Pairs that part with a hazard of 0.05 at every tick, and then soon meet again."""
    apart = np.zeros((n_pairs, n_ticks), bool)
    for tick in range(1, n_ticks):
        apart[:, tick] = random.random(n_pairs) < np.where(apart[:, tick - 1], 0.5, 0.05)
    x = 1e4 * np.arange(n_pairs)[:, None, None] + np.stack([0 * apart, 100.0 * apart], axis=1)
    return x.reshape(-1, n_ticks)


def test_what_is_scored_does_not_depend_on_what_happened():
    random = np.random.default_rng(0)
    x = memoryless_pairs(60, 800, random)
    x[random.random(x.shape) < 0.15] = np.nan
    clusters = on_a_line(*x).clusters.detect(10, min_cluster=2).clusters
    table = clusters.forecast(6, model=DummyClassifier())
    assert table["happened"].mean() == pytest.approx(1 - 0.95**6, abs=0.03)


def as_fixes(x, times):
    table = pd.DataFrame({"id": np.arange(len(x)).repeat(x.shape[1]), "x": x.ravel(), "y": 0})
    return table.assign(time=np.broadcast_to(times, x.shape).ravel()).dropna()


@pytest.mark.parametrize("fixes", ["missed", "off the tick"])
def test_interpolation_gives_no_skill_and_no_later_fix_changes_a_forecast(fixes):
    random = np.random.default_rng(1)
    x = memoryless_pairs(10, 300, random) + random.normal(0, 1, (20, 300))
    if fixes == "missed":
        x[random.random(x.shape) < 0.15] = np.nan
    table = as_fixes(x, np.arange(300) + 0.3 * (fixes != "missed"))

    def forecast(table):
        ds = cl.resample(cl.read(table), 1, origin=0, method="linear", max_gap=9)
        return ds.clusters.detect(60, min_cluster=2).clusters.forecast(
            1, model=LogisticRegression()
        )

    whole, changed = forecast(table), forecast(table.assign(y=(table["time"] > 200) * table["id"]))
    assert not whole.attrs["has_skill"]
    assert whole.attrs["auc"] < 0.6
    assert whole.query("time <= 200")["probability"].equals(
        changed.query("time <= 200")["probability"]
    )


def test_the_table_and_plot_name_the_question_and_score_only_their_own_rows(city):
    city = city.assign_coords(
        fleet=city["trajectory"].copy(data=np.arange(city.sizes["trajectory"]) % 2)
    )
    clusters = city.clusters.detect(80, min_cluster=2, by="fleet").clusters
    table = clusters.forecast(3, model=MultinomialNB())
    assert table[:9].columns.name == "ends within 3min"
    for row in table[:20].itertuples():
        assert (city["fleet"].sel(trajectory=list(row.members)) == row.fleet).all()
    assert skill_of(table[-300:]).auc != table.attrs["auc"]
    assert "the whole forecast" in table[-300:].attrs["note"]


def test_beating_a_bad_baseline_is_no_skill_unless_a_constant_is_beaten_too():
    happened = np.arange(400) % 8 == 0
    table = pd.DataFrame({"cluster": range(400), "happened": happened, "baseline": 0.6})
    skill = skill_of(table.assign(probability=0.45 + 0.05 * happened))
    assert skill.brier < skill.baseline_brier
    assert not skill.has_skill
    assert "no skill beyond a constant" in skill.note


def test_two_radii_know_the_future():
    with pytest.raises(ValueError, match="without outer_eps"):
        herd(1).clusters.detect(50, outer_eps=100).clusters.forecast(1)


def test_forecasts_in_threads_leave_blas_as_it_was(city):
    clusters = city.isel(time=slice(30)).clusters.detect(50, min_cluster=2).clusters
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(2) as pool:
        list(pool.map(clusters.forecast, [1, 2, 3]))
        assert {
            each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"
        } == {2}


def test_a_cluster_may_divide_and_go_on():
    ds = on_a_line([0] * 7, [0] * 7, [0, 0, 0, 9, 9, 9, 9]).clusters.detect(1, min_cluster=2)
    assert happened(ds, 2, "divides") == [0, 1, 1, 0, 0, -1, -1]


def test_being_in_an_episode():
    ds = on_a_line(*[[0, 9, 18, 27, 27, 27, 36, 45, 54]] * 3).clusters.detect(1)
    jams = ds.clusters.congestion(min_members=3, max_speed=1)
    assert happened(ds, 2, jams) == [0, 0, 1, 1, 1, 0, 0, -1, -1]
    assert happened(ds, 2, jams[:0]) == [0] * 7 + [-1, -1]
    with pytest.raises(ValueError, match="same Dataset"):
        ds.clusters.forecast(2, jams.assign(clusters=[(5,)]))


@pytest.mark.parametrize("case", ["ends", "rules", "smoothed", "jams"])
def test_changing_the_data_after_a_time_changes_no_forecast_up_to_it(city, case):
    def forecast(ds):
        rules = {"min_contact": 3, "max_relative_speed": 2} if case == "rules" else {}
        ds = ds.clusters.detect(80, min_cluster=2, **rules)
        ds = ds.clusters.smooth(1) if case == "smoothed" else ds
        jams = ds.clusters.congestion(min_members=4, max_speed=1, min_duration="4min")
        table = ds.clusters.forecast(2, jams if case == "jams" else "ends")
        return table[table["time"] <= now].drop(columns="happened").rename_axis(columns=None)

    now, changed = city.indexes["time"][80], city.copy(deep=True)
    for axis in "lon", "lat":
        changed[axis][:, 81:] = np.roll(city[axis].values[:, 81:], 1, axis=0)
    whole = forecast(city)
    assert (whole["probability"] - whole["baseline"]).abs().max() > 0.05
    pd.testing.assert_frame_equal(forecast(changed), whole, check_exact=True)


def test_a_model_is_given_only_outcomes_that_were_known(city):
    ds = city.clusters.detect(50, min_cluster=2)
    table = ds.clusters.forecast(3, model=DummyClassifier())
    for probability, time in table.groupby("probability")["time"].min().items():
        known = table.loc[table["time"] <= time - pd.Timedelta("3min"), "happened"]
        assert probability == pytest.approx(known.mean())
    assert not table.attrs["has_skill"]
    assert "no skill beyond age" in table.attrs["note"]


def test_it_beats_age_where_motion_tells(city):
    clusters = city.clusters.detect(50, min_cluster=2).clusters
    skill = clusters.forecast("3min").attrs
    assert skill["has_skill"]
    assert skill["auc"] > skill["baseline_auc"] + 0.03
    assert clusters.forecast(3, model=LinearSVC()).attrs["auc"] > 0.7  # It gives no probabilities.


def test_where_nothing_tells_the_default_stays_with_age():
    random = np.random.default_rng(0)
    x = np.where(random.random(600) < 0.15, 50, 0) + random.normal(0, 1, (2, 600))
    x[0] = random.normal(0, 1, 600)
    skill = on_a_line(*x).clusters.detect(10, min_cluster=2).clusters.forecast(2).attrs
    assert not skill["has_skill"]
    assert skill["brier"] == pytest.approx(skill["baseline_brier"], rel=0.01)


def test_names_play_no_part():
    named = herd(6), herd(6).assign_coords(trajectory=list("zyxwvutsrqpo"))
    runs = (ds.clusters.detect(50, min_cluster=2) for ds in named)
    one, other = (ds.clusters.forecast(2, model=RandomForestClassifier(5)) for ds in runs)
    assert one["probability"].nunique() > 3
    assert np.allclose(*(np.sort(t["probability"]) for t in (one, other)), equal_nan=True)


def test_no_clusters_give_an_empty_table():
    empty = herd(1).clusters.detect(1e-3).clusters
    table = empty.forecast(2)
    assert list(table) == ["time", "cluster", "probability", "baseline", "happened", "members"]
    assert table.empty
    assert empty.plot.forecast(table).Text


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"horizon": 0}, "horizon"),
        ({"horizon": "1min"}, "at least one step"),
        ({"outcome": "leaves"}, "ends, divides"),
        ({"outcome": pd.DataFrame()}, "congestion"),
        ({"model": LinearSVC}, "classifier"),
    ],
)
def test_bad_arguments(options, named):
    with pytest.raises(ValueError, match=named):
        herd(1).clusters.detect(50).clusters.forecast(**{"horizon": 1} | options)
