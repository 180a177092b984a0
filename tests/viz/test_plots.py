"""What the layers of the main plots hold.

Every plot is rendered once by matplotlib in test_saving.py, and once by Bokeh in tests/browser.
"""

import holoviews as hv
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import param
import pytest
from bokeh.models import Plot, Text, TileRenderer

import clustlife_nb as cl
from clustlife_nb.datamodel.schema import make_dataset
from clustlife_nb.viz import theme
from clustlife_nb.viz.shapes.scales import Clock
from tests.making import from_flows, on_a_line

PLOTS = {
    "map": lambda ds: ds.clusters.plot.map(ds["time"].values[-1]),
    "alluvial": lambda ds: ds.clusters.plot.alluvial(),
    "life": lambda ds: ds.clusters.plot.life(0),
    "path": lambda ds: ds.clusters.plot.path(0),
    "membership": lambda ds: ds.clusters.plot.membership(),
    "events_over_time": lambda ds: ds.clusters.plot.events_over_time(),
    "events_map": lambda ds: ds.clusters.plot.events_map(),
    "event": lambda ds: ds.clusters.plot.event(0),
}
NAMES = ["$a$", "$\\frac$", "<b>x</b>", "=1+1", "{0}", "é"]


@pytest.fixture(autouse=True)
def _strict_and_tidy(monkeypatch):
    # HoloViews only warns of a hook that fails or a layer that it skips.
    monkeypatch.setattr(param.parameterized, "warnings_as_exceptions", True)
    yield
    plt.close("all")


def scene(name):
    ds = cl.datasets.load(name)
    return ds.clusters.detect(ds.attrs["suggested_eps"])


def ships():
    """Six ships that cross the antimeridian together, lose one signal, and split in two."""
    lat = 60 + np.outer([1, 1.1, 1.2, -1, -1.1, -1.2], [1e-4, 1e-4, 1e-4, 4e-3, 4e-3])
    lon = (179.996 + np.tile(np.arange(5) * 0.002, (6, 1)) + 180) % 360 - 180
    times = pd.date_range("2024-05-01 12:00", periods=5, freq="min", tz="Pacific/Auckland")
    table = pd.DataFrame({"id": np.repeat(NAMES, 5), "time": times.take(np.tile(range(5), 6))})
    fixes = cl.read(table.assign(lon=lon.ravel(), lat=lat.ravel()).drop(index=1))
    return cl.resample(fixes, "1min", max_gap="1min").clusters.detect(100)


def title_of(plot):
    return plot.opts.get("plot", backend="bokeh").kwargs["title"]


def layers(plot, kind):
    return plot.traverse(lambda layer: layer, [lambda layer: type(layer) is kind])


def said(plot):
    return [text.text for text in layers(plot, hv.Text)]


def marks(plot):
    """What the tooltips of the event marks say."""
    found = [points.dframe() for points in layers(plot, hv.Points) if "event" in points.vdims]
    return pd.concat(found).dropna()


def draw(plot):
    figure = hv.render(plot, backend="matplotlib")
    figure.canvas.draw()  # Only now are formulas parsed.
    return figure


def test_plots_compose_with_each_other_and_with_dates():
    plot = ships().clusters.plot
    both = (plot.alluvial() * hv.VLine(pd.Timestamp("2024-05-01 00:02")) + plot.life(0)).cols(1)
    assert len(list(hv.render(both, backend="bokeh").select({"type": Plot}))) == 2
    figure = draw(both)
    assert [axes.get_xlabel() for axes in figure.axes] == ["time (Pacific/Auckland)"] * 2
    assert "2024-05-01" in "".join(text.get_text() for text in figure.axes[0].get_xticklabels())


@pytest.mark.parametrize(
    ("name", "message"),
    [("alluvial", "no clusters"), ("events_over_time", "no events"), ("events_map", "no events")],
)
def test_empty_plots_say_so(name, message):
    plot = PLOTS[name](on_a_line([0, 0], [50, 50]).clusters.detect(1))
    assert message in said(plot)[0]


@pytest.mark.parametrize("name", ["map", "alluvial", "life", "path", "membership"])
def test_one_tick_is_enough(name):
    figure = draw(PLOTS[name](ships().isel(time=[0])))
    assert figure.axes[0].has_data()


def test_without_positions_maps_say_so_and_an_event_is_an_alluvial_diagram():
    ds = from_flows([(0, 0, 4), (0, 1, 4)])
    for name in "map", "path", "events_map":
        assert "without positions" in said(PLOTS[name](ds))[0]
    plot = PLOTS["event"](ds)
    assert title_of(plot) == "Cluster 0: SPLIT into 1, 2"
    assert sorted(marks(plot)["event"]) == ["DETACH", "DETACH", "SPLIT"]


def test_a_map_in_three_dimensions_is_seen_from_above():
    flat = np.zeros((3, 1))
    ds = make_dataset(range(3), [0.5], {"x": flat, "y": flat, "z": flat + 7}, length_units="m")
    plot = ds.clusters.detect(1).clusters.plot.map()
    assert "Seen from above" in title_of(plot)
    assert draw(plot).axes[0].get_xlabel() == "x (m)"


def test_a_map_greys_noise_rings_the_highlighted_and_keeps_the_colours():
    ds = on_a_line([0], [1], [2], [50]).clusters.detect(1.5)
    plot = ds.clusters.plot.map(0, highlight=[3])
    *_, dots, rings = hv.render(plot, backend="matplotlib").axes[0].collections
    dots.update_scalarmappable()
    colours = [plt.matplotlib.colors.to_hex(colour).upper() for colour in dots.get_facecolors()]
    assert dict(zip(dots.get_offsets()[:, 0], colours, strict=True)) == {
        **dict.fromkeys([0, 1, 2], theme.cluster_colours(0)),
        50: theme.NOISE_COLOUR,
    }
    assert rings.get_offsets().tolist() == [[50, 0]]


def test_a_map_across_the_antimeridian_is_narrow_with_true_longitudes():
    figure = draw(ships().clusters.plot.path(0))
    axes = figure.axes[0]
    assert np.ptp(axes.get_xlim()) < 0.02
    ticks = [float(text.get_text().replace("−", "-")) for text in axes.get_xticklabels()]
    assert 179.9 < min(map(abs, ticks)) <= max(map(abs, ticks)) <= 180
    assert axes.get_aspect() == pytest.approx(2, rel=0.01)  # At 60°, a degree east is half as long.


@pytest.mark.parametrize("backend", ["bokeh", "matplotlib"])
def test_an_animation_may_begin_empty_and_then_shows_each_tick(backend):
    ds = on_a_line([None, 0, 9], [None, 1, 19], [None, 2, 29]).clusters.detect(1.5)
    shown = hv.renderer(backend).get_plot(ds.clusters.plot.map())

    def labels():
        if backend == "matplotlib":
            return [
                text.get_text() for text in shown.state.axes[0].texts if len(text.get_text()) == 1
            ]
        (texts,) = [each for each in shown.state.renderers if isinstance(each.glyph, Text)]
        return list(texts.data_source.data["text"])

    for time, expected in (0, []), (1, ["0"]), (2, []), (1, ["0"]):
        shown.update((time,))
        assert labels() == expected


def test_tiles_are_only_there_when_asked_for():
    for tiles in False, True:
        figure = hv.render(ships().clusters.plot.map("2024-05-01", tiles=tiles), backend="bokeh")
        assert any(isinstance(each, TileRenderer) for each in figure.renderers) == tiles


def test_bounds_narrow_the_map_and_it_says_what_is_left_out():
    ds = on_a_line([0], [1], [2], [500]).clusters.detect(1.5)
    assert "1 off the map" in title_of(ds.clusters.plot.map(0, bounds=(-5, -5, 5, 5)))


def test_a_life_shows_the_sizes_and_keeps_censored_events_apart():
    plot = ships().clusters.plot.life(0)
    assert layers(plot, hv.Curve)[0]["members"].tolist() == [6, 6, 5, 5, 6, 6]
    assert sorted(marks(plot)["event"]) == ["SPLIT", "T_ENTER (censored)", "T_LEAVE (censored)"]
    assert "There from the first tick. Ended by SPLIT into 1, 2." in title_of(plot)


def test_membership_names_its_rows_and_puts_companions_together():
    labels = pd.DataFrame([[0, 0], [1, 1], [0, 0], [1, -1], [0, np.nan], [1, 1]], index=NAMES)
    ds = cl.from_labels(labels, min_cluster=2)
    plot = ds.clusters.plot.membership()
    names = [name for _, name in plot.opts.get("plot", backend="bokeh").kwargs["yticks"]]
    ids = layers(plot, hv.Image)[0].dimension_values("cluster", flat=False)[:, [0, -1]]
    assert ids.tolist() == ds["cluster"].sel(trajectory=names).values.tolist()
    assert np.count_nonzero(np.diff(ids[:, 0])) == 1
    assert len(draw(plot).axes[0].get_yticklabels()) == len(NAMES)  # No name is a formula.
    assert "The 2 of 6 trajectories" in title_of(ds.clusters.plot.membership(2))


def test_the_event_plots_count_every_event_once():
    ds = scene("city")
    counts = ds.clusters.summary().counts.drop(["START", "END"])
    (bars,) = layers(PLOTS["events_over_time"](ds), hv.Rectangles)
    totals = (
        bars.dframe()
        .drop_duplicates(["relation", "left"])
        .groupby("relation")[["seen", "censored"]]
        .sum()
    )
    assert totals.to_dict("index") == counts[counts.any(axis=1)].to_dict("index")

    (points,) = layers(ds.clusters.plot.events_map("T_LEAVE"), hv.Points)
    solid, hollow = points.select(hollow=0), points.select(hollow=1)
    assert [solid["seen"].sum(), hollow["censored"].sum()] == counts.loc["T_LEAVE"].tolist()


def test_an_event_rings_its_members_before_and_after():
    ds = scene("figure7a")
    row = next(ds.clusters.relate().query("relation == 'C_LEAVE'").itertuples())
    before, after, _ = ds.clusters.plot.event(row)
    for tick, panel in enumerate((before, after)):
        x = ds["x"].sel(trajectory=list(row.members)).isel(time=tick)
        assert sorted(layers(panel, hv.Points)[-1]["x"]) == sorted(x.values)
    assert layers(after, hv.Labels)[0]["text"].tolist() == ["0 (32)", "1 (4)"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda plot: plot.map(0.5), "no tick at 0.5"),
        (lambda plot: plot.map(0, trail=-1), "trail must be"),
        (lambda plot: plot.map(0, highlight=["nobody"]), "no trajectory 'nobody'"),
        (lambda plot: plot.map(0, bounds=(0, 1)), "bounds must be"),
        (lambda plot: plot.map(0, tiles=True), "tiles need lon and lat"),
        (lambda plot: plot.map(0, backdrop="coast.shp"), "backdrop must be"),
        (lambda plot: plot.alluvial([0, 9]), "no cluster 9"),
        (lambda plot: plot.alluvial(0), "clusters must be"),
        (lambda plot: plot.life(9), "no cluster 9"),
        (lambda plot: plot.events_map("merge"), "'merge' is not a relation"),
        (lambda plot: plot.event(99), "no event 99"),
        (lambda plot: plot.event("SPLIT"), "one row"),
        (
            lambda plot: plot.event(scene("figure7b").clusters.relate().iloc[0]),
            "from another Dataset",
        ),
    ],
)
def test_bad_input_names_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call(scene("figure7a").clusters.plot)


def test_a_time_axis_reads_in_local_time_through_a_change_of_the_clocks():
    times = pd.date_range("2024-03-30 22:00", periods=7, freq="h", unit="ns")
    ds = on_a_line(*[[0] * 7] * 3).assign_coords(time=times)
    ds = ds.assign_attrs(timezone="Europe/Amsterdam", step="1h").clusters.detect(1)
    axes = draw(ds.clusters.plot.life(0)).axes[0]
    utc = [f"{tick:%H}" for tick in plt.matplotlib.dates.num2date(axes.get_xticks())]
    shown = dict(zip(utc, (text.get_text()[:5] for text in axes.get_xticklabels()), strict=True))
    assert (shown["22"], shown["00"], shown["01"]) == ("23:00", "01:00", "03:00")
    assert "2024-03-31 03:00 Europe/Amsterdam (01:00 UTC)" in title_of(
        ds.clusters.plot.map(times[3])
    )


def test_bands_lie_at_their_dates_in_matplotlib():
    axes = draw(ships().clusters.plot.alluvial()).axes[0]
    bands = axes.collections[2]
    corners = bands.get_transform().transform(np.vstack([p.vertices for p in bands.get_paths()]))
    frame = axes.get_window_extent()
    assert frame.x0 < corners[:, 0].min() < corners[:, 0].max() < frame.x1
    assert np.ptp(corners[:, 0]) > 0.9 * frame.width


def test_a_geodataframe_lies_under_the_map_wherever_its_crs_is():
    geopandas = pytest.importorskip("geopandas")
    lake = "POLYGON ((179.997 59.999, 179.999 59.999, 179.999 60.001, 179.997 59.999))"
    road = "LINESTRING (-179.999 60, -179.998 60)"
    shapes = geopandas.GeoSeries.from_wkt([lake, road], crs=4326).to_frame().to_crs(32660)
    plot = ships().clusters.plot.path(0, backdrop=shapes)
    draw(plot)
    assert layers(plot, hv.Polygons)[0].range("lon") == pytest.approx((179.997, 179.999))
    assert layers(plot, hv.Curve)[0].range("lon") == pytest.approx((180.001, 180.002))
    with pytest.raises(ValueError, match="backdrop is in degrees"):
        scene("merge").clusters.plot.map(0, backdrop=shapes.to_crs(4326))


def test_a_lone_band_has_its_own_colour_in_matplotlib():
    figure = draw(on_a_line(*[[0, 0]] * 3).clusters.detect(1).clusters.plot.alluvial())
    (colour,) = figure.axes[0].collections[1].get_facecolor()
    assert plt.matplotlib.colors.to_hex(colour).upper() == theme.cluster_colours(0)


def test_a_time_is_named_with_the_offset_that_held_then():
    times = pd.date_range("2024-03-31 00:00", periods=2, freq="2h", unit="ns")
    ds = on_a_line(*[[0, 0]] * 3).assign_coords(time=times)
    clock = Clock(ds.assign_attrs(timezone="+01:00, +02:00 from 2024-03-31T01:00:00"))
    assert clock.text(times[0]) == "2024-03-31 01:00 UTC+01:00"
    assert clock.tooltips(times)[1] == "2024-03-31 04:00:00 UTC+02:00"


def two_mornings(gap=None):
    """A trio that is together for ten minutes on each of two days, a month apart."""
    minutes = [*range(10), *range(43_200, 43_210)] if gap is None else range(100)
    times = pd.Timestamp("2024-05-01 08:00") + pd.to_timedelta(minutes, "min")
    rows = [
        (id, time, 500 + id * (1 if gap is None or minute not in gap else 99), 0)
        for id in range(3)
        for minute, time in zip(minutes, times, strict=True)
    ]
    fixes = cl.read(pd.DataFrame(rows, columns=["id", "time", "x", "y"]))
    return cl.resample(fixes, "1min", max_gap="1min", ragged=True).clusters.detect(5)


@pytest.mark.parametrize("name", ["alluvial", "events_over_time", "membership", "storyline"])
def test_a_long_break_is_closed_up_and_marked_but_a_time_apart_is_not(name):
    plot = getattr(two_mornings().clusters.plot, name)()
    ticks = dict(plot.opts["xticks"])
    assert np.ptp(plot.opts["xlim"]) < 30
    assert ticks[11] == "08:00\n2024-05-31"
    assert layers(plot, hv.Area)[0]["time"].tolist() == [9.5, 10.5]
    assert "closed up" in title_of(plot).replace("\n", " ")
    apart = getattr(two_mornings(gap=range(10, 90)).clusters.plot, name)()
    assert np.ptp(apart.opts["xlim"]) > pd.Timedelta("90min")


def test_after_a_break_a_tooltip_gives_the_true_time():
    (bars,) = layers(two_mornings().clusters.plot.events_over_time("GROUP"), hv.Rectangles)
    assert list(bars["from"]) == ["2024-05-31 08:00:00"]


def test_a_label_names_the_members_of_its_own_band():
    labels = [[0] * 8 + [1] * 12 + [0] * 8] * 4 + [[0] * 8 + [2] * 12 + [0] * 8] * 3
    plot = cl.from_labels(pd.DataFrame(labels, list("abcdefg"))).clusters.plot.alluvial()
    texts = layers(plot, hv.Labels)[0].dframe().set_index("text")["time"]
    assert texts[texts.index.str.contains(",")].to_dict() == pytest.approx(
        {"a, b, c, d": 13.5, "e, f, g": 13.5}
    )


def test_other_peoples_shapes_keep_holoviews_own_renderer():
    draw(scene("merge").clusters.plot.alluvial())
    registered = hv.Store.registry["matplotlib"]
    ours = [kind for kind, plot in registered.items() if plot.__module__.startswith("clustlife")]
    assert [kind.__module__ for kind in ours] == ["clustlife_nb.viz.composing"]


def test_the_plots_list_themselves():
    assert "\n  alluvial: Draw a band for each cluster" in repr(scene("merge").clusters.plot)
