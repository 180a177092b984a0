from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import clustlife_nb as cl
from clustlife_nb.core.relations.definitions import DEFINITIONS
from clustlife_nb.reporting.explain import working_at
from tests import making, oracle
from tests.making import from_flows, on_a_line


def test_figure_7a_reads_like_the_paper():
    text = str(from_flows([("A", "P", 32), ("A", "Q", 4), ("A", "R", 4)]).clusters.explain(1))
    assert "✓ of the earlier: 32/40 = 0.80 >= 0.80" in text
    assert "✗ of the earlier: 4/40 = 0.10 < 0.80" in text
    assert text.count("so the same cluster") == 1
    assert text.count("C_LEAVE of cluster 0") == 2
    assert (
        "✓ 4 went to cluster 2, >= 3 = min_cluster\n    ✓ cluster 2 does not exist at t-1" in text
    )


def test_strays_and_lost_signals_are_spelled_out():
    flows = [("A", "P", 5), ("A", None, 2), ("A", "absent", 1)]
    text = str(from_flows(flows).clusters.explain(1))
    assert "5/5 = 1.00 >= 0.80 (without 3 strays)" in text
    assert "2 × T_LEAVE of cluster 0" in text
    assert text.count("censored") == 1


def test_a_near_miss_does_not_round_to_a_pass():
    text = str(from_flows([("A", "P", 159), ("A", "Q", 40)]).clusters.explain(1))
    assert "159/199 = 0.799 < 0.800" in text


def test_the_centre_limit_is_a_condition():
    ds = on_a_line([0, 10], [1, 11], [2, 12]).clusters.detect(1, max_dist_centroid=5)
    assert "✗ centres 10 apart > 5" in str(ds.clusters.explain(1))


@settings(max_examples=40)
@given(making.labels(), making.rules)
def test_the_ticks_agree_with_the_verdicts_and_every_event_is_there(labels, rules):
    ds = cl.from_labels(labels, **rules)
    explanation = ds.clusters.explain(1)
    for finding in explanation.identity:
        assert all(c.holds for c in finding.conditions) == ("not" not in finding.verdict)
    events = ds.clusters.relate().query("time == 1")
    assert {f.title.split(" × ")[-1] for f in explanation.relations} == {
        f"{event.relation} of cluster {event.cluster}" for event in events.itertuples()
    }


def test_one_cluster_alone():
    text = str(from_flows([("A", None, 3), ("B", None, 3)]).clusters.explain(1, cluster=1))
    assert "DISPERSE of cluster 1" in text
    assert "cluster 0" not in text


def test_ids_stay_text_in_html():
    labels = pd.DataFrame({0: [0, 0, 0, 0], 1: [0, 0, 0, -1]}, index=["a", "b", "c", "<b>x</b>"])
    html = cl.from_labels(labels).clusters.explain(1)._repr_html_()
    assert "&lt;b&gt;x&lt;/b&gt;" in html


@pytest.mark.parametrize(("time", "message"), [(0, "is the first"), (7, "nearest is 1")])
def test_a_time_that_cannot_be_explained(time, message):
    with pytest.raises(ValueError, match=message):
        from_flows([("A", "P", 3)]).clusters.explain(time)


def rows_of(working, time):
    found = Counter()
    for event in working.events:
        assert all(condition.holds for condition in working.finding(event).conditions)
        for members in np.array_split(event.members, event.n_rows):
            row = event.relation.name, event.cluster, tuple(event.others), tuple(members.tolist())
            found[time, *row, event.censored] += 1
    return found


def working_of(ds):
    return working_at(ds, 1)[1]


@settings(max_examples=150)
@given(making.labels(), making.rules)
def test_the_conditions_hold_for_just_the_events_of_relate(labels, rules):
    ds = cl.from_labels(labels, **rules)
    found = rows_of(working_of(ds), 1)
    assert found == making.rows(ds.clusters.relate().query("time == 1"))


@settings(max_examples=25)
@given(making.labels(), making.rules)
def test_a_relation_that_relate_does_not_find_fails_a_condition(labels, rules):
    ds = cl.from_labels(labels, **rules)
    working, events = working_of(ds), ds.clusters.relate().query("time == 1")
    for cluster in working.clusters:
        for name in set(cl.RELATIONS) - set(events["relation"][events["cluster"] == cluster]):
            assert not all(c.holds for c in working.why_not(name, cluster).conditions)


def test_a_failed_condition_is_named_with_its_numbers():
    working = working_of(from_flows([("A", "P", 14), ("A", "Q", 13)]))
    finding = working.why_not("JOIN", 0)
    assert finding.conditions[-1] == (
        False,
        "JOIN requires that cluster 0 has just one large flow. "
        "Here, 2 large flows: 14 went to cluster 1, 13 went to cluster 2",
    )


def test_the_table_has_the_papers_sections_and_each_mirror_image_looks_the_other_way():
    assert [each.section for each in DEFINITIONS.values()] == [f"III-{k}" for k in range(1, 15)]
    assert {name: each.mirror for name, each in DEFINITIONS.items()} == oracle.MIRROR
    assert all(DEFINITIONS[each.mirror].looks == -each.looks for each in DEFINITIONS.values())
    assert list(cl.RELATIONS) == oracle.ARRIVING + oracle.LEAVING[::-1]


@pytest.mark.parametrize("rule", [{"min_contact": 3}, {"max_relative_speed": 1.5}])
def test_the_working_agrees_with_relate_under_rules_for_neighbours(rule):
    random = np.random.default_rng(0)
    x = random.normal(0, 0.8, (12, 12)) + 6 * random.integers(0, 3, (12, 1))
    x[random.random(x.shape) < 0.2] = np.nan
    ds = on_a_line(*x).clusters.detect(2, min_cluster=2, **rule)
    found = sum((rows_of(working_at(ds, time)[1], time) for time in range(1, 12)), Counter())
    assert found == making.rows(ds.clusters.relate())
    assert any(censored for *_, censored in found)
    assert "{} = {}".format(*next(iter(rule.items()))) in ds.clusters.explain(1).heading
