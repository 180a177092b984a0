"""Settings and fixtures for the tests, and for the examples in docstrings."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import clustlife_nb as cl
from clustlife_nb.core import kernel

# The tests are of the machine code. test_kernel.py shows that plain Python gives the same.
kernel.SMALL = -1

# No deadline: an example may be the one that waits for numba to compile.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _examples_have_cl_and_an_empty_folder(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace["cl"] = cl
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of real trajectories, which belong to others and are not in this repository."""
    folder = os.environ.get("CLUSTLIFE_DATA")
    if not folder:
        pytest.skip("set CLUSTLIFE_DATA to the folder of real trajectories")
    return Path(folder).resolve()
