"""The folder of results that the command leaves."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import xarray as xr
from tqdm import tqdm

from clustlife_nb.analysis.lifetimes import lifetimes
from clustlife_nb.analysis.tables import memberships
from clustlife_nb.io.write import write_table
from clustlife_nb.model.dataset import is_ragged
from clustlife_nb.model.store import save
from clustlife_nb.model.tasks import PROGRESS

NAMES = ("events.csv", "lifetimes.csv", "clusters.nc", "memberships.parquet", "report.html")


def check_folder(folder: Path, inputs: Iterable[str] = ()) -> None:
    """Refuse, before the work starts, a folder where writing would fail or destroy the input."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file. Give --out a folder.")
    sources = {Path(source).resolve() for source in inputs}
    for path in (folder / name for name in NAMES):
        if path.resolve() in sources or path.is_dir():
            raise ValueError(f"The results would overwrite {path}. Give --out another folder.")


def write_results(ds: xr.Dataset, events: pd.DataFrame, folder: Path) -> list[str]:
    """Write the results and return their names. Earlier ones stay until all new ones are ready."""
    from clustlife_nb.viz.report import write_report

    writers = {
        "events.csv": lambda path: write_table(events, path),
        "lifetimes.csv": lambda path: write_table(lifetimes(ds), path),
        "clusters.nc": lambda path: save(ds, path),
        "memberships.parquet": lambda path: write_table(memberships(ds), path),
        "report.html": lambda path: write_report(ds, path, events=events),
    }
    unused = "clusters.nc" if is_ragged(ds) else "memberships.parquet"
    del writers[unused]
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft-", dir=folder) as drafts:
        for name in tqdm(writers, "Writing", unit="file", **PROGRESS):
            writers[name](Path(drafts, name))
        for name in writers:
            Path(drafts, name).replace(folder / name)
    (folder / unused).unlink(missing_ok=True)  # An earlier run's would not match the rest.
    return list(writers)
