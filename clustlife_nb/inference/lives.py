"""Rows of lifetimes, episodes or stays as lives: in ticks, and joined where lost fixes cut them."""

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.graphs import components
from clustlife_nb.core.relations.censoring import is_lost

NOBODY = -1  # Whose life it is, unless it is a stay.


def clusters_of(table: pd.DataFrame) -> pd.Series | None:
    """Give the ids of each row's clusters, indexed by its place, if the table tells them."""
    if not {"start", "end"} <= set(table):
        return None
    if "clusters" in table:
        return table["clusters"].reset_index(drop=True).explode().astype(np.int64)
    if "cluster" in table:
        return table["cluster"].reset_index(drop=True)
    return pd.Series(table.index) if table.index.name == "cluster" else None


def in_ticks(ds: xr.Dataset, table: pd.DataFrame, clusters: pd.Series) -> pd.DataFrame:
    """Give each row's censoring, its `first` and `last` tick, and `who` stayed.

    A stay is `paused` if its trajectory is lost after it, and `resumed` if it was lost before.
    """
    first, last = (ds.indexes["time"].get_indexer(pd.Index(table[end])) for end in ("start", "end"))
    if min(first.min(), last.min()) < 0 or clusters.max() > ds["cluster"].max():
        raise ValueError(
            "These lives are not this Dataset's. Ask the Dataset that gave them, or pass only "
            "lives[['duration', 'left_censored', 'right_censored']]."
        )
    rows = table[["left_censored", "right_censored"]].astype(bool).reset_index(drop=True)
    rows = rows.assign(first=first, last=last, who=NOBODY, resumed=False, paused=False)
    if {"trajectory", "came_from", "went_to"} <= set(table):
        rows["who"] = ds.indexes["trajectory"].get_indexer(pd.Index(table["trajectory"]))
        rows[["resumed", "paused"]] = is_lost(table[["came_from", "went_to"]].to_numpy())
    return rows


def joined(
    rows: pd.DataFrame, clusters: pd.Series, serials: pd.DataFrame, longest: int
) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame]:
    """Join each paused row to the one that resumes it, after at most `longest` ticks.

    Gives the lives, each with the `row` that it begins in; the origins of their clusters' series;
    and the rows that carry a `life` on.
    """
    own = serials.reindex(clusters).set_axis(clusters.index)
    rows = rows.rename_axis("row").reset_index()
    for mark, end, of_series in ("resumed", "first", "origin"), ("paused", "last", "final"):
        is_at_end = own[end] == rows[end].reindex(own.index)
        rows[mark] |= (is_at_end & (own[of_series] != clusters)).groupby(level=0).any()
    origins = own["origin"].mask(own["origin"].isna(), clusters).astype(np.int64)

    parts = rows.loc[origins.index].assign(origin=origins).drop_duplicates(["row", "origin"])
    parts = parts.sort_values(["who", "origin", "first"], ignore_index=True)
    one, then = parts[:-1], parts[1:].reset_index(drop=True)
    goes_on = (one[["who", "origin"]] == then[["who", "origin"]]).all(axis=1)
    goes_on &= one["paused"] & then["resumed"]
    goes_on &= (then["first"] - one["last"]).between(1, longest + 1)
    links = one["row"][goes_on].to_numpy(), then["row"][goes_on].to_numpy()
    rows["life"] = life = pd.factorize(components([links], len(rows)))[0]

    heads, tails = rows.groupby("life")["first"].idxmin(), rows.groupby("life")["last"].idxmax()
    lives = rows.loc[heads].reset_index(drop=True)
    for name in "last", "paused", "right_censored":
        lives[name] = rows[name].to_numpy()[tails]
    of_lives = parts.assign(life=life[parts["row"]]).drop_duplicates(["life", "origin"])
    return lives, of_lives.set_index("life")["origin"].sort_index(kind="stable"), rows.drop(heads)
