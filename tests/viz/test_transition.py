from collections import Counter
from itertools import combinations

import holoviews as hv
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from matplotlib.backends.backend_agg import FigureCanvasAgg

import clustlife_nb as cl
from clustlife_nb.reporting.explain import working_at
from clustlife_nb.viz.plots.transition import transition
from clustlife_nb.viz.shapes.diagram import Diagram
from clustlife_nb.viz.shapes.placement import laid_out
from clustlife_nb.viz.shapes.transition import Transition
from tests import making
from tests.making import from_flows

BUSY = [(f"A{k}", f"{to}{k}", 3 + k) for k in range(20) for to in "PQ"]


def texts(plot):
    return plot.Labels.I["text"].tolist()


def title(plot):
    return plot.opts.get(backend="bokeh").kwargs["title"]


def tips(element):
    if isinstance(element, hv.Polygons):
        return {(each["what"], each["who"]) for each in element.data}
    return set(zip(element["what"], element["who"], strict=True))


@settings(max_examples=60)
@given(making.labels(), making.rules)
def test_the_picture_has_the_sizes_and_the_events_of_the_tables(labels, rules):
    ds = cl.from_labels(labels[[0, 1]], **rules)
    working = working_at(ds, 1)[1]
    if not working.clusters:
        return
    scene, diagram = Transition(laid_out(working)), Diagram(500, 12)
    scene.add_to(diagram, np.zeros(2), 10, 0)
    shown = np.unique(scene.placement.ids[scene.placement.ids >= 0])
    sizes = ds.clusters.snapshots().set_index("cluster")["n_members"][shown]
    assert sorted(int(text.text) for text in diagram.texts if text.style == "bold") == sorted(sizes)
    events = ds.clusters.relate().query("cluster in @shown")
    assert Counter(
        (each.cluster, each.relation.name) for each in scene.events for _ in range(each.n_rows)
    ) == Counter(zip(events["cluster"], events["relation"], strict=True))
    assert all(np.isfinite(area.corners).all() for area in diagram.areas)


def test_it_is_the_papers_figure():
    ds = cl.datasets.load("figure8a").clusters.detect(2.5)
    plot = transition(ds, 1)
    assert title(plot).startswith("C_LEAVE, 3 × T_ENTER\n")
    assert {"20", "16", "4", "7", "free: 3", "c₁  START, DETACH, 3 × T_ENTER"} < {*texts(plot)}


def test_hover_names_the_members_of_dots_clusters_and_flows():
    labels = pd.DataFrame({0: [0, 0, 0, 0], 1: [0, 0, 0, np.nan]}, index=["a", "b", "c", "<d>"])
    plot = transition(cl.from_labels(labels), 1)
    assert ("c₀ to no position", "<d>") in tips(plot.Points.I)
    assert ("c₀ to c₀: 3 trajectories, a large flow", "a, b, c") in tips(plot.Polygons.I)
    assert ("c₀ at t: 3 members. T_LEAVE (censored)", "a, b, c") in tips(plot.Polygons.I)


def test_a_busy_tick_shows_its_largest_events_and_says_so():
    plot = transition(from_flows(BUSY), 1)
    assert "6 of 60 clusters" in " ".join(title(plot).split())
    assert {"c19  SPLIT, END", "c18  SPLIT, END"} < {*texts(plot)}


def test_a_chosen_cluster_comes_with_its_partners_each_in_its_own_colour():
    plot = transition(from_flows(BUSY), 1, cluster=14)  # 14 and 48 share their usual colour.
    assert title(plot).startswith("Cluster 14: SPLIT")
    assert [text for text in texts(plot) if "  " in text] == [
        "c14  SPLIT, END",
        "c48  START, DETACH",
        "c49  START, DETACH",
    ]
    assert len(set(plot.Points.I["fill"])) == 3


def test_partners_that_do_not_fit_stand_together():
    plot = transition(from_flows([("A", f"P{k}", 30 - k) for k in range(10)]), 1, cluster=0)
    assert {"255", "other clusters: 90"} < {*texts(plot)}


def test_a_crowd_has_few_dots_and_its_true_size():
    plot = transition(from_flows([("A", "A", 20_000), ("A", None, 500), ("A", "B", 3)]), 1)
    assert len(plot.Points.I) < 300
    assert {"20,503", "20,000", "free: 500", "3"} < {*texts(plot)}
    assert "A dot stands for up to 171" in " ".join(title(plot).split())


@pytest.mark.parametrize(
    "flows", [BUSY, [(a, b, 3) for a in ("A", "B", "C", None, "absent") for b in ("P", "Q", None)]]
)
def test_no_text_is_clipped_or_overlaps_another(flows):
    figure = hv.render(transition(from_flows(flows), 1), backend="matplotlib")
    renderer, axes = FigureCanvasAgg(figure).get_renderer(), figure.axes[0]
    figure.draw(renderer)
    labels = [text for text in axes.texts if text.get_transform() == axes.transData]
    boxes = [text.get_window_extent(renderer).padded(-1) for text in labels]
    assert len(boxes) > 10
    assert all(axes.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_a_tick_without_clusters_says_so():
    plot = transition(from_flows([(None, None, 3)]), 1)
    assert "no cluster" in plot.Text.I.text


@pytest.mark.parametrize(
    ("arguments", "message"), [((0,), "is the first"), ((1, 9), "There is no cluster 9")]
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        transition(from_flows([("A", "P", 3)]), *arguments)
