import numpy as np
import pytest

from clustlife_nb.core.geometry import distance
from clustlife_nb.datamodel.schema import make_dataset
from tests.making import on_a_line


def test_near_is_measured_to_the_nearest_member():
    queue = [[x] * 5 for x in range(11)]
    ds = on_a_line(*queue, [15, 13, 13, 12, 13]).clusters.detect(1)
    near = ds.clusters.near(3)
    assert near["time"].tolist() == [1, 2, 3, 4]
    assert near["distance"].tolist() == [3, 3, 2, 3]
    assert near["closing_speed"].tolist() == [2, 0, 1, -1]
    assert near["trend"].tolist() == ["approaching", "steady", "approaching", "receding"]
    assert ds.clusters.near(3, min_speed=1)["trend"].tolist() == ["approaching", *["steady"] * 3]


def test_an_escort_is_steady_and_a_newcomer_unknown():
    ds = on_a_line(*[[0, 10.1]] * 3, [2.2, 12.3], [None, 8]).clusters.detect(1)
    near = ds.clusters.near(3).query("time == 1")
    assert near["trend"].cat.add_categories("?").fillna("?").tolist() == ["steady", "?"]


def test_near_equals_a_search_of_all_pairs_at_the_pole():
    random = np.random.default_rng(0)
    lon, lat = random.uniform(-180, 180, (40, 4)), random.uniform(89.999, 90, (40, 4))
    ds = make_dataset(range(40), range(4), {"lon": lon, "lat": lat}).clusters.detect(15)
    ids, points, expected = ds["cluster"].values, np.stack([lon, lat], axis=-1), []
    for tick in range(1, 4):
        for cluster in np.unique(ids[ids[:, tick] >= 0, tick]):
            inside = ids[:, tick] == cluster
            for other in np.flatnonzero(~inside):
                before, now = (
                    distance(points[inside, t], points[[other], t], True).min()
                    for t in (tick - 1, tick)
                )
                expected += [[tick, cluster, other, now, before - now]] * int(now <= 40)
    assert len(expected) > 20
    found = ds.clusters.near(40).query("time > 0").iloc[:, :5].to_numpy()
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_clusters_approaching_a_place():
    ds = on_a_line(*[[0, 20, 30, 30, 10]] * 3).clusters.detect(1)
    table = ds.clusters.approaching((100, 0))
    columns = ["time", "distance", "closing_speed", "time_to_go"]
    assert table[columns].to_numpy().tolist() == [[1, 80, 20, 4], [2, 70, 10, 7]]
    assert ds.clusters.approaching((100, 0), within=70)["time"].tolist() == [2]
    assert ds.clusters.approaching((100, 0), min_speed=10)["time"].tolist() == [1]


def test_a_queue_that_grows_towards_a_place_is_not_approaching():
    ds = on_a_line(*[[0, 0]] * 3, [9, 1]).clusters.detect(1)
    assert ds.clusters.approaching((100, 0)).empty


@pytest.mark.parametrize("place", [(1,), "Bridge", (0, np.nan), (39.9, 116.4)])
def test_a_bad_place(place):
    ds = on_a_line([0, 0]).rename(x="lon", y="lat").clusters.detect(1)
    with pytest.raises(ValueError, match="lon, lat"):
        ds.clusters.approaching(place)
