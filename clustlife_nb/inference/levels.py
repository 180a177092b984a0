"""What a rate compares: the steps at risk, each in a level of `by` and perhaps in a `unit`."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.schema import TIME_TO_FIX, axes_of, is_geographic, kept_names
from clustlife_nb.datamodel.settings import by_names
from clustlife_nb.datamodel.time_axis import has_datetimes
from clustlife_nb.tables.at_risk import OUTCOMES_PER, step_table
from clustlife_nb.tables.trajectory_steps import trajectory_steps, trajectory_table

By = str | pd.Series | Sequence[str | pd.Series] | None

_N_CLASSES = 4
_COUNTS = "age", "n_members", TIME_TO_FIX  # Other whole numbers, as hours and routes, are names.
_OF_MEMBERS = {"trajectory", "ahead", "off_centre"}


class Comparison(NamedTuple):
    """The rows of `at_risk(per)` that a rate counts."""

    per: str
    steps: pd.DataFrame
    joined: Array | None  # For trajectories, the cluster that each step joins, or -1.
    factors: list[pd.Series]  # What `by` names,
    replicates: list[pd.Series]  # and what `unit` names.
    levels: pd.Index
    level: Array  # Each step's place among the levels.
    n_left_out: int  # For want of a value.


def comparison_of(ds: xr.Dataset, outcome: str, by: By, unit: By = None) -> Comparison:
    """Find the steps in which a tracked Dataset could have had the outcome, and their levels."""
    keys, unit_keys = _keys(by), _keys(unit)
    per = _whose_steps(ds, outcome, keys, unit_keys)
    steps, joined = _steps_for(ds, per, keys, unit_keys)

    def column_of(keyword: str, key: str | pd.Series) -> pd.Series:
        # An error may advise a Series in this key's place, and the key then chooses no rows.
        others = ([other for other in some if other is not key] for some in (keys, unit_keys))
        return _column(ds, steps, _whose_steps(ds, outcome, *others), keyword, key)

    factors = [column_of("by", key) for key in keys]
    replicates = [column_of("unit", key) for key in unit_keys]
    used = ~steps["in_cluster"].to_numpy() if outcome == "joins" else np.ones(len(steps), bool)
    n_possible = used.sum()
    for column in factors + replicates:
        used = used & column.notna().to_numpy()
    steps, joined = steps[used], None if joined is None else joined[used]
    factors, replicates = ([column[used] for column in some] for some in (factors, replicates))
    levels, level = numbered(steps, [_in_classes(ds, factor) for factor in factors])
    n_left_out = int(n_possible - used.sum())
    return Comparison(per, steps, joined, factors, replicates, levels, level, n_left_out)


def numbered(steps: pd.DataFrame, columns: list[pd.Series]) -> tuple[pd.Index, Array]:
    """List the combinations of some columns' values, and number each step's."""
    grouped = steps.groupby(columns or pd.Series("all", steps.index), observed=True)
    return grouped.size().index, grouped.ngroup().to_numpy(np.int64)


def decides(cause: Array, effect: Array) -> bool:
    """Tell whether steps that have the same number in `cause` always have the same `effect`."""
    of_cause = np.zeros(cause.max(initial=0) + 1, effect.dtype)
    of_cause[cause] = effect
    return bool((of_cause[cause] == effect).all())


def attribute_named(ds: xr.Dataset, key: object) -> str | None:
    """Find the kept attribute that a key names, with or without "kept_" in front."""
    names = (key, key.removeprefix("kept_")) if isinstance(key, str) else ()
    return next((name for name in names if name in kept_names(ds)), None)


def _keys(by: By) -> list[str | pd.Series]:
    """List what a keyword names."""
    keys: list[Any] = list(by) if isinstance(by, list | tuple) else [by]
    return [] if by is None else keys


def _whose_steps(
    ds: xr.Dataset, outcome: str, keys: list[str | pd.Series], unit_keys: list[str | pd.Series]
) -> str:
    """Choose the `per` of `at_risk`. Members' steps count if they may be in different levels."""
    if outcome in OUTCOMES_PER["trajectory"]:
        return "trajectory"
    names, unit_names = ([k for k in some if isinstance(k, str)] for some in (keys, unit_keys))
    differing = {attribute_named(ds, name) for name in names} - {None, *by_names(ds)}
    of_members = outcome in OUTCOMES_PER["member"] or {*names, *unit_names} & _OF_MEMBERS
    return "member" if of_members or differing else "cluster"


def _steps_for(
    ds: xr.Dataset, per: str, keys: list[str | pd.Series], unit_keys: list[str | pd.Series]
) -> tuple[pd.DataFrame, Array | None]:
    """Give the steps at risk and, for trajectories, also the cluster that each joins."""
    if per == "trajectory":
        rows = trajectory_steps(ds)
        return trajectory_table(ds, rows), rows["joined"]
    shared = [name for key in unit_keys if (name := attribute_named(ds, key))]
    with_links = any(isinstance(k, str) and k.endswith("longest_link") for k in keys + unit_keys)
    return step_table(ds, per, shared, longest_link=with_links), None


def _column(ds: xr.Dataset, steps: pd.DataFrame, per: str, keyword: str, key: object) -> pd.Series:
    """Give the column of the steps that a key names. A Series is on the rows of `at_risk(per)`."""
    call = f'ds.clusters.at_risk("{per}")'
    if isinstance(key, pd.Series):
        if not key.index.sort_values().equals(steps.index):
            raise ValueError(
                f"{keyword} has {len(key):,} rows, which are not the {len(steps):,} steps at risk "
                f"of this outcome. Make it from all of {call}, with NaN to leave a step out."
            )
        return key.reindex(steps.index)
    attribute = attribute_named(ds, key)
    if attribute is not None and key == attribute and f"kept_{key}" in steps:
        is_on_rows = per != "cluster" or key not in (*_OF_MEMBERS, *OUTCOMES_PER["member"])
        other = f"give {keyword}={call}[{key!r}]" if is_on_rows else f"use ds.drop_vars({key!r})"
        raise ValueError(
            f"{key!r} could mean two things: the column that you kept, or the {key} that at_risk "
            f"measures. For your column, give {keyword}={f'kept_{key}'!r}. For the other, "
            f"{other}."
        )
    if isinstance(key, str) and key in steps:
        return steps[key]
    if attribute is not None:
        return steps[attribute]
    if isinstance(key, str) and key == "daylight":
        raise _no_daylight(ds, call)
    given = repr(key) if isinstance(key, str) else f"a {type(key).__name__}"
    raise ValueError(
        f"{keyword} must be a column of at_risk ({', '.join(steps.columns)}), an attribute that "
        f"was kept with cl.read(..., keep=), or a Series on at_risk's rows, but is {given}."
    )


def _no_daylight(ds: xr.Dataset, call: str) -> ValueError:
    needs = "Daylight is found from the sun's position, so it needs"
    if not has_datetimes(ds):
        return ValueError(f"{needs} dates and times, but this Dataset's times are numbers.")
    if is_geographic(ds):
        return ValueError(
            f"{needs} the time zone of the file's times. Read the file again and say what that "
            "is, as in cl.read(..., tz='UTC') or tz='Europe/Oslo'."
        )
    return ValueError(
        f"{needs} longitude and latitude, which this Dataset lacks. Choose the hours of the day "
        f"yourself, as in by={call}['hour'].between(6, 17).rename('day'). If the file's times "
        "are not local, read it with tz= and local_tz= first."
    )


def _in_classes(ds: xr.Dataset, column: pd.Series) -> pd.Series:
    """Cut a quantity near its quartiles, at round numbers."""
    if column.dtype.kind not in "iuf":
        return column
    values = column.dropna().to_numpy(float)
    is_whole = bool((values % 1 == 0).all())
    name = str(column.name).removeprefix("kept_")
    is_name = name == "trajectory" or (is_whole and name not in _COUNTS + axes_of(ds))
    if is_name or len(np.unique(values)) <= _N_CLASSES:
        return column.astype("Int64") if is_whole else column
    # Each class takes its share of what is left, as half of all clusters may be pairs.
    rest = np.sort(values)
    cuts: list[float] = []
    for n_left in range(_N_CLASSES, 1, -1):
        above = rest[rest > rest[(len(rest) - 1) // n_left]]
        if len(above):
            rest, cuts = above, [*cuts, above[0]]
    if not is_whole:
        gaps = np.diff([values.min(), *cuts])
        cuts = [round(c, -int(np.floor(np.log10(g / 2)))) for c, g in zip(cuts, gaps, strict=True)]
    cuts = sorted(set(cuts))
    if is_whole:
        spans = pairwise(map(int, [values.min(), *cuts, values.max() + 1]))
        names = [f"{a}" if a == b - 1 else f"{a} to {b - 1}" for a, b in spans]
    else:
        between = (f"{a:.12g} to {b:.12g}" for a, b in pairwise(cuts))
        names = [f"under {cuts[0]:.12g}", *between, f"{cuts[-1]:.12g} or more"]
    return pd.cut(column, [-np.inf, *cuts, np.inf], right=False, labels=names)
