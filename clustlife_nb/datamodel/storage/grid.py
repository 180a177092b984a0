"""Positions on (trajectory, time), in memory or in an open file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr

from clustlife_nb.core.frames import Frames, from_grid
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.identity import Seam, renumber, stitch
from clustlife_nb.datamodel.checksums import id_sums
from clustlife_nb.datamodel.schema import ATTRS, GRID, axes_of, blank_of
from clustlife_nb.datamodel.storage.base import Job, Reader, Storage, Written
from clustlife_nb.datamodel.storage.values import as_array, as_variable, at_rows, attrs_of, by_tick

Grids = Mapping[str, Array]  # On (time, trajectory), so that each tick is contiguous.


class Grid(Storage):
    def reader(self, variables: Sequence[str] = ()) -> Reader:
        grids, axes = self.grids(variables), axes_of(self.ds)

        def read(start: int, stop: int) -> Frames:
            # Still lazy if they are in a file, so only one block at a time is read.
            some = {k: (v[start:stop] if len(v) > 1 else v).values for k, v in grids.items()}
            return frames_in(some, axes, variables)

        return read

    def grids(self, variables: Sequence[str]) -> dict[str, xr.Variable]:
        names = *axes_of(self.ds), "cluster", *variables
        return {name: by_tick(self.ds.variables[name]) for name in names if name in self.ds}

    def write(self, function: Callable[..., Written], job: Job) -> xr.Dataset:
        parts, seams = zip(*self.map(partial(as_grids, function, self.width), job), strict=True)
        if seams[0] is not None:
            for part, table in zip(parts[1:], stitch(seams)[1:], strict=True):
                part["cluster"] = renumber(part["cluster"], table)
        joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return self.ds.assign({k: (GRID, grid.T, ATTRS.get(k)) for k, grid in joined.items()})

    def holding(self, frames: Frames) -> xr.Dataset:
        values = dict(zip(axes_of(self.ds), frames.points.T, strict=True)) | dict(frames.values)
        grids = _spread(replace(frames, values=values), self.width)
        old = [name for name, variable in self.ds.variables.items() if variable.ndim == 2]
        new = {
            name: as_variable(GRID, grid.T, attrs_of(self.ds, name)) for name, grid in grids.items()
        }
        return self.ds.drop_vars(old).assign(new)

    def id_sums(self) -> Array:
        return sums_of(by_tick(self.ds.variables["cluster"]).values)


def frames_in(grids: Grids, axes: tuple[str, ...], variables: Sequence[str]) -> Frames:
    ids = grids["cluster"].T if "cluster" in grids else None
    frames = from_grid([grids[axis].T for axis in axes], ids, "lon" in axes)
    return replace(frames, values={name: at_rows(grids[name], frames) for name in variables})


def as_grids(
    function: Callable[..., Written], width: int, *arguments: object
) -> tuple[dict[str, Array], Seam | None]:
    frames, seam = function(*arguments)
    return _spread(frames, width), seam


def sums_of(ids: Array) -> Array:
    return id_sums(ids.ravel(), np.arange(len(ids) + 1) * ids.shape[1])


def _spread(frames: Frames, width: int) -> dict[str, Array]:
    arrays = {name: as_array(values) for name, values in frames.values.items()}
    return {
        name: frames.to_grid(flat, width, blank_of(flat.dtype)).T for name, flat in arrays.items()
    }
