"""The network, and the picture of a test against chance."""

import holoviews as hv
import numpy as np
import pandas as pd
import pytest

import clustlife_nb as cl
from clustlife_nb.datasets.herd import FRIENDS, herd
from tests.making import on_a_line


@pytest.fixture(scope="module")
def clusters():
    return herd(25).clusters.detect(50, min_cluster=2).clusters


def nodes(plot):
    layers = [layer.dframe() for layer in plot if "trajectory" in layer.vdims]
    return pd.concat(layers).set_index("trajectory")


def results(index, **columns):
    usual = {"observed": 2.5, "matched": 2.0, "null_mean": 1.0, "lower": 0.5, "upper": 1.5}
    chances = dict.fromkeys(["p_greater", "p_less", "q_greater", "q_less"], 0.5)
    return pd.DataFrame(usual | chances | columns, index)


def test_friends_are_drawn_nearest(clusters):
    places = nodes(clusters.plot.network(by="sex"))
    for a, b in FRIENDS:
        assert np.hypot(*(places.drop(a) - places.loc[a]).to_numpy().T).min() == pytest.approx(
            np.hypot(*(places.loc[b] - places.loc[a]))
        )


@pytest.mark.parametrize("tracks", [[[0]], [[0], [9]], [[0], [1], [9]]])
def test_those_who_never_met_are_in_the_network(tracks):
    plot = on_a_line(*tracks).clusters.detect(1, min_cluster=2).clusters.plot.network()
    assert len(nodes(plot).dropna().drop_duplicates()) == len(tracks)


def test_a_large_network_says_what_it_leaves_out():
    plot = cl.datasets.load("city").clusters.detect(50).clusters.plot.network()
    assert len(nodes(plot)) == 100
    assert "100 of 228" in plot.opts.get(backend="bokeh").kwargs["title"]


def test_the_matrix_leaves_blank_a_pair_that_was_never_present_at_once():
    ds = on_a_line([0, 0], [0, None], [None, 9]).clusters.detect(1, min_cluster=2)
    cells = ds.clusters.plot.association().Image.I.data
    assert sorted(cells[~np.isnan(cells)]) == [0, 0, 1, 1]


def test_items_are_marked_by_their_adjusted_p(clusters):
    table = results(
        list("abcde"),
        p_greater=[0.01, 0.01, 1, 0.06, 1],
        p_less=[1, 1, 0.01, 1, 0.01],
        q_greater=[0.05, 0.06, 1, 1, 1],
        q_less=[1, 1, 0.01, 1, 0.06],
    )
    marked = {p.label: p["item"].tolist() for p in clusters.plot.null_test(table) if p.vdims[1:]}
    assert marked == {
        "observed: above chance": ["a"],
        "observed: above by p, not by q": ["b"],
        "observed: below by p, not by q": ["e"],
        "observed: not beyond chance": ["d"],
        "observed: below chance": ["c"],
    }


def test_of_many_items_those_with_the_smallest_p_are_shown(clusters):
    plot = clusters.plot.null_test(results(range(50), p_less=np.linspace(0.4, 0.01, 50)))
    assert sorted(int(item) for layer in list(plot)[2:] for item in layer["item"]) == list(
        range(20, 50)
    )


@pytest.mark.parametrize("backend", ["bokeh", "matplotlib"])
def test_both_render_with_any_names_and_units(clusters, backend, tmp_path):
    odd = herd(3).assign_coords(trajectory=[rf"$\no{i}$" for i in range(12)])
    odd = odd.assign_coords(kind=odd["trajectory"].variable).clusters.detect(50)
    lengths = {
        name: pd.Timedelta("5h") for name in ("observed", "matched", "null_mean", "lower", "upper")
    }
    plots = (
        odd.clusters.plot.network(by="kind"),
        clusters.plot.null_test(results([r"$\no$"], **lengths)),
    )
    for plot in plots:
        path = tmp_path / ("a.html" if backend == "bokeh" else "a.png")
        hv.save(plot, path, backend=backend)
        assert path.stat().st_size > 5000


def test_bad_arguments(clusters):
    with pytest.raises(ValueError, match="one of sex, friend"):
        clusters.plot.network(by="age")
    with pytest.raises(ValueError, match="null_test"):
        clusters.plot.null_test(clusters.association())


def uneven_study():
    """Four who are there throughout, in two loose pairs, and two who are together for a moment."""
    often, brief = [0, -1, -1, -1] * 25, [2] * 3 + [None] * 97
    labels = [often, often, [1] * 10 + [-1] * 90, [1] * 10 + [-1] * 90, brief, brief]
    return cl.from_labels(pd.DataFrame(labels, list("abcdef")), min_cluster=2).clusters


def test_an_edge_that_rests_on_little_time_is_faint_and_sets_no_scale_or_place():
    plot = uneven_study().plot.network()
    assert [layer.label for layer in plot.Curve] == [
        "rests on under 25 ticks",
        "share up to 0.125",
        "share up to 0.250",
    ]
    places = nodes(plot)
    apart = {pair: np.hypot(*(places.loc[pair[0]] - places.loc[pair[1]])) for pair in ("ab", "ef")}
    assert apart["ef"] > 2 * apart["ab"]
    assert sorted(plot.Labels.I["text"]) == list("abcdef")


def test_the_matrix_is_scaled_to_its_shares():
    clusters = uneven_study()
    image = clusters.plot.association(clusters.association().query("a < 'e'")).Image.I
    assert image.opts["clim"] == (0, 0.25)


def test_the_pairs_that_beat_chance_can_be_drawn(clusters):
    passed = clusters.null_test("share", n=19).nlargest(3, "observed")
    (tips,) = (layer for layer in clusters.plot.network(passed) if "together" in layer.vdims)
    assert set(zip(tips["a"], tips["b"], strict=True)) == set(passed.index)
    assert set(clusters.plot.association(passed).Rectangles.I["one"]) == set(
        np.ravel([*passed.index])
    )
