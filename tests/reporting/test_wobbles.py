import re

import numpy as np
import pandas as pd
import pytest

import clustlife_nb as cl
from clustlife_nb.reporting import wobbles
from tests.making import on_a_line


def gets_apart(ds, event, distance):
    places, ids = (ds["x"] + 1j * ds["y"]).to_pandas(), ds["cluster"].to_pandas()
    for time in places.columns[places.columns >= event.time]:
        if set.intersection(*(set(ids[time][list(party)]) for party in event.after)) - {-1, -2}:
            return False
        for party in event.after:
            others = [one for other in event.after if other != party for one in other]
            gaps = abs(np.subtract.outer(*(places[time][list(p)].values for p in (party, others))))
            if np.fmin.reduce(gaps, axis=None) > distance:
                return True
    return False


@pytest.mark.parametrize("layout", [{}, {"ragged": True}, {"chunks": 7}])
@pytest.mark.parametrize("min_cluster", [2, 3])
def test_the_count_is_that_of_brute_force(min_cluster, layout, monkeypatch):
    monkeypatch.setattr(wobbles, "_ROWS_AT_ONCE", 100)
    random, (id, time) = np.random.default_rng(min_cluster), np.indices((14, 60))
    x, y = random.normal(0, 0.4, (2, 14, 60)).cumsum(axis=2) % 7
    table = pd.DataFrame({"id": id.ravel(), "time": time.ravel(), "x": x.ravel(), "y": y.ravel()})
    fixes = cl.read(table.sample(frac=0.95, random_state=0), check=False)
    grid, ds = (
        cl.resample(fixes, max_gap=1, **each).clusters.detect(1, min_cluster=min_cluster)
        for each in ({}, layout)
    )
    seen = grid.clusters.fission_fusion().query("kind == 'fission' and not censored")
    n_near = sum(not gets_apart(grid, event, 2) for event in seen.itertuples())
    assert 0 < n_near < len(seen)
    assert f"In {n_near} of the {len(seen)} fissions" in str(ds.clusters.summary())


def test_the_advice_leaves_only_the_real_parting():
    pair = on_a_line([0] * 8, [5, 15, 5, 12, 15, 25, 25, 25])
    text = str(pair.clusters.detect(10, min_cluster=2).clusters.summary())
    assert "In 1 of the 2 fissions" in text
    outer_eps = float(re.search(r"outer_eps=(\d+)", text)[1])
    cured = pair.clusters.detect(10, min_cluster=2, outer_eps=outer_eps).clusters
    assert len(cured.fission_fusion()) == 1
    assert "twice eps" not in str(cured.summary())
