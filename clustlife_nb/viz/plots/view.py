"""Old names of `viz.shapes.view` and `viz.plots.map_axes`."""

from clustlife_nb.viz.plots.map_axes import on_map as on_map
from clustlife_nb.viz.shapes.view import *  # noqa: F403
