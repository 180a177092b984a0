"""Small inputs for tests, and plain views of the results."""

from collections import Counter

import numpy as np
import pandas as pd
from hypothesis import strategies as st

import clustlife_nb as cl
from clustlife_nb.datamodel.schema import make_dataset

rules = st.fixed_dictionaries(
    {
        "min_cluster": st.integers(1, 4),
        "min_shared": st.sampled_from([0.3, 0.5, 0.6, 0.75, 0.8, 1.0]),
        "count_strays": st.booleans(),
    }
)


@st.composite
def labels(draw):
    """Labels of (trajectory, tick), in which bands of trajectories mostly change together."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_ticks = draw(st.integers(2, 6))
    band_sizes = random.choice([1, 1, 2, 3, 4, 5, 16], draw(st.integers(1, 10)))
    choices = [np.nan, -1, 0, 1, 2, 3]
    bands = random.choice(choices, (len(band_sizes), n_ticks))
    for tick in range(1, n_ticks):
        stay = random.random(len(bands)) < 0.5
        bands[stay, tick] = bands[stay, tick - 1]
    table = np.repeat(bands, band_sizes, axis=0)
    stray = random.random(table.shape) < draw(st.sampled_from([0, 0.05, 0.3]))
    table[stray] = random.choice(choices, stray.sum())
    return pd.DataFrame(random.permutation(table))


def on_a_line(*tracks, **attrs):
    """A planar Dataset from each trajectory's x at ticks 0, 1, ...; None for no position."""
    x = np.array(tracks, dtype=float)
    return make_dataset(range(len(x)), range(x.shape[1]), {"x": x, "y": x * 0}, **attrs)


def from_flows(flows, **settings):
    """A two-tick Dataset from (label before, label after, count); "absent" for no position."""
    special = {None: -1, "absent": np.nan}
    rows = [[special.get(a, a), special.get(b, b)] for a, b, n in flows for _ in range(n)]
    return cl.from_labels(pd.DataFrame(rows), **settings)


def as_ticks(table):
    """A (trajectory, tick) array of labels as the oracle's dicts."""
    return [
        {k: None if label == -1 else int(label) for k, label in enumerate(column) if label >= -1}
        for column in np.asarray(table).T
    ]


def rows(events):
    columns = ["time", "relation", "cluster", "others", "members", "censored"]
    return Counter(events[columns].itertuples(index=False, name=None))
