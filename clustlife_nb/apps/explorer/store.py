"""The one way to change the explorer: make the next state, show it, and start its work."""

import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, wait
from threading import Semaphore
from typing import Any

import panel as pn

from clustlife_nb.apps.explorer.browser import Progress
from clustlife_nb.apps.explorer.state import SETTINGS, State
from clustlife_nb.apps.explorer.work import Job, Task, message

Action = Callable[..., State]

STOPPED = "You stopped this."
_PATIENCE = 0.15  # Seconds. Work that is done by then is shown at once, with no bar.
_MOST_THREADS = 3  # A file that is being read cannot be stopped, only left to finish unseen.


class Store:
    """Holds the state, and the tasks that work for it.

    `show` draws a state, given the one before or None. `finish` is called after it in any case,
    with the text of an error that was raised. `jobs_of` lists what a state still needs.
    """

    def __init__(
        self,
        state: State,
        show: Callable[[State, State | None], None],
        finish: Callable[[str], None],
        jobs_of: Callable[[State], list[Job]],
    ) -> None:
        self.state, self._show, self._finish, self._jobs_of = state, show, finish, jobs_of
        self._settled = state  # The last whose results were those of its settings.
        self._shown: State | None = None
        self._is_changing, self._fault = False, ""
        self._tasks: list[Task] = []
        self._places = Semaphore(_MOST_THREADS)
        self.progress = Progress(self._report, lambda: self.change(self._stopped))

    def change(
        self, action: Action, *arguments: object, is_unasked: bool = False, waits: bool = False
    ) -> None:
        """Do something to the state, and bring the page up to date.

        An error that is raised stays on show until the user's next action. A tick of the player or
        a change of size `is_unasked`, and so is none. Long work goes on after the call, unless it
        `waits` or there is no page to fetch the result.
        """
        if self._is_changing:  # A widget was set to what the state says, which is no news.
            return
        self._is_changing, self._fault = True, self._fault if is_unasked else ""
        # All changes go to the browser together, and Bokeh's own need no lock.
        with pn.io.unlocked():
            try:
                self._act(action, *arguments)
                is_opening = self.state.pending - {SETTINGS}  # That is never quick.
                patience = 0 if is_unasked or is_opening else _PATIENCE
                waits = waits or not self.progress.asked
                deadline = None if waits else time.monotonic() + patience
                self._catch_up()
                while self._tasks and self._has_news(deadline):
                    self._catch_up()
            except Exception as error:
                self._fault = message(error)
            finally:
                self._is_changing = False
                self.progress.show(self._tasks[0].progress() if self._tasks else None)
                self._finish(self._fault)

    def watch(self, widget: Any, action: Action, *arguments: object) -> None:
        """Do something whenever a widget's value changes, with that value as the last argument."""

        def changed(event: Any) -> None:
            if not self._is_changing:
                _confirm(widget, event.old, event.new)
            self.change(action, *arguments, event.new)

        widget.param.watch(changed, "value")

    def on_click(self, button: Any, action: Action, *arguments: object) -> None:
        """Do something at each click of a button."""
        button.on_click(lambda _: self.change(action, *arguments))

    def wait(self) -> None:
        """Return when all work is done and shown."""
        if self._tasks:
            self.change(lambda state: state, is_unasked=True, waits=True)

    def drop_tasks(self) -> None:
        """Stop all work, and forget it."""
        for task in self._tasks:
            task.watch.is_stopped = True
        self._tasks = []

    def _act(self, action: Action, *arguments: object) -> None:
        try:
            self.state = action(self.state, *arguments)
        except Exception as error:  # The state is drawn even so, which puts the widget back.
            self._fault = message(error)

    def _catch_up(self) -> None:
        """Take in the results that are still wanted, draw, and start the work that is left."""
        while ended := [task for task in self._wanted() if task.result.done()]:
            self._tasks.remove(ended[0])
            self.state = ended[0].applied(self.state)
        if not self.state.pending:
            self._settled = self.state
        before, self._shown = self._shown, None  # What fails to draw starts afresh.
        try:
            self._show(self.state, before)
            self._shown = self.state
        except Exception as error:
            self._fault = message(error)
        begun = [task.job.key for task in self._tasks]
        jobs = [job for job in self._jobs_of(self.state) if job.key not in begun]
        self._tasks += [Task(job, self._places) for job in jobs]

    def _wanted(self) -> list[Task]:
        """Stop and forget the tasks whose result the state no longer asks for."""
        keys = [job.key for job in self._jobs_of(self.state)] if self._tasks else []
        for task in self._tasks:
            task.watch.is_stopped = task.job.key not in keys
        self._tasks = [task for task in self._tasks if not task.watch.is_stopped]
        return self._tasks

    def _has_news(self, deadline: float | None) -> bool:
        seconds = None if deadline is None else max(deadline - time.monotonic(), 0)
        return bool(wait([task.result for task in self._tasks], seconds, FIRST_COMPLETED).done)

    def _report(self) -> None:
        """Answer the page, which asks for news while there is work."""
        if any(task.result.done() for task in self._tasks):
            self.change(lambda state: state, is_unasked=True)
        else:
            self.progress.show(self._tasks[0].progress() if self._tasks else None)

    def _stopped(self, state: State) -> State:
        if state.pending:
            self._fault = f"{STOPPED} The data and the settings are as they were before."
            return self._settled
        for task in self._tasks:
            state = task.job.failed(state, STOPPED)
        return state


def _confirm(widget: Any, old: Any, new: Any) -> None:
    """Tell the page which value arrived. Its script, in `Watchdog`, corrects the widget.

    Python may set a widget to 450 while the user's 200 is on its way. Then the two cross, and
    Python would have 200 and the page 450 for good.
    """
    if isinstance(widget, pn.widgets.CheckBoxGroup):
        old, new = ([k for k, v in enumerate(widget.values) if v in on] for on in (old, new))
    elif isinstance(widget, pn.widgets.RadioButtonGroup):
        old, new = (widget.values.index(v) if v in widget.values else None for v in (old, new))
    widget.tags = [widget.tags[0] + 1 if widget.tags else 0, old, new]
