"""The view of findings: a picture beside its table, and buttons to take them away."""

import warnings
from html import escape
from typing import Any

import pandas as pd
import panel as pn

from clustlife_nb.apps.explorer.code import lines_of
from clustlife_nb.apps.explorer.downloads import Downloads
from clustlife_nb.apps.explorer.findings import QUESTIONS, Finding
from clustlife_nb.apps.explorer.look import (
    ALARM,
    FILL,
    WIDE,
    PythonPane,
    Text,
    about,
    plot_pane,
    share,
    small,
)
from clustlife_nb.apps.explorer.sentences import OPTIONS
from clustlife_nb.apps.explorer.state import PYTHON, RESULT, State
from clustlife_nb.apps.explorer.store import Store, message
from clustlife_nb.datamodel.arguments import duration_text

_NOTHING = Finding(str)
_MOST_ROWS, _LONGEST_CELL = 100, 60
_TABLE_LOOK = """
table { border-collapse: collapse; white-space: nowrap; }
th, td { padding: 2px 7px; border-bottom: 1px solid #ddd; text-align: right; }
th { position: sticky; top: 0; background: white; }
"""


class FindingsView:
    """One finding at a time. It is computed when it is opened, and kept as long as its run."""

    def __init__(self, store: Store, downloads: Downloads) -> None:
        self.shown = _NOTHING
        self.question = small(pn.widgets.RadioButtonGroup(options=list(QUESTIONS)))
        self.options = {name: about(name, _option(name)) for name in OPTIONS}
        self.start = small(pn.widgets.Button(label="Run the test", align="end"))
        self.words, self.refusal = Text(css_classes=["words"]), Text(styles=ALARM)
        self.picture = pn.Column(css_classes=["picture"], margin=0)
        self.tabs = small(pn.widgets.RadioButtonGroup(options=[RESULT, PYTHON], width=130))
        self.table, self.python = Text(stylesheets=[_TABLE_LOOK], margin=0), PythonPane()
        self.savers = {
            "table": [downloads.button("CSV", "{}.csv", lambda _: self.shown.table)],
            "picture": downloads.picture_buttons(lambda _: self.shown.picture),
            "text": [downloads.button("Text", "{}.txt", lambda _: self.shown.text)],
        }
        buttons = [button for some in self.savers.values() for button in some]
        download = Text(value="Download:", width=60, sizing_mode=None, align="center")
        self.bar = pn.FlexBox(self.tabs, download, *buttons, align_items="center", **WIDE)
        scrolls = {"flex": "1 1 0", "min-height": "260px", "overflow": "auto"}
        pages = pn.Column(self.table, self.python.layout, styles=scrolls, **FILL)
        beside = pn.Column(self.words, self.refusal, self.bar, pages, styles=share(1), **FILL)
        self.layout = pn.Column(
            pn.FlexBox(
                self.question, *self.options.values(), self.start, align_items="end", **WIDE
            ),
            pn.Row(self.picture, beside, **FILL),
            css_classes=["findings"],
            styles={"padding": "0 5px 5px"},
            **FILL,
        )
        store.watch(self.question, State.set, "finding")
        store.watch(self.tabs, State.set, "beside")
        store.on_click(self.start, State.set, "is_tested", True)
        for name, widget in self.options.items():
            store.watch(widget, State.set_option, name)

    def _finding(self, state: State) -> Finding:
        """Give the finding that is open."""
        question, labels = QUESTIONS[state.finding], _labels(state)
        choices = question.choices(state.run)
        options = {name: (choices[name] or {}).get(label, label) for name, label in labels.items()}
        key = repr((state.finding, labels))
        found: Finding = state.run.findings.setdefault(key, question.find(state.run, options))
        return found

    def show(self, state: State, before: State | None) -> None:
        """Show a finding, or for one that takes long, the button that asks for it."""
        question, labels = QUESTIONS[state.finding], _labels(state)
        choices = question.choices(state.run)
        self.question.value, self.tabs.value = state.finding, state.beside
        for name, widget in self.options.items():
            if some := choices.get(name):
                widget.param.update(options=list(some), value=labels[name])
            elif name in choices:
                widget.value = labels[name]
            widget.visible = name in choices and (some is None or len(some) > 1)
        self.start.visible = bool(question.request)

        if question.request and not state.is_tested:
            self._clear(question.request)
        elif (finding := self._finding(state)) is not self.shown:
            try:
                self._fill(finding)
            except Exception as error:  # It is this finding's alone, and goes when that is closed.
                self._clear(question.request, message(error))
        self.table.visible = self.shown is not _NOTHING and state.beside == RESULT
        self.python.layout.visible = self.shown is not _NOTHING and state.beside == PYTHON

    def _clear(self, words: str, refusal: str = "") -> None:
        self.shown, self.bar.visible, self.refusal.visible = _NOTHING, False, bool(refusal)
        self.words.say(escape(words))
        self.refusal.say(escape(refusal))
        self.picture.clear()

    def _fill(self, finding: Finding) -> None:
        # What a table warns of is also in its note, which the page shows.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            self.words.say(escape(finding.words()))
        if finding.table:
            self.table.say(_html(finding.table.value))
        elif finding.text:
            self.table.say(
                f"<p style='font-size:14px;max-width:60em'>{escape(finding.text.value)}</p>"
            )
        plots = [] if finding.picture is None else [finding.picture.value]
        self.picture[:] = [plot_pane(plot) for plot in plots]
        parts = [part for part in (finding.table, finding.text, finding.picture) if part]
        self.python.code.value = "\n".join([*lines_of(parts), parts[-1].name])
        for part, buttons in self.savers.items():
            for button in buttons:
                button.visible = getattr(finding, part) is not None
        self.shown, self.bar.visible, self.refusal.visible = finding, True, False


def _option(name: str) -> pn.widgets.Widget:
    if name == "max_shift":
        return small(pn.widgets.TextInput(label=name, placeholder="as 1h", width=70))
    return small(pn.widgets.Select(label=name, width=115))


def _labels(state: State) -> dict[str, str]:
    """Give the open finding's options as the page has them. One that is gone is the default."""
    labels = {}
    for name, choices in QUESTIONS[state.finding].choices(state.run).items():
        label = state.options.get(name, "")
        labels[name] = label if choices is None or label in choices else next(iter(choices))
    return labels


def _html(table: pd.DataFrame) -> str:
    shown = table.head(_MOST_ROWS).reset_index(drop=not any(table.index.names))
    degrees = {name: shown[name].map("{:.5f}".format) for name in ("lon", "lat") if name in shown}
    cells = shown.assign(**degrees).astype(object).map(_cell).rename_axis(columns=None)
    html = cells.to_html(index=False, border=0)
    if len(table) > _MOST_ROWS:
        html += f"<p>These are the first {_MOST_ROWS} of {len(table):,} rows. The CSV has all.</p>"
    return html


def _cell(value: Any) -> str:
    """Write a value for the eye.

    >>> _cell((("a", "b"), ("c",))), _cell(2 / 3), _cell(5461234.5)
    ('a, b | c', '0.6667', '5461234')
    """
    if isinstance(value, tuple):
        text = (" | " if value and isinstance(value[0], tuple) else ", ").join(map(_cell, value))
        return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…"
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timedelta):
        return duration_text(value)
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    return str(value)
