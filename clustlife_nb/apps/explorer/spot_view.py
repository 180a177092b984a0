"""The chosen row of a finding: on the map, with its evidence underneath."""

from html import escape

import panel as pn

from clustlife_nb.apps.explorer.code import Named, lines_of
from clustlife_nb.apps.explorer.look import FILL, WIDE, Text, plot_pane, share, small
from clustlife_nb.apps.explorer.map_view import MapView
from clustlife_nb.apps.explorer.spots import Spot
from clustlife_nb.apps.explorer.state import State
from clustlife_nb.apps.explorer.store import Store


class SpotView:
    """Takes the place of the finding's picture while a row is chosen."""

    def __init__(self, store: Store) -> None:
        self.map, self.words = MapView("row map"), Text(css_classes=["evidence"])
        self.back = small(pn.widgets.Button(label="Close"))
        self.beside, self.below = pn.Column(margin=0), pn.Column(margin=0, **WIDE)
        scrolls = {"max-height": "200px", "overflow-y": "auto"}
        words = pn.Row(self.back, self.words, self.beside, styles=scrolls, margin=0, **WIDE)
        self.layout = pn.Column(self.map.layout, words, self.below, styles=share(1), **FILL)
        self._opened: object = None  # The data that the map has taken in.
        self._aimed: object = None
        self._finding: object = None
        self._shown: Spot | str | None = None
        store.on_click(self.back, State.pick, None)
        self.map.listen(store, lambda state, x, y: state)

    def show(self, state: State) -> None:
        """Show the spot. Until the next is found, the last one stays."""
        spot = state.spot
        if state.row_on_map is None or state.on_show is not self._finding:
            self._shown, self._finding = None, state.on_show
        if spot is not None and spot is not self._shown:
            self._shown, self._aimed = spot, None
            self._fill(Spot(escape(spot), None, None) if isinstance(spot, str) else spot)
        self.layout.visible = self._shown is not None
        self.back.visible = bool(state.on_show and state.on_show.picture)
        if isinstance(spot, Spot) and spot.tick is not None:
            self._aim(state, spot, spot.tick)

    def _aim(self, state: State, spot: Spot, tick: int) -> None:
        ds = state.run.ds
        if self._opened is not state.run.data:
            self._opened = state.run.data
            self.map.open(ds)
        # Also when the frame changes, since the words under it take their room afterwards.
        if self._aimed != (state.row_on_map, self.map.size):
            self._aimed = state.row_on_map, self.map.size
            self.map.close_in(ds, tick, None, spot.ringed)
            self.map.is_stale = True
        if self.map.is_stale:
            self.map.draw(ds, tick, state.run.herds, spot.ringed, None)

    def _fill(self, spot: Spot) -> None:
        self.words.say(spot.html)
        self.map.layout.visible = spot.tick is not None
        plots = [] if spot.preview is None else [spot.preview]
        is_wide = any(plot.opts.get(backend="bokeh").kwargs.get("responsive") for plot in plots)
        is_beside = spot.tick is not None and not is_wide
        self.beside[:] = [plot_pane(plot) for plot in plots if is_beside]
        self.below[:] = [
            plot_pane(plot, **WIDE if is_wide else {}) for plot in plots if not is_beside
        ]

    def picture(self, state: State) -> Named | None:
        """Give the notebooks' plots of what is on show, joined as one."""
        if not isinstance(spot := state.spot, Spot):
            return None
        on_map = None if spot.tick is None else self.map.picture(state.run, spot.tick, spot.ringed)
        if not (on_map and (evidence := spot.evidence)):
            return on_map or spot.evidence
        lines = *lines_of([on_map, evidence]), f"chosen_row = {on_map} + {evidence}"
        return Named("chosen_row", lines, lambda: on_map.value + evidence.value)
