"""Write Python. Users' text enters it only through `repr`."""

import os
from collections.abc import Mapping

import numpy as np
import pandas as pd

from clustlife_nb.datamodel.settings import Settings

Keywords = Mapping[str, object]


def call(function: str, /, *arguments: object, **keywords: object) -> str:
    """Write a call with plain values as its arguments.

    >>> print(call("cl.read", "it's.csv", tz="UTC"))
    cl.read("it's.csv", tz='UTC')
    """
    given = [*map(repr, arguments), *(f"{name}={value!r}" for name, value in keywords.items())]
    return f"{function}({', '.join(given)})"


def literal_time(time: pd.Timestamp | float) -> str | float:
    """Give a time as users would type it: text or a plain number."""
    return str(time) if isinstance(time, pd.Timestamp) else np.asarray(time).item()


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


def replay_code(settings: Settings, since: Settings | None) -> list[str]:
    """Write the lines that make `found` from `ds`, as `replay` does."""
    calls = [call(f"clusters.{name}", **keywords) for name, keywords in settings.steps(since)]
    if since and since.error_radius and not settings.error_radius:
        calls.insert(0, call("drop_vars", "moving"))
    lines = [f"found = {'found' if k else 'ds'}.{each}" for k, each in enumerate(calls)]
    return lines or ["found = ds"]
