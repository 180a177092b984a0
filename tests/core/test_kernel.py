"""Kernels give the same as plain Python and compiled."""

import pickle
import sys
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import clustlife_nb as cl
from clustlife_nb.core import geometry, kernel


def analyse(fixes):
    ds = cl.resample(fixes, "90s")
    ruled = ds.clusters.detect(60, by="role", min_contact=2, max_relative_speed=2)
    run = ds.clusters.detect(50).clusters.smooth(1).clusters.motion(20)
    methods = "relate", "snapshots", "lifetimes", "association", "survival"
    tables = [getattr(run.clusters, name)() for name in methods]
    return [run, ruled], [*tables, run.clusters.convoys(3, "2min"), ds.clusters.contacts(50)]


@pytest.mark.filterwarnings("error")
def test_both_ways_agree(monkeypatch):
    city = cl.datasets.load("city").isel(time=slice(100, 115))
    fixes = cl.read(
        city.to_dataframe().dropna().reset_index().sample(frac=0.9, random_state=0), keep="role"
    )
    monkeypatch.setattr(kernel, "SMALL", -1)
    runs, tables = analyse(fixes)
    monkeypatch.setattr(kernel.Kernel, "is_worth_compiling", lambda self, arguments: False)
    plain_runs, plain_tables = analyse(fixes)
    for plain, compiled in zip(plain_runs, runs, strict=True):
        xr.testing.assert_identical(plain, compiled)
    for plain, compiled in zip(plain_tables, tables, strict=True):
        assert len(plain)
        pd.testing.assert_frame_equal(plain, compiled, check_exact=True)


def test_large_input_or_long_use_is_compiled(monkeypatch):
    monkeypatch.setattr(kernel, "SMALL", 10)
    monkeypatch.setattr(kernel.Kernel, "seconds", 0)
    means = kernel.Kernel(geometry.run_means.function)
    assert not means.is_worth_compiling((np.zeros(10), 10**9))
    assert means.is_worth_compiling((1, (np.zeros(11), 2)))
    monkeypatch.setattr(kernel.Kernel, "seconds", 2 * kernel.PATIENCE)
    assert means.is_worth_compiling(())


def test_a_slow_kernel_is_compiled_sooner_once_numba_is_loaded(monkeypatch):
    monkeypatch.setattr(kernel, "SMALL", 10)
    monkeypatch.setattr(kernel.Kernel, "seconds", 0)
    means = kernel.Kernel(geometry.run_means.function)
    means.own_seconds = 2 * kernel.OWN_PATIENCE
    import_module("numba")
    assert means.is_worth_compiling(())
    monkeypatch.delitem(sys.modules, "numba")
    assert not means.is_worth_compiling(())


def test_a_kernel_is_pickled_by_name():
    assert pickle.loads(pickle.dumps(geometry.run_means)) is geometry.run_means
