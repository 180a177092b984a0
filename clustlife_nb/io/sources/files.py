"""From whatever `read` is given to tables: paths, patterns, frames and Datasets."""

import csv
import glob
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.extras import require
from clustlife_nb.io.options import Options
from clustlife_nb.io.parse.columns import find_columns, listing
from clustlife_nb.io.sources.layouts import layout_of
from clustlife_nb.io.sources.tables import Table, excel_tables, is_geoparquet, parquet_table
from clustlife_nb.io.sources.text import DECOMPRESSORS, Header, text_tables

_TEXT = (".csv", ".tsv", ".txt", ".tab", ".dat")
_PARQUET = (".parquet", ".pq")
_EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_GIS = (".gpkg", ".geojson", ".shp", ".fgb")


def resolve(source: Any, options: Options) -> tuple[pd.DataFrame | list[Path], Options]:
    """The source as a plain DataFrame or a list of files, and the options that it implies."""
    if isinstance(source, str | os.PathLike | list | tuple):
        paths = list_files(source, options.format)
        with naming(paths[0]):
            source = _read_whole(paths[0]) if len(paths) == 1 else None
        if source is None:
            return paths, options
    if isinstance(source, xr.Dataset):
        return _flatten(source, options), options
    if hasattr(source, "to_point_gdf"):  # MovingPandas
        if options.trajectory is None:
            options = replace(options, trajectory=source.get_traj_id_col())
        source = source.to_point_gdf(return_orig_tz=True)
        if options.time is None:
            options = replace(options, time=source.index.name)
    if not isinstance(source, pd.DataFrame):
        raise ValueError(
            f"Cannot read a {type(source).__name__}. Give a path, a pattern, a list of paths, a "
            "DataFrame, a GeoDataFrame, a MovingPandas collection or an xarray Dataset."
        )
    if "geometry" in source.dtypes.astype(str).tolist() and options.x is options.lon is None:
        return _unpack_points(source, options)
    return source, options


def list_files(source: object, format: str | None) -> list[Path]:
    """The files that a path, a folder, a pattern or a list of these stands for."""
    paths: list[Path] = []
    for item in source if isinstance(source, list | tuple) else [source]:
        if not isinstance(item, str | os.PathLike):
            raise ValueError("A list must hold paths. Join DataFrames with pandas.concat first.")
        path = Path(item).expanduser()
        if path.is_dir():
            found = [file for file in path.iterdir() if _holds_fixes(file)]
            if format:
                found = [file for file in found if file.match(layout_of(format).files)] or found
        elif path.exists():
            found = [path]
        else:
            matches = glob.glob(str(path), recursive=True)  # noqa: PTH207 (may be absolute)
            found = [file for file in map(Path, matches) if file.is_file()]
        if not found:
            raise FileNotFoundError(
                f"Found no file to read at {item}. Give a file, a folder that holds CSV, Parquet "
                "or Excel files, or a pattern such as 'tracks/**/*.csv'."
            )
        paths += sorted(found)
    if not paths:
        raise FileNotFoundError("The list of files is empty. Give at least one path.")
    return list(dict.fromkeys(paths))


def file_ids(paths: list[Path]) -> list[str]:
    """Each file's name without its suffixes, with its folders where names alone would clash."""
    bare = [_uncompressed(path.absolute()).with_suffix("") for path in paths]
    if len({path.name for path in bare}) == len(bare):
        return [path.name for path in bare]
    root = os.path.commonpath([path.parent for path in bare])
    return [path.relative_to(root).as_posix() for path in bare]


def open_tables(path: Path, options: Options, seen: dict[str, Header]) -> list[Table]:
    """The tables in a file: none if it is empty, and several only for sheets."""
    suffix = path.suffix.lower()
    if not path.is_file():
        raise ValueError("Not an ordinary file. Save the data to a file and read that.")
    if path.stat().st_size == 0:
        return []
    if suffix in _PARQUET:
        return [parquet_table(path)]
    if suffix in _EXCEL:
        return excel_tables(path, options)
    if suffix in (*_GIS, ".nc"):
        raise ValueError("Files of this kind are read one at a time. Join the fixes with concat.")
    return text_tables(path, options, seen)


@contextmanager
def naming(path: Path | None) -> Iterator[None]:
    """Turn what goes wrong with a file into one line that starts with its name."""
    try:
        yield
    except (ValueError, LookupError) as error:
        if path is None:
            raise
        cause = str(error).splitlines()[0]
        if isinstance(error, UnicodeError) or re.search("invalid UTF8|parse error.*\ufffd", cause):
            cause = "The text is not UTF-8. Pass its encoding, such as encoding='cp1252'."
        elif "straddl" in cause:  # Arrow's word for a row that outgrows its block
            cause = "A row is longer than 1 MB. Look for a quote that is never closed."
        raise ValueError(f"{path}: {cause}") from error
    except (OSError, EOFError, csv.Error, zipfile.BadZipFile, lzma.LZMAError, zlib.error) as error:
        raise ValueError(
            f"{path}: Cannot be read ({error}). Check that it is whole, and named for its kind."
        ) from error


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in DECOMPRESSORS else path


def _holds_fixes(path: Path) -> bool:
    is_aside = path.name.lower().startswith((".", "~$", "readme", "license", "licence"))
    suffix = (_uncompressed(path).suffix or path.suffix).lower()
    return path.is_file() and not is_aside and suffix in (*_TEXT, *_PARQUET, *_EXCEL, ".zip")


def _read_whole(path: Path) -> object:
    """The Dataset or GeoDataFrame in a file, or None if it is a plain table."""
    suffix = path.suffix.lower()
    if suffix == ".nc":
        return xr.load_dataset(path, engine="h5netcdf")
    if suffix in _PARQUET and path.stat().st_size and is_geoparquet(path):
        return require("geopandas", "geo").read_parquet(path)
    if suffix not in _GIS:
        return None
    try:
        return require("geopandas", "geo").read_file(path)
    except RuntimeError as error:  # the base of pyogrio's errors
        raise OSError(error) from error


def _flatten(ds: xr.Dataset, options: Options) -> pd.DataFrame:
    """A row for each position, from a grid or from either of CF's ragged layouts."""
    for variable in list(ds.variables.values()):
        if dim := variable.attrs.get("instance_dimension"):
            ds = ds.isel({dim: xr.Variable(variable.dims, variable.values)})
        elif dim := variable.attrs.get("sample_dimension"):
            owners = np.repeat(np.arange(variable.size), variable.values)
            ds = ds.isel({variable.dims[0]: xr.Variable(dim, owners)})
    names = [str(name) for name in dict.fromkeys([*ds.variables, *ds.dims])]
    columns = find_columns(names, options)
    wanted = [names[at] for at in (*columns.roles.values(), *columns.kept.values())]
    grid = ds[names[columns.roles["lon" if "lon" in columns.roles else "x"]]]
    if apart := [name for name in wanted if not set(ds[name].dims) <= set(grid.dims)]:
        raise ValueError(
            f"{listing(apart)} cannot be matched to {grid.name!r}, which lies along "
            f"{listing(grid.dims)}. Give positions on (trajectory, time)."
        )
    frame = pd.DataFrame(
        {
            name: ds[name].broadcast_like(grid).transpose(*grid.dims).values.ravel()
            for name in wanted
        }
    )
    axes = [names[at] for role, at in columns.roles.items() if role in ("lon", "lat", "x", "y")]
    frame = frame.dropna(subset=axes, how="all")
    frame.attrs = {key: ds.attrs[key] for key in ("timezone",) if key in ds.attrs}
    # CF's times are UTC. Ours are so only if they came with a zone.
    is_cf = "CF" in str(ds.attrs.get("Conventions")) or "featureType" in ds.attrs
    if is_cf and "format_version" not in ds.attrs:
        frame.attrs.setdefault("timezone", "UTC")
    if grid.attrs.get("units") == "m":
        frame.attrs["length_units"] = "m"
    return frame


def _unpack_points(frame: pd.DataFrame, options: Options) -> tuple[pd.DataFrame, Options]:
    points = require("geopandas", "geo").GeoDataFrame(frame).geometry
    if kinds := set(points[~points.is_empty].geom_type.dropna()) - {"Point"}:
        raise ValueError(f"The geometry holds {', '.join(sorted(kinds))}. Give a Point a row.")
    plain = pd.DataFrame(frame.drop(columns=points.name))
    plain = plain.assign(**{"point x": points.x.to_numpy(), "point y": points.y.to_numpy()})
    return plain, replace(options, x="point x", y="point y", crs=options.crs or points.crs)
