"""What the report of a run says and shows. `report_page` draws it."""

import os
from html import escape
from importlib.metadata import version
from importlib.resources import files
from string import Template
from typing import NamedTuple

import pandas as pd
import xarray as xr

from clustlife_nb.core.relations.definitions import ARRIVING, DEFINITIONS, LEAVING
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.io.write import whole_file
from clustlife_nb.reporting.methods import methods_paragraph
from clustlife_nb.reporting.quality import quality
from clustlife_nb.reporting.summary import counts, effects, settings
from clustlife_nb.reporting.suspects import suspects_of_dataset
from clustlife_nb.tables.events import relate
from clustlife_nb.viz.report_findings import Section, findings
from clustlife_nb.viz.shapes.alluvial import alluvial_shapes, cluster_sizes
from clustlife_nb.viz.shapes.events import event_bars, event_maps
from clustlife_nb.viz.shapes.herds import find_herds
from clustlife_nb.viz.shapes.life import life_shapes
from clustlife_nb.viz.shapes.map import map_at
from clustlife_nb.viz.shapes.membership import membership_shapes
from clustlife_nb.viz.shapes.palette import MARKS
from clustlife_nb.viz.shapes.scales import time_text
from clustlife_nb.words import counted


class Contents(NamedTuple):
    """A report before it is drawn."""

    texts: dict[str, str]  # HTML for the places in report.html
    findings: dict[str, Section]  # by the name of the plot
    pictures: dict[str, Section]


def report(ds: xr.Dataset, path: str | os.PathLike[str]) -> None:
    """Write the findings, the methods, the data's quality and the main plots as one page.

    It opens with how often groups divide and how long they last, and for up to 100 trajectories
    with who is with whom.

    Parameters
    ----------
    path
        The HTML file. It needs no network, and is headed by the Dataset's attribute `title`.

    See Also
    --------
    summary : The settings and counts alone.

    Examples
    --------
    >>> from pathlib import Path
    >>> cl.datasets.load("figure7a").clusters.detect(2.5).clusters.report("report.html")
    >>> "3 clusters and 6 events" in Path("report.html").read_text("utf-8")
    True
    """
    from clustlife_nb.viz.report_page import page_of

    with whole_file(path) as draft:
        draft.write_bytes(page_of(contents_of(ds, relate(ds))))


def page_without_plots(contents: Contents) -> bytes:
    """Give the report's words and tables alone, for when its pictures cannot be drawn."""
    missing = '<p class="faint">The plot could not be drawn.</p>'
    return filled(contents, dict.fromkeys(contents.findings | contents.pictures, missing), "")


def filled(contents: Contents, plots: dict[str, str], scripts: str) -> bytes:
    """Give the report as HTML, given that of its plots."""
    page = Template(files(__package__).joinpath("report.html").read_text("utf-8"))
    opening, rest = (
        "".join(
            f"<section><h2>{heading}</h2>{html}{plots[name]}</section>"
            for name, (heading, html, _) in sections.items()
        )
        for sections in (contents.findings, contents.pictures)
    )
    parts = {"findings": opening, "plots": rest, "scripts": scripts}
    return page.substitute(contents.texts | parts).encode()


def contents_of(ds: xr.Dataset, events: pd.DataFrame) -> Contents:
    """Compute all that the report needs of a Dataset and its events."""
    ds = tracked(ds)
    sizes = cluster_sizes(ds)
    first, last = (time_text(ds, time) for time in ds["time"].values[[0, -1]])
    suspects = suspects_of_dataset(ds).lines()
    texts = {
        "title": escape(str(ds.attrs.get("title", "Clusters and their lives"))),
        "overview": (
            f"{counted(ds.sizes['trajectory'], 'trajectory')} at "
            f"{counted(ds.sizes['time'], 'tick')}, from {first} to {last}: "
            f"{counted(sizes['cluster'].nunique(), 'cluster')} and {counted(len(events), 'event')}."
        ),
        "warning": _warning(suspects),
        "methods": escape(methods_paragraph(ds)),
        "settings": "".join(_row(name, text) for name, text in settings(ds).items()),
        "effects": "".join(f"<p>{escape(line)}</p>" for line in effects(ds)),
        "quality": "".join(_row(*line) for line in quality(ds).lines if line not in suspects),
        "counts": _count_rows(counts(events)),
        "version": version("clustlife_nb"),
    }
    pictures = {
        name: Section(heading, "", shapes)
        for name, (heading, shapes) in _pictures(ds, events, sizes).items()
    }
    return Contents(texts, findings(ds), pictures)


def _pictures(
    ds: xr.Dataset, events: pd.DataFrame, sizes: pd.DataFrame
) -> dict[str, tuple[str, object]]:
    herds = find_herds(ds)
    pictures: dict[str, tuple[str, object]] = {
        "alluvial": ("The clusters", alluvial_shapes(ds, events=events, herds=herds)),
        "events_over_time": ("When things happened", event_bars(ds, events=events)),
    }
    if axes_of(ds):
        members = sizes.groupby("tick")["n_members"].sum()
        busiest = members.index[int(members.argmax())] if len(members) else ds.sizes["time"] // 2
        heading = "The tick with most members" if len(members) else "The middle tick"
        pictures["events_map"] = "Where things happened", event_maps(ds, events=events)
        pictures["map"] = heading, map_at(ds, busiest, herds=herds)
    if len(sizes):
        # Of those that reach the same size, the one with most members times ticks.
        by_size = sizes.groupby("cluster")["n_members"].agg(["max", "sum"])
        largest = by_size.nlargest(1, ["max", "sum"]).index[0]
        pictures["life"] = "The largest cluster", life_shapes(ds, largest, events)
        pictures["membership"] = "The members", membership_shapes(ds, herds=herds)
    return pictures


def _warning(suspects: list[tuple[str, str]]) -> str:
    """Still tracks and twins go above the findings, since they can make false ones."""
    said = "".join(f"<p><b>{label}.</b> {escape(text)}</p>" for label, text in suspects)
    return said and f"<aside>{said}</aside>"


def _row(name: str, text: str) -> str:
    return f"<tr><th>{escape(name)}</th><td>{escape(text)}</td></tr>"


def _count_rows(table: pd.DataFrame) -> str:
    """Each arriving relation beside its mirror image."""

    def cells(relation: str) -> str:
        meaning = DEFINITIONS[relation].meaning
        numbers = "".join(f'<td class="number">{n:,}</td>' for n in table.loc[relation])
        swatch = f'<i style="background: {MARKS[relation].colour}"></i>'
        return f'<th>{swatch}{relation}</th><td class="faint">{meaning}</td>{numbers}'

    pairs = zip(ARRIVING, LEAVING, strict=True)
    return "".join(f"<tr>{cells(a)}{cells(b)}</tr>" for a, b in pairs)
