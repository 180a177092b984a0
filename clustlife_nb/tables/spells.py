"""The spells of time that each trajectory spends in one cluster (its stays), or in none."""

import numpy as np
import xarray as xr

from clustlife_nb.core.frames import ABSENT, Frames
from clustlife_nb.core.neighbours.pairs import rows_beside
from clustlife_nb.datamodel.blocks import Columns, collect
from clustlife_nb.datamodel.storage import Job


def list_spells(ds: xr.Dataset, job: Job) -> Columns:
    """List the spells in order, each with its `cluster` and those it `came_from` and `went_to`.

    `trajectory` is a place on its axis, and `first` and `last` are ticks.
    """
    found = collect(_ends, ds, job._replace(after=max(job.after, 1)))
    order = np.argsort(found["trajectory"], kind="stable")
    first, last = (
        order[(found[beside] != found["cluster"])[order]] for beside in ("came_from", "went_to")
    )
    columns = {
        "trajectory": found["trajectory"][first],
        "cluster": found["cluster"][first],
        "first": found["tick"][first],
        "last": found["tick"][last],
        "came_from": found["came_from"][first],
        "went_to": found["went_to"][last],
    }
    return {name: column.astype(np.int64) for name, column in columns.items()}


def _ends(frames: Frames) -> Columns:
    """List the rows with which a spell begins or ends."""
    ids = frames.cluster
    came_from, went_to = (
        np.where(row < 0, ABSENT, ids.take(row, mode="clip")) for row in rows_beside(frames)
    )
    rows = np.flatnonzero((came_from != ids) | (went_to != ids))
    columns = {
        "tick": frames.ticks,
        "trajectory": frames.trajectory,
        "cluster": ids,
        "came_from": came_from,
        "went_to": went_to,
    }
    return {name: column[rows] for name, column in columns.items()}
