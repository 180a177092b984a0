"""From raw columns to fixes, counting each row that is left out."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from clustlife_nb.core.histogram import Histogram
from clustlife_nb.core.kernel import Array
from clustlife_nb.io.deployments import Periods
from clustlife_nb.io.options import AXES, FROM_FILE_NAME, Options
from clustlife_nb.io.parse import cells, positions
from clustlife_nb.io.parse.times import take_times
from clustlife_nb.io.repeats import merge_repeats
from clustlife_nb.io.report import CONFLICT, Outcome, Report, by_count
from clustlife_nb.io.sifting import is_named, sift
from clustlife_nb.io.signs import Signs, changes_hands, find_doubled, find_leaping, find_periods
from clustlife_nb.io.sources.gather import Raw
from clustlife_nb.io.spikes import spikes
from clustlife_nb.io.zones import LOCAL_UTC, local_zone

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
        wearers[raw.names.pop(role)] = np.where(is_named(who, names), who, -1)

    sifted = sift(raw, codes, ids, times, axes, options, periods)
    rows, dropped, failed, emptied, sensors, counts = sifted
    del sifted
    missed = _by_id(np.bincount(failed), ids)

    zone = _local_clock(times.zone, raw, options)
    attrs: dict[str, object] = {"timezone": zone} if zone else {}
    if "x" in axes:
        attrs["guessed_xy"] = not options.gives_position and options.format is None
        if unit := positions.length_unit(raw.names["x"]):
            attrs["length_units"] = unit
        attrs |= {key: value for key, value in raw.attrs.items() if key != "timezone"}
    columns = {"time": times.values, **positions.wrapped(axes)}
    frames = _frames_and_times(raw, times.values, options)
    trajectory = cells.as_categorical(codes[rows], ids)
    del times, axes, codes
    rows, trajectory = _sorted(rows, trajectory, columns["time"][rows])

    n_unseen = 0
    if "x" in columns:
        is_lost, unseen = positions.at_origin(trajectory.codes, rows, columns["x"], columns["y"])
        n_unseen, is_lost = int(unseen.sum()), is_lost | (unseen & options.drops_unseen)
        if n_lost := int(is_lost.sum()):
            dropped["placeholder position"] += n_lost
            missed += _by_id(np.bincount(trajectory.codes[is_lost]), trajectory.categories.tolist())
            rows, trajectory = rows[~is_lost], trajectory[~is_lost].remove_unused_categories()
    is_first, conflicts, stale = merge_repeats(rows, trajectory.codes, columns, kept.values())
    dropped[CONFLICT] = len(conflicts)
    dropped["repeated fix"] = len(rows) - int(np.count_nonzero(is_first)) - len(conflicts)
    # Stale fixes are explained, and so no sign that two trajectories share an id.
    is_a_guess, conflicts = (
        raw.names["trajectory"] == FROM_FILE_NAME,
        np.setdiff1d(conflicts, stale),
    )
    n_probed, n_across_files, leaping = find_leaping(
        np.delete(trajectory.codes, stale), np.delete(rows, stale), columns, raw.sizes, is_a_guess
    )
    doubled = find_doubled(trajectory.codes[conflicts], columns["time"][rows[conflicts]])
    rows, trajectory = rows[is_first], trajectory[is_first]

    _select(columns, rows)
    if (is_spike := spikes(trajectory.codes, columns, options.max_speed)).any():
        reason = "faster than max_speed" if options.max_speed else "impossible leap"
        dropped[reason] = int(is_spike.sum())
        rows, trajectory = rows[~is_spike], trajectory[~is_spike]
        if options.max_speed:  # Only then can a trajectory be nothing but spikes.
            trajectory = trajectory.remove_unused_categories()
        _select(columns, ~is_spike)
    time = columns["time"]
    if time.dtype.kind == "f" and not (time % 1).any() and (np.abs(time) < 2**53).all():
        columns["time"] = time.astype("int64")
    extra = {name: column.array.take(rows) for name, column in kept.items()}
    fixes = pd.DataFrame({"trajectory": trajectory, **columns, **extra}, copy=False)
    labels = trajectory.categories.tolist() if missed else []
    ends = np.searchsorted(
        trajectory.codes, np.arange(len(labels), dtype=trajectory.codes.dtype), "right"
    )
    n_fixes = _by_id(np.diff(ends, prepend=0), labels)
    report = Report(
        rows=n_rows + sum(raw.left_out.values()),
        dropped=by_count([dropped]),
        columns=raw.names,
        intervals=sampling_intervals(fixes),
        missed={id: [n, n_fixes[id]] for id, n in sorted(missed.items())},
        unread=[name for name in raw.unused if name not in {*kept, *raw.names.values()}],
        selection=_selection(options),
        undeployed=sorted(cells.spelt(ids[code]) for code in emptied),
    )
    fixes.attrs.update(attrs, kept=list(kept), quality=report)
    signs = Signs(
        *counts,
        n_unseen=n_unseen,
        n_unzoned=len(time) if time.dtype.kind == "M" and not zone else 0,
        n_probed=n_probed,
        n_across_files=n_across_files,
        leaping=trajectory.categories[leaping].tolist(),
        doubled=trajectory.categories[doubled].tolist(),
        ends=[time.min(), time.max()] if len(time) else [],
        periods=find_periods(trajectory, time),
        frames=frames,
        studies=cells.parse_ids(raw.roles["study"])[1] if "study" in raw.roles else [],
        sensors=sensors,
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


def _local_clock(file_clock: str | None, raw: Raw, options: Options) -> str | None:
    if options.local_tz:
        return local_zone(options.local_tz)
    # Fixes that are read again keep the local clock that they were given.
    is_local_utc = raw.attrs.get("timezone") == LOCAL_UTC and not options.tz
    return LOCAL_UTC if file_clock == "UTC" and is_local_utc else file_clock


def _by_id(counts: Array, ids: Sequence[object]) -> Counter[str]:
    total: Counter[str] = Counter()
    for code in np.flatnonzero(counts).tolist():
        total[cells.spelt(str(ids[code]))] += int(counts[code])
    return total


def _select(columns: dict[str, Array], rows: Array) -> None:
    for name, values in columns.items():  # One at a time, so that few are held twice.
        columns[name] = values[rows]
        _free_memory(len(values))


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
    if options.z is not None or ("lon" in axes and "z" in raw.roles):
        axes["z"] = cells.parse_numbers(raw.roles.pop("z"), raw.names["z"], options.decimal)
    elif name := raw.names.pop("z", ""):  # Nobody asked for it, so it may cost only stray rows.
        with suppress(ValueError):
            z = cells.parse_numbers(raw.roles.pop("z"), name, options.decimal)
            has_z = np.isfinite(z)[np.isfinite(axes["x"] + axes["y"])]
            if np.isfinite(z).any() and np.count_nonzero(~has_z) <= max(1, len(has_z) / 100):
                axes["z"], raw.names["z"] = z, name
    axes = axes if options.crs is None else positions.to_degrees(axes, options.crs)
    return positions.in_one_unit(axes, raw.names)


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
