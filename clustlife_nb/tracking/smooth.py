"""Remove the changes that are soon undone, and say what was removed."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.definitions import RELATIONS
from clustlife_nb.core.relations.events import count_events
from clustlife_nb.core.relations.flows import BACK, FORWARD, count_flows
from clustlife_nb.core.relations.identity import Rules
from clustlife_nb.core.smoothing.distant import without_distant
from clustlife_nb.core.smoothing.members import count_shared, members_of
from clustlife_nb.core.snapshots import find_snapshots
from clustlife_nb.datamodel.arguments import Duration, duration_text
from clustlife_nb.datamodel.blocks import distant_beyond, map_blocks
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.datamodel.settings import rules_of, settings_of, smoothing_reports, with_settings
from clustlife_nb.datamodel.storage import Block
from clustlife_nb.datamodel.time_axis import has_datetimes, step_of, whole_ticks
from clustlife_nb.datamodel.unconfirmed import unconfirmed_ticks
from clustlife_nb.tracking.blocks import Stored
from clustlife_nb.tracking.ids import as_smoothed, as_tracked
from clustlife_nb.tracking.plan import Members, Smoothed, plan_of
from clustlife_nb.words import counted


class _Survey(NamedTuple):
    members: Members
    events: Array  # the count of each relation
    n_lost: int  # members without a position
    n_distant: int  # members that are not where their cluster is


def smooth(ds: xr.Dataset, window: int | Duration) -> xr.Dataset:
    """Remove the changes that are undone within `window` ticks, and track what is left.

    A member that briefly steps out or loses its signal stays in its cluster. A cluster that briefly
    vanishes or splits lives on. A passer-by does not become a member, and a brief cluster or a
    brief merge is undone. The work grows with the members times the window. All the members of
    clusters are held in memory, also for a chunked Dataset.

    Parameters
    ----------
    window
        A number of ticks or, with datetimes, a length of time such as "5min".

    Returns
    -------
    xarray.Dataset
        With new ids in `cluster`. Positions stay as they are: a member whose fix was lost has its
        cluster's id, and still has no position. A member that is kept while it is more than twice
        `eps` (or `outer_eps`) away counts as a lost fix in every table and plot. For clusters from
        an `estimator`, that limit is twice the largest extent of any raw cluster. Events within
        `window` ticks of either end of the data, or of a longer hole in it, are censored: they may
        have been undone unseen. The attribute `smooth_unconfirmed` lists those ticks, and
        `smooth_report` says what was removed.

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
    ticks, own = whole_ticks(ds, "window", window), settings_of(ds)
    settings = replace(own, windows=(*own.windows, ticks))
    so_far = Smoothed(len(own.windows), distant_beyond(ds), unconfirmed_ticks(ds))
    before = _survey(ds, so_far.distant)
    found, smoothed = plan_of(ds, settings).smoothed(Stored(ds), before.members, so_far)
    result = as_tracked(with_settings(found.ds, settings))
    report = _report(ticks, before, _survey(result, smoothed.distant))
    return as_smoothed(result, smoothed, [*smoothing_reports(ds), report])


def _report(window: int, before: _Survey, after: _Survey) -> dict[str, Any]:
    old, new = before.members.frames, after.members.frames
    n_kept = count_shared(new, old)
    return {
        "window": window,
        "memberships": len(old.cluster),
        "dropped": len(old.cluster) - n_kept,
        "added": len(new.cluster) - n_kept,
        "lost_fixes_bridged": max(after.n_lost - before.n_lost, 0),
        "bridged_from_afar": max(after.n_distant - before.n_distant, 0),
        "clusters": [len(pd.unique(each.cluster)) for each in (old, new)],
        "events": {
            relation: [int(before.events[i]), int(after.events[i])]
            for i, relation in enumerate(RELATIONS)
        },
    }


def smooth_summary(ds: xr.Dataset) -> str:
    """What `smooth` removed, in three sentences for each time that it was called.

    >>> ds = cl.datasets.simulate(noise=12.5, dropout=0.02).clusters.detect(50)
    >>> print(smooth_summary(ds.clusters.smooth(5)))
    Smoothing over 5 ticks turned ... clusters into ..., and ... events into ...
    """
    if not (reports := smoothing_reports(ds)):
        raise ValueError("The Dataset is not smoothed. Call ds.clusters.smooth(window) first.")
    return "Smoothing " + " Smoothing again ".join(_report_text(ds, each) for each in reports)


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
    parts = map_blocks(work, ds, "Smoothing", all_positions=True)
    members, events, lost, distant = zip(*parts, strict=True)
    return _Survey(Members.joined(list(members)), np.sum(events, axis=0), sum(lost), sum(distant))


def _survey_block(frames: Frames, block: Block, rules: Rules, beyond: float | None) -> _Survey:
    members = members_of(frames)
    snapshots = find_snapshots(members)
    sides = (count_flows(members, snapshots, way) for way in (BACK, FORWARD))
    counts = count_events(snapshots, sides, rules.min_cluster)
    own = block.own(frames)
    n_lost, n_unplaced = (
        int(np.isnan(each.points[:, :1]).sum()) for each in (own, without_distant(own, beyond))
    )
    own_members = Members(block.own(members), np.diff(own.offsets) > 0)
    return _Survey(own_members, counts, n_lost, n_unplaced - n_lost)
