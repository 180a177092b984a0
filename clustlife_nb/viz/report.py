"""The report of a run: one page that needs no network."""

import os
from html import escape
from importlib.metadata import version
from importlib.resources import files
from string import Template

import holoviews as hv
import pandas as pd
import xarray as xr
from bokeh.document import Document
from bokeh.embed import components
from bokeh.resources import Resources
from holoviews.core.data import disable_pipeline

from clustlife_nb.core.relations.definitions import ARRIVING, DEFINITIONS, LEAVING
from clustlife_nb.dataset.checks import tracked
from clustlife_nb.dataset.schema import axes_of
from clustlife_nb.io.write import whole_file
from clustlife_nb.reporting.quality import quality
from clustlife_nb.reporting.summary import counts, effects, settings
from clustlife_nb.tables.events import relate
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.alluvial import alluvial
from clustlife_nb.viz.plots.events import events_map, events_over_time
from clustlife_nb.viz.plots.life import life
from clustlife_nb.viz.plots.maps import cluster_map
from clustlife_nb.viz.plots.membership import membership
from clustlife_nb.viz.shapes.alluvial import cluster_sizes
from clustlife_nb.viz.shapes.herds import sharing_herds
from clustlife_nb.viz.shapes.scales import time_text
from clustlife_nb.words import counted


def write_report(
    ds: xr.Dataset, path: str | os.PathLike[str], *, events: pd.DataFrame | None = None
) -> None:
    """Write the settings, the data's quality, the counts and the main plots as one HTML file.

    The page needs no network. It is headed by the attribute `title`.

    Parameters
    ----------
    path : str or path
        The file to write.
    events : pandas.DataFrame, optional
        The result of `relate`, if you already have it.

    See Also
    --------
    summary : The settings and counts as text.

    Examples
    --------
    >>> from pathlib import Path
    >>> cl.datasets.load("figure7a").clusters.detect(2.5).clusters.report("report.html")
    >>> "3 clusters and 6 events" in Path("report.html").read_text("utf-8")
    True
    """
    ds = tracked(ds)
    events = relate(ds) if events is None else events
    sizes = cluster_sizes(ds)
    first, last = (time_text(ds, time) for time in ds["time"].values[[0, -1]])
    page = Template(files(__package__).joinpath("report.html").read_text("utf-8")).substitute(
        title=escape(str(ds.attrs.get("title", "Clusters and their lives"))),
        overview=(
            f"{counted(ds.sizes['trajectory'], 'trajectory')} at "
            f"{counted(ds.sizes['time'], 'tick')}, from {first} to {last}: "
            f"{counted(sizes['cluster'].nunique(), 'cluster')} and {counted(len(events), 'event')}."
        ),
        settings="".join(_row(name, text) for name, text in settings(ds).items()),
        effects="".join(f"<p>{escape(line)}</p>" for line in effects(ds)),
        quality="".join(_row(*line) for line in quality(ds).lines),
        counts=_count_rows(counts(events)),
        plots=_sections(ds, events, sizes),
        version=version("clustlife_nb"),
        # Not render_js(), which would also link to the scripts of whatever Panel has loaded.
        scripts="\n".join(Resources(mode="inline", components=["bokeh"]).js_raw),
    )
    with whole_file(path) as draft:
        draft.write_text(page, "utf-8")


def _plots(
    ds: xr.Dataset, events: pd.DataFrame, sizes: pd.DataFrame
) -> list[tuple[str, hv.Overlay | hv.Layout]]:
    plots = [
        ("The clusters", alluvial(ds, events=events)),
        ("When things happened", events_over_time(ds, events=events)),
    ]
    if axes_of(ds):
        members = sizes.groupby("tick")["n_members"].sum()
        busiest = members.index[int(members.argmax())] if len(members) else ds.sizes["time"] // 2
        plots.append(("Where things happened", events_map(ds, events=events)))
        heading = "The tick with most members" if len(members) else "The middle tick"
        plots.append((heading, cluster_map(ds, ds["time"].values[busiest])))
    if len(sizes):
        # Of those that reach the same size, the one with most members times ticks.
        by_size = sizes.groupby("cluster")["n_members"].agg(["max", "sum"])
        largest = by_size.nlargest(1, ["max", "sum"]).index[0]
        plots.append(("The largest cluster", life(ds, largest, events=events)))
        plots.append(("The members", membership(ds)))
    return plots


def _sections(ds: xr.Dataset, events: pd.DataFrame, sizes: pd.DataFrame) -> str:
    # These plots are drawn once and thrown away, so HoloViews need not record how they were made.
    with theme.on_screen_only(), sharing_herds(ds), disable_pipeline():
        renderer = hv.renderer("bokeh").instance(webgl=False)  # WebGL would need another script.
        plots = _plots(ds, events, sizes)
        figures = {heading: renderer.get_plot(plot).state for heading, plot in plots}
    document = Document()
    with document.models.freeze():  # Or each figure would have all the earlier ones walked again.
        for figure in figures.values():
            document.add_root(figure)
    script, places = components(figures)
    sections = (f"<section><h2>{heading}</h2>{places[heading]}</section>" for heading in figures)
    return "".join([*sections, script])


def _row(name: str, text: str) -> str:
    return f"<tr><th>{escape(name)}</th><td>{escape(text)}</td></tr>"


def _count_rows(table: pd.DataFrame) -> str:
    """Each arriving relation beside its mirror image."""

    def cells(relation: str) -> str:
        meaning = DEFINITIONS[relation].meaning
        numbers = "".join(f'<td class="number">{n:,}</td>' for n in table.loc[relation])
        swatch = f'<i style="background: {theme.MARKS[relation].colour}"></i>'
        return f'<th>{swatch}{relation}</th><td class="faint">{meaning}</td>{numbers}'

    pairs = zip(ARRIVING, LEAVING, strict=True)
    return "".join(f"<tr>{cells(a)}{cells(b)}</tr>" for a, b in pairs)
