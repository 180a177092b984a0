"""xarray Datasets and netCDF files: grids, CF's ragged layouts, and the poses of `movement`."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.io.options import Options
from clustlife_nb.io.parse.columns import find_columns, has_position, listing
from clustlife_nb.io.sources.ragged import is_ragged, selected_rows
from clustlife_nb.io.sources.tables import Table, frame_table
from clustlife_nb.io.sources.wide import chosen_keypoint

_OURS_SINCE_3 = {"time_to_fix", "first_position"}
FULL_NAME = "full_name"  # the attribute of a variable that was saved under a plainer name
# By a variable's `cf_role`, `standard_name` or `units`.
_CF_ROLES = {
    "trajectory": "trajectory_id",
    "time": "time",
    "lon": "longitude|degrees?_?(east|E)",
    "lat": "latitude|degrees?_?(north|N)",
    "x": "projection_x_coordinate",
    "y": "projection_y_coordinate",
}


def dataset_table(ds: xr.Dataset, options: Options) -> Table:
    """Make a row for each position."""
    ds = as_saved(ds)
    ds = _one_keypoint(ds, options) if "space" in ds.dims and "position" in ds else _unragged(ds)
    names = [str(name) for name in dict.fromkeys([*ds.variables, *ds.dims])]
    implied = _cf_roles(ds, names)
    if "format_version" in ds.attrs and "lon" in ds and "z" in ds:  # Ours has a height if asked.
        implied["z"] = "z"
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
    # A grid's empty cells are no fixes, but an observation with a time of its own is a failed one.
    time = names[roles["time"]]
    of_a_fix = [*axes, time] if ds[time].dims == grid.dims else axes
    table = frame_table(pd.DataFrame(flat).dropna(subset=of_a_fix, how="all"))
    attrs = {"timezone": ds.attrs["timezone"]} if "timezone" in ds.attrs else {}
    # CF's times are UTC. Ours are so only if they came with a zone.
    is_cf = "CF" in str(ds.attrs.get("Conventions")) or "featureType" in ds.attrs
    is_result = "format_version" in ds.attrs
    if (is_cf or "trajectory" in implied) and not is_result:
        attrs.setdefault("timezone", "UTC")
    if grid.attrs.get("units") == "m":
        attrs["length_units"] = "m"
    return replace(table, is_result=is_result, implied=implied, attrs=attrs)


def as_saved(ds: xr.Dataset) -> xr.Dataset:
    """Give back the text that format 2 saved as places among `levels`, and the full names."""
    for name, values in ds.items():
        if "levels" in values.attrs and "format_version" in ds.attrs:
            attrs = dict(values.attrs)
            levels = np.array([*json.loads(attrs.pop("levels")), ""], object)
            cells = levels[values.fillna(-1).to_numpy().astype(int)]
            # Without fastpath, each cell would get its own string.
            ds = ds.assign({name: xr.Variable(values.dims, cells, attrs, fastpath=True)})
    return with_full_names(ds)


def with_full_names(ds: xr.Dataset) -> xr.Dataset:
    """Give back names that netCDF cannot hold, and set aside kept ones that have become ours."""
    if ds.attrs.get("format_version", 3) < 3 and (taken := _OURS_SINCE_3 & ds.variables.keys()):
        ds = ds.rename({name: f"{name}_kept" for name in taken})
    for name in [name for name, values in ds.variables.items() if FULL_NAME in values.attrs]:
        ds = ds.copy()
        ds = ds.rename({name: ds.variables[name].attrs.pop(FULL_NAME)})
    return ds


def _cf_roles(ds: xr.Dataset, names: list[str]) -> dict[str, str]:
    roles: dict[str, str] = {}
    for role, pattern in _CF_ROLES.items():
        for key in "cf_role", "standard_name", "units":
            found = [n for n in names if re.fullmatch(pattern, str(ds[n].attrs.get(key)))]
            if len(found) == 1:
                roles.setdefault(role, found[0])
    # Where degrees or plain names give the position, they also decide on a z.
    if "lon" in roles or has_position(names):
        return {role: name for role, name in roles.items() if role not in ("x", "y")}
    return roles


def _one_keypoint(ds: xr.Dataset, options: Options) -> xr.Dataset:
    for dim in {"keypoint", "keypoints"} & set(ds.dims):
        names = [str(name) for name in ds[dim].values]
        ds = ds.isel({dim: names.index(chosen_keypoint(names, options))}, drop=True)
    return ds.drop_dims("space").assign(ds["position"].to_dataset("space"))


def _unragged(ds: xr.Dataset) -> xr.Dataset:
    """Give each observation its trajectory's values. Slots that are not in use are left out."""
    if "format_version" in ds.attrs and is_ragged(ds):
        row, tick, trajectory = (xr.Variable("position", each) for each in selected_rows(ds))
        return ds.isel(position=row).isel(time=tick, trajectory=trajectory)
    for variable in list(ds.variables.values()):
        if dim := variable.attrs.get("instance_dimension"):
            owners, along = variable.values, variable.dims[0]
            used = np.flatnonzero((owners >= 0) & (owners < ds.sizes[dim]))
            ds = ds.isel({along: used}).isel({dim: xr.Variable(along, owners[used].astype(int))})
        elif dim := variable.attrs.get("sample_dimension"):
            counts, along = variable.values, variable.dims[0]
            counts = np.where((counts >= 0) & (counts <= ds.sizes[dim]), counts, 0).astype(int)
            owners = np.repeat(np.arange(len(counts)), counts)
            ds = ds.isel({dim: slice(len(owners))}).isel({along: xr.Variable(dim, owners)})
    return ds
