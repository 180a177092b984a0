"""The view of findings: a picture beside its table, and buttons to take them away."""

from html import escape

import panel as pn

from clustlife_nb.apps.explorer.answers import Finding
from clustlife_nb.apps.explorer.cells import readable
from clustlife_nb.apps.explorer.code import Named, lines_of
from clustlife_nb.apps.explorer.downloads import Downloads
from clustlife_nb.apps.explorer.findings import CHANCE, QUESTIONS, suited
from clustlife_nb.apps.explorer.herd_findings import TEST_REQUEST
from clustlife_nb.apps.explorer.look import (
    ALARM,
    FILL,
    WIDE,
    PythonPane,
    Text,
    about,
    definitions,
    plot_pane,
    share,
    small,
)
from clustlife_nb.apps.explorer.rows import Rows
from clustlife_nb.apps.explorer.sentences import COLUMN_MEANINGS, OPTIONS, TYPED_OPTIONS
from clustlife_nb.apps.explorer.spot_view import SpotView
from clustlife_nb.apps.explorer.state import COLUMNS, PYTHON, RESULT, State
from clustlife_nb.apps.explorer.store import STOPPED, Store

_ROWS = 100  # On a page of the table.


class FindingsView:
    """One finding at a time. It is worked out when it is opened, and kept as long as its run."""

    def __init__(self, store: Store, downloads: Downloads) -> None:
        self.question = small(pn.widgets.RadioButtonGroup(options=list(QUESTIONS)))
        self.others = small(pn.widgets.Toggle(label="Other findings"))
        self.options = {name: about(name, _option(name)) for name in OPTIONS}
        self.start = small(pn.widgets.Button(align="end"))
        self.words, self.refusal = Text(css_classes=["words"]), Text(styles=ALARM)
        self.picture = pn.Column(css_classes=["picture"], styles=share(1), **FILL)
        self.spot = SpotView(store)
        self.tabs = small(pn.widgets.RadioButtonGroup(options=[RESULT, COLUMNS, PYTHON], width=190))
        self.rows = Rows(lambda row: store.change(State.pick, row), css_classes=["rows"], **FILL)
        self.text, self.python = Text(margin=0), PythonPane()
        self.turners = {label: small(pn.widgets.Button(label=label)) for label in ("Prev", "Next")}
        self.count = Text(align="center")
        self.savers = {
            "table": [
                downloads.button("CSV", "{}.csv", lambda s: getattr(s.on_show, "table", None))
            ],
            "picture": downloads.picture_buttons(self._picture),
            "text": [
                downloads.button("Text", "{}.txt", lambda s: getattr(s.on_show, "text", None))
            ],
        }
        buttons = [button for some in self.savers.values() for button in some]
        download = Text(value="Download:", width=60, sizing_mode=None, align="center")
        self.bar = pn.FlexBox(self.tabs, download, *buttons, align_items="center", **WIDE)
        self._foot = pn.Row(self.count, *self.turners.values(), **WIDE)
        scrolls = {"flex": "1 1 0", "min-height": "160px", "overflow": "auto"}
        pages = pn.Column(self.rows, self.text, self.python.layout, styles=scrolls, **FILL)
        options = pn.FlexBox(*self.options.values(), self.start, align_items="end", **WIDE)
        beside = options, self.words, self.refusal, self.bar, pages, self._foot
        self.layout = pn.Column(
            pn.FlexBox(self.question, self.others, **WIDE),
            pn.Row(
                self.picture, self.spot.layout, pn.Column(*beside, styles=share(1), **FILL), **FILL
            ),
            css_classes=["findings"],
            styles={"padding": "0 5px 5px"},
            **FILL,
        )
        store.watch(self.question, State.open_finding)
        store.watch(self.others, State.set, "shows_all_findings")
        store.watch(self.tabs, State.set, "beside")
        store.on_click(self.start, State.start_finding)
        for pages_on, button in zip((-1, 1), self.turners.values(), strict=True):
            store.on_click(button, _turn, pages_on)
        for name, widget in self.options.items():
            store.watch(widget, State.set_option, name)

    def show(self, state: State, before: State | None) -> None:
        """Show a finding, or why there is none yet."""
        self._show_choices(state)
        finding, refusal = state.on_show, state.answer.refusal if state.answer else ""
        is_test, is_due = state.finding == CHANCE, state.is_due(state.finding)
        self.start.label = "Run the test" if is_test else "Try again"
        self.start.visible = refusal == STOPPED or (is_test and not is_due and not finding)
        waiting = TEST_REQUEST if is_test else "Working it out…" * is_due
        self.words.say(escape(finding.words if finding else waiting))
        self.refusal.say(escape(refusal))
        self.refusal.visible, self.bar.visible = bool(refusal), finding is not None

        if state.differs(before, "on_show"):
            self.picture[:] = (
                [plot_pane(finding.picture.value)] if finding and finding.picture else []
            )
        self.spot.show(state)
        is_text = finding is not None and finding.table is None
        self.picture.visible = not self.spot.layout.visible and not is_text
        self.rows.visible = self._foot.visible = (
            state.beside == RESULT and not is_text and bool(finding)
        )
        self.python.layout.visible = state.beside == PYTHON and finding is not None
        self.text.visible = bool(finding) and not (self.rows.visible or self.python.layout.visible)
        if finding:
            self._show_finding(state, before, finding)

    def send(self) -> None:
        """Bring the browser's map up to date, after all other changes."""
        self.spot.map.send()
        pn.io.push_notebook(self.spot.map.pane)

    def _show_choices(self, state: State) -> None:
        offered = {*(QUESTIONS if state.shows_all_findings else suited(state.run)), state.finding}
        names = [name for name in QUESTIONS if name in offered]
        self.question.param.update(options=names, value=state.finding)
        self.others.value, self.tabs.value = state.shows_all_findings, state.beside
        choices = QUESTIONS[state.finding].choices(state.run)
        labels = state.labels_of(state.finding)
        for name, widget in self.options.items():
            some = choices.get(name, {})
            if isinstance(some, str):
                widget.value = labels[name]
            elif some:
                widget.param.update(options=list(some), value=labels[name])
            widget.visible = isinstance(some, str) or len(some) > 1

    def _show_finding(self, state: State, before: State | None, finding: Finding) -> None:
        picture = self._picture(state)
        parts = [*finding.parts(), *filter(None, [picture])]
        self.python.code.value = "\n".join([*lines_of(parts), parts[-1].name])
        for kind, part in ("table", finding.table), ("picture", picture), ("text", finding.text):
            for button in self.savers[kind]:
                button.visible = part is not None
        if finding.text:
            style = "font-size:14px;max-width:60em;margin:8px"
            self.text.say(f"<p style='{style}'>{escape(finding.text.value)}</p>")
        if finding.table and state.differs(before, "on_show", "sheet"):
            table, first = finding.table.value, _ROWS * state.sheet
            texts = readable(state.run.ds, table.iloc[first : first + _ROWS], finding.first)
            self.rows.show(texts.set_axis(texts.index + first), ["Show it"] * len(texts))
            names = [*table.index.names, *table]
            self.text.say(
                definitions({n: COLUMN_MEANINGS[n] for n in names if n in COLUMN_MEANINGS})
            )
            self.count.say(
                f"Rows {first + 1:,} to {first + len(texts):,} of {len(table):,}. Choose one to "
                "see it on the map." * bool(len(table))
            )
            self.turners["Prev"].visible = first > 0
            self.turners["Next"].visible = first + _ROWS < len(table)
        self.rows.chosen = -1 if state.row_on_map is None else state.row_on_map

    def _picture(self, state: State) -> Named | None:
        if state.row_on_map is not None:
            return self.spot.picture(state)
        return state.on_show.picture if state.on_show else None


def _turn(state: State, pages: int) -> State:
    n_rows = len(state.on_show.table.value) if state.on_show and state.on_show.table else 0
    sheet = state.sheet + pages
    return state.set("sheet", sheet) if 0 <= _ROWS * sheet < n_rows else state


def _option(name: str) -> pn.widgets.Widget:
    if name in TYPED_OPTIONS:
        return small(pn.widgets.TextInput(label=name, width=80))
    return small(pn.widgets.Select(label=name, width=115))
