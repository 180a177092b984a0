"""Inputs that trip tools of this kind, each from the file to the result."""

import csv

import numpy as np
import pandas as pd
import pyproj
import pytest

import clustlife_nb as cl
from clustlife_nb.datamodel.schema import names_of

START = pd.Timestamp("2021-03-20 12:00")
MINUTE = pd.Timedelta("1min")


@pytest.fixture
def read(tmp_path):
    """Read rows by way of a CSV file."""

    def read(rows, header="id time x y", **options):
        pd.DataFrame(rows, columns=header.split()).to_csv(tmp_path / "fixes.csv", index=False)
        return cl.read(tmp_path / "fixes.csv", **options)

    return read


@pytest.fixture
def read_degrees(read):
    return lambda rows, **options: read(rows, "id time lon lat", **options)


def detect(fixes, eps, step=None, **settings):
    return cl.resample(fixes, step).clusters.detect(eps, **settings)


def groups(ds):
    """The members of each cluster at the first tick."""
    ids = ds["cluster"].values[:, 0]
    return {frozenset(names_of(ds)[ids == cluster]) for cluster in ids[ids >= 0]}


def times_of(fixes):
    return fixes["time"].astype(str).tolist()


def parting(ids=range(6)):
    """Six together, of which three walk off."""
    return [
        (id, START + t * MINUTE, 500 + k + 100 * t * (k > 2), 500)
        for k, id in enumerate(ids)
        for t in range(3)
    ]


def test_shuffled_rows_give_the_same_events(read):
    rows = parting()
    shuffled = [rows[at] for at in np.random.default_rng(0).permutation(len(rows))]
    events = detect(read(rows), 5).clusters.relate()
    assert "SPLIT" in events["relation"].tolist()
    pd.testing.assert_frame_equal(detect(read(shuffled), 5).clusters.relate(), events)


def test_007_and_7_and_na_are_three_trajectories_also_in_netcdf(read, tmp_path):
    ds = detect(read([(id, 0, 500, 500) for id in ("007", "7", "NA")]), 1)
    ds.clusters.save(tmp_path / "a.nc")
    assert (
        groups(ds) == groups(cl.open_dataset(tmp_path / "a.nc")) == {frozenset(["007", "7", "NA"])}
    )


def test_offsets_keep_times_apart_across_a_clock_change(read):
    clocks = "02:00+02:00", "02:30+02:00", "02:00+01:00", "02:30+01:00"
    ds = cl.resample(read([("a", f"2021-10-31T{clock}", k, 0) for k, clock in enumerate(clocks)]))
    assert ds.indexes["time"].strftime("%H:%M").tolist() == ["00:00", "00:30", "01:00", "01:30"]
    assert ds["x"].values.tolist() == [[0, 1, 2, 3]]


def test_local_times_become_utc_and_a_repeated_hour_is_named(read):
    summer = [("a", "2021-07-01 12:00", 0, 0)]
    assert times_of(read(summer, tz="Europe/Berlin")) == ["2021-07-01 10:00:00"]
    with pytest.raises(ValueError, match="2021-10-31 02:30:00 occurs twice"):
        read([*summer, ("a", "2021-10-31 02:30", 0, 0)], tz="Europe/Berlin")


def test_one_clear_date_makes_the_column_day_first(read):
    fixes = read([("a", "04/03/2021", 0, 0), ("a", "20/03/2021", 0, 0)])
    assert times_of(fixes) == ["2021-03-04", "2021-03-20"]


def test_only_unclear_dates_ask_for_a_format(read):
    rows = [("a", "04/03/2021", 0, 0), ("a", "05/03/2021", 0, 0)]
    with pytest.raises(ValueError, match="time_format="):
        read(rows)
    assert times_of(read(rows, time_format="%m/%d/%Y")) == ["2021-04-03", "2021-05-03"]


@pytest.mark.parametrize(("number", "time"), [(1616241600, START), (1616241600000, START), (7, 7)])
def test_unix_time_is_a_date_and_a_frame_a_number(read, number, time):
    assert cl.resample(read([("a", number, 0, 0)])).indexes["time"].tolist() == [time]


def test_the_unit_of_datetimes_changes_nothing():
    table = pd.DataFrame(parting(), columns=["id", "time", "x", "y"])
    first, *others = (
        detect(cl.read(table.astype({"time": f"M8[{unit}]"})), 5, "30s").clusters.relate()
        for unit in ("s", "us", "ns")
    )
    assert len(first)
    for events in others:
        pd.testing.assert_frame_equal(events, first)


def test_a_repeated_fix_is_one_position_and_no_cluster(read):
    ds = detect(read([("a", 0, 500, 500)] * 3), 1)
    assert ds["cluster"].values.tolist() == [[-1]]
    assert cl.quality(ds).dropped == {"repeated fix": 2}


def test_two_fixes_at_one_time_give_one_position_in_any_order(read):
    rows = [("a", 0, 1, 9), ("a", 0, 2, 3)]
    for ordered in rows, rows[::-1]:
        ds = cl.resample(read(ordered))
        assert (ds["x"].item(), ds["y"].item()) == (1, 9)
        assert cl.quality(ds).dropped == {"other position at the same time": 1}


def test_three_at_the_same_place_are_a_cluster(read_degrees):
    assert groups(detect(read_degrees([(id, 0, 10, 50) for id in "abc"]), 1)) == {frozenset("abc")}


@pytest.mark.parametrize(
    ("place", "reason"),
    [
        ((0, 0), "placeholder position"),
        ((181, 91), "placeholder position"),
        ((np.nan,) * 2, "no position"),
    ],
)
def test_ships_at_a_placeholder_have_no_position(read_degrees, place, reason):
    rows = [(id, 0, *place) for id in "abc"] + [(id, 1, k, 50) for k, id in enumerate("abc")]
    ds = detect(read_degrees([*rows, ("d", 0, 20, 20)]), 100, 1)
    assert ds["cluster"].values[:3].tolist() == [[-2, -1]] * 3
    assert cl.quality(ds).dropped == {reason: 3}


def test_the_planar_origin_is_an_ordinary_place(read):
    assert groups(detect(read([(id, 0, 0, 0) for id in "abc"]), 1)) == {frozenset("abc")}


@pytest.mark.parametrize("east", [-179.5, 180.5])
def test_tracks_and_centres_pass_through_180(read_degrees, east):
    rows = [
        (k, t, lon + (k - 1) * 1e-4, 10) for k in range(3) for t, lon in [(0, 179.5), (2, east)]
    ]
    ds = detect(read_degrees(rows), 50, 1)
    assert np.abs(ds["lon"].values[1]) == pytest.approx([179.5, 180, 179.5])
    assert ds.clusters.snapshots()["lon"].abs().tolist() == pytest.approx([179.5, 180, 179.5])


def test_at_60_north_a_degree_east_is_half_a_degree_north(read_degrees):
    rows = [("here", 0, 10, 60), ("east", 0, 10.001, 60), ("north", 0, 10, 60.001)]
    assert groups(detect(read_degrees(rows), 80, min_cluster=2)) == {frozenset(["here", "east"])}


def test_swapped_latitude_and_longitude_are_named(read_degrees):
    with pytest.raises(ValueError, match="swapped"):
        read_degrees([("a", t, 39.9, 116.4) for t in range(3)])


def test_degrees_in_x_and_y_do_not_make_one_cluster(read):
    rows = [(k, 0, 116.3 + k / 10, 39.9) for k in range(3)]
    with pytest.raises(ValueError, match=r"(?=.*lon=)(?=.*lat=)(?=.*x=)(?=.*y=)"):
        detect(read(rows), 50)
    assert groups(detect(read(rows, lon="x", lat="y"), 50)) == set()
    assert groups(detect(read(rows, x="x", y="y"), 50)) == {frozenset(range(3))}


def test_metres_that_also_fit_degrees_pass(read):
    rows = [("a", 0, 1, 2), ("b", 0, 1.7, 2), ("c", 0, 12, 9)]
    assert groups(detect(read(rows), 1.25, min_cluster=2)) == {frozenset("ab")}


@pytest.mark.parametrize(
    ("crs", "place", "apart", "metres"),
    [("EPSG:2263", (-74, 40.7), 100, 30.5), ("EPSG:3857", (10, 60), 90, 45)],
)
def test_eps_is_metres_on_the_ground_in_any_crs(read, crs, place, apart, metres):
    x, y = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform(*place)
    fixes = read([("a", 0, x, y), ("b", 0, x + apart, y)], crs=crs)
    found = [len(groups(detect(fixes, eps, min_cluster=2))) for eps in (metres - 1, metres + 1, 50)]
    assert found == [0, 1, 1]


def test_no_positions_are_invented_across_60_days(read):
    rows = [(id, START + t * MINUTE, t, 0) for id in "ab" for t in range(30)]
    rows += [("rare", START, 0, 0), ("rare", START + pd.Timedelta(days=60), 9, 9)]
    ds = cl.resample(read(rows), "1min")
    assert ds["x"].sel(trajectory="rare").count() == 2


@pytest.mark.parametrize("tz", [None, "America/New_York"])
def test_a_fix_from_1970_is_named_and_the_advice_works(read, tz):
    rows = [("a", START + 30 * t * MINUTE, t, 0) for t in range(48)] + [("a", "1970-01-02", 0, 0)]
    with pytest.raises(ValueError, match=r"1970-01-02.*start=") as caught:
        cl.resample(read(rows, tz=tz), "1min")
    advised = str(caught.value).split("start=")[1].split("'")[1]
    assert len(read(rows, tz=tz, start=advised)) == 48


def test_ticks_without_data_exist_and_an_end_there_is_censored(read):
    fixes = read([(id, t, 500, 500) for id in "abc" for t in (0, 1, 2, 3, 6)])
    ds = cl.resample(fixes, 1, max_gap=1).clusters.detect(1)
    assert ds.indexes["time"].tolist() == list(range(7))
    events = ds.clusters.relate()
    assert events.loc[events["time"] == 4, "censored"].agg(["any", "all"]).all()


def test_a_border_point_between_two_clusters_goes_the_same_way_in_either_order(read):
    rows = [(x, 0, x, 1000) for x in (0, 1, 2, 10, 20, 30, 38, 39)]
    renamed = [(-id, *rest) for id, *rest in rows[::-1]]
    first, second = (groups(detect(read(r), 10, min_cluster=4)) for r in (rows, renamed))
    assert first
    assert first == groups(detect(read(rows[::-1]), 10, min_cluster=4))
    assert first == {frozenset(-id for id in group) for group in second}


@pytest.mark.parametrize(
    "rows",
    [
        [(k, t, 1000 * k, 0) for k in range(3) for t in range(2)],
        [(k, 0, 1000 * k, 0) for k in range(3)],
        [("a", t, 1000, 0) for t in range(3)],
    ],
    ids=["no cluster", "one tick", "one trajectory"],
)
def test_nothing_to_report_gives_empty_tables_with_the_usual_columns(read, rows):
    nothing, something = detect(read(rows), 5), detect(read(parting()), 5)
    for name in "relate", "snapshots", "flows", "lifetimes", "memberships", "outlines", "paths":
        empty, usual = (getattr(ds.clusters, name)() for ds in (nothing, something))
        assert (len(empty), list(empty)) == (0, list(usual))


def test_a_time_of_day_alone_is_named_or_put_on_one_date(read):
    rows = [("a", "12:00:01", 0, 0), ("a", "12:00:02", 0, 0)]
    with pytest.raises(ValueError, match="column 'GPS_time' holds a time of day"):
        read(rows, "id GPS_time x y")
    assert times_of(read(rows, time_format="%H:%M:%S"))[1] == "1900-01-01 12:00:02"


def test_a_movebank_row_that_is_not_visible_is_left_out(read):
    header = "visible timestamp location-long location-lat individual-local-identifier"
    rows = [("true", START, 6, 53, "a"), ("false", START + MINUTE, 60, 5, "a")]
    fixes = read(rows, header)
    assert (fixes["lon"].tolist(), cl.quality(fixes).dropped) == ([6], {"not visible": 1})


def test_ids_that_look_like_code_stay_text(read, tmp_path):
    ds = detect(read(parting(["=1+1", "<b>x</b>", *"abcd"])), 5)
    for table in ds.clusters.relate(), ds.clusters.memberships():
        cl.write_table(table, tmp_path / "out.csv")
        with (tmp_path / "out.csv").open(newline="") as file:
            cells = [cell for row in csv.reader(file) for cell in row]
        assert any("=1+1" in cell for cell in cells)
        assert not any(cell.startswith("=") for cell in cells)
        assert "<b>x</b>" not in table._repr_html_()
