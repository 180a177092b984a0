"""The explorer's map."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr
from bokeh.models import CustomJSTickFormatter, LinearColorMapper

from clustlife_nb.apps.explorer.canvas import CLICK_RADIUS, Canvas, span
from clustlife_nb.apps.explorer.code import Named, bounds_of, literal_time
from clustlife_nb.apps.explorer.run import Run
from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.blocks import between, frames_of
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.datamodel.settings import rules_of
from clustlife_nb.society.stays import places_of
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.backdrop import TRACK_COLOURS
from clustlife_nb.viz.shapes.backdrop import track_density
from clustlife_nb.viz.shapes.herds import Herds
from clustlife_nb.viz.shapes.map import map_frame
from clustlife_nb.viz.shapes.view import NO_POSITIONS, View, view_of, whole_view

_SURROUNDINGS = 8  # A close-up is at least this many times eps high.
_FEWEST_TICKS = 10  # To make tracks of.
_TICKS = "return String(+(wrap ? tick - 360 * Math.round(tick / 360.000001) : tick).toFixed(6))"


class MapView(Canvas):
    """The positions and clusters at one tick."""

    def __init__(self, name: str = "map") -> None:
        super().__init__("both", (480, 340), name=name, min_border_left=40, min_border_right=12)
        plot = self.figure
        plot.xaxis.formatter = CustomJSTickFormatter(code=_TICKS, args={"wrap": False})
        plot.yaxis.formatter.use_scientific = False
        plot.yaxis.major_label_orientation = "vertical"
        for axis in plot.axis:
            axis.ticker.desired_num_ticks = 4

        sand = LinearColorMapper(palette=TRACK_COLOURS, low=0, high=255)
        tracks = self.layer("tracks", "image x y dw dh")
        self._tracks = plot.image("image", "x", "y", "dw", "dh", color_mapper=sand, source=tracks)
        trails = self.layer("trails", "xs ys colour")
        plot.multi_line(*self.paths, color="colour", alpha=0.45, source=trails)
        clusters = self.layer("clusters", "xs ys x y colour diameter")
        plot.patches(*self.paths, color="colour", fill_alpha=0.18, line_width=1.3, source=clusters)
        discs = {"size": "diameter", "fill_color": "colour", "line_color": None}
        plot.scatter(**discs, x="x", y="y", alpha=0.55, source=clusters)
        free = self.layer("free", "x y diameter trajectory")
        self.tooltip(
            plot.scatter("x", "y", **discs | {"fill_color": theme.NOISE_COLOUR}, source=free),
            "trajectory",
        )
        members = self.layer("members", "x y diameter colour trajectory cluster")
        self.tooltip(plot.scatter("x", "y", **discs, source=members), "trajectory", "cluster")
        hollow = {"size": "diameter", "fill_color": "white", "line_color": None}
        plot.scatter("x", "y", **hollow, source=self.layer("bridged", "x y diameter"))
        for name, marker, size in ("stopped", "dot", 9), ("rings", "circle", 11):
            ink = {"fill_color": None, "line_color": theme.INK}
            plot.scatter("x", "y", marker=marker, size=size, **ink, source=self.layer(name, "x y"))
        self.labels("ids")
        followed = self.layer("followed", "x y trajectory")
        plot.scatter(
            "x",
            "y",
            marker="star",
            size=17,
            fill_color="gold",
            line_color=theme.INK,
            source=followed,
        )
        tag = {"text_font_size": "12px", "text_font_style": "bold", "text_baseline": "middle"}
        tag |= {"text_color": theme.INK, "background_fill_color": "white"}
        plot.text("x", "y", "trajectory", x_offset=11, **tag, source=followed)
        self.whole: View | None = None
        self.view: View | None = None

    def open(self, ds: xr.Dataset) -> None:
        """Take in all of a new Dataset."""
        self.whole = None
        if axes_of(ds):
            self._data = whole_view(ds)
            self.whole = self._filling(self._data)
        self.figure.axis.visible = self.figure.grid.visible = self.whole is not None
        if self.whole is not None:
            self.figure.xaxis.axis_label, self.figure.yaxis.axis_label = self.whole.axis_labels
            self.figure.xaxis.formatter.args = {"wrap": self.whole.projection == "degrees"}
        self.look(self.whole)
        self.fill(tracks=None)
        if self.whole is not None and ds.sizes["time"] >= _FEWEST_TICKS:
            image = np.ceil(255 * track_density(ds, self.whole)).astype(np.uint8)
            row = image, *self.whole.low, *(self.whole.high - self.whole.low)
            self.fill(tracks=pd.DataFrame([row], columns=["image", "x", "y", "dw", "dh"]))

    def look(self, view: View | None) -> None:
        """Move the map."""
        self.view, self.is_stale = view, True
        if view is not None:
            span(self.figure.x_range, view.low[0], view.high[0])
            span(self.figure.y_range, view.low[1], view.high[1])

    def follow(self, corners: Array) -> None:
        """Take note that the user has moved the map."""
        if self.view is not None:
            self.view = replace(self.view, low=corners[0], high=corners[1])

    def fit(self, size: tuple[int, int]) -> bool:
        """Keep a metre as tall as it is wide in a frame of another size, at the same scale."""
        old, self.size = self.size, size
        if self.whole is not None and self.view is not None:
            is_whole = self.view is self.whole
            self.whole = self._filling(self._data)
            self.look(self.whole if is_whole else self._around(self.view, self.view.pixel))
        return bool(abs(np.divide(size, old) - 1).max() > 0.15)

    def keep_in_sight(self, ds: xr.Dataset, tick: int, trajectory: Hashable) -> None:
        """Move the map to a trajectory if that is near its edge or beyond."""
        if self.view is None:
            return
        frames = frames_of(between(ds, tick, tick + 1))
        xy = self.view.project(frames.points[frames.trajectory == places_of(ds, [trajectory])])
        middle, across = (self.view.low + self.view.high) / 2, self.view.high - self.view.low
        if (abs(xy - middle) > 0.3 * across).any():
            self.look(replace(self.view, low=xy[0] - across / 2, high=xy[0] + across / 2))

    def close_in(
        self, ds: xr.Dataset, tick: int, cluster: int | None, trajectories: Sequence[Hashable] = ()
    ) -> None:
        """Look at a cluster and some trajectories at a tick and the one before."""
        if self.whole is None:
            return
        frames = frames_of(between(ds, max(tick - 1, 0), tick + 1))
        wanted = np.isin(frames.trajectory, places_of(ds, trajectories))
        points = frames.points[wanted | (frames.cluster == cluster)]
        points = points[np.isfinite(points).all(axis=1)]
        if not len(points):
            return
        near = view_of(ds, points, side=min(self.size))
        view = self._filling(near, _SURROUNDINGS * (rules_of(ds).eps or 0))
        # A view that is hardly closer is not worth losing one's bearings for.
        closer = (view.pixel * view.ground)[0] < 0.7 * (self.whole.pixel * self.whole.ground)[0]
        outside = not self.whole.holds(self.whole.project(points)).all()
        self.look(view if closer or outside else self.whole)

    def draw(
        self,
        ds: xr.Dataset,
        tick: int,
        herds: Herds,
        ringed: Sequence[Hashable],
        followed: Hashable | None,
    ) -> None:
        """Show a tick, with rings round some trajectories and a star on one."""
        self.is_stale = False
        if self.view is None:
            self.fill(**dict.fromkeys(self.sources))
            self.tell("", NO_POSITIONS, 1)
            return
        frame = map_frame(ds, tick, self.view, herds=herds)
        # From close by, the picture of the tracks would be blocks.
        self._tracks.visible = self.whole is not None and bool(
            3 * self.view.pixel[0] > self.whole.pixel[0]
        )
        # A margin, so that the map is not empty at its edges while it is dragged.
        spare = (self.view.high - self.view.low) / 2
        around = replace(self.view, low=self.view.low - spare, high=self.view.high + spare)
        points = frame.points[around.holds(frame.points[["x", "y"]].to_numpy())]
        starred = frame.points[
            frame.points["trajectory"].isin([] if followed is None else [str(followed)])
        ]
        bridged = points[points["bridged"]]
        self.fill(
            bridged=bridged.assign(diameter=bridged["diameter"] / 2),
            followed=starred,
            trails=frame.trails,
            clusters=frame.clusters[frame.clusters["cluster"].isin(points["cluster"])],
            free=points[points["cluster"] < 0],
            members=points[points["cluster"] >= 0],
            stopped=points[points["trajectory"].isin(_stopped(ds, tick))],
            rings=points[points["trajectory"].isin([*map(str, ringed)])],
            ids=frame.labels.assign(ink=theme.INK, align="center"),
        )
        notes = [frame.note, "Dotted: stopped."] if "moving" in ds else [frame.note]
        notes += ["Hollow: no fix near."] if len(bridged) else []
        if followed is not None and starred.empty:
            notes.insert(0, f"{followed} has no position.")
        self.tell(frame.title, " ".join(notes), 1)

    def cluster_at(self, x: float, y: float) -> int | None:
        """Find the cluster of the nearest member, if one is in reach."""
        members = self.sources["members"].data
        if self.view is None or not len(members["x"]):
            return None
        across, up = self.view.pixel
        apart = np.hypot((members["x"] - x) / across, (members["y"] - y) / up)
        return int(members["cluster"][apart.argmin()]) if apart.min() <= 2 * CLICK_RADIUS else None

    def picture(self, run: Run, tick: int, marked: Sequence[Hashable]) -> Named | None:
        """Give the notebooks' plot of the same, if there are positions."""
        if self.view is None:
            return None
        look = {"highlight": list(marked), "bounds": self.bounds()}
        look = {name: value for name, value in look.items() if value}
        time = literal_time(run.ds.indexes["time"][tick])
        return run.found.then("cluster_map", "clusters.plot.map", time, **look)

    def bounds(self) -> tuple[float, ...] | None:
        """Give the view as `plot.map` takes it."""
        return None if self.view is None else bounds_of(self.view)

    def _filling(self, view: View, least_height: float = 0) -> View:
        """Widen a view to the shape of the frame."""
        ground = (view.high - view.low) * view.ground / self.size
        return self._around(view, max(*ground, least_height / self.size[1]) / view.ground)

    def _around(self, view: View, pixel: Array) -> View:
        middle, half = (view.low + view.high) / 2, pixel * self.size / 2
        width, height = self.size
        return replace(view, low=middle - half, high=middle + half, width=width, height=height)


def _stopped(ds: xr.Dataset, tick: int) -> Array | pd.Index:
    if "moving" not in ds:
        return np.array([], str)
    now = frames_of(between(ds, tick, tick + 1), ["moving"])
    return ds.indexes["trajectory"].take(now.trajectory[now.values["moving"] == 0]).astype(str)
