"""What the report of a run says and shows. `report_plots` draws its plots."""

import os
from collections.abc import Iterator
from html import escape
from importlib.metadata import version
from importlib.resources import files
from string import Template

import pandas as pd
import xarray as xr

from clustlife_nb.core.relations.definitions import ARRIVING, DEFINITIONS, LEAVING
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.io.write import whole_file
from clustlife_nb.reporting.gaps import silent_at_rest
from clustlife_nb.reporting.methods import methods_paragraph
from clustlife_nb.reporting.quality import quality
from clustlife_nb.reporting.run_tables import RunTables
from clustlife_nb.reporting.summary import counts, effects, settings
from clustlife_nb.reporting.suspects import suspects_of_dataset
from clustlife_nb.viz.report_findings import findings, is_herd_sized
from clustlife_nb.viz.report_parts import Drawn, Section
from clustlife_nb.viz.shapes.alluvial import alluvial_shapes
from clustlife_nb.viz.shapes.breaks import clock_for
from clustlife_nb.viz.shapes.events import event_bars, event_maps
from clustlife_nb.viz.shapes.herds import find_herds
from clustlife_nb.viz.shapes.membership import membership_shapes
from clustlife_nb.viz.shapes.palette import MARKS
from clustlife_nb.viz.shapes.scales import time_text
from clustlife_nb.words import counted

# The names of the plots, in the order of the page.
_FINDINGS = "network", "rates", "survival"
_PICTURES = "alluvial", "events_over_time", "events_map", "membership"


def report(
    ds: xr.Dataset, path: str | os.PathLike[str], *, test: pd.DataFrame | None = None
) -> None:
    """Write the findings, the methods, the data's quality and the main plots as one page.

    It opens with how often groups divide and how long they last, and for up to 100 trajectories
    with who is with whom.

    Parameters
    ----------
    path
        The HTML file. It needs no network, and is headed by the Dataset's attribute `title`.
    test
        The table of `null_test("share")`, if you ran it. The report then says which pairs beat
        chance, and its methods describe the test.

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
    from clustlife_nb.viz.report_plots import draw

    with whole_file(path) as draft:
        run = RunTables(tracked(ds))
        sections = list(sections_of(run, test))
        draft.write_bytes(page_of(texts_of(run, test), sections, draw(sections)))


def page_of(texts: dict[str, str], sections: list[Section], drawn: Drawn | None) -> bytes:
    """Give the report as HTML. If its plots could not be drawn, it has its words and tables."""
    html = {
        name: f"<section><h2>{heading}</h2>{words}"
        + (drawn.plots[name] if drawn else '<p class="faint">The plot could not be drawn.</p>')
        + "</section>"
        for name, heading, _, words in sections
    }
    page = Template(files(__package__).joinpath("report.html").read_text("utf-8"))
    return page.substitute(
        texts,
        findings="".join(html.get(name, "") for name in _FINDINGS),
        plots="".join(html.get(name, "") for name in _PICTURES),
        scripts=drawn.scripts if drawn else "",
    ).encode()


def texts_of(run: RunTables, test: pd.DataFrame | None = None) -> dict[str, str]:
    """Give the HTML for the places in report.html."""
    ds, events, lives = run.ds, run.events, run.lifetimes
    first, last = (time_text(ds, time) for time in ds["time"].values[[0, -1]])
    suspects = [*suspects_of_dataset(ds).lines(), *(("Gaps", text) for text in silent_at_rest(ds))]
    of_test = "" if test is None else test.attrs.get("methods", "")
    return {
        "title": escape(str(ds.attrs.get("title", "Clusters and their lives"))),
        "overview": (
            f"{counted(ds.sizes['trajectory'], 'trajectory')} at "
            f"{counted(ds.sizes['time'], 'tick')}, from {first} to {last}: "
            f"{counted(len(lives), 'cluster')} and {counted(len(events), 'event')}."
        ),
        "warning": _warning(suspects),
        "methods": escape(f"{methods_paragraph(ds)} {of_test}".strip()),
        "settings": "".join(_row(name, text) for name, text in settings(ds).items()),
        "effects": "".join(f"<p>{escape(line)}</p>" for line in effects(ds)),
        "quality": "".join(_row(*line) for line in quality(ds).lines if line not in suspects),
        "counts": _count_rows(counts(events)),
        "version": version("clustlife_nb"),
    }


def sections_of(run: RunTables, test: pd.DataFrame | None = None) -> Iterator[Section]:
    """Work out the sections one by one, beginning with those that are slowest to draw."""
    ds, events = run.ds, run.events
    herds, clock = find_herds(ds), clock_for(ds)
    bands = alluvial_shapes(ds, events=events, herds=herds, clock=clock)
    yield Section("alluvial", "The clusters", bands)
    if axes_of(ds):
        said = "<p>A START is the birth of a cluster, from free trajectories or from others.</p>"
        yield Section("events_map", "Where clusters began", event_maps(ds, "START", events), said)
    yield Section("events_over_time", "When things happened", event_bars(ds, clock, events=events))
    if is_herd_sized(ds) and len(run.lifetimes):
        yield Section("membership", "The members", membership_shapes(ds, clock, herds=herds))
    yield from findings(run, test)


def _warning(suspects: list[tuple[str, str]]) -> str:
    """Faults of the data that can make false findings, or hide true ones, go above those."""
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
