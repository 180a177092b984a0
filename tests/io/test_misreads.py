"""Files that look as if they meant something else, each with its right reading."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import clustlife_nb as cl

FILES = Path(__file__).with_name("files")
START = pd.Timestamp("2024-01-02")


def sizes(fixes):
    return fixes.groupby("trajectory", observed=True).size().to_dict()


def walkers(n=2, n_fixes=30, every="1min"):
    who, nth = np.divmod(np.arange(n * n_fixes), n_fixes)
    time = START + nth * pd.Timedelta(every)
    return pd.DataFrame({"id": who, "time": time, "lon": 10 + who / 10, "lat": 50 + nth / 1e4})


def test_a_track_that_is_a_heading(read_text):
    rows = pd.read_csv(FILES / "track_is_heading.csv.gz")
    both = {"ABC0": 600, "ABC1": 600}
    assert sizes(cl.read(FILES / "track_is_heading.csv.gz")) == both
    assert sizes(cl.read(rows.sample(frac=1, random_state=0))) == both
    assert sizes(cl.read(rows.rename(columns={"callsign": "id"}))) == both
    with pytest.raises(ValueError, match=r"name the column of ids with trajectory=.*'hex'"):
        read_text(rows.drop(columns="callsign").to_csv(index=False))
    one = rows[rows["callsign"] == "ABC0"].drop(columns=["hex", "callsign"])
    assert sizes(read_text(one.to_csv(index=False))) == {"fixes": 600}
    at_rest = one.assign(track=one["track"] + 0.25, lon=10.0, lat=50.0)
    assert sizes(read_text(at_rest.to_csv(index=False))) == {"fixes": 600}
    with pytest.raises(ValueError, match="Found no column for trajectory="):
        cl.read(one)


@pytest.mark.parametrize("ids", [[0, 1], [90, 271], ["track_0", "track_1"]])
def test_a_track_that_is_an_id(ids):
    rows = walkers()
    rows["track"] = np.array(ids)[rows.pop("id")]
    assert sizes(cl.read(rows)) == dict.fromkeys(ids, 30)


def test_ids_near_the_direction_of_a_road_are_ids():
    rows = walkers(30).assign(lon=lambda r: r["lat"] + r["id"] / 1e3, lat=50.0)
    rows["track"] = 80 + rows.pop("id")
    assert cl.read(rows)["trajectory"].nunique() == 30


@pytest.mark.parametrize("name", ["vehicle_timestamp", "vehicle.timestamp", "lastposupdate"])
def test_a_fix_that_a_feed_repeats_keeps_its_own_time(name):
    rows = pd.read_csv(FILES / "stale_feed.csv.gz").rename(columns={"vehicle_timestamp": name})
    fixes = cl.read(rows)
    assert len(fixes) == len(rows.drop_duplicates(["vehicle_id", name])) < len(rows)
    assert cl.resample(fixes, "30s").clusters.contacts(50).empty
    assert name in str(cl.quality(fixes))
    assert len(cl.read(rows, time="timestamp")) == len(rows)


@pytest.mark.parametrize("unknown", [None, 0])
@pytest.mark.parametrize("n_known", [0, 40])
def test_a_fix_without_a_time_of_its_own_has_the_feeds(unknown, n_known):
    rows = walkers().assign(time=1_700_000_000 + 60 * np.arange(60))
    rows["vehicle_timestamp"] = (rows["time"] - 5).where(rows.index < n_known, unknown)
    seconds = cl.read(rows)["time"].dt.second.tolist()
    assert seconds == [15] * n_known + [20] * (60 - n_known)


def test_a_placeholder_on_the_equator():
    rows = walkers(4)
    rows.loc[rows["id"] == 0, ["lon", "lat"]] = 7.0, 0.0
    assert cl.quality(cl.read(rows)).dropped == {"placeholder position": 30}
    rows.loc[rows["id"] == 1, ["lon", "lat"]] = 7.0001, 0.0  # Now it is a place.
    assert len(cl.read(rows)) == len(cl.read(rows[:30])) * 4 == 120


@pytest.mark.parametrize("wild", [[50.3, 50.4], [50.3, 49.5, 50.3, 50.3, 51]])
def test_a_spike_whose_fixes_are_far_from_each_other(wild):
    rows = walkers(1, every="1s")
    rows.loc[10 : 9 + len(wild), "lat"] = wild
    fixes = cl.read(rows)
    assert (len(fixes), fixes["lat"].between(50, 50.01).all()) == (30 - len(wild), True)


@pytest.mark.parametrize("sensors", [("gps", "argos-doppler-shift"), (653, 82798)])
def test_argos_among_gps(sensors):
    rows = walkers(3)
    is_argos = (rows.index % 3 == 0) | (rows["id"] == 2)
    rows["sensor-type"] = np.array(sensors)[is_argos.astype(int)]
    fixes = cl.read(rows)
    assert (sizes(fixes), cl.quality(fixes).dropped) == ({0: 20, 1: 20}, {"another sensor": 50})
    assert len(cl.read(rows[is_argos])) == 50


@pytest.mark.parametrize(("name", "n_days"), [("day_ID", 2), ("day_ID", 55), ("record_ID", 55)])
def test_days_are_not_animals_that_wear_a_device(name, n_days):
    rows = walkers(4, 4 * n_days, "6h").rename(columns={"id": "device_ID"})
    rows[name] = rows["time"].dt.strftime("%F_") + rows["device_ID"].astype(str)
    assert sizes(cl.read(rows)) == dict.fromkeys(range(4), 4 * n_days)


def test_an_empty_pair_of_columns_is_no_rival(read_text):
    rows = walkers(1).drop(columns="id")
    rows = rows.rename(columns={"lon": "GPS Longitude", "lat": "GPS Latitude"})
    rows.insert(1, "Iridium Latitude", np.nan)
    rows.insert(2, "Iridium Longitude", np.nan)
    assert read_text(rows.to_csv(index=False))["lat"].tolist() == rows["GPS Latitude"].tolist()
    rows.loc[29, ["Iridium Latitude", "Iridium Longitude"]] = 50.1, 10.1
    with pytest.raises(ValueError, match="Pass lon='GPS Longitude'"):
        read_text(rows.to_csv(index=False))


def test_one_snapshot_of_a_feed():
    rows = walkers(20, 1).rename(columns={"id": "vehicle_id"})
    rows["time"] += pd.to_timedelta(rows.index, "s")
    with pytest.raises(ValueError, match=r"only one fix for each id.*snapshot"):
        cl.read(rows)


def test_an_hour_that_the_clocks_repeat():
    advice = {"tz": "America/New_York", "drop_ambiguous": True}
    with pytest.raises(ValueError, match="pass tz='America/New_York', drop_ambiguous=True"):
        cl.read(FILES / "repeated_hour.csv.gz")
    fixes = cl.read(FILES / "repeated_hour.csv.gz", **advice)
    assert cl.quality(fixes).dropped == {"no time": 240}


def test_ids_under_an_unknown_name_are_suspected_before_the_clock(read_text):
    rows = walkers(5).rename(columns={"id": "displayName"}).assign(possessionFlag=1, half=1)
    with pytest.raises(ValueError, match=r"trajectory=\. The clock .* each 'half'"):
        read_text(rows.to_csv(index=False))


@pytest.mark.parametrize("keep", ["sign", ()])
def test_a_direction_after_the_latitude_is_no_hemisphere(keep):
    rows = walkers().assign(sign=["North", "South"] * 30)
    assert (cl.read(rows, keep=keep)["lat"] > 0).all()
