"""The view of events: the map, the diagram, the table and the tabs."""

import panel as pn

from clustlife_nb.apps.explorer.browser import IdField
from clustlife_nb.apps.explorer.code import Named, call, lines_of, literal_time
from clustlife_nb.apps.explorer.details import Details
from clustlife_nb.apps.explorer.diagrams import Choice
from clustlife_nb.apps.explorer.downloads import Downloads
from clustlife_nb.apps.explorer.look import FILL, WIDE, share, small
from clustlife_nb.apps.explorer.map_view import MapView
from clustlife_nb.apps.explorer.player import Player
from clustlife_nb.apps.explorer.state import ALLUVIAL, PYTHON, STORYLINE, State
from clustlife_nb.apps.explorer.store import Store
from clustlife_nb.apps.explorer.table import EventTable
from clustlife_nb.apps.explorer.timeline import Timeline


class EventsView:
    """Draws what differs from the state before. Only where the plots look is their own affair."""

    def __init__(self, store: Store, downloads: Downloads) -> None:
        self.map, self.timeline = MapView(), Timeline()
        self.table = EventTable(store, downloads)
        self.details = Details(store, downloads, self.pictures)
        self.player = Player(
            lambda tick: store.change(State.set, "tick", tick, is_unasked=True),
            margin=(2, 8),
            css_classes=["tick"],
            **WIDE,
        )
        self.kind = small(pn.widgets.RadioButtonGroup(options=[ALLUVIAL, STORYLINE], width=150))
        self.follow = IdField(width=170, margin=3)
        self.closer = small(pn.widgets.Button(label="Zoom in"))
        self.whole = small(pn.widgets.Button(label="Zoom out"))
        choices = pn.Row(self.kind, self.follow, self.closer, self.whole, margin=(0, 5))
        self.layout = pn.Row(
            pn.Column(self.map.layout, self.player, self.table.layout, styles=share(46), **FILL),
            pn.Column(choices, self.timeline.layout, self.details.layout, styles=share(54), **FILL),
            styles={"min-height": "440px"},
            **FILL,
        )
        store.watch(self.kind, State.set, "diagram")
        store.watch(self.follow, State.set_filter, "follow")
        store.on_click(self.closer, self._zoom_in)
        store.on_click(self.whole, self._zoom_out)
        self.map.listen(store, self._tap_map)
        self.timeline.listen(store, self._tap_timeline)

    def show(self, state: State, before: State | None) -> None:
        """Bring every part up to date."""
        run, ds, event = state.run, state.run.ds, state.event
        if is_new := before is None or run.data is not before.run.data:
            before = None
            self.map.open(ds)
            self.timeline.open(ds)
            self.follow.options = ds.indexes["trajectory"].astype(str).tolist()
        self.player.show(state.tick, ds.sizes["time"] - 1, is_new)
        self.kind.value, self.follow.value = state.diagram, state.follow
        self.table.show(state, before)

        self._aim(state, before)
        if self.map.is_stale or state.differs(before, "run", "tick", "row", "followed"):
            ringed = () if event is None else event["members"]
            self.map.draw(ds, state.tick, run.herds, ringed, state.followed)
        is_stale = self.timeline.is_stale or state.differs(before, "listed", "diagram")
        if not is_stale and state.differs(before, "cluster"):
            is_shown = self.timeline.diagram.outline(state.cluster)
            is_stale = not is_shown and state.cluster is not None
        if is_stale:
            choice = Choice(state.cluster, state.followed)
            self.timeline.draw(state.diagram, ds, state.listed.value, run.herds, choice)
        self.timeline.point_at(state.tick)

        self.details.show(state, before)
        if state.tab == PYTHON:
            self.details.python.code.value = self.code(state)

    def send(self) -> None:
        """Bring the browser's plots up to date, after all other changes."""
        self.map.send()
        self.timeline.send()
        pn.io.push_notebook(self.map.pane, self.timeline.pane)

    def pictures(self, state: State) -> dict[str, Named]:
        """Give the notebooks' plots of what is on show."""
        found, ds, event = state.run.found, state.run.ds, state.event
        marked = [] if event is None else [*event["members"]]
        marked += [] if state.followed is None else [state.followed]
        on_map = self.map.picture(state.run, state.tick, marked)
        pictures = {"map": on_map} if on_map else {}
        part, events = found, state.listed
        if self.timeline.ticks != (0, ds.sizes["time"]):
            part = found.then("part", "isel", time=slice(*self.timeline.ticks))
            first, last = map(literal_time, part.value.indexes["time"][[1, -1]])
            events = events.then("in_view", "query", f"{first!r} <= time <= {last!r}")
        pictures["diagram"] = self.timeline.diagram.plot(part, events)
        if state.row is not None:
            pictures["event"] = found.then("event", "clusters.plot.event", state.row)
        if state.cluster is not None:
            pictures["life"] = found.then("life", "clusters.plot.life", state.cluster)
        return pictures

    def code(self, state: State) -> str:
        """Write the Python that makes the table, the working and the plots on show."""
        pictures = self.pictures(state).values()
        lines = lines_of([state.listed, *pictures])
        if (event := state.event) is not None:
            explain = call("found.clusters.explain", literal_time(event["time"]), state.cluster)
            lines.append(f"print({explain})")
        return "\n".join([*lines, " + ".join(picture.name for picture in pictures)])

    def _aim(self, state: State, before: State | None) -> None:
        """Move the plots to what was newly chosen, and keep up with whoever is followed."""
        ds, tick, event = state.run.ds, state.tick, state.event
        has_moved = state.differs(before, "tick")
        if event is not None and state.differs(before, "row"):
            self.map.close_in(ds, tick, state.cluster, event["members"])
        elif state.cluster is not None and has_moved and state.differs(before, "cluster"):
            self.map.close_in(ds, tick, state.cluster)
        elif state.followed is not None and state.differs(before, "followed"):
            self.map.close_in(ds, tick, None, [state.followed])
        elif state.followed is not None and has_moved:
            self.map.keep_in_sight(ds, tick, state.followed)
        first, stop = self.timeline.ticks
        if state.differs(before, "row", "cluster") and not first <= tick < stop:
            self.timeline.zoom_out()

    def _tap_map(self, state: State, x: float, y: float) -> State:
        return state.choose_cluster(self.map.cluster_at(x, y))

    def _tap_timeline(self, state: State, x: float, y: float) -> State:
        tick, (cluster, trajectory, mark) = self.timeline.under(x, y)
        if mark is not None:
            keys = ["time", "relation", "cluster", "censored"]
            is_like = (state.listed.value[keys] == mark[keys]).all(axis=1)
            return state.choose_event(int(is_like.idxmax()))
        if trajectory is not None:
            return state.set_filter(
                "follow", "" if trajectory == state.followed else str(trajectory)
            )
        return state.go_to(tick).choose_cluster(cluster)

    def _zoom_in(self, state: State) -> State:
        self.timeline.zoom_in(state.tick)
        return state

    def _zoom_out(self, state: State) -> State:
        self.map.look(self.map.whole)
        self.timeline.zoom_out()
        return state
