"""What a cluster may have done unseen, judged by the fixes on either side of a gap."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import ABSENT, NOISE, Frames
from clustlife_nb.core.graphs import components
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.neighbours.stand_ins import in_doubt
from clustlife_nb.datamodel.blocks import censoring_job
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.datamodel.settings import NEIGHBOUR_RULES, settings_of
from clustlife_nb.tables.spells import Unseen, list_spells

REACH = 10  # A fix says little about ticks that are farther from it.


def spells_of(ds: xr.Dataset) -> pd.DataFrame:
    """List the spells, with the ticks for which each is `lost_before` and `lost_after`.

    Those are counted up to the reach. A member that smoothing bridged is lost, and so is one whose
    company a lost fix may have changed.
    """
    job = censoring_job(ds, "Finding lost positions")._replace(before=REACH + 2, after=REACH + 2)
    found = list_spells(ds, job, _doubts(ds))
    is_first = np.diff(found["trajectory"], prepend=-1) > 0
    since_last = found["first"] - np.roll(found["last"], 1) - 1
    lost = np.where(is_first, REACH, since_last.clip(upper=REACH))
    return found.assign(lost_before=lost, lost_after=np.roll(lost, -1))


def mirrored(spells: pd.DataFrame) -> pd.DataFrame:
    """Reverse time, so that each tick is its negative."""
    swapped = {"came_from": "went_to", "lost_before": "lost_after"}
    spells = spells.rename(columns=swapped | {b: a for a, b in swapped.items()})
    return spells.assign(first=-spells["last"], last=-spells["first"])


def spans_of(spells: pd.DataFrame) -> pd.DataFrame:
    """Give the `first` and `last` tick at which each cluster had a member with a position."""
    return spells[spells["cluster"] >= 0].groupby("cluster").agg({"first": "min", "last": "max"})


def usual_gap(spells: pd.DataFrame) -> float:
    """Give the mean number of ticks for which a cluster's member is lost, if it is soon found."""
    gaps = spells.loc[spells["cluster"] >= 0, "lost_after"]
    gaps = gaps[gaps.between(0, REACH, inclusive="neither")]
    return float(gaps.sum() / max(len(gaps), 1))


def roll_call(spells: pd.DataFrame, cluster: Array, tick: Array) -> pd.DataFrame:
    """Count the members of each cluster over the step from each tick.

    `placed` have a position at that tick. `size` adds those without one who were last seen in the
    cluster. `kept` of the placed have one at the next tick too, and `free` are then in no cluster.
    """
    own = spells[spells["cluster"] >= 0]
    lost, free = (own[own["went_to"] == id] for id in (ABSENT, NOISE))
    asked = _keys(cluster, tick)

    def n_within(rows: pd.DataFrame, first: pd.Series, last: pd.Series) -> Array:
        began, ended = (np.sort(_keys(rows["cluster"], edge)) for edge in (first, last))
        return np.asarray(began.searchsorted(asked, "right") - ended.searchsorted(asked))

    placed = n_within(own, own["first"], own["last"])
    columns = {
        "placed": placed,
        "size": placed + n_within(lost, lost["last"] + 1, lost["last"] + lost["lost_after"]),
        "kept": placed - n_within(lost, lost["last"], lost["last"]),
        "free": n_within(free, free["last"], free["last"]),
    }
    return pd.DataFrame(columns)


def whereabouts(spells: pd.DataFrame, trajectory: Array, tick: Array) -> Array:
    """Give each trajectory's id at each tick."""
    first, last = (_keys(spells["trajectory"], spells[end]) for end in ("first", "last"))
    asked = _keys(trajectory, tick)
    row = last.searchsorted(asked).clip(max=len(last) - 1)
    is_within = (first[row] <= asked) & (asked <= last[row])
    return np.where(is_within, spells["cluster"].to_numpy()[row], ABSENT)


def serials(spells: pd.DataFrame, min_cluster: int, window: int) -> pd.DataFrame:
    """Join the clusters that only seemed to end to those under whose ids they went on.

    Gives the spans, with the ids of the `origin` and the `final` cluster of each one's series.
    """
    spans = spans_of(spells)
    pairs = _sequels(spells, spans, min_cluster, window)
    # What became two, or one from two, did end.
    pairs = pairs[~pairs["was"].duplicated(keep=False) & ~pairs["cluster"].duplicated(keep=False)]
    was, became = (spans.index.get_indexer(pd.Index(pairs[name])) for name in ("was", "cluster"))
    series = spans["first"].groupby(components([(was, became)], len(spans)))
    return spans.assign(origin=series.transform("idxmin"), final=series.transform("idxmax"))


def _sequels(spells: pd.DataFrame, spans: pd.DataFrame, least: int, window: int) -> pd.DataFrame:
    """Pair each new `cluster` with one that its founders `was` in, if lost fixes parted the two.

    In between, too few of them had a position to make a cluster, except at as many ticks as
    smoothing would have bridged. A founder that was lost all along may have been a member too.
    """
    founders = spells[spells["first"] == spells["cluster"].map(spans["first"])]
    trajectory, cluster, first = founders[["trajectory", "cluster", "first"]].to_numpy().T
    n_shown, pairs = np.zeros(len(cluster), np.int64), []
    for back in range(1, REACH + window + 2):
        was = whereabouts(spells, trajectory, first - back)
        n_lost = np.bincount(cluster, was == ABSENT)[cluster]
        n_shown += np.bincount(cluster)[cluster] - n_lost >= least
        _, party, n_from = np.unique(_keys(cluster, was), return_inverse=True, return_counts=True)
        is_same = (n_from[party] + n_lost >= least) & (2 * n_from[party] >= least)
        ended = spans["last"].reindex(was).to_numpy() == first - back
        goes_on = ended & is_same & (n_shown < back)
        pairs.append(np.column_stack([was, cluster])[goes_on])
        is_open = ~np.isin(cluster, cluster[goes_on]) & (n_shown <= window)
        if not is_open.any():
            break
        trajectory, cluster, first, n_shown = (
            each[is_open] for each in (trajectory, cluster, first, n_shown)
        )
    return pd.DataFrame(np.vstack(pairs), columns=["was", "cluster"]).drop_duplicates()


def _doubts(ds: xr.Dataset) -> Unseen:
    """Choose how to tell the rows whose id cannot be taken as seen."""
    own = settings_of(ds)
    # Smoothing has its own way with lost links, and a stand-in has no values for other rules.
    if own.eps is None or own.windows or not axes_of(ds) or ds.attrs.keys() & set(NEIGHBOUR_RULES):
        return _is_bridged
    least, needed = own.min_cluster, own.min_samples or own.min_cluster
    return partial(in_doubt, eps=own.eps, min_samples=needed, min_cluster=least, longest=REACH)


def _is_bridged(frames: Frames) -> Array:
    return np.asarray(np.isnan(frames.points[:, :1]).any(axis=1))


def _keys(id: pd.Series | Array, tick: pd.Series | Array) -> Array:
    return np.asarray((np.asarray(id, np.int64) << 32) + np.asarray(tick))
