"""How often something happens in the steps at risk, and compared with what."""

import warnings
from numbers import Real

import pandas as pd
import xarray as xr

from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.inference.intervals import estimate_rates
from clustlife_nb.inference.levels import By, comparison_of
from clustlife_nb.inference.rate_words import OUTCOME_WORDS, clock_of_levels, methods_of, note_on
from clustlife_nb.inference.witnesses import witnesses_of


def rates(
    ds: xr.Dataset,
    outcome: str = "divides",
    by: By = None,
    *,
    unit: By = None,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """Measure the share of the steps at risk that have an outcome, and compare it between levels.

    Steps are not independent if they share a day, a life, an individual, a set of members or a
    herd. So the intervals count those units, which are called witnesses, and not the steps. A level
    with fewer than four witnesses gets no interval. On a single day, or where times are numbers, an
    interval holds for that recording alone.

    Parameters
    ----------
    outcome
        "ends", "divides" or "fuses", of a cluster; "leaves" or "moves_off", of a member; or
        "in_cluster" or "joins", of any trajectory. The rate of "joins" counts only the steps that
        begin in no cluster.
    by
        A column of `at_risk`, such as "n_members", "daylight", "trajectory" or a kept attribute; a
        Series on its rows; or a list of those. Sizes, ages and numbers with fractions are cut into
        up to four classes. If the members of one cluster differ in it, each member's step is
        counted.
    unit
        The replicate of your study, such as a herd or a site, named as `by` is. Give it if a
        treatment was applied to whole units. A cluster is in the unit of most of its members.
    confidence
        The confidence level of the intervals.

    Returns
    -------
    pandas.DataFrame
        A row for each level: its `events` among its `steps`, and their `rate` from `lower` to
        `upper`. `ratio` is that rate divided by the first row's, with an interval from
        `ratio_lower` to `ratio_upper`. With `by="trajectory"`, it is divided by the rate of all the
        other rows together.

        `attrs["note"]` says what the intervals rest on, and why any is missing. `attrs["methods"]`
        has sentences for a paper. If the levels are hours, the heading names their clock.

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
    if not isinstance(outcome, str) or outcome not in OUTCOME_WORDS:
        raise ValueError(f"outcome must be one of {', '.join(OUTCOME_WORDS)}, but is {outcome!r}.")
    if not isinstance(confidence, Real) or not 0 < confidence < 1:
        raise ValueError(f"confidence must be between 0 and 1, such as 0.95, not {confidence!r}.")
    table = rate_table(tracked(ds), outcome, by, unit, confidence)
    if len(table) and table["lower"].isna().all():
        warnings.warn(table.attrs["note"], stacklevel=3)
    return table


def rate_table(
    ds: xr.Dataset, outcome: str, by: By, unit: By = None, confidence: float = 0.95
) -> pd.DataFrame:
    """Make the table of `rates` with no warning, for those who show its note themselves."""
    compared = comparison_of(ds, outcome, by, unit)
    witnesses, happened = witnesses_of(ds, compared), compared.steps[outcome].to_numpy()
    against_rest = "trajectory" in compared.levels.names  # No individual is a natural reference.
    columns, n_witnesses = estimate_rates(
        happened, compared.level, list(witnesses.values()), confidence, against_rest
    )
    table = pd.DataFrame(columns, compared.levels)
    table.columns.name = clock_of_levels(ds, compared)
    table.attrs = {
        "outcome": outcome,
        "note": note_on(table, compared, witnesses, n_witnesses, confidence),
        "methods": methods_of(ds, outcome, compared, list(witnesses), confidence),
    }
    return table
