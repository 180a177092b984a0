"""From raw columns to fixes, counting each row that is left out."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from clustlife_nb.core.histogram import Histogram
from clustlife_nb.core.kernel import Array
from clustlife_nb.io.options import Options
from clustlife_nb.io.parse import positions as places
from clustlife_nb.io.parse.cells import as_categorical, parse_ids, parse_kept, parse_numbers
from clustlife_nb.io.parse.times import Times, is_time_of_day, parse_times
from clustlife_nb.io.sources.gather import Raw

AXES = ("lon", "lat", "x", "y", "z")
CONFLICT = "other position at the same time"
TOTALS = ("total", "totals", "sum")
_MANY_ROWS = 5_000_000
_ROWS_TO_DOUBT = 100_000  # only in these are the other columns searched for ids


class _Sieve:
    """Which rows are still in, and how many each reason took out."""

    def __init__(self, n_rows: int) -> None:
        self.is_in = np.ones(n_rows, bool)
        self.dropped: dict[str, int] = {}

    def drop(self, reason: str, rows: Array) -> None:
        if rows.any():
            self.count(reason, np.count_nonzero(rows & self.is_in))
            self.is_in &= ~rows

    def count(self, reason: str, n_rows: int | np.integer) -> None:
        if n_rows:
            self.dropped[reason] = self.dropped.get(reason, 0) + int(n_rows)


def clean(raw: Raw, options: Options) -> pd.DataFrame:
    """Sorted fixes, one for each trajectory and time. There may be none."""
    codes, ids = parse_ids(raw.roles.pop("trajectory"))
    times = _take_times(raw, options)
    _free_memory(len(codes))
    axes = _take_axes(raw, options)
    _free_memory(len(codes))

    sieve = _Sieve(len(codes))
    sieve.count("wrong number of cells", raw.misshapen)
    if "visible" in raw.roles:
        sieve.drop("not visible", _says(raw.roles["visible"], ("false", "f", "0", "0.0", "no")))
    sieve.drop("no time", pd.isna(times.values))
    sieve.drop("no id", codes < 0)
    if len(codes) and codes[-1] >= 0 and ids[codes[-1]].lower() in TOTALS:
        is_total = codes == codes[-1]
        sieve.drop("row of totals", is_total & (is_total.sum() == 1))
    for reason, rows in places.unusable(axes):
        sieve.drop(reason, rows)
    if options.start is not None:
        sieve.drop("before start", np.less(*times.beside(options.start, "start")))
    if options.end is not None:
        sieve.drop("after end", np.greater(*times.beside(options.end, "end")))
    if options.bbox is not None:
        sieve.drop("outside bbox", places.outside(axes, options.bbox))

    attrs: dict[str, Any] = {"timezone": times.zone} if times.zone else {}
    if "x" in axes:
        attrs["guessed_xy"] = options.x is None and options.y is None and options.format is None
    kept = {name: parse_kept(column) for name, column in raw.kept.items()}
    columns = {"time": times.values, **places.wrapped(axes)}
    del times, axes

    n_rows = len(codes)
    rows = np.flatnonzero(sieve.is_in)
    trajectory = as_categorical(codes[rows], ids)
    del codes
    order = _order(trajectory.codes, columns["time"][rows])
    if order is not None:
        rows, trajectory = rows[order], trajectory[order]
        del order
    is_first = _merge_repeats(rows, trajectory.codes, columns, kept.values(), sieve)
    rows, trajectory = rows[is_first], trajectory[is_first]
    if options.max_speed is not None:
        axes = {axis: columns[axis][rows] for axis in AXES if axis in columns}
        is_spike = places.spikes(trajectory.codes, columns["time"][rows], axes, options.max_speed)
        sieve.count("faster than max_speed", is_spike.sum())
        rows, trajectory = rows[~is_spike], trajectory[~is_spike]

    for name in columns:
        columns[name] = columns[name][rows]
        _free_memory(n_rows)
    columns["time"] = _whole_if_possible(columns["time"])
    columns |= {name: column.array.take(rows) for name, column in kept.items()}
    fixes = pd.DataFrame({"trajectory": trajectory, **columns}, copy=False)
    fixes.attrs = attrs | {
        "kept": list(kept),
        "quality": {
            "rows": n_rows + raw.misshapen,
            "dropped": dict(sorted(sieve.dropped.items(), key=lambda item: (-item[1], item[0]))),
            "columns": raw.names,
            "intervals": sampling_intervals(fixes),
            "trajectories": len(trajectory.categories),
            "times_vary": bool((columns["time"] != columns["time"][:1]).any()),
        },
    }
    raw.others = {name: column.take(rows[:_ROWS_TO_DOUBT]) for name, column in raw.others.items()}
    return fixes


def sampling_intervals(fixes: pd.DataFrame) -> dict[str, float]:
    """Quantiles of the time from a fix to its trajectory's next, in seconds or time units."""
    codes, time = fixes["trajectory"].array.codes, fixes["time"].to_numpy()
    is_dated = time.dtype.kind == "M"
    intervals = np.diff(time.view("int64") if is_dated else time)[codes[1:] == codes[:-1]]
    return interval_summary(Histogram.of(intervals), is_dated)


def interval_summary(intervals: Histogram, is_dated: bool) -> dict[str, float]:
    """The extremes and quantiles of the intervals, in seconds or time units."""
    if not intervals.counts.any():
        return {}
    shares = {"shortest": 0, "median": 0.5, "95th percentile": 0.95, "longest": 1}
    unit = 10**9 if is_dated else 1
    return {name: intervals.quantile(share) / unit for name, share in shares.items()}


def _free_memory(n_rows: int) -> None:
    """Arrow holds on to freed memory for reuse: quicker for small tables, costly for large ones."""
    if n_rows > _MANY_ROWS:
        pa.default_memory_pool().release_unused()


def _take_times(raw: Raw, options: Options) -> Times:
    parts = [raw.roles.pop(role) for role in sorted(raw.roles) if role.startswith("time")]
    date = raw.roles.pop("date", None)
    if date is not None and pa.types.is_duration(parts[0].type):  # the time since midnight
        parts[0] = parts[0].cast(pa.duration("ns")).cast(pa.int64()).cast(pa.time64("ns"))
    name = raw.names["time"]
    if date is not None and is_time_of_day(parts[0]):
        parts.insert(0, date)
        name = f"{raw.names['date']} + {name}"
    else:
        raw.names.pop("date", None)
    times = parse_times(parts, name, options, raw.names.get("clock"))
    is_guessed = options.time is None and options.time_format is None
    if (
        date is not None
        and is_guessed
        and times.values.dtype.kind != "M"
        and len(date.unique()) > 1
    ):
        raise ValueError(
            f"The column {name!r} holds plain numbers, beside a column of dates. Pass "
            "both as time= with a time_format=, or time_format='number' to use the numbers alone."
        )
    return times


def _take_axes(raw: Raw, options: Options) -> places.Axes:
    axes = {}
    for axis in AXES:
        if axis in raw.roles:
            degrees = axis in ("lon", "lat") and options.crs is None
            axes[axis] = parse_numbers(
                raw.roles.pop(axis), raw.names[axis], options.decimal, degrees
            )
    if "z" in axes and options.z is None and np.isnan(axes["z"]).all():
        del axes["z"], raw.names["z"]
    return axes if options.crs is None else places.to_degrees(axes, options.crs)


def _says(column: pa.ChunkedArray, words: tuple[str, ...]) -> Array:
    codes, texts = parse_ids(column)
    return np.asarray(np.array([text.lower() in words for text in texts] + [False])[codes])


def _order(codes: Array, time: Array) -> Array | None:
    """The order that sorts by trajectory and time, or None if the rows are in it."""
    same = codes[1:] == codes[:-1]
    if ((codes[1:] > codes[:-1]) | (same & (time[1:] >= time[:-1]))).all():
        return None
    return np.lexsort((time.view("int64") if time.dtype.kind == "M" else time, codes))


def _merge_repeats(
    rows: Array, codes: Array, columns: dict[str, Array], kept: Iterable[pd.Series], sieve: _Sieve
) -> Array:
    """Mark one row for each trajectory and time, reordering `rows` so that it comes first.

    It is the one with the lowest coordinates: a place that was really reported, and the same one
    in any order of rows.
    """
    time = columns["time"][rows]
    is_first = np.ones(len(rows), bool)
    is_first[1:] = (codes[1:] != codes[:-1]) | (time[1:] != time[:-1])
    repeats = np.flatnonzero(~is_first)
    axes = [columns[axis] for axis in AXES if axis in columns]

    def differs(keys: list[Array]) -> Array:
        this, last = rows[repeats], rows[repeats - 1]
        return np.asarray(np.any([key[this] != key[last] for key in keys], axis=0))

    keys = axes + [pd.factorize(column, sort=True)[0] for column in kept]
    # Most repeats are exact, so only the groups that disagree are sorted.
    group = repeats - np.arange(len(repeats)) - 1  # counts the first rows up to each repeat
    in_dispute = np.isin(group, group[differs(keys)])
    disputed, at = np.unique(np.r_[repeats[in_dispute] - 1, repeats[in_dispute]], return_index=True)
    groups = np.tile(group[in_dispute], 2)[at]
    members = rows[disputed]
    rows[disputed] = members[np.lexsort([*(key[members] for key in reversed(keys)), groups])]
    conflicts = differs(axes).sum()
    sieve.count("repeated fix", len(repeats) - conflicts)
    sieve.count(CONFLICT, conflicts)
    return is_first


def _whole_if_possible(time: Array) -> Array:
    if time.dtype.kind == "f" and not (time % 1).any() and (np.abs(time) < 2**53).all():
        return time.astype("int64")
    return time
