"""What holds for the package as a whole, mostly seen from a fresh process."""

import inspect
import os
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

import clustlife_nb as cl
from clustlife_nb.accessor import Clusters
from clustlife_nb.extras import require
from clustlife_nb.viz.plots import Plots

ROOT = Path(__file__).parents[1]


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_import_loads_nothing_heavy():
    loaded = python("import sys, clustlife_nb; print(*sys.modules)").split()
    heavy = {"bokeh", "holoviews", "hvplot", "ipywidgets", "matplotlib", "panel", "sklearn"}
    assert (heavy | {"dask", "geopandas", "networkx", "pyproj"}).isdisjoint(loaded)


def test_a_second_process_compiles_nothing():
    job = """
import clustlife_nb as cl
from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    ds = cl.datasets.load("city").clusters.detect(50)
    ds.clusters.relate(), ds.clusters.lifetimes()
print(len(compiled.buffer))
"""
    python(job)
    assert python(job).strip() == "0"


def test_a_small_scene_needs_no_compiler():
    job = """
import sys, clustlife_nb as cl
ds = cl.datasets.load("figure7a").clusters.detect(2.5)
print(len(ds.clusters.relate()), len(ds.clusters.lifetimes()), "numba" in sys.modules)
"""
    assert python(job).split() == ["6", "3", "False"]


@pytest.mark.parametrize("line", ["--help", "run --help", "run a.csv --eps wide"])
def test_help_and_bad_options_load_no_library(line):
    job = f"""
import contextlib, sys, clustlife_cli
with contextlib.suppress(SystemExit):
    clustlife_cli.main({line.split()})
print("argparse" in sys.modules, "numpy" in sys.modules)
"""
    assert python(job).split()[-2:] == ["True", "False"]


def test_kernels_run_with_nowhere_to_keep_them():
    # With this locator alone numba finds no place for a cache, as on a read-only system.
    job = """
import numpy as np
from clustlife_nb.core.geometry import run_means
print(run_means.compiled(np.eye(3) * 3, np.array([0, 3])), run_means.compiled.stats.cache_path)
"""
    printed = python(job, NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator")
    assert printed.strip() == "[[1. 1. 1.]] None"


def test_long_work_shows_its_progress_in_a_notebook():
    cell = """
import clustlife_nb as cl
cl.progress.PROGRESS["delay"] = 0
table = cl.datasets.load("figure7a").clusters.sweep([2, 3])
"""
    notebook = new_notebook(cells=[new_code_cell(cell)])
    NotebookClient(notebook, timeout=300).execute()
    assert "Sweeping" in "".join(output.text for output in notebook.cells[0].outputs)
    assert {output.name for output in notebook.cells[0].outputs} == {"stdout"}


def test_a_missing_extra_gives_the_install_command():
    with pytest.raises(ModuleNotFoundError, match="pip install geopandas"):
        require("no_such_library", "geo")


def public_functions():
    modules = {"cl": cl, "cl.datasets": cl.datasets, "cl.figures": cl.figures}
    for prefix, module in (modules | {"cl.classroom": cl.classroom}).items():
        yield from ((f"{prefix}.{name}", getattr(module, name)) for name in module.__all__)
    for prefix, owner in (("ds.clusters", Clusters), ("ds.clusters.plot", Plots)):
        yield from ((f"{prefix}.{k}", v) for k, v in vars(owner).items() if not k.startswith("_"))


def test_every_public_function_has_an_example_and_a_page_in_the_reference():
    functions = {name: f for name, f in public_functions() if inspect.isfunction(f)}
    assert [name for name, f in functions.items() if ">>>" not in (f.__doc__ or "")] == []
    reference = runpy.run_path(ROOT / "docs/site/reference.py")["overview"]()
    assert [name for name in functions if f"generated/{name}\n" not in reference] == []


def test_every_folder_of_code_is_listed_for_the_wheel():
    root = Path(__file__).parents[1]
    listed = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    folders = {path.parent.relative_to(root) for path in root.glob("clustlife_*/**/*.py")}
    assert {".".join(folder.parts) for folder in folders} <= set(listed["packages"])
