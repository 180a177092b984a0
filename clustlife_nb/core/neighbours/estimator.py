"""Any scikit-learn clusterer in DBSCAN's place."""

from itertools import pairwise
from typing import Any

import numpy as np

from clustlife_nb.core.frames import NOISE, Frames
from clustlife_nb.core.geometry import from_cartesian, to_cartesian, to_local_plane
from clustlife_nb.core.kernel import Array

# Within this many metres of its centre a flat map stretches no distance by more than 0.1%.
_FLAT_ENOUGH = 500_000


def label_with(estimator: Any, frames: Frames, min_cluster: int) -> Array:
    """Fit a fresh copy of the estimator at each tick, to metres sorted by coordinates."""
    from sklearn.base import clone

    settings = estimator.get_params()
    seeds = {
        name: 0 for name in settings if name.endswith("random_state") and settings[name] is None
    }
    # scikit-learn refuses fewer points than these; such a tick has no cluster.
    sizes: tuple[str, ...] = ("n_clusters", "n_components", "min_samples", "min_cluster_size")
    if "nearest_neighbors" in [value for value in settings.values() if isinstance(value, str)]:
        sizes += ("n_neighbors",)
    needs = [value for name, value in settings.items() if name.endswith(sizes)]
    fewest = max(2, min_cluster, *(n for n in needs if isinstance(n, int | np.integer)))

    labels = np.full(len(frames.points), NOISE, np.int32)
    for first, last in pairwise(frames.offsets):
        if last - first >= fewest:
            rows = first + np.lexsort(frames.points[first:last].T[::-1])
            points = _in_metres(frames.points[rows]) if frames.geographic else frames.points[rows]
            labels[rows] = clone(estimator).set_params(**seeds).fit_predict(points)
    return np.maximum(labels, NOISE)  # HDBSCAN has more than one negative label.


def _in_metres(lonlat: Array) -> Array:
    xyz = to_cartesian(lonlat, True)
    centre = xyz.mean(axis=0, keepdims=True)
    if np.linalg.norm(xyz - centre, axis=1).max() > _FLAT_ENOUGH:
        return np.asarray(xyz - centre)
    flat, heights = to_local_plane(lonlat, from_cartesian(centre, True)[0]), lonlat[:, 2:]
    return np.hstack([flat, heights])
