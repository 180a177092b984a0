import numpy as np
import pytest
from scipy.spatial import KDTree

from clustlife_nb.core.neighbours.pairs import pairs_within


@pytest.mark.parametrize("n", [5, 32, 33, 400])
def test_the_pairs_of_few_points_and_of_many_are_those_of_a_tree(n):
    xyz = np.random.default_rng(n).integers(0, 9, (2 * n, 3)).astype(float)
    found = np.sort(pairs_within(xyz, np.array([0, n, n, 2 * n]), 3), axis=0).T.tolist()
    expected = [[a, b] for a, b in KDTree(xyz).query_pairs(3) if (a < n) == (b < n)]
    assert sorted(found) == sorted(expected)
