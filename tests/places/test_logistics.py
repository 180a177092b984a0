"""Stays, following and association."""

import tracemalloc
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import clustlife_nb as cl
from clustlife_nb.society import association
from tests.making import labels


@pytest.fixture
def trip():
    rows = {
        "ann": [0, 0, 0, 0, 0],
        "bo": [0, 0, 0, 0, 0],
        "cy": [-1, 0, 1, None, 1],
        "di": [1, 1, 1, 1, 1],
        "ed": [1, 1, 1, 1, 1],
    }
    return cl.from_labels(pd.DataFrame(rows).T, min_cluster=2)


def test_stays_say_where_from_and_where_to(trip):
    stays = trip.clusters.stays().query("trajectory == 'cy'").drop(columns="trajectory")
    assert stays.to_numpy().tolist() == [
        [0, 1, 1, 1, -1, 1, False, False],
        [1, 2, 2, 1, 0, -2, False, True],
        [1, 4, 4, 1, -2, -2, True, True],
    ]


def test_a_stay_ended_by_anothers_lost_signal_is_censored():
    ds = cl.from_labels(pd.DataFrame([[-1, 0, -1], [-1, 0, -1], [-1, 0, None]]))
    assert ds.clusters.stays()["right_censored"].all()
    assert not ds.clusters.stays()["left_censored"].any()


def test_following_a_set(trip):
    table = trip.clusters.follow(["cy", "ann", "bo", "ann"])
    assert table["together"].tolist() == [2, 3, 2, 2, 2]
    assert table.loc[1, "members"] == ("ann", "bo", "cy")
    others = table[["alone", "elsewhere", "absent"]].to_numpy().tolist()
    assert others == [[1, 0, 0], [0, 0, 0], [0, 1, 0], [0, 0, 1], [0, 1, 0]]
    alone = trip.clusters.follow("cy")
    assert alone["cluster"].tolist() == [-1, 0, 1, -1, 1]
    assert alone["n_members"].tolist() == [0, 3, 3, 0, 3]


@pytest.mark.parametrize(("ids", "named"), [(["ann", "zed"], "zed"), ([], "nothing")])
def test_following_nobody(trip, ids, named):
    with pytest.raises(ValueError, match=named):
        trip.clusters.follow(ids)


@settings(max_examples=25)
@given(labels())
def test_association_and_stays_count_what_a_loop_counts(table):
    ds = cl.from_labels(table, min_cluster=2)
    ids = ds["cluster"].values
    counted = [
        [a, b, together, np.sum((ids[a] > -2) & (ids[b] > -2))]
        for a, b in combinations(range(len(ids)), 2)
        if (together := np.sum((ids[a] == ids[b]) & (ids[a] >= 0)))
    ]
    assert ds.clusters.association().iloc[:, :4].to_numpy().tolist() == counted
    rebuilt = np.minimum(ids, -1)
    for stay in ds.clusters.stays().itertuples():
        rebuilt[stay.trajectory, stay.start : stay.end + 1] = stay.cluster
    assert (rebuilt == ids).all()


def test_the_refusal_comes_before_any_pair_is_stored(monkeypatch):
    monkeypatch.setattr(association, "most_rows", lambda bytes_each: 10_000_000)
    ds = cl.from_labels(pd.DataFrame(np.zeros((5000, 2))))
    tracemalloc.start()
    with pytest.raises(ValueError, match="too many"):
        ds.clusters.association()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6


@settings(max_examples=25)
@given(labels())
def test_a_chained_stay_runs_on_through_large_flows(table):
    ds = cl.from_labels(table, min_cluster=2)
    ids, expected = ds["cluster"].values, []
    for who, tick in zip(*np.nonzero(ids >= 0), strict=True):
        flow = np.sum((ids[:, tick - 1] == ids[who, tick - 1]) & (ids[:, tick] == ids[who, tick]))
        if not (tick and ids[who, tick - 1] >= 0 and flow >= 2):
            expected.append([who, tick, 0, ()])
        expected[-1][2:] = expected[-1][2] + 1, tuple(sorted({*expected[-1][3], ids[who, tick]}))
    stays = ds.clusters.stays(chained=True)
    assert stays[["trajectory", "start", "duration", "clusters"]].to_numpy().tolist() == expected
    # With lost positions, survival decides for itself which starts were seen.
    whole = cl.from_labels(table.fillna(-1), min_cluster=2).clusters
    stays = whole.stays(chained=True)
    seen = ~stays["left_censored"]
    assert whole.survival(stays)[["deaths", "censored"]].to_numpy().sum() == seen.sum()
