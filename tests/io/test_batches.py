"""Small files that are parsed together give what they would give one by one."""

import pandas as pd
import pytest

import clustlife_nb as cl
from clustlife_nb.io.options import Options
from clustlife_nb.io.sources import files
from clustlife_nb.io.sources.gather import open_tables

HEADER = "t,x,y,note\n"
PLAIN = "0,1,2,a\n1,2,3,b\n"
ODD = [
    HEADER + PLAIN.rstrip(),
    HEADER + PLAIN.replace("\n", "\r\n"),
    HEADER + PLAIN.replace("\n", "\r"),
    HEADER + PLAIN.replace("a", '"å"'),
    HEADER + PLAIN.replace("a", '"a,\n7,7,7,a"'),
    HEADER + "0,1,2\n1,2,3,b,\n",
    HEADER + "\n" + PLAIN + "\n",
    "t,y,x,note\n" + PLAIN,
    "Survey\n" + HEADER + PLAIN,
    HEADER,
    "",
]


@pytest.mark.parametrize("odd", ODD)
def test_any_file_among_plain_ones(odd, tmp_path, monkeypatch):
    for number in range(7):
        text = odd if number == 3 else HEADER + PLAIN + f"2,{number},4,c\n" * (number % 2)
        (tmp_path / f"{number}.csv").write_bytes(text.encode())
    assert len(open_tables(tmp_path, Options())) < 6
    together = cl.read(tmp_path, keep="note")
    monkeypatch.setattr(files, "count_rows", lambda path, like: 0)
    alone = cl.read(tmp_path, keep="note")
    pd.testing.assert_frame_equal(together, alone)
    assert together.attrs == alone.attrs


def test_wide_files_keep_their_own_names_and_frames(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.csv").write_text("x1,y1,x2,y2\n1,2,3,4\n2,2,4,4\n")
    fixes = cl.read(tmp_path, trajectory=["filename", "columns"])
    assert (fixes["trajectory"].nunique(), fixes["time"].tolist()) == (6, [0, 1] * 6)


def test_an_error_names_the_file_that_caused_it(tmp_path):
    for number in range(4):
        note = "å" if number == 2 else "a"
        (tmp_path / f"{number}.csv").write_bytes(f"{HEADER}0,1,2,{note}\n".encode("cp1252"))
    with pytest.raises(ValueError, match=r"2\.csv: The text is not UTF-8"):
        cl.read(tmp_path, keep="note")


def test_unknown_columns_are_refused_before_the_next_file_is_opened(tmp_path):
    (tmp_path / "1.txt").write_text("1,2008-02-02 15:36:08,116.5,39.9\n" * 3)
    (tmp_path / "2.txt").write_bytes(bytes(range(32)) * 9)
    with pytest.raises(ValueError, match=r"1\.txt: .*format="):
        cl.read(tmp_path)
