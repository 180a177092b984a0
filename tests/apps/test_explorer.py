import gzip
import socket
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans

import clustlife_nb as cl
from clustlife_nb.apps.explorer import explore, serve, upload
from clustlife_nb.apps.explorer.app import UPLOAD, Explorer
from clustlife_nb.apps.explorer.code import reading_code
from clustlife_nb.apps.explorer.details import EXPLANATION, LIFE, SUMMARY

NAMES = ["=1+1", "<b>x</b>", "it's", '"); raise SystemExit #']


def fixes():
    """Four walk together, off any common clock. At minute 3 the last of them has gone."""
    rows = [
        (name, pd.Timestamp("2024-05-01 08:00") + pd.Timedelta(seconds=61 * minute + k), minute, k)
        for k, name in enumerate(NAMES)
        for minute in range(7)
    ]
    table = pd.DataFrame(rows, columns=["who", "time", "minute", "k"])
    away = (table["k"] == 3) & (table["minute"] >= 3)
    table = table.assign(lon=10 + 1e-4 * table["k"] + 0.1 * away, lat=50.0)
    return table.drop(columns=["minute", "k"])


def walkers(**resampling):
    return cl.resample(cl.read(fixes(), trajectory="who"), "1min", **resampling)


def relations(app):
    assert not app.error.visible, app.error.value
    return app.views.table.rows.value["relation"].tolist()


def drawn(canvas, layer, column="x"):
    return list(canvas.sources[layer].data[column])


def click(canvas, x, y):
    (callback,) = canvas.figure._event_callbacks["tap"]
    callback(SimpleNamespace(x=x, y=y))


def run_python(app, **names):
    """Run the app's code, and check that it gives what is on show."""
    assert not app.error.visible, app.error.value
    exec(app.views.details.code.value, names)
    assert names["found"].equals(app.found)
    pd.testing.assert_frame_equal(names["events"], app.views.table.events)
    return names


@pytest.fixture
def app():
    app = explore(cl.datasets.load("figure7a"))
    yield app
    assert not app.error.visible, app.error.value


def test_a_slider_recomputes_every_view(app):
    assert relations(app)[:2] == ["C_LEAVE", "C_LEAVE"]
    app.controls.min_shared.value = 0.85
    assert relations(app)[:2] == ["SPLIT", "END"]
    assert set(drawn(app.views.map, "members", "cluster")) == {1, 2, 3}
    assert "SPLIT" in drawn(app.views.timeline, "marks", "relation")
    app.controls.min_shared.value = 0.8000000000000002
    assert relations(app)[0] == "C_LEAVE"
    app.controls.min_cluster.value = 5
    assert relations(app) == 8 * ["T_LEAVE"]
    app.controls.eps.value = 0.2
    assert relations(app) == []
    assert "no clusters" in app.views.timeline.note.text
    assert len(drawn(app.views.map, "free")) == 40


def test_choosing_an_event_jumps_rings_and_explains(app):
    views = app.views
    views.player.value = 0
    assert views.timeline.cursor.location == 0
    views.table.rows.selection = [0]
    assert views.player.value == views.timeline.cursor.location == 1
    members = app.found["x"].sel(trajectory=list(views.table.chosen()["members"]), time=1)
    assert sorted(drawn(views.map, "rings")) == sorted(members.values)
    assert "32/40" in views.details.explanation.value
    views.table.rows.selection = []
    assert drawn(views.map, "rings") == drawn(views.timeline, "chosen", "xs") == []


def test_clicks_choose_clusters_events_and_times(app):
    views = app.views
    members = views.map.sources["members"].data
    click(views.map, members["x"][-1], members["y"][-1])
    assert (views.cluster, views.details.tabs.active) == (2, LIFE)
    assert "cluster 2" in views.details.life[0].object.opts.get().kwargs["title"]

    mark = views.timeline.shapes.marks.query("relation == 'DETACH' and cluster == 1").iloc[0]
    click(views.timeline, mark["x"], mark["y"])
    assert views.table.chosen()[["relation", "cluster"]].tolist() == ["DETACH", 1]
    assert views.details.tabs.active == EXPLANATION

    click(views.timeline, 0, views.timeline.shapes.bands["y"].iloc[0])
    assert (views.cluster, views.player.value, views.table.chosen()) == (0, 0, None)
    click(views.map, -100, -100)
    assert views.cluster is None


def test_filters_narrow_the_table_the_marks_and_the_download(app):
    table = app.views.table
    table.relations.value = ["DETACH", "START"]
    table.cluster.value = "2"
    assert relations(app) == ["START", "DETACH"]
    assert drawn(app.views.timeline, "marks", "cluster") == [2]
    assert pd.read_csv(table.download.callback())["relation"].tolist() == ["START", "DETACH"]
    table.member.value = "1"
    assert relations(app) == []
    table.cluster.value = "1"
    assert relations(app) == ["START", "DETACH"]
    run_python(app, ds=cl.datasets.load("figure7a"))
    table.cluster.value = "none"
    assert relations(app) == []


def test_the_python_reproduces_the_view(capsys):
    app = explore()
    app.controls.eps.value, app.controls.window.value = 60, 3
    app.controls.error_radius.value = 20
    views = app.views
    views.table.censored.value = False
    views.table.relations.value = ["SPLIT"]
    views.table.rows.selection = [1]
    made = run_python(app)
    assert "SPLIT of cluster" in capsys.readouterr().out
    assert "state" in views.table.rows.value
    assert drawn(views.map, "stopped")
    look = made["map_plot"].opts.get().kwargs
    assert look["title"].startswith(views.map.figure.title.text)
    assert np.mean(look["xlim"]) == pytest.approx(np.mean(views.map.bounds()[::2]), abs=1e-5)
    assert len(made["map_plot"].Points.III) == views.table.chosen()["n_members"]
    assert f"cluster {views.cluster}" in made["life"].opts.get().kwargs["title"]
    views.details.tabs.active = SUMMARY
    assert "Smoothing over 3 ticks" in views.details.summary.value


def test_zooming_lays_out_what_is_in_view():
    ds = cl.datasets.simulate(60, 100)
    app = explore(ds)
    views, whole = app.views, app.views.map.bounds()
    views.timeline.figure.tags = [[39.5, 0], [60.5, 1]]
    assert views.timeline.shapes.bands["start"].min() == 40
    views.map.figure.tags = [[-9000, -9000], [-8000, -8000]]
    assert drawn(views.map, "members") == []
    assert "slice(40, 61)" in views.details.code.value
    run_python(app, ds=ds)
    views.table.rows.selection = [0]
    assert views.timeline.ticks == (0, 100)
    views.whole.clicks += 1
    assert views.map.bounds() == whole


def simulated():
    return cl.datasets.simulate(40, 30, noise=10)


@pytest.mark.parametrize(
    "make",
    [
        lambda: simulated().clusters.detect(40, min_cluster=4, min_samples=2, count_strays=True),
        lambda: simulated().clusters.detect(50).clusters.smooth(2).clusters.motion(9, min_stop=2),
        lambda: simulated().clusters.detect(50).isel(time=slice(20, None)),
        lambda: simulated().clusters.detect(estimator=KMeans(3)),
        lambda: simulated().chunk(time=10).clusters.detect(50),
        lambda: simulated().clusters.detect(50).isel(time=[0]),
        lambda: cl.from_labels(simulated().clusters.detect(50)["cluster"], min_shared=0.6),
        lambda: walkers(ragged=True).clusters.detect(30).clusters.motion(5),
    ],
)
def test_it_starts_from_a_datasets_own_clusters_and_keeps_its_other_settings(make):
    ds = make()
    app = explore(ds)
    assert app.found.identical(ds)
    app.controls.min_shared.value = 0.9
    found = run_python(app, ds=ds)["found"]
    assert found.attrs["min_shared"] == 0.9
    for name in ds.attrs.keys() - {"min_shared", "smooth_report"}:
        assert found.attrs[name] == ds.attrs[name]


def test_stale_ids_are_decided_again_and_stops_can_be_turned_off():
    ds = simulated().clusters.detect(50).clusters.motion(9).isel(trajectory=slice(20))
    app = explore(ds)
    app.controls.error_radius.value = 0
    assert "moving" not in run_python(app, ds=ds)["found"]


def test_an_error_is_shown_until_its_cause_is_gone(app):
    app.controls.eps.value = 0
    app.views.player.value = 0
    assert app.error.visible
    assert "eps must be a number above 0" in app.error.value
    assert "eps=2.5" in app.views.details.code.value
    app.controls.eps.value = 2


def test_a_fault_of_our_own_is_shown_too(app, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(app.views.map, "draw", lambda *_: {}["<i>"])
        app.views.player.value = 0
    assert app.error.value.startswith("KeyError: &#x27;&lt;i&gt;")
    app.views.player.value = 1


def test_every_two_tick_scene_opens(app):
    for relation in cl.RELATIONS:
        app.data.value = relation.lower()
        assert relation in relations(app)
    run_python(app)


def test_an_upload_asks_for_what_it_needs_and_keeps_ids_as_text(app, tmp_path, monkeypatch):
    content = gzip.compress(fixes().to_csv(index=False).encode())
    app.data.value = UPLOAD
    app.upload.file.value = {"walk.csv.gz": content}
    assert "trajectory=" in app.error.value
    assert not app.views.layout.visible
    app.upload.fields["trajectory"].value = "who"
    assert "Try step=" in app.error.value
    app.upload.fields["step"].value = "1min"
    assert app.controls.eps.value == walkers().clusters.suggest_eps()

    app.controls.eps.value = 30
    app.views.table.member.value = NAMES[3]
    assert relations(app)[-1] == "T_LEAVE"
    app.views.table.rows.selection = [2]
    assert "&quot;); raise" in app.views.details.explanation.value
    monkeypatch.chdir(tmp_path)
    (tmp_path / "walk.csv.gz").write_bytes(content)
    run_python(app)


def test_an_upload_shows_the_field_that_an_error_names_and_has_a_limit(monkeypatch):
    app = explore(cl.datasets.load("end"))
    app.data.value = UPLOAD
    assert not app.upload.fields["time_format"].visible
    app.upload.file.value = {"../a.csv": "id,time,x,y\n1,01/02/2020,0,0\n1,03/04/2020,1,1\n"}
    assert app.upload.fields["time_format"].visible
    assert "tmp" not in app.error.value
    monkeypatch.setattr(upload, "MOST_MEGABYTES", 1)
    app.upload.file.value = {"b.csv": bytes(10**6 + 1)}
    assert "over 1 MB" in app.error.value


def test_the_python_of_a_served_file_begins_by_reading_it(tmp_path):
    fixes().to_csv(path := tmp_path / "walk.csv", index=False)
    source = reading_code([path], {"trajectory": "who"}, {"step": "1min"}, detect={"eps": 30})
    exec(source, made := {"cl": cl})
    run_python(Explorer(made["ds"], source))


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(ValueError, match=f"Cannot serve on port {port}: .* Choose another"):
            serve(port=port, open_browser=False)


def test_a_narrow_diagram_has_room_for_fewer_marks():
    app = cl.datasets.load("city").clusters.explore()
    wide = len(drawn(app.views.timeline, "marks"))
    app.views.timeline.figure.set_from_json("inner_width", 300)
    assert 0 < len(drawn(app.views.timeline, "marks")) < wide
