"""Stories, of clusters that are given as labels."""

import numpy as np
import pandas as pd
import pytest

import clustlife_nb as cl
from tests.making import on_a_line

FREE, LOST = -1, np.nan


def labelled(*bands):
    """Each band is (how many, their label at each tick)."""
    return cl.from_labels(pd.DataFrame([labels for n, labels in bands for _ in range(n)]))


def one_by_one(n, first, last, n_ticks):
    """Trajectory k is in cluster 0 from tick first(k) up to last(k)."""
    return [(1, [0 if first(k) <= t < last(k) else FREE for t in range(n_ticks)]) for k in range(n)]


@pytest.mark.parametrize(
    ("n_founders", "others", "story"),
    [
        (8, [], "GROUP > DISPERSE"),
        (8, one_by_one(4, lambda k: 2 + k, lambda k: 11, 12), "GROUP > grows > DISPERSE"),
        (8, one_by_one(4, lambda k: 1, lambda k: 3 + k, 12), "GROUP > shrinks > DISPERSE"),
        (8, one_by_one(3, lambda k: 2 + k, lambda k: 11, 12), "GROUP > DISPERSE"),
        (8, one_by_one(4, lambda k: 2 + k, lambda k: 6 + k, 12), "GROUP > DISPERSE"),
    ],
)
def test_single_members_are_told_by_their_net_change(n_founders, others, story):
    ds = labelled((n_founders, [FREE, *[0] * 10, FREE]), *others)
    assert ds.clusters.lifetimes()["story"].tolist() == [story]


def test_other_clusters_are_told_in_order():
    ds = labelled((20, [FREE, 0, 0, 0, 0, 0, FREE]), (3, [FREE, 1, 0, 0, 2, FREE, FREE]))
    assert ds.clusters.lifetimes()["story"].tolist() == [
        "GROUP > C_ENTER > C_LEAVE > DISPERSE",
        "GROUP > JOIN",
        "DETACH > DISPERSE",
    ]


def test_lost_signals_shrink_nothing():
    lost = [(1, [FREE, *[0] * k, *[LOST] * (9 - k)]) for k in range(2, 7)]
    ds = labelled((8, [FREE, *[0] * 8, FREE]), *lost)
    assert ds.clusters.lifetimes()["story"].tolist() == ["GROUP > DISPERSE"]


def test_stories_are_counted_and_censored_lives_apart():
    brief = [(3, [FREE, *[k] * k, *[FREE] * (5 - k)]) for k in (1, 2, 4)]
    halves = [(3, [FREE, 7, 7, k, FREE, FREE]) for k in (8, 9)]
    ds = labelled(*brief, *halves, (3, [6] * 6))
    table, lives = ds.clusters.stories(), ds.clusters.lifetimes()
    assert table[["story", "n_lives"]].to_numpy().tolist() == [
        ["GROUP > DISPERSE", 3],
        ["DETACH > DISPERSE", 2],
        ["GROUP > SPLIT", 1],
        ["censored", 1],
    ]
    assert table["share"].tolist() == pytest.approx([3 / 6, 2 / 6, 1 / 6, np.nan], nan_ok=True)
    assert table.loc[0, "median_duration"] == lives.loc[table.loc[0, "example"], "duration"] == 2

    by_birth = ds.clusters.stories("birth").dropna()
    assert by_birth[["birth", "share"]].to_numpy().tolist() == [
        ["GROUP", 0.75],
        ["GROUP", 0.25],
        ["DETACH", 1],
    ]
    by_size = ds.clusters.stories(lives["max_members"] > 3)
    assert by_size.groupby("max_members")["n_lives"].sum().tolist() == [6, 1]
    with pytest.raises(ValueError, match="one of: start"):
        ds.clusters.stories("colour")


def test_a_life_has_a_place():
    ds = on_a_line([0, 1, 2], [0, 1, 2], [0, 1, 2], [9, 9, 2]).clusters.detect(1)
    assert ds.clusters.lifetimes()[["x", "y"]].to_numpy().tolist() == [[1.1, 0]]
