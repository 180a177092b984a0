"""The part of the ground that a map shows, and how positions get onto it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import EARTH_RADIUS, from_cartesian, to_cartesian, to_local_plane
from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.blocks import Columns, collect
from clustlife_nb.datamodel.schema import is_geographic, length_units
from clustlife_nb.datamodel.settings import rules_of
from clustlife_nb.viz.shapes.scales import with_units

SIDE = 520  # The longer side of a map, in pixels.
NO_POSITIONS = "These clusters came without positions, so there is no map."
_METRES_PER_DEGREE = EARTH_RADIUS * np.pi / 180
_MERCATOR_RADIUS = 6_378_137  # Metres, as web tiles have it.
_WORTH_FOLLOWING = 3  # How many times larger the points must come out.
_POLAR = 85  # Nearer a pole, neither degrees nor tiles keep shapes.


@dataclass(frozen=True)
class View:
    """A rectangle in a map's own coordinates, and a frame in which a metre is as tall as wide."""

    projection: Literal["plane", "degrees", "tiles", "polar"]
    centre: Array  # lon, lat
    units: str  # of lengths
    low: Array  # the bottom left corner
    high: Array
    width: int
    height: int

    def project(self, points: Array) -> Array:
        """Positions in the map's coordinates. Longitudes run on past the antimeridian."""
        if self.projection == "plane":
            return points[:, :2]
        if self.projection == "polar":
            return to_local_plane(points, self.centre)
        lon = points[:, 0] - 360 * np.round((points[:, 0] - self.centre[0]) / 360)
        if self.projection == "degrees":
            return np.column_stack([lon, points[:, 1]])
        north = np.arcsinh(np.tan(np.radians(points[:, 1].clip(-89, 89))))
        return np.column_stack([np.radians(lon) * _MERCATOR_RADIUS, north * _MERCATOR_RADIUS])

    @property
    def ground(self) -> Array:
        """The length on the ground of one unit along each axis, in the middle of the map."""
        shrink = np.cos(np.radians(self.centre[1]))
        if self.projection == "degrees":
            return np.array([shrink * _METRES_PER_DEGREE, _METRES_PER_DEGREE])
        return np.full(2, shrink if self.projection == "tiles" else 1.0)

    @property
    def pixel(self) -> Array:
        """The width and height of a pixel, in the map's coordinates."""
        return np.asarray((self.high - self.low) / [self.width, self.height])

    def holds(self, xy: Array) -> Array:
        """Tell which of these points, in the map's coordinates, are in view."""
        return np.asarray(((self.low <= xy) & (xy <= self.high)).all(axis=1))

    @property
    def dims(self) -> list[str]:
        """The names of the map's coordinates."""
        return ["lon", "lat"] if self.projection == "degrees" else ["x", "y"]

    @property
    def axis_labels(self) -> list[str]:
        """The labels of the x and y axes."""
        if self.projection in ("degrees", "tiles"):
            return ["longitude (°)", "latitude (°)"]
        return [with_units(axis, self.units) for axis in "xy"]


def view_of(ds: xr.Dataset, points: Array, *, tiles: bool = False, side: int = SIDE) -> View:
    """Give the view that holds the points, which are positions as the Dataset has them."""
    if tiles and not is_geographic(ds):
        raise ValueError("Map tiles need lon and lat, but these positions are planar.")
    points = points[np.isfinite(points).all(axis=1), :2]
    points = points if len(points) else np.zeros((1, 2))
    view = View("plane", np.zeros(2), length_units(ds), np.zeros(2), np.ones(2), side, side)
    if is_geographic(ds):
        view = replace(view, centre=_middle(points), projection="tiles" if tiles else "degrees")
        if abs(view.centre[1]) > _POLAR:
            view = replace(view, projection="polar", centre=_mean(points))
    xy = view.project(points)
    return _fitted(ds, view, xy.min(axis=0), xy.max(axis=0), side)


def following_views(
    ds: xr.Dataset, ticks: Sequence[Array], *, tiles: bool, side: int
) -> list[View]:
    """Give a view for the points of each of some ticks, all on one scale.

    They are the same view, unless the points travel so far that they would shrink to dots in it.
    """
    whole = view_of(ds, np.vstack(ticks), tiles=tiles, side=side)
    each = [whole.project(points[np.isfinite(points).all(axis=1)]) for points in ticks]
    if not all(map(len, each)):
        return [whole] * len(ticks)
    half = np.max([np.ptp(xy, axis=0) for xy in each], axis=0) / 2
    middles = [(xy.min(axis=0) + xy.max(axis=0)) / 2 for xy in each]
    own = [_fitted(ds, whole, middle - half, middle + half, side) for middle in middles]
    return own if whole.pixel[0] > _WORTH_FOLLOWING * own[0].pixel[0] else [whole] * len(ticks)


def _fitted(ds: xr.Dataset, view: View, low: Array, high: Array, side: int) -> View:
    """Give the view, in the same projection, that holds a rectangle."""
    span = (high - low) * view.ground
    longest = max(span.max(), 2 * (rules_of(ds).eps or 0)) or 1.0
    # Room at the edges for outlines and labels, and a frame that is not too thin for its title.
    room = 24 + side / 10
    pixel = longest / (side - room)
    frame = np.maximum(span / pixel + room, [0.8 * side, 0.55 * side]).round()
    middle, half = (low + high) / 2, frame / 2 * pixel / view.ground
    middle[1] -= 6 * pixel / view.ground[1]  # The scale bar goes underneath.
    width, height = frame.astype(int).tolist()
    return replace(view, low=middle - half, high=middle + half, width=width, height=height)


def view_for(
    ds: xr.Dataset, points: Array | None, bounds: Sequence[float] | None, tiles: bool = False
) -> View:
    """Give the view of the user's bounds, or else of the points, or else of all ticks."""
    if bounds is not None:
        corners = np.array(bounds, float)
        if corners.shape != (4,) or not np.isfinite(corners).all():
            raise ValueError(f"bounds must be (left, bottom, right, top), but is {bounds!r}.")
        # With points in between, an area can be wider than half the globe.
        points = np.linspace(corners[:2], corners[2:], 9)
    return whole_view(ds, tiles=tiles) if points is None else view_of(ds, points, tiles=tiles)


def whole_view(ds: xr.Dataset, *, tiles: bool = False, side: int = SIDE) -> View:
    """Give one view for all ticks."""
    return view_of(ds, bulk(ds, sampled_positions(ds)), tiles=tiles, side=side)


def sampled_positions(ds: xr.Dataset) -> Array:
    """Give up to 100 positions of each tick, or all if they are few."""
    return collect(partial(_sample, max(100, 20_000 // ds.sizes["time"])), ds, "Finding the view")[
        "points"
    ]


def bulk(ds: xr.Dataset, points: Array) -> Array:
    """Give the points without the few that lie so far off that the rest would shrink to a dot."""
    points = points[np.isfinite(points).all(axis=1)]
    if len(points) < 50:
        return points
    xy = view_of(ds, points).project(points)
    tail = 0.05 if ds.sizes["trajectory"] > 1000 else 0.01
    low, high = np.quantile(xy, [tail, 1 - tail], axis=0)
    allowance = (high - low).max() * 0.25
    near = ((low - allowance <= xy) & (xy <= high + allowance)).all(axis=1)
    return np.asarray(points[near]) if allowance else points


def _mean(lonlat: Array) -> Array:
    return np.asarray(from_cartesian(to_cartesian(lonlat, True).mean(axis=0)[None], True)[0, :2])


def _middle(lonlat: Array) -> Array:
    """Opposite the widest gap in longitude, so that the map's seam runs where nobody is."""
    lon = np.sort(lonlat[:, 0])
    gaps = np.diff(lon, append=lon[0] + 360)
    widest = gaps.argmax()
    middle = (lon[widest] + gaps[widest] / 2) % 360 - 180
    return np.array([middle, (lonlat[:, 1].min() + lonlat[:, 1].max()) / 2])


def _sample(most: int, frames: Frames) -> Columns:
    counts, tick = np.diff(frames.offsets), frames.ticks
    place = np.arange(len(tick)) - frames.offsets[tick]
    rows = np.flatnonzero(place % (counts // most + 1)[tick] == 0)
    return {"tick": tick[rows], "points": frames.points[rows]}
