"""Clocks and limits under the schedules that real devices keep."""

import ast
import re

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import clustlife_nb as cl
from tests.resampling.test_guided import FILES, fissions, herds

MAY = pd.Timestamp("2024-05-01")


def dated(table, unit):
    return table.assign(time=MAY + pd.to_timedelta(table["time"], unit))


def test_fixes_a_little_after_three():
    ds = cl.resample(cl.read(FILES / "off_the_hour.csv"), "4h")
    assert set(ds["time"].dt.strftime("%H:%M").values) == {f"{h:02}:00" for h in range(3, 24, 4)}
    assert len(ds.clusters.contacts(50)) in (29, 30)


@pytest.mark.parametrize("step", ["1h", "2h", "4h"])
def test_a_schedule_on_the_half_hour(step):
    table = dated(herds(1, jitter=0.01).eval("time = 2 * time + 0.5"), "h")
    assert cl.resample(table, step)["time_to_fix"].quantile(0.4) < 90


def test_fixes_at_any_time_take_the_epoch():
    assert cl.resample(herds(1, jitter=1), 1)["time"][0] == 1


def test_a_slow_collar_is_not_guessed_at():
    ds = cl.resample(cl.read(FILES / "slow_collar.csv"), "2h")
    assert fissions(ds, 50) == 0
    assert ds.clusters.detect(50, min_cluster=2).clusters.association()["share"].min() > 0.95
    assert "have no position in gaps of over 6 h: c." in str(cl.quality(ds))


@pytest.mark.parametrize("speed", [0, 100])
def test_a_slow_device_that_is_where_its_line_says_keeps_its_positions(speed):
    times = np.arange(18) * 8
    noise = np.random.default_rng(0).normal(0, 10, 18)
    slow = pd.DataFrame({"id": 99, "time": times, "x": speed * times, "y": noise})
    assert cl.resample(pd.concat([herds(1), slow]), 1)["x"].sel(trajectory=99).count() == 137


def test_a_fast_device_with_few_fixes_has_its_own_limit():
    fast = pd.DataFrame({"id": 99, "time": np.r_[0:9, 909:918] / 60, "x": 0, "y": 0})
    table = dated(pd.concat([herds(1).eval("time = 6 * time"), fast]), "h")
    assert cl.resample(table, "1h")["x"].sel(trajectory=99).count() == 1


@pytest.mark.parametrize("step", ["2min", "5min", "1h"])
@pytest.mark.parametrize("goes_back", [False, True])
def test_the_day_between_two_trips_has_no_position(step, goes_back):
    day, car, second = np.meshgrid(range(30), range(3), range(0, 241, 20))
    way = np.minimum(second, 240 - second) if goes_back else second
    columns = {"id": car, "time": day * 86_400 + second, "x": 10 * way, "y": car}
    ds = cl.resample(dated(pd.DataFrame({k: v.ravel() for k, v in columns.items()}), "s"), step)
    assert ds["time_to_fix"].max() <= 10


@pytest.mark.parametrize("period", [900, 3600])
@pytest.mark.parametrize("speed", [0, 1])
def test_bursts_are_no_trips(period, speed):
    seconds = np.add.outer(np.arange(30) * period, np.arange(20)).ravel()
    scatter = np.random.default_rng(0).normal(0, 5, len(seconds))
    table = pd.DataFrame({"id": 1, "time": seconds, "x": speed * seconds, "y": scatter})
    assert cl.resample(dated(table, "s"), "5min")["x"].notnull().all()


@pytest.fixture
def two_days():
    day = herds(2, n_ticks=60)
    return dated(pd.concat([day, day.eval("time = time + 1440 * 7")]), "min")


def test_a_break_in_the_recording_is_no_lost_fix(two_days):
    report = cl.quality(cl.resample(two_days))
    assert report.unbridged == 0
    assert "apart from 1 break (6.96 days) when nobody was recorded" in str(report)


@pytest.mark.parametrize(
    "selection",
    [{"time": "2024-05-08"}, {"time": slice(None, None, 5)}, {"trajectory": [7, 1, 2, 3]}],
)
def test_a_ragged_dataset_is_selected_as_a_grid_is(two_days, selection):
    grid, ragged = (cl.resample(two_days, ragged=r).sel(selection) for r in (False, True))
    expected = grid.clusters.detect(30).clusters.snapshots()
    assert len(expected)
    pd.testing.assert_frame_equal(ragged.clusters.detect(30).clusters.snapshots(), expected)


def test_four_days_of_buses_months_apart(real_data):
    fixes = cl.read(real_data / "buses")
    with pytest.raises(ValueError, match=r"separate days.*ragged=True"):
        cl.resample(fixes, "1min")
    ds = cl.resample(fixes, "1min", ragged=True).clusters.detect(200)
    assert cl.quality(ds).unbridged < 0.25
    events = ds.clusters.relate()
    one_day = ds.sel(time="2017-03-16").clusters.relate()
    assert len(one_day) == (events["time"].dt.floor("D") == "2017-03-16").sum() > 100


def advice(fixes, step, keyword):
    with pytest.raises(ValueError, match=f"Pass {keyword}=") as question:
        cl.resample(fixes, step)
    text = str(question.value)
    return text, ast.literal_eval(re.search(rf"{keyword}=('[^']+'|[\d.]+\d)", text)[1])


def test_a_season_on_a_slower_schedule():
    table = herds(1, n_ticks=600, jitter=0.02)
    fixes = dated(table[(table["time"] < 240) | (table["time"] % 4 < 1)], "h")
    text, max_gap = advice(fixes, "1h", "max_gap")
    assert re.search("from 2024-05-11 .* to 2024-05-25 .* every 4h", text)
    assert cl.resample(fixes, "1h", max_gap=max_gap)["x"].notnull().mean() > 0.99

    assert text.endswith("pass max_gap='3h'.")
    report = cl.quality(cl.resample(fixes, "1h", max_gap="3h"))
    assert report.unbridged == pytest.approx(0.6, abs=0.01)
    assert "Of the fixes, 445 (27.0%) are stranded" in str(report)


def on_schedules(phases, period=2):
    """Animals that walk one path, and each take a fix of it once in a period, at their phase."""
    table = herds(1, len(phases), 40 * period)
    return table[table["time"] % period == np.take(phases, table["id"])]


@pytest.mark.parametrize("layout", [{}, {"ragged": True}, {"chunks": 9}])
@pytest.mark.parametrize("phases", [[0, 1], [0, 1, 1, 0, 1]])
def test_odd_and_even_hours(phases, layout):
    fixes = dated(on_schedules(phases), "h")
    text, origin = advice(fixes, "2h", "origin")
    assert re.search(
        r"every 2h, for \d .* from 00:00 and \d .* from 01:00\. .* \d+ units off", text
    )
    assert origin == "2024-05-01 00:30:00"
    ds = cl.resample(fixes, "2h", origin=origin, **layout)
    assert ds["schedule"].values.tolist() == [f"0{phase}:00" for phase in phases]
    assert fissions(ds, 30) >= 5
    assert ds.clusters.detect(30, min_cluster=2, by="schedule").clusters.fission_fusion().empty


def test_schedules_in_numbered_time_on_dask_and_beside_a_kept_column_of_that_name():
    table = on_schedules([0, 0, 3, 3], 10).assign(schedule="mine")
    assert advice(dd.from_pandas(table, 3), 10, "origin") == advice(table, 10, "origin")
    fixes = cl.read(table, keep="schedule")
    text, origin = advice(fixes, 10, "origin")
    assert "by='fix_schedule'" in text
    ds = cl.resample(fixes, 10, origin=origin)
    assert (ds["fix_schedule"].values.tolist(), ds["schedule"][0]) == (list("0033"), "mine")


@pytest.mark.parametrize("phases", [[0, 23], [5, 17, 41], range(0, 60, 7), [9, 9, 9]])
def test_devices_with_phases_of_their_own_or_one_for_all_have_no_schedules(phases):
    assert "schedule" not in cl.resample(dated(on_schedules(phases, 60), "s"), "1min").coords


def test_of_the_real_files_the_elk_alone_keep_schedules(real_data):
    cl.resample(cl.read(real_data / "traffic" / "probes.csv.gz"), "30s")  # See test_invariants too.
    fixes = cl.read(real_data / "animals" / "elk.csv.gz")
    ds = cl.resample(fixes, "2h", origin=advice(fixes, "2h", "origin")[1])
    assert ds["schedule"].to_series().value_counts().to_dict() == {"01:00": 25, "00:00": 24, "": 8}


def test_tags_that_fall_silent_at_rest():
    table = herds(1, n_ticks=300)
    is_resting = table["time"] % 100 >= 30 + table["id"]
    moves = table.groupby("id")[["x", "y"]].diff().fillna(0).mask(is_resting, 0) / 100
    table[["x", "y"]] = moves.groupby(table["id"]).cumsum()
    watcher = pd.DataFrame({"id": 9, "time": range(300), "x": range(300), "y": 99})  # No breaks.
    fixes = pd.concat([table[~is_resting], watcher])
    ds = cl.resample(fixes, 1)
    for text in cl.quality(ds), ds.clusters.detect(5).clusters.summary():
        assert "resample with parked=1 " in str(text)
    bridged = cl.quality(cl.resample(fixes, 1, parked=1))
    assert (bridged.unbridged, "silent" in str(bridged)) == (0, False)

    walking_on = pd.concat([herds(1, n_ticks=300)[~is_resting], watcher])
    assert "silent" not in str(cl.quality(cl.resample(walking_on, 1)))
