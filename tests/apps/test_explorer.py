import gzip
import io
import os
import socket
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans

import clustlife_nb as cl
from clustlife_nb.apps.explorer import explore, serve
from clustlife_nb.apps.explorer.app import Explorer, first_state
from clustlife_nb.apps.explorer.code import reading_code
from clustlife_nb.apps.explorer.state import ALLUVIAL, EXPLANATION, LIFE, STORYLINE, SUMMARY, UPLOAD
from tests.apps.explorer import (
    NAMES,
    choose,
    click,
    downloaded,
    drawn,
    fixes,
    go_to,
    on_page,
    relations,
    run_python,
    send,
    upload,
    walkers,
)
from tests.making import on_a_line


@pytest.fixture
def app():
    app = explore(cl.datasets.load("figure7a"))
    yield app
    assert not app.error.visible, app.error.value


def test_a_slider_recomputes_every_view(app):
    assert relations(app)[:2] == ["C_LEAVE", "C_LEAVE"]
    app.controls.min_shared.value = 0.85
    assert relations(app)[:2] == ["SPLIT", "END"]
    assert set(drawn(app.events.map, "members", "cluster")) == {1, 2, 3}
    assert drawn(app.events.timeline, "seams")
    assert "SPLIT" in drawn(app.events.timeline, "marks", "relation")
    app.controls.min_shared.value = 0.8000000000000002
    assert relations(app)[0] == "C_LEAVE"
    app.controls.min_cluster.value = 5
    assert relations(app) == 8 * ["T_LEAVE"]
    app.controls.eps.value = 0.2
    assert relations(app) == []
    assert "no clusters" in app.events.timeline.note.text
    assert len(drawn(app.events.map, "free")) == 40


def test_choosing_an_event_jumps_rings_and_explains(app):
    views = app.events
    go_to(app, 0)
    assert views.timeline.cursor.location == 0
    choose(app, 0)
    assert views.player.tick == views.timeline.cursor.location == 1
    members = app.found["x"].sel(trajectory=list(app.store.state.event["members"]), time=1)
    assert sorted(drawn(views.map, "rings")) == sorted(members.values)
    assert "32/40" in views.details.working.value
    assert "= eps" in views.details.explanation.value
    assert "Distance between" in views.details.distance[0].object.opts["title"]
    click(views.map, -100, -100)
    assert drawn(views.map, "rings") == drawn(views.timeline, "chosen", "xs") == []


def test_clicks_choose_clusters_events_and_times(app):
    views = app.events
    members = views.map.sources["members"].data
    click(views.map, members["x"][-1], members["y"][-1])
    assert (app.store.state.cluster, views.details.tabs.value) == (2, LIFE)
    assert "cluster 2" in views.details.life[0].object.opts.get().kwargs["title"]

    mark = views.timeline.diagram.shapes.marks.query("relation == 'DETACH' and cluster == 1").iloc[
        0
    ]
    click(views.timeline, mark["x"], mark["y"])
    assert app.store.state.event[["relation", "cluster"]].tolist() == ["DETACH", 1]
    assert views.details.tabs.value == EXPLANATION

    click(views.timeline, 0, views.timeline.diagram.shapes.bands["y"].iloc[0])
    assert (app.store.state.cluster, views.player.tick, app.store.state.event) == (0, 0, None)
    click(views.map, -100, -100)
    assert app.store.state.cluster is None


def test_filters_narrow_the_table_the_marks_and_the_download(app):
    views, table = app.events, app.events.table
    table.relations.value = ["DETACH", "START"]
    table.clusters.value = "2"
    assert relations(app) == ["START", "DETACH"]
    assert drawn(app.events.timeline, "marks", "cluster") == [2]
    assert pd.read_csv(downloaded(app, table.download))["relation"].tolist() == ["START", "DETACH"]
    app.events.follow.value = "1"
    assert relations(app) == []
    table.clusters.value = "1"
    assert relations(app) == ["START", "DETACH"]
    run_python(app, ds=cl.datasets.load("figure7a"))
    views.follow.value, table.clusters.value = "", "1, 2"
    assert relations(app) == 2 * ["START", "DETACH"]
    table.clusters.value = "none"
    assert "The field Clusters takes ids" in app.error.value
    table.clusters.value = ""


def test_the_python_reproduces_the_view(capsys):
    app = explore()
    app.controls.eps.value, app.controls.smooth.value = 60, 3
    app.controls.error_radius.value = 20
    views = app.events
    views.table.censored.value = False
    views.table.relations.value = ["SPLIT"]
    choose(app, 0)
    made = run_python(app)
    assert "SPLIT of cluster" in capsys.readouterr().out
    assert "state" in on_page(app)
    assert drawn(views.map, "stopped")
    look = made["cluster_map"].opts.get().kwargs
    assert look["title"].startswith(views.map.figure.title.text)
    assert np.mean(look["xlim"]) == pytest.approx(np.mean(views.map.bounds()[::2]), abs=1e-5)
    assert len(made["cluster_map"].Points.III) == app.store.state.event["n_members"]
    assert f"cluster {app.store.state.cluster}" in made["life"].opts.get().kwargs["title"]
    views.details.tabs.value = SUMMARY
    assert "Smoothing over 3 ticks" in views.details.summary.value


def test_zooming_lays_out_what_is_in_view():
    ds = cl.datasets.simulate(60, 100)
    app = explore(ds)
    views, whole = app.events, app.events.map.bounds()
    views.timeline.figure.tags = [[39.5, 0], [60.5, 1]]
    assert views.timeline.diagram.shapes.bands["start"].min() == 40
    views.map.figure.tags = [[-9000, -9000], [-8000, -8000]]
    assert drawn(views.map, "members") == []
    assert run_python(app, ds=ds)["part"].sizes["time"] == 21
    choose(app, 0)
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
    assert (controls.by.options, controls.where.options) == (
        ["kind", "moving"],
        ["", "moving", "stopped"],
    )
    controls.by.value, controls.where.value = ["kind"], "moving"
    assert "the field error_radius" in app.error.value
    controls.error_radius.value, controls.fields["min_contact"].value = 9, "2"
    controls.fields["max_relative_speed"].value = "30"
    controls.fields["outer_eps"].value = "70"
    rules = {"by": "kind", "where": "moving", "min_contact": 2, "max_relative_speed": 30}
    rules["outer_eps"] = 70
    expected = ds.clusters.motion(9).clusters.detect(50, **rules)
    assert run_python(app, ds=ds)["found"]["cluster"].equals(expected["cluster"])
    assert not expected["cluster"].equals(plain["cluster"])
    controls.by.value, controls.where.value, controls.fields["min_contact"].value = [], "", "1"
    controls.fields["max_relative_speed"].value = controls.fields["outer_eps"].value = ""
    assert app.found["cluster"].equals(plain["cluster"])


@pytest.mark.parametrize("ragged", [False, True])
def test_only_the_stopped_can_be_clustered(ragged):
    rows = [(id, t, id + (500 + 100 * t) * (id > 2), 0) for id in range(6) for t in range(5)]
    ds = cl.resample(pd.DataFrame(rows, columns=["id", "time", "x", "y"]), ragged=ragged)
    app = explore(ds.clusters.detect(5))
    app.controls.error_radius.value, app.controls.where.value = 9, "stopped"
    found = run_python(app, ds=ds.clusters.detect(5))["found"]
    assert set(found.clusters.memberships()["trajectory"]) == {0, 1, 2}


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
    go_to(app, 0)
    assert app.error.visible
    assert "eps must be a number above 0" in app.error.value
    assert app.found.attrs["eps"] == 2.5
    app.controls.eps.value = 2


def test_a_fault_of_our_own_is_shown_too(app, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(app.events.map, "draw", lambda *_: {}["<i>"])
        go_to(app, 0)
    assert "KeyError: &#x27;&lt;i&gt;" in app.error.value
    choose(app, 0)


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
    app.events.follow.value = NAMES[3]
    assert relations(app)[-1] == "T_LEAVE"
    choose(app, 2)
    assert "&quot;); raise" in app.events.details.explanation.value
    monkeypatch.chdir(tmp_path)
    (tmp_path / "walk.csv.gz").write_bytes(content)
    run_python(app)


def test_a_result_stays_until_another_works_and_a_scene_keeps_its_settings(app):
    app.controls.min_shared.value, app.events.follow.value = 0.9, "7"
    found = app.found
    upload(app, {"../a.csv": b"id,time,x,y\n1,01/02/2020,0,0\n2,03/04/2020,1,1\n"})
    app.events.timeline.ruler.value = "[300, 200]"
    assert (app.found is found, app.events.layout.visible, app.error.visible) == (True, True, True)
    assert app.upload.fields["time_format"].visible
    assert "a.csv" in app.error.value
    assert "tmp" not in app.error.value
    app.data.value = "merge"
    assert (app.controls.min_shared.value, app.store.state.followed) == (0.8, None)
    app.data.value = "Your data"
    assert (app.controls.min_shared.value, app.store.state.followed) == (0.9, 7)
    assert app.found.identical(found)


def test_only_the_step_changes_and_keywords_end_with_their_file(app):
    table = fixes().rename(columns={"who": "id"})
    upload(app, {"walk.csv": pd.concat([table, table[:2]]).to_csv(index=False).encode()})
    app.upload.fields["step"].value = "1min"
    assert "walk.csv" in app.status.value
    assert "Left out 2 of 30 rows (repeated fix: 2)" in app.status.value
    app.controls.eps.value, app.controls.smooth.value, app.events.follow.value = 33, 2, "it's"
    app.upload.fields["step"].value = "30"
    assert app.error.visible
    assert app.found.attrs["step"] == "1min"
    app.upload.fields["step"].value = "30s"
    assert [app.found.attrs[name] for name in ("step", "eps", "smooth_window")] == ["30s", 33, 2]
    assert (app.controls.eps.value, app.store.state.followed) == (33, "it's")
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
    assert (app.controls.eps.value, app.controls.smooth.value) == (43, 2)


def test_table_page_and_filter_agree_after_a_slider():
    app = explore(simulated())
    table = app.events.table
    table.turners[-1].clicks += 1
    choose(app, -1)
    assert app.store.state.event.equals(app.found.clusters.relate().iloc[-1])
    table.clusters.value = "1"
    app.controls.eps.value = 40
    assert (table.clusters.value, table.count.value[:9]) == ("", "Page 1 of")
    assert on_page(app)["relation"].tolist() == relations(app)[:6]


def test_an_individual_is_offered_found_marked_and_followed():
    x = np.arange(30) * 100.0 + np.arange(3)[:, None]
    ds = on_a_line(*x).assign_coords(trajectory=["07", "17", "Ada"]).clusters.detect(5)
    app = explore(ds)
    views = app.events
    assert views.follow.options == ["07", "17", "Ada"]
    views.follow.value = "70"
    go_to(app, 1)
    assert "no trajectory &#x27;70&#x27;" in app.error.value
    for text, id in ("ada", "Ada"), ("7", "07"):
        views.follow.value = text
        assert drawn(views.map, "followed", "trajectory") == [id]
    go_to(app, 25)
    west, _, east, _ = views.map.bounds()
    assert 2000 < west < 2500 < east < 3000
    run_python(app, ds=ds)


def test_a_split_and_a_cluster_are_told_by_name():
    x = [[0, 0], [1, 1], [2, 2], [3, 50], [4, 51], [5, 52], [6, 99]]
    app = explore(on_a_line(*x).assign_coords(trajectory=list("abcdefg")).clusters.detect(2))
    choose(app, relations(app).index("SPLIT"))
    for told in "To cluster 1:</b> a, b, c", "To cluster 2:</b> d, e, f", "To no cluster:</b> g":
        assert told in app.events.details.explanation.value
    click(app.events.map, 51, 0)
    assert app.events.details.members.value.endswith("cluster 2 at 1:</b> d, e, f")


@pytest.mark.parametrize("n", [12, 60])
def test_the_storyline_is_shown_for_a_herd_and_answers_to_clicks(n):
    ds = cl.datasets.simulate(n, 60).clusters.detect(50)
    app = explore(ds)
    views, timeline = app.events, app.events.timeline
    assert views.kind.value == (STORYLINE if n == 12 else ALLUVIAL)
    views.kind.value = STORYLINE
    assert not drawn(timeline, "bands", "xs")
    moments = timeline.diagram.shapes.moments
    moment, line = np.argwhere(moments.cluster >= 0)[0]
    click(timeline, moments.edges[moment], moments.y[moment, line])
    assert app.store.state.cluster == moments.cluster[moment, line]
    assert drawn(timeline, "glow", "xs")
    name = timeline.diagram.shapes.names.iloc[-1]
    click(timeline, name["x"], name["y"])
    assert str(app.store.state.followed) == name["text"]
    timeline.figure.tags = [[20, 0], [40, 1]]
    made = run_python(app, ds=ds)
    saved, shown = made["storyline"].Labels.I.dframe(), timeline.diagram.shapes.names
    order = shown.query("align == 'left'").sort_values("y")["text"].tolist()
    assert saved.sort_values(saved.columns[1])["text"].tolist() == order


def test_times_are_local_and_the_map_has_the_tracks_and_the_diagrams_colours():
    app = explore()
    views = app.events
    assert on_page(app)["time"][0] == "15:01:00"
    assert drawn(views.map, "tracks", "image")[0].any()
    on_map, in_diagram = (
        dict(zip(drawn(*layer, "cluster"), drawn(*layer, "colour"), strict=True))
        for layer in ((views.map, "members"), (views.timeline, "bands"))
    )
    assert {on_map[id] == in_diagram[id] for id in on_map.keys() & in_diagram} == {True}


def test_the_map_keeps_its_aspect_in_any_frame(app):
    for size in [300, 400], [700, 200]:
        app.events.map.ruler.value = str(size)
        west, south, east, north = app.events.map.bounds()
        assert (east - west) / (north - south) == pytest.approx(size[0] / size[1], rel=0.01)


@pytest.mark.skipif(not find_spec("jupyter_bokeh"), reason="it needs the extra notebook")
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
    run_python(Explorer(first_state(made["ds"], source)))


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(ValueError, match=f"Cannot serve on port {port}: .* Choose another"):
            serve(port=port, open_browser=False)


def test_a_narrow_diagram_has_room_for_fewer_marks():
    app = cl.datasets.load("city").clusters.explore()
    wide = len(drawn(app.events.timeline, "marks"))
    app.events.timeline.ruler.value = "[300, 230]"
    assert 0 < len(drawn(app.events.timeline, "marks")) < wide


def routes():
    """Two pairs on two routes, side by side. The pair on route 801 parts at minute 3."""
    table = fixes().rename(columns={"who": "id"})
    return table.assign(route=np.where(table["id"].isin(NAMES[:2]), 7, 801))


def fill(app, **fields):
    for name, value in fields.items():
        app.upload.fields[name].value = value


def test_a_late_tick_or_click_of_other_data_is_ignored():
    app = explore(simulated())
    player, rows = app.events.player, app.events.table.rows
    tick, click_on_row = [1, player.stamp, 0], [1, rows.page[0], rows.page[2][0][0]]
    app.data.value = "merge"
    player.request, rows.request = tick, click_on_row
    assert (app.store.state.tick, app.store.state.row, player.answered) == (1, None, 1)
    run_python(app)


@pytest.mark.parametrize("sheets", ["['a', 'b c']", "sheet=['a', 'b c'],", "a, b c"])
def test_a_list_of_sheets_may_be_pasted_or_typed(app, sheets):
    with pd.ExcelWriter(workbook := io.BytesIO()) as writer:
        for name in "a", "b c":
            table = pd.DataFrame({"time": range(4), "x": 500 * len(name), "y": 1})
            table.to_excel(writer, sheet_name=name, index=False)
    upload(app, {"herd.xlsx": workbook.getvalue()})
    assert "sheet=[&#x27;a&#x27;, &#x27;b c&#x27;]" in app.error.value
    fill(app, sheet=sheets)
    assert app.found["trajectory"].values.tolist() == ["a", "b c"]


def test_files_of_one_name_stay_apart_and_a_format_may_have_quotes(app):
    text = "time,x,y\n01/02/2020,{0},1\n02/03/2020,{0},1\n03/04/2020,{0},1\n"
    app.data.value = UPLOAD
    send(app.upload.picker, [("gps.csv", text.format(x).encode()) for x in (100, 900)])
    assert "time_format=&#x27;%d/%m/%Y&#x27;" in app.error.value
    fill(app, time_format="'%d/%m/%Y'", step="1D")
    assert app.found.sizes == {"trajectory": 2, "time": 63}


def test_new_files_that_fail_leave_the_last_upload_whole(app):
    upload(app, {"walk.csv": routes().to_csv(index=False).encode()})
    fill(app, step="1min")
    app.controls.eps.value = 33
    found = app.found
    upload(app, {"empty.csv": b""})
    app.events.map.ruler.value = "[300, 200]"  # As the message takes up room.
    assert "empty.csv" in app.error.value
    assert app.upload.fields["step"].value == "1min"
    upload(app, {"other.csv": fixes().to_csv(index=False).encode()})
    assert "empty.csv" not in app.error.value
    assert (app.upload.fields["step"].value, app.upload.back.label) == ("", "Back to walk.csv")
    app.upload.back.clicks += 1
    assert (app.upload.fields["step"].value, app.controls.eps.value) == ("1min", 33)
    assert app.found is found


def test_the_value_of_by_is_named_and_the_rule_goes_with_its_column(app):
    upload(app, {"walk.csv": routes().to_csv(index=False).encode()})
    fill(app, step="1min", keep="route")
    app.controls.eps.value, app.controls.min_cluster.value = 30, 2
    app.controls.by.value = ["route"]
    row = relations(app).index("DISPERSE")
    assert on_page(app)["route"][row] == "801"
    choose(app, row)
    assert "route 801" in app.events.details.explanation.value
    app.controls.fields["min_contact"].value = "0"
    assert "min_contact" in app.error.value
    app.controls.fields["min_contact"].value = "1"
    fill(app, keep="")
    assert (app.controls.by.value, app.found.attrs.get("by")) == ([], None)


def test_a_file_of_deployments_cuts_the_tracks(app, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    routes().to_csv("walk.csv", index=False)
    (tmp_path / "periods.csv").write_text("trajectory,start,end\nit's,2024-05-01 08:04,\n")
    upload(app, {"walk.csv": (tmp_path / "walk.csv").read_bytes()})
    fill(app, step="1min", max_speed="inf")
    whole = app.found["lon"].count()
    send(app.upload.deployments, [("periods.csv", (tmp_path / "periods.csv").read_bytes())])
    assert run_python(app)["found"]["lon"].sel(trajectory="it's").count() == 2
    app.upload.undeploy.clicks += 1
    assert app.found["lon"].count() == whole


def test_a_click_on_a_busy_line_gives_the_cluster_of_that_very_tick():
    ds = cl.datasets.load("herd").isel(time=slice(400)).clusters.detect(50, min_cluster=2)
    app = explore(ds)
    app.events.follow.value = "ada"
    timeline, own = app.events.timeline, ds["cluster"].sel(trajectory="ada").values
    moments = timeline.diagram.shapes.moments
    moment = moments.edges.searchsorted(np.arange(400), "right") - 1
    misdrawn = np.flatnonzero(own != moments.cluster[moment, 0])
    for tick in misdrawn[own[misdrawn].argsort()[[0, -1]]]:
        click(
            timeline,
            ds["time"].values[tick].astype("M8[ms]").astype(float),
            moments.y[moment[tick], 0],
        )
        assert app.store.state.cluster == (own[tick] if own[tick] >= 0 else None)
        assert (app.store.state.tick, app.store.state.followed) == (tick, "ada")


def test_the_storyline_of_a_crowd_follows_the_chosen_event():
    app = explore()
    app.events.kind.value, app.events.table.relations.value = STORYLINE, ["SPLIT"]
    for row in 0, 3:
        choose(app, row)
        assert f"members of cluster {app.store.state.cluster}" in app.events.timeline.note.text


def test_the_picture_of_a_zoomed_diagram_has_only_those_ticks_of_ragged_data():
    ds = walkers(ragged=True).clusters.detect(30)
    app = explore(ds)
    app.events.kind.value = ALLUVIAL
    app.events.closer.clicks += 1
    made = run_python(app, ds=ds)
    assert made["part"].sizes["time"] == 2
    assert made["in_view"]["time"].isin(made["part"]["time"].values[1:]).all()
