"""The table of fixes that the rest of the package works on, from any source or DataFrame."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from clustlife_nb.io.choices import best_reading
from clustlife_nb.io.clean import clean
from clustlife_nb.io.deployments import periods_of
from clustlife_nb.io.options import AXES, Options
from clustlife_nb.io.parse.cells import parse_ids
from clustlife_nb.io.parse.columns import listing
from clustlife_nb.io.report import Outcome, by_count
from clustlife_nb.io.sources.gather import gather, open_tables


def read_fixes(source: object, options: Options) -> pd.DataFrame:
    """Gather a source's columns, clean them, and check the result."""
    tables = open_tables(source, options)

    def attempt(chosen: Options) -> tuple[pd.DataFrame, Outcome]:
        raw, periods = gather(tables, chosen), None
        if chosen.deployments is not None:
            periods = periods_of(chosen, parse_ids(raw.roles["trajectory"])[1], raw.names)
        return clean(raw, chosen, periods)

    fixes = best_reading(attempt, options)
    if options.check:
        _refuse_slips(fixes)
    return fixes


def _refuse_slips(fixes: pd.DataFrame) -> None:
    """Ask about ids such as `Ada` and `ada.`, unless a fix of each at one time shows two."""
    if (ids := fixes["trajectory"].cat.categories).dtype.kind != "O":
        return
    plain = ids.str.normalize("NFKC").str.casefold().str.rstrip(".")
    for spelling in plain[plain.duplicated()].unique():
        alike = list(ids[plain == spelling])
        if fixes.loc[fixes["trajectory"].isin(alike), "time"].is_unique:
            raise ValueError(
                f"The ids {listing(alike)} never occur at one time. If they are the same animal "
                "or vehicle, spell them alike. If they are not, pass check=False."
            )


def as_fixes(table: pd.DataFrame) -> pd.DataFrame:
    """Clean fixes from any DataFrame, at little cost if it holds such fixes already.

    Fixes that were filtered, shuffled or added to keep their zone and their record of dropped rows.

    >>> as_fixes(pd.DataFrame({"id": ["b", "a"], "frame": 0, "x": [1, 2], "y": 0}))
      trajectory  time    x    y
    0          a     0  2.0  0.0
    1          b     0  1.0  0.0
    """
    if not isinstance(table, pd.DataFrame):
        raise ValueError(f"Expected a DataFrame of fixes, not {type(table).__name__}. Use cl.read.")
    axes = [axis for axis in AXES if axis in table]
    was_read = "quality" in table.attrs and {"trajectory", "time"} <= set(table)
    if not was_read or [axis for axis in axes if axis != "z"] not in (["lon", "lat"], ["x", "y"]):
        return read_fixes(table, Options())

    kept = [name for name in table.attrs.get("kept", []) if name in table]
    attrs = {**table.attrs, "kept": kept}
    if _is_clean(table, axes):
        fixes = table[["trajectory", "time", *axes, *kept]].reset_index(drop=True)
        codes = fixes["trajectory"].array.codes
        if np.count_nonzero(codes[1:] != codes[:-1]) + 1 < len(table["trajectory"].cat.categories):
            fixes["trajectory"] = fixes["trajectory"].cat.remove_unused_categories()
    else:
        time_format = "number" if table["time"].dtype.kind in "iuf" else None
        options = Options("trajectory", "time", keep=kept, time_format=time_format, check=False)
        options = replace(options, max_speed=math.inf)  # Spikes were settled when it was read.
        fixes = read_fixes(table, options.or_else({axis: axis for axis in axes}))
        earlier, now = attrs["quality"], fixes.attrs["quality"]
        dropped = by_count([earlier["dropped"], now["dropped"]])
        attrs["quality"] = earlier | {"dropped": dropped, "intervals": now["intervals"]}
        if "timezone" in fixes.attrs:
            attrs["timezone"] = fixes.attrs["timezone"]
    fixes.attrs = attrs
    return fixes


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
