"""The code in the README, the docs and the notebooks runs, and their links lead somewhere."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from clustlife_nb.viz.plots import Plots

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("*/README.md")]
PAGES = [page for page in PAGES if not page.parent.name.startswith(".")]
GALLERY = ROOT / "docs/gallery.md"
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))


def name(path):
    return path.relative_to(ROOT).as_posix()


def python_in(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def marked(page):
    return pytest.param(page, marks=[pytest.mark.site] if page == GALLERY else [], id=name(page))


@pytest.mark.parametrize("page", [marked(page) for page in PAGES if python_in(page)])
def test_the_code_on_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for number, block in enumerate(python_in(page), 1):
        exec(compile(block, f"{name(page)}, block {number}", "exec"), names)


def test_the_gallery_has_every_plot():
    shown = [re.findall(r"\.plot\.(\w+)\(", block.splitlines()[-1]) for block in python_in(GALLERY)]
    plots = [plot for plot in vars(Plots) if not plot.startswith("_")]
    assert sorted(plot for found in shown for plot in found) == sorted(plots)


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
