"""Put fixes onto universal time."""

import json
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import psutil
import xarray as xr

from clustlife_nb.core import clock as clocks
from clustlife_nb.core.clock import Clock
from clustlife_nb.core.frames import Frames
from clustlife_nb.core.interpolation import METHODS, count_positions, interpolate
from clustlife_nb.core.kernel import Array
from clustlife_nb.io.fixes import as_fixes
from clustlife_nb.model.blocks import ragged_rows
from clustlife_nb.model.dataset import make_dataset, step_attribute
from clustlife_nb.model.parameters import Duration, duration, duration_text, moment

MOST_BYTES = 4 * 10**9
MOST_TICKS = 20_000_000
_MOST_TICKS_FOR_A_STRAY = 100_000
_ROUND_STEPS = "1s 2s 5s 10s 15s 30s 1min 2min 5min 10min 15min 30min 1h 2h 3h 6h 12h 1D"


class GridTooLarge(ValueError):
    """The (trajectory, time) grid would take too much memory."""


class Tracks(NamedTuple):
    """Fixes as arrays, trajectory after trajectory."""

    times: Array  # int64 nanoseconds, or float64
    points: Array
    offsets: Array
    axes: tuple[str, ...]

    @property
    def datetimes(self) -> bool:
        return self.times.dtype.kind == "i"


def resample(
    fixes: pd.DataFrame,
    step: Duration | None = None,
    *,
    method: str = "linear",
    max_gap: Duration | None = None,
    origin: Any = None,
    ragged: bool = False,
) -> xr.Dataset:
    """Give every trajectory a position at the same ticks: a Dataset on (trajectory, time).

    Parameters
    ----------
    fixes
        What `cl.read` returns.
    step
        The time between ticks, such as "5min", or a number where times are numbers. Fixes that
        already share a regular clock need none.
    method
        Between fixes, a position is "linear" between the two, or the "next", "previous" or
        "nearest" fix.
    max_gap
        There is no position (NaN) between fixes that are farther apart than this, or for the
        other methods, this far from the fix. Default: three times the trajectory's median
        interval, and at least two steps.
    origin
        A time that is a tick. Default: the phase that all fixes share, else the Unix epoch or 0.
    ragged
        List only the positions that exist, in place of a grid: for many short trips.

    Examples
    --------
    >>> import pandas as pd
    >>> fixes = cl.read(pd.DataFrame({"id": "a", "time": [0, 4], "x": [0, 8], "y": 0}))
    >>> cl.resample(fixes, 1)["x"].values
    array([[0., 2., 4., 6., 8.]])
    """
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, but is {method!r}.")
    if not isinstance(fixes, pd.DataFrame):
        raise ValueError(f"resample takes what cl.read returns, not a {type(fixes).__name__}.")
    fixes = as_fixes(fixes)
    if fixes.empty:
        raise ValueError("There are no fixes to resample. Select more of the data.")
    tracks = tracks_of(fixes)
    clock = _choose_clock(tracks, step, origin)
    names = fixes["trajectory"].cat.categories
    if not ragged:
        _refuse_large_grid(tracks, len(names), clock.n_ticks)
    frames = _positions(tracks, clock, method, max_gap)

    columns = dict(zip(tracks.axes, frames.points.T, strict=True))
    if not ragged:
        columns = {axis: frames.to_grid(v, len(names), np.nan) for axis, v in columns.items()}
    ds = make_dataset(
        names,
        time_axis(clock, fixes["time"].dtype),
        columns,
        step=step_attribute(_as_duration(clock.step, tracks.datetimes)),
        method=method,
        max_gap=max_gap and step_attribute(duration("max_gap", max_gap, tracks.datetimes)),
        timezone=fixes.attrs.get("timezone"),
        length_units=fixes.attrs.get("length_units"),
        maybe_degrees_diagonal=_degrees_diagonal(tracks) if fixes.attrs.get("guessed_xy") else None,
        read_quality=json.dumps(fixes.attrs["quality"]) if "quality" in fixes.attrs else None,
    )
    if ragged:
        ds = ds.assign(ragged_rows(ds, frames))
    return ds.assign_coords(_kept_columns(fixes))


def tracks_of(fixes: pd.DataFrame) -> Tracks:
    axes = ("lon", "lat") if "lon" in fixes else tuple(axis for axis in "xyz" if axis in fixes)
    times = fixes["time"].to_numpy()
    codes = fixes["trajectory"].cat.codes.to_numpy()
    starts = np.searchsorted(codes, np.arange(codes[-1] + 1, dtype=codes.dtype))
    return Tracks(
        times.view(np.int64) if times.dtype.kind == "M" else times.astype(np.float64),
        np.column_stack([fixes[axis].to_numpy() for axis in axes]),
        np.append(starts, len(codes)),
        axes,
    )


def time_axis(clock: Clock, dtype: np.dtype[Any]) -> Array:
    """The ticks, of the same kind as the fixes' times where they can be."""
    times = clock.times()
    return times if dtype.kind == "i" and (times % 1).any() else times.astype(dtype)


def _positions(tracks: Tracks, clock: Clock, method: str, max_gap: Duration | None) -> Frames:
    times = clock.in_ticks(tracks.times)
    if max_gap is None:
        gaps = clocks.default_max_gaps(times, tracks.offsets)
    else:
        limit = _as_number(duration("max_gap", max_gap, tracks.datetimes)) / clock.step
        gaps = np.full(len(tracks.offsets) - 1, limit)
    if len(gaps) * clock.n_ticks * _bytes_per_position(tracks) > _memory_limit():
        n_positions = count_positions(times, tracks.offsets, gaps, method, clock.n_ticks).sum()
        if (size := n_positions * (_bytes_per_position(tracks) + 4)) > _memory_limit():
            raise ValueError(
                f"The {n_positions:,} positions would take {size / 1e9:,.1f} GB. "
                "Use a longer step, select with start= and end=, or pass chunks= to use Dask."
            )
    geographic = tracks.axes == ("lon", "lat")
    return interpolate(
        times, tracks.points, tracks.offsets, gaps, method, clock.n_ticks, geographic
    )


def _choose_clock(tracks: Tracks, step: Duration | None, origin: Any) -> Clock:
    times, datetimes = tracks.times, tracks.datetimes
    if step is not None:
        length = _as_number(duration("step", step, datetimes))
    elif (length := clocks.regular_step(times, tracks.offsets)) is None:
        raise ValueError(
            "The fixes do not share a regular clock, so give a step. "
            f"Try step={_suggested_step(tracks)!r}, about their usual interval."
        )
    span = np.array([times.min(), times.max()])
    if origin is not None:
        zero = _as_number(moment("origin", origin, datetimes))
    else:
        zero = span[0].item() if clocks.all_on_ticks(times, span[0].item(), length) else 0
    clock = clocks.clock_over(span, zero, length)

    text = duration_text(_as_duration(length, datetimes))
    if clock.n_ticks < 1:
        raise ValueError(
            f"No multiple of step={text} lies between the first fix and the last. Use a shorter one."
        )
    if clock.n_ticks > _MOST_TICKS_FOR_A_STRAY and (stray := _stray_times(tracks)):
        raise ValueError(f"At step={text} there would be {clock.n_ticks:,} ticks. {stray}")
    if clock.n_ticks > MOST_TICKS:
        raise ValueError(
            f"At step={text} there would be {clock.n_ticks:,} ticks, and the limit is "
            f"{MOST_TICKS:,}. Use a longer step, or select with start= and end=."
        )
    return clock


def _suggested_step(tracks: Tracks) -> str | float:
    gaps = clocks.intervals(tracks.times, tracks.offsets)
    usual = float(np.median(gaps if len(gaps) else np.diff(np.unique(tracks.times))))
    if not tracks.datetimes:
        return float(f"{usual:.2g}")
    if usual < 7e8:
        return duration_text(pd.Timedelta(float(f"{usual:.1g}")))
    return min(_ROUND_STEPS.split(), key=lambda s: abs(np.log(pd.Timedelta(s).value / usual)))


def _stray_times(tracks: Tracks) -> str:
    """Advice, if a few fixes lie so far from the rest in time that their clock must be wrong."""
    times = tracks.times
    first, last = times.min(), times.max()
    tenth = (last - first) / 10
    early, late = times <= first + tenth / 100, times >= last - tenth / 100
    for bulk, side, remedy in ((late, "before", "start"), (early, "after", "end")):
        strays = times[~bulk]
        if len(strays) <= max(len(times) // 10, 1) < len(times) - len(strays):
            far, edge = (
                (first, times[bulk].min()) if side == "before" else (last, times[bulk].max())
            )
            far, edge = (pd.Timestamp(t) if tracks.datetimes else t for t in (far, edge))
            return (
                f"{len(strays):,} of the fixes, as far off as {far}, lie long {side} all the "
                f"others. Leave them out by reading with {remedy}='{edge}'."
            )
    return ""


def _bytes_per_position(tracks: Tracks) -> int:
    return 8 * len(tracks.axes) + 4  # With its cluster id.


def _memory_limit() -> int:
    return int(min(MOST_BYTES, psutil.virtual_memory().available // 3))


def _refuse_large_grid(tracks: Tracks, n_trajectories: int, n_ticks: int) -> None:
    size = n_trajectories * n_ticks * _bytes_per_position(tracks)
    if size > _memory_limit():
        remedy = _stray_times(tracks) or (
            "Use a longer step, select with start= and end=, pass chunks= to use Dask, "
            "or ragged=True if most trajectories are short."
        )
        raise GridTooLarge(
            f"A grid of {n_trajectories:,} trajectories by {n_ticks:,} ticks would take "
            f"{size / 1e9:,.1f} GB, and the limit is {_memory_limit() / 1e9:.1f} GB. {remedy}"
        )


def _degrees_diagonal(tracks: Tracks) -> float | None:
    """How far across the data is, if its x and y could be degrees, in either order."""
    low, high = (np.array([f(c) for c in tracks.points.T[:2]]) for f in (np.min, np.max))
    largest = np.sort(np.maximum(-low, high))
    return float(np.hypot(*(high - low))) if largest[0] <= 90 and largest[1] <= 360 else None


def _kept_columns(fixes: pd.DataFrame) -> dict[str, Any]:
    """Each trajectory's first value in the columns that were kept, in types that netCDF holds."""
    kept = [name for name in fixes.attrs.get("kept", []) if name in fixes]
    firsts = fixes.groupby("trajectory")[kept].first() if kept else {}
    coords = {}
    for name, column in firsts.items():
        if pd.api.types.is_numeric_dtype(column):
            values = column.to_numpy(float, na_value=np.nan) if column.hasnans else column.tolist()
        else:
            values = column.astype(str).fillna("").to_numpy(object)
        coords[name] = "trajectory", values
    return coords


def _as_number(value: Any) -> Any:
    return value.value if isinstance(value, pd.Timedelta | pd.Timestamp) else value


def _as_duration(number: float, datetimes: bool) -> Any:
    return pd.Timedelta(number) if datetimes else number
