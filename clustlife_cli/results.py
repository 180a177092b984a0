"""The folder of results that the command leaves."""

import hashlib
import re
import sys
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path

import pandas as pd
import xarray as xr
from tqdm import tqdm

from clustlife_cli.drawing import Drawer
from clustlife_nb.datamodel.netcdf import save
from clustlife_nb.datamodel.storage import storage_of
from clustlife_nb.io.write import draft_folder, write_table
from clustlife_nb.lives.lifetimes import lifetimes
from clustlife_nb.progress import PROGRESS
from clustlife_nb.tables.memberships import memberships
from clustlife_nb.viz.report import contents_of

NAMES = ("events.csv", "lifetimes.csv", "clusters.nc", "memberships.parquet", "report.html")
# The report ends with the checksums of its run's files, by which the next run knows them as ours.
_RECEIPT = "\n<!-- clustlife wrote {} -->\n"


def check_folder(folder: Path, inputs: Iterable[str] = ()) -> None:
    """Refuse, before the work starts, a folder where writing would fail or destroy the input."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file. Give --out a folder.")
    sources = {Path(source).resolve() for source in inputs}
    for path in (folder / name for name in NAMES):
        if path.resolve() in sources or path.is_dir():
            raise ValueError(f"The results would overwrite {path}. Give --out another folder.")


def write_results(ds: xr.Dataset, events: pd.DataFrame, folder: Path, draw: Drawer) -> list[str]:
    """Write the results and return their names. Earlier ones stay until all new ones are ready."""
    page = draw(contents_of(ds, events))
    writers: dict[str, Callable[[Path], object]] = {
        "events.csv": lambda path: write_table(events, path),
        "lifetimes.csv": lambda path: write_table(lifetimes(ds), path),
        "clusters.nc": lambda path: save(ds, path),
        "memberships.parquet": lambda path: write_table(memberships(ds), path),
        "report.html": lambda path: path.write_bytes(page()),
    }
    del writers["memberships.parquet" if storage_of(ds).is_grid else "clusters.nc"]
    with draft_folder(folder) as drafts:
        for name in tqdm(writers, "Writing", unit="file", **PROGRESS):
            writers[name](drafts / name)
        checksums = [_checksum(drafts / name) for name in writers if name != "report.html"]
        with (drafts / "report.html").open("ab") as report:
            report.write(_RECEIPT.format(" ".join(checksums)).encode())

        ours = _earlier_results(folder)
        for name in NAMES:
            if name in writers:
                if name not in ours and (folder / name).exists():
                    _set_aside(folder / name, drafts / name)
                (drafts / name).replace(folder / name)
            elif name in ours:
                (folder / name).unlink()  # It would not match the rest.
    return list(writers)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _earlier_results(folder: Path) -> set[str]:
    """The names of the files that are just as an earlier run left them."""
    report = folder / "report.html"
    ending = report.read_bytes()[-200:].decode(errors="replace") if report.is_file() else ""
    if not (receipt := re.search(_RECEIPT.format("(.*)"), ending)):
        return set()
    present = [folder / name for name in NAMES if (folder / name).is_file()]
    return {report.name, *(path.name for path in present if _checksum(path) in receipt[1])}


def _set_aside(path: Path, draft: Path) -> None:
    """Rename a file that is in the draft's way, unless the draft is the same."""
    if _checksum(path) != _checksum(draft):
        names = (path.with_stem(f"{path.stem}.old{number}") for number in count(1))
        aside = path.rename(next(name for name in names if not name.exists()))
        print(f"clustlife: kept the {path.name} that was there as {aside.name}.", file=sys.stderr)
