"""How long lives last."""

from collections.abc import Hashable

import pandas as pd
import xarray as xr

from clustlife_nb.lives.exposure import exposure
from clustlife_nb.lives.fates import checked_lives, groups_of
from clustlife_nb.lives.kaplan_meier import kaplan_meier


def survival(
    ds: xr.Dataset,
    lives: pd.DataFrame | None = None,
    *,
    by: Hashable | pd.Series = None,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """Estimate the share of lives that last longer than each duration, by Kaplan and Meier.

    At each age, it takes the share of the steps at risk in which a life went on, and it multiplies
    those shares. A life whose start was not seen has no known age, and is left out. The estimate
    assumes that losing a signal says nothing about what a cluster does.

    Parameters
    ----------
    lives
        Some rows of `lifetimes`, `jams`, `congestion`, `visits` or `stays`, or of any other table
        with `duration`, `left_censored` and `right_censored`. Default: all lifetimes.
    by
        A column of `lives`, or a Series with its index. Each group gets its own curve, under
        the first level of the index.
    confidence
        The level of the band.

    Returns
    -------
    pandas.DataFrame
        A row for each `duration` at which a life ends: `at_risk`, `deaths`, `censored`,
        `survival`, and the pointwise log-log band from `lower` to `upper`, which is NaN where
        `survival` is 0 or 1. It is Greenwood's, and wider where lives end together, as the stays
        in one cluster do.

    See Also
    --------
    at_risk : The steps that count.
    fates : How the lives began and ended.

    References
    ----------
    Kaplan and Meier (1958), Nonparametric estimation from incomplete observations.

    Examples
    --------
    >>> import pandas as pd
    >>> pairs = [[-1, 0, -1, -1, -1]] * 2 + [[-1, 1, 1, 1, -1]] * 2 + [[-1, -1, -1, 2, 2]] * 2
    >>> curve = cl.from_labels(pd.DataFrame(pairs), min_cluster=2).clusters.survival()
    >>> curve[["at_risk", "deaths", "censored", "survival"]].round(2)
              at_risk  deaths  censored  survival
    duration
    1               3       1         0      0.67
    2               1       0         1      0.67
    3               1       1         0      0.00
    """
    if not isinstance(confidence, float) or not 0 < confidence < 1:
        raise ValueError(
            f"confidence must be between 0 and 1, such as 0.95, but is {confidence!r}."
        )
    lives = checked_lives(ds, lives, "duration", "left_censored", "right_censored")
    ends, steps = exposure(ds, lives)
    if by is None:
        return kaplan_meier(ends, steps, confidence)
    groups = groups_of(lives, by).reset_index(drop=True)
    steps_of = (
        {} if steps is None else steps.groupby(steps["life"].map(groups), observed=True).indices
    )
    curves = {
        group: kaplan_meier(
            rows, None if steps is None else steps.iloc[steps_of.get(group, [])], confidence
        )
        for group, rows in ends.groupby(groups, observed=True)
    }
    nothing = {None: kaplan_meier(ends[:0], None, confidence)}
    return pd.DataFrame(pd.concat(curves or nothing, names=[groups.name or "group"]))
