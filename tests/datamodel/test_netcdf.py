import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

import clustlife_nb as cl
from clustlife_nb.datamodel.schema import FORMAT_VERSION

RELATE_EACH = """
import sys, clustlife_nb as cl
for path in sys.argv[1:]:
    cl.open_dataset(path).clusters.relate().to_pickle(path + ".pickle")
"""
SAVE_ON_A_FULL_DISK = """
import os, resource, sys, numpy as np, xarray as xr, clustlife_nb as cl
x = xr.DataArray(np.random.default_rng(0).random((50, 400)), dims=["trajectory", "time"])
ds = xr.Dataset({"x": x, "y": x}, {"trajectory": range(50), "time": range(400)})
ds.clusters.save("a.nc")
size = os.path.getsize("a.nc")
for limit in 0, 500, 9000, size // 2, size - 5000:
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    for each in ds, ds.chunk(time=100):
        try:
            each.clusters.save("a.nc")
        except OSError as error:
            print(error.filename, os.listdir(), os.path.getsize("a.nc") == size)
"""
SAVED = Path(__file__).parents[1] / "saved"


def parting(ragged=False):
    ids = ["007", "7", "NA", "", "Åsa", "=1+1", "鹿"]
    rows = [
        (id, f"2021-03-20T12:0{t}:00.5-05:00", 10 + t * (k > 3), 50, "fm"[k % 2])
        for k, id in enumerate(ids)
        for t in range(3)
    ]
    fixes = cl.read(pd.DataFrame(rows, columns=["id", "time", "lon", "lat", "sex"]), keep="sex")
    return cl.resample(fixes, ragged=ragged).clusters.detect(50)


def test_a_fresh_process_finds_the_same_events(tmp_path):
    labels = cl.from_labels(pd.DataFrame([[0, 0]] * 3 + [[0, 1]] * 3))
    kinds = [parting(), parting(ragged=True), parting().clusters.motion(10), labels]
    saved = {tmp_path / f"{k}.nc": ds for k, ds in enumerate([*kinds, parting().chunk(time=2)])}
    for path, ds in saved.items():
        ds.clusters.save(path)
    subprocess.run([sys.executable, "-c", RELATE_EACH, *saved], check=True)
    for path, ds in saved.items():
        events = pd.read_pickle(f"{path}.pickle")
        assert "SPLIT" in events["relation"].tolist()
        pd.testing.assert_frame_equal(events, ds.clusters.relate())


def test_a_reopened_dataset_is_identical_and_can_replace_its_file(tmp_path):
    ds = parting()
    ds.clusters.save(tmp_path / "a.nc")
    cl.open_dataset(tmp_path / "a.nc").clusters.save(tmp_path / "a.nc")
    xr.testing.assert_identical(cl.open_dataset(tmp_path / "a.nc"), ds)


def test_a_failed_save_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "a.nc"
    path.write_text("earlier")
    with pytest.raises(ValueError, match="netCDF cannot hold"):
        parting().assign_attrs(notes={"a": 1}).clusters.save(path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "earlier")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_is_an_oserror_and_no_crash(tmp_path):
    job = [sys.executable, "-B", "-c", SAVE_ON_A_FULL_DISK]
    done = subprocess.run(job, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["a.nc ['a.nc'] True"] * 10


def test_a_chunked_dataset_is_saved_whole_window_by_window(tmp_path, monkeypatch):
    monkeypatch.setattr(sys.modules[cl.open_dataset.__module__], "_CELLS_AT_ONCE", 1)
    ds = parting().clusters.motion(10)
    ds["note"] = ds["cluster"].drop_attrs().astype(str).astype(object)
    ds.chunk(time=2).clusters.save(tmp_path / "a.nc")
    xr.testing.assert_identical(cl.open_dataset(tmp_path / "a.nc"), ds)


def test_clusters_name_their_positions_as_cf_asks_and_xarray_can_open_them(tmp_path):
    ds = parting()
    ds.clusters.save(tmp_path / "a.nc")
    with xr.open_dataset(tmp_path / "a.nc", chunks={}) as lazy:
        assert {"lon", "lat"} <= set(lazy["cluster"].encoding["coordinates"].split())
        again = lazy.clusters.detect(50).clusters.relate()
    pd.testing.assert_frame_equal(again, ds.clusters.relate())


@pytest.mark.parametrize("form", ["netCDF", "Zarr"])
@pytest.mark.parametrize("name", ["grid", "ragged", "smoothed"])
@pytest.mark.parametrize("release", ["0.1.0", "0.2.0", "0.3.0"])
def test_what_earlier_releases_saved_opens_whole(release, name, form, tmp_path):
    name = f"{release}/{name}"
    stored = xr.load_dataset(SAVED / f"{name}.nc")
    if form == "Zarr":
        with zipfile.ZipFile(SAVED / f"{name}.zarr.zip") as archive:
            archive.extractall(tmp_path / "a.zarr")
        ds = xr.open_zarr(tmp_path / "a.zarr", consolidated=False)
    else:
        ds = cl.open_dataset(SAVED / f"{name}.nc")
    if release == "0.2.0":  # Its files hold this text as numbers.
        heading = ds["heading"].to_numpy()[ds["lon"].notnull()]
        assert [(heading == word).sum() for word in ("North", "South")] == [45, 47]
    for variable in stored.variables.keys() - {"heading"}:
        assert ds.variables[variable].equals(stored.variables[variable])
    cl.write_table(ds.clusters.relate(), tmp_path / "events.csv")
    expected = pd.read_csv(SAVED / f"{name}-events.csv")
    if name == "0.1.0/smoothed":  # That release did not yet censor events near the data's edges.
        expected = expected.drop(columns="censored")
    if release == "0.3.0":  # Its local time was UTC, and is now by longitude.
        expected = expected.drop(columns="local_time")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "events.csv")[list(expected)], expected)
    assert stored.attrs.keys() - {"featureType"} <= ds.attrs.keys()
    assert len(ds.clusters.detect(40).clusters.smooth(1).clusters.lifetimes())
    assert "Ticks" in str(cl.quality(ds))
    assert f"eps = {stored.attrs['eps']:g}" in str(ds.clusters.summary())


def test_files_that_are_not_ours_or_too_new_are_refused(tmp_path):
    path = tmp_path / "a.nc"
    with pytest.raises(FileNotFoundError):
        cl.open_dataset(path)
    path.write_text("id,time,x,y")
    with pytest.raises(ValueError, match="not a whole netCDF"):
        cl.open_dataset(path)
    parting().drop_attrs().to_netcdf(path)
    with pytest.raises(ValueError, match=r"cl\.read"):
        cl.open_dataset(path)
    parting().assign_attrs(format_version=FORMAT_VERSION + 1).to_netcdf(path)
    with pytest.raises(ValueError, match=f"format version {FORMAT_VERSION + 1}.*Upgrade"):
        cl.open_dataset(path)


def day(number, words, ragged=False):
    start = pd.Timestamp("2023-05-01") + pd.Timedelta(days=number)
    rows = [
        (id, start + pd.Timedelta(hours=12 * t), 10, 50, w)
        for id in "ab"
        for t, w in enumerate(words)
    ]
    table = pd.DataFrame(rows, columns=["id", "time", "lon", "lat", "heading"])
    return cl.resample(cl.read(table, keep="heading"), ragged=ragged)


@pytest.mark.parametrize("layout", ["grid", "chunked", "ragged"])
def test_saved_days_keep_their_text_when_joined(layout, tmp_path):
    words, paths = ["North", "South", "Öst 鹿", "North"], [tmp_path / "1.nc", tmp_path / "2.nc"]
    for number, path in enumerate(paths):
        ds = day(number, words[2 * number :][:2], layout == "ragged")
        (ds.chunk(time=1) if layout == "chunked" else ds).clusters.save(path)
        xr.testing.assert_identical(cl.open_dataset(path), ds)
    assert cl.read(paths, keep="heading")["heading"].tolist() == words * 2
    if layout != "ragged":
        with xr.open_mfdataset(paths, data_vars="minimal") as both:
            assert both["heading"].values.tolist() == [words] * 2


def test_the_text_of_format_2_is_read_as_text():
    assert set(cl.read(SAVED / "0.2.0/grid.nc", keep="heading")["heading"]) == {"North", "South"}


def test_names_that_netcdf_cannot_hold_come_back(tmp_path):
    ds = (
        day(0, "ab")
        .rename(heading="Line/Dir")
        .assign_coords({"Mass (kg/m)": ("trajectory", [1, 2])})
    )
    ds = ds.assign({"Speed (km/h)": ds["lon"].drop_attrs(), "Line_Dir": ds["lat"].drop_attrs()})
    ds = ds.clusters.detect(50, by="Line/Dir", min_cluster=2)
    ds.clusters.save(path := tmp_path / "a.nc")
    xr.testing.assert_identical(cl.open_dataset(path), ds)
    assert cl.read(path, keep="Speed (km/h)")["Speed (km/h)"].tolist() == [10] * 4
    with xr.open_dataset(path) as plain:
        pd.testing.assert_frame_equal(plain.clusters.snapshots(), ds.clusters.snapshots())


def test_masked_truth_does_not_become_text(tmp_path):
    ds = day(0, [True, False])
    ds["heading"] = ds["heading"].where(ds["trajectory"] == "a")
    ds.clusters.save(tmp_path / "a.nc")
    assert cl.open_dataset(tmp_path / "a.nc")["heading"].fillna(9).values.tolist() == [
        [1, 0],
        [9, 9],
    ]


def test_chunks_stay_even_for_zarr(tmp_path):
    rows = pd.DataFrame(
        [(k, t, k, 500) for k in range(3) for t in range(61)], columns=["id", "t", "x", "y"]
    )
    ds = cl.resample(cl.read(rows), chunks=20).clusters.detect(50, min_contact=3).clusters.motion(1)
    ds.to_zarr(tmp_path / "a.zarr", consolidated=False)
    xr.testing.assert_identical(xr.open_zarr(tmp_path / "a.zarr", consolidated=False), ds)


def test_a_column_that_0_2_0_kept_under_a_name_that_is_now_ours(tmp_path):
    old = xr.load_dataset(SAVED / "0.2.0/grid.nc").rename(awake="time_to_fix")
    old.to_netcdf(tmp_path / "a.nc")
    ds = cl.open_dataset(tmp_path / "a.nc")
    assert "time_to_fix" not in ds
    assert (ds["time_to_fix_kept"].values == old["time_to_fix"].values).all()
