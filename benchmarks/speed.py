"""Warm detect + relate against loops of other DBSCANs, which only cluster.

    python benchmarks/speed.py [TDRIVE_DAY]

Without a file, the day is simulated. The second peer needs `pip install dbscan`.
"""

import argparse
from importlib.util import find_spec
from unittest.mock import patch

import numpy as np
import xarray as xr
from measure import peak_bytes, seconds
from sklearn.cluster import DBSCAN

import clustlife_nb as cl
from clustlife_nb.core import geometry
from clustlife_nb.core.geometry import EARTH_RADIUS, to_local_plane

EPS, MIN_CLUSTER = 50, 3


def on_the_globe(ds):
    """A simulated plane, laid on the equator."""
    degrees = {"lon": ds["x"], "lat": ds["y"]}
    degrees = {axis: np.degrees(metres / EARTH_RADIUS) for axis, metres in degrees.items()}
    return xr.Dataset(degrees).reset_coords(drop=True).drop_attrs()


def ticks_of(ds):
    """Each tick's lon and lat. Making them is not counted in the peers' time."""
    ticks = (np.column_stack(tick) for tick in zip(ds.lon.values.T, ds.lat.values.T, strict=True))
    return [tick for tick in (tick[~np.isnan(tick[:, 0])] for tick in ticks) if len(tick)]


def ours(ds):
    return lambda: ds.clusters.detect(EPS, min_cluster=MIN_CLUSTER).clusters.relate()


def scikit_learn(ds):
    ticks = [np.radians(tick[:, ::-1]) for tick in ticks_of(ds)]
    model = DBSCAN(EPS / EARTH_RADIUS, min_samples=MIN_CLUSTER, metric="haversine")
    return lambda: [model.fit_predict(tick) for tick in ticks]


def pypi_dbscan(ds):
    import dbscan

    centre = np.array([ds["lon"].median(), ds["lat"].median()])
    ticks = [to_local_plane(tick, centre) for tick in ticks_of(ds)]
    return lambda: [dbscan.DBSCAN(tick, eps=EPS, min_samples=MIN_CLUSTER) for tick in ticks]


def compare(title, ds, peers):
    n_events = len(ours(ds)())
    own = seconds(ours(ds))
    print(f"{title}: {int(ds['lon'].count()):,} positions, {n_events:,} events, {own:.3f} s")
    for peer, repeats in peers.items():
        other = seconds(peer(ds), repeats)
        print(f"  {peer.__name__}: {other:.2f} s, {other / own:.1f} times as long")


def plain_trigonometry(ds):
    """What the series in `geometry._sin_cos` saves, against NumPy's sine and cosine."""

    def on_sphere(lonlat):
        lon, lat = np.radians(lonlat).T
        from_axis = EARTH_RADIUS * np.cos(lat)
        return np.column_stack(
            [from_axis * np.cos(lon), from_axis * np.sin(lon), EARTH_RADIUS * np.sin(lat)]
        )

    with_series = seconds(ours(ds), 9)
    with patch.object(geometry, "_on_sphere", on_sphere):
        ratio = seconds(ours(ds), 9) / with_series
    print(f"  with NumPy's sine and cosine: {ratio:.2f} times as long")


def crowd(n_trajectories, side):
    x, y = np.random.default_rng(0).uniform(0, side, (2, 10, n_trajectories))
    grid = "trajectory", "time"
    axes = {"trajectory": range(n_trajectories), "time": range(10)}
    return ours(xr.Dataset({"x": (grid, x.T), "y": (grid, y.T)}, axes))


def depot():
    within_eps = EPS / 2**0.5
    packed, spread = seconds(crowd(100_000, within_eps)), seconds(crowd(100_000, 100_000))
    print(f"A depot of 100,000: {packed:.3f} s, {packed / spread:.2f} times as many spread out")
    small, large = (peak_bytes(crowd(n, within_eps)) for n in (100_000, 1_000_000))
    print(f"  ten times as many: {large / small:.1f} times the memory")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("day", nargs="?", help="a day of T-Drive fixes")
    if file := parser.parse_args().day:
        day = cl.resample(cl.read(file), "5min")
    else:
        day = on_the_globe(cl.datasets.simulate(10_000, 288))
    compare("A day", day, {scikit_learn: 1} | ({pypi_dbscan: 3} if find_spec("dbscan") else {}))
    plain_trigonometry(day)
    long = on_the_globe(cl.datasets.simulate(30, 100_000))
    compare("30 trajectories, 100,000 ticks", long, {scikit_learn: 1})
    depot()
