"""The tabs beside the table: the working, a cluster's life, the summary, and the Python."""

from html import escape

import pandas as pd
import panel as pn
import xarray as xr

from clustlife_nb.reporting.explain import explain
from clustlife_nb.reporting.summary import summary
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.life import life

EXPLANATION, LIFE, SUMMARY = range(3)
_MOST_NAMES = 12
_BLOCK = ".bk-clearfix { display: block !important; }"
_CODE_LOOK = """
textarea.bk-input[disabled] {
  font: 12px monospace; color: #222; background: #f7f7f7; opacity: 1; cursor: text;
}
"""


class Text(pn.widgets.StaticText):  # type: ignore[misc]
    """HTML that can change. An HTML pane in a notebook would fetch its styles from the web."""

    def __init__(self, **look: object) -> None:
        super().__init__(sizing_mode="stretch_width", stylesheets=[_BLOCK], **look)

    def say(self, html: str) -> None:
        """Show this HTML, with no part of it taken for a formula."""
        self.value = theme.plain(html, "bokeh")


class Details:
    """Tabs that tell more of what was clicked."""

    def __init__(self) -> None:
        wide = {"sizing_mode": "stretch_width"}
        self.explanation, self.summary = Text(), Text()
        self.life = pn.Column(**wide)
        self.code = pn.widgets.TextAreaInput(
            disabled=True, height=225, max_length=10**7, stylesheets=[_CODE_LOOK], **wide
        )
        copy = pn.widgets.Button(label="Copy the Python")
        copy.js_on_click({"code": self.code}, "navigator.clipboard.writeText(code.value)")
        self.tabs = pn.Tabs(
            ("Explanation", self.explanation),
            ("Life", self.life),
            ("Summary", self.summary),
            ("Python", pn.Column(self.code, copy, **wide)),
            dynamic=True,
            **wide,
        )

    def explain(self, ds: xr.Dataset, event: pd.Series | None) -> None:
        """Show why an event holds."""
        if event is None:
            self.explanation.say(
                "Click an event in the table, or its mark in the diagram, to see why it holds."
            )
            return
        names = ", ".join(map(str, event["members"][:_MOST_NAMES]))
        more = f" and {n:,} more" if (n := event["n_members"] - _MOST_NAMES) > 0 else ""
        self.explanation.say(
            f"<b>{event['relation']} of cluster {event['cluster']}.</b> "
            f"Ringed on the map: {escape(names)}{more}."
            + explain(ds, event["time"], int(event["cluster"]))._repr_html_()
        )

    def show_life(self, ds: xr.Dataset, events: pd.DataFrame, cluster: int | None) -> None:
        """Plot a cluster's life."""
        if cluster is None:
            self.life[:] = [pn.pane.HTML("Click a cluster on the map or in the diagram.")]
            return
        plot = life(ds, cluster, events=events).opts(
            frame_width=None, responsive=True, backend="bokeh"
        )
        self.life[:] = [
            pn.pane.HoloViews(plot, backend="bokeh", linked_axes=False, sizing_mode="stretch_width")
        ]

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
