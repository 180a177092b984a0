"""Record in a Dataset what its ids were decided for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from clustlife_nb.datamodel.checksums import checksums_of
from clustlife_nb.datamodel.settings import with_n_tracked, with_smoothing, with_unconfirmed
from clustlife_nb.datamodel.storage import storage_of
from clustlife_nb.tracking.plan import Smoothed


def as_tracked(ds: xr.Dataset) -> xr.Dataset:
    """Record that the Dataset's ids were decided for just its ticks and trajectories."""
    ticks = "time", np.arange(ds.sizes["time"]), {"long_name": "tick number when tracked"}
    checksums = checksums_of(ds, storage_of(ds).id_sums())
    return with_n_tracked(ds.assign_coords({"tick": ticks, **checksums}))


def as_smoothed(
    ds: xr.Dataset, smoothed: Smoothed, reports: Sequence[dict[str, Any]] = ()
) -> xr.Dataset:
    """Record what smoothing found, in a Dataset whose ticks were just numbered."""
    return with_unconfirmed(with_smoothing(ds, smoothed.distant, reports), smoothed.unconfirmed)
