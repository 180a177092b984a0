"""Only the positions that exist, listed tick after tick."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from clustlife_nb.core.frames import NOISE, Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.keys import key_of
from clustlife_nb.core.relations.identity import renumber, stitch
from clustlife_nb.core.runs import offsets_of, owners
from clustlife_nb.datamodel.checksums import id_sums
from clustlife_nb.datamodel.schema import ATTRS, RAGGED, axes_of, blank_of, is_geographic
from clustlife_nb.datamodel.storage.base import Job, Reader, Storage, Written, sorted_axes
from clustlife_nb.datamodel.storage.values import (
    as_array,
    as_values,
    as_variable,
    at_rows,
    attrs_of,
    by_tick,
)
from clustlife_nb.io.sources.ragged import is_whole, selected_rows


def ragged_rows(ds: xr.Dataset, frames: Frames) -> dict[str, xr.Variable]:
    """The variables that say whose and when each position is."""
    return _rows(ds.sizes["trajectory"], frames.trajectory, np.diff(frames.offsets))


class Ragged(Storage):
    is_grid = False

    @property
    def n_rows(self) -> int:
        return self.ds.sizes[RAGGED]

    @property
    def offsets(self) -> Array:
        return offsets_of(self.ds["n_positions"].values)

    def reader(self, variables: Sequence[str] = ()) -> Reader:
        ds, offsets = self.ds, self.offsets
        columns = [ds[axis].values for axis in axes_of(ds)]
        trajectory = ds["trajectory_index"].values
        cluster = ds["cluster"].values if "cluster" in ds else np.full(self.n_rows, NOISE, np.int32)
        listed = {name: as_values(ds[name].values) for name in variables if RAGGED in ds[name].dims}
        grids = {k: by_tick(ds.variables[k]).values for k in variables if k not in listed}

        def read(start: int, stop: int) -> Frames:
            rows = slice(offsets[start], offsets[stop])
            points = np.column_stack([column[rows] for column in columns])
            ticks = offsets[start : stop + 1] - offsets[start]
            frames = Frames(ticks, trajectory[rows], points, cluster[rows], is_geographic(ds))
            values = {name: column[rows] for name, column in listed.items()}
            for name, grid in grids.items():
                values[name] = at_rows(grid[start:stop] if len(grid) > 1 else grid, frames)
            return replace(frames, values=values)

        return read

    def write(self, function: Callable[..., Written], job: Job) -> xr.Dataset:
        parts = [
            (np.diff(frames.offsets), frames.trajectory, dict(frames.values), seam)
            for frames, seam in self.map(function, job)
        ]
        counts, trajectories, values, seams = zip(*parts, strict=True)
        if seams[0] is not None:
            for part, table in zip(values, stitch(seams), strict=True):
                part["cluster"] = renumber(part["cluster"], table)
        ds = self._with_rows(np.concatenate(trajectories), np.concatenate(counts))
        joined = {name: np.concatenate([part[name] for part in values]) for name in values[0]}
        return ds.assign({name: (RAGGED, flat, ATTRS.get(name)) for name, flat in joined.items()})

    def holding(self, frames: Frames) -> xr.Dataset:
        values = dict(zip(axes_of(self.ds), frames.points.T, strict=True)) | dict(frames.values)
        variables = {
            k: as_variable([RAGGED], as_array(flat), attrs_of(self.ds, k))
            for k, flat in values.items()
        }
        return self.ds.drop_dims(RAGGED).assign(variables).assign(ragged_rows(self.ds, frames))

    def id_sums(self) -> Array:
        return id_sums(self.ds["cluster"].values, self.offsets)

    def ticks_with(self, id: int) -> Array:
        rows = np.flatnonzero(self.ds["cluster"].values == id)
        return np.unique(self.offsets.searchsorted(rows, "right") - 1)

    def window(self, start: int, stop: int) -> xr.Dataset:
        rows = slice(*self.offsets[[start, stop]])
        ds = self.ds.isel({"time": slice(start, stop), RAGGED: rows})
        return ds.assign(_rows(self.width, ds["trajectory_index"].values, ds["n_positions"].values))

    def in_order(self) -> xr.Dataset:
        """The rows follow their ticks and trajectories, which may have been selected or sorted."""
        ds = self.ds
        if not {"first_position", "trajectory_number"} <= ds.variables.keys():  # Format 1 or 2.
            ds = self._relisted(ds)
        ds = sorted_axes(ds)
        return ds if is_whole(ds) else self._relisted(ds)

    def _relisted(self, ds: xr.Dataset) -> xr.Dataset:
        """With only the rows of the ticks and trajectories that are on the axes, in their order."""
        rows = selected_rows(ds)
        counts = np.bincount(rows.tick, minlength=self.n_ticks)
        return ds.isel({RAGGED: rows.row}).assign(_rows(self.width, rows.trajectory, counts))

    def positions_only(self) -> xr.Dataset:
        """Without the rows, too, that smoothing gave a cluster but no position."""
        keep = ~np.isnan(self.ds[axes_of(self.ds)[0]].values)
        counts = np.diff(offsets_of(keep)[self.offsets])
        ds = self._with_rows(self.ds["trajectory_index"].values[keep], counts)
        return ds.drop_vars("cluster", errors="ignore")

    def _with_rows(self, trajectory: Array, counts: Array) -> xr.Dataset:
        """The Dataset with just these rows. Its variables are blank in those that are new."""
        ds, old = self.ds, self.ds["trajectory_index"].values
        if np.array_equal(trajectory, old) and np.array_equal(counts, ds["n_positions"].values):
            return ds
        have = key_of(owners(self.offsets), old)
        wanted = key_of(owners(offsets_of(counts)), trajectory)
        source = have.searchsorted(wanted).clip(max=len(have) - 1)
        ds, is_old = ds.isel({RAGGED: source}), xr.Variable(RAGGED, have[source] == wanted)
        listed = {name: values.variable for name, values in ds.items() if RAGGED in values.dims}
        blanked = {
            k: v.copy(data=np.where(is_old, v, blank_of(v.dtype))) for k, v in listed.items()
        }
        return ds.assign(blanked).assign(_rows(self.width, trajectory, counts))


def _rows(width: int, trajectory: Array, counts: Array) -> dict[str, xr.Variable]:
    index_attrs = ATTRS["trajectory_index"] | {"n_trajectories": width, "n_rows": len(trajectory)}
    numbers = np.arange(width, dtype=np.int32)
    return {
        "trajectory_index": xr.Variable(RAGGED, trajectory, index_attrs),
        "trajectory_number": xr.Variable("trajectory", numbers, ATTRS["trajectory_number"]),
        "n_positions": xr.Variable("time", counts, ATTRS["n_positions"]),
        # Selecting by time leaves the rows as they are, so each tick says where its own are.
        "first_position": xr.Variable("time", offsets_of(counts)[:-1], ATTRS["first_position"]),
    }
