"""What holds for all the analyses."""

import pandas as pd
import pytest

import clustlife_nb as cl

QUESTIONS = {
    "survival": {},
    "fates": {},
    "stories": {},
    "congestion": {"min_members": 3, "max_speed": 1},
    "visits": {"radius": 200},
    "hotspots": {"radius": 200},
    "near": {"neighborhood_radius": 100},
    "approaching": {"place": (-0.75, 52.03)},
    "stays": {},
    "follow": {"trajectories": ["car001", "lorry1"]},
    "association": {},
    "links": {},
    "neighbour_distances": {},
}


def ask(ds, question):
    return getattr(ds.clusters, question)(**QUESTIONS[question])


def prepared(ds, eps=50):
    return ds.clusters.detect(eps).clusters.motion(20)


@pytest.fixture(scope="module")
def versions():
    fixes = cl.datasets.load("city").isel(time=slice(60)).to_dataframe().dropna().reset_index()
    fixes = cl.read(fixes.drop(columns="role"))
    grid = cl.resample(fixes, max_gap="1min")
    return {"grid": prepared(grid), "empty": prepared(grid, eps=1e-3)}


@pytest.mark.parametrize("question", QUESTIONS)
def test_without_clusters_a_table_keeps_its_columns(versions, question):
    expected = ask(versions["grid"], question)
    assert len(expected)
    pd.testing.assert_frame_equal(ask(versions["empty"], question)[:0], expected[:0])


def test_no_clusters_give_empty_groups_and_graphs(versions, tmp_path):
    clusters = versions["empty"].clusters
    assert clusters.survival(by="birth").index.names == ["birth", "duration"]
    assert len(clusters.lineage()) == 0
    clusters.to_graphml(tmp_path / "a.graphml")
    clusters.to_neo4j(tmp_path)
    assert pd.read_csv(tmp_path / "edges.csv").empty


@pytest.mark.parametrize("question", ["congestion", "near", "stays", "association"])
def test_bridged_lost_fixes_and_slices_are_understood(versions, question):
    table = ask(versions["grid"].clusters.smooth(2).isel(time=slice(20, 50)), question)
    assert len(table)
    assert (
        table.drop(columns=["closing_speed", "trend", "onset", "fate"], errors="ignore")
        .notna()
        .all(axis=None)
    )
