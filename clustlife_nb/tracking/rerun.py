"""Run a Dataset's plan again on other positions, as a draw of the test against chance does."""

from dataclasses import replace

import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.neighbours.pairs import Pairs
from clustlife_nb.datamodel.holes import without_motion
from clustlife_nb.datamodel.settings import (
    settings_of,
    stop_rule_of,
    with_settings,
    with_stop_rule,
    without_smoothing,
)
from clustlife_nb.datamodel.storage import storage_of
from clustlife_nb.datamodel.storage.values import at_rows, by_tick
from clustlife_nb.tracking.blocks import Held
from clustlife_nb.tracking.ids import as_smoothed, as_tracked
from clustlife_nb.tracking.neighbours import ready
from clustlife_nb.tracking.plan import plan_of, with_stops


class Rerun:
    """A Dataset's axes and settings, for frames on the same axes. Threads may use it at once.

    The frames must hold those variables of the rules that belong to a position. Variables over
    trajectory alone or time alone are the Dataset's, unless the frames hold them too.
    """

    def __init__(self, ds: xr.Dataset) -> None:
        settings, self._stops = settings_of(ds), stop_rule_of(ds)
        self.plan = plan_of(ds, settings)
        self._varies = self._stops is not None and "error_radius" in ds
        ds = ready(ds, settings.by, settings.where)[0]
        ds = with_stop_rule(ds, self._stops) if self._stops else without_motion(ds)
        self._template = with_settings(without_smoothing(ds), settings)
        names = [*settings.variables, *["error_radius"] * self._varies]
        self._on_an_axis = {
            name: by_tick(ds.variables[name]).values
            for name in names
            if ds[name].dims in (("trajectory",), ("time",))
        }

    def pairs(self, frames: Frames) -> Pairs:
        """Give the pairs of rows that are neighbours under all the rules."""
        if (neighbours := self.plan.neighbours) is None:
            raise ValueError("Only clusters that were found with eps= have pairs of neighbours.")
        return neighbours.pairs(self._held(frames).frames, 0)

    def clusters(self, frames: Frames) -> Frames:
        """Give the frames with their ids, and a row for each lost fix that smoothing bridged."""
        return self.plan.run(self._held(frames))[0].frames

    def dataset(self, frames: Frames) -> xr.Dataset:
        """Give the same as a Dataset in memory. It has no count of what smoothing removed."""
        held, smoothed = self.plan.run(self._held(frames))
        found, borrowed = held.frames, self._on_an_axis.keys() - frames.values.keys()
        values = {name: column for name, column in found.values.items() if name not in borrowed}
        found = replace(found, values=values | {"cluster": found.cluster})
        ds = as_tracked(storage_of(self._template).holding(found))
        return as_smoothed(ds, smoothed) if smoothed.n_calls else ds

    def _held(self, frames: Frames) -> Held:
        values = {name: at_rows(grid, frames) for name, grid in self._on_an_axis.items()}
        held = Held(replace(frames, values=values | dict(frames.values)))
        return with_stops(held, self._stops, self._varies) if self._stops else held
