"""Blocks of a chunked Dataset as Dask tasks, for whatever scheduler is active."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import xarray as xr

from clustlife_nb.core.frames import Frames, from_grid
from clustlife_nb.core.kernel import Array
from clustlife_nb.extras import require
from clustlife_nb.model.dataset import GRID, axes_of, is_geographic, is_ragged


def _grids(ds: xr.Dataset) -> list[xr.Variable]:
    return [ds.variables[name] for name in (*axes_of(ds), "cluster") if name in ds]


def is_chunked(ds: xr.Dataset) -> bool:
    return not is_ragged(ds) and any(grid.chunks for grid in _grids(ds))


def ticks_per_chunk(ds: xr.Dataset) -> Array:
    return np.array(next(grid.chunksizes["time"] for grid in _grids(ds) if grid.chunks))


def tasks(function: Callable[[Frames, Any], Any], ds: xr.Dataset, blocks: Sequence[Any]) -> Any:
    """A delayed call of the function for each block."""
    delayed = require("dask", "dask").delayed
    shape = {"trajectory": -1, "time": tuple(ticks_per_chunk(ds).tolist())}
    pieces = [grid.transpose(*GRID).chunk(shape).data.to_delayed()[0] for grid in _grids(ds)]
    shared, n_axes, geographic = delayed(function), len(axes_of(ds)), is_geographic(ds)
    calls = []
    for k, block in enumerate(blocks):
        own = [piece[k] for piece in pieces]
        lead = [delayed(_last_tick)(piece[k - 1]) for piece in pieces] if k else []
        calls.append(
            delayed(_run)(shared, lead, own, n_axes, geographic, tuple(block), type(block))
        )
    return calls


def compute(calls: Any) -> Any:
    return require("dask", "dask").compute(*calls)


def lazy_ids(ds: xr.Dataset, calls: Any, finish: Callable[..., Array], tables: list[Array]) -> Any:
    """The (trajectory, time) array whose chunks `finish` makes of each call's result and table."""
    delayed, da = require("dask", "dask").delayed, require("dask.array", "dask")
    pieces = [
        da.from_delayed(delayed(finish)(call, table), (ds.sizes["trajectory"], n_ticks), np.int32)
        for call, table, n_ticks in zip(calls, tables, ticks_per_chunk(ds).tolist(), strict=True)
    ]
    return da.concatenate(pieces, axis=1)


def _last_tick(grid: Array) -> Array:
    return grid[:, -1:].copy()


def _run(
    function: Any,
    lead: list[Array],
    own: list[Array],
    n_axes: int,
    geographic: bool,
    ends: tuple[int, int],
    block: Any,
) -> Any:
    grids = [np.concatenate([a.T, b.T]).T for a, b in zip(lead, own, strict=True)] if lead else own
    ids = grids[n_axes] if len(grids) > n_axes else None
    return function(from_grid(grids[:n_axes], ids, geographic), block(*ends))
