"""Long work, with a page that asks for its results. A gate holds the work until a test opens it."""

import threading
from concurrent.futures import CancelledError, wait

import pandas as pd
import pytest

import clustlife_nb as cl
from clustlife_nb.apps.explorer import explore, store
from clustlife_nb.apps.explorer.run import Run
from clustlife_nb.apps.explorer.state import EVENTS, FINDINGS
from clustlife_nb.apps.explorer.upload import Upload
from clustlife_nb.progress import WATCH, Watch, progress
from tests.apps.explorer import fixes, upload


@pytest.fixture
def app(monkeypatch):
    monkeypatch.setattr(store, "_PATIENCE", 0)
    app = explore(cl.datasets.load("herd").isel(time=slice(240)).clusters.detect(50, min_cluster=2))
    app.store.progress.asked += 1
    return app


@pytest.fixture
def hold(monkeypatch):
    gate = threading.Event()

    def hold(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: gate.wait() and real(*a, **k))
        return gate

    yield hold
    gate.set()


def doing(app):
    app.store.progress.asked += 1
    return "".join(app.store.progress.work[1:2])


def test_a_setting_given_while_a_file_is_read_holds_for_that_file(app, hold):
    upload(app, {"walk.csv": fixes().rename(columns={"who": "id"}).to_csv(index=False).encode()})
    app.store.wait()
    assert "Try step=" in app.error.value
    gate = hold(Upload, "read")
    app.upload.fields["step"].value = "1min"
    assert (doing(app)[:16], app.error.visible) == ("Reading walk.csv", False)
    app.controls.fields["eps"].value = "200"
    gate.set()
    assert (app.found.sizes["trajectory"], app.found.attrs["eps"]) == (4, 200)
    assert (app.controls.fields["eps"].value, app.controls.eps.value, doing(app)) == (
        "200",
        200,
        "",
    )


def test_a_result_for_earlier_settings_is_dropped(app, hold, monkeypatch):
    gate = hold(Run, "of")
    app.controls.eps.value = 80
    [late] = app.store._tasks
    monkeypatch.undo()  # The next is not held.
    app.controls.eps.value = 30
    assert app.found.attrs["eps"] == 30
    gate.set()
    assert wait([late.result], 60).done
    assert (doing(app), app.found.attrs["eps"], app.controls.eps.value) == ("", 30, 30)


def test_stop_puts_the_settings_back(app, hold):
    found = app.found
    hold(Run, "of")
    app.controls.eps.value = 80
    assert app.events.layout.styles["opacity"] != "1"
    app.store.progress.stops += 1
    assert (doing(app), app.controls.eps.value, app.found is found) == ("", 50, True)
    assert "You stopped this" in app.error.value


def test_the_test_goes_on_beside_other_work_and_can_be_stopped(app):
    app.view.value, app.findings.question.value = FINDINGS, "Against chance"
    app.findings.options["draws"].value = "9,999"
    app.findings.start.clicks += 1
    [test] = app.store._tasks
    app.view.value = EVENTS
    assert app.store._tasks == [test]
    app.view.value = FINDINGS
    app.store.progress.stops += 1
    assert (doing(app), test.watch.is_stopped) == ("", True)
    assert (app.findings.refusal.value, app.findings.start.visible) == (store.STOPPED, True)


def test_a_watch_follows_the_outer_loop_and_stops_any():
    token = WATCH.set(watch := Watch())
    try:
        seen = [watch.loop for _ in progress("ab", "Outer", 2) for _ in progress("c", "Inner", 1)]
        assert (seen, watch.loop) == ([("Outer", 0, 2), ("Outer", 1, 2)], None)
        watch.is_stopped = True
        with pytest.raises(CancelledError):
            cl.from_labels(pd.DataFrame([[0, 0]] * 3)).clusters.relate()
    finally:
        WATCH.reset(token)
