import pandas as pd
import pytest
import xarray as xr

import clustlife_nb as cl
from clustlife_nb.io.zones import to_local

NOON = pd.Timestamp("2021-07-01 12:00")


def mornings(zone, days):
    times = (pd.date_range(*days) + pd.Timedelta("8h")).tz_localize(zone)
    return pd.DataFrame({"id": "a", "time": [time.isoformat() for time in times], "x": 1, "y": 1})


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/St_Johns", "Europe/London"])
@pytest.mark.parametrize("days", [("2021-03-27", "2021-03-28"), ("2020-01-01", "2022-01-01")])
def test_changing_offsets_keep_the_local_hour(zone, days):
    fixes = cl.read(mornings(zone, days).sample(frac=1, random_state=0))
    for each in fixes, cl.read(fixes):
        assert set(to_local(each["time"], each.attrs["timezone"]).strftime("%H:%M")) == {"08:00"}


def test_devices_in_different_zones_give_one_short_zone():
    days = "2021-01-01", "2021-02-01"
    table = pd.concat([mornings("Europe/Berlin", days), mornings("UTC", days).assign(id="b")])
    assert cl.read(table).attrs["timezone"] == "+01:00"


@pytest.mark.parametrize(
    "header",
    [
        "individual-local-identifier timestamp location-long location-lat",
        "tag.local.identifier timestamp location.long location.lat",
        "MMSI BaseDateTime LON LAT",
        "id ais_pos_timestamp lon lat",
        "id time_utc lon lat",
        "id DateTimeUTC lon lat",
        "id Time(GMT) lon lat",
    ],
)
@pytest.mark.parametrize("time", [NOON, str(NOON), "1 Jul 2021 12:00"])
def test_tz_does_not_move_times_that_are_utc_by_definition(header, time):
    table = pd.DataFrame([[1, time, 5, 52]], columns=header.split())
    for tz in "Europe/Amsterdam", None:
        fixes = cl.read(table, tz=tz)
        assert (fixes["time"][0], fixes.attrs["timezone"]) == (NOON, tz or "UTC")


def test_a_header_may_state_an_offset_or_local_time():
    table = pd.DataFrame({"mmsi": [1], "Time (UTC+2)": NOON, "local_time": NOON, "x": 0, "y": 0})
    assert cl.read(table, tz="Asia/Tokyo")["time"][0].hour == 10
    assert cl.read(table, tz="Asia/Tokyo", time="local_time")["time"][0].hour == 3


def test_cf_times_are_utc():
    position = ("trajectory", "time"), [[5.0]]
    ds = xr.Dataset({"lon": position, "lat": position}, {"time": [NOON]}, {"Conventions": "CF-1.8"})
    assert cl.read(ds, tz="Europe/Amsterdam")["time"][0] == NOON


@pytest.mark.parametrize("tz", ["+0530", "+05:30", "+5:30", "UTC+0530", "GMT+5:30"])
def test_spellings_of_an_offset(tz):
    fixes = cl.read(pd.DataFrame({"id": [1], "time": NOON, "x": 0, "y": 0}), tz=tz)
    assert (str(fixes["time"][0].time()), fixes.attrs["timezone"]) == ("06:30:00", "+05:30")


@pytest.mark.parametrize("tz", ["+5.5", "+05:75", "+25", 2])
def test_what_is_no_offset_is_refused(tz):
    with pytest.raises(ValueError, match="Unknown time zone"):
        cl.read(pd.DataFrame({"id": [1], "time": NOON, "x": 0, "y": 0}), tz=tz)
