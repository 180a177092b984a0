"""A map of which relations hold for which sizes."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from clustlife_nb.core.frames import NOISE
from clustlife_nb.datasets.layout import Flow
from clustlife_nb.tables.events import relate
from clustlife_nb.tracking.labels import from_labels
from clustlife_nb.viz import theme
from clustlife_nb.viz.figures_drawing import RETOLD

# The first of these that holds tints a cell.
_TINTS = {"SPLIT": 0.3, "DISPERSE": 0.5, "C_LEAVE": 0.3, "GROUP": 0.2, "T_LEAVE": 0.1}


def outcomes(
    flows_for: Callable[[int, int], list[Flow]], most: tuple[int, int], **thresholds: Any
) -> pd.DataFrame:
    """A row for each relation that holds in the scene `flows_for(x, y)`, for x and y up to `most`.

    All the scenes go through `relate` at once, each with trajectories and clusters of its own.
    """
    cells = np.array(list(product(range(most[0] + 1), range(most[1] + 1))))
    rows = [
        (cell, *(NOISE if name is None else f"{name}{cell}" for name in names), count)
        for cell, (x, y) in enumerate(cells.tolist())
        for *names, count in flows_for(x, y)
    ]
    flows = pd.DataFrame(rows, columns=["cell", 0, 1, "count"])
    labels = flows.loc[flows.index.repeat(flows["count"])].reset_index(drop=True)
    events = relate(from_labels(labels[[0, 1]], **thresholds))
    x, y = cells[labels["cell"].to_numpy()[[members[0] for members in events["members"]]]].T
    found = pd.DataFrame({"x": x, "y": y, "relation": events["relation"]}).drop_duplicates()
    retold = found["relation"].isin(RETOLD)
    return found[~retold | retold.groupby([found["x"], found["y"]]).transform("all")]


def draw_outcomes(
    found: pd.DataFrame, most: tuple[int, int], labels: tuple[str, str], here: tuple[int, int]
) -> Figure:
    """The outcomes as marks on a grid, with a frame round the cell `here`."""
    found = found[~found["relation"].isin(["START", "END"])].sort_values("relation")
    figure = Figure((4.4, 4), facecolor="white")
    axes = figure.add_axes((0.13, 0.12, 0.85, 0.72), xlabel=labels[0], ylabel=labels[1])
    tints = np.zeros((most[1] + 1, most[0] + 1, 4))
    for relation, strength in reversed(_TINTS.items()):
        cells = found[found["relation"] == relation]
        tints[cells["y"], cells["x"]] = to_rgba(theme.MARKS[relation].colour, strength)
    axes.imshow(tints, origin="lower", aspect="auto", interpolation="none")

    # The marks of one cell stand above each other, or beside each other if it is wide.
    by_cell = found.groupby(["x", "y"])["relation"]
    n_marks = by_cell.transform("size")
    shift = 0.9 * ((by_cell.cumcount() + 0.5) / n_marks - 0.5)
    cell = np.array([0.85 * 4.4, 0.72 * 4]) * 72 / np.add(most, 1)  # In points.
    along = "x" if cell[0] > cell[1] else "y"
    found = found.assign(**{along: found[along] + shift})
    found["area"] = (0.8 * np.minimum(min(0.75 * cell.min(), 9), cell.max() / n_marks)) ** 2
    for relation, cells in found.groupby("relation"):
        mark = theme.MARKS[relation]
        style = {"c": mark.colour, "marker": mark.matplotlib, "linewidths": 0, "label": relation}
        axes.scatter(cells["x"], cells["y"], cells["area"], **style)
    corner = here[0] - 0.5, here[1] - 0.5
    axes.add_artist(Rectangle(corner, 1, 1, fill=False, color=theme.INK, lw=2, clip_on=False))

    axes.set(xlim=(-0.5, most[0] + 0.5), ylim=(-0.5, most[1] + 0.5))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        axis.set_ticks(np.arange(0.5, axis.get_view_interval()[1]), minor=True)
    axes.grid(which="minor", color="white", linewidth=0.8)
    axes.tick_params(which="minor", length=0)
    figure.text(0.13, 0.95, "Which relations hold", weight="bold", size=11, color=theme.INK)
    if len(found):
        spacing = {"handletextpad": 0, "columnspacing": 0.6, "borderaxespad": 0, "borderpad": 0.2}
        legend = axes.legend(ncols=5, loc=(-0.03, 1.01), frameon=False, fontsize=8, **spacing)
        for handle in legend.legend_handles:
            handle.set(sizes=[45])  # type: ignore[union-attr]
    return figure
