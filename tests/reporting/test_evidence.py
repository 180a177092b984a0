"""What `explain` and `plot.event` show of the positions behind an event."""

import holoviews as hv
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import clustlife_nb as cl
from clustlife_nb.reporting.failed_rules import why_apart
from clustlife_nb.reporting.parties import Parties
from tests import making
from tests.making import from_flows, on_a_line


def pair(apart, **columns):
    """Ann stands still, and bo is so many metres off, a minute at a time. NaN is a missed fix."""
    n = len(apart)
    fixes = {
        "id": ["ann"] * n + ["bo"] * n,
        "time": [*pd.date_range("2024-05-17 12:00", periods=n, freq="1min")] * 2,
        "x": 500 + np.array([0] * n + apart, float),
        "y": 0.0,
    }
    table = pd.DataFrame(fixes | columns).dropna(subset="x")
    return cl.resample(cl.read(table, keep=list(columns)), "1min")


def told(ds, relation="DISPERSE"):
    event = ds.clusters.relate().query("relation == @relation").iloc[0]
    return str(ds.clusters.explain(event["time"]))


def test_a_pair_that_parts_has_its_distances_and_its_fixes():
    text = told(pair([1, 2, 5.0004, 9]).clusters.detect(5, min_cluster=2))
    assert "✓ at t-1, ann and bo are 2 apart, <= 5 = eps" in text
    assert "✗ at t, ann and bo are 5.0004 apart, > 5 = eps" in text
    assert "every position is a fix" in text


def test_a_bridged_position_is_told_from_a_fix():
    ds = pair([1, 1, 1, 2, np.nan, 12, 12, 12]).clusters.detect(5, min_cluster=2)
    assert "within 60 s of a fix; the farthest from one is that of bo at t" in told(ds)
    before, after, distance = ds.clusters.plot.event(0)
    assert ["Hollow" in panel.opts["title"] for panel in (before, after)] == [False, True]
    every, hollow = distance.traverse(lambda points: points["distance"].tolist(), [hv.Points])
    assert (every, hollow) == ([1, 1, 1, 2, 7, 12, 12, 12], [7])


@pytest.mark.parametrize(
    ("apart", "rule", "said"),
    [
        ([1] * 6, {"by": "route"}, "by = route fails: it is A for ann, and B for bo"),
        ([1] * 6, {"where": "loaded"}, "where = loaded fails for bo"),
        ([0, 0, 0, 1, 4, 0], {"max_relative_speed": 0.02}, "max_relative_speed fails: ann and bo"),
        ([9, 9, 1, 1, 9, 9], {"min_contact": 2}, "ann and bo are 9 apart, > 5"),
    ],
)
def test_the_rule_that_parted_them_is_named(apart, rule, said):
    ds = pair(apart, route=["A"] * 9 + ["B"] * 3, loaded=[True] * 9 + [False] * 3)
    text = told(ds.clusters.detect(5, min_cluster=2, **rule))
    assert said in text
    assert text.count("fails") == ("fails" in said)


def test_a_contact_that_is_too_brief_is_named():
    # The third leaves the first, and only brushes past the second.
    ds = on_a_line([0] * 6, [4] * 6, [-3, -3, -3, 8, 30, 30])
    text = told(ds.clusters.detect(5, min_cluster=2, min_contact=2), "T_LEAVE")
    assert "at t, min_contact fails" in text


def test_many_parties_are_as_far_apart_as_the_longest_link_that_joins_them():
    ds = on_a_line([0, 0], [1, 1], [2, 21], [3, 22]).clusters.detect(2)
    assert "are 20 apart, > 2 = eps (the longest link that it takes to join the 4" in told(ds)


def test_neighbours_who_are_too_few_for_a_cluster():
    ds = on_a_line([0, 0], [1, 2], [2, 4], [1, 6]).clusters.detect(2, min_cluster=4)
    assert "a link needs an end with 3 neighbours (min_samples)" in told(ds)


@pytest.mark.parametrize(
    ("flows", "said"),
    [
        ([("A", "P", 5), ("A", "absent", 1)], "has no position at t, and so the change was not"),
        ([("A", None, 2), ("A", "absent", 1)], "has no position at t, and with the lost, the"),
    ],
)
def test_why_an_event_is_censored(flows, said):
    assert said in str(from_flows(flows).clusters.explain(1))


def test_the_lost_link_and_the_one_left_out_are_named():
    chain = on_a_line(*([x, np.nan if x == 3 else x] for x in range(7))).clusters.detect(1)
    assert "has no position at t, and they may have been the link" in told(chain, "SPLIT")
    ds = pair([1] * 4, loaded=[True] * 6 + [False] * 2)
    text = told(ds.clusters.detect(5, min_cluster=2, where="loaded"))
    assert "censored: trajectory bo has no neighbours that the rules allow" in text


@settings(max_examples=40)
@given(making.labels(), making.rules)
def test_a_censored_event_names_someone_who_was_lost(labels, rules):
    for finding in cl.from_labels(labels, **rules).clusters.explain(1).relations:
        assert not finding.verdict or "no position at t" in finding.verdict


def test_the_maps_follow_a_pair_that_travels_far():
    ds = on_a_line([0, 5000], [1, 5006]).clusters.detect(5, min_cluster=2)
    before, after, _ = (panel.opts["xlim"] for panel in ds.clusters.plot.event(0))
    assert before[0] < 0 < 1 < before[1] < 20
    assert np.ptp(after) == pytest.approx(np.ptp(before))
    assert after[0] < 5000 < 5006 < after[1]


def test_parties_that_a_newcomer_links_are_not_put_down_to_smoothing():
    places = {"a": 0, "b": 1, "d": 3, "e": 4}
    rows = [(id, t, x, 0) for id, x in places.items() for t in range(8)]
    rows += [("c", t, 2, 9 * (t < 4)) for t in range(8)]
    ds = cl.resample(pd.DataFrame(rows, columns=["id", "time", "x", "y"]))
    raw = ds.clusters.detect(1, min_cluster=2)
    for found in raw, raw.clusters.smooth(1):
        assert "> 1 = eps, but other members link them" in str(found.clusters.explain(4))


def test_a_fission_is_explained_and_drawn_with_the_numbers_of_its_row():
    ds = pair([1, 1, 2, 7, 11, 30, 30]).assign_attrs(length_units="m")
    ds = ds.clusters.detect(5, min_cluster=2)
    for window, separation, at in (0, 7, "t"), (1, 11, "t+1"), (3, 30, "t+2"):
        row = ds.clusters.fission_fusion(window).iloc[0]
        event, apart, moved, to_fix = ds.clusters.explain(row).evidence
        assert event.title == "A fission of 2 into 1 + 1"
        assert apart.title == f"separation = {separation} m"
        assert apart.verdict.endswith(f"at {at}, between ann and bo")
        assert (moved.title, to_fix.title) == (f"moved = {separation - 2} m", "time_to_fix = 0 s")
    *_, distance = ds.clusters.plot.event(row)
    assert "Separation (red): 30 m" in distance.opts["title"].replace("\n", " ")
    assert distance.traverse(specs=[hv.Points])[-1]["distance"].tolist() == [30]


def test_every_row_of_fission_fusion_has_its_separation_or_the_reason_that_it_is_censored():
    random = np.random.default_rng(0)
    x = np.where(random.random((9, 14)) < 0.2, np.nan, random.uniform(0, 12, (9, 14)))
    x[:, :2] = np.arange(9)[:, None]  # A chain, which loses its middle link.
    x[4, 1] = np.nan
    ds = on_a_line(*x).clusters.detect(1, min_cluster=2)
    rows = ds.clusters.fission_fusion()
    assert rows["kind"].nunique() == 3
    assert rows["censored"].any()
    for row in rows.itertuples():
        told = ds.clusters.explain(row)
        assert next(iter(told.sections())) == "Evidence"
        assert (told.evidence[0].title == "Censored") == row.censored
        assert not row.censored or "no position" in told.evidence[0].verdict
        found = [each for each in told.evidence if each.title.startswith("separation")]
        assert [", between" in each.verdict for each in found] == [True] * (row.kind != "shuffle")
    assert len(ds.clusters.plot.event(rows[rows["kind"] == "shuffle"][:1])) == 3


def test_a_censored_relation_begins_with_its_reason():
    ds = from_flows([("A", "P", 5), ("A", "absent", 1)])
    lines = str(ds.clusters.explain(ds.clusters.relate())).splitlines()
    assert lines[2:4] == ["Evidence", "  Censored"]
    assert "has no position at t" in lines[4]


def test_a_fission_that_smoothing_moved_says_so():
    ds = on_a_line([0] * 20, [1] * 6 + [9] * 4 + [1] * 2 + [9] * 8).clusters.detect(
        5, min_cluster=2
    )
    reason = why_apart(ds.clusters.smooth(2), 10, Parties(np.arange(2), np.arange(2), 1))
    assert "smoothing moved this event: they cross eps 2 ticks later" in next(reason)


def test_both_radii_are_shown():
    ds = pair([1, 1, 7, 8, 12, 12]).clusters.detect(5, outer_eps=10, min_cluster=2)
    text = told(ds)
    assert "✓ at t-1, ann and bo are 8 apart, > 5 = eps and <= 10 = outer_eps" in text
    assert "✗ at t, ann and bo are 12 apart, > 10 = outer_eps" in text
    *_, distance = ds.clusters.plot.event(0)
    assert sorted(line.y for line in distance.traverse(specs=[hv.HLine])) == [5, 10]


@pytest.mark.parametrize("meets_later", [False, True])
def test_two_radii_look_along_the_whole_contact(meets_later):
    # The third stays within outer_eps of the second for 31 ticks, which is too brief.
    third = [-6] * 3 + [12] * 30 + [8 if meets_later else 12] + [50] * 3
    ds = on_a_line([0] * 37, [4] * 37, third)
    ds = ds.clusters.detect(5, outer_eps=9, min_cluster=2, min_contact=33)
    reasons = " ".join(why_apart(ds, 3, Parties(np.arange(1, 3), np.arange(2), 1)))
    assert reasons.startswith("min_contact fails" if meets_later else "eps fails")
