"""Which clusters an alluvial diagram shows when it cannot show them all."""

from collections.abc import Iterable

import pandas as pd

from clustlife_nb.datamodel.arguments import whole_number
from clustlife_nb.words import no_such_cluster

_ALL_UP_TO, _MAIN, _MOST_AT_ONCE = 120, 60, 16
_LONGEST_BRIDGE = 4  # Clusters in a row.


def choose(
    sizes: pd.DataFrame,
    flows: pd.DataFrame,
    clusters: int | Iterable[int] | None,
    include: Iterable[int],
) -> tuple[pd.Index, str]:
    """Give the ids to show, largest first, and a note if they are not all.

    `sizes` are the snapshots and `flows` those between clusters, both with a column `tick`.
    """
    lives = sizes.groupby("cluster").agg(
        area=("n_members", "sum"), first=("tick", "min"), last=("tick", "max")
    )
    lives = lives.sort_values("area", ascending=False, kind="stable")
    if isinstance(clusters, Iterable):
        chosen = _known(clusters, lives)
        which = f"{len(chosen):,} of {len(lives):,} clusters"
    else:
        number = _legible(lives) if clusters is None else whole_number("clusters", clusters, 1)
        chosen = set(lives.index[:number])
        which = f"The {len(chosen):,} of {len(lives):,} clusters with most members times ticks"
        if bridges := _bridges(chosen, lives, flows):
            chosen |= bridges
            which += f", and {len(bridges):,} between them"
    shown = lives.index.isin(chosen | _known(include, lives))
    if shown.all():
        return lives.index, ""
    share = lives["area"][shown].sum() / lives["area"].sum()
    digits = 0 if 0.01 < share < 0.99 else 2
    return lives.index[shown], f"{which}: {share:.{digits}%} of all time in clusters."


def _known(ids: Iterable[int], lives: pd.DataFrame) -> set[int]:
    known = {whole_number("A cluster's id", id, 0) for id in ids}
    if unknown := known.difference(lives.index):
        raise no_such_cluster(min(unknown))
    return known


def _legible(lives: pd.DataFrame) -> int:
    """How many of the largest can be told apart."""
    main = lives if len(lives) <= _ALL_UP_TO else lives[:_MAIN]
    first, last = main[["first", "last"]].to_numpy().T
    at_once = ((first[:, None] <= first) & (first <= last[:, None])).cumsum(axis=0)
    return int((at_once.max(axis=1, initial=0) <= _MOST_AT_ONCE).sum())


def _bridges(chosen: set[int], lives: pd.DataFrame, flows: pd.DataFrame) -> set[int]:
    """Give the few clusters by which the death of a chosen one leads to the birth of another.

    A crowd often forms through a short chain of them, and without it would come from nowhere.
    """
    deaths = flows[lives["last"].loc[flows["source"]].to_numpy() < flows["tick"]]
    births = flows[lives["first"].loc[flows["target"]].to_numpy() == flows["tick"]]

    def reached(steps: pd.DataFrame, here: str, there: str) -> set[int]:
        found: set[int] = set()
        for _ in range(_LONGEST_BRIDGE):
            found |= set(steps[there][steps[here].isin(chosen | found)])
        return found - chosen

    return reached(deaths, "source", "target") & reached(births, "target", "source")
