"""Remove the changes that are soon undone, and say what was removed."""

import json
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import NEAR_LOSS, Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.definitions import RELATIONS
from clustlife_nb.core.relations.events import count_events
from clustlife_nb.core.relations.flows import BACK, FORWARD, count_flows
from clustlife_nb.core.relations.identity import Rules
from clustlife_nb.core.smoothing.distant import as_chains, widest_span, without_distant
from clustlife_nb.core.smoothing.members import (
    count_shared,
    join_members,
    members_of,
    near_loss,
    smooth_members,
    with_members,
)
from clustlife_nb.core.snapshots import find_snapshots
from clustlife_nb.datamodel.arguments import Duration, duration_text
from clustlife_nb.datamodel.blocks import distant_beyond, map_blocks, with_all_positions
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.datamodel.settings import rules_of
from clustlife_nb.datamodel.storage import Block, Job, Written, storage_of
from clustlife_nb.datamodel.time_axis import has_datetimes, step_of, whole_ticks
from clustlife_nb.datamodel.unconfirmed import unconfirmed_after
from clustlife_nb.tracking.detect import track
from clustlife_nb.tracking.ids import as_tracked
from clustlife_nb.words import counted


class _Survey(NamedTuple):
    members: Frames
    events: Array  # the count of each relation
    n_lost: int  # members without a position
    n_distant: int  # members that are not where their cluster is
    has_data: Array  # for each tick


def smooth(ds: xr.Dataset, window: int | Duration) -> xr.Dataset:
    """Remove the changes that are undone within `window` ticks, and track what is left.

    A member that steps out or loses its signal, a cluster that blinks out, and a split that merges
    again are bridged. A passer-by, a cluster that blinks in, and a merge that splits again are
    dropped. The time grows as members times window, and the memory as members alone. Of a chunked
    Dataset, the members of clusters are held in memory; positions are not.

    Parameters
    ----------
    window
        A number of ticks or, with datetimes, a length of time such as "5min".

    Returns
    -------
    xarray.Dataset
        With new ids in `cluster`. Positions stay as they are: a bridged lost fix has its cluster's
        id, and NaN. A member that was bridged from more than twice `eps` away counts as a lost fix
        in every table and plot. Events within `window` ticks of either end of the data, or of a
        longer hole in it, are censored: the data does not show whether they were undone.

    See Also
    --------
    summary : Says what was removed.
    sweep : Tries several windows.

    Examples
    --------
    >>> import pandas as pd
    >>> blinks = cl.from_labels(pd.DataFrame([[0, 0, -1, 0, 0]] * 3))
    >>> blinks["cluster"].values[0], blinks.clusters.smooth(1)["cluster"].values[0]
    (array([ 0,  0, -1,  1,  1], dtype=int32), array([0, 0, 0, 0, 0], dtype=int32))
    """
    ds = tracked(ds)
    ticks, earlier = whole_ticks(ds, "window", window), _reports(ds)
    record = _record(ds, ticks)
    beyond, ds = distant_beyond(ds.assign_attrs(record)), with_all_positions(ds)
    before = _survey(ds, beyond if earlier else None)  # Only smoothing makes members distant.
    smoothed = _smoothed(ds, before.members, before.has_data, ticks, record)
    after = _survey(with_all_positions(smoothed), beyond)
    n_kept = count_shared(after.members, before.members)
    report = {
        "window": ticks,
        "memberships": len(before.members.cluster),
        "dropped": len(before.members.cluster) - n_kept,
        "added": len(after.members.cluster) - n_kept,
        "lost_fixes_bridged": max(after.n_lost - before.n_lost, 0),
        "bridged_from_afar": max(after.n_distant - before.n_distant, 0),
        "clusters": [len(pd.unique(each.members.cluster)) for each in (before, after)],
        "events": {
            relation: [int(before.events[i]), int(after.events[i])]
            for i, relation in enumerate(RELATIONS)
        },
        "earlier": earlier,
    }
    return smoothed.assign_attrs(smooth_report=json.dumps(report))


def smooth_unreported(ds: xr.Dataset, window: int) -> xr.Dataset:
    """Smooth freshly found clusters without counting what was removed, which takes two passes."""

    def of_block(frames: Frames, _: Block) -> tuple[Frames, Array]:
        return members_of(frames), np.diff(frames.offsets) > 0

    record, ds = _record(ds, window), with_all_positions(ds)
    members, has_data = zip(*map_blocks(of_block, ds, Job("Smoothing", 0)), strict=True)
    return _smoothed(ds, join_members(members), np.concatenate(has_data), window, record)


def _record(ds: xr.Dataset, window: int) -> dict[str, Any]:
    """Give the attributes that say how the Dataset will have been smoothed."""
    earlier = np.ravel(ds.attrs.get("smooth_window", [])).tolist()
    record: dict[str, Any] = {"smooth_window": [*earlier, window] if earlier else window}
    if axes_of(ds) and "eps" not in ds.attrs and "smooth_reach" not in ds.attrs:
        record["smooth_reach"] = max(
            map_blocks(lambda frames, _: widest_span(frames), ds, "Smoothing")
        )
    return record


def _smoothed(
    ds: xr.Dataset, members: Frames, has_data: Array, window: int, record: dict[str, Any]
) -> xr.Dataset:
    beyond, rules = distant_beyond(ds.assign_attrs(record)), rules_of(ds)
    members = smooth_members(members, window, rules, partial(_chains, ds, beyond))
    record = record | unconfirmed_after(ds, has_data, window)
    smoothed = as_tracked(_put_members(ds, members, int(np.sum(record["smooth_window"]))), rules)
    smoothed.attrs |= record
    # Only with this limit do the ids depend on positions.
    return smoothed if rules.max_dist_centroid is None else track(smoothed)


def smooth_summary(ds: xr.Dataset) -> str:
    """What `smooth` removed, in three sentences for each time that it was called.

    >>> ds = cl.datasets.simulate(noise=12.5, dropout=0.02).clusters.detect(50)
    >>> print(smooth_summary(ds.clusters.smooth(5)))
    Smoothing over 5 ticks turned ... clusters into ..., and ... events into ...
    """
    if "smooth_report" not in ds.attrs:
        raise ValueError("The Dataset is not smoothed. Call ds.clusters.smooth(window) first.")
    return "Smoothing " + " Smoothing again ".join(_report_text(ds, each) for each in _reports(ds))


def _reports(ds: xr.Dataset) -> list[dict[str, Any]]:
    """A report for each time that the Dataset was smoothed, in order."""
    if "smooth_report" not in ds.attrs:
        return []
    window = int(np.ravel(ds.attrs["smooth_window"])[-1])
    last = {"window": window} | json.loads(ds.attrs["smooth_report"])
    return [*last.pop("earlier", []), last]


def _report_text(ds: xr.Dataset, report: dict[str, Any]) -> str:
    window = counted(report["window"], "tick")
    if has_datetimes(ds):
        window += f" ({duration_text(report['window'] * step_of(ds))})"
    events = np.sum(list(report["events"].values()), axis=0)
    changes = [
        f"{relation} {before:,} to {after:,}"
        for relation, (before, after) in report["events"].items()
        if before != after
    ]
    bridged = f"{report['lost_fixes_bridged']:,} bridge lost fixes"
    if n_distant := report.get("bridged_from_afar"):
        bridged += f" and {n_distant:,} are too far off to count for a cluster's place"
    return (
        f"over {window} turned {report['clusters'][0]:,} clusters into "
        f"{report['clusters'][1]:,}, and {events[0]:,} events into {events[1]:,}. "
        f"Of {report['memberships']:,} memberships it dropped {report['dropped']:,}, and it added "
        f"{report['added']:,}, of which {bridged}. "
        f"By relation: {', '.join(changes) or 'no count changed'}."
    )


def _survey(ds: xr.Dataset, beyond: float | None) -> _Survey:
    work = partial(_survey_block, rules=rules_of(ds), beyond=beyond)
    members, events, lost, distant, has_data = zip(*map_blocks(work, ds, "Smoothing"), strict=True)
    totals = np.sum(events, axis=0), sum(lost), sum(distant)
    return _Survey(join_members(members), *totals, np.concatenate(has_data))


def _survey_block(frames: Frames, block: Block, rules: Rules, beyond: float | None) -> _Survey:
    members = members_of(frames)
    snapshots = find_snapshots(members)
    sides = (count_flows(members, snapshots, way) for way in (BACK, FORWARD))
    counts = count_events(snapshots, sides, rules.min_cluster)
    own = block.own(frames)
    n_lost, n_unplaced = (
        int(np.isnan(each.points[:, :1]).sum()) for each in (own, without_distant(own, beyond))
    )
    return _Survey(
        block.own(members), counts, n_lost, n_unplaced - n_lost, np.diff(own.offsets) > 0
    )


def _chains(ds: xr.Dataset, beyond: float | None, members: Frames) -> Frames:
    if beyond is None:
        return members

    def of_block(frames: Frames, block: Block) -> Frames:
        frames = with_members(frames, members.window(block.start, block.stop))
        return members_of(as_chains(frames, beyond))

    return join_members(list(map_blocks(of_block, ds, Job("Smoothing", 0))))


def _put_members(ds: xr.Dataset, members: Frames, window: int) -> xr.Dataset:
    margin = min(window, ds.sizes["time"]) if axes_of(ds) else 0

    def of_block(frames: Frames, block: Block) -> Written:
        frames = with_members(frames, members.window(block.first, block.end))
        values = {"cluster": frames.cluster}
        if margin:
            values[NEAR_LOSS] = near_loss(frames, margin)
        return Written(block.own(replace(frames, values=values)))

    return storage_of(ds).write(of_block, Job("Smoothing", margin, margin))
