"""Write Python. Users' text enters it only through `repr`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from clustlife_nb.datamodel.settings import Settings
from clustlife_nb.viz.shapes.view import View

Keywords = Mapping[str, object]


@dataclass(frozen=True, eq=False)
class Named:
    """A value that is computed when it is first wanted, and the Python that gives it this name.

    Both come from one call of `then`, so the Python tab cannot differ from what is shown or saved.

    >>> words = Named("text", ("text = 'a b'",), lambda: "a b").then("words", "split", " ")
    >>> words.lines, words.value
    (("text = 'a b'", "words = text.split(' ')"), ['a', 'b'])
    """

    name: str
    lines: tuple[str, ...]
    make: Callable[[], Any]
    _made: list[Any] = field(default_factory=list)
    _derived: dict[tuple[str, ...], Named] = field(default_factory=dict)  # By their lines.

    def __repr__(self) -> str:
        return self.name

    @property
    def value(self) -> Any:
        if not self._made:  # In Python 3.11, cached_property has one lock for all instances.
            self._made.append(self.make())
        return self._made[0]

    def made(self) -> Named:
        """Compute the value now, as in a thread, so that it is at hand later."""
        _ = self.value
        return self

    def then(self, name: str, method: str, /, *arguments: object, **keywords: object) -> Named:
        """Name the result of a method, whose arguments are plain values or are named too."""

        def make() -> Any:
            values = {key: _value(each) for key, each in keywords.items()}
            return attrgetter(method)(self.value)(*map(_value, arguments), **values)

        used = [each for each in (self, *arguments, *keywords.values()) if isinstance(each, Named)]
        line = f"{name} = {call(f'{self.name}.{method}', *arguments, **keywords)}"
        lines = *lines_of(used), line
        return self._derived.setdefault(lines, Named(name, lines, make))

    def item(self, name: str, label: object) -> Named:
        """Name a row of a table, or for a list of labels, those rows."""
        label = np.asarray(label).tolist()
        line = f"{name} = {self.name}.loc[{label!r}]"
        return Named(name, (*self.lines, line), lambda: self.value.loc[label])

    def where(self, condition: str, holds: Callable[[pd.DataFrame], Any]) -> Named:
        """Keep some rows of a table. `condition` is `holds` as Python."""
        line = f"{self.name} = {self.name}.loc[{condition}]"
        return Named(self.name, (*self.lines, line), lambda: self.value.loc[holds])


def lines_of(values: Iterable[Named]) -> list[str]:
    """Give the lines that make all these values, each line once."""
    return list(dict.fromkeys(line for value in values for line in value.lines))


def _value(argument: object) -> object:
    return argument.value if isinstance(argument, Named) else argument


def call(function: str, /, *arguments: object, **keywords: object) -> str:
    """Write a call with plain values as its arguments.

    >>> print(call("cl.read", "it's.csv", tz="UTC"))
    cl.read("it's.csv", tz='UTC')
    """
    given = [*map(_python, arguments), *(f"{k}={_python(value)}" for k, value in keywords.items())]
    return f"{function}({', '.join(given)})"


def _python(value: object) -> str:
    return "float('inf')" if isinstance(value, float) and value == np.inf else repr(value)


def literal_time(time: pd.Timestamp | float) -> str | float:
    """Give a time as users would type it: text or a plain number."""
    return str(time) if isinstance(time, pd.Timestamp) else np.asarray(time).item()


def bounds_of(view: View) -> tuple[float, ...] | None:
    """Give a view as the maps take it. Near a pole it is no rectangle in degrees."""
    if view.projection == "polar":
        return None
    digits = 1 - int(np.floor(np.log10(view.pixel.min())))
    return tuple(np.round([*view.low, *view.high], digits).tolist())


def reading_code(
    source: str | list[str], read: Keywords, resample: Keywords, **then: Keywords
) -> str:
    """Write the lines that read `ds`, and `then` call some methods of `ds.clusters`.

    >>> print(reading_code("a.csv", {}, {"step": "1min"}, detect={"eps": 50}))
    fixes = cl.read('a.csv')
    ds = cl.resample(fixes, step='1min')
    ds = ds.clusters.detect(eps=50)
    """
    paths: object = [*map(os.fspath, source)] if isinstance(source, list) else os.fspath(source)
    gridding = ["fixes", *(f"{name}={value!r}" for name, value in resample.items())]
    return "\n".join(
        [
            f"fixes = {call('cl.read', paths, **read)}",
            f"ds = cl.resample({', '.join(gridding)})",
            *(f"ds = {call(f'ds.clusters.{name}', **given)}" for name, given in then.items()),
        ]
    )


def replay_code(settings: Settings, since: Settings | None, start: str) -> list[str]:
    """Write the lines that make `found` from the Dataset named `start`, as `replay` does."""
    calls = [call(f"clusters.{name}", **keywords) for name, keywords in settings.calls(since)]
    if since and since.error_radius and not settings.error_radius:
        calls.insert(0, call("drop_vars", "moving"))
    lines = [f"found = {'found' if k else start}.{each}" for k, each in enumerate(calls)]
    return lines or [f"found = {start}"]
