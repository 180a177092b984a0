"""Fixes that are not the animal's: outside a deployment, failed, or out of anything's reach."""

import math
from datetime import date
from pathlib import Path

import dask
import dask.dataframe as dd
import pandas as pd
import pytest
import xarray as xr

import clustlife_nb as cl
from clustlife_nb.resampling import partitions

FILES = Path(__file__).parent / "files"
HOURS = pd.date_range("2023-05-01", periods=8, freq="h")
ROWS = pd.DataFrame(
    [(id, time, 10 + id / 100, 50.0) for id in (7, 8, 9) for time in HOURS],
    columns=["id", "time", "lon", "lat"],
)
PERIODS = """trajectory,start,end
7,2023-05-01 02:00,
8,,2023-05-01 01:00
8,2023-05-01 05:00,2023-05-01T06:00:00
"""
WITHIN = {7: [2, 3, 4, 5, 6, 7], 8: [0, 1, 5, 6], 9: list(range(8))}
MOVEBANK = """tag-id,animal-id,animal-taxon,deploy-on-date,deploy-off-date,deployment-id
7,8,Rangifer,2023-05-01 02:00:00.000,,1
8,7,Rangifer,2023-05-01 00:00:00.000,2023-05-01 01:00:00.000,2
"""


def hours(fixes):
    return {
        id: part["time"].dt.hour.tolist() for id, part in fixes.groupby("trajectory", observed=True)
    }


def saved(text, folder):
    (folder / "periods.csv").write_text(text)
    return folder / "periods.csv"


def test_periods_from_a_file_or_a_table(tmp_path):
    path = saved(PERIODS, tmp_path)
    typed = pd.read_csv(path, parse_dates=["start", "end"], date_format="ISO8601")
    for periods in path, str(path), pd.read_csv(path), typed, typed.set_index("trajectory"):
        fixes = cl.read(ROWS, deployments=periods)
        assert (hours(fixes), cl.quality(fixes).dropped) == (WITHIN, {"not deployed": 6})


@pytest.mark.parametrize("blank", [None, "", "NA", "ongoing", "9999-12-31", pd.NaT, math.nan])
def test_a_whole_column_may_be_blank(blank):
    periods = pd.DataFrame({"trajectory": ["7"], "start": HOURS[6], "end": blank})
    assert hours(cl.read(ROWS, deployments=periods))[7] == [6, 7]


def test_periods_are_on_the_local_clock_unless_they_say_otherwise():
    def first(start, **attrs):
        periods = pd.DataFrame({"trajectory": [7], "start": start, "end": None})
        periods.attrs = attrs
        return hours(cl.read(ROWS, tz="+02:00", deployments=periods))[7][0]

    assert first("2023-05-01 04:00") == 2  # in UTC
    assert first("2023-05-01 04:00Z") == first(HOURS[4].tz_localize("UTC")) == 4
    assert first(HOURS[4], timezone="+02:00") == 4  # as in a table made from the fixes


def test_periods_of_frames():
    rows = pd.DataFrame({"id": "a", "frame": range(5), "x": 1, "y": 2})
    periods = pd.DataFrame({"trajectory": ["a"], "start": 1, "end": 2.0})
    assert cl.read(rows, deployments=periods)["time"].tolist() == [1, 2]


def test_movebanks_reference_data_is_in_utc_and_goes_by_animal_or_by_tag(tmp_path):
    path = saved(MOVEBANK, tmp_path)
    by_animal = cl.read(ROWS.rename(columns={"id": "animal"}), tz="-01:00", deployments=path)
    assert hours(by_animal)[7] == [1]
    assert hours(cl.read(ROWS.rename(columns={"id": "tag_id"}), deployments=path))[8] == [0, 1]
    path = saved(MOVEBANK + "8,5,Rangifer,2023-05-01 04:00:00.000,,3\n", tmp_path)
    with pytest.raises(ValueError, match="The tag '8' was on '5', '7'"):
        cl.read(ROWS.rename(columns={"id": "tag_id"}), deployments=path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trajectory,from,to\n7,2023-05-01,\n", "needs the columns trajectory, start and end"),
        (
            "trajectory,start,end\nAda,2023-05-01,\n",
            "lists 'Ada', but the fixes have ids such as '7'",
        ),
        ("trajectory,start,end\n7,2023-05-02,2023-05-01\n", "Period 1 .* ends before it starts"),
        ("trajectory,start,end\n7,2023-05-01,2023-13-45\n", "write all the starts and ends as"),
        ("trajectory,start,end\n7,01/05/2023,\n", "write all the starts and ends as times"),
        ("trajectory,start,end\n7,2023-05-01,died in March\n", "what 'died in March' means"),
        ("trajectory,start,end\n7,2023-05-01,\n,2023-06-01,\n", "Period 2 .* has no id"),
        ("", "no rows in 'periods.csv'"),
        ("trajectory,start,stop\n7,2023-05-01,2023-05-02\n", "needs the columns"),
        ("trajectory,start,end\n7,3,5\n", "write all the starts and ends as times"),
    ],
)
def test_periods_that_cannot_be_meant_are_refused(text, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        cl.read(ROWS, deployments=saved(text, tmp_path))


def test_a_misspelt_id_is_pointed_out(tmp_path, caplog):
    caplog.set_level("WARNING", "clustlife_nb")
    cl.read(ROWS, deployments=saved(PERIODS + "90,,2023-05-01\n", tmp_path))
    assert "lists '90', but there are no fixes with such an id. It does not list '9'" in caplog.text


def test_dask_leaves_out_and_counts_the_same_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(partitions, "_BUCKET_ROWS", 8)
    rows, path = ROWS.assign(mortality="no"), saved(PERIODS, tmp_path)
    rows.loc[[0, 3, 23], "lon"], rows.loc[19, "lon"] = math.nan, 100
    expected = cl.resample(cl.read(rows, deployments=path), "1h")
    assert cl.quality(expected).dropped == {
        "not deployed": 6,
        "no position": 2,
        "impossible leap": 1,
    }
    with dask.config.set(scheduler="synchronous"):
        table = dd.from_pandas(rows.sample(frac=1, random_state=0), 3, sort=False)
        xr.testing.assert_identical(cl.resample(table, "1h", deployments=path), expected)


def test_movebanks_rows_without_an_animal_are_not_deployed():
    fixes = cl.read(FILES / "undeployed.csv")
    assert (len(fixes), cl.quality(fixes).dropped) == (300, {"not deployed": 420})


def test_failed_fixes_are_counted_for_each_device():
    rows = pd.read_csv(FILES / "failed_fixes.csv")
    failed = rows["location-long"].isna().groupby(rows["individual-local-identifier"])
    report = cl.read(FILES / "failed_fixes.csv").attrs["quality"]
    assert report["dropped"] == {"no position": failed.sum().sum()}
    assert report["missed"] == {id: [part.sum(), (~part).sum()] for id, part in failed if any(part)}


def test_the_columns_that_were_not_read_are_recorded():
    fixes = cl.read(ROWS.assign(mortality="no", sex="f"), keep="sex")
    assert fixes.attrs["quality"]["unread"] == ["mortality"]


def test_an_impossible_leap_is_no_fission():
    fixes = cl.read(FILES / "spike.csv")
    assert cl.quality(fixes).dropped == {"impossible leap": 1}
    assert cl.resample(fixes, "1min").clusters.detect(200, min_cluster=2).clusters.relate().empty
    whole = cl.read(FILES / "spike.csv", max_speed=math.inf)
    assert len(whole) == 360
    assert not cl.quality(whole.sample(frac=1, random_state=0)).dropped


@pytest.mark.parametrize(
    ("kilometres", "gone"),
    [
        ([0, 0, 0, 9, 9, 0, 0, 0], [3, 4]),
        ([0, 0, 9, 0, 9, 0, 0], [2, 4]),
        ([9, 0, 0, 0, 0, 0, 0, 9], [0, 7]),
        ([0, 0, 0, 0.3, 0, 0], []),  # slower than sound
        ([0, 0, 0, 9, 9, 9], []),  # a lasting jump
        ([0, 7, 14, 21, 28, 35], []),  # a satellite
        ([0, 0.25, 0.5, 1, 1.5, 1.75, 2], []),  # an airliner with a coarse clock
    ],
)
def test_only_what_nothing_could_do_goes_by_default(kilometres, gone):
    time = pd.date_range("2023-05-01", periods=len(kilometres), freq="s")
    rows = pd.DataFrame({"id": 1, "time": time, "lon": 5, "lat": [k / 111 for k in kilometres]})
    assert cl.read(rows, check=False)["time"].tolist() == time.delete(gone).tolist()


@pytest.mark.parametrize("as_frame", [False, True])
def test_each_fix_of_a_pose_file_keeps_its_own_likelihood(as_frame):
    poses = pd.read_csv(FILES / "low_likelihood.csv", header=[0, 1, 2, 3], index_col=0)
    fixes = cl.read(poses if as_frame else FILES / "low_likelihood.csv", keep="likelihood")
    for who in "m1", "m2":
        own = fixes[fixes["trajectory"] == who]
        assert own["likelihood"].tolist() == poses["net", who, "nose", "likelihood"].tolist()


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("frame,a_x,a_y,a_score,b_x,b_y,b_score", {}),
        ("frame,x1,y1,score1,x2,y2,score2", {}),
        ("frame,nose.x,nose.y,nose.score,tail.x,tail.y,tail.score", {"keypoint": "tail"}),
    ],
)
def test_a_kept_column_of_each_individual_or_keypoint(read_text, header, options):
    fixes = read_text(f"{header}\n0,1,2,0.1,3,4,0.9\n", keep="score", **options)
    assert fixes.iloc[-1][["x", "score"]].tolist() == [3, 0.9]


DAYS = pd.DataFrame({"id": "a", "time": pd.date_range("2021-02-27", periods=96, freq="h")}).assign(
    lon=10.0, lat=50.0
)


def period(start, end, **columns):
    return pd.DataFrame({"trajectory": ["a"], "start": start, "end": end} | columns)


def test_a_date_alone_as_an_end_takes_in_that_day(tmp_path):
    table = period("2021-02-28", "2021-02-28")
    typed = table.astype({"start": "M8[s]", "end": "M8[s]"})
    days = period(date(2021, 2, 28), date(2021, 2, 28))
    period(pd.Timestamp("2021-02-27 23:30"), days["end"]).to_excel(tmp_path / "a.xlsx")
    spelt = period("28 Feb 2021", "28.02.2021")
    files = saved(table.to_csv(), tmp_path), tmp_path / "a.xlsx"
    for periods in table, typed, days, spelt, *files:
        fixes = cl.read(DAYS, tz="Asia/Tokyo", deployments=periods)
        assert (len(fixes), str(fixes["time"].max())) == (24, "2021-02-28 14:00:00")
    assert len(cl.read(DAYS, deployments=period("2021-02-28", "2021-02-28 00:00"))) == 1
    timed = period(pd.Timestamp("2021-02-27 22:00"), pd.Timestamp("2021-02-28"))
    assert len(cl.read(DAYS, deployments=timed)) == 3


@pytest.mark.parametrize(
    "end", ["2021-02-28", "2021-02", "2021", "2021-02-28 00:00", pd.Timestamp("2021-02-28")]
)
def test_an_end_is_as_in_pandas_slices(end):
    assert len(cl.read(DAYS, end=end)) == len(DAYS.set_index("time").loc[:end])


def test_dates_in_the_order_of_the_time_format():
    rows = DAYS.assign(time=DAYS["time"].dt.strftime("%d/%m/%Y %H:%M"))
    for selection in {"deployments": period("02/03/2021", None)}, {"start": "02/03/2021"}:
        fixes = cl.read(rows, time_format="%d/%m/%Y %H:%M", **selection)
        assert (len(fixes), str(fixes["time"][0])) == (24, "2021-03-02 00:00:00")


def test_a_trajectory_that_loses_all_its_fixes_is_named(caplog):
    caplog.set_level("WARNING", "clustlife_nb")
    periods = pd.DataFrame({"id": [8], "start": "2022-05-01", "end": "2022-06-01"})
    with dask.config.set(scheduler="synchronous"):
        lazy = cl.resample(dd.from_pandas(ROWS, 2), "1h", deployments=periods)
    for text in caplog.text, cl.quality(cl.read(ROWS, deployments=periods)), cl.quality(lazy):
        assert "No fix of '8' lies within its deployments" in str(text)


def test_reference_data_without_ends(tmp_path):
    path = saved("tag-id,animal-id,deploy-on-date\n1,7,2023-05-01 06:00:00.000\n", tmp_path)
    assert hours(cl.read(ROWS, deployments=path))[7] == [6, 7]


def test_your_own_table_is_on_the_fixes_clock_whatever_its_header():
    periods = pd.DataFrame(
        {"animal_id": [7], "deploy_on_date": "2023-05-01 06:00", "deploy_off_date": None}
    )
    assert len(hours(cl.read(ROWS, tz="+02:00", deployments=periods))[7]) == 2
    movebanks = ROWS.rename(columns={"id": "individual-local-identifier"})
    assert hours(cl.read(movebanks, tz="+02:00", deployments=periods))[7] == [6, 7]


def test_a_table_without_periods_changes_nothing(tmp_path):
    rows = ROWS.assign(lat=50 + ROWS.index / 100)
    empty = cl.quality(cl.read(rows)).deployments
    for periods in empty, saved(empty.to_csv(index=False), tmp_path):
        assert len(cl.read(rows, deployments=periods)) == len(rows)
