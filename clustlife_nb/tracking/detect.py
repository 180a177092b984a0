"""Find the clusters at each tick, and give them ids that last."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from clustlife_nb.core.frames import ABSENT
from clustlife_nb.datamodel.arguments import Duration
from clustlife_nb.datamodel.blocks import distant_beyond
from clustlife_nb.datamodel.checks import clustered, refuse_mixed_runs
from clustlife_nb.datamodel.checksums import CHECKSUM, RUN
from clustlife_nb.datamodel.holes import with_every_tick
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.datamodel.settings import (
    IDENTITY,
    Settings,
    settings_of,
    with_settings,
    without_smoothing,
)
from clustlife_nb.datamodel.unconfirmed import renumbered
from clustlife_nb.tracking.blocks import Stored
from clustlife_nb.tracking.ids import as_tracked
from clustlife_nb.tracking.neighbours import By, Where, ready, refuse_degrees_as_metres
from clustlife_nb.tracking.plan import plan_of


def detect(
    ds: xr.Dataset,
    eps: float | None = None,
    *,
    outer_eps: float | None = None,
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

    With `eps` alone this is the paper's method, and its cost is linear in the positions. With
    `outer_eps`, GPS error makes far fewer false fissions. The next four keywords tell those who
    go together from those who merely pass. All of these can be combined.

    Parameters
    ----------
    eps
        Neighbours are at most this far apart: metres for lon/lat, else the units of x and y.
    outer_eps
        A second, larger radius, such as twice `eps`. Two trajectories are then neighbours for as
        long as they stay within `outer_eps`, if they come within `eps` at least once in that time.
    by
        Neighbours must have the same value of this attribute, such as a route, and the value must
        not be missing. It is the name of a kept column, a list of names, or a DataArray over
        trajectory, time or both.
    where
        A condition that must be true for both neighbours. A trajectory for which it is false is in
        no cluster. It is a name, such as "moving" after `motion`, or a boolean DataArray. An array
        is stored in the Dataset, so that `sweep` and `null_test` can use it again.
    min_contact
        Neighbours must pass the other conditions for at least this many ticks in a row. With
        datetimes it may be a length of time, which is counted in whole steps.
    max_relative_speed
        The velocities of neighbours may differ by at most this much: per second, or per unit where
        times are numbers. It is measured from the tick before to the tick after, or on one side if
        a position is missing on the other. With neither side, the two are not neighbours.
    min_cluster
        The fewest members of a cluster, and of a flow that counts as large.
    min_shared
        The share of each of two clusters that they must have in common to be the same one.
    min_samples
        The neighbours that a core point needs, itself included. Default: `min_cluster`.
    count_strays
        Whether strays count towards the two clusters' sizes for `min_shared`. Strays are
        trajectories that come or go outside any large flow.
    max_dist_centroid
        Clusters whose centres are farther apart than this are never the same one.
    estimator
        A scikit-learn clusterer to use in place of DBSCAN and `eps`. It is given metres, never
        degrees. An unset `random_state` becomes 0, and a tick with too few positions for it has no
        clusters.
    tile
        Cluster each tick in tiles of this side, in the units of `eps`, and join the clusters
        across their borders. The result is the same; Dask can then divide a single tick's work.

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
    ds, names = ready(ds, by, where)
    settings = Settings(
        eps=eps,
        outer_eps=outer_eps,
        **names,
        min_contact=min_contact,
        max_relative_speed=max_relative_speed,
        min_cluster=min_cluster,
        min_samples=min_samples,
        tile=tile,
        min_shared=min_shared,
        count_strays=count_strays,
        max_dist_centroid=max_dist_centroid,
    )
    if estimator is not None:
        _check_estimator(estimator, settings)
        settings = replace(settings, estimator=" ".join(repr(estimator).split()))
    settings = settings.checked(ds)
    if not settings.can_detect:
        hint = ds.attrs.get("suggested_eps")
        raise ValueError(
            "detect needs eps=, the distance within which trajectories are neighbours"
            + (f": try eps={hint:g}." if hint else ", or a scikit-learn estimator=.")
        )
    refuse_degrees_as_metres(ds, settings.eps or 0)
    # Not every estimator can be made again from its text.
    plan = replace(plan_of(ds, settings), estimator=estimator)
    return as_tracked(with_settings(without_smoothing(plan.clustered(Stored(ds)).ds), settings))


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
    given: dict[str, Any] = {
        "min_shared": min_shared,
        "count_strays": count_strays,
        "max_dist_centroid": max_dist_centroid,
    }
    changes = {name: value for name, value in given.items() if value is not None}
    settings = replace(settings_of(ds), **changes).checked(ds)
    if settings.max_dist_centroid is not None and not axes_of(ds):
        raise ValueError("max_dist_centroid needs positions, and this Dataset has none. Omit it.")
    if ds["cluster"].dtype.kind == "f":  # As ds.where() leaves it.
        ds = ds.assign(cluster=ds["cluster"].fillna(ABSENT).astype(np.int32))
    found = plan_of(ds, settings).tracked(Stored(ds), distant_beyond(ds)).ds
    return as_tracked(with_settings(found, settings))


def _check_estimator(estimator: Any, settings: Settings) -> None:
    if settings.changed().keys() - {"min_cluster", *IDENTITY}:
        raise ValueError(
            "eps, outer_eps, min_samples, tile and the rules for neighbours apply only to "
            "DBSCAN. Give either them or estimator=."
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
                "Leave it out, and give the estimator's lengths in metres. For DBSCAN, simply "
                "give eps= in metres."
            )
