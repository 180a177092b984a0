"""Rates: their levels, and intervals that allow for days, lives and individuals."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import clustlife_nb as cl
from clustlife_nb.datasets.herd import herd
from clustlife_nb.inference.intervals import rate_columns


@pytest.fixture(scope="module")
def clusters():
    ds = herd(12).assign_coords(collar=("trajectory", np.arange(12.0)))
    return ds.clusters.detect(50, min_cluster=2).clusters


@pytest.mark.parametrize(
    ("outcome", "by", "per"),
    [
        ("divides", "hour", "cluster"),
        ("moves_off", "trajectory", "member"),
        ("leaves", ["sex", "hour"], "member"),
        ("ends", "collar", "member"),  # Whole numbers are names, however many.
    ],
)
def test_a_rate_is_the_mean_over_the_steps_at_risk(clusters, outcome, by, per):
    table, steps = clusters.rates(outcome, by), clusters.at_risk(per).groupby(by)[outcome]
    expected = steps.agg(["sum", "size", "mean"])
    assert table.index.tolist() == expected.index.tolist()
    assert table[["events", "steps", "rate"]].to_numpy() == pytest.approx(expected.to_numpy())
    assert table["ratio"].tolist() == pytest.approx(expected["mean"] / expected["mean"].iloc[0])


def test_quantities_are_cut_into_classes_that_their_names_describe(clusters):
    steps = clusters.at_risk()
    ages = clusters.rates("ends", "age")
    assert ages.index.tolist()[0] == "1"
    for name, n in ages["steps"].items():
        assert steps["age"].between(int(name.split()[0]), int(name.split()[-1])).sum() == n
    assert f"Left out: {steps['age'].isna().sum()} steps" in ages.attrs["note"]
    extents = clusters.rates("ends", "extent")["steps"]
    assert extents.iloc[0] == (steps["extent"] < float(extents.index[0].split()[1])).sum()
    assert (extents / len(steps)).tolist() == pytest.approx([0.25] * 4, abs=0.08)


def test_a_series_is_matched_to_the_steps_by_its_index(clusters):
    night = clusters.at_risk()["hour"] < 6
    assert clusters.rates("ends", night[::-1]).loc[True, "steps"] == night.sum()


def test_with_equal_days_the_interval_is_as_wide_as_students_over_the_days():
    random, day = np.random.default_rng(0), np.arange(8).repeat(5000)
    happened = random.random(len(day)) < random.uniform(0.48, 0.52, 8)[day]
    found = rate_columns(happened, 0 * day, {"day": day}, 0.9)
    interval = stats.ttest_1samp(happened.reshape(8, -1).mean(axis=1), 0).confidence_interval(0.9)
    assert [*found["lower"], *found["upper"]] == pytest.approx(interval, abs=1e-4)


@pytest.mark.parametrize("unit", ["day", "life", "individual"])
def test_the_intervals_cover_when_units_differ(unit):
    covered, steps = [], np.arange(3000)
    units = {"day": steps // 100, "life": steps // 10 % 40, "individual": steps % 20}
    level = units["life" if unit == "day" else unit] % 2
    for seed in range(200):
        random = np.random.default_rng(seed)
        factor = random.choice([0.5, 1.5], 40)[units[unit]]
        found = rate_columns(random.random(3000) < 0.1 * (1 + level) * factor, level, units, 0.95)
        rate, ratio = (
            (found["lower"][1], found["upper"][1]),
            (found["ratio_lower"][1], found["ratio_upper"][1]),
        )
        covered.append([rate[0] <= 0.2 <= rate[1], ratio[0] <= 2 <= ratio[1]])
    assert np.mean(covered, axis=0) == pytest.approx(0.945, abs=0.045)


def test_no_events_still_leave_room_above_zero():
    steps = np.arange(400)
    found = rate_columns(
        (steps % 2 == 0) & (steps % 3 == 0), steps % 2, {"life": steps // 10}, 0.95
    )
    assert found["lower"][1] == 0 < 0.015 < found["upper"][1] < 0.1
    assert np.isnan(found["ratio_upper"][1])


def test_too_few_days_or_lives_give_no_interval_and_say_why():
    ds = herd(3).clusters.detect(50, min_cluster=2)
    with pytest.warns(UserWarning, match="needs 4 days and 4 lives. Select a single day"):
        assert ds.clusters.rates()[["lower", "ratio_upper"]].isna().all(axis=None)
    day = ds.sel(time="2024-03-02").clusters.rates()
    assert day["lower"].item() < day["rate"].item() < day["upper"].item()
    assert "hold for this recording" in day.attrs["note"]
    with pytest.warns(UserWarning, match="from 1 life"):
        cl.from_labels(pd.DataFrame([[0] * 50] * 3)).clusters.rates()


def test_no_steps_give_an_empty_table(clusters):
    empty = herd(1).clusters.detect(1e-3).clusters
    for by in None, "speed", ["sex", "age"]:
        table = empty.rates("ends", by)
        assert table.empty
        assert table.dtypes.equals(clusters.rates().dtypes)
    assert empty.plot.rates(table).Text


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"outcome": "splits"}, "ends, divides"),
        ({"by": "size"}, "n_members"),
        ({"by": np.arange(3)}, "Series"),
        ({"outcome": "leaves", "by": pd.Series([1, 2])}, 'per="member"'),
        ({"confidence": 95}, "0.95"),
    ],
)
def test_bad_arguments(clusters, options, named):
    with pytest.raises(ValueError, match=named):
        clusters.rates(**options)
