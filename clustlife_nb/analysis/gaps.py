"""Members that a cluster may have had unseen, judged by the fixes on either side of a gap."""

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import ABSENT, NOISE, Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.neighbours.pairs import rows_beside
from clustlife_nb.dataset.blocks import Columns, collect

_REACH = 10  # A fix says little about ticks that are farther from it.


def spells_of(ds: xr.Dataset) -> pd.DataFrame:
    """List each trajectory's spells in a `cluster`, as NOISE or ABSENT, from `tick` up to `until`.

    `before` and `after` are those of the spells beside it, and the one before began at `since`.
    """
    spells = pd.DataFrame(collect(_changes, ds, "Finding lost positions"))
    own = spells.groupby("trajectory")
    return spells.assign(
        until=own["tick"].shift(-1, fill_value=ds.sizes["time"]),
        before=own["cluster"].shift(1, fill_value=ABSENT),
        after=own["cluster"].shift(-1, fill_value=ABSENT),
        since=own["tick"].shift(1, fill_value=0),
    )


def n_missing(spells: pd.DataFrame, cluster: pd.Series, tick: pd.Series) -> Array:
    """Count those who have no position at each tick, and were last seen in that cluster."""
    gaps = spells[(spells["cluster"] == ABSENT) & (spells["before"] >= 0)]
    edges = gaps["tick"], gaps["until"].clip(upper=gaps["tick"] + _REACH)
    began, ended = (np.sort(_keys(gaps["before"], edge)) for edge in edges)
    asked = _keys(cluster, tick)
    return np.asarray(began.searchsorted(asked, "right") - ended.searchsorted(asked, "right"))


def is_revived(spells: pd.DataFrame, cluster: pd.Series, tick: pd.Series, least: int) -> Array:
    """Tell which clusters only seemed to end at these ticks, for want of a member never yet seen.

    Those that stayed are a cluster again as soon as it has a position.
    """
    is_between = (spells["cluster"] == NOISE) & (spells["before"] >= 0) & (spells["after"] >= 0)
    waiting = spells[is_between & (spells["until"] - spells["tick"] <= _REACH)]
    parties = waiting.value_counts(["before", "tick", "after", "until"]).reset_index()
    found = spells.loc[spells["before"] == ABSENT, ["cluster", "tick", "since"]]
    met = parties.merge(found.set_axis(["after", "until", "since"], axis="columns"))
    n_found = met[met["since"] < met["tick"]].value_counts(["before", "tick", "count"])
    enough = n_found.reset_index(name="n_found").query(f"count + n_found >= {least}")
    return np.isin(_keys(cluster, tick), _keys(enough["before"], enough["tick"]))


def is_bridged(frames: Frames) -> Array:
    """Tell which rows are members that smoothing bridged, and so have no position."""
    return np.asarray(np.isnan(frames.points[:, :1]).any(axis=1))


def placed(frames: Frames) -> Frames:
    """Leave out the members that smoothing bridged."""
    bridged = is_bridged(frames)
    return frames.where(~bridged) if bridged.any() else frames


def _changes(frames: Frames) -> Columns:
    frames = placed(frames)
    before, after = rows_beside(frames)
    new = np.flatnonzero((before < 0) | (frames.cluster != frames.cluster[before]))
    last, ticks = np.flatnonzero(after < 0), frames.ticks
    columns = {
        "tick": np.append(ticks[new], ticks[last] + 1),
        "trajectory": frames.trajectory[np.append(new, last)],
        "cluster": np.append(frames.cluster[new], np.full(len(last), ABSENT)),
    }
    order = np.argsort(columns["tick"], kind="stable")
    return {name: column[order] for name, column in columns.items()}


def _keys(cluster: pd.Series, tick: pd.Series) -> Array:
    return np.asarray(cluster.to_numpy(np.int64) << 32 | tick.to_numpy())
