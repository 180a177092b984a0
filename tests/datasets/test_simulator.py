from collections import Counter

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import clustlife_nb as cl
from clustlife_nb.datasets import planted_events, simulate


def rows(events):
    return Counter(zip(events["time"], events["relation"], events["members"], strict=True))


def found_in(ds):
    return ds.clusters.detect(ds.suggested_eps).clusters.relate()


@pytest.mark.parametrize(("n_trajectories", "n_ticks"), [(36, 3000), (2000, 200)])
def test_all_14_relations_are_planted_and_recovered_exactly(n_trajectories, n_ticks):
    ds = simulate(n_trajectories, n_ticks, seed=3)
    planted = planted_events(ds)
    assert set(planted["relation"]) == set(cl.RELATIONS)
    assert rows(found_in(ds)) == rows(planted)
    assert planted["n_members"].tolist() == planted["members"].map(len).tolist()


@pytest.mark.parametrize("n_trajectories", range(1, 60, 2))
def test_any_number_of_trajectories_can_be_simulated(n_trajectories):
    ds = simulate(n_trajectories, 150, seed=n_trajectories)
    assert dict(ds.sizes) == {"trajectory": n_trajectories, "time": 150}
    assert rows(found_in(ds)) == rows(planted_events(ds))
    assert planted_events(ds).empty == (n_trajectories < 7)


def test_the_seed_decides_everything():
    noisy = {"noise": 5, "dropout": 0.1}
    xr.testing.assert_identical(simulate(seed=4, **noisy), simulate(seed=4, **noisy))
    assert rows(planted_events(simulate(seed=4))) != rows(planted_events(simulate(seed=5)))


def test_noise_and_dropouts_are_as_asked_and_leave_the_truth_alone():
    clean, noisy = simulate(), simulate(noise=12.5, dropout=0.02)
    assert float((noisy["y"] - clean["y"]).std()) == pytest.approx(12.5, rel=0.02)
    assert float(noisy["x"].isnull().mean()) == pytest.approx(0.02, rel=0.15)
    assert noisy["x"].isnull().equals(noisy["y"].isnull())
    pd.testing.assert_frame_equal(planted_events(noisy), planted_events(clean))


def test_density_stays_the_same_as_it_grows():
    def density(ds):
        return ds.sizes["trajectory"] / (np.ptp(ds["x"].values) * np.ptp(ds["y"].values))

    assert density(simulate(50_000, 1)) == pytest.approx(density(simulate(2000, 1)), rel=0.25)


def test_a_slice_of_ticks_has_its_own_planted_events():
    ds = simulate().isel(time=slice(50, 90))
    assert rows(planted_events(ds)) == rows(found_in(ds))


def test_a_selection_of_trajectories_has_no_known_truth():
    with pytest.raises(ValueError, match="all 200 trajectories"):
        planted_events(simulate().isel(trajectory=slice(50)))


@pytest.mark.parametrize(
    "bad", [{"n_trajectories": 0}, {"n_ticks": 2.5}, {"seed": None}, {"noise": -1}, {"dropout": 2}]
)
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
        simulate(**bad)


def test_other_datasets_have_no_planted_events():
    with pytest.raises(ValueError, match="Nothing was planted"):
        planted_events(cl.datasets.load("merge"))
