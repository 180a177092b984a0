"""The code in the README, the docs and the notebooks runs, and their links lead somewhere."""

import gzip
import re
import shutil
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient

import clustlife_nb as cl
from clustlife_nb.viz.plots import Plots

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("*/README.md")]
PAGES = [page for page in PAGES if not page.parent.name.startswith(".")]
GALLERY = ROOT / "docs/gallery.md"
# These pages read files, so each has a test of its own.
STUDIES = COLLARS, FLEETS, BEIJING = [
    ROOT / f"docs/{page}.md" for page in ("collars", "fleets", "beijing")
]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))


def name(path):
    return path.relative_to(ROOT).as_posix()


def python_in(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def marked(page):
    return pytest.param(page, marks=[pytest.mark.site] if page == GALLERY else [], id=name(page))


def run(blocks, source):
    names = {}
    for number, block in enumerate(blocks, 1):
        exec(compile(block, f"{name(source)}, block {number}", "exec"), names)
    return names


def write_movebank_study():
    """The herd as Movebank gives it, with two collars that lay together for the first two days."""
    table = cl.datasets.load("herd").isel(time=slice(24 * 30)).to_dataframe().reset_index()
    in_the_lab = table["trajectory"].isin(["fay", "gia"]) & (table["time"] < "2024-03-03")
    table.loc[in_the_lab, ["x", "y"]] = 900
    columns = {
        "visible": "true",
        "timestamp": table["time"].dt.strftime("%Y-%m-%d %H:%M:%S.000"),
        "location-long": 10 + table["x"] / 55_600,
        "location-lat": 60 + table["y"] / 111_200,
        "gps:hdop": np.random.default_rng(0).exponential(1.5, len(table)),
        "sensor-type": "gps",
        "individual-local-identifier": table["trajectory"],
    }
    pd.DataFrame(columns).to_csv("study.csv", index=False)
    Path("reference-data.csv").write_text(
        "tag-id,animal-id,deploy-on-date,deploy-off-date\n"
        "1,fay,2024-03-03 00:00:00.000,\n2,gia,2024-03-03 00:00:00.000,\n"
    )


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page", [marked(page) for page in PAGES if python_in(page) and page not in STUDIES]
)
def test_the_code_on_a_page_runs(page):
    run(python_in(page), page)


def test_the_collar_study_finds_the_planted_friends():
    write_movebank_study()
    friends = run(python_in(COLLARS), COLLARS)["friends"]
    assert set(friends.index) == {("ada", "bea"), ("cleo", "dora"), ("elsa", "hal")}


def test_the_fleet_study_finds_the_route_that_bunches(real_data):
    Path("buses.csv").write_bytes(
        gzip.decompress((real_data / "buses/austin-2017-03-21.csv.gz").read_bytes())
    )
    worst = run(python_in(FLEETS), FLEETS)["worst"]
    assert worst.index[0] == 661
    assert worst.loc[661, ["rate", "lower", "upper"]].round(2).tolist() == [0.13, 0.03, 0.4]


def test_beijing_in_15_lines(real_data):
    for day in real_data.glob("taxis/tdrive-*.parquet"):
        shutil.copy(day, day.name)
    [code] = python_in(BEIJING)
    assert len(code.splitlines()) <= 15
    found = run([code], BEIJING)
    jams, airport = found["jams"], found["airport"]
    assert (jams["lon"].between(116.55, 116.63) & (jams["lat"] > 40.03)).mean() < 0.1
    assert jams["right_censored"].mean() < 0.2
    assert (jams["start"].dt.day == 7).mean() < 0.1
    daily = airport.groupby(airport["time"].dt.day)["present"].mean().dropna()
    assert daily.round().tolist() == [61, 3]
    assert found["stories"].loc[0, "story"] == "GROUP > DISPERSE"


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("docs/getting-started.md", "file, step, eps = '{}/animals/caribou.csv', '2h', 200"),
        (
            "notebooks/05-herd.ipynb",
            "data, eps = cl.resample(cl.read('{}/animals/goats'), '30s'), 10",
        ),
        (
            "notebooks/06-transport.ipynb",
            "data, kind, eps = cl.resample(cl.read('{}/buses/austin-2017-03-21.csv.gz', "
            "keep='trip_headsign'), '1min'), 'trip_headsign', 200",
        ),
        (
            "notebooks/07-ships.ipynb",
            "data, eps = cl.resample(cl.read('{}/ships/suez.csv'), '30min', parked=1000), 3000",
        ),
        (
            "notebooks/08-congestion.ipynb",
            "ds, radius = cl.resample(cl.read('{}/traffic/probes.csv.gz'), '30s'), 150",
        ),
        (
            "notebooks/09-hotspots.ipynb",
            "data, eps = cl.resample(cl.read('{}/buses/austin-2017-03-21.csv.gz'), '2min'), 200",
        ),
    ],
    ids=["start", "herd", "transport", "ships", "congestion", "hotspots"],
)
def test_a_study_runs_on_a_real_file_if_one_line_is_changed(source, line, real_data):
    path = ROOT / source
    cells = nbformat.read(path, as_version=4).cells if path.suffix == ".ipynb" else []
    blocks = [cell.source for cell in cells if cell.cell_type == "code"] or python_in(path)
    to_change = re.compile(rf"^{line.partition(' = ')[0]} = .*", re.MULTILINE)
    assert sum(bool(to_change.search(block)) for block in blocks) == 1
    blocks = [to_change.sub(line.format(real_data.as_posix()), block) for block in blocks]
    run([re.sub(r"\bn=\d+", "n=19", block) for block in blocks], path)  # Fewer draws are quicker.
    assert any(file.suffix in (".pdf", ".png") for file in Path().iterdir())


def test_the_gallery_has_every_plot():
    shown = [re.findall(r"\.plot\.(\w+)\(", block.splitlines()[-1]) for block in python_in(GALLERY)]
    plots = [plot for plot in vars(Plots) if not plot.startswith("_")]
    assert {plot for found in shown for plot in found} == set(plots)


def test_the_guide_lists_every_page():
    listed = set(re.findall(r"\]\(([\w-]+\.md)\)", (ROOT / "docs/guide.md").read_text("utf-8")))
    pages = {page.name for page in ROOT.glob("docs/*.md")}
    assert pages - listed == {"api.md", "gallery.md", "guide.md"}


def test_ci_runs_the_readmes_test_command():
    [command] = re.findall(r"^python3 .*pytest.*", PAGES[0].read_text("utf-8"), re.MULTILINE)
    assert command in (ROOT / ".ci/run").read_text("utf-8")


@pytest.mark.parametrize("page", PAGES + NOTEBOOKS, ids=name)
def test_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=name)
def test_a_notebook_is_listed_and_has_no_outputs(path):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "commit it without outputs"
    assert path.name in (ROOT / "notebooks/README.md").read_text("utf-8")


@pytest.mark.site
@pytest.mark.parametrize("path", NOTEBOOKS, ids=name)
def test_a_notebook_runs(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if "Warning" in output.get("text", "")] == []
