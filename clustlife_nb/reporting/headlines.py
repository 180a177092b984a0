"""The numbers that the summary, the report, the command and the explorer all give, worded once."""

import pandas as pd
import xarray as xr

from clustlife_nb.datamodel.arguments import duration_text
from clustlife_nb.datamodel.time_axis import step_of
from clustlife_nb.tables.at_risk import cluster_steps
from clustlife_nb.words import counted


def divisions(ds: xr.Dataset) -> str:
    """Say how often groups divided and fused, in the steps at risk that `rates` counts."""
    steps = cluster_steps(ds)
    at_risk = steps["at_risk"].astype(bool)
    n_divided, n_fused = (int(steps[name][at_risk].sum()) for name in ("divides", "fuses"))
    return (
        f"Groups were seen to divide {counted(n_divided, 'time')} and to fuse with others "
        f"{counted(n_fused, 'time')}, in the {counted(int(at_risk.sum()), 'step')} of "
        f"{duration_text(step_of(ds))} in which a group could be watched."
    )


def median_life(curve: pd.DataFrame) -> str:
    """Say how long a cluster usually lasts, from the table of `survival`."""
    if not curve["deaths"].any():
        return "No cluster was seen from its birth to its end."
    halved = curve.index[curve["survival"] <= 0.5]
    said = f"More than half of the clusters last longer than {span_text(curve.index[-1])}"
    if len(halved):
        said = f"The median life of a cluster is {span_text(halved[0])}"
    return f"{said}, allowing for those whose end was not seen."


def longest_life(lives: pd.DataFrame) -> str:
    """Say how long the longest row of `lifetimes` lasted, also if an end of it was not seen."""
    if lives.empty:
        return "There are no clusters."
    longest = lives.iloc[lives["duration"].argmax()]
    at_least = "at least " if longest["left_censored"] or longest["right_censored"] else ""
    return (
        f"Of {counted(len(lives), 'cluster')}, the longest lasted {at_least}"
        f"{span_text(longest['duration'])}, and the largest had "
        f"{counted(lives['max_members'].max(), 'member')}."
    )


def span_text(length: pd.Timedelta | float) -> str:
    """Write a length of time for the eye, in as many units as it needs.

    >>> span_text(pd.Timedelta("1350min")), span_text(pd.Timedelta("78h")), span_text(2.5)
    ('22h 30min', '3D 6h', '2.5')
    """
    if not isinstance(length, pd.Timedelta) or length < pd.Timedelta("1min"):
        return duration_text(length)
    counts = length.round("s").components[:4]
    units = "D", "h", "min", "s"
    return " ".join(f"{n}{unit}" for n, unit in zip(counts, units, strict=True) if n)
