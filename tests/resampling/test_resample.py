import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clustlife_nb as cl

NOON = pd.Timestamp("2024-05-01 12:00")


def planar(times, x=0.0, ids="a"):
    return cl.read(pd.DataFrame({"id": ids, "time": times, "x": x, "y": 0.0}), x="x", y="y")


def after_noon(*seconds):
    return NOON + pd.to_timedelta(seconds, "s")


def plain_position(fixes, tick, method, max_gap, parked):
    before = max((t for t in fixes if t <= tick), default=-np.inf)
    after = min((t for t in fixes if t >= tick), default=np.inf)
    if parked and abs(fixes.get(before, np.nan) - fixes.get(after, np.nan)) <= parked:
        max_gap = np.inf
    if method == "linear":
        near = after - before <= max_gap
        return np.interp(tick, sorted(fixes), [fixes[t] for t in sorted(fixes)]) if near else np.nan
    nearest = before if tick - before <= after - tick else after
    chosen = {"next": after, "previous": before, "nearest": nearest}[method]
    return fixes[chosen] if abs(chosen - tick) <= max_gap else np.nan


@settings(max_examples=200)
@given(
    st.lists(st.dictionaries(st.integers(0, 60), st.integers(-99, 99), min_size=1), max_size=3),
    st.sampled_from(["linear", "next", "previous", "nearest"]),
    st.integers(1, 7),
    st.integers(1, 20),
    st.sampled_from([None, 1, 60]),
    st.booleans(),
)
def test_each_method_is_its_plain_statement(tracks, method, step, max_gap, parked, datetimes):
    tracks = [{0: 0, 60: 1}, *tracks]
    ids, times, x = zip(
        *((k, t, x) for k, track in enumerate(tracks) for t, x in track.items()), strict=True
    )
    unit = (lambda n: f"{n}s") if datetimes else int
    fixes = planar(after_noon(*times) if datetimes else times, x, ids)
    origin = NOON if datetimes else 0
    ds = cl.resample(
        fixes, unit(step), method=method, max_gap=unit(max_gap), parked=parked, origin=origin
    )
    expected = [
        [plain_position(track, tick, method, max_gap, parked) for tick in range(0, 61, step)]
        for track in tracks
    ]
    np.testing.assert_allclose(ds["x"], expected, atol=1e-9)


def test_the_origin_is_the_shared_phase_or_else_the_epoch():
    assert list(cl.resample(planar(after_noon(7, 67)), "30s").time) == list(after_noon(7, 37, 67))
    assert list(cl.resample(planar(after_noon(7, 68)), "30s").time) == list(after_noon(30, 60))
    assert cl.resample(planar([7, 68]), 30, origin=1)["time"].values.tolist() == [31, 61]


@pytest.mark.parametrize("step", [10, 0.1, 1 / 30])
def test_a_regular_clock_is_kept_with_its_empty_ticks(step):
    ticks = np.r_[3:3000, 3010:3020]
    ds = cl.resample(planar(ticks * step, ticks))
    np.testing.assert_allclose(ds["time"], np.arange(3, 3020) * step)
    assert ds["x"].dropna("time").values.ravel().tolist() == ticks.tolist()


def test_irregular_fixes_need_a_step_and_get_a_suggestion():
    with pytest.raises(ValueError, match="step='2min'"):
        cl.resample(planar(after_noon(0, 118, 241, 360, 483)))


def test_the_default_gap_keeps_a_slow_device_and_bridges_no_outage():
    fast, slow = np.r_[0:200, 210:400], np.r_[0:400:10]
    ds = cl.resample(planar(np.r_[fast, slow], ids=["fast"] * 390 + ["slow"] * 40), 1)
    assert ds["x"].count("time").values.tolist() == [390, 391]


def test_a_trajectory_with_few_fixes_takes_the_fleets_gap():
    ds = cl.resample(planar([*range(100), 0, 3, 7], ids=["many"] * 100 + ["few"] * 3), 1)
    assert ds["x"].sel(trajectory="few").dropna("time")["time"].values.tolist() == [0, 1, 2, 3, 7]


def test_the_default_gap_is_three_steps_for_a_fast_device():
    ds = cl.resample(planar([*range(50), 79, 110]), 10)
    assert ds["x"].notnull().values.ravel().tolist() == [True] * 8 + [False] * 3 + [True]


@pytest.mark.parametrize("layout", [{}, {"ragged": True}, {"chunks": 7}])
@pytest.mark.parametrize("n_bursts", [3, 40])
def test_a_burst_counts_as_one_fix_and_a_night_stays_unbridged(layout, n_bursts):
    def herd(burst):
        starts = np.add.outer([7, 86_407], np.arange(n_bursts) * 900)
        seconds = np.add.outer(starts, np.arange(burst)).ravel()
        animals = np.repeat(np.arange(6), len(seconds))
        fixes = planar(after_noon(*np.tile(seconds, 6)), animals, animals)
        return cl.resample(fixes, "5min", origin=NOON, **layout).clusters.detect(5)

    found = herd(10).clusters.lifetimes()
    assert found["duration"].tolist() == [(n_bursts - 1) * pd.Timedelta("15min")] * 2
    pd.testing.assert_frame_equal(found, herd(1).clusters.lifetimes())


def test_a_burst_may_last_nearly_a_step():
    ds = cl.resample(planar(np.add.outer(np.arange(25) * 900, np.arange(60)).ravel()), 60)
    assert ds["x"].notnull().all()


def test_jitter_about_the_step_is_no_burst():
    ticks = np.delete(np.arange(200), [50, 51, 52])
    ds = cl.resample(planar(ticks * 100 - ticks % 7), 100)
    assert ds["time"][ds["x"].isnull().any("trajectory")].values.tolist() == [
        4900 + 100 * k for k in range(1, 4)
    ]


def test_ships_that_fall_silent_at_anchor(real_data):
    fixes = cl.read(real_data / "ships" / "suez.csv")
    ships = [
        cl.resample(fixes, "30min", parked=radius)["lon"].sel(time="2021-03-24 08:00").count()
        for radius in (None, 200, 10**6)
    ]
    assert ships[0] < ships[1] < ships[2] == 77


@pytest.mark.parametrize(
    ("lon", "lat", "middle"),
    [([179.5, -179.5], [10, 12], (180, 11)), ([-90, 90], [89, 89.5], (-90, 89.75))],
)
def test_the_short_way_round_the_globe(lon, lat, middle):
    fixes = cl.read(pd.DataFrame({"id": 1, "time": [0, 2], "lon": lon, "lat": lat}))
    halfway = cl.resample(fixes, 1).isel(trajectory=0, time=1)
    assert (halfway["lon"] % 360, halfway["lat"]) == pytest.approx((middle[0] % 360, middle[1]))


def test_cf_attributes_and_three_dimensions():
    table = pd.DataFrame({"id": "a", "time": after_noon(0, 2), "x": 0, "y": 0, "z": [0, 8]})
    ds = cl.resample(cl.read(table, x="x", y="y", z="z", tz="Asia/Tokyo"), "1s")
    assert ds["z"].values.tolist() == [[0, 4, 8]]
    assert ds["z"].dims == ("trajectory", "time")
    assert ds.indexes["time"][0] == NOON - pd.Timedelta("9h")
    assert (ds.attrs["featureType"], ds.attrs["timezone"]) == ("trajectory", "Asia/Tokyo")
    assert ds["trajectory"].attrs["cf_role"] == "trajectory_id"


def test_a_grid_too_large_is_refused_with_its_size_but_may_be_ragged():
    starts = np.arange(20_000) * 5
    fixes = planar(np.r_[starts, starts + 1], ids=np.tile(np.arange(20_000), 2))
    with pytest.raises(
        ValueError, match=r"20,000 trajectories by 99,997 ticks.*56\.0 GB.*ragged=True"
    ):
        cl.resample(fixes, 1)
    assert cl.resample(fixes, 1, ragged=True)["x"].shape == (40_000,)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"step": 60}, "needs a unit, as in '60s'"),
        ({"step": "soon"}, "not a length of time"),
        ({"step": "0s"}, "longer than 0"),
        ({"step": "7D"}, "No multiple of step=7D"),
        ({"step": "1ns"}, "limit is"),
        ({"step": "1s", "method": "cubic"}, "linear, next, previous, nearest"),
        ({"step": "1s", "max_gap": "-1s"}, "max_gap must be longer"),
        ({"step": "1s", "parked": True}, "parked must be a number above 0"),
        ({"step": "1s", "origin": "dawn"}, "origin must be a date"),
    ],
)
def test_bad_parameters_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        cl.resample(planar(after_noon(1, 30, 62)), **settings)


@pytest.mark.parametrize(
    ("strays", "advice"), [([-9e6, -4e6], "start='0.0'"), ([5e6], "end='99.0'")]
)
def test_a_stray_time_is_named_as_the_cause_of_a_long_axis(strays, advice):
    with pytest.raises(ValueError, match=f"{len(strays)} of the fixes.*{advice}"):
        cl.resample(planar(np.r_[0:100, strays]), 1)


def test_numbered_times_need_a_numbered_step():
    with pytest.raises(ValueError, match="plain numbers"):
        cl.resample(planar([0, 1]), "1min")
