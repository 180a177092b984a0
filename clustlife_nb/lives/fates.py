"""How lives begin and end."""

import pandas as pd
import xarray as xr

from clustlife_nb.core.relations.definitions import BIRTHS, DEATHS
from clustlife_nb.lives.lifetimes import lifetimes

ONSETS, FATES = (*BIRTHS, "grew", "slowed"), (*DEATHS, "shrank", "moved on")  # of episodes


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
    lives = checked_lives(ds, lives, *ends, "left_censored", "right_censored")
    sides = {}
    for (side, kinds), edge in zip(ends.items(), ("left", "right"), strict=True):
        doubted = lives[f"{edge}_censored"]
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
