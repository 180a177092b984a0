"""The two diagrams that the timeline can show. Each fills its own layers from the plots' shapes."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from bokeh.models import ColumnDataSource, FixedTicker, Legend, LegendItem

from clustlife_nb.apps.explorer.canvas import CLICK_RADIUS, Canvas, span
from clustlife_nb.apps.explorer.code import Named
from clustlife_nb.apps.explorer.run import clusters_at
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.definitions import RELATIONS
from clustlife_nb.society.stays import places_of
from clustlife_nb.viz import theme
from clustlife_nb.viz.shapes.alluvial import SINGLES, Alluvial, alluvial_shapes
from clustlife_nb.viz.shapes.herds import Herds
from clustlife_nb.viz.shapes.labels import LINE_HEIGHT
from clustlife_nb.viz.shapes.scales import Clock, round_below
from clustlife_nb.viz.shapes.storyline import HALO_COLOUR, TITLE, storyline_shapes
from clustlife_nb.viz.shapes.storyline_lines import MOST_LINES, choose_lines


class Choice(NamedTuple):
    """What the user has picked out, or what lies under a click."""

    cluster: int | None = None
    trajectory: Hashable | None = None
    mark: pd.Series | None = None


def _placed(shapes: pd.DataFrame, convert: Callable[[Array], Array]) -> pd.DataFrame:
    """Give a table's columns of times as Bokeh counts them."""
    names = shapes.columns.intersection(["x", "x0", "x1", "start", "end"])
    placed = shapes.assign(**{name: convert(shapes[name].to_numpy()) for name in names})
    return placed.assign(xs=shapes["xs"].map(convert)) if "xs" in shapes else placed


class Bands:
    """The alluvial diagram."""

    def __init__(self, canvas: Canvas) -> None:
        self._canvas, plot, layer = canvas, canvas.figure, canvas.layer
        plot.patches(
            *canvas.paths, color="colour", alpha=0.45, source=layer("ribbons", "xs ys colour")
        )
        pauses = layer("pauses", "x0 x1 y")
        plot.segment("x0", "y", "x1", "y", color=theme.NOISE_COLOUR, source=pauses)
        bands = layer("bands", "xs ys colour cluster max_members")
        canvas.tooltip(
            plot.patches(*canvas.paths, color="colour", source=bands), "cluster", "max_members"
        )
        plot.segment("x", "y0", "x", "y1", color="white", source=layer("seams", "x y0 y1"))
        edge = {"fill_color": None, "line_color": theme.INK, "line_width": 2}
        plot.patches(*canvas.paths, **edge, source=layer("chosen", "xs ys"))
        canvas.labels("ids")
        style = {"marker": "marker", "size": "wide", "fill_color": "fill", "line_color": "edge"}
        marks = layer("marks", "x y marker wide fill edge relation cluster n_members censored")
        told = "relation", "cluster", "n_members", "censored"
        canvas.tooltip(plot.scatter("x", "y", **style, source=marks), *told)
        # Marks that are nowhere, for the legend alone, which would throw if they lost rows.
        nowhere = pd.DataFrame({"relation": RELATIONS, "x": np.nan, "y": 0, "censored": False})
        key = plot.scatter(
            "x", "y", **style, source=ColumnDataSource(_styled(nowhere).to_dict("list"))
        )
        self._key = {
            relation: LegendItem(label=relation, renderers=[key], index=k)
            for k, relation in enumerate(RELATIONS)
        }
        legend = Legend(items=[*self._key.values()])
        legend.update(label_text_font_size="10px", border_line_color=None, padding=0, spacing=0)
        legend.update(location="top", margin=2, label_standoff=0, label_height=14, glyph_height=14)
        plot.add_layout(legend, "right")
        # It is made once, since for any new model Bokeh goes through the whole page.
        plot.yaxis.ticker = self._bar = FixedTicker()
        self.shapes: Alluvial | None = None

    def draw(
        self, ds: xr.Dataset, events: pd.DataFrame, herds: Herds, choice: Choice, view: float | None
    ) -> Array | None:
        """Draw the largest clusters and the chosen one, in a view so many steps long, if it is set.

        Return the ends of the time axis in steps, unless the view is to stay.
        """
        canvas, times, chosen = self._canvas, ds["time"].values, choice.cluster
        events = events[(times[0] < events["time"]) & (events["time"] <= times[-1])]
        there = [chosen] if chosen is not None and (ds["cluster"] == chosen).any() else []
        width, height = canvas.size
        lay_out = partial(
            alluvial_shapes, ds, include=there, events=events, herds=herds, height=height
        )
        shapes = lay_out(width=width)
        if shapes and view and (share := np.ptp(shapes.steps) / view) < 0.8:
            shapes = lay_out(width=max(int(share * width), 1))
        self.shapes = shapes
        canvas.figure.yaxis.visible = shapes is not None
        # The default would leave out a small chosen cluster, so the Python must name them all.
        self._ids = shapes.bands["cluster"].tolist() if there and shapes and shapes.note else []
        title = "Clusters and the flows between them"
        if shapes is None:
            canvas.tell(
                title, "There are no clusters. Try a larger eps or a smaller min_cluster.", 2
            )
            return None
        placed = partial(_placed, convert=Clock(ds).numbers)
        self._bands, self._marks = placed(shapes.bands), placed(shapes.marks)
        canvas.fill(
            ribbons=placed(shapes.ribbons),
            bands=self._bands,
            ids=placed(shapes.labels).assign(align="center"),
            seams=placed(shapes.seams),
            pauses=placed(shapes.pauses),
            marks=_styled(self._marks),
        )
        span(canvas.figure.y_range, *shapes.ylim)
        # Heights mean nothing, but thicknesses do: the axis is cut down to a scale bar.
        bar = int(round_below(max(np.ptp(shapes.ylim) / 4, 1)))
        ends = (np.mean(shapes.ylim) + np.array([-bar, bar]) / 2).tolist()
        labels = {ends[0]: "0", ends[1]: str(bar)}
        canvas.figure.yaxis[0].update(bounds=tuple(ends), major_label_overrides=labels)
        self._bar.ticks = ends
        hollow = " Hollow marks are censored." if self._marks["censored"].any() else ""
        seams = " A white stroke is a herd's new id." if len(shapes.seams) else ""
        canvas.tell(title, (shapes.note + hollow + seams).strip(), 2)
        return None if view else np.array(shapes.steps)

    def show_key(self, is_on_show: bool) -> None:
        """List the relations that have marks, if this is the diagram on show."""
        marked = set(self._marks["relation"]) if is_on_show and self.shapes else ()
        for relation, item in self._key.items():
            item.visible = relation in marked

    def outline(self, cluster: int | None) -> bool:
        """Draw an edge round a cluster's band, and say whether it has one."""
        if self.shapes is None:
            return False
        band = self._bands[self._bands["cluster"] == cluster]
        self._canvas.fill(chosen=band)
        return bool(len(band))

    def under(self, x: float, y: float, now: float, tick: int) -> Choice:
        """Find the mark at a point, or else the cluster at that height at the time `now`."""
        if self.shapes is None:
            return Choice()
        bands, marks, (across, up) = self._bands, self._marks, self._canvas.pixel()
        apart = np.hypot((marks["x"].to_numpy() - x) / across, (marks["y"].to_numpy() - y) / up)
        if len(marks) and apart.min() <= CLICK_RADIUS:
            return Choice(mark=marks.iloc[apart.argmin()])
        off = abs(bands["y"] - y) - bands["max_members"] / 2
        off = off[(bands["start"] <= now) & (now <= bands["end"]) & (off < 3 * up)]
        return Choice(int(bands["cluster"][off.idxmin()]) if len(off) else None)

    def plot(self, found: Named, events: Named) -> Named:
        """Give the notebooks' plot of the same."""
        ids = [self._ids] if self._ids else []
        return found.then("alluvial", "clusters.plot.alluvial", *ids, events=events)


class Lines:
    """The storyline."""

    def __init__(self, canvas: Canvas) -> None:
        self._canvas, plot, layer = canvas, canvas.figure, canvas.layer
        plot.patches(*canvas.paths, color=HALO_COLOUR, source=layer("halos", "xs ys"))
        plot.multi_line(*canvas.paths, color="#FFE89A", line_width=9, source=layer("glow", "xs ys"))
        told = "trajectory", "cluster", "from", "to"
        look = {"color": "colour", "line_width": "thickness", "hover_line_color": theme.INK}
        for name, dash in ("lines", "solid"), ("dotted", "dotted"):
            source = layer(name, f"xs ys colour thickness {' '.join(told)}")
            canvas.tooltip(
                plot.multi_line(*canvas.paths, **look, line_dash=dash, source=source), *told
            )
        canvas.labels("names", text_font_size="10px")

    def draw(
        self, ds: xr.Dataset, events: pd.DataFrame, herds: Herds, choice: Choice, view: float | None
    ) -> Array | None:
        """Draw everyone, or of too many those round the choice. Return the time axis's ends."""
        canvas, self._clock = self._canvas, Clock(ds)
        self._highlight = [] if choice.trajectory is None else [choice.trajectory]
        is_there = choice.cluster is not None and bool((ds["cluster"] == choice.cluster).any())
        self._is_of_one = not self._highlight and ds.sizes["trajectory"] > MOST_LINES
        self._ds, self._subject = ds, choice.cluster if is_there and self._is_of_one else None
        selection = choose_lines(ds, None, self._subject, self._highlight)
        self._ids = ds.indexes["trajectory"][selection.places].tolist()
        self._is_everyone = not selection.note
        self.shapes = shapes = storyline_shapes(
            ds,
            selection.places,
            *canvas.size,
            highlighted=places_of(ds, self._highlight),
        )
        placed = partial(_placed, convert=self._along)
        self._lines, names = placed(shapes.lines), placed(shapes.names)
        if len(selection.places) * (LINE_HEIGHT - 3) > canvas.size[1]:  # Hover names the others.
            rank = names.groupby("align")["y"].rank()
            is_followed = names["text"].isin([*map(str, self._highlight)])
            names = names[(rank % 2 == 1) | is_followed]
        canvas.fill(
            halos=placed(shapes.halos),
            lines=self._lines.query("not dotted"),
            dotted=self._lines.query("dotted"),
            names=names,
        )
        canvas.figure.yaxis.visible = False
        span(canvas.figure.y_range, *shapes.ylim)
        canvas.tell(TITLE, f"{selection.note} {shapes.note}".strip(), 2)
        return np.array(shapes.xlim)

    def outline(self, cluster: int | None) -> bool:
        """Light up a cluster's lines, and say whether the layout can stay for it."""
        self._canvas.fill(glow=self._lines[self._lines["cluster"] == str(cluster)])
        return not self._is_of_one or cluster == self._subject

    def under(self, x: float, y: float, now: float, tick: int) -> Choice:
        """Find a line's cluster at a tick; on a name or a lone line, its trajectory."""
        moments = self.shapes.moments
        starts = self._along(moments.edges - 0.5)
        moment, is_name = starts.searchsorted(now) - 1, not starts[0] <= x <= starts[-1]
        heights = moments.y[moment]
        if is_name:
            heights = np.split(self.shapes.names["y"].to_numpy(), 2)[int(x > now)]
        off, up = abs(heights - y), self._canvas.pixel()[1]
        # Lines may lie closer than a hand can aim. Then the one that stands out was meant.
        off[[id in self._highlight for id in self._ids]] -= 0 if is_name else 2 * up
        if off.min() > max(CLICK_RADIUS * up, 0.5):
            return Choice()
        line = off.argmin()
        who = self._ids[line]
        # Where much happens, one tick is drawn for many, so its cluster may be long gone.
        if not is_name and (own := clusters_at(self._ds, tick).get(who, -1)) >= 0:
            return Choice(int(own))
        is_lone = moments.cluster[moment, line] < 0 and who not in self._highlight
        return Choice(trajectory=who if is_name or is_lone else None)

    def plot(self, found: Named, events: Named) -> Named:
        """Give the notebooks' plot of the same. Its order and colours follow from `every`."""
        look: dict[str, object] = {"every": self.shapes.moments.every}
        look |= {"highlight": self._highlight} if self._highlight else {}
        ids = [] if self._is_everyone else [self._ids]
        return found.then("storyline", "clusters.plot.storyline", *ids, **look)

    def _along(self, steps: Array) -> Array:
        return self._clock.numbers(self._clock.times(steps))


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
