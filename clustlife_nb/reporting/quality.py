"""How good the data is: what reading left out, how often devices report, and what is covered."""

import json
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.arguments import duration_text
from clustlife_nb.datamodel.blocks import without_clusters
from clustlife_nb.datamodel.checks import checked
from clustlife_nb.datamodel.schema import axes_of, length_units
from clustlife_nb.datamodel.storage import Block, Job, storage_of
from clustlife_nb.datamodel.time_axis import has_datetimes, step_of
from clustlife_nb.io.clean import sampling_intervals
from clustlife_nb.io.fixes import as_fixes
from clustlife_nb.io.report import as_keywords
from clustlife_nb.io.zones import zone_label
from clustlife_nb.words import counted

_UNITS = (("days", 86_400), ("h", 3600), ("min", 60), ("s", 1))


@dataclass(frozen=True)
class Quality:
    """The quality of some data, which prints as text and shows as a table in a notebook.

    Attributes
    ----------
    rows
        How many rows were read. None for a Dataset that was not made from fixes.
    dropped
        How many rows were left out, by reason.
    intervals
        The shortest, median, 95th percentile and longest time between a trajectory's fixes, in
        seconds or in the unit of numbered times.
    coverage
        For each trajectory, the share of ticks with a position. None for fixes.
    lines
        The label and text of each printed line.
    unbridged
        The share of the time between fixes that resampling left without a position. None for fixes.
    """

    rows: int | None
    dropped: dict[str, int]
    intervals: dict[str, float]
    coverage: pd.Series | None
    lines: list[tuple[str, str]]
    unbridged: float | None

    def __repr__(self) -> str:
        """Give a line for each figure."""
        width = max(len(label) for label, _ in self.lines) + 2
        return "\n".join(f"{label:<{width}}{text}" for label, text in self.lines)

    def _repr_html_(self) -> str:
        cell = '<td style="text-align: left; white-space: pre-wrap; padding-right: 1em">{}</td>'
        rows = ("".join(cell.format(escape(text)) for text in line) for line in self.lines)
        return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


def quality(data: pd.DataFrame | xr.Dataset) -> Quality:
    """Report the rows that were dropped, how often fixes come, and how much time has positions.

    Parameters
    ----------
    data
        What `cl.read` or `cl.resample` returns. Only a Dataset has ticks and gaps.

    Returns
    -------
    Quality
        It prints as text, and has the figures as `rows`, `dropped`, `intervals`, `coverage` and
        `unbridged`.

    See Also
    --------
    resample : Its `max_gap` and `parked` decide which gaps are bridged.

    Examples
    --------
    >>> import pandas as pd
    >>> fixes = cl.read(pd.DataFrame({"id": [1, 1, 1, 2], "t": [0, 0, 2, 2], "x": 0, "y": 0}))
    >>> cl.quality(cl.resample(fixes, 1))
    Columns                trajectory='id', time='t', x='x', y='y'
    Rows read              4
      repeated fix         1 (25.0%)
    Rows kept              3 (75.0%)
    Sampling interval      shortest 2, median 2, 95th percentile 2, longest 2
    Ticks                  3 at step 1, for 2 trajectories
    Ticks with a position  66.7% (by trajectory: least 33.3%, median 66.7%, most 100.0%)
    Gaps                   max_gap = 6 (the default) left none of the time between fixes unbridged.
    """
    if isinstance(data, xr.Dataset):
        ds = checked(data)
        report = json.loads(ds.attrs.get("read_quality", "{}"))
        is_dated, coverage = has_datetimes(ds), _coverage(ds)
        extent = _tick_lines(ds, coverage) + [("Gaps", text) for text in gap_summary(ds)]
        unbridged = json.loads(ds.attrs.get("gap_report", "{}")).get("unbridged")
    else:
        fixes = as_fixes(data)
        report = fixes.attrs["quality"] | {"intervals": sampling_intervals(fixes)}
        is_dated, coverage = fixes["time"].dtype.kind == "M", None
        extent, unbridged = _fix_lines(fixes), None
    intervals = report.get("intervals", {})
    lines = _row_lines(report) if report else []
    if intervals:
        texts = (f"{name} {_interval_text(value, is_dated)}" for name, value in intervals.items())
        lines.append(("Sampling interval", ", ".join(texts)))
    n_rows, dropped = report.get("rows"), report.get("dropped", {})
    return Quality(n_rows, dropped, intervals, coverage, lines + extent, unbridged)


def gap_summary(ds: xr.Dataset) -> list[str]:
    """A sentence on the `max_gap` in use and what it left unbridged; none if that is not known."""
    if "gap_report" not in ds.attrs:
        return []
    report = json.loads(ds.attrs["gap_report"])
    least, median, most = (_interval_text(gap, has_datetimes(ds)) for gap in report["max_gap"])
    if "max_gap" in ds.attrs:
        limit = f"max_gap = {median}"
    elif least == most:
        limit = f"max_gap = {median} (the default)"
    else:
        limit = f"max_gap = {least} to {most} by trajectory (the default; median {median})"
    if "parked" in ds.attrs:
        limit += f" and parked = {ds.attrs['parked']:g} {length_units(ds)}".rstrip()
    share = _percent(report["unbridged"]) if report["unbridged"] else "none"
    return [f"{limit} left {share} of the time between fixes unbridged."]


def _percent(share: float) -> str:
    return "<0.1%" if share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def _row_lines(report: dict[str, Any]) -> list[tuple[str, str]]:
    def share(count: int) -> str:
        return f"{count:,} ({_percent(count / report['rows'])})"

    return [
        ("Columns", as_keywords(report["columns"])),
        ("Rows read", f"{report['rows']:,}"),
        *((f"  {reason}", share(count)) for reason, count in report["dropped"].items()),
        ("Rows kept", share(report["rows"] - sum(report["dropped"].values()))),
    ]


def _fix_lines(fixes: pd.DataFrame) -> list[tuple[str, str]]:
    zone = fixes.attrs.get("timezone")
    clock = (
        "" if not zone else " UTC" if zone == "UTC" else f" UTC (local time: {zone_label(zone)})"
    )
    whose = counted(len(fixes["trajectory"].cat.categories), "trajectory")
    return [
        ("Fixes", f"{len(fixes):,}, of {whose}"),
        ("Time span", f"{fixes['time'].min()} to {fixes['time'].max()}{clock}"),
    ]


def _tick_lines(ds: xr.Dataset, coverage: pd.Series) -> list[tuple[str, str]]:
    ticks = f"{ds.sizes['time']:,} at step {duration_text(step_of(ds))}"
    spread = (
        f"least {coverage.min():.1%}, median {coverage.median():.1%}, most {coverage.max():.1%}"
    )
    return [
        ("Ticks", f"{ticks}, for {counted(len(coverage), 'trajectory')}"),
        ("Ticks with a position", f"{coverage.mean():.1%} (by trajectory: {spread})"),
    ]


def _coverage(ds: xr.Dataset) -> pd.Series:
    def count(frames: Frames, block: Block) -> Array:
        placed = frames.trajectory[~np.isnan(frames.points).any(axis=1)]
        return np.bincount(placed, minlength=width)

    width = ds.sizes["trajectory"]
    positions = storage_of(without_clusters(ds) if axes_of(ds) else ds)
    counts = sum(positions.map(count, Job("Counting positions", before=0)), np.zeros(width))
    return pd.Series(counts / ds.sizes["time"], ds.indexes["trajectory"], name="coverage")


def _interval_text(value: float, is_dated: bool) -> str:
    if not is_dated:
        return f"{value:g}"
    unit, seconds = next(pair for pair in _UNITS if value >= 2 * pair[1] or pair[0] == "s")
    return f"{value / seconds:.3g} {unit}"
