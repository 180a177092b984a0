"""From rows of lifetimes, episodes or stays to their steps at risk."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.core.keys import key_of
from clustlife_nb.core.runs import offsets_of, ranges
from clustlife_nb.datamodel.checks import checked, tracked
from clustlife_nb.datamodel.checksums import RUN, run_of
from clustlife_nb.datamodel.time_axis import step_of
from clustlife_nb.tables.at_risk import cluster_steps, member_steps


class Exposure(NamedTuple):
    """The lives whose start was seen. An age counts the ticks up to the start of a step."""

    # Indexed by its place in the given table: its `duration`, last `age`, and whether it `died`.
    lives: pd.DataFrame
    # A row for each step at risk: its `life`, `age`, whether it then `died`, and a `unit` that it
    # shares with the lives that may end with it. None if the table names no clusters.
    steps: pd.DataFrame | None


def exposure(ds: xr.Dataset, table: pd.DataFrame) -> Exposure:
    """Find the exposure of lifetimes, episodes or stays. Any other table is taken at its word."""
    is_born, is_censored = ~table["left_censored"].to_numpy(bool), table["right_censored"]
    lives = table[["duration"]].reset_index(drop=True).assign(died=~is_censored.to_numpy(bool))
    if (clusters := _clusters_of(table)) is None or table.empty:
        lives["age"] = (lives["duration"] / step_of(checked(ds))).astype(float).round(6)
        return Exposure(lives[is_born], None)

    ds = tracked(ds)
    first, last = (ds.indexes["time"].get_indexer(pd.Index(table[end])) for end in ("start", "end"))
    if min(first.min(), last.min()) < 0 or table.attrs.get(RUN) not in (None, run_of(ds)):
        raise _not_its_own()
    life, tick = ranges(first, last + 1)
    steps = _steps_of_clusters(ds, table, clusters, first, last)
    if "trajectory" in table:
        who = ds.indexes["trajectory"].get_indexer(pd.Index(table["trajectory"]))
        steps = _steps_of_members(ds, clusters, life, tick, who)

    # An end in a step at risk counts unless a lost link explains it, even if it is censored.
    is_last = tick == last[life]
    died = steps["at_risk"] & is_last & (lives["died"].to_numpy()[life] | steps["ends_in_doubt"])
    unit = clusters.groupby(level=0).first().to_numpy()
    rows = {"life": life, "age": tick - first[life] + 1, "died": died, "unit": unit[life]}
    lives = lives.assign(age=last - first + 1, died=died[is_last])
    return Exposure(lives[is_born], pd.DataFrame(rows)[steps["at_risk"] & is_born[life]])


def _clusters_of(table: pd.DataFrame) -> pd.Series | None:
    """Give the ids of each row's clusters, indexed by its place, if the table tells them."""
    if not {"start", "end"} <= set(table):
        return None
    if "clusters" in table:
        return table["clusters"].reset_index(drop=True).explode().astype(np.int64)
    if "cluster" in table:
        return table["cluster"].reset_index(drop=True)
    return pd.Series(table.index) if table.index.name == "cluster" else None


def _steps_of_clusters(
    ds: xr.Dataset, table: pd.DataFrame, clusters: pd.Series, first: Array, last: Array
) -> dict[str, Array]:
    """Tell of each tick of each life whether its step is at risk, as the largest cluster's is."""
    found = cluster_steps(ds)
    order = np.argsort(found["cluster"], kind="stable")
    keys = key_of(found["cluster"], found["tick"])[order]
    # Each cluster of each life has a run of those keys: its ticks within that life.
    ids, life = clusters.to_numpy(np.int64), clusters.index.to_numpy()
    start, stop = (keys.searchsorted(key_of(ids, end[life])) for end in (first, last + 1))
    part, rows = ranges(start, stop)
    rows, offsets = order[rows], offsets_of(last - first + 1)
    # The ticks of all the lives are numbered in turn: a life's clusters at a tick share a number.
    step = (offsets[:-1] - first)[life[part]] + found["tick"][rows]
    is_whole = stop - start == keys.searchsorted(key_of(ids + 1, 0)) - keys.searchsorted(
        key_of(ids, 0)
    )
    is_own = (stop > start).all() and np.bincount(step, minlength=offsets[-1]).all()
    if not is_own or ("birth" in table and not is_whole.all()):
        raise _not_its_own()

    smallest_first = np.lexsort([found["n_members"][rows], step])
    is_largest = np.diff(step[smallest_first], append=offsets[-1]) > 0
    rows = rows[smallest_first[is_largest]]
    # An episode could be seen to go on only with enough members in view.
    is_enough = found["n_seen"][rows] >= table.attrs.get("min_members", 0)
    return {
        "at_risk": found["at_risk"][rows] & is_enough,
        "ends_in_doubt": (found["ends"] & found["in_doubt"])[rows],
    }


def _steps_of_members(
    ds: xr.Dataset, clusters: pd.Series, life: Array, tick: Array, who: Array
) -> dict[str, Array]:
    """The same of stays, where it is the trajectory's own step."""
    found = member_steps(ds)
    rows = pd.Index(key_of(found["tick"], found["trajectory"])).get_indexer(
        pd.Index(key_of(tick, who[life]))
    )
    at_risk = rows >= 0
    there = key_of(life[at_risk], found["cluster"][rows[at_risk]])
    listed = key_of(clusters.index, clusters)
    goes_on = np.append(~found["changes"] & ~found["in_doubt"], False)[rows]
    is_last = np.diff(life, append=-1) != 0
    if (who < 0).any() or not np.isin(there, listed).all() or goes_on[is_last].any():
        raise _not_its_own()
    in_doubt = np.append(found["changes"] & found["in_doubt"], False)
    return {"at_risk": at_risk, "ends_in_doubt": in_doubt[rows]}


def _not_its_own() -> ValueError:
    return ValueError(
        "These lives are not this Dataset's. Ask the Dataset that gave them, or pass only "
        "lives[['duration', 'left_censored', 'right_censored']]."
    )
