"""What became of the gaps between fixes, as the Dataset records it for `quality`."""

import json
import math
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustlife_nb.core.geometry import distance, from_chord
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.resampling import gaps
from clustlife_nb.core.resampling.intervals import USUAL_GAPS
from clustlife_nb.core.resampling.tracks import ROUNDING, TimedTracks, lengths
from clustlife_nb.datamodel.arguments import duration_text
from clustlife_nb.resampling.bridging import Bridging
from clustlife_nb.resampling.fleet import Fleet, Parts
from clustlife_nb.resampling.timing import Timing, as_duration, round_length

_MOST_STRANDED = 0.1  # of the fixes. A season on a slower schedule is more, and odd fixes are less.
# A gap was spent at rest if it ends so many times nearer than a random walk would. By chance, one
# in about the square of this does.
_NEARER = 5
# Rests are worth a word if they are so much of the unbridged time, and so much of all the time.
_TELLING_SHARES = 0.25, 0.05


class Gaps(NamedTuple):
    """What the limits leave out. Times are in ticks, and a span is a row of start and end."""

    whole: Array  # the span of each trajectory
    recorded: Array  # the spans without an outage
    unbridged: Array  # spans
    moved: Array  # for each of those: how far apart the fixes at its ends are
    n_stranded: Array  # for each run of fixes that is beside no position
    lone_times: Array  # of the stranded fixes that are no part of a short trip
    lone_gaps: Array  # for each of those: the time to the nearer fix of its trajectory


def find_gaps(tracks: Parts[TimedTracks], timing: Timing, method: str) -> Gaps:
    """Those of all the parts."""
    parts = tracks.map(partial(_gaps_in, timing, method)).compute()
    return Gaps(*map(np.concatenate, zip(*parts, strict=True)))


def _gaps_in(timing: Timing, method: str, tracks: TimedTracks) -> Gaps:
    times, firsts, lasts = tracks.times, tracks.offsets[:-1], tracks.offsets[1:] - 1
    runs = gaps.runs_of(tracks)
    recorded = gaps.joined_within(tracks, runs, timing.outage)
    fix, spans = gaps.unbridged(tracks, runs, method)
    stranded = gaps.stranded(tracks, runs, method, timing.clock.n_ticks)
    # A run of several fixes between two ticks is a short trip, and so is a track's only fix.
    is_lone = (stranded.first == stranded.last) & (firsts < lasts)[stranded.track]
    lone, track = stranded.first[is_lone], stranded.track[is_lone]
    since = np.where(lone > firsts[track], times[lone] - times[lone - 1], np.inf)
    until = np.where(lone < lasts[track], times.take(lone + 1, mode="clip") - times[lone], np.inf)
    return Gaps(
        np.column_stack([times[firsts], times[lasts]]),
        np.column_stack([times[recorded.first], times[recorded.last]]),
        spans,
        distance(tracks.points[fix], tracks.points[fix + 1], timing.geographic),
        stranded.last - stranded.first + 1,
        times[lone],
        np.minimum(since, until),
    )


def ask_about_stranded(found: Gaps, fleet: Fleet, timing: Timing) -> None:
    """Raise a question if many fixes would give no position, as a slower season's do."""
    n_lone, clock = len(found.lone_times), timing.clock
    if n_lone <= _MOST_STRANDED * timing.n_fixes:
        return

    def length(ticks: float) -> str | float:
        rounded = round_length(ticks * clock.step, fleet.datetimes)
        return duration_text(as_duration(rounded, True)) if fleet.datetimes else rounded

    def time(tick: float) -> str:
        at = clock.origin + (clock.first + tick) * clock.step
        return f"{pd.Timestamp(int(at)):%Y-%m-%d %H:%M}" if fleet.datetimes else f"{at:.6g}"

    start, end = np.quantile(found.lone_times, [0.01, 0.99])
    usual, longer = np.quantile(found.lone_gaps, [0.5, 0.95])
    limit = length(np.median(timing.max_gaps))
    raise ValueError(
        f"{n_lone:,} of the {timing.n_fixes:,} fixes would give no position, because the gaps on "
        f"both sides of them are too long to bridge. They lie mostly from {time(start)} to "
        f"{time(end)}{' UTC' * ('timezone' in fleet.attrs)}, and come about every "
        f"{length(usual)}, as on a slower schedule. Pass "
        f"max_gap={length(max(USUAL_GAPS * usual, 1.1 * longer))!r} to keep them, though the "
        f"positions between them are then rough guesses. To go without them, pass "
        f"max_gap={limit!r}."
    )


def gap_report(fleet: Fleet, found: Gaps, timing: Timing, bridging: Bridging) -> str:
    """The limits in use, the time left unbridged, and how good the bridges are, as JSON."""
    breaks = gaps.breaks_between(found.recorded, timing.outage)
    # A gap across a break runs from one recording to another, and nothing in it was lost.
    n_over_at_start = breaks[:, 1].searchsorted(found.unbridged[:, 0], "right")
    n_begun_at_end = breaks[:, 0].searchsorted(found.unbridged[:, 1])
    is_across = n_over_at_start < n_begun_at_end
    tracked = _time_in(found.whole) - _time_in(found.unbridged[is_across])
    lost = found.unbridged[~is_across]
    limits = np.quantile(timing.max_gaps, [0, 0.5, 1], method="lower")
    report = {
        "max_gap": _rounded(limits * timing.step),
        "unbridged": _time_in(lost) / tracked if tracked > ROUNDING else 0.0,
        "n_breaks": len(breaks),
        "in_breaks": _time_in(breaks) * timing.step,
        "too_slow": fleet.names[timing.too_slow].astype(str).tolist(),
        "outage": timing.outage * timing.step,
        "stranded": [int(found.n_stranded.sum()), timing.n_fixes],
    }
    if timing.parked is None and (rests := _rests(lost, found.moved[~is_across], tracked, timing)):
        report["at_rest"] = rests
    if bridging.hidden is not None and bridging.errors is not None:
        for name, chords in (
            ("error", bridging.errors),
            ("straight", lengths(bridging.hidden.error)),
        ):
            report[name] = _rounded(np.quantile(from_chord(chords, timing.geographic), [0.5, 0.9]))
        report["n_hidden"] = len(bridging.errors)
    return json.dumps(report)


def _rests(lost: Array, moved: Array, tracked: float, timing: Timing) -> tuple[float, float] | None:
    """If devices fall silent at rest: the `parked` to pass, and its share of the time lost."""
    length = lost[:, 1] - lost[:, 0]
    random_walk = timing.usual_move * np.sqrt(length / max(timing.interval, 1))
    is_rest = moved <= random_walk / _NEARER
    if not is_rest.any():
        return None
    usual, widest = np.quantile(
        moved[is_rest], [0.5, 0.99], weights=length[is_rest], method="inverted_cdf"
    )
    # Twice the median holds nearly all of a receiver's scatter. Some repeat a position exactly.
    radius = _round_up(min(2 * usual, widest) or timing.usual_move / 100 or 1)
    gained, (of_gaps, of_all) = _time_in(lost[moved <= radius]), _TELLING_SHARES
    if gained < max(of_gaps * _time_in(lost), of_all * tracked):
        return None
    return radius, gained / _time_in(lost)


def _round_up(number: float) -> float:
    """The next of 1, 2, 5, 10, 20 and so on.

    >>> _round_up(1.4), _round_up(50), _round_up(0.06)
    (2.0, 50.0, 0.1)
    """
    power = math.floor(math.log10(number))
    return min(each for digit in (1, 2, 5, 10) if (each := float(f"{digit}e{power}")) >= number)


def _time_in(spans: Array) -> float:
    # Sorted, so that the order of the trajectories does not matter.
    return float(np.sort(spans[:, 1] - spans[:, 0]).sum())


def _rounded(numbers: Array) -> list[float]:
    return [float(f"{number:.9g}") for number in numbers]
