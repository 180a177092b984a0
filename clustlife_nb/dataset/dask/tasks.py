"""Rows of Dask tasks, run on whichever scheduler is active."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from tqdm import tqdm

from clustlife_nb.extras import require
from clustlife_nb.progress import PROGRESS


@dataclass(frozen=True)
class Tasks:
    """A task for each chunk or partition, and the graph that they need.

    The graph is one plain dict. A `dask.delayed` for each task would add a layer to it, and Dask
    prunes layers in quadratic time.

    >>> Tasks.holding([1, 2]).map(operator.mul, [10, 100]).compute("Multiplying")
    [10, 200]
    """

    graph: dict[Any, Any]
    keys: list[Any]

    @staticmethod
    def holding(values: Sequence[Any]) -> Tasks:
        """Tasks that give these values."""
        node, keys = require("dask.task_spec", "dask").DataNode, new_keys("value", len(values))
        return Tasks({key: node(key, value) for key, value in zip(keys, values, strict=True)}, keys)

    @staticmethod
    def of_partitions(table: Any) -> Tasks:
        """Tasks that give the partitions of a Dask DataFrame."""
        table = table.optimize()
        return Tasks(dict(table.__dask_graph__()), table.__dask_keys__())

    def __len__(self) -> int:
        return len(self.keys)

    def map(
        self, function: Callable[..., Any], *others: Tasks | Sequence[Any], source: bool = False
    ) -> Tasks:
        """As the built-in `map`. The function, with all that it holds, is in the graph once.

        Say `source` where large data is made from results that were kept. A cluster then paces
        the tasks as it does those that read files, and does not run them all ahead of their use.
        """
        spec = require("dask.task_spec", "dask")
        shared = Tasks.holding([function])
        graph, columns = shared.graph, [[spec.TaskRef(shared.keys[0])] * len(self)]
        for column in (self, *others):
            if isinstance(column, Tasks):
                graph |= column.graph
                column = [spec.TaskRef(key) for key in column.keys]
            columns.append(list(column))
        name = getattr(getattr(function, "func", function), "__name__", "map")
        keys = new_keys(name.strip("_<>"), len(self))
        for key, *arguments in zip(keys, *columns, strict=True):
            graph[key] = spec.Task(key, operator.call, *arguments, _data_producer=source)
        return Tasks(graph, keys)

    def compute(self, doing: str) -> list[Any]:
        """The results, in order. A terminal shows the progress of long work."""
        if client := active_client():
            return list(client.gather(self._run_on(client, doing)))
        with require("tqdm.dask", "dask").TqdmCallback(tqdm_class=tqdm, desc=doing, **PROGRESS):
            return list(_scheduler()(self.graph, self.keys))

    def persist(self, doing: str) -> Tasks:
        """Run now, and keep the results: in this process, or on a cluster's workers.

        Workers move to disk what does not fit their memory, and make again what a dead one held.
        """
        if client := active_client():
            return Tasks(dict(zip(self.keys, self._run_on(client, doing), strict=True)), self.keys)
        return Tasks.holding(self.compute(doing))

    def _run_on(self, client: Any, doing: str) -> list[Any]:
        with warnings.catch_warnings():
            # Dask would have us scatter the user's data, which a dead worker then loses for good.
            warnings.filterwarnings("ignore", "Sending large graph")
            futures = client.get(self.graph, self.keys, sync=False)
        finished = require("distributed", "dask").as_completed(futures, loop=client.loop)
        for future in tqdm(finished, doing, len(futures), **PROGRESS):
            if future.status in ("error", "cancelled"):
                client.cancel([other for other in futures if not other.done()])
                future.result()
        return list(futures)


def active_client() -> Any:
    """The `distributed` client that Dask would use now, or None for a local scheduler."""
    return getattr(_scheduler(), "__self__", None)


def new_keys(name: str, count: int) -> list[tuple[str, int]]:
    token = uuid4().hex
    return [(f"{name}-{token}", place) for place in range(count)]


def _scheduler() -> Any:
    return require("dask.base", "dask").get_scheduler() or require("dask.threaded", "dask").get
