"""The one place that checks a Dataset before work on it."""

import numpy as np
import xarray as xr

from clustlife_nb.datamodel.arguments import whole_number
from clustlife_nb.datamodel.checksums import mixes_runs, stale_ids
from clustlife_nb.datamodel.formats import upgraded
from clustlife_nb.datamodel.schema import GRID, RAGGED, axes_of
from clustlife_nb.datamodel.settings import has_settings, n_tracked
from clustlife_nb.datamodel.storage import storage_of
from clustlife_nb.io.sources.netcdf import with_full_names
from clustlife_nb.words import no_such_cluster


def checked(ds: xr.Dataset) -> xr.Dataset:
    """The Dataset, sorted and in today's format; or an error if it is not one of trajectories."""
    # A saved file names the positions as coordinates, as CF wants.
    ds = with_full_names(ds).reset_coords([axis for axis in axes_of(ds) if axis in ds.coords])
    for values in ds.variables.values():
        if values.dtype.kind == "O" and not values.chunks:
            values.load()  # xarray cannot transpose text that is still in its file.
    for dim in GRID:
        if dim not in ds.indexes:
            raise ValueError(
                f"The Dataset has no {dim} axis. Make it with cl.resample(cl.read(...)); "
                f"to select a single {dim}, give it in a list."
            )
        index = ds.indexes[dim]
        if not len(index):
            raise ValueError(f"The Dataset's {dim} axis is empty. Select a wider range.")
        if not index.is_unique:
            raise ValueError(
                f"The {dim} {index[index.duplicated()][0]} is on its axis twice. "
                f"Remove one, as with ds.drop_duplicates('{dim}')."
            )
    if ds["time"].dtype.kind not in "Miuf" or not isinstance(ds["time"].dtype, np.dtype):
        raise ValueError(
            f"Times must be numbers or datetimes without a zone, but are {ds['time'].dtype}. "
            "Pass the Dataset through cl.resample(cl.read(...))."
        )
    return upgraded(storage_of(ds).in_order())


def positioned(ds: xr.Dataset) -> xr.Dataset:
    """As `checked`, for work that needs positions."""
    if not axes_of(ds):
        raise ValueError(
            "This needs positions, but the Dataset has neither lon and lat nor x and y. "
            "Make it with cl.resample(cl.read(...))."
        )
    return checked(ds)


def clustered(ds: xr.Dataset) -> xr.Dataset:
    """As `checked`, for work that needs clusters."""
    if "cluster" not in ds:
        raise ValueError(
            "The Dataset has no clusters yet. Find them with ds = ds.clusters.detect(eps=...)."
        )
    if not has_settings(ds):
        remedy = "ds.clusters.detect(eps=...)" if axes_of(ds) else 'cl.from_labels(ds["cluster"])'
        raise ValueError(
            "The settings that the clusters were found with are gone from the Dataset's "
            f"attributes. Give them again, with ds = {remedy}."
        )
    return checked(ds)


def tracked(ds: xr.Dataset) -> xr.Dataset:
    """As `clustered`, for work that needs the ids to hold for just these trajectories and ticks."""
    ds = clustered(ds)
    refuse_mixed_runs(ds)
    if ds["cluster"].dtype.kind != "i":
        cause = "some were masked"
    elif n_tracked(ds) != ds.sizes["trajectory"]:
        cause = "they were decided for other trajectories"
    elif "tick" not in ds.coords or ds["tick"].ndim > 1 or (np.diff(ds["tick"].values) != 1).any():
        cause = "these are not the consecutive ticks that they were decided for"
    else:
        return ds
    raise stale_ids(cause)


def refuse_mixed_runs(ds: xr.Dataset) -> None:
    """Tracking cannot mend these, since two clusters with one id would become one."""
    if mixes_runs(ds, n_tracked(ds)):
        remedy = (
            "Find them together, with ds = ds.clusters.detect(eps=...)."
            if axes_of(ds)
            else "Give cl.from_labels one table, with labels that differ between them."
        )
        raise ValueError(
            "The cluster ids no longer fit the data: these trajectories were clustered in "
            f"separate runs, which use the same ids. {remedy}"
        )


def aligned(ds: xr.Dataset, name: str, array: xr.DataArray) -> xr.Variable:
    """An argument that varies over trajectory, time or both, on the Dataset's own axes."""
    dims = set(map(str, array.dims))
    if not dims <= set(GRID) and not dims == {RAGGED} <= set(ds.dims):
        raise ValueError(f"{name} may vary over {GRID}, but varies over {array.dims}.")
    array = array.reindex({dim: ds.indexes[dim] for dim in array.indexes})
    if any(array.sizes[dim] != ds.sizes[dim] for dim in dims):
        raise ValueError(f"{name} has another shape than the Dataset. Make it from the Dataset.")
    return array.variable


def life_span(ds: xr.Dataset, id: int) -> tuple[int, int]:
    """A cluster's first tick and its last, or an error if the Dataset has no such cluster."""
    ticks = storage_of(tracked(ds)).ticks_with(whole_number("A cluster's id", id, 0))
    if not len(ticks):
        raise no_such_cluster(id)
    return int(ticks[0]), int(ticks[-1])


def checked_id(ds: xr.Dataset, id: int) -> int:
    """The id, if the Dataset has such a cluster."""
    life_span(ds, id)
    return int(id)


def around(ds: xr.Dataset, id: int) -> xr.Dataset:
    """A cluster's ticks and one more at each end, which hold all its rows of any table."""
    first, last = life_span(ds, id)
    return storage_of(tracked(ds)).window(max(first - 1, 0), min(last + 2, ds.sizes["time"]))
