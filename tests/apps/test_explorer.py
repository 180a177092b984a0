import base64
import gzip
import os
import socket
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans

import clustlife_nb as cl
from clustlife_nb.apps.explorer import explore, serve
from clustlife_nb.apps.explorer.app import UPLOAD, Explorer
from clustlife_nb.apps.explorer.code import reading_code
from clustlife_nb.apps.explorer.details import EXPLANATION, LIFE, SUMMARY
from clustlife_nb.apps.explorer.timeline import ALLUVIAL, STORYLINE
from tests.making import on_a_line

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
    return app.views.table.events["relation"].tolist()


def drawn(canvas, layer, column="x"):
    return list(canvas.sources[layer].data[column])


def click(canvas, x, y):
    (callback,) = canvas.figure._event_callbacks["tap"]
    callback(SimpleNamespace(x=x, y=y))


def upload(app, files):
    """Send files as the page does, in two pieces each."""
    app.data.value = UPLOAD
    pieces = [(name, part) for name, all in files.items() for part in (all[:9], all[9:])]
    picker = app.upload.picker
    for k, (name, part) in enumerate(pieces):
        text = base64.b64encode(part).decode()
        picker.piece = [picker.received + 1, name, text, k == 0, k == len(pieces) - 1]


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
    assert drawn(app.views.timeline, "seams")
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

    mark = views.timeline.diagram.shapes.marks.query("relation == 'DETACH' and cluster == 1").iloc[
        0
    ]
    click(views.timeline, mark["x"], mark["y"])
    assert views.table.chosen()[["relation", "cluster"]].tolist() == ["DETACH", 1]
    assert views.details.tabs.active == EXPLANATION

    click(views.timeline, 0, views.timeline.diagram.shapes.bands["y"].iloc[0])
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
    app.views.follow.value = "1"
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
    views.table.rows.selection = [0]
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
    assert views.timeline.diagram.shapes.bands["start"].min() == 40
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


def kinds():
    return simulated().assign_coords(kind=("trajectory", ["a", "b"] * 20))


def test_the_rules_for_neighbours_can_be_set_and_lifted():
    ds = kinds()
    app = explore(ds)
    plain, controls = app.found, app.controls
    assert (controls.by.options, controls.where.options) == (["kind", "moving"], ["", "moving"])
    controls.by.value, controls.where.value = ["kind"], "moving"
    assert "error_radius" in app.error.value
    controls.error_radius.value, controls.min_contact.value = 9, 2
    controls.max_relative_speed.value = 30
    rules = {"by": "kind", "where": "moving", "min_contact": 2, "max_relative_speed": 30}
    expected = ds.clusters.motion(9).clusters.detect(50, **rules)
    assert run_python(app, ds=ds)["found"]["cluster"].equals(expected["cluster"])
    assert not expected["cluster"].equals(plain["cluster"])
    controls.by.value, controls.where.value, controls.min_contact.value = [], "", 1
    controls.max_relative_speed.value = None
    assert app.found["cluster"].equals(plain["cluster"])


@pytest.mark.parametrize(
    "make",
    [
        lambda: simulated().clusters.detect(40, min_cluster=4, min_samples=2, count_strays=True),
        lambda: simulated().clusters.detect(50).clusters.smooth(2).clusters.motion(9, min_stop=2),
        lambda: simulated().clusters.detect(50).isel(time=slice(20, None)),
        lambda: kinds().clusters.detect(50, by="kind", min_contact=3, max_relative_speed=30),
        lambda: kinds().clusters.detect(50, by=["kind"], where=simulated()["x"] > 500),
        lambda: simulated().clusters.motion(9).clusters.detect(50, where="moving"),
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
    upload(app, {"walk.csv.gz": content})
    assert "trajectory=" in app.error.value
    app.upload.fields["trajectory"].value = "who"
    assert "Try step=" in app.error.value
    app.upload.fields["step"].value = "1min"
    assert app.controls.eps.value == walkers().clusters.suggest_eps()

    app.controls.eps.value = 30
    app.views.follow.value = NAMES[3]
    assert relations(app)[-1] == "T_LEAVE"
    app.views.table.rows.selection = [2]
    assert "&quot;); raise" in app.views.details.explanation.value
    monkeypatch.chdir(tmp_path)
    (tmp_path / "walk.csv.gz").write_bytes(content)
    run_python(app)


def test_a_result_stays_until_another_works_and_a_scene_keeps_its_settings(app):
    app.controls.min_shared.value, app.views.follow.value = 0.9, "7"
    found = app.found
    upload(app, {"../a.csv": b"id,time,x,y\n1,01/02/2020,0,0\n2,03/04/2020,1,1\n"})
    app.views.timeline.ruler.value = "[300, 200]"
    assert (app.found is found, app.views.layout.visible, app.error.visible) == (True, True, True)
    assert app.upload.fields["time_format"].visible
    assert "a.csv" in app.error.value
    assert "tmp" not in app.error.value
    app.data.value = "merge"
    assert (app.controls.min_shared.value, app.views.followed) == (0.8, None)
    app.data.value = "Your data"
    assert (app.controls.min_shared.value, app.views.followed) == (0.9, 7)
    assert app.found.identical(found)


def test_only_the_step_changes_and_keywords_end_with_their_file(app):
    table = fixes().rename(columns={"who": "id"})
    upload(app, {"walk.csv": pd.concat([table, table[:2]]).to_csv(index=False).encode()})
    app.upload.fields["step"].value = "1min"
    assert "walk.csv" in app.status.value
    assert "Left out 2 of 30 rows (repeated fix: 2)" in app.status.value
    app.controls.eps.value, app.controls.window.value, app.views.follow.value = 33, 2, "it's"
    app.upload.fields["step"].value = "30"
    assert app.error.visible
    assert app.found.attrs["step"] == "1min"
    app.upload.fields["step"].value = "30s"
    assert [app.found.attrs[name] for name in ("step", "eps", "smooth_window")] == ["30s", 33, 2]
    assert (app.controls.eps.value, app.views.followed) == (33, "it's")
    upload(app, {"other.csv": b"id,t,x,y\n1,0,0,0\n1,1,0,0\n2,0,500,0\n2,1,500,0\n"})
    assert (app.upload.fields["step"].value, app.found.sizes["trajectory"]) == ("", 2)


@pytest.mark.parametrize(
    "keywords", [{"format": "tdrive"}, {"trajectory": "0", "time": "1", "lon": "2", "lat": "3"}]
)
def test_files_without_a_header_have_a_way_forward(app, keywords):
    files = {
        f"{k}.txt": "".join(f"{k},2008-02-02 15:0{t}:00,116.{k},39.9\n" for t in range(5)).encode()
        for k in range(1, 4)
    }
    upload(app, dict(list(files.items())[:1]))
    assert "tdrive, cabspotting" in app.error.value
    app.upload.fields["format"].value = "tdrive"
    assert "choose all the files at once" in app.error.value
    upload(app, files)
    for name, value in keywords.items():
        assert app.upload.fields[name].visible
        app.upload.fields[name].value = value
    assert app.found.sizes == {"trajectory": 3, "time": 5}


def test_an_uploaded_run_is_the_saved_run(app, tmp_path):
    ds = simulated().clusters.detect(43, min_cluster=4).clusters.smooth(2)
    ds.clusters.save(tmp_path / "clusters.nc")
    upload(app, {"clusters.nc": (tmp_path / "clusters.nc").read_bytes()})
    assert app.found["cluster"].equals(ds["cluster"])
    assert (app.controls.eps.value, app.controls.window.value) == (43, 2)


def test_table_page_and_filter_agree_after_a_slider():
    app = explore(simulated())
    table = app.views.table
    table.turners[-1].clicks += 1
    table.rows.selection = [len(table.rows.value) - 1]
    assert table.chosen().equals(table.events.iloc[-1])
    table.cluster.value = "1"
    app.controls.eps.value = 40
    assert (table.cluster.value, table.count.value[:9]) == ("", "Page 1 of")
    assert table.rows.value["relation"].tolist() == relations(app)[:6]


def test_an_individual_is_offered_found_marked_and_followed():
    x = np.arange(30) * 100.0 + np.arange(3)[:, None]
    ds = on_a_line(*x).assign_coords(trajectory=["07", "17", "Ada"]).clusters.detect(5)
    app = explore(ds)
    views = app.views
    assert views.follow.options == ["07", "17", "Ada"]
    views.follow.value = "70"
    views.player.value = 1
    assert "no trajectory &#x27;70&#x27;" in app.error.value
    for text, id in ("ada", "Ada"), ("7", "07"):
        views.follow.value = text
        assert drawn(views.map, "followed", "trajectory") == [id]
    views.player.value = 25
    west, _, east, _ = views.map.bounds()
    assert 2000 < west < 2500 < east < 3000
    run_python(app, ds=ds)


def test_a_split_and_a_cluster_are_told_by_name():
    x = [[0, 0], [1, 1], [2, 2], [3, 50], [4, 51], [5, 52], [6, 99]]
    app = explore(on_a_line(*x).assign_coords(trajectory=list("abcdefg")).clusters.detect(2))
    app.views.table.rows.selection = [relations(app).index("SPLIT")]
    for told in "To cluster 1:</b> a, b, c", "To cluster 2:</b> d, e, f", "To no cluster:</b> g":
        assert told in app.views.details.explanation.value
    click(app.views.map, 51, 0)
    assert app.views.details.members.value.endswith("cluster 2 at 1:</b> d, e, f")


@pytest.mark.parametrize("n", [12, 60])
def test_the_storyline_is_shown_for_a_herd_and_answers_to_clicks(n):
    ds = cl.datasets.simulate(n, 60).clusters.detect(50)
    app = explore(ds)
    views, timeline = app.views, app.views.timeline
    assert timeline.kind.value == (STORYLINE if n == 12 else ALLUVIAL)
    timeline.kind.value = STORYLINE
    assert not drawn(timeline, "bands", "xs")
    moments = timeline.diagram.shapes.moments
    moment, line = np.argwhere(moments.cluster >= 0)[0]
    click(timeline, moments.edges[moment], moments.y[moment, line])
    assert views.cluster == moments.cluster[moment, line]
    assert drawn(timeline, "glow", "xs")
    name = timeline.diagram.shapes.names.iloc[-1]
    click(timeline, name["x"], name["y"])
    assert str(views.followed) == name["text"]
    timeline.figure.tags = [[20, 0], [40, 1]]
    made = run_python(app, ds=ds)
    assert set(made["storyline"].Labels.I["text"]) == set(timeline.diagram.shapes.names["text"])


def test_times_are_local_and_the_map_has_the_tracks_and_the_diagrams_colours():
    app = explore()
    views = app.views
    assert views.table.rows.value["time (Europe/London)"][0] == "15:01:00"
    assert drawn(views.map, "tracks", "image")[0].any()
    on_map, in_diagram = (
        dict(zip(drawn(*layer, "cluster"), drawn(*layer, "colour"), strict=True))
        for layer in ((views.map, "members"), (views.timeline, "bands"))
    )
    assert {on_map[id] == in_diagram[id] for id in on_map.keys() & in_diagram} == {True}


def test_the_map_keeps_its_aspect_in_any_frame(app):
    for size in [300, 400], [700, 200]:
        app.views.map.ruler.value = str(size)
        west, south, east, north = app.views.map.bounds()
        assert (east - west) / (north - south) == pytest.approx(size[0] / size[1], rel=0.01)


def test_it_works_with_the_comms_of_vs_code():
    code = (
        "from IPython import InteractiveShell; InteractiveShell.instance()\n"
        "import clustlife_nb as cl, panel as pn\n"
        "app = cl.datasets.load('merge').clusters.explore()\n"
        "assert pn.config.comms == 'vscode'\n"
        "assert 'application/vnd.jupyter.widget-view+json' in str(app._repr_mimebundle_())"
    )
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"VSCODE_PID": "1"}, check=True)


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
    app.views.timeline.ruler.value = "[300, 230]"
    assert 0 < len(drawn(app.views.timeline, "marks")) < wide
