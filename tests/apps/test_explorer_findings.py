from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import clustlife_nb as cl
from clustlife_nb.accessor import Clusters
from clustlife_nb.apps.explorer import explore
from clustlife_nb.apps.explorer.findings import QUESTIONS
from clustlife_nb.apps.explorer.sentences import FIELDS, OPTIONS, SETTINGS
from clustlife_nb.apps.explorer.state import EVENTS, FINDINGS, SAVE
from tests.apps.explorer import choose, downloaded, drawn, run_python, upload

SLOW = {"min_members": 2, "max_speed": 1, "min_duration": "5h"}


@pytest.fixture(scope="module")
def herd():
    return cl.datasets.load("herd").isel(time=slice(240)).clusters.detect(50, min_cluster=2)


@pytest.fixture(scope="module")
def app(herd):
    app = explore(herd)
    app.view.value = FINDINGS
    return app


def open_finding(app, name, **options):
    view = app.findings
    view.others.value, view.question.value = True, name
    for option, value in options.items():
        view.options[option].value = value
    return view


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("Who is with whom", {"colour": "sex"}, lambda c: c.association()),
        ("Against chance", {"draws": "99"}, lambda c: c.null_test("share", 99)),
        ("How often groups divide", {"against": "hour"}, lambda c: c.rates("divides", "hour")),
        ("Fissions and fusions", {}, lambda c: c.fission_fusion()),
        ("How long groups last", {"curves": "by birth"}, lambda c: c.survival(by="birth")),
        ("Groups", {"first": "longest"}, lambda c: c.lifetimes()),
        ("Time in groups", {"against": "sex"}, lambda c: c.rates("in_cluster", "sex")),
        ("Queues", {"min_members": "2"}, lambda c: c.congestion(**SLOW)),
        ("Life stories", {}, lambda c: c.stories()),
    ],
)
def test_a_finding_is_the_notebooks_table_as_csv_and_in_python(
    app, herd, tmp_path, name, options, expected
):
    view = open_finding(app, name, **options)
    if view.start.visible:
        assert not view.bar.visible
        view.start.clicks += 1
    assert not view.refusal.visible, view.refusal.value
    cl.write_table(expected(herd.clusters), tmp_path / "table.csv")
    rows = downloaded(app, view.savers["table"][0]).read().splitlines()
    assert sorted(rows) == sorted((tmp_path / "table.csv").read_bytes().splitlines())

    finding = app.store.state.on_show
    exec(view.python.code.value, made := {"ds": herd})
    pd.testing.assert_frame_equal(made[finding.table.name], finding.table.value)
    for pane in view.picture:
        assert made[finding.picture.name].opts["title"] == pane.object.opts["title"]

    stamp, _, rows = view.rows.page
    view.rows.request = [object(), stamp, rows[0][0]]
    assert view.spot.layout.visible
    assert drawn(view.spot.map, "rings"), view.spot.words.value
    exec(view.python.code.value, made := {"ds": herd})
    assert len(made["chosen_row"]) >= 2


def test_pictures_the_methods_and_the_report_can_be_taken_away(app, herd):
    open_finding(app, "How often groups divide", against="hour")
    open_finding(app, "Against chance", draws="99").start.clicks += 1
    view = open_finding(app, "How long groups last")
    svg, png = (downloaded(app, button) for button in view.savers["picture"])
    assert b"How long they last" in svg.read()
    assert Image.open(png).width == 1500
    open_finding(app, "Methods")
    text = downloaded(app, view.savers["text"][0]).read().decode()
    assert text.startswith(herd.clusters.summary().methods)
    assert herd.clusters.null_test("share", 99).attrs["methods"] in text
    assert herd.clusters.rates("divides", "hour").attrs["methods"] in text
    exec(view.python.code.value, made := {"ds": herd})
    assert made["methods"] == text.strip()
    report = downloaded(app, app.report).read().decode()
    assert herd.attrs["title"] in report
    assert "not tested against chance" not in report


def test_each_picture_of_the_events_can_be_saved():
    app = explore(cl.datasets.load("split"))
    app.events.details.tabs.value = SAVE
    savers = app.events.details.savers
    assert [name for name, row in savers.items() if row.visible] == ["map", "diagram"]
    choose(app, 0)
    assert b"Distance between" in downloaded(app, savers["event"][1]).read()


def test_a_finding_waits_until_it_is_opened_and_follows_the_settings(herd, monkeypatch):
    asked = []
    real = Clusters.fission_fusion
    monkeypatch.setattr(Clusters, "fission_fusion", lambda self: asked.append(1) or real(self))
    app = explore(herd)
    view = open_finding(app, "Fissions and fusions")
    assert not asked
    app.view.value = FINDINGS
    before = view.words.value
    app.view.value, app.controls.eps.value = EVENTS, 100
    assert len(asked) == 1
    app.view.value = FINDINGS
    assert (len(asked), view.words.value != before) == (2, True)


def test_a_refusal_stays_with_its_finding_and_its_advice_can_be_followed(herd):
    app = explore(herd.isel(time=slice(20)))
    app.view.value = FINDINGS
    view = open_finding(app, "Against chance", draws="99")
    view.start.clicks += 1
    assert "period=False" in view.refusal.value
    open_finding(app, "Against chance", period="False (any shift)", max_shift="'10h'")
    view.start.clicks += 1
    assert "within blocks of up to 10h" in view.words.value
    app.controls.eps.value = 60
    assert not view.bar.visible


def test_every_finding_opens_where_there_is_nothing_to_find():
    app = explore(cl.datasets.load("split"))
    app.controls.eps.value, app.view.value = 0.001, FINDINGS
    for name in QUESTIONS:
        assert not open_finding(app, name).refusal.visible, app.findings.refusal.value


def test_a_fleet_is_offered_its_own_findings_and_a_route_is_mapped():
    ds = cl.datasets.load("town")
    routes = np.resize([7, 801], ds.sizes["trajectory"])
    app = explore(ds.assign_coords(route=("trajectory", routes)))
    app.controls.by.value, app.view.value = ["route"], FINDINGS
    view = app.findings
    assert {"Jams", "Against chance"} & set(view.question.options) == {"Jams"}
    assert view.rows.page[1][:3] == ["cluster", "route", "max_members"]
    view.question.value = "Jams"
    view.rows.request = [1, view.rows.page[0], 0]
    assert len(drawn(view.spot.map, "rings")) == ds.clusters.jams(200)["max_members"].max()
    view.question.value = "Time in groups"
    view.rows.request = [2, view.rows.page[0], 0]
    assert "Where route" in view.spot.words.value


def test_every_setting_field_and_option_has_its_sentence(app):
    marked = {name for part in app.__panel__().select() for name in part.css_classes}
    assert marked >= {*SETTINGS, *FIELDS, *OPTIONS}
    assert set(SETTINGS) == set(app.store.state.data.values({}))


def test_twins_are_named_and_can_be_left_out(herd, tmp_path, monkeypatch):
    table = herd[["x", "y"]].to_dataframe().dropna().reset_index()[["trajectory", "time", "x", "y"]]
    twin = table[table["trajectory"] == "ada"].assign(trajectory="copy")
    monkeypatch.chdir(tmp_path)
    pd.concat([table, twin]).to_csv("herd.csv", index=False)
    app = explore(cl.datasets.load("split"))
    assert not app.cautions.unfold.visible
    upload(app, {"herd.csv": Path("herd.csv").read_bytes()})
    assert app.cautions.unfold.visible
    assert "copy with ada" in app.cautions.text.value
    app.cautions.unfold.value = True
    assert app.cautions.layout.visible
    app.cautions.leave_out.clicks += 1
    assert not app.cautions.unfold.visible
    assert "copy" not in app.found["trajectory"]
    Path("deployments.csv").write_bytes(downloaded(app, app.upload.periods).read())
    run_python(app)
