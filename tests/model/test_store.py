import subprocess
import sys

import pandas as pd
import pytest
import xarray as xr

import clustlife_nb as cl
from clustlife_nb.model.dataset import FORMAT_VERSION

RELATE_EACH = """
import sys, clustlife_nb as cl
for path in sys.argv[1:]:
    cl.open_dataset(path).clusters.relate().to_pickle(path + ".pickle")
"""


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
