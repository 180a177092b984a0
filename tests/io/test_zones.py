import numpy as np
import pandas as pd
import pytest
import xarray as xr

import clustlife_nb as cl
from clustlife_nb.io.zones import to_local, zone_by_longitude, zone_label, zone_name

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


def hourly(**columns):
    times = pd.date_range(NOON, periods=4, freq="h")
    return pd.DataFrame({"id": "a", "time": times, "lon": -55.0, "lat": 49.0} | columns)


def test_local_tz_sets_the_local_clock_and_moves_no_time():
    periods = pd.DataFrame({"id": ["a"], "start": [None], "end": ["2021-07-01 14:00"]})
    reading = {"tz": "UTC", "start": "2021-07-01 13:00", "deployments": periods}
    fixes = cl.read(hourly(), local_tz="America/St_Johns", **reading)
    assert fixes["time"].dt.hour.tolist() == [13, 14]
    assert cl.resample(fixes).attrs["timezone"] == "America/St_Johns"


def test_a_study_in_utc_differs_from_times_in_utc():
    assert cl.read(hourly(), tz="UTC").attrs["timezone"] == "UTC"
    fixes = cl.read(hourly(), tz="UTC", local_tz="UTC")
    for each in fixes, cl.read(fixes), cl.resample(fixes[::-1]), cl.read(cl.resample(fixes)):
        assert each.attrs["timezone"] == "+00:00"


def test_local_tz_asks_what_the_times_are_in():
    with pytest.raises(ValueError, match=r"tz='UTC' too .* or tz='Asia/Tokyo'"):
        cl.read(hourly(), local_tz="Asia/Tokyo")
    with pytest.raises(ValueError, match="local_tz= needs dates"):
        cl.read(hourly(time=range(4)), local_tz="Asia/Tokyo")
    with pytest.raises(ValueError, match=r"Unknown time zone 'Mars'. Pass local_tz="):
        cl.read(hourly(), tz="UTC", local_tz="Mars")


@pytest.mark.parametrize(
    ("lon", "offset"),
    [
        ([-120, -121, 30], -8),
        ([240, 239, 30], -8),
        ([3, -3], 0),
        ([179, -179, -178], -12),
        ([150, 165, 179, -165, -150], 12),
    ],
)
def test_the_offset_of_the_median_longitude(lon, offset):
    zone = zone_by_longitude("UTC", np.array(lon, float))
    assert zone == zone_name(zone) == zone_label(zone) == f"{offset:+03}:00 by longitude"
    assert to_local(pd.Index([NOON]), zone)[0] == NOON + pd.Timedelta(hours=offset)


@pytest.mark.parametrize("zone", [None, "+00:00", "Europe/Oslo"])
def test_only_utc_is_replaced_by_longitude(zone):
    assert zone_by_longitude(zone, np.array([-120.0])) == zone


def test_a_zone_by_longitude_is_utc_when_read_again():
    ds = cl.resample(hourly()).assign_attrs(timezone="-04:00 by longitude")
    fixes = cl.read(ds, start="2021-07-01 13:00")
    assert (len(fixes), fixes.attrs["timezone"]) == (3, "UTC")
