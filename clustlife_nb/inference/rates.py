"""How often something happens in the steps at risk, and compared with what."""

import warnings
from collections.abc import Sequence
from itertools import pairwise
from numbers import Real

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.datamodel.schema import axes_of, kept_names
from clustlife_nb.datamodel.settings import by_names
from clustlife_nb.datamodel.time_axis import has_datetimes, local_time
from clustlife_nb.inference.intervals import FEWEST_UNITS, rate_columns
from clustlife_nb.tables.at_risk import MEMBER_OUTCOMES, OUTCOMES, at_risk
from clustlife_nb.words import counted

By = str | pd.Series | Sequence[str | pd.Series] | None

_N_CLASSES = 4
_COUNTS = "age", "n_members"  # Other whole numbers, such as hours and routes, are names.


def rates(
    ds: xr.Dataset, outcome: str = "divides", by: By = None, *, confidence: float = 0.95
) -> pd.DataFrame:
    """Measure the share of the steps at risk that have an outcome, and compare it between levels.

    The intervals allow for the steps of one day, one life and one individual being alike. A level
    needs four days and four lives to have one. On a single day, or where times are numbers, it
    needs four lives, and holds for that recording alone.

    Parameters
    ----------
    outcome
        "ends", "divides" or "fuses", of a cluster; or "leaves" or "moves_off", of a member.
    by
        A column of `at_risk`, such as "n_members", "age", "hour", "trajectory" or a kept attribute;
        a Series on its rows; or a list of those. Sizes, ages and numbers with fractions are cut
        into up to four classes. If it tells a cluster's members apart, each member's step counts.
    confidence
        That of the intervals.

    Returns
    -------
    pandas.DataFrame
        A row for each level: its `events` among its `steps`, and their `rate` from `lower` to
        `upper`. `ratio` is that rate over the first row's, from `ratio_lower` to `ratio_upper`.
        `attrs["note"]` says what the intervals rest on, and why any is missing.

    See Also
    --------
    at_risk : The steps, for a regression on several factors at once.
    forecast : What a cluster will do next.

    References
    ----------
    Cameron, Gelbach and Miller (2011), Robust inference with multiway clustering.

    Examples
    --------
    >>> ds = cl.datasets.load("herd").clusters.detect(50, min_cluster=2)
    >>> ds.clusters.rates("moves_off", "sex")["rate"].round(2).to_dict()
    {'female': 0.11, 'male': 0.21}
    """
    if not isinstance(outcome, str) or outcome not in (*OUTCOMES, *MEMBER_OUTCOMES):
        known = ", ".join((*OUTCOMES, *MEMBER_OUTCOMES))
        raise ValueError(f"outcome must be one of {known}, but is {outcome!r}.")
    if not isinstance(confidence, Real) or not 0 < confidence < 1:
        raise ValueError(f"confidence must be between 0 and 1, such as 0.95, not {confidence!r}.")
    ds = tracked(ds)
    keys = [] if by is None else list(by) if isinstance(by, list | tuple) else [by]
    steps = _steps_for(ds, outcome, keys)
    factors = [_in_classes(ds, _column(steps, key)) for key in keys]
    grouped = steps.groupby(factors or pd.Series("all", steps.index), observed=True)
    levels, level = grouped.size().index, grouped.ngroup().fillna(-1).to_numpy(np.int64)
    used = level >= 0
    units = {name: numbers[used] for name, numbers in _units(ds, steps).items()}
    columns = rate_columns(steps[outcome].to_numpy()[used], level[used], units, confidence)
    table = pd.DataFrame(columns, levels)
    whose = "member" if "trajectory" in steps else "cluster"
    note = _note(table, whose, units, confidence, int((~used).sum()))
    table.attrs = {"outcome": outcome, "note": note}
    if len(table) and table["lower"].isna().all():
        warnings.warn(note, stacklevel=3)
    return table


def _steps_for(ds: xr.Dataset, outcome: str, keys: list[str | pd.Series]) -> pd.DataFrame:
    """Give the clusters' steps, unless the outcome or a key is about their members."""
    own = {"trajectory", *kept_names(ds)} - set(by_names(ds))
    own |= {f"kept_{name}" for name in own}
    if outcome not in MEMBER_OUTCOMES:
        steps = at_risk(ds)
        if not any(isinstance(key, str) and key in own and key not in steps for key in keys):
            return steps
    return at_risk(ds, "member")


def _column(steps: pd.DataFrame, key: object) -> pd.Series:
    if isinstance(key, str) and key in steps:
        return steps[key]
    if not isinstance(key, pd.Series):
        given = repr(key) if isinstance(key, str) else f"a {type(key).__name__}"
        raise ValueError(
            f"by must be a column of at_risk ({', '.join(steps.columns)}), an attribute that was "
            f"kept with cl.read(..., keep=), or a Series on at_risk's rows, but is {given}."
        )
    if not key.index.sort_values().equals(steps.index):
        per = 'per="member"' if "trajectory" in steps else ""
        raise ValueError(
            f"by has {len(key):,} rows, which are not the {len(steps):,} steps at risk of this "
            f"outcome. Make it from all of ds.clusters.at_risk({per}), with NaN to leave one out."
        )
    return key.reindex(steps.index)


def _in_classes(ds: xr.Dataset, column: pd.Series) -> pd.Series:
    """Cut a quantity near its quartiles, at round numbers."""
    if column.dtype.kind not in "iuf":
        return column
    values = column.dropna().to_numpy(float)
    is_whole = bool((values % 1 == 0).all())
    is_name = column.name == "trajectory" or (is_whole and column.name not in _COUNTS + axes_of(ds))
    if is_name or len(np.unique(values)) <= _N_CLASSES:
        return column.astype("Int64") if is_whole else column
    # Each class takes its share of what is left, as half of all clusters may be pairs.
    rest = np.sort(values)
    cuts: list[float] = []
    for n_left in range(_N_CLASSES, 1, -1):
        above = rest[rest > rest[(len(rest) - 1) // n_left]]
        if len(above):
            rest, cuts = above, [*cuts, above[0]]
    if not is_whole:
        gaps = np.diff([values.min(), *cuts])
        cuts = [round(c, -int(np.floor(np.log10(g / 2)))) for c, g in zip(cuts, gaps, strict=True)]
    cuts = sorted(set(cuts))
    if is_whole:
        spans = pairwise(map(int, [values.min(), *cuts, values.max() + 1]))
        names = [f"{a}" if a == b - 1 else f"{a} to {b - 1}" for a, b in spans]
    else:
        between = (f"{a:.12g} to {b:.12g}" for a, b in pairwise(cuts))
        names = [f"under {cuts[0]:.12g}", *between, f"{cuts[-1]:.12g} or more"]
    return pd.cut(column, [-np.inf, *cuts, np.inf], right=False, labels=names)


def _units(ds: xr.Dataset, steps: pd.DataFrame) -> dict[str, Array]:
    """Number each step's day, life and individual, where there are such."""
    units, times = {}, ds.indexes["time"]
    if has_datetimes(ds) and times[-1] - times[0] > pd.Timedelta("1D"):
        units["day"] = pd.factorize(local_time(ds, steps["time"]).normalize())[0]
    units["life"] = steps["cluster"].to_numpy()
    if "trajectory" in steps:
        units["individual"] = pd.factorize(steps["trajectory"])[0]
    return units


def _note(
    table: pd.DataFrame, whose: str, units: dict[str, Array], confidence: float, n_left_out: int
) -> str:
    n_units = {name: len(pd.unique(numbers)) for name, numbers in units.items()}
    counts = ", ".join(
        f"{n:,} lives" if name == "life" and n != 1 else counted(n, name)
        for name, n in n_units.items()
    )
    note = f"Per {whose} and step at risk, with {confidence * 100:g}% intervals from {counts}."
    if "day" not in units:
        note += " They hold for this recording, and say nothing of how days differ."
    if n_missing := int(table["lower"].isna().sum()):
        needs = f"{FEWEST_UNITS} days and " * ("day" in units) + f"{FEWEST_UNITS} lives"
        note += f" No interval for {n_missing:,} of {len(table):,} levels: each needs {needs}."
        if n_units.get("day", FEWEST_UNITS) < FEWEST_UNITS:
            note += " Select a single day for intervals that hold for that day."
    if len(table) > 1 and (table["events"] == 0).any():
        note += " A ratio needs events in the first level, and its interval needs them in both."
    if n_left_out:
        note += f" Left out: {counted(n_left_out, 'step')} with no value of `by`."
    return note
