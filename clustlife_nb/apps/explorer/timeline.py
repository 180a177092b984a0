"""The explorer's alluvial diagram."""

import textwrap
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from bokeh.models import BasicTicker, DatetimeAxis, Legend, LegendItem, LinearAxis, Span

from clustlife_nb.apps.explorer.canvas import HEIGHT, PLAIN_AXIS, REACH, Canvas, span
from clustlife_nb.core.kernel import Array
from clustlife_nb.dataset.blocks import between
from clustlife_nb.dataset.time_axis import has_datetimes
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.bands import Alluvial, alluvial_shapes
from clustlife_nb.viz.plots.parts import SINGLES, Clock, round_below


class Timeline(Canvas):
    """The clusters through time."""

    def __init__(self) -> None:
        super().__init__(
            "width", sizing_mode="stretch_width", x_axis_type=None, y_axis_label="members"
        )
        plot = self.figure
        plot.title.text, plot.grid.visible = "Clusters and the flows between them", False
        self._axes = {True: DatetimeAxis(), False: LinearAxis()}
        self._axes[True].formatter.update(**theme.CLOCK_FORMATS)
        for axis in self._axes.values():
            axis.update(**PLAIN_AXIS)
            plot.add_layout(axis, "below")

        ribbons = self.layer("ribbons", "xs ys colour")
        plot.patches("xs", "ys", color="colour", alpha=0.45, source=ribbons)
        bands = self.layer("bands", "xs ys colour cluster max_members")
        self.tooltip(
            plot.patches("xs", "ys", color="colour", source=bands), "cluster", "max_members"
        )
        edge = {"fill_color": None, "line_color": theme.INK, "line_width": 2}
        plot.patches("xs", "ys", **edge, source=self.layer("chosen", "xs ys"))
        self.labels()
        style = {"marker": "marker", "size": "wide", "fill_color": "fill", "line_color": "edge"}
        columns = "x y marker wide fill edge relation"
        marks = self.layer("marks", f"{columns} cluster n_members censored")
        told = "relation", "cluster", "n_members", "censored"
        self.tooltip(plot.scatter("x", "y", **style, source=marks), *told)
        # Marks that are nowhere, for the legend alone.
        key = plot.scatter("x", "y", **style, source=self.layer("key", columns))
        legend = Legend(items=[LegendItem(label={"field": "relation"}, renderers=[key])])
        legend.update(label_text_font_size="11px", border_line_color=None, padding=0, spacing=0)
        legend.update(location="top", margin=4, label_standoff=2)
        plot.add_layout(legend, "right")
        self.cursor = Span(dimension="height", line_color=theme.INK, line_dash="dashed")
        plot.add_layout(self.cursor)
        self.shapes: Alluvial | None = None
        self._width = 700  # Of the frame, until the browser says how far it has stretched.

    def fit(self, width: int) -> bool:
        """Take note of the frame's width, and say whether marks and labels need spacing again."""
        differs = width > 0 and abs(width / self._width - 1) > 0.2
        self._width = width if differs else self._width
        return differs

    def open(self, ds: xr.Dataset) -> None:
        """Take in all of a new Dataset."""
        self._times = _along(ds["time"].values)
        self.ticks, self._moved = (0, len(self._times)), False
        for datetimes, axis in self._axes.items():
            axis.update(visible=datetimes == has_datetimes(ds), axis_label=theme.time_label(ds))
        self._axes[False].ticker = self._times.tolist() if len(self._times) < 8 else BasicTicker()
        clock = Clock(ds)
        edge = 0.3 + 0.021 * clock.ticks[-1]
        ends = tuple(_along(clock.times([-edge, clock.ticks[-1] + edge])).tolist())
        self.figure.x_range.bounds = ends
        span(self.figure.x_range, *ends)

    def follow(self, corners: Array) -> None:
        """Narrow or widen to the times that the user has moved to, with at least two ticks."""
        first, stop = self._times.searchsorted(corners[:, 0]).tolist()
        self._moved = True
        first = max(min(first, len(self._times) - 2), 0)
        self.ticks = first, min(max(stop, first + 2), len(self._times))

    def draw(self, ds: xr.Dataset, events: pd.DataFrame, chosen: int | None) -> None:
        """Lay out the ticks in view, with their own largest clusters and the chosen one."""
        ds = between(ds, *self.ticks)
        times = ds["time"].values
        events = events[(times[0] < events["time"]) & (events["time"] <= times[-1])]
        there = [chosen] if chosen is not None and (ds["cluster"] == chosen).any() else []
        lay_out = partial(alluvial_shapes, ds, include=there, events=events, height=HEIGHT)
        shapes = lay_out(width=self._width)
        if shapes is not None:
            start, end = _along(Clock(ds).times(shapes.steps))
            view = self.figure.x_range
            if not self._moved:
                span(view, start, end)
            elif (share := (end - start) / (view.end - view.start)) < 0.8:
                shapes = lay_out(width=max(int(share * self._width), 1))
        self.shapes = shapes
        self.figure.yaxis.visible = shapes is not None
        # The default would leave out a small chosen cluster, so the Python must name them all.
        self.ids = shapes.bands["cluster"].tolist() if there and shapes and shapes.note else []
        if shapes is None:
            self.fill(**dict.fromkeys(self.sources))
            self.note.text = "There are no clusters. Try a larger eps or a smaller min_cluster."
            return
        marks = _styled(shapes.marks.assign(x=_along(shapes.marks["x"])))
        key = shapes.marks.drop_duplicates("relation").sort_values("relation")
        self.fill(
            ribbons=_placed(shapes.ribbons),
            bands=_placed(shapes.bands),
            ids=shapes.labels.assign(x=_along(shapes.labels["x"])),
            marks=marks,
            key=_styled(key.assign(x=np.nan, censored=False)),
        )
        self.outline(chosen)
        span(self.figure.y_range, *shapes.ylim)
        # Heights mean nothing, but thicknesses do: the axis is cut down to a scale bar.
        bar = int(round_below(max(np.ptp(shapes.ylim) / 4, 1)))
        ends = (np.mean(shapes.ylim) + np.array([-bar, bar]) / 2).tolist()
        labels = {ends[0]: "0", ends[1]: str(bar)}
        self.figure.yaxis[0].update(bounds=tuple(ends), ticker=ends, major_label_overrides=labels)
        hollow = " Hollow marks are censored." if marks["censored"].any() else ""
        self.note.text = textwrap.fill((shapes.note + hollow).strip(), 90)

    def outline(self, cluster: int | None) -> bool:
        """Draw an edge round a cluster's band, and say whether it has one."""
        if self.shapes is None:
            return False
        band = self.shapes.bands[self.shapes.bands["cluster"] == cluster]
        self.fill(chosen=_placed(band))
        return bool(len(band))

    def point_at(self, tick: int) -> None:
        """Move the cursor."""
        self.cursor.location = self._times[tick]

    def under(self, x: float, y: float) -> tuple[int, int | None, pd.Series | None]:
        """Find the tick at a point, and the cluster and the mark there, if there are any."""
        tick = int(abs(self._times - x).argmin())
        if self.shapes is None:
            return tick, None, None
        bands, marks = self.shapes.bands, self.shapes.marks
        across = (self.figure.x_range.end - self.figure.x_range.start) / self._width
        up = np.ptp(self.shapes.ylim) / HEIGHT
        apart = np.hypot((_along(marks["x"]) - x) / across, (marks["y"].to_numpy() - y) / up)
        if len(marks) and apart.min() <= REACH:
            mark = marks.iloc[apart.argmin()]
            return tick, int(mark["cluster"]), mark
        now = self._times[tick]
        off = abs(bands["y"] - y) - bands["max_members"] / 2
        off = off[(_along(bands["start"]) <= now) & (now <= _along(bands["end"])) & (off < 3 * up)]
        return tick, int(bands["cluster"][off.idxmin()]) if len(off) else None, None


def _along(times: Array | pd.Series) -> Array:
    """Give times as Bokeh counts them: dates in milliseconds."""
    times = np.asarray(times)
    if times.dtype.kind == "M":
        return np.asarray((times - np.datetime64(0, "ms")) / np.timedelta64(1, "ms"))
    return np.asarray(times, float)


def _placed(polygons: pd.DataFrame) -> pd.DataFrame:
    return polygons.assign(xs=polygons["xs"].map(_along))


def _styled(marks: pd.DataFrame) -> pd.DataFrame:
    relations = marks["relation"].astype(str)
    colour = relations.map(lambda relation: theme.MARKS[relation].colour)
    marker = relations.map(lambda relation: theme.MARKS[relation].bokeh)
    return marks.assign(
        relation=relations,
        marker=marker,
        wide=np.select([marker.isin(["diamond", "star"]), relations.isin(SINGLES)], [12, 7], 9),
        fill=np.where(marks["censored"], "white", colour).astype(object),
        edge=np.where(marks["censored"], colour, "white").astype(object),
    )
