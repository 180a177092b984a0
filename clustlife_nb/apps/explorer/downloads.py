"""Buttons that hand over tables, pictures and the report, written as the toolkit writes them."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import NamedTuple

import holoviews as hv
import panel as pn

from clustlife_nb.apps.explorer.browser import Courier
from clustlife_nb.apps.explorer.code import Named
from clustlife_nb.apps.explorer.findings import CHANCE
from clustlife_nb.apps.explorer.look import small
from clustlife_nb.apps.explorer.state import FINDINGS, State
from clustlife_nb.apps.explorer.store import Store
from clustlife_nb.apps.explorer.upload import File
from clustlife_nb.apps.explorer.work import Job
from clustlife_nb.io.write import write_table
from clustlife_nb.viz.report import report
from clustlife_nb.viz.saving import save

Wanted = Callable[[State], Named | None]  # None if it has gone since the button was pressed.

_PRINTING = Lock()  # matplotlib's settings are global, so it draws one picture at a time.


class _Request(NamedTuple):
    name: str
    wanted: Wanted


def _for_a_slide(plot: hv.core.Dimensioned, path: Path) -> None:
    """Lay one panel out narrower than for a page, so that its text is large on a slide."""
    with _PRINTING:
        save(plot, path, width="double" if isinstance(plot, hv.Layout) else 5)


_WRITERS: dict[str, Callable[..., object]] = {
    ".csv": write_table,
    ".svg": _for_a_slide,
    ".png": _for_a_slide,
    ".html": lambda keywords, path: report(path=path, **keywords),
    ".txt": lambda text, path: path.write_text(f"{text}\n", "utf-8"),
}


class Downloads:
    """Makes the buttons. A file is written only when its button is pressed."""

    def __init__(self, store: Store) -> None:
        self._store, self.courier = store, Courier(height=0, width=0, margin=0)

    def button(self, label: str, name: str, wanted: Wanted) -> pn.widgets.Button:
        """Make a button for a file. In its `name`, `{}` stands for the name of what is wanted."""
        button = small(pn.widgets.Button(label=label))
        self._store.on_click(button, State.save, _Request(name, wanted))
        return button

    def picture_buttons(self, wanted: Wanted) -> list[pn.widgets.Button]:
        """Make the buttons for a plot."""
        return [self.button(kind.upper(), f"{{}}.{kind}", wanted) for kind in ("svg", "png")]

    def jobs_of(self, state: State) -> list[Job]:
        """Give the work of the first file that is asked for, once what it shows is known."""
        is_awaited = state.view == FINDINGS and state.is_due(state.finding)
        if not state.saving or state.pending or (is_awaited and state.finding != CHANCE):
            return []
        name, wanted = request = state.saving[0]

        def write() -> File | None:
            if (what := wanted(state)) is None:
                return None
            return name.format(what.name), as_bytes(what.value, name.format(what.name))

        return [Job((request, state.run), "Writing the file", write, self._hand_over, State.saved)]

    def _hand_over(self, state: State, file: File | None) -> State:
        if file:
            self.courier.deliver(*file)
        return state.saved()


def as_bytes(value: object, name: str) -> bytes:
    """Write a table, a plot, a report or a text, as the suffix of a file's name asks."""
    with TemporaryDirectory() as folder:
        path = Path(folder, name)
        _WRITERS[path.suffix](value, path)
        return path.read_bytes()
