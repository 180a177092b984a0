"""Remove the changes that are soon undone, and say what was removed."""

import json
from functools import partial
from numbers import Real

import numpy as np
import xarray as xr

from clustlife_nb.core.frames import ABSENT, Frames
from clustlife_nb.core.identity import Rules
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations import RELATIONS, find_events
from clustlife_nb.core.smoothing import (
    cells_of,
    join_members,
    members_of,
    smooth_members,
    with_members,
)
from clustlife_nb.core.smoothing_filter import match
from clustlife_nb.core.snapshots import find_snapshots
from clustlife_nb.model import chunks
from clustlife_nb.model.blocks import (
    CLUSTER_ATTRS,
    Block,
    frames_of,
    map_blocks,
    with_frames,
)
from clustlife_nb.model.dataset import (
    GRID,
    RAGGED,
    has_datetimes,
    rules_of,
    step_of,
    tracked,
)
from clustlife_nb.model.detect import track
from clustlife_nb.model.parameters import Duration, duration, duration_text, whole_number
from clustlife_nb.words import counted


def smooth(ds: xr.Dataset, window: int | Duration) -> xr.Dataset:
    """Remove the changes that are undone within `window` ticks, and track what is left.

    A member that steps out or loses its signal, a cluster that blinks out, and a split that merges
    again are bridged. A passer-by, a cluster that blinks in, and a merge that splits again are
    dropped. Positions stay as they are: a bridged lost fix has its cluster's id, and NaN.

    With datetimes, `window` may be a length of time, such as "5min". `summary()` says what was
    removed. The cost grows as members times window. Of a chunked Dataset, the members of clusters
    are held in memory; positions are not.

    >>> import pandas as pd
    >>> blinks = cl.from_labels(pd.DataFrame([[0, 0, -1, 0, 0]] * 3))
    >>> blinks["cluster"].values[0], blinks.clusters.smooth(1)["cluster"].values[0]
    (array([ 0,  0, -1,  1,  1], dtype=int32), array([0, 0, 0, 0, 0], dtype=int32))
    """
    ds = tracked(ds)
    ticks = _ticks_in(ds, window)
    before, events_before, lost_before = _survey(ds)
    smoothed = track(_put_members(ds, smooth_members(before, ticks, rules_of(ds))))
    after, events_after, lost_after = _survey(smoothed)
    n_kept = len(match(cells_of(after), cells_of(before))[0])
    report = {
        "memberships": len(before.cluster),
        "dropped": len(before.cluster) - n_kept,
        "added": len(after.cluster) - n_kept,
        "lost_fixes_bridged": max(lost_after - lost_before, 0),
        "clusters": [len(np.unique(members.cluster)) for members in (before, after)],
        "events": {
            relation: [int(events_before[i]), int(events_after[i])]
            for i, relation in enumerate(RELATIONS)
        },
    }
    return smoothed.assign_attrs(smooth_window=ticks, smooth_report=json.dumps(report))


def smooth_summary(ds: xr.Dataset) -> str:
    """What `smooth` removed, in three sentences.

    >>> ds = cl.datasets.simulate(noise=12.5, dropout=0.02).clusters.detect(50)
    >>> print(smooth_summary(ds.clusters.smooth(5)))
    Smoothing over 5 ticks turned ... clusters into ..., and ... events into ...
    """
    if "smooth_report" not in ds.attrs:
        raise ValueError("The Dataset is not smoothed. Call ds.clusters.smooth(window) first.")
    report, ticks = json.loads(ds.attrs["smooth_report"]), int(ds.attrs["smooth_window"])
    window = counted(ticks, "tick")
    if has_datetimes(ds):
        window += f" ({duration_text(ticks * step_of(ds))})"
    events = np.sum(list(report["events"].values()), axis=0)
    changes = [
        f"{relation} {before:,} to {after:,}"
        for relation, (before, after) in report["events"].items()
        if before != after
    ]
    return (
        f"Smoothing over {window} turned {report['clusters'][0]:,} clusters into "
        f"{report['clusters'][1]:,}, and {events[0]:,} events into {events[1]:,}. "
        f"Of {report['memberships']:,} memberships it dropped {report['dropped']:,}, and it added "
        f"{report['added']:,}, of which {report['lost_fixes_bridged']:,} bridge lost fixes. "
        f"By relation: {', '.join(changes) or 'no count changed'}."
    )


def _ticks_in(ds: xr.Dataset, window: int | Duration) -> int:
    is_number = isinstance(window, Real) and not isinstance(window, np.timedelta64)
    if is_number or not has_datetimes(ds):
        return whole_number("window, in ticks,", window, 1)
    step = step_of(ds)
    ticks = int(duration("window", window, datetimes=True) // step)
    if ticks < 1:
        raise ValueError(f"window must be at least one step, {duration_text(step)}, not {window}.")
    return ticks


def _survey(ds: xr.Dataset) -> tuple[Frames, Array, int]:
    """The members of clusters, the count of each relation, and the members without a position."""
    work = partial(_survey_block, rules=rules_of(ds))
    members, events, lost = zip(*map_blocks(work, ds, "Smoothing"), strict=True)
    return join_members(members), np.sum(events, axis=0), sum(lost)


def _survey_block(frames: Frames, block: Block, rules: Rules) -> tuple[Frames, Array, int]:
    members = members_of(frames)
    relations = find_events(members, find_snapshots(members), rules).relation
    lead = block.start - block.first
    n_lost = int(np.isnan(frames.points[frames.offsets[lead] :]).any(axis=1).sum())
    counts = np.bincount(relations, minlength=len(RELATIONS))
    return members.window(lead, members.n_ticks), counts, n_lost


def _put_members(ds: xr.Dataset, members: Frames) -> xr.Dataset:
    if chunks.is_chunked(ds):
        ends, width = chunks.chunk_ends(ds), ds.sizes["trajectory"]
        own = [members.window(*ticks) for ticks in ends]
        grids = chunks.frame_tasks(ds).map(partial(_id_grid, width), own)
        ids = chunks.as_grid(grids, width, ends, np.int32)
        return ds.assign(cluster=(GRID, ids, CLUSTER_ATTRS))
    frames, source = with_members(frames_of(ds), members)
    result = with_frames(ds, frames)
    # A ragged Dataset's other variables, such as `moving`, follow their rows.
    for name in ds.data_vars.keys() - result.data_vars.keys():
        result[name] = ds[name].isel({RAGGED: source}).where(xr.Variable(RAGGED, source >= 0))
    return result


def _id_grid(width: int, frames: Frames, members: Frames) -> Array:
    frames = with_members(frames, members)[0]
    return frames.to_grid(frames.cluster, width, ABSENT)
