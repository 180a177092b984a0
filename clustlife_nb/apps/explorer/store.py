"""The one way to change the explorer: make the next state, and then show it."""

import logging
from collections.abc import Callable
from typing import Any

import panel as pn

from clustlife_nb.apps.explorer.state import FINDINGS, REFUSALS, State

Action = Callable[..., State]

_BUSY_CELLS = 10**6  # With a larger grid, a recomputation takes long enough for a spinner.
_READING = State.choose_scene, State.take_files, State.set_field


class Store:
    """Holds the state.

    `show` draws a state, given the one before or None. `finish` is called after it in any case,
    with the text of an error that was raised. `wait` turns a spinner on and off.
    """

    def __init__(
        self,
        state: State,
        show: Callable[[State, State | None], None],
        finish: Callable[[str], None],
        wait: Callable[[bool], None],
    ) -> None:
        self.state, self._show, self._finish, self._wait = state, show, finish, wait
        self._shown: State | None = None
        self._is_changing, self._fault = False, ""

    def change(
        self, action: Action, *arguments: object, is_slow: bool = False, is_unasked: bool = False
    ) -> None:
        """Do something to the state, and bring the page up to date.

        An error that is raised stays on show until the user's next action. A tick of the player or
        a change of size `is_unasked`, and so is none.
        """
        if self._is_changing:  # A widget was set to what the state says, which is no news.
            return
        self._is_changing, self._fault = True, self._fault if is_unasked else ""
        self._wait(is_slow or self._is_slow(action, arguments))
        # All changes go to the browser together, and Bokeh's own need no lock.
        with pn.io.unlocked():
            try:
                self.state = action(self.state, *arguments)
            except Exception as error:
                self._fault = message(error)
            # Also after a refusal, which puts the widget back. What fails to draw starts afresh.
            before, self._shown = self._shown, None
            try:
                self._show(self.state, before)
                self._shown = self.state
            except Exception as error:
                self._fault = message(error)
            finally:
                self._is_changing = False
                self._wait(False)
                self._finish(self._fault)

    def watch(self, widget: Any, action: Action, *arguments: object) -> None:
        """Do something whenever a widget's value changes, with that value as the last argument."""
        widget.param.watch(lambda event: self.change(action, *arguments, event.new), "value")

    def on_click(self, button: Any, action: Action, *arguments: object) -> None:
        """Do something at each click of a button."""
        button.on_click(lambda _: self.change(action, *arguments))

    def _is_slow(self, action: Action, arguments: tuple[object, ...]) -> bool:
        sizes = self.state.run.ds.sizes
        is_large = sizes["trajectory"] * sizes["time"] > _BUSY_CELLS
        has_findings = self.state.view == FINDINGS or arguments == ("view", FINDINGS)
        return has_findings or action in _READING or (is_large and action is State.set_setting)


def message(error: Exception) -> str:
    """Put an error into words. One that is our own fault is also logged."""
    if isinstance(error, REFUSALS):
        return str(error)
    logging.getLogger("clustlife_nb").exception("The explorer failed.")
    return f"{type(error).__name__}: {error}"
