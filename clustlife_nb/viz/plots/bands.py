"""The old name of `viz.shapes.alluvial`."""

from clustlife_nb.viz.shapes.alluvial import *  # noqa: F403
