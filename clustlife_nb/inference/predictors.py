"""What is known of each cluster at each tick, from that tick and earlier ones alone."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import ground_length, run_means, to_cartesian
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.keys import key_of
from clustlife_nb.core.neighbours.pairs import rows_beside
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.core.snapshots import find_snapshots
from clustlife_nb.core.spanning import longest_links
from clustlife_nb.datamodel.blocks import Columns, collect
from clustlife_nb.datamodel.schema import kept_names
from clustlife_nb.datamodel.settings import rules_of
from clustlife_nb.datamodel.storage import Job
from clustlife_nb.places.approach import near
from clustlife_nb.tables.columns import snapshot_rows, sorted_by

_LAGS = 1, 2, 4, 8  # How many ticks back the members' own tracks are looked at.
_REACH = 3  # Those within so many times `eps` of a cluster are near it.
_LEAST_LENGTH = 0.1  # In `eps`. It keeps the logarithm of a standstill finite.
_PRIOR_CASES = 5  # The weight of the overall rate in that of a place, or of a set of members.


class Predictors:
    """Each snapshot, in order of tick and cluster, described by numbers of about unit size."""

    def __init__(self, ds: xr.Dataset, horizon: int) -> None:
        alike = kept_names(ds)
        job = Job("Describing clusters", before=max(_LAGS), variables=alike)
        found = collect(partial(_describe, horizon=horizon, alike=alike), ds, job)
        # Clusters from an estimator have no eps, so the first of them sets the scale.
        first_link = float(np.nansum(found["length longest link"][:1]))
        self._eps = rules_of(ds).eps or first_link or 1.0
        others = near(ds, _REACH * self._eps)
        ticks = ds.indexes["time"].get_indexer(pd.Index(others["time"]))
        rows = snapshot_rows(found, {"tick": ticks, "cluster": others["cluster"].to_numpy()})
        self._found = pd.DataFrame(found).join(_surroundings(others, rows))
        # Those who are near a snapshot and so describe it too: its row, and their places.
        self.others = rows, ds.indexes["trajectory"].get_indexer(pd.Index(others["trajectory"]))

    def table(self, happened: Array, asked_at: Array, known_at: Array) -> pd.DataFrame:
        """Give the numbers, with the rates of the outcomes that were known when each was asked."""
        return _table(self._found, self._eps, happened, asked_at, known_at)


def _table(
    found: pd.DataFrame, eps: float, happened: Array, asked_at: Array, known_at: Array
) -> pd.DataFrame:
    lives, centre = found.groupby("cluster"), found[["x", "y", "z"]]
    changes = (lives["members"].shift() != found["members"]).groupby(found["cluster"]).cumsum()
    counts = {
        "age": lives.cumcount(),
        "n_members": found["n_members"],
        "below peak": lives["n_members"].cummax() - found["n_members"],
        "unchanged for": found.groupby(["cluster", changes]).cumcount(),
        **found[["near", "approaching", "receding"]].fillna(0),
    }
    lengths = found.filter(regex="^length ").fillna({"length to nearest": _REACH * eps}) / eps
    columns = {
        **pd.DataFrame(counts).apply(np.log1p),
        **(lengths + _LEAST_LENGTH).apply(np.log),
        **found.filter(regex="^share "),
        "growth": lives["n_members"].diff() / found["n_members"],
        "unknown": lengths.isna().mean(axis=1),
    }
    keys = {"members": [found["members"]]}
    for side in 1, 4:
        keys[f"place of side {side}"] = [cells for _, cells in (centre // (side * eps)).items()]
    n_events, n_cases = _known(np.zeros_like(asked_at), happened, asked_at, known_at)
    overall = (n_events + 1) / (n_cases + 2)
    for name, key in keys.items():
        number = found.groupby(key, dropna=False, observed=True).ngroup().to_numpy(np.int64)
        events, cases = _known(number, happened, asked_at, known_at)
        columns[f"rate by {name}"] = (events - overall * cases) / (cases + _PRIOR_CASES)
        columns[f"cases by {name}"] = np.log1p(100 * cases / (n_cases + 1))
    # Rounded, or the order in which the members were summed could turn a tree.
    return pd.DataFrame({**centre / eps, **columns}).fillna(0).round(6)


def _known(group: Array, happened: Array, asked_at: Array, known_at: Array) -> tuple[Array, Array]:
    """Count the events and the cases in each row's group that are known when the row is asked."""
    seen = ~np.isnan(happened)
    cases = key_of(group, known_at)[seen]
    order = np.argsort(cases)
    cases, events = cases[order], offsets_of(happened[seen][order] == 1)
    first = cases.searchsorted(key_of(group, 0))
    stop = cases.searchsorted(key_of(group, asked_at), "right")
    return events[stop] - events[first], stop - first


def _surroundings(others: pd.DataFrame, rows: Array) -> pd.DataFrame:
    """Count those who are near each snapshot, and those of them who approach it or recede."""
    trends = {trend: others["trend"] == trend for trend in ("approaching", "receding")}
    counts = pd.DataFrame(trends).assign(near=1).groupby(rows).sum()
    return counts.assign(**{"length to nearest": others["distance"].groupby(rows).min()})


def _describe(frames: Frames, horizon: int, alike: list[str]) -> Columns:
    """Measure the snapshots. The first word of a column's name says how it is to be scaled."""
    found = find_snapshots(frames)
    offsets, starts, who = found.offsets, found.offsets[:-1], frames.trajectory[found.rows]

    def length(vectors: Array) -> Array:
        return ground_length(vectors, frames.geographic)

    def extent(vectors: Array) -> Array:
        from_mean = vectors - run_means(vectors, offsets)[found.of_member]
        return np.fmax.reduceat(length(from_mean), starts)

    marks = pd.util.hash_array(who + 1) >> np.uint64(32)  # The hash of 0 is 0, which no sum shows.
    now = to_cartesian(frames.points[found.rows], frames.geographic)
    columns = {
        "tick": found.tick.astype(np.int64),
        "cluster": found.cluster.astype(np.int64),
        "members": np.add.reduceat(marks, starts).astype(float),
        "n_members": found.n_members,
        **dict(zip("xyz", run_means(now, offsets).T, strict=True)),
        "length extent": extent(now),
        "length longest link": longest_links(now, offsets),
    }
    # The members' own tracks tell those who pass from those who came together, even at age 0.
    rows, earlier = found.rows, rows_beside(frames)[0]
    for lag in range(1, max(_LAGS) + 1):
        rows = np.where(rows < 0, -1, earlier[rows])
        if lag not in _LAGS:
            continue
        then = to_cartesian(frames.points[rows.clip(min=0)], frames.geographic)
        then[rows < 0] = np.nan
        velocity = (now - then) / lag
        speed, spread, onward = length(velocity), extent(velocity), np.nan_to_num(velocity)
        fastest = np.fmax.reduceat(speed, starts)
        columns |= {
            f"length speed over {lag}": length(run_means(velocity, offsets)),
            f"length slowest over {lag}": np.fmin.reduceat(speed, starts),
            f"length fastest over {lag}": fastest,
            f"length spread over {lag}": spread,
            f"share of speed that differs over {lag}": spread / np.where(fastest, fastest, 1),
            f"length extent {lag} before": extent(then),
            f"length next link, by {lag}": longest_links(now + onward, offsets),
            f"length extent at the horizon, by {lag}": extent(now + horizon * onward),
        }
    for name in alike:  # Two buses of one route, or two females, may keep together longer.
        codes = pd.factorize(frames.values[name][found.rows])[0]
        is_same = (codes == codes[starts][found.of_member]) & (codes >= 0)
        columns[f"share alike in {name}"] = np.minimum.reduceat(is_same, starts).astype(float)
    return sorted_by(columns, "tick", "cluster")
