"""Scenes are pictures: a word for each trajectory, and in it a letter for each tick.

The same letter at a tick is the same cluster; "." is free, and "?" has no position.
"""

import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN

import clustlife_nb as cl
from clustlife_nb.core.smoothing import members
from clustlife_nb.tracking.smooth import smooth, smooth_summary
from tests.making import on_a_line


def scene(picture, min_cluster=3):
    labels = [[{".": -1, "?": -2}.get(c, ord(c)) for c in word] for word in picture.split()]
    return cl.from_labels(pd.DataFrame(labels), min_cluster=min_cluster)


def trios(*words):
    return " ".join(word for word in words for _ in range(3))


def company(ids):
    """Who is with whom at each tick, whatever the clusters are called."""
    return (ids[:, None] == ids[None]) & (ids >= 0)


def noisy(n_trajectories=60, n_ticks=120):
    return cl.datasets.simulate(n_trajectories, n_ticks, noise=12.5, dropout=0.02)


HOST = trios("aaaaaaaaa")
UNDONE = {
    "a member steps out": (f"{HOST} aaa..aaaa", f"{HOST} aaaaaaaaa"),
    "a member loses its signal": (f"{HOST} aaa??aaaa", f"{HOST} aaaaaaaaa"),
    "a member flickers": (f"{HOST} aa.a..a.a", f"{HOST} aaaaaaaaa"),
    "a passer-by": (f"{HOST} ...aa....", f"{HOST} ........."),
    "two chance meetings": (f"{HOST} ..a...a..", f"{HOST} ........."),
    "a cluster blinks out": (trios("aaa..aaa"), trios("aaaaaaaa")),
    "a trio loses one signal": ("aaa.aaa aaa.aaa aaa?aaa", trios("aaaaaaa")),
    "a whole cluster loses its signals": (trios("aaa??aaa"), trios("aaaaaaaa")),
    "a cluster blinks in": (trios("..aa.."), trios("......")),
    "a split merges again": (trios("aaabbaaa", "aaaccaaa"), trios("aaaaaaaa", "aaaaaaaa")),
    "a merge splits again": (trios("aaaccaaa", "bbbccbbb"), trios("aaaaaaaa", "bbbbbbbb")),
    "a member visits another cluster": (
        f"{HOST} aaabbaaaa {trios('bbbbbbbbb')}",
        f"{HOST} aaaaaaaaa {trios('bbbbbbbbb')}",
    ),
    "a trio visits another cluster": (
        trios("aaaaaaaa", "aaabbaaa", "bbbbbbbb"),
        trios("aaaaaaaa", "aaaaaaaa", "bbbbbbbb"),
    ),
    "a ferry does not unite its two ports": (
        f"{HOST} .abababa. {trios('bbbbbbbbb')}",
        f"{HOST} ......... {trios('bbbbbbbbb')}",
    ),
    "a member changes sides while two clusters touch": (
        f"{trios('aaacaaa', 'bbbcbbb')} aaacbbb",
        f"{trios('aaaaaaa', 'bbbbbbb')} aaa.bbb",
    ),
    "a crowd gathers in pieces": (trios("..aaccccc", "..bbccccc"), trios("....ccccc", "....ccccc")),
    "a lost fix does not delay a merge": (
        f"{trios('aaaccccc', 'bbbccccc')} bbb?cccc",
        f"{trios('aaaccccc', 'bbbccccc')} bbbccccc",
    ),
}
LASTING = {
    "a member stays out": f"{HOST} aaa...aaa",
    "a signal stays lost": f"{HOST} aaa???aaa",
    "a guest stays": f"{HOST} ...aaa...",
    "a cluster lasts": trios("..aaa.."),
    "a split lasts": trios("aaabbbaaa", "aaacccaaa"),
    "a merge lasts": trios("aaacccaaa", "bbbcccbbb"),
    "three clusters merge in two steps": trios("aaadeee", "bbbdeee", "cccceee"),
    "the data's edges hide what came before and after": trios("a......b"),
    "a free trajectory loses its signal": f"{HOST} ...?.....",
    "nothing is ever clustered": trios("....."),
    "there is one tick": trios("a"),
}


@pytest.mark.parametrize(("before", "after"), UNDONE.values(), ids=UNDONE)
def test_changes_undone_within_the_window_go(before, after):
    xr.testing.assert_equal(smooth(scene(before), 2), scene(after))


@pytest.mark.parametrize("picture", LASTING.values(), ids=LASTING)
def test_other_changes_stay(picture):
    xr.testing.assert_equal(smooth(scene(picture), 2), scene(picture))


@pytest.mark.parametrize("window", [1, 2, 3, 4, 5, 7, 8, 9, 17])
def test_the_window_is_exact(window):
    for length in range(1, window + 2):
        for outer, inner in ("a.", ".a"):
            word = outer * (window + 2) + inner * length + outer * (window + 2)
            expected = word if length > window else outer * len(word)
            xr.testing.assert_equal(smooth(scene(trios(word)), window), scene(trios(expected)))


def seen_at(ds):
    return set(ds.clusters.relate().query("not censored")["time"])


@pytest.mark.parametrize("window", [1, 2, 4])
@pytest.mark.parametrize("states", ["a.", ".a"])
@pytest.mark.parametrize("beyond", ["", "?" * 5 + "." * 9], ids=["the edge", "a hole"])
def test_a_change_is_seen_only_if_the_data_shows_it_last(window, states, beyond):
    for length in range(1, window + 2):
        word = states[0] * 9 + states[1] * length + beyond
        shown = length > window
        assert seen_at(smooth(scene(trios(word)), window)) == ({9} if shown else set())
        mirrored = smooth(scene(trios(word[::-1])), window)
        assert seen_at(mirrored) == ({len(word) - 9} if shown else set())


def test_every_table_censors_the_changes_at_the_edges():
    away = np.where(np.isin(np.arange(24), [0, 23]), 500, 1)
    raw = on_a_line(*parked(3) * away).clusters.detect(10)
    for ds, censored in (raw, False), (smooth(raw, 2), True):
        clusters = ds.clusters
        jams = clusters.congestion(min_members=3, max_speed=1000)
        for table in clusters.lifetimes(), clusters.stays(), clusters.convoys(3, 2), jams:
            assert set(table["left_censored"]) == set(table["right_censored"]) == {censored}
        for table in clusters.relate(), clusters.fission_fusion():
            assert set(table["censored"]) == {censored}
        assert ("too near the data's edge" in str(clusters.explain(23))) == censored


def test_a_slice_of_a_smoothed_dataset_gains_no_edges():
    ds = smooth(scene(trios("a...aaa...aaa.")), 2)
    assert seen_at(ds) == {4, 7, 10}
    for part in ds.isel(time=slice(3, None)), ds.isel(time=slice(3, None)).clusters.track():
        assert seen_at(part) == {4, 7, 10}
        assert part.clusters.relate()["time"].max() == 13
    assert seen_at(smooth(smooth(scene(trios("aaaaa..")), 2), 1)) == set()


def test_a_window_longer_than_the_data_is_the_whole_data():
    xr.testing.assert_equal(smooth(scene(trios("a....a")), 10**12), scene(trios("aaaaaa")))


@pytest.mark.parametrize("window", [1, 4, 9])
def test_clean_data_comes_through_unchanged(window):
    ds = cl.datasets.simulate(300, 200).clusters.detect(50)
    xr.testing.assert_equal(smooth(ds, window).drop_vars("near_loss"), ds)


@st.composite
def pictures(draw):
    """Parties that keep a label for a while, as real ones do, with some letters spoilt."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n_parties, n_ticks = draw(st.integers(1, 5)), draw(st.integers(1, 30))
    held = (rng.random((n_parties, n_ticks)) < 0.3).cumsum(axis=1)
    labels = np.take_along_axis(rng.choice(list("abc."), (n_parties, n_ticks + 1)), held, axis=1)
    labels = labels.repeat(rng.integers(1, 5, n_parties), axis=0)
    spoilt = rng.random(labels.shape) < draw(st.sampled_from([0, 0.1, 0.3]))
    return [
        "".join(row) for row in np.where(spoilt, rng.choice(list("abc.?"), labels.shape), labels)
    ]


@given(pictures(), st.integers(1, 5), st.integers(1, 3), st.randoms())
def test_neither_names_nor_the_direction_of_time_matter(words, window, min_cluster, random):
    def smoothed(words):
        return smooth(scene(" ".join(words), min_cluster), window)["cluster"].values

    order = random.sample(range(len(words)), len(words))
    ids = smoothed(words)
    mirrored = smoothed([words[i][::-1] for i in order])[:, ::-1]
    np.testing.assert_array_equal(company(mirrored), company(ids[order]))


@given(pictures(), st.integers(1, 5), st.integers(1, 3))
def test_the_result_is_properly_tracked(words, window, min_cluster):
    raw = scene(" ".join(words), min_cluster)
    ds = smooth(raw, window)
    xr.testing.assert_equal(ds.clusters.track(), ds)
    assert (ds.clusters.snapshots()["n_members"] >= min_cluster).all()
    was_absent, ids = raw["cluster"].values == -2, ds["cluster"].values
    np.testing.assert_array_equal(ids == -2, was_absent & (ids < 0))
    # The ledger: the members of all changes add up to the changes of membership.
    events = ds.clusters.relate()
    changes = events.loc[~events["relation"].isin(["START", "END"]), "n_members"].sum()
    moved = ids[:, 1:] != ids[:, :-1]
    assert changes == (moved & (ids[:, 1:] >= 0)).sum() + (moved & (ids[:, :-1] >= 0)).sum()


def test_stretches_of_ticks_give_what_the_whole_does(monkeypatch):
    ds = noisy(60, 600).clusters.detect(50)
    whole = smooth(ds, 3)
    monkeypatch.setattr(members, "_STRETCH_ROWS", 500)
    xr.testing.assert_identical(smooth(ds, 3), whole)


def test_the_memory_does_not_grow_with_the_window():
    ds = noisy(20, 2000).clusters.detect(50)
    smooth(ds, 100)  # Loading the kernels takes memory too.
    peaks = []
    for window in 2, 100:
        tracemalloc.start()
        smooth(ds, window)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]


def test_noise_goes_and_the_planted_events_remain():
    ds = noisy(80, 800).clusters.detect(50)
    planted, raw, smoothed = (
        events["relation"].isin(["START", "END", "MERGE", "SPLIT"]).sum()
        for events in (
            cl.datasets.planted_events(ds),
            ds.clusters.relate(),
            smooth(ds, 5).clusters.relate(),
        )
    )
    assert raw > 4 * planted
    assert smoothed == pytest.approx(planted, rel=0.08)


def test_a_bridged_fix_has_an_id_and_no_position():
    x = np.array([[0.0] * 5, [1.0] * 5, [2, 2, np.nan, 2, 2]])
    fixes = pd.DataFrame({"id": np.repeat([1, 2, 3], 5), "time": [*range(5)] * 3, "x": x.ravel()})
    ds = cl.resample(cl.read(fixes.assign(y=0), x="x", y="y"), max_gap=1).clusters.detect(1.5)
    smoothed = smooth(ds, 1)
    assert (smoothed["cluster"] == 0).all()
    np.testing.assert_array_equal(smoothed["x"], x)
    assert smoothed.clusters.snapshots()["x"].tolist() == [1, 1, 0.5, 1, 1]
    assert smooth_summary(smoothed) == (
        "Smoothing over 1 tick turned 2 clusters into 1, and 4 events into 0. "
        "Of 12 memberships it dropped 0, and it added 3, of which 1 bridge lost fixes. "
        "By relation: START 1 to 0, GROUP 1 to 0, DISPERSE 1 to 0, END 1 to 0."
    )


def test_the_report_counts_what_relate_finds():
    ds = noisy().clusters.detect(50)
    smoothed = smooth(ds, 3)
    counts = [each.clusters.relate()["relation"].value_counts() for each in (ds, smoothed)]
    assert json.loads(smoothed.attrs["smooth_report"])["events"] == {
        relation: [counts[0][relation], counts[1][relation]] for relation in cl.RELATIONS
    }


def test_the_result_survives_netcdf_and_the_input_is_untouched(tmp_path):
    ds = noisy().clusters.detect(50)
    original = ds.copy(deep=True)
    smoothed = smooth(ds, 3)
    smoothed.to_netcdf(tmp_path / "smoothed.nc")
    stored = xr.load_dataset(tmp_path / "smoothed.nc")
    assert smooth_summary(stored) == smooth_summary(smoothed)
    pd.testing.assert_frame_equal(stored.clusters.relate(), smoothed.clusters.relate())
    xr.testing.assert_identical(ds, original)


def test_a_chunked_dataset_stays_chunked_and_gives_the_same():
    ds = noisy().clusters.detect(50)
    smoothed = smooth(ds.chunk(time=17), 3)
    assert smoothed["cluster"].chunks
    xr.testing.assert_identical(smoothed.compute(), smooth(ds, 3))


@pytest.fixture(scope="module")
def grid_and_ragged():
    fixes = cl.read(noisy().to_dataframe().dropna().reset_index(), x="x", y="y")
    return [cl.resample(fixes, max_gap=1, ragged=r).clusters.detect(50) for r in (False, True)]


@pytest.mark.parametrize("table", ["relate", "snapshots"])
def test_a_ragged_dataset_gives_the_same(grid_and_ragged, table):
    grid, ragged = (smooth(ds.clusters.motion(30), 3) for ds in grid_and_ragged)
    assert ragged["x"].isnull().any()
    assert ragged["moving"].count() == grid["moving"].count()
    assert smooth_summary(ragged) == smooth_summary(grid)
    pd.testing.assert_frame_equal(
        getattr(ragged.clusters, table)(), getattr(grid.clusters, table)()
    )


def test_detecting_again_forgets_the_smoothing(grid_and_ragged):
    for ds in grid_and_ragged:
        again = smooth(ds, 3).clusters.detect(50)
        assert "smooth_report" not in again.attrs
        pd.testing.assert_frame_equal(again.clusters.relate(), ds.clusters.relate())


def test_motion_may_come_before_or_after(grid_and_ragged):
    for ds in grid_and_ragged:
        first, last = smooth(ds.clusters.motion(30), 3), smooth(ds, 3).clusters.motion(30)
        np.testing.assert_array_equal(first["moving"], last["moving"])


def test_the_window_may_be_a_length_of_time():
    ds = scene(trios("aaa..aaa")).assign_coords(time=pd.date_range("2024", periods=8, freq="5min"))
    ds = ds.assign_attrs(step="5min")
    assert smooth_summary(smooth(ds, "12min")).startswith("Smoothing over 2 ticks (10min) turned 2")
    with pytest.raises(ValueError, match="at least one step, 5min"):
        smooth(ds, "1min")


@pytest.mark.parametrize("window", [0, -1, 2.5, "5min", None, True])
def test_a_bad_window_is_refused(window):
    with pytest.raises(ValueError, match="window, in ticks, must be a whole number"):
        smooth(scene(HOST), window)


@pytest.mark.parametrize("unit", ["ns", "s"])
def test_a_length_of_time_is_refused_where_times_are_numbers(unit):
    with pytest.raises(ValueError, match="plain numbers, so window must be one too"):
        smooth(scene(HOST), np.timedelta64(2, unit))


def test_errors_name_the_missing_step():
    with pytest.raises(ValueError, match="detect"):
        smooth(noisy(), 3)
    with pytest.raises(ValueError, match="not smoothed"):
        smooth_summary(scene(HOST))


@pytest.mark.parametrize(
    ("file", "step", "eps"),
    [("animals/baboons.csv.gz", "10s", 10), ("ships/suez.csv", "30min", 1500)],
)
def test_no_real_member_is_left_stepping_out_and_back(real_data, file, step, eps):
    def n_returns(ds):
        ids = ds["cluster"].values
        return sum(
            (
                (ids[:, :-k] >= 0)
                & (ids[:, :-k] == ids[:, k:])
                & (ids[:, :-k] != ids[:, 1 : 1 - k])
            ).sum()
            for k in (2, 3, 4)
        )

    ds = cl.resample(cl.read(real_data / file), step).clusters.detect(eps)
    assert n_returns(ds) > 5
    assert n_returns(smooth(ds, 3)) == 0


def parked(n, n_ticks=24):
    """The x of a party that stands 1 m apart."""
    return np.tile(np.arange(float(n))[:, None], n_ticks)


def meeting_at(ticks, n=3, n_ticks=21):
    x = parked(n, n_ticks) * 5000
    x[:, ticks] = parked(n, 1)
    return x


@pytest.mark.parametrize("n", [2, 3, 6])
@pytest.mark.parametrize("ticks", [[10, 13], range(4, 17, 2), range(0, 21, 2), range(0, 21, 3)])
def test_meetings_with_distance_between_them_are_no_cluster(n, ticks):
    ds = on_a_line(*meeting_at(list(ticks), n)).clusters.detect(10, min_cluster=min(n, 3))
    assert (smooth(ds, 2)["cluster"] == -1).all()


def test_a_frequent_visitor_from_afar_is_no_member():
    visitor = np.where(np.isin(np.arange(24), [6, 8, 10, 12]), 3, 5000)
    ids = smooth(on_a_line(*parked(3), visitor).clusters.detect(10), 2)["cluster"].values
    assert (ids[:3] == 0).all()
    assert (ids[3] == -1).all()


def test_herds_that_keep_meeting_from_afar_stay_two():
    away = np.where(np.isin(np.arange(24), [6, 8, 10, 12]), 3, 5000)
    ids = smooth(on_a_line(*parked(3), *(parked(3) + away)).clusters.detect(10), 2)["cluster"]
    np.testing.assert_array_equal(ids, np.repeat([[0], [1]], 3, axis=0) * np.ones(24))


def test_flicker_at_the_edge_of_eps_is_bridged_and_counts():
    x = parked(3)
    x[2] = np.where(np.arange(24) % 2, 12, 10)
    found = smooth(on_a_line(*x[:, :-1]).clusters.detect(10), 2).clusters.snapshots()
    assert found["cluster"].tolist() == [0] * 23
    assert found["x"][1] == pytest.approx(13 / 3)


@pytest.mark.parametrize("n", [2, 3, 5])
@pytest.mark.parametrize("tick", [1, 12])
@pytest.mark.parametrize("by_estimator", [False, True])
def test_one_bad_fix_moves_no_cluster(n, tick, by_estimator):
    x = parked(n)
    x[0, tick] = 30_000
    how = {"estimator": DBSCAN(10, min_samples=2)} if by_estimator else {"eps": 10}
    ds = smooth(on_a_line(*x).clusters.detect(min_cluster=min(n, 3), **how), 1)
    assert (ds["cluster"] == 0).all()
    np.testing.assert_array_equal(ds["x"], x)
    found = ds.clusters.snapshots()
    assert found["speed"].max() == 0
    assert found["extent"].max() <= (n - 1) / 2
    assert ds.clusters.memberships()["x"].max() == n - 1
    assert "too far off to count" in smooth_summary(ds)
    np.testing.assert_array_equal(smooth(ds, 1).clusters.snapshots(), found)


def test_a_bad_fix_among_lost_ones_moves_no_cluster():
    x = parked(3)
    x[:, 12] = [30_000, np.nan, np.nan]
    found = smooth(on_a_line(*x).clusters.detect(10), 1).clusters.snapshots()
    assert (found["cluster"].max(), found["x"].max(), found["speed"].max()) == (0, 1, 0)


def test_a_bad_fix_breaks_no_identity_by_its_centre():
    x = parked(3)
    x[0, 12] = 30_000
    assert (smooth(on_a_line(*x).clusters.detect(10, max_dist_centroid=9), 1)["cluster"] == 0).all()


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 3), st.integers(2, 3))
def test_with_bad_fixes_the_laws_hold_in_every_layout(seed, window, min_cluster):
    rng = np.random.default_rng(seed)
    x = (rng.random((3, 20)) < 0.15).cumsum(axis=1).repeat(3, axis=0) % 2 * 100.0
    x += rng.normal(0, 5, x.shape) + (rng.random(x.shape) < 0.15) * rng.uniform(0, 3e4, x.shape)
    x[:, 1:-1][rng.random((9, 18)) < 0.05] = np.nan

    def run(ds):
        return smooth(ds.clusters.detect(10, min_cluster=min_cluster), window)

    grid = run(on_a_line(*x))
    found = grid.clusters.snapshots()
    assert not (found["extent"] > 10 * (found["n_members"] - 1)).any()
    mirrored = run(on_a_line(*x[::-1, ::-1]))["cluster"].values[::-1, ::-1]
    np.testing.assert_array_equal(company(mirrored), company(grid["cluster"].values))
    fixes = cl.read(on_a_line(*x).to_dataframe().dropna().reset_index(), x="x", y="y")
    layouts = [cl.resample(fixes, 1, max_gap=1, ragged=True)]
    if seed % 8 == 0:  # Dask is slow to set going.
        layouts.append(on_a_line(*x).chunk(time=7))
    for ds in layouts:
        pd.testing.assert_frame_equal(run(ds).clusters.snapshots(), found, check_dtype=False)


def test_the_summary_tells_of_each_smoothing():
    once = smooth(noisy().clusters.detect(50), 10)
    twice = smooth(once, 1)
    assert smooth_summary(twice).startswith(f"{smooth_summary(once)} Smoothing again over 1 tick ")
    assert twice.attrs["smooth_window"] == [10, 1]


def test_no_smoothed_taxi_cluster_is_impossibly_wide_or_fast(real_data):
    fixes = pd.read_parquet(real_data / "taxis/tdrive-2008-02-04.parquet")
    ds = cl.resample(cl.read(fixes[fixes["id"] % 3 == 0]), "5min").clusters.detect(50)
    found = smooth(ds, 2).clusters.snapshots()
    assert found["extent"].max() < 500
    assert found["speed"].max() < 30
