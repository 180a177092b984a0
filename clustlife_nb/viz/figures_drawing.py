"""Draw a scene of two ticks on a sheet of paper. Lengths on the sheet are inches."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrow, Polygon
from matplotlib.path import Path

from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.flows import is_large
from clustlife_nb.dataset.schema import GRID
from clustlife_nb.dataset.settings import rules_of
from clustlife_nb.tables.events import relate
from clustlife_nb.tables.flows import flows
from clustlife_nb.viz import theme

# In the scenes' own unit, which is the distance between neighbouring members.
_MARGIN, _CLEARANCE, _ARROW_ROOM = 0.85, 0.35, 7.5
# These mostly tell again what another event does, from a second point of view.
RETOLD = ("START", "END", "DETACH", "JOIN")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class Side(NamedTuple):
    """One tick of a scene."""

    points: Array
    ids: Array
    outlines: dict[int, Array]


class Transition:
    """A detected scene, with t moved to the right of t-1 and the middle of the two at (0, 0)."""

    def __init__(self, ds: xr.Dataset) -> None:
        self.events, self.flows = relate(ds), flows(ds)
        self.min_cluster = rules_of(ds).min_cluster
        ds = ds.transpose(*GRID)
        # On the sheet, y runs downwards.
        points = np.stack([ds["x"].values.T, -ds["y"].values.T], axis=-1)
        points -= (points.min(axis=1, keepdims=True) + points.max(axis=1, keepdims=True)) / 2
        reach = points[..., 0].max(axis=1) + _MARGIN  # From each tick's middle to its edge.
        self.width = 2 * reach.sum() + _ARROW_ROOM
        self.columns = (self.width / 2 - reach) * [-1, 1]
        points[..., 0] += self.columns[:, None]
        self.height = 2 * (points[..., 1].max() + _MARGIN)
        self.sides = [_side(*tick) for tick in zip(points, ds["cluster"].values.T, strict=True)]


def _side(points: Array, ids: Array) -> Side:
    outlines = {}
    for cluster in np.unique(ids[ids >= 0]).tolist():
        members = points[ids == cluster]
        outlines[cluster] = theme.outlines(members, np.array([0, len(members)]), _MARGIN, 96)[0]
    return Side(points, ids, outlines)


def cluster_name(cluster: int) -> str:
    return f"c{cluster}".translate(_SUBSCRIPTS)


def tally(relations: Iterable[str]) -> str:
    """Relations in their order, with repeats counted.

    >>> tally(["START", "T_ENTER", "T_ENTER"])
    'START, 2 × T_ENTER'
    """
    return ", ".join(name if n == 1 else f"{n} × {name}" for name, n in Counter(relations).items())


def headline(events: pd.DataFrame) -> str:
    """What happened, in the fewest words."""
    told = events["relation"][~events["relation"].isin(RETOLD)]
    return tally(told) or tally(events["relation"]) or "No relation holds"


class Pen:
    """Draws on a sheet at `scale` inches to the scene's unit, with text of `font` points."""

    def __init__(self, sheet: Axes, scale: float, font: float) -> None:
        self.sheet, self.scale, self.font = sheet, scale, font
        self.line = 1.45 * font / 72

    def write(self, x: float, y: float, text: str, size: float = 1, **style: Any) -> None:
        style = {"color": theme.INK, "va": "center_baseline"} | style
        self.sheet.text(x, y, text, fontsize=size * self.font, parse_math=False, **style)

    def dots(self, places: Array, ids: Array) -> None:
        """Members in their cluster's colour, and free trajectories hollow."""
        self.sheet.scatter(
            places[:, 0],
            places[:, 1],
            s=(0.72 * 72 * self.scale) ** 2,
            c=np.where(ids < 0, "white", theme.cluster_colours(ids)),
            edgecolors=np.where(ids < 0, theme.FAINT_INK, theme.INK).tolist(),
            linewidths=(np.where(ids < 0, 8, 2) * self.scale).tolist(),
            zorder=3,
        )

    def outline(self, corners: Array, cluster: int) -> None:
        colour = theme.cluster_colours(cluster)
        style = {"facecolor": (colour, 0.16), "edgecolor": colour, "linewidth": 10 * self.scale}
        self.sheet.add_artist(Polygon(corners, **style))

    def arrow(self, start: Array, end: Array, n_members: int, colour: str) -> None:
        width = self.scale * (0.03 + 0.07 * n_members**0.85)
        head = 1.3 * width + 0.5 * self.scale
        shape = {"width": width, "head_width": head, "head_length": 0.5 * width + 0.75 * self.scale}
        arrow = FancyArrow(*start, *(end - start), length_includes_head=True, **shape)
        arrow.set(facecolor=colour, edgecolor="none", zorder=2)
        self.sheet.add_artist(arrow)

    def transition(self, scene: Transition, middle: Array, top: float) -> None:
        """The two ticks about `middle`, with their names at the height `top`."""
        for side, column, name in zip(scene.sides, scene.columns, ("t − 1", "t"), strict=True):
            x, sign = middle[0] + self.scale * column, np.sign(column)
            self.write(x, top, name, ha="center", style="italic", color=theme.FAINT_INK)
            self.dots(middle + self.scale * side.points, side.ids)
            for cluster, outline in side.outlines.items():
                corners = middle + self.scale * outline
                self.outline(corners, cluster)
                x = sign * (sign * corners[:, 0]).max() + sign * 0.35 * self.line
                y = (corners[:, 1].min() + corners[:, 1].max()) / 2
                align = "left" if sign > 0 else "right"
                self.write(x, y - 0.42 * self.line, cluster_name(cluster), 1.15, ha=align)
                n_members = str((side.ids == cluster).sum())
                self.write(x, y + 0.45 * self.line, n_members, ha=align, weight="bold")
        for flow in scene.flows.itertuples():
            self._flow(scene, middle, flow.source, flow.target)

    def _flow(self, scene: Transition, middle: Array, source: int, target: int) -> None:
        before, after = scene.sides
        members = np.flatnonzero((before.ids == source) & (after.ids == target))
        large = min(source, target) >= 0 and is_large(len(members), scene.min_cluster)
        colour = theme.cluster_colours(source) if source == target else theme.FAINT_INK
        for party in [members] if large else members[:, None]:
            way = np.linspace(before.points[party].mean(0), after.points[party].mean(0), 200)
            for side, cluster in (before, source), (after, target):
                if cluster >= 0:
                    way = way[~Path(side.outlines[cluster]).contains_points(way)]
            along = (way[-1] - way[0]) / np.hypot(*(way[-1] - way[0]))
            start = way[0] + along * _CLEARANCE * (1 if source >= 0 else 2)
            end = way[-1] - along * _CLEARANCE * (1 if target >= 0 else 2)
            start, end = middle + self.scale * start, middle + self.scale * end
            self.arrow(start, end, len(party), colour)
            if large:
                box = {"boxstyle": "round,pad=0.2,rounding_size=0.5", "fc": "white", "ec": colour}
                x, y = 0.55 * start + 0.45 * end
                self.write(x, y, str(len(party)), 0.9, ha="center", bbox=box | {"lw": 0.6})

    def caption(self, events: pd.DataFrame, x: float, y: float) -> None:
        """A line for each cluster, from the height `y` downwards."""
        for row, (cluster, own) in enumerate(events.groupby("cluster")):
            at = y + row * self.line
            colour = theme.cluster_colours(cluster)
            self.sheet.scatter(x + 0.2 * self.line, at, (0.6 * self.font) ** 2, colour, lw=0)
            self.write(x + 0.65 * self.line, at, f"{cluster_name(cluster)}  {tally(own.relation)}")
