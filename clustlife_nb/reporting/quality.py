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
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.datamodel.storage import Block, Job, storage_of
from clustlife_nb.datamodel.time_axis import has_datetimes, step_of
from clustlife_nb.io.clean import sampling_intervals
from clustlife_nb.io.fixes import as_fixes
from clustlife_nb.io.report import as_keywords, undeployed_text
from clustlife_nb.io.zones import zone_label
from clustlife_nb.reporting.gaps import bridge_error, gap_sentences
from clustlife_nb.reporting.missed import missed_shares, missed_text
from clustlife_nb.reporting.phrases import interval_text, percent, some_of
from clustlife_nb.reporting.suspects import suspects_of_dataset, suspects_of_fixes
from clustlife_nb.resampling.fleet import fleet_of
from clustlife_nb.resampling.missed import missed_fixes
from clustlife_nb.words import counted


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
        The share of the time between fixes that resampling left without a position, not counting
        the breaks in which nobody was recorded. None for fixes.
    error
        The median distance by which bridging missed the fixes that were hidden from it. None for
        fixes, and for the methods that bridge nothing.
    missed
        For each device that missed fixes, their share of those that were due. They show as rows
        without a position, or as short gaps in a regular interval.
    deployments
        Periods for `read(deployments=)` that leave out the still tracks and twins that are named.
    """

    rows: int | None
    dropped: dict[str, int]
    intervals: dict[str, float]
    coverage: pd.Series | None
    lines: list[tuple[str, str]]
    unbridged: float | None
    error: float | None
    missed: dict[str, float]
    deployments: pd.DataFrame

    def __repr__(self) -> str:
        """Give a line for each figure."""
        width = max(len(label) for label, _ in self.lines) + 2
        return "\n".join(f"{label:<{width}}{text}" for label, text in self.lines)

    def _repr_html_(self) -> str:
        cell = '<td style="text-align: left; white-space: {}; padding-right: 1em">{}</td>'
        rows = (
            cell.format("pre", escape(label)) + cell.format("pre-wrap", escape(text))
            for label, text in self.lines
        )
        return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


def quality(data: pd.DataFrame | xr.Dataset) -> Quality:
    """Report what reading dropped, how often fixes come, which are suspect, and what is a guess.

    Parameters
    ----------
    data
        What `cl.read` or `cl.resample` returns. Only a Dataset has ticks and gaps.

    Returns
    -------
    Quality
        It prints as text, and has the figures as `rows`, `dropped`, `intervals`, `missed`,
        `coverage`, `unbridged` and `error`. It names the tracks that begin or end by lying still,
        and those that have the same fixes as another track. To drop those, pass its `deployments`
        to `read`. It also names ids that a tracker has swapped. The figures on gaps describe all
        the fixes, so a later selection does not change them. Breaks in which nobody was recorded
        are counted separately.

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
        extent = _tick_lines(ds, coverage)
        extent += [("Gaps", text) for text in gap_sentences(ds)]
        extent += [("Guesses", text) for text in bridge_error(ds)]
        gaps, suspects = json.loads(ds.attrs.get("gap_report", "{}")), suspects_of_dataset(ds)
        skipped = json.loads(ds.attrs.get("missed_fixes", "{}"))
    else:
        fixes = as_fixes(data)
        report = fixes.attrs["quality"] | {"intervals": sampling_intervals(fixes)}
        is_dated, coverage = fixes["time"].dtype.kind == "M", None
        fleet = fleet_of(fixes)
        extent, gaps, suspects = _fix_lines(fixes), {}, suspects_of_fixes(fleet)
        skipped = missed_fixes(fleet)
    intervals = report.get("intervals", {})
    lines = _row_lines(report) if report else []
    if intervals:
        texts = (f"{name} {interval_text(value, is_dated)}" for name, value in intervals.items())
        lines.append(("Sampling interval", ", ".join(texts)))
    missed = missed_shares(report.get("missed", {}), skipped)
    if missed:
        lines.append(("Missed fixes", missed_text(missed)))
    return Quality(
        report.get("rows"),
        report.get("dropped", {}),
        intervals,
        coverage,
        lines + extent + suspects.lines(),
        gaps.get("unbridged"),
        gaps.get("error", [None])[0],
        missed,
        suspects.deployments(),
    )


def _row_lines(report: dict[str, Any]) -> list[tuple[str, str]]:
    def share(count: int) -> str:
        return f"{count:,} ({percent(count / report['rows'])})"

    return [
        ("Columns", as_keywords(report["columns"])),
        *([("Not read", some_of(unread, ", "))] if (unread := report.get("unread")) else []),
        ("Rows read", f"{report['rows']:,}"),
        *((f"  {reason}", share(count)) for reason, count in report["dropped"].items()),
        *([("Left out", undeployed_text(ids))] if (ids := report.get("undeployed")) else []),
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
