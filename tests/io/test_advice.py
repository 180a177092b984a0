"""Each error's advice is followed to the letter, and gives the right result."""

import ast
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import clustlife_nb as cl

FILES = Path(__file__).with_name("files")
KEYWORD = r"(\w+)=('[^']*'|\[[^]]*\]|True|False|\d+)"
START = pd.Timestamp("2022-02-14 10:00")


def error_of(source, **keywords):
    with pytest.raises(ValueError, match=r"\.$") as caught:
        cl.read(source, **keywords)
    return str(caught.value)


def follow(source, **keywords):
    """Read again with the first choice that the error spells out."""
    advice = re.split(
        r"\b[Pp]ass |as in (?=\w+=)|them out with ", error_of(source, **keywords), maxsplit=1
    )[1]
    choice = re.split(r";|,? or |\. [A-Z]", advice)[0]
    advised = {key: ast.literal_eval(value) for key, value in re.findall(KEYWORD, choice)}
    assert advised
    return cl.read(source, **keywords | advised)


def shape(fixes):
    return fixes["trajectory"].nunique(), len(fixes)


def herd(n=3, ticks=12, lag=0, apart=1000, **columns):
    k, t = np.divmod(np.arange(n * ticks), ticks)
    return pd.DataFrame(
        {"id": k, "t": 10 * t + lag * k, "x": apart * k + t + 1, "y": 500} | columns
    )


@pytest.mark.parametrize(
    ("name", "expected", "first"),
    [
        ("videos", (6, 24), ["video1/0", 0, 300, 400]),
        ("hhmmss.csv", (2, 8), ["p", pd.Timestamp("2022-02-14 10:59:30"), 11.3, 46.2]),
        ("one_column.csv", (2, 6), ["XQ0", pd.Timestamp(1650000000, unit="s"), 8.5001, 47.001]),
        ("sleap.csv", (3, 15), ["track_0", 0, 300, 400]),
        ("rollover.csv", (3, 12), ["w0", pd.Timestamp("2022-05-16 10:00"), 7.2, 45.1]),
    ],
)
def test_exports_that_need_an_answer(name, expected, first):
    fixes = follow(FILES / name)
    assert (shape(fixes), fixes.iloc[0].tolist()) == (expected, first)


@pytest.mark.parametrize(
    ("columns", "keywords", "expected"),
    [
        ({"time": ["04/03/2021 10:00"]}, {}, "2021-03-04 10:00"),
        ({"time": ["04.03.21"]}, {}, "2021-03-04"),
        ({"time": ["12:00:01"]}, {}, "1900-01-01 12:00:01"),
        ({"time": ["12:30"]}, {}, "1900-01-01 12:30"),
        ({"time": ["1:00:01 PM"]}, {}, "1900-01-01 13:00:01"),
        ({"time": ["12:00:01+01:00"]}, {}, "1900-01-01 11:00:01"),
        ({"time": ["12:00:01.5", "12:00:02"]}, {}, 43201.5),
        ({"time": [44275.5451388889]}, {}, "2021-03-20 13:05"),
        ({"time": [10558, 10559, 10600, 10601, 10700]}, {}, "1900-01-01 01:05:58"),
        ({"date": "14/02/2022", "time": [5930, 10015]}, {}, "2022-02-14 00:59:30"),
        ({"date": 20220214, "time": [930, 1015]}, {}, "2022-02-14 09:30"),
        ({"date": 220214, "time": ["105930.50", "110000.00"]}, {}, "2022-02-14 10:59:30.5"),
        ({"time": ["2021-10-31 02:30", "2021-10-31 03:30"]}, {"tz": "CET"}, "2021-10-31 02:30"),
    ],
)
def test_times(columns, keywords, expected):
    fixes = follow(pd.DataFrame(columns).assign(id=1, x=1, y=2), **keywords)
    assert fixes["time"][0] == (pd.Timestamp(expected) if isinstance(expected, str) else expected)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id,t,x,y\nÅsa,0,1,2".encode("cp1252"), ["Åsa", 0, 1, 2]),
        (b'id,t,x,y\na,0,"1,234",2', ["a", 0, 1.234, 2]),
        (b"id,t,x,y,t\na,0,1,2,5", ["a", 0, 1, 2]),
        (b"t,a_nose_x,a_nose_y,a_tail_x,a_tail_y,b_nose_x,b_nose_y\n0,1,2,3,4,5,6", ["a", 0, 1, 2]),
        (b"id,t,at\na,0,SRID=3857;POINT(0 111325.14)", ["a", 0, 0, pytest.approx(1)]),
        (b"id,t,lon,LON,lat\na,0,1,5,2", ["a", 0, 1, 2]),
        (b"id,t,lat,lon\na,0,116.4,39.9", ["a", 0, 116.4, 39.9]),
    ],
)
def test_cells_and_columns(tmp_path, content, expected):
    (tmp_path / "a.csv").write_bytes(content)
    assert follow(tmp_path / "a.csv").iloc[0].tolist() == expected


def test_one_message_asks_for_all_that_is_missing():
    table = herd().set_axis(["wer", "wann", "Ost", "Nord"], axis="columns")
    message = error_of(table)
    assert all(word in message for word in ("trajectory=", "time=", "lon=", "x=", *table))
    assert shape(cl.read(table, trajectory="wer", time="wann", x="Ost", y="Nord")) == (3, 36)


@pytest.mark.parametrize("lag", [0, 1])
def test_ids_that_each_team_uses_again(lag):
    table = herd(4, lag=lag).assign(
        team=lambda rows: rows["id"] // 2, id=lambda rows: rows["id"] % 2
    )
    assert shape(follow(table)) == (4, 48)


def test_ids_that_each_file_uses_again_on_clocks_that_interleave(tmp_path):
    herd().to_csv(tmp_path / "a.csv")
    herd().assign(t=lambda rows: rows["t"] + 5, y=900).to_csv(tmp_path / "b.csv")
    assert shape(follow(tmp_path)) == (6, 72)


@pytest.mark.parametrize(("n", "lag"), [(2, "30min"), (3, "7s"), (100, "31s")])
def test_animals_under_an_unknown_name_are_not_taken_for_one(tmp_path, n, lag):
    k, t = np.divmod(np.arange(n * 24), 24)
    place = np.random.default_rng(0).uniform(10, 10.3, (n, 2))[k] + t[:, None] * 1e-4
    table = pd.DataFrame(place, columns=["lon", "lat"]).assign(Tier=k)
    table.assign(time=START + t * pd.Timedelta("1h") + k * pd.Timedelta(lag)).to_csv(
        tmp_path / "a.csv"
    )
    assert re.search("leaping.*trajectory=.*'Tier'", error_of(tmp_path))
    assert shape(cl.read(tmp_path, trajectory="Tier")) == (n, n * 24)


def test_a_clock_that_starts_anew():
    table = pd.read_csv(FILES / "halves_offset.csv").drop(columns="frame_id")
    assert "each 'period_id': read the rows of each separately" in error_of(table)
    assert [shape(cl.read(half)) for _, half in table.groupby("period_id")] == [(3, 12)] * 2


def test_a_cell_that_divides_among_many_that_do_not():
    table = pd.read_csv(FILES / "dividing.csv")
    others = [table[9:].assign(TRACK_ID=number) for number in range(2, 200)]
    assert "give each branch an id of its own" in error_of(pd.concat([table, *others]))
    table.loc[table["POSITION_X"] < 200, "TRACK_ID"] = 2
    assert shape(cl.read(table)) == (3, 15)


def test_headings_above_tracks(tmp_path):
    assert "'track # 0', 'track # 1'" in error_of(FILES / "blocks.csv")
    for number, block in enumerate((FILES / "blocks.csv").read_text().split("track #")[1:]):
        (tmp_path / f"{number}.csv").write_text("track #" + block)
    assert shape(cl.read(tmp_path)) == (3, 18)


def test_semicircles():
    assert re.search("not degrees.*scaling.*2..31[^=]*$", error_of(FILES / "semicircles.csv"))
    table = pd.read_csv(FILES / "semicircles.csv").assign(id=1)
    table[["position_lat", "position_long"]] *= 180 / 2**31
    assert cl.read(table).iloc[0, 2:].tolist() == pytest.approx([7.963, 46.939], abs=1e-3)


def test_lists_of_points():
    assert re.search("'POLYLINE' holds lists of points.*explode", error_of(FILES / "porto.csv"))
    trips = pd.read_csv(FILES / "porto.csv")
    rows = trips.assign(point=trips.pop("POLYLINE").map(json.loads)).explode("point")
    rows["TIMESTAMP"] += 15 * rows.groupby(level=0).cumcount()
    assert shape(cl.read(rows, lon="point 1", lat="point 2")) == (3, 6)


def test_poses_in_a_trackers_own_format(tmp_path):
    (tmp_path / "a.h5").write_bytes(b"\x89HDF")
    assert "load it with the package movement" in error_of(tmp_path)  # See test_exports.py.


def test_sheets(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for name, part in herd().groupby("id"):
            part.drop(columns="id").to_excel(book, sheet_name=f"cow {name}", index=False)
    assert shape(follow(tmp_path / "a.xlsx")) == (3, 36)


@pytest.mark.parametrize("in_turn", [True, False])
def test_movers_that_stay_close_and_never_report_together(tmp_path, in_turn):
    random = np.random.default_rng(0)
    k, t = np.divmod(np.arange(120), 40)
    seconds = 60 * t + (20 * k if in_turn else random.uniform(0, 60, 120))
    metres = np.c_[8 * k, t / 5] + random.normal(0, 1 if in_turn else 0.2, (120, 2))
    table = pd.DataFrame(10 + metres / 1e5, columns=["lon", "lat"])
    table = table.assign(Tier=k, time=START + pd.to_timedelta(seconds, "s"))
    table.to_csv(tmp_path / "a.csv")
    for source in tmp_path, table.assign(id=1):
        assert re.search("leaping.*trajectory=.*'Tier'", error_of(source))
        assert shape(cl.read(source, trajectory="Tier")) == (3, 120)


def test_detect_names_the_files_own_columns():
    with pytest.raises(ValueError, match="lon='POSITION_X', lat='POSITION_Y'"):
        cl.resample(cl.read(FILES / "pos_deg.csv")).clusters.detect(50)
    fixes = cl.read(FILES / "pos_deg.csv", lon="POSITION_X", lat="POSITION_Y")
    assert (cl.resample(fixes).clusters.detect(50)["cluster"] == 0).all()


def test_a_reading_that_loses_most_positions():
    table = herd(z=[1.0] * 12 + [np.nan] * 24)
    assert re.search("24 of 36 rows.*leave out z=", error_of(table, z="z"))
    assert shape(cl.read(table)) == (3, 36)
    assert shape(cl.read(table, z="z", check=False)) == (1, 12)
    table = herd(t=[1] + [np.nan] * 35, e=np.arange(36))
    assert re.search("35 of 36 rows.*time=.*'e'", error_of(table))
    assert shape(cl.read(table, time="e")) == (3, 36)


def test_movers_that_are_merely_odd_raise_no_alarm():
    random = np.random.default_rng(0)
    t = np.cumsum(random.integers(1, 9, 600))
    jitter = pd.DataFrame({"id": 1, "t": t, "x": random.random(600), "y": random.random(600)})
    shuttle = herd(1, 40, x=[5, 5000] * 20)
    days = pd.date_range(START, periods=40, freq="12h")
    commuter = pd.DataFrame({"id": 1, "t": days, "lon": [8, 8.1] * 20, "lat": 47})
    seasons = herd(t=START + pd.to_timedelta(np.arange(36) // 12 * 1000 + np.arange(36), "D"))
    parked = jitter.assign(
        t=START + pd.to_timedelta(t, "s"), lon=8 + (jitter["x"] * 2).round() / 1e5, lat=47
    )
    for table in jitter, parked, shuttle, commuter, seasons:
        assert len(cl.read(table)) == len(table)
