"""The map, the diagram, the table and the tabs, and what a click in one does to the others."""

from collections.abc import Callable, Hashable
from typing import Any

import pandas as pd
import panel as pn
import xarray as xr
from bokeh.events import Tap

from clustlife_nb.apps.explorer.code import call, literal_time
from clustlife_nb.apps.explorer.details import EXPLANATION, LIFE, SUMMARY, Details
from clustlife_nb.apps.explorer.map_view import MapView
from clustlife_nb.apps.explorer.table import EventTable
from clustlife_nb.apps.explorer.timeline import Timeline
from clustlife_nb.core.kernel import Array
from clustlife_nb.dataset.schema import axes_of
from clustlife_nb.dataset.storage import storage_of
from clustlife_nb.dataset.time_axis import tick_of

Callback = Callable[[Any], None]
_HINT = "Click a cluster or a mark. Ctrl + scroll zooms a plot, and dragging moves it."


class Linked:
    """Views of one tracked Dataset. Every callback goes through `guard`."""

    def __init__(self, guard: Callable[[Callback], Callback]) -> None:
        self.map, self.timeline = MapView(), Timeline()
        self.table, self.details = EventTable(), Details()
        self.player = pn.widgets.Player(
            interval=400,
            show_loop_controls=False,
            visible_buttons=["slower", "previous", "pause", "play", "next", "faster"],
            width=440,
            height=36,
            margin=(0, 0, 0, 65),
            stylesheets=["input[type=range] { display: none; }"],
        )
        # In place of the player's own slider, which is first drawn at no value above 100.
        self.slider = pn.widgets.IntSlider(
            show_value=False, tooltips=False, css_classes=["tick"], width=430, margin=(0, 0, 4, 70)
        )
        self.slider.jslink(self.player, value="value", bidirectional=True)
        self.whole = pn.widgets.Button(label="Zoom out")

        wide = {"sizing_mode": "stretch_width"}
        self.panes = pn.pane.Bokeh(self.map.figure), pn.pane.Bokeh(self.timeline.figure, **wide)
        below = pn.Row(self.whole, pn.pane.HTML(_HINT, align="center", **wide), **wide)
        # A right half moves below the left one where the window is too narrow for both.
        right = {"styles": {"flex": "1 1 420px", "min-width": "0"}}
        self.layout = pn.Column(
            pn.FlexBox(
                pn.Column(self.panes[0], self.slider, self.player),
                pn.Column(self.panes[1], below, **right),
            ),
            pn.FlexBox(self.table.layout, pn.Column(self.details.tabs, **right)),
            **wide,
        )

        for widget in self.table.filters:
            widget.param.watch(guard(self._filter), "value")
        self.player.param.watch(guard(self._draw_tick), "value")
        self.table.rows.param.watch(guard(self._choose_event), "selection")
        self.details.tabs.param.watch(guard(self._fill_tab), "active")
        self.whole.on_click(guard(self._zoom_out))
        self.map.listen(guard(self._tap_map), guard(self._move_map))
        self.timeline.listen(guard(self._tap_timeline), guard(self._move_timeline))
        resized = guard(self._resize_timeline)
        self.timeline.figure.on_change("inner_width", lambda attr, old, new: resized(new))

    def open(self, ds: xr.Dataset, events: pd.DataFrame) -> None:
        """Get ready for other data."""
        self.map.open(ds)
        self.timeline.open(ds)
        self.table.cluster.value = self.table.member.value = ""
        last = ds.sizes["time"] - 1
        # Begin amid the events: the first tick is often all but empty.
        tick = tick_of(ds, events["time"].iloc[len(events) // 2]) if len(events) else 0
        for widget in self.slider, self.player:
            widget.param.update(end=max(last, 1), value=tick, visible=last > 0)

    def show(self, ds: xr.Dataset, events: pd.DataFrame) -> None:
        """Show other clusters of the same data. Their ids are new, so nothing stays chosen."""
        self.ds, self.events = ds, events
        self.cluster: int | None = None
        self.ringed: tuple[Hashable, ...] = ()
        self._filter()

    def send(self) -> None:
        """Bring the browser's plots up to date, after all other changes."""
        self.map.send()
        self.timeline.send()
        pn.io.push_notebook(*self.panes)

    def _filter(self, _event: object = None) -> None:
        self.table.show(self.ds, self.events)
        self.ringed = ()
        self._draw_tick()
        self._draw_timeline()
        self._fill_tab()

    def _draw_tick(self, _event: object = None) -> None:
        self.map.draw(self.ds, self.player.value, self.ringed)
        self.timeline.point_at(self.player.value)

    def _draw_timeline(self) -> None:
        self.timeline.draw(self.ds, self.table.events, self.cluster)

    def _fill_tab(self, _event: object = None) -> None:
        """Only the tab on show is kept up to date."""
        tab = self.details.tabs.active
        if tab == EXPLANATION:
            self.details.explain(self.ds, self.table.chosen())
        elif tab == LIFE:
            self.details.show_life(self.ds, self.events, self.cluster)
        elif tab == SUMMARY:
            self.details.summarise(self.ds, self.events)

    def _choose_event(self, _event: object = None) -> None:
        event = self.table.chosen()
        if event is None:
            self._choose(None)
            return
        self.player.param.update(direction=0, value=tick_of(self.ds, event["time"]))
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
            self.timeline.open(self.ds)
            self._draw_timeline()
        elif not self.timeline.outline(cluster) and cluster is not None:
            self._draw_timeline()
        self._fill_tab()

    def _tap_map(self, tap: Tap) -> None:
        self._choose_cluster(self.map.cluster_at(tap.x, tap.y))

    def _tap_timeline(self, tap: Tap) -> None:
        tick, cluster, mark = self.timeline.under(tap.x, tap.y)
        if mark is not None:
            self.table.choose(mark)
            self._choose_event()
            return
        self.player.value = tick
        self.table.turn_to(self.ds["time"].values[tick])
        if cluster is not None:
            self.map.close_in(self.ds, tick, cluster)
        self._choose_cluster(cluster)

    def _move_map(self, corners: Array) -> None:
        self.map.follow(corners)
        self._draw_tick()

    def _move_timeline(self, corners: Array) -> None:
        self.timeline.follow(corners)
        self._draw_timeline()

    def _resize_timeline(self, width: int) -> None:
        if self.timeline.fit(width) and self.layout.visible:
            self._draw_timeline()

    def _zoom_out(self, _event: object) -> None:
        self.map.look(self.map.whole)
        self._draw_tick()
        self.timeline.open(self.ds)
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
            look = {"highlight": list(self.ringed), "bounds": self.map.bounds()}
            look = {name: value for name, value in look.items() if value}
            plots["map_plot"] = call("found.clusters.plot.map", time, **look)
        part, marked = "found", "events"
        if self.timeline.ticks != (0, self.ds.sizes["time"]) and storage_of(self.ds).is_grid:
            lines.append(f"part = found.isel(time=slice{self.timeline.ticks})")
            part, marked = "part", "events[events['time'].isin(part['time'].values[1:])]"
        ids = f"{self.timeline.ids}, " if self.timeline.ids else ""
        plots["alluvial"] = f"{part}.clusters.plot.alluvial({ids}events={marked})"
        if self.cluster is not None:
            plots["life"] = call("found.clusters.plot.life", self.cluster)
        lines += [f"{name} = {plot}" for name, plot in plots.items()]
        return [*lines, " + ".join(plots)]
