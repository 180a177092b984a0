from pathlib import Path

import pandas as pd
import pytest

import clustlife_nb as cl
from clustlife_cli.results import check_folder, write_results
from clustlife_nb.reporting.run_tables import RunTables


@pytest.fixture
def write(tmp_path):
    def write(ragged=False):
        ds = cl.resample(cl.read(cl.datasets.load("merge")), ragged=ragged).clusters.detect(2.5)
        write_results(RunTables(ds), tmp_path, lambda _: lambda: None)
        always = {"lifetimes.csv", "fission_fusion.csv", "association.csv", "report.html"}
        return {path.name for path in tmp_path.iterdir()} - always

    return write


def test_a_run_replaces_the_results_of_the_last(write):
    assert write(ragged=True) == {"events.csv", "memberships.parquet"}
    assert write() == write() == {"events.csv", "clusters.nc"}


def test_a_users_own_files_are_never_lost(write, tmp_path, capsys):
    write(ragged=True)
    own = pd.DataFrame({"mine": [1]})
    cl.write_table(own, tmp_path / "memberships.parquet")
    cl.write_table(own, tmp_path / "events.csv")
    assert write() == {"events.csv", "events.old1.csv", "clusters.nc", "memberships.parquet"}
    assert pd.read_parquet(tmp_path / "memberships.parquet").equals(own)
    assert pd.read_csv(tmp_path / "events.old1.csv").equals(own)
    assert "events.old1.csv" in capsys.readouterr().err


def test_a_result_that_is_open_in_excel_leaves_all_as_it_was(write, tmp_path, monkeypatch):
    def replace(path, target, replace=Path.replace):
        if tmp_path / "fission_fusion.csv" in (path, target):
            raise PermissionError(13, "It is being used by another process")
        return replace(path, target)

    write(ragged=True)
    (tmp_path / "events.csv").write_text("my own")
    earlier = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr(Path, "replace", replace)
    for attempt in write, lambda: check_folder(tmp_path):
        with pytest.raises(PermissionError, match=r"fission_fusion\.csv, so nothing was changed"):
            attempt()
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == earlier
