import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import clustlife_nb as cl
from clustlife_nb.datamodel.schema import make_dataset
from clustlife_nb.io.write import write_table
from clustlife_nb.tables.events import lifecycle
from tests import making
from tests.making import on_a_line


@pytest.fixture
def trio():
    """Three meet at tick 1, move 10 a tick, swap a member at tick 3 and scatter at tick 4."""
    return on_a_line(
        [-50, 0, 10, 20, 100],
        [-70, 1, 11, 21, 200],
        [-90, 2, 12, 22, 300],
        [-30, 3, 13, 77, 400],
        [999, 999, 999, 19, None],
    ).clusters.detect(1)


def test_snapshots(trio):
    expected = {
        "time": [1, 2, 3],
        "cluster": 0,
        "n_members": 4,
        "x": [1.5, 11.5, 20.5],
        "y": 0.0,
        "extent": 1.5,
        "speed": [np.nan, 10, 10],
        "heading": [np.nan, 90, 90],
        "polarisation": [np.nan, 1, 1],
    }
    pd.testing.assert_frame_equal(trio.clusters.snapshots(), pd.DataFrame(expected))


def test_snapshots_on_the_sphere_are_in_metres_and_seconds():
    lon = np.array([[179.999, 179.999], [180, 180], [-179.999, -179.999]])
    times = np.array([0, 10], "datetime64[s]")
    ds = make_dataset(range(3), times, {"lon": lon, "lat": lon * 0 + [0, 0.001]})
    last = ds.clusters.detect(150).clusters.snapshots().iloc[-1]
    found = abs(last["lon"]), last["lat"], last["extent"], last["speed"]
    assert found == pytest.approx((180, 0.001, 111.195, 11.1195), rel=1e-5)


def test_flows(trio):
    assert trio.clusters.flows().query("time >= 3").values.tolist() == [
        [3, -1, 0, 1],
        [3, 0, -1, 1],
        [3, 0, 0, 3],
        [4, 0, -2, 1],
        [4, 0, -1, 3],
    ]


@given(making.labels())
def test_flows_count_the_pairs_of_ids(labels):
    ds = cl.from_labels(labels)
    ids = ds["cluster"].values
    time = np.broadcast_to(ds["time"].values[1:], ids[:, 1:].shape)
    pairs = pd.DataFrame({"t": time.flat, "a": ids[:, :-1].flat, "b": ids[:, 1:].flat})
    expected = pairs.query("a >= 0 or b >= 0").value_counts().sort_index().reset_index()
    assert ds.clusters.flows().values.tolist() == expected.values.tolist()


def test_memberships(trio):
    members = trio.clusters.memberships().query("time == 3")
    assert members[["trajectory", "x"]].values.tolist() == [[0, 20], [1, 21], [2, 22], [4, 19]]


def test_lifetimes(trio):
    assert trio.clusters.lifetimes().to_dict("index") == {
        0: {
            "start": 1,
            "end": 3,
            "duration": 3,
            "birth": "GROUP",
            "death": "DISPERSE",
            "left_censored": False,
            "right_censored": False,
            "min_members": 4,
            "mean_members": 4,
            "max_members": 4,
            "n_trajectories": 5,
            "turnover": 0.25,
            "distance": 20,
            "x": pytest.approx(134 / 12),
            "y": 0,
            "story": "GROUP > DISPERSE",
        }
    }


def test_lifetimes_are_censored_at_the_edges_and_by_lost_signals():
    lives = on_a_line(*[[0, None, 0, 0]] * 3).clusters.detect(1).clusters.lifetimes()
    assert lives[["left_censored", "right_censored"]].values.all()
    assert lives["birth"].isna().tolist() == [True, False]
    assert lives["death"].isna().tolist() == [False, True]


def test_lifecycle(trio):
    story = trio.clusters.lifecycle(0)["relation"].tolist()
    assert story == ["START", "GROUP", "T_ENTER", "T_LEAVE", "DISPERSE", "END"]
    assert trio.sel(time=[1, 2]).clusters.lifecycle(0).empty
    with pytest.raises(ValueError, match="no cluster 7"):
        trio.clusters.lifecycle(7)


@pytest.mark.parametrize("name", ["relate", "snapshots", "flows", "memberships", "lifetimes"])
@pytest.mark.parametrize("tracks", [[[0, 0]], [[0], [9]], [[None, None]]])
def test_an_empty_table_has_the_usual_columns_and_types(trio, name, tracks):
    empty = on_a_line(*tracks).clusters.detect(1).clusters.motion(1)
    usual = getattr(trio.clusters.motion(1).clusters, name)()
    pd.testing.assert_frame_equal(getattr(empty.clusters, name)(), usual.iloc[:0])


def test_the_summary_keeps_censored_events_apart():
    ds = on_a_line(*[[0, 0]] * 3, [0, None], [0, 9], [0, 19]).clusters.detect(1)
    summary = ds.clusters.summary()
    assert summary.counts.loc["T_LEAVE"].tolist() == [2, 1]
    assert list(summary.counts.index) == list(cl.RELATIONS)
    assert "3 events, 1 of them censored" in str(summary)
    assert "eps = 1" in summary._repr_html_()


def test_one_clusters_rows_are_those_of_the_whole_tables():
    ds = cl.datasets.simulate(60, 40, seed=1, noise=12, dropout=0.03)
    ds = ds.clusters.detect(50).clusters.motion(20, min_stop=2)
    for id, rows in list(ds.clusters.relate().groupby("cluster"))[:25]:
        pd.testing.assert_frame_equal(lifecycle(ds, id), rows.reset_index(drop=True))


@pytest.mark.parametrize("zone", ["America/New_York", None])
def test_events_and_spans_have_local_times_where_the_zone_is_known(zone):
    ds = on_a_line([0] * 4, [0, 0, 0, 9], timezone=zone)
    ds = ds.assign_coords(time=pd.date_range("2024-01-01 14:00", periods=4, freq="1min", unit="ns"))
    clusters = ds.clusters.detect(1, min_cluster=2).clusters
    events = clusters.relate(), clusters.fission_fusion()
    spans = clusters.lifetimes(), clusters.stays(chained=True), clusters.convoys(2, "1min")
    spans += clusters.contacts(1), clusters.congestion(min_members=2, max_speed=1)
    for name, tables in ("time", events), ("start", spans):
        for table in tables:
            assert (f"local_{name}" in table) == bool(zone)
            assert not zone or set(table[name] - table[f"local_{name}"]) == {pd.Timedelta("5h")}


def test_a_file_marks_utc_as_such_and_leaves_local_times_bare(tmp_path):
    ds = on_a_line([0, 0], [0, 9], timezone="America/New_York")
    ds = ds.assign_coords(time=pd.date_range("2024-01-01 14:00", periods=2, freq="1min", unit="ns"))
    write_table(ds.clusters.detect(1, min_cluster=2).clusters.relate(), tmp_path / "events.csv")
    written = pd.read_csv(tmp_path / "events.csv").loc[0, ["time", "local_time"]]
    assert written.tolist() == ["2024-01-01 14:01:00Z", "2024-01-01 09:01:00"]
