"""The layers under a map."""

import holoviews as hv
import numpy as np

from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.charts import line
from clustlife_nb.viz.shapes.backdrop import Features, Ground
from clustlife_nb.viz.shapes.view import View

# Sand, so that tracks are not taken for the grey positions. The last two digits are the opacity.
TRACK_COLOURS = [f"#B59B68{opacity:02X}" for opacity in range(0, 160, 5)]
_FILL, _EDGE = "#EAF0F4", "#93A7B5"


def ground_layers(ground: Ground) -> list[hv.Element]:
    """Draw what lies under a map."""
    view = ground.view
    layers = _features(ground.features, view) if ground.features else []
    if ground.tracks is None:
        return layers
    top = len(TRACK_COLOURS) - 1
    shades = np.ceil(top * ground.tracks[::-1]).astype(np.uint8)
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
        for_matplotlib = {"color": _FILL, "facecolor": _FILL, "edgecolor": _EDGE, "linewidth": 0.5}
        layers.append(theme.styled(hv.Polygons(areas, view.dims), for_bokeh, for_matplotlib))
    if features.lines:
        x, y = np.vstack([np.vstack([each, [np.nan] * 2]) for each in features.lines]).T
        layers.append(line(x, y, view.dims, _EDGE, 1))
    if len(features.points):
        points = hv.Points(features.points, view.dims)
        layers.append(theme.styled(points, {"size": 6}, {"s": 18}, marker="x", color=_EDGE))
    return layers
