"""Steps that drive the explorer's widgets as its page does, without a browser."""

import base64
from io import BytesIO
from types import SimpleNamespace

import pandas as pd

import clustlife_nb as cl
from clustlife_nb.apps.explorer.state import PYTHON, UPLOAD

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
    return app.store.state.listed.value["relation"].tolist()


def drawn(canvas, layer, column="x"):
    return list(canvas.sources[layer].data[column])


def click(canvas, x, y):
    (callback,) = canvas.figure._event_callbacks["tap"]
    callback(SimpleNamespace(x=x, y=y))


def go_to(app, tick):
    player = app.events.player
    player.request = [player.answered + 1, player.stamp, tick]


def on_page(app):
    _, names, rows = app.events.table.rows.page
    return pd.DataFrame([row[2:] for row in rows], columns=names)


def choose(app, row):
    rows = app.events.table.rows
    stamp, _, page = rows.page
    rows.request = [object(), stamp, page[row][0]]


def send(picker, files):
    """Send pairs of a name and bytes as the page does, in two pieces each."""
    for k, (name, content) in enumerate(files):
        for start, part in (0, content[:9]), (9, content[9:]):
            is_last = bool(start) and k == len(files) - 1
            text = base64.b64encode(part).decode()
            picker.piece = [picker.received + 1, name, text, k, start, is_last]


def upload(app, files):
    app.data.value = UPLOAD
    send(app.upload.picker, list(files.items()))


def downloaded(app, button):
    app.downloads.courier.file = []
    button.clicks += 1
    assert not app.error.visible, app.error.value
    return BytesIO(base64.b64decode(app.downloads.courier.file[1]))


def run_python(app, **names):
    """Run the app's code, and check that it gives what is on show."""
    app.events.details.tabs.value = PYTHON
    assert not app.error.visible, app.error.value
    exec(app.events.details.python.code.value, names)
    assert names["found"].equals(app.found)
    pd.testing.assert_frame_equal(names["events"], app.store.state.listed.value)
    return names
