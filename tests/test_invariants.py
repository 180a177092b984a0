"""What no cluster can do: outrun its fastest member, or be wider than a chain of its members.

The bounds are worked out here from the members' positions, with none of the package's geometry.
"""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clustlife_nb as cl
from tests.making import on_a_line

ROUNDING = 1 + 1e-6

# Source, keywords of `read`, step, eps and min_cluster.
REAL = [
    ("taxis/tdrive-2008-02-04.parquet", {}, "5min", 50, 3),
    ("taxis/tdrive-files", {"format": "tdrive"}, "5min", 2000, 2),
    ("taxis/cabspotting", {"format": "cabspotting"}, "5min", 500, 2),
    ("buses/austin-2017-03-21.csv.gz", {}, "1min", 200, 3),
    ("ships/suez.csv", {}, "30min", 1500, 3),
    ("animals/baboons.csv.gz", {}, "10s", 10, 3),
    ("animals/goats", {}, "5s", 10, 2),
    ("animals/caribou.csv", {}, "2h", 200, 2),
    ("animals/oystercatchers-movebank.csv.gz", {}, "30min", 500, 1),
    ("pedestrians/eth", {"format": "eth"}, 6, 1.25, 2),
    ("pedestrians/zara01", {"format": "eth"}, 10, 1.25, 2),
    ("pedestrians/zara02", {"format": "eth"}, 10, 1.25, 2),
]


def apart(a, b):
    """The distance between the rows of two tables of positions."""
    if "lon" not in a:
        return np.hypot(a["x"] - b["x"], a["y"] - b["y"])
    a, b = (np.radians(table[["lon", "lat"]]) for table in (a, b))
    half = np.sin((a - b) / 2) ** 2
    across = half["lat"] + np.cos(a["lat"]) * np.cos(b["lat"]) * half["lon"]
    return 2 * 6_371_008.8 * np.arcsin(np.sqrt(across))


def members_with_steps(ds):
    """The memberships, with how far each member went since the tick before, if it was one then."""
    members = ds.clusters.memberships()
    members["tick"] = ds.indexes["time"].get_indexer(members["time"])
    before = members.drop(columns="time").groupby(["trajectory", "cluster"]).shift()
    members["step"] = apart(members, before).where(members["tick"] == before["tick"] + 1)
    return members


def assert_possible(ds, eps):
    keys, members = ["time", "cluster"], members_with_steps(ds)
    clusters = ds.clusters.snapshots().set_index(keys)
    chain = (clusters["n_members"] - 1) * eps * ROUNDING + 1e-3
    assert clusters[clusters["extent"] > chain].empty

    # A small extent means nothing if the centre is not where the members are.
    centres = members[keys].join(clusters, on=keys)
    nearest = apart(members, centres).groupby([members[key] for key in keys]).min()
    assert clusters[nearest.reindex(clusters.index) > clusters["extent"] * ROUNDING + 1e-3].empty

    step = np.diff(ds["time"].values[:2])[0]
    seconds = step / np.timedelta64(1, "s") if ds["time"].dtype.kind == "M" else step
    longest = members.groupby(keys)["step"].max().fillna(0) * ROUNDING + 1e-3
    assert clusters[clusters["speed"] * seconds > longest.reindex(clusters.index)].empty
    lives = ds.clusters.lifetimes()
    assert lives[lives["distance"] > longest.groupby("cluster").sum().reindex(lives.index)].empty


@st.composite
def herds(draw):
    """Herds that wander, with members that change herd, lost fixes, and fixes that are far off."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(3, 20)), draw(st.integers(4, 16))
    paths = random.normal(0, draw(st.sampled_from([0.1, 1, 5])), (3, shape[1], 2)).cumsum(axis=1)
    paths += random.uniform(0, draw(st.sampled_from([3, 300])), (3, 1, 2))
    herd = (random.integers(0, 3, (shape[0], 1)) + (random.random(shape) < 0.1).cumsum(axis=1)) % 3
    xy = paths[herd, np.arange(shape[1])] + random.normal(0, 0.35, (*shape, 2))
    far = random.random(shape) < draw(st.sampled_from([0, 0.05, 0.2]))
    xy[far] += random.normal(0, draw(st.sampled_from([5, 30_000])), (far.sum(), 2))
    xy[random.random(shape) < draw(st.sampled_from([0, 0.1]))] = np.nan
    x, y = np.moveaxis(xy, -1, 0)
    ds = on_a_line(*x)
    ds["y"] = ds["y"].copy(data=y)
    if draw(st.booleans()):  # The same metres, on the antimeridian at 60° north.
        lon, lat = (x / 55_597 + 360) % 360 - 180, 60 + y / 111_195
        ds = ds.drop_vars(["x", "y"]).assign(lon=(ds["x"].dims, lon), lat=(ds["x"].dims, lat))
    return ds.clusters.detect(1, min_cluster=draw(st.integers(2, 4)))


@settings(max_examples=30)
@given(herds())
def test_raw_clusters_are_possible(ds):
    assert_possible(ds, 1)


@settings(max_examples=30)
@given(herds(), st.integers(1, 3))
def test_smoothed_clusters_are_possible(ds, window):
    assert_possible(ds.clusters.smooth(window), 1)


def test_the_bounds_catch_a_cluster_that_is_too_wide():
    ds = on_a_line([0, 0], [9, 9], [18, 18]).clusters.detect(10)
    with pytest.raises(AssertionError):
        assert_possible(ds, 1)


@pytest.fixture(scope="module", params=REAL, ids=lambda source: source[0])
def real(request, real_data):
    name, options, step, eps, min_cluster = request.param
    ds = cl.resample(cl.read(real_data / name, **options), step)
    ds = ds.clusters.detect(eps, min_cluster=min_cluster)
    assert (ds["cluster"] >= 0).any()
    return ds, eps


def test_real_clusters_are_possible(real):
    assert_possible(*real)


def test_smoothed_real_clusters_are_possible(real):
    ds, eps = real
    assert_possible(ds.clusters.smooth(2), eps)
