"""Our own ragged Datasets: which rows belong to the ticks and trajectories that are on the axes.

xarray's selections by time or trajectory leave the dimension `position` as it is. So each tick says
where its rows start (`first_position`), and each trajectory under which number its rows are listed
(`trajectory_number`). Formats 1 and 2 lack the first, and format 1 both.
"""

from typing import NamedTuple

import numpy as np
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.core.runs import offsets_of, ranges

_REARRANGED = (
    "The positions of this ragged Dataset no longer match its axes. A ragged Dataset allows only "
    "selecting and sorting by time or by trajectory, as with sel, isel and sortby. For where, "
    "reindex, concat, shift and the like, change the fixes before cl.resample, or use a grid "
    "(ragged=False)."
)
_OF_OLD_STORES = (
    " This one is in an older format, which cannot be selected from. Save all of it with "
    "ds.clusters.save, and select from what cl.open_dataset gives."
)
_BOOKKEEPING = {
    "trajectory_index": "position",
    "trajectory_number": "trajectory",
    "n_positions": "time",
    "first_position": "time",
}


class Rows(NamedTuple):
    """The rows that a selection has left, tick by tick."""

    row: Array  # place along `position`
    tick: Array  # place on the time axis
    trajectory: Array  # place on the trajectory axis


def is_ragged(ds: xr.Dataset) -> bool:
    return "n_positions" in ds or "trajectory_index" in ds


def is_whole(ds: xr.Dataset) -> bool:
    """Whether every row is in use, in the order of the axes. One that was rearranged is refused."""
    first, counts, numbers, n_numbers = _addresses(ds)
    whole = (
        counts.sum() == ds.sizes["position"]
        and (first == offsets_of(counts)[:-1])[counts > 0].all()
        and np.array_equal(numbers, np.arange(n_numbers))
    )
    if whole:
        _refuse_disorder(ds["trajectory_index"].values, counts)
    return bool(whole)


def selected_rows(ds: xr.Dataset) -> Rows:
    """The rows of the ticks and trajectories that are on the axes."""
    first, counts, numbers, n_numbers = _addresses(ds)
    tick, row = ranges(first, first + counts)
    number = ds["trajectory_index"].values[row]
    _refuse_disorder(number, counts)
    place_of_number = np.full(n_numbers, -1, np.int32)
    place_of_number[numbers] = np.arange(len(numbers))
    trajectory = place_of_number[number]
    order = np.lexsort([trajectory, tick])
    order = order[trajectory[order] >= 0]
    return Rows(row[order], tick[order], trajectory[order])


def _addresses(ds: xr.Dataset) -> tuple[Array, Array, Array, int]:
    """Each tick's first row and number of rows; the trajectories' numbers, and how many exist."""
    books = {name: ds.variables[name] for name in _BOOKKEEPING if name in ds.variables}
    if not {"n_positions", "trajectory_index"} <= books.keys() or any(
        values.dims != (_BOOKKEEPING[name],) or values.dtype.kind not in "iu"
        for name, values in books.items()
    ):
        raise ValueError(_REARRANGED)
    counts, as_made = books["n_positions"].values, books["trajectory_index"].attrs
    n_rows, width = ds.sizes["position"], ds.sizes["trajectory"]
    n_numbers = int(as_made.get("n_trajectories", width))
    fits = as_made.get("n_rows", n_rows) == n_rows
    fits &= all(each.ndim == 1 for each in ds.variables.values() if "position" in each.dims)
    if "first_position" in books:
        first = books["first_position"].values
        fits &= ((first >= 0) & (first + counts <= n_rows))[counts > 0].all()
    else:  # Then the ticks must be all there, and in order.
        first = offsets_of(counts)[:-1]
        fits &= counts.sum() == n_rows and ds.indexes["time"].is_monotonic_increasing
    if "trajectory_number" in books:
        numbers = books["trajectory_number"].values
        fits &= ((numbers >= 0) & (numbers < n_numbers)).all()
    else:  # And so must the trajectories.
        numbers = np.arange(width)
        fits &= width == n_numbers and ds.indexes["trajectory"].is_monotonic_increasing
    if not fits or (counts < 0).any():
        raise ValueError(_REARRANGED + _OF_OLD_STORES * ("first_position" not in books))
    return first, counts, numbers, n_numbers


def _refuse_disorder(number: Array, counts: Array) -> None:
    """The numbers rise within each tick, unless the rows were sorted by something else."""
    is_in_order = np.ones(len(number) + 1, bool)
    np.greater(number[1:], number[:-1], out=is_in_order[1:-1])
    is_in_order[offsets_of(counts)] = True  # A tick's first row.
    if not is_in_order.all():
        raise ValueError(_REARRANGED)
