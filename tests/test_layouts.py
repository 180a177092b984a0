"""Every method gives the same on a grid, a ragged Dataset and a chunked one."""

import inspect

import holoviews as hv
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import clustlife_nb as cl
from clustlife_nb.accessor import Clusters
from clustlife_nb.reporting.run_tables import RunTables
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots import Plots
from clustlife_nb.viz.report import sections_of, texts_of

TIME = 12  # A tick.
# Required parameters are filled in by name, so a new method is tested as soon as it is added.
ARGUMENTS = {
    "eps": lambda ds: 40,
    "window": lambda ds: 2,
    "error_radius": lambda ds: 30,
    "id": lambda ds: int(ds.clusters.lifetimes()["n_trajectories"].idxmax()),
    "a": lambda ds: 0,
    "b": lambda ds: 1,
    "time": lambda ds: ds.indexes["time"][TIME],
    "min_members": lambda ds: 3,
    "min_duration": lambda ds: "2min",
    "max_speed": lambda ds: 1,
    "radius": lambda ds: 150,
    "places": lambda ds: {"Bridge": (-0.7574, 52.0316)},
    "neighborhood_radius": lambda ds: 100,
    "place": lambda ds: (-0.75, 52.03),
    "trajectories": lambda ds: ["car001", "lorry1"],
    "measure": lambda ds: lambda run: len(run.clusters.lifetimes()),
    "row": lambda ds: ds.clusters.relate().iloc[3],
    "episodes": lambda ds: ds.clusters.congestion(min_members=3, max_speed=1),
    "hotspots": lambda ds: ds.clusters.hotspots(200, min_visits=1),
}
FURTHER = {
    "plot.null_test": lambda ds: {"table": ds.clusters.null_test(ARGUMENTS["measure"](ds), 2)},
    "plot.rates": lambda ds: {"table": ds.clusters.rates("leaves", "role")},
    "plot.forecast": lambda ds: {"table": ds.clusters.forecast(1)},
    "forecast": lambda ds: {"horizon": 1},
    "occupancy": lambda ds: {"radius": 150},
    "detect": lambda ds: {"eps": 40},
    "null_test": lambda ds: {"n": 2},
    "plot.sweep": lambda ds: {"table": ds.clusters.sweep([40, 50])},
}
FILES = {"save": "a.nc", "to_graphml": "a.graphml", "to_neo4j": "graph"}
# Rendering is slow, and never sees the storage. The film shows `plot.map` and `relate`, which are
# compared here. The report has its own test below, and the explorer has its own in tests/apps.
RENDERED = {"animate", "report", "explore"}


def methods(owner, prefix=""):
    public = (name for name, value in vars(owner).items() if inspect.isfunction(value))
    return [prefix + name for name in public if not name.startswith("_") and name not in RENDERED]


@pytest.fixture(scope="module")
def layouts():
    city = cl.datasets.load("city").isel(time=slice(40))
    fixes = city.to_dataframe().dropna().reset_index().sample(frac=0.97, random_state=0)
    fixes["phase"] = np.where(fixes["time"].dt.minute % 20 < 10, "early", "late")
    fixes = cl.read(fixes, keep=["role", "phase"])
    made = [
        cl.resample(fixes, max_gap="1min", **layout)
        for layout in ({}, {"ragged": True}, {"chunks": 17})
    ]
    return [
        ds.clusters.detect(50, by="phase", min_contact=2).clusters.smooth(1).clusters.motion(20)
        for ds in made
    ]


def call(ds, name, folder):
    method = getattr(ds.clusters.plot if "." in name else ds.clusters, name.split(".")[-1])
    keywords = FURTHER[name](ds) if name in FURTHER else {}
    if name in FILES:
        method(folder / FILES[name], **keywords)
        return read_back(folder / FILES[name])
    for key, parameter in inspect.signature(method).parameters.items():
        is_required = (
            parameter.default is parameter.empty and parameter.kind != parameter.VAR_KEYWORD
        )
        if is_required and key not in keywords:
            keywords[key] = ARGUMENTS[key](ds)
    return method(**keywords)


def read_back(path):
    if path.suffix == ".nc":
        return cl.open_dataset(path)
    return [file.read_bytes() for file in (sorted(path.iterdir()) if path.is_dir() else [path])]


def assert_same(found, expected):
    if isinstance(expected, xr.Dataset):
        of_layout = {"featureType": None}  # Only a grid is one of CF's features.
        assert found.attrs | of_layout == expected.attrs | of_layout
        assert_same(found.clusters.relate(), expected.clusters.relate())
    elif isinstance(expected, pd.DataFrame):
        # Tuples may hold NaN, which equals nothing.
        as_text = {name: str for name, kind in expected.dtypes.items() if kind == "object"}
        pd.testing.assert_frame_equal(
            found.astype(as_text), expected.astype(as_text), check_exact=True
        )
    elif isinstance(expected, nx.Graph):
        assert str(nx.node_link_data(found, edges="edges")) == str(
            nx.node_link_data(expected, edges="edges")
        )
    elif isinstance(expected, hv.core.Dimensioned):
        for one, other in zip(elements(found), elements(expected), strict=True):
            for dimension in other.dimensions():
                values = (
                    np.asarray(element.dimension_values(dimension)) for element in (one, other)
                )
                pd.testing.assert_series_equal(*(pd.Series(v.ravel()) for v in values))
    elif isinstance(expected, np.ndarray | pd.Series | pd.Index):
        assert_same(*(pd.DataFrame(np.ravel(each)) for each in (found, expected)))
    elif isinstance(expected, dict):
        assert_same(list(found.items()), list(expected.items()))
    elif isinstance(expected, list | tuple):
        for one, other in zip(found, expected, strict=True):
            assert_same(one, other)
    elif type(expected).__repr__ is object.__repr__:
        assert_same(vars(found), vars(expected))
    else:
        assert repr(found) == repr(expected)


def elements(plot):
    if isinstance(plot, hv.DynamicMap):
        plot = plot[plot.kdims[0].values[TIME]] if plot.kdims else plot[()]
    return plot.traverse(specs=[hv.Element])


@pytest.mark.parametrize("name", methods(Clusters) + methods(Plots, "plot."))
def test_the_layout_changes_nothing(layouts, name, tmp_path):
    with theme.on_screen_only():  # Styling a plot for matplotlib too would change no shape.
        grid, *others = (call(ds, name, tmp_path) for ds in layouts)
    for found in others:
        assert_same(found, grid)


def test_the_layout_changes_no_word_or_shape_of_the_report(layouts):
    def content(ds):
        run = RunTables(ds)
        return texts_of(run), list(sections_of(run))

    grid, *others = map(content, layouts)
    for found in others:
        assert_same(found, grid)
