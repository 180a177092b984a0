import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN

from clustlife_nb.core.geometry import EARTH_RADIUS, to_cartesian, to_chord
from clustlife_nb.core.neighbours.dbscan import dbscan


def label(points, eps, min_samples, geographic=False):
    points = np.array(points, dtype=float).reshape(len(points), -1)
    reach = float(to_chord(eps, geographic))
    return dbscan(to_cartesian(points, geographic), np.array([0, len(points)]), reach, min_samples)


def partition(labels):
    """Labels in order of first appearance, so that equal clusterings compare equal."""
    return np.where(labels < 0, -1, pd.factorize(labels)[0]).tolist()


def assert_like_scikit_learn(labels, core, fitted):
    assert np.flatnonzero(core).tolist() == fitted.core_sample_indices_.tolist()
    assert ((labels < 0) == (fitted.labels_ < 0)).all()
    assert partition(labels[core]) == partition(fitted.labels_[core])


@st.composite
def clouds(draw):
    """Points on a lattice, where ties and distances of exactly eps abound, or off it.

    Up to 63 are compared pair by pair, and more go onto a grid.
    """
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(1, 63) | st.integers(64, 300)), draw(st.integers(2, 3))
    points = random.uniform(-1, 1, shape) * draw(st.sampled_from([3, 12, 25, 60]))
    return points.round() if draw(st.booleans()) else points


@settings(max_examples=200)
@given(clouds(), st.sampled_from([1, 2, 3, 5]), st.integers(1, 7))
def test_core_points_and_noise_are_scikit_learns(points, eps, min_samples):
    labels, core = label(points, eps, min_samples)
    fitted = DBSCAN(eps, min_samples=min_samples, algorithm="kd_tree").fit(points)
    assert_like_scikit_learn(labels, core, fitted)
    for border in np.flatnonzero(~core & (labels >= 0)):
        distances = cdist(points[[border]], points[core], "sqeuclidean")[0]
        nearest = np.lexsort([*points[core].T[::-1], distances])[0]
        assert labels[border] == labels[core][nearest]


@pytest.mark.parametrize("place", [(0, 0), (180, 0), (116, 40), (-70, -55), (0, 90), (90, 0)])
def test_on_the_sphere(place):
    random = np.random.default_rng(0)
    xyz = to_cartesian(np.array([place], float), True) + random.uniform(-900, 900, (600, 3))
    x, y, z = xyz.T
    latlon = np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    labels, core = label(np.degrees(latlon[:, ::-1]), 70, 4, geographic=True)
    fitted = DBSCAN(70 / EARTH_RADIUS, min_samples=4, metric="haversine").fit(latlon)
    assert len(set(labels)) > 10
    assert_like_scikit_learn(labels, core, fitted)


def test_eps_is_along_the_great_circle_however_long():
    quarter = EARTH_RADIUS * np.pi / 2
    assert (label([(0, 0), (90, 0)], quarter + 1, 2, True)[0] >= 0).all()
    assert (label([(0, 0), (90, 0)], quarter - 1, 2, True)[0] < 0).all()
    assert (label([(0, 0), (180, 0)], 9 * quarter, 2, True)[0] >= 0).all()


@given(clouds(), st.randoms(use_true_random=False))
def test_the_order_of_rows_decides_nothing(points, random):
    order = np.random.default_rng(random.getrandbits(32)).permutation(len(points))
    assert partition(label(points[order], 3, 4)[0]) == partition(label(points, 3, 4)[0][order])


@pytest.mark.parametrize("n_far_off", [0, 100])
@pytest.mark.parametrize("side", [1, -1])
def test_a_border_point_between_two_clusters_goes_to_the_lower_coordinates(side, n_far_off):
    one = side * np.array([1, 1.5, 2, 2])
    labels, core = label([0, *one, *-one, *(10 * np.arange(1, n_far_off + 1))], 1, 4)
    assert not core[0]
    assert labels[1] != labels[5]
    assert labels[0] == labels[1 if side < 0 else 5]


@pytest.mark.parametrize("n", range(62, 67))
def test_around_the_most_points_that_fit_into_bits(n):
    for points in np.random.default_rng(0).uniform(0, 10, (10, n, 2)):
        assert_like_scikit_learn(*label(points, 1, 3), DBSCAN(1, min_samples=3).fit(points))


def test_points_in_opposite_corners_of_a_cell_are_no_neighbours_beyond_eps():
    corners = 10 * np.arange(100)[:, None] * np.array([1, 0, 0]) + 0.001
    just_beyond = 1.001 / np.sqrt(3)
    assert (label(np.vstack([corners, corners + just_beyond]), 1, 2)[0] < 0).all()


@pytest.mark.parametrize("n", [1, 100])
def test_ticks_do_not_mix(n):
    labels, _ = dbscan(np.zeros((7 * n, 3)), np.array([0, 2, 2, 5, 7]) * n, 1.0, 3 * n)
    assert partition(labels[::n]) == [-1, -1, 1, 1, 1, -1, -1]


def test_a_depot_is_one_cluster():
    points = np.random.default_rng(0).uniform(0, 35, (100_000, 2))
    assert set(partition(label(points, 50, 3)[0])) == {0}


def test_points_spread_far_too_widely_to_number_the_cells():
    points = np.random.default_rng(0).uniform(0, 12, (300, 3))
    points[:150] += 1e9
    points[0] = -1e15
    fitted = DBSCAN(1.5, min_samples=3, algorithm="kd_tree").fit(points)
    assert_like_scikit_learn(*label(points, 1.5, 3), fitted)


def test_a_block_too_spread_out_is_halved_and_a_single_tick_is_refused(monkeypatch):
    monkeypatch.setattr("clustlife_nb.core.neighbours.cells._MOST_KEYS", 8 * 30**3)
    monkeypatch.setattr("clustlife_nb.core.neighbours.dbscan._FEW", 0)
    xyz = np.repeat(np.random.default_rng(0).uniform(0, 1e6, (40, 3)), 2, axis=0)
    labels, _ = dbscan(xyz, np.arange(0, 81, 16), 1.0, 2)
    assert partition(labels) == np.repeat(range(40), 2).tolist()
    with pytest.raises(ValueError, match="tile="):
        dbscan(xyz, np.array([0, 80]), 1.0, 2)
