"""Steps at risk, against the rules written out with sets."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage

import clustlife_nb as cl
from clustlife_nb.core.spanning import longest_links
from clustlife_nb.datamodel.schema import make_dataset
from tests import oracle
from tests.making import as_ticks, labels, on_a_line
from tests.wandering import in_layouts, wanderers


def plain_steps(ids, min_cluster):
    ticks = as_ticks(ids)
    for time, (before, after) in enumerate(pairwise(ticks)):
        later = oracle.clusters(after)
        for cluster, members in sorted(oracle.clusters(before).items()):
            seen = members & after.keys()
            if seen == members or len(seen) >= 2 * min_cluster:
                party = {m: later.get(after[m], {m}) & before.keys() for m in seen}
                parts = {frozenset(each & members) for each in party.values()}
                fuses = any(each - members for each in party.values())
                for m in sorted(seen):
                    own = party[m] & members
                    leaves = any(len(part) >= len(own) for part in parts - {frozenset(own)})
                    outcomes = cluster not in later, len(parts) > 1, fuses, leaves
                    yield [time, cluster, len(members), *outcomes, m]


@settings(max_examples=60)
@given(labels(), st.integers(1, 3))
def test_the_steps_and_outcomes_of_any_clustering(table, min_cluster):
    ds = cl.from_labels(table, min_cluster=min_cluster)
    columns = ["time", "cluster", "n_members", "ends", "divides", "fuses"]
    members, clusters = ds.clusters.at_risk("member"), ds.clusters.at_risk()
    found = members[[*columns, "leaves", "trajectory"]].to_numpy().tolist()
    assert found == list(plain_steps(ds["cluster"], min_cluster))
    pd.testing.assert_frame_equal(
        members[list(clusters)].drop_duplicates(ignore_index=True), clusters
    )


@settings(max_examples=10)
@given(wanderers())
def test_every_layout_gives_the_same_and_the_mover_of_fission_fusion(x):
    runs = [ds.clusters.detect(1, min_cluster=2).clusters for ds in in_layouts(x)]
    expected = runs[0].at_risk("member")
    assert expected["stamp"].tolist() == expected["time"].tolist()
    for run in runs[1:]:
        pd.testing.assert_frame_equal(run.at_risk("member"), expected)
    for row in runs[0].fission_fusion().query("kind == 'fission' and not censored").itertuples():
        step = expected[(expected["time"] == row.time - 1) & expected["cluster"].isin(row.clusters)]
        assert step.empty or tuple(step.query("moves_off")["trajectory"]) == (row.mover or ())


def test_the_features_are_those_at_the_start_of_the_step():
    xy = np.random.default_rng(0).normal(size=(2, 40, 4))
    times = pd.date_range("2024-01-01 22:59:50", periods=4, freq="10s")
    ds = make_dataset(range(40), times, {"x": xy[0], "y": xy[1]}, timezone="Europe/Paris")
    clusters = ds.clusters.detect(9).clusters
    table, shared = clusters.at_risk(), ["time", "n_members", "x", "y", "extent", "speed"]
    pd.testing.assert_frame_equal(table[shared], clusters.snapshots()[shared][:3])
    links = [linkage(xy[..., tick].T, "single")[-1, 2] for tick in range(3)]
    assert table["longest_link"].tolist() == pytest.approx(links)
    spread = np.sqrt((np.diff(xy) / 10).var(axis=1).sum(axis=0))
    assert table["spread"].tolist() == pytest.approx([np.nan, *spread[:2]], nan_ok=True)
    assert table["hour"].tolist() == [23, 0, 0]
    assert table["age"].isna().all()


def test_a_crowd_that_is_seen_to_scatter_ends_though_the_lost_might_have_stayed():
    x = np.column_stack([np.zeros(10), [*range(0, 80, 10), np.nan, np.nan]])
    clusters = on_a_line(*x).clusters.detect(1).clusters
    assert clusters.relate()["censored"].all()
    assert clusters.at_risk()[["ends", "divides"]].to_numpy().tolist() == [[True, True]]


def test_smoothing_hides_its_edges_and_lost_fixes_but_not_the_partings_that_it_bridged():
    ds = on_a_line([0] * 10, [0, 0, 0, 50, 0, 0, None, 0, 0, 0]).clusters.detect(1, min_cluster=2)
    assert ds.clusters.smooth(1).clusters.at_risk()["time"].tolist() == [1, 2, 3, 4, 7]


def test_the_value_of_by_an_empty_table_and_a_bad_argument():
    ds = on_a_line([0, 0], [0, 0], [9, 9]).assign_coords(age=("trajectory", ["old"] * 3))
    full, empty = (ds.clusters.detect(1, by="age", min_cluster=n).clusters for n in (2, 3))
    for per in "cluster", "member":
        assert set(full.at_risk(per)["kept_age"]) == {"old"}
        pd.testing.assert_series_equal(empty.at_risk(per).dtypes, full.at_risk(per).dtypes)
    with pytest.raises(ValueError, match='"member"'):
        full.at_risk("animal")


@settings(max_examples=10)
@given(wanderers())
def test_the_steps_of_trajectories_in_every_layout(x):
    runs = [ds.clusters.detect(1, min_cluster=2) for ds in in_layouts(x)]
    steps, ids = runs[0].clusters.at_risk("trajectory"), runs[0]["cluster"].values.T
    tick, who = np.nonzero((ids[:-1] >= -1) & (ids[1:] >= -1))
    assert steps["time"].tolist() == tick.tolist()
    assert steps["in_cluster"].tolist() == (ids[tick, who] >= 0).tolist()
    seen = runs[0].clusters.stays().query("came_from == -1 and not left_censored")
    joins = steps[steps["joins"]]
    assert sorted(zip(joins["trajectory"], joins["time"] + 1, strict=True)) == sorted(
        zip(seen["trajectory"], seen["start"], strict=True)
    )
    for run in runs[1:]:
        pd.testing.assert_frame_equal(run.clusters.at_risk("trajectory"), steps)


def test_where_leaves_out_a_step_by_its_start_and_a_returning_signal_is_no_joining():
    ds = on_a_line([0, 0, 0, 0, 0], [1, None, 1, 1, 1], [9, 9, 9, 1, 1])
    ds["wanted"] = ds["x"].notnull() & ((ds["trajectory"] > 0) | (ds["time"] != 3))
    steps = ds.clusters.detect(2, min_cluster=2, where="wanted").clusters.at_risk("trajectory")
    assert steps.groupby("trajectory")["time"].agg(list).tolist() == [
        [0, 1, 2],
        [2, 3],
        [0, 1, 2, 3],
    ]
    assert steps.loc[steps["joins"], ["trajectory", "time"]].to_numpy().tolist() == [[2, 2]]


def test_time_to_fix_is_the_worst_at_either_end_of_the_step():
    ds = on_a_line([0, 0, 0, 0], [1, 1, 1, 1])
    ds["time_to_fix"] = (("trajectory", "time"), [[0, 0, 0, 0.0], [0, 0, 1, 0]])
    clusters = ds.clusters.detect(2, min_cluster=2).clusters
    assert clusters.at_risk()["time_to_fix"].tolist() == [0, 1, 1]
    assert clusters.at_risk("trajectory")["time_to_fix"].tolist() == [0, 0, 0, 1, 0, 1]


@pytest.mark.parametrize(
    ("lon", "lat", "date", "hours_of_day"),
    [(0, 0, "2024-03-20", range(7, 19)), (-120, 0, "2024-03-20", [*range(3), *range(15, 24)]),
     (15, 78, "2024-06-21", range(24)), (15, 78, "2024-12-21", [])],
)  # fmt: skip
def test_daylight_follows_the_sun(lon, lat, date, hours_of_day):
    positions = {"lon": np.full((2, 25), lon + 0.0), "lat": np.full((2, 25), lat + 0.0)}
    times = pd.date_range(date, periods=25, freq="h")
    ds = make_dataset(range(2), times, positions, timezone="+00:00")
    steps = ds.clusters.detect(1, min_cluster=2).clusters.at_risk()
    assert steps.loc[steps["daylight"] == "day", "hour"].tolist() == list(hours_of_day)


@pytest.mark.parametrize("geographic", [False, True])
def test_the_place_in_the_group(geographic):
    # Three go east in a line, 10 m apart. Then the last one turns north instead.
    east = np.array([[0, 5, 5], [10, 15, 20], [20, 25, 30.0]])
    north = np.array([[0, 0, 5], [0, 0, 0], [0, 0, 0.0]])
    degree = np.radians(6_371_008.8)
    positions = {"lon": 30 + 2 * east / degree, "lat": 60 + north / degree}
    ds = make_dataset(range(3), range(3), positions if geographic else {"x": east, "y": north})
    clusters = ds.clusters.detect(20).clusters
    snapshots, members = clusters.snapshots(), clusters.at_risk("member").query("time == 1")
    turned = np.degrees(np.arctan2(2, 1))
    assert snapshots["heading"].tolist() == pytest.approx([np.nan, 90, turned], 1e-4, nan_ok=True)
    assert snapshots["polarisation"][1:].tolist() == pytest.approx([1, 5**0.5 / 3], 1e-4)
    assert members["ahead"].tolist() == pytest.approx([-10, 0, 10], abs=1e-3)
    assert members["off_centre"].tolist() == pytest.approx([10, 0, 10], abs=1e-3)
    assert clusters.memberships().query("time == 1")["ahead"].tolist() == members["ahead"].tolist()


@pytest.mark.parametrize("n_clumps", [1, 7, 1500])
def test_the_longest_link_of_a_crowd(n_clumps):
    random = np.random.default_rng(n_clumps)
    xyz = random.uniform(0, 300, (n_clumps, 3))[np.arange(3000) % n_clumps]
    xyz += random.normal(size=xyz.shape).round(1)
    expected = linkage(xyz, "single")[-1, 2]
    assert longest_links(xyz, np.array([0, 3000])) == pytest.approx([expected])


def test_one_with_no_value_of_by_is_not_counted_as_alone():
    ds = on_a_line([0] * 3, [1] * 3, [1] * 3).assign_coords(route=("trajectory", [7, 7, np.nan]))
    steps = ds.clusters.detect(2, min_cluster=2, by="route").clusters.at_risk("trajectory")
    assert steps["trajectory"].tolist() == [0, 1, 0, 1]
    assert steps["in_cluster"].all()
