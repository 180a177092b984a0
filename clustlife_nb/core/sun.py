"""Whether the sun is up, by the almanacs' short formulas, which are good to 0.01 degrees."""

import numpy as np

from clustlife_nb.core.kernel import Array

_NOON_2000 = np.datetime64("2000-01-01T12:00")
# At sunrise the sun's centre is this far below the horizon: its radius, plus refraction.
_SUNRISE = np.radians(-0.833)


def is_sun_up(utc: Array, ticks: Array, lon: Array, lat: Array) -> Array:
    """Tell for each place whether the sun is above its horizon at the time `utc[ticks]`.

    In Oslo at midsummer, the sun rises at 01:54 UTC.

    >>> utc = np.array(["2024-06-21T01:50", "2024-06-21T01:58"], "datetime64[m]")
    >>> is_sun_up(utc, np.array([0, 1]), np.full(2, 10.75), np.full(2, 59.91)).tolist()
    [False, True]
    """
    sun_lon, sun_lat = (angle[ticks] for angle in _beneath_the_sun(utc))
    lon, lat = np.radians(lon), np.radians(lat)
    height = np.sin(lat) * np.sin(sun_lat) + np.cos(lat) * np.cos(sun_lat) * np.cos(lon - sun_lon)
    return np.asarray(height > np.sin(_SUNRISE))


def _beneath_the_sun(utc: Array) -> tuple[Array, Array]:
    """Find the longitude and latitude, in radians, at which the sun is straight overhead."""
    days = (utc - _NOON_2000) / np.timedelta64(1, "D")
    anomaly = np.radians(357.528 + 0.9856003 * days)
    mean_longitude = 280.460 + 0.9856474 * days
    on_ecliptic = np.radians(mean_longitude + 1.915 * np.sin(anomaly) + 0.020 * np.sin(2 * anomaly))
    tilt = np.radians(23.439 - 0.0000004 * days)
    right_ascension = np.arctan2(np.cos(tilt) * np.sin(on_ecliptic), np.cos(on_ecliptic))
    sidereal_time = np.radians(mean_longitude + 360 * days)
    return right_ascension - sidereal_time, np.arcsin(np.sin(tilt) * np.sin(on_ecliptic))
