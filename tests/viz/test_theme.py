"""Colours, marks, outlines and plain text."""

from itertools import combinations

import holoviews as hv
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_rgb
from matplotlib.path import Path

import clustlife_nb as cl
from clustlife_nb.viz import notebook, theme
from clustlife_nb.viz.shapes.outlines import outlines

# Normal sight, then protanopia and deuteranopia after Machado, Oliveira and Fernandes (2009).
SIGHTS = [
    np.eye(3),
    [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
]
TO_XYZ = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])


def difference(one, other):
    """The distance in CIELAB, for the reader who sees least of it. About 2 is just noticeable."""
    linear = ((np.array([to_rgb(one), to_rgb(other)]) + 0.055) / 1.055).T ** 2.4
    x, y, z = np.cbrt(TO_XYZ @ np.clip(np.array(SIGHTS) @ linear, 0, 1)).transpose(1, 0, 2)
    lab = np.array([116 * y, 500 * (x - y), 200 * (y - z)])
    return np.linalg.norm(lab[..., 0] - lab[..., 1], axis=0).min()


def test_colour_blind_readers_can_tell_clusters_apart_and_from_noise():
    colours = theme.cluster_colours(np.arange(-1, len(theme.CLUSTER_COLOURS)))
    assert min(difference(*pair) for pair in combinations(colours, 2)) > 10


def test_relations_that_share_a_shape_differ_plainly_in_colour():
    assert tuple(theme.MARKS) == cl.RELATIONS
    for one, other in combinations(theme.MARKS.values(), 2):
        assert (one.bokeh == other.bokeh) == (one.matplotlib == other.matplotlib)
        assert one.bokeh != other.bokeh or difference(one.colour, other.colour) > 40


@given(st.lists(st.tuples(st.floats(-100, 100), st.floats(-100, 100)), min_size=1, max_size=9))
def test_an_outline_keeps_its_margin_from_the_points_and_little_more(points):
    points = np.array(points)
    (ring,) = outlines(points, np.array([0, len(points)]), 2)
    for offset in [1.99, 0], [0, -1.99], [-1.4, 1.4]:
        assert Path(ring).contains_points(points + offset).all()
    assert ring.max(axis=0) == pytest.approx(points.max(axis=0) + 2)


def test_a_title_is_never_a_formula_or_a_format_string():
    title = r"$\frac$ {label} $$x$$"
    plot = theme.framed(hv.Curve([1, 2]), title, note="A note.")
    figure = hv.render(plot, backend="matplotlib")
    figure.canvas.draw()
    assert figure.axes[0].get_title().replace(r"\$", "$") == title
    shown = hv.render(plot, backend="bokeh")
    assert "$$" not in shown.title.text
    assert shown.title.text.replace("\N{ZERO WIDTH SPACE}", "") == title
    assert shown.above[0].text == figure.axes[0].texts[0].get_text() == "A note."


def test_loading_the_extensions_keeps_the_backend_that_the_user_chose(monkeypatch):
    monkeypatch.setattr(hv.Store, "current_backend", "matplotlib")
    notebook._set_up.cache_clear()
    notebook.load_extensions()
    assert hv.Store.current_backend == "matplotlib"
