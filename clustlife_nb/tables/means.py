"""The mean place of each group of rows."""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from clustlife_nb.core.geometry import from_cartesian, to_cartesian
from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.schema import is_geographic
from clustlife_nb.tables.columns import position_columns


def mean_places(
    ds: xr.Dataset, points: ArrayLike, groups: ArrayLike, weights: ArrayLike
) -> dict[str, Array]:
    """Give a column for each axis: the weighted mean of each group's points, in order of group."""
    points, geographic = np.asarray(points, float), is_geographic(ds)
    group = np.unique(groups, return_inverse=True)[1]
    weight = np.where(np.isnan(points[:, 0]), 0, np.asarray(weights, float))
    total = np.bincount(group, weight)

    def means(columns: Array) -> Array:
        sums = [np.bincount(group, np.nan_to_num(column) * weight) for column in columns.T]
        return np.asarray(np.column_stack(sums) / np.where(total > 0, total, np.nan)[:, None])

    places = means(points)
    if geographic:  # Degrees have no mean across the antimeridian, but heights do.
        places[:, :2] = from_cartesian(means(to_cartesian(points, True)), True)[:, :2]
    return position_columns(ds, places)
