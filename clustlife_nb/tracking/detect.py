"""Find the clusters at each tick, and give them ids that last."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from clustlife_nb.core.frames import ABSENT, Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.neighbours.estimator import label_with
from clustlife_nb.datamodel.arguments import Duration, checked_rules, positive, whole_number
from clustlife_nb.datamodel.checks import clustered, refuse_mixed_runs
from clustlife_nb.datamodel.checksums import CHECKSUM, RUN
from clustlife_nb.datamodel.holes import with_every_tick
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.datamodel.settings import rules_of
from clustlife_nb.datamodel.storage import Job, Parcels
from clustlife_nb.datamodel.time_axis import whole_ticks
from clustlife_nb.datamodel.unconfirmed import renumbered
from clustlife_nb.tracking.ids import with_ids
from clustlife_nb.tracking.neighbours import By, Where, neighbours_in, ready


def detect(
    ds: xr.Dataset,
    eps: float | None = None,
    *,
    by: By = None,
    where: Where = None,
    min_contact: Duration = 1,
    max_relative_speed: float | None = None,
    min_cluster: int = 3,
    min_shared: float = 0.8,
    min_samples: int | None = None,
    count_strays: bool = False,
    max_dist_centroid: float | None = None,
    estimator: Any = None,
    tile: float | None = None,
) -> xr.Dataset:
    """Cluster the positions at each tick with DBSCAN, and follow the clusters through time.

    With `eps` alone this is the paper's method, and its cost is linear in the positions. The
    next four keywords tell those who go together from those who merely pass, in any combination.

    Parameters
    ----------
    eps
        Neighbours are at most this far apart: metres for lon/lat, else the units of x and y.
    by
        Neighbours have the same value of this, such as a route, and it is not missing. It is the
        name of a kept column, a list of names, or a DataArray over trajectory, time or both.
    where
        This is true for both neighbours; the others are in no cluster. It is a name, such as
        "moving" after `motion`, or a boolean DataArray.
    min_contact
        Neighbours are within `eps`, and pass the other conditions, for at least this many ticks
        on end. With datetimes it may be a length of time, of which whole steps count.
    max_relative_speed
        The vector from one neighbour to the other changes at most this fast: per second, or per
        unit where times are numbers.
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
    ds = ready(ds, by, where)
    rules = checked_rules(min_cluster, min_shared, count_strays, max_dist_centroid, eps)
    ds.attrs = {
        name: value
        for name, value in ds.attrs.items()
        if name not in ("min_samples", "estimator") and not name.startswith("smooth")
    }
    if estimator is not None:
        lasting = None if min_contact == 1 else min_contact
        _check_estimator(estimator, eps, min_samples, tile, by, where, lasting, max_relative_speed)
        ds.attrs["estimator"] = " ".join(repr(estimator).split())

        def label(frames: Frames, first_tick: int) -> dict[str, Array]:
            return {"cluster": label_with(estimator, frames, rules.min_cluster)}

        # scikit-learn has threads of its own.
        return with_ids(ds, rules, label, Job("Clustering", threads=False))
    if rules.eps is None:
        hint = ds.attrs.get("suggested_eps")
        raise ValueError(
            "detect needs eps=, the distance within which trajectories are neighbours"
            + (f": try eps={hint:g}." if hint else ", or a scikit-learn estimator=.")
        )
    needed = whole_number("min_samples", min_cluster if min_samples is None else min_samples, 1)
    neighbours = neighbours_in(ds, rules.eps, min_contact, max_relative_speed)
    neighbours = replace(neighbours, min_samples=needed)
    job = Job("Clustering", neighbours.margin + 1, neighbours.margin, neighbours.variables)
    job = job._replace(lists_pairs=bool(neighbours.pair_rules))
    if tile is not None:
        neighbours = replace(neighbours, tile=positive("tile", tile))
        job = job._replace(parcels=Parcels(neighbours.tiles, neighbours.in_tiles))
    ds.attrs["min_samples"] = needed
    if (n_ticks := whole_ticks(ds, "min_contact", min_contact)) > 1:
        ds.attrs["min_contact"] = n_ticks
    if max_relative_speed is not None:
        ds.attrs["max_relative_speed"] = float(max_relative_speed)
    return with_ids(ds, rules, neighbours.labels, job)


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
    ds = renumbered(ds, with_every_tick(ds.drop_vars(["tick", RUN, CHECKSUM], errors="ignore")))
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


def _check_estimator(estimator: Any, *dbscan_settings: object) -> None:
    if any(setting is not None for setting in dbscan_settings):
        raise ValueError(
            "eps, min_samples, tile and the rules for neighbours are DBSCAN's. "
            "Give either them or estimator=."
        )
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
