"""The test against chance: what a draw is, and what is made of the draws."""

import itertools
import threading
import weakref

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clustlife_nb as cl
from clustlife_nb.datamodel.blocks import frames_of
from clustlife_nb.datamodel.settings import settings_of
from clustlife_nb.datasets.herd import FRIENDS, herd
from clustlife_nb.inference import null_test
from tests.making import on_a_line
from tests.wandering import in_layouts, wanderers

pytestmark = pytest.mark.filterwarnings("ignore:There are too few shifts")


@pytest.fixture
def one_thread(monkeypatch):
    monkeypatch.setattr(null_test, "n_threads", lambda: 1)


@pytest.fixture(scope="module")
def animals():
    return herd(30).clusters.detect(50, min_cluster=2)


@pytest.fixture(scope="module")
def pair():
    return on_a_line(range(40), range(40)).clusters.detect(0.5, min_cluster=2)


def sri(ds):
    return ds.clusters.association(all_pairs=True).set_index(["a", "b"])["sri"]


def draws_of(ds, n, **options):
    seen = []
    ds.clusters.null_test(lambda draw: seen.append(draw) or 0, n, **options)
    return seen[1:]


def on_grid(ds, name):
    frames = frames_of(ds, [name])
    return frames.to_grid(frames.values[name].astype(float), ds.sizes["trajectory"], np.nan)


def every_shift(track, period, max_shift):
    first, last = np.flatnonzero(~np.isnan(track))[[0, -1]]
    whole = slice(first, first + (last + 1 - first) // period * period)
    most = (max_shift or len(track)) // period
    for periods in range(-most, most + 1):
        shifted = track.copy()
        shifted[whole] = np.roll(track[whole], periods * period)
        yield shifted


@settings(max_examples=8)
@given(wanderers(), st.integers(1, 3), st.sampled_from([None, 3]))
def test_a_draw_rolls_each_track_with_its_kept_variables_on_every_layout(x, period, max_shift):
    stamps, results = np.where(np.isnan(x), np.nan, np.arange(x.shape[1])), []
    for ds in in_layouts(x):
        ds = ds.clusters.detect(1, min_cluster=2)
        draws = draws_of(ds, 3, period=period, max_shift=max_shift)
        results.append(sorted(on_grid(draw, "x").tobytes() for draw in draws))
        for draw, who in itertools.product(draws, range(len(x))):
            stamp = on_grid(draw, "stamp")[who]
            allowed = every_shift(stamps[who], period, max_shift)
            assert any(np.array_equal(stamp, shifted, equal_nan=True) for shifted in allowed)
            there = ~np.isnan(stamp)
            assert (on_grid(draw, "x")[who, there] == x[who, stamp[there].astype(int)]).all()
    assert results[0] == results[1] == results[2]


def test_every_shift_is_drawn_about_as_often():
    ds = on_a_line(*[range(8)] * 300).clusters.detect(0.5)
    for options, starts in ({"period": 2}, [0, 2, 4, 6]), ({"max_shift": 1}, [0, 1, 7]):
        (draw,) = draws_of(ds, 1, **options)
        shares = draw["x"][:, 0].to_series().value_counts(normalize=True).sort_index()
        assert shares.index.tolist() == starts
        assert shares.to_numpy() == pytest.approx(1 / len(starts), abs=0.08)


def test_a_draw_has_all_the_datasets_settings(animals):
    ds = (
        animals.clusters.detect(60, min_cluster=2, min_shared=0.6)
        .clusters.smooth(2)
        .clusters.motion(30)
    )
    (draw,) = draws_of(ds, 1)
    assert settings_of(draw) == settings_of(ds)
    assert draw["sex"].to_series().equals(ds["sex"].to_series())


@pytest.mark.usefixtures("one_thread")
def test_the_columns_follow_from_the_draws(pair):
    results = iter(
        [
            {"high": 9, "tied": 0.3, "lacking": 1, "unknown": np.nan, "patchy": 2},
            {"high": 1, "tied": 0.1 + 0.2, "unknown": 1, "patchy": np.nan, "new": 5},
            {"high": 2, "tied": 0.3, "lacking": 3, "unknown": 1, "patchy": 1},
            {"patchy": 1, "high": 3, "tied": 0.3, "unknown": 1},
        ]
    )
    table = pair.clusters.null_test(lambda _: next(results), 3)
    assert table.index.tolist() == ["high", "tied", "lacking", "unknown", "patchy"]
    assert table.loc["high"].tolist() == pytest.approx([9, 2, 1.05, 2.95, 1 / 4, 1, 2 / 3, 1])
    assert table.loc["tied", ["p_greater", "p_less"]].tolist() == [1, 1]
    assert table.loc["lacking", ["null_mean", "p_greater", "p_less"]].tolist() == [1, 2 / 4, 3 / 4]
    assert table.loc["unknown", "p_greater":].isna().all()
    assert table.loc["patchy", "p_greater"] == 1 / 3


def test_numbers_lengths_of_time_and_nothing_are_measures(animals):
    counted = animals.clusters.null_test(lambda ds: (ds["cluster"] >= 0).sum(), 2)
    assert counted["observed"].to_dict() == {"measure": (animals["cluster"] >= 0).sum()}
    longest = animals.clusters.null_test(lambda ds: ds.clusters.lifetimes()["duration"].max(), 2)
    assert longest.loc["measure", "observed"] == animals.clusters.lifetimes()["duration"].max()
    assert animals.clusters.null_test(lambda ds: {}, 2).columns.equals(counted.columns)


def test_friends_beat_chance_and_the_waterhole_makes_none(animals):
    table = animals.clusters.null_test(sri, 39)
    assert (table.loc[list(FRIENDS), "p_greater"] <= 0.1).all()
    assert (table.drop(list(FRIENDS))["p_greater"] <= 0.05).mean() < 0.1
    assert (table.attrs["period"], table.attrs["n_shifts"]) == ("1D", 30)
    assert "period 1D, 30 shifts" in table.to_html()
    free = animals.clusters.null_test(sri, 19, period=False)
    assert (free["p_greater"] <= 0.1).mean() > 0.9
    assert free.attrs["period"] is None


def test_a_step_that_does_not_divide_a_day_still_keeps_the_time_of_day():
    ds = herd(20).isel(time=slice(None, None, 5))
    ds["hour"] = ds["time"].dt.hour + 0 * ds["x"]
    (draw,) = draws_of(ds.clusters.detect(50), 1)
    assert not draw["x"].equals(ds["x"])
    assert abs(draw["hour"] - draw["time"].dt.hour).max() == 0


def test_one_seed_gives_one_result_on_threads_and_in_processes(animals, monkeypatch):
    lock = threading.Lock()  # It cannot be sent to a process.
    results = []
    for n_workers, many, measure in (
        (1, 500, sri),
        (3, 500, sri),
        (2, 1, sri),
        (2, 1, lambda ds: lock and sri(ds)),
    ):
        monkeypatch.setattr(null_test, "n_threads", lambda n=n_workers: n)
        monkeypatch.setattr(null_test, "_MANY_DRAWS", many)
        results.append(animals.clusters.null_test(measure, 6, seed=3))
    assert all(table.equals(results[0]) for table in results)
    assert not animals.clusters.null_test(sri, 6, seed=4).equals(results[0])


def test_few_periods_are_pointed_out(animals):
    with pytest.warns(UserWarning, match="has 4 distinct shifts.*about 0.25"):
        herd(4).clusters.detect(50).clusters.null_test(sri, 9)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"measure": "sri"}, "function"),
        ({"measure": lambda ds: ds.clusters.association()}, "one column"),
        ({"measure": lambda ds: None}, "must give a number"),
        ({"measure": lambda ds: pd.Series([1, 2], ["a", "a"])}, "twice"),
        ({"n": 0}, "n must"),
        ({"period": 24}, "needs a unit"),
        ({"period": "20D"}, "period=False"),
        ({"max_shift": "3h"}, "at least the period"),
    ],
)
def test_bad_arguments(animals, options, named):
    with pytest.raises(ValueError, match=named):
        animals.clusters.null_test(**{"measure": sri, "n": 1} | options)


def test_clusters_from_elsewhere_cannot_be_found_again():
    with pytest.raises(ValueError, match="positions"):
        cl.from_labels(pd.DataFrame([[0, 0]] * 3)).clusters.null_test(sri)


@pytest.mark.parametrize("where", ["moving", "awake"])
def test_a_draw_has_the_rules_for_neighbours(where):
    ds = herd(3).clusters.motion(30)
    rules = {"by": "sex", "where": ds["x"] > 0 if where == "awake" else where, "min_contact": 2}
    ds = ds.clusters.detect(300, min_cluster=2, **rules)
    (draw,) = draws_of(ds, 1)
    rules["where"] = draw["x"] > 0 if where == "awake" else where
    again = draw.clusters.motion(30).clusters.detect(300, min_cluster=2, **rules)
    assert (draw["cluster"].values == again["cluster"].values).all()
    assert (draw["cluster"].values != ds["cluster"].values).any()


@pytest.mark.usefixtures("one_thread")
def test_a_draw_is_freed_before_the_next():
    earlier = []

    def n_held(draw):
        draw.clusters.lifetimes()
        earlier.append(weakref.ref(draw))
        return sum(reference() is not None for reference in earlier)

    table = cl.datasets.simulate(600, 200).clusters.detect(50).clusters.null_test(n_held, 3)
    assert table.loc["measure", "upper"] == 1


def test_an_error_radius_that_varies_is_shifted_with_its_trajectory():
    ds = on_a_line(*[np.arange(40.0)] * 3).clusters.detect(1)
    ds = ds.clusters.motion(ds["x"].copy(data=np.where(ds["x"] < 10, 100, 0.5)))
    table = ds.clusters.null_test(lambda run: int((run["error_radius"] == 100).sum()), n=3)
    assert table[["observed", "null_mean"]].to_numpy().tolist() == [[30, 30]]
