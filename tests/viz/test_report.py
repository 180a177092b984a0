"""What the report says. tests/browser checks that it draws."""

import re
from html import escape

import numpy as np
import pandas as pd
import pytest

import clustlife_nb as cl
from clustlife_nb.core.relations.definitions import DEFINITIONS
from clustlife_nb.reporting.run_tables import RunTables
from clustlife_nb.viz.report import page_of, sections_of, texts_of
from tests.making import on_a_line


@pytest.fixture
def report(tmp_path):
    def write(ds):
        ds.clusters.report(tmp_path / "report.html")
        return (tmp_path / "report.html").read_text("utf-8")

    return write


def words(page):
    return " ".join(re.sub(r"<(script|style).*?</\1>|<[^>]*>", " ", page, flags=re.S).split())


def undrawn(ds):
    run = RunTables(ds)
    return words(page_of(texts_of(run), list(sections_of(run)), None).decode())


def test_it_gives_settings_quality_and_counts_also_of_a_ragged_dataset():
    rows = [(id, t, id + 50 * t * (id > 2), 0) for id in range(6) for t in range(2)]
    fixes = cl.read(pd.DataFrame(rows + rows[:1], columns=["id", "t", "x", "y"]))
    text = undrawn(cl.resample(fixes, 1, ragged=True).clusters.detect(1.5))
    assert "6 trajectories at 2 ticks, from 0 to 1: 3 clusters and 6 events." in text
    assert "eps 1.5" in text
    assert "repeated fix 1" in text
    assert f"SPLIT {DEFINITIONS['SPLIT'].meaning} 1 0" in text
    assert f"DETACH {DEFINITIONS['DETACH'].meaning} 2 0" in text


def test_it_opens_with_the_findings_that_suit_the_data():
    pair = [[-1, 0, 0, 0, -1, 0, 0, 0, -1]] * 2
    text = undrawn(cl.from_labels(pd.DataFrame(pair, ["ann", "<bo>"]), min_cluster=2))
    assert "&lt;bo&gt; and ann 6 9 67%" in text
    assert "seen to divide 2 times and to fuse with others 0 times, in the 6 steps" in text
    assert text.index("The median life of a cluster is 3,") < text.index("Settings")
    fleet = undrawn(cl.from_labels(pd.DataFrame(pair * 51)))
    assert "Who is with whom" not in fleet
    assert "seen to divide 2 times" in fleet


def test_twins_are_named_above_the_findings():
    track = np.random.default_rng(0).normal(500, 50, (60, 2))
    rows = [(id, t, *xy) for id in ("ann", "copy") for t, xy in enumerate(track)]
    ds = cl.resample(cl.read(pd.DataFrame(rows, columns=["id", "t", "x", "y"])))
    ds = ds.clusters.detect(5, min_cluster=2)
    text = undrawn(ds)
    assert text.index("Twins.") < text.index("Who is with whom")


def test_users_text_stays_text_and_positions_are_not_needed(report):
    hostile = "</script><b>$title</b>"
    labels = pd.DataFrame([[0, 0]] * 3, index=[hostile, "a", "b"])
    page = report(cl.from_labels(labels).assign_attrs(title=hostile))
    assert "<b>$title" not in page
    assert "<h1>&lt;/script&gt;&lt;b&gt;$title&lt;/b&gt;</h1>" in page
    assert "Where clusters began" not in page


def test_it_says_what_smoothing_removed():
    blinks = cl.from_labels(pd.DataFrame([[0, 0, -1, 0, 0]] * 3))
    text = undrawn(blinks.clusters.smooth(1))
    assert "Smoothing over 1 tick turned 2 clusters into 1" in text


def test_a_run_without_clusters_says_so(report):
    page = report(on_a_line([0, 0], [50, 50]).clusters.detect(1))
    assert "0 clusters and 0 events" in words(page)
    assert "There are no clusters." in page


def test_it_says_which_pairs_beat_chance_once_they_are_tested(tmp_path):
    ds = cl.datasets.load("herd").isel(trajectory=slice(4)).clusters.detect(50, min_cluster=2)
    run, test = RunTables(ds), ds.clusters.null_test("share", 199)
    page = page_of(texts_of(run, test), list(sections_of(run, test)), None)
    text = words(page.decode())
    assert "not tested" in undrawn(ds)
    assert "not tested" not in text
    assert "Of the 6 pairs in the test, 2 were together more than by chance" in text
    assert re.search(r"ada and bea [\d, ]+% yes", text)
    assert escape(test.attrs["methods"]) in text
    with pytest.raises(ValueError, match="null_test"):
        ds.clusters.report(tmp_path / "a.html", test=ds.clusters.association())


def test_a_kept_column_may_be_called_hour():
    ds = cl.datasets.load("herd").isel(time=slice(48)).clusters.detect(50, min_cluster=2)
    assert "How often groups divide" in undrawn(ds.assign_coords(hour=ds["sex"]))
