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
@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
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
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "events.csv")[list(expected)], expected)
    assert stored.attrs.keys() <= ds.attrs.keys()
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
