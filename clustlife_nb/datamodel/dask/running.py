"""Run Dask collections on whichever scheduler is active."""

import warnings
from typing import TYPE_CHECKING, TypeVar

from tqdm import tqdm

from clustlife_nb.extras import require
from clustlife_nb.progress import PROGRESS

if TYPE_CHECKING:
    from distributed import Client

Collection = TypeVar("Collection")

CHUNK_CELLS = 2**20  # Of the grid, in a chunk whose size we choose: 16 MB of lon and lat.


def active_client() -> "Client | None":
    """The `distributed` client that Dask would use now, or None for a local scheduler."""
    scheduler = require("dask.config", "dask").get("scheduler", None)
    if scheduler not in ("dask.distributed", "distributed"):
        return None
    return require("distributed", "dask").get_client()


def persisted(collection: Collection, doing: str) -> Collection:
    """Run now, showing progress, and keep the results: here, or on a cluster's workers.

    Workers move to disk what does not fit their memory, and make again what a dead one held.
    """
    kept: Collection
    dask, client = require("dask", "dask"), active_client()
    if client is None:
        with require("tqdm.dask", "dask").TqdmCallback(tqdm_class=tqdm, desc=doing, **PROGRESS):
            [kept] = dask.persist(collection)
        return kept
    with warnings.catch_warnings():
        # Dask would have us scatter the user's data, which a dead worker then loses for good.
        warnings.filterwarnings("ignore", "Sending large graph")
        [kept] = dask.persist(collection)
    distributed = require("distributed", "dask")
    futures = distributed.futures_of(kept)
    finished = distributed.as_completed(futures, loop=client.loop)
    for future in tqdm(finished, doing, len(futures), **PROGRESS):
        if future.status in ("error", "cancelled"):
            client.cancel([other for other in futures if not other.done()])
            future.result()
    return kept
