"""Exposure: the steps of each life that count towards its survival.

Lost positions hide survival and death unequally. A trio is seen to go on only if all three have a
position, but is seen to scatter with one of them lost. A crowd is always seen to go on, but its
end is in doubt if a few are lost. So whether a step counts must depend on who has a position, and
never on what happened.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.analysis.gaps import is_bridged, is_revived, n_missing, placed, spells_of
from clustlife_nb.analysis.kaplan_meier import N_SIZES
from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.censoring import is_lost
from clustlife_nb.core.relations.flows import FORWARD, count_flows
from clustlife_nb.core.runs import offsets_of, ranges
from clustlife_nb.core.snapshots import find_snapshots
from clustlife_nb.dataset.blocks import Columns, censoring_job, collect
from clustlife_nb.dataset.settings import rules_of
from clustlife_nb.dataset.time_axis import step_of
from clustlife_nb.tables.lifetimes import ends_of_lives


class Exposure(NamedTuple):
    """What a survival curve needs to know. An age is in steps, at the end of a step."""

    # A row a life: its `duration`, its last `age`, whether it `died` then, and a `unit` that it
    # shares with the lives that may end with it, as the stays in one cluster do.
    lives: pd.DataFrame
    # A row for each step within the data: its `life` and `age`, ranks of the cluster's size
    # `before` and `after`, whether the step `counts`, whether the life then `died`, and the share
    # of the step that was `hidden`. None if the steps are unknown.
    steps: pd.DataFrame | None


def exposure(ds: xr.Dataset, lives: pd.DataFrame) -> Exposure:
    """Find the exposure of lifetimes, episodes or stays. Any other table is taken at its word."""
    censored = lives["right_censored"].to_numpy(bool)
    clusters = _clusters_of(lives)
    if clusters is None or lives.empty:
        age = (lives["duration"] / step_of(ds)).to_numpy(float).round(6)
        stated = {"duration": lives["duration"].array, "age": age, "died": ~censored}
        return Exposure(pd.DataFrame(stated), None)

    first, last = (ds.indexes["time"].get_indexer(pd.Index(lives[end])) for end in ("start", "end"))
    if min(first.min(), last.min()) < 0 or clusters.max() > ds["cluster"].max():
        raise ValueError(
            "These lives are not this Dataset's. Ask the Dataset that gave them, or pass only "
            "lives[['duration', 'left_censored', 'right_censored']]."
        )
    steps = _steps_of(ds, clusters, first, last)
    least = max(rules_of(ds).min_cluster, lives.attrs.get("min_members", 1))
    spells = spells_of(ds)
    steps["size"] = size = steps["placed"] + n_missing(spells, steps["cluster"], steps["tick"] - 1)
    counts = _in_view(ds, steps, least)
    offsets = offsets_of(last - first + 1)
    ends = offsets[1:] - 1
    if {"trajectory", "went_to"} <= set(lives):
        counts &= ~_own_position_lost(ds, lives, steps)
        counts[ends] &= ~is_lost(lives["went_to"].to_numpy())

    # A death is censored if the lost could have carried the cluster on. But if those in view did
    # not, leaving that step out would leave out deaths alone.
    end = steps.iloc[ends]
    ended = ends_of_lives(ds, pd.Index(end["cluster"]))["right_censored"].to_numpy()
    doubted = ended & (end["ends"].to_numpy() > 0)
    scattered = (end["kept"] < end["placed"]) & (2 * end["largest_flow"] <= end["kept"])
    died = counts[ends] & (~censored | doubted & scattered.to_numpy())
    died &= ~is_revived(spells, end["cluster"], end["tick"], least)
    life = steps["life"].to_numpy()
    is_last = steps["tick"] > last[life]
    # The lost members are presumed to be with the most that may still be together.
    party = np.maximum(steps["largest_flow"], steps["kept"].clip(0, rules_of(ds).min_cluster - 1))
    after = size.shift(-1, fill_value=0).mask(is_last, party + size - steps["kept"])
    columns = {
        "life": life,
        "age": steps["tick"] - first[life],
        "before": (size - least).clip(0, N_SIZES - 1),
        "after": (after - least).clip(0, N_SIZES - 1),
        "counts": counts,
        "died": is_last & died[life],
        "hidden": 1 - counts * steps["kept"] / size.clip(1),
    }
    age, unit = last - first + 1, clusters.groupby(level=0).first().to_numpy(np.int64)
    return Exposure(
        pd.DataFrame({"duration": lives["duration"].array, "age": age, "died": died, "unit": unit}),
        pd.DataFrame(columns)[steps["tick"] < ds.sizes["time"]],
    )


def _clusters_of(lives: pd.DataFrame) -> pd.Series | None:
    """Give the ids of each life's clusters, indexed by its row, if the table tells them."""
    if not {"start", "end"} <= set(lives):
        return None
    if "clusters" in lives:
        return lives["clusters"].reset_index(drop=True).explode()
    if "cluster" in lives:
        return lives["cluster"].reset_index(drop=True)
    return pd.Series(lives.index) if lives.index.name == "cluster" else None


def _steps_of(ds: xr.Dataset, clusters: pd.Series, first: Array, last: Array) -> pd.DataFrame:
    """List each life's steps, with `_steps` of its largest cluster, or with zeros."""
    found = pd.DataFrame(collect(_steps, ds, censoring_job(ds, "Finding lost positions")))
    found = found.sort_values("cluster", kind="stable")
    keys = found["cluster"].to_numpy() << 32 | found["tick"].to_numpy()
    owner, ids = clusters.index.to_numpy(), clusters.to_numpy(np.int64) << 32
    spans = (keys.searchsorted(ids | tick[owner], "right") for tick in (first, last + 1))
    which, rows = ranges(*spans)
    found, owner = found.iloc[rows], owner[which]
    found.index = pd.Index(offsets_of(last - first + 1)[owner] + found["tick"] - first[owner] - 1)
    if found.index.has_duplicates:
        found = found.sort_values("placed", ascending=False, kind="stable")
        found = found[~found.index.duplicated()]
    life, tick = ranges(first + 1, last + 2)
    return found.reindex(range(len(life)), fill_value=0).assign(life=life, tick=tick)


def _steps(frames: Frames) -> Columns:
    """For each cluster's step to `tick`: its members with a position before, and after too."""
    frames = placed(frames)
    snapshots = find_snapshots(frames)
    flows = count_flows(frames, snapshots, FORWARD)
    kept, largest = np.zeros((2, len(snapshots.tick)), np.int64)
    np.add.at(kept, flows.own, flows.n_members.astype(np.int64) * ~is_lost(flows.other))
    np.maximum.at(largest, flows.own, flows.n_members.astype(np.int64) * (flows.other >= 0))
    columns = {
        "tick": snapshots.tick + 1,
        "cluster": snapshots.cluster.astype(np.int64),
        "placed": snapshots.n_members,
        "kept": kept,
        "largest_flow": largest,
        "ends": np.asarray(snapshots.after < 0, np.int8),
    }
    return {name: column[columns["tick"] < frames.n_ticks] for name, column in columns.items()}


def _in_view(ds: xr.Dataset, steps: pd.DataFrame, least: int) -> Array:
    """Whether both survival and death over each step could have been seen."""
    rules, size, kept = rules_of(ds), steps["size"].to_numpy(), steps["kept"].to_numpy()
    # So many tell the cluster's fate without the lost: they are enough to split in two.
    plenty = kept >= 2 * rules.min_cluster
    if rules.count_strays:
        plenty &= kept / np.maximum(size, 1) >= rules.min_shared
    return np.asarray((kept >= least) & ((kept == size) | plenty))


def _own_position_lost(ds: xr.Dataset, stays: pd.DataFrame, steps: pd.DataFrame) -> Array:
    """Whether smoothing bridged the staying trajectory at either end of each step."""
    bridged = collect(_bridged, ds, "Finding lost positions")
    lost = bridged["trajectory"].astype(np.int64) << 32 | bridged["tick"]
    who = ds.indexes["trajectory"].get_indexer(pd.Index(stays["trajectory"]))[steps["life"]]
    return np.isin(who << 32 | steps["tick"].to_numpy(), np.append(lost, lost + 1))


def _bridged(frames: Frames) -> Columns:
    lost = frames.where(is_bridged(frames))
    return {"tick": lost.ticks, "trajectory": lost.trajectory}
