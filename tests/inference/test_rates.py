"""Rates: their levels, and intervals that allow for days, lives and individuals."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import clustlife_nb as cl
from clustlife_nb.datamodel.schema import make_dataset
from clustlife_nb.datasets.herd import herd
from clustlife_nb.inference.intervals import Witnesses, estimate_rates


def rate_columns(happened, level, kinds, confidence, against_rest=False):
    witnesses = [Witnesses(numbers) for numbers in kinds.values()]
    return estimate_rates(happened, level, witnesses, confidence, against_rest).columns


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
        pytest.param(  # Whole numbers are names, however many. One animal gives no interval.
            "ends", "collar", "member", marks=pytest.mark.filterwarnings("ignore:Rates are per")
        ),
    ],
)
def test_a_rate_is_the_mean_over_the_steps_at_risk(clusters, outcome, by, per):
    table, steps = clusters.rates(outcome, by), clusters.at_risk(per).groupby(by)[outcome]
    expected = steps.agg(["sum", "size", "mean"])
    assert table.index.tolist() == expected.index.tolist()
    assert table[["events", "steps", "rate"]].to_numpy() == pytest.approx(expected.to_numpy())
    others = expected.sum() - expected
    reference = others["sum"] / others["size"] if by == "trajectory" else expected["mean"].iloc[0]
    assert table["ratio"].tolist() == pytest.approx(expected["mean"] / reference)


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
    with pytest.warns(UserWarning, match="has only 3 days. Select a single day"):
        assert ds.clusters.rates()[["lower", "ratio_upper"]].isna().all(axis=None)
    day = ds.sel(time="2024-03-02").clusters.rates()
    assert day["lower"].item() < day["rate"].item() < day["upper"].item()
    assert "hold for this recording" in day.attrs["note"]
    with pytest.warns(UserWarning, match="from 1 life"):
        cl.from_labels(pd.DataFrame([[0] * 50] * 3)).clusters.rates()


def lasting_groups(sizes, hazards, seed=0, n_days=20):
    """Groups that scatter for an hour now and then, and never meet each other."""
    random, group = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    apart = random.random((len(sizes), 24 * n_days)) < np.array(hazards)[:, None]
    x = 1e4 * group[:, None] + np.arange(len(group))[:, None] * np.where(apart[group], 100.0, 1)
    times = pd.date_range("2024-03-01", periods=x.shape[1], freq="h")
    ds = make_dataset(range(len(x)), times, {"x": x, "y": 0 * x})
    return ds.assign_coords(group=("trajectory", group)).clusters.detect(10, min_cluster=2)


def test_a_pair_that_keeps_rejoining_is_one_witness():
    hazards = np.array([2, 3, 4, 9, 3, 5, 8, 14]) / 100
    ds = lasting_groups([2] * 8, hazards, n_days=200)
    table = ds.clusters.rates("divides", ds.clusters.at_risk()["x"] > 35_000)
    assert table.loc[True, "ratio_lower"] < 1 < 1.5 < table.loc[True, "ratio"]
    assert "8 sets of members" in table.attrs["note"]
    with pytest.warns(UserWarning, match="has only 1 set of members"):
        lasting_groups([2], [0.1]).clusters.rates()


def test_the_only_male_has_no_interval_but_each_named_individual_has(clusters):
    ds = herd(12)
    ds["sex"] = ("trajectory", np.where(np.arange(12) == 3, "male", "female"))
    table = ds.clusters.detect(50, min_cluster=2).clusters.rates("moves_off", "sex")
    assert table["lower"].notna().tolist() == [True, False]
    assert np.isnan(table.loc["male", "ratio_lower"])
    assert "'male' has only 1 individual" in table.attrs["note"]
    assert clusters.rates("moves_off", "trajectory").notna().all(axis=None)


def test_a_ratio_against_the_rest_is_that_of_the_two_way_comparison():
    random, day = np.random.default_rng(0), np.arange(12).repeat(600)
    level = np.arange(len(day)) % 3
    happened = random.random(len(day)) < random.uniform(0.1, 0.4, (12, 3))[day, level]
    each = pd.DataFrame(rate_columns(happened, level, {"day": day}, 0.95, against_rest=True))
    two = pd.DataFrame(rate_columns(happened, 1 * (level == 2), {"day": day}, 0.95))
    assert each.iloc[2].tolist() == pytest.approx(two.iloc[1].tolist())


def test_a_unit_widens_the_interval_and_leaves_the_rate_alone():
    ds = lasting_groups([2] * 16, np.repeat([0.02, 0.04, 0.08, 0.16], 4))
    ds = ds.assign_coords(site=ds["group"] // 4)
    plain, by_site = ds.clusters.rates(), ds.clusters.rates(unit="site")
    assert by_site[["events", "steps"]].equals(plain[["events", "steps"]])
    assert by_site["upper"].item() > 1.3 * plain["upper"].item()
    assert "'site'" in by_site.attrs["methods"]
    assert by_site.equals(ds.clusters.rates(unit=ds.clusters.at_risk()["x"] // 4e4))
    with pytest.warns(UserWarning, match="has only 2 units"):
        ds.assign_coords(treated=ds["site"] < 2).clusters.rates(by="treated", unit="site")


def test_a_comparison_between_herds_needs_four_herds_on_each_side():
    ds = herd(12)
    other = herd(12).assign_coords(trajectory=[f"{n}2" for n in ds["trajectory"].values])
    both = xr.concat([ds, other.assign(x=other.x + 1e5)], "trajectory", data_vars="minimal")
    both["site"] = ("trajectory", np.repeat(["a", "b"], 12))
    with pytest.warns(UserWarning, match="has only 1 separate herd"):
        both.clusters.detect(50, min_cluster=2).clusters.rates("leaves", "site")


def test_a_kept_column_with_one_of_our_names_is_a_question_whose_answers_work():
    ds = herd(12).assign_coords(age=("trajectory", np.arange(12) % 2))
    clusters = ds.clusters.detect(50, min_cluster=2).clusters
    for outcome, per in ("leaves", "member"), ("divides", "cluster"):
        with pytest.raises(ValueError, match=rf"by='kept_age'.*at_risk..{per}...'age'"):
            clusters.rates(outcome, "age")
        assert clusters.rates(outcome, clusters.at_risk(per)["age"]).index[0] == "1"
    assert clusters.rates("leaves", "kept_age").index.tolist() == [0, 1]
    assert clusters.rates("joins", "age").index.tolist() == [0, 1]


def test_kept_ages_are_cut_into_classes_under_either_name():
    ds = herd(12).assign_coords(age=("trajectory", np.arange(12) // 2))
    clusters = ds.clusters.detect(50, min_cluster=2).clusters
    for outcome, by in ("leaves", "kept_age"), ("joins", "age"):
        assert any(" to " in str(level) for level in clusters.rates(outcome, by).index)


def test_a_note_does_not_call_free_steps_lives():
    table = herd(12).clusters.detect(50, min_cluster=2).clusters.rates("joins", "trajectory")
    assert "lives or free steps" in table.attrs["note"]


def test_a_single_day_is_not_advised_where_days_are_compared():
    clusters = herd(12).clusters.detect(50, min_cluster=2).clusters
    with pytest.warns(UserWarning, match=r"has only 2 days\.$"):
        clusters.rates("divides", clusters.at_risk()["time"].dt.day_of_week)


def test_day_and_night_are_local():
    ds = cl.resample(cl.read(Path(__file__).parent / "files/west_in_utc.csv.gz"))
    clusters = ds.clusters.detect(50, min_cluster=2).clusters
    night = ~clusters.at_risk()["hour"].between(6, 17)
    table = clusters.rates("divides", night.rename("night"))
    assert table.loc[True, "ratio"] == pytest.approx(4.91, abs=0.01)
    assert table.columns.name == "local hours, -08:00 by longitude"
    assert clusters.plot.rates(table).Scatter.I["level"].tolist() == ["not night", "night"]
    by_sun = clusters.rates("divides", "daylight")
    assert by_sun.loc["night", "ratio_lower"] > 2
    assert by_sun.columns.name is None


def test_unknown_hours_say_so_and_daylight_asks(clusters):
    assert "hours as written" in repr(clusters.rates("ends", "hour"))
    assert "hours as written" not in repr(clusters.rates("ends", "age"))
    with pytest.raises(ValueError, match="needs longitude and latitude") as asked:
        clusters.rates("divides", "daylight")
    advice = re.search(r"by=(.*rename\('day'\))", str(asked.value))[1]
    table = clusters.rates("divides", eval(advice, {"ds": SimpleNamespace(clusters=clusters)}))
    assert table.columns.name == "hours as written"


def test_time_in_a_cluster_and_joining_are_rates_of_trajectories(clusters):
    steps = clusters.at_risk("trajectory")
    table = clusters.rates("in_cluster", "sex")
    assert table["rate"].tolist() == pytest.approx(steps.groupby("sex")["in_cluster"].mean())
    assert (table["lower"] < table["rate"]).all()
    joins = clusters.rates("joins")
    assert joins["rate"].item() == pytest.approx(steps.query("not in_cluster")["joins"].mean())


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
        ({"outcome": "leaves", "by": pd.Series([1, 2])}, 'at_risk."member"'),
        ({"confidence": 95}, "0.95"),
    ],
)
def test_bad_arguments(clusters, options, named):
    with pytest.raises(ValueError, match=named):
        clusters.rates(**options)


def test_a_clash_with_a_column_of_members_alone_has_advice_that_works():
    ds = herd(12).assign_coords(ahead=("trajectory", np.arange(12) % 2))
    ds = ds.clusters.detect(50, min_cluster=2)
    with pytest.raises(ValueError, match=r"use ds.drop_vars\('ahead'\)"):
        ds.clusters.rates("divides", "ahead")
    ours = herd(12).clusters.detect(50, min_cluster=2).clusters.rates("divides", "ahead")
    assert ds.drop_vars("ahead").clusters.rates("divides", "ahead").equals(ours)
