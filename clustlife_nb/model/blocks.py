"""From a Dataset to the core's frames and back, a block of ticks at a time.

Each block begins with the last tick of the block before, so every pair of consecutive ticks is
in exactly one. Blocks fit the processor's cache and run in parallel: on our threads, or as
Dask tasks where the Dataset is chunked.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numba
import numpy as np
import xarray as xr
from tqdm import tqdm

from clustlife_nb.core.frames import ABSENT, NOISE, Frames, from_grid
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.model import chunks
from clustlife_nb.model.dataset import GRID, RAGGED, axes_of, is_geographic, is_ragged

Result = TypeVar("Result")
Columns = dict[str, Array]

_BLOCK_ROWS = 2**17
_FEWEST_TICKS = 16  # Or the shared tick would be much of the work.
CLUSTER_ATTRS = {"long_name": "cluster id", "comment": "-1: in no cluster; -2: no position"}


class Block(NamedTuple):
    """The ticks from `start` up to `stop`. Its frames begin at `first`."""

    start: int
    stop: int

    @property
    def first(self) -> int:
        return max(self.start - 1, 0)


def frames_of(ds: xr.Dataset) -> Frames:
    """All of the Dataset at once."""
    return _reader(ds)(0, ds.sizes["time"])


def with_frames(ds: xr.Dataset, frames: Frames) -> xr.Dataset:
    """The Dataset with the frames' ids; if it is ragged, with their rows too."""
    if not is_ragged(ds):
        grid = frames.to_grid(frames.cluster, ds.sizes["trajectory"], ABSENT)
        return ds.assign(cluster=(GRID, grid, CLUSTER_ATTRS))
    positions = {
        axis: (RAGGED, column, ds[axis].attrs)
        for axis, column in zip(axes_of(ds), frames.points.T, strict=True)
    }
    cluster = RAGGED, frames.cluster, CLUSTER_ATTRS
    return ds.drop_dims(RAGGED).assign(positions, cluster=cluster, **ragged_rows(ds, frames))


def ragged_rows(ds: xr.Dataset, frames: Frames) -> dict[str, Any]:
    """The variables that say whose and when each position of a ragged Dataset is, as CF has it."""
    index_attrs = {"instance_dimension": "trajectory", "n_trajectories": ds.sizes["trajectory"]}
    return {
        "trajectory_index": (RAGGED, frames.trajectory, index_attrs),
        "n_positions": ("time", np.diff(frames.offsets), {"sample_dimension": RAGGED}),
    }


def blocks_of(ds: xr.Dataset) -> list[Block]:
    n_ticks = ds.sizes["time"]
    if chunks.is_chunked(ds):
        return [Block(*ends) for ends in pairwise(offsets_of(chunks.ticks_per_chunk(ds)).tolist())]
    rows = ds.sizes[RAGGED] if is_ragged(ds) else n_ticks * ds.sizes["trajectory"]
    most = max(n_ticks // _FEWEST_TICKS, min(n_ticks, _n_threads()))
    n_blocks = min(rows // _BLOCK_ROWS + 1, most)
    return [Block(*ends) for ends in pairwise(n_ticks * k // n_blocks for k in range(n_blocks + 1))]


def map_blocks(
    function: Callable[[Frames, Block], Result], ds: xr.Dataset, doing: str, threads: bool = True
) -> Iterator[Result]:
    """The function's result for each block, in order. A terminal shows the progress of long work."""
    blocks = blocks_of(ds)
    if chunks.is_chunked(ds):
        yield from chunks.compute(chunks.tasks(function, ds, blocks))
        return
    read = _reader(ds)

    def work(block: Block) -> Result:
        return function(read(block.first, block.stop), block)

    with ThreadPoolExecutor(_n_threads()) as pool:
        results = (pool.map if threads and len(blocks) > 1 else map)(work, blocks)
        try:
            yield from tqdm(results, doing, len(blocks), leave=False, delay=0.5, disable=None)
        finally:
            pool.shutdown(cancel_futures=True)


def collect(function: Callable[[Frames], Columns], ds: xr.Dataset, doing: str) -> Columns:
    """Join the columns that the function makes of each block. Its rows are sorted by "tick"."""

    def own_rows(frames: Frames, block: Block) -> Columns:
        columns = function(frames)
        columns["tick"] = columns["tick"] + block.first
        start = np.searchsorted(columns["tick"], block.start)
        return {name: column[start:] for name, column in columns.items()}

    parts = list(map_blocks(own_rows, ds, doing))
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


def _n_threads() -> int:
    """The cores that we may use, or the environment's NUMBA_NUM_THREADS."""
    return int(numba.config.NUMBA_NUM_THREADS)


def _reader(ds: xr.Dataset) -> Callable[[int, int], Frames]:
    axes, geographic = axes_of(ds), is_geographic(ds)
    if not is_ragged(ds):
        # Still lazy if they are in a file, so only one block at a time is read.
        grids = [ds.variables[axis].transpose(*GRID) for axis in axes]
        ids = ds.variables["cluster"].transpose(*GRID) if "cluster" in ds else None
        return lambda start, stop: from_grid(
            [grid[:, start:stop].values for grid in grids],
            None if ids is None else ids[:, start:stop].values,
            geographic,
        )
    offsets = offsets_of(ds["n_positions"].values)
    columns = [ds[axis].values for axis in axes]
    trajectory = ds["trajectory_index"].values
    cluster = ds["cluster"].values if "cluster" in ds else np.full(offsets[-1], NOISE, np.int32)

    def read(start: int, stop: int) -> Frames:
        rows = slice(offsets[start], offsets[stop])
        points = np.column_stack([column[rows] for column in columns])
        ticks = offsets[start : stop + 1] - offsets[start]
        return Frames(ticks, trajectory[rows], points, cluster[rows], geographic)

    return read
