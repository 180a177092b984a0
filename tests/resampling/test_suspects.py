"""Tags that are not on an animal are named, and the remedy works."""

import dask.dataframe as dd
import pandas as pd
import pytest

import clustlife_nb as cl
from tests.resampling.test_guided import FILES, herds


@pytest.mark.parametrize(
    ("file", "step", "eps", "named"),
    [
        ("tags_in_a_box.csv", "1h", 50, ["lying still", "c0 from 2023-05-01 00:00 to", "c4 from"]),
        ("dead_collars.csv", "1h", 50, ["a from 2023-05-0", "b from 2023-05-0", "'mortality'"]),
        ("one_bus_two_ids.csv", "30s", 200, ["block-3 with 15 from 2023-05-01 00:00 to"]),
    ],
)
@pytest.mark.parametrize("tz", [None, "Asia/Tokyo"])
def test_named_wherever_one_looks(file, step, eps, named, tz, tmp_path):
    fixes = cl.read(FILES / file, tz=tz)
    ds = cl.resample(fixes, step).clusters.detect(eps, min_cluster=2)
    assert len(ds.clusters.association())
    if not tz:
        for text in map(str, (cl.quality(fixes), cl.quality(ds), ds.clusters.summary())):
            assert all(words in text for words in [*named, "deployments="])

    cl.quality(ds).deployments.to_csv(tmp_path / "periods.csv", index=False)
    for periods in cl.quality(fixes).deployments, tmp_path / "periods.csv":
        again = cl.resample(cl.read(FILES / file, tz=tz, deployments=periods), step)
        assert again.clusters.detect(eps, min_cluster=2).clusters.association().empty
        assert cl.quality(again).deployments.empty


def test_what_a_selection_leaves_out_is_not_named():
    ds = cl.resample(cl.read(FILES / "dead_collars.csv"), "1h")
    assert set(cl.quality(ds.drop_sel(trajectory="a")).deployments["trajectory"]) == {"b"}
    assert "still" not in str(cl.quality(ds.isel(time=slice(48))))


def test_a_twin_for_a_while_in_numbered_time_and_on_dask():
    table = herds(3, 1)
    table = pd.concat([table, table.query("id == 1 and 20 <= time < 60").assign(id=7)])
    for fixes in table, dd.from_pandas(table.reset_index(drop=True), 3):
        assert "7 with 1 from 20 to 59." in str(cl.quality(cl.resample(fixes, 1)))
    assert len(cl.read(table, deployments=cl.quality(table).deployments)) == 450


def test_healthy_herds_raise_no_alarm(real_data):
    for path in "caribou.csv", "baboons.csv.gz", "goats":
        assert cl.quality(cl.read(real_data / "animals" / path)).deployments.empty


def test_each_devices_share_of_missed_fixes():
    table = herds(1, 2, 100)
    table.loc[(table["id"] == 1) & (table["time"] < 25), ["x", "y"]] = None
    report = cl.quality(cl.read(table))
    assert report.missed == {"1": 0.25}
    assert "1: 25.0%" in str(report)


def test_fixes_that_are_missed_without_a_row():
    fixes = cl.read(FILES / "under_cover.csv.gz")
    for report in cl.quality(fixes), cl.quality(cl.resample(fixes, "1h")):
        assert list(report.missed.values()) == [pytest.approx(0.25, abs=0.005)]
        assert "Missed fixes" in str(report)
    at_any_time = herds(jitter=1).sample(frac=0.8, random_state=0)
    assert cl.quality(at_any_time).missed == {}


def test_a_fleets_missed_fixes_are_one_line():
    table = herds(30, 1, 101)
    table.loc[table["id"] < 12, ["x", "y"]] = None
    text = str(cl.quality(table[table["time"] % 10 != 5]))
    assert "18 trajectories missed some: usually 9.9%" in text
    assert "12 ids never had a position" in text


def test_swapped_ids_are_named_with_their_frames():
    fixes = cl.read(FILES / "swapped_ids.csv.gz")
    ds = cl.resample(fixes).clusters.detect(50, min_cluster=2)
    for text in map(str, (cl.quality(fixes), cl.quality(ds), ds.clusters.summary())):
        assert "track_1 with track_3 at 400; track_1 with track_3 at 900." in text
    assert cl.quality(ds).deployments.empty

    ids = fixes["trajectory"].astype(str)
    exchanged = ids.replace({"track_1": "track_3", "track_3": "track_1"})
    mended = fixes.assign(trajectory=exchanged.where(fixes["time"].between(400, 899), ids))
    assert "Swapped" not in str(cl.quality(mended))
