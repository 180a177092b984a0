"""How many fissions were so small that the error of the positions could have made them."""

from itertools import chain

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.geometry import to_chord
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.core.wobbles import APART, OPEN, Fissions, follow
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.datamodel.schema import axes_of, is_geographic
from clustlife_nb.datamodel.settings import settings_of
from clustlife_nb.datamodel.storage import storage_of
from clustlife_nb.reporting.run_tables import RunTables
from clustlife_nb.words import counted

_ROWS_AT_ONCE = 2**20


def wobbles(run: RunTables) -> list[str]:
    """A sentence on the fissions that never got twice `eps` apart; none under two radii."""
    ds, settings = run.ds, settings_of(run.ds)
    if settings.eps is None or settings.outer_eps or not axes_of(ds):
        return []
    events = run.fission_fusion
    seen = events[(events["kind"] == "fission") & ~events["censored"]]
    if seen.empty:
        return []
    n_near = len(seen) - _n_apart(tracked(ds), seen, 2 * settings.eps)
    fissions = f"the {counted(len(seen), 'fission')} seen (divisions in which no others joined)"
    if not n_near:
        return [f"In each of {fissions}, the parties got twice eps apart."]
    return [
        f"In {n_near:,} of {fissions}, the parties never got twice eps apart before they met again "
        "or the data ended. Errors in the positions can make such fissions. Two radii guard "
        f"against that: detect(outer_eps={2 * settings.eps:g})."
    ]


def _n_apart(ds: xr.Dataset, events: pd.DataFrame, distance: float) -> int:
    parties = list(chain.from_iterable(events["after"]))
    members = pd.Index(list(chain.from_iterable(parties)))
    fissions = Fissions(
        ds.indexes["time"].get_indexer(pd.Index(events["time"])),
        offsets_of(events["after"].map(len).to_numpy()),
        offsets_of(np.array([len(party) for party in parties])),
        ds.indexes["trajectory"].get_indexer(members).astype(np.int32),
    )
    storage, fate = storage_of(ds), np.full(len(events), OPEN)
    read, reach = storage.reader(), float(to_chord(distance, is_geographic(ds)))
    length = max(_ROWS_AT_ONCE * storage.n_ticks // storage.n_rows, 1)
    for start in range(fissions.tick.min(), storage.n_ticks, length):
        follow(read(start, min(start + length, storage.n_ticks)), start, fissions, reach, fate)
    return int((fate == APART).sum())
