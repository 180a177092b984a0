"""From a Dataset to the core's frames, as the tables and plots should see them.

The ids are checked against those that were decided, and a distant member, which smoothing bridged
though it was far from its cluster, has no position. With `all_positions` it keeps its position.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import xarray as xr

from clustlife_nb.core.frames import CONTACT_GROUP, NEAR_LOSS, Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.smoothing.distant import without_distant
from clustlife_nb.datamodel.checksums import CHECKSUM, RUN, recorded_sums, verified
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.datamodel.settings import distant_of
from clustlife_nb.datamodel.storage import Block, Job, storage_of
from clustlife_nb.datamodel.storage.base import Result

Columns = dict[str, Array]


def frames_of(
    ds: xr.Dataset, variables: Sequence[str] = (), *, all_positions: bool = False
) -> Frames:
    """All of the Dataset at once."""
    frames = storage_of(ds).reader(variables)(0, ds.sizes["time"])
    beyond = None if all_positions else distant_beyond(ds)
    return without_distant(verified(frames, recorded_sums(ds), 0), beyond)


def between(ds: xr.Dataset, start: int, stop: int) -> xr.Dataset:
    """The ticks from `start` up to `stop`."""
    return storage_of(ds).window(start, stop)


def without_clusters(ds: xr.Dataset) -> xr.Dataset:
    """The Dataset as it was before `detect`."""
    ds = storage_of(ds).positions_only() if "cluster" in ds else ds
    return ds.drop_vars(["tick", RUN, CHECKSUM, CONTACT_GROUP, NEAR_LOSS], errors="ignore")


def map_blocks(
    function: Callable[[Frames, Block], Result],
    ds: xr.Dataset,
    job: Job | str,
    *,
    all_positions: bool = False,
) -> Iterator[Result]:
    """The function's result for each block, in order. A plain job is just what it is doing."""
    recorded, beyond = recorded_sums(ds), None if all_positions else distant_beyond(ds)

    def work(frames: Frames, block: Block) -> Result:
        return function(without_distant(verified(frames, recorded, block.first), beyond), block)

    return storage_of(ds).map(work, Job(job) if isinstance(job, str) else job)


def collect(function: Callable[[Frames], Columns], ds: xr.Dataset, job: Job | str) -> Columns:
    """Join the columns that the function makes of each block. Its rows are sorted by "tick"."""
    return collect_blocks(lambda frames, _: function(frames), ds, job)


def collect_blocks(
    function: Callable[[Frames, Block], Columns],
    ds: xr.Dataset,
    job: Job | str,
    *,
    all_positions: bool = False,
) -> Columns:
    """As `collect`, for a function that must know which block it has."""

    def own_rows(frames: Frames, block: Block) -> Columns:
        columns = function(frames, block)
        columns["tick"] = columns["tick"] + block.first
        own = slice(*np.searchsorted(columns["tick"], [block.start, block.stop]))
        return {name: column[own] for name, column in columns.items()}

    parts = list(map_blocks(own_rows, ds, job, all_positions=all_positions))
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


def distant_beyond(ds: xr.Dataset) -> float | None:
    """How far from its fellows a member can be and still count, if smoothing can have put it so."""
    return distant_of(ds) if "cluster" in ds and axes_of(ds) else None
