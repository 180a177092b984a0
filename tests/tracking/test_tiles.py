import dask
import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import KMeans

from clustlife_nb.core.neighbours import search, tiles
from clustlife_nb.datamodel.schema import make_dataset
from tests.making import on_a_line


def dataset(points, axes):
    """From an array of (axis, trajectory, tick)."""
    return make_dataset(*map(range, points.shape[1:]), dict(zip(axes, points, strict=True)))


def assert_tiles_decide_nothing(ds, eps, tile, chunk=None, **settings):
    whole = ds.clusters.detect(eps, **settings)
    pieces = ds.chunk(time=chunk) if chunk else ds
    xr.testing.assert_identical(pieces.clusters.detect(eps, tile=tile, **settings), whole)
    return whole["cluster"].values


seeds = st.integers(0, 2**32).map(np.random.default_rng)
chunks = st.sampled_from([None, None, 1, 2])


@settings(max_examples=60)
@given(seeds, st.sampled_from(["xy", "xyz"]), st.floats(1e-9, 20), st.integers(1, 7), chunks)
def test_a_lattice_full_of_ties_and_points_on_borders(random, axes, tile, min_samples, chunk):
    side = random.choice([20, 30, 40]) if len(axes) == 2 else random.choice([10, 14])
    points = random.integers(-side // 2, side // 2, (len(axes), 300, 3)) / 2
    points[:, random.random((300, 3)) < 0.1] = np.nan
    assert_tiles_decide_nothing(dataset(points, axes), 1, tile, chunk, min_samples=min_samples)


@settings(max_examples=40)
@given(seeds, st.sampled_from([(180, 0), (0, 90), (116, 40), (0, 0)]), st.floats(1, 900), chunks)
def test_the_sphere_with_its_antimeridian_and_pole(random, centre, tile, chunk):
    lon, lat = random.uniform(-0.005, 0.005, (2, 400, 3)) + np.array(centre)[:, None, None]
    if centre[1] == 90:
        lon, lat = (
            random.uniform(-180, 180, lon.shape),
            90 - 0.006 * random.random(lat.shape) ** 0.5,
        )
    ds = dataset(np.array([(lon + 180) % 360 - 180, lat]), ["lon", "lat"])
    assert assert_tiles_decide_nothing(ds, 55, tile, chunk, min_samples=4).max() > 10


@pytest.mark.parametrize("chunk", [None, 1])
def test_a_chain_across_a_thousand_tiles_is_one_cluster_until_a_link_goes(chunk):
    x = np.repeat(np.arange(5000.0)[:, None], 2, axis=1)
    x[1002, 1] = np.nan
    ids = assert_tiles_decide_nothing(on_a_line(*x), 1, 5, chunk, min_shared=0.7)
    assert set(ids[:, 0]) == {0}
    assert ids[:, 1].tolist() == [1] * 1002 + [-2] + [0] * 3997


def test_a_border_point_goes_to_a_core_point_whose_neighbours_are_two_eps_outside_its_tile():
    # Tiles meet at 2.5. The border point is 2.49, and 3.4 is a core point only thanks to 4.39.
    x = [0.6, 0.6, 0.6, 1.5, 2.49, 3.4, 4.39, 4.39]
    ids = assert_tiles_decide_nothing(on_a_line(*np.c_[x]), 1, 5, min_samples=4)
    assert ids[:, 0].tolist() == [0] * 4 + [1] * 4


@pytest.mark.parametrize("chunk", [None, 1])
def test_ticks_with_nobody(chunk):
    assert_tiles_decide_nothing(on_a_line(*[[None, 0, None]] * 3), 1, 5, chunk)


def test_tiny_tiles_make_few_copies():
    xyz = np.random.default_rng(0).uniform(0, 50, (2000, 3))
    [share] = tiles.split(xyz, np.array([0, 2000]), reach=1, side=1e-12)
    assert np.bincount(share.rows).max() <= 8
    assert sorted(share.rows[share.owned]) == list(range(2000))


def test_with_dask_one_tick_is_shared_among_tasks(monkeypatch):
    seen = []

    def spy(share, *settings):
        seen.append(share.owned.sum())
        return tiles.find_links(share, *settings)

    monkeypatch.setattr(search, "find_links", spy)
    with dask.config.set(scheduler="synchronous"):
        on_a_line(*np.c_[:1000]).chunk().clusters.detect(1, tile=10)
    assert sum(seen) == 1000
    assert max(seen) < 300


@pytest.mark.parametrize("tile", [0, -1, np.nan, "big"])
def test_a_tile_needs_a_side(tile):
    with pytest.raises(ValueError, match="tile must be a number above 0"):
        on_a_line([0]).clusters.detect(1, tile=tile)


def test_tiles_are_for_dbscan_alone():
    with pytest.raises(ValueError, match="tile and the rules for neighbours apply only to DBSCAN"):
        on_a_line([0]).clusters.detect(estimator=KMeans(), tile=5)
