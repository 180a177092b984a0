"""The rules for neighbours, and two radii, against the same rules said plainly."""

from collections import Counter
from itertools import combinations, groupby
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import clustlife_nb as cl
from clustlife_nb.datamodel.schema import GRID, make_dataset
from clustlife_nb.datamodel.settings import settings_of
from clustlife_nb.datamodel.storage import base
from clustlife_nb.tracking.replay import replay
from tests import making, oracle
from tests.making import on_a_line

EPS = 2.5


@st.composite
def scenes(draw):
    """A few that wander on a small lattice, so that there are ties, with fixes and values lost."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.sampled_from([2, 6, 12, 12, 80])), draw(st.integers(1, 12))
    side = int(1.5 * shape[0] ** 0.5) + 2
    x, y = random.integers(0, side, (2, shape[0], 1)) + random.choice(
        [-1.0, 0, 0, 0, 1], (2, *shape)
    ).cumsum(2)
    lost = random.random(shape) < draw(st.sampled_from([0, 0.1]))
    x[lost] = y[lost] = np.nan
    route = random.choice(["A", "B", ""], shape, p=[0.85, 0.1, 0.05]).astype(object)
    return make_dataset(range(shape[0]), range(shape[1]), {"x": x, "y": y}).assign(
        route=(GRID, route),
        sex=("trajectory", random.integers(0, 2, shape[0])),
        active=(GRID, random.random(shape) < 0.9),
    )


rules = st.fixed_dictionaries(
    {},
    optional={
        "by": st.sampled_from(["route", "sex", ["route", "sex"]]),
        "where": st.just("active"),
        "outer_eps": st.sampled_from([3, 5]),
        "min_contact": st.integers(1, 4),
        "max_relative_speed": st.sampled_from([0.4, 1]),
    },
)


def plain_contacts(ds, by=(), where=None, min_contact=1, max_relative_speed=None, outer_eps=EPS):
    """Each contact as (a, b, its ticks)."""
    xy = np.stack([ds["x"].values, ds["y"].values], axis=-1)
    values = [ds[name].broadcast_like(ds["x"]).transpose(*GRID).values for name in np.ravel(by)]
    active, ticks = ds[where or "active"].values, range(ds.sizes["time"])

    def in_contact(a, b, t):
        vector = xy[b] - xy[a]
        if not np.hypot(*vector[t]) <= outer_eps or (where and not (active[a, t] and active[b, t])):
            return False
        if any(value[a, t] != value[b, t] or value[a, t] == "" for value in values):
            return False
        first, *_, last = 2 * [
            u for u in (t - 1, t, t + 1) if u in ticks and vector[u, 0] == vector[u, 0]
        ]
        change = np.hypot(*(vector[last] - vector[first]))
        return not max_relative_speed or (
            first < last and change / (last - first) <= max_relative_speed
        )

    for a, b in combinations(range(len(xy)), 2):
        if (meet := np.hypot(*(xy[b] - xy[a]).T) <= EPS).any():
            for holds, run in groupby(ticks, lambda t, a=a, b=b: in_contact(a, b, t)):
                if holds and len(run := list(run)) >= min_contact and meet[run].any():
                    yield a, b, run


def plain_labels(ds, contacts, min_samples):
    xy = np.stack([ds["x"].values, ds["y"].values], axis=-1)
    labels = np.where(np.isnan(xy[..., 0]), np.nan, -1)
    for t in range(ds.sizes["time"]):
        near = {a: {a} for a in np.flatnonzero(labels[:, t] == -1)}
        for a, b, ticks in contacts:
            if t in ticks:
                near[a].add(b), near[b].add(a)
        cores = {a for a in near if len(near[a]) >= min_samples}
        for seed in cores:
            chain = {seed}
            while labels[seed, t] < 0 and (
                more := set().union(*map(near.get, chain)) & cores - chain
            ):
                chain |= more
            labels[list(chain), t] = seed if labels[seed, t] < 0 else labels[seed, t]
        for a in near.keys() - cores:
            claims = [(np.sum((xy[a, t] - xy[b, t]) ** 2), *xy[b, t], b) for b in near[a] & cores]
            labels[a, t] = labels[min(claims)[3], t] if claims else -1
    return pd.DataFrame(labels)


def jittered(ds):
    """The scene without two at one place, where nothing but a name could settle a tie."""
    return ds.assign(x=ds["x"] + ds["trajectory"] / 1024)


@settings(max_examples=60)
@given(scenes(), rules, st.integers(1, 3))
def test_clusters_are_dbscan_on_those_in_contact(ds, rules, min_cluster):
    ds = jittered(ds)
    found = ds.clusters.detect(EPS, min_cluster=min_cluster, **rules)
    labels = plain_labels(ds, list(plain_contacts(ds, **rules)), min_cluster)
    left_out = ~ds["active"].values & ("where" in rules)
    left_out |= (ds["route"].values == "") & ("route" in rules.get("by", ()))
    labels = labels.mask(left_out & labels.notna(), -1)
    expected = cl.from_labels(labels, min_cluster=min_cluster)
    assert (found["cluster"].values == expected["cluster"].values).all()


@settings(max_examples=60)
@given(scenes(), rules)
def test_contacts_and_what_they_measure(ds, rules):
    xy = np.stack([ds["x"].values, ds["y"].values], axis=-1)
    found = ds.clusters.contacts(EPS, **rules)
    expected = sorted(plain_contacts(ds, **rules), key=lambda c: (c[2][0], c[0], c[1]))
    assert len(found) == len(expected)
    for row, (a, b, ticks) in zip(found.itertuples(), expected, strict=True):
        apart, middle = np.hypot(*(xy[a] - xy[b])[ticks].T), (xy[a] + xy[b])[ticks] / 2
        travelled = np.hypot(*np.diff(middle, axis=0).T).sum()
        numbers = a, b, ticks[0], ticks[-1], len(ticks), apart.min(), apart.mean(), travelled
        assert row[1:11] == pytest.approx((*numbers, *middle[apart.argmin()]), abs=1e-6)
        for censored, t in ((row.left_censored, ticks[0] - 1), (row.right_censored, ticks[-1] + 1)):
            unseen = t not in range(xy.shape[1]) or np.isnan(xy[[a, b], t]).any()
            assert censored >= unseen if rules.keys() & {"by", "where"} else censored == unseen


@settings(max_examples=20)
@given(scenes(), rules, st.integers(1, 5))
def test_blocks_chunks_and_tiles_change_nothing(ds, rules, chunk):
    ds = jittered(ds)
    expected, contacts = ds.clusters.detect(EPS, **rules), ds.clusters.contacts(EPS, **rules)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(base, "_BLOCK_ROWS", 1)
        patch.setattr(base, "_FEWEST_TICKS", 1)
        for same, tile in (
            (ds, None),
            (ds, 1),
            (ds.chunk(time=chunk), None),
            (ds.chunk(time=chunk), 1),
        ):
            xr.testing.assert_identical(same.clusters.detect(EPS, tile=tile, **rules), expected)
            if not tile:
                found = same.clusters.contacts(EPS, **rules)
                pd.testing.assert_frame_equal(found, contacts, check_exact=True)


@settings(max_examples=40)
@given(scenes(), rules)
def test_the_ledger_the_mirror_and_the_window(ds, rules):
    ds, last = jittered(ds), ds.sizes["time"] - 1
    run = ds.clusters.detect(EPS, min_cluster=2, **rules)
    events = run.clusters.relate()

    members = set(zip(*np.nonzero(run["cluster"].values >= 0), strict=True))
    held = {(k, run["cluster"].values[k, 0]) for k, t in members if t == 0}
    for t in range(1, last + 1):
        for event in (
            events[events["time"] == t].query("relation not in ['START', 'END']").itertuples()
        ):
            held ^= {(k, event.cluster) for k in event.members}
        assert held == {(k, run["cluster"].values[k, t]) for k, u in members if u == t}

    mirrored = ds.assign_coords(time=last - ds["time"]).clusters.detect(EPS, min_cluster=2, **rules)
    assert Counter(
        (last + 1 - e.time, oracle.MIRROR[e.relation], e.members, e.censored)
        for e in mirrored.clusters.relate().itertuples()
    ) == Counter((e.time, e.relation, e.members, e.censored) for e in events.itertuples())

    part = run.isel(time=slice(last // 2, None)).clusters.relate()
    assert making.rows(part) == making.rows(events[events["time"] > last // 2])


@settings(max_examples=25)
@given(scenes(), rules)
def test_reversing_time_mirrors_the_contacts(ds, rules):
    ds, last = jittered(ds), ds.sizes["time"] - 1
    mirrored = ds.assign_coords(time=last - ds["time"]).clusters.contacts(EPS, **rules)
    assert Counter(
        (c.a, c.b, last - c.end, last - c.start, c.right_censored, c.left_censored)
        for c in mirrored.itertuples()
    ) == Counter(
        (c.a, c.b, c.start, c.end, c.left_censored, c.right_censored)
        for c in ds.clusters.contacts(EPS, **rules).itertuples()
    )


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.integers(2, 5), rules)
def test_a_group_that_only_loses_fixes_has_only_censored_events(seed, size, rules):
    x = np.where(np.random.default_rng(seed).random((size, 40)) < 0.1, np.nan, 9.0 * np.arange(40))
    ds = on_a_line(*x).clusters.motion(3)
    rules.pop("by", None)
    rules |= {"where": ds["moving"].where(ds["time"] > 0, 1) == 1} if "where" in rules else {}
    events = ds.clusters.detect(1, min_cluster=2, **rules).clusters.relate()
    assert events.query("not censored").empty


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(2, 6), st.integers(2, 3))
def test_a_file_that_only_wobbles_and_loses_fixes_has_only_censored_events(seed, size, least):
    random = np.random.default_rng(seed)
    x = 1.1 * np.arange(size)[:, None] + random.uniform(-0.2, 0.2, (size, 40)) + 9 * np.arange(40)
    x[random.random((size, 40)) < 0.1] = np.nan
    run = on_a_line(*x).clusters.detect(1, outer_eps=2, min_cluster=least)
    assert run.clusters.relate().query("not censored").empty


def test_two_radii_need_a_real_meeting_and_a_real_parting():
    ds = on_a_line([0] * 9, [25, 15, 9, 11, 9, 15, 25, 15, 25])
    assert len(ds.clusters.contacts(10)) == 2
    assert ds.clusters.contacts(10, outer_eps=20)[["start", "end"]].to_numpy().tolist() == [[1, 5]]
    run = ds.clusters.detect(10, outer_eps=20, min_cluster=2)
    assert run["cluster"].values[0].tolist() == [-1, 0, 0, 0, 0, 0, -1, -1, -1]
    assert "eps = 10, outer_eps = 20" in str(summary := run.clusters.summary())
    assert "at most 20 units apart, provided that they came within 10 units" in summary.methods
    xr.testing.assert_identical(replay(ds, settings_of(run)), run)
    xr.testing.assert_identical(run.clusters.detect(10, outer_eps=10), ds.clusters.detect(10))


@pytest.mark.parametrize("meeting", [0, 17, 39])
def test_one_meeting_counts_across_any_number_of_chunks(meeting):
    apart = np.where(np.arange(40) == meeting, 9, 15)
    ds = on_a_line([0] * 40, apart, [-15] * 40).chunk(time=3)
    ids = ds.clusters.detect(10, outer_eps=20, min_cluster=2)["cluster"].values
    assert ids.tolist() == [[0] * 40, [0] * 40, [-1] * 40]


def test_leaving_by_the_rules_is_behaviour_even_beside_a_lost_fix():
    ds = on_a_line([0, 0, 0], [0, 0, 0], [0, 0, None])
    parting = xr.DataArray([["A", "A", "A"], ["A", "A", "B"], ["A", "A", "A"]], dims=GRID)
    assert ds.clusters.detect(1).clusters.relate()["censored"].all()
    assert not ds.clusters.detect(1, by=parting).clusters.relate()["censored"].any()


@pytest.fixture(scope="module")
def buses():
    """Two pairs at one place. One pair turns round at tick 2."""
    signs = [["North"] * 4] * 2 + [["East", "East", "West", "West"]] * 2
    rows = [(k, t, 10 * t, 0, sign, k // 2) for k in range(4) for t, sign in enumerate(signs[k])]
    table = pd.DataFrame(rows, columns=["id", "time", "x", "y", "sign", "speed"])
    return cl.read(table, keep=["sign", "speed"])


@pytest.mark.parametrize("layout", [{}, {"ragged": True}, {"chunks": 3}])
def test_the_tables_carry_the_attributes(buses, layout, tmp_path):
    ds = cl.resample(buses, **layout).clusters.motion(3)
    ds = ds.clusters.detect(1, min_cluster=2, by=["sign", "speed"], where="moving", min_contact=2)
    ds.clusters.save(tmp_path / "run.nc")
    for run in (ds, cl.open_dataset(tmp_path / "run.nc"), replay(ds, settings_of(ds))):
        snapshots = run.clusters.snapshots()
        assert snapshots["sign"].tolist() == ["North", "East", "North", "West", "North", "West"]
        assert snapshots["kept_speed"].tolist() == [0, 1] * 3
        assert run.clusters.lifetimes()["sign"].tolist() == ["North", "East"]
        assert run.clusters.relate()["sign"].tolist() == ["North", "North", "East", "East"]
        signs = run.clusters.memberships()["sign"].value_counts()
        assert signs.to_dict() == {"North": 6, "West": 4, "East": 2}
    assert "by = sign and speed, where = moving, min_contact = 2 ticks" in str(
        ds.clusters.summary()
    )
    table = ds.clusters.sweep(min_contact=[3, 4])
    assert table[["min_contact", "n_clusters"]].to_numpy().tolist() == [[3, 2], [4, 0]]


def test_arrays_are_kept_for_as_long_as_they_are_the_rule(buses):
    ds = cl.resample(buses)
    run = ds.clusters.detect(1, min_cluster=2, by=ds["sign"] == "North", where=ds["time"] > 0)
    assert run["cluster"].values.tolist() == [[-1, 0, 0, 0]] * 2 + [[-1, 1, 1, 1]] * 2
    xr.testing.assert_identical(replay(run, settings_of(run)), run)
    xr.testing.assert_identical(run.clusters.detect(1), ds.clusters.detect(1))
    assert settings_of(ds.clusters.detect(1, by=ds["sign"])).by == "sign"


def test_lengths_of_time_and_speeds_are_in_seconds():
    ds = on_a_line([0] * 5, [0, 30, 60, 90, 120])
    ds = ds.assign_coords(time=pd.date_range("2024", periods=5, freq="min"))
    assert len(ds.clusters.contacts(100, min_contact="4min", max_relative_speed=0.5)) == 1
    assert ds.clusters.contacts(100, min_contact="5min").empty
    nothing = ds.clusters.contacts(100, max_relative_speed=0.49)
    pd.testing.assert_frame_equal(nothing, ds.clusters.contacts(100)[:0])


def test_contacts_on_the_globe_across_the_antimeridian():
    lon = np.array([[179.999, -179.999]] * 2)
    ds = make_dataset(["a", "b"], [0, 1], {"lon": lon, "lat": np.array([[0.0, 0], [1e-3, 1e-3]])})
    [row] = ds.clusters.contacts(120).itertuples()
    assert (row.min_distance, row.travelled) == pytest.approx((111.2, 222.4), abs=0.1)
    assert (abs(row.lon), row.lat) == pytest.approx((179.999, 5e-4))


def test_contacts_that_are_too_many_only_in_all_are_refused(monkeypatch):
    ds = on_a_line(*np.where(np.arange(400) % 2, np.nan, np.zeros((10, 400)))).chunk(time=20)
    assert len(ds.clusters.contacts(1)) == 45 * 200
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=3_000_000))
    with pytest.raises(ValueError, match="too many for the free memory"):
        ds.clusters.contacts(1)


@pytest.mark.parametrize("rules", [{}, {"min_contact": 2}])
def test_one_value_of_by_can_be_selected_and_tracked(rules):
    ds = on_a_line(*[[0, 0, 0, 0]] * 4, [0, 0, 9, 9], [0, 0, 0, None])
    ds = ds.assign_coords(sex=("trajectory", list("mmffff")))
    females = ds.sel(trajectory=ds["sex"] == "f").clusters.detect(1, min_cluster=2, **rules)
    run = ds.clusters.detect(1, by="sex", min_cluster=2, **rules)
    found = run.where(run["sex"] == "f", drop=True).clusters.track().clusters
    assert making.rows(found.relate()) == making.rows(females.clusters.relate())
    assert len(found.relate()) == len(found.at_risk()) == 2


def test_a_depot_needs_no_pairs_for_by_and_is_refused_for_contacts(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1_000_000))
    ds = on_a_line(*np.random.default_rng(0).random((300, 3)) / 10).clusters.motion(1)
    assert ds.clusters.detect(1, by=ds["trajectory"] % 3)["cluster"].max() == 2
    for method in (ds.clusters.detect, ds.clusters.contacts):
        with pytest.raises(ValueError, match=r"pairs.*where='moving'"):
            method(1, min_contact=2)
        method(1, min_contact=2, where="moving")


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"by": "route"}, "no 'route' for by. It has sign, speed|It has speed, sign"),
        ({"where": "moving"}, "error_radius"),
        ({"where": "sign"}, "true or false"),
        ({"by": np.zeros(4)}, "a name or a DataArray"),
        ({"by": xr.DataArray([1, 2], dims="trajectory")}, "another shape"),
        ({"outer_eps": 0.5}, "outer_eps must be at least eps.*outer_eps=2"),
        ({"outer_eps": np.inf}, "outer_eps must be a number"),
        ({"min_contact": 0}, "min_contact"),
        ({"max_relative_speed": -1}, "max_relative_speed"),
    ],
)
def test_bad_rules_are_named(buses, rule, message):
    with pytest.raises(ValueError, match=message):
        cl.resample(buses).clusters.detect(1, **rule)
