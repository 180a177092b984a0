"""Put back the ticks that a selection or a join left out of the time axis."""

import json

import numpy as np
import xarray as xr

from clustlife_nb.core.runs import ranges
from clustlife_nb.datamodel.schema import axes_of, blank_of
from clustlife_nb.datamodel.settings import recorded_settings, with_stop_rule
from clustlife_nb.datamodel.time_axis import step_attribute, step_of

EARLIER_STEPS = "earlier_steps"
_MOST_NEW_CELLS = 200_000_000


def with_every_tick(ds: xr.Dataset) -> xr.Dataset:
    """The Dataset with empty ticks in the holes of its time axis, and its true step.

    Otherwise the two sides of a hole would pass for consecutive ticks. `moving` goes if it was
    found for other ticks.
    """
    filled = _filled(ds)
    step = step_attribute(step_of(filled))
    if "moving" in ds and (filled is not ds or ds.attrs.get("step") != step):
        filled = without_motion(filled)
    filled = filled.assign_attrs(step=step)
    if "cluster" not in ds:
        filled.attrs.pop(EARLIER_STEPS, None)
    elif ds.attrs.get("step", step) != step:
        filled.attrs[EARLIER_STEPS] = json.dumps(
            steps_when_clustered(ds, ds.attrs["step"]), default=float
        )
    return filled


def steps_when_clustered(ds: xr.Dataset, step: object) -> list[object]:
    """The step that `detect` and then each `smooth` counted in; `step` if no stride came since."""
    earlier: list[object] = json.loads(ds.attrs.get(EARLIER_STEPS, "[]"))
    return earlier + [step] * (1 + len(recorded_settings(ds).windows) - len(earlier))


def without_motion(ds: xr.Dataset) -> xr.Dataset:
    return with_stop_rule(ds.drop_vars(["moving", "error_radius"], errors="ignore"), None)


def _filled(ds: xr.Dataset) -> xr.Dataset:
    times = ds["time"].values
    gaps = np.diff(times)
    if not len(gaps):
        return ds
    lengths = gaps / gaps.min()
    if not np.allclose(lengths, lengths.round(), rtol=0, atol=1e-3):  # Uneven, as months are.
        lengths = gaps / np.quantile(gaps, 0.5, method="lower")
    n_steps = lengths.round().clip(min=1).astype(np.int64)  # The times 0, 1, 4 give 1 and 3.
    # Clusterings made elsewhere may be surveys on any dates, with no clock to have holes in.
    if (n_steps == 1).all() or (not axes_of(ds) and (n_steps == 1).mean() <= 0.5):
        return ds
    n_missing = int(n_steps.sum()) - len(n_steps)
    if n_missing * ds.sizes["trajectory"] > _MOST_NEW_CELLS:
        raise ValueError(
            f"The time axis has holes of {n_missing:,} ticks in all, too many to fill. The longest "
            f"follows {ds.indexes['time'][n_steps.argmax()]}. Select the parts one at a time, as "
            "with ds.sel(time=slice(start, end))."
        )
    gap, steps_into_gap = ranges(np.zeros_like(n_steps), n_steps)
    step = gaps / n_steps if times.dtype.kind == "f" else gaps // n_steps
    every = np.append(times[gap] + steps_into_gap * step[gap], times[-1])
    blanks = {name: blank_of(values.dtype) for name, values in ds.data_vars.items()}
    filled = ds.reindex(time=every, fill_value=blanks | {"n_positions": 0})
    return filled.assign_coords(time=filled["time"].assign_attrs(ds["time"].attrs))
