"""From a Dataset to the core's frames, as the tables and plots should see them.

The ids are checked against those that were decided, and a member that smoothing bridged from
afar has no position.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import xarray as xr

from clustlife_nb.core.frames import CONTACT_GROUP, Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.smoothing.afar import REACH, without_afar
from clustlife_nb.datamodel.checksums import CHECKSUM, RUN, recorded_sums, verified
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.datamodel.storage import Block, Job, storage_of
from clustlife_nb.datamodel.storage.base import Result

Columns = dict[str, Array]


def frames_of(ds: xr.Dataset, variables: Sequence[str] = ()) -> Frames:
    """All of the Dataset at once."""
    frames = storage_of(ds).reader(variables)(0, ds.sizes["time"])
    return without_afar(verified(frames, recorded_sums(ds), 0), reach_of(ds))


def between(ds: xr.Dataset, start: int, stop: int) -> xr.Dataset:
    """The ticks from `start` up to `stop`."""
    return storage_of(ds).window(start, stop)


def without_clusters(ds: xr.Dataset) -> xr.Dataset:
    """The Dataset as it was before `detect`."""
    ds = storage_of(ds).positions_only() if "cluster" in ds else ds
    return ds.drop_vars(["tick", RUN, CHECKSUM, CONTACT_GROUP], errors="ignore")


def map_blocks(
    function: Callable[[Frames, Block], Result], ds: xr.Dataset, job: Job | str
) -> Iterator[Result]:
    """The function's result for each block, in order. A plain job is just what it is doing."""
    recorded, reach = recorded_sums(ds), reach_of(ds)

    def work(frames: Frames, block: Block) -> Result:
        return function(without_afar(verified(frames, recorded, block.first), reach), block)

    return storage_of(ds).map(work, Job(job) if isinstance(job, str) else job)


def collect(function: Callable[[Frames], Columns], ds: xr.Dataset, job: Job | str) -> Columns:
    """Join the columns that the function makes of each block. Its rows are sorted by "tick"."""
    return collect_blocks(lambda frames, _: function(frames), ds, job)


def collect_blocks(
    function: Callable[[Frames, Block], Columns], ds: xr.Dataset, job: Job | str
) -> Columns:
    """As `collect`, for a function that must know which block it has."""

    def own_rows(frames: Frames, block: Block) -> Columns:
        columns = function(frames, block)
        columns["tick"] = columns["tick"] + block.first
        own = slice(*np.searchsorted(columns["tick"], [block.start, block.stop]))
        return {name: column[own] for name, column in columns.items()}

    parts = list(map_blocks(own_rows, ds, job))
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


def reach_of(ds: xr.Dataset) -> float | None:
    """How far from its fellows a member can be and still count, if smoothing can have put it so."""
    if "smooth_window" not in ds.attrs or "cluster" not in ds or not axes_of(ds):
        return None
    reach = REACH * ds.attrs["eps"] if "eps" in ds.attrs else ds.attrs.get("smooth_reach")
    return None if reach is None else float(reach)


def with_all_positions(ds: xr.Dataset) -> xr.Dataset:
    """The Dataset, such that its frames also hold the positions of members bridged from afar."""
    if "smooth_window" in ds.attrs:
        ds = ds.copy()
        del ds.attrs["smooth_window"]
    return ds
