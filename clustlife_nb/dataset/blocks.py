"""From a Dataset to the core's frames and back, a block of ticks at a time.

Each block begins with the last tick of the block before, so every pair of consecutive ticks is
in exactly one. Blocks fit the processor's cache and run in parallel: on our threads, or as
Dask tasks where the Dataset is chunked.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise
from typing import Any, NamedTuple, TypeVar

import numba
import numpy as np
import xarray as xr
from tqdm import tqdm

from clustlife_nb.core.frames import ABSENT, NOISE, Frames, from_grid
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.core.smoothing.afar import without_afar
from clustlife_nb.dataset.afar import reach_of
from clustlife_nb.dataset.checksums import CHECKSUM, RUN, recorded_sums, verified
from clustlife_nb.dataset.dask import chunks
from clustlife_nb.dataset.dask.tasks import Tasks
from clustlife_nb.dataset.schema import GRID, RAGGED, axes_of, is_geographic, is_ragged
from clustlife_nb.progress import PROGRESS

Result = TypeVar("Result")
Columns = dict[str, Array]
Grids = tuple[Array, ...]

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
    return verified(_reader(ds)(0, ds.sizes["time"]), recorded_sums(ds), 0)


def between(ds: xr.Dataset, start: int, stop: int) -> xr.Dataset:
    """The ticks from `start` up to `stop`, also of a ragged Dataset."""
    cuts = {"time": slice(start, stop)}
    if is_ragged(ds):
        offsets = offsets_of(ds["n_positions"].values)
        cuts[RAGGED] = slice(offsets[start], offsets[stop])
    return ds.isel(cuts)


def without_clusters(ds: xr.Dataset) -> xr.Dataset:
    """The Dataset as it was before `detect`."""
    if is_ragged(ds) and "cluster" in ds:
        ds = without_bridged_rows(ds)
    return ds.drop_vars(["cluster", "tick", RUN, CHECKSUM], errors="ignore")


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
    return ds.drop_dims(RAGGED).assign(positions | {"cluster": cluster} | ragged_rows(ds, frames))


def without_bridged_rows(ds: xr.Dataset) -> xr.Dataset:
    """A ragged Dataset without the rows that smoothing gave a cluster but no position."""
    keep = ds[axes_of(ds)[0]].notnull().values
    if keep.all():
        return ds
    counts = np.diff(offsets_of(keep)[offsets_of(ds["n_positions"].values)])
    return ds.isel({RAGGED: keep}).assign(n_positions=ds["n_positions"].copy(data=counts))


def ragged_rows(ds: xr.Dataset, frames: Frames) -> dict[str, Any]:
    """The variables that say whose and when each position of a ragged Dataset is, as CF has it."""
    index_attrs = {"instance_dimension": "trajectory", "n_trajectories": ds.sizes["trajectory"]}
    return {
        "trajectory_index": (RAGGED, frames.trajectory, index_attrs),
        "trajectory_number": (
            "trajectory",
            np.arange(ds.sizes["trajectory"], dtype=np.int32),
            {"long_name": "the trajectory's number in trajectory_index"},
        ),
        "n_positions": ("time", np.diff(frames.offsets), {"sample_dimension": RAGGED}),
    }


def blocks_of(ds: xr.Dataset) -> list[Block]:
    """The blocks of a Dataset that is not chunked."""
    n_ticks = ds.sizes["time"]
    rows = ds.sizes[RAGGED] if is_ragged(ds) else n_ticks * ds.sizes["trajectory"]
    return _blocks(0, n_ticks, rows, _n_threads())


def map_blocks(
    function: Callable[[Frames, Block], Result], ds: xr.Dataset, doing: str, threads: bool = True
) -> Iterator[Result]:
    """The function's result for each block, in order. A terminal shows long work's progress."""
    recorded = recorded_sums(ds)

    def checked_first(frames: Frames, block: Block) -> Result:
        return function(verified(frames, recorded, block.first), block)

    if chunks.is_chunked(ds):
        yield from chain.from_iterable(block_tasks(checked_first, ds).compute(doing))
        return
    blocks, read = blocks_of(ds), _reader(ds)

    def work(block: Block) -> Result:
        return checked_first(read(block.first, block.stop), block)

    with ThreadPoolExecutor(_n_threads()) as pool:
        results = (pool.map if threads and len(blocks) > 1 else map)(work, blocks)
        try:
            yield from tqdm(results, doing, len(blocks), **PROGRESS)
        finally:
            pool.shutdown(cancel_futures=True)


def block_tasks(function: Callable[[Frames, Block], Any], ds: xr.Dataset) -> Tasks:
    """For each chunk, a task that lists the function's results for the blocks in it."""
    width, as_frames = ds.sizes["trajectory"], chunks.framer(ds)
    reach = reach_of(ds)

    def each_block(own: Grids, before: Grids, ends: tuple[int, int]) -> list[Any]:
        start, stop = ends
        results = []
        for block in _blocks(start, stop, (stop - start) * width, 1):
            grids = [grid[:, max(block.first - start, 0) : block.stop - start] for grid in own]
            if block.first < start:
                grids = [np.concatenate([a.T, b.T]).T for a, b in zip(before, grids, strict=True)]
            results.append(function(without_afar(as_frames(grids), reach), block))
        return results

    own = chunks.grid_tasks(ds)
    last = own.map(_last_tick)
    before = Tasks(last.graph, last.keys[:1] + last.keys[:-1])  # The first chunk ignores its own.
    return own.map(each_block, before, chunks.chunk_ends(ds))


def collect(function: Callable[[Frames], Columns], ds: xr.Dataset, doing: str) -> Columns:
    """Join the columns that the function makes of each block. Its rows are sorted by "tick"."""

    def own_rows(frames: Frames, block: Block) -> Columns:
        columns = function(frames)
        columns["tick"] = columns["tick"] + block.first
        start = np.searchsorted(columns["tick"], block.start)
        return {name: column[start:] for name, column in columns.items()}

    parts = list(map_blocks(own_rows, ds, doing))
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


def _blocks(start: int, stop: int, n_rows: int, n_threads: int) -> list[Block]:
    n_ticks = stop - start
    most = max(n_ticks // _FEWEST_TICKS, min(n_ticks, n_threads))
    n_blocks = min(n_rows // _BLOCK_ROWS + 1, most)
    cuts = (start + n_ticks * k // n_blocks for k in range(n_blocks + 1))
    return [Block(*ends) for ends in pairwise(cuts)]


def _last_tick(grids: Grids) -> Grids:
    """A task of its own, so that the next chunk's worker is sent one tick and not the chunk."""
    return tuple(grid[:, -1:].copy() for grid in grids)


def _n_threads() -> int:
    """The cores that we may use, or the environment's NUMBA_NUM_THREADS."""
    return int(numba.config.NUMBA_NUM_THREADS)


def _reader(ds: xr.Dataset) -> Callable[[int, int], Frames]:
    read, reach = _stored_reader(ds), reach_of(ds)
    return lambda start, stop: without_afar(read(start, stop), reach)


def _stored_reader(ds: xr.Dataset) -> Callable[[int, int], Frames]:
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
