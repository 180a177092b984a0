"""Regroup data that no process can hold: from partitions to trajectories, and on to ticks."""

import pickle
import shutil
import tempfile
import weakref
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from clustlife_nb.dataset.dask.running import active_client
from clustlife_nb.dataset.dask.tasks import Tasks
from clustlife_nb.extras import require


def exchange(sources: Tasks, n_targets: int, doing: str) -> Tasks:
    """For sources that each give {target: piece}, a task for each target that gives its pieces.

    The sources run now, once, and the pieces come in their order. They wait on a cluster's
    workers, or else in temporary files, for as long as a task refers to them.

    >>> exchange(Tasks.holding([{0: "a", 2: "b"}, {0: "c"}]), 3, "Sorting").compute("Reading")
    [['a', 'c'], [], ['b']]
    """
    return (_between_workers if active_client() else _through_files)(sources, n_targets, doing)


def set_aside(tasks: Tasks, doing: str) -> Tasks:
    """Run the tasks now, and keep their results where `exchange` keeps its pieces."""
    if active_client():
        return tasks.persist(doing)
    alone = tasks.map(lambda result, place: {place: result}, range(len(tasks)))
    return _through_files(alone, len(tasks), doing).map(lambda pieces: pieces[0])


class _Folder:
    """A private temporary folder that lasts as long as this object. A pickled copy owns nothing."""

    def __init__(self) -> None:
        parent = require("dask.config", "dask").get("temporary-directory", None)
        if parent:
            Path(parent).mkdir(parents=True, exist_ok=True)
        self.path = Path(tempfile.mkdtemp(prefix="clustlife-", dir=parent))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


def _through_files(sources: Tasks, n_targets: int, doing: str) -> Tasks:
    """Dask's own shuffle on disk first fills 2 GB of memory, and runs again for every table."""
    folder = _Folder()
    written = sources.map(partial(_write, folder), range(len(sources))).compute(doing)
    places: list[list[tuple[int, int]]] = [[] for _ in range(n_targets)]
    for source, starts in enumerate(written):
        for target, start in starts.items():
            places[target].append((source, start))
    return Tasks.holding(places).map(partial(_read, folder))


def _write(folder: _Folder, pieces: dict[int, Any], source: int) -> dict[int, int]:
    starts = {}
    with (folder.path / str(source)).open("wb") as file:
        for target, piece in pieces.items():
            starts[target] = file.tell()
            pickle.dump(piece, file, pickle.HIGHEST_PROTOCOL)
    return starts


def _read(folder: _Folder, places: list[tuple[int, int]]) -> list[Any]:
    pieces = []
    for source, start in places:
        with (folder.path / str(source)).open("rb") as file:
            file.seek(start)
            pieces.append(pickle.load(file))
    return pieces


def _between_workers(sources: Tasks, n_targets: int, doing: str) -> Tasks:
    """Dask's peer-to-peer shuffle, whose graph is linear, of a table with a row for each piece."""
    rows = sources.map(_as_rows, range(len(sources)))
    unknown = (None,) * (len(rows) + 1)
    table = require("dask.dataframe", "dask").from_graph(
        rows.graph, _as_rows({}, 0), unknown, rows.keys, "pieces"
    )
    table = table.set_index("target", divisions=list(range(n_targets + 1)), shuffle_method="p2p")
    return Tasks.of_partitions(table).map(_from_rows).persist(doing)


def _as_rows(pieces: dict[int, Any], source: int) -> pd.DataFrame:
    packed = [pickle.dumps(piece, pickle.HIGHEST_PROTOCOL) for piece in pieces.values()]
    return pd.DataFrame(
        {
            "target": pd.array(list(pieces), "int64"),
            "source": source,
            "piece": pd.array(packed, pd.ArrowDtype(pa.large_binary())),
        }
    )


def _from_rows(rows: pd.DataFrame) -> list[Any]:
    return [pickle.loads(piece) for piece in rows.sort_values("source")["piece"]]
