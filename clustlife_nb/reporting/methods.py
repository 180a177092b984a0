"""A run's settings as a paragraph for the methods section of a paper."""

import json
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.datamodel.arguments import duration_text
from clustlife_nb.datamodel.blocks import map_blocks
from clustlife_nb.datamodel.holes import steps_when_clustered
from clustlife_nb.datamodel.schema import TIME_TO_FIX, axes_of, is_geographic, length_units
from clustlife_nb.datamodel.settings import (
    WAS_MOVING,
    Settings,
    by_names,
    settings_of,
    stop_rule_of,
)
from clustlife_nb.datamodel.storage import Block, Job
from clustlife_nb.datamodel.time_axis import (
    clock_name,
    clock_of,
    has_datetimes,
    step_attribute,
    step_of,
)
from clustlife_nb.reporting.phrases import percent
from clustlife_nb.words import counted

_INTERPOLATION = {
    "guided": "by linear interpolation between fixes, except that across missed fixes a track was "
    "bent towards the paths of its nearest companions, by a weight that was fitted to hidden fixes",
    "linear": "by linear interpolation between fixes",
    "next": "taking the next fix",
    "previous": "taking the previous fix",
    "nearest": "taking the nearest fix",
}


def methods_paragraph(ds: xr.Dataset) -> str:
    """Say in whole sentences how the Dataset's clusters were found.

    A test or a rate is not in the Dataset, so its table has its own sentences in `attrs`.
    """
    settings, times = settings_of(ds), ds.indexes["time"]
    how = f", {_INTERPOLATION[_method_used(ds)]}" if "method" in ds.attrs else ""
    sentences = [
        f"We analysed {counted(ds.sizes['trajectory'], 'trajectory')} from {times[0]} to "
        f"{times[-1]}{clock_name(ds)} with clustlife_nb {version('clustlife_nb')}.",
        *_reading(ds),
        f"Positions were taken at a step of {duration_text(step_of(ds))}{how}.",
        *_gaps(ds),
        *_guesses(ds),
        *(["Distances were straight lines in three dimensions."] if "z" in axes_of(ds) else []),
        *_clustering(ds, settings),
        *_tracking(ds, settings),
        "Events that a lost signal could explain were marked as censored"
        + (", as were those within that window of the data's edges." if settings.windows else "."),
    ]
    if axes_of(ds) and not length_units(ds):
        sentences.append(
            "[The data did not name its unit of length. If that is metres, set "
            'ds.attrs["length_units"] = "m" and print this paragraph again.]'
        )
    return " ".join(sentences)


def _method_used(ds: xr.Dataset) -> str:
    """Guiding leaves the lines straight where companions tell nothing, or no fix was missed."""
    report = json.loads(ds.attrs.get("gap_report", "{}"))
    is_straight = bool(report) and report.get("error") == report.get("straight")
    return "linear" if ds.attrs["method"] == "guided" and is_straight else str(ds.attrs["method"])


def _reading(ds: xr.Dataset) -> Iterator[str]:
    """Give rules and no counts, since the Dataset may be a selection from what was read."""
    report = json.loads(ds.attrs.get("read_quality", "{}"))
    selection = report.get("selection", {})
    if "another sensor" in report.get("dropped", {}):
        yield "Only the GPS fixes were used, and not the rows of other sensors."
    if "deployments" in selection:
        yield "Fixes outside their trajectory's deployments were left out."
    if box := selection.get("bbox"):
        across, up = ("longitude", "latitude") if is_geographic(ds) else "xy"
        west, south, east, north = (f"{edge:.10g}" for edge in box)
        extent = f"{across} from {west} to {east} and {up} from {south} to {north}"
        yield f"Only fixes with {extent} were used."
    if speed := selection.get("max_speed"):
        limit = _speed(ds, speed)
        yield f"Runs of up to five fixes that were reached and left at over {limit} were removed."
    elif "impossible leap" in report.get("dropped", {}):
        yield "Fixes that could only have been reached and left faster than sound were removed."


def _gaps(ds: xr.Dataset) -> Iterator[str]:
    if "gap_report" not in ds.attrs:
        return
    least, median, most = json.loads(ds.attrs["gap_report"])["max_gap"]
    limit = duration_text(pd.Timedelta(seconds=median) if has_datetimes(ds) else median)
    if least != most:
        limit = f"a limit that followed from each trajectory's usual interval (median {limit})"
    parked = ds.attrs.get("parked")
    unless = f", unless the gap's ends were within {_length(ds, parked)}" if parked else ""
    if ds.attrs.get("method") in ("next", "previous", "nearest"):
        yield f"No position was taken from a fix that was further off in time than {limit}{unless}."
    else:
        yield f"A gap between fixes was not bridged if it was longer than {limit}{unless}."


def _guesses(ds: xr.Dataset) -> Iterator[str]:
    if TIME_TO_FIX not in ds or ds.sizes["time"] < 2:
        return
    half_step = clock_of(ds)[1] / 2

    def counts(frames: Frames, _: Block) -> tuple[int, int]:
        to_fix = np.asarray(frames.values[TIME_TO_FIX])
        return int((to_fix >= half_step).sum()), int((to_fix >= 0).sum())

    job = Job("Counting guesses", 0, variables=[TIME_TO_FIX])
    n_guessed, n = map(sum, zip(*map_blocks(counts, ds, job), strict=True))
    yield (
        f"Of the {counted(n, 'position')}, {percent(n_guessed / n) if n_guessed else 'none'} were "
        "estimated at half a step or more from the nearest fix."
    )


def _clustering(ds: xr.Dataset, settings: Settings) -> Iterator[str]:
    if settings.error_radius is not None:
        radius = _length(ds, settings.error_radius)
        within = f"its error radius (median {radius})" if "error_radius" in ds else radius
        stopped = f"A trajectory counted as stopped while it stayed within {within} of one place"
        if settings.min_stop:
            stopped += f" for at least {settings.min_stop}"
        if settings.cluster_radius:
            stopped += f", and a cluster within {_length(ds, settings.cluster_radius)}"
        yield f"{stopped}."
    least = f"Clusters had at least {counted(settings.min_cluster, 'member')}"
    if settings.eps is None:
        by = f", and were found at each step by {settings.estimator}" if settings.estimator else ""
        yield f"{least}{by}."
        return
    conditions = [f"were at most {_length(ds, settings.outer_eps or settings.eps)} apart"]
    if by_names(ds):
        conditions.append(f"had the same value of {' and '.join(map(repr, by_names(ds)))}")
    if settings.where == "moving":
        conditions.append("were both moving")
    elif settings.where:
        conditions.append(f"were both selected by the variable '{settings.where}'")
    if speed := settings.max_relative_speed:
        conditions.append(f"had a relative speed of at most {_speed(ds, speed)}")
    *others, last = conditions
    listed = f"{', '.join(others)} and {last}" if others else last
    if settings.min_contact != 1:
        listed += f", for at least {_steps(ds, settings.min_contact, 0)} on end"
    if settings.outer_eps:
        yield (
            f"Two trajectories were neighbours throughout any unbroken period in which they "
            f"{listed}, provided that they came within {_length(ds, settings.eps)} at least once."
        )
    else:
        yield f"Two trajectories were neighbours if they {listed}."
    if WAS_MOVING in ds and (stops := stop_rule_of(ds[WAS_MOVING])):
        yield (
            f"There, '{WAS_MOVING}' is whether a trajectory was moving, by an error radius of "
            f"{_length(ds, stops.error_radius)} and stops of at least "
            f"{counted(stops.min_ticks, 'step')}."
        )
    yield (
        f"{least}, and were found at each step by DBSCAN (Ester et al. 1996) with "
        f"min_samples = {settings.min_samples or settings.min_cluster}."
    )


def _tracking(ds: xr.Dataset, settings: Settings) -> Iterator[str]:
    strays = "counting" if settings.count_strays else "not counting"
    limit = settings.max_dist_centroid
    yield (
        "Following Portugal, Alencar and Cowan (2019), clusters at consecutive steps were the "
        f"same one if they shared at least {settings.min_shared * 100:g}% of the members of each, "
        f"{strays} those who came or went on their own"
        + (f", and if their centres were at most {_length(ds, limit)} apart." if limit else ".")
    )
    if settings.windows:
        windows = " and then ".join(
            _steps(ds, n, call) for call, n in enumerate(settings.windows, 1)
        )
        yield f"Changes of membership that were undone within {windows} were removed."


def _steps(ds: xr.Dataset, number: Any, call: int) -> str:
    """Count the steps of `detect` (call 0) or a `smooth`, with their length if that has changed."""
    now = step_attribute(step_of(ds))
    then = steps_when_clustered(ds, now)[call]
    return counted(int(number), "step") + ("" if then == now else f" of {then} (before thinning)")


def _speed(ds: xr.Dataset, speed: float) -> str:
    return f"{_length(ds, speed)} per {'second' if has_datetimes(ds) else 'unit of time'}"


def _length(ds: xr.Dataset, length: float) -> str:
    return f"{length:g} {length_units(ds) or 'units'}"
