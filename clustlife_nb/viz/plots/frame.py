"""The old name of `viz.shapes.map`."""

from clustlife_nb.viz.shapes.map import *  # noqa: F403
