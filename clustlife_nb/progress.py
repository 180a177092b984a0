"""How long work shows its progress, and how it is stopped from another thread."""

import os
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from tqdm import tqdm

Item = TypeVar("Item")

PROGRESS: dict[str, Any] = {"leave": False, "delay": 0.5, "disable": None}  # Not in a log file.
if type(sys.stdout).__module__.startswith(("ipykernel", "google.colab")):
    # One line of text, which a notebook redraws in place. A widget would cost even quick work time.
    PROGRESS |= {"disable": False, "file": sys.stdout, "position": 0, "ncols": 80}
if os.environ.get("TQDM_DISABLE"):  # tqdm's own switch, which the keywords above would overrule.
    PROGRESS["disable"] = True


@dataclass
class Watch:
    """Takes the place of the bars in one thread, so that another can follow and stop its work."""

    loop: tuple[str, int, int] | None = None  # The outermost: what it does, items done, and total.
    is_stopped: bool = False

    def follow(self, items: Iterable[Item], doing: str, total: int) -> Iterator[Item]:
        is_outermost = self.loop is None

        def note(done: int) -> None:
            if self.is_stopped:
                raise CancelledError
            if is_outermost:
                self.loop = doing, done, total

        try:
            note(0)
            for done, item in enumerate(items, 1):
                yield item
                note(done)
        finally:
            if is_outermost:
                self.loop = None


WATCH: ContextVar[Watch | None] = ContextVar("watch", default=None)


def progress(items: Iterable[Item], doing: str, total: int) -> Iterable[Item]:
    """Go through `total` items with a bar. Under a `Watch` that is stopped, raise CancelledError.

    >>> list(progress("ab", "Spelling", 2))
    ['a', 'b']
    """
    watch = WATCH.get()
    return watch.follow(items, doing, total) if watch else tqdm(items, doing, total, **PROGRESS)
