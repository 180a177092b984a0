"""No fix vanishes in silence; and moving, turning or rescaling the plane changes no finding."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clustlife_nb as cl
from clustlife_nb.core.resampling import guiding
from clustlife_nb.core.resampling.interpolation import METHODS
from tests.resampling.test_guided import herds


@st.composite
def fleets(draw):
    """Devices that keep a schedule, with jitter or not, and go to a slower one or fall silent."""
    random, tracks = np.random.default_rng(draw(st.integers(0, 2**32))), []
    jitter, slower = draw(st.sampled_from([0, 0.05, 1])), draw(st.sampled_from([1, 4, 9]))
    for id in range(draw(st.integers(1, 4))):
        gaps = np.r_[[1] * draw(st.integers(8, 30)), [slower] * draw(st.integers(0, 12))]
        gaps = np.where(random.random(len(gaps)) < 0.05, 20, gaps)
        times = gaps.cumsum() + random.uniform(0, jitter, len(gaps))
        tracks.append(pd.DataFrame({"id": id, "time": times, "x": random.normal(size=len(gaps))}))
    return cl.read(pd.concat(tracks).assign(y=0.5), check=False)


def n_beside_no_position(fixes, ds, step):
    n = 0
    for name, times in fixes.groupby("trajectory", observed=True)["time"]:
        ticks = ds["x"].sel(trajectory=name).dropna("time")["time"].values
        n += sum(not (abs(ticks - time) < step).any() for time in times)
    return n


@settings(max_examples=100)
@given(
    fleets(),
    st.sampled_from([0.5, 1, 3]),
    st.sampled_from(METHODS),
    st.sampled_from([None, None, 0.25, 2]),
    st.sampled_from([None, None, 0.5]),
)
def test_every_fix_is_beside_a_position_or_counted_or_asked_about(fixes, step, method, gap, parked):
    options = {"method": method, "parked": parked, "origin": 0}
    try:
        ds = cl.resample(fixes, step, max_gap=gap, **options)
    except ValueError as question:
        gap = float(re.search(r"max_gap=([\d.]+) to keep", str(question))[1])
        ds = cl.resample(fixes, step, max_gap=gap, **options)
        assert n_beside_no_position(fixes, ds, step) <= len(fixes) / 10
    n_stranded = n_beside_no_position(fixes, ds, step)
    assert json.loads(ds.attrs["gap_report"])["stranded"] == [n_stranded, len(fixes)]
    assert (f"Of the fixes, {n_stranded} (" in str(cl.quality(ds))) == (n_stranded > 0)


@settings(max_examples=12)
@given(
    st.integers(0, 99),
    st.sampled_from([0, 0.3]),
    st.sampled_from([1, 7, 5e5 + 4e6j]),
    st.floats(0, 6),
    st.sampled_from([1, 0.001, 3.28]),
)
def test_the_frame_of_the_plane_changes_no_finding(seed, jitter, shift, angle, scale):
    table = herds(4, 3, 100, jitter, seed).sample(frac=0.85, random_state=seed)
    # Loose groups, so that how much a companion is worth must be learned.
    table[["x", "y"]] += np.random.default_rng(seed).normal(0, 50, (len(table), 2))

    def elsewhere(points):
        return (points["x"].values + 1j * points["y"].values + shift) * np.exp(1j * angle) * scale

    moved = table.assign(x=elsewhere(table).real, y=elsewhere(table).imag)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(guiding, "_MOST_HIDDEN", 400)  # So that they are a sample, as in large data.
        here, there = (cl.resample(cl.read(each, x="x", y="y"), 1) for each in (table, moved))
    assert not here["x"].equals(cl.resample(table, 1, method="linear")["x"])
    found = there["x"].values + 1j * there["y"].values
    np.testing.assert_allclose(found, elsewhere(here), rtol=0, atol=1e-4 * scale)
    assert cl.quality(there).error == pytest.approx(cl.quality(here).error * scale)
    one, other = (
        ds.clusters.detect(eps, min_cluster=2).clusters.fission_fusion()
        for ds, eps in ((here, 150), (there, 150 * scale))
    )
    columns = ["time", "kind", "before", "after", "mover", "censored"]
    pd.testing.assert_frame_equal(one[columns], other[columns])
