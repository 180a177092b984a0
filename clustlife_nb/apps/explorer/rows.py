"""A table whose rows can be chosen, with the pointer or the keyboard."""

from collections.abc import Callable, Sequence
from typing import ClassVar

import pandas as pd
import param
from panel.reactive import ReactiveHTML

_DRAW = """
const [stamp, names, rows] = data.page
const cell = (kind, text, title) =>
  Object.assign(document.createElement(kind), {textContent: text, title})
head.replaceChildren(...names.map(name => cell("th", name, name)))
body.replaceChildren(...rows.map(([place, meaning, ...texts]) => {
  const row = document.createElement("tr"), k = data.button_column
  row.append(...texts.map(text => cell("td", text, text)))
  row.cells[k].replaceChildren(cell("button", texts[k], meaning))
  row.onclick = () => data.request = [(data.request[0] ?? 0) + 1, stamp, place]
  row.onkeydown = event => {
    const next = {ArrowUp: row.previousSibling, ArrowDown: row.nextSibling}[event.key]
    if (next) event.preventDefault()
    next?.querySelector("button").focus()
  }
  return Object.assign(row, {place})
}))
table.ariaLabel = data.noun
none.textContent = rows.length ? "" : `There are no such ${data.noun}.`
frame.scrollTop = 0
self.chosen()
"""
_MARK = """
for (const row of body.rows) row.querySelector("button").ariaPressed = row.place == data.chosen
"""
_LOOK = """
.frame { position: absolute; inset: 0; overflow: auto; scrollbar-width: thin; }
table { width: 100%; border-collapse: collapse; white-space: nowrap; text-align: left; }
th, td { height: 22px; padding: 0 5px; border-bottom: 1px solid #ddd; }
th { position: sticky; top: 0; background: white; }
p:empty { display: none; }
tbody tr { cursor: pointer; }
tbody tr:hover { background: #F2F5F7; }
tbody tr:has([aria-pressed=true]) { background: #D3E3FD; }
button { border: 0; padding: 2px; background: none; font: inherit; color: inherit; }
"""


class Rows(ReactiveHTML):  # type: ignore[misc]
    """A page of rows, each with a button. Panel's table cannot be used from the keyboard."""

    noun = param.String("rows")
    button_column = param.Integer()
    page = param.List([0, [], []], doc="A stamp, the columns' names, and the rows.")
    chosen = param.Integer(-1)
    request = param.List(doc="Its number, the stamp of the page that was clicked, and the row.")

    _stylesheets: ClassVar = [_LOOK]
    _template = """
    <div id="frame" class="frame">
      <table id="table"><thead><tr id="head"></tr></thead><tbody id="body"></tbody></table>
      <p id="none"></p>
    </div>
    """
    _scripts: ClassVar = {"render": "self.page()", "page": _DRAW, "chosen": _MARK}

    def __init__(self, choose: Callable[[int], None], **look: object) -> None:
        super().__init__(**look)
        self._choose = choose
        self.param.watch(self._take, "request")

    def show(self, table: pd.DataFrame, meanings: Sequence[str]) -> None:
        """Show a table of texts, whose index has the rows' places. Each button has a tooltip."""
        rows = zip(table.index.tolist(), meanings, table.to_numpy().tolist(), strict=True)
        self.page = [self.page[0] + 1, [*table], [[at, what, *texts] for at, what, texts in rows]]

    def _take(self, _event: object) -> None:
        _, stamp, place = self.request
        if stamp == self.page[0]:  # Or that place may by now be another row's.
            self._choose(place)
