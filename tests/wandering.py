"""Random tracks on a line, in each layout."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

import clustlife_nb as cl


@st.composite
def wanderers(draw):
    """Whole-number x of (trajectory, tick), with holes. The first trajectory has none."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(2, 7)), draw(st.integers(6, 14))
    x = random.integers(-2, 3, shape).cumsum(axis=1).astype(float)
    lost = random.random(shape) < draw(st.sampled_from([0, 0.1, 0.4]))
    lost[0] = lost[:, shape[1] // 2] = False
    return np.where(lost, np.nan, x)


def in_layouts(x):
    """A grid, a ragged and a chunked Dataset. The kept `stamp` is each position's own tick."""
    who, tick = np.nonzero(~np.isnan(x))
    table = pd.DataFrame({"id": who, "time": tick, "x": x[who, tick], "y": 0, "stamp": tick})
    fixes = cl.read(table, keep="stamp", max_speed=None)
    layouts = {}, {"ragged": True}, {"chunks": 4}
    return [cl.resample(fixes, 1, max_gap=1, **layout) for layout in layouts]
