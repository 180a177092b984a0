"""What became of the gaps between fixes, as the Dataset records it for `quality`."""

import json
import math

import numpy as np

from clustlife_nb.core.geometry import from_chord
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.resampling.interpolation import unbridged_spans
from clustlife_nb.core.resampling.tracks import ROUNDING, TimedTracks, lengths
from clustlife_nb.resampling.bridging import Bridging
from clustlife_nb.resampling.fleet import Fleet, Parts
from clustlife_nb.resampling.timing import Timing


def gap_report(fleet: Fleet, tracks: Parts[TimedTracks], timing: Timing, bridging: Bridging) -> str:
    """The limits in use, the time left unbridged, and how good the bridges are, as JSON."""

    def spans(part: TimedTracks) -> tuple[Array, Array, Array]:
        whole = np.column_stack([part.times[part.offsets[:-1]], part.times[part.offsets[1:] - 1]])
        return whole, unbridged_spans(part, bridging.method), _recorded(part, timing.outage)

    whole, unbridged, recorded = map(np.concatenate, zip(*tracks.map(spans).compute(), strict=True))
    breaks = _between(recorded, timing.outage)
    # A gap across a break runs from one recording to another, and nothing in it was lost.
    is_across = breaks[:, 1].searchsorted(unbridged[:, 0], "right") < breaks[:, 0].searchsorted(
        unbridged[:, 1]
    )
    tracked = _time_in(whole) - _time_in(unbridged[is_across])
    limits = np.quantile(timing.max_gaps, [0, 0.5, 1], method="lower")
    report = {
        "max_gap": _rounded(limits * timing.step),
        "unbridged": _time_in(unbridged[~is_across]) / tracked if tracked > ROUNDING else 0.0,
        "n_breaks": len(breaks),
        "in_breaks": _time_in(breaks) * timing.step,
        "too_slow": fleet.names[timing.too_slow].astype(str).tolist(),
        "outage": timing.outage * timing.step,
    }
    if bridging.hidden is not None and bridging.errors is not None:
        for name, chords in (
            ("error", bridging.errors),
            ("straight", lengths(bridging.hidden.error)),
        ):
            report[name] = _rounded(np.quantile(from_chord(chords, timing.geographic), [0.5, 0.9]))
        report["n_hidden"] = len(bridging.errors)
    return json.dumps(report)


def _recorded(tracks: TimedTracks, outage: float) -> Array:
    """The start and end of each run of fixes without an outage."""
    limits = np.repeat(np.maximum(tracks.max_gaps, outage), np.diff(tracks.offsets))
    last = np.flatnonzero(~((tracks.gaps() <= limits + ROUNDING) | tracks.parked))
    return np.column_stack([tracks.times[np.append(0, last[:-1] + 1)], tracks.times[last]])


def _between(recorded: Array, outage: float) -> Array:
    """The breaks, in which nobody at all was recorded for longer than an outage."""
    start, end = np.sort(recorded, axis=0).T
    is_break = start[1:] - end[:-1] > outage + ROUNDING
    return np.column_stack([end[:-1][is_break], start[1:][is_break]])


def _time_in(spans: Array) -> float:
    # fsum is exact, so the order of the trajectories does not matter.
    return math.fsum(np.diff(spans).ravel().tolist())


def _rounded(numbers: Array) -> list[float]:
    return [float(f"{number:.9g}") for number in numbers]
