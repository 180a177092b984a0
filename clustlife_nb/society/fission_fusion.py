"""Fissions and fusions as ecologists count them: between parties, of which a loner is one."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import run_means, to_cartesian
from clustlife_nb.core.graphs import components
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.neighbours.pairs import rows_beside
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.core.snapshots import find_snapshots
from clustlife_nb.datamodel.arguments import Duration
from clustlife_nb.datamodel.blocks import Columns, censoring_job, collect
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.datamodel.schema import names_of
from clustlife_nb.datamodel.time_axis import whole_ticks
from clustlife_nb.datamodel.unconfirmed import is_unconfirmed
from clustlife_nb.tables.columns import as_table, as_tuples, place_columns

KIND = pd.CategoricalDtype(["fission", "fusion", "shuffle"])
_FISSION, _FUSION, _SHUFFLE = range(3)
_TIE = 1e-6  # Distances that differ by less than this share are equal.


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
        - `mover`: of a fission's parties, the one whose centre travels farthest from the tick
          before `time` to `window` after it. For a fusion, the mirror image. None for a shuffle,
          in a tie, and without positions.
        - `censored`: one of its clusters has a member that is absent at the other tick.
        - `lon`, `lat` or `x`, `y`: the centre of the undivided party, or of all in a shuffle.

    See Also
    --------
    relate : The 14 relations, which speak of clusters.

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
    job = censoring_job(ds, "Finding fissions and fusions")._replace(before=ticks + 1, after=ticks)
    found = collect(partial(_members, window=min(ticks, ds.sizes["time"])), ds, job)

    event, first = found["begins"].cumsum() - 1, np.flatnonzero(found["begins"])
    names, moves = names_of(ds)[found["trajectory"]], found["moves"]
    mover = as_tuples(names[moves], np.bincount(event[moves], minlength=len(first)))
    centre = run_means(found["place"], np.append(first, len(event)))
    columns = {
        "time": ds["time"].values[found["tick"][first]],
        "kind": pd.Categorical.from_codes(found["kind"][first], dtype=KIND),
        "before": pd.Series(_parties(names, event, found["before"]), dtype=object),
        "after": pd.Series(_parties(names, event, found["after"]), dtype=object),
        "mover": pd.Series([party or None for party in mover], dtype=object),
        "censored": found["censored"][first] | is_unconfirmed(ds, found["tick"][first]),
        **place_columns(ds, centre),
    }
    return as_table(ds, columns)


def _parties(names: Array, event: Array, label: Array) -> Array:
    """Group each event's members by their labels. They come sorted, and so do the parties."""
    party, keys = pd.factorize(event << 32 | label)
    parties = as_tuples(names[np.argsort(party, kind="stable")], np.bincount(party))
    return as_tuples(parties, np.bincount(keys >> 32))


def _members(frames: Frames, window: int) -> Columns:
    """List the members of each event, event after event."""
    snapshots, n_rows = find_snapshots(frames), len(frames.trajectory)
    keys = frames.ticks << 32 | frames.trajectory
    earlier = rows_beside(frames)[0]
    now = np.flatnonzero(earlier >= 0)
    now = now[(frames.cluster[now] >= 0) | (frames.cluster[earlier[now]] >= 0)]
    earlier = earlier[now]

    # A party is named by its first row, so that a free trajectory is one too.
    party, size = np.arange(n_rows), np.ones(n_rows, np.int64)
    party[snapshots.rows] = snapshots.rows[snapshots.offsets[:-1]][snapshots.of_member]
    size[snapshots.rows] = snapshots.n_members[snapshots.of_member]
    before, after = party[earlier], party[now]
    piece_of = components([(before, n_rows + after)], 2 * n_rows).reshape(2, n_rows)
    piece = piece_of[0, before]
    n_before, n_after = (np.bincount(side, minlength=2 * n_rows)[piece] for side in piece_of)
    n_listed = np.bincount(piece_of.ravel(), np.tile(size, 2))[piece]
    censored = n_listed > 2 * np.bincount(piece)[piece]
    kind = np.select([n_before == 1, n_after == 1], [_FISSION, _FUSION], _SHUFFLE)

    rows = np.flatnonzero(n_before + n_after > 2)
    event = pd.factorize(piece[rows])[0]
    rows, event = rows[np.argsort(event, kind="stable")], np.sort(event)
    earlier, now, kind = earlier[rows], now[rows], kind[rows]
    xyz = np.vstack([to_cartesian(frames.points, frames.geographic), np.full(3, np.nan)])
    divides = kind == _FISSION
    start, way = np.where(divides, earlier, now), np.where(divides, 1, -1)
    own_party = np.where(divides, after[rows], before[rows])
    moves, open_ = np.zeros(len(rows), bool), kind != _SHUFFLE
    # At the data's edge, or if a party is lost, the latest tick that shows them all decides.
    for ticks in range(window + 1, 0, -1):
        end = _rows_at(keys, keys[start[open_]] + (way[open_] * ticks << 32))
        farthest, known = _farthest(xyz[end] - xyz[start[open_]], own_party[open_], event[open_])
        moves[open_] = farthest & known
        open_[open_] = ~known
        if not open_.any():
            break
    return {
        "tick": frames.ticks[now],
        "begins": np.diff(event, prepend=-1) > 0,
        "trajectory": frames.trajectory[now],
        "before": before[rows],
        "after": after[rows],
        "kind": kind,
        "censored": censored[rows],
        "moves": moves,
        "place": np.where((kind == _SHUFFLE)[:, None], (xyz[earlier] + xyz[now]) / 2, xyz[start]),
    }


def _rows_at(keys: Array, wanted: Array) -> Array:
    """Find where some of the sorted keys are, or -1."""
    rows = keys.searchsorted(wanted).clip(max=len(keys) - 1)
    return np.where(keys[rows] == wanted, rows, -1)


def _farthest(shifts: Array, party: Array, event: Array) -> tuple[Array, Array]:
    """Tell for each member whether its party alone went farthest, and whether that is known."""
    party, keys = pd.factorize(event << 32 | party)
    order = np.argsort(party, kind="stable")
    length = np.linalg.norm(run_means(shifts[order], offsets_of(np.bincount(party))), axis=1)
    of_party = keys >> 32
    longest = np.zeros(event.max(initial=-1) + 1)
    np.fmax.at(longest, of_party, length)
    leads = length >= longest[of_party] * (1 - _TIE)
    alone = np.bincount(of_party, leads)[event] == 1
    return leads[party] & alone, np.bincount(of_party, np.isnan(length))[event] == 0
