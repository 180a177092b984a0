import subprocess
import sys
from itertools import combinations

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from sklearn.cluster import KMeans

import clustlife_nb as cl
from clustlife_nb.viz import figures


def texts(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def titles(figure):
    return [text for text in texts(figure) if text.startswith("(")]


def test_the_figures_tell_the_papers_story():
    assert titles(figures.figure7()) == ["(a)  2 × C_LEAVE", "(b)  SPLIT"]
    assert titles(figures.figure8()) == [
        "(a)  C_LEAVE, 3 × T_ENTER",
        "(b)  SPLIT, 3 × T_ENTER",
        "(c)  T_LEAVE, GROUP",
    ]


def test_a_scene_has_its_members_outlines_arrows_and_caption():
    figure = figures.scene("figure8a")
    areas, dots = figure.axes[0].collections
    # Three outlines, two large flows with their badges, and the arrows of three free trajectories.
    assert len(areas.get_paths()) == 3 + 2 * 2 + 3
    assert len(dots.get_offsets()) == 2 * 23 + 2  # Each caption has one too.
    assert {"20", "16", "4", "7", "c₀  C_LEAVE", "c₁  START, DETACH, 3 × T_ENTER"} < {
        *texts(figure)
    }


@pytest.mark.parametrize(
    ("parameters", "title"),
    [
        ({"min_shared": 0.85}, "SPLIT"),
        ({"min_cluster": 5}, "8 × T_LEAVE"),
        ({"min_cluster": 5, "min_shared": 0.9, "count_strays": True}, "8 × T_LEAVE, JOIN, DETACH"),
        ({"eps": 50}, "No relation holds"),
        ({"eps": 0.1}, "No relation holds"),
        ({"estimator": KMeans(1)}, "No relation holds"),
    ],
)
def test_the_picture_follows_the_parameters(parameters, title):
    assert texts(figures.scene("figure7a", **parameters))[0] == title


def test_the_grid_has_every_relation_and_says_when_one_fails():
    assert set(cl.RELATIONS) < set(texts(figures.relations()))
    assert "not C_LEAVE" in texts(figures.relations(min_shared=0.95))


def test_an_exercise_does_not_give_its_answer():
    assert not any("SPLIT" in text for text in texts(figures.scene("split", answer=False)))


@pytest.mark.parametrize("make", [figures.figure7, figures.figure8, figures.relations])
def test_no_text_is_clipped_or_overlaps_another(make):
    figure = make()
    renderer = FigureCanvasAgg(figure).get_renderer()
    boxes = [text.get_window_extent(renderer).padded(-1) for text in figure.axes[0].texts]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_files_are_fit_for_print_and_the_same_on_every_run(tmp_path):
    again = (
        "import clustlife_nb as cl; figure = cl.figures.figure8()\n"
        "for kind in 'svg', 'pdf', 'png': cl.figures.save(figure, f'figure8.{kind}')"
    )
    with subprocess.Popen([sys.executable, "-c", again], cwd=tmp_path):
        paths = figures.write_figures(tmp_path / "a")
    assert sorted(paths) == sorted((tmp_path / "a").iterdir())
    assert len(paths) == 9
    for path in paths[3:6]:
        assert path.read_bytes() == (tmp_path / path.name).read_bytes()
    pdf = (tmp_path / "a" / "relations.pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf


def test_a_figure_shows_itself_in_a_notebook_with_its_title_as_text():
    shown = figures.scene("merge", title=r"$\nonsense$")._repr_mimebundle_()
    assert "<svg" in shown["image/svg+xml"]


def test_bad_input_names_the_remedy(tmp_path):
    with pytest.raises(ValueError, match=r"\.svg, \.pdf or \.png"):
        figures.save(figures.scene("end"), tmp_path / "end.doc")
    with pytest.raises(ValueError, match="two ticks"):
        figures.scene(cl.datasets.simulate(10, 5))


def test_the_heading_shows_that_counting_strays_ends_a_cluster():
    crumbling = cl.datasets.transition([("A", "A", 6), ("A", None, 4)])
    assert texts(figures.scene(crumbling))[0] == "4 × T_LEAVE"
    assert texts(figures.scene(crumbling, count_strays=True))[0] == "4 × T_LEAVE, JOIN, DETACH"
