"""The tabs beside the table: an event's working, a cluster's life, the summary, and more."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from html import escape

import panel as pn
import xarray as xr

from clustlife_nb.apps.explorer.code import Named
from clustlife_nb.apps.explorer.downloads import Downloads
from clustlife_nb.apps.explorer.look import (
    FILL,
    WIDE,
    PythonPane,
    Text,
    definitions,
    id_list,
    plot_pane,
    share,
    small,
)
from clustlife_nb.apps.explorer.run import clusters_at
from clustlife_nb.apps.explorer.sentences import FIELDS, OPTIONS, SETTINGS, WORDS
from clustlife_nb.apps.explorer.state import (
    EXPLANATION,
    HELP,
    LIFE,
    PYTHON,
    SAVE,
    SUMMARY,
    TABS,
    State,
)
from clustlife_nb.apps.explorer.store import Store
from clustlife_nb.apps.explorer.table import shared_values
from clustlife_nb.core.frames import ABSENT, NOISE
from clustlife_nb.core.relations.definitions import DEFINITIONS, LEAVING, RELATIONS
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.datamodel.time_axis import tick_of
from clustlife_nb.reporting.explain import as_html, explain
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.event_distance import event_distance
from clustlife_nb.viz.plots.life import life
from clustlife_nb.viz.shapes.scales import time_text

_PLACES = {NOISE: "no cluster", ABSENT: "no position"}
_PICTURES = {
    "map": "The map",
    "diagram": "The diagram",
    "event": "The chosen event",
    "life": "The chosen cluster's life",
}
_HINT = (
    "Choose an event in the table, or its mark in the diagram, to see who went where and why it "
    "holds. Click a cluster for its members and its life. Ctrl + scroll zooms a plot, and "
    "dragging moves it. Findings, at the top, has the tables and pictures for a study."
)
_HELP = {
    "Relations": {name: f"{DEFINITIONS[name].meaning.capitalize()}." for name in RELATIONS},
    "Words": WORDS,
    "Settings": SETTINGS,
    "Options of the findings": OPTIONS,
    "Fields for your own files": FIELDS,
}


class Details:
    """Tabs that tell more of what was chosen. `pictures` gives the plots that can be saved."""

    def __init__(
        self, store: Store, downloads: Downloads, pictures: Callable[[State], dict[str, Named]]
    ) -> None:
        self.explanation, self.members, self.summary = Text(), Text(), Text()
        self.working, self.distance = Text(), pn.Column(margin=(0, 12, 0, 0))
        self.life, self.python, self._pictures = pn.Column(**WIDE), PythonPane(), pictures
        self.savers = {
            name: pn.Row(
                Text(value=title, width=160, sizing_mode=None, align="center"),
                *downloads.picture_buttons(partial(self._picture, name)),
                css_classes=[f"save-{name}"],
            )
            for name, title in _PICTURES.items()
        }
        sections = (f"<h4>{title}</h4>{definitions(lines)}" for title, lines in _HELP.items())
        parts = {
            EXPLANATION: [pn.Row(self.explanation, self.distance, **WIDE), self.working],
            LIFE: [self.members, self.life],
            SUMMARY: [self.summary],
            SAVE: [*self.savers.values()],
            PYTHON: [self.python.layout],
            HELP: [Text(value="".join(sections))],
        }
        self._pages = {name: pn.Column(*parts[name], **WIDE) for name in TABS}
        self.tabs = small(pn.widgets.RadioButtonGroup(options=list(TABS), width=440))
        store.watch(self.tabs, State.set, "tab")
        scrolls = share(1) | {"overflow-y": "auto"}
        pages = pn.Column(*self._pages.values(), styles=scrolls, **FILL)
        self.layout = pn.Column(self.tabs, pages, styles=share(1), css_classes=["details"], **FILL)

    def show(self, state: State, before: State | None) -> None:
        """Bring the tab on show up to date, and no other."""
        ds, tab = state.run.ds, state.tab
        self.tabs.value = tab
        for name, page in self._pages.items():
            page.visible = name == tab
        if tab == EXPLANATION and state.differs(before, "tab", "run", "row"):
            self._explain(state)
        elif tab == LIFE:
            self.members.say(_members(ds, state.cluster, state.tick))
            if state.differs(before, "tab", "run", "cluster"):
                self.life[:] = [] if state.cluster is None else [_life(state, state.cluster)]
        elif tab == SUMMARY and state.differs(before, "tab", "summary"):
            self.summary.say(_summary(state))
        elif tab == SAVE:
            pictures = self._pictures(state)
            for name, row in self.savers.items():
                row.visible = name in pictures

    def _picture(self, name: str, state: State) -> Named | None:
        return self._pictures(state).get(name)

    def _explain(self, state: State) -> None:
        """Show who went where in an event beside its evidence, and under those the working."""
        ds, event = state.run.ds, state.event
        if state.row is None or event is None:
            self.explanation.say(_HINT)
            self.working.say("")
            self.distance.clear()
            return
        told = explain(ds, event["time"], state.cluster)
        self.explanation.say(_evidence(state, state.row))
        self.working.say(replace(told, evidence=[])._repr_html_())
        with theme.on_screen_only():
            plots = [event_distance(ds, event, 230, 80)] if axes_of(ds) else []
        self.distance[:] = [
            plot_pane(plot.opts(toolbar=None, xlabel="", backend="bokeh")) for plot in plots
        ]


def _evidence(state: State, row: int) -> str:
    """If the event is censored, the reason comes first: the rest may then be of no account."""
    event = state.run.events.value.iloc[row]
    evidence = explain(state.run.ds, event).evidence
    n_first = int(event["censored"])
    return as_html(evidence[:n_first]) + _parties(state, row) + as_html(evidence[n_first:])


def _parties(state: State, row: int) -> str:
    ds, rows = state.run.ds, state.run.events.value.iloc[[row]]
    event = rows.iloc[0]
    tick, cluster = tick_of(ds, event["time"]), int(event["cluster"])
    is_leaving = event["relation"] in LEAVING
    here, there = (tick - 1, tick) if is_leaving else (tick, tick - 1)
    # A cluster's birth or death concerns all its members, even if its row lists only some.
    members, elsewhere = clusters_at(ds, here), clusters_at(ds, there)
    is_whole = not (elsewhere == cluster).any() and not event["relation"].startswith("T_")
    names = members.index[members == cluster] if is_whole else list(event["members"])
    parties = elsewhere.reindex(names, fill_value=ABSENT)
    lines = [
        f"<b>{'To' if is_leaving else 'From'} {_PLACES.get(other, f'cluster {other}')}:</b> "
        + id_list(parties.index[parties == other])
        for other in parties.value_counts().index
    ]
    shared = "".join(f", {name} {texts.iloc[0]}" for name, texts in shared_values(ds, rows).items())
    return (
        f"<b>{event['relation']} of cluster {cluster}{escape(shared)}:</b> "
        f"{DEFINITIONS[event['relation']].meaning}. Its members are ringed on the map."
        + "".join(f"<div>{line}</div>" for line in lines)
    )


def _members(ds: xr.Dataset, cluster: int | None, tick: int) -> str:
    if cluster is None:
        return "Click a cluster on the map or in the diagram, or choose one of its events."
    ids, time = clusters_at(ds, tick), time_text(ds, ds["time"].values[tick])
    names = id_list(ids.index[ids == cluster]) or "nobody, as it does not exist then"
    return f"<b>In cluster {cluster} at {time}:</b> {names}"


def _life(state: State, cluster: int) -> pn.pane.HoloViews:
    plot = life(state.run.ds, cluster, events=state.run.events.value).opts(
        frame_width=None, frame_height=150, responsive=True, backend="bokeh"
    )
    return plot_pane(plot, **WIDE)


def _summary(state: State) -> str:
    told = state.summary
    if told is None or isinstance(told, str):
        return escape(told or "")
    counts = ", ".join(
        f"{relation} {seen:,}" + (f" (+{censored:,} censored)" if censored else "")
        for relation, seen, censored in told.counts.itertuples()
        if seen or censored
    )
    html = "".join(f"<p style='margin:.4em 0'>{escape(s)}</p>" for s in [*told.lines, counts])
    if quality := state.run.data.quality:  # The summary already has some of its lines.
        lines = {name: text for name, text in quality.lines if escape(text) not in html}
        html += f"<h4>The data</h4>{definitions(lines)}"
    return html
