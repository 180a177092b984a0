"""The folder of results that the command leaves."""

import hashlib
import re
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count, tee
from pathlib import Path

from clustlife_cli.drawing import Drawer
from clustlife_nb.datamodel.netcdf import save
from clustlife_nb.datamodel.storage import storage_of
from clustlife_nb.io.write import draft_folder, write_table
from clustlife_nb.progress import progress
from clustlife_nb.reporting.run_tables import RunTables
from clustlife_nb.society.association import association
from clustlife_nb.tables.memberships import memberships
from clustlife_nb.viz.report import page_of, sections_of, texts_of
from clustlife_nb.viz.report_findings import is_herd_sized

NAMES = (
    *("events.csv", "lifetimes.csv", "fission_fusion.csv", "association.csv"),
    *("clusters.nc", "memberships.parquet", "report.html"),
)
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
        if path.exists():
            _move_all([(path, path)])  # This changes nothing, but fails if the file is held open.


def write_results(run: RunTables, folder: Path, draw: Drawer) -> list[str]:
    """Write the results and return their names. Earlier ones stay until all new ones are ready."""
    ds = run.ds
    writers: dict[str, Callable[[Path], object]] = {
        "events.csv": lambda path: write_table(run.events, path),
        "lifetimes.csv": lambda path: write_table(run.lifetimes, path),
        "fission_fusion.csv": lambda path: write_table(run.fission_fusion, path),
        "association.csv": lambda path: write_table(association(ds), path),
        "clusters.nc": lambda path: save(ds, path),
        "memberships.parquet": lambda path: write_table(memberships(ds), path),
    }
    del writers["memberships.parquet" if storage_of(ds).is_grid else "clusters.nc"]
    if not is_herd_sized(ds):
        del writers["association.csv"]
    with draft_folder(folder) as drafts, ThreadPoolExecutor(2) as threads:

        def write(name: str) -> str:
            writers[name](drafts / name)
            return _checksum(drafts / name)

        # The files are written while the report is worked out. But data that Dask holds may not
        # fit into memory twice, so then they wait their turn.
        sums = map(write, writers) if ds.chunks else threads.map(write, writers)
        to_draw, sections = tee(sections_of(run))
        wait, texts = draw(to_draw), texts_of(run)
        receipt = _RECEIPT.format(" ".join(progress(sums, "Writing", len(writers))))
        try:
            drawn, failure = wait(), None
        except ChildProcessError as error:
            drawn, failure = None, error
        report = page_of(texts, list(sections), drawn)
        (drafts / "report.html").write_bytes(report + receipt.encode())
        _publish(drafts, folder)
    if failure:
        raise OSError(f"{failure} The tables are in {folder}, with a report that has no plots.")
    return [*writers, "report.html"]


def _publish(drafts: Path, folder: Path) -> None:
    """Put the drafts in the place of the earlier results: all of them, or none."""
    ours, moves, kept = _earlier_results(folder), [], []
    for name in NAMES:
        path, draft = folder / name, drafts / name
        is_in_the_way = draft.exists() and path.exists()
        if name in ours or (is_in_the_way and _checksum(path) == _checksum(draft)):
            moves.append((path, drafts / f"earlier-{name}"))  # It goes with that folder.
        elif is_in_the_way:
            asides = (path.with_stem(f"{path.stem}.old{number}") for number in count(1))
            kept.append((path, next(aside for aside in asides if not aside.exists())))
    new = [(drafts / name, folder / name) for name in NAMES if (drafts / name).exists()]
    _move_all([*moves, *kept, *new])
    for path, aside in kept:
        print(f"clustlife: kept the {path.name} that was there as {aside.name}.", file=sys.stderr)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Rename files, and undo it all if one fails, as on Windows one that is open does."""
    with ExitStack() as undo:
        for source, target in moves:
            try:
                source.replace(target)
            except PermissionError as error:
                raise PermissionError(
                    f"Cannot replace {source}, so nothing was changed. Close it if it is open, "
                    "as in Excel, or give --out another folder."
                ) from error
            undo.callback(target.replace, source)
        undo.pop_all()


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
