"""Clusters as shapes, for GeoPandas, shapely's predicates and GIS programs."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.core.keys import key_of
from clustlife_nb.datamodel.checks import positioned
from clustlife_nb.datamodel.schema import axes_of, is_geographic
from clustlife_nb.extras import require
from clustlife_nb.io.write import marked_as_utc
from clustlife_nb.lives.lifetimes import lifetimes
from clustlife_nb.tables.memberships import memberships
from clustlife_nb.tables.snapshots import snapshots

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from shapely import Geometry


def outlines(ds: xr.Dataset) -> GeoDataFrame:
    """Give the snapshots as a GeoDataFrame, each with the convex hull of its members.

    Members at one place give a Point, and members in a row a LineString. In degrees, a shape
    that crosses longitude 180 is cut there, and one round a pole covers the pole. Planar data
    has no CRS. The shapes are seen from above, and the centre's `z` is a column.

    Returns
    -------
    geopandas.GeoDataFrame
        The rows and columns of `snapshots`, and `geometry`, whose rings run anticlockwise.

    See Also
    --------
    paths : One line for each cluster's whole life.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7a")
    >>> shapes = ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.outlines()
    >>> shapes["n_members"].tolist(), shapes.geom_type[0]
    ([40, 32, 4, 4], 'Polygon')
    """
    shapely = require("shapely", "geo")
    ds = positioned(ds)
    table = snapshots(ds)
    across, up = axes_of(ds)[:2]
    members = memberships(ds).dropna(subset=across)
    listed, wanted = (
        key_of(ds.indexes["time"].searchsorted(rows["time"]), rows["cluster"].to_numpy())
        for rows in (table, members)
    )
    owner = listed.searchsorted(wanted)
    order = np.argsort(owner, kind="stable")
    owner, points = owner[order], members[[across, up]].to_numpy()[order]
    if is_geographic(ds):
        points[:, 0] -= 360 * np.round((points[:, 0] - table["lon"].to_numpy()[owner]) / 360)
    # A line through the members has the same hull as they have, and is far quicker to make.
    hulls = shapely.convex_hull(_lines(points, owner, len(table)))
    if is_geographic(ds):
        for row in _round_a_pole(points[:, 0], owner):
            hulls[row] = _polar_cap(points[owner == row, 1])
    return _with_shapes(ds, table, hulls)


def paths(ds: xr.Dataset) -> GeoDataFrame:
    """Give the lifetimes as a GeoDataFrame, each with the line that its centre took.

    A cluster whose centre never moved gives a Point. In degrees, a line that crosses longitude
    180 is cut there, and a height `z` is the line's third coordinate. `duration` is in seconds,
    since GIS formats have no type for it.

    Returns
    -------
    geopandas.GeoDataFrame
        The rows and columns of `lifetimes`, and `geometry`.

    See Also
    --------
    outlines : One shape for each cluster at each tick.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7a")
    >>> ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.paths().geom_type.tolist()[1:]
    ['Point', 'Point']
    """
    shapely = require("shapely", "geo")
    ds = positioned(ds)
    table = lifetimes(ds)
    if table["duration"].dtype.kind == "m":
        table["duration"] = table["duration"].dt.total_seconds()
    axes = list(axes_of(ds) if is_geographic(ds) else axes_of(ds)[:2])
    centres = snapshots(ds).dropna(subset=axes).sort_values(["cluster", "time"])
    owner = table.index.get_indexer(pd.Index(centres["cluster"]))
    points = centres[axes].to_numpy(copy=True)
    if is_geographic(ds):
        turns = (centres.groupby("cluster")["lon"].diff().fillna(0) / 360).round()
        points[:, 0] -= 360 * turns.groupby(owner).cumsum().to_numpy()
    is_new = np.ones(len(owner), bool)
    is_new[1:] = (owner[1:] != owner[:-1]) | (points[1:] != points[:-1]).any(axis=1)
    lines = _lines(points[is_new], owner[is_new], len(table))
    is_still = np.bincount(owner[is_new], minlength=len(table)) == 1
    lines[is_still] = shapely.get_point(lines[is_still], 0)
    return _with_shapes(ds, table, lines)


def _lines(points: Array, owner: Array, n_shapes: int) -> Array:
    """A line for each run of `owner`, or None for a shape without points."""
    shapes = np.full(n_shapes, None)
    if len(owner):
        times = np.where(np.bincount(owner)[owner] == 1, 2, 1)  # a line needs two points
        points, owner = np.repeat(points, times, axis=0), np.repeat(owner, times)
        require("shapely", "geo").linestrings(points, indices=owner, out=shapes)
    return shapes


def _round_a_pole(lon: Array, owner: Array) -> list[int]:
    """The shapes whose members do not fit in half the longitudes."""
    groups = pd.Series(lon).groupby(owner)
    span = groups.max() - groups.min()
    return list(span.index[span > 180])


def _polar_cap(lat: Array) -> Geometry:
    edge, pole = (lat.min(), 90) if lat.mean() > 0 else (lat.max(), -90)
    return require("shapely", "geo").box(-180, edge, 180, pole)


def _cut_at_180(shape: Geometry) -> Geometry:
    """A shape whose longitudes run past 180, as parts that lie within -180 to 180."""
    shapely = require("shapely", "geo")
    west, _, east, _ = shape.bounds
    parts = []
    for turn in range(int((west + 180) // 360), int((east + 180) // 360) + 1):
        moved = require("shapely.affinity", "geo").translate(shape, -360 * turn)
        parts += list(shapely.get_parts(moved.intersection(shapely.box(-180, -90, 180, 90))))
    dimension = shapely.get_dimensions(shape)
    whole = [p for p in parts if not p.is_empty and shapely.get_dimensions(p) == dimension]
    return shapely.union_all(whole)


def _with_shapes(ds: xr.Dataset, table: pd.DataFrame, shapes: Array) -> GeoDataFrame:
    geopandas = require("geopandas", "geo")
    if is_geographic(ds):
        west, _, east, _ = require("shapely", "geo").bounds(shapes).T
        for row in np.flatnonzero((west < -180) | (east > 180)):
            shapes[row] = _cut_at_180(shapes[row])
    crs = "EPSG:4326" if is_geographic(ds) else None
    shapes = require("shapely", "geo").orient_polygons(shapes)  # anticlockwise, for GeoJSON
    return geopandas.GeoDataFrame(marked_as_utc(table), geometry=shapes, crs=crs)
