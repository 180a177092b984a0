"""Long work, done in a thread so that the page stays live. A thread never touches the page."""

import logging
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

from clustlife_nb.apps.explorer.state import State
from clustlife_nb.progress import WATCH, Watch

_REFUSALS = ValueError, OSError, ModuleNotFoundError  # Errors whose text is meant for users.


class Job(NamedTuple):
    """Something that a state has asked for and does not have yet."""

    key: tuple[object, ...]  # All that the result depends on. Under another key it is of no use.
    doing: str
    make: Callable[[], Any]  # In a thread.
    done: Callable[[State, Any], State]  # Puts the result into the state of that moment,
    failed: Callable[[State, str], State]  # or else the message.


class Task:
    """A job under way. It waits for one of the `places`, and stops at its next loop when told."""

    def __init__(self, job: Job, places: threading.Semaphore) -> None:
        self.job, self.watch, self._start = job, Watch(), time.monotonic()
        self.result: Future[Any] = Future()
        # As a daemon, so that Ctrl-C need not wait for a large file to be read.
        threading.Thread(target=self._work, args=[places], daemon=True).start()

    def _work(self, places: threading.Semaphore) -> None:
        WATCH.set(self.watch)
        # What a table warns of is also in its note, which the page shows.
        warnings.filterwarnings("ignore", category=UserWarning, module=__package__)
        with places:
            try:
                self.result.set_result(None if self.watch.is_stopped else self.job.make())
            except Exception as error:  # Or it was stopped, and nobody will ask.
                self.result.set_exception(error)

    def applied(self, state: State) -> State:
        """Put the outcome of a task that has ended into a state."""
        if error := self.result.exception():
            return self.job.failed(state, message(error))
        return self.job.done(state, self.result.result())

    def progress(self) -> tuple[str, float | None]:
        """Give a line on how far it has come, and the share that is done if that is known."""
        seconds = f"{time.monotonic() - self._start:.0f} s"
        doing, done, total = self.watch.loop or ("", 0, 0)
        if total < 2:
            return f"{self.job.doing}… {seconds}", None
        return f"{doing}: {done:,} of {total:,}, {seconds}", done / total


def message(error: BaseException) -> str:
    """Put an error into words. One that is our own fault is also logged."""
    if isinstance(error, _REFUSALS):
        return str(error)
    logging.getLogger("clustlife_nb").error("The explorer failed.", exc_info=error)
    return f"{type(error).__name__}: {error}"
