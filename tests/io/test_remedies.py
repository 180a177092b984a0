"""Errors whose advice is in words: each is met, its words are followed, and the fixes are right.

Advice that spells out keywords is parsed and followed in test_advice.py.
"""

import gzip
import io
import re
import zipfile

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xarray as xr

import clustlife_nb as cl
from clustlife_nb.core.memory import most_bytes
from clustlife_nb.io.sources import gather

TABLE = pd.DataFrame(
    {"id": list("aab"), "time": pd.to_datetime(["2021-03-20 13:05", "2021-03-20 13:06"] * 2)[:3]}
).assign(lon=[8.5, 8.75, 9.25], lat=47.5)
CSV = TABLE.to_csv(index=False)
POINTS = gpd.GeoDataFrame(TABLE[["id", "time"]], geometry=gpd.points_from_xy(TABLE.lon, TABLE.lat))
POINTS = POINTS.set_crs(4326)
XY = TABLE.rename(columns={"lon": "x", "lat": "y"})
GRID = TABLE.set_index(["id", "time"]).to_xarray()
LISTS = pa.table(TABLE.assign(t=TABLE.time, time=[[1, 2]] * 3))
UTM = POINTS.to_crs(32632).geometry
FILE = "a.csv", CSV


def saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def zipped(buffer):
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("a.csv", CSV)
        archive.writestr("b.csv", CSV)


def spelt(pattern):
    return TABLE.assign(time=TABLE["time"].dt.strftime(pattern))


def gpx(rows):
    point = '<trkpt lon="{}" lat="{}"><time>{:%FT%TZ}</time></trkpt>'.format
    tracks = (
        f"<trk><name>{id}</name><trkseg>{''.join(map(point, t.lon, t.lat, t.time))}</trkseg></trk>"
        for id, t in rows.groupby("id")
    )
    return "a.gpx", f"<gpx>{''.join(tracks)}</gpx>"


@pytest.fixture
def read(read_text):
    """Read a file, given as its name and content, or else the source as it is."""
    return lambda source, **keywords: (
        read_text(source[1], source[0], **keywords)
        if isinstance(source, tuple)
        else cl.read(source, **keywords)
    )


def assert_right(fixes, table=TABLE):
    assert fixes.iloc[:, :2].to_numpy().tolist() == table.iloc[:, :2].to_numpy().tolist()
    np.testing.assert_allclose(fixes.iloc[:, 2:4], table.iloc[:, 2:4])


def by_advice(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case[0][:30])


# The advice, a source, the keywords that are refused, and those that follow the advice.
@by_advice(
    [
        ("Pass lon= and lat= for degrees", TABLE, {"lon": 2, "y": 3}, {"lon": 2, "lat": 3}),
        ("max_speed must be above 0", TABLE, {"max_speed": 0}, {"max_speed": 900}),
        ("(west, south, east, north)", TABLE, {"bbox": (8, 50, 10, 40)}, {"bbox": (8, 40, 10, 50)}),
        ("decimal must be '.' or ','", FILE, {"decimal": "point"}, {"decimal": "."}),
        ("must be one plain character", FILE, {"delimiter": "comma"}, {"delimiter": ","}),
        ("give each its own", TABLE, {"lon": 2, "lat": 2}, {"lon": 2, "lat": 3}),
        ("Give one name, or a position from 0", TABLE, {"time": "when"}, {"time": 1}),
        ("Leave it out of keep=", TABLE.assign(cluster=1), {"keep": "cluster"}, {}),
        (
            "Name another with time=",
            ("a.parquet", saved(lambda file: pq.write_table(LISTS, file))),
            {},
            {"time": "t"},
        ),
        ("Pass delimiter=", ("a.csv", spelt("%FT%T").to_csv(sep="~")), {}, {"delimiter": "~"}),
        ("Leave format= out", ("a.csv", CSV.replace("\n", ",1\n")), {"format": "tdrive"}, {}),
        (
            "or format= for a known layout",
            ("a.csv", CSV.partition("\n")[2]),
            {},
            {"format": "tdrive"},
        ),
        ("Use one of tdrive", FILE, {"format": "csv"}, {}),
        (
            "sheet= must be among 'Sheet1'",
            ("a.xlsx", saved(TABLE.to_excel)),
            {"sheet": "data"},
            {"sheet": "Sheet1"},
        ),
        ("Leave crs= out", TABLE, {"crs": "EPSG:25833"}, {}),
        ("Give a code such as 'EPSG:", XY, {"crs": "moon"}, {"crs": "EPSG:4326"}),
        (
            "pass x= and y=, and crs= if known",
            TABLE.assign(lon=UTM.x, lat=UTM.y),
            {},
            {"x": "lon", "y": "lat", "crs": 32632},
        ),
        ("or name another column", TABLE.assign(lon="8°30'", e=TABLE.lon), {}, {"lon": "e"}),
        (
            "Pass a time_format= that fits",
            spelt("%d|%m|%y %Hh%M"),
            {},
            {"time_format": "%d|%m|%y %Hh%M"},
        ),
        (
            "must be a pattern such as '%d/%m/%Y %H:%M'",
            spelt("%d/%m/%Y %H:%M"),
            {"time_format": "dd/mm/yyyy"},
            {"time_format": "%d/%m/%Y %H:%M"},
        ),
        (
            "if another column has the dates, pass time= with both",
            spelt("%T").assign(on="2021-03-20"),
            {},
            {"time": ["on", "time"]},
        ),
        (
            "Pass tz= for the times without one",
            spelt("%F %T").replace(r":06:00", ":06:00Z", regex=True),
            {},
            {"tz": "UTC"},
        ),
        (
            "Pass tz= as 'Europe/Berlin'",
            spelt("%F 14:%M"),
            {"tz": "Berlin"},
            {"tz": "Europe/Berlin"},
        ),
        (
            "a time such as '2021-03-20 13:00'",
            TABLE,
            {"start": "20/03/21"},
            {"start": "2021-03-20 13:00"},
        ),
        ("any start=, end= or bbox=", TABLE, {"start": "2022-01-01"}, {}),
    ]
)
def test_other_keywords(read, case):
    advice, source, refused, advised = case
    with pytest.raises(ValueError, match=re.escape(advice)):
        read(source, **refused)
    assert_right(read(source, **advised))


# The advice, a source that is refused, and that source once the advice is followed.
@by_advice(
    [
        (
            "Join DataFrames with pandas.concat",
            [TABLE[:2], TABLE[2:]],
            pd.concat([TABLE[:2], TABLE[2:]]),
        ),
        ("a DataFrame", TABLE.to_dict(), pd.DataFrame(TABLE.to_dict())),
        ("no rows in 'a.csv'", ("a.csv", CSV.split()[0]), FILE),
        ("Convert it to GPX or CSV", ("a.fit", b"\x0e\x10.FIT"), gpx(TABLE)),
        ("<kml> is not read. Convert it to GPX or CSV", ("a.xml", "<kml><a/></kml>"), gpx(TABLE)),
        ("Export the recorded track", ("a.gpx", "<gpx><wpt lat='1' lon='2'/></gpx>"), gpx(TABLE)),
        (".rds are not read. Export it as CSV", ("a.rds", b"X\n"), FILE),
        ("Export it as CSV", ("a.bin", bytes(range(32)) * 9), FILE),
        (
            "Give an object for each fix",
            ("a.json", spelt("%F %T").to_json(orient="values")),
            ("a.json", spelt("%F %T").to_json(orient="records")),
        ),
        ("Unpack it and read those", ("a.zip", saved(zipped)), FILE),
        (
            "Check that the file is complete",
            ("a.gz", gzip.compress(CSV.encode())[:-20]),
            ("a.gz", gzip.compress(CSV.encode())),
        ),
        ("Check that the file is complete", ("a.gpx", gpx(TABLE)[1][:-20]), gpx(TABLE)),
        ("suffix fits its format", ("a.csv.gz", CSV), FILE),
        ("suffix fits its format", ("a.gpkg", CSV), FILE),
        ("suffix fits its format", ("a.nc", CSV), FILE),
        ("suffix fits its format", ("a.parquet", CSV), FILE),
        ("Save it again as .xlsx or .csv", ("a.xlsx", CSV), FILE),
        ("Save fewer columns", ("a.csv", CSV.replace("\n", ",a" * 70_000 + "\n")), FILE),
        (
            "read as one cell. Remove that quotation mark",
            ("a.csv", CSV.replace("47.5", '"47.5', 1)),
            FILE,
        ),
        (
            "a quote that is never closed",
            ("a.csv", CSV.replace("47.5", '"47.5', 1) + CSV * 30_000),
            FILE,
        ),
        (
            "put quotes round text that holds the delimiter",
            ("a.csv", CSV.replace("lat", "lat,note").replace("47.5", "47.5,x, y")),
            ("a.csv", CSV.replace("lat", "lat,note").replace("47.5", '47.5,"x, y"')),
        ),
        (
            "Add a sixtieth of them to the degrees, and drop",
            TABLE.assign(lat=47, lat_minutes=30),
            TABLE.assign(lat=47 + 30 / 60),
        ),
        ("Write plain numbers such as -12.5", TABLE.assign(lat="47°30'"), TABLE.assign(lat="47.5")),
        (
            "must hold one Point",
            POINTS.assign(geometry=POINTS.geometry.map(lambda p: p.buffer(1))),
            POINTS,
        ),
        (
            "Give positions on (trajectory, time)",
            xr.Dataset({"lon": ("n", TABLE.lon), "lat": ("n", TABLE.lat)}, GRID.coords),
            GRID,
        ),
    ]
)
def test_another_source(read, case):
    advice, refused, advised = case
    with pytest.raises(ValueError, match=re.escape(advice)) as caught:
        read(refused)
    assert "\n" not in str(caught.value)
    assert_right(read(advised))


NUMBERED = XY.assign(time=[0, 90, 0])
WIDE = pd.DataFrame(
    {"t": [0, 90], "x_a": [8.5, 8.75], "y_a": 47.5, "x_b": [9.25, None], "y_b": 47.5}
)


@by_advice(
    [
        ("Leave tz= out", NUMBERED, {"tz": "UTC"}, NUMBERED, {}),
        ("must be a number", NUMBERED, {"end": "2021-03-20"}, NUMBERED, {"end": 90}),
        (
            "Write times such as 1:30:00.5",
            NUMBERED.assign(time="1;30"),
            {"time_format": "duration"},
            NUMBERED.assign(time=["0:00:00", "0:01:30", "0:00:00"]),
            {},
        ),
        (
            "'x_Cy' is missing. A position needs",
            WIDE.assign(x_Cy=1),
            {},
            WIDE.assign(x_speed=1),
            {},
        ),
        (
            "'x_b2' is missing. A position needs a column for each axis",
            WIDE.assign(x_b2=1),
            {},
            WIDE,
            {},
        ),
        (
            "pass trajectory='columns'",
            WIDE.assign(id=1),
            {},
            WIDE.assign(id=1),
            {"trajectory": "columns"},
        ),
    ]
)
def test_numbered_times(case):
    advice, refused, keywords, advised, advised_keywords = case
    with pytest.raises(ValueError, match=re.escape(advice)):
        cl.read(refused, **keywords)
    assert_right(cl.read(advised, **advised_keywords), NUMBERED)


def test_a_wide_tables_cell_in_fullwidth_digits_is_no_blank():
    assert_right(cl.read(WIDE.assign(x_a=["\uff18.\uff15", "8.75"])), NUMBERED)


def test_files_that_are_elsewhere_unlike_or_too_many(tmp_path, monkeypatch):
    (folder := tmp_path / "tracks").mkdir()
    TABLE[:2].to_csv(folder / "a.csv")
    TABLE[2:].to_csv(folder / "b.csv")
    for source in tmp_path, tmp_path / "none.csv", tmp_path / "*.csv", []:
        with pytest.raises(FileNotFoundError, match=r"a pattern such as 'tracks/\*\*/\*\.csv'"):
            cl.read(source)
    assert_right(cl.read(tmp_path / "tracks/**/*.csv"))

    with monkeypatch.context() as patch:
        patch.setattr(gather, "BYTES_A_ROW", most_bytes() * 3 // 10)
        with pytest.raises(ValueError, match="Read fewer files at once"):
            cl.read(folder)
        assert_right(cl.read(folder / "a.csv"), TABLE[:2])

    XY[2:].to_csv(folder / "b.csv")
    with pytest.raises(ValueError, match=r"b\.csv: It has .*'x'.* separately"):
        cl.read(folder)
    assert_right(cl.read(folder / "b.csv"), TABLE[2:])


def test_utm_zones():
    zones = {32: POINTS[:1], 33: POINTS[1:]}
    parts = {
        zone: pd.DataFrame(part.join(part.to_crs(32600 + zone).get_coordinates()))
        .drop(columns="geometry")
        .assign(utm_zone=f"{zone}N")
        for zone, part in zones.items()
    }
    with pytest.raises(ValueError, match=r"'32', '33'.*each zone separately with its crs=.*concat"):
        cl.read(pd.concat(parts.values()))
    assert_right(pd.concat(cl.read(part, crs=32600 + zone) for zone, part in parts.items()))


def test_later_steps_ask_for_fixes(tmp_path):
    TABLE.to_csv(path := tmp_path / "a.csv")
    for step in cl.quality, cl.resample:
        with pytest.raises(ValueError, match=r"cl\.read"):
            step(path)
    assert cl.quality(cl.resample(cl.read(path)[:2])).rows == 3
