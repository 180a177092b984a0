"""From whatever `read` is given to tables: paths, patterns, frames and Datasets."""

import csv
import glob
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import ParseError

import pandas as pd
import xarray as xr

from clustlife_nb.extras import require
from clustlife_nb.io.options import Options
from clustlife_nb.io.parse.columns import has_position, listing, matching
from clustlife_nb.io.sources.batches import SmallFile, batch_table, count_rows
from clustlife_nb.io.sources.layouts import layout_of
from clustlife_nb.io.sources.netcdf import dataset_table
from clustlife_nb.io.sources.points import geometry_table
from clustlife_nb.io.sources.tables import Table, excel_tables, frame_table, parquet_table
from clustlife_nb.io.sources.text import DECOMPRESSORS, is_aside, text_tables

_TEXT = (".csv", ".tsv", ".txt", ".tab", ".dat", ".plt", ".gpx", ".jsonl", ".ndjson", ".zip")
PARQUET = (".parquet", ".pq")
EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_GIS = (".gpkg", ".geojson", ".shp", ".fgb")
_NETCDF = (".nc", ".nc3", ".nc4", ".cdf")
_RECORDS = (".json", ".xml")
_TABLES = (*_TEXT, *PARQUET, *EXCEL)
_OF_RECEIVERS = ".fit .tcx .kml .kmz .nmea .igc"
_BROKEN = OSError, EOFError, csv.Error, zipfile.BadZipFile, lzma.LZMAError, zlib.error, ParseError
_NOT_READ = {
    "Convert it to GPX or CSV, as GPSBabel can": _OF_RECEIVERS,
    "If it holds poses, load it with the package movement and read that": ".h5 .hdf5 .slp .nwb",
    "Export it as CSV": ".mat .npy .npz .rds .rda .rdata .pkl .pb .db .sqlite .feather .tar .7z",
}


class NoRows(ValueError):
    """The files are empty, or hold only a header."""


def open_source(
    source: object, options: Options, is_plain: Callable[[Table], bool] = lambda table: False
) -> list[Table]:
    """Open the tables in a source. Those of files are named for their file and sheet.

    `is_plain` sees each file's table at once, and so can refuse it before the others are opened.
    If it finds a row for each fix, the small files that follow with the same header are one table.
    """
    if not isinstance(source, str | os.PathLike | list | tuple):
        return [_object_table(source, options)]
    paths = list_files(source, options.format)
    # Each table that was opened by itself, with the batch of files that follow it.
    opened: list[tuple[Table, list[SmallFile]]] = []
    like = None
    for path, file_id in zip(paths, _file_ids(paths), strict=True):
        with naming(path):
            if like and (n_rows := count_rows(path, like)):
                opened[-1][1].append(SmallFile(path, file_id, n_rows))
                continue
            found = _open_file(path, options)
        for table in found:
            name = f"{file_id}/{table.name}" if table.name and len(paths) > 1 else table.name
            named = replace(table, path=path, name=name or file_id)
            like = named if len(paths) > 1 and is_plain(named) else None
            opened.append((named, []))
    if not opened:
        raise NoRows(
            f"There are no rows in {listing([p.name for p in paths])}. Export the data again."
        )
    tables = []
    for table, batch in opened:
        tables += [table, batch_table(batch, table)] if batch else [table]
    return tables


def list_files(source: object, format: str | None) -> list[Path]:
    """List the files that a path, a folder, a pattern or a list of these stands for."""
    paths: list[Path] = []
    for item in (source if isinstance(source, list | tuple) else [source]) or ["an empty list"]:
        if not isinstance(item, str | os.PathLike):
            raise ValueError("A list must hold paths. Join DataFrames with pandas.concat first.")
        path = Path(item).expanduser()
        matches = [path] if path.exists() else glob.glob(str(path), recursive=True)  # noqa: PTH207
        found = _in_folder(path, format) if path.is_dir() else [*map(Path, matches)]
        if not (found := sorted(file for file in found if file.is_file())):
            raise FileNotFoundError(
                f"Found no file to read at {item}. Give an ordinary file, a folder that holds the "
                "files themselves, or a pattern such as 'tracks/**/*.csv'."
            )
        paths += found
    return list(dict.fromkeys(paths))


@contextmanager
def naming(path: Path | None) -> Iterator[None]:
    """Turn what goes wrong with a file into one line that starts with its name."""
    try:
        yield
    except (ValueError, LookupError, *_BROKEN) as error:
        if path is None:
            raise
        cause = str(error).partition("\n")[0]
        if isinstance(error, UnicodeError) or re.search("invalid UTF8|parse error.*\ufffd", cause):
            cause = "The text is not UTF-8. Pass its encoding, such as encoding='cp1252'."
        elif "straddl" in cause:  # Arrow's word for a row that outgrows its block
            cause = "A row is longer than 1 MB. Look for a quote that is never closed."
        elif type(error) not in (ValueError, LookupError):  # A library's, which gives no advice.
            cause = (
                f"Cannot be read ({cause}). Check that the file is complete, and that its suffix "
                "fits its format."
            )
        raise ValueError(f"{path}: {cause}") from error


def _object_table(source: object, options: Options) -> Table:
    if isinstance(source, xr.Dataset):
        return dataset_table(source, options)
    if hasattr(source, "to_point_gdf") and hasattr(source, "get_traj_id_col"):  # MovingPandas
        points = source.to_point_gdf(return_orig_tz=True)
        table = geometry_table(points, options)
        implied = {"trajectory": source.get_traj_id_col(), "time": points.index.name}
        return replace(table, implied={**implied, **table.implied})
    if not isinstance(source, pd.DataFrame):
        raise ValueError(
            f"Cannot read a {type(source).__name__}. Give a path, a pattern, a list of paths, a "
            "DataFrame, a GeoDataFrame, a MovingPandas collection or an xarray Dataset."
        )
    if "geometry" in source.dtypes.astype(str).tolist():
        return geometry_table(source, options)
    return frame_table(source)


def _open_file(path: Path, options: Options) -> list[Table]:
    """Open the tables in a file: none if it is empty, and several for sheets or tracks."""
    suffix = _kind(path)
    with path.open("rb") as file:
        if not (head := file.read(200)):
            return []
    for remedy, suffixes in _NOT_READ.items():
        if suffix in suffixes.split():
            raise ValueError(f"Files of the kind {suffix} are not read. {remedy}.")
    if suffix in PARQUET:
        if (table := parquet_table(path)) is None:
            table = _object_table(require("geopandas", "geo").read_parquet(path), options)
        return [table]
    if suffix in EXCEL:
        return excel_tables(path, options)
    if suffix in _NETCDF:
        with xr.open_dataset(path, engine="scipy" if head[:3] == b"CDF" else "h5netcdf") as ds:
            return [dataset_table(ds, options)]
    if suffix in _GIS or (path.suffix == ".json" and b"FeatureCollection" in head):
        try:
            return [_object_table(require("geopandas", "geo").read_file(path), options)]
        except RuntimeError as error:  # the base of pyogrio's errors
            raise OSError(error) from error
    if suffix == ".plt" and options.format is None:
        options = replace(options, format="geolife")
    return text_tables(path, options)


def _in_folder(folder: Path, format: str | None) -> list[Path]:
    files = [file for file in folder.iterdir() if file.is_file() and not is_aside(file)]

    def of_kind(*kinds: str) -> list[Path]:
        return [file for file in files if _kind(file) in kinds]

    pattern = layout_of(format).files if format else ""
    if not (chosen := [file for file in files if pattern and file.match(pattern)]):
        # Beside tables, the other kinds are mostly settings, maps and results.
        if chosen := of_kind(*_TABLES):
            chosen += filter(_lists_fixes, of_kind(*_RECORDS))
        if not (chosen := sorted(chosen or of_kind(*_RECORDS, *_GIS, *_NETCDF))):
            return of_kind(*" ".join(_NOT_READ.values()).split())  # to be refused by name
        pattern = f"*{chosen[0].suffix}"
    if others := _passed_over(folder, pattern, files, chosen):
        names, root = [f.relative_to(folder).as_posix() for f in others], glob.escape(str(folder))
        raise ValueError(
            f"In {folder}, {listing(names[:3])} may hold fixes too. Give a list of the files, or a "
            f"pattern: '{root}/{pattern}', or '{root}/**/{pattern}' with the subfolders."
        )
    return chosen


def _passed_over(folder: Path, pattern: str, files: list[Path], chosen: list[Path]) -> list[Path]:
    """Find the files that could hold more fixes, or as well a copy, a map or an older version."""
    stems = {file.stem for file in chosen}
    others = [file for file in files if file.stem not in stems]
    beside = [file for file in others if _kind(file) in _OF_RECEIVERS.split() or _lists_fixes(file)]
    # One file stands for its subfolder. Results that were saved there have other columns.
    below = {
        file.parent: file
        for file in folder.glob(f"*/**/{pattern}")
        if not any(is_aside(Path(part)) for part in file.relative_to(folder).parts)
    }
    names = _names(chosen[0]) if below else []
    return sorted(beside + [file for file in below.values() if names and _names(file) == names])


def _names(path: Path) -> list[str]:
    """Give the columns of a file, or none if it cannot be opened or is a saved Dataset."""
    with suppress(ValueError, ImportError), naming(path):
        for table in _open_file(path, Options()):
            return [] if table.is_result else table.names
    return []


def _lists_fixes(path: Path) -> bool:
    names = _names(path) if _kind(path) in (*_RECORDS, *_GIS, *_NETCDF) else []
    return bool(matching(names, "time")) and (has_position(names) or _kind(path) in _NETCDF)


def _file_ids(paths: list[Path]) -> list[str]:
    """Give each file's name without its suffixes, with its folders where names would clash."""
    bare = [_uncompressed(path.absolute()).with_suffix("") for path in paths]
    if len({path.name for path in bare}) == len(bare):
        return [path.name for path in bare]
    root = os.path.commonpath([path.parent for path in bare])
    return [path.relative_to(root).as_posix() for path in bare]


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in DECOMPRESSORS else path


def _kind(path: Path) -> str:
    return (_uncompressed(path).suffix or path.suffix).lower()
