"""Jams on a straight road of 4 km, on which a car sets out every 20 s for two hours."""

import json

import numpy as np
import pandas as pd
import pytest

import clustlife_nb as cl
from clustlife_nb.datamodel.schema import make_dataset
from clustlife_nb.datasets.streets import interpolate
from clustlife_nb.datasets.town import SPEED, Hold, drive, pull_over

EAST = np.array([[0, 0], [2000, 0], [4000, 0.0]])
BLOCKED = Hold(3000, 3600, 4320)  # For 12 minutes from 07:00.
MINUTE = pd.Timedelta("1min")


def cars(*holds, road=EAST, every=20):
    return list(drive(road, np.arange(-300, 7200, every), holds))


def scene(trips, step=30, error=4):
    seconds = np.arange(0, 7200, step)
    xy = np.array([interpolate(seconds, trip[:, 0], trip[:, 1:]) for trip in trips])
    xy += np.random.default_rng(0).normal(0, error, xy.shape)
    times = (pd.Timestamp("2024-05-03 06:00") + pd.to_timedelta(seconds, "s")).as_unit("ns")
    return make_dataset(range(len(xy)), times, {"x": xy[..., 0], "y": xy[..., 1]})


def at(clock):
    return pd.Timestamp(f"2024-05-03 {clock}")


@pytest.fixture(scope="module")
def blocked():
    """The other side of the road stays free."""
    return scene(cars(BLOCKED) + cars(road=EAST[::-1]))


def test_a_blocked_road_is_one_jam(blocked):
    (jam,) = blocked.clusters.jams(150).itertuples()
    assert at("07:00") <= jam.start <= at("07:02")
    assert at("07:12") <= jam.end <= at("07:16")  # The queue takes 3 minutes to get going.
    assert jam.heading == pytest.approx(90, abs=3)
    assert 2400 < jam.x < 3000
    assert jam.length == pytest.approx(22 * jam.max_members, rel=0.1)
    assert jam.usual_speed == pytest.approx(SPEED, rel=0.05)
    assert jam.speed < 0.5
    assert (jam.fate, jam.left_censored, jam.right_censored) == ("cleared", False, False)
    assert len(jam.sizes) == jam.duration / pd.Timedelta("30s")

    lost = np.array([trip[-1, 0] - trip[0, 0] for trip in cars(BLOCKED)])
    lost -= lost[0]
    # Each car also loses part of the steps in which it stops and starts, and is not yet slow.
    assert 0 < lost.sum() - jam.delay.total_seconds() < 60 * jam.n_trajectories
    assert jam.n_trajectories == pytest.approx((lost > 45).sum(), abs=3)


@pytest.mark.parametrize(
    ("step", "radius"), [(2, 100), (10, 150), (30, 300), (60, 150), (120, 250)]
)
def test_the_step_and_the_radius_matter_little(step, radius):
    (jam,) = scene(cars(BLOCKED), step).clusters.jams(radius).itertuples()
    assert abs(jam.start - at("07:01")) <= 2 * MINUTE
    assert abs(jam.start + jam.duration - at("07:14")) <= 2 * MINUTE
    assert len(jam.sizes) == jam.duration / pd.Timedelta(seconds=step)


def test_red_lights_are_no_jam():
    lights = [Hold(2000, start, start + 80) for start in range(0, 7200, 120)]
    assert scene(cars(*lights)).clusters.jams(150).empty


@pytest.mark.parametrize("every", [20, 240])
@pytest.mark.parametrize("arrivals", [range(0, 7200, 60), range(3000, 3600, 60)])
def test_a_rank_is_no_jam_however_quiet_the_road(arrivals, every):
    bays = np.random.default_rng(0).uniform(-20, 20, (len(arrivals), 2))
    taxis = [pull_over(EAST, start, 1200, bay) for start, bay in zip(arrivals, bays, strict=True)]
    assert scene(cars(every=every) + taxis).clusters.jams(150).empty


def test_a_jam_is_found_beside_a_car_park():
    parked = [pull_over(EAST, 10 * k, 6000, np.array([k, 15])) for k in range(40)]
    (jam,) = scene(cars(Hold(2200, 3600, 4320)) + parked).clusters.jams(150).itertuples()
    assert jam.duration < 16 * MINUTE
    assert jam.n_trajectories < 50


def test_a_jam_crawls_round_a_corner_and_lies_on_the_road():
    road = np.array([[2700, -2700], [2700, 0], [4000, 0.0]])
    rush = np.sort([*range(-300, 7200, 30), *range(3000, 3600, 8)])
    (jam,) = scene(list(drive(road, rush, [], narrows=3100))).clusters.jams(100).itertuples()
    assert 0 < jam.heading < 90
    assert min(abs(jam.x - 2700), abs(jam.y)) < 50


def test_a_jam_that_ends_as_two_parts_broke_up():
    def car(k):  # The front half moves up to the next light. Then both halves go at once.
        x = 3000 - 20 * k
        further = x + 700 * (k < 6)
        rows = [(3600 - x / SPEED, 0), (3600, x), (4200, x), (4470, further), (4800, further)]
        return np.column_stack([[*rows, (4800 + (4000 - further) / SPEED, 4000)], np.zeros(6)])

    others = [trip for trip in cars() if not 3200 < trip[0, 0] < 4800]
    ds = scene(others + [car(k) for k in range(12)])
    jams = ds.clusters.jams(150)
    assert jams["fate"].tolist() == ["broke up"]
    assert ds.clusters.fates(jams)["n"].to_dict() == {
        ("fate", "cleared"): 0,
        ("fate", "broke up"): 1,
    }


def test_ends_at_the_edge_or_in_an_outage_are_censored(blocked):
    def censored(ds):
        return ds.clusters.jams(150)[["left_censored", "right_censored"]].to_numpy().tolist()

    assert censored(blocked.sel(time=slice(None, at("07:08")))) == [[False, True]]
    assert censored(blocked.sel(time=slice(at("07:06"), None))) == [[True, False]]
    outage = (blocked["time"] > at("07:07")) & (blocked["time"] < at("07:09"))
    assert censored(blocked.where(~outage)) == [[False, True], [True, False]]
    assert censored(blocked.sel(time=~outage)) == [[False, True], [True, False]]


def test_neither_the_axes_nor_the_ids_matter(blocked):
    expected = blocked.clusters.jams(150)
    turned = (blocked["x"] + 1j * blocked["y"]) * np.exp(0.6j) / 1000 + (512 - 77j)
    ids = np.random.default_rng(0).permutation(blocked.sizes["trajectory"])
    other = blocked.assign(x=turned.real, y=turned.imag).assign_coords(trajectory=ids)
    found = other.clusters.jams(0.15)
    found[["length", "speed", "usual_speed"]] *= 1000
    found["heading"] += np.degrees(0.6)
    pd.testing.assert_frame_equal(found.drop(columns=["x", "y"]), expected.drop(columns=["x", "y"]))


def test_degrees_across_the_antimeridian(blocked):
    lon = (179.95 + blocked["x"] / 55_597 + 180) % 360 - 180
    ds = blocked.assign(lon=lon, lat=60 + blocked["y"] / 111_195).drop_vars(["x", "y"])
    (jam,) = ds.clusters.jams(150).itertuples()
    assert abs(jam.lon) > 179.99
    assert (jam.heading, jam.usual_speed) == pytest.approx((90, SPEED), rel=0.05)


@pytest.mark.parametrize("step", [1, 30])
def test_numbered_times_may_be_seconds_or_ticks(blocked, step):
    (jam,) = blocked.assign_coords(time=np.arange(240) * step).clusters.jams(150).itertuples()
    assert jam.duration / step == pytest.approx(27, abs=3)
    assert jam.usual_speed == pytest.approx(SPEED * 30 / step, rel=0.05)


def test_the_settings(blocked):
    expected = blocked.clusters.jams(150)
    for strict in {"min_members": 30}, {"min_duration": "20min"}, {"slowdown": 1e4}:
        pd.testing.assert_frame_equal(blocked.clusters.jams(150, **strict), expected[:0])
    pd.testing.assert_frame_equal(blocked.isel(time=[0]).clusters.jams(150), expected[:0])
    assert "within 150 units" in expected.attrs["methods"]
    with pytest.raises(ValueError, match="slowdown must be above 1"):
        blocked.clusters.jams(150, slowdown=0.3)


def test_the_town_has_jams_but_none_at_its_ranks():
    town = cl.datasets.load("town")
    jams = town.clusters.jams(150)
    for place in json.loads(town.attrs["places"]).values():
        assert np.hypot(*(jams[["x", "y"]] - place).T.to_numpy()).min() > 300
    curve = town.clusters.survival(jams)
    assert curve["at_risk"].iloc[0] == len(jams) > 20
    assert town.clusters.plot.congestion_map(jams).opts["title"].startswith(f"{len(jams)} jams")


def test_the_storage_changes_nothing(blocked):
    fixes = cl.read(blocked.to_dataframe().dropna().reset_index())
    grid, *others = (cl.resample(fixes, **how) for how in ({}, {"ragged": True}, {"chunks": 50}))
    expected = grid.clusters.jams(150)
    assert len(expected) == 1
    for ds in (*others, grid.clusters.detect(30).clusters.smooth(2)):
        pd.testing.assert_frame_equal(ds.clusters.jams(150), expected, check_exact=True)
        assert "1 jam" in ds.clusters.plot.congestion(expected).opts["title"]


def test_a_busy_motorway_does_not_hide_the_jams_of_streets():
    streets = cars(BLOCKED, every=30) + cars(road=EAST[::-1], every=30)
    motorway = [np.array([[t, 0, 900], [t + 120, 4000, 900]]) for t in range(0, 7200, 2)]
    assert len(scene(streets + motorway).clusters.jams(150)) == 1


def test_too_many_positions_are_refused(blocked, monkeypatch):
    monkeypatch.setattr("clustlife_nb.places.jams.most_rows", lambda _: int(blocked["x"].count()))
    assert len(blocked.clusters.jams(150)) == 1
    monkeypatch.setattr("clustlife_nb.places.jams.most_rows", lambda _: 1000)
    with pytest.raises(ValueError, match="room for 1,000"):
        blocked.clusters.jams(150)
