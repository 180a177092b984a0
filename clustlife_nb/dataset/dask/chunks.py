"""From Dask tasks to a grid."""

from typing import Any

from clustlife_nb.dataset.dask.tasks import Tasks, new_keys
from clustlife_nb.extras import require


def as_grid(tasks: Tasks, n_trajectories: int, ends: list[tuple[int, int]], dtype: Any) -> Any:
    """The Dask array whose chunks the tasks give."""
    [(name, _)], alias = new_keys("grid", 1), require("dask.task_spec", "dask").Alias
    chunks = {(name, 0, k): alias((name, 0, k), key) for k, key in enumerate(tasks.keys)}
    shape = (n_trajectories,), tuple(stop - start for start, stop in ends)
    return require("dask.array", "dask").Array(tasks.graph | chunks, name, shape, dtype)
