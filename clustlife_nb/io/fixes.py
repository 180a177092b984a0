"""The table of fixes that the rest of the package works on, from a DataFrame."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from clustlife_nb.io.choices import with_better_columns
from clustlife_nb.io.clean import clean
from clustlife_nb.io.options import AXES, Options
from clustlife_nb.io.parse.cells import is_text
from clustlife_nb.io.parse.dates import date_order, dates_in_digits
from clustlife_nb.io.report import by_count, joined_report, review
from clustlife_nb.io.sources.files import open_source
from clustlife_nb.io.sources.gather import Raw, gather
from clustlife_nb.io.sources.tables import frame_table
from clustlife_nb.io.zones import joined_zone


def read_fixes(source: object, options: Options) -> pd.DataFrame:
    """Gather a source's columns, clean them, and check the result."""
    tables = open_source(source, options)
    raw = gather(tables, options)
    if (better := with_better_columns(raw, options)) is not options:
        raw = gather(tables, better)
    del tables  # Some hold their file's whole content.
    fixes = clean(raw, better)
    review(fixes.attrs["quality"], options)
    return fixes


def as_fixes(table: pd.DataFrame) -> pd.DataFrame:
    """Clean fixes from any DataFrame, at little cost if it holds such fixes already.

    Fixes that were filtered, shuffled or added to keep their zone and their record of dropped rows.

    >>> as_fixes(pd.DataFrame({"id": ["b", "a"], "frame": 0, "x": [1, 2], "y": 0}))
      trajectory  time    x    y
    0          a     0  2.0  0.0
    1          b     0  1.0  0.0
    """
    if not isinstance(table, pd.DataFrame):
        raise ValueError(
            f"Expected a DataFrame of fixes, not a {type(table).__name__}. Use cl.read."
        )
    axes = [axis for axis in AXES if axis in table]
    was_read = "quality" in table.attrs and {"trajectory", "time"} <= set(table)
    if not was_read or axes not in (["lon", "lat"], ["x", "y"], ["x", "y", "z"]):
        return read_fixes(table, Options())

    kept = [name for name in table.attrs.get("kept", []) if name in table]
    attrs = table.attrs.copy()
    attrs["kept"] = kept
    if _is_clean(table, axes):
        fixes = table[["trajectory", "time", *axes, *kept]].reset_index(drop=True)
        codes = fixes["trajectory"].array.codes
        if np.count_nonzero(codes[1:] != codes[:-1]) + 1 < len(table["trajectory"].cat.categories):
            fixes["trajectory"] = fixes["trajectory"].cat.remove_unused_categories()
    else:
        time_format = "number" if table["time"].dtype.kind in "iuf" else None
        options = Options("trajectory", "time", keep=kept, time_format=time_format, check=False)
        options = options.or_else({axis: axis for axis in axes})
        fixes = read_fixes(table, options)
        earlier, now = attrs["quality"], fixes.attrs["quality"]
        dropped = by_count([earlier["dropped"], now["dropped"]])
        attrs["quality"] = earlier | {"dropped": dropped, "intervals": now["intervals"]}
        if "timezone" in fixes.attrs:
            attrs["timezone"] = fixes.attrs["timezone"]
    fixes.attrs = attrs
    return fixes


def gather_frame(frame: pd.DataFrame, options: Options) -> Raw:
    """Gather the columns of one part of a table."""
    return gather([frame_table(frame)], options)


def dates_in(raw: Raw) -> list[str]:
    """The dates in a part of a table whose order of day and month is open."""
    columns = [raw.roles[role] for role in ("date", "time") if role in raw.roles]
    plain = [c.cast(c.type.value_type) if pa.types.is_dictionary(c.type) else c for c in columns]
    return [date for column in plain if is_text(column) for date in dates_in_digits(column)]


def with_date_order(options: Options, dates: Iterable[str]) -> Options:
    """Settle day against month by the `dates_in` all parts of a table, as `read` would."""
    distinct = pd.Series(sorted(set(dates)), dtype="str")
    if options.time_format or distinct.empty:
        return options
    return replace(options, date_order=date_order(distinct, str(options.time or "time")))


def joined_attrs(firsts: Sequence[pd.DataFrame]) -> dict[Hashable, object]:
    """The attrs of a table that was cleaned in parts, from each part's earliest fix or none."""
    firsts = sorted(firsts, key=len, reverse=True)  # An empty part may not know the columns.
    attrs: dict[Hashable, object] = dict(firsts[0].attrs)
    if zoned := [first for first in firsts if len(first) and "timezone" in first.attrs]:
        zones = [first.attrs["timezone"] for first in zoned]
        attrs["timezone"] = joined_zone(zones, [first["time"].iloc[0] for first in zoned])
    attrs["quality"] = joined_report([first.attrs["quality"] for first in firsts])
    return attrs


def _is_clean(table: pd.DataFrame, axes: list[str]) -> bool:
    ids, time = table["trajectory"].array, table["time"]
    if table.empty or not isinstance(ids, pd.Categorical) or time.hasnans:
        return False
    if time.dtype not in ("M8[ns]", "int64", "float64") or (table.dtypes[axes] != "float64").any():
        return False
    for axis in axes:
        values, limit = table[axis].to_numpy(), {"lon": 180, "lat": 90}.get(axis, 1e300)
        if not -limit <= values.min() <= values.max() <= limit:
            return False
    codes, times = ids.codes, time.to_numpy()
    ascends = (codes[1:] > codes[:-1]) | ((codes[1:] == codes[:-1]) & (times[1:] > times[:-1]))
    return bool(ids.categories.is_monotonic_increasing and codes[0] >= 0 and ascends.all())
