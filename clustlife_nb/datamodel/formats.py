"""Bring a Dataset that an earlier release stored up to today's format.

| format | since | added |
|---|---|---|
| 2 | 0.2.0 | variables that were kept, the checksums of ids, `trajectory_number` |
| 3 | 0.3.0 | `time_to_fix`, `first_position`, `near_loss`; text is saved as text |
| 4 | 0.4.0 | `z` beside degrees, `outer_eps`, `schedule`, and a local clock "by longitude" |
"""

from dataclasses import replace

import numpy as np
import xarray as xr

from clustlife_nb.core.frames import NEAR_LOSS, Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.smoothing.members import near_loss
from clustlife_nb.datamodel.schema import FORMAT_VERSION, RAGGED, axes_of, without_cf_feature
from clustlife_nb.datamodel.settings import settings_of, unconfirmed_of, with_unconfirmed
from clustlife_nb.datamodel.storage import Block, Job, Written, storage_of
from clustlife_nb.datamodel.unconfirmed import unconfirmed_steps
from clustlife_nb.io.zones import zone_by_longitude

_SAMPLED_LONGITUDES = 1_000_000


def upgraded(ds: xr.Dataset) -> xr.Dataset:
    """The Dataset as if it had been made today. It has passed the other checks."""
    if ds.attrs.get("format_version", FORMAT_VERSION) >= FORMAT_VERSION:
        return ds
    if ds.attrs["format_version"] < 3 and "cluster" in ds and ds["cluster"].dtype.kind == "i":
        ds = _with_doubts_of_smoothing(ds)
    ds = ds.assign_attrs(format_version=FORMAT_VERSION)
    if ds.attrs.get("timezone") == "UTC" and "lon" in ds:
        along = RAGGED if RAGGED in ds.dims else "time"
        some = ds["lon"].isel({along: slice(None, None, ds["lon"].size // _SAMPLED_LONGITUDES + 1)})
        ds.attrs["timezone"] = zone_by_longitude("UTC", some.to_numpy())
    return ds if storage_of(ds).is_grid else without_cf_feature(ds)


def _with_doubts_of_smoothing(ds: xr.Dataset) -> xr.Dataset:
    """Add what censoring needs to know: where smoothing was near an edge, or near a lost fix."""
    if not (windows := settings_of(ds).windows):
        return ds
    storage, window = storage_of(ds), int(np.array(windows).sum())

    def has_data(frames: Frames, _: Block) -> Array:
        return np.diff(frames.offsets) > 0

    def mark(frames: Frames, block: Block) -> Written:
        return Written(block.own(replace(frames, values={NEAR_LOSS: near_loss(frames, window)})))

    if axes_of(ds):
        margin = min(window, storage.n_ticks)
        ds = storage.write(mark, Job("Upgrading", margin, margin))
    if unconfirmed_of(ds) is None and "tick" in ds.coords:  # Format 1.
        is_recorded = np.concatenate(list(storage.map(has_data, Job("Upgrading", before=0))))
        first_tick = ds["tick"].values.flat[0]
        ds = with_unconfirmed(ds, first_tick + unconfirmed_steps(is_recorded, window))
    return ds
