"""The two things that a plan runs on: a Dataset in any storage, and frames that are in memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames, Values
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.identity import renumber, stitch
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.datamodel.schema import axes_of, blank_of
from clustlife_nb.datamodel.storage import Job, Written, storage_of
from clustlife_nb.datamodel.storage.base import Result


class Blocks(Protocol):
    """Frames that can be worked on a block of ticks at a time, as in `Storage`."""

    @property
    def n_ticks(self) -> int: ...

    @property
    def n_trajectories(self) -> int: ...

    @property
    def has_positions(self) -> bool: ...

    def map(self, function: Callable[..., Result], job: Job) -> Iterator[Result]:
        """Give the result of `function(frames, block)` for each block, in order."""

    def write(self, function: Callable[..., Written], job: Job) -> Self:
        """Add the variables that the function makes of each block."""


@dataclass(frozen=True, eq=False)
class Stored:
    """A Dataset's positions and ids, exactly as it holds them."""

    ds: xr.Dataset

    @property
    def n_ticks(self) -> int:
        return self.ds.sizes["time"]

    @property
    def n_trajectories(self) -> int:
        return self.ds.sizes["trajectory"]

    @property
    def has_positions(self) -> bool:
        return bool(axes_of(self.ds))

    def map(self, function: Callable[..., Result], job: Job) -> Iterator[Result]:
        return storage_of(self.ds).map(function, job)

    def write(self, function: Callable[..., Written], job: Job) -> "Stored":
        return Stored(storage_of(self.ds).write(function, job))


@dataclass(frozen=True, eq=False)
class Held:
    """Frames with no Dataset. Their blocks are taken in turn, so the caller may use the threads."""

    frames: Frames

    @property
    def n_ticks(self) -> int:
        return self.frames.n_ticks

    @property
    def n_trajectories(self) -> int:
        return int(self.frames.trajectory.max(initial=0)) + 1

    @property
    def has_positions(self) -> bool:
        return bool(self.frames.points.shape[1])

    def map(self, function: Callable[..., Result], job: Job) -> Iterator[Result]:
        for block in job.blocks(0, self.n_ticks, self.n_ticks, len(self.frames.trajectory), 1):
            yield function(self.frames.window(block.first, block.end), block)

    def write(self, function: Callable[..., Written], job: Job) -> "Held":
        parts, seams = zip(*self.map(function, job), strict=True)
        if seams[0] is not None:
            parts = tuple(map(_renumbered, parts, stitch(seams)))
        old, new = self.frames, _end_to_end(parts)
        values = _values_at(old, new) | dict(new.values)
        return Held(
            replace(new, cluster=np.asarray(values.pop("cluster", new.cluster)), values=values)
        )


def _renumbered(frames: Frames, table: Array) -> Frames:
    ids = renumber(np.asarray(frames.values["cluster"]), table)
    return replace(frames, values={**frames.values, "cluster": ids})


def _end_to_end(parts: Sequence[Frames]) -> Frames:
    if len(parts) == 1:
        return parts[0]
    return Frames(
        offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
        np.concatenate([part.trajectory for part in parts]),
        np.concatenate([part.points for part in parts]),
        np.concatenate([part.cluster for part in parts]),
        parts[0].geographic,
        {name: np.concatenate([part.values[name] for part in parts]) for name in parts[0].values},
    )


def _values_at(old: Frames, new: Frames) -> dict[str, Values]:
    """Give the old values at the new rows. Only rows without a position come and go."""
    if np.array_equal(old.offsets, new.offsets) and np.array_equal(old.trajectory, new.trajectory):
        return dict(old.values)
    source = np.full(len(new.trajectory), -1)
    source[~np.isnan(new.points[:, 0])] = np.flatnonzero(~np.isnan(old.points[:, 0]))
    return {name: _taken(values, source) for name, values in old.values.items()}


def _taken(values: Values, rows: Array) -> Values:
    """Take some rows, with a blank for the row -1."""
    if isinstance(values, pd.Categorical):
        return values.take(rows, allow_fill=True)
    return np.append(values, np.array(blank_of(values.dtype), values.dtype)).take(rows)
