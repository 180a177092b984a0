"""The table of events, its filters, and its download."""

from collections.abc import Hashable
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import panel as pn
import xarray as xr

from clustlife_nb.apps.explorer.look import WIDE, Text, small, typed
from clustlife_nb.core.relations.definitions import RELATIONS
from clustlife_nb.io.write import write_table
from clustlife_nb.viz.shapes.scales import Clock, time_label

PAGE = 6
_TURNS = {"First": -(10**12), "Prev": -1, "Next": 1, "Last": 10**12}
_COMPACT = """
.tabulator-cell, .tabulator-col-title { font-size: 12px; }
.tabulator-row { cursor: pointer; }
.tabulator .tabulator-row .tabulator-col-resize-handle { display: none; } /* It swallows clicks. */
.tabulator .tabulator-row .tabulator-cell { padding: 3px 4px; }
.tabulator .tabulator-header .tabulator-col .tabulator-col-content { padding: 2px 4px; }
"""


class EventTable:
    """`events` are the rows of `relate` that pass the filters. Only one page of them is drawn."""

    def __init__(self) -> None:
        self.relations = small(
            pn.widgets.MultiChoice(options=list(RELATIONS), placeholder="All relations", **WIDE)
        )
        self.cluster = small(pn.widgets.TextInput(placeholder="Cluster", width=60))
        self.censored = pn.widgets.Checkbox(label="with censored", value=True, margin=(6, 3))
        self.filters = self.relations, self.cluster, self.censored
        self.download = small(
            pn.widgets.FileDownload(callback=self._as_csv, filename="events.csv", label="Download")
        )
        self.rows = pn.widgets.Tabulator(
            pd.DataFrame(),
            selectable=1,
            disabled=True,
            show_index=False,
            sortable=False,
            layout="fit_data_stretch",
            row_height=24,
            height=24 * PAGE + 29,
            margin=(0, 3),
            stylesheets=[_COMPACT],
            configuration={"placeholder": "There are no such events."},
            **WIDE,
        )
        self.turners = [small(pn.widgets.Button(label=label)) for label in _TURNS]
        self.count = Text(align="center")
        self.layout = pn.Column(
            pn.Row(*self.filters, **WIDE),
            self.rows,
            pn.Row(*self.turners, self.count, self.download, **WIDE),
            margin=(0, 5),
            **WIDE,
        )
        self.events, self.page = pd.DataFrame(), 0

    def show(self, ds: xr.Dataset, events: pd.DataFrame, member: Hashable | None) -> None:
        """Filter the events, also by a member, and show their first page."""
        self.code = []
        if relations := list(self.relations.value):
            events = events[events["relation"].isin(relations)]
            self.code.append(f"events = events[events['relation'].isin({relations!r})]")
        if self.cluster.value.strip():
            cluster = typed(self.cluster.value)
            events = events[events["cluster"] == cluster]
            self.code.append(f"events = events[events['cluster'] == {cluster!r}]")
        if member is not None:
            events = events.loc[[member in ids for ids in events["members"]]]
            self.code.append(
                f"events = events.loc[[{member!r} in ids for ids in events['members']]]"
            )
        if not self.censored.value:
            events = events[~events["censored"]]
            self.code.append("events = events[~events['censored']]")
        self._ds, self.events = ds, events
        self._turn(0)

    def turn(self, label: str) -> None:
        """Turn to the page that a button names."""
        self._turn(self.page + _TURNS[label])

    def turn_to(self, time: np.datetime64 | float) -> None:
        """Show the page with the first event from that time on."""
        self._turn(int((self.events["time"] < time).sum()) // PAGE)

    def chosen(self) -> pd.Series | None:
        """Give the selected event, or None."""
        rows = self.rows.selection
        return self.events.iloc[PAGE * self.page + rows[0]] if rows else None

    def choose(self, like: pd.Series) -> None:
        """Select the first event of that time, relation and cluster, and turn to its page."""
        keys = ["time", "relation", "cluster", "censored"]
        page, row = divmod(int((self.events[keys] == like[keys]).all(axis=1).argmax()), PAGE)
        self._turn(page)
        self.rows.selection = [row]

    def _turn(self, page: int) -> None:
        last = max(len(self.events) - 1, 0) // PAGE
        self.page = min(max(page, 0), last)
        shown = self.events[PAGE * self.page :][:PAGE]
        self.rows.param.update(value=_readable(self._ds, shown), selection=[])
        self.count.say(f"Page {self.page + 1:,} of {last + 1:,}")
        for button in self.turners:
            button.disabled = self.page == (0 if _TURNS[button.label] < 0 else last)

    def _as_csv(self) -> BytesIO:
        with TemporaryDirectory() as folder:
            path = Path(folder, "events.csv")
            write_table(self.events, path)
            return BytesIO(path.read_bytes())


def _readable(ds: xr.Dataset, events: pd.DataFrame) -> pd.DataFrame:
    relations = events["relation"].astype(str)
    clock = Clock(ds)
    first, last, *times = clock.texts(np.append(ds["time"].values[[0, -1]], events["time"]))
    date = 11 if clock.has_dates and first[:11] == last[:11] and len(first) > 11 else 0
    columns = {
        time_label(ds): [time[date:] for time in times],  # The map's title has a single date.
        "relation": relations.mask(events["censored"], relations + " (censored)"),
        "cluster": events["cluster"].astype(str),
        "others": events["others"].map(_first_few),
    }
    if "moving" in events:
        columns["state"] = events["moving"].map({0: "stopped", 1: "moving"}).fillna("")
    columns["members"] = events["members"].map(_first_few)
    return pd.DataFrame(columns, dtype=object).reset_index(drop=True)


def _first_few(ids: tuple[Hashable, ...]) -> str:
    return ", ".join(map(str, ids)) if len(ids) < 4 else f"{ids[0]} and {len(ids) - 1:,} more"
