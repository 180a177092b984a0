import numpy as np

from clustlife_nb.core.geometry import EARTH_RADIUS, to_cartesian


def test_points_on_the_sphere_are_numpys_to_within_nanometres():
    random = np.random.default_rng(0)
    edges = [[180, 90], [-180, -90], [179.5, 89.5], [-0.5, 0.5], [359.9, 0], [np.nan, np.nan]]
    lonlat = np.vstack([random.uniform([-180, -90], [180, 90], (10_000, 2)), edges])
    lon, lat = np.radians(lonlat).T
    unit = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    np.testing.assert_allclose(to_cartesian(lonlat, True), EARTH_RADIUS * unit, rtol=0, atol=1e-8)
