from itertools import permutations

import holoviews as hv
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import clustlife_nb as cl
from clustlife_nb.viz.plots.storyline import storyline
from clustlife_nb.viz.shapes.storyline import storyline_shapes
from clustlife_nb.viz.shapes.storyline_layout import crossings, order_lines
from tests.making import labels, on_a_line


@pytest.fixture(scope="module")
def city():
    return cl.datasets.load("city").clusters.detect(50)


def shapes_of(ds, **look):
    return storyline_shapes(ds, np.arange(ds.sizes["trajectory"]), 700, **look)


def names(plot):
    return set(plot.Labels.I["text"])


def title(plot):
    return " ".join(plot.opts.get(backend="bokeh").kwargs["title"].split())


def pieces(plot):
    """A row for each piece of a line, as Bokeh has it."""
    tables = (
        pd.DataFrame(dict(layer.data_source.data)) for layer in hv.render(plot, "bokeh").renderers
    )
    return pd.concat(table for table in tables if "trajectory" in table)


@settings(max_examples=40)
@given(labels())
def test_lines_are_side_by_side_just_while_they_are_in_one_cluster(table):
    ds = cl.from_labels(table[:40], min_cluster=2)
    shapes = shapes_of(ds)
    lines = shapes.lines
    for tick, ids in enumerate(ds["cluster"].values.T):
        now = lines[(lines["first"] <= tick) & (tick <= lines["last"])].sort_values("line")
        y = np.array([np.interp(tick, *xy) for xy in zip(now["xs"], now["ys"], strict=True)])
        order = y.argsort()
        together = (np.diff(ids[order]) == 0) & (ids[order][1:] >= 0)
        np.testing.assert_allclose(np.diff(y[order])[together], 1, atol=1e-5)
        assert (np.diff(y[order])[~together] > 1.99).all()
        assert together.sum() == (ids >= 0).sum() - len(set(ids[ids >= 0]))
        np.testing.assert_array_equal(now["dotted"], ids == -2)
    for _, side in shapes.names.groupby("align"):
        pixels = np.sort(side["y"]) * shapes.height / np.ptp(shapes.ylim)
        assert (np.diff(pixels) > 10).all()


def fewest_crossings(groups):
    """By trying every order at every moment."""
    orders = np.array(list(permutations(range(groups.shape[1]))))
    ranks = orders.argsort(axis=1)
    above = (ranks[:, :, None] < ranks[:, None]).reshape(len(orders), -1).astype(int)
    between, cost = above @ (1 - above).T, np.zeros(len(orders))
    for group in groups:
        is_unbroken = (np.diff(group[orders]) != 0).sum(axis=1) == len(set(group)) - 1
        cost = np.where(is_unbroken, (cost[:, None] + between).min(axis=0), np.inf)
    return cost.min()


def test_crossings_are_within_a_tenth_of_the_fewest_possible():
    stories = np.random.default_rng(0).integers(0, 3, (12, 10, 6))
    found = sum(crossings(order_lines(groups)) for groups in stories)
    assert found <= 1.1 * sum(map(fewest_crossings, stories))


def test_a_line_that_need_not_bend_is_straight():
    ds = cl.from_labels(pd.DataFrame([[0, 0, 0]] * 4 + [[0, -1, 0]]))
    y = shapes_of(ds).moments.y
    assert (np.ptp(y, axis=0) > 0).tolist() == [False] * 4 + [True]


def test_too_many_changes_give_way_to_typical_ticks_and_a_note_says_so():
    ids = np.zeros((4, 900), int)
    ids[3, ::5] = ids[3, 600:] = -1
    ds = cl.from_labels(pd.DataFrame(ids))
    shapes = shapes_of(ds)
    assert shapes.moments.edges.tolist() == [0, 600, 900]
    assert "Each span of 15 ticks is drawn as its most typical tick" in shapes.note
    assert len(shapes_of(ds, every=1).moments.y) == 241


def test_a_line_tells_its_true_times_where_ticks_are_taken_as_one():
    ids = np.zeros((4, 100), int)
    ids[3, :23] = ids[3, 68:] = -1
    lines = shapes_of(cl.from_labels(pd.DataFrame(ids)), every=20).lines
    told = lines[lines["trajectory"] == "3"][["cluster", "from", "to"]].to_numpy().tolist()
    assert told == [["none", "0", "22"], ["0", "23", "67"], ["none", "68", "99"]]


def test_a_subset_of_a_crowd_is_chosen_by_name_cluster_or_company(city):
    assert names(storyline(city, ["lorry1", "fan01"])) == {"lorry1", "fan01"}
    assert "40 of 228 trajectories: the members of the largest cluster" in title(storyline(city))
    members = city.clusters.memberships().query("cluster == 2")
    assert names(storyline(city, cluster=2)) == set(members["trajectory"])
    assert {f"lorry{k}" for k in range(1, 9)} < names(storyline(city, highlight="lorry1"))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"trajectories": []}, "1 to 40 lines, not 0"),
        ({"trajectories": [f"fan{k:02}" for k in range(1, 42)]}, "not 41"),
        ({"trajectories": ["nobody"]}, "no trajectory 'nobody'"),
        ({"trajectories": ["fan01"], "cluster": 0}, "not both"),
        ({"cluster": 10**6}, "no cluster"),
        ({"colour": "sex"}, "keep='sex'"),
        ({"colour": {"nobody": 1}}, "no value for any"),
        ({"every": 0}, "whole number"),
    ],
)
def test_bad_choices_are_refused(city, keywords, message):
    with pytest.raises(ValueError, match=message):
        storyline(city, **keywords)


@pytest.mark.parametrize("backend", ["bokeh", "matplotlib"])
def test_colours_follow_an_attribute_even_as_it_changes(backend):
    ds = on_a_line(*np.zeros((3, 4))).clusters.detect(1)
    ds = ds.assign_coords(sex=("trajectory", ["f", "m", "f"]))
    ds["state"] = ("trajectory", "time"), [["a", "a", "$b$", "$b$"], ["a"] * 4, [""] * 4]
    for colour, legend, n_colours in [
        ("sex", ["f", "m"], [1, 1, 1]),
        ("state", ["$b$", "a", "unknown"], [2, 1, 1]),
        ({0: 1.5, 2: 3}, ["1.5", "3", "unknown"], [1, 1, 1]),
    ]:
        plot = storyline(ds, colour=colour)
        assert [key.label for key in plot.Curve] == legend
        colours = pieces(plot).set_index("trajectory")["colour"]
        assert colours.groupby(level=0).nunique().tolist() == n_colours
        assert colours.nunique() == len(legend)
        hv.render(plot, backend)


def test_many_numbers_are_coloured_by_range():
    ds = on_a_line(*np.zeros((11, 2))).clusters.detect(1)
    plot = storyline(ds, colour=pd.Series(range(0, 110, 10)))
    assert [key.label for key in plot.Curve][-2:] == ["60 to 80", "80 to 100"]


@pytest.mark.parametrize("backend", ["bokeh", "matplotlib"])
@pytest.mark.parametrize("x", [[[0]], [[0, 0], [9, 9]], [[0, None, 0]] * 3, [[0]] * 41])
def test_the_smallest_stories_can_be_drawn(x, backend):
    plot = storyline(on_a_line(*x).clusters.detect(1))
    assert len(names(plot)) == min(len(x), 40)
    hv.render(plot, backend)


def test_named_trajectories_are_shown_only_for_the_time_that_they_are_there():
    late = [np.nan] * 16 + [0] * 4
    plot = cl.from_labels(pd.DataFrame([late] * 3 + [[-1] * 20])).clusters.plot.storyline([0, 1])
    assert plot.opts["xlim"][0] > 14
