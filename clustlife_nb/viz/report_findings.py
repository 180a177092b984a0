"""The findings that a report opens with, chosen to suit the data."""

from collections.abc import Iterator
from functools import partial
from html import escape

import pandas as pd
import xarray as xr

from clustlife_nb.datamodel.schema import is_geographic, kept_names
from clustlife_nb.datamodel.time_axis import has_datetimes, local_time, step_of
from clustlife_nb.inference.rates import rate_table
from clustlife_nb.reporting.headlines import longest_life, median_life
from clustlife_nb.reporting.run_tables import RunTables
from clustlife_nb.society.association import association
from clustlife_nb.tables.at_risk import at_risk
from clustlife_nb.viz.report_parts import Section
from clustlife_nb.words import counted

_LARGEST_HERD = 100
_FEWEST_HOURS, _MOST_PAIRS = 4, 8
_LEVEL = 0.05  # The most that a pair's q may be if it beats chance.


def is_herd_sized(ds: xr.Dataset) -> bool:
    """Tell whether the trajectories are so few that one would read about each pair."""
    return ds.sizes["trajectory"] <= _LARGEST_HERD


def findings(run: RunTables, test: pd.DataFrame | None) -> Iterator[Section]:
    """Give each finding that the data can support. `test` is a table of `null_test`."""
    if test is not None and (test.index.names != ["a", "b"] or "q_greater" not in test):
        raise ValueError('test must be the table that ds.clusters.null_test("share") gives.')
    for find in partial(_company, run.ds, test), partial(_lives, run), partial(_divisions, run):
        if section := find():
            yield section


def _company(ds: xr.Dataset, test: pd.DataFrame | None) -> Section | None:
    # Over two ticks, there is no share of time to speak of.
    is_wanted = test is not None or (is_herd_sized(ds) and ds.sizes["time"] >= 3)
    if not is_wanted or (pairs := association(ds)).empty:
        return None
    n = ds.sizes["trajectory"]
    # By their time together, since a pair that was present for one tick may have a share of 1.
    longest = pairs.nlargest(_MOST_PAIRS, "together").set_index(["a", "b"])
    columns = {
        "ticks together": longest["together"].map("{:,}".format),
        "both present": longest["both_present"].map("{:,}".format),
        "share": longest["share"].map("{:.0%}".format),
    }
    verdict = "This is not tested against chance, so a pair may merely use the same places."
    if test is not None:
        beats_chance = test["q_greater"] <= _LEVEL
        words = beats_chance.map({True: "yes", False: "no"})
        columns["beats chance"] = words.reindex(longest.index, fill_value="not tested")
        verdict = (
            f"Of the {counted(len(test), 'pair')} in the test, {beats_chance.sum():,} were "
            f"together more than by chance, at a false discovery rate of {_LEVEL:.0%}. "
            + escape(test.attrs.get("note", ""))  # It tells if there were too few draws.
        )
    heads = "".join(f'<th class="number">{name}</th>' for name in columns)
    rows = "".join(
        f"<tr><td>{escape(f'{a} and {b}')}</td>"
        + "".join(f'<td class="number">{cell}</td>' for cell in cells)
        + "</tr>"
        for (a, b), *cells in zip(longest.index, *columns.values(), strict=True)
    )
    html = (
        f"<p>{len(pairs):,} of {counted(n * (n - 1) // 2, 'pair')} were ever in one cluster, and "
        f"these were together longest. {verdict}</p>"
        f"<table><tr><th>pair</th>{heads}</tr>{rows}</table>"
    )
    return Section("network", "Who is with whom", (ds.indexes["trajectory"], pairs), html)


def _divisions(run: RunTables) -> Section | None:
    ds, times = run.ds, run.ds.indexes["time"]
    is_hourly = has_datetimes(ds) and local_time(ds, times).hour.nunique() >= _FEWEST_HOURS
    by = "hour" if is_hourly else "n_members"
    # Animals go by the sun, and traffic by the clock.
    if is_hourly and is_herd_sized(ds) and is_geographic(ds) and "timezone" in ds.attrs:
        by = "daylight"
    table = rate_table(ds, "divides", at_risk(ds)[by] if by in kept_names(ds) else by)
    if table.empty or len(times) < 3:
        return None
    html = f"<p>{run.divisions} One member that leaves counts as a division.</p>"
    return Section("rates", "How often groups divide", table, html)


def _lives(run: RunTables) -> Section | None:
    ds, lives, curve = run.ds, run.lifetimes, run.survival
    if not curve["deaths"].any():
        return None
    said = f"{longest_life(lives)} {median_life(curve)} A merge or a split ends a life."
    if curve.index[0] <= step_of(ds) and curve["survival"].iloc[0] <= 0.5:
        said += " Most last one tick, and may be passers-by; min_contact leaves those out."
    return Section("survival", "How long groups last", curve, f"<p>{said}</p>")
