"""Find the clusters at each tick, and give them ids that last."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import xarray as xr

from clustlife_nb.core.frames import ABSENT, Frames
from clustlife_nb.core.geometry import to_cartesian, to_chord
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.neighbours.dbscan import dbscan
from clustlife_nb.core.neighbours.estimator import label_with
from clustlife_nb.core.relations.identity import Rules, Seam, lasting_ids, renumber, stitch
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.dataset.arguments import checked_rules, positive, whole_number
from clustlife_nb.dataset.blocks import (
    CLUSTER_ATTRS,
    Block,
    block_tasks,
    map_blocks,
    without_clusters,
)
from clustlife_nb.dataset.checks import clustered, positioned, refuse_mixed_runs
from clustlife_nb.dataset.checksums import CHECKSUM, RUN, id_sums, with_checksums
from clustlife_nb.dataset.dask import chunks
from clustlife_nb.dataset.holes import with_every_tick
from clustlife_nb.dataset.schema import GRID, RAGGED, axes_of, is_geographic, is_ragged
from clustlife_nb.dataset.settings import rules_of
from clustlife_nb.dataset.time_axis import step_attribute, step_of
from clustlife_nb.tracking.tiling import in_tiles

Labeller = Callable[[Frames], Array]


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

    Returns a new Dataset with `cluster(trajectory, time)`: an id that lasts as long as the
    cluster does, -1 in no cluster, -2 no position. The cost is linear in the positions.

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
            ds, label = in_tiles(ds, reach, needed, positive("tile", tile))
        settings = {"min_samples": needed}
    ds.attrs = {
        name: value
        for name, value in ds.attrs.items()
        if name not in ("min_samples", "estimator") and not name.startswith("smooth")
    } | settings
    # scikit-learn has threads of its own.
    return with_ids(ds, rules, label, threads=estimator is None)


def track(
    ds: xr.Dataset,
    *,
    min_shared: float | None = None,
    count_strays: bool | None = None,
    max_dist_centroid: float | None = None,
) -> xr.Dataset:
    """Decide again which cluster is which, keeping the clusters at each tick.

    Use it to try another identity rule, or after selecting some trajectories or ticks; a
    cluster left with fewer than `min_cluster` members is dissolved. Settings that are not given
    stay as they were; `max_dist_centroid=math.inf` lifts that limit.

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
    return with_ids(ds, rules, lambda frames: frames.cluster)


def with_ids(ds: xr.Dataset, rules: Rules, label: Labeller, threads: bool = True) -> xr.Dataset:
    """Label each tick, decide identity within each block, and carry the ids across the seams."""
    width = None if is_ragged(ds) else ds.sizes["trajectory"]
    work = partial(_block_ids, label=label, rules=rules, width=width)
    if chunks.is_chunked(ds):
        ids = _chunked_ids(ds, work)
    else:
        parts, seams = zip(*map_blocks(work, ds, "Clustering", threads), strict=True)
        ids = np.concatenate(parts)
        start = 0
        for part, table in zip(parts, stitch(seams), strict=True):
            if start:  # The first block's ids are the run's.
                ids[start : start + len(part)] = renumber(part, table)
            start += len(part)
        ids = ids.T
    return as_tracked(ds.assign(cluster=(GRID if width else RAGGED, ids, CLUSTER_ATTRS)), rules)


def as_tracked(ds: xr.Dataset, rules: Rules) -> xr.Dataset:
    """Record the settings, and what the ids were decided for, so that a selection shows."""
    ticks = "time", np.arange(ds.sizes["time"]), {"long_name": "tick number when tracked"}
    ds = with_checksums(ds.assign_coords(tick=ticks), _id_sums(ds))
    record = asdict(rules) | {
        "count_strays": int(rules.count_strays),  # netCDF has no booleans.
        "step": step_attribute(step_of(ds)),
        "tracked_trajectories": ds.sizes["trajectory"],
    }
    ds.attrs = {name: value for name, value in (ds.attrs | record).items() if value is not None}
    return ds


def _id_sums(ds: xr.Dataset) -> Array:
    def of_grid(ids: Array) -> Array:
        return id_sums(ids.ravel(), np.arange(len(ids) + 1) * ids.shape[1])

    if is_ragged(ds):
        return id_sums(ds["cluster"].values, offsets_of(ds["n_positions"].values))
    sums = xr.apply_ufunc(
        of_grid,
        ds["cluster"].variable,
        input_core_dims=[["trajectory"]],
        dask="parallelized",
        output_dtypes=[np.uint32],
    )
    return np.asarray(sums)


def _block_ids(
    frames: Frames, block: Block, label: Labeller, rules: Rules, width: int | None
) -> tuple[Array, Seam]:
    """The block's own ids, tick after tick: `width` a tick, or without it one a position."""
    ids, seam = lasting_ids(replace(frames, cluster=label(frames)), rules)
    lead = block.start - block.first
    if width is None:
        return ids[frames.offsets[lead] :], seam
    return frames.to_grid(ids, width, ABSENT).T[lead:], seam


def _chunked_ids(ds: xr.Dataset, work: Callable[[Frames, Block], tuple[Array, Seam]]) -> Any:
    """The ids as a Dask array. Each block is clustered once, now, and its ids kept compressed.

    Ids change little from tick to tick, so they then take a small part of the positions' memory,
    and no table has to cluster again.
    """
    width = ds.sizes["trajectory"]

    def pack(frames: Frames, block: Block) -> tuple[bytes, int, Seam]:
        ids, seam = work(frames, block)
        return pa.compress(ids, "zstd", asbytes=True), ids.nbytes, seam

    def unpack(blocks: list[tuple[bytes, int, Seam]], tables: list[Array]) -> Array:
        own = (np.frombuffer(pa.decompress(ids, n, "zstd"), np.int32) for ids, n, _ in blocks)
        return np.concatenate(list(map(renumber, own, tables))).reshape(-1, width).T

    packed = block_tasks(pack, ds).persist("Clustering")
    seams = packed.map(lambda blocks: [seam for *_, seam in blocks]).compute("Joining chunks")
    tables = iter(stitch(chain.from_iterable(seams)))
    ids = packed.map(unpack, [list(islice(tables, len(blocks))) for blocks in seams], source=True)
    return chunks.as_grid(ids, width, chunks.chunk_ends(ds), np.int32)


def _dbscan_labels(frames: Frames, reach: float, min_samples: int) -> Array:
    xyz = to_cartesian(frames.points, frames.geographic)
    return dbscan(xyz, frames.offsets, reach, min_samples)[0]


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
