"""The map, the diagram, the table and the tabs, and what a click in one does to the others."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import pandas as pd
import panel as pn
import xarray as xr
from bokeh.events import Tap
from param.parameterized import Event

from clustlife_nb.apps.explorer.browser import IdField
from clustlife_nb.apps.explorer.code import call, literal_time
from clustlife_nb.apps.explorer.details import EXPLANATION, LIFE, SUMMARY, Details
from clustlife_nb.apps.explorer.diagrams import Choice
from clustlife_nb.apps.explorer.look import FILL, WIDE, share, small, typed
from clustlife_nb.apps.explorer.map_view import MapView
from clustlife_nb.apps.explorer.table import EventTable
from clustlife_nb.apps.explorer.timeline import ALLUVIAL, STORYLINE, Timeline
from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.datamodel.storage import storage_of
from clustlife_nb.datamodel.time_axis import has_datetimes, tick_of
from clustlife_nb.viz.shapes.herds import find_herds
from clustlife_nb.viz.shapes.storyline_cast import MOST_LINES

Callback = Callable[[Any], None]
_PLAYER = """
input[type=range] { display: none; }
button { min-width: 0 !important; margin: 2px 1px !important; padding: 1px 4px; }
"""


class Place(NamedTuple):
    """Where the user is in some data, whatever its clusters."""

    time: pd.Timestamp | float
    followed: Hashable | None
    diagram: str


class Linked:
    """Views of one tracked Dataset. Every callback goes through `guard`."""

    def __init__(self, guard: Callable[..., Callback]) -> None:
        self.map, self.timeline = MapView(), Timeline()
        self.table, self.details = EventTable(), Details()
        self.player = pn.widgets.Player(
            interval=400,
            show_loop_controls=False,
            visible_buttons=["slower", "previous", "pause", "play", "next", "faster"],
            width=210,
            height=28,
            margin=(0, 5),
            stylesheets=[_PLAYER],
        )
        # In place of the player's own slider, which is first drawn at no value above 100.
        self.slider = pn.widgets.IntSlider(
            show_value=False, tooltips=False, css_classes=["tick"], align="center", **WIDE
        )
        self.slider.jslink(self.player, value="value", bidirectional=True)
        self.whole = small(pn.widgets.Button(label="Zoom out"))
        self.follow = IdField(width=170, margin=3)
        self.followed: Hashable | None = None

        player = pn.Row(self.player, self.slider, **WIDE)
        choices = pn.Row(self.timeline.kind, self.follow, self.whole, margin=(0, 5))
        scrolls = share(1) | {"overflow-y": "auto"}
        details = pn.Column(self.details.tabs, styles=scrolls, css_classes=["details"], **FILL)
        self.layout = pn.Row(
            pn.Column(self.map.layout, player, self.table.layout, styles=share(44), **FILL),
            pn.Column(choices, self.timeline.layout, details, styles=share(56), **FILL),
            visible=False,
            styles={"min-height": "490px"},
            **FILL,
        )

        for widget in self.table.filters:
            widget.param.watch(guard(self._filter), "value")
        for button in self.table.turners:
            button.on_click(guard(self._turn_page))
        self.follow.param.watch(guard(self._follow, "trajectory"), "value")
        self.player.param.watch(guard(self._step), "value")
        self.table.rows.param.watch(guard(self._choose_event), "selection")
        self.details.tabs.param.watch(guard(self._fill_tab), "active")
        self.timeline.kind.param.watch(guard(self._draw_timeline), "value")
        self.whole.on_click(guard(self._zoom_out))
        self.map.listen(*map(guard, (self._tap_map, self._move_map, self._resize_map)))
        self.timeline.listen(
            *map(guard, (self._tap_timeline, self._move_timeline, self._resize_timeline))
        )

    def place(self) -> Place:
        """Say where the user is, to come back to."""
        time = self.ds.indexes["time"][self.player.value]
        return Place(time, self.followed, self.timeline.kind.value)

    def open(self, ds: xr.Dataset, events: pd.DataFrame, place: Place | None) -> None:
        """Get ready for other data, at a place where the user was before, if there is one."""
        times, ids = ds.indexes["time"], ds.indexes["trajectory"]
        if place is None or isinstance(place.time, pd.Timestamp) != has_datetimes(ds):
            # Begin amid the events: the first tick is often all but empty.
            time = events["time"].iloc[len(events) // 2] if len(events) else times[0]
            is_herd = len(ids) <= MOST_LINES and len(times) > 2
            place = Place(time, None, STORYLINE if is_herd else ALLUVIAL)
        self.map.open(ds)
        self.timeline.open(ds)
        self.timeline.kind.value = place.diagram
        self.followed = place.followed if place.followed in ids else None
        text = "" if self.followed is None else str(self.followed)
        self.follow.param.update(options=ids.astype(str).tolist(), value=text)
        tick = int(times.get_indexer(pd.Index([place.time]), method="nearest")[0])
        self.player.direction = 0
        for widget in self.slider, self.player:
            widget.param.update(end=max(len(times) - 1, 1), value=tick, visible=len(times) > 1)

    def show(self, ds: xr.Dataset, events: pd.DataFrame) -> None:
        """Show other clusters of the same data. Their ids are new, so none stays chosen."""
        self.ds, self.events, self.herds = ds, events, find_herds(ds)
        self.cluster: int | None = None
        self.table.cluster.value = ""
        self._filter()

    def send(self) -> None:
        """Bring the browser's plots up to date, after all other changes."""
        self.map.send()
        self.timeline.send()
        pn.io.push_notebook(self.map.pane, self.timeline.pane)

    def _filter(self, _event: object = None) -> None:
        self.table.show(self.ds, self.events, self.followed)
        self.ringed: tuple[Hashable, ...] = ()
        self._draw_tick()
        self._draw_timeline()
        self._fill_tab()

    def _turn_page(self, click: Event) -> None:
        self.table.turn(click.obj.label)
        self._choose(None)

    def _follow(self, _event: object = None) -> None:
        self.followed = None
        try:
            if text := self.follow.value.strip():
                self.followed = _id_typed(self.ds, text)
                self.follow.value = str(self.followed)
                self.map.close_in(self.ds, self.player.value, None, [self.followed])
        finally:
            self._filter()

    def _step(self, _event: object) -> None:
        if self.followed is not None:
            self.map.keep_in_sight(self.ds, self.player.value, self.followed)
        self._draw_tick()

    def _draw_tick(self) -> None:
        self.map.draw(self.ds, self.player.value, self.herds, self.ringed, self.followed)
        self.timeline.point_at(self.player.value)

    def _draw_timeline(self, _event: object = None) -> None:
        self.timeline.draw(
            self.ds, self.table.events, self.herds, Choice(self.cluster, self.followed)
        )

    def _fill_tab(self, _event: object = None) -> None:
        """Only the tab on show is kept up to date."""
        tab = self.details.tabs.active
        if tab == EXPLANATION:
            self.details.explain(self.ds, self.table.chosen())
        elif tab == LIFE:
            self.details.name_members(self.ds, self.cluster, self.player.value)
            self.details.show_life(self.ds, self.events, self.cluster)
        elif tab == SUMMARY:
            self.details.summarise(self.ds, self.events)

    def _choose_event(self, _event: object = None) -> None:
        event = self.table.chosen()
        if event is None:
            self._choose(None)
            return
        self.player.direction = 0
        self.player.value = self.slider.value = tick_of(self.ds, event["time"])
        self.map.close_in(self.ds, self.player.value, event["cluster"], event["members"])
        self.details.tabs.active = EXPLANATION
        self._choose(int(event["cluster"]), event["members"])

    def _choose_cluster(self, cluster: int | None) -> None:
        self.table.rows.selection = []
        if cluster is not None:
            self.details.tabs.active = LIFE
        self._choose(cluster)

    def _choose(self, cluster: int | None, ringed: tuple[Hashable, ...] = ()) -> None:
        self.cluster, self.ringed = cluster, ringed
        self._draw_tick()
        first, stop = self.timeline.ticks
        if not first <= self.player.value < stop:
            self.timeline.zoom_out()
            self._draw_timeline()
        elif not self.timeline.diagram.outline(cluster) and cluster is not None:
            self._draw_timeline()
        self._fill_tab()

    def _tap_map(self, tap: Tap) -> None:
        self._choose_cluster(self.map.cluster_at(tap.x, tap.y))

    def _tap_timeline(self, tap: Tap) -> None:
        tick, (cluster, trajectory, mark) = self.timeline.under(tap.x, tap.y)
        if mark is not None:
            self.table.choose(mark)
            self._choose_event()
        elif trajectory is not None:
            self.follow.value = "" if trajectory == self.followed else str(trajectory)
            self._follow()
        else:
            self.player.value = self.slider.value = tick
            self.table.turn_to(self.ds["time"].values[tick])
            if cluster is not None:
                self.map.close_in(self.ds, tick, cluster)
            elif self.followed is not None:
                self.map.keep_in_sight(self.ds, tick, self.followed)
            self._choose_cluster(cluster)

    def _move_map(self, corners: Array) -> None:
        self.map.follow(corners)
        self._draw_tick()

    def _move_timeline(self, corners: Array) -> None:
        self.timeline.follow(corners)
        self._draw_timeline()

    def _resize_map(self, size: tuple[int, int]) -> None:
        if self.map.fit(size) and self.layout.visible:
            self._draw_tick()

    def _resize_timeline(self, size: tuple[int, int]) -> None:
        if self.timeline.fit(size) and self.layout.visible:
            self._draw_timeline()

    def _zoom_out(self, _event: object) -> None:
        self.map.look(self.map.whole)
        self._draw_tick()
        self.timeline.zoom_out()
        self._draw_timeline()

    def code(self) -> list[str]:
        """Lines that make the table and the plots on show from `found`."""
        lines = ["events = found.clusters.relate()", *self.table.code]
        if (event := self.table.chosen()) is not None:
            explain = call("found.clusters.explain", literal_time(event["time"]), self.cluster)
            lines.append(f"print({explain})")
        plots = {}
        if axes_of(self.ds):
            time = literal_time(self.ds.indexes["time"][self.player.value])
            marked = [*self.ringed, *([] if self.followed is None else [self.followed])]
            look = {"highlight": marked, "bounds": self.map.bounds()}
            look = {name: value for name, value in look.items() if value}
            plots["map_plot"] = call("found.clusters.plot.map", time, **look)
        part, shown = "found", "events"
        if self.timeline.ticks != (0, self.ds.sizes["time"]) and storage_of(self.ds).is_grid:
            lines.append(f"part = found.isel(time=slice{self.timeline.ticks})")
            part, shown = "part", "events[events['time'].isin(part['time'].values[1:])]"
        plots[self.timeline.kind.value.lower()] = (
            f"{part}.clusters.plot.{self.timeline.diagram.code(shown)}"
        )
        if self.cluster is not None:
            plots["life"] = call("found.clusters.plot.life", self.cluster)
        lines += [f"{name} = {plot}" for name, plot in plots.items()]
        return [*lines, " + ".join(plots)]


def _id_typed(ds: xr.Dataset, text: str) -> Hashable:
    """Find the id that was meant, also if it was typed in other case or without its zeros."""
    ids: list[Hashable] = ds.indexes["trajectory"].tolist()
    for plain in str.strip, lambda text: typed(text.casefold()):
        if len(found := [id for id in ids if plain(str(id)) == plain(text)]) == 1:
            return found[0]
    raise ValueError(
        f"There is no trajectory {text!r}. Pick one from the list, such as {ids[0]}, or clear "
        "the field."
    )
