"""How long lives last, and how they begin and end."""

from collections.abc import Hashable

import pandas as pd
import xarray as xr

from clustlife_nb.core.relations.definitions import BIRTHS, DEATHS
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.inference.exposure import exposure
from clustlife_nb.inference.kaplan_meier import kaplan_meier
from clustlife_nb.lives.lifetimes import lifetimes
from clustlife_nb.places.episodes import FATES, ONSETS


def survival(
    ds: xr.Dataset,
    lives: pd.DataFrame | None = None,
    *,
    by: Hashable | pd.Series = None,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """Estimate the share of lives that last longer than each duration, by Kaplan and Meier.

    A life whose start was not seen has no known age, and is left out. A life is at risk only over
    the steps in which enough of its members had a position for both survival and death to be seen.
    A cluster that lost fixes only seemed to end is followed on under its next id.

    Parameters
    ----------
    lives
        Some rows of `lifetimes`, `congestion`, `visits` or `stays`. Default: all lifetimes.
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
        `survival` is 0 or 1. The band is wider where clusters had members without a position.

    See Also
    --------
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
    lives = _lives(ds, lives, "duration", "left_censored", "right_censored")
    ends, steps = exposure(tracked(ds), lives)
    if by is None:
        return kaplan_meier(ends, steps, confidence)
    groups = _groups(lives.iloc[ends.index], by).set_axis(ends.index)
    steps_of = {} if steps is None else dict(iter(steps.groupby(steps["life"].map(groups))))
    curves = {
        group: kaplan_meier(rows, steps_of.get(group), confidence)
        for group, rows in ends.groupby(groups)
    }
    nothing = {None: kaplan_meier(ends[:0], None, confidence)}
    return pd.DataFrame(pd.concat(curves or nothing, names=[groups.name or "group"]))


def fates(ds: xr.Dataset, lives: pd.DataFrame | None = None) -> pd.DataFrame:
    """Count how many clusters or episodes began, and how many ended, in each way.

    Parameters
    ----------
    lives
        Some rows of `lifetimes`, `congestion` or `visits`. Default: all lifetimes.

    Returns
    -------
    pandas.DataFrame
        A row for each `side` and `relation`: the `n` that were seen, their `share` of that side,
        and the `censored` ones that lost signals could explain. Lives cut off by the data's edge
        are in neither count. The sides are named as the columns of `lives` are: "birth" and
        "death", or "onset" and "fate".

    See Also
    --------
    survival : How long the lives lasted.

    Examples
    --------
    >>> ds = cl.datasets.load("merge")
    >>> ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.fates().loc["death"]
              n  share  censored
    relation
    DISPERSE  0    0.0         0
    JOIN      2    1.0         0
    SPLIT     0    0.0         0
    """
    of_episodes = isinstance(lives, pd.DataFrame) and "onset" in lives
    ends = {"onset": ONSETS, "fate": FATES} if of_episodes else {"birth": BIRTHS, "death": DEATHS}
    lives = _lives(ds, lives, *ends, "left_censored", "right_censored")
    sides = {}
    for (side, kinds), edge in zip(ends.items(), ("left", "right"), strict=True):
        doubted = lives[f"{edge}_censored"]
        seen, censored = (
            lives.loc[rows, side].value_counts().reindex(list(kinds), fill_value=0)
            for rows in (~doubted, doubted)
        )
        sides[side] = pd.DataFrame({"n": seen, "share": seen / seen.sum(), "censored": censored})
    return pd.concat(sides, names=["side", "relation"])


def _lives(ds: xr.Dataset, lives: pd.DataFrame | None, *needed: str) -> pd.DataFrame:
    if lives is None:
        return lifetimes(ds)
    if not isinstance(lives, pd.DataFrame) or not set(needed) <= set(lives):
        raise ValueError(
            f"lives must be a table with the columns {', '.join(needed)}, as lifetimes() gives."
        )
    return lives


def _groups(lives: pd.DataFrame, by: Hashable | pd.Series) -> pd.Series:
    if isinstance(by, pd.Series) and lives.index.isin(by.index).all():
        return by.reindex(lives.index)
    if isinstance(by, Hashable) and by in lives:
        return lives[by]
    raise ValueError(
        f"by must be a Series with a value for each life, or one of: {', '.join(map(str, lives))}."
    )
