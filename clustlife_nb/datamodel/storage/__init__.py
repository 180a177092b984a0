"""The three ways to hold positions, behind one interface. No other code asks which it has."""

import xarray as xr

from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.datamodel.storage.base import Block, Job, Parcels, Storage, Written
from clustlife_nb.datamodel.storage.grid import Grid
from clustlife_nb.datamodel.storage.ragged import Ragged, ragged_rows
from clustlife_nb.io.sources.ragged import is_ragged

__all__ = ["Block", "Job", "Parcels", "Storage", "Written", "ragged_rows", "storage_of"]


def storage_of(ds: xr.Dataset) -> Storage:
    if is_ragged(ds):
        return Ragged(ds)
    if any(ds.variables[name].chunks for name in (*axes_of(ds), "cluster") if name in ds):
        from clustlife_nb.datamodel.storage.chunked import Chunked  # Only now is Dask needed.

        return Chunked(ds)
    return Grid(ds)
