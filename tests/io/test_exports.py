"""Small imitations of what loggers, trackers and simulators export, and their relatives."""

import gzip
import json
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import clustlife_nb as cl

FILES = Path(__file__).with_name("files")


def shape(fixes):
    return fixes["trajectory"].nunique(), len(fixes), " ".join(fixes.columns[2:])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("absent_zero.csv", (3, 12, "x y")),
        ("blank_height.csv", (4, 16, "x y")),
        ("collars_na.csv", (3, 12, "lon lat")),
        ("comment_header.txt", (3, 12, "x y z")),
        ("elapsed.csv", (3, 12, "x y")),
        ("fixes.jsonl", (3, 12, "lon lat")),
        ("halves_offset.csv", (3, 24, "x y")),
        ("logger.csv", (1, 12, "lon lat")),
        ("plt", (1, 4, "lon lat")),
        ("pose_multi.csv", (3, 12, "x y")),
        ("sumo_fcd.xml", (3, 9, "x y")),
        ("track.gpx", (1, 4, "lon lat")),
        ("tracked_at.csv", (3, 9, "lon lat")),
        ("trackpy.csv", (3, 12, "x y")),
        ("two_studies", (6, 24, "lon lat")),
        ("untracked.csv", (2, 10, "x y")),
        ("wide.csv", (3, 15, "x y")),
        ("wkt.csv", (3, 9, "lon lat")),
    ],
)
def test_these_need_no_keyword(name, expected):
    assert shape(cl.read(FILES / name)) == expected


def test_frames_replace_only_a_clock_that_is_rounded_or_starts_anew():
    assert cl.resample(cl.read(FILES / "rounded_clock.csv")).sizes["time"] == 9
    assert cl.read(FILES / "halves_offset.csv")["time"].max() == 1003
    for time in [0, 0.04, 0.08, 0.12], [0, 0.1, 0.2, 9]:
        table = pd.DataFrame({"id": 1, "frame": range(4), "time": time, "x": 1, "y": 2})
        assert cl.read(table)["time"].tolist() == time


def test_hemispheres_in_columns():
    fixes = cl.read(FILES / "hemisphere.csv")
    assert set(fixes["lon"]) == {-78.45}
    assert fixes["lat"][:4].tolist() == [0.0003, 0.0001, -0.0001, -0.0003]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("lat,a,lon,b", "1.5,S,78,W"),
        ("gps_lat,gps_lon,gps_lat_dir,gps_lon_dir", "1.5,78,South,west"),
        ("LATITUDE N/S,LONGITUDE E/W", "01.5S,078.0W"),
        ("lat,lon,alt,NS_ind,EW_ind", "1.5,78,3,S,W"),
        ("lat,lon,hemisphere", "1.5,-78,S"),
        ("NS,EW,lat,lon", "S,W,-1.5,-78"),
        ("Latitude (S),Longitude (°W)", "1.5,78"),
        ("lat_south,lon_W", "1.5,-78"),
        ("Lat (N/S),Lon (E/W),wind", "-1.5,-78,E"),
        ("latitudeE7,longitudeE7", "-15000000,-780000000"),
        ("lat [rad],lon [rad]", "-0.0261799,-1.3613568"),
    ],
)
def test_other_ways_to_say_where_on_the_globe(read_text, header, row):
    fixes = read_text(f"t,{header}\n0,{row}\n")
    assert fixes.iloc[0, 2:].tolist() == pytest.approx([-78, -1.5], rel=1e-5)


def test_a_track_that_passes_through_the_origin_keeps_it():
    walker = pd.DataFrame({"id": "w", "t": range(5), "x": range(-2, 3), "y": range(-2, 3)})
    lost = walker.assign(id="lost", x=[90, 91, 0, 0, 94], y=[70, 70, 0, 0, 71])
    fixes = cl.read(pd.concat([walker, lost, walker.assign(id="unseen", x=0, y=0)]))
    assert fixes["trajectory"].value_counts().to_dict() == {"w": 5, "lost": 3}


@pytest.mark.parametrize(
    ("first", "cells"),
    [
        ("animal_id", [""] * 12),
        ("animal_id", ["NA"] * 12),
        ("animal_id", ["Ada", "N/A", "N/A"] * 4),
        ("animal_id", [0] * 12),
        ("object_id", range(12)),
    ],
)
def test_a_column_that_is_no_identity_does_not_win(first, cells):
    table = pd.DataFrame({first: cells, "collar": list("abc") * 4, "t": np.arange(12) // 3})
    assert set(cl.read(table.assign(x=[1, 2, 3] * 4, y=2))["trajectory"]) == set("abc")


def test_a_loggers_row_numbers_give_way_to_its_file_name(read_text):
    table = pd.DataFrame({"id": range(12), "t": range(12), "x": range(12), "y": 1})
    assert set(read_text(table.to_csv(index=False) + ",,,\n")["trajectory"]) == {"fixes"}


def test_a_loggers_point_types_are_no_ids(read_text):
    table = pd.DataFrame({"INDEX": range(12), "TAG": list("TTTC") * 3, "t": range(12), "x": 1})
    text = table.assign(y=1).to_csv(index=False)
    assert set(read_text(text)["trajectory"]) == {"fixes"}
    assert set(read_text(text, trajectory="TAG")["trajectory"]) == {"T", "C"}


def test_animals_without_a_name_yet_are_not_joined_one_after_another():
    table = pd.DataFrame({"animal_id": "unknown", "collar": list("aaabbb"), "t": range(6)})
    assert set(cl.read(table.assign(x=1, y=2))["trajectory"]) == set("ab")


def test_in_gtfs_the_label_goes_before_the_entitys_id(read_text):
    entities = [
        {
            "id": f"message {t}{k}",
            "vehicle": {
                "vehicle": {"label": f"bus {k}"},
                "timestamp": 1650000000 + t,
                "position": {"latitude": 50.5, "longitude": 8 + k},
            },
        }
        for t in range(2)
        for k in range(2)
    ]
    fixes = read_text(json.dumps({"header": {"version": "2"}, "entity": entities}), "feed.json")
    assert fixes["trajectory"].tolist() == ["bus 0", "bus 0", "bus 1", "bus 1"]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("time,x1,y1,x2,y2", [1, 2]),
        ("time,x,y,x,y", [1, 2]),
        ("time,x,y,x2,y2", [1, 2]),
        ("time,x,y,x.1,y.1", [1, 2]),
        (
            "Frame,X_Arena0_Ind0,Y_Arena0_Ind0,X_Arena0_Ind1,Y_Arena0_Ind1",
            ["Arena0_Ind0", "Arena0_Ind1"],
        ),
        ("frame,away_7_x,away_7_y,home_7_x,home_7_y", ["away_7", "home_7"]),
        ("t,AdaX,AdaY,BoX,BoY", ["Ada", "Bo"]),
        ("t,Ada lon (°),Ada lat (°),Bo lon (°),Bo lat (°)", ["Ada", "Bo"]),
        (",Home,,Home,\nFrame,Player1,,Player2,", ["Player1", "Player2"]),
        (",Ada,,Bo,\ntime,x,y,x,y", ["Ada", "Bo"]),
        (",a_nose_x,a_nose_y,b_nose_x,b_nose_y", ["a", "b"]),
    ],
)
def test_wide_tables(read_text, header, names):
    fixes = read_text(f"{header}\n0,11,12,21,22\n1,13,14,NA,\n")
    a, b = names
    assert fixes.to_numpy().tolist() == [[a, 0, 11, 12], [a, 1, 13, 14], [b, 0, 21, 22]]
    assert cl.quality(fixes).dropped == {}


def test_deeplabcut_as_a_dataframe_and_as_a_file(read_text):
    levels = {"scorer": ["net"], "individuals": "ab", "bodyparts": ["p", "q"], "coords": "xy"}
    columns = pd.MultiIndex.from_product(map(list, levels.values()), names=list(levels))
    poses = pd.DataFrame([range(1, 9)], columns=columns)
    for fixes in cl.read(poses, keypoint="q"), read_text(poses.to_csv(), keypoint="q"):
        assert fixes.to_numpy().tolist() == [["a", 0, 3, 4], ["b", 0, 7, 8]]
    single = poses.xs("a", axis=1, level="individuals").to_csv()
    assert read_text(single, keypoint="q").to_numpy().tolist() == [["fixes", 0, 3, 4]]


@pytest.mark.parametrize("s", ["", "s"])  # Versions differ in the names of the dimensions.
@pytest.mark.parametrize("kind", ["poses", "bboxes"])
def test_the_datasets_of_movement(tmp_path, s, kind):
    coords = {"time": [0, 0.5], "space": ["x", "y"], f"keypoint{s}": ["snout", "tail"]}
    coords[f"individual{s}"] = ["id_0", "id_1"]
    position = xr.DataArray(np.arange(16, dtype="float32").reshape(2, 2, 2, 2), coords)
    position[0, ..., 1] = np.nan
    ds = xr.Dataset({"position": position, "confidence": position.isel(space=0, drop=True)})
    ds.attrs = {"ds_type": kind, "fps": 2.0, "time_unit": "seconds"}
    if kind == "bboxes":
        ds = ds.assign(shape=position + 100).isel({f"keypoint{s}": 1}, drop=True)
    else:
        with pytest.raises(ValueError, match=r"'snout', 'tail'.*keypoint='snout'"):
            cl.read(ds)
    ds.to_netcdf(tmp_path / "a.nc")
    for source in ds, tmp_path / "a.nc":
        rows = cl.read(source, keypoint="tail" if kind == "poses" else None).to_numpy().tolist()
        assert rows == [["id_0", 0, 2, 6], ["id_0", 0.5, 10, 14], ["id_1", 0.5, 11, 15]]


TABLE = pd.DataFrame(
    {"id": [2**60 + 1, 7], "time": "2022-02-14T10:00:00+01:00", "lon": 8.5, "lat": 47}
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", TABLE.to_json(orient="records", indent=1)),
        ("a.json", TABLE.to_json()),
        ("a.json", json.dumps(TABLE.to_dict("list"))),
        ("a.ndjson", TABLE.to_json(orient="records", lines=True)),
        ("a.jsonl.gz", gzip.compress(TABLE.to_json(orient="records", lines=True).encode())),
        ("a.csv", TABLE[["id", "time"]].assign(at="SRID=4326;POINT Z (8.5 47 3)").to_csv()),
        ("a.csv", TABLE.rename(columns={"time": "Zeit"}).to_csv()),
    ],
    ids=lambda value: str(value)[:10],
)
def test_other_forms_of_one_table(read_text, name, content):
    fixes = read_text(content, name)
    assert fixes.equals(cl.read(TABLE))
    assert fixes.attrs["timezone"] == "+01:00"


def test_gpx_files_and_tracks_are_trajectories(tmp_path):
    text = (FILES / "track.gpx").read_text()
    track = text[text.index("<trk>") : text.index("</gpx>")]
    (tmp_path / "one.gpx").write_text(text)
    (tmp_path / "two.gpx").write_text(text.replace(track, track + track.replace("Ida", "Jo")))
    assert list(cl.read(tmp_path)["trajectory"].unique()) == ["one", "two/Ida", "two/Jo"]


@pytest.mark.parametrize(
    "cells",
    [
        ["0:00:01.5", "0:01:30"],
        ["00:01.5", "01:30.0"],
        ["0 days 00:00:01.500000", "0 days 00:01:30"],
        ["PT1.5S", "PT1M30S"],
        ["1.5s", "90 s"],
    ],
)
def test_durations_are_seconds(cells):
    assert cl.read(pd.DataFrame({"id": 1, "t": cells, "x": 1, "y": 2}))["time"].tolist() == [
        1.5,
        90,
    ]


@pytest.mark.parametrize(("name", "engine"), [("a.nc4", "h5netcdf"), ("a.nc", "scipy")])
@pytest.mark.parametrize("layout", ["contiguous", "indexed"])
def test_ragged_netcdf_with_fill_values_and_spare_slots(tmp_path, name, engine, layout):
    ds = xr.Dataset(
        {
            "wmo": ("n", np.array([b"a1", b"b2", b""]), {"cf_role": "trajectory_id"}),
            "juld": ("obs", pd.date_range("2022", periods=5), {"standard_name": "time"}),
            "lon": ("obs", [1.0, 2, 3, np.nan, np.nan]),
            "lat": ("obs", [5.0, 5, 5, np.nan, np.nan]),
            "whose": ("n", np.int32([2, 1, -9]), {"sample_dimension": "obs"})
            if layout == "contiguous"
            else ("obs", np.int32([0, 0, 1, -9, -9]), {"instance_dimension": "n"}),
        }
    )
    ds.to_netcdf(tmp_path / name, engine=engine, encoding={"whose": {"_FillValue": -9}})
    for source in ds, tmp_path / name:
        fixes = cl.read(source)
        assert fixes[["trajectory", "lon"]].to_numpy().tolist() == [["a1", 1], ["a1", 2], ["b2", 3]]


@pytest.mark.parametrize(("crs", "name"), [(None, "z"), (32633, "point_z")])
def test_a_point_keeps_its_z(crs, name):
    points = gpd.points_from_xy([5e5], [5e6], [30], crs=crs)
    assert cl.read(gpd.GeoDataFrame({"id": [1], "t": 0}, geometry=points))[name].tolist() == [30]


def test_a_cf_file_of_one_trajectory():
    ds = xr.Dataset(
        {"name": ("trajectory", ["glider"], {"cf_role": "trajectory_id"})},
        {
            "time": pd.date_range("2022", periods=2),
            "lon": ("time", [8, 9]),
            "lat": ("time", [5, 5]),
        },
    )
    assert cl.read(ds)[["trajectory", "lon"]].to_numpy().tolist() == [["glider", 8], ["glider", 9]]
