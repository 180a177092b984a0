"""Frames: the positions that exist, sorted by tick. Everything in the core works on these."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from clustlife_nb.core.kernel import Array, kernel, read_only
from clustlife_nb.core.keys import key_of
from clustlife_nb.core.runs import offsets_of, owners

NOISE = -1
ABSENT = -2
# Among the values, under rules for neighbours: ABSENT for a row that `where` left out, or whose
# neighbours a lost fix or value hides. Else a number common to possible neighbours at a tick.
CONTACT_GROUP = "contact_group"
# Among the values, after smoothing: 1 if the row's trajectory lacks a position within the window.
NEAR_LOSS = "near_loss"

Values = Array | pd.Categorical  # Numbers, or text.


@dataclass(frozen=True)
class Frames:
    """A row for each trajectory and tick with a position, or with a cluster and none (NaN)."""

    offsets: Array  # int64: tick t has the rows from offsets[t] to offsets[t + 1]
    trajectory: Array  # int32: place on the trajectory axis, rising within a tick
    points: Array  # float64: lon, lat or x, y[, z]; no columns if positions are unknown
    cluster: Array  # int32: id, or NOISE
    geographic: bool
    values: Mapping[str, Values] = field(default_factory=dict)  # further variables, by name

    @property
    def n_ticks(self) -> int:
        return len(self.offsets) - 1

    @property
    def ticks(self) -> Array:
        """The tick of each row."""
        return owners(self.offsets)

    @property
    def cells(self) -> Array:
        """A number for each row's tick and trajectory, which rises with the rows."""
        return key_of(self.ticks, self.trajectory)

    def window(self, start: int, stop: int) -> Frames:
        """The ticks from `start` up to `stop`, without copying."""
        offsets = self.offsets[start : stop + 1]
        return self._rows(slice(offsets[0], offsets[-1]), offsets - offsets[0])

    def where(self, keep: Array) -> Frames:
        """The rows where `keep` is true, on the same ticks."""
        return self._rows(keep, offsets_of(keep)[self.offsets])

    def _rows(self, rows: slice | Array, offsets: Array) -> Frames:
        return replace(
            self,
            offsets=offsets,
            trajectory=self.trajectory[rows],
            points=self.points[rows],
            cluster=self.cluster[rows],
            values={name: values[rows] for name, values in self.values.items()},
        )

    def to_grid(self, values: Array, n_trajectories: int, fill: object) -> Array:
        """One value a row, spread over a (trajectory, time) array with each tick contiguous."""
        grid = np.full((self.n_ticks, n_trajectories), fill, values.dtype)
        if values.dtype.kind in "if":
            _scatter(values, self.offsets, self.trajectory, grid)
        else:
            grid[self.ticks, self.trajectory] = values
        return grid.T


def from_grid(coordinates: Sequence[Array], cluster: Array | None, geographic: bool) -> Frames:
    """Frames of (trajectory, time) arrays: one for each coordinate, and the ids if any."""
    by_tick = [read_only(np.ascontiguousarray(grid.T, np.float64)) for grid in coordinates]
    if cluster is None:
        present = np.logical_and.reduce([np.isfinite(grid) for grid in by_tick])
    else:
        ids = read_only(np.ascontiguousarray(cluster.T, np.int32))
        present = ids != ABSENT
    offsets, trajectory = _find_rows(np.ascontiguousarray(present))
    points = np.empty((len(trajectory), len(by_tick)))
    for axis, grid in enumerate(by_tick):
        _gather(grid, offsets, trajectory, points[:, axis])
    labels = np.full(len(trajectory), NOISE, np.int32)
    if cluster is not None:
        _gather(ids, offsets, trajectory, labels)
    return Frames(offsets, trajectory, points, labels, geographic)


@kernel
def _find_rows(present: Array) -> tuple[Array, Array]:
    offsets = np.zeros(len(present) + 1, np.int64)
    trajectory = np.empty(present.size + 1, np.int32)
    row = 0
    for tick in range(present.shape[0]):
        for column in range(present.shape[1]):
            trajectory[row] = column  # Written every time and kept if present: no branch.
            row += present[tick, column]
        offsets[tick + 1] = row
    return offsets, trajectory[:row]


@kernel
def _gather(grid: Array, offsets: Array, trajectory: Array, values: Array) -> None:
    for tick in range(len(grid)):
        for row in range(offsets[tick], offsets[tick + 1]):
            values[row] = grid[tick, trajectory[row]]


@kernel
def _scatter(values: Array, offsets: Array, trajectory: Array, grid: Array) -> None:
    for tick in range(len(grid)):
        for row in range(offsets[tick], offsets[tick + 1]):
            grid[tick, trajectory[row]] = values[row]
