"""A plan gives the same on frames in memory as `motion`, `detect` and `smooth` on a Dataset."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import clustlife_nb as cl
from clustlife_nb.datamodel.blocks import frames_of, without_clusters
from clustlife_nb.datamodel.storage import base
from clustlife_nb.tracking.plan import plan_of
from clustlife_nb.tracking.rerun import Rerun

RUNS = {
    "plain": lambda ds: ds.clusters.detect(50),
    "smoothed twice": lambda ds: ds.clusters.detect(50).clusters.smooth(1).clusters.smooth(3),
    "ids by place": lambda ds: ds.clusters.detect(50, max_dist_centroid=25).clusters.smooth(3),
    "two radii": lambda ds: ds.clusters.detect(30, outer_eps=60, min_contact=2).clusters.smooth(1),
    "every rule": lambda ds: (
        ds.clusters.motion(5, min_stop=2)
        .clusters.detect(
            60,
            by=["sex", "sign"],
            where="moving",
            min_contact=3,
            max_relative_speed=40,
            min_cluster=2,
        )
        .clusters.smooth(2)
    ),
}


@pytest.fixture(scope="module")
def fixes():
    ds = cl.datasets.simulate(24, 60, noise=12, dropout=0.04)
    table = ds[["x", "y"]].to_dataframe().reset_index().dropna()
    table["sex"] = pd.factorize(table["trajectory"])[0] % 2
    table["sign"] = np.where(table["time"] < table["time"].median(), "out", "back")
    return cl.read(table, keep=["sex", "sign"], max_speed=None)


@pytest.mark.parametrize(("ragged", "block_rows"), [(False, 10**6), (True, 300)])
@pytest.mark.parametrize("name", RUNS)
def test_a_rerun_on_the_same_positions_is_the_dataset(fixes, name, ragged, block_rows, monkeypatch):
    ds = RUNS[name](cl.resample(fixes, max_gap=1, ragged=ragged))
    ds.attrs.pop("smooth_report", None)
    carried = [k for k in ("sign", "time_to_fix") if k in ds]
    monkeypatch.setattr(base, "_BLOCK_ROWS", block_rows)
    monkeypatch.setattr(base, "_FEWEST_TICKS", 1)
    xr.testing.assert_identical(Rerun(ds).dataset(frames_of(without_clusters(ds), carried)), ds)


def test_the_pairs_of_a_rerun_are_the_ticks_of_the_contacts(fixes):
    ds, rules = cl.resample(fixes, max_gap=1), {"by": "sex", "min_contact": 3}
    frames = frames_of(ds)
    pairs = Rerun(ds.clusters.detect(50, **rules)).pairs(frames)
    found = zip(
        frames.trajectory[pairs.a], frames.trajectory[pairs.b], pairs.tick[pairs.a], strict=True
    )
    assert len(pairs.a)
    assert sorted(found) == sorted(
        (c.a, c.b, tick)
        for c in ds.clusters.contacts(50, **rules).itertuples()
        for tick in range(int(c.start), int(c.end) + 1)
    )


def test_an_attribute_of_the_users_own_is_not_taken_for_a_setting(fixes):
    ds = cl.resample(fixes, max_gap=1)
    assert ds.assign_attrs(by="Ann", where="Kenya").clusters.detect(50).equals(RUNS["plain"](ds))


def test_the_margin_adds_up_over_the_stages(fixes):
    ds = cl.resample(fixes, max_gap=1)
    assert plan_of(RUNS["plain"](ds)).margin == 0
    assert plan_of(RUNS["two radii"](ds)).margin == np.inf
    plan = plan_of(RUNS["every rule"](ds))
    stops, speed, contact, smoothing = 1, 1, 2, 6
    assert (plan.margin, plan.longest_bridge) == (stops + speed + contact + smoothing, 2)
