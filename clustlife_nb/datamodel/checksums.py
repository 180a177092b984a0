"""Notice when cluster ids were edited, moved in time, or joined with those of another run.

xarray keeps attributes through all of these, so the evidence is in two coordinates that follow
the axes: each trajectory's `tracking_run`, and each tick's `id_checksum`.
"""

import zlib

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array, kernel, read_only

RUN, CHECKSUM = "tracking_run", "id_checksum"


def stale_ids(cause: str) -> ValueError:
    return ValueError(
        f"The cluster ids no longer fit the data: {cause}. Give the clusters new ids with ds = "
        "ds.clusters.track()."
    )


def id_sums(ids: Array, offsets: Array) -> Array:
    """For each tick, a hash of its clusters' ids and sizes. The order of the rows is no part."""
    return _sums(read_only(np.ascontiguousarray(ids, np.int32)), read_only(offsets))


def checksums_of(ds: xr.Dataset, sums: Array) -> dict[str, tuple[str, Array, dict[str, str]]]:
    """The two coordinates, given each tick's `id_sums`."""
    names = pd.util.hash_pandas_object(ds.indexes["trajectory"], categorize=False).to_numpy()
    run = np.uint32(zlib.crc32(names.tobytes() + sums.tobytes()))
    runs = np.full(len(names), run)
    return {
        RUN: ("trajectory", runs, {"long_name": "tells apart the runs that gave ids"}),
        CHECKSUM: ("time", sums ^ run, {"long_name": "checksum of the cluster ids"}),
    }


def run_of(ds: xr.Dataset) -> int | None:
    """The number that tells this run's ids from any other's, if that was recorded."""
    return int(ds.variables[RUN].values.flat[0]) if RUN in ds.variables else None


def recorded_sums(ds: xr.Dataset) -> Array | None:
    """What `id_sums` gave when the ids were decided, if that was recorded."""
    if not {"cluster", RUN, CHECKSUM} <= ds.variables.keys():
        return None
    runs, checksums = ds.variables[RUN].values, ds.variables[CHECKSUM].values
    if runs.ndim > 1 or checksums.ndim > 1 or (runs != runs[0]).any():
        raise stale_ids("they come from several runs")
    return np.asarray(checksums.astype(np.uint32) ^ np.uint32(runs[0]))


def verified(frames: Frames, recorded: Array | None, first_tick: int) -> Frames:
    """The frames, if their ids are the ones that were recorded."""
    if recorded is not None:
        own = recorded[first_tick : first_tick + frames.n_ticks]
        if (id_sums(frames.cluster, frames.offsets) != own).any():
            raise stale_ids("they were edited, moved in time, or joined with another run's")
    return frames


def mixes_runs(ds: xr.Dataset, n_tracked: int) -> bool:
    """Whether, at some tick, one id may stand for clusters that were found apart."""
    if RUN not in ds.coords:
        return ds.sizes["trajectory"] > n_tracked
    runs = ds.variables[RUN]
    axis = runs.get_axis_num("trajectory")
    return bool((np.fmax.reduce(runs.values, axis) > np.fmin.reduce(runs.values, axis)).any())


@kernel
def _sums(ids: Array, offsets: Array) -> Array:
    sums = np.empty(len(offsets) - 1, np.uint32)
    for tick in range(len(sums)):
        total = np.uint32(0)
        for id in ids[offsets[tick] : offsets[tick + 1]]:
            mixed = np.uint32(np.uint32(max(id + 1, 0)) * np.uint32(2654435761))
            total = np.uint32(total + np.uint32(mixed ^ mixed >> np.uint32(15)))
        sums[tick] = total
    return sums
