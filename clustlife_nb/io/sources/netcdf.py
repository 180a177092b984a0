"""xarray Datasets and netCDF files: grids, CF's ragged layouts, and the poses of `movement`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.io.options import Options
from clustlife_nb.io.parse.columns import find_columns, listing
from clustlife_nb.io.sources.tables import Table, frame_table
from clustlife_nb.io.sources.wide import chosen_keypoint

_CF_ROLES = {"trajectory_id": "trajectory", "time": "time", "longitude": "lon", "latitude": "lat"}


def dataset_table(ds: xr.Dataset, options: Options) -> Table:
    """Make a row for each position."""
    ds = _one_keypoint(ds, options) if "space" in ds.dims and "position" in ds else _unragged(ds)
    names = [str(name) for name in dict.fromkeys([*ds.variables, *ds.dims])]
    cf = [ds[name].attrs.get("cf_role", ds[name].attrs.get("standard_name")) for name in names]
    implied = {role: names[cf.index(key)] for key, role in _CF_ROLES.items() if cf.count(key) == 1}
    roles = find_columns(names, options.or_else(implied))
    axes = [names[at] for role, at in roles.items() if role in ("lon", "lat", "x", "y")]
    grid, wanted = ds[axes[0]], [names[at] for at in roles.values()]
    ds = ds.squeeze([dim for dim, size in ds.sizes.items() if size == 1 and dim not in grid.dims])
    if apart := [name for name in wanted if not set(ds[name].dims) <= set(grid.dims)]:
        raise ValueError(
            f"{listing(apart)} cannot be matched to {grid.name!r}, which lies along "
            f"{listing(grid.dims)}. Give positions on (trajectory, time)."
        )
    flat = {name: ds[name].variable.set_dims(dict(grid.sizes)).values.ravel() for name in wanted}
    table = frame_table(pd.DataFrame(flat).dropna(subset=axes, how="all"))
    attrs = {"timezone": ds.attrs["timezone"]} if "timezone" in ds.attrs else {}
    # CF's times are UTC. Ours are so only if they came with a zone.
    is_cf = "CF" in str(ds.attrs.get("Conventions")) or "featureType" in ds.attrs
    if (is_cf or "trajectory_id" in cf) and "format_version" not in ds.attrs:
        attrs.setdefault("timezone", "UTC")
    if grid.attrs.get("units") == "m":
        attrs["length_units"] = "m"
    return replace(table, implied=implied, attrs=attrs)


def _one_keypoint(ds: xr.Dataset, options: Options) -> xr.Dataset:
    for dim in {"keypoint", "keypoints"} & set(ds.dims):
        names = [str(name) for name in ds[dim].values]
        ds = ds.isel({dim: names.index(chosen_keypoint(names, options))}, drop=True)
    return ds.drop_dims("space").assign(ds["position"].to_dataset("space"))


def _unragged(ds: xr.Dataset) -> xr.Dataset:
    """Give each observation its trajectory's values. Slots that are not in use are left out."""
    for variable in list(ds.variables.values()):
        if dim := variable.attrs.get("instance_dimension"):
            owners, along = variable.values, variable.dims[0]
            if "trajectory_number" in ds:  # Ours count by these, which sorting takes along.
                owners = np.argsort(ds["trajectory_number"].values)[owners]
            used = np.flatnonzero((owners >= 0) & (owners < ds.sizes[dim]))
            ds = ds.isel({along: used}).isel({dim: xr.Variable(along, owners[used].astype(int))})
        elif dim := variable.attrs.get("sample_dimension"):
            counts, along = variable.values, variable.dims[0]
            counts = np.where((counts >= 0) & (counts <= ds.sizes[dim]), counts, 0).astype(int)
            owners = np.repeat(np.arange(len(counts)), counts)
            ds = ds.isel({dim: slice(len(owners))}).isel({along: xr.Variable(dim, owners)})
    return ds
