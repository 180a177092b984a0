"""Data that no process can hold, in the partitions of a Dask DataFrame."""

from __future__ import annotations

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import pandas as pd
import pyarrow as pa

from clustlife_nb.datamodel.dask.running import active_client, persisted
from clustlife_nb.datamodel.dask.spill import SpillFolder

if TYPE_CHECKING:
    import dask.array as da
    import dask.dataframe as dd

Part = TypeVar("Part")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Partitioned(Generic[Part]):
    """A Dask DataFrame, and the function that makes a part of the data from each partition."""

    table: dd.DataFrame
    load: Callable[[pd.DataFrame], Part]

    def map(self, function: Callable[[Part], Result]) -> Partitioned[Result]:
        """The function's results, which are made again each time that they are needed."""
        load = self.load
        return Partitioned(self.table, lambda partition: function(load(partition)))

    def compute(self, doing: str = "Measuring fixes") -> list[Part]:
        """All the parts, in this process."""
        return list(persisted(self._as_series(), doing).compute())

    def to_array(self) -> da.Array:
        """An array of objects, with one part in each chunk."""
        return self._as_series().to_dask_array(lengths=[1] * self.table.npartitions)

    def persist(self, doing: str) -> Partitioned[Part]:
        """Make the parts now, and keep them on the cluster's workers or else on disk."""
        folder = None if active_client() else SpillFolder()
        table = self.map(lambda part: {0: part})._as_rows(folder)
        return Partitioned(persisted(table, doing), lambda rows: _unpack(folder, rows)[0])

    def shuffle(
        self, split: Callable[[Part], dict[int, Result]], n_groups: int, doing: str
    ) -> Partitioned[list[Result]]:
        """Split each part into pieces by group, and keep each group's pieces as a new part."""
        folder = None if active_client() else SpillFolder()
        table = self.map(split)._as_rows(folder)
        if folder:  # The rows are mere addresses, which are quickest to sort all together.
            table = table.repartition(npartitions=1)
        table = table.set_index("group", divisions=list(range(n_groups + 1)))
        return Partitioned(persisted(table, doing), partial(_unpack, folder))

    def _as_series(self) -> dd.Series:
        boxed = self.map(lambda part: pd.Series([part], dtype=object))
        return self.table.map_partitions(boxed.load, meta=(None, object), clear_divisions=True)

    def _as_rows(self: Partitioned[dict[int, Result]], folder: SpillFolder | None) -> dd.DataFrame:
        packed = self.map(partial(_pack, folder))
        return self.table.map_partitions(packed.load, meta=_pack(None, {}), clear_divisions=True)


def _pack(folder: SpillFolder | None, pieces: dict[int, Result]) -> pd.DataFrame:
    """A row for each piece, as bytes: Dask's shuffle then moves few rows, all of one type."""
    packed = [pickle.dumps(piece, pickle.HIGHEST_PROTOCOL) for piece in pieces.values()]
    column = pd.Series(
        folder.write(packed) if folder else packed, dtype=pd.ArrowDtype(pa.large_binary())
    )
    return pd.DataFrame({"group": pd.array(list(pieces), "int64"), "piece": column})


def _unpack(folder: SpillFolder | None, rows: pd.DataFrame) -> list[Any]:
    return [pickle.loads(folder.read(piece) if folder else piece) for piece in rows["piece"]]
