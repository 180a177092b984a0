import pytest

import clustlife_nb as cl

# Source, keywords, trajectories, rows, and where on Earth or on the plane the middle fix lies.
SOURCES = [
    ("taxis/tdrive-2008-02-04.parquet", {}, 9974, 3_012_965, (116.4, 39.9)),
    ("taxis/tdrive-files", {"format": "tdrive"}, 11, 13_317, (116.4, 39.9)),
    ("taxis/cabspotting", {"format": "cabspotting"}, 2, 41_812, (-122.4, 37.8)),
    ("buses/austin-2017-03-21.csv.gz", {}, 329, 45_386, (-97.7, 30.3)),
    ("ships/suez.csv", {}, 256, 22_287, (32.5, 30.0)),
    ("animals/baboons.csv.gz", {}, 19, 65_140, (36.9, 0.35)),
    ("animals/goats", {}, 16, 57_429, (15.8, -22.4)),
    ("animals/caribou.csv", {}, 10, 14_297, (7e5, 5.5e6)),
    ("animals/caribou.csv", {"crs": "EPSG:32621"}, 10, 14_297, (-54.2, 49.7)),
    ("animals/oystercatchers-movebank.csv.gz", {}, 2, 5263, (6.6, 53.0)),
]


@pytest.mark.parametrize(("name", "options", "n_trajectories", "n_rows", "middle"), SOURCES)
def test_each_source_loads(real_data, name, options, n_trajectories, n_rows, middle):
    fixes = cl.read(real_data / name, **options)
    report = cl.quality(fixes)
    assert (fixes["trajectory"].nunique(), report.rows) == (n_trajectories, n_rows)
    assert 0.9 * n_rows < len(fixes) == n_rows - sum(report.dropped.values())
    assert fixes.iloc[:, 2:4].median().tolist() == pytest.approx(middle, rel=0.01)
    assert 2008 <= fixes["time"].min().year <= fixes["time"].max().year <= 2021


@pytest.mark.parametrize(("scene", "frames"), [("eth", 6), ("zara01", 10), ("zara02", 10)])
def test_pedestrians(real_data, scene, frames):
    folder = real_data / "pedestrians" / scene
    fixes = cl.read(folder, format="eth")
    assert len(fixes) == len((folder / "obsmat.txt").read_text().splitlines())
    assert cl.quality(fixes).intervals["median"] == frames
    assert fixes["y"].std() > 1  # not the column of zeros that lies between x and y


def test_movebank_names_the_bird_and_hides_outliers(real_data):
    fixes = cl.read(real_data / "animals/oystercatchers-movebank.csv.gz")
    assert fixes.attrs["quality"]["columns"]["trajectory"] == "individual-local-identifier"
    assert cl.quality(fixes).dropped == {"not visible": 4}


def test_the_goats_spike_goes(real_data):
    path = real_data / "animals/goats/01.csv"
    before, after = cl.read(path, max_speed=float("inf")), cl.read(path)
    assert len(before) - len(after) == 1
    assert after[["lon", "lat"]].diff().abs().max(axis=None) < 0.001
