"""The reader's law: each record and position in a source is read, counted, or causes a question."""

import io
import json
import re
import zipfile
from pathlib import Path

import geopandas as gpd
import movingpandas as mpd
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import clustlife_nb as cl

FILES = Path(__file__).with_name("files")
# Some are also a keypoint, a measure or a number.
NAMES = ["Ada", "Bo", "Cy", "Max", "Mag", "Top dog", "Åsa", "7", "007", "1", "2"]


def journeys(random):
    """Records of a few movers in any order, some of which lack a time or a position."""
    names = random.choice(NAMES, random.integers(1, 5), replace=False)
    rows = pd.DataFrame(
        [(name, t, k) for k, name in enumerate(names) for t in range(random.integers(2, 9))],
        columns=["id", "t", "k"],
    )
    time = pd.Timestamp("2023-05-01") + pd.to_timedelta(rows["t"], "min")
    # No two records are at one place, so a fix shows which record it is.
    lon, lat = 10 + rows["k"] / 8 + rows["t"] / 1024, 50 + rows["k"] / 8
    rows = pd.DataFrame(
        {"id": rows["id"], "time": time.dt.strftime("%FT%TZ"), "lon": lon, "lat": lat}
    )
    for columns in ["time"], ["lon"], ["lon", "lat"]:
        rows.loc[random.random(len(rows)) < 0.08, columns] = None
    if random.random() < 0.3:  # A whole track fails.
        rows.loc[rows["id"] == names[0], ["time"] if random.random() < 0.5 else ["lon", "lat"]] = (
            None
        )
    return rows.sample(frac=1, random_state=random).reset_index(drop=True)


def records(rows):
    return [row.dropna().to_dict() for _, row in rows.iterrows()]


def tracks(rows):
    return [(id, part.drop(columns="id")) for id, part in rows.groupby("id")]


def text(name, spell):
    def write(rows, folder):
        (folder / name).write_text(spell(rows), "utf-8")
        return folder / name, len(rows)

    return write


def by_pandas(name, method):
    def write(rows, folder):
        getattr(rows, method)(folder / name, index=False)
        return folder / name, len(rows)

    return write


def wkt(rows):
    points = "POINT M (" + rows["lon"].map(str) + " " + rows["lat"].map(str) + " 9)"
    at = points.where(rows["lon"].notna(), "POINT EMPTY")
    return rows[["id", "time"]].assign(at=at).to_csv(index=False)


def frames(rows):
    groups = rows.groupby(rows["time"].fillna(""))
    lines = ({"time": time, "movers": records(part.drop(columns="time"))} for time, part in groups)
    return "\n".join(map(json.dumps, lines)) + '\n{"time": "2023-05-02T00:00:00Z", "movers": [{}]}'


def json_frames(rows, folder):
    return text("a.jsonl", frames)(rows, folder)[0], len(rows) + 1


def gpx(rows):
    def point(row):
        place = " ".join(f'{axis}="{row[axis]}"' for axis in ("lon", "lat") if axis in row)
        return (
            f"<trkpt {place}>"
            + (f"<time>{row['time']}</time>" if "time" in row else "")
            + "</trkpt>"
        )

    first, *others = records(rows)
    body = "".join(
        f"<trk><name>{id}</name><trkseg>{''.join(map(point, records(part)))}</trkseg></trk>"
        for id, part in tracks(pd.DataFrame(others))
    )
    return f"<gpx>{point(first).replace('trkpt', 'wpt')}{body}</gpx>"


def sumo(rows):
    movers = sorted(set(rows["id"]))

    def step(row):
        kind, number = divmod(movers.index(row["id"]), 2)
        time = f' time="{int(row["time"][14:16]) * 60}"' if "time" in row else ""
        place = " ".join(f'{a}="{row[b]}"' for a, b in (("x", "lon"), ("y", "lat")) if b in row)
        return f'<timestep{time}><{("vehicle", "person")[kind]} id="{number}" {place}/></timestep>'

    options = '<!-- <fcd-output.geo value="true"/> -->'
    return f"{options}<fcd-export>{''.join(map(step, records(rows)))}</fcd-export>"


def wide(rows, folder):
    rows = rows.dropna(subset=["lon", "lat"], how="all")  # A blank pair of cells is no record.
    table = rows.assign(
        n=rows.groupby("id")["time"].transform(lambda time: time.isna().cumsum())
        * rows["time"].isna()
    )
    table = table.fillna({"time": ""}).pivot(index=["time", "n"], columns="id").droplevel("n")
    table.columns = [f"{id}_{axis}" for axis, id in table.columns]
    table.to_csv(folder / "a.csv")
    return folder / "a.csv", len(rows)


def sheets(rows, folder):
    with pd.ExcelWriter(folder / "a.xlsx") as book:
        for id, part in tracks(rows):
            part.assign(battery=9).to_excel(book, sheet_name=id, index=False)
    return folder / "a.xlsx", len(rows)


def files(rows, folder):
    for k, (id, part) in enumerate(tracks(rows)):
        part = part.assign(battery=9)
        if k % 2:
            part.to_json(folder / f"{id}.json", orient="records")
        else:
            part.to_csv(folder / f"{id}.csv", index=False)
    return folder, len(rows)


def zipped(rows, folder):
    with zipfile.ZipFile(folder / "a.zip", "w") as archive:
        archive.writestr("readme.txt", "Terms of use")
        archive.writestr("study.csv", rows.to_csv(index=False))
    return folder / "a.zip", len(rows)


def points(rows):
    geometry = gpd.GeoSeries.from_xy(rows["lon"], rows["lat"], crs=4326).where(rows["lon"].notna())
    return gpd.GeoDataFrame(rows[["id", "time"]], geometry=geometry)


def ragged_netcdf(rows, folder):
    rows = rows.dropna(subset=["time", "lon", "lat"], how="all")  # Those would be spare slots.
    owners, ids = pd.factorize(rows["id"])
    xr.Dataset(
        {
            "name": ("n", ids.to_numpy(object), {"cf_role": "trajectory_id"}),
            "owner": ("obs", owners, {"instance_dimension": "n"}),
            "time": ("obs", pd.to_datetime(rows["time"], utc=True).dt.tz_convert(None)),
            "x": ("obs", rows["lon"], {"units": "degrees_east"}),
            "y": ("obs", rows["lat"], {"units": "degrees_north"}),
        }
    ).to_netcdf(folder / "a.nc")
    return folder / "a.nc", len(rows)


def gridded_netcdf(rows, folder):
    rows = rows.dropna(subset="time").dropna(subset=["lon", "lat"], how="all")  # It has no others.
    time = pd.to_datetime(rows["time"]).dt.tz_convert(None)
    rows.assign(time=time).set_index(["id", "time"]).to_xarray().to_netcdf(folder / "a.nc")
    return folder / "a.nc", len(rows)


def gis(name):
    def write(rows, folder):
        rows = rows.assign(lon=rows["lon"].where(rows["lat"].notna()))
        points(rows).to_file(folder / name)
        return folder, len(rows)

    return write


def moving_pandas(rows, folder):
    table = points(rows.dropna())
    table["time"] = pd.to_datetime(table["time"]).dt.tz_convert(None)
    collection = mpd.TrajectoryCollection(table, "id", t="time")
    return collection, sum(len(track.df) for track in collection)


def without_header(name, line, heading=""):
    """A file for each mover, with "nan" for what a record lacks."""

    def write(rows, folder):
        time = pd.to_datetime(rows["time"])
        rows = rows.assign(
            day=time.dt.strftime("%F"),
            clock=time.dt.strftime("%T"),
            unix=time.dt.minute * 60 + 1_682_899_200,
        )
        for k, (_, part) in enumerate(tracks(rows)):
            lines = (line.format(k=k, **row) + "\n" for row in part.to_dict("records"))
            (folder / name.format(k)).write_text(heading + "".join(lines))
        return folder, len(rows)

    return write


# Each writes the records, and gives the source and how many records it holds.
FORMATS = {
    "DataFrame": lambda rows, folder: (rows, len(rows)),
    "CSV": text("a.csv", lambda rows: rows.to_csv(index=False)),
    "CSV with semicolons": text(
        "a.csv", lambda rows: "Title\n" + rows.to_csv(sep=";", decimal=",")
    ),
    "WKT": text("a.csv", wkt),
    "wide": wide,
    "zip": zipped,
    "folder": files,
    "Parquet": by_pandas("a.parquet", "to_parquet"),
    "Excel": by_pandas("a.xlsx", "to_excel"),
    "sheets": sheets,
    "JSON": text("a.json", lambda rows: json.dumps({"fixes": records(rows)})),
    "JSON columns": text("a.json", lambda rows: rows.to_json()),
    "JSON by mover": text(
        "a.json", lambda rows: json.dumps({i: records(t) for i, t in tracks(rows)})
    ),
    "JSON of movers": text(
        "a.json", lambda rows: json.dumps([{"id": i, "track": records(t)} for i, t in tracks(rows)])
    ),
    "JSON Lines of frames": json_frames,
    "GPX": text("a.gpx", gpx),
    "SUMO": text("a.xml", sumo),
    "GeoJSON": text("a.geojson", lambda rows: points(rows).to_json(drop_id=True)),
    "GeoPackage": gis("a.gpkg"),
    "Shapefile": gis("a.shp"),
    "MovingPandas": moving_pandas,
    "netCDF": ragged_netcdf,
    "gridded netCDF": gridded_netcdf,
    "GeoLife": without_header("{}.plt", "{lat},{lon},0,9,45047,{day},{clock}", "Geolife\n" * 6),
    "tdrive": without_header("{}.txt", "{k},{day} {clock},{lon},{lat}"),
    "cabspotting": without_header("new_{}.txt", "{lat} {lon} 0 {unix}"),
    "eth": without_header("obsmat{}.txt", "{unix} {k} {lon} {lat}"),
    "no header": without_header("{}.csv", "{k},{day} {clock},{lon},{lat}"),
}
KEYWORDS = {layout: {"format": layout} for layout in ("tdrive", "cabspotting", "eth")}
KEYWORDS["no header"] = {"trajectory": 0, "time": 1, "lon": 2, "lat": 3}


def answer(source, keywords):
    """Read, and give the answer that is true here to a question about what the movers are."""
    try:
        return cl.read(source, **keywords)
    except ValueError as error:
        if sheets := re.search(r"sheet=(\[.*\])", str(error)):
            return cl.read(source, sheet=json.loads(sheets[1].replace("'", '"')))
        if "trajectory='columns'" in str(error):
            return cl.read(source, trajectory="columns")
        raise


@pytest.mark.parametrize("format", FORMATS)
def test_each_record_is_read_or_counted_or_causes_a_question(format, tmp_path):
    n_read = 0
    for seed in range(14):
        (folder := tmp_path / str(seed)).mkdir()
        rows = journeys(np.random.default_rng([seed, len(format)]))
        source, n_records = FORMATS[format](rows, folder)
        try:
            fixes = answer(source, KEYWORDS.get(format, {})).rename(
                columns={"x": "lon", "y": "lat"}
            )
        except ValueError:
            continue
        n_read += 1
        assert len(fixes) + sum(fixes.attrs["quality"]["dropped"].values()) == n_records
        sound = (rows[1:] if format == "GPX" else rows).dropna()
        if format == "MovingPandas":  # which holds no track of one point
            sound = sound[sound.duplicated("id", keep=False)]
        both = sound.merge(fixes, "outer", on=["lon", "lat"], validate="1:1")
        assert len(both) == len(sound) == len(fixes)
        pairs = both[["id", "trajectory"]].drop_duplicates()  # No mover is split, and none joined.
        assert len(pairs) == pairs["id"].nunique() == pairs["trajectory"].nunique()
    assert n_read >= 9  # Asking is no way out.


def counts(fixes):
    return fixes["trajectory"].value_counts().to_dict()


def test_a_list_for_each_animal_gives_its_name(read_text):
    lists = {
        name: [{"t": t, "x": t, "y": n} for t in range(n)]
        for name, n in {"Ada": 10, "Bo": 12, "Cy": 9}.items()
    }
    fixes = read_text(json.dumps(lists | {"notes": [{"by": "me"}], "Di": [[0, 1, 2]]}), "a.json")
    assert counts(fixes) == {"Ada": 10, "Bo": 12, "Cy": 9}
    assert cl.quality(fixes).dropped == {"no position": 2}


def test_players_listed_in_each_frame():
    assert counts(cl.read(FILES / "players.jsonl")) == {7: 11, 8: 11, 9: 11}


def test_a_record_with_a_position_that_lists_more(read_text):
    line = json.dumps({"id": "ball", "t": 0, "x": 1, "y": 2, "team": [{"no": 7, "x": 3, "y": 4}]})
    with pytest.raises(ValueError, match="lists more in 'team'"):
        read_text(line, "a.jsonl")
    assert read_text(line, "a.jsonl", x="x", y="y").to_numpy().tolist() == [["ball", 0, 1, 2]]
    team = read_text(line, "a.jsonl", x="team.x", y="team.y", trajectory="team.no")
    assert team.to_numpy().tolist() == [[7, 0, 3, 4]]


def test_two_solutions_are_one_bird():
    with pytest.raises(ValueError, match=re.escape("Pass lon='Long1(E)', lat='Lat1(N)'; or")):
        cl.read(FILES / "two_solutions.txt")
    fixes = cl.read(FILES / "two_solutions.txt", lon="Long1(E)", lat="Lat1(N)")
    assert counts(fixes) == {"two_solutions": 40}


@pytest.mark.parametrize("name", ["Mag", "Max"])
def test_a_name_that_could_be_something_else_is_asked_about(read_text, name):
    table = f"t,Ada_x,Ada_y,{name}_x,{name}_y,Ada_vel_x,Ada_vel_y\n0,1,2,3,4,5,6\n"
    with pytest.raises(ValueError, match="pass trajectory='columns'"):
        read_text(table)
    assert counts(read_text(table, trajectory="columns")) == {"Ada": 1, name: 1}


def test_an_individual_that_lacks_an_axis_or_the_keypoint(read_text):
    with pytest.raises(ValueError, match="other axis of 'Bo_x' is missing"):
        read_text("t,Ada_x,Ada_y,Bo_x\n0,1,2,3\n")
    table = "t,a_nose_x,a_nose_y,a_tail_x,a_tail_y,b_nose_x,b_nose_y\n0,1,2,3,4,5,6\n"
    assert cl.quality(read_text(table, keypoint="tail")).dropped == {"lacks the keypoint": 1}


@pytest.mark.parametrize("column", ["Elk_ID", "ElkID", "Name", "moose id"])
def test_a_collar_that_moves_to_another_animal(column):
    rows = pd.read_csv(FILES / "reused_collar.csv").rename(columns={"Elk_ID": column})
    with pytest.raises(ValueError, match=f"Pass trajectory='{column}' to follow each"):
        cl.read(rows.assign(Fix_ID=rows.index, Record_ID=rows.index))
    assert counts(cl.read(rows, trajectory=column)) == {"ash": 240, "birch": 100, "cedar": 100}
    assert counts(cl.read(rows[rows[column] != "cedar"])) == {"K1": 240, "K2": 100}


def test_a_bus_that_lingers_under_its_last_trip_is_where_it_drives():
    rows = pd.read_csv(FILES / "lingering_bus.csv")
    fixes = cl.read(FILES / "lingering_bus.csv")
    assert set(fixes["trajectory"]) == set(rows["vehicle_id"])
    back = rows.loc[rows["trip_id"] == "back", "lon"].tolist()
    assert fixes.loc[fixes["trajectory"] == 41, "lon"].tolist()[60:] == back


def test_empty_rows_and_failed_fixes_are_no_sign_of_a_wrong_column():
    assert len(cl.read(FILES / "blank_rows.csv")) == 19
    time = pd.date_range("2023-05-01", periods=100, freq="h")
    collar = pd.DataFrame({"id": "a", "time": time, "lon": 10.0, "lat": 50.0})
    for failed in np.nan, 0:
        collar.loc[20:, ["lon", "lat"]] = failed
        assert len(cl.read(collar)) == 20
    feed = collar.assign(id=["a"] * 20 + [None, *range(39)] * 2, name="x")
    assert counts(cl.read(feed)) == {"a": 20}


def test_projected_coordinates_by_their_cf_names():
    axes = {
        name: ("time", [5e5, 5e5], {"standard_name": f"projection_{axis}_coordinate"})
        for name, axis in (("u", "x"), ("v", "y"))
    }
    ds = xr.Dataset(axes | {"id": 1}, {"time": [0, 1]})
    assert list(cl.read(ds)) == ["trajectory", "time", "x", "y"]


@pytest.mark.parametrize(
    ("point", "axes"),
    [("POINT M (1 2 9)", [1, 2]), ("POINT ZM (1 2 3 9)", [1, 2, 3]), ("POINT (1 2 3)", [1, 2, 3])],
)
def test_a_points_measure_is_no_height(read_text, point, axes):
    table = "id,t,at\n" + "a,0,POINT EMPTY\n" * 30 + f"a,1,{point}\n" * 30
    for fixes in read_text(table), cl.read(pd.read_csv(io.StringIO(table))):
        assert fixes.iloc[0, 2:].tolist() == axes


@pytest.mark.parametrize("mark", "T ")
def test_gpx_times_are_utc_even_without_a_z(read_text, mark):
    track = (
        f'<gpx><trk><trkseg><trkpt lon="1" lat="2"><time>2023-05-01{mark}12:00:00</time></trkpt>'
    )
    fixes = read_text(track + "</trkseg></trk></gpx>", "a.gpx", tz="Europe/Berlin")
    assert (fixes["time"][0].hour, fixes.attrs["timezone"]) == (12, "Europe/Berlin")


@pytest.mark.parametrize("cells", ["True True False", "TRUE true ", "true True FALSE"])
@pytest.mark.parametrize("changes", [False, True])
def test_a_column_of_true_and_false_serves_where(read_text, cells, changes):
    rows = [f"{k},0,{k},500,{cell}" for k, cell in enumerate(cells.split(" "))]
    rows += ["0,1,0,500,False"] * changes
    ds = cl.resample(read_text("\n".join(["id,t,x,y,adult", *rows]), keep="adult"), 1)
    found = ds.clusters.detect(5, where="adult", min_cluster=2)["cluster"]
    assert found.values[:, 0].tolist() == [0, 0, -1]


def test_one_blank_height_does_not_flatten_the_rest(read_text):
    rows = "id,t,x,y,z\n" + "".join(f"a,{t},1,2,{t or ''}\n" for t in range(9))
    assert read_text(rows)["z"].tolist() == list(range(1, 9))
    assert cl.read(FILES / "blank_height.csv").attrs["quality"]["unread"] == ["z"]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("comment_header.txt", "1.70\n", "1.70\t\n"),
        ("pose_multi.csv", "bodyparts", "\nbodyparts"),
        ("wkt.csv", "2022-02-14", "14 Feb 2022"),
        ("wkt.csv", "POINT ", "POINT\xa0"),
        ("wkt.csv", ")", ")\0"),
        ("fixes.jsonl", "\n", "\r"),
    ],
)
def test_the_same_file_saved_another_way(read_text, name, old, new):
    text = (FILES / name).read_text()
    assert old in text
    assert read_text(text.replace(old, new), name).equals(cl.read(FILES / name))


def test_ids_that_differ_by_a_slip_are_asked_about(read_text):
    table = "id,t,x,y\nAda,0,1,2\nada.,1,1,2\nBo,0,1,2\n"
    with pytest.raises(ValueError, match=r"'Ada', 'ada\.' never occur at one time"):
        read_text(table)
    assert len(counts(read_text(table, check=False))) == 3
    assert len(counts(read_text(table + "Ada,1,5,5\n"))) == 3


def test_a_second_position_where_no_column_has_ids(read_text):
    table = "t,x,y,Bo_x,Bo_y\n0,1,2,3,4\n"
    with pytest.raises(ValueError, match="Pass x='x', y='y'; or x='Bo_x', y='Bo_y'"):
        read_text(table)
    assert counts(read_text(table, trajectory="columns")) == {"unnamed": 1, "Bo": 1}
    assert counts(read_text(table, x="x", y="y")) == {"fixes": 1}
    for part in "head", "vel":
        assert counts(read_text(table.replace("Bo", part))) == {"fixes": 1}


def test_two_columns_of_points(read_text):
    table = "id,t,a,b\nq,0,POINT (1 2),POINT (.5 4)\n"
    with pytest.raises(ValueError, match="or lon='b 1', lat='b 2'"):
        read_text(table)
    fixes = read_text(table, lon="b 1", lat="b 2")
    assert fixes.iloc[0, 2:].tolist() == [0.5, 4]
    assert "a" in fixes.attrs["quality"]["unread"]


ADA, BO = ({"t": [t, t + 1], "x": [1, 2], "y": [3, 4]} for t in (0, 5))


@pytest.mark.parametrize(
    "lines",
    [
        [{"Ada": ADA, "Bo": BO}],
        [{"Ada": records(pd.DataFrame(ADA))}, {"Bo": records(pd.DataFrame(BO))}],
        [{"all": {k: {"fixes": records(pd.DataFrame(ADA))} for k in ("Ada", "Bo")}}],
    ],
)
def test_json_keys_name_the_movers(read_text, lines):
    assert counts(read_text("\n".join(map(json.dumps, lines)), "a.json")) == {"Ada": 2, "Bo": 2}


@pytest.mark.parametrize("other", ["b.gpkg", "b.nc", "b.fit", "2023/may/b.csv"])
def test_a_folder_asks_about_fixes_that_it_would_pass_over(tmp_path, other):
    rows = pd.DataFrame({"id": "a", "time": [0, 1], "lon": 10.0, "lat": 50.0})
    rows.to_csv(tmp_path / "a.csv")
    # None of these is in doubt: a map, a copy, and results.
    points(rows).drop(columns="time").to_file(tmp_path / "nests.gpkg")
    points(rows).to_file(tmp_path / "a.gpkg")
    cl.resample(rows, 1).clusters.save(tmp_path / "result.nc")
    cl.write_table(rows.assign(size=2), tmp_path / "out/lives.csv")
    assert len(cl.read(tmp_path)) == 2

    (path := tmp_path / other).parent.mkdir(parents=True, exist_ok=True)
    writers = {".gpkg": points(rows).to_file, ".nc": rows.to_xarray().to_netcdf}
    writers.get(path.suffix, rows.to_csv)(path)
    with pytest.raises(ValueError, match=f"'{other}' may hold fixes too") as error:
        cl.read(tmp_path)
    assert len(cl.read(re.findall("pattern: '(.*?)'", str(error.value))[0])) == 2


def test_a_movebank_export_that_r_has_saved(read_text):
    text = pd.read_csv(FILES / "undeployed.csv").to_csv(index=False, na_rep="NA")
    assert cl.quality(read_text(text)).dropped == {"not deployed": 420}
