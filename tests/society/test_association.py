"""The indices of association, and the network."""

from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import clustlife_nb as cl
from clustlife_nb.society import association
from tests.wandering import in_layouts, wanderers


def oracle(ids):
    for a, b in combinations(range(len(ids)), 2):
        has_a, has_b = ids[a] > -2, ids[b] > -2
        x = np.sum((ids[a] == ids[b]) & (ids[a] >= 0))
        y_ab, y_one = np.sum(has_a & has_b) - x, np.sum(has_a ^ has_b)
        yield a, b, x, x + y_ab, x / (x + y_ab), x / (x + y_ab + y_one), x / (x + y_ab + y_one / 2)


@settings(max_examples=10)
@given(wanderers())
def test_the_indices_on_every_layout(x):
    for ds in (runs := [ds.clusters.detect(1, min_cluster=2) for ds in in_layouts(x)]):
        pairs = ds.clusters.association(all_pairs=True)
        assert pairs.to_numpy() == pytest.approx(np.array(list(oracle(runs[0]["cluster"].values))))
        assert ds.clusters.association().equals(pairs.query("together > 0").reset_index(drop=True))


@pytest.fixture
def visitors():
    rows = {"ann": [0, 0, 0, None], "bo": [0, 0, -1, None], "cy": [None, None, None, -1]}
    ds = cl.from_labels(pd.DataFrame(rows).T, min_cluster=2)
    return ds.assign_coords(age=("trajectory", [3, 5, 8]))


def test_how_long_each_was_tracked_does_not_weigh():
    rows = {"a": [0] * 6, "b": [0, *[None] * 5], "c": [*[None] * 5, -1], "d": [0, 0, *[-1] * 4]}
    clusters = cl.from_labels(pd.DataFrame(rows).T, min_cluster=2).clusters
    weights = {b: edge["weight"] for b, edge in clusters.network()["a"].items()}
    assert weights == {"b": 1, "d": 1 / 3}
    pairs = clusters.association(all_pairs=True).set_index(["a", "b"])
    assert pairs.loc[("b", "c"), ["share", "sri", "hwi"]].isna().all()


def test_more_pairs_than_fit_in_memory_are_refused(visitors, monkeypatch):
    monkeypatch.setattr(association, "most_rows", lambda bytes_each: 200 // bytes_each)
    with pytest.raises(ValueError, match="Leave out all_pairs"):
        visitors.clusters.association(all_pairs=True)
    assert len(visitors.clusters.association()) == 1
    with pytest.raises(ValueError, match="smaller eps"):  # An edge takes more room than a row.
        visitors.clusters.network()


def test_the_network_has_everyone_with_their_attributes(visitors):
    graph = visitors.clusters.network(weight="together")
    assert dict(graph.nodes(data=True)) == {"ann": {"age": 3}, "bo": {"age": 5}, "cy": {"age": 8}}
    assert list(graph.edges(data="weight")) == [("ann", "bo", 2)]
    with pytest.raises(ValueError, match="sri, hwi"):
        visitors.clusters.network("a")


def test_the_caribou_as_spatsoc_counts_them(real_data):
    fixes = pd.read_csv(real_data / "animals/caribou.csv", parse_dates=["datetime"])
    fixes["datetime"] = fixes["datetime"].dt.round("2h")
    ds = cl.resample(cl.read(fixes), "2h", max_gap="2h").clusters.detect(50, min_cluster=2)
    pair = ds.clusters.association().set_index(["a", "b"]).loc["B", "G"]
    assert pair[["together", "sri", "hwi"]].tolist() == pytest.approx([898, 0.623611, 0.625784])


def test_the_hub_of_a_star_is_between_the_others_and_brief_pairs_can_be_left_out():
    # The hub is with each of three for ten ticks, and they meet each other for one.
    table = np.full((4, 31), -1.0)
    table[0, :30] = table[1:, 30] = 0
    table[1 + np.arange(30) // 10, np.arange(30)] = 0
    table[3, :20] = np.nan
    clusters = cl.from_labels(pd.DataFrame(table), min_cluster=2).clusters
    between = nx.betweenness_centrality(clusters.network(), weight="distance")
    assert between == {0: 1, 1: 0, 2: 0, 3: 0}
    assert [clusters.network(min_present=n).degree[3] for n in (11, 12)] == [3, 0]
