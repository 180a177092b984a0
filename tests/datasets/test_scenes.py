from collections import Counter
from importlib import resources

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import clustlife_nb as cl
from clustlife_nb.datasets.scenes import SCENES, write_scenes

FIGURES = {
    "figure7a": {"C_LEAVE": 2, "START": 2, "DETACH": 2},
    "figure7b": {"SPLIT": 1, "END": 1, "START": 3, "DETACH": 3},
    "figure8a": {"C_LEAVE": 1, "START": 1, "DETACH": 1, "T_ENTER": 3},
    "figure8b": {"SPLIT": 1, "END": 1, "START": 2, "DETACH": 2, "T_ENTER": 3},
    "figure8c": {"T_LEAVE": 1, "START": 1, "GROUP": 1},
}


def relations_in(name):
    ds = cl.datasets.load(name)
    ds = ds.clusters.detect(ds.suggested_eps, min_cluster=ds.suggested_min_cluster)
    return Counter(ds.clusters.relate()["relation"])


@pytest.mark.parametrize("name", FIGURES)
def test_figures_give_the_papers_events(name):
    assert relations_in(name) == FIGURES[name]


@pytest.mark.parametrize("relation", cl.RELATIONS)
def test_each_relation_happens_once_in_its_scene(relation):
    assert relations_in(relation.lower())[relation] == 1


def test_stored_files_are_what_the_command_writes(tmp_path):
    write_scenes(tmp_path)
    folder = resources.files("clustlife_nb.data")
    stored = {file.name: file.read_text() for file in folder.iterdir() if file.name[-4:] == ".csv"}
    assert stored == {file.name: file.read_text() for file in tmp_path.iterdir()}


@pytest.mark.parametrize("name", SCENES)
def test_a_loaded_scene_is_its_transition(name):
    xr.testing.assert_equal(cl.datasets.load(name), cl.datasets.transition(SCENES[name].flows))


def test_a_stored_file_can_be_read_as_fixes():
    with resources.as_file(resources.files("clustlife_nb.data") / "split.csv") as path:
        ds = cl.resample(cl.read(path, x="x", y="y"))
    np.testing.assert_allclose(ds["x"], cl.datasets.load("split")["x"])


def test_an_unknown_name_gets_the_choices():
    with pytest.raises(ValueError, match=r"no scene called 'figure9'.*figure7a.*ny_harbor"):
        cl.datasets.load("figure9")


group = st.sampled_from(["A", "B", "C", None])


@given(
    st.lists(st.tuples(group, group, st.integers(1, 60)), min_size=1, max_size=6),
    st.integers(2, 10),
)
def test_detect_finds_the_groups_that_were_laid_out(flows, min_cluster):
    ds = cl.datasets.transition(flows)
    ids = ds.clusters.detect(ds.suggested_eps, min_cluster=min_cluster)["cluster"].values
    for tick in (0, 1):
        names = np.array([flow[tick] or "free" for flow in flows for _ in range(flow[2])])
        large = [name for name in "ABC" if (names == name).sum() >= min_cluster]
        expected = {tuple(np.flatnonzero(names == name)) for name in large}
        found = {tuple(np.flatnonzero(ids[:, tick] == i)) for i in set(ids[:, tick]) - {-1}}
        assert found == expected


def test_flows_given_in_a_tangle_keep_their_order_from_top_to_bottom():
    ds = cl.datasets.transition([("A", "P", 5), ("B", "Q", 5), ("C", "P", 5), ("A", "R", 5)])
    heights = ds["y"].values.reshape(4, 5, 2).mean(axis=1)
    assert heights[:, 0].argsort().tolist() == heights[:, 1].argsort().tolist()


@pytest.mark.parametrize("flow", [("A", "B"), ("A", "B", -1), ("A", "B", 2.5), "AB3"])
def test_a_bad_flow_is_refused(flow):
    with pytest.raises(ValueError, match="A flow is"):
        cl.datasets.transition([flow])


def test_empty_flows_are_skipped_but_not_all_of_them():
    assert cl.datasets.transition([("A", "B", 0), ("A", "A", 3)]).sizes["trajectory"] == 3
    with pytest.raises(ValueError, match="no trajectories"):
        cl.datasets.transition([("A", "B", 0)])
