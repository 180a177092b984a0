"""The herd has what its description promises."""

import pytest

import clustlife_nb as cl
from clustlife_nb.datasets.herd import DAY, FRIENDS


@pytest.fixture(scope="module")
def herd():
    ds = cl.datasets.load("herd")
    return ds.clusters.detect(ds.suggested_eps, min_cluster=ds.suggested_min_cluster)


def test_the_friends_are_together_most(herd):
    pairs = herd.clusters.association().nlargest(len(FRIENDS), "sri")
    assert set(zip(pairs["a"], pairs["b"], strict=True)) == set(FRIENDS)
    assert herd["friend"].sel(trajectory=pairs["a"].tolist()).values.tolist() == pairs["b"].tolist()
    assert herd["sex"].to_series().value_counts().to_dict() == {"female": 7, "male": 5}


def test_all_meet_at_noon_and_friends_part_by_day(herd):
    in_clusters = (herd["cluster"] >= 0).groupby("time.hour").mean(...)
    assert in_clusters.sel(hour=12) > 0.9
    assert in_clusters.drop_sel(hour=12).max() < 0.4
    fissions = herd.clusters.fission_fusion().query("kind == 'fission'")
    hours = fissions.loc[fissions["before"].isin([(pair,) for pair in FRIENDS]), "time"].dt.hour
    assert hours.isin(DAY).mean() > 0.6
