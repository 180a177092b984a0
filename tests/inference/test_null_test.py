"""The test against chance: what a draw is, and what is made of the draws."""

import itertools
import weakref

import numpy as np
import pandas as pd
import pytest

import clustlife_nb as cl
from clustlife_nb.datamodel.blocks import frames_of
from clustlife_nb.datamodel.schema import make_dataset
from clustlife_nb.datamodel.settings import settings_of
from clustlife_nb.datasets.herd import FRIENDS, herd
from clustlife_nb.inference import null_test, nulls
from clustlife_nb.tracking.replay import replay
from tests.making import on_a_line
from tests.wandering import in_layouts

pytestmark = pytest.mark.filterwarnings("ignore:There are too few shifts")


@pytest.fixture(scope="module")
def animals():
    return herd(30).clusters.detect(50, min_cluster=2)


@pytest.fixture(scope="module")
def pair():
    return on_a_line(range(40), range(40)).clusters.detect(0.5, min_cluster=2)


def sri(ds):
    return ds.clusters.association(all_pairs=True).set_index(["a", "b"])["sri"]


def pairs_of(ds, n, **options):
    """For each draw, the data through its gaps, and the draw itself."""
    seen = []
    ds.clusters.null_test(lambda draw: seen.append(draw) or 0, n, shuffle=False, **options)
    return list(zip(seen[1::2], seen[2::2], strict=True))


def draws_of(ds, n, **options):
    return [draw for _, draw in pairs_of(ds, n, **options)]


def on_grid(ds, name):
    frames = frames_of(ds, [name])
    return frames.to_grid(frames.values[name].astype(float), ds.sizes["trajectory"], np.nan)


def every_draw(track, period, n_blocks):
    """The ticks that the track's positions come from, for each way to roll its blocks."""
    blocks = track.reshape(n_blocks, -1, period)
    recorded = [~np.isnan(block).all(axis=1) for block in blocks]
    for turns in itertools.product(*(range(max(some.sum(), 1)) for some in recorded)):
        rolled = blocks.copy()
        for block, some, turn in zip(rolled, recorded, turns, strict=True):
            block[some] = np.roll(block[some], turn, axis=0)
        both = np.where(np.isnan(track), np.nan, rolled.ravel())
        both[1:][abs(np.diff(both) - 1) > 0] = np.nan  # The seams.
        yield both


@pytest.mark.parametrize(("seed", "period"), [(0, 1), (1, 2), (2, 3)])
def test_a_draw_rolls_the_recorded_periods_of_each_block_on_every_layout(seed, period):
    random, results = np.random.default_rng(seed), []
    x = random.integers(-2, 3, (5, 8 * period)).cumsum(axis=1).astype(float)
    x[1:][random.random(x[1:].shape) < 0.15] = x[1, :period] = np.nan
    stamps = np.where(np.isnan(x), np.nan, np.arange(x.shape[1]))
    for ds in in_layouts(x):
        ds = ds.clusters.detect(1, min_cluster=2)
        pairs = pairs_of(ds, 3, period=period, max_shift=4 * period)
        results.append([on_grid(draw, "x").tobytes() for _, draw in pairs])
        for (data, draw), who in itertools.product(pairs, range(len(x))):
            stamp = on_grid(draw, "stamp")[who]
            allowed = every_draw(stamps[who], period, 2)
            assert any(np.array_equal(stamp, rolled, equal_nan=True) for rolled in allowed)
            there = ~np.isnan(stamp)
            assert (on_grid(draw, "x")[who, there] == x[who, stamp[there].astype(int)]).all()
            np.testing.assert_equal(on_grid(data, "x")[who], np.where(there, x[who], np.nan))
    assert results[0] == results[1] == results[2]


def test_every_shift_is_drawn_about_as_often():
    (draw,) = draws_of(on_a_line(*[range(8)] * 300).clusters.detect(0.5), 1, period=2)
    shares = draw["x"][:, 0].to_series().value_counts(normalize=True).sort_index()
    assert shares.to_dict() == pytest.approx(dict.fromkeys([0, 2, 4, 6], 0.25), abs=0.08)


def test_smoothing_does_not_bridge_a_seam():
    ds = on_a_line(*[range(40)] * 20).clusters.detect(99).clusters.smooth(2)
    for run in pairs_of(ds, 1, period=10)[0]:
        assert ((run["cluster"] == -2).sum("time") == 3).sum() > 10


def test_the_time_to_a_fix_goes_with_its_position():
    ds = on_a_line(*[range(12)] * 5)
    (draw,) = draws_of(ds.assign(time_to_fix=ds["x"]).clusters.detect(1), 1)
    np.testing.assert_equal(draw["time_to_fix"].values, draw["x"].values)


def test_shared_days_off_and_a_moving_range_make_no_friends():
    ds = herd(60, meeting=0, waterhole=False)
    ds["x"] = ds["x"] + 4 * ds["time"].copy(data=np.arange(ds.sizes["time"]))
    ds = ds.where(ds["time"].copy(data=ds.indexes["time"].day_of_week < 3)).clusters.detect(
        150, min_cluster=2
    )
    table = ds.clusters.null_test("sri", 39)
    assert (table["p_greater"] <= 0.05).mean() < 0.1
    assert table["null_mean"].mean() == pytest.approx(table["observed"].mean(), rel=0.1)


def test_days_begin_in_the_nightly_pause_and_keep_the_local_hour():
    ds = herd(35).assign_attrs(timezone="Europe/Paris").isel(time=slice(15, None))
    local = ds["time"].to_index().tz_localize("UTC").tz_convert("Europe/Paris")
    ds["hour"] = ds["time"].copy(data=local.hour) + 0 * ds["x"]
    ds["day"] = ds["time"].copy(data=local.day_of_year) + 0 * ds["x"]
    ((data, draw),) = pairs_of(ds.where(ds["hour"] > 8).clusters.detect(50), 1)
    np.testing.assert_equal(draw["hour"].values, data["hour"].values)
    assert (draw["day"] - data["day"]).groupby("time.date").std().max() == 0


def test_under_two_days_the_period_must_be_chosen():
    ds = herd(2).isel(time=slice(46)).clusters.detect(50, min_cluster=2)
    with pytest.raises(ValueError, match=r"46 hours.*period=False"):
        ds.clusters.null_test("share")
    assert len(ds.clusters.null_test("share", 1, period=False, max_shift="2h")) == 66
    assert ds.isel(time=slice(13)).clusters.null_test("share", 1).attrs["period"] is None


def test_days_that_are_weeks_apart_are_exchanged_only_on_request():
    ds = herd(41)
    ds = ds.sel(time=ds["time"].to_index().day_of_year % 10 == 1).clusters.detect(50, min_cluster=2)
    with pytest.raises(ValueError, match=r"Only 0% .* give max_shift='43D'"):
        ds.clusters.null_test("share")
    assert ds.clusters.null_test("share", 1, max_shift="43D").attrs["n_shifts"] == 5


def test_a_draw_has_all_the_datasets_settings(animals):
    ds = (
        animals.clusters.detect(60, min_cluster=2, min_shared=0.6)
        .clusters.smooth(2)
        .clusters.smooth(1)
        .clusters.motion(30)
    )
    (draw,) = draws_of(ds, 1)
    assert settings_of(draw) == settings_of(ds)
    assert draw.clusters.relate().equals(replay(draw, settings_of(ds)).clusters.relate())
    assert draw["sex"].to_series().equals(ds["sex"].to_series())


def scripted(ds, *results, **options):
    """The test of a measure that gives these: for the data, then two for each draw."""
    given = iter(results)
    return ds.clusters.null_test(lambda _: next(given), len(results) // 2, **options)


def test_each_draw_is_compared_with_the_data_through_its_gaps(pair):
    table = scripted(
        pair,
        {"high": 20, "tied": 0.3, "unknown": np.nan, "patchy": 2},
        *({"high": 9, "tied": 0.3, "patchy": 5}, {"high": 1, "tied": 0.1 + 0.2, "new": 5}),
        *({"high": 3, "tied": 0.3}, {"high": 2, "tied": 0.3, "patchy": 7}),
        *({"high": 6, "tied": 0.3, "patchy": 2}, {"patchy": 1, "high": 3, "tied": 0.3}),
    )
    assert table.index.tolist() == ["high", "tied", "unknown", "patchy"]
    high = [20, 6, 2, 1.05, 2.95, 1 / 4, 1, 3 / 4, 1, 3]
    assert table.loc["high"].tolist() == pytest.approx(high)
    assert table.loc["tied", ["p_greater", "p_less"]].tolist() == [1, 1]
    assert table.loc["unknown", "p_greater":"q_less"].isna().all()
    patchy = table.loc["patchy", ["matched", "null_mean", "p_greater", "n_draws"]]
    assert patchy.tolist() == [2, 1, 1 / 2, 1]


@pytest.mark.parametrize(
    ("value", "fill", "mean", "n_draws"),
    [(4, None, 2, 2), (4.0, None, 4, 1), (4, np.nan, 4, 1), (4.0, 10, 7, 2)],
)
def test_an_item_that_a_draw_lacks(pair, value, fill, mean, n_draws):
    table = scripted(pair, *[{"a": value}] * 4, {}, fill=fill)
    assert table.loc["a", ["null_mean", "n_draws"]].tolist() == [mean, n_draws]


@pytest.mark.parametrize("name", ["share", "sri", "hwi"])
def test_a_pair_is_measured_as_if_the_two_were_alone(name):
    random = np.random.default_rng(0)
    x = random.integers(0, 5, (4, 30)).astype(float)
    x[random.random(x.shape) < 0.2] = np.nan

    def alone(run):
        def of(a, b):
            two = run.isel(trajectory=[a, b]).clusters.detect(1, min_cluster=2, min_contact=2)
            return two.clusters.association(all_pairs=True)[name].item()

        return {pair: of(*pair) for pair in itertools.combinations(range(4), 2)}

    runs = [ds.clusters.detect(1, min_cluster=2, min_contact=2) for ds in in_layouts(x)]
    expected = runs[0].clusters.null_test(alone, 3, shuffle=False).to_numpy()
    for run in *runs, runs[0].clusters.smooth(2):
        table = run.clusters.null_test(name, 3)
        np.testing.assert_allclose(table.to_numpy(), expected)
    assert f"{name} as neighbours" in repr(table[:2])


def test_strangers_who_brush_a_herd_are_nobodys_friends():
    random = np.random.default_rng(0)
    centres = random.normal(0, 200, (2, 7, 24 * 60))
    x, y = centres[:, [0] * 10 + [1, 2, 3, 4, 5, 6]] + random.normal(0, 40, (2, 16, 24 * 60))
    times = pd.date_range("2024-03-04", periods=24 * 60, freq="h")
    ds = make_dataset(range(16), times, {"x": x, "y": y}).clusters.detect(50, min_cluster=2)
    is_friend = ds.clusters.null_test("share", 99)["q_greater"] <= 0.05
    in_herd = is_friend.index.get_level_values("b") < 10
    assert is_friend[in_herd].all()
    assert is_friend[~in_herd].mean() < 0.1


def same_less_mixed(ds):
    pairs, sex = ds.clusters.association(all_pairs=True), ds["sex"].to_series()
    is_same = sex[pairs["a"]].to_numpy() == sex[pairs["b"]].to_numpy()
    return pairs["share"][is_same].mean() - pairs["share"][~is_same].mean()


def test_a_measure_that_reads_a_trait_is_a_question_and_both_answers_work(animals):
    with pytest.raises(ValueError, match=r"give shuffle='sex'.*give shuffle=False"):
        animals.clusters.null_test(same_less_mixed)
    assert "period 1D" in animals.clusters.null_test(same_less_mixed, 1, shuffle=False).columns.name
    table = animals.clusters.null_test(same_less_mixed, 39, shuffle="sex")
    assert table["observed"].item() == pytest.approx(table["matched"].item())
    assert table["observed"].item() == same_less_mixed(animals)
    assert "whether the measure depends on 'sex'" in table.attrs["methods"]


def test_a_deal_moves_only_the_known_values_of_its_attributes(animals):
    ds = animals.assign_coords(weight=("trajectory", [np.nan, *range(11)]))
    seen = []
    ds.clusters.null_test(lambda run: seen.append(run) or 0, 3, shuffle=["sex", "weight"])
    for draw in seen[1:]:
        assert draw.drop_vars(["sex", "weight"]).identical(ds.drop_vars(["sex", "weight"]))
        assert np.isnan(draw["weight"][0])
        assert not draw["weight"].equals(ds["weight"])
        assert (draw["sex"].sortby("weight").values == ds["sex"].sortby("weight").values).all()


def test_a_trait_of_clusters_from_elsewhere_is_found_if_it_matters():
    kinds = np.repeat([0, 1], 6)
    ds = cl.from_labels(pd.DataFrame({0: kinds, 1: kinds})).assign(sex=("trajectory", kinds))
    assert ds.clusters.null_test(same_less_mixed, 39, shuffle="sex")["p_greater"].item() <= 0.05


def test_numbers_lengths_of_time_and_nothing_are_measures(animals):
    counted = animals.clusters.null_test(lambda ds: (ds["cluster"] >= 0).sum(), 2)
    assert counted["observed"].to_dict() == {"measure": (animals["cluster"] >= 0).sum()}
    longest = animals.clusters.null_test(lambda ds: ds.clusters.lifetimes()["duration"].max(), 2)
    assert longest.loc["measure", "observed"] == animals.clusters.lifetimes()["duration"].max()
    assert animals.clusters.null_test(lambda ds: {}, 2).columns.equals(counted.columns)


def test_friends_beat_chance_and_the_waterhole_makes_none(animals):
    table = animals.clusters.null_test("share", 59)
    assert (table.loc[list(FRIENDS), "p_greater"] < 0.05).all()
    assert table["p_greater"].min() == 1 / 60  # One shift of all 30 days could only give 1 / 30.
    assert (table.drop(list(FRIENDS))["p_greater"] <= 0.05).mean() < 0.1
    assert "period 1D, within 7D" in table.to_html()
    assert "more draws are needed" in table.attrs["note"]
    free = animals.clusters.null_test("share", 19, period=False)
    assert (free["p_greater"] <= 0.1).mean() > 0.9
    assert free.attrs["period"] is None


def test_a_step_that_does_not_divide_a_day_still_keeps_the_time_of_day():
    ds = herd(20).isel(time=slice(None, None, 5))
    ds["hour"] = ds["time"].dt.hour + 0 * ds["x"]
    (draw,) = draws_of(ds.clusters.detect(50), 1)
    assert not draw["x"].equals(ds["x"])
    assert abs(draw["hour"] - draw["time"].dt.hour).max() == 0


def test_one_seed_gives_one_result_on_any_number_of_threads(animals, monkeypatch):
    table = animals.clusters.null_test(sri, 4, seed=3)
    monkeypatch.setattr(null_test, "n_threads", lambda: 3)
    monkeypatch.setattr(nulls, "_MANY_POSITIONS", 0)
    assert animals.clusters.null_test(sri, 4, seed=3).equals(table)
    assert not animals.clusters.null_test(sri, 4, seed=4).equals(table)


def test_what_the_warning_says_of_few_shifts_is_true_of_the_table():
    ds = herd(4).where(np.random.default_rng(0).random((12, 96)) > 0.1).clusters.detect(200)
    with pytest.warns(UserWarning, match="too few shifts for 66 of the 66 rows.*only 4 distinct"):
        table = ds.clusters.null_test("share", 39)
    assert table["p_greater"].min() == table.attrs["smallest_p"] == 0.25


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"measure": "SRI"}, "share, sri, hwi, or a function"),
        ({"fill": "0"}, "fill must"),
        ({"shuffle": True}, "This Dataset has sex, friend"),
        ({"shuffle": "sex", "measure": "share"}, "needs a function"),
        ({"measure": lambda ds: ds.clusters.association()}, "one column"),
        ({"measure": lambda ds: None}, "must give a number"),
        ({"measure": lambda ds: pd.Series([1, 2], ["a", "a"])}, "twice"),
        ({"n": 0}, "n must"),
        ({"n": 10**12}, "of 66 items are too many"),
        ({"period": 24}, "needs a unit"),
        ({"period": "30D"}, "period=False"),
        ({"max_shift": "3h"}, "at least two periods"),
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


def test_a_large_draw_is_freed_before_the_next(monkeypatch):
    monkeypatch.setattr(null_test, "n_threads", lambda: 1)
    earlier = []

    def n_held(draw):
        draw.clusters.lifetimes()
        earlier.append(weakref.ref(draw))
        return sum(reference() is not None for reference in earlier)

    table = cl.datasets.simulate(600, 200).clusters.detect(50).clusters.null_test(n_held, 2)
    assert table.loc["measure", "upper"] == 1


def test_an_error_radius_that_varies_is_shifted_with_its_trajectory():
    ds = on_a_line(*[np.arange(40.0)] * 3).clusters.detect(1)
    ds = ds.clusters.motion(ds["x"].copy(data=np.where(ds["x"] < 10, 100, 0.5)))
    (draw,) = draws_of(ds, 1)
    assert ((draw["error_radius"] == 100) == (draw["x"] < 10)).all()


@pytest.mark.parametrize("rule", [{"where": "moving"}, {"by": ["sex", "moving"]}])
def test_the_stops_that_made_the_clusters_are_replayed_and_reported(rule):
    ds = herd(3).clusters.motion(60).clusters.detect(300, min_cluster=2, **rule)
    n_lives, later = len(ds.clusters.lifetimes()), ds.clusters.motion(200).clusters.motion(300)
    table = later.clusters.null_test(lambda run: len(run.clusters.lifetimes()), 1)
    assert table["observed"].item() == later.clusters.sweep(300)["n_clusters"].item() == n_lives
    assert "error radius of 60 m" in later.clusters.summary().methods
    assert "was_moving" not in later.clusters.detect(300, **rule)
    assert "was_moving" not in ds.clusters.motion(60)
