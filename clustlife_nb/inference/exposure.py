"""Exposure: the lives, and the steps of each, that count towards survival.

Lost positions hide survival and death unequally. A trio is seen to go on only if all three have a
position, but is seen to scatter with one of them lost. A crowd is always seen to go on, but its
end is in doubt if a few are lost. So whether a step counts must depend on who has a position, and
never on what happened.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import ABSENT, NOISE
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.runs import offsets_of, ranges
from clustlife_nb.datamodel.settings import rules_of
from clustlife_nb.datamodel.time_axis import step_of
from clustlife_nb.datamodel.unconfirmed import is_unconfirmed
from clustlife_nb.inference import gaps
from clustlife_nb.inference.kaplan_meier import N_SIZES
from clustlife_nb.inference.lives import NOBODY, clusters_of, in_ticks, joined
from clustlife_nb.tables.columns import span_columns

_RAREST = 0.25  # A seen birth stands for at most four, or one life could outweigh all the rest.


class Exposure(NamedTuple):
    """What a survival curve needs to know. An age is in steps, at the end of a step."""

    # A row for each life whose start was seen, indexed by its place in the given table: its
    # `duration`, its last `age`, whether it `died` then, its `weight`, and a `unit` that it shares
    # with the lives that may end with it, as the stays in one cluster do.
    lives: pd.DataFrame
    # A row for each step within the data: its `life` and `age`, ranks of the cluster's size
    # `before` and `after`, whether the step `counts`, whether the life then `died`, and, if the
    # cluster was to be seen, the share of its members that were `missing`. None if unknown.
    steps: pd.DataFrame | None


def exposure(ds: xr.Dataset, table: pd.DataFrame) -> Exposure:
    """Find the exposure of lifetimes, episodes or stays. Any other table is taken at its word."""
    clusters = clusters_of(table)
    if clusters is None or table.empty:
        return _as_stated(ds, table)
    min_cluster = rules_of(ds).min_cluster
    least = max(min_cluster, table.attrs.get("min_members", 1))
    window = int(np.max(ds.attrs.get("smooth_window", 0)))
    rows, spells = in_ticks(ds, table, clusters), gaps.spells_of(ds)
    serials = gaps.serials(spells, min_cluster, window)
    # From here on, the clusters of a series are one.
    spells["cluster"] = spells["cluster"].map(serials["origin"]).fillna(NOISE).astype(np.int64)
    lives, clusters, sequels = joined(rows, clusters, serials, gaps.REACH + window)

    first, last, who = lives[["first", "last", "who"]].to_numpy().T
    steps = _roll_calls(spells, clusters, first, last)
    life, tick = steps["life"].to_numpy(), steps["tick"].to_numpy()
    is_within = (tick + 1 < ds.sizes["time"]) & ~is_unconfirmed(ds, tick + 1)
    counts = is_within & _in_view(ds, steps, least) & _own_step_seen(spells, who[life], tick)
    # A row is in the table only if it lasts so many steps, so over those it cannot be seen to end.
    # A new cluster needs a step to have a speed, and so to be in an episode.
    n_safe = max(window, (rows["last"] - rows["first"]).min(), int("onset" in table))
    counts &= ~_is_among_first(steps, sequels, n_safe)
    ends = offsets_of(last - first + 1)[1:] - 1
    died = counts[ends] & ~lives["paused"] & (~lives["right_censored"] | _scatter(steps.iloc[ends]))

    # A birth is a death's mirror image.
    births = _roll_calls(gaps.mirrored(spells), clusters, -first, -first)
    is_born = (births["kept"] >= least) & ~is_unconfirmed(ds, first) & ~lives["resumed"]
    is_born &= _own_step_seen(spells, who, first - 1)
    is_born &= ~lives["left_censored"] | _scatter(births)
    # Nor do a life's safe steps say how often members are lost.
    shown = steps[is_within & (tick >= first[life] + n_safe) & (steps["placed"] >= least)]
    chance = _chance_of_birth_seen(shown, least, gaps.usual_gap(spells))

    rank, is_last = _rank(steps, least), tick == last[life]
    of_lives = {
        "duration": span_columns(ds, first, last)["duration"],
        "age": last - first + 1,
        "died": died,
        "weight": 1 / chance[_rank(births, least)],
        "unit": clusters.groupby(level=0).first(),
    }
    of_steps = {
        "life": steps["life"].map(lives["row"]),
        "age": tick + 1 - first[life],
        "before": rank,
        "after": np.where(is_last, rank, np.roll(rank, -1)),
        "counts": counts,
        "died": is_last & died.to_numpy()[life],
        "missing": 1 - shown["placed"] / shown["size"],
    }
    return Exposure(
        pd.DataFrame(of_lives).set_axis(pd.Index(lives["row"]))[is_born.to_numpy()],
        pd.DataFrame(of_steps)[is_within & is_born.to_numpy()[life]],
    )


def _as_stated(ds: xr.Dataset, table: pd.DataFrame) -> Exposure:
    table = table.reset_index(drop=True)
    age = (table["duration"] / step_of(ds)).astype(float).round(6)
    lives = table[["duration"]].assign(age=age, died=~table["right_censored"].astype(bool))
    return Exposure(lives[~table["left_censored"].astype(bool)], None)


def _roll_calls(
    spells: pd.DataFrame, clusters: pd.Series, first: Array, last: Array
) -> pd.DataFrame:
    """List each `life`'s ticks, with the roll call of its largest cluster, or with zeros."""
    spans = gaps.spans_of(spells).reindex(clusters, fill_value=0)
    owner = clusters.index.to_numpy()
    start = np.maximum(spans["first"].to_numpy(), first[owner])
    stop = np.minimum(spans["last"].to_numpy(), last[owner]) + 1
    which, tick = ranges(start, np.maximum(start, stop))
    found = gaps.roll_call(spells, clusters.to_numpy()[which], tick)
    found.index = pd.Index((offsets_of(last - first + 1)[:-1] - first)[owner[which]] + tick)
    if found.index.has_duplicates:
        found = found.sort_values("placed", ascending=False, kind="stable")
        found = found[~found.index.duplicated()]
    life, tick = ranges(first, last + 1)
    return found.reindex(range(len(life)), fill_value=0).assign(life=life, tick=tick)


def _in_view(ds: xr.Dataset, steps: pd.DataFrame, least: int) -> Array:
    """Whether both survival and death over each step could have been seen."""
    rules, size, kept = rules_of(ds), steps["size"].to_numpy(), steps["kept"].to_numpy()
    # So many tell the cluster's fate without the lost: they are enough to split in two.
    plenty = kept >= 2 * rules.min_cluster
    if rules.count_strays:
        plenty &= kept / np.maximum(size, 1) >= rules.min_shared
    return np.asarray((kept >= least) & ((kept == size) | plenty))


def _own_step_seen(spells: pd.DataFrame, who: Array, tick: Array) -> Array:
    """Whether a stay's own trajectory had a position at each tick and the next."""
    if (who == NOBODY).all():
        return np.ones(len(who), bool)
    before, after = (gaps.whereabouts(spells, who, each) for each in (tick, tick + 1))
    return np.asarray((before != ABSENT) & (after != ABSENT))


def _is_among_first(steps: pd.DataFrame, sequels: pd.DataFrame, n_steps: int) -> Array:
    """Whether each step is among the first of a row that carries a life on after a gap."""
    which, tick = ranges(sequels["first"].to_numpy(), sequels["first"].to_numpy() + n_steps)
    asked = steps["life"].to_numpy() << 32 | steps["tick"].to_numpy()
    return np.isin(asked, sequels["life"].to_numpy()[which] << 32 | tick)


def _scatter(steps: pd.DataFrame) -> Array:
    """Whether some members were lost, and most of the others went free.

    An end is censored if the lost could have carried the cluster on. But if those in view did not,
    leaving that step out would leave out deaths alone.
    """
    return np.asarray((steps["kept"] < steps["placed"]) & (2 * steps["free"] >= steps["kept"]))


def _chance_of_birth_seen(shown: pd.DataFrame, least: int, usual_gap: float) -> Array:
    """For each rank of size, how often enough members have a position at both ends of a step."""
    rank = _rank(shown, least)
    n_kept, n_all = (np.bincount(rank, each, N_SIZES) for each in (shown["kept"] >= least, None))
    # A cluster is in view unless it dropped out in this step, or in one that is a gap or less ago.
    return np.asarray((((n_kept + 1) / (n_all + 1)) ** (1 + usual_gap)).clip(_RAREST))


def _rank(steps: pd.DataFrame, least: int) -> Array:
    return (steps["size"] - least).clip(0, N_SIZES - 1).to_numpy()
