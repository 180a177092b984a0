"""One small table, saved in the ways that people save tables."""

import bz2
import gzip
import io
import lzma
import zipfile

import pandas as pd
import pyarrow as pa
import pytest

import clustlife_nb as cl

HEADER = "id,time,lon,lat,note\n"
ROWS = (
    "Åsa,2021-03-20 13:00:00,13.405,52.52,one\n"
    "Åsa,2021-03-20 13:01:00,13.406,52.521,two\n"
    "Bo,2021-03-20 13:00:00,-13.5,52.25,three\n"
)
PLAIN = HEADER + ROWS
EXPECTED = [
    ["Bo", pd.Timestamp("2021-03-20 13:00"), -13.5, 52.25],
    ["Åsa", pd.Timestamp("2021-03-20 13:00"), 13.405, 52.52],
    ["Åsa", pd.Timestamp("2021-03-20 13:01"), 13.406, 52.521],
]
QUOTED = '"' + PLAIN.replace(",", '","').replace("\n", '"\n"')[:-1]
SAVED = {
    "plain": PLAIN,
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": QUOTED.replace(".", ","),
    "runs of spaces": "  " + PLAIN.replace("20 13", "20T13").replace(",", "    "),
    "header as a comment": "# " + PLAIN.replace("20 13", "20T13").replace(",", " "),
    "spaces, also within the time": PLAIN.replace(",", "  "),
    "space after the comma": PLAIN.replace(",", ", "),
    "quotes": QUOTED,
    "quotes after a space": QUOTED.replace(",", ", "),
    "title": "Herd, spring survey\n\n" + PLAIN,
    "long preamble": "# time: local, lat and lon: WGS 84\n" * 40 + PLAIN,
    "separator line": "sep=;\n" + PLAIN.replace(",", ";"),
    "row of units": HEADER + ",UTC,deg,deg,\n" + ROWS,
    "blank rows": "\n" + PLAIN.replace("one\n", "one\n\n   \n,,,,\n") + "\n\n",
    "header twice": PLAIN + PLAIN,
    "totals": PLAIN + "Total,,13.3,157.3,\n",
    "capitals": HEADER.upper() + ROWS,
    "units in the header": "ID ,Time (UTC),Longitude [°],Latitude [°],Note\n" + ROWS,
    "Windows line ends": PLAIN.replace("\n", "\r\n"),
    "Mac line ends": PLAIN.replace("\n", "\r"),
    "trailing commas": HEADER + ROWS.replace("\n", ",\n"),
    "last cell left out": PLAIN.replace(",two", ""),
    "line break in a cell": PLAIN.replace("two", '"two,\nlines"'),
    "typographic minus": PLAIN.replace("-13", "−13"),
    "hemispheres": PLAIN.replace("-13.5,52.25", "13.5°W,52.25 N"),
    "separate accents": PLAIN.replace("Å", "A\u030a", 1),
    "byte-order mark": PLAIN.encode("utf-8-sig"),
    "UTF-16": PLAIN.replace(",", "\t").encode("utf-16"),
    "other encoding in an unused column": PLAIN.encode().replace(b"two", b"caf\xe9"),
}


def zipped(content, names=("fixes.csv",)):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_fixes(read_text, way):
    assert read_text(SAVED[way]).to_numpy().tolist() == EXPECTED


@pytest.mark.parametrize(
    ("name", "compress"),
    [
        ("a.csv.gz", gzip.compress),
        ("A.CSV.GZ", gzip.compress),
        ("a.csv.bz2", bz2.compress),
        ("a.tsv.xz", lzma.compress),
        ("a.zip", zipped),
        ("a.csv.zst", lambda content: pa.compress(content, "zstd", asbytes=True)),
    ],
)
@pytest.mark.parametrize("way", ["plain", "runs of spaces"])
def test_compressed(read_text, name, compress, way):
    assert read_text(compress(SAVED[way].encode()), name).to_numpy().tolist() == EXPECTED


@pytest.mark.parametrize("text", [ROWS, "who,when,east,north,note\n" + ROWS, "Title\n" + ROWS])
def test_columns_by_position(read_text, text):
    fixes = read_text(text, trajectory=0, time="1", lon=2, lat=3)
    assert fixes.to_numpy().tolist() == EXPECTED
    assert fixes.attrs["quality"]["rows"] == 3


def test_a_code_page_is_asked_for_and_not_guessed(read_text):
    with pytest.raises(ValueError, match="encoding="):
        read_text(PLAIN.encode("cp1252"))
    assert read_text(PLAIN.encode("cp1252"), encoding="cp1252").to_numpy().tolist() == EXPECTED


def test_a_row_whose_cells_have_shifted_is_counted_and_many_are_refused(read_text):
    shifted = "Cy,2021-03-20 13:00:00,13,5,52,5,x\n"
    fixes = read_text(PLAIN + shifted)
    assert fixes.to_numpy().tolist() == EXPECTED
    assert fixes.attrs["quality"]["dropped"] == {"wrong number of cells": 1}
    with pytest.raises(ValueError, match="2 rows do not fit"):
        read_text(PLAIN + shifted * 2)


@pytest.mark.parametrize(
    "text",
    [PLAIN.replace(".", ","), "id t x y z\n" + "1 0 5 6 7\n" * 4 + "1 1 6 7\n" * 2],
    ids=["commas for both jobs", "gaps between spaces"],
)
def test_cells_are_never_read_under_the_wrong_name(read_text, text):
    with pytest.raises(ValueError, match="rows do not fit"):
        read_text(text)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "no rows"),
        (" \n\n", "a.csv", "no rows"),
        (HEADER, "a.csv", "no rows"),
        (ROWS, "a.csv", "position.*format="),
        (bytes(range(256)) * 9, "a.csv", "a.csv"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_file_gets_one_line(read_text, content, name, message):
    with pytest.raises(ValueError, match=message) as caught:
        read_text(content, name)
    assert "\n" not in str(caught.value)


def test_a_long_file_is_read_past_its_head(tmp_path):
    table = pd.DataFrame({"id": "7", "t": range(60_000), "x": "1.5", "y": 2, "note": "a\nb"})
    table.loc[59_998:, ["id", "x"]] = [["007", "n/a"], ["007", "2,5"]]
    table.to_csv(tmp_path / "long.csv", index=False)
    fixes = cl.read(tmp_path / "long.csv")
    assert fixes.iloc[0].tolist() == ["007", 59_999, 2.5, 2]
    assert fixes.attrs["quality"]["dropped"] == {"no position": 1}
