"""Write Python. Users' text enters it only through `repr`."""

import os
from typing import Any

import numpy as np
import pandas as pd

Keywords = dict[str, Any]


def call(function: str, /, *arguments: Any, **keywords: Any) -> str:
    """A call with plain values as its arguments.

    >>> print(call("cl.read", "it's.csv", tz="UTC"))
    cl.read("it's.csv", tz='UTC')
    """
    given = [*map(repr, arguments), *(f"{name}={value!r}" for name, value in keywords.items())]
    return f"{function}({', '.join(given)})"


def literal_time(time: Any) -> Any:
    """A time as users would type it: text or a plain number."""
    return str(time) if isinstance(time, pd.Timestamp) else np.asarray(time).item()


def reading_code(source: Any, read: Keywords, resample: Keywords, **then: Keywords) -> str:
    """The lines that make `ds` from files, and `then` call some methods of `ds.clusters`.

    >>> print(reading_code("a.csv", {}, {"step": "1min"}, detect={"eps": 50}))
    fixes = cl.read('a.csv')
    ds = cl.resample(fixes, step='1min')
    ds = ds.clusters.detect(eps=50)
    """
    paths = [*map(os.fspath, source)] if isinstance(source, list) else os.fspath(source)
    gridding = ["fixes", *(f"{name}={value!r}" for name, value in resample.items())]
    return "\n".join(
        [
            f"fixes = {call('cl.read', paths, **read)}",
            f"ds = cl.resample({', '.join(gridding)})",
            *(f"ds = {call(f'ds.clusters.{name}', **given)}" for name, given in then.items()),
        ]
    )
