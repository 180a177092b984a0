"""Outlines round groups of points."""

import numpy as np

from clustlife_nb.core.kernel import Array


def outlines(points: Array, offsets: Array, margin: float, corners: int = 48) -> Array:
    """Give each run of planar points a rounded convex outline, at least `margin` away.

    >>> outlines(np.array([[0.0, 0], [4, 0]]), np.array([0, 2]), 1)[0].max(axis=0).round(1)
    array([5., 1.])
    """
    angle = np.arange(corners) * 2 * np.pi / corners
    along = np.column_stack([np.cos(angle), np.sin(angle)])
    across = np.column_stack([-np.sin(angle), np.cos(angle)])
    # Each side is a line at right angles to one direction, and a corner is where two sides meet.
    support = np.maximum.reduceat(points @ along.T, offsets[:-1]) + margin
    slide = (np.roll(support, -1, axis=1) - support * np.cos(angle[1])) / np.sin(angle[1])
    return np.asarray(support[..., None] * along + slide[..., None] * across)
