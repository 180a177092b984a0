"""Fissions and fusions, against the rule written out with sets."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clustlife_nb as cl
from tests import oracle as plain
from tests.making import as_ticks, labels, on_a_line
from tests.wandering import in_layouts, wanderers

COLUMNS = ["time", "kind", "before", "after", "mover", "censored"]


def parties(tick, present):
    groups = {}
    for member in sorted(present):
        groups.setdefault(("free", member) if tick[member] is None else tick[member], []).append(
            member
        )
    return [tuple(members) for members in groups.values()]


def mover(x, parties, start, way, window):
    for ticks in range(window + 1, 0, -1):
        end = start + way * ticks
        if x is None or not 0 <= end < x.shape[1]:
            continue
        shifts = [pd.Series(x[list(party), end] - x[list(party), start]) for party in parties]
        lengths = np.array([shift.abs().mean() for shift in shifts])
        if not np.isnan(lengths).any():
            (farthest,) = np.nonzero(np.isclose(lengths, lengths.max()))
            return parties[farthest[0]] if len(farthest) == 1 else None
    return None


def oracle(ids, min_cluster, x=None, window=1):
    ticks, rows = as_ticks(ids), []
    for t in range(1, len(ticks)):
        both = ticks[t - 1].keys() & ticks[t].keys()
        places = (None, None) if x is None else x.T[t - 1 : t + 1]
        rules = {"min_cluster": min_cluster, "min_shared": 0.8, "count_strays": False}
        doubted = plain.in_doubt(ticks[t - 1], ticks[t], places, **rules)
        graph = nx.Graph(
            ((t - 1, a), (t, b))
            for a in parties(ticks[t - 1], both)
            for b in parties(ticks[t], both)
            if set(a) & set(b)
        )
        for piece in sorted(nx.connected_components(graph), key=min):
            before, after = (tuple(sorted(p for when, p in piece if when == k)) for k in (t - 1, t))
            changed = {m for party in before for m in party if ticks[t - 1][m] != ticks[t][m]}
            censored = changed <= doubted
            if len(before) == 1 and len(after) > 1:
                rows.append(
                    [t, "fission", before, after, mover(x, after, t - 1, 1, window), censored]
                )
            elif len(before) > 1 and len(after) == 1:
                rows.append([t, "fusion", before, after, mover(x, before, t, -1, window), censored])
            elif len(before) > 1:
                rows.append([t, "shuffle", before, after, None, censored])
    return rows


@settings(max_examples=40)
@given(labels(), st.integers(1, 3))
def test_the_events_of_any_clustering(table, min_cluster):
    ds = cl.from_labels(table, min_cluster=min_cluster)
    assert ds.clusters.fission_fusion()[COLUMNS].to_numpy().tolist() == oracle(
        ds["cluster"], min_cluster
    )


@settings(max_examples=15)
@given(wanderers(), st.integers(0, 4))
def test_who_moved_on_every_layout(x, window):
    for ds in (runs := [ds.clusters.detect(1, min_cluster=2) for ds in in_layouts(x)]):
        found = ds.clusters.fission_fusion(window)[COLUMNS].to_numpy().tolist()
        assert found == oracle(runs[0]["cluster"], 2, x, window)


def test_the_one_who_leaves_a_cluster_need_not_be_the_one_who_moved():
    ds = on_a_line([0, 0, 0], *[[1, 5, 9]] * 3).clusters.detect(1)
    assert ds.clusters.relate()[["relation", "members"]].to_numpy().tolist() == [["T_LEAVE", (0,)]]
    assert ds.clusters.fission_fusion().loc[0, ["mover", "x"]].tolist() == [(1, 2, 3), 0.75]


def test_the_window_may_be_a_length_of_time():
    ds = on_a_line([0, -3, -3, -3], [1, 1, 2, 20])
    ds = ds.assign_coords(time=pd.date_range("2024", periods=4, freq="5min", unit="ns"))
    clusters = ds.clusters.detect(1, min_cluster=2).clusters
    movers = [
        clusters.fission_fusion(window).loc[0, "mover"] for window in ("5min", "10min", 10**9)
    ]
    assert movers == [(0,), (1,), (1,)]


@pytest.mark.parametrize("window", [-1, 1.5, "5min", True])
def test_a_bad_window_is_refused(window):
    with pytest.raises(ValueError, match="window"):
        on_a_line([0, 0], [0, 9]).clusters.detect(1).clusters.fission_fusion(window)


def test_a_lost_value_of_by_is_no_fission_and_ends_no_stay():
    ds = on_a_line(*[[0, 0, 0]] * 3)
    ds["route"] = ("trajectory", "time"), [[7, 7, 7], [7, 7, 7], [7, np.nan, 7]]
    clusters = ds.clusters.detect(1, min_cluster=2, by="route").clusters
    assert clusters.fission_fusion().empty
    assert clusters.stays()[["left_censored", "right_censored"]].all(axis=None)
