"""Resampling with Dask, from fixes in memory or from a Dask DataFrame, changes no bit."""

import gc
import tracemalloc

import cloudpickle
import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import clustlife_nb as cl
from clustlife_nb.core.histogram import Histogram
from clustlife_nb.core.resampling.interpolation import METHODS
from clustlife_nb.resampling import fleet, limits, partitions

seeds = st.integers(0, 2**32).map(np.random.default_rng)
START = pd.Timestamp("2024-05-01 08:00:07")


@pytest.fixture(autouse=True, scope="module")
def _many_buckets():
    with pytest.MonkeyPatch.context() as patch, dask.config.set(scheduler="synchronous"):
        patch.setattr(partitions, "_BUCKET_ROWS", 40)
        yield


def assert_same(found, expected):
    xr.testing.assert_identical(found, expected)
    assert dict(found.coords.dtypes) == dict(expected.coords.dtypes)


def assert_as_in_memory(rows, step=None, n_partitions=3, reading=(), chunks=4, **options):
    reading = dict(reading, check=False)  # Random rows leap.
    expected = cl.resample(cl.read(rows, **reading), step, **options)
    table = dd.from_pandas(rows, n_partitions, sort=False)
    assert_same(cl.resample(table, step, chunks=chunks, **options, **reading), expected)
    return expected


def raw_rows(random, clock="dates"):
    """Short and long trajectories with outages, long legs, repeats and rows of no use, shuffled."""
    tracks = []
    for name in range(8):
        gaps = random.choice([1, 2, 3, 20], random.choice([1, 3, 25]), p=[0.4, 0.3, 0.25, 0.05])
        seconds = random.integers(40) + gaps.cumsum() * random.choice([1, 2])
        lon = (random.normal(0, 4, len(gaps)).cumsum() + 355) % 360 - 180
        lat = random.uniform(50, 60, len(gaps))
        tracks.append(pd.DataFrame({"id": 3 * name, "time": seconds, "lon": lon, "lat": lat}))
    steady = {"id": 1, "time": range(30, 50), "lon": 5, "lat": 5}  # So that step has a default.
    rows = pd.concat([*tracks, pd.DataFrame(steady)])
    again = rows.sample(6, random_state=random)
    unusable = [again.assign(lon=0, lat=0, id=99), again.assign(id=np.nan), again.assign(lat=95)]
    rows = pd.concat([rows, again, *[again.assign(lat=55)] * 2, *unusable])
    if clock == "dates":
        rows["time"] = START + pd.to_timedelta(rows["time"], "s")
    elif clock == "tenths":
        rows["time"] = rows["time"] / 10 + 1000.05
    return rows.sample(frac=1, random_state=random).reset_index(drop=True)


@st.composite
def cases(draw):
    clock = draw(st.sampled_from(["dates", "frames", "tenths"]))
    unit = {"dates": pd.Timedelta("1s"), "frames": 1, "tenths": 0.1}[clock]
    step, max_gap = (
        draw(st.sampled_from(c)) for c in ([None, 1, 2.5, 7, 19], [None, None, 2, 1000])
    )
    options = {"method": draw(st.sampled_from(METHODS)), "max_gap": max_gap and max_gap * unit}
    options["parked"] = draw(st.sampled_from([None, 600_000]))
    return raw_rows(draw(seeds), clock), step and step * unit, options


@settings(max_examples=12)
@given(cases(), st.sampled_from([1, 7, 33, "auto", {"time": 9}]))
def test_chunks_of_fixes_in_memory(case, chunks):
    rows, step, options = case
    fixes = cl.read(rows, check=False)
    found = cl.resample(fixes, step, chunks=chunks, **options)
    assert found["lon"].chunks
    assert_same(found, cl.resample(fixes, step, **options))


@settings(max_examples=8)
@given(cases(), st.integers(1, 7), st.integers(3, 60))
def test_a_dask_dataframe_in_any_order_and_partitioning(case, n_partitions, chunks):
    rows, step, options = case
    assert_as_in_memory(rows, step, n_partitions, chunks=chunks, **options)


@given(
    st.lists(st.lists(st.floats(1e-6, 1e15)), min_size=1, max_size=4).filter(any), st.floats(0, 1)
)
def test_quantiles_of_many_parts(parts, share):
    found = Histogram.joined(Histogram.of(np.array(part)) for part in parts)
    values = np.concatenate(parts)
    np.testing.assert_equal(found, Histogram.of(values))
    assert found.median() == pytest.approx(np.median(values), rel=1 / 4096)
    assert found.quantile(share) == pytest.approx(
        np.quantile(values, share, method="lower"), rel=1 / 4096
    )


def walkers(ids, n_fixes=30):
    return pd.DataFrame(
        [(name, time, k + time, 500) for k, name in enumerate(ids) for time in range(n_fixes)],
        columns=["id", "time", "x", "y"],
    )


@pytest.mark.parametrize(
    ("ids", "names"),
    [
        (["10", "9", "7.0", "7"], [7, 9, 10]),
        (["10", "9", "7.0", "007"], ["007", "10", "7.0", "9"]),
        (["10", "9", "8", "lost"], [8, 9, 10]),
    ],
)
def test_the_type_of_the_ids_is_decided_by_all_that_have_a_fix(ids, names):
    rows = walkers(ids)
    rows["route"] = "R" + rows["id"]
    rows.loc[rows["id"] == "lost", "x"] = np.nan
    ds = assert_as_in_memory(rows, n_partitions=4, reading={"keep": "route"})
    assert ds["trajectory"].values.tolist() == names


def test_the_keywords_of_read_and_an_origin():
    rows = raw_rows(np.random.default_rng(0)).rename(columns={"id": "who"})
    rows["time"] = rows["time"].dt.strftime("%d/%m/%Y %H:%M:%S")
    reading = {"trajectory": "who", "time_format": "%d/%m/%Y %H:%M:%S", "tz": "Europe/Berlin"}
    reading |= {"start": "2024-05-01 08:00:20", "max_speed": 200_000}
    ds = assert_as_in_memory(rows, "5s", reading=reading, origin="2024-05-01 06:00:01")
    assert {"before start", "faster than max_speed"} < set(cl.quality(ds).dropped)


def test_one_trajectory_shows_the_order_of_day_and_month_for_all():
    rows = walkers(range(4))
    day = np.where((rows["id"] == 3) & (rows["time"] > 20), "13", "12")
    rows["time"] = [
        f"{d}/02/2024 10:{minute:02}" for d, minute in zip(day, rows["time"], strict=True)
    ]
    ds = assert_as_in_memory(rows, "1h", n_partitions=4)
    assert ds.indexes["time"][0] == pd.Timestamp("2024-02-12 10:00")


def test_a_last_row_of_totals_is_no_trajectory():
    rows = walkers(["1", "2"])
    rows.loc[len(rows)] = "Total", 870, 900, 30_000
    xr.testing.assert_equal(cl.resample(dd.from_pandas(rows, 3)), cl.resample(rows))


def test_without_a_cluster_the_fixes_wait_in_files_that_go_with_the_dataset(tmp_path):
    rows = walkers(range(2), 20_000)
    with dask.config.set({"temporary-directory": str(tmp_path)}):
        ds = cl.resample(dd.from_pandas(rows, 2), chunks=10_000)
    assert len(cloudpickle.dumps(ds)) < ds["time"].nbytes + rows.memory_usage().sum() / 20
    assert ds["x"].count() == len(rows)
    del ds
    gc.collect()
    assert not list(tmp_path.glob("clustlife-*"))


def test_empty_partitions_and_time_as_the_index():
    rows = walkers(range(4)).set_index("time").sort_index()
    table = dd.from_pandas(rows, 6)
    assert_same(cl.resample(table[table["x"] > 20]), cl.resample(rows[rows["x"] > 20]))


def test_ragged_from_a_dask_dataframe():
    assert_as_in_memory(raw_rows(np.random.default_rng(1)), "2s", chunks=None, ragged=True)


@pytest.mark.parametrize(
    "rows",
    [
        walkers(range(4)).assign(x=np.nan),
        walkers(range(4)).head(0),
        walkers(range(4)).assign(id=range(120)),
        walkers(range(4)).assign(time=np.random.default_rng(0).random(120)),
        walkers(range(4)).assign(time=lambda rows: np.where(rows.index, rows["time"], -(10**7))),
        walkers(range(4)).drop(columns="y"),
    ],
    ids=["no fix", "no row", "row numbers", "no clock", "stray time", "no y"],
)
def test_the_same_errors(rows):
    messages = []
    for table in (rows, dd.from_pandas(rows, 3)):
        with pytest.raises(ValueError, match=r"\.$") as error:
            cl.resample(table)
        messages.append(str(error.value))
    assert messages[0] == messages[1]


@pytest.mark.parametrize(
    "rows",
    [
        walkers(range(3)).assign(animal_id=["Ada"] * 30 + [""] * 60),
        walkers(range(3)).assign(study_name=["north"] * 60 + ["south"] * 30),
        walkers(range(3)).eval("frame = time + 30 * id").eval("time = frame % 70"),
        walkers(range(3)).eval("x = x * (id < 2) * (time != 9)").eval("y = y * (x > 0) + 0 * x"),
        walkers(range(3)).assign(
            time=lambda rows: [
                f"0{1 + day}/0{3 + day}/2021 08:{minute:02}+0{1 + day}:00".replace("03/05", "23/05")
                for day, minute in zip(rows["id"], rows["time"], strict=True)
            ]
        ),
    ],
    ids=["blank ids", "studies", "frames", "never seen", "offsets"],
)
def test_choices_that_only_the_last_partition_shows(rows):
    step = "1D" if rows["time"].dtype == "str" else None
    assert_as_in_memory(rows, step, chunks=100)


@pytest.mark.parametrize(
    ("columns", "advice", "keywords"),
    [
        ({"x": ["1.234"] * 50 + ["1.234,5"] * 50}, "decimal=','", {"decimal": ","}),
        ({"z": [1] * 90 + [np.nan] * 10}, "x= and y=", {"x": "x", "y": "y"}),
        (
            {"time": np.r_[:50, 20220101:20220126, 20220201:20220226] / 1},
            "time_format=",
            {"time_format": "number"},
        ),
    ],
)
def test_what_parts_would_read_in_different_ways_is_asked(columns, advice, keywords):
    rows = walkers(range(2), 50).assign(**columns)
    with pytest.raises(ValueError, match=advice):
        cl.resample(dd.from_pandas(rows, 2))
    assert_as_in_memory(rows, 10**5, 2, keywords, chunks=1000)


@pytest.mark.parametrize("chunks", [0, 2.5, "1h", True, {"trajectory": 3}])
def test_chunks_are_a_number_of_ticks(chunks):
    with pytest.raises(ValueError, match=r"chunks.*must be a whole number"):
        cl.resample(walkers([1]), chunks=chunks)


def test_a_grid_past_the_limit_is_never_built():
    ends = pd.DataFrame({"id": np.arange(10_000) // 2, "time": [0, 10**5] * 5000, "x": 0.0, "y": 0})
    ends["x"] = ends["time"]
    with pytest.raises(limits.GridTooLarge):
        cl.resample(ends, 1)
    tracemalloc.start()
    try:
        ds = cl.resample(ends, 1, chunks=2000)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < ds.nbytes / 100
    assert ds["x"].isel(trajectory=7, time=54_321) == pytest.approx(54_321)


def test_chunks_keep_only_the_fixes_beside_a_tick():
    fixes = cl.read(walkers(range(5), 10_000))
    graph = cl.resample(fixes, 1000, chunks=3)["x"].data.dask
    assert len(cloudpickle.dumps(dict(graph))) < fixes.memory_usage().sum() / 50


def test_a_huge_and_nearly_empty_grid_is_not_chunked_unasked():
    trips = walkers(range(3000), 2)
    trips["time"] += trips["id"] * 30
    with pytest.raises(limits.GridTooLarge, match="only 6,000 positions"):
        cl.resample(trips, chunks="auto")
    with pytest.raises(ValueError, match="not both"):
        cl.resample(trips, chunks=5, ragged=True)


@pytest.mark.parametrize("has_ids", [True, False])
def test_parquet_files_read_lazily(tmp_path, has_ids):
    rows = walkers([2**60, 2**60 + 1, 2**60 + 2]).astype({"id": "Int64"})
    rows.loc[5, "id"] = None
    for k in range(3):
        part = rows.iloc[30 * k : 30 * k + 30, 1 - has_ids :]
        part.to_parquet(tmp_path / f"{k}.parquet", row_group_size=10, index=False)
    lazy = partitions.read_lazily(tmp_path, start=2)
    assert isinstance(lazy, fleet.Fleet) == has_ids
    assert_same(cl.resample(lazy, chunks=7), cl.resample(cl.read(tmp_path, start=2)))


def test_a_tenth_of_the_taxi_day(real_data, monkeypatch):
    path = real_data / "taxis" / "tdrive-2008-02-04.parquet"
    rows = pd.read_parquet(path, filters=[("id", "<", 1000)])
    monkeypatch.setattr(partitions, "_BUCKET_ROWS", 100_000)
    found = cl.resample(dd.from_pandas(rows, 3), "5min", chunks=50).clusters.detect(50)
    assert_same(found, cl.resample(cl.read(rows), "5min").clusters.detect(50))
