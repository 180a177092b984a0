import datetime as dt

import numpy as np
import pandas as pd
import pytest

import clustlife_nb as cl

NOON = pd.Timestamp("2021-03-20 13:05:00")


def read_times(times, name="time", **options):
    return cl.read(pd.DataFrame({"id": "a", name: times, "x": 0, "y": 0}), **options)


@pytest.mark.parametrize(
    "text",
    [
        *("2021-03-20 13:05", "2021-03-20T13:05:00.000", "2021/3/20 13:05:00", "2021.03.20 13:05"),
        *("20/03/2021 13:05", "3/20/2021 1:05 PM", "3/20/21 1:05:00 pm", "20.03.2021 13:05:00,0"),
        *("20-03-2021 13:05", "20 Mar 2021 13:05", "20-Mar-21 13:05", "March 20, 2021, 1:05 p.m."),
        *("Sat Mar 20 13:05:00 2021", "20MAR2021:13:05:00", "20210320T130500", "20210320 1305"),
        *(
            "20210320130500",
            "202103201305",
            " 2021-03-20_13:05:00 ",
        ),
    ],
)
def test_spellings_without_a_zone(text):
    fixes = read_times([text])
    assert fixes["time"].tolist() == [NOON]
    assert "timezone" not in fixes.attrs


@pytest.mark.parametrize(
    ("time", "zone"),
    [
        ("2021-03-20T13:05:00Z", "UTC"),
        ("20210320T130500Z", "UTC"),
        ("2021-03-20 13:05:00 UTC", "UTC"),
        ("Sat, 20 Mar 2021 13:05:00 GMT", "UTC"),
        ("2021-03-20T08:05:00-05:00", "-05:00"),
        ("2021-03-20 14:05:00+01", "+01:00"),
        ("20/03/2021 18:35 +0530", "+05:30"),
        (NOON.tz_localize("UTC").tz_convert("Europe/Berlin"), "Europe/Berlin"),
        *((NOON.value // 10**digits, "UTC") for digits in (0, 3, 6, 9)),
        (str(NOON.value), "UTC"),
        (NOON.value / 1e9, "UTC"),
        ("1.6162455e9", "UTC"),
    ],
)
def test_spellings_with_a_zone(time, zone):
    fixes = read_times([time])
    assert (fixes["time"].tolist(), fixes.attrs["timezone"]) == ([NOON], zone)


def test_twelve_oclock_and_fractions():
    fixes = read_times(["3/20/2021 12:00:00.25 AM", "3/20/2021 12:00 PM", "3/21/2021"])
    expected = ["2021-03-20 00:00:00.25", "2021-03-20 12:00", "2021-03-21"]
    assert fixes["time"].tolist() == [pd.Timestamp(time) for time in expected]
    assert read_times([1616245500.1])["time"][0] == NOON + pd.Timedelta("100ms")


@pytest.mark.parametrize(
    ("date", "time"),
    [
        ("20/03/2021", "13:05"),
        ("2021-03-20", "1:05:00 PM"),
        (20210320, "13:05:00"),
        (NOON.date(), NOON.time()),
        (NOON.normalize(), "13:05"),
        (NOON.normalize(), dt.timedelta(hours=13, minutes=5)),
        ("2021-03-20", "2021-03-20 13:05"),
    ],
)
def test_date_and_time_in_two_columns(date, time):
    table = pd.DataFrame({"id": [1], "UTC_Date": date, "UTC_Time": time, "x": 0, "y": 0})
    assert cl.read(table)["time"].tolist() == [NOON]


def test_a_time_in_many_columns():
    table = pd.DataFrame({"id": [1], "a": 2021, "b": 3, "c": 20, "d": "1305", "x": 0, "y": 0})
    fixes = cl.read(table, time=["a", "b", "c", "d"], time_format="%Y %m %d %H%M")
    assert fixes["time"].tolist() == [NOON]


def test_hours_as_numbers_are_not_taken_without_their_dates():
    table = pd.DataFrame({"id": 1, "date": ["2021-03-20", "2021-03-21"], "time": 1305, "x": 0})
    with pytest.raises(ValueError, match=r"time=.'date', 'time'"):
        cl.read(table.assign(y=0))


@pytest.mark.parametrize(
    ("time", "time_format"),
    [
        ("20/03/21 13:05", "%d/%m/%y"),
        ("21/03/20 13:05", "%y/%m/%d %H:%M"),
        ("20/03/2021 14h05 +0100", "%d/%m/%Y %Hh%M %z"),
        (44275.5451388889, "excel"),
    ],
)
def test_time_format(time, time_format):
    assert read_times([time], time_format=time_format)["time"].tolist() == [NOON]


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        (["20/03/21 13:05"], {}, "time_format=.*%d/%m/%y"),
        (["20/03/2021", "03/20/2021"], {}, "which is the day"),
        ([44275.5451388889], {}, "time_format='excel'"),
        (["2021-03-20 13:05 CET"], {}, "CET.*time_format="),
        (["March 2021"], {}, "Cannot read"),
        (["2021-03-20 13:05", "2021-03-20 13:06Z"], {}, "no offset.*tz="),
        (["2021-03-20 13:05"], {"time_format": "%d/%m/%Y %H:%M"}, "Cannot read"),
        (["2021-03-20 13:05"], {"time_format": "dd/mm/yyyy"}, "must be a pattern"),
        (["2021-03-20 13:05"], {"tz": "Mars/Olympus"}, "Unknown time zone"),
        (["2021-03-28 02:30"], {"tz": "Europe/Berlin"}, "2021-03-28 02:30:00 occurs"),
        (["2021-03-20 13:05"], {"start": "04/03/2021"}, "start=.*a time such as"),
        (["2021-03-20 13:05"], {"end": 5}, "end=.*a time such as"),
        (["2021-03-20 13:05"], {"start": "2022-01-01"}, "No fix is left.*before start"),
        ([1, 2], {"end": "2021-03-20"}, "end=.*a number"),
        ([1, 2], {"tz": "UTC"}, "tz= needs dates"),
        ([[1], [2]], {}, "time"),
    ],
)
def test_unclear_times_are_refused(times, options, message):
    with pytest.raises(ValueError, match=message):
        read_times(times, **options)


@pytest.mark.parametrize("missing", ["", "NA", None, "0001-01-01 00:00:00", "9999-12-31", "20"])
def test_a_missing_or_placeholder_time_is_counted(missing):
    fixes = read_times([missing, "2021-03-20 13:05", "2021-03-20 13:06"])
    assert fixes.attrs["quality"]["dropped"] == {"no time": 1}


def test_plain_numbers():
    assert read_times(["7.8e2", "786.0"])["time"].dtype == "int64"
    assert read_times(["0,5", "1,25"])["time"].tolist() == [0.5, 1.25]
    assert read_times([0.5, np.nan, np.inf])["time"].tolist() == [0.5]
    assert read_times([1616245500], "frame")["time"].tolist() == [1616245500]
    assert read_times([1616245500], time_format="number")["time"].tolist() == [1616245500]
    assert read_times(pd.to_timedelta(["1s", "1min"]))["time"].tolist() == [1, 60]
    assert read_times([60], time_format="s")["time"][0] == pd.Timestamp("1970-01-01 00:01")


@pytest.mark.parametrize(
    ("suffixes", "tz"), [(("", ""), "Europe/Berlin"), (("+01:00", "+02:00"), None)]
)
def test_start_and_end_are_on_the_files_own_clock(suffixes, tz):
    times = [
        f"2021-{month}-01 {hour}:00{suffix}"
        for month, suffix in zip(("01", "07"), suffixes, strict=True)
        for hour in (10, 11, 12)
    ]
    fixes = read_times(times, tz=tz, start="2021-01-01 12:00", end="2021-07-01 10:00")
    assert fixes["time"].astype(str).tolist() == ["2021-01-01 11:00:00", "2021-07-01 08:00:00"]
    assert fixes.attrs["quality"]["dropped"] == {"before start": 2, "after end": 2}
    assert len(read_times(times, tz=tz, end="2021-01-01 10:00Z")) == 2


def test_times_that_a_clock_change_repeats_can_be_dropped():
    times = ["2021-10-31 01:30", "2021-10-31 02:30", "2021-10-31 03:30"]
    fixes = read_times(times, tz="Europe/Berlin", drop_ambiguous=True)
    assert fixes["time"].astype(str).tolist() == ["2021-10-30 23:30:00", "2021-10-31 02:30:00"]
