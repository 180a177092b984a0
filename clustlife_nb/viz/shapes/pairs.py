"""The pairs that the network and the matrix draw, and how much time each rests on."""

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.society.association import INDICES, association, ticks_both_present
from clustlife_nb.society.stays import places_of


def pairs_to_draw(ds: xr.Dataset, pairs: pd.DataFrame | None) -> pd.DataFrame:
    """Give the rows of `association` for those of some pairs that met, or for all that did."""
    if pairs is None:
        return association(ds)
    if isinstance(pairs, pd.DataFrame) and set(pairs.index.names) == {"a", "b"}:
        pairs = pairs.reset_index()
    columns = set(pairs) if isinstance(pairs, pd.DataFrame) else set()
    if {"a", "b", "together", "both_present", *INDICES} <= columns:
        return pairs[pairs["together"] > 0]
    if not {"a", "b", "observed"} <= columns:
        raise ValueError(
            "This plot takes rows of the table that ds.clusters.association() gives, or of the one "
            'that ds.clusters.null_test("share") gives.'
        )
    # Two can be neighbours, as the test counts them, without ever being in a cluster.
    met = pairs.loc[pairs["observed"] > 0, ["a", "b"]]
    rows = met.merge(association(ds), how="left").fillna(dict.fromkeys(["together", *INDICES], 0))
    ends = (places_of(ds, met[end]) for end in "ab")
    return rows.assign(both_present=ticks_both_present(tracked(ds), *ends))


def little_time(both_present: pd.Series) -> int:
    """Give the ticks under which a pair's index rests on little time: a quarter of the usual.

    The usual is a median over all the pairs' time, so that many brief pairs do not lower it.

    >>> little_time(pd.Series([7, 7, 7, 400, 440]))
    110
    """
    if not both_present.any():
        return 0
    return int(np.quantile(both_present, 0.5, weights=both_present, method="inverted_cdf") // 4)
