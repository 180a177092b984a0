"""The second process, which draws the command's report."""

import sys

import psutil
import pytest

import clustlife_nb as cl
from clustlife_cli.drawing import drawer
from clustlife_cli.results import write_results
from clustlife_nb.reporting.run_tables import RunTables
from clustlife_nb.viz.report import sections_of


@pytest.fixture
def sections(monkeypatch):
    """A small report's sections, in a process that seems not to have the plotting libraries."""
    monkeypatch.delitem(sys.modules, "holoviews", raising=False)
    ds = cl.datasets.load("merge").clusters.detect(2.5)
    return list(sections_of(RunTables(ds)))


def drawing_processes():
    running = (child for child in psutil.Process().children() if child.status() != "zombie")
    return [child for child in running if "draw_and_exit" in " ".join(child.cmdline())]


def test_it_draws_the_plots_and_imports_nothing_from_the_users_folder(
    sections, tmp_path, monkeypatch, capfd
):
    (tmp_path / "bokeh.py").write_text("raise SystemExit('the wrong module')")
    monkeypatch.chdir(tmp_path)
    with drawer() as draw:
        plots = draw(sections)().plots
    assert list(plots) == [section.name for section in sections]
    assert "Clusters and the flows" in plots["alluvial"]
    assert capfd.readouterr().err == ""


def test_it_ends_with_the_command(sections):
    with drawer():
        (process,) = drawing_processes()
    assert not process.is_running()


def test_its_death_is_an_error_and_the_tables_are_written(sections, tmp_path):
    ds = cl.datasets.load("merge").clusters.detect(2.5)
    with drawer() as draw:
        drawing_processes()[0].kill()
        with pytest.raises(OSError, match=r"Drawing the report ended.* The tables are in"):
            write_results(RunTables(ds), tmp_path, draw)
    assert "MERGE" in (tmp_path / "events.csv").read_text()
    assert "could not be drawn" in (tmp_path / "report.html").read_text("utf-8")
