"""How lives begin and end."""

from collections.abc import Hashable

import pandas as pd
import xarray as xr

from clustlife_nb.core.relations.definitions import BIRTHS, DEATHS
from clustlife_nb.lives.lifetimes import lifetimes

ONSETS, FATES = (*BIRTHS, "grew", "slowed"), (*DEATHS, "shrank", "moved on")  # of episodes
JAM_FATES = "cleared", "broke up"


def fates(ds: xr.Dataset, lives: pd.DataFrame | None = None) -> pd.DataFrame:
    """Count how many clusters, episodes or jams began, and how many ended, in each way.

    Parameters
    ----------
    lives
        Some rows of `lifetimes`, `congestion`, `visits` or `jams`. Default: all lifetimes.

    Returns
    -------
    pandas.DataFrame
        A row for each `side` and `relation`: the `n` that were seen, their `share` of that side,
        and the `censored` ones that lost signals could explain. Lives cut off by the data's edge
        are in neither count. The sides are named as the columns of `lives` are: "birth" and
        "death", or "onset" and "fate". Jams have only a "fate".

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
    ends: dict[str, tuple[str, ...]] = {"birth": BIRTHS, "death": DEATHS}
    if isinstance(lives, pd.DataFrame) and "fate" in lives:
        ends = {"fate": JAM_FATES} if "usual_speed" in lives else {"onset": ONSETS, "fate": FATES}
    lives = checked_lives(ds, lives, *ends, "left_censored", "right_censored")
    sides = {}
    for side, kinds in ends.items():
        doubted = lives["left_censored" if side in ("birth", "onset") else "right_censored"]
        seen, censored = (
            lives.loc[rows, side].value_counts().reindex(list(kinds), fill_value=0)
            for rows in (~doubted, doubted)
        )
        sides[side] = pd.DataFrame({"n": seen, "share": seen / seen.sum(), "censored": censored})
    return pd.concat(sides, names=["side", "relation"])


def checked_lives(ds: xr.Dataset, lives: pd.DataFrame | None, *needed: str) -> pd.DataFrame:
    """The table that a user gave, or else the lifetimes."""
    if lives is None:
        return lifetimes(ds)
    if not isinstance(lives, pd.DataFrame) or not set(needed) <= set(lives):
        raise ValueError(
            f"lives must be a table with the columns {', '.join(needed)}, as lifetimes() gives."
        )
    return lives


def groups_of(lives: pd.DataFrame, by: Hashable | pd.Series) -> pd.Series:
    """Give each life's value of `by`, which is a column's name or a Series."""
    if isinstance(by, pd.Series) and lives.index.isin(by.index).all():
        return by.reindex(lives.index)
    if isinstance(by, Hashable) and by in lives:
        return lives[by]
    raise ValueError(
        f"by must be a Series with a value for each life, or one of: {', '.join(map(str, lives))}."
    )
