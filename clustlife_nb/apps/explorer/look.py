"""How the explorer's page looks, and the small parts that it is made of."""

import re
from typing import TypeVar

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
_BLOCK = ".bk-clearfix { display: block !important; }"
_SMALL = """
.bk-input, .bk-btn { min-height: 24px; height: 24px; padding: 0 6px; font-size: 12px; }
select:not([multiple]).bk-input { padding: 0 22px 0 6px; }
.choices__inner { min-height: 24px; padding: 0 2px; font-size: 12px; }
.choices__input { margin: 0; padding: 3px 2px; font-size: 12px; }
.choices__list--multiple .choices__item { margin: 1px; padding: 1px 6px; font-size: 11px; }
"""


class Text(pn.widgets.StaticText):  # type: ignore[misc]
    """HTML that can change. An HTML pane in a notebook would fetch its styles from the web."""

    def __init__(self, **look: object) -> None:
        super().__init__(**WIDE | {"stylesheets": [_BLOCK], "margin": (4, 8)} | look)

    def say(self, html: str) -> None:
        """Show this HTML, with no part of it taken for a formula."""
        self.value = theme.plain(html, "bokeh")


def small(widget: Part) -> Part:
    """Make a button or a field as low as a line of the table."""
    widget.param.update(stylesheets=[*widget.stylesheets, _SMALL], margin=3)
    return widget


def share(weight: int) -> dict[str, str]:
    """Give the styles of a part that takes a share of the room left, whatever it holds."""
    return {"flex": f"{weight} 1 0", "min-width": "0", "min-height": "0"}


def typed(text: str) -> str | int | float:
    """Take what was typed into a field as a number, if it is one.

    Examples
    --------
    >>> typed(" 2"), typed("0.5"), typed("30min")
    (2, 0.5, '30min')
    """
    text = text.strip(" '\"[]")  # As pasted from a message.
    if text.isdecimal():
        return int(text)
    return float(text) if re.fullmatch(r"\d*\.\d+", text) else text
