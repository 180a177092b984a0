"""Which way a cluster goes, and where in it each member is."""

import numpy as np
import xarray as xr

from clustlife_nb.core.geometry import ground_length, run_means, to_cartesian
from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.blocks import Columns
from clustlife_nb.datamodel.schema import is_geographic


def polarisations(moves: Array, offsets: Array) -> Array:
    """The length of each run's mean direction. A member that did not move has no direction.

    >>> polarisations(np.array([[2.0, 0, 0], [0, 9, 0], [0, 0, 0]]), np.array([0, 3])).round(2)
    array([0.71])
    """
    lengths = ground_length(moves, False)
    directions = moves / np.where(lengths > 0, lengths, np.nan)[:, None]
    return np.minimum(ground_length(run_means(directions, offsets), False), 1)


def headings(ds: xr.Dataset, snapshots: Columns) -> Array:
    """Each snapshot's heading in degrees, clockwise from north or from +y. NaN at a standstill."""
    east, north = _on_the_ground(ds, snapshots["shift"], snapshots["centre"])
    degrees = np.degrees(np.arctan2(-east, -north)) + 180
    return np.where((east != 0) | (north != 0), degrees % 360, np.nan)


def places_in_group(ds: xr.Dataset, points: Array, snapshots: Columns, own: Array) -> Columns:
    """How far some members are `ahead` of the centres of their `own` snapshots, and from them."""
    geographic, centres = is_geographic(ds), snapshots["centre"][own]
    offset = to_cartesian(points, geographic) - to_cartesian(centres, geographic)
    east, north = _on_the_ground(ds, offset, centres)
    heading = np.radians(headings(ds, snapshots))[own]
    return {
        "ahead": east * np.sin(heading) + north * np.cos(heading),
        "off_centre": ground_length(offset, geographic),
    }


def _on_the_ground(ds: xr.Dataset, vectors: Array, places: Array) -> tuple[Array, Array]:
    """How far some Cartesian vectors go east and north, or along x and y, at these places."""
    x, y, z = vectors.T
    if not is_geographic(ds):
        return x, y
    lon, lat = np.radians(places[:, :2]).T
    from_axis = x * np.cos(lon) + y * np.sin(lon)
    return y * np.cos(lon) - x * np.sin(lon), z * np.cos(lat) - from_axis * np.sin(lat)
