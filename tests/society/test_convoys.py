"""Convoys against their definition, and the laws that follow from it."""

from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clustlife_nb as cl
from clustlife_nb.society import convoys as module
from tests import oracle
from tests.making import as_ticks, labels, on_a_line

limits = st.tuples(st.integers(1, 4), st.integers(1, 3))


@st.composite
def long_labels(draw):
    """Labels that change now and then, so that many convoys nest and overlap."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(1, 14)), draw(st.integers(1, 12))
    table = random.choice([np.nan, -1, 0, 0, 0, 0, 1, 1, 2], shape)
    for tick in range(1, shape[1]):
        stay = random.random(shape[0]) < 0.8
        table[stay, tick] = table[stay, tick - 1]
    return pd.DataFrame(table)


tables = labels() | long_labels()


def plain_convoys(ids, min_members, min_ticks):
    """{(members, first tick, last tick)} of a (trajectory, tick) array of ids."""

    def together(members, tick):
        seen = set(ids[list(members), tick]) if 0 <= tick < ids.shape[1] else {-1}
        return len(seen) == 1 and min(seen) >= 0

    found = set()
    for start, end in combinations_with_replacement(range(ids.shape[1]), 2):
        by_history = {}
        for trajectory, history in enumerate(ids[:, start : end + 1]):
            if (history >= 0).all():
                by_history.setdefault(tuple(history), []).append(trajectory)
        for members in by_history.values():
            large = len(members) >= min_members and end - start + 1 >= min_ticks
            if large and not together(members, start - 1) and not together(members, end + 1):
                found.add((tuple(members), start, end))
    return found


def plain_censored(ids, members, own, beyond, min_cluster, x=None):
    """Whether those with a position are in one cluster, once the changes in doubt are undone."""
    if not 0 <= beyond < ids.shape[1]:
        return True
    here, there = as_ticks(ids[:, [own, beyond]])
    places = (None, None) if x is None else x.T[[own, beyond]]
    rules = {"min_cluster": min_cluster, "min_shared": 0.8, "count_strays": False}
    doubted = oracle.in_doubt(here, there, places, **rules)
    clusters = {here[m] if m in doubted else there[m] for m in members if m in there}
    return len(clusters) <= 1 and None not in clusters


def triples(table):
    return list(table[["members", "start", "end"]].itertuples(index=False, name=None))


@settings(max_examples=80)
@given(tables, limits)
def test_they_are_those_of_the_definition(table, limits):
    ds = cl.from_labels(table, min_cluster=1)
    ids, found = ds["cluster"].values, ds.clusters.convoys(*limits)
    expected = plain_convoys(ids, *limits)
    assert triples(found) == sorted(expected, key=lambda convoy: (*convoy[1:], convoy[0]))
    for row in found.itertuples():
        assert (row.n_members, row.duration) == (len(row.members), row.end - row.start + 1)
        assert row.left_censored == plain_censored(ids, row.members, row.start, row.start - 1, 1)
        assert row.right_censored == plain_censored(ids, row.members, row.end, row.end + 1, 1)


def wanderers(seed):
    random = np.random.default_rng(seed)
    x = random.normal(0, 0.5, (9, 12)).cumsum(axis=1) + random.uniform(0, 5, (9, 1))
    return np.where(random.random(x.shape) < 0.1, np.nan, x)


@settings(max_examples=60)
@given(st.integers(0, 2**32), limits)
def test_distance_and_censoring_with_positions(seed, limits):
    x = wanderers(seed)
    ds = on_a_line(*x).clusters.detect(1)
    ids = ds["cluster"].values
    for row in ds.clusters.convoys(*limits).itertuples():
        centre = x[list(row.members), row.start : row.end + 1].mean(axis=0)
        assert row.distance == pytest.approx(np.abs(np.diff(centre)).sum())
        for censored, own, other in (
            (row.left_censored, row.start, row.start - 1),
            (row.right_censored, row.end, row.end + 1),
        ):
            assert censored == plain_censored(ids, row.members, own, other, 3, x)


@settings(max_examples=60)
@given(tables, limits)
def test_reversing_time_mirrors_them(table, limits):
    last = table.shape[1] - 1
    found, mirrored = (
        cl.from_labels(pd.DataFrame(table.to_numpy()[:, ::way])).clusters.convoys(*limits)
        for way in (1, -1)
    )
    assert {
        (row.members, row.start, row.end, row.left_censored, row.right_censored)
        for row in found.itertuples()
    } == {
        (row.members, last - row.end, last - row.start, row.right_censored, row.left_censored)
        for row in mirrored.itertuples()
    }


@settings(max_examples=60)
@given(tables, limits, st.data())
def test_a_window_has_the_maximal_ones_of_the_whole_runs_cut_to_it(table, limits, data):
    first, last = sorted(data.draw(st.integers(0, table.shape[1] - 1)) for _ in range(2))
    ds = cl.from_labels(table)
    cut = {(m, max(a, first), min(b, last)) for m, a, b in triples(ds.clusters.convoys(*limits))}
    maximal = {
        (members, start, end)
        for members, start, end in cut
        if end - start + 1 >= limits[1]
        and not any(set(members) < set(m) and a <= start and end <= b for m, a, b in cut)
    }
    assert set(triples(ds.sel(time=slice(first, last)).clusters.convoys(*limits))) == maximal


@pytest.mark.parametrize("layout", [{"ragged": True}, {"chunks": 1}, {"chunks": 5}])
@pytest.mark.parametrize("smooth", [False, True])
def test_every_layout_gives_the_same(layout, smooth):
    fixes = on_a_line(*wanderers(1)).to_dataframe().dropna().reset_index()
    runs = [cl.resample(fixes, max_gap=1, **how).clusters.detect(1) for how in ({}, layout)]
    expected, found = (
        (ds.clusters.smooth(1) if smooth else ds).clusters.convoys(2, 2) for ds in runs
    )
    assert len(found) > 5
    assert found["distance"].notna().all()
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_a_lost_value_of_by_is_no_parting():
    ds = on_a_line(*np.zeros((3, 5)))
    for sign, censored in ("", True), ("South", False):
        signs = np.full((3, 5), "North", object)
        signs[0, 3:] = sign
        run = ds.assign(sign=(ds["x"].dims, signs)).clusters.detect(1, by="sign")
        found = run.clusters.convoys(3, 2)
        assert found[["end", "right_censored"]].to_numpy().tolist() == [[2, censored]]


def test_metres_dates_and_an_empty_table():
    times = pd.date_range("2024-05-01", periods=3, freq="1min", tz="UTC")
    rows = [
        (id, t, lon, 0.001) for id in "cab" for t, lon in zip(times, [179, -179, -177], strict=True)
    ]
    ds = cl.resample(pd.DataFrame(rows, columns=["id", "time", "lon", "lat"])).clusters.detect(5)
    found = ds.clusters.convoys(3, "3min")
    assert found.loc[0, ["members", "duration"]].tolist() == [("a", "b", "c"), pd.Timedelta("3min")]
    assert found.loc[0, "distance"] == pytest.approx(4 * 111_195.08)
    for none in (
        ds.clusters.convoys(3, "181s"),
        ds.clusters.detect(5, min_cluster=4).clusters.convoys(3, "1s"),
    ):
        pd.testing.assert_frame_equal(none, found.head(0))


def test_too_many_members_are_refused_with_a_remedy_that_works(monkeypatch):
    ticks, arrival = np.arange(40), np.arange(20)[:, None]
    depot = cl.from_labels(
        pd.DataFrame(np.where((ticks >= arrival) & (ticks < arrival + 20), 0, -1))
    )
    monkeypatch.setattr(module, "MOST_MEMBERS", 500)
    with pytest.raises(ValueError, match="Raise min_duration"):
        depot.clusters.convoys(3, 1)
    assert len(depot.clusters.convoys(3, 18)) == 18


@pytest.mark.parametrize(("limits", "message"), [((0, 1), "min_members"), ((2, "5min"), "plain")])
def test_bad_limits_are_named(limits, message):
    with pytest.raises(ValueError, match=message):
        cl.from_labels(pd.DataFrame([[0, 0]] * 3)).clusters.convoys(*limits)


def test_the_buses(real_data):
    fixes = cl.read(real_data / "buses" / "austin-2017-03-21.csv.gz")
    ds = cl.resample(fixes, "1min", method="linear").clusters.detect(200)
    assert len(ds.clusters.convoys(3, "5min")) == 545
    rush = ds["cluster"].sel(time=slice("2017-03-21 13:30", "2017-03-21 14:10")).to_numpy()
    found = cl.from_labels(pd.DataFrame(np.where(rush == -2, np.nan, rush))).clusters.convoys(3, 5)
    assert len(found) > 50
    assert set(triples(found)) == plain_convoys(rush, 3, 5)
