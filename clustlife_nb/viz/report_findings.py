"""The findings that a report opens with, chosen to suit the data."""

import warnings
from html import escape
from typing import NamedTuple

import pandas as pd
import xarray as xr

from clustlife_nb.datamodel.time_axis import has_datetimes, local_time, step_of
from clustlife_nb.inference.rates import rates
from clustlife_nb.lives.survival import survival
from clustlife_nb.reporting.headlines import divisions, longest_life, median_life
from clustlife_nb.society.association import association
from clustlife_nb.words import counted

_LARGEST_HERD = 100
_FEWEST_HOURS, _MOST_PAIRS = 4, 8


class Section(NamedTuple):
    """A plot of the report, before it is drawn."""

    name: str
    heading: str
    shapes: object
    html: str = ""  # What stands between the heading and the plot.


def is_herd_sized(ds: xr.Dataset) -> bool:
    """Tell whether the trajectories are so few that one would read about each pair."""
    return ds.sizes["trajectory"] <= _LARGEST_HERD


def findings(ds: xr.Dataset, lives: pd.DataFrame) -> list[Section]:
    """Give each finding that the data can support. `lives` is the table of `lifetimes`."""
    return list(filter(None, (_company(ds), _divisions(ds), _lives(ds, lives))))


def _company(ds: xr.Dataset) -> Section | None:
    # Over two ticks, there is no share of time to speak of.
    if not is_herd_sized(ds) or ds.sizes["time"] < 3 or (pairs := association(ds)).empty:
        return None
    n = ds.sizes["trajectory"]
    # By their time together, since a pair that was present for one tick may have a share of 1.
    rows = "".join(
        f"<tr><td>{escape(str(pair['a']))} and {escape(str(pair['b']))}</td>"
        f'<td class="number">{pair["together"]:,}</td>'
        f'<td class="number">{pair["both_present"]:,}</td>'
        f'<td class="number">{pair["share"]:.0%}</td></tr>'
        for pair in pairs.nlargest(_MOST_PAIRS, "together").to_dict("records")
    )
    html = (
        f"<p>{len(pairs):,} of {counted(n * (n - 1) // 2, 'pair')} were ever in one cluster, and "
        "these were together longest. This is not tested against chance, so a pair may merely "
        "use the same places.</p><table><tr><th>pair</th>"
        '<th class="number">ticks together</th><th class="number">both present</th>'
        f'<th class="number">share</th></tr>{rows}</table>'
    )
    return Section("network", "Who is with whom", (ds.indexes["trajectory"], pairs), html)


def _divisions(ds: xr.Dataset) -> Section | None:
    times = ds.indexes["time"]
    is_hourly = has_datetimes(ds) and local_time(ds, times).hour.nunique() >= _FEWEST_HOURS
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # The plot's note tells.
        table = rates(ds, "divides", "hour" if is_hourly else "n_members")
    if table.empty or len(times) < 3:
        return None
    html = f"<p>{divisions(ds)} One member that leaves counts as a division.</p>"
    return Section("rates", "How often groups divide", table, html)


def _lives(ds: xr.Dataset, lives: pd.DataFrame) -> Section | None:
    curve = survival(ds, lives)
    if not curve["deaths"].any():
        return None
    said = f"{longest_life(lives)} {median_life(curve)} A merge or a split ends a life."
    if curve.index[0] <= step_of(ds) and curve["survival"].iloc[0] <= 0.5:
        said += " Most last one tick, and may be passers-by; min_contact leaves those out."
    return Section("survival", "How long groups last", curve, f"<p>{said}</p>")
