"""A finding's table as texts for the eye. Its CSV has the values themselves."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import xarray as xr

from clustlife_nb.datamodel.schema import length_units
from clustlife_nb.datamodel.time_axis import has_datetimes
from clustlife_nb.reporting.headlines import span_text
from clustlife_nb.viz.shapes.scales import Clock, with_units, zone_text

_LONGEST_CELL = 40
_LENGTHS = "x", "y", "z", "moved", "separation", "distance", "length", "median_advance"


def readable(ds: xr.Dataset, table: pd.DataFrame, first: Sequence[str]) -> pd.DataFrame:
    """Give the index, the `first` columns and then the rest, with units and in local time."""
    index = [str(name) for name in table.index.names if name]
    table = table.reset_index(drop=not index).drop(
        columns=["local_time", "local_start"], errors="ignore"
    )
    length, is_dated = length_units(ds), has_datetimes(ds)
    speed = f"{length}/s" if length and is_dated else ""
    units = dict.fromkeys(_LENGTHS, length) | dict.fromkeys(("speed", "usual_speed"), speed)
    units |= {"time_to_fix": "s" if is_dated else "", "heading": "°"}
    columns = {}
    for name in dict.fromkeys([*index, *(n for n in first if n in table), *map(str, table)]):
        column = table[name]
        if column.dtype.kind == "M":
            columns[with_units(name, zone_text(ds))] = list(Clock(ds).texts(column.to_numpy()))
        else:
            write = "{:.5f}".format if name in ("lon", "lat") else _cell
            columns[with_units(name, units.get(name, ""))] = [*map(write, column)]
    texts = pd.DataFrame(columns, dtype=object)
    if {"left_censored", "right_censored"} <= set(table):
        is_cut = table["left_censored"] | table["right_censored"]
        texts.loc[is_cut, "duration"] = [f"≥ {text}" for text in texts.loc[is_cut, "duration"]]
    return texts


def _cell(value: Any) -> str:
    """Write a value for the eye.

    >>> _cell((("a", "b"), ("c",))), _cell(2 / 3), _cell(5461234.5)
    ('a, b | c', '0.6667', '5461234')
    """
    if isinstance(value, tuple):
        parts = map(_cell, value[:_LONGEST_CELL])
        text = (" | " if value and isinstance(value[0], tuple) else ", ").join(parts)
        return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…"
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timedelta):
        return span_text(value)
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    return str(value)
