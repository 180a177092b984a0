import json
import sys
from contextlib import nullcontext
from io import BytesIO, TextIOWrapper

import numpy as np
import pandas as pd
import pytest

import clustlife_nb as cl
from clustlife_cli import main
from clustlife_cli.arguments import RESAMPLE, parse
from clustlife_nb.core.geometry import distance
from clustlife_nb.core.resampling.interpolation import METHODS
from tests.resampling.test_schedules import on_schedules

RESULTS = [
    *("association.csv", "clusters.nc", "events.csv", "fission_fusion.csv"),
    *("lifetimes.csv", "report.html"),
]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run the command beside fixes.csv, which holds Figure 7(b). Gives status, output, errors."""
    monkeypatch.chdir(tmp_path)
    scene = cl.datasets.load("figure7b")
    scene[["x", "y"]].to_dataframe().to_csv("fixes.csv")

    def run(line, draws=False):
        if not draws:  # That would take longer than all the rest.
            monkeypatch.setattr("clustlife_cli.drawer", lambda: nullcontext(lambda _: lambda: None))
        return main(line.split()), *capsys.readouterr()

    return run


def contents(folder):
    return {path.name: path.read_bytes() for path in sorted(folder.iterdir())}


def test_the_advice_on_schedules_works(run):
    on_schedules([0, 0, 1, 1]).to_csv("hours.csv", index=False)
    assert "--origin 0.5" in run("run hours.csv --step 2 --eps 30")[2]
    line = "run hours.csv --step 2 --eps 30 --min-cluster 2 --origin 0.5 --by schedule"
    assert "Groups were seen to divide 0 times" in run(line)[1]


def test_run_writes_the_results_and_prints_the_counts(run, tmp_path):
    status, printed, errors = run("run fixes.csv --eps 2.5 --out here", draws=True)
    assert (status, errors) == (0, "")
    assert list(contents(tmp_path / "here")) == RESULTS
    assert ["DETACH", "3", "0"] in [line.split() for line in printed.splitlines()]
    events = pd.read_csv("here/events.csv")
    reopened = cl.open_dataset("here/clusters.nc").clusters.relate()
    assert events["relation"].tolist() == reopened["relation"].tolist()
    assert json.loads(events["others"][0]) == [1, 2, 3]
    assert pd.read_csv("here/lifetimes.csv")["cluster"].tolist() == [0, 1, 2, 3]
    [parties] = pd.read_csv("here/fission_fusion.csv")["after"].map(json.loads)
    assert sorted(map(len, parties)) == [13, 13, 14]
    assert pd.read_csv("here/association.csv")["share"].value_counts()[1] == 78 + 78 + 91


def test_output_that_is_redirected_on_windows_does_not_end_the_run(run, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdout", TextIOWrapper(printed := BytesIO(), "cp1252"))
    assert run("run fixes.csv --eps 2.5 --out Łódź")[0] == 0
    sys.stdout.flush()
    assert b"Wrote" in printed.getvalue()


def test_demo_takes_the_scenes_settings_and_smooths_and_finds_stops(run):
    status, printed, _ = run("demo --smooth 3 --error-radius 30")
    assert status == 0
    assert "eps = 50 m" in printed
    assert "slower than 0.5 m/s" in printed
    assert "mooth" in printed
    assert set(pd.read_csv("out/events.csv")["moving"].dropna()) == {0, 1}


def test_the_counts_come_before_the_files(run, monkeypatch, capsys):
    printed = []

    def write_results(*_):
        printed.append(capsys.readouterr().out)
        return []

    monkeypatch.setattr("clustlife_cli.commands.write_results", write_results)
    run("run fixes.csv --eps 2.5")
    assert "DETACH" in printed[0]


def test_two_radii_hold_a_pair_that_hovers_about_eps(run):
    rows = [(id, time, (4 + time % 2 * 2) * (id == "b"), 0) for id in "ab" for time in range(9)]
    pd.DataFrame(rows, columns=["id", "time", "x", "y"]).to_parquet("a.parquet")
    assert run("run a.parquet --eps 5 --outer-eps 10 --min-cluster 2")[0] == 0
    assert (cl.open_dataset("out/clusters.nc")["cluster"] == 0).all()


@pytest.mark.parametrize(
    ("options", "members"),
    [
        ("", {"a", "b", "other", "empty", "passing"}),
        ("--by route", {"a", "b", "empty", "passing"}),
        ("--where loaded", {"a", "b", "other", "passing"}),
        ("--min-contact 3", {"a", "b", "other", "empty"}),
        ("--max-relative-speed 1", {"a", "b", "other", "empty"}),
        ("--parked 1", {"a", "b", "other", "empty", "passing", "silent"}),
    ],
)
def test_who_is_together_halfway(run, options, members):
    rows = [
        (
            id,
            time,
            500 + (20 * (time - 10) if id == "passing" else 0),
            0,
            id == "other",
            id != "empty",
        )
        for id in ("a", "b", "other", "empty", "passing", "silent")
        for time in ((0, 20) if id == "silent" else range(21))
    ]
    pd.DataFrame(rows, columns=["id", "time", "x", "y", "route", "loaded"]).to_parquet("a.parquet")
    assert run(f"run a.parquet --eps 5 --min-cluster 2 {options}")[0] == 0
    ids = cl.open_dataset("out/clusters.nc")["cluster"].sel(time=10).to_series()
    assert set(ids.index[ids >= 0]) == members


@pytest.mark.parametrize(
    ("line", "trajectory"),
    [
        ("run --trajectory id a.csv", "id"),
        ("run a.csv --trajectory id", "id"),
        ("run a.csv --trajectory filename id", ["filename", "id"]),
    ],
)
def test_ids_from_one_column_or_several(line, trajectory):
    arguments = parse(line.split())
    assert (arguments.files, arguments.trajectory) == (["a.csv"], trajectory)


def test_lessons(run, monkeypatch):
    asked = []
    monkeypatch.setattr(
        "clustlife_nb.apps.classroom.write_lessons",
        lambda path, **how: asked.append((path.name, how)),
    )
    assert run("lessons")[0] == run("lessons --out a.html --seed 3")[0] == 0
    assert asked == [("lessons.html", {}), ("a.html", {"seed": 3})]


def test_every_method_of_resampling_is_offered():
    assert RESAMPLE["method"]["choices"] == METHODS


def test_past_the_grid_limit_memberships_take_the_grids_place(run, tmp_path):
    run("run fixes.csv --eps 2.5")
    trio, tick = np.divmod(np.arange(40_000), 2)
    trips = [
        pd.DataFrame({"id": 3 * trio + k, "time": 5 * trio + tick, "x": 500.0 + k, "y": 0.0})
        for k in range(3)
    ]
    pd.concat(trips).to_parquet("trips.parquet")
    assert run("run trips.parquet --eps 1")[0] == 0
    assert list(contents(tmp_path / "out")) == sorted([*RESULTS[2:], "memberships.parquet"])
    assert len(pd.read_parquet("out/memberships.parquet")) == 120_000
    assert pd.read_csv("out/lifetimes.csv")["duration"].tolist() == [2] * 20_000


@pytest.mark.parametrize(("fault", "status"), [(KeyboardInterrupt, 130), (OSError("Disk full"), 1)])
def test_a_failed_run_leaves_earlier_results_whole(run, tmp_path, monkeypatch, fault, status):
    def fail(ds, path):
        raise fault

    run("run fixes.csv --eps 2.5")
    earlier = contents(tmp_path / "out")
    monkeypatch.setattr("clustlife_cli.results.save", fail)
    assert run("run fixes.csv --eps 2.5 --min-cluster 14")[0] == status
    assert contents(tmp_path / "out") == earlier


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run absent.csv --eps 1", "absent.csv"),
        ("run fixes.csv", "--eps"),
        ("run fixes.csv --eps 1 --min-shared 80", "at most 1"),
        ("run fixes.csv --eps 1 --step 1min", "plain numbers"),
        ("run fixes.csv --eps 1 --out fixes.csv", "is a file"),
        ("run fixes.csv --eps 1 --min-stop 2", "error_radius"),
        ("run out/events.csv --eps 1", "would overwrite"),
        ("demo nowhere", "figure7a"),
    ],
)
def test_an_error_is_one_line_and_writes_nothing(run, tmp_path, line, message):
    status, _, errors = run(line)
    assert status == 1
    assert len(errors.splitlines()) == 1
    assert message in errors
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("eps", ["-1", "0", "nan", "50m"])
def test_a_bad_length_is_refused_before_any_file_is_read(run, capsys, eps):
    with pytest.raises(SystemExit, match="2"):
        run(f"run absent.csv --eps {eps}")
    assert "--eps: must be a number above 0" in capsys.readouterr().err


def test_events_of_the_buses_agree_with_their_positions(run, real_data):
    assert run(f"run {real_data}/buses/austin-2017-03-21.csv.gz --step 1min --eps 200")[0] == 0
    ds = cl.open_dataset("out/clusters.nc")
    births = ds.clusters.relate().query("relation == 'START'").sample(50, random_state=0)
    for birth in births.itertuples():
        there = ds.sel(time=birth.time, trajectory=list(birth.members))
        points = np.column_stack([there["lon"], there["lat"]])
        apart = [distance(points, points[[k] * len(points)], True) for k in range(len(points))]
        assert np.sort(apart)[:, 1].max() <= 200


def test_explore_starts_from_a_file_or_a_saved_run(run, monkeypatch):
    served = []
    monkeypatch.setattr(
        "clustlife_nb.apps.explorer.serve", lambda ds, **how: served.append((ds, how))
    )
    run("run fixes.csv --eps 2.5")
    run("explore out/clusters.nc --port 5007 --no-browser")
    run("explore fixes.csv --eps 2.5")
    for ds, how in served:
        names = {"cl": cl}
        exec(how["source"], names)
        assert names["ds"]["cluster"].equals(ds["cluster"])
    assert [(how["port"], how["open_browser"]) for _, how in served] == [(5007, False), (0, True)]
