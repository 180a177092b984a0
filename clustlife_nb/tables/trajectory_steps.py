"""The steps at risk of every trajectory, in a cluster or not."""

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import distance
from clustlife_nb.core.keys import key_of
from clustlife_nb.core.neighbours.pairs import rows_beside
from clustlife_nb.core.neighbours.rules import GroupRule
from clustlife_nb.core.relations.flows import BACK
from clustlife_nb.core.seen.steps import Steps
from clustlife_nb.datamodel.blocks import Columns, collect_blocks
from clustlife_nb.datamodel.schema import TIME_TO_FIX, axes_of, kept_names
from clustlife_nb.datamodel.settings import group_rules_of, settings_of
from clustlife_nb.datamodel.steps import collect_steps
from clustlife_nb.datamodel.storage import Job
from clustlife_nb.datamodel.time_axis import speed_of
from clustlife_nb.datamodel.unconfirmed import unconfirmed_ticks
from clustlife_nb.tables.attributes import member_values, with_attributes
from clustlife_nb.tables.columns import as_table
from clustlife_nb.tables.features import fix_variables, setting_columns, worst_time_to_fix


def trajectory_steps(ds: xr.Dataset) -> Columns:
    """A row for each step by `tick` and `trajectory`, with its `cluster` and the one it `joined`.

    Both are -1 for none.
    """
    kept = kept_names(ds)
    rules = [rule for rule in group_rules_of(settings_of(ds)) if rule.variables[0] in ds.variables]
    of_rules = [name for rule in rules for name in rule.variables]
    variables = list(dict.fromkeys([*kept, *of_rules, *fix_variables(ds)]))
    job = Job("Listing steps", after=1, variables=variables)
    steps = collect_blocks(
        lambda frames, _: _seen_steps(frames, kept, rules), ds, job, all_positions=True
    )
    if (is_edge := np.isin(steps["tick"] + 1, unconfirmed_ticks(ds))).any():
        steps = {name: column[~is_edge] for name, column in steps.items()}

    # A companion whose signal comes back makes a cluster too, but then nobody has joined.
    doubted = collect_steps(_arrivals_in_doubt, ds, "Finding arrivals")
    joining = np.flatnonzero(steps["joined"] >= 0)
    arrivals = key_of(steps["tick"][joining] + 1, steps["trajectory"][joining])
    steps["joined"][joining[np.isin(arrivals, key_of(doubted["tick"], doubted["trajectory"]))]] = -1
    return steps


def trajectory_table(ds: xr.Dataset, steps: Columns) -> pd.DataFrame:
    """Make the table of `at_risk` from those rows."""
    ticks = steps["tick"]
    columns = {
        "time": ds["time"].values[ticks],
        "cluster": steps["cluster"],
        "trajectory": ds.indexes["trajectory"].take(steps["trajectory"]),
    }
    if axes_of(ds):
        columns["speed"] = speed_of(ds, steps["travelled"], ticks)
    columns |= setting_columns(ds, ticks, steps["points"], steps[TIME_TO_FIX])
    outcomes = {"in_cluster": steps["cluster"] >= 0, "joins": steps["joined"] >= 0}
    return as_table(ds, with_attributes(columns, steps, outcomes))


def _seen_steps(frames: Frames, kept: list[str], rules: list[GroupRule]) -> Columns:
    # Smoothing gives a bridged lost fix a row, but no position.
    frames = frames.where(np.asarray(~np.isnan(frames.points[:, :1]).any(axis=1)))
    earlier, later = rows_beside(frames)
    is_at_risk = later >= 0
    for rule in rules:  # One that a rule leaves out could not have been seen in a cluster.
        is_at_risk &= rule.groups(frames) >= 0
    starts, rows = frames.where(is_at_risk), np.flatnonzero(is_at_risk)
    earlier, later = earlier[rows], later[rows]
    travelled = distance(starts.points, frames.points[earlier.clip(min=0)], frames.geographic)
    return {
        "tick": starts.ticks,
        "trajectory": starts.trajectory,
        "cluster": starts.cluster.astype(np.int64),
        "joined": np.where(starts.cluster < 0, frames.cluster[later], -1).astype(np.int64),
        "points": starts.points,
        "travelled": np.where(earlier >= 0, travelled, np.nan),
        TIME_TO_FIX: worst_time_to_fix(frames, rows, later),
        **member_values(starts, kept),
    }


def _arrivals_in_doubt(steps: Steps) -> Columns:
    snapshots, in_doubt = steps.snapshots, np.flatnonzero(steps.doubt[BACK])
    return {
        "tick": snapshots.tick[snapshots.of_member[in_doubt]].astype(np.int64),
        "trajectory": steps.frames.trajectory[snapshots.rows[in_doubt]],
    }
