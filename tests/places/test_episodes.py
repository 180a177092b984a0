"""Congestion and hotspots, on a line with eps 1."""

import numpy as np
import pandas as pd
import pytest

from tests.making import on_a_line


def parties(*groups):
    """Each group is (how many, their x at each tick)."""
    return on_a_line(*(track for n, track in groups for _ in range(n))).clusters.detect(1)


def jams(ds, **settings):
    return ds.clusters.congestion(**{"min_members": 4, "max_speed": 1} | settings)


def story(table):
    return table[["start", "end", "max_members", "onset", "fate"]].to_numpy().tolist()


def test_a_convoy_that_halts_is_congested_only_then():
    table = jams(parties((4, [0, 10, 20, 20, 21, 30, 40])))
    assert story(table) == [[3, 4, 4, "slowed", "moved on"]]
    assert table.loc[0, ["duration", "x", "clusters"]].tolist() == [2, 20.5, (0,)]
    assert not table[["left_censored", "right_censored"]].any(axis=None)


def test_a_queue_that_grows_and_drains():
    ds = parties((3, [0] * 6), (1, [9, 0, 0, 0, 9, 9]), (1, [-9, -9, 0, -9, -9, -9]))
    table = jams(ds)
    assert story(table) == [[1, 3, 5, "grew", "shrank"]]
    assert table.loc[0, ["peak_time", "mean_members", "sizes"]].tolist() == [2, 13 / 3, (4, 5, 4)]
    assert len(jams(ds, min_duration=3)) == 1
    assert jams(ds, min_duration=3.5).empty
    assert jams(ds, min_members=6).empty


def test_an_episode_outlasts_a_split_and_a_merge():
    table = jams(parties((4, [0] * 5), (4, [1, 1, 1.5, 1, 1])))
    assert table[["start", "end", "mean_members"]].to_numpy().tolist() == [[0, 4, 8]]
    assert table.loc[0, "clusters"] == (0, 1, 2, 3)
    assert table[["onset", "fate"]].isna().all(axis=None)
    assert table[["left_censored", "right_censored"]].all(axis=None)


def test_a_jam_that_breaks_into_small_parts_ends_in_a_split():
    table = jams(parties((3, [-9, 0, 0, -9]), (3, [9, 0, 0, 9])))
    assert story(table) == [[1, 2, 6, "MERGE", "SPLIT"]]


def test_fast_clusters_that_last_one_tick_are_no_jam():
    assert jams(parties((4, [0, 10, 20, 30]), (4, [0, 12, 20, 32]))).empty


def test_shrinking_by_a_lost_signal_is_censored():
    table = jams(parties((3, [0] * 4), (1, [9, 0, 0, None])))
    assert table.loc[0, ["fate", "left_censored", "right_censored"]].tolist() == [
        "shrank",
        False,
        True,
    ]


@pytest.fixture
def market():
    """Trios stop at 0 twice, and once at 500. Ticks are hours from 06:00 UTC, 08:00 local."""
    ds = parties(
        (3, [-90, 0, 0, 0, 90, 0.5, 0.5, 200]), (4, [400, 450, 500, 500, 550, 600, 650, 700])
    )
    ds = ds.assign_coords(time=pd.date_range("2024-07-01 06:00", periods=8, freq="h", unit="ns"))
    return ds.assign_attrs(timezone="Europe/Paris", step="1h").clusters.motion(2)


def test_a_hotspot_is_where_stops_recur(market):
    visits = market.clusters.visits()
    assert visits["hotspot"].tolist() == [0, -1, 0]
    assert visits["local_start"].dt.hour.tolist() == [10, 11, 14]
    (spot,) = market.clusters.hotspots().itertuples()
    assert (spot.x, spot.n_visits, spot.max_members, spot.busiest_hour) == (
        pytest.approx(1 / 6),
        2,
        3,
        10,
    )
    assert spot.total_duration == pd.Timedelta("3h")
    assert spot.hourly_members[8:16] == (0, 0, 3, 3, 0, 0, 3, 0)
    assert np.isnan(spot.hourly_members[:8]).all()


def test_hotspot_settings(market):
    assert market.clusters.hotspots(min_visits=1)["n_visits"].tolist() == [2, 1]
    assert market.clusters.hotspots(0.4).empty
    assert market.clusters.hotspots(min_duration="2h").empty


def test_one_drifting_stay_is_one_visit():
    ds = parties((3, np.arange(12) * 0.3)).clusters.motion(1)
    assert (ds.clusters.snapshots()["moving"] == 1).any()
    assert ds.clusters.visits(5)["duration"].tolist() == [12]


def test_a_place_on_the_antimeridian():
    ds = on_a_line(*[[179.99999, -179.99999]] * 4).rename(x="lon", y="lat").clusters.detect(5)
    assert abs(jams(ds, max_speed=9).loc[0, "lon"]) == pytest.approx(180)


def test_hotspots_ask_for_motion():
    with pytest.raises(ValueError, match="motion"):
        parties((3, [0, 0])).clusters.hotspots()


def test_a_few_who_pass_through_do_not_end_a_queue():
    ds = on_a_line(*[[0] * 5] * 3, *[[-40, -20, 0, 20, 40]] * 2).clusters.detect(45)
    assert jams(ds)["duration"].tolist() == [5]


def test_moving_on_takes_most_members():
    stay_behind = [(1, [x / 10, x / 10, x]) for x in (-6, -4, -2, 2, 4)]
    table = jams(parties((4, [0, 0, 50]), *stay_behind), max_speed=9)
    assert table["fate"].tolist() == ["shrank"]
    table = jams(parties((4, [0, 0, 50]), *stay_behind[:3]), max_speed=9)
    assert table["fate"].tolist() == ["moved on"]


def test_a_hotspots_means_are_weighted_by_time():
    ds = parties((3, [50, 0, 0, 90] + [200] * 9), (9, [-50, -90, -50, -90, 1] + [1] * 8))
    spot = ds.clusters.motion(2).clusters.hotspots(5).loc[0]
    assert spot["mean_members"] == pytest.approx((3 * 1 + 9 * 8) / 9)
    assert spot["x"] == pytest.approx(72 / 75)


def test_visits_at_the_same_time_add_their_members_and_not_their_time():
    ds = parties(*[(3, [x] * 6) for x in (0, 20, 40)])
    spot = ds.clusters.motion(1).clusters.hotspots(50).loc[0]
    assert spot[["n_visits", "max_members", "mean_members", "total_duration"]].tolist() == [
        3,
        9,
        9,
        6,
    ]


def test_ticks_without_data_do_not_dilute_an_hour():
    ds = parties((3, [0, 0, None, None, None, None, 0, 0]))
    ds = ds.assign_coords(time=pd.date_range("2024", periods=8, freq="20min", unit="ns"))
    spot = ds.clusters.track().clusters.motion(2).clusters.hotspots().loc[0]
    assert spot["hourly_members"][:3] == pytest.approx((3, np.nan, 3), nan_ok=True)


@pytest.mark.parametrize("bad_fix", [None, 3e4])
def test_a_jam_goes_on_through_a_tick_without_a_speed(bad_fix):
    ds = on_a_line([0] * 4 + [bad_fix] + [0] * 4, [1] * 4 + [None] + [1] * 4)
    ds = ds.clusters.detect(10, min_cluster=2).clusters.smooth(1)
    assert jams(ds, min_members=2)["duration"].tolist() == [9]


def test_a_rank_and_a_car_park_differ_in_their_members():
    # Each taxi joins the tail, and moves up for four ticks.
    taxis = [
        [(t - k) * 0.5 if 0 <= t - k < 4 else 50 * (k + 5) for t in range(9)] for k in range(-3, 9)
    ]
    table = jams(on_a_line(*taxis, *[[-99] * 9] * 4).clusters.detect(1)).sort_values("x")
    evidence = table[["n_trajectories", "median_wait", "median_advance"]]
    assert evidence.to_numpy().tolist() == [[4, 9, 0], [12, 3.5, 1.25]]


def test_the_fates_of_episodes():
    ds = parties((4, [0, 10, 20, 20, 21, 30, 40]))
    fates = ds.clusters.fates(jams(ds))
    assert fates[fates["n"] > 0].index.tolist() == [("onset", "slowed"), ("fate", "moved on")]


@pytest.mark.parametrize("n_left", [3, 0])
def test_a_queue_that_drains_shrank_whatever_its_last_members_do(n_left):
    far = [[100 * (k + 1)] * 9 for k in range(12)]
    leave_singly = [[0] * (2 + k // 2) + far[k][2 + k // 2 :] for k in range(8)]
    leave_last = [[0] * 8 + far[8 + k][8:] for k in range(4 - n_left)]
    ds = on_a_line(*leave_singly, *leave_last, *[[0] * 9] * n_left).clusters.detect(1)
    assert jams(ds)["fate"].tolist() == ["shrank"]
    backwards = ds[["x", "y"]].assign_coords(time=-ds["time"]).drop_vars("tick")
    assert jams(backwards.sortby("time").clusters.detect(1))["onset"].tolist() == ["grew"]


def test_a_queue_moved_on_if_most_drove_off_before_the_last_few_scattered():
    last_few = [(1, [0] * 5 + [-100 * k]) for k in range(1, 5)]
    assert jams(parties((9, [0, 0, 0, 50, 100, 150]), *last_few))["fate"].tolist() == ["moved on"]


def test_a_wait_that_a_gap_cuts_short_is_not_given_as_whole():
    def waits(gap):
        tracks = [[100 * k] + [0] * 3 + [gap] + [0] * 3 + [100 * k] for k in range(1, 6)]
        return jams(on_a_line(*tracks).clusters.detect(1))["median_wait"].tolist()

    assert waits(0) == [7]
    assert waits(None) == pytest.approx([np.nan, np.nan], nan_ok=True)


def test_no_hotspots_come_with_the_reason(market):
    spots = market.clusters.hotspots(0.4)
    assert "stopped 3 times, but never 2 times in one place" in spots.attrs["note"]
    assert "stopped 3 times" in market.clusters.plot.hotspots(spots).Text.I.text
    assert "shorter min_duration" in market.clusters.hotspots(min_duration="9h").attrs["note"]
    moving = market.clusters.detect(1, where="moving")
    assert "only of moving" in moving.clusters.hotspots().attrs["note"]
