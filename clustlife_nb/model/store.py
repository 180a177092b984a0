"""Datasets as netCDF files."""

import os
from pathlib import Path

import xarray as xr

from clustlife_nb.io.write import whole_file
from clustlife_nb.model.dataset import FORMAT_VERSION, checked


def save(ds: xr.Dataset, path: str | os.PathLike[str]) -> None:
    """Write the Dataset with its clusters and settings as netCDF, whole or not at all.

    >>> cl.datasets.load("figure7a").clusters.save("clusters.nc")
    >>> cl.open_dataset("clusters.nc").sizes["trajectory"]
    40
    """
    stamped = checked(ds).drop_encoding().assign_attrs(format_version=FORMAT_VERSION)
    # Grids are mostly gaps and repeated ids, which the quickest compression already removes.
    packed = {"zlib": True, "complevel": 1, "shuffle": True}
    encoding = {name: packed for name, values in stamped.items() if values.dtype.kind in "fi"}
    with whole_file(path) as draft:
        try:
            stamped.to_netcdf(draft, engine="h5netcdf", encoding=encoding)
        except TypeError as error:
            cause = str(error).split(". ")[0]
            raise ValueError(
                f"netCDF cannot hold this Dataset: {cause}. Make that text."
            ) from error


def open_dataset(path: str | os.PathLike[str]) -> xr.Dataset:
    """Read a Dataset that `ds.clusters.save` or `clustlife run` wrote.

    It is loaded into memory and the file is closed. For one that is too large for that, use
    `xarray.open_dataset(path, chunks={"time": ...})`.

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
        return checked(ds.load())
