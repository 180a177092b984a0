import pandas as pd
import pytest

import clustlife_nb as cl


@pytest.fixture
def fixes():
    minutes = {"a": [0, 1, 1, 2, 3], "b": [0, 3], "c": [2]}
    rows = [(id, f"2021-03-20 12:0{t}Z", 10, 50) for id in minutes for t in minutes[id]]
    rows += [("c", "2021-03-20 12:03Z", 0, 0), ("c", "", 10, 50)]
    table = pd.DataFrame(rows, columns=["<b>who</b>", "time", "lon", "lat"])
    return cl.read(table, trajectory="<b>who</b>")


def test_fixes(fixes):
    report = cl.quality(fixes)
    assert (report.rows, report.coverage) == (10, None)
    assert report.dropped == {"no time": 1, "placeholder position": 1, "repeated fix": 1}
    for part in "7 (70.0%)", "median 60 s", "longest 3 min", "of 3 trajectories", "12:03:00 UTC":
        assert part in str(report)


def test_intervals_follow_a_selection(fixes):
    assert cl.quality(fixes[fixes["trajectory"] == "b"]).intervals["shortest"] == 180
    assert cl.quality(fixes[fixes["trajectory"] == "c"]).intervals == {}


@pytest.mark.parametrize("kind", ["grid", "ragged", "chunked"])
def test_share_of_ticks_with_a_position(fixes, kind):
    ds = cl.resample(fixes, "1min", max_gap="1min", ragged=kind == "ragged")
    report = cl.quality(ds.chunk(time=2) if kind == "chunked" else ds)
    assert report.coverage.to_dict() == {"a": 1, "b": 0.5, "c": 0.25}
    assert (report.rows, report.intervals["longest"]) == (10, 180)
    assert "58.3%" in str(report)


@pytest.mark.parametrize("layout", [{}, {"ragged": True}, {"chunks": 7}])
@pytest.mark.parametrize(
    ("settings", "unbridged", "limit"),
    [
        ({}, 0.4, "max_gap = 3 to 6 by trajectory (the default; median 3) left 40.0%"),
        ({"max_gap": 50}, 0.24, "max_gap = 50 left 24.0%"),
        ({"max_gap": 10, "method": "next"}, 0.32, "left 32.0%"),
        ({"max_gap": 10, "method": "nearest"}, 0.24, "left 24.0%"),
        ({"parked": 1}, 0.16, "and parked = 1 left 16.0%"),
    ],
)
def test_the_gap_in_use_and_the_time_left_unbridged(layout, settings, unbridged, limit):
    parks = pd.DataFrame({"id": "parks", "time": [*range(41), 100], "x": 0})
    drives = pd.DataFrame({"id": "drives", "time": [*range(0, 61, 2), 100], "x": range(0, 320, 10)})
    late = pd.DataFrame({"id": "late", "time": range(50, 101), "x": -9})  # So there is no break.
    fixes = pd.concat([parks, drives, late]).assign(y=0)
    report = cl.quality(cl.resample(fixes, **layout, **settings))
    assert report.unbridged == pytest.approx(unbridged)
    assert limit in str(report)


def test_a_dataset_that_was_never_read():
    report = cl.quality(cl.from_labels(pd.DataFrame([[0, None], [-1, 0]])))
    assert (report.rows, report.coverage.tolist()) == (None, [0.5, 1])


def test_names_stay_text_in_a_notebook(fixes):
    html = cl.quality(fixes)._repr_html_()
    assert "&lt;b&gt;who" in html
    assert "<b>" not in html
