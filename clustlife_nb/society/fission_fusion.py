"""Fissions and fusions as ecologists count them: between parties, of which a loner is one."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.geometry import run_means, to_cartesian
from clustlife_nb.core.graphs import components
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.keys import key_of, parts_of
from clustlife_nb.core.movers import Parting, find_movers, find_separations
from clustlife_nb.core.relations.flows import BACK, FORWARD
from clustlife_nb.core.seen.doubt import of_regroupings
from clustlife_nb.core.seen.steps import Steps
from clustlife_nb.datamodel.arguments import Duration
from clustlife_nb.datamodel.blocks import Columns
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.datamodel.schema import names_of
from clustlife_nb.datamodel.steps import collect_steps
from clustlife_nb.datamodel.storage import Job
from clustlife_nb.datamodel.time_axis import whole_ticks
from clustlife_nb.tables.columns import as_table, as_tuples, local_columns, place_columns

KIND = pd.CategoricalDtype(["fission", "fusion", "shuffle"])
_FISSION, _FUSION, _SHUFFLE = range(3)
_TIME_TO_FIX = "time_to_fix"


def fission_fusion(ds: xr.Dataset, window: int | Duration = 1) -> pd.DataFrame:
    """List each time that a party divided, that parties came together, or both at once.

    A party is a cluster, or a trajectory that is in none. So a pair that parts and a lone leaver
    are fissions too. Only those that are present at both of two consecutive ticks take part.

    Parameters
    ----------
    window
        For how long the parties are followed after a fission, and before a fusion, to tell who
        moved: a number of ticks, or a length of time such as "5min".

    Returns
    -------
    pandas.DataFrame
        A row for each event, with these columns.

        - `time`: the later of the two ticks.
        - `kind`: "fission" (one party to several), "fusion" (several to one) or "shuffle"
          (several to several).
        - `before`, `after`: the parties, each a tuple of ids.
        - `mover`: of a fission's parties, the one whose members travel farthest on average, from
          the tick before `time` to `window` after it. For a fusion, it is found in the same way,
          backwards in time. It is None for a shuffle, in a tie, and without positions.
        - `censored`: a lost fix could explain every change in it, as `relate` judges them.
        - `lon`, `lat` or `x`, `y`: the centre of the undivided party, or of all in a shuffle.
        - `clusters`: the ids of its clusters, at either tick.
        - `moved`: how far the mover's members went on average. In a tie, it is that of the parties
          that tie.
        - `separation`: how far apart the parties got within the same ticks, which is the widest
          gap between one of them and the nearest member of another. Like `moved`, it is missing
          for a shuffle.
        - `time_to_fix`: the longest time from any of its positions, at the two ticks, to a real
          fix. It is in seconds, or in the data's own unit.
        - `local_time`: `time` on the wall clock, if the zone is known.

    See Also
    --------
    relate : The 14 relations, which speak of clusters.
    at_risk : The steps in which a group could have been seen to divide.

    Examples
    --------
    >>> import pandas as pd
    >>> x = [0, 0, 1, 9, 2, 9]  # Bo and cy walk away from ann.
    >>> ids = ["ann", "ann", "bo", "bo", "cy", "cy"]
    >>> fixes = cl.read(pd.DataFrame({"id": ids, "time": [0, 1] * 3, "x": x, "y": 0}))
    >>> ds = cl.resample(fixes).clusters.detect(1, min_cluster=2)
    >>> ds.clusters.fission_fusion()[["time", "kind", "after", "mover"]]
       time     kind               after     mover
    0     1  fission  ((ann,), (bo, cy))  (bo, cy)
    """
    ds = tracked(ds)
    ticks = whole_ticks(ds, "window", window, least=0)
    variables = [_TIME_TO_FIX] if _TIME_TO_FIX in ds else []
    job = Job("Finding fissions and fusions", ticks + 1, ticks, variables)
    found = collect_steps(partial(_members, window=min(ticks, ds.sizes["time"])), ds, job)

    event, first = found["begins"].cumsum() - 1, np.flatnonzero(found["begins"])
    names, moves = names_of(ds)[found["trajectory"]], found["moves"]
    mover = as_tuples(names[moves], np.bincount(event[moves], minlength=len(first)))
    event_of_id, ids = parts_of(np.unique(key_of(event[:, None], found["ids"])[found["ids"] >= 0]))
    columns = {
        "time": ds["time"].values[found["tick"][first]],
        "kind": pd.Categorical.from_codes(found["kind"][first], dtype=KIND),
        "before": pd.Series(_parties(names, event, found["before"]), dtype=object),
        "after": pd.Series(_parties(names, event, found["after"]), dtype=object),
        "mover": pd.Series([party or None for party in mover], dtype=object),
        "censored": found["censored"][first],
        **place_columns(ds, run_means(found["place"], np.append(first, len(event)))),
        "clusters": pd.Series(as_tuples(ids, np.bincount(event_of_id)), dtype=object),
        "moved": found["moved"][first],
        "separation": found["separation"][first],
        "time_to_fix": np.fmax.reduceat(found["time_to_fix"], first),
        **local_columns(ds, "time", found["tick"][first]),
    }
    return as_table(ds, columns)


def _parties(names: Array, event: Array, label: Array) -> Array:
    """Group each event's members by their labels. They come sorted, and so do the parties."""
    party, keys = pd.factorize(key_of(event, label))
    parties = as_tuples(names[np.argsort(party, kind="stable")], np.bincount(party))
    return as_tuples(parties, np.bincount(parts_of(keys)[0]))


def _members(steps: Steps, window: int) -> Columns:
    """List the members of each event, event after event."""
    frames = steps.frames
    rows, doubt = _seen_at_both_ticks(steps)
    # A party is named by its snapshot, or after those by its row if it is a free trajectory.
    n_names = len(steps.snapshots.tick) + len(frames.cluster)
    snapshot = steps.snapshots.of_row[rows]
    parties = np.where(snapshot >= 0, snapshot, len(steps.snapshots.tick) + rows).astype(np.int64)
    event_of = components([(parties[0], n_names + parties[1])], 2 * n_names).reshape(2, n_names)
    n_before, n_after = (
        np.bincount(side, minlength=2 * n_names)[event_of[0, parties[0]]] for side in event_of
    )
    kind = np.select([n_before == 1, n_after == 1], [_FISSION, _FUSION], _SHUFFLE)

    chosen = np.flatnonzero(n_before + n_after > 2)
    chosen = chosen[np.argsort(rows[1, chosen])]
    event = pd.factorize(event_of[0, parties[0, chosen]])[0]
    chosen, event = chosen[np.argsort(event, kind="stable")], np.sort(event)
    rows, parties, kind, ids = rows[:, chosen], parties[:, chosen], kind[chosen], frames.cluster

    divides, simple = kind == _FISSION, np.flatnonzero(kind != _SHUFFLE)
    whole, parts = np.where(divides, *rows), np.where(divides, *parties[::-1])
    way = np.where(divides, FORWARD, BACK)
    parting = Parting(whole[simple], way[simple], event[simple], parts[simple])
    moves, (moved, separation) = np.zeros(len(event), bool), np.full((2, len(event)), np.nan)
    moves[simple], moved[simple] = find_movers(frames, parting, window)
    separation[simple] = find_separations(frames, parting, window)

    earlier, later = (to_cartesian(frames.points[end], frames.geographic) for end in rows)
    place = np.where(divides[:, None], earlier, later)
    to_fix = frames.values[_TIME_TO_FIX] if _TIME_TO_FIX in frames.values else np.zeros(len(ids))
    return {
        "tick": frames.ticks[rows[1]],
        "begins": np.diff(event, prepend=-1) > 0,
        "trajectory": frames.trajectory[rows[1]],
        "before": parties[0],
        "after": parties[1],
        "ids": ids[rows.T],
        "kind": kind,
        "censored": of_regroupings(event, ids[rows[0]] != ids[rows[1]], doubt[chosen])[event],
        "moves": moves,
        "moved": moved,
        "separation": separation,
        "time_to_fix": np.fmax(*np.asarray(to_fix)[rows], dtype=float),
        "place": np.where((kind == _SHUFFLE)[:, None], (earlier + later) / 2, place),
    }


def _seen_at_both_ticks(steps: Steps) -> tuple[Array, Array]:
    """List the steps of those in a cluster at either end: their two rows, and their doubt."""
    own = steps.snapshots.rows
    later, earlier = (steps.flows[way].other_row for way in (FORWARD, BACK))
    goes, comes = later >= 0, (earlier >= 0) & (steps.frames.cluster[earlier] < 0)
    rows = np.hstack([(own[goes], later[goes]), (earlier[comes], own[comes])])
    return rows, np.append(steps.doubt[FORWARD][goes], steps.doubt[BACK][comes])
