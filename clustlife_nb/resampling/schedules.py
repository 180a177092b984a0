"""Fleets that keep a few schedules, such as collars that take fixes on odd and on even hours.

No tick then shows all of them at a fix. Those between two fixes are off their true path, so two
animals that walk together would seem to keep parting.
"""

from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustlife_nb.core.kernel import Array
from clustlife_nb.core.resampling.clock import FEWEST_IN_PHASE, Peak, peaks_in, round_time
from clustlife_nb.core.resampling.intervals import straying
from clustlife_nb.core.resampling.tracks import ROUNDING, TimedTracks
from clustlife_nb.datamodel.arguments import duration_text
from clustlife_nb.resampling.fleet import Fleet, Parts, Tracks, by_trajectory
from clustlife_nb.resampling.timing import Timing, as_duration, round_units
from clustlife_nb.words import counted

_MOST_SCHEDULES = 4
_SMALLEST_SHARE = 0.05  # of the fixes that make a schedule
_SCHEDULED_SHARE = 0.75  # of the fixes. Phases at random put 0.4 of them into four peaks.
_MOST_FIXES_A_STEP = 12  # With more, the way from a fix to a tick is nothing beside a step.
_SHORTEST_PERIOD = pd.Timedelta(
    "10s"
).value  # In less, whole seconds leave few phases to any fleet.
_DAY = pd.Timedelta("1D").value
_NONE = -1


class Schedules(NamedTuple):
    """The schedules that a fleet keeps. Times are nanoseconds or plain numbers."""

    period: float
    phases: list[float]  # the first time after the epoch at which a fix is due, the commonest first
    of_trajectory: Array  # a place among the phases, or -1 for one that keeps none of them
    labels: list[str]  # the phases as text
    name: str  # of the coordinate

    def coordinate(self) -> Array:
        """The label of each trajectory's schedule, or "" if it keeps none."""
        return np.asarray(np.array([*self.labels, ""], object)[self.of_trajectory])


def find_schedules(fleet: Fleet, timing: Timing, kept: list[str]) -> Schedules | None:
    """None if there is one schedule, or if each device has a phase of its own, as taxis do."""
    if timing.interval * _MOST_FIXES_A_STEP < 1 - ROUNDING:
        return None
    # The measured interval has some jitter, but the planned one is a simple part of the step.
    in_steps = Fraction(timing.interval).limit_denominator(_MOST_FIXES_A_STEP)
    period = timing.clock.step * in_steps.numerator
    period = period // in_steps.denominator if fleet.datetimes else period / in_steps.denominator
    if fleet.datetimes and period < _SHORTEST_PERIOD:
        return None
    counts = fleet.phase_counts(period)
    peaks = peaks_in(counts, period, _MOST_SCHEDULES)
    peaks = [peak for peak in peaks if peak.n_fixes >= _SMALLEST_SHARE * counts.sum()]
    if len(peaks) < 2 or sum(peak.n_fixes for peak in peaks) < _SCHEDULED_SHARE * counts.sum():
        return None

    kept_peak, n_fixes, first, last = by_trajectory(fleet.parts, partial(_peak_kept, peaks, period))
    if n_fixes[kept_peak != _NONE].sum() < _SCHEDULED_SHARE * n_fixes.sum():
        return None
    used = np.unique(kept_peak[kept_peak != _NONE])
    peaks = [peaks[place] for place in used]
    schedule = np.where(kept_peak == _NONE, _NONE, used.searchsorted(kept_peak))
    # Each short trip starts a clock of its own. Where times are coarse, that gives few phases too.
    longest_trip = min(np.ptp(fleet.span) / 10, _DAY if fleet.datetimes else np.inf)
    if len(peaks) < 2 or np.median(last - first) < longest_trip:
        return None
    # A handful of devices have a handful of phases anyway. Those are chance, unless evenly spaced.
    are_shared = (schedule != _NONE).sum() >= 2 * len(peaks)
    starts = np.sort([first[schedule == place].min() for place in range(len(peaks))])
    ends = np.sort([last[schedule == place].max() for place in range(len(peaks))])
    overlap_in_time = (starts[1:] < ends[:-1]).any()
    if not overlap_in_time or not (are_shared or _are_evenly_spaced(peaks, period)):
        return None
    units = round_units(period, fleet.datetimes)
    phases = [round_time(peak, period, units) for peak in peaks]
    due = [peak.middle if at is None else at for peak, at in zip(peaks, phases, strict=True)]
    labels = [_label(at, period, fleet.datetimes) for at in due]
    return Schedules(period, due, schedule, labels, "fix_" * ("schedule" in kept) + "schedule")


def ask_about(found: Schedules, fleet: Fleet, tracks: Parts[TimedTracks], timing: Timing) -> None:
    """Raise the question, unless the tracks are so straight that no position would be off."""

    def off_the_line(part: TimedTracks) -> tuple[Array]:
        can_tell = (found.of_trajectory[part.trajectory] != _NONE) & (np.diff(part.offsets) > 2)
        return (np.where(can_tell, straying(part, can_tell, timing.geographic), np.nan),)

    (off,) = by_trajectory(tracks, off_the_line)
    if np.isnan(off).all() or (error := np.nanmedian(off)) <= ROUNDING:
        return
    unit = "m" if timing.geographic else fleet.attrs.get("length_units", "units")
    n_keeping = np.bincount(found.of_trajectory + 1)
    listed = " and ".join(
        f"{counted(n, 'trajectory')} from {label}"
        for label, n in sorted(zip(found.labels, n_keeping[1:], strict=True))
    )
    zone = " (UTC)" if "timezone" in fleet.attrs else ""
    others = (
        f" That leaves out the {counted(n_keeping[0], 'trajectory')} on no schedule."
        if n_keeping[0]
        else ""
    )
    origin: str | float = _fairest_origin(found, timing.clock.step)
    if fleet.datetimes:
        origin = str(pd.Timestamp(fleet.span[0] // found.period * found.period + int(origin)))
    raise ValueError(
        f"The fleet keeps {len(found.labels)} schedules. A fix is due every "
        f"{duration_text(as_duration(found.period, fleet.datetimes))}, for {listed}{zone}. So no "
        "tick shows all of them at a fix. A position between two fixes is a guess, which is "
        f"usually up to {float(f'{error:.2g}'):,g} {unit} off, and companions on different "
        f"schedules would seem to keep parting. Pass origin={origin!r} to go on: its ticks are "
        f"the fairest to all the schedules. Then pass by={found.name!r} to detect, so that only "
        f"trajectories on the same schedule are compared.{others}"
    )


def _fairest_origin(found: Schedules, step: float) -> float:
    """The origin whose ticks are most nearly as far from the fixes of each schedule.

    Guessed paths are smoother than real ones, so a schedule that is on the ticks would seem to
    part more often than the others. For odd and even hours at a step of two, this is half past.
    """
    period, phases = found.period, np.sort(found.phases)
    halfway = (phases + np.append(phases[1:], phases[0] + period)) / 2 % period
    origins = np.append(phases, halfway)
    n_ticks = Fraction(period / step).limit_denominator(_MOST_FIXES_A_STEP).numerator  # in a cycle
    ticks = origins[:, None, None] + step * np.arange(n_ticks)
    since_fix = (ticks - phases[:, None]) / period % 1  # on (origin, schedule, tick)
    to_fix = np.minimum(since_fix, 1 - since_fix).mean(axis=2)
    return float(origins[np.ptp(to_fix, axis=1).round(3).argmin()])


def _peak_kept(peaks: list[Peak], period: float, tracks: Tracks) -> tuple[Array, ...]:
    """For each trajectory: the first peak that it keeps; its number of fixes, and its span."""
    starts, n_fixes = tracks.offsets[:-1], np.diff(tracks.offsets)
    first, last = tracks.times[starts], tracks.times[starts + n_fixes - 1]
    # A device that is faster than the others can be at a peak only once in each period.
    n_chances = np.minimum(n_fixes, (last - first) // period + 1)
    n_at_peak = [np.add.reduceat(peak.holds(tracks.times, period), starts) for peak in peaks]
    keeps = np.array(n_at_peak) >= np.maximum(_SCHEDULED_SHARE * n_chances, FEWEST_IN_PHASE)
    return np.where(keeps.any(axis=0), keeps.argmax(axis=0), _NONE), n_fixes, first, last


def _are_evenly_spaced(peaks: list[Peak], period: float) -> bool:
    spacing = np.diff(np.sort([peak.middle for peak in peaks])) / period
    return bool(np.allclose(spacing, 1 / len(peaks), rtol=0, atol=0.01))


def _label(phase: float, period: float, datetimes: bool) -> str:
    """A time at which a fix is due, such as "01:00"."""
    if not datetimes:
        return f"{phase:.6g}"
    time = pd.Timestamp(int(phase))
    day = f"day {time.dayofyear}, " if period > _DAY else ""
    is_whole_minute = time == time.floor("min")
    return day + time.time().isoformat("minutes" if is_whole_minute else "auto")
