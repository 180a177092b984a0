"""Laws that tie the tables to one account of what was seen."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import clustlife_nb as cl
from clustlife_nb.datamodel.schema import make_dataset
from tests import making
from tests.making import on_a_line

NEIGHBOUR_RULES = [
    {},
    {},
    {"outer_eps": 2},
    {"by": "side"},
    {"min_contact": 3},
    {"max_relative_speed": 1},
]


def uncensored(ds):
    """Count what each table takes for behaviour."""
    clusters, counts = ds.clusters, {}
    for name in "relate", "fission_fusion":
        counts[name] = (~getattr(clusters, name)()["censored"]).sum()
    spans = {"lives": clusters.lifetimes(), "convoys": clusters.convoys(1, 1)}
    spans |= {"stays": clusters.stays(), "chained": clusters.stays(chained=True)}
    if "x" in ds:
        spans["jams"] = clusters.congestion(min_members=4, max_speed=1)
        spans["visits"] = clusters.motion(1).clusters.visits()
        spans["contacts"] = clusters.contacts(1)
    for name, table in spans.items():
        counts[name] = (~table[["left_censored", "right_censored"]].to_numpy()).sum()
    outcomes = ["ends", "divides", "fuses", "leaves", "moves_off"]
    counts |= clusters.at_risk("member")[outcomes].sum().to_dict()
    return {name: n for name, n in counts.items() if n}


def still_scene(seed):
    """Loose clusters that stand still, with positions deleted singly or in gaps."""
    random = np.random.default_rng(seed)
    n, n_ticks = random.integers(4, 30), 14
    xy = random.random((2, n, 1)) * np.array([n / 2.5, random.choice([0, 1.5])])[:, None, None]
    begins = random.random((n, n_ticks)) < random.choice([0.03, 0.1, 0.3])
    lost = begins | np.roll(begins, random.integers(2), axis=1)
    x, y = np.where(lost, np.nan, xy)
    ds = make_dataset(range(n), range(n_ticks), {"x": x, "y": y})
    return ds.assign_coords(side=("trajectory", random.random(n) < 0.8))


@settings(max_examples=20)
@given(st.integers(0, 2**32), making.rules, st.integers(1, 5), st.sampled_from(NEIGHBOUR_RULES))
def test_law_of_stillness(seed, rules, min_samples, neighbours):
    ds = still_scene(seed).clusters.detect(1, min_samples=min_samples, **rules, **neighbours)
    assert not uncensored(ds)


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.integers(2, 3), st.integers(1, 3))
@example(308, 2, 3)  # Smoothing moves a change to a step in which nobody is lost.
@example(350, 2, 3)  # A free trajectory enters as a bridged member.
def test_law_of_stillness_after_smoothing(seed, min_cluster, window):
    ds = still_scene(seed).clusters.detect(1, min_cluster=min_cluster)
    assert not uncensored(ds.clusters.smooth(window))


@settings(max_examples=15)
@given(st.integers(0, 2**32), making.rules)
def test_law_of_stillness_without_positions(seed, rules):
    random = np.random.default_rng(seed)
    labels = np.where(random.random((20, 8)) < 0.3, np.nan, random.integers(-1, 5, (20, 1)))
    assert not uncensored(cl.from_labels(pd.DataFrame(labels), **rules))


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.integers(2, 3), st.integers(0, 1))
def test_one_change_has_one_verdict(seed, min_cluster, window):
    random = np.random.default_rng(seed)
    x = random.normal(0, 0.3, (16, 12)).cumsum(axis=1) + random.uniform(0, 8, (16, 1))
    ds = on_a_line(*np.where(random.random(x.shape) < 0.1, np.nan, x))
    ds = ds.clusters.detect(1, min_cluster=min_cluster)
    clusters = (ds.clusters.smooth(window) if window else ds).clusters
    events, stays = clusters.relate(), clusters.stays().set_index(["end", "trajectory"])
    regroupings, convoys = clusters.fission_fusion(), clusters.convoys(min_cluster, 1)
    for event in events.query("relation == 'T_LEAVE'").itertuples():
        assert stays.loc[(event.time - 1, *event.members), "right_censored"] == event.censored
        for row in regroupings[regroupings["time"] == event.time].itertuples():
            if row.clusters == (event.cluster,) and len(row.after) == 2 and row.kind == "fission":
                assert row.censored == event.censored or event.members not in row.after
    for event in events.query("relation == 'DISPERSE' and not censored").itertuples():
        ends = stays.loc[event.time - 1].loc[list(event.members)]
        assert ends["right_censored"].equals(ends["went_to"] == -2)
        assert not clusters.lifetimes().loc[event.cluster, "right_censored"]
    for event in events.query("relation == 'T_LEAVE' and not censored").itertuples():
        if event.others:
            continue
        ended = convoys[convoys["end"] == event.time - 1]
        assert not ended["right_censored"][[event.members[0] in m for m in ended["members"]]].any()


@pytest.mark.parametrize("way", [1, -1])
def test_a_lone_departure_is_seen_in_every_table_though_another_is_lost(way):
    x = np.array([[0, 0, -9], *[[0, 0, 0]] * 6, [0, 0, np.nan]])[:, ::way]
    clusters = on_a_line(*x).clusters.detect(1).clusters
    assert clusters.relate()["censored"].tolist() == [False, True]
    assert clusters.fission_fusion()["censored"].tolist() == [False]


def test_one_that_where_leaves_out_is_not_seen_to_leave():
    ds = on_a_line([0, 20, 40, 60], [9, 29, 49, 69], [0, 20, 40, 60], [9, 29, 49, 69])
    ds["busy"] = ds["x"].dims, np.arange(4) < [[4], [2], [0], [0]]
    clusters = ds.clusters.detect(10, min_cluster=2, where="busy").clusters
    assert clusters.relate()["censored"].tolist() == [True, True]
    assert clusters.fission_fusion().empty
    assert clusters.stays()[["went_to", "right_censored"]].to_numpy().tolist() == [[-1, True]] * 2
    assert clusters.contacts(10, where="busy")["right_censored"].all()
    assert clusters.at_risk()["time"].tolist() == [0]
