"""The layers under a map."""

from typing import TYPE_CHECKING, TypeAlias

import holoviews as hv
import numpy as np
import xarray as xr

from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.charts import line
from clustlife_nb.viz.shapes.backdrop import Features, features_of, track_density
from clustlife_nb.viz.shapes.view import View

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

Backdrop: TypeAlias = "bool | GeoDataFrame"
# Sand, so that tracks are not taken for the grey positions. The last two digits are the opacity.
TRACK_COLOURS = [f"#B59B68{opacity:02X}" for opacity in range(0, 160, 5)]
_FEWEST_TICKS = 10  # Fewer make no tracks, only ghosts of the other ticks.
_FILL, _EDGE = "#EAF0F4", "#93A7B5"


def backdrop_layers(ds: xr.Dataset, view: View, backdrop: Backdrop = True) -> list[hv.Element]:
    """Draw the user's shapes, if there are any, and the tracks unless tiles show the ground."""
    if backdrop is False:
        return []
    if backdrop is not True and not hasattr(backdrop, "to_crs"):
        raise ValueError(
            f"backdrop must be True, False or a GeoDataFrame, but is {type(backdrop).__name__}. "
            "Read a file of shapes with geopandas.read_file."
        )
    layers = [] if backdrop is True else _features(features_of(backdrop, view), view)
    if view.projection == "tiles" or ds.sizes["time"] < _FEWEST_TICKS:
        return layers
    top = len(TRACK_COLOURS) - 1
    shades = np.ceil(top * track_density(ds, view)[::-1]).astype(np.uint8)
    image = hv.Image(shades, view.dims, ["tracks"], bounds=(*view.low, *view.high))
    smooth = {"interpolation": "bilinear"}
    return [*layers, theme.styled(image, None, smooth, cmap=TRACK_COLOURS, clim=(0, top))]


def _features(features: Features, view: View) -> list[hv.Element]:
    layers = []
    if features.areas:
        areas = [
            dict(zip(view.dims, outer.T, strict=True), holes=[holes])
            for outer, *holes in features.areas
        ]
        for_bokeh = {"fill_color": _FILL, "line_color": _EDGE, "line_width": 0.7}
        for_matplotlib = {"facecolor": _FILL, "edgecolor": _EDGE, "linewidth": 0.5}
        layers.append(theme.styled(hv.Polygons(areas, view.dims), for_bokeh, for_matplotlib))
    if features.lines:
        x, y = np.vstack([np.vstack([each, [np.nan] * 2]) for each in features.lines]).T
        layers.append(line(x, y, view.dims, _EDGE, 1))
    if len(features.points):
        points = hv.Points(features.points, view.dims)
        layers.append(theme.styled(points, {"size": 6}, {"s": 18}, marker="x", color=_EDGE))
    return layers
