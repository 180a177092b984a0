"""How the explorer's page looks, and the small parts that it is made of."""

from collections.abc import Hashable, Mapping, Sequence
from html import escape
from typing import TypeVar

import pandas as pd
import panel as pn

from clustlife_nb.viz import theme

Part = TypeVar("Part", bound=pn.viewable.Viewable)

WIDE = {"sizing_mode": "stretch_width"}
FILL = {"sizing_mode": "stretch_both", "margin": 0}
# The clusters' colours were chosen against white, so the page is light in a dark notebook too.
CARD = {
    "background": "white",
    "color": theme.INK,
    "color-scheme": "light",
    "font": "12px Helvetica, Arial, sans-serif",
    "--bokeh-base-font": "Helvetica, Arial, sans-serif",
    "--design-background-color": "white",
    "--design-background-text-color": theme.INK,
    "--design-surface-color": "#F3F3F3",
    "--design-surface-text-color": theme.INK,
}
BAND = {"background": "#F2F5F7", "border-bottom": "1px solid #D5DCE1"}
ALARM = {"background": "#FCE9E2", "border-left": "4px solid #A32000", "padding": "6px 12px"}
CAUTION = ALARM | {"background": "#FFF3CD", "border-left": "4px solid #997404"}
_MOST_NAMES, _MOST_FOLDED = 7, 2000
_BLOCK = ".bk-clearfix { display: block !important; }"
_UNSEEN = "label { position: absolute; clip-path: inset(50%); }"
_SMALL = """
.bk-input, .bk-btn { min-height: 24px; height: 24px; padding: 0 6px; font-size: 12px; }
.bk-btn { border: 1px solid #C5CCD2 !important; }
select:not([multiple]).bk-input { padding: 0 22px 0 6px; }
"""
_FOCUS = """
:focus-visible { outline: 2px solid #0B57D0 !important; outline-offset: -1px; z-index: 1; }
.bk-btn.bk-active { background: #D3E3FD !important; font-weight: bold; }
"""
_CODE = """
textarea.bk-input[disabled] {
  font: 12px monospace; color: #222; background: #f7f7f7; opacity: 1; cursor: text;
}
"""


class Text(pn.widgets.StaticText):  # type: ignore[misc]
    """HTML that can change. An HTML pane in a notebook would fetch its styles from the web."""

    def __init__(self, **look: object) -> None:
        super().__init__(**WIDE | {"stylesheets": [_BLOCK], "margin": (4, 8)} | look)

    def say(self, html: str) -> None:
        """Show this HTML, with no part of it taken for a formula."""
        self.value = theme.plain(html, "bokeh")


class PythonPane:
    """Code, with a button that copies it."""

    def __init__(self) -> None:
        self.code = pn.widgets.TextAreaInput(
            disabled=True, height=200, max_length=10**7, stylesheets=[_CODE], **WIDE
        )
        copy = small(pn.widgets.Button(label="Copy the Python"))
        copy.js_on_click({"code": self.code}, "navigator.clipboard.writeText(code.value)")
        self.layout = pn.Column(copy, self.code, **WIDE)


def plot_pane(plot: object, **look: object) -> pn.pane.HoloViews:
    """Show one of the notebooks' plots."""
    return pn.pane.HoloViews(plot, backend="bokeh", linked_axes=False, margin=0, **look)


def small(widget: Part) -> Part:
    """Make a button or a field as low as a line of the table."""
    widget.param.update(stylesheets=[*widget.stylesheets, _SMALL], margin=3)
    return widget


def unlabelled(widget: Part) -> Part:
    """Leave a widget's label to screen readers, where its place already says what it is."""
    widget.stylesheets = [*widget.stylesheets, _UNSEEN]
    return small(widget)


def share(weight: int) -> dict[str, str]:
    """Give the styles of a part that takes a share of the room left, whatever it holds."""
    return {"flex": f"{weight} 1 0", "min-width": "0", "min-height": "0"}


def with_focus(part: Part) -> Part:
    """Mark the keyboard's place in every widget of a part. Panel's styles hide it."""
    for widget in part.select(lambda each: not isinstance(each, pn.layout.Panel)):
        widget.stylesheets = [*widget.stylesheets, _FOCUS]
    return part


def about(name: str, widget: Part) -> Part:
    """Mark a widget as the setting or field of this name, whose sentence the page then shows."""
    widget.css_classes = [name]
    return widget


def definitions(sentences: Mapping[str, str]) -> str:
    """Give names with their sentences as HTML."""
    return "".join(
        f"<div style='margin:.25em 0'><b>{escape(name)}</b> &nbsp;{escape(sentence)}</div>"
        for name, sentence in sentences.items()
    )


def id_list(ids: Sequence[Hashable] | pd.Index) -> str:
    """List ids as HTML. Of a crowd, all but the first few unfold at a click."""
    names = [escape(str(id)) for id in ids[:_MOST_FOLDED]]
    shown, folded = ", ".join(names[:_MOST_NAMES]), ", ".join(names[_MOST_NAMES:])
    if not folded:
        return shown
    return (
        f"{shown} <details style='display:inline'><summary style='cursor:pointer'>and "
        f"{len(ids) - _MOST_NAMES:,} more</summary>{folded}</details>"
    )
