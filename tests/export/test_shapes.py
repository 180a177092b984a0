import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

import clustlife_nb as cl


def clustered(ticks, eps, axes=("x", "y"), ragged=False):
    """A Dataset from each tick's list of points."""
    rows = [
        (k, f"2021-03-20T12:0{t}Z", *point)
        for t, points in enumerate(ticks)
        for k, point in enumerate(points)
    ]
    fixes = cl.read(pd.DataFrame(rows, columns=["id", "time", *axes]), **{a: a for a in axes})
    return cl.resample(fixes, "1min", ragged=ragged).clusters.detect(eps)


def on_the_globe(ticks, eps=300_000):
    return clustered(ticks, eps, ("lon", "lat"))


@pytest.mark.parametrize("ragged", [False, True])
def test_outlines_are_hulls_that_predicates_can_compare(ragged):
    left, right = [(0, 0), (2, 0), (0, 2)], [(4, 0), (4, 2), (3, 1)]
    gone = [(x + 100, y) for x, y in right]
    whole, stayed, went = (
        clustered([left + right, left + gone], 3, ragged=ragged).clusters.outlines().geometry
    )
    assert whole.equals(shapely.box(0, 0, 4, 2))
    assert whole.relate(stayed) == "212F11FF2"
    assert whole.disjoint(went)


def test_degenerate_hulls_are_points_and_lines():
    ds = clustered([[(1, 1, 0), (1, 1, 1), (1, 1, 1)], [(0, 0, 0), (2, 2, 0), (1, 1, 0)]], 5, "xyz")
    shapes = ds.clusters.outlines()
    assert shapes.normalize().to_wkt().tolist() == ["POINT (1 1)", "LINESTRING (0 0, 2 2)"]
    assert shapes.crs is None


def test_paths_follow_the_centre():
    centres = [(0, 0), (3, 0), (3, 0), (3, 4)]
    ds = clustered([[(x - 1, y), (x, y), (x + 1, y), *[(99, 99)] * 3] for x, y in centres], 2)
    paths = ds.clusters.paths()
    assert paths.geometry.to_wkt().tolist() == ["LINESTRING (0 0, 3 0, 3 4)", "POINT (99 99)"]
    assert paths["duration"].tolist() == [240, 240]


def test_an_outline_is_cut_at_180():
    square = [(179.5, 1), (179.5, 2), (-179.5, 1), (-179.5, 2)]
    shape = on_the_globe([square]).clusters.outlines().geometry[0]
    assert shape.equals(shapely.box(179.5, 1, 180, 2) | shapely.box(-180, 1, -179.5, 2))


def test_a_path_is_cut_at_180():
    ds = on_the_globe([[(lon, 10)] * 3 for lon in (178, 179, -179, -178)])
    parts = ds.clusters.paths().explode().bounds.sort_values("minx")
    np.testing.assert_allclose(parts, [[-180, 10, -178, 10], [178, 10, 180, 10]])


def test_an_outline_round_the_pole_covers_it():
    ds = on_the_globe([[(0, 89), (120, 89.5), (-120, 89.5)]])
    assert ds.clusters.outlines().geometry[0].equals(shapely.box(-180, 89, 180, 90))


@pytest.mark.parametrize("name", ["outlines", "paths"])
def test_geopackage_round_trip(name, tmp_path):
    ticks = [[(lon, 1), (lon, 2), (lon + 1, 1), *[(5, 5)] * 3] for lon in (178.5, 179.5, 180.5)]
    shapes = getattr(on_the_globe(ticks).clusters, name)()
    shapes.to_file(tmp_path / "a.gpkg")
    back = gpd.read_file(tmp_path / "a.gpkg")
    assert back.crs == "EPSG:4326"
    assert back.geom_equals(shapes.geometry, align=False).all()
    for column in {"cluster", "time", "start"} & set(back):
        assert back[column].tolist() == shapes.reset_index()[column].tolist()


def test_shapes_need_positions():
    with pytest.raises(ValueError, match="needs positions"):
        cl.from_labels(pd.DataFrame([[0]] * 3)).clusters.outlines()


def test_rings_run_anticlockwise():
    outlines = cl.datasets.load("figure7a").clusters.detect(2.5).clusters.outlines()
    assert outlines.exterior.is_ccw.all()
