import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clustlife_nb as cl
from clustlife_nb.lives.lineage import family
from tests.making import labels, rules


def tracked(*bands, times=None):
    """Each band is (how many, their label at each tick)."""
    return cl.from_labels(pd.DataFrame([row for n, row in bands for _ in range(n)], columns=times))


@pytest.fixture
def trade():
    """At 1, cluster 1 sheds cluster 2. At 2 it takes a trio from cluster 0, and at 3 returns it."""
    times = pd.date_range("2024-01-01", periods=4, freq="min", tz="Europe/Paris")
    bands = (20, "aaaa"), (3, "aaba"), (20, "bbbb"), (3, "bccc")
    return tracked(*((n, list(row)) for n, row in bands), times=times)


def test_the_graph_has_relations_on_its_edges(trade):
    graph = trade.clusters.lineage()
    assert isinstance(graph, nx.DiGraph)
    relations = nx.get_edge_attributes(graph, "relation")
    assert relations == {(1, 2): "C_LEAVE", (0, 1): "C_OUT", (1, 0): "C_OUT"}
    assert graph.edges[0, 1]["arriving"] == "C_IN"
    assert graph.nodes[2]["birth"] == "DETACH"


def test_an_edge_lists_every_flow_along_it():
    ds = tracked((20, [0, 0, 0]), (3, [0, 1, 1]), (3, [0, 0, 1]), (9, [-1, 1, 1]))
    ds = ds.clusters.track(min_shared=0.5)
    assert ds.clusters.lineage().edges[0, 1]["relations"] == ("C_LEAVE", "C_OUT")


def test_kinship_minds_the_order_of_events(trade):
    assert trade.clusters.descendants(0) == [1]  # Cluster 2 had left by then.
    assert trade.clusters.descendants(1) == [0, 2]
    assert trade.clusters.ancestors(2) == [1]
    with pytest.raises(ValueError, match="no cluster 9"):
        trade.clusters.ancestors(9)


def test_kinship_spans_generations():
    ds = tracked((3, [0, 0, 0]), (3, [1, 0, 1]))
    assert ds.clusters.descendants(0) == [2, 3, 4]
    assert ds.clusters.ancestors(4) == [0, 1, 2]


@settings(max_examples=8)
@given(labels(), rules)
def test_links_are_the_large_flows_between_clusters(table, rules):
    ds = cl.from_labels(table, **rules)
    least = rules["min_cluster"]
    large = ds.clusters.flows().query(f"0 <= source != target >= 0 and n_members >= {least}")
    assert ds.clusters.links()[list(large)].to_numpy().tolist() == large.to_numpy().tolist()


def test_graphml_reads_back(trade, tmp_path):
    trade.clusters.to_graphml(tmp_path / "a.graphml")
    graph = nx.read_graphml(tmp_path / "a.graphml", node_type=int)
    assert set(graph.edges) == {(1, 2), (0, 1), (1, 0)}
    assert graph.edges[1, 2]["time"] == "2023-12-31T23:01:00Z"
    assert (graph.nodes[2]["duration"], graph.nodes[2]["right_censored"]) == (180, True)
    assert "death" not in graph.nodes[2]


def test_neo4j_tables(trade, tmp_path):
    trade.clusters.to_neo4j(tmp_path)
    nodes = pd.read_csv(tmp_path / "nodes.csv", dtype=str).set_index("cluster:ID")
    wanted = ["start:datetime", "left_censored:boolean", ":LABEL"]
    assert nodes.loc["2", wanted].tolist() == ["2023-12-31T23:01:00Z", "false", "Cluster"]
    edges = pd.read_csv(tmp_path / "edges.csv")
    assert edges.loc[0, [":START_ID", ":END_ID", ":TYPE"]].tolist() == [1, 2, "C_LEAVE"]


def test_a_failed_export_leaves_the_old_files(trade, tmp_path):
    (tmp_path / "nodes.csv").write_text("old")
    (tmp_path / "edges.csv").mkdir()
    with pytest.raises(ValueError, match="folder"):
        trade.clusters.to_neo4j(tmp_path)
    assert (tmp_path / "nodes.csv").read_text() == "old"


def test_the_same_sizes_at_another_pace_are_most_alike():
    histories = [[3, 5, 3, 0, 0], [3, 3, 5, 5, 3], [3, 3, 3, 0, 0], [3, 5, 5, 3, 0]]
    ds = tracked(
        *(
            (1, [k if i < n else -1 for n in sizes])
            for k, sizes in enumerate(histories)
            for i in range(5)
        )
    )
    assert list(ds.clusters.similar(0)["dtw"].items()) == [(3, 0), (1, 0), (2, 2)]
    assert len(ds.clusters.similar(0, n=1)) == 1


@pytest.mark.parametrize(
    ("span", "relation", "inverse"),
    [
        ((0, 0), "Before", "After"),
        ((0, 1), "Meets", "MetBy"),
        ((1, 2), "Overlaps", "OverlappedBy"),
        ((2, 3), "Starts", "StartedBy"),
        ((3, 3), "During", "Contains"),
        ((4, 4), "Finishes", "FinishedBy"),
        ((2, 4), "Equals", "Equals"),
    ],
)
def test_allens_relations_to_a_life_from_2_to_4(span, relation, inverse):
    spans = enumerate([span, (2, 4)])
    ds = tracked(*((3, [k if a <= t <= b else -1 for t in range(6)]) for k, (a, b) in spans))
    a, b = ds["cluster"].values[[0, -1]].max(axis=1)
    assert (ds.clusters.allen(a, b), ds.clusters.allen(b, a)) == (relation, inverse)


@settings(max_examples=8)
@given(st.integers(0, 1000))
def test_relatives_are_those_that_the_whole_runs_links_lead_to(seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        np.where(random.random((12, 30)) < 0.2, random.integers(-1, 4, (12, 30)), np.nan)
    )
    ds = cl.from_labels(table.ffill(axis=1).fillna(-1), min_cluster=2)
    links = ds.clusters.links()

    def reached(one, here, there, way, after=-np.inf):
        rows = links[(links[here] == one) & (way * links["time"] > after)]
        steps = zip(rows[there], way * rows["time"], strict=True)
        return set(rows[there]).union(*(reached(to, here, there, way, when) for to, when in steps))

    for one in random.choice(ds.clusters.lifetimes().index, 3).tolist():
        older, younger, among = family(ds, one)
        assert older == sorted(reached(one, "target", "source", -1) - {one})
        assert younger == sorted(reached(one, "source", "target", 1) - {one})
        inside = links[["source", "target"]].isin([*older, one, *younger]).all(axis=1)
        assert set(map(tuple, among.to_numpy())) <= set(map(tuple, links[inside].to_numpy()))
        assert {*among["source"], *among["target"], one} == {*older, one, *younger}


def test_similar_skips_no_history_that_is_nearer():
    dtw = pytest.importorskip("dtaidistance.dtw")
    clusters = cl.datasets.simulate(100, 100, noise=12).clusters.detect(50).clusters
    sizes = {
        k: np.array(rows, float) for k, rows in clusters.snapshots().groupby("cluster")["n_members"]
    }
    for one in 0, 5, 20:
        own = sizes[one]
        ranked = sorted(
            (dtw.distance_fast(own, other, use_pruning=False), abs(len(other) - len(own)), k)
            for k, other in sizes.items()
            if k != one
        )
        assert list(clusters.similar(one)["dtw"].items()) == [(k, d) for d, _, k in ranked[:5]]
