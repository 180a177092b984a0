"""Find the clusters at each tick, and give them ids that last."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from clustlife_nb.core.frames import ABSENT, Frames
from clustlife_nb.core.geometry import to_cartesian, to_chord
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.neighbours.dbscan import dbscan
from clustlife_nb.core.neighbours.estimator import label_with
from clustlife_nb.core.neighbours.tiles import Tiles, find_links, join, split
from clustlife_nb.dataset.arguments import checked_rules, positive, whole_number
from clustlife_nb.dataset.blocks import (
    without_clusters,
)
from clustlife_nb.dataset.checks import clustered, positioned, refuse_mixed_runs
from clustlife_nb.dataset.checksums import CHECKSUM, RUN
from clustlife_nb.dataset.holes import with_every_tick
from clustlife_nb.dataset.schema import axes_of, is_geographic
from clustlife_nb.dataset.settings import rules_of
from clustlife_nb.dataset.storage import Job, Shares
from clustlife_nb.tracking.ids import Labeller, with_ids


def detect(
    ds: xr.Dataset,
    eps: float | None = None,
    *,
    min_cluster: int = 3,
    min_shared: float = 0.8,
    min_samples: int | None = None,
    count_strays: bool = False,
    max_dist_centroid: float | None = None,
    estimator: Any = None,
    tile: float | None = None,
) -> xr.Dataset:
    """Cluster the positions at each tick with DBSCAN, and follow the clusters through time.

    The cost is linear in the positions.

    Parameters
    ----------
    eps
        Neighbours are at most this far apart: metres for lon/lat, else the units of x and y.
    min_cluster
        The fewest members of a cluster, and of a flow that counts as large.
    min_shared
        The share of each of two clusters that they must have in common to be the same one.
    min_samples
        The neighbours that a core point needs, itself included. Default: `min_cluster`.
    count_strays
        Whether trajectories that come and go on their own count against identity.
    max_dist_centroid
        Clusters whose centres are farther apart than this are never the same one.
    estimator
        A scikit-learn clusterer to use in place of DBSCAN and `eps`. It is given metres.
    tile
        Cluster each tick in tiles of this side, in the units of `eps`, and join the clusters
        across their borders. The result is the same; Dask can then share out a single tick.

    Returns
    -------
    xarray.Dataset
        With `cluster(trajectory, time)`: an id that lasts as long as the cluster does, -1 in no
        cluster, -2 no position.

    See Also
    --------
    suggest_eps : A value of `eps` to start from.
    smooth : Removes brief changes.
    relate : The events.

    References
    ----------
    Portugal, Alencar and Cowan (2019). *Spatial-Temporal Cluster Relations: A Foundation for
    Trajectory Cluster Lifetime Analysis.* arXiv:1911.02105.

    Ester, Kriegel, Sander and Xu (1996). A density-based algorithm for discovering clusters in
    large spatial databases with noise. *KDD-96*.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7a")
    >>> ds = ds.clusters.detect(ds.attrs["suggested_eps"])
    >>> ds["cluster"].isel(time=1).to_series().value_counts().to_dict()
    {0: 32, 1: 4, 2: 4}
    """
    ds = with_every_tick(without_clusters(positioned(ds)))
    rules = checked_rules(min_cluster, min_shared, count_strays, max_dist_centroid, eps)
    settings: dict[str, Any]
    label: Labeller
    job = Job("Clustering", threads=estimator is None)  # scikit-learn has threads of its own.
    if estimator is not None:
        _check_estimator(estimator, eps, min_samples, tile)
        label = partial(label_with, estimator, min_cluster=rules.min_cluster)
        settings = {"estimator": " ".join(repr(estimator).split())}
    elif rules.eps is None:
        hint = ds.attrs.get("suggested_eps")
        raise ValueError(
            "detect needs eps=, the distance within which trajectories are neighbours"
            + (f": try eps={hint:g}." if hint else ", or a scikit-learn estimator=.")
        )
    else:
        _refuse_degrees_as_metres(ds, rules.eps)
        needed = whole_number("min_samples", min_cluster if min_samples is None else min_samples, 1)
        reach = float(to_chord(rules.eps, is_geographic(ds)))
        label = partial(_dbscan_labels, reach=reach, min_samples=needed)
        if tile is not None:
            deal = partial(_tiles, reach=reach, side=positive("tile", tile))
            work = partial(find_links, reach=reach, min_samples=needed)
            job = job._replace(shares=Shares(deal, work))
            label = _joined_labels
        settings = {"min_samples": needed}
    ds.attrs = {
        name: value
        for name, value in ds.attrs.items()
        if name not in ("min_samples", "estimator") and not name.startswith("smooth")
    } | settings
    return with_ids(ds, rules, label, job)


def track(
    ds: xr.Dataset,
    *,
    min_shared: float | None = None,
    count_strays: bool | None = None,
    max_dist_centroid: float | None = None,
) -> xr.Dataset:
    """Decide again which cluster is which, keeping the clusters at each tick.

    Use it to try another identity rule, or after selecting some trajectories or ticks. A cluster
    that is left with fewer than `min_cluster` members is dissolved.

    Parameters
    ----------
    min_shared, count_strays, max_dist_centroid
        As in `detect`. Those that are not given stay as they were, and
        `max_dist_centroid=math.inf` lifts that limit.

    Returns
    -------
    xarray.Dataset
        With new ids in `cluster`.

    See Also
    --------
    detect : Find the clusters themselves again.

    References
    ----------
    Portugal, Alencar and Cowan (2019). *Spatial-Temporal Cluster Relations: A Foundation for
    Trajectory Cluster Lifetime Analysis.* arXiv:1911.02105. Section IV.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7a")
    >>> ds = ds.clusters.detect(ds.attrs["suggested_eps"])
    >>> "SPLIT" in set(ds.clusters.track(min_shared=0.9).clusters.relate()["relation"])
    True
    """
    ds = clustered(ds)
    refuse_mixed_runs(ds)
    ds = with_every_tick(ds.drop_vars(["tick", RUN, CHECKSUM], errors="ignore"))
    old = rules_of(ds)
    rules = checked_rules(
        old.min_cluster,
        old.min_shared if min_shared is None else min_shared,
        old.count_strays if count_strays is None else count_strays,
        old.max_dist_centroid if max_dist_centroid is None else max_dist_centroid,
        old.eps,
    )
    if rules.max_dist_centroid is not None and not axes_of(ds):
        raise ValueError("max_dist_centroid needs positions, and this Dataset has none. Omit it.")
    if ds["cluster"].dtype.kind == "f":  # As ds.where() leaves it.
        ds = ds.assign(cluster=ds["cluster"].fillna(ABSENT).astype(np.int32))
    return with_ids(ds, rules)


def _dbscan_labels(frames: Frames, reach: float, min_samples: int) -> Array:
    xyz = to_cartesian(frames.points, frames.geographic)
    return dbscan(xyz, frames.offsets, reach, min_samples)[0]


def _tiles(frames: Frames, n_shares: int, reach: float, side: float) -> list[Tiles]:
    return split(
        to_cartesian(frames.points, frames.geographic), frames.offsets, reach, side, n_shares
    )


def _joined_labels(frames: Frames, *links: Array) -> Array:
    return join(len(frames.points), *links)


def _check_estimator(estimator: Any, *dbscan_settings: float | None) -> None:
    if any(setting is not None for setting in dbscan_settings):
        raise ValueError("eps, min_samples and tile are DBSCAN's. Give either them or estimator=.")
    if isinstance(estimator, type) or not hasattr(estimator, "fit_predict"):
        raise ValueError(
            "estimator must be a scikit-learn clusterer, such as KMeans(n_clusters=4), "
            f"but is {estimator!r}."
        )
    for name, value in estimator.get_params().items():
        if isinstance(value, str) and value.startswith(("haversine", "precomputed")):
            raise ValueError(
                f"The estimator is given positions in metres, so {name}={value!r} does not apply. "
                "Leave it out, with its lengths in metres; or for DBSCAN, give eps= in metres."
            )


def _refuse_degrees_as_metres(ds: xr.Dataset, eps: float) -> None:
    diagonal = ds.attrs.get("maybe_degrees_diagonal", 0)
    if 0 < diagonal < eps:
        raise ValueError(
            f"eps={eps:g} is more than the whole data is across ({diagonal:.3g}), and its x and y "
            "look like degrees. If they are, read them with lon='x', lat='y'; "
            "if they are planar, say so with x='x', y='y'."
        )
