"""The places that a user names, as discs or polygons."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.geometry import ground_length, to_cartesian, to_local_plane
from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.arguments import positive
from clustlife_nb.datamodel.schema import axes_of, is_geographic
from clustlife_nb.datamodel.settings import rules_of

if TYPE_CHECKING:
    from shapely import Geometry

Places = pd.DataFrame | pd.Series | Mapping[Any, Any]


class Area(NamedTuple):
    """All that is within `margin` of a point, or of a shape. Heights do not count."""

    centre: Array  # as the Dataset has positions
    margin: float
    shape: Geometry | None = None  # for lon/lat, in metres east and north of the centre
    extent: float = 0  # from the centre to the shape's farthest corner

    def outside(self, points: Array, geographic: bool) -> Array:
        """Give how far outside the area each point is, and 0 or less for one inside."""
        if self.shape is None:
            offsets = to_cartesian(points, geographic) - to_cartesian(self.centre[None], geographic)
            return np.asarray(ground_length(offsets, geographic) - self.margin)
        import shapely

        xy = to_local_plane(points, self.centre) if geographic else points
        return np.asarray(shapely.distance(self.shape, shapely.points(xy)) - self.margin)


def areas_of(ds: xr.Dataset, places: Places, radius: float | None) -> dict[Hashable, Area]:
    """Give each place's area, by its name."""
    named = _named(ds, places)
    if radius is not None:
        radius = positive("radius", radius)
    eps = rules_of(ds).eps if "cluster" in ds else None
    # Tables of `hotspots` and `jams` know the radius that they were found with.
    around_points = radius or getattr(places, "attrs", {}).get("radius", eps)
    areas = {}
    for name, place in named.items():
        if getattr(place, "geom_type", "Point") != "Point":
            areas[name] = _of_shape(ds, name, place, radius or 0)
        elif around_points is None:
            raise ValueError("Say how far a place reaches from its point, as in radius=200.")
        else:
            point = place.coords[0] if hasattr(place, "geom_type") else place
            areas[name] = Area(checked_point(ds, f"The place {name!r}", point, 2), around_points)
    return areas


def checked_point(ds: xr.Dataset, name: str, point: Sequence[float], n_axes: int) -> Array:
    """Give a point's first coordinates as numbers, or an error if it cannot be a position."""
    numbers = np.asarray(pd.to_numeric(np.ravel(point), errors="coerce"), float)
    is_valid = len(numbers) in (n_axes, len(axes_of(ds))) and np.isfinite(numbers).all()
    if not is_valid or (is_geographic(ds) and abs(numbers[1]) > 90):
        axes = ", ".join(axes_of(ds)[:n_axes])
        raise ValueError(f"{name} must be ({axes}), in that order, but is {point!r}.")
    return numbers[:n_axes]


def _named(ds: xr.Dataset, places: Places) -> Mapping[Hashable, Any]:
    """Give each place's point or shape, by its name."""
    axes = list(axes_of(ds)[:2])
    if isinstance(places, Mapping):
        return places
    if isinstance(places, pd.DataFrame):
        places = places.set_index(next((c for c in ("place", "name") if c in places), places.index))
    if isinstance(places, pd.DataFrame | pd.Series) and not places.index.is_unique:
        twice = places.index[places.index.duplicated()][0]
        raise ValueError(f"Two places are called {twice!r}. Give each a name of its own.")
    if hasattr(places, "geometry"):
        shapes: Any = places.geometry
        return dict((shapes.to_crs(4326) if is_geographic(ds) and shapes.crs else shapes).items())
    if isinstance(places, pd.DataFrame) and set(axes) <= set(places):
        return dict(zip(places.index, places[axes].to_numpy().tolist(), strict=True))
    raise ValueError(
        f"places must be a table with the columns {' and '.join(axes)}, such as hotspots() gives; "
        f"a dict such as {{'Airport': ({', '.join(axes)})}}; or a GeoDataFrame of polygons."
    )


def _of_shape(ds: xr.Dataset, name: Hashable, shape: Geometry, margin: float) -> Area:
    import shapely

    if not shape.area and not margin:
        raise ValueError(f"The place {name!r} has no area. For a line, give a radius around it.")
    corners = shapely.get_coordinates(shape)
    centre = checked_point(ds, f"Each corner of {name!r}", corners[0].tolist(), 2)
    if is_geographic(ds):
        shape = shapely.transform(shape, lambda lonlat: to_local_plane(lonlat, centre))
    offsets = shapely.get_coordinates(shape) - (0 if is_geographic(ds) else centre)
    return Area(centre, margin, shape, float(np.hypot(*offsets.T).max()))
