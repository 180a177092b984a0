"""What the tables share."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.geometry import from_cartesian
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.keys import key_of
from clustlife_nb.core.relations.definitions import RELATIONS
from clustlife_nb.datamodel.blocks import Columns
from clustlife_nb.datamodel.schema import axes_of, is_geographic
from clustlife_nb.datamodel.time_axis import has_datetimes, local_time, step_of

RELATION = pd.CategoricalDtype(list(RELATIONS))


def position_columns(ds: xr.Dataset, points: Array) -> dict[str, Array]:
    """A column for each of the Dataset's axes."""
    return dict(zip(axes_of(ds), points.T, strict=True))


def place_columns(ds: xr.Dataset, xyz: Array) -> dict[str, Array]:
    """The same, of Cartesian points."""
    return position_columns(ds, from_cartesian(xyz, is_geographic(ds))[:, : len(axes_of(ds))])


def span_columns(ds: xr.Dataset, first: Array, last: Array) -> dict[str, object]:
    """The times of some runs of ticks. Each tick counts for one step of the duration."""
    start, end = ds["time"].values[first], ds["time"].values[last]
    return {"start": start, "end": end, "duration": pd.Index(end - start) + step_of(ds)}


def local_columns(ds: xr.Dataset, name: str, ticks: Array) -> dict[str, object]:
    """The wall clock's times at some ticks, as "local_" and the name, if the zone is known."""
    if "timezone" not in ds.attrs or not has_datetimes(ds):
        return {}
    return {f"local_{name}": local_time(ds, ds["time"].values).take(ticks)}


def as_tuples(items: Array, lengths: Array) -> Array:
    """Cut the items into tuples of these lengths."""
    flat = iter(items.tolist())
    return np.fromiter((tuple(islice(flat, n)) for n in lengths.tolist()), object, len(lengths))


def as_table(
    ds: xr.Dataset, columns: Mapping[str, object], index: pd.Index | None = None
) -> pd.DataFrame:
    """The columns as a table that knows whether its times are UTC."""
    table = pd.DataFrame(columns, index=index, copy=False)
    if "timezone" in ds.attrs:
        table.attrs["timezone"] = ds.attrs["timezone"]
    return table


def records(table: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """The rows as dicts. `to_dict` is several times slower, as it makes each time anew."""

    def listed(column: pd.Series) -> list[Any]:
        if column.dtype.kind not in "Mm":
            return column.tolist()
        codes, times = pd.factorize(column, use_na_sentinel=False)
        return list(times.astype(object).to_numpy()[codes])

    rows = zip(*(listed(column) for _, column in table.items()), strict=True)
    names = list(map(str, table))
    return (dict(zip(names, row, strict=True)) for row in rows)


def sorted_by(columns: Columns, *keys: str) -> Columns:
    order = np.lexsort([columns[key] for key in reversed(keys)])
    return {name: column[order] for name, column in columns.items()}


def snapshot_rows(snapshots: Columns, members: Columns) -> Array:
    """Find each member's row among snapshots that are sorted by "tick" and "cluster"."""
    listed, wanted = (key_of(each["tick"], each["cluster"]) for each in (snapshots, members))
    return np.asarray(listed.searchsorted(wanted))
