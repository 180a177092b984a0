"""The table of events, its filters, and its download."""

from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import panel as pn
import xarray as xr

from clustlife_nb.core.relations.definitions import RELATIONS
from clustlife_nb.io.write import write_table
from clustlife_nb.viz import theme

_PAGE = 8
_COMPACT = """
.tabulator-cell, .tabulator-col-title { font-size: 12px; }
.tabulator-row { cursor: pointer; }
"""


class EventTable:
    """`events` are the rows of `relate` that pass the filters."""

    def __init__(self) -> None:
        self.relations = pn.widgets.MultiChoice(
            options=list(RELATIONS), placeholder="All relations", width=170, margin=(9, 5)
        )
        self.cluster = pn.widgets.TextInput(placeholder="Cluster", width=75, margin=(9, 5))
        self.member = pn.widgets.TextInput(placeholder="Trajectory", width=100, margin=(9, 5))
        self.censored = pn.widgets.Checkbox(label="with censored", value=True, margin=(18, 5))
        self.filters = self.relations, self.cluster, self.member, self.censored
        self.download = pn.widgets.FileDownload(
            callback=self._as_csv, filename="events.csv", label="Download", width=90, margin=(10, 5)
        )
        self.rows = pn.widgets.Tabulator(
            pd.DataFrame(),
            pagination="remote",
            page_size=_PAGE,
            selectable=1,
            disabled=True,
            show_index=False,
            sortable=False,
            layout="fit_data_stretch",
            # Tabulator would fit these to the first page, and cut later ones off.
            widths={"relation": 140, "others": 100},
            width=650,
            margin=(0, 5),
            stylesheets=[_COMPACT],
            configuration={"placeholder": "There are no such events."},
        )
        self.layout = pn.Column(pn.Row(*self.filters, self.download), self.rows)
        self.events = pd.DataFrame()

    def show(self, ds: xr.Dataset, events: pd.DataFrame) -> None:
        """Filter the events, and show their first page."""
        self.code = []
        if relations := list(self.relations.value):
            events = events[events["relation"].isin(relations)]
            self.code.append(f"events = events[events['relation'].isin({relations!r})]")
        if text := self.cluster.value.strip():
            cluster = int(text) if text.isdecimal() else text
            events = events[events["cluster"] == cluster]
            self.code.append(f"events = events[events['cluster'] == {cluster!r}]")
        if text := self.member.value:
            ids = {str(id): id for id in ds.indexes["trajectory"].tolist()}
            id = ids.get(text, ids.get(text.strip(), text))
            events = events.loc[[id in members for members in events["members"]]]
            self.code.append(f"events = events.loc[[{id!r} in ids for ids in events['members']]]")
        if not self.censored.value:
            events = events[~events["censored"]]
            self.code.append("events = events[~events['censored']]")
        self.events = events
        self.rows.param.update(value=_readable(ds, events), selection=[], page=1)

    def turn_to(self, time: np.datetime64 | float) -> None:
        """Show the page with the first event from that time on."""
        row = min(int((self.events["time"] < time).sum()), max(len(self.events) - 1, 0))
        self.rows.page = row // _PAGE + 1

    def chosen(self) -> pd.Series | None:
        """Give the selected event, or None."""
        return self.events.iloc[self.rows.selection[0]] if self.rows.selection else None

    def choose(self, like: pd.Series) -> None:
        """Select the first event of that time, relation and cluster, and turn to its page."""
        keys = ["time", "relation", "cluster", "censored"]
        row = int((self.events[keys] == like[keys]).all(axis=1).argmax())
        self.rows.param.update(page=row // _PAGE + 1, selection=[row])

    def _as_csv(self) -> BytesIO:
        with TemporaryDirectory() as folder:
            path = Path(folder, "events.csv")
            write_table(self.events, path)
            return BytesIO(path.read_bytes())


def _readable(ds: xr.Dataset, events: pd.DataFrame) -> pd.DataFrame:
    def worded(column: str, words: Callable[[Any], str]) -> pd.Index:
        codes, distinct = pd.factorize(events[column], use_na_sentinel=False)
        return pd.Index([*map(words, distinct)], dtype=object).take(codes)

    columns: dict[str, pd.Index | list[str]] = {
        theme.time_label(ds): worded("time", str),
        "relation": worded("relation", str)
        + worded("censored", lambda is_: " (censored)" if is_ else ""),
        "cluster": worded("cluster", str),
        "others": worded(
            "others", lambda ids: ", ".join(map(str, ids[:2])) + (", …" if len(ids) > 2 else "")
        ),
    }
    if "moving" in events:
        columns["state"] = worded(
            "moving", lambda state: {0: "stopped", 1: "moving"}.get(state, "")
        )
    columns["members"] = [
        f"{ids[0]} and {len(ids) - 1} more" if len(ids) > 1 else str(ids[0])
        for ids in events["members"]
    ]
    return pd.DataFrame(columns)
