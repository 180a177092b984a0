import numpy as np
import pandas as pd
import pytest

import clustlife_nb as cl
from clustlife_nb.inference import tuning
from tests.making import on_a_line


def test_neighbour_distances_now_and_before():
    ds = on_a_line([0, 0], [5, 1], [None, 4])
    table = ds.clusters.neighbour_distances(2).query("time == 1")
    assert table["distance"].tolist() == [1, 1, 3]
    assert table["distance_before"].fillna(-1).tolist() == [5, 5, -1]
    assert ds.clusters.neighbour_distances(3)["distance"].tolist() == [4, 3, 4]


def test_long_data_is_sampled_evenly(monkeypatch):
    monkeypatch.setattr(tuning, "_SAMPLED_TICKS", 3)
    table = on_a_line([0] * 12, range(12)).clusters.neighbour_distances(2)
    assert table["distance"].unique().tolist() == [2, 6, 10]


def test_the_suggestion_lies_between_near_and_far():
    assert on_a_line([0], [1], [101], [201]).clusters.suggest_eps(2) == 10


def test_fleeting_contacts_lower_the_suggestion():
    # A pair that stays 1 apart, among pairs that are 10 apart at every other tick.
    passing = [
        [1e4 * k + gap * side for gap in [10, 1000] * 60] for k in range(1, 5) for side in (0, 1)
    ]
    assert 9 <= on_a_line([0] * 120, [1] * 120, *passing).clusters.suggest_eps(2) < 10


def test_no_suggestion_without_neighbours():
    with pytest.raises(ValueError, match="min_cluster"):
        on_a_line([0, 1], [2, 3]).clusters.suggest_eps(3)


@pytest.mark.parametrize(
    ("path", "step", "eps", "min_cluster"),
    [
        ("buses/austin-2017-03-21.csv.gz", "1min", 200, 3),
        ("ships/suez.csv", "30min", 1500, 3),
        ("animals/goats", "5s", 10, 2),
        ("animals/caribou.csv", "2h", 200, 2),
    ],
)
def test_suggestions_are_near_known_settings(real_data, path, step, eps, min_cluster):
    ds = cl.resample(cl.read(real_data / path), step)
    assert eps / 2.5 < ds.clusters.suggest_eps(min_cluster) < eps * 2.5


def test_a_sweep_shows_where_a_split_comes_and_goes():
    ds = on_a_line(*[[0, 0, 0, -9]] * 3, *[[None, 2, 5, 9]] * 3)
    table = ds.clusters.sweep([1, 3, 20], [3, 7], measure=lambda run: int(run["cluster"].max()))
    assert table["SPLIT"].tolist() == [0, 0, 1, 0, 0, 0]
    assert table["clustered"].tolist() == [1, 0] * 3
    assert table["in_largest"][::2].tolist() == pytest.approx([12 / 21, 15 / 21, 1])
    assert table["measure"][::2].tolist() == [1, 2, 0]


def test_a_sweep_can_smooth_and_takes_arrays():
    ds = on_a_line(*[[0] * 7] * 3, *[[1, 1, 1, 5, 1, 1, 1]] * 3)
    ds = ds.assign_coords(time=pd.date_range("2024", periods=7, unit="ns")).assign_attrs(step="1D")
    raw = ds.clusters.sweep(np.array([2.0]), np.array([3]))
    smoothed = ds.clusters.sweep(2, window=1, measure=lambda run: {"ticks": run.sizes["time"]})
    assert raw.loc[0, ["SPLIT", "median_duration"]].tolist() == [1, pd.Timedelta("1D")]
    assert smoothed.loc[0, ["SPLIT", "median_duration", "ticks"]].tolist() == [0, pd.NaT, 7]


@pytest.mark.parametrize("eps", [[], [1, -1], "5", None])
def test_a_sweep_refuses_bad_values(eps):
    with pytest.raises(ValueError, match="eps"):
        on_a_line([0, 1]).clusters.sweep(eps)


def test_what_is_not_swept_stays_as_the_dataset_has_it():
    ds = cl.datasets.simulate(60, 40, seed=1, noise=12, dropout=0.03)
    ds = ds.clusters.detect(50, min_cluster=2, count_strays=True).clusters.smooth(3)
    [same] = ds.clusters.sweep(50).to_dict("records")
    assert same["n_clusters"] == len(ds.clusters.lifetimes())
    assert (same["min_cluster"], same["window"], same["count_strays"]) == (2, 3, True)
    table = ds.clusters.sweep(window=[0, 3])
    assert table[["eps", "window"]].to_numpy().tolist() == [[50, 0], [50, 3]]
    assert table["n_clusters"][0] > table["n_clusters"][1] == same["n_clusters"]


def test_sweep_leaves_out_an_outer_radius_that_is_less_than_eps():
    ds = on_a_line([0] * 7, [25, 15, 9, 11, 9, 15, 25])
    table = ds.clusters.sweep([10, 20], 2, outer_eps=[10, 20])
    assert table[["eps", "outer_eps", "n_clusters"]].to_numpy().tolist() == [
        [10, 10, 2],
        [10, 20, 1],
        [20, 20, 1],
    ]
    two = ds.clusters.detect(10, outer_eps=20, min_cluster=2)
    assert two.clusters.sweep()["n_clusters"].item() == 1
    with pytest.raises(ValueError, match="outer_eps=60"):
        two.clusters.sweep([10, 30])
    assert len(two.clusters.sweep([10, 30], outer_eps=60)) == 2


def standing(step, **layout):
    """Fixes of two that stand still at 60 degrees north, every minute."""
    times = pd.date_range("2024", periods=1000, freq="min")
    table = pd.DataFrame({"id": np.repeat([1, 2], 1000), "time": [*times, *times]})
    return cl.resample(cl.read(table.assign(lon=10.5, lat=60.5)), step, **layout)


def with_added_error(ds, error):
    runs = []
    ds.clusters.sweep(50, 2, error=error, measure=runs.append)
    return runs


def test_added_error_is_in_metres_seeded_and_the_same_in_every_storage():
    ds = standing("1min")
    none, some, again = with_added_error(ds, [0, 10, 10])
    assert none["lon"].variable.equals(ds["lon"].variable)
    north, east = 111_195 * some["lat"], 111_195 * np.cos(np.radians(60.5)) * some["lon"]
    assert (float(north.std()), float(east.std())) == pytest.approx((10, 10), rel=0.05)
    assert some["lon"].attrs == ds["lon"].attrs
    assert not some["lon"].variable.equals(again["lon"].variable)
    table = ds.clusters.sweep(30, 2, error=[0, 10])
    assert table["error"].tolist() == [0, 10]
    assert table["n_clusters"][0] == 1 < table["n_clusters"][1]
    for layout in {"ragged": True}, {"chunks": 300}:
        assert standing("1min", **layout).clusters.sweep(30, 2, error=[0, 10]).equals(table)
    with pytest.raises(ValueError, match="error must be"):
        ds.clusters.sweep(30, error=-1)


def test_positions_between_fixes_blend_the_added_errors():
    (run,) = with_added_error(standing("20s"), 10)
    lat = run["lat"].values[0]
    assert lat[1::3] == pytest.approx((2 * lat[:-1:3] + lat[3::3]) / 3, abs=1e-8)


def test_stops_are_found_again_with_added_error():
    none, some = with_added_error(standing("1min").clusters.motion(5), [0, 10])
    assert none["moving"].mean() == 0 < 0.5 < some["moving"].mean()


def test_the_plot_of_a_sweep_has_the_error_on_its_axis_and_a_line_for_each_outer_radius():
    ds = standing("1min")
    table = ds.clusters.sweep(30, 2, outer_eps=[30, 60], error=[0, 10, 10])
    [panel] = ds.clusters.plot.sweep(table, "n_clusters")
    assert panel.opts["xlabel"] == "added error (m)"
    lines = {each.label: each.dimension_values(1).tolist() for each in panel if each.label}
    repeated = table.query("outer_eps == 30 and error == 10")["n_clusters"]
    assert lines == {"outer_eps 30": [1, repeated.mean()], "outer_eps 60": [1, 1]}
