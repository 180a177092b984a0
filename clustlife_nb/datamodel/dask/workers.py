"""Start a Dask cluster on this machine, or join one."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from clustlife_nb.datamodel.arguments import whole_number
from clustlife_nb.extras import require

if TYPE_CHECKING:
    from distributed import Client

_THIS_MACHINE = "127.0.0.1"
_ENVIRONMENT = "distributed.nanny.pre-spawn-environ"
_WORKER_CONFIG = {
    # Memory that Dask cannot move to disk: its shuffle's buffers, and what Arrow keeps for reuse.
    "distributed.p2p.comm.buffer": "32 MiB",
    "distributed.p2p.storage.buffer": "32 MiB",
    f"{_ENVIRONMENT}.ARROW_DEFAULT_MEMORY_POOL": "system",
    # With Dask's own setting, glibc maps fresh pages for every array, which doubles our time.
    f"{_ENVIRONMENT}.MALLOC_MMAP_THRESHOLD_": 2**23,
    f"{_ENVIRONMENT}.MALLOC_TRIM_THRESHOLD_": 2**25,
}


@contextmanager
def dask_client(
    workers: int | None = None, scheduler: str | None = None, **settings: object
) -> Iterator["Client"]:
    """The active client within the block: of new worker processes, or of a running scheduler.

    New workers have a thread each, listen on 127.0.0.1 alone, serve no dashboard, and end with
    the block. `settings` go to their `LocalCluster`. A scheduler that we joined is left running.
    """
    if (workers is None) == (scheduler is None):
        raise ValueError("Give either workers= to start a cluster, or scheduler= to join one.")
    distributed = require("distributed", "dask")
    with ExitStack() as stack:
        if scheduler is None:
            stack.enter_context(require("dask.config", "dask").set(_WORKER_CONFIG))
            cluster = distributed.LocalCluster(
                n_workers=whole_number("workers", workers, 1),
                threads_per_worker=1,
                host=_THIS_MACHINE,
                dashboard_address=None,
                # Without a dashboard it still serves status pages, by default on a fixed port.
                scheduler_kwargs={"dashboard_address": f"{_THIS_MACHINE}:0"},
                silence_logs=logging.ERROR,
                **settings,
            )
            client = distributed.Client(stack.enter_context(cluster))
        else:
            try:
                client = distributed.Client(scheduler)
            except (OSError, ValueError) as error:
                raise ValueError(
                    f"Cannot join a Dask scheduler at {scheduler!r} ({error}). Check that it "
                    "runs, and give the address that it printed, such as tcp://127.0.0.1:8786."
                ) from error
        yield stack.enter_context(client)
