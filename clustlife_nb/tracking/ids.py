"""Give the clusters at each tick ids that last, and record what they were decided for."""

from collections.abc import Callable
from dataclasses import asdict, replace

import numpy as np
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.identity import Rules, lasting_ids
from clustlife_nb.core.smoothing.distant import without_distant
from clustlife_nb.datamodel.blocks import distant_beyond
from clustlife_nb.datamodel.checksums import checksums_of
from clustlife_nb.datamodel.storage import Block, Job, Written, storage_of

# From a block's frames, its first tick and the results of any shared work, to a value for each
# row: as "cluster", labels that hold for one tick, and any other variable to write.
Labeller = Callable[..., dict[str, Array]]


def with_ids(
    ds: xr.Dataset, rules: Rules, label: Labeller | None = None, job: Job | None = None
) -> xr.Dataset:
    """Label each tick, decide identity within each block, and carry the ids across the seams.

    Without `label`, the labels are those that the Dataset has.
    """
    beyond = (
        distant_beyond(ds) if rules.max_dist_centroid else None
    )  # Only then do positions matter.

    def of_block(frames: Frames, block: Block, *shared: Array) -> Written:
        found = label(frames, block.first, *shared) if label else {"cluster": frames.cluster}
        frames = replace(frames, cluster=found["cluster"], values=found)
        # Identity needs only the last tick of the block before, whatever the labels needed.
        lead = min(block.start, 1)
        frames = frames.window(block.start - lead - block.first, block.stop - block.first)
        ids, seam = lasting_ids(without_distant(frames, beyond), rules)
        frames = replace(frames, values={**frames.values, "cluster": ids})
        return Written(frames.window(lead, frames.n_ticks), seam)

    return as_tracked(storage_of(ds).write(of_block, job or Job("Tracking")), rules)


def as_tracked(ds: xr.Dataset, rules: Rules) -> xr.Dataset:
    """Record that the Dataset's ids were decided by these rules, for its ticks and trajectories."""
    ticks = "time", np.arange(ds.sizes["time"]), {"long_name": "tick number when tracked"}
    ds = ds.assign_coords({"tick": ticks, **checksums_of(ds, storage_of(ds).id_sums())})
    record = asdict(rules) | {
        "count_strays": int(rules.count_strays),  # netCDF has no booleans.
        "tracked_trajectories": ds.sizes["trajectory"],
    }
    ds.attrs = {name: value for name, value in (ds.attrs | record).items() if value is not None}
    return ds
