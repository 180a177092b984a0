"""On a real cluster of two worker processes, all on 127.0.0.1."""

import os
import socket
import threading

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
import xarray as xr
from distributed import get_task_stream

import clustlife_nb as cl
from clustlife_cli import main
from clustlife_nb.datamodel.dask.workers import dask_client
from clustlife_nb.resampling import partitions

MEMORY_LIMIT = 10**9  # The least that the manual asks for a worker.
# For a machine that is busy with other tests.
PATIENCE = {"distributed.comm.timeouts.connect": "120s", "distributed.scheduler.worker-ttl": None}


@pytest.fixture(scope="module")
def cluster():
    before = listeners()
    with dask.config.set(PATIENCE), dask_client(2) as client:
        yield client, listeners() - before
        workers = [psutil.Process(pid) for pid in client.run(os.getpid).values()]
    assert not psutil.wait_procs(workers, timeout=60)[1]


@pytest.fixture
def client(cluster):
    cluster[0].wait_for_workers(2, timeout=120)
    return cluster[0]


def listeners():
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return {c.laddr for p in family for c in p.net_connections() if c.status == psutil.CONN_LISTEN}


@pytest.fixture(scope="module")
def parquet(tmp_path_factory):
    """Files of noisy fixes in no order, and the Dataset that one machine makes of them."""
    folder = tmp_path_factory.mktemp("fixes")
    rows = cl.read(cl.datasets.simulate(200, 80, seed=2, noise=12.5, dropout=0.03))
    rows = rows.sample(frac=1, random_state=0).astype({"trajectory": int})
    rows.attrs = {}
    for part in range(4):
        rows[part::4].to_parquet(folder / f"{part}.parquet", index=False)
    return folder, cl.resample(cl.read(folder)).clusters.detect(50)


def assert_same_events(found, expected):
    events = expected.clusters.relate()
    assert len(events) > 100
    pd.testing.assert_frame_equal(found.clusters.relate(), events, check_exact=True)


def test_nothing_listens_beyond_this_machine(cluster):
    client, addresses = cluster
    assert {address.ip for address in addresses} == {"127.0.0.1"}
    assert list(client.nthreads().values()) == [1, 1]


def test_more_data_than_both_workers_may_hold():
    random = np.random.default_rng(0)
    n_trips, length = 6500, 200
    starts = random.integers(0, 19_600, n_trips)
    fixes = pd.DataFrame(
        {
            "id": np.repeat(np.arange(n_trips), 2),
            "time": np.column_stack([starts, starts + length]).ravel(),
            "x": random.uniform(0, 1000, 2 * n_trips),
            "y": random.uniform(0, 1000, 2 * n_trips),
        }
    )
    expected = cl.resample(fixes, 1, ragged=True).clusters.detect(8)
    with dask.config.set(PATIENCE), dask_client(2, memory_limit=MEMORY_LIMIT) as client:
        pids = client.run(os.getpid)
        ds = cl.resample(fixes, 1, chunks=150)
        assert ds.nbytes > 2 * MEMORY_LIMIT
        assert_same_events(ds.clusters.detect(8), expected)
        assert client.run(os.getpid) == pids  # None was restarted for its memory.


def test_from_parquet_through_tiles_and_motion_to_files(client, parquet, tmp_path, monkeypatch):
    folder, expected = parquet
    monkeypatch.setattr(partitions, "_BUCKET_ROWS", 5000)
    ds = cl.resample(dd.read_parquet(folder), chunks=30).clusters.detect(50, tile=400)
    ds, expected = ds.clusters.motion(20), expected.clusters.motion(20)
    assert_same_events(ds, expected)
    ds.to_netcdf(tmp_path / "run.nc")
    ds.to_zarr(tmp_path / "run.zarr", consolidated=False)
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "run.nc"), expected)
    xr.testing.assert_identical(xr.open_zarr(tmp_path / "run.zarr", consolidated=False), expected)


def test_workers_cluster_on_their_one_thread(client, parquet):
    class Witness:
        def get_params(self):
            return {}

        def set_params(self):
            return self

        def __sklearn_clone__(self):
            return self

        def fit_predict(self, points):
            assert "Dask-Default-Threads" in threading.current_thread().name
            return np.zeros(len(points), int)

    ds = parquet[1].chunk(time=40).clusters.detect(estimator=Witness())
    assert ds["cluster"].max() == 0


def test_a_workers_error_reaches_the_user(client):
    rows = pd.DataFrame({"id": 1, "time": [0, 1], "x": ["1 or 2", "3 or 4"], "y": 0})
    with pytest.raises(ValueError, match="Cannot read 2 of 2 cells"):
        cl.resample(dd.from_pandas(rows, 2))


def test_the_command_joins_a_scheduler_and_leaves_it_running(client, parquet, tmp_path):
    arguments = ["run", str(parquet[0]), "--eps", "50", "--out"]
    joining = ["--scheduler", client.scheduler.address, "--chunks", "30"]
    with get_task_stream(client) as stream:
        assert main([*arguments, str(tmp_path / "dask"), *joining]) == 0
    assert any("each_block" in str(task["key"]) for task in stream.data)
    with dask.config.set(scheduler="synchronous"):
        assert main([*arguments, str(tmp_path / "alone")]) == 0
    for name in ("events.csv", "lifetimes.csv"):
        assert (tmp_path / "dask" / name).read_text() == (tmp_path / "alone" / name).read_text()
    saved = cl.open_dataset(tmp_path / "dask" / "clusters.nc")
    xr.testing.assert_identical(saved, parquet[1].assign_attrs(title=parquet[0].name))
    assert client.submit(abs, -1).result() == 1


def test_a_worker_is_killed_mid_run(client, parquet, tmp_path, monkeypatch):
    folder, expected = parquet
    monkeypatch.setattr(partitions, "_BUCKET_ROWS", 5000)
    ds = cl.resample(dd.read_parquet(folder), chunks=8)
    mark = tmp_path / "killed"

    def die_once(chunk, block_id):
        if block_id == (0, 6) and not mark.exists():
            mark.touch()
            psutil.Process().kill()
        return chunk

    pids = set(client.run(os.getpid).values())
    ds["x"] = ds["x"].copy(data=ds["x"].data.map_blocks(die_once, meta=np.empty((0, 0))))
    found = ds.clusters.detect(50)  # The dead worker held sorted fixes, and perhaps ids.
    assert_same_events(found, expected)
    xr.testing.assert_identical(found, expected)
    client.wait_for_workers(2, timeout=120)
    assert len(pids - set(client.run(os.getpid).values())) == 1


def test_a_scheduler_that_is_not_there():
    with socket.socket() as ours:  # Bound but not listening, so the port is no one else's.
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with (
            dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}),
            pytest.raises(ValueError, match="Cannot join a Dask scheduler"),
            dask_client(scheduler=address),
        ):
            pass


@pytest.mark.parametrize("settings", [{}, {"workers": 0}, {"workers": 2, "scheduler": "both"}])
def test_either_workers_or_a_scheduler(settings):
    with pytest.raises(ValueError, match="workers"), dask_client(**settings):
        pass
