"""What lies under a map: the data's own tracks, and the user's shapes."""

from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.blocks import map_blocks
from clustlife_nb.datamodel.storage import Block
from clustlife_nb.viz.shapes.view import View

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

Backdrop: TypeAlias = "bool | GeoDataFrame"
_FEWEST_TICKS = 10  # Fewer make no tracks, only ghosts of the other ticks.
_CELLS_PER_PIXEL = 1.5
_FEW_POSITIONS = 60_000  # More draw the roads by themselves, and joining them would cut corners.
_LONGEST_STEP = 60  # Cells. Nobody knows which way a longer step went.


class Features(NamedTuple):
    """Shapes in the coordinates of a view."""

    areas: list[list[Array]]  # for each, its outer ring and then its holes
    lines: list[Array]
    points: Array


class Ground(NamedTuple):
    """A view, and what lies under the clusters in it."""

    view: View
    features: Features | None = None
    tracks: Array | None = None  # as `track_density` gives them


def ground_of(ds: xr.Dataset, view: View, backdrop: Backdrop = True) -> Ground:
    """Give the user's shapes, if there are any, and the tracks unless tiles show the ground."""
    if backdrop is False:
        return Ground(view)
    if backdrop is not True and not hasattr(backdrop, "to_crs"):
        raise ValueError(
            f"backdrop must be True, False or a GeoDataFrame, but is {type(backdrop).__name__}. "
            "Read a file of shapes with geopandas.read_file."
        )
    features = None if backdrop is True else features_of(backdrop, view)
    if view.projection == "tiles" or ds.sizes["time"] < _FEWEST_TICKS:
        return Ground(view, features)
    return Ground(view, features, track_density(ds, view))


def track_density(ds: xr.Dataset, view: View) -> Array:
    """Give an image of where anybody went: 0 for nobody, up to 1 for most, the first row lowest."""
    shape = (_CELLS_PER_PIXEL * np.array([view.width, view.height])).astype(int)
    cell = (view.high - view.low) / shape
    joined = ds.sizes["trajectory"] * ds.sizes["time"] <= _FEW_POSITIONS

    def visits(frames: Frames, block: Block) -> tuple[Array, Array]:
        xy = view.project((frames if joined else block.own(frames)).points)
        x, y = ((xy[:, axis] - view.low[axis]) / cell[axis] for axis in (0, 1))
        if joined:
            x, y = _along_steps(frames, np.column_stack([x, y])).T
        inside = (x >= 0) & (x < shape[0]) & (y >= 0) & (y < shape[1])
        cells = y[inside].astype(np.int32) * np.int32(shape[0]) + x[inside].astype(np.int32)
        return np.unique(cells, return_counts=True)

    counts = np.zeros(shape.prod())
    for cells, numbers in map_blocks(visits, ds, "Drawing the tracks"):
        counts[cells] += numbers
    if not counts.any():
        return counts.reshape(shape[::-1])
    level = np.log1p(counts) / np.log1p(np.quantile(counts[counts > 0], 0.97))
    # Where tracks cover much of the map, the rare ones fade so that the roads stand out.
    return np.asarray(level.clip(0, 1) ** (0.5 + 4 * (counts > 0).mean())).reshape(shape[::-1])


def _along_steps(frames: Frames, xy: Array) -> Array:
    """Give a point for each cell on the way from one tick to the next."""
    order = np.argsort(frames.trajectory, kind="stable")
    xy, steps = xy[order], np.diff(xy[order], axis=0)
    follows = (np.diff(frames.trajectory[order]) == 0) & (np.diff(frames.ticks[order]) == 1)
    length = np.hypot(*steps.T)
    numbers = np.where(follows, np.where(length <= _LONGEST_STEP, length + 1, 1), 0).astype(int)
    step = np.repeat(np.arange(len(numbers)), numbers)
    along = (numbers.cumsum()[step] - np.arange(len(step))) / numbers[step]
    return np.asarray(xy[step] + along[:, None] * steps[step])


def features_of(table: "GeoDataFrame", view: View) -> Features:
    """Give a GeoDataFrame's shapes in and around a view. Without a CRS they are as the data is."""
    import shapely

    if view.projection == "plane":
        if table.crs is not None and table.crs.is_geographic:
            raise ValueError(
                "The backdrop is in degrees, but the positions are x and y. Give it their "
                "coordinates with backdrop.to_crs(...), or read the fixes with crs=."
            )
        shapes = table.geometry.to_numpy()
    else:
        shapes = (table if table.crs is None else table.to_crs(4326)).geometry.to_numpy()
        # Cut where the map's seam runs, or shapes would be smeared across it.
        lon, lat = view.centre
        boxes = [(x - 179.9, lat - 89, x + 179.9, lat + 89) for x in (lon - 360, lon, lon + 360)]
        shapes = np.concatenate([shapely.clip_by_rect(shapes, *box) for box in boxes])
    spare = view.high - view.low
    shapes = shapely.transform(shapes, view.project)
    shapes = shapely.clip_by_rect(shapes, *(view.low - spare), *(view.high + spare))
    parts = shapely.get_parts(shapely.get_parts(shapely.simplify(shapes, view.pixel.min() / 4)))
    parts = parts[~shapely.is_empty(parts)]
    points, lines, areas = (parts[shapely.get_dimensions(parts) == n] for n in range(3))
    return Features(
        [[shapely.get_coordinates(ring) for ring in shapely.get_rings(area)] for area in areas],
        [shapely.get_coordinates(line) for line in lines],
        shapely.get_coordinates(points),
    )
