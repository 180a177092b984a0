import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clustlife_nb as cl
from clustlife_nb.io.fixes import as_fixes


def track(axis="x", **columns):
    other = {"x": "y", "lon": "lat"}[axis]
    return pd.DataFrame({"id": "a", "t": range(len(columns[axis])), other: 10} | columns)


cell = st.sampled_from([0.0, 1.0, 2.0, np.nan])
row = st.tuples(st.sampled_from("ab"), st.integers(0, 2), cell, cell, st.sampled_from("pq"))


@settings(max_examples=60)
@given(st.lists(row, max_size=20))
def test_cleaning_equals_a_plain_statement_of_it(rows):
    table = pd.DataFrame([*rows, ("a", 9, 0.0, 0.0, "p")], columns=["id", "t", "x", "y", "tag"])
    fixes = cl.read(table, trajectory="id", keep="tag", check=False)
    placed = table.dropna()
    expected = placed.sort_values(list(table)).drop_duplicates(["id", "t"])
    assert fixes.to_numpy().tolist() == expected.to_numpy().tolist()
    n_places = len(placed.drop_duplicates(["id", "t", "x", "y"]))
    counts = {
        "no position": len(table) - len(placed),
        "repeated fix": len(placed) - n_places,
        "other position at the same time": n_places - len(expected),
    }
    assert fixes.attrs["quality"]["dropped"] == {why: n for why, n in counts.items() if n}


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (["10", "9", "-1"], [9, 10]),
        (["10", "-2", "-1"], [-2, -1, 10]),
        (["7.0000000e+00", "7", "8.0"], [7, 8]),
        ([7.0, np.nan, 1e15], [7, 10**15]),
        (["9007199254740993", "9007199254740992"], [2**53, 2**53 + 1]),
        (["1" + "0" * 20, "1"], ["1", "1" + "0" * 20]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["1E5", "10E4"], ["10E4", "1E5"]),
        ([" a ", "a", "", None, "None"], ["None", "a"]),
        ([1, "b"], ["1", "b"]),
        (pd.Categorical(["b", "a"], ["z", "b", "a"]), ["a", "b"]),
        (list(range(128)), list(range(128))),
    ],
)
def test_ids(ids, expected):
    fixes = cl.read(pd.DataFrame({"id": ids, "t": 0, "x": 0, "y": 0}))
    assert fixes["trajectory"].cat.categories.tolist() == expected


@pytest.mark.parametrize(
    ("cells", "decimal", "expected"),
    [
        (["1,234.5", "1,234"], None, [1234.5, 1234]),
        (["1.234,5", "1.234"], None, [1234.5, 1234]),
        (["1\u00a0234,5", "1'234,5"], None, [1234.5, 1234.5]),
        (["0,125", "1,234"], None, [0.125, 1.234]),
        (["1.234", "#DIV/0!"], None, [1.234]),
        (["1,234"], ",", [1.234]),
        (["1.234"], ",", [1234]),
        (["1,234"], ".", [1234]),
    ],
)
def test_numbers(cells, decimal, expected):
    assert cl.read(track(x=cells), decimal=decimal)["x"].tolist() == expected


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (track(x=["1,234", "2,500"]), "decimal="),
        (track(x=["(1.5)", "(2.5)", "3.5"]), r"2 of 3 cells in the column 'x', such as '\(1.5\)'"),
        (track("lon", lon=["13°24'", "13 25"]), "Cannot read 2 of 2"),
        (track("lon", lon=[715851.4], lat=5505339.9), "x= and y=, and crs="),
    ],
)
def test_unclear_numbers_are_refused(table, message):
    with pytest.raises(ValueError, match=message):
        cl.read(table)


def test_lon_181_is_a_place_only_among_its_neighbours():
    assert cl.read(track("lon", lon=[179, 181, 183]))["lon"].tolist() == [179, -179, -177]
    assert cl.read(track("lon", lon=[12, 181, 13, 400]))["lon"].tolist() == [12, 13]


def test_rows_of_nines_are_placeholders_however_many():
    fixes = cl.read(track("lon", lon=[-999, -999, 5], lat=[-999, -999, 5]))
    assert cl.quality(fixes).dropped == {"placeholder position": 2}


def test_bbox():
    globe = track("lon", lon=[-179, -10, 10, 179, 0], lat=[1, 1, 1, 1, 9])
    assert cl.read(globe, bbox=(-10, 0, 10, 2))["lon"].tolist() == [-10, 10]
    assert cl.read(globe, bbox=(170, 0, -170, 2))["lon"].tolist() == [-179, 179]
    assert len(cl.read(globe, bbox=(-180, -90, 180, 90))) == 5
    assert cl.read(track(x=[0, 500, 900]), bbox=(400, 0, 600, 10))["x"].tolist() == [500]


@pytest.mark.parametrize(
    ("x", "kept"),
    [
        ([0, 1, 99, 3, 4], [0, 1, 3, 4]),
        ([99, 1, 2, 3, -99], [1, 2, 3]),
        ([0, 99, 2, 3], [0, 2, 3]),
        ([0, 1, 2, 99, 99, 5, 6, 7], [0, 1, 2, 5, 6, 7]),
        ([0, 1, 99, -99, 4, 5], [0, 1, 4, 5]),
        ([0, 1, 99, 3, 4, 99, 6, 7], [0, 1, 3, 4, 6, 7]),
        ([0, 1, 2, 99, 100, 101], [0, 1, 2, 99, 100, 101]),
    ],
)
def test_max_speed_removes_spikes_and_nothing_else(x, kept):
    table = pd.concat([track(x=x), track(x=[5000], id="b")])
    assert cl.read(table, max_speed=2)["x"].tolist() == [*kept, 5000]


def test_max_speed_is_in_metres_a_second():
    times = pd.date_range("2021-03-20", periods=5, freq="10s")
    table = track("lon", lon=[10, 10, 10.001, 10, 10], lat=60, t=times)  # 55.6 m and back
    assert [len(cl.read(table, max_speed=limit)) for limit in (5.5, 5.6)] == [4, 5]


def test_the_user_is_told_of_dropped_rows(caplog):
    caplog.set_level("WARNING", "clustlife_nb")  # The command, in another test, may have raised it.
    cl.read(track(x=[0, 1]))
    cl.read(track(x=[0, np.nan]))
    assert caplog.messages == ["Kept 1 of 2 rows (no position: 1)."]


def test_reading_leaves_the_table_alone():
    table = track("lon", lon=[190.0, 10.0], t=[1, 0])
    before = table.copy()
    fixes = cl.read(table)
    fixes.loc[0, "lon"] = 0
    pd.testing.assert_frame_equal(table, before)


@pytest.fixture
def fixes():
    times = ["2021-03-20 13:00", "2021-03-20 13:01"] * 2 + [""]
    table = pd.DataFrame({"id": list("aabbb"), "t": times, "x": range(5), "y": 0, "tag": "p"})
    return cl.read(table, tz="Europe/Berlin", keep="tag")


def test_as_fixes_restores_order_and_keeps_the_record(fixes):
    for changed in fixes, fixes[::-1], fixes.astype({"trajectory": str, "time": "M8[s]"}):
        again = as_fixes(changed)
        pd.testing.assert_frame_equal(again, fixes)
        assert again.attrs == fixes.attrs


def test_as_fixes_follows_a_selection_or_an_edit(fixes):
    assert as_fixes(fixes[2:])["trajectory"].cat.categories.tolist() == ["b"]
    edited = as_fixes(fixes.assign(x=[0, 1, 2, np.nan]))
    assert edited.attrs["quality"]["dropped"] == {"no time": 1, "no position": 1}


def test_fixes_can_be_read_again_on_their_own_clock(fixes):
    assert cl.read(fixes, start="2021-03-20 13:01")["x"].tolist() == [1, 3]
