"""What resampling did with the gaps between fixes, in sentences."""

import json
from typing import Any

import xarray as xr

from clustlife_nb.datamodel.schema import length_units
from clustlife_nb.datamodel.settings import rules_of
from clustlife_nb.datamodel.time_axis import has_datetimes
from clustlife_nb.reporting.phrases import interval_text, percent, some_of
from clustlife_nb.words import counted


def gap_sentences(ds: xr.Dataset) -> list[str]:
    """All that there is to say of the gaps that were left without positions."""
    return [*gap_summary(ds), *silent_at_rest(ds), *stranded_fixes(ds), *slow_trajectories(ds)]


def _report(ds: xr.Dataset) -> dict[str, Any]:
    return dict(json.loads(ds.attrs.get("gap_report", "{}")))


def gap_summary(ds: xr.Dataset) -> list[str]:
    """A sentence on the `max_gap` in use and what it left unbridged; none if that is not known."""
    if "gap_report" not in ds.attrs:
        return []
    report = _report(ds)
    least, median, most = (interval_text(gap, has_datetimes(ds)) for gap in report["max_gap"])
    if "max_gap" in ds.attrs:
        limit = f"max_gap = {median}"
    elif least == most:
        limit = f"max_gap = {median} (the default)"
    else:
        limit = f"max_gap = {least} to {most} by trajectory (the default; median {median})"
    if "parked" in ds.attrs:
        limit += f" and parked = {ds.attrs['parked']:g} {length_units(ds)}".rstrip()
    share = percent(report["unbridged"]) if report["unbridged"] else "none"
    sentence = f"{limit} left {share} of the time between fixes unbridged"
    if report.get("n_breaks"):
        length = interval_text(report["in_breaks"], has_datetimes(ds))
        breaks = f"{counted(report['n_breaks'], 'break')} ({length})"
        sentence += f", apart from {breaks} when nobody was recorded"
    return [f"{sentence}."]


def stranded_fixes(ds: xr.Dataset) -> list[str]:
    """A sentence on the fixes that gave no position, if there are any."""
    n_stranded, n_fixes = _report(ds).get("stranded", (0, 0))
    if not n_stranded:
        return []
    return [
        f"Of the fixes, {n_stranded:,} ({percent(n_stranded / n_fixes)}) are stranded: their "
        "trajectory has no position at the tick before them, nor at the tick after."
    ]


def parked_radius(ds: xr.Dataset) -> float | None:
    """The `parked` to pass to `resample`, if many devices fall silent at rest."""
    radius: float | None = _report(ds).get("at_rest", [None])[0]
    return radius


def silent_at_rest(ds: xr.Dataset) -> list[str]:
    """A sentence that names the `parked` to pass, if many devices fall silent at rest."""
    if "at_rest" not in (report := _report(ds)):
        return []
    radius, share = report["at_rest"]
    within = f"{radius:g} {length_units(ds) or 'units'}"
    return [
        f"Devices seem to fall silent at rest: {percent(share)} of the unbridged time is in gaps "
        f"that end within {within} of where they began. Company at rest is then missed. If they "
        f"stayed in place, resample with parked={radius:g} to bridge those gaps."
    ]


def slow_trajectories(ds: xr.Dataset) -> list[str]:
    """A sentence on those whose gaps are too long to guess across, if there are any."""
    report = _report(ds)
    present = set(ds.indexes["trajectory"].astype(str)) if report.get("too_slow") else ()
    names = [name for name in report.get("too_slow", []) if name in present]
    if not names:
        return []
    return [
        f"These report far more slowly than the fleet, and have no position in gaps of over "
        f"{interval_text(report['outage'], has_datetimes(ds))}: {some_of(names, ', ')}."
    ]


def bridge_error(ds: xr.Dataset) -> list[str]:
    """A sentence on how far off a bridged position is, beside `eps` if there is one."""
    report = _report(ds)
    if "error" not in report:
        return []

    def length(value: float) -> str:
        return f"{float(f'{value:.2g}'):,g} {length_units(ds) or 'units'}"

    (usual, high), straight = report["error"], report["straight"][0]
    sentence = f"A position across a missed fix is usually {length(usual)} off"
    if length(straight) != length(usual):
        sentence += f" ({length(straight)} on a straight line)"
    sentence += f", and one in ten is over {length(high)} off"
    if eps := rules_of(ds).eps:
        sentence += f", against eps = {eps:g} {length_units(ds)}".rstrip()
    return [f"{sentence}, as hiding {report['n_hidden']:,} of the fixes showed."]
