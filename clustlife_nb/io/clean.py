"""From raw columns to fixes, counting each row that is left out."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from clustlife_nb.core.histogram import Histogram
from clustlife_nb.core.kernel import Array
from clustlife_nb.io.options import AXES, Options
from clustlife_nb.io.parse import positions
from clustlife_nb.io.parse.cells import (
    as_categorical,
    known_ids,
    parse_ids,
    parse_kept,
    parse_numbers,
    rows_with,
)
from clustlife_nb.io.parse.durations import is_time_of_day, refuse_clock_digits
from clustlife_nb.io.parse.times import Times, parse_times
from clustlife_nb.io.report import CONFLICT, Report, by_count
from clustlife_nb.io.signs import Signs, find_doubled, find_leaping, find_periods
from clustlife_nb.io.sources.gather import Raw

TOTALS = ("total", "totals", "sum")
_FALSE = ("false", "f", "0", "0.0", "no")
_MANY_ROWS = 5_000_000


class _Tally:
    """Which rows are still in, and how many each reason took out."""

    def __init__(self, n_rows: int) -> None:
        self.is_in = np.ones(n_rows, bool)
        self.dropped = Counter[str]()

    def drop(self, reason: str, rows: Array) -> None:
        if rows.any():
            self.count(reason, np.count_nonzero(rows & self.is_in))
            self.is_in &= ~rows

    def count(self, reason: str, n_rows: int | np.integer) -> None:
        self.dropped[reason] += int(n_rows)


def clean(raw: Raw, options: Options) -> pd.DataFrame:
    """Make sorted fixes, one for each trajectory and time. There may be none."""
    codes, ids = parse_ids(raw.roles.pop("trajectory"))
    times = _take_times(raw, options)
    _free_memory(len(codes))
    axes = _take_axes(raw, options)
    _free_memory(len(codes))

    n_rows, tally = len(codes), _Tally(len(codes))
    tally.count("wrong number of cells", raw.misshapen)
    if "visible" in raw.roles:
        flags, words = parse_ids(raw.roles["visible"])
        tally.drop("not visible", rows_with(flags, map(str.lower, words), _FALSE))
    tally.drop("no time", pd.isna(times.values))
    n_ids, n_usable = _drop_faulty(tally, codes, ids, positions.unusable(axes, raw.names))
    if options.start is not None:
        tally.drop("before start", np.less(*times.beside(options.start, "start")))
    if options.end is not None:
        tally.drop("after end", np.greater(*times.beside(options.end, "end")))
    if options.bbox is not None:
        tally.drop("outside bbox", positions.outside(axes, options.bbox))

    attrs: dict[str, object] = {"timezone": times.zone} if times.zone else {}
    if "x" in axes:
        attrs["guessed_xy"] = not options.gives_position and options.format is None
        attrs |= {
            key: value for key, value in raw.attrs.items() if key != "timezone" and value != ""
        }
    kept = {name: parse_kept(column) for name, column in raw.kept.items()}
    columns = {"time": times.values, **positions.wrapped(axes)}
    del times, axes

    rows = np.flatnonzero(tally.is_in)
    trajectory = as_categorical(codes[rows], ids)
    del codes
    if (order := _order(trajectory.codes, columns["time"][rows])) is not None:
        rows, trajectory = rows[order], trajectory[order]
        del order
    if "x" in columns:
        is_lost = positions.lost_at_origin(trajectory.codes, rows, columns["x"], columns["y"])
        if n_lost := is_lost.sum():
            tally.count("placeholder position", n_lost)
            rows, trajectory = rows[~is_lost], trajectory[~is_lost].remove_unused_categories()
    is_first, conflicts = _merge_repeats(rows, trajectory.codes, columns, kept.values(), tally)
    n_probed, leaping, n_across = find_leaping(trajectory.codes, rows, columns, raw)
    doubled = find_doubled(trajectory.codes[conflicts], columns["time"][rows[conflicts]])
    rows, trajectory = rows[is_first], trajectory[is_first]
    if options.max_speed is not None:
        axes = {axis: columns[axis][rows] for axis in AXES if axis in columns}
        is_spike = positions.spikes(
            trajectory.codes, columns["time"][rows], axes, options.max_speed
        )
        tally.count("faster than max_speed", is_spike.sum())
        rows, trajectory = rows[~is_spike], trajectory[~is_spike]

    for name in columns:
        columns[name] = columns[name][rows]
        _free_memory(n_rows)
    columns["time"] = _whole_if_possible(columns["time"])
    extra = {name: column.array.take(rows) for name, column in kept.items()}
    fixes = pd.DataFrame({"trajectory": trajectory, **columns, **extra}, copy=False)
    signs = Signs(
        n_ids=n_ids,
        n_lost=n_ids - n_usable,
        n_probed=n_probed,
        leaping=trajectory.categories[leaping].tolist(),
        doubled=trajectory.categories[doubled].tolist(),
        n_across_files=n_across,
        periods=find_periods(trajectory, columns["time"]),
        unused=list(raw.unused),
    )
    report = Report(
        rows=n_rows + raw.misshapen,
        dropped=by_count([tally.dropped]),
        columns=raw.names,
        intervals=sampling_intervals(fixes),
        signs=signs,
    )
    fixes.attrs.update(attrs, kept=list(kept), quality=report)
    return fixes


def _drop_faulty(
    tally: _Tally, codes: Array, ids: list[str], unplaced: Iterable[tuple[str, Array]]
) -> tuple[int, int]:
    """Drop the rows that lack an id or a position. Count the ids before and after."""
    known = known_ids(ids)
    tally.drop("no id", ~rows_with(codes, ids, known))
    if len(codes) and codes[-1] >= 0 and ids[codes[-1]].lower() in TOTALS:
        is_total = codes == codes[-1]
        tally.drop("row of totals", is_total & (is_total.sum() == 1))
    for reason, rows in unplaced:
        tally.drop(reason, rows)
    is_used = np.zeros(len(ids), bool)
    is_used[codes[tally.is_in]] = True
    return len(known), int(is_used.sum())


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
    name, date_name = raw.names["time"], raw.names.get("date", "")
    if date is not None and is_time_of_day(parts[0]):
        parts.insert(0, date)
        name = f"{date_name} + {name}"
    else:
        raw.names.pop("date", None)
    times = parse_times(parts, name, options, raw.names.get("clock"))
    was_typed = any(pa.types.is_temporal(part.type) for part in parts) or is_time_of_day(parts[0])
    if options.time_format is None and times.values.dtype.kind != "M" and not was_typed:
        days = [] if date is None else sorted(known_ids(parse_ids(date)[1]))
        refuse_clock_digits(times.values, name, (date_name, days[0]) if days else None)
        if options.time is None and days[1:]:
            raise ValueError(
                f"The column {name!r} holds plain numbers, beside a column of dates. If they run "
                "on from day to day, pass time_format='number'; else add them to the dates first."
            )
    return times


def _take_axes(raw: Raw, options: Options) -> positions.Axes:
    axes: positions.Axes = {}
    for axis in (axis for axis in AXES if axis in raw.roles):
        column, name = raw.roles.pop(axis), raw.names[axis]
        is_degrees = axis in ("lon", "lat") and options.crs is None
        if axis == "z" and options.z is None:  # Nobody asked for it, so it may cost no row.
            with suppress(ValueError):
                z = parse_numbers(column, name, options.decimal)
                if np.isfinite(z)[np.isfinite(axes["x"] + axes["y"])].all():
                    axes["z"] = z
                    continue
            del raw.names["z"]
        else:
            axes[axis] = parse_numbers(column, name, options.decimal, is_degrees)
        if is_degrees and f"{axis} side" not in raw.names:
            axes[axis] = positions.as_header_says(axes[axis], name)
    return axes if options.crs is None else positions.to_degrees(axes, options.crs)


def _order(codes: Array, time: Array) -> Array | None:
    """The order that sorts by trajectory and time, or None if the rows are in it."""
    same = codes[1:] == codes[:-1]
    if ((codes[1:] > codes[:-1]) | (same & (time[1:] >= time[:-1]))).all():
        return None
    return np.lexsort((time.view("int64") if time.dtype.kind == "M" else time, codes))


def _merge_repeats(
    rows: Array, codes: Array, columns: dict[str, Array], kept: Iterable[pd.Series], tally: _Tally
) -> tuple[Array, Array]:
    """Mark one row for each trajectory and time, reordering `rows` so that it comes first.

    It is the one with the lowest coordinates: a place that was really reported, and the same one
    in any order of rows. The places of the rows that conflict with it come second.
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
    conflicts = repeats[differs(axes)]
    tally.count("repeated fix", len(repeats) - len(conflicts))
    tally.count(CONFLICT, len(conflicts))
    return is_first, conflicts


def _whole_if_possible(time: Array) -> Array:
    if time.dtype.kind == "f" and not (time % 1).any() and (np.abs(time) < 2**53).all():
        return time.astype("int64")
    return time
