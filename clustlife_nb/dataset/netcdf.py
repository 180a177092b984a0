"""Datasets as netCDF files."""

import io
import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from clustlife_nb.dataset.checks import checked
from clustlife_nb.dataset.schema import FORMAT_VERSION, axes_of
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
    lazy = [
        name
        for name, values in ds.items()
        if values.chunks and "time" in values.dims and values.dtype.kind in "fiuO"
    ]
    rest = ds.drop_vars(lazy).compute()
    encoding = {name: _PACKED for name, values in rest.items() if values.dtype.kind in "fi"}
    with whole_file(path) as draft, _ForgivingFile(draft, "w+") as file:
        try:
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
    import h5py

    chunk = max(max(values.chunksizes["time"]) for values in ds.values())
    length = chunk * max(1, _CELLS_AT_ONCE // (chunk * ds.sizes["trajectory"]))
    with h5netcdf.File(file, "a") as target:
        for name, values in ds.items():
            kind = values.dtype.kind
            dtype = h5py.string_dtype() if kind == "O" else values.dtype
            sizes = (min(n, chunk if dim == "time" else 1024) for dim, n in values.sizes.items())
            layout = {} if kind == "O" else {"chunks": tuple(sizes), **_PACKED}
            fill = np.nan if kind == "f" else None
            variable = target.create_variable(name, values.dims, dtype, fillvalue=fill, **layout)
            variable.attrs.update(values.attrs)
        for start in range(0, ds.sizes["time"], length):
            window = slice(start, start + length)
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
        return checked(ds.reset_coords(axes_of(ds)).load())
