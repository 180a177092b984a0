"""The table of events, and its filters."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
import panel as pn
import xarray as xr

from clustlife_nb.apps.explorer.downloads import Downloads
from clustlife_nb.apps.explorer.look import WIDE, Text, about, small, unlabelled
from clustlife_nb.apps.explorer.rows import Rows
from clustlife_nb.apps.explorer.state import ROWS, State
from clustlife_nb.apps.explorer.store import Store
from clustlife_nb.core.relations.definitions import DEFINITIONS, RELATIONS
from clustlife_nb.datamodel.settings import by_names
from clustlife_nb.viz.shapes.scales import Clock

_TURNS = {"First": -(10**12), "Prev": -1, "Next": 1, "Last": 10**12}
_LIST = {
    "position": "absolute",
    "bottom": "100%",
    "z-index": "30",
    "max-height": "none",
    "padding": "6px",
    "background": "white",
    "border": "1px solid #888",
}


class EventTable:
    """One page of the events that pass the filters."""

    def __init__(self, store: Store, downloads: Downloads) -> None:
        self.unfold = small(pn.widgets.Toggle(css_classes=["relations"], **WIDE))
        options = {f"{name}: {DEFINITIONS[name].meaning}": name for name in RELATIONS}
        self.relations = pn.widgets.CheckBoxGroup(options=options, styles=_LIST, margin=3)
        self.clusters = unlabelled(
            pn.widgets.TextInput(label="Clusters", placeholder="Clusters", width=80)
        )
        self.censored = about("censored", pn.widgets.Checkbox(label="with censored", margin=(6, 3)))
        self.rows = Rows(
            lambda place: store.change(State.choose_event, place),
            noun="events",
            button_column=1,
            height=23 * (ROWS + 1) + 12,
            margin=(0, 3),
            css_classes=["events"],
            **WIDE,
        )
        self.turners = [small(pn.widgets.Button(label=label)) for label in _TURNS]
        self.count = Text(align="center")
        self.download = downloads.button("Download", "events.csv", lambda state: state.listed)
        self.layout = pn.Column(
            pn.Row(self.unfold, self.relations, self.clusters, self.censored, **WIDE),
            self.rows,
            pn.Row(*self.turners, self.count, self.download, **WIDE),
            margin=(0, 5),
            **WIDE,
        )
        store.watch(self.unfold, State.set, "shows_relations")
        store.watch(self.relations, State.set_filter, "relations")
        store.watch(self.clusters, State.set_filter, "clusters")
        store.watch(self.censored, State.set_filter, "with_censored")
        for button in self.turners:
            store.on_click(button, State.turn, _TURNS[button.label])

    def show(self, state: State, before: State | None) -> None:
        """Show the filters, the page, and which of its events is chosen."""
        some = ", ".join(state.relations[:3]) + (" …" if state.relations[3:] else "")
        self.unfold.param.update(label=f"{some or 'All relations'} ▴", value=state.shows_relations)
        self.relations.param.update(value=list(state.relations), visible=state.shows_relations)
        self.clusters.value, self.censored.value = state.clusters, state.with_censored
        if state.differs(before, "listed", "page"):
            events = state.listed.value.iloc[ROWS * state.page :][:ROWS]
            meanings = [DEFINITIONS[name].meaning for name in events["relation"]]
            self.rows.show(_readable(state.run.ds, events), meanings)
            self.count.say(f"Page {state.page + 1:,} of {state.last_page + 1:,}")
        self.rows.chosen = -1 if state.row is None else state.row


def shared_values(ds: xr.Dataset, events: pd.DataFrame) -> dict[str, pd.Series]:
    """Give, as text, the values of `by` that the members of each event's cluster share."""
    return {
        name: events.get(f"kept_{name}", events[name]).map(
            lambda value: f"{value:.12g}" if isinstance(value, float) else str(value)
        )
        for name in by_names(ds)
    }


def _readable(ds: xr.Dataset, events: pd.DataFrame) -> pd.DataFrame:
    relations = events["relation"].astype(str)
    clock = Clock(ds)
    first, last, *times = clock.texts(np.append(ds["time"].values[[0, -1]], events["time"]))
    date = 11 if clock.has_dates and first[:11] == last[:11] and len(first) > 11 else 0
    columns = {
        "time": [time[date:] for time in times],  # The map's title has the zone and a single date.
        "relation": relations.mask(events["censored"], relations + " (censored)"),
        "cluster": events["cluster"].astype(str),
        "others": events["others"].map(_first_few),
        "members": events["members"].map(_first_few),
    }
    columns |= {k: v for k, v in shared_values(ds, events).items() if k not in columns}
    if "moving" in events:
        columns["state"] = events["moving"].map({0: "stopped", 1: "moving"}).fillna("")
    return pd.DataFrame(columns, events.index, dtype=object)


def _first_few(ids: tuple[Hashable, ...]) -> str:
    return ", ".join(map(str, ids)) if len(ids) < 4 else f"{ids[0]} and {len(ids) - 1:,} more"
