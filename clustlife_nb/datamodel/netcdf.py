"""Datasets as netCDF files."""

import io
import os
import re
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.checks import checked
from clustlife_nb.datamodel.schema import FORMAT_VERSION, GRID, RAGGED, axes_of
from clustlife_nb.io.parse.cells import distinct
from clustlife_nb.io.sources.netcdf import FULL_NAME, as_saved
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
    ds = _with_coordinates_named(_with_plain_names(checked(ds).drop_encoding()))
    ds = ds.assign_attrs(format_version=FORMAT_VERSION)
    # Truth that `where` has masked is objects, but no text.
    ds = ds.assign(
        {name: each.astype(float) for name, each in ds.items() if _is_masked_truth(each)}
    )
    long = [name for name, values in ds.items() if _is_long(values)]
    rest = ds.drop_vars(long).compute()
    encoding = {name: _PACKED for name, values in rest.items() if values.dtype.kind in "fi"}
    with whole_file(path) as draft, _ForgivingFile(draft, "w+") as file:
        try:
            # Else xarray would ask a running Dask cluster for a lock on the open file.
            dask = sys.modules.get("dask")
            with dask.config.set(scheduler="synchronous") if dask else nullcontext():
                rest.to_netcdf(file, engine="h5netcdf", encoding=encoding)
            if long and not file.error:
                _append_in_windows(ds[long], file)
        except TypeError as error:
            cause = str(error).split(". ")[0]
            raise ValueError(
                f"netCDF cannot hold this Dataset: {cause}. Convert those values to text."
            ) from error
        finally:
            if file.error:
                raise file.error


def _is_long(values: xr.DataArray) -> bool:
    """Tell whether a variable has a value for each position, and is too large to encode whole."""
    kinds = "fiubO" if values.chunks else "O"
    return values.dtype.kind in kinds and set(values.dims) in (set(GRID), {RAGGED})


def _is_masked_truth(values: xr.DataArray) -> bool:
    is_loaded = values.dtype.kind == "O" and not values.chunks
    return is_loaded and pd.api.types.infer_dtype(values.to_numpy().ravel()) == "boolean"


def _with_plain_names(ds: xr.Dataset) -> xr.Dataset:
    """No name in netCDF may hold a slash, and CF lists coordinates with spaces between."""
    for name in map(str, list(ds.variables)):
        plain = re.sub(r"[/\s]" if name in ds.coords else r"[/\0-\x1f]|^\s|\s$", "_", name)
        if plain != name:
            while plain in ds.variables:
                plain += "_"
            ds = ds.rename({name: plain}).copy()
            ds.variables[plain].attrs[FULL_NAME] = name
    return ds


def _with_coordinates_named(ds: xr.Dataset) -> xr.Dataset:
    """CF asks that a variable with a value for each position names the position's axes."""
    ds, axes = ds.copy(), axes_of(ds)
    for name, values in ds.items():
        if axes and name not in axes and values.dims == ds[axes[0]].dims:
            others = [str(coord) for coord in values.coords if coord not in ds.dims]
            values.attrs["coordinates"] = " ".join([*axes, *others])
    return ds


def _append_in_windows(ds: xr.Dataset, file: _ForgivingFile) -> None:
    """Write long variables from this process, as Dask's workers cannot share the open file.

    Text goes as CF's arrays of characters. Unlike strings, which take 45 bytes a cell, they pack.
    """
    import h5netcdf

    along = RAGGED if RAGGED in ds.dims else "time"
    chunk = max(max(values.chunksizes.get(along, [1])) for values in ds.values())
    length = chunk * max(
        1, _CELLS_AT_ONCE // (chunk * (ds.sizes["trajectory"] if along == "time" else 1))
    )
    windows = [slice(start, start + length) for start in range(0, ds.sizes[along], length)]
    most = {
        RAGGED: 2**18,
        "trajectory": 1024,
        "time": max(chunk, min(length, 256)),
    }  # in a chunk on disk
    with h5netcdf.File(file, "a") as target:
        widths = {}
        for name, values in ds.items():
            sizes, dtype, attrs = dict(values.sizes), values.dtype, dict(values.attrs)
            chunks = [min(n, most[str(dim)]) for dim, n in sizes.items()]
            if dtype.kind == "O":
                parts = (_characters(values.isel({along: window}).to_numpy()) for window in windows)
                widths[name] = max(levels.itemsize for _, levels in parts)
                target.dimensions[f"{name}_length"] = sizes[f"{name}_length"] = widths[name]
                dtype, chunks, attrs["_Encoding"] = np.dtype("S1"), [*chunks, 1], "utf-8"
            elif dtype.kind == "b":
                dtype, attrs["dtype"] = np.dtype("int8"), "bool"  # as xarray marks them
            fill = np.nan if dtype.kind == "f" else None
            variable = target.create_variable(
                name, tuple(sizes), dtype, fillvalue=fill, chunks=tuple(chunks), **_PACKED
            )
            variable.attrs.update(attrs)
        for window in windows:
            for name, values in ds.isel({along: window}).compute().items():
                cells = values.to_numpy()
                if name in widths:
                    codes, levels = _characters(cells)
                    cells = levels.astype(f"S{widths[name]}")[:, None].view("S1")[codes]
                target[name][
                    tuple(window if dim == along else slice(None) for dim in values.dims)
                ] = cells
            if file.error:
                return


def _characters(cells: Array) -> tuple[Array, Array]:
    """Each cell's place among the distinct texts, and those in UTF-8. A missing one is blank."""
    codes, texts = pd.factorize(cells.ravel())
    return codes.reshape(cells.shape), np.array([*(str(text).encode() for text in texts), b""])


def _as_text(values: xr.Variable) -> xr.Variable:
    """Decode characters, so that the cells share a few strings. xarray makes one for each."""
    cells = np.ascontiguousarray(values.to_numpy()).view(f"S{values.shape[-1]}")[..., 0]
    codes, texts = distinct(pa.chunked_array([pa.array(cells.ravel())]))
    texts = np.array([text.decode() for text in texts.to_pylist()], object)
    attrs = {key: value for key, value in values.attrs.items() if key != "_Encoding"}
    return xr.Variable(values.dims[:-1], texts[codes].reshape(cells.shape), attrs, fastpath=True)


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
        ds = xr.open_dataset(path, engine="h5netcdf", concat_characters=False)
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
    texts = {name: _as_text(each.variable) for name, each in ds.items() if each.dtype == "S1"}
    return checked(as_saved(ds.assign(texts)))
