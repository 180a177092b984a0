"""The plots of the analyses: each shows what its table says."""

import holoviews as hv
import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import clustlife_nb as cl
from tests.making import on_a_line

JAM = {"min_members": 3, "max_speed": 1}
PLOTS = {
    "survival": lambda c: c.plot.survival(by="birth"),
    "congestion": lambda c: c.plot.congestion(c.congestion(**JAM)),
    "congestion_map": lambda c: c.plot.congestion_map(c.congestion(**JAM)),
    "hotspots": lambda c: c.plot.hotspots(c.hotspots(min_visits=1)),
    "hours": lambda c: c.plot.hours(c.hotspots(min_visits=1)),
    "follow": lambda c: c.plot.follow([0, 5]),
    "association": lambda c: c.plot.association(),
}


def meeting(dated=True, min_cluster=3):
    """Two trios that are one cluster at ticks 1 and 2."""
    ds = on_a_line(*[[-9, 0, 0, -9]] * 3, *[[9, 1, 1, 9]] * 3)
    if dated:
        times = pd.date_range("2024-01-01 08:00", periods=4, freq="h", unit="ns")
        ds = ds.assign_coords(time=times).assign_attrs(step="1h")
    return ds.clusters.detect(1, min_cluster=min_cluster).clusters.motion(2)


def points(plot, kind):
    return [
        element.array().tolist() for element in plot.traverse(specs=kind) if type(element) is kind
    ]


@pytest.mark.parametrize(
    "name", ["survival", "congestion", "congestion_map", "hotspots", "hours", "association"]
)
def test_nothing_to_show_is_said(name):
    (text,) = PLOTS[name](meeting(min_cluster=7).clusters)
    assert "no" in text.text.lower()


def test_the_survival_curve_steps_at_the_death():
    (curve,) = points(meeting(dated=False).clusters.plot.survival(), hv.Curve)
    assert curve == [[0, 1], [1, 1], [1, 1], [2, 1], [2, 0]]


def test_an_episode_is_as_tall_as_it_has_members_at_each_tick():
    clusters = on_a_line(*[[0] * 3] * 3, [9, 1, 1], [50, 50, 0]).clusters.detect(1).clusters
    (shape,) = clusters.plot.congestion(clusters.congestion(**JAM)).Polygons.I.data
    assert shape["episodes"][1:-1:2] / shape["episodes"].max() == pytest.approx([0.6, 0.8, 1])


def test_an_episode_is_no_taller_for_a_cluster_that_is_away_from_it():
    away = [0.5, 0.5, 1.2, 1.2, 9, 1.2, 1.2, 0.5, 0.5]  # It is fast at ticks 4 and 5.
    clusters = on_a_line(*[[0] * 9] * 4, *[away] * 3).clusters.detect(0.9).clusters
    jams = clusters.congestion(min_members=3, max_speed=1)
    (shape,) = clusters.plot.congestion(jams).Polygons.I.data
    heights = 7 * shape["episodes"][1:-1:2] / shape["episodes"].max()
    assert heights == pytest.approx([7, 7, 7, 7, 4, 4, 7, 7, 7])


def test_the_matrix_matches_its_labels_which_stay_text():
    names = ["$a$", "<b>b</b>", "c", "d"]
    ds = cl.from_labels(pd.DataFrame([[0, 0], [1, 1], [0, 0], [1, -1]], names), min_cluster=2)
    axes = hv.render(ds.clusters.plot.association(), backend="matplotlib").axes[0]
    across, up = (
        [label.get_text().replace("\\", "") for label in labels]
        for labels in (axes.get_xticklabels(), axes.get_yticklabels())
    )
    assert sorted(across) == names
    image, tips = ds.clusters.plot.association()
    shares = pd.DataFrame(image.dimension_values("share", flat=False), up, across)
    assert shares.loc["$a$", ["c", "d"]].tolist() == [1, 0]
    assert shares.loc["d", "<b>b</b>"] == 0.5
    for left, bottom, _, _, one, other, share in tips.dframe().to_numpy():
        assert (one, other) == (up[int(bottom + 0.5)], across[int(left + 0.5)])
        assert float(share) == shares.loc[one, other]


def test_the_matrix_keeps_those_who_never_met_anyone():
    ds = cl.from_labels(pd.DataFrame([[0], [0], [-1]], ["a", "b", "loner"]), min_cluster=2)
    assert set(ds.clusters.plot.association().Rectangles.I["one"]) == {"a", "b", "loner"}


def test_the_hours_are_those_of_the_data():
    image, _ = PLOTS["hours"](meeting().clusters)
    np.testing.assert_array_equal(image.data, [[0, 6, 6, 0]])


def test_a_groups_name_is_no_formula():
    clusters = meeting().clusters
    plot = clusters.plot.survival(by=pd.Series(r"$\nosuch$", clusters.lifetimes().index))
    (text,) = hv.render(plot, backend="matplotlib").axes[0].get_legend().get_texts()
    assert r"$\nosuch$" in text.get_text()
    assert not text.get_parse_math()


@pytest.mark.parametrize("name", ["sweep", "congestion", "congestion_map", "hotspots", "hours"])
def test_the_wrong_table_names_the_right_one(name):
    clusters = meeting().clusters
    with pytest.raises(ValueError, match=r"table that ds\.clusters\."):
        getattr(clusters.plot, name)(clusters.flows())


def test_a_colour_bar_stands_beside_a_wide_plot_in_matplotlib():
    figure = hv.render(PLOTS["hours"](meeting().clusters), backend="matplotlib")
    figure.draw_without_rendering()
    plot, bar = (axes.get_window_extent() for axes in figure.axes)
    assert bar.x0 > plot.x1
    assert bar.height == pytest.approx(plot.height)


def test_of_many_episodes_the_main_ones_are_drawn_and_named_on_the_map():
    c = meeting().clusters
    episodes = pd.concat([c.congestion(**JAM)[:1]] * 70, ignore_index=True)
    episodes = episodes.assign(mean_members=range(70))
    plot = c.plot.congestion(episodes)
    told = hv.render(plot, "bokeh").renderers[1].data_source.data["episode"]
    assert sorted(told) == list(range(58, 70))
    assert "The 12 with most" in plot.opts["title"].replace("\n", " ")
    assert list(c.plot.congestion_map(episodes).Labels.I["text"]) == ["69, 68, 67 (+67)"]


def test_a_saved_plot_has_no_blank_margins(tmp_path):
    figure = hv.render(PLOTS["follow"](meeting().clusters), backend="matplotlib")
    cl.figures.save(figure, tmp_path / "plot.png")
    inked = (imread(tmp_path / "plot.png")[..., :3] < 1).any(axis=(1, 2))
    assert np.ptp(np.flatnonzero(inked)) > 0.9 * len(inked)


def test_a_plot_that_is_given_no_table_says_which_it_needs():
    with pytest.raises(ValueError, match=r"table that ds\.clusters\.congestion\(\.\.\.\) gives"):
        cl.datasets.load("merge").clusters.plot.congestion()
