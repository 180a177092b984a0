"""The paper's figures, drawn from what `detect` and `relate` find in the scenes."""

import os
import textwrap
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import matplotlib
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from clustlife_nb import datasets
from clustlife_nb.core.relations.definitions import DEFINITIONS
from clustlife_nb.dataset.schema import axes_of
from clustlife_nb.dataset.settings import rules_of
from clustlife_nb.dataset.storage import storage_of
from clustlife_nb.io.write import whole_file
from clustlife_nb.tracking.detect import detect
from clustlife_nb.viz import theme
from clustlife_nb.viz.figures_drawing import Pen, Transition, headline

__all__ = ["figure7", "figure8", "relations", "save", "scene", "write_figures"]

PAGE_WIDTH = 7.0  # Inches: two columns of a journal.
_NARROWEST = 22.0  # In the scenes' unit. A smaller scene is not enlarged to fill its cell.
# In the paper's order, which puts each relation beside its mirror image.
PLATE = tuple(DEFINITIONS)
# Without dates, and with fixed ids in SVG, a figure is the same bytes on every run.
_METADATA: dict[str, dict[str, None]] = {
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
    "png": {},
}
_FOR_PRINT: Any = {"svg.hashsalt": "clustlife_nb", "pdf.fonttype": 42}


class Sheet(Figure):
    """A matplotlib Figure that shows itself in a notebook, whether or not pyplot is in use."""

    def _repr_svg_(self) -> str:
        return as_svg(self).decode()


def figure7(**parameters: Any) -> Figure:
    """Figure 7: a cluster of 40 parts in three, (a) living on and (b) not.

    The keywords are those of `detect`, and the picture follows them.

    >>> figure = cl.figures.figure7(min_shared=0.9)
    >>> [text.get_text() for text in figure.axes[0].texts if text.get_text().startswith("(")]
    ['(a)  SPLIT', '(b)  SPLIT']
    """
    return _row([_detected(f"figure7{part}", parameters) for part in "ab"], PAGE_WIDTH, 9)


def figure8(**parameters: Any) -> Figure:
    """Figure 8: some of a cluster of 20 meet three free trajectories, in three ways.

    The keywords are those of `detect`.

    >>> figure = cl.figures.figure8(count_strays=True)
    """
    return _row([_detected(f"figure8{part}", parameters) for part in "abc"], PAGE_WIDTH, 7.5)


def scene(
    which: str | xr.Dataset, *, title: str = "", answer: bool = True, **parameters: Any
) -> Figure:
    """One scene by itself: a bundled one by name, or one from `cl.datasets.transition`.

    The title says what happened, unless one is given. `answer=False` leaves out the relations,
    for an exercise. The other keywords are those of `detect`.

    >>> figure = cl.figures.scene("figure7a")
    >>> figure = cl.figures.scene(cl.datasets.transition([("A", "A", 9), ("A", None, 2)]))
    """
    return _row([_detected(which, parameters)], 4.2, 10, answer, title)


def relations(**parameters: Any) -> Figure:
    """A plate of the 14 relations, as the paper's Figures 5 and 6.

    The keywords are those of `detect`. Where they undo a scene's relation, its title says so.

    >>> figure = cl.figures.relations(min_cluster=4)
    """
    found = [_detected(name.lower(), parameters) for name in PLATE]
    scenes = [Transition(ds) for ds in found]
    cell = PAGE_WIDTH / 4
    pen = _pen(scenes, PAGE_WIDTH, cell, 6.5)
    top = 0.0
    for first in range(0, len(PLATE), 4):
        row = scenes[first : first + 4]
        for column, transition in enumerate(row):
            left, name = cell * column + 0.08, PLATE[first + column]
            holds = (transition.events["relation"] == name).any()
            mark = theme.MARKS[name]
            y = top + 1.2 * pen.line
            pen.sheet.scatter(left + 0.04, y, 36, mark.colour, marker=mark.matplotlib, lw=0)
            title = name if holds else f"not {name}"
            pen.write(left + 0.13, y, title, 1.25, weight="bold")
            meaning = DEFINITIONS[name].meaning
            pen.write(left, y + 0.7 * pen.line, textwrap.fill(meaning, 33), va="top")
        bottom = _bodies(pen, row, cell, top + 4.4 * pen.line) + 0.4 * pen.line
        pen.sheet.plot([0.08, PAGE_WIDTH - 0.08], [bottom] * 2, color=theme.NOISE_COLOUR, lw=0.5)
        key_top, top = top + 1.2 * pen.line, bottom
    _key(pen, 2.25 * cell, key_top)
    return _finished(pen, found[0], top + 0.3 * pen.line)


def save(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write a figure for print or slides, as SVG, PDF or PNG by the suffix of `path`.

    A PDF holds its fonts as TrueType, and a PNG has 300 dots an inch.

    >>> cl.figures.save(cl.figures.scene("figure7b"), "split.pdf")
    """
    kind = Path(path).suffix.lower()[1:]
    if kind not in _METADATA:
        raise ValueError(f"Cannot tell a format from {path}; end the name in .svg, .pdf or .png.")
    with whole_file(path) as draft:
        # Our sheets are cut to size. HoloViews draws on a square, much of it blank.
        _write(figure, draft, kind, bbox_inches=None if isinstance(figure, Sheet) else "tight")


def write_figures(folder: str | os.PathLike[str]) -> list[Path]:
    """Write `figure7`, `figure8` and `relations` into a folder, each as SVG, PDF and PNG.

    >>> cl.figures.write_figures("figures")[0].name
    'figure7.svg'
    """
    paths = []
    for make in figure7, figure8, relations:
        figure = make()
        for kind in _METADATA:
            paths.append(Path(folder, f"{make.__name__}.{kind}"))
            save(figure, paths[-1])
    return paths


def as_svg(figure: Figure) -> bytes:
    buffer = BytesIO()
    _write(figure, buffer, "svg")
    return buffer.getvalue()


def _write(figure: Figure, target: Path | IO[bytes], kind: str, **options: Any) -> None:
    with matplotlib.rc_context(_FOR_PRINT):
        figure.savefig(target, format=kind, dpi=300, metadata=_METADATA[kind], **options)


def _detected(which: str | xr.Dataset, parameters: dict[str, Any]) -> xr.Dataset:
    ds = datasets.load(which) if isinstance(which, str) else which
    whole = axes_of(ds) == ("x", "y") and storage_of(ds).is_grid and ds["x"].notnull().all()
    if not whole or ds.sizes["time"] != 2 or "suggested_eps" not in ds.attrs:
        raise ValueError(
            "This draws scenes of two ticks, such as cl.datasets.transition makes. "
            "For an event in other data, use ds.clusters.plot.event."
        )
    if "estimator" not in parameters:
        parameters = {"eps": ds.attrs["suggested_eps"]} | parameters
    return detect(ds, **parameters)


def _pen(scenes: list[Transition], width: float, cell: float, font: float) -> Pen:
    """A pen for a new sheet, at the one scale that fits each scene and its labels into a cell."""
    sheet = Sheet((width, 1), facecolor="white").add_axes((0, 0, 1, 1), xlim=(0, width))
    sheet.set_axis_off()
    widest = max(_NARROWEST, *(scene.width for scene in scenes))
    return Pen(sheet, (cell - 5.6 * font / 72) / widest, font)


def _row(
    found: list[xr.Dataset], width: float, font: float, answer: bool = True, given: str = ""
) -> Figure:
    scenes, cell = [Transition(ds) for ds in found], width / len(found)
    pen = _pen(scenes, width, cell, font)
    titles = [given or (headline(scene.events) if answer else "") for scene in scenes]
    if len(scenes) > 1:
        titles = [f"({part})  {title}" for part, title in zip("abc", titles, strict=False)]
    # Long titles shrink to stay in their cells.
    size = min(1.15, 0.9 * cell * 72 / font / (0.7 * max(map(len, titles)) + 1))
    for column, title in enumerate(titles):
        pen.write(cell * column + 0.08, pen.line, title, size, weight="bold")
    bottom = _bodies(pen, scenes, cell, 2.6 * pen.line, answer)
    for column in range(1, len(scenes)):
        ends = 0.4 * pen.line, bottom
        pen.sheet.plot([cell * column - 0.02] * 2, ends, color=theme.NOISE_COLOUR, lw=0.5)
    return _finished(pen, found[0], bottom)


def _bodies(
    pen: Pen, scenes: list[Transition], cell: float, top: float, captions: bool = True
) -> float:
    """Draw scenes side by side, with their captions below, and give the height where they end."""
    height = pen.scale * max(scene.height for scene in scenes) + 2 * pen.line
    for column, transition in enumerate(scenes):
        pen.transition(transition, np.array([cell * (column + 0.5), top + height / 2]), top)
        if captions:
            pen.caption(transition.events, cell * column + 0.08, top + height + 0.3 * pen.line)
    n_lines = max(scene.events["cluster"].nunique() for scene in scenes) if captions else 0
    return float(top + height + n_lines * pen.line)


def _key(pen: Pen, left: float, top: float) -> None:
    pen.write(left, top, "Key", 1.25, weight="bold")
    meanings = [
        "a cluster and its members, beside its id and size",
        "a free trajectory, which is in no cluster",
        "a cluster's flow to itself: it is the same cluster",
        "a large flow to another cluster, and its size",
        "one trajectory on its own",
    ]
    places = np.array([[left + 0.16, top + (2 + 2 * row) * pen.line] for row in range(5)])
    for (x, y), meaning in zip(places, meanings, strict=True):
        pen.write(x + 0.26, y, meaning)
    trio = places[0] + pen.scale * np.array([[-0.5, 0.3], [0.5, 0.3], [0, -0.55]])
    pen.outline(theme.outlines(trio, np.array([0, 3]), 0.85 * pen.scale)[0], 0)
    pen.dots(np.vstack([trio, places[1]]), np.array([0, 0, 0, -1]))
    arrows = (14, theme.cluster_colours(0)), (5, theme.FAINT_INK), (1, theme.FAINT_INK)
    for place, (n_members, colour) in zip(places[2:], arrows, strict=True):
        pen.arrow(place - [0.16, 0], np.add(place, [0.16, 0]), n_members, colour)


def _finished(pen: Pen, ds: xr.Dataset, bottom: float) -> Figure:
    """State the thresholds at the foot, and cut the sheet to length."""
    rules = rules_of(ds)
    strays = ", strays counted" if rules.count_strays else ""
    settings = f"min_cluster = {rules.min_cluster}, min_shared = {rules.min_shared:g}{strays}"
    width, height = pen.sheet.get_xlim()[1], bottom + 1.4 * pen.line
    pen.write(width - 0.08, bottom + 0.6 * pen.line, settings, ha="right", color=theme.FAINT_INK)
    pen.sheet.set_ylim(height, 0)
    figure = pen.sheet.get_figure(root=True)
    assert figure is not None
    figure.set_size_inches(width, height)
    return figure
