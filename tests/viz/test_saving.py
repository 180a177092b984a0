"""Plots at a journal's width, and the map as a film."""

import subprocess
import sys
from xml.etree import ElementTree

import geopandas
import holoviews as hv
import numpy as np
import pandas as pd
import param
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image, ImageSequence

import clustlife_nb as cl
from clustlife_nb.viz.printing import page_of
from clustlife_nb.viz.saving import save
from clustlife_nb.viz.shapes.palette import CLUSTER_COLOURS
from tests.viz.every_plot import NAMES, afternoon, plot

HOLOVIEWS_BLUE = "30A2DA"  # What a shape gets if our own colour does not reach it.


@pytest.fixture(scope="module")
def city():
    return afternoon()


@pytest.fixture
def split():
    return cl.datasets.load("figure7b").clusters.detect(2.5)


def has_colour(figure, colour, within=0):
    pixels = np.asarray(figure.canvas.buffer_rgba(), int)[..., :3]
    return (abs(pixels - list(bytes.fromhex(colour))) <= within).all(axis=2).any()


def drawn_texts(figure, monkeypatch):
    """Each text that is really drawn, with its size and its box."""
    found, draw = [], Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            found.append((text.get_text(), text.get_fontsize(), text.get_window_extent(renderer)))

    monkeypatch.setattr(Text, "draw", record)
    figure.canvas.draw()
    return found


@pytest.mark.parametrize("name", NAMES)
def test_every_plot_fits_one_column_with_text_of_7_points(city, name, monkeypatch):
    # HoloViews only warns of a hook that fails or a layer that it skips.
    monkeypatch.setattr(param.parameterized, "warnings_as_exceptions", True)
    shown = city.clusters.plot.map("2024-05-17 16:00") if name == "map" else plot(city, name)
    figure = page_of(shown, 3.4)
    texts, page = drawn_texts(figure, monkeypatch), figure.bbox.padded(1)
    assert figure.get_figwidth() == 3.4
    assert min(size for _, size, _ in texts) >= 7
    assert [text for text, _, box in texts if page.count_contains(box.corners()) < 4] == []
    assert not has_colour(figure, HOLOVIEWS_BLUE)


def test_a_backdrops_areas_are_printed_pale(split):
    square = geopandas.GeoSeries.from_wkt(["POLYGON ((-5 -5, 5 -5, 5 5, -5 5, -5 -5))"])
    figure = page_of(split.clusters.plot.map(1, backdrop=square.to_frame()), 3.4)
    figure.canvas.draw()
    assert has_colour(figure, "EAF0F4")
    assert has_colour(figure, "93A7B5", within=25)


def test_four_plots_become_two_rows_of_lettered_panels_and_a_map_keeps_its_shape(split):
    plots = split.clusters.plot
    figure = page_of(plots.alluvial() + plots.map(1) + plots.life(0) + plots.membership(9), 7)
    assert [axes.get_title()[:3] for axes in figure.axes] == ["(a)", "(b)", "(c)", "(d)"]
    a, b, c, d = (axes.get_window_extent() for axes in figure.axes)
    assert a.x0 == c.x0 < a.x1 < b.x0
    assert c.y1 == pytest.approx(d.y1)
    assert c.y1 < a.y0
    (across, _), (_, up) = np.diff(
        figure.axes[1].transData.transform([[0, 0], [1, 1]]), axis=0
    ).repeat(2, 0)
    assert across == pytest.approx(up, rel=0.01)


def test_a_title_of_the_users_own_is_printed(split):
    (axes,) = page_of(split.clusters.plot.life(0).opts(title="Mine", ylim=(0, 99)), 7).axes
    assert (axes.get_title(), axes.get_ylim()) == ("Mine", (0, 99))


@pytest.mark.parametrize("kind", ["pdf", "svg", "png"])
def test_a_saved_plot_is_the_same_bytes_each_time(split, tmp_path, kind):
    paths = [tmp_path / f"{name}.{kind}" for name in "ab"]
    for path in paths:
        save(split.clusters.plot.alluvial(), path, width="single")
    assert paths[0].read_bytes() == paths[1].read_bytes()
    if kind == "png":
        with Image.open(paths[0]) as picture:
            assert picture.width == 1020


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda plots: plots.map(), {}, "Give a time"),
        (lambda plots: plots.life(0), {"width": 2}, "width must be"),
        (lambda plots: plots.life(0) * hv.Tiles(""), {}, "tiles cannot be printed"),
        (lambda plots: plots, {}, "Cannot save a Plots"),
        (lambda plots: Figure(), {"width": "single"}, "keeps its own size"),
    ],
)
def test_what_cannot_be_saved_says_why(split, tmp_path, make, options, message):
    with pytest.raises(ValueError, match=message):
        save(make(split.clusters.plot), tmp_path / "a.pdf", **options)


def test_a_film_has_a_frame_a_tick_with_its_clock_and_events(split, tmp_path, monkeypatch):
    texts = drawn_texts(page_of(hv.Curve([]), 3), monkeypatch)
    split.clusters.animate(tmp_path / "a.gif", fps=2)
    words = [text for text, _, _ in texts]
    assert words.index("Time 0") < words.index("SPLIT into 1, 2, 3")
    assert "Time 1" in words
    with Image.open(tmp_path / "a.gif") as film:
        assert film.width >= 900
        assert [frame.info["duration"] for frame in ImageSequence.Iterator(film)] == [500, 500]


def test_an_mp4_keeps_the_last_tick(city, tmp_path):
    ffmpeg = pytest.importorskip("imageio_ffmpeg")
    city.clusters.animate(tmp_path / "a.mp4", every=100)
    # Not through read_frames, which leaves its pipes open.
    subprocess.run([ffmpeg.get_ffmpeg_exe(), "-i", "a.mp4", "%d.png"], cwd=tmp_path, check=True)
    assert len(list(tmp_path.glob("*.png"))) == 3
    with Image.open(tmp_path / "3.png") as frame:
        assert frame.width >= 900


def test_a_film_of_an_unknown_format_is_refused(split):
    with pytest.raises(ValueError, match="end the name in"):
        split.clusters.animate("a.avi")


def test_shapes_that_are_all_of_one_colour_are_printed_in_it(tmp_path):
    ds = cl.from_labels(pd.DataFrame([[0, 0, 0]] * 3))
    cl.figures.save(ds.clusters.plot.follow([0, 1]), tmp_path / "one.png")
    with Image.open(tmp_path / "one.png") as picture:
        middle = picture.convert("RGB").getpixel((picture.width // 2, picture.height // 2))
    assert f"#{bytes(middle).hex().upper()}" in CLUSTER_COLOURS


ON_A_FULL_DISK = """
import os, resource, signal, clustlife_nb as cl
from matplotlib.figure import Figure
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
ds = cl.datasets.load("figure7b").clusters.detect(2.5)
figure = Figure()
figure.text(0, 0, "A figure")
writers = dict.fromkeys(["a.mp4", "a.gif"], ds.clusters.animate)
writers |= dict.fromkeys(["a.pdf", "a.svg", "a.png"], lambda path: cl.figures.save(figure, path))
writers["a.graphml"] = ds.clusters.to_graphml
resource.setrlimit(resource.RLIMIT_FSIZE, (900, resource.RLIM_INFINITY))
for name, write in writers.items():
    open(name, "w").write("earlier")
    try:
        write(name)
    except OSError:
        print(open(name).read())
print(len(os.listdir()))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_is_an_oserror_and_leaves_the_earlier_file(tmp_path):
    job = [sys.executable, "-B", "-c", ON_A_FULL_DISK]
    done = subprocess.run(job, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["earlier"] * 6 + ["6"]


def test_ids_stay_text_in_print_and_in_graph_files(split, tmp_path):
    ids = [f"=cost $x^$ \x01{k}" for k in range(split.sizes["trajectory"])]
    ds = split.assign_coords(trajectory=ids, kind=("trajectory", [ids[0]] * len(ids)))
    ds = ds.clusters.detect(2.5, by="kind")
    save(ds.clusters.plot.storyline(trajectories=ids[:4]), tmp_path / "a.svg")
    ds.clusters.to_graphml(tmp_path / "a.graphml")
    for name in "a.svg", "a.graphml":
        ElementTree.parse(tmp_path / name)
        assert r"=cost $x^$ \x010" in (tmp_path / name).read_text("utf-8")
    ds.clusters.to_neo4j(tmp_path)
    assert set(pd.read_csv(tmp_path / "nodes.csv")["kind:string"]) == {f"'{ids[0]}"}
