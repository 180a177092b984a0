"""From raw columns to fixes, counting each row that is left out."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from clustlife_nb.core.histogram import Histogram
from clustlife_nb.core.kernel import Array
from clustlife_nb.io.deployments import Periods, undeployed
from clustlife_nb.io.options import AXES, FROM_FILE_NAME, Options
from clustlife_nb.io.parse import cells, positions
from clustlife_nb.io.parse.columns import words
from clustlife_nb.io.parse.times import take_times
from clustlife_nb.io.report import CONFLICT, Outcome, Report, by_count
from clustlife_nb.io.signs import Signs, changes_hands, find_doubled, find_leaping, find_periods
from clustlife_nb.io.sources.gather import Raw
from clustlife_nb.io.spikes import spikes

TOTALS = ("total", "totals", "sum")
UNDEPLOYED = "not deployed"
_FALSE = ("false", "f", "0", "0.0", "no")
_UNKNOWN = ("na", "nan", "none", "null", "unknown", "-", "?")
_MANY_ROWS = 5_000_000


def clean(raw: Raw, options: Options, periods: Periods | None) -> tuple[pd.DataFrame, Outcome]:
    """Make sorted fixes, one for each trajectory and time. There may be none."""
    codes, ids = cells.parse_ids(raw.roles.pop("trajectory"))
    times = take_times(raw.roles, raw.names, options)
    _free_memory(n_rows := len(codes))
    axes = _take_axes(raw, options)
    _free_memory(n_rows)
    keeps = [role for role in raw.roles if role.startswith("keep")]
    kept = {raw.names.pop(role): cells.parse_kept(raw.roles.pop(role)) for role in keeps}
    wearers = {}
    for role in (role for role in raw.roles if role.startswith("wearer")):
        who, names = cells.parse_ids(raw.roles[role])
        wearers[raw.names.pop(role)] = np.where(_is_named(who, names), who, -1)

    dropped, is_in = Counter(raw.left_out), np.ones(n_rows, bool)

    def drop(reason: str, rows: Array) -> None:
        if rows.any():
            dropped[reason] += int(np.count_nonzero(rows & is_in))
            is_in[rows] = False

    if "visible" in raw.roles:
        flags, texts = cells.parse_ids(raw.roles["visible"])
        drop("not visible", cells.rows_with(flags, map(str.lower, texts), _FALSE))
    if "sensor" in raw.roles:
        drop("another sensor", _of_another_sensor(raw.roles["sensor"], codes, axes))
    unusable = list(positions.unusable(axes, raw.names))
    is_placed = ~np.any([rows for _, rows in unusable], axis=0)
    # Failed fixes and empty rows are common, and no sign that a wrong column was taken.
    is_telling = is_in & (np.isfinite(axes["x"] + axes["y"]) if "z" in axes else is_placed)
    drop("no time", pd.isna(times.values))
    # Movebank leaves the animal blank while a tag is on none.
    is_movebank = "individual local identifier" in map(words, raw.names.values())
    drop(UNDEPLOYED if is_movebank else "no id", ~cells.rows_with(codes, ids, cells.known_ids(ids)))
    n_faulty = int((is_telling & ~(is_in & is_placed)).sum()) - dropped[UNDEPLOYED]
    is_named = _is_named(codes, ids)
    n_placed, n_unnamed = int(is_telling.sum()), int((is_telling & ~is_named).sum())
    if n_rows and codes[-1] >= 0 and ids[codes[-1]].lower() in TOTALS:
        drop("row of totals", (is_total := codes == codes[-1]) & (is_total.sum() == 1))
    n_usable = int(np.count_nonzero(np.bincount(codes[is_in & is_placed])))
    if options.start is not None:
        drop("before start", np.less(*times.beside(options.start, "start")))
    if options.end is not None:
        drop("after end", np.greater(*times.beside(options.end, "end")))
    if periods is not None:
        drop(UNDEPLOYED, undeployed(periods, codes, ids, times))
    missed = _count_by_id(codes[is_in & ~is_placed], ids)
    for reason, rows in unusable:
        drop(reason, rows)
    if options.bbox is not None:
        drop("outside bbox", positions.outside(axes, options.bbox))

    attrs: dict[str, object] = {"timezone": times.zone} if times.zone else {}
    if "x" in axes:
        attrs["guessed_xy"] = not options.gives_position and options.format is None
        attrs |= {key: value for key, value in raw.attrs.items() if key != "timezone"}
    columns = {"time": times.values, **positions.wrapped(axes)}
    frames = _frames_and_times(raw, times.values, options)
    rows = np.flatnonzero(is_in)
    trajectory = cells.as_categorical(codes[rows], ids)
    del times, axes, codes, unusable, is_placed, is_telling, is_named
    rows, trajectory = _sorted(rows, trajectory, columns["time"][rows])

    n_unseen = 0
    if "x" in columns:
        is_lost, unseen = positions.at_origin(trajectory.codes, rows, columns["x"], columns["y"])
        n_unseen, is_lost = int(unseen.sum()), is_lost | (unseen & options.drops_unseen)
        if n_lost := int(is_lost.sum()):
            dropped["placeholder position"] += n_lost
            missed += _count_by_id(trajectory.codes[is_lost], trajectory.categories)
            rows, trajectory = rows[~is_lost], trajectory[~is_lost].remove_unused_categories()
    elif (is_stale := positions.stale(trajectory.codes, rows, *columns.values())).any():
        dropped[CONFLICT] = int(is_stale.sum())
        rows, trajectory = rows[~is_stale], trajectory[~is_stale]
    is_first, conflicts = _merge_repeats(rows, trajectory.codes, columns, kept.values())
    dropped[CONFLICT] += len(conflicts)
    dropped["repeated fix"] = len(rows) - int(np.count_nonzero(is_first)) - len(conflicts)
    is_a_guess = raw.names["trajectory"] == FROM_FILE_NAME
    *probed, leaping = find_leaping(trajectory.codes, rows, columns, raw.sizes, is_a_guess)
    doubled = find_doubled(trajectory.codes[conflicts], columns["time"][rows[conflicts]])
    rows, trajectory = rows[is_first], trajectory[is_first]
    if (is_spike := spikes(trajectory.codes, rows, columns, options.max_speed)).any():
        reason = "faster than max_speed" if options.max_speed else "impossible leap"
        dropped[reason] = int(is_spike.sum())
        rows, trajectory = rows[~is_spike], trajectory[~is_spike].remove_unused_categories()

    for name in columns:
        columns[name] = columns[name][rows]
        _free_memory(n_rows)
    time = columns["time"]
    if time.dtype.kind == "f" and not (time % 1).any() and (np.abs(time) < 2**53).all():
        columns["time"] = time.astype("int64")
    extra = {name: column.array.take(rows) for name, column in kept.items()}
    fixes = pd.DataFrame({"trajectory": trajectory, **columns, **extra}, copy=False)
    n_fixes = _count_by_id(trajectory.codes, trajectory.categories) if missed else Counter()
    report = Report(
        rows=n_rows + sum(raw.left_out.values()),
        dropped=by_count([dropped]),
        columns=raw.names,
        intervals=sampling_intervals(fixes),
        missed={id: [n, n_fixes[id]] for id, n in sorted(missed.items())},
        unread=[name for name in raw.unused if name not in {*kept, *raw.names.values()}],
        selection=_selection(options),
    )
    fixes.attrs.update(attrs, kept=list(kept), quality=report)
    signs = Signs(
        n_ids=n_usable,
        n_placed=n_placed,
        n_faulty=n_faulty,
        n_unnamed=n_unnamed,
        n_unseen=n_unseen,
        n_probed=probed[0],
        n_across_files=probed[1],
        leaping=trajectory.categories[leaping].tolist(),
        doubled=trajectory.categories[doubled].tolist(),
        ends=[time.min(), time.max()] if len(time) else [],
        periods=find_periods(trajectory, time),
        frames=frames,
        studies=cells.parse_ids(raw.roles["study"])[1] if "study" in raw.roles else [],
        zones=cells.parse_ids(raw.roles["zone"])[1] if "zone" in raw.roles else [],
        wearers=[
            name for name, who in wearers.items() if changes_hands(trajectory.codes, who[rows])
        ],
    )
    return fixes, Outcome(report, signs, raw.unused)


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


def _of_another_sensor(sensors: pa.ChunkedArray, codes: Array, axes: positions.Axes) -> Array:
    """Mark the rows of sensors that never place their trajectory. A failed fix is not one."""
    kinds, names = cells.parse_ids(sensors)
    receivers = {name for name in names if re.search("(?i)gps|gnss|^653$", name)}  # Movebank's id
    pairs = (codes + np.int64(1)) * (len(names) + 1) + kinds + 1
    placing = np.unique(pairs[np.isfinite(next(iter(axes.values())))])
    return ~np.isin(pairs, placing) & ~cells.rows_with(kinds, names, receivers)


def _is_named(codes: Array, ids: list[str]) -> Array:
    named = {id for id in cells.known_ids(ids) if id.lower() not in _UNKNOWN}
    return cells.rows_with(codes, ids, named)


def _count_by_id(codes: Array, ids: Iterable[object]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for id, count in zip(ids, np.bincount(codes).tolist(), strict=False):
        if count:
            counts[cells.spelt(str(id))] += count
    return counts


def _selection(options: Options) -> dict[str, object]:
    given = {
        "start": None if options.start is None else str(options.start),
        "end": None if options.end is None else str(options.end),
        "deployments": None if options.deployments is None else True,
        "bbox": None if options.bbox is None else [float(edge) for edge in options.bbox],
        "max_speed": float(speed) if (speed := options.max_speed) and speed < math.inf else None,
    }
    return {keyword: value for keyword, value in given.items() if value is not None}


def _free_memory(n_rows: int) -> None:
    """Arrow holds on to freed memory for reuse: quicker for small tables, costly for large ones."""
    if n_rows > _MANY_ROWS:
        pa.default_memory_pool().release_unused()


def _take_axes(raw: Raw, options: Options) -> positions.Axes:
    axes: positions.Axes = {}
    for axis in (axis for axis in AXES[:4] if axis in raw.roles):
        is_degrees, name = axis in ("lon", "lat") and options.crs is None, raw.names[axis]
        axes[axis] = cells.parse_numbers(raw.roles.pop(axis), name, options.decimal, is_degrees)
        if axis in ("lon", "lat"):
            sides = raw.roles.pop(f"{axis} side", None)
            axes[axis] = positions.as_stated(axes[axis], axis, sides, raw.names)
    if options.z is not None:
        axes["z"] = cells.parse_numbers(raw.roles.pop("z"), raw.names["z"], options.decimal)
    elif name := raw.names.pop("z", ""):  # Nobody asked for it, so it may cost only stray rows.
        with suppress(ValueError):
            z = cells.parse_numbers(raw.roles.pop("z"), name, options.decimal)
            has_z = np.isfinite(z)[np.isfinite(axes["x"] + axes["y"])]
            if np.isfinite(z).any() and np.count_nonzero(~has_z) <= max(1, len(has_z) / 100):
                axes["z"], raw.names["z"] = z, name
    return axes if options.crs is None else positions.to_degrees(axes, options.crs)


def _frames_and_times(raw: Raw, times: Array, options: Options) -> list[pd.DataFrame]:
    with suppress(ValueError):  # Frames that cannot be read are no rival.
        if "frame" in raw.roles and times.dtype.kind != "M":
            frames = cells.parse_numbers(raw.roles["frame"], "frame", options.decimal)
            return [pd.DataFrame({"frame": frames, "time": times}).dropna().drop_duplicates()]
    return []


def _sorted(rows: Array, trajectory: pd.Categorical, time: Array) -> tuple[Array, pd.Categorical]:
    """Put rows in the order of trajectory and time, which most files have already."""
    codes = trajectory.codes
    if ((codes[1:] > codes[:-1]) | ((codes[1:] == codes[:-1]) & (time[1:] >= time[:-1]))).all():
        return rows, trajectory
    order = np.lexsort((time.view("int64") if time.dtype.kind == "M" else time, codes))
    return rows[order], trajectory[order]


def _merge_repeats(
    rows: Array, codes: Array, columns: dict[str, Array], kept: Iterable[pd.Series]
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
    return is_first, repeats[differs(axes)]
