import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import clustlife_nb as cl
from clustlife_nb.io.write import draft_folder, whole_file, write_table

IDS = ["=1+1", "+1", "-1", "@a", "\t=1", "'a", "007", "1e5", "3/4", "NA", "<b>x</b>", 'a,"b"\né']


def cells(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def events():
    table = pd.DataFrame(
        {
            "time": pd.to_datetime(["2021-03-20 12:00", "2021-03-20 12:01"]).as_unit("ns"),
            "relation": pd.Categorical(["MERGE", None]),
            "members": [(np.int64(1), np.int64(2)), ()],
            "duration": pd.to_timedelta(["5min", "1D"]),
            "x": [-0.1, np.nan],
        },
        index=pd.Index([4, 9], name="cluster"),
    )
    table.attrs["timezone"] = "Europe/Berlin"
    return table


def test_csv_says_what_it_holds(events, tmp_path):
    write_table(events, tmp_path / "a.csv")
    assert [list(row.values()) for row in cells(tmp_path / "a.csv")] == [
        ["4", "2021-03-20 12:00:00Z", "MERGE", "[1, 2]", "0 days 00:05:00", "-0.1"],
        ["9", "2021-03-20 12:01:00Z", "", "[]", "1 days 00:00:00", ""],
    ]


def test_parquet_keeps_the_types(events, tmp_path):
    write_table(events, tmp_path / "a.parquet")
    back = pd.read_parquet(tmp_path / "a.parquet").set_index("cluster")
    back = back.assign(members=back["members"].map(tuple), time=back["time"].dt.tz_convert(None))
    pd.testing.assert_frame_equal(back, events)


def test_an_empty_table_has_its_header(events, tmp_path):
    write_table(events[:0], tmp_path / "a.csv")
    write_table(events[:0], tmp_path / "a.parquet")
    for back in pd.read_csv(tmp_path / "a.csv"), pd.read_parquet(tmp_path / "a.parquet"):
        assert list(back) == ["cluster", *events]


def test_fractions_of_a_second_survive(tmp_path):
    times = pd.to_datetime(["2021-03-20 12:00:00.04", None])
    write_table(pd.DataFrame({"time": times, "n": 1}), tmp_path / "a.csv")
    assert pd.to_datetime(pd.read_csv(tmp_path / "a.csv")["time"]).tolist() == times.tolist()


@pytest.mark.parametrize("kind", ["str", "category", object])
def test_ids_stay_text_and_come_back_exactly(tmp_path, kind):
    table = pd.DataFrame({"=a": pd.Series(IDS, dtype=kind), "members": [(id,) for id in IDS]})
    write_table(table, tmp_path / "a.csv")
    rows = cells(tmp_path / "a.csv")
    assert [row["'=a"][0] for row in rows] == [*"'''''''''N<a"]
    assert [row["'=a"].removeprefix("'") for row in rows] == IDS
    assert [json.loads(row["members"]) for row in rows] == [[id] for id in IDS]


def test_read_gives_back_the_ids_that_were_written(tmp_path):
    ids = sorted({id.strip() for id in IDS} | {"7", "'007", "'t Zand"})
    cl.write_table(
        pd.DataFrame({"id": ids, "t": 0, "x": 1, "y": 2, "ring": ids}), tmp_path / "a.csv"
    )
    back = cl.read(tmp_path / "a.csv", keep="ring")
    assert back["trajectory"].tolist() == back["ring"].tolist() == ids


def test_the_drafts_of_a_killed_process_go_and_those_of_a_live_one_stay(events, tmp_path):
    job = "import os, clustlife_nb.io.write as w\nwith w.whole_file('a.csv'): os._exit(9)"
    subprocess.run([sys.executable, "-c", job], cwd=tmp_path)
    (killed,) = tmp_path.iterdir()
    (tmp_path / ".draft-mine").mkdir()
    with whole_file(tmp_path / "b.txt") as draft:
        write_table(events, tmp_path / "a.csv")
        draft.touch()
    assert killed.name.startswith(".draft")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".draft-mine", "a.csv", "b.txt"]


def test_an_unknown_suffix_is_refused(events, tmp_path):
    with pytest.raises(ValueError, match=r"\.csv or \.parquet"):
        write_table(events, tmp_path / "a.xlsx")


def test_an_interrupted_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    def interrupted(path):
        with whole_file(path) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    path = tmp_path / "a.txt"
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        interrupted(path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "earlier")


def test_files_get_ordinary_permissions_and_their_folder(events, tmp_path):
    (tmp_path / "ordinary").touch()
    write_table(events, tmp_path / "new" / "a.csv")
    assert (tmp_path / "new" / "a.csv").stat().st_mode == (tmp_path / "ordinary").stat().st_mode


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")
def test_a_replaced_file_keeps_its_mode_and_a_draft_folder_is_not_private(tmp_path):
    (path := tmp_path / "a.csv").touch(0o600)
    cl.write_table(pd.DataFrame({"a": [1]}), path)
    assert path.stat().st_mode & 0o777 == 0o600
    (tmp_path / "usual").mkdir()
    with draft_folder(tmp_path) as folder:
        assert folder.stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_a_file_that_is_open_in_excel_leaves_both_graph_files_as_they_were(tmp_path, monkeypatch):
    def open_as_on_windows(path, mode="r", *arguments, **keywords):
        if path == tmp_path / "nodes.csv" and mode != "r":
            raise PermissionError(13, "Permission denied", str(path))
        return open(path, mode, *arguments, **keywords)  # noqa: PTH123

    for name in "nodes.csv", "edges.csv":
        (tmp_path / name).write_text("earlier")
    monkeypatch.setattr(Path, "open", open_as_on_windows)
    with pytest.raises(PermissionError, match=r"nodes\.csv"):
        cl.from_labels(pd.DataFrame([[0, 0]] * 3)).clusters.to_neo4j(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"] * 2


def test_a_class_of_one_size_is_written_as_a_number(tmp_path):
    classes = pd.cut([2, 3], [1, 2, 4], labels=["2", "3 to 4"])
    write_table(pd.DataFrame({"n_members": classes, "id": ["2", "b"]}), tmp_path / "rates.csv")
    assert pd.read_csv(tmp_path / "rates.csv").values.tolist() == [["2", "'2"], ["3 to 4", "b"]]
