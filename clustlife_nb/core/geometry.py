"""Distances and means on the plane and on the sphere. Points are rows; lon/lat are degrees.

A geographic point may have a third column, its height in metres, which moves it along the radius.
Its distances then take the same way as those on the ground, from the straight line in space to the
arc that this line would span. That adds a millimetre to 10 km, and a height of 0 changes nothing.
"""

import math

import numpy as np

from clustlife_nb.core.kernel import Array, kernel, read_only

EARTH_RADIUS = 6_371_008.8
_WHOLE_DEGREES = np.radians(np.arange(-180, 181))
_SIN, _COS = np.sin(_WHOLE_DEGREES), np.cos(_WHOLE_DEGREES)


@kernel
def _sin_cos(degrees: float) -> tuple[float, float]:
    """From the nearest whole degree, by Taylor's series: as exact as `math`, in half the time."""
    if not abs(degrees) <= 180:
        return math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
    whole = np.uint32(degrees + 180.5)
    rest = math.radians(degrees - (whole - 180.0))
    rest2 = rest * rest
    sin = rest * (1 - rest2 * (1 / 6 - rest2 * (1 / 120)))
    fall = rest2 * (1 / 2 - rest2 * (1 / 24 - rest2 * (1 / 720)))  # 1 - cos
    s, c = _SIN[whole], _COS[whole]
    return s + (c * sin - s * fall), c - (s * sin + c * fall)


@kernel
def _on_sphere(lonlat: Array) -> Array:
    xyz = np.empty((len(lonlat), 3))
    for row in range(len(lonlat)):
        sin_lon, cos_lon = _sin_cos(lonlat[row, 0])
        sin_lat, cos_lat = _sin_cos(lonlat[row, 1])
        radius = EARTH_RADIUS + (lonlat[row, 2] if lonlat.shape[1] > 2 else 0.0)
        from_axis = radius * cos_lat
        xyz[row, 0], xyz[row, 1] = from_axis * cos_lon, from_axis * sin_lon
        xyz[row, 2] = radius * sin_lat
    return xyz


def to_cartesian(points: Array, geographic: bool) -> Array:
    """Points as x, y, z: metres from the Earth's centre, or planar ones padded with zeros."""
    if geographic:
        return _on_sphere(read_only(np.ascontiguousarray(points, np.float64)))
    xyz = np.zeros((len(points), 3))
    for axis in range(points.shape[1]):
        xyz[:, axis] = points[:, axis]
    return xyz


def from_cartesian(xyz: Array, geographic: bool) -> Array:
    """Lon, lat and height of x, y, z. Planar points come back as they are.

    Either way there are three columns, of which data without a z has only the first two.
    """
    if not geographic:
        return xyz
    x, y, z = xyz.T
    from_axis_squared = x * x + y * y
    lon, lat = np.arctan2(y, x), np.arctan2(z, np.sqrt(from_axis_squared))
    height = np.sqrt(from_axis_squared + z * z) - EARTH_RADIUS
    return np.column_stack([np.degrees(lon), np.degrees(lat), height])


def to_chord(length: Array | float, geographic: bool) -> Array:
    """The straight line between Cartesian points that are `length` apart on the ground."""
    if not geographic:
        return np.asarray(length, dtype=float)
    half_angle = np.asarray(length) / (2 * EARTH_RADIUS)
    chord = 2 * EARTH_RADIUS * np.sin(np.minimum(half_angle, np.pi / 2))
    return np.where(half_angle < np.pi / 2, chord, length)


def from_chord(chord: Array, geographic: bool) -> Array:
    """How far apart on the ground the two ends of each straight line are."""
    if not geographic:
        return chord
    return np.asarray(2 * EARTH_RADIUS * np.arcsin(np.minimum(chord / (2 * EARTH_RADIUS), 1)))


def ground_length(vectors: Array, geographic: bool) -> Array:
    """How far apart on the ground the two ends of each Cartesian vector are."""
    return from_chord(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), geographic)


def distance(a: Array, b: Array, geographic: bool) -> Array:
    """Row by row: great-circle metres, or Euclidean distance.

    >>> distance(np.array([[179.9995, 0]]), np.array([[-179.9995, 0]]), True).round(1)
    array([111.2])
    """
    return ground_length(to_cartesian(a, geographic) - to_cartesian(b, geographic), geographic)


def to_local_plane(lonlat: Array, centre: Array) -> Array:
    """Metres east and north of `centre`, in the azimuthal equidistant projection.

    >>> to_local_plane(np.array([[10.001, 60.0]]), np.array([10.0, 60.0])).round(1)
    array([[55.6,  0. ]])
    """
    lon, lat = np.radians(centre[:2])
    up = np.array([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    east = np.array([-np.sin(lon), np.cos(lon), 0])
    xyz = to_cartesian(lonlat[:, :2], True)
    flat = xyz @ np.column_stack([east, np.cross(up, east)])
    angle = np.arctan2(np.hypot(flat[:, 0], flat[:, 1]), xyz @ up)
    return np.asarray(flat / np.sinc(angle / np.pi)[:, None])


def run_centres(xyz: Array, offsets: Array, geographic: bool) -> Array:
    """The centre of each run of rows. On the sphere, it is at the mean height of its points."""
    means = run_means(xyz, offsets)
    if geographic:  # The mean of points on a sphere lies below it.
        means *= (_mean_radii(xyz, offsets) / np.linalg.norm(means, axis=1))[:, None]
    return means


@kernel
def _mean_radii(xyz: Array, offsets: Array) -> Array:
    radii = np.empty(len(offsets) - 1)
    for run in range(len(radii)):
        total, known = 0.0, 0
        for row in range(offsets[run], offsets[run + 1]):
            x, y, z = xyz[row, 0], xyz[row, 1], xyz[row, 2]
            if not math.isnan(x):
                total, known = total + math.sqrt(x * x + y * y + z * z), known + 1
        radii[run] = total / known if known else math.nan
    return radii


@kernel
def run_means(xyz: Array, offsets: Array) -> Array:
    """The mean of each run of rows, leaving NaN rows out. NaN where none is left."""
    means = np.empty((len(offsets) - 1, 3))
    for run in range(len(offsets) - 1):
        x = y = z = 0.0
        known = 0
        for row in range(offsets[run], offsets[run + 1]):
            if not math.isnan(xyz[row, 0]):
                x, y, z = x + xyz[row, 0], y + xyz[row, 1], z + xyz[row, 2]
                known += 1
        n = known if known else math.nan
        means[run, 0], means[run, 1], means[run, 2] = x / n, y / n, z / n
    return means
