"""The geometry of the map and of the alluvial diagram."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import clustlife_nb as cl
from clustlife_nb.core.geometry import distance
from clustlife_nb.datamodel.schema import make_dataset
from clustlife_nb.viz.shapes.alluvial import alluvial_shapes
from clustlife_nb.viz.shapes.backdrop import track_density
from clustlife_nb.viz.shapes.herds import find_herds
from clustlife_nb.viz.shapes.map import map_frame
from clustlife_nb.viz.shapes.view import view_of, whole_view
from tests.making import from_flows, labels, on_a_line


def edges(shape, time):
    """A band's or ribbon's lower and upper edge at a time."""
    half = len(shape.xs) // 2
    x = shape.xs[:half]
    return np.interp(time, x, shape.ys[:half]), np.interp(time, x, shape.ys[half:][::-1])


@settings(max_examples=40)
@given(labels())
def test_bands_are_as_thick_as_their_clusters_and_ribbons_join_them(table):
    ds = cl.from_labels(table)
    shapes, sizes = alluvial_shapes(ds), ds.clusters.snapshots()
    assert (shapes is None) == sizes.empty
    if sizes.empty:
        return
    bands = {band.cluster: band for band in shapes.bands.itertuples()}
    for time, at_once in sizes.groupby("time"):
        spans = np.array([edges(bands[id], time) for id in at_once["cluster"]])
        assert np.diff(spans).ravel() == pytest.approx(at_once["n_members"])
        assert (np.diff(spans[spans[:, 0].argsort()].ravel()) > 0).all()
        assert shapes.ylim[0] < spans.min() < spans.max() < shapes.ylim[1]

    flows = ds.clusters.flows().query("source >= 0 and target >= 0 and source != target")
    assert len(shapes.ribbons) == len(flows)
    for ribbon, flow in zip(shapes.ribbons.itertuples(), flows.itertuples(), strict=True):
        for id, time in (flow.source, flow.time - 1), (flow.target, flow.time):
            (low, high), (bottom, top) = edges(ribbon, time), edges(bands[id], time)
            assert high - low == pytest.approx(flow.n_members)
            assert bottom - 1e-9 <= low < high <= top + 1e-9


def test_ribbons_do_not_cross_where_they_need_not():
    # Three splits and a merge, with their ids shuffled.
    flows = [(0, 5, 6), (0, 1, 6), (1, 4, 5), (1, 0, 5), (2, 3, 4), (2, 2, 7), (3, 2, 7)]
    ribbons = list(alluvial_shapes(from_flows(flows)).ribbons.itertuples())
    assert len(ribbons) == len(flows)
    for a, b in combinations(ribbons, 2):
        assert (edges(a, 0) < edges(b, 0)) == (edges(a, 1) < edges(b, 1))


def test_the_time_axis_is_true_when_ticks_are_uneven():
    ds = cl.from_labels(pd.DataFrame([[0, -1, -1, 0]] * 3, columns=[0, 1, 2, 50]))
    assert [xs.mean() for xs in alluvial_shapes(ds).bands["xs"]] == pytest.approx([0, 50])


def test_narrowing_keeps_the_largest_and_what_links_them_and_says_so():
    # Cluster 0 splits into 2 and 3, which merge into 4. Cluster 1 is a bystander.
    halves = [[0, 0, 0, 1, 0, 0, 0]] * 4 + [[0, 0, 0, 2, 0, 0, 0]] * 4
    ds = cl.from_labels(pd.DataFrame(halves + [[5, 5, 5, -1, -1, -1, -1]] * 3))
    shapes = alluvial_shapes(ds, 2)
    assert sorted(shapes.bands["cluster"]) == [0, 2, 3, 4]
    assert shapes.note == (
        "The 2 of 5 clusters with most members times ticks, and 2 between them: "
        "86% of all time in clusters."
    )
    assert len(alluvial_shapes(ds, 2, include=[1]).bands) == 5
    assert alluvial_shapes(ds, [1]).bands["cluster"].tolist() == [1]


def test_by_default_no_more_clusters_are_shown_at_once_than_can_be_read():
    ds = from_flows([(id, id, 3 + id) for id in range(30)])
    assert sorted(alluvial_shapes(ds).bands["max_members"]) == list(range(17, 33))


@pytest.mark.parametrize("tiles", [False, True])
@pytest.mark.parametrize("centre", [(10, 0), (180, 60), (-70, -45), (0, 89.99)])
def test_a_metre_is_as_tall_as_it_is_wide(centre, tiles):
    points = np.random.default_rng(0).uniform(-0.009, 0.009, (6, 2)) + centre
    points[:, 0] = (points[:, 0] * (1 if centre[1] < 89 else 20_000) + 180) % 360 - 180
    ds = make_dataset(range(6), [0], {"lon": points[:, :1], "lat": points[:, 1:]})
    view = view_of(ds, points, tiles=tiles)
    xy = view.project(points)
    assert view.holds(xy).all()
    pixels = np.hypot(*(np.diff(xy, axis=0) / view.pixel).T)
    metres = distance(points[1:], points[:-1], True)
    assert metres / pixels == pytest.approx((view.pixel * view.ground)[0], rel=0.01)


def test_one_far_position_does_not_shrink_the_map():
    ds = on_a_line(*([x] for x in range(200)), [1e6])
    view = whole_view(ds)
    assert view.high[0] < 300
    assert "1 off the map" in map_frame(ds, 0, view).note


def test_trails_reach_back_and_break_at_gaps():
    ds = on_a_line([0, 1, None, 3, 4, 5])
    (xs,) = map_frame(ds, 4, whole_view(ds), trail=3).trails["xs"]
    np.testing.assert_array_equal(xs, [1, np.nan, 3, 4, np.nan])


def test_a_herd_keeps_its_colour_and_lane_through_a_split_a_merge_and_a_pause():
    many = [[0, 0, 0, 0, -1, 0]] * 5
    few = [[0, 1, 0, 1, -1, 1]] * 4
    ds = cl.from_labels(pd.DataFrame(many + few, index=list("abcdefghi")))
    herds, shapes = find_herds(ds), alluvial_shapes(ds)
    main, other = (ds["cluster"].sel(trajectory=name).values for name in "af")
    assert len(set(main[main >= 0])) == 5
    assert set(herds.founders(main[main >= 0])) == {0}
    assert len(set(herds.colours(other[[1, 3, 5]]))) == 1
    assert herds.colours(other[1]) != herds.colours(0)
    assert shapes.bands.groupby("herd")[["y", "colour"]].nunique().max().max() == 1
    assert (len(shapes.seams), len(shapes.pauses)) == (3, 3)
    assert "f, g, h, i" in set(shapes.labels["text"])


def test_the_map_keeps_a_herds_colour_through_a_split():
    ds = on_a_line(*[[0, 0]] * 5, *[[1, 9]] * 4).clusters.detect(1)
    before, after = (
        map_frame(ds, t, whole_view(ds), herds=find_herds(ds)).clusters for t in (0, 1)
    )
    assert after["cluster"].tolist() == [1, 2]
    assert (after["colour"] == before["colour"][0]).tolist() == [True, False]


@settings(max_examples=40)
@given(labels())
def test_a_herd_is_one_cluster_at_a_time_however_the_data_is_chunked(table):
    ds = cl.from_labels(table)
    herds, sizes = find_herds(ds), ds.clusters.snapshots()
    assert (
        not sizes.assign(herd=herds.founders(sizes["cluster"])).duplicated(["time", "herd"]).any()
    )
    if len(table.columns) > 2:
        assert find_herds(ds.chunk(time=2)).shade.tolist() == herds.shade.tolist()


def test_ids_17_apart_differ_in_colour_when_they_live_together():
    lasting = [[0] * 34] * 3
    blinks = [[1 if tick == 2 * k else -1 for tick in range(34)] for k in range(17)] * 3
    herds = find_herds(cl.from_labels(pd.DataFrame(lasting + blinks)))
    assert len(herds.ids) == 18
    assert herds.shade[0] not in herds.shade[1:]


def test_a_merge_is_marked_however_short_the_life_that_it_starts():
    halves = [[0] * 200 + [2] + [-1] * 200] * 4 + [[1] * 200 + [2] + [-1] * 199 + [3]] * 4
    assert "MERGE" in set(alluvial_shapes(cl.from_labels(pd.DataFrame(halves))).marks["relation"])


def test_the_backdrop_is_unbroken_along_a_track_and_empty_elsewhere():
    ds = on_a_line(range(40))
    view = whole_view(ds)
    density = track_density(ds, view)
    (row,) = np.flatnonzero(density.any(axis=1))
    columns = np.flatnonzero(density[row])
    assert (np.diff(columns) == 1).all()
    ends = view.low[0] + columns[[0, -1]] / density.shape[1] * (view.high - view.low)[0]
    assert ends == pytest.approx([0, 39], abs=0.2)
