"""The tabs beside the table: the working, a cluster's life, the summary, and the Python."""

from html import escape

import pandas as pd
import panel as pn
import xarray as xr

from clustlife_nb.apps.explorer.look import WIDE, Text, small
from clustlife_nb.core.frames import ABSENT, NOISE
from clustlife_nb.core.relations.definitions import LEAVING
from clustlife_nb.datamodel.blocks import between, frames_of
from clustlife_nb.datamodel.time_axis import tick_of
from clustlife_nb.reporting.explain import explain
from clustlife_nb.reporting.summary import summary
from clustlife_nb.viz.plots.life import life
from clustlife_nb.viz.shapes.scales import time_text

EXPLANATION, LIFE, SUMMARY = range(3)
_MOST_NAMES, _MOST_FOLDED = 20, 2000
_PLACES = {NOISE: "no cluster", ABSENT: "no position"}
_HINT = (
    "Click an event in the table, or its mark in the diagram, to see who went where and why it "
    "holds. Click a cluster for its members and its life. Ctrl + scroll zooms a plot, and "
    "dragging moves it."
)
_CODE_LOOK = """
textarea.bk-input[disabled] {
  font: 12px monospace; color: #222; background: #f7f7f7; opacity: 1; cursor: text;
}
"""


class Details:
    """Tabs that tell more of what was clicked."""

    def __init__(self) -> None:
        self.explanation, self.members, self.summary = Text(), Text(), Text()
        self.life = pn.Column(**WIDE)
        self.code = pn.widgets.TextAreaInput(
            disabled=True, height=200, max_length=10**7, stylesheets=[_CODE_LOOK], **WIDE
        )
        copy = small(pn.widgets.Button(label="Copy the Python"))
        copy.js_on_click({"code": self.code}, "navigator.clipboard.writeText(code.value)")
        pages = {
            "Explanation": [self.explanation],
            "Life": [self.members, self.life],
            "Summary": [self.summary],
            "Python": [copy, self.code],
        }
        self.tabs = pn.Tabs(
            *((name, pn.Column(*parts, **WIDE)) for name, parts in pages.items()),
            dynamic=True,
            stylesheets=[".bk-tab { padding: 3px 10px; }"],
            **WIDE,
        )

    def explain(self, ds: xr.Dataset, event: pd.Series | None) -> None:
        """Show who went where in an event, and why it holds."""
        if event is None:
            self.explanation.say(_HINT)
            return
        tick, cluster = tick_of(ds, event["time"]), int(event["cluster"])
        is_leaving = event["relation"] in LEAVING
        here, there = (tick - 1, tick) if is_leaving else (tick, tick - 1)
        # A cluster's birth or death concerns all its members, even if its row lists only some.
        members, elsewhere = _clusters_at(ds, here), _clusters_at(ds, there)
        is_whole = not (elsewhere == cluster).any() and not event["relation"].startswith("T_")
        names = members.index[members == cluster] if is_whole else list(event["members"])
        parties = elsewhere.reindex(names, fill_value=ABSENT)
        lines = [
            f"<b>{'To' if is_leaving else 'From'} {_PLACES.get(other, f'cluster {other}')}:</b> "
            + _names(parties.index[parties == other])
            for other in parties.value_counts().index
        ]
        self.explanation.say(
            f"<b>{event['relation']} of cluster {cluster}.</b> Its members are ringed on the map."
            + "".join(f"<div>{line}</div>" for line in lines)
            + "<div style='margin-top:.4em'></div>"
            + explain(ds, event["time"], cluster)._repr_html_()
        )

    def name_members(self, ds: xr.Dataset, cluster: int | None, tick: int) -> None:
        """Say who is in a cluster at a tick."""
        if cluster is None:
            self.members.say("Click a cluster on the map or in the diagram.")
            return
        ids, time = _clusters_at(ds, tick), time_text(ds, ds["time"].values[tick])
        names = _names(ids.index[ids == cluster]) or "nobody, as it does not exist then"
        self.members.say(f"<b>In cluster {cluster} at {time}:</b> {names}")

    def show_life(self, ds: xr.Dataset, events: pd.DataFrame, cluster: int | None) -> None:
        """Plot a cluster's life."""
        self.life.clear()
        if cluster is not None:
            plot = life(ds, cluster, events=events).opts(
                frame_width=None, frame_height=150, responsive=True, backend="bokeh"
            )
            self.life.append(pn.pane.HoloViews(plot, backend="bokeh", linked_axes=False, **WIDE))

    def summarise(self, ds: xr.Dataset, events: pd.DataFrame) -> None:
        """Show the summary of the run."""
        told = summary(ds, events)
        counts = ", ".join(
            f"{relation} {seen:,}" + (f" (+{censored:,} censored)" if censored else "")
            for relation, seen, censored in told.counts.itertuples()
            if seen or censored
        )
        lines = [*told.lines, counts]
        self.summary.say("".join(f"<p style='margin:.4em 0'>{escape(s)}</p>" for s in lines))


def _clusters_at(ds: xr.Dataset, tick: int) -> pd.Series:
    frames = frames_of(between(ds, tick, tick + 1))
    return pd.Series(frames.cluster, ds.indexes["trajectory"].take(frames.trajectory))


def _names(ids: pd.Index) -> str:
    """List ids as HTML. Of a crowd, all but the first few unfold at a click."""
    names = [escape(str(id)) for id in ids[:_MOST_FOLDED]]
    shown, folded = ", ".join(names[:_MOST_NAMES]), ", ".join(names[_MOST_NAMES:])
    if not folded:
        return shown
    return (
        f"{shown} <details style='display:inline'><summary style='cursor:pointer'>and "
        f"{len(ids) - _MOST_NAMES:,} more</summary>{folded}</details>"
    )
