"""Reading against pyarrow's bare parse: one CSV file, its growth with rows, and a file a taxi.

    python benchmarks/reading.py [TDRIVE_DAY] [--small-files]

Without a file, a day of taxis is made up. `--small-files` measures only the folder of small files.
Needs Linux or macOS, for the peak memory.
"""

import argparse
import logging
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv
from measure import seconds

import clustlife_nb as cl

logging.getLogger("clustlife_nb").setLevel(logging.ERROR)


def made_up_day(n_taxis=10_000, n_fixes=300):
    """Taxis that report every few minutes, and now and then twice."""
    random = np.random.default_rng(0)
    shape = n_taxis, n_fixes
    waits = random.integers(1, 600, shape) * (random.random(shape) > 0.07)
    lon, lat = (random.normal(0, 0.002, (2, *shape)) * (waits > 0)).cumsum(axis=2).reshape(2, -1)
    return pd.DataFrame(
        {
            "id": np.repeat(np.arange(n_taxis), n_fixes),
            "time": np.datetime64("2020-01-06", "s") + waits.cumsum(axis=1).ravel(),
            "lon": (116.4 + lon).round(5),
            "lat": (39.9 + lat).round(5),
        }
    )


def load_day(source):
    return (pd.read_parquet(source) if source else made_up_day()).astype({"time": "M8[s]"})


def write_small_files(source, folder):
    """The day as T-Drive is published: a file for each taxi, with no header and Windows' lines."""
    day = load_day(source).sort_values("id", kind="stable")
    lines = day.to_csv(header=False, index=False, lineterminator="\r\n").encode().splitlines(True)
    for taxi, rows in day.groupby("id").indices.items():
        Path(folder, f"{taxi}.txt").write_bytes(b"".join(lines[rows[0] : rows[-1] + 1]))


def compare_small_files(source):
    with TemporaryDirectory() as folder:
        in_new_process(write_small_files, source, folder)
        paths = sorted(Path(folder).iterdir())
        headless = pyarrow.csv.ReadOptions(autogenerate_column_names=True)
        bare = seconds(lambda: [pyarrow.csv.read_csv(path, headless) for path in paths])
        own = seconds(lambda: cl.read(folder, format="tdrive"))
    print(f"{len(paths):,} small files, pyarrow.csv.read_csv of each: {bare:.2f} s")
    print(f"cl.read of the folder: {own:.2f} s, {own / bare:.1f} times as long")


def write_files(source, folder):
    """The day as CSV: a hundredth of its taxis, a tenth, and all."""
    day = load_day(source)
    paths = [Path(folder, f"{share}.csv") for share in (100, 10, 1)]
    for path in paths:
        part = day[day["id"] % int(path.stem) == 0]
        pyarrow.csv.write_csv(pa.Table.from_pandas(part, preserve_index=False), path)
    return paths


def ours(path):
    return cl.resample(cl.read(path), "5min")


def cost(path, warm_up):
    """Rows, seconds, and bytes of memory beyond what a warm process holds, Arrow's included."""
    ours(warm_up)
    before = psutil.Process().memory_info().rss
    n_rows = cl.quality(ours(path)).rows
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    return n_rows, seconds(lambda: ours(path)), peak - before


def in_new_process(function, *arguments):
    """A process's peak memory never falls, so each piece of work gets its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def compare_one_file(source):
    with TemporaryDirectory() as folder:
        tiny, tenth, whole = in_new_process(write_files, source, folder)
        small, large = (in_new_process(cost, path, tiny) for path in (tenth, whole))
        bare, own = seconds(lambda: pyarrow.csv.read_csv(whole), 9), seconds(lambda: ours(whole), 9)
    print(f"pyarrow.csv.read_csv: {bare:.2f} s")
    print(f"read + resample: {own:.2f} s, {own / bare:.1f} times as long")
    for n_rows, time, memory in small, large:
        print(f"{n_rows:,} rows: {time:.2f} s, {memory / 1e6:,.0f} MB")
    rows, time, memory = np.divide(large, small)
    print(f"{rows:.1f} times the rows: {time:.1f} times the time, {memory:.1f} times the memory")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tdrive_day", nargs="?", help="a Parquet file with id, time, lon, lat")
    parser.add_argument("--small-files", action="store_true")
    arguments = parser.parse_args()
    if not arguments.small_files:
        compare_one_file(arguments.tdrive_day)
    compare_small_files(arguments.tdrive_day)


if __name__ == "__main__":
    main()
