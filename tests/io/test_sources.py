import sys

import geopandas as gpd
import movingpandas as mpd
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import clustlife_nb as cl


@pytest.fixture
def table():
    times = pd.to_datetime(["2021-03-20 00:00", "2021-03-20 13:01"] * 2)
    ids, lon = ["007", "007", "NA", "NA"], [13.1, 13.2, 13.3, 13.4]
    return pd.DataFrame({"id": ids, "time": times, "lon": lon, "lat": 52.5})


@pytest.fixture
def points(table):
    geometry = gpd.points_from_xy(table["lon"], table["lat"], crs=4326)
    return gpd.GeoDataFrame(table[["id", "time"]], geometry=geometry)


def assert_holds(fixes, table):
    assert fixes.iloc[:, :2].to_numpy().tolist() == table.iloc[:, :2].to_numpy().tolist()
    np.testing.assert_allclose(fixes[["lon", "lat"]], table[["lon", "lat"]], atol=1e-9)


def save(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def test_a_dataframe_with_an_index(table):
    assert_holds(cl.read(table.set_index(["id", "time"])), table)


def test_parquet_files(table, tmp_path):
    table[:2].set_index("time").to_parquet(tmp_path / "a.parquet")
    table[2:].astype({"id": "category"}).to_parquet(tmp_path / "b.parquet")
    table[:0].to_parquet(tmp_path / "c.parquet")
    assert_holds(cl.read(tmp_path), table)


def test_files_of_different_kinds(table, tmp_path):
    table[:2].to_parquet(tmp_path / "a.parquet")
    table[2:].iloc[:, ::-1].to_csv(tmp_path / "b.csv", sep=";", decimal=",")
    assert_holds(cl.read(tmp_path), table)


def test_a_workbook_with_notes_and_a_title(table, tmp_path):
    apart = table.assign(date=table["time"].dt.normalize(), time=table["time"].dt.time)
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame(["Spring survey"]).to_excel(book, sheet_name="notes")
        apart.to_excel(book, sheet_name="data", startrow=2, startcol=1, index=False)
        book.sheets["data"]["A1"] = "Fixes"
    assert_holds(cl.read(tmp_path / "a.xlsx"), table)


def test_a_sheet_for_each_animal(table, tmp_path):
    path = tmp_path / "a.xlsx"
    with pd.ExcelWriter(path) as book:
        for name, part in table.groupby("id"):
            part.drop(columns="id").to_excel(book, sheet_name=name, index=False)
    assert_holds(cl.read(path, sheet=["007", "NA"]), table)


def test_a_folder_a_pattern_and_a_list(tmp_path):
    folder = tmp_path / "herd [1]"
    rows = {"01.csv": "04/03/2021,1,2", "02.csv": "20/03/2021,3,4", "03.csv": ""}
    save(folder, {name: f"time,x,y\n{row}" for name, row in rows.items()})
    save(folder, {"04.csv": "", "README.txt": "Goats", "._01.csv": "\0", "map.png": "?"})
    folder.with_name("link").symlink_to(folder)
    for source in folder, str(tmp_path / "link/0*.csv"), sorted(folder.glob("0*")):
        assert cl.read(source).to_numpy().tolist() == [
            ["01", pd.Timestamp("2021-03-04"), 1, 2],  # day first, as the other file shows
            ["02", pd.Timestamp("2021-03-20"), 3, 4],
        ]


def test_files_of_one_name_in_different_folders_stay_apart(tmp_path):
    save(tmp_path, {"ada/gps.csv": "t,x,y\n0,1,2", "bo/gps.csv": "t,x,y\n1,1,2"})
    assert cl.read(tmp_path / "**/*.csv")["trajectory"].tolist() == ["ada/gps", "bo/gps"]


@pytest.mark.parametrize(
    ("format", "line", "expected"),
    [
        ("T-Drive", "5,2010-01-02 03:04:05,100.5,30.5", [5, "2010-01-02 03:04:05", 100.5, 30.5]),
        ("cabspotting", "30.5 -100.5 0 1262401445", ["new_a", "2010-01-02 03:04:05", -100.5, 30.5]),
        ("eth", "  1.0e+01  2.0e+00  3.5 0 4.5 0 0 0", [2, 10, 3.5, 4.5]),
        ("ucy", "10.0\t2.0\t3.5\t4.5", [2, 10, 3.5, 4.5]),
    ],
)
def test_layouts_without_a_header(read_text, format, line, expected):
    fixes = read_text(line + "\n", "new_a.txt", format=format)
    assert fixes.astype(str).iloc[0].tolist() == [str(value) for value in expected]


@pytest.mark.parametrize("crs", [4326, 3857, 25833])
def test_a_geodataframe_in_any_crs(points, table, crs):
    assert_holds(cl.read(points.to_crs(crs).rename_geometry("where")), table)


def test_gis_files(points, table, tmp_path):
    points.to_crs(3857).to_file(tmp_path / "a.gpkg")
    points.to_crs(3857).to_parquet(tmp_path / "a.parquet")
    assert_holds(cl.read(tmp_path / "a.gpkg"), table)
    assert_holds(cl.read(tmp_path / "a.parquet"), table)


def test_geometry_that_is_missing_or_not_points(points):
    points.loc[0, "geometry"] = None
    assert cl.read(points).attrs["quality"]["dropped"] == {"no position": 1}
    with pytest.raises(ValueError, match="holds Polygon"):
        cl.read(points.set_geometry(points.to_crs(3857).buffer(1)))


@pytest.mark.filterwarnings("ignore:Time zone")
@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_a_movingpandas_collection(points, table, zone):
    if zone:
        points["time"] = points["time"].dt.tz_localize("UTC").dt.tz_convert(zone)
    collection = mpd.TrajectoryCollection(points.rename(columns={"id": "who"}), "who", t="time")
    assert_holds(cl.read(collection), table)
    assert_holds(cl.read(collection.trajectories[0]), table[:2])


def test_someone_elses_gridded_dataset(table, tmp_path):
    ds = table.drop(index=1).set_index(["time", "id"]).to_xarray()
    ds = ds.rename(lon="Longitude", id="individual")
    ds.to_netcdf(tmp_path / "a.nc")
    for source in ds, tmp_path / "a.nc":
        assert_holds(cl.read(source), table.drop(index=1))


@pytest.mark.parametrize("ragged", [False, True])
def test_our_own_dataset_keeps_its_zone(table, ragged):
    ds = cl.resample(cl.read(table.drop(index=1), tz="Asia/Tokyo"), "781min", ragged=ragged)
    again = cl.resample(cl.read(ds), "781min", ragged=ragged)
    xr.testing.assert_equal(again, ds)
    assert again.attrs["timezone"] == "Asia/Tokyo"


def test_a_missing_extra_gives_the_install_command(table, read_text, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyproj", None)
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(ModuleNotFoundError, match="pip install geopandas pyproj"):
        cl.read(table, crs=4326)
    with pytest.raises(ModuleNotFoundError, match="pip install python-calamine"):
        read_text("?", "a.xlsx")
