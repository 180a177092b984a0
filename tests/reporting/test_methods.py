import pandas as pd

import clustlife_nb as cl
from tests.making import on_a_line


def test_the_paragraph_gives_every_setting():
    ds = cl.datasets.load("city").isel(time=slice(30))
    ds = ds.clusters.motion(21, cluster_radius=22, min_stop="3min").clusters.detect(
        51,
        by="role",
        where="moving",
        min_contact=4,
        max_relative_speed=1.5,
        min_cluster=2,
        min_samples=3,
        min_shared=0.75,
        max_dist_centroid=900,
    )
    text = ds.clusters.smooth(2).clusters.smooth(1).clusters.summary().methods
    for phrase in [
        *("within 21 m of one place for at least 3min", "a cluster within 22 m", "51 m apart"),
        *("value of 'role'", "both moving and", "1.5 m per second", "4 steps on end"),
        *("at least 2 members", "min_samples = 3", "75%", "900 m", "2 steps and then 1 step "),
    ]:
        assert phrase in text


def test_the_paragraph_claims_nothing_that_was_not_done():
    text = cl.from_labels(pd.DataFrame([[0, 0]] * 3)).clusters.summary().methods
    assert "Clusters had at least 3 members." in text
    assert not any(word in text for word in ("DBSCAN", "interpolation", "stopped", "undone"))


def ships(**reading):
    rows = [
        (k, pd.Timestamp("2023-05-01") + pd.Timedelta(minutes=t), 10 + t / 1e4, 50 + k / 1e5)
        for k, every in enumerate([1, 1, 1, 7])
        for t in range(0, 60, every)
        if k or not 20 < t < 40
    ]
    return cl.resample(
        cl.read(pd.DataFrame(rows, columns=["id", "t", "lon", "lat"]), **reading), "1min"
    )


def test_the_paragraph_says_which_fixes_were_chosen():
    text = (
        ships(max_speed=15, bbox=(9, 49, 11, 51.5)).clusters.detect(50).clusters.summary().methods
    )
    assert "longitude from 9 to 11 and latitude from 49 to 51.5" in text
    assert "at over 15 m per second" in text


def test_a_selection_is_not_given_the_gaps_of_the_others():
    text = (
        ships().sel(trajectory=[1, 2]).clusters.detect(50, min_cluster=2).clusters.summary().methods
    )
    assert "2 trajectories" in text
    assert "21" not in text.partition("Positions")[2]
    assert "unbridged" not in text


def test_after_a_stride_steps_keep_the_length_that_they_had():
    ds = ships().clusters.detect(50, min_contact=4).clusters.smooth(2)
    ds = ds.isel(time=slice(None, None, 3)).clusters.track().clusters.smooth(1)
    text = ds.clusters.summary().methods
    for phrase in (
        "a step of 3min",
        "4 steps of 1min",
        "2 steps of 1min (before thinning) and then 1 step were",
    ):
        assert phrase in text
    assert "1min (" not in ds.clusters.detect(50, min_contact=4).clusters.summary().methods


def test_the_paragraph_gives_the_limit_the_guesses_and_both_radii():
    text = ships().clusters.detect(50, outer_eps=90).clusters.summary().methods
    assert "usual interval (median 3min)" in text
    assert f"Of the 218 positions, {48 / 218:.1%} were estimated" in text
    assert "at most 90 m apart, provided that they came within 50 m at least once" in text
    assert "[" not in text


def test_the_advice_on_an_unknown_unit_works():
    ds = on_a_line([0, 0], [1, 1]).clusters.detect(200, min_cluster=2)
    assert 'set ds.attrs["length_units"] = "m"' in ds.clusters.summary().methods
    ds.attrs["length_units"] = "m"
    assert "200 m apart" in ds.clusters.summary().methods
    assert "unit" not in ds.clusters.summary().methods


def test_guiding_is_claimed_only_where_it_bent_a_line():
    def methods(ds):
        return ds.clusters.detect(50, min_cluster=2).clusters.summary().methods

    fixes = cl.read(cl.datasets.load("herd").isel(time=slice(700)))
    assert "bent towards" in methods(cl.resample(fixes, "1h"))
    assert "by linear interpolation between fixes. " in methods(ships())
