import pandas as pd

import clustlife_nb as cl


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
