"""The commonest lives."""

from collections.abc import Hashable

import pandas as pd
import xarray as xr

from clustlife_nb.lives.fates import groups_of
from clustlife_nb.lives.lifetimes import lifetimes

_CENSORED = "censored"


def stories(ds: xr.Dataset, by: Hashable | pd.Series = None) -> pd.DataFrame:
    """Count the clusters whose lives went the same way.

    A story is a cluster's birth, its events with other clusters, and its death, such as
    "GROUP > grows > C_ENTER > SPLIT". The single members who come and go between two such events
    make one word, "grows" or "shrinks", if together they change the cluster by a third or more.
    Events that lost signals could explain are not told.

    Parameters
    ----------
    by
        A column of `lifetimes`, or a Series with its index. Each level is counted by itself.

    Returns
    -------
    pandas.DataFrame
        A row for each level of `by` and each `story`, the commonest first. `n_lives` had that
        story, which is a `share` of the level's whole lives. `example` is the id of the one that
        is nearest to the `median_duration`, for `plot.life`. A life with a censored end has no
        whole story. Such lives are counted in a last row, "censored", with no share or duration.

    See Also
    --------
    lifetimes : Each cluster's own story.
    plot.life : One life as a picture.

    Examples
    --------
    >>> ds = cl.datasets.load("city").clusters.detect(50)
    >>> ds.clusters.stories()[["story", "n_lives", "share"]].head(3).round(2)
                             story  n_lives  share
    0             GROUP > DISPERSE      247   0.65
    1  DETACH > shrinks > DISPERSE       37   0.10
    2            DETACH > DISPERSE       18   0.05
    """
    lives = lifetimes(ds)
    keys = [lives["story"].fillna(_CENSORED)]
    if by is not None:
        levels = groups_of(lives, by)
        is_taken = levels.name in (None, "story", "n_lives", "share", "median_duration", "example")
        keys.insert(0, levels.rename("group") if is_taken else levels)

    shortest_first = lives.sort_values("duration", kind="stable")
    alike = shortest_first.groupby(keys, observed=True, dropna=False)
    n_alike = alike["duration"].transform("size")
    example = shortest_first.index[alike.cumcount() == (n_alike - 1) // 2]
    table = pd.concat([*keys, n_alike.rename("n_lives")], axis=1).loc[example]

    level_names = list(table.columns[:-2])
    is_whole = table["story"] != _CENSORED
    n_whole = table["n_lives"].where(is_whole)
    level = table[level_names[0]] if level_names else pd.Series(0, table.index)
    table["share"] = n_whole / n_whole.groupby(level, observed=True, dropna=False).transform("sum")
    table["median_duration"] = alike["duration"].transform("median").where(is_whole)
    table["example"] = example
    rising = [True] * len(level_names) + [False, True]
    return table.sort_values([*level_names, "share", "story"], ascending=rising, ignore_index=True)
