"""Datasets as netCDF files."""

import io
import json
import os
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.checks import checked
from clustlife_nb.datamodel.schema import FORMAT_VERSION, RAGGED, axes_of
from clustlife_nb.io.write import whole_file

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

# Grids are mostly gaps and repeated ids, which the quickest compression already removes.
_PACKED = {"compression": "gzip", "compression_opts": 1, "shuffle": True}
_CELLS_AT_ONCE = 8_000_000


class _ForgivingFile(io.FileIO):
    """A file that keeps a failed write to itself, since HDF5 crashes the process after one."""

    error: OSError | None = None

    def write(self, data: "ReadableBuffer", /) -> int:
        rest = whole = memoryview(data).cast("B")
        try:
            while rest and not self.error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return len(whole)

    def truncate(self, size: int | None = None, /) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = error
            return 0


def save(ds: xr.Dataset, path: str | os.PathLike[str]) -> None:
    """Write the Dataset with its clusters and settings as netCDF, whole or not at all.

    Parameters
    ----------
    path
        The file, such as "clusters.nc".

    See Also
    --------
    open_dataset : Reads it again.

    Examples
    --------
    >>> cl.datasets.load("figure7a").clusters.save("clusters.nc")
    >>> cl.open_dataset("clusters.nc").sizes["trajectory"]
    40
    """
    ds = _with_coordinates_named(checked(ds).drop_encoding())
    ds = ds.assign_attrs(format_version=FORMAT_VERSION)
    ds = ds.assign({name: _as_numbers(values) for name, values in ds.items() if _is_long(values)})
    lazy = [
        name
        for name, values in ds.items()
        if values.chunks and "time" in values.dims and values.dtype.kind in "fiu"
    ]
    rest = ds.drop_vars(lazy).compute()
    encoding = {name: _PACKED for name, values in rest.items() if values.dtype.kind in "fi"}
    with whole_file(path) as draft, _ForgivingFile(draft, "w+") as file:
        try:
            # Else xarray would ask a running Dask cluster for a lock on the open file.
            dask = sys.modules.get("dask")
            with dask.config.set(scheduler="synchronous") if dask else nullcontext():
                rest.to_netcdf(file, engine="h5netcdf", encoding=encoding)
            if lazy and not file.error:
                _append_in_windows(ds[lazy], file)
        except TypeError as error:
            cause = str(error).split(". ")[0]
            raise ValueError(
                f"netCDF cannot hold this Dataset: {cause}. Make that text."
            ) from error
        finally:
            if file.error:
                raise file.error


def _is_long(values: xr.DataArray) -> bool:
    """Tell whether a variable is text or truth with a value for each position."""
    return values.dtype.kind in "Ob" and (values.ndim > 1 or RAGGED in values.dims)


def _as_numbers(values: xr.DataArray) -> xr.Variable:
    """Give text as its place among `levels`, or NaN if blank. A string takes 45 bytes a cell."""
    if values.dtype.kind == "b":
        return values.astype("int8").assign_attrs(dtype="bool").variable  # as xarray marks them
    parts = (
        [values.isel(time=window) for window in _windows(values)]
        if values.chunks and "time" in values.dims
        else [values]
    )
    found = {level for part in parts for level in pd.unique(part.to_numpy().ravel())}
    levels = pd.Index(sorted({level for level in found if pd.notna(level)} - {""}, key=str))

    def places(cells: Array) -> Array:
        codes = levels.get_indexer(pd.Index(cells.ravel())).reshape(cells.shape)
        return np.where(codes < 0, np.nan, codes)

    numbers: xr.Variable = xr.apply_ufunc(
        places, values.variable, dask="parallelized", output_dtypes=[float]
    )
    numbers.attrs = values.attrs | {"levels": json.dumps(levels.tolist())}
    return numbers


def _as_text(values: xr.DataArray) -> xr.Variable:
    attrs = dict(values.attrs)
    levels = np.array([*json.loads(attrs.pop("levels")), ""], object)
    cells = levels[values.fillna(-1).to_numpy().astype(int)]
    return xr.Variable(values.dims, cells, attrs, fastpath=True)  # or each cell gets its own string


def _windows(data: xr.Dataset | xr.DataArray) -> list[slice]:
    """Split the ticks into runs of whole chunks that fit in memory."""
    arrays = data.values() if isinstance(data, xr.Dataset) else [data]
    chunk = max(max(values.chunksizes["time"]) for values in arrays)
    length = chunk * max(1, _CELLS_AT_ONCE // (chunk * data.sizes.get("trajectory", 1)))
    return [slice(start, start + length) for start in range(0, data.sizes["time"], length)]


def _with_coordinates_named(ds: xr.Dataset) -> xr.Dataset:
    """CF asks that a variable with a value for each position names the position's axes."""
    ds, axes = ds.copy(), axes_of(ds)
    for name, values in ds.items():
        if axes and name not in axes and values.dims == ds[axes[0]].dims:
            others = [str(coord) for coord in values.coords if coord not in ds.dims]
            values.attrs["coordinates"] = " ".join([*axes, *others])
    return ds


def _append_in_windows(ds: xr.Dataset, file: _ForgivingFile) -> None:
    """Write chunked variables from this process, as Dask's workers cannot share the open file."""
    import h5netcdf

    with h5netcdf.File(file, "a") as target:
        for name, values in ds.items():
            chunk = max(values.chunksizes["time"])
            sizes = [min(n, chunk if dim == "time" else 1024) for dim, n in values.sizes.items()]
            fill = np.nan if values.dtype.kind == "f" else None
            variable = target.create_variable(
                name, values.dims, values.dtype, fillvalue=fill, chunks=tuple(sizes), **_PACKED
            )
            variable.attrs.update(values.attrs)
        for window in _windows(ds):
            for name, values in ds.isel(time=window).compute().items():
                where = tuple(window if dim == "time" else slice(None) for dim in values.dims)
                target[name][where] = values.to_numpy()
            if file.error:
                return


def open_dataset(path: str | os.PathLike[str]) -> xr.Dataset:
    """Read a Dataset that `ds.clusters.save` or `clustlife run` wrote.

    It is loaded into memory and the file is closed. For one that is too large for that, use
    `xarray.open_dataset(path, chunks={"time": ...})`.

    Parameters
    ----------
    path
        The netCDF file.

    Returns
    -------
    xarray.Dataset
        With its clusters and settings.

    See Also
    --------
    read : For files of fixes.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7a")
    >>> ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.save("clusters.nc")
    >>> cl.open_dataset("clusters.nc").clusters.relate()["relation"].tolist().count("C_LEAVE")
    2
    """
    if not Path(path).expanduser().is_file():
        raise FileNotFoundError(f"There is no file {path}. Give the path of a saved .nc file.")
    try:
        ds = xr.open_dataset(path, engine="h5netcdf")
    except OSError as error:
        raise ValueError(
            f"{path} is not a whole netCDF-4 file. If it holds fixes, use cl.read."
        ) from error
    with ds:
        version = ds.attrs.get("format_version")
        if version is None:
            raise ValueError(f"{path} was not written by clustlife_nb. Read it with cl.read.")
        if version > FORMAT_VERSION:
            raise ValueError(
                f"{path} has format version {version}, and this clustlife_nb reads up to "
                f"{FORMAT_VERSION}. Upgrade it to open the file."
            )
        ds = ds.reset_coords(axes_of(ds)).load()
    texts = {name: _as_text(values) for name, values in ds.items() if "levels" in values.attrs}
    return checked(ds.assign(texts))
