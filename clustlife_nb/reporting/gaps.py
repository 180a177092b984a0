"""What resampling did with the gaps between fixes, in sentences."""

import json

import xarray as xr

from clustlife_nb.datamodel.schema import length_units
from clustlife_nb.datamodel.settings import rules_of
from clustlife_nb.datamodel.time_axis import has_datetimes
from clustlife_nb.reporting.phrases import interval_text, percent, some_of
from clustlife_nb.words import counted


def gap_summary(ds: xr.Dataset) -> list[str]:
    """A sentence on the `max_gap` in use and what it left unbridged; none if that is not known."""
    if "gap_report" not in ds.attrs:
        return []
    report = json.loads(ds.attrs["gap_report"])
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


def slow_movers(ds: xr.Dataset) -> list[str]:
    """A sentence on those whose gaps are too long to guess across, if there are any."""
    report = json.loads(ds.attrs.get("gap_report", "{}"))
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
    report = json.loads(ds.attrs.get("gap_report", "{}"))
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
