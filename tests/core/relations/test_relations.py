import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clustlife_nb as cl
from tests import making, oracle
from tests.making import as_ticks, from_flows, on_a_line, rows

CASES = json.loads((Path(__file__).parents[2] / "cases/transitions.json").read_text())["cases"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_worked_transition(case):
    rules = {name: case[name] for name in ("min_cluster", "min_shared", "count_strays")}
    ds = from_flows(case["flows"], **rules)
    given_labels = [(a, b) for a, b, n in case["flows"] for _ in range(n)]
    pairs = list(zip(ds["cluster"].values.tolist(), given_labels, strict=True))
    before, after = ({ids[t]: names[t] for ids, names in pairs if ids[t] >= 0} for t in (0, 1))
    assert sorted([before[k], after[k]] for k in before.keys() & after.keys()) == case["same"]
    name = after | before
    found = [
        [e.relation, name[e.cluster], sorted(name[k] for k in e.others), e.n_members, e.censored]
        for e in ds.clusters.relate().itertuples()
    ]
    assert sorted(found) == sorted(case["events"])


@settings(max_examples=400)
@given(making.labels(), making.rules)
def test_ids_and_events_are_the_oracles(labels, rules):
    ds = cl.from_labels(labels, **rules)
    expected = oracle.track(as_ticks(labels), **rules)
    assert as_ticks(ds["cluster"]) == expected
    events = ds.clusters.relate()
    assert rows(events) == oracle.relate(expected, **rules)
    assert events["n_members"].tolist() == [len(members) for members in events["members"]]


@settings(max_examples=150)
@given(st.integers(0, 2**32), making.rules)
def test_censoring_with_positions_is_the_oracles(seed, rules):
    random = np.random.default_rng(seed)
    x = random.integers(0, 16, (14, 5)).astype(float)
    x[random.random(x.shape) < 0.3] = np.nan
    ds = on_a_line(*x).clusters.detect(1, min_samples=min(rules["min_cluster"], 3), **rules)
    ticks = as_ticks(ds["cluster"])
    assert rows(ds.clusters.relate()) == oracle.relate(ticks, x, **rules)


@pytest.mark.parametrize(
    ("far_side", "censored"), [([4, 5, 6], True), ([14, 15, 16], False)], ids=["stays", "leaves"]
)
@pytest.mark.parametrize("way", [1, -1])
def test_a_split_is_censored_if_the_lost_member_would_still_link_the_parts(far_side, censored, way):
    x = np.column_stack([range(7), [0, 1, 2, np.nan, *far_side]])[:, ::way]
    clusters = on_a_line(*x).clusters.detect(1).clusters
    events = clusters.relate().query("relation not in ['T_ENTER', 'T_LEAVE']")
    assert {"SPLIT" if way == 1 else "MERGE", "START", "END"} <= set(events["relation"])
    assert set(events["censored"]) == {censored}


def test_a_straggler_behind_a_lost_link_is_censored_and_one_that_drives_off_is_not():
    x = np.column_stack([range(9), [-50, 1, 2, 3, 4, 5, 6, np.nan, 8]])
    clusters = on_a_line(*x).clusters.detect(1).clusters
    leaves = clusters.relate().set_index("members")["censored"].to_dict()
    assert leaves == {(0,): False, (7,): True, (8,): True}
    assert str(clusters.explain(1)).count("censored") == 2


def test_lost_fixes_invent_no_split_or_merge_among_the_simulators_loose_clusters():
    def seen(dropout):
        ds = cl.datasets.simulate(500, 300, dropout=dropout).clusters.detect(50)
        # Near min_shared, a few members decide which of these a true move is.
        kinds = ["SPLIT", "C_LEAVE", "C_OUT", "MERGE", "C_ENTER", "C_IN"]
        events = ds.clusters.relate().query("not censored")
        return events.loc[events["relation"].isin(kinds), ["time", "members"]].to_numpy()

    truth, found = seen(0), seen(0.1)
    assert len(found) > len(truth) / 2  # Censoring them all would invent none either.
    for time, members in found:
        assert any(time == then and {*members} & {*others} for then, others in truth)


@given(making.labels(), making.rules)
def test_ledger_law(labels, rules):
    ds = cl.from_labels(labels, **rules)
    members = [
        Counter((c, k) for k, c in tick.items() if c is not None)
        for tick in as_ticks(ds["cluster"])
    ]
    ledger, events = members[0].copy(), ds.clusters.relate()
    for tick in range(1, len(members)):
        for event in events[events["time"] == tick].itertuples():
            if event.relation not in ("START", "END"):
                for member in event.members:
                    ledger[event.cluster, member] += 1 if event.relation in oracle.ARRIVING else -1
        assert ledger == members[tick]


@given(making.labels(), making.rules)
def test_mirror_law(labels, rules):
    forward = cl.from_labels(labels, **rules)
    backward = cl.from_labels(labels.set_axis(labels.columns[::-1], axis=1), **rules)
    ids = dict(zip(backward["cluster"][:, ::-1].values.flat, forward["cluster"].values.flat))  # noqa: B905
    mirrored = [
        (
            labels.shape[1] - time,
            oracle.MIRROR[relation],
            ids[cluster],
            tuple(sorted(ids[other] for other in others)),
            *rest,
        )
        for time, relation, cluster, others, *rest in rows(backward.clusters.relate()).elements()
    ]
    assert Counter(mirrored) == rows(forward.clusters.relate())


@given(making.labels(), making.rules, st.data())
def test_window_law(labels, rules, data):
    ds = cl.from_labels(labels, **rules)
    first = data.draw(st.integers(0, labels.shape[1] - 1))
    last = data.draw(st.integers(first, labels.shape[1] - 1))
    whole = ds.clusters.relate()
    pd.testing.assert_frame_equal(
        ds.sel(time=slice(first, last)).clusters.relate(),
        whole[(whole["time"] > first) & (whole["time"] <= last)].reset_index(drop=True),
    )


def test_rows_are_sorted_and_tell_each_clusters_story():
    flows = [("A", "P", 30), ("A", "Q", 3), ("A", None, 1), (None, "P", 1), ("B", "P", 3)]
    events = from_flows([*flows, ("B", None, 1), (None, "Q", 1)]).clusters.relate()
    assert events.groupby("cluster")["relation"].agg(" ".join).to_dict() == {
        0: "C_ENTER T_ENTER T_LEAVE C_LEAVE",
        1: "T_LEAVE JOIN END",
        2: "START DETACH T_ENTER",
    }
    assert events["cluster"].is_monotonic_increasing


def test_a_share_is_divided_not_multiplied():
    ds = from_flows([("A", "P", 55), ("A", "Q", 45)], min_shared=0.55)  # 0.55 * 100 > 55
    assert "C_LEAVE" in set(ds.clusters.relate()["relation"])


def test_leaving_rows_take_the_earlier_centre_and_arriving_rows_the_later():
    ds = on_a_line([0, 100], [1, 101], [2, 102], [3, 500], [50, 103 + 2]).clusters.detect(3)
    events = ds.clusters.relate().set_index("relation")
    assert events["x"].to_dict() == {"T_ENTER": 102, "T_LEAVE": 1.5}


def test_members_that_scatter_are_no_party():
    def censored(*later):
        ds = on_a_line([0, later[0]], [1, later[1]], [2, None]).clusters.detect(1)
        return ds.clusters.relate()["censored"].tolist()

    assert censored(0, 1) == [True, True]
    assert censored(0, 9) == [False, False]


def test_max_dist_centroid_limits_identity_alone():
    ds = on_a_line([0, 10], [1, 11], [2, 12])
    assert ds.clusters.detect(1, max_dist_centroid=10).clusters.relate().empty
    events = ds.clusters.detect(1, max_dist_centroid=9.9).clusters.relate()
    assert events["relation"].tolist() == ["JOIN", "END", "START", "DETACH"]


@pytest.mark.parametrize("stayers", [2, 3])
def test_a_lost_signal_does_not_excuse_a_centre_that_went_too_far(stayers):
    ds = on_a_line(*([k, k + 50] for k in range(stayers)), [stayers, None])
    events = ds.clusters.detect(1, max_dist_centroid=10).clusters.relate()
    assert not events.query("relation == 'END'")["censored"].item()
