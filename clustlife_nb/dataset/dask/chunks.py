"""From the grids of a chunked Dataset to Dask tasks, and back."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import xarray as xr

from clustlife_nb.core.frames import Frames, from_grid
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.dataset.dask.exchange import exchange
from clustlife_nb.dataset.dask.tasks import Tasks, new_keys
from clustlife_nb.dataset.schema import GRID, axes_of, is_geographic, is_ragged
from clustlife_nb.extras import require

CHUNK_CELLS = 2**20  # Of the grid, in a chunk whose size we choose: 16 MB of lon and lat.


def is_chunked(ds: xr.Dataset) -> bool:
    return not is_ragged(ds) and any(grid.chunks for grid in _grids(ds))


def chunk_ends(ds: xr.Dataset) -> list[tuple[int, int]]:
    """The first tick of each chunk, and the tick after its last."""
    lengths = next(grid.chunksizes["time"] for grid in _grids(ds) if grid.chunks)
    return list(pairwise(np.unique(offsets_of(np.array(lengths))).tolist()))


def grid_tasks(ds: xr.Dataset) -> Tasks:
    """For each chunk, a tuple of (trajectory, time) arrays: the axes, then any ids."""
    lengths = tuple(stop - start for start, stop in chunk_ends(ds))
    shape: dict[str, int | tuple[int, ...]] = {"trajectory": -1, "time": lengths}
    arrays = [grid.transpose(*GRID).chunk(shape).data for grid in _grids(ds)]
    keys = [array.__dask_keys__()[0] for array in arrays]
    # Optimised together, or work that the grids share would be done for each.
    layers = require("dask.highlevelgraph", "dask").HighLevelGraph.merge(*(a.dask for a in arrays))
    graph = dict(arrays[0].__dask_optimize__(layers, keys))
    first, *rest = (Tasks(graph, row) for row in keys)
    return first.map(_together, *rest)


def framer(ds: xr.Dataset) -> Callable[[Sequence[Array]], Frames]:
    """The function that makes frames of what one of `grid_tasks` gives."""
    n_axes, has_ids, geographic = len(axes_of(ds)), "cluster" in ds, is_geographic(ds)
    return lambda grids: from_grid(grids[:n_axes], grids[-1] if has_ids else None, geographic)


def frame_tasks(ds: xr.Dataset) -> Tasks:
    """For each chunk, the frames of its own ticks."""
    return grid_tasks(ds).map(framer(ds))


def as_grid(tasks: Tasks, n_trajectories: int, ends: list[tuple[int, int]], dtype: Any) -> Any:
    """The Dask array whose chunks the tasks give."""
    [(name, _)], alias = new_keys("grid", 1), require("dask.task_spec", "dask").Alias
    chunks = {(name, 0, k): alias((name, 0, k), key) for k, key in enumerate(tasks.keys)}
    shape = (n_trajectories,), tuple(stop - start for start, stop in ends)
    return require("dask.array", "dask").Array(tasks.graph | chunks, name, shape, dtype)


def along_trajectories(
    function: Callable[..., Array], ds: xr.Dataset, dtype: Any, doing: str
) -> Any:
    """A chunked grid of what `function(rows, *grids)` makes of a few whole trajectories at a time.

    `rows` is their slice of the trajectory axis. The work is done now, and only once.
    """
    n_trajectories = ds.sizes["trajectory"]
    ends, few = chunk_ends(ds), max(1, CHUNK_CELLS // 2 // ds.sizes["time"])
    groups = [slice(first, first + few) for first in range(0, n_trajectories, few)]
    by_group = exchange(grid_tasks(ds).map(partial(_cut_rows, groups)), len(groups), doing)
    results = by_group.map(partial(_apply_and_cut, function, ends), groups, source=True)
    by_chunk = exchange(results, len(ends), doing).map(np.concatenate, source=True)
    return as_grid(by_chunk, n_trajectories, ends, dtype)


def _grids(ds: xr.Dataset) -> list[xr.Variable]:
    return [ds.variables[name] for name in (*axes_of(ds), "cluster") if name in ds]


def _together(*grids: Array) -> tuple[Array, ...]:
    return grids


def _cut_rows(groups: list[slice], grids: tuple[Array, ...]) -> dict[int, Array]:
    return {k: np.stack([grid[rows] for grid in grids]) for k, rows in enumerate(groups)}


def _apply_and_cut(
    function: Callable[..., Array], ends: list[tuple[int, int]], pieces: list[Array], rows: slice
) -> dict[int, Array]:
    result = function(rows, *np.concatenate(pieces, axis=2))
    return {k: result[:, start:stop] for k, (start, stop) in enumerate(ends)}
