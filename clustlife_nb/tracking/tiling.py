"""Label a Dataset's ticks tile by tile: one tile after another, or as Dask tasks."""

import math
from collections.abc import Callable
from functools import partial
from operator import itemgetter

import numpy as np
import xarray as xr

from clustlife_nb.core.frames import ABSENT, Frames
from clustlife_nb.core.geometry import to_cartesian
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.neighbours.tiles import Tiles, find_links, join, split
from clustlife_nb.dataset.dask import chunks
from clustlife_nb.dataset.schema import GRID, is_geographic

_FEWEST_SHARES = 4
_SHARE_CELLS = 2**18


def in_tiles(
    ds: xr.Dataset, reach: float, min_samples: int, side: float
) -> tuple[xr.Dataset, Callable[[Frames], Array]]:
    """A Dataset, and the function that gives DBSCAN's labels for its frames."""
    width, geographic = ds.sizes["trajectory"], is_geographic(ds)
    links = partial(find_links, reach=reach, min_samples=min_samples)

    def deal(frames: Frames, n_shares: int = 1) -> list[Tiles]:
        return split(to_cartesian(frames.points, geographic), frames.offsets, reach, side, n_shares)

    if not chunks.is_chunked(ds):
        return ds, lambda frames: join(len(frames.points), *map(links, deal(frames)))

    def label_grid(frames: Frames, *found: Array) -> Array:
        return frames.to_grid(join(len(frames.points), *found), width, ABSENT)

    # Only the data say which tiles exist, and they may be millions, so a task takes a share.
    ends = chunks.chunk_ends(ds)
    cells = width * max(stop - start for start, stop in ends)
    n_shares = max(_FEWEST_SHARES, math.ceil(cells / _SHARE_CELLS))
    frames = chunks.frame_tasks(ds)
    shares = frames.map(partial(deal, n_shares=n_shares))
    found = [shares.map(itemgetter(share)).map(links) for share in range(n_shares)]
    labels = chunks.as_grid(frames.map(label_grid, *found), width, ends, np.int32)
    return ds.assign(cluster=(GRID, labels)), lambda frames: frames.cluster
