"""The three questions that a test against chance can answer, each with its own kind of draw."""

import gc
import math
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.arguments import duration_text
from clustlife_nb.datamodel.storage import storage_of
from clustlife_nb.datamodel.time_axis import step_of
from clustlife_nb.inference.measures import Items, Measure, PairIndex, as_numbers, ties
from clustlife_nb.inference.shifts import MANY_SHIFTS, Shifts
from clustlife_nb.inference.shuffles import Shuffles, traits_of
from clustlife_nb.tracking.rerun import Rerun
from clustlife_nb.words import counted

Fill = float | pd.Timedelta | None

_MANY_POSITIONS = 100_000  # With fewer, a draw is mostly Python, which threads cannot share.
_TRIAL_DEALS = 3  # One deal may leave a measure as it was by luck.
_INDEX_WORDS = {
    "share": "the share of the ticks with both present at which the two were neighbours",
    "sri": "the simple ratio index of the ticks at which the two were neighbours",
    "hwi": "the half-weight index of the ticks at which the two were neighbours",
}


class Null(NamedTuple):
    """A measure of the data, and how to draw it under a null hypothesis."""

    observed: pd.Series
    draw: Callable[[np.random.Generator], tuple[Array, Array]]  # Of the data, and of the draw.
    n_distinct: Array | float  # The draws that can differ, for each item or for all.
    in_threads: bool
    heading: str
    question: str  # What was tested, as the object of "tested".
    method: str  # What a draw is, in whole sentences.
    attrs: dict[str, Any]


def of_pairs(ds: xr.Dataset, name: str, shifts: Shifts) -> Null:
    """Do these two keep company? Each pair is measured as if the two were alone.

    Through a chain, a stranger who brushes a herd is with all of it. The draws break the herd up,
    so he would become everyone's friend.
    """
    rerun, index = Rerun(ds), PairIndex(name, ds.sizes["trajectory"])

    def draw(random: np.random.Generator) -> tuple[Array, Array]:
        data, shifted = shifts.draw(random, seam=1)
        matched, drawn = index.of(data, rerun.pairs(data), rerun.pairs(shifted))
        return matched, drawn

    ids, n_shifts = ds.indexes["trajectory"], shifts.n_shifts()
    pairs = pd.MultiIndex.from_arrays([ids.take(index.a), ids.take(index.b)], names=["a", "b"])
    (observed,) = index.of(shifts.frames, rerun.pairs(shifts.frames))
    heading, method, attrs = _described(shifts)
    return Null(
        pd.Series(observed, pairs),
        draw,
        # Shifting both by the same amount changes nothing between them.
        np.maximum(n_shifts[index.a], n_shifts[index.b]),
        len(shifts.rows) > _MANY_POSITIONS,
        f"{name} as neighbours, {heading}",
        "whether each pair kept more company than chance gives",
        f"The measure was {_INDEX_WORDS[name]}, with no chain through others and no smoothing. "
        + method,
        attrs | {"measure": f"{name} as neighbours"},
    )


def of_movements(ds: xr.Dataset, measure: Measure, fill: Fill, shifts: Shifts, ask: bool) -> Null:
    """Is this more than independent trajectories would give? The clusters are found again."""
    rerun, is_large = Rerun(ds), len(shifts.rows) > _MANY_POSITIONS
    # Found again as in a draw, since a selection may have left clusters that would not be.
    whole = rerun.dataset(shifts.frames)
    items = Items(measure, whole, fill)
    if ask:
        _ask_about_traits(whole, items)

    def measured(frames: Frames) -> Array:
        run = rerun.dataset(frames)
        numbers, remains = items.of(run), weakref.ref(run)
        del run
        # A Dataset and its accessor refer to each other, so only the collector frees them.
        if is_large and remains() is not None:
            gc.collect()
        return numbers

    def draw(random: np.random.Generator) -> tuple[Array, Array]:
        data, shifted = shifts.draw(random, seam=rerun.plan.longest_bridge + 1)
        return measured(data), measured(shifted)

    n_shifts = np.sort(shifts.n_shifts())
    logs = np.log(n_shifts[n_shifts > 0])
    heading, method, attrs = _described(shifts)
    return Null(
        items.observed,
        draw,
        _at_most_many(logs[1:].sum()),  # Shifting all by the same amount changes nothing.
        is_large,
        heading,
        "the measure against trajectories that all move independently",
        f"{method} The clusters of both were found again with the same settings.",
        attrs,
    )


def of_traits(ds: xr.Dataset, measure: Measure, fill: Fill, shuffles: Shuffles) -> Null:
    """Does this trait matter? The clusters stay as they are."""
    items, named = Items(measure, ds, fill), " and ".join(map(repr, shuffles.names))
    observed, among = as_numbers(items.observed), counted(len(shuffles.among), "trajectory")
    return Null(
        items.observed,
        lambda random: (observed, items.of(shuffles.draw(random))),
        _at_most_many(shuffles.log_n_deals()),
        storage_of(ds).n_rows > _MANY_POSITIONS,
        f"{named} shuffled",
        f"whether the measure depends on {named}",
        f"Each draw shuffled the values at random among the {among} that had one, and left the "
        "clusters as they were.",
        {"shuffle": list(shuffles.names)},
    )


def _ask_about_traits(ds: xr.Dataset, items: Items) -> None:
    """Shifts would find any structure among the animals, whether or not it follows the trait."""
    observed, random = as_numbers(items.observed), np.random.default_rng(0)
    for name in traits_of(ds):
        shuffles = Shuffles(ds, [name])
        for _ in range(_TRIAL_DEALS):
            dealt = items.of(shuffles.draw(random))
            if not (ties(dealt, observed) | np.isnan(dealt) & np.isnan(observed)).all():
                raise ValueError(
                    f"The measure depends on {name!r}, so there are two questions that you could "
                    f"mean. To ask whether {name!r} matters, give shuffle={name!r}, which "
                    "shuffles its values among the trajectories. To ask whether the measure is "
                    "larger than it would be if all the trajectories moved independently, give "
                    "shuffle=False."
                )


def _at_most_many(log_number: float) -> float:
    return round(math.exp(min(log_number, math.log(MANY_SHIFTS))))


def _described(shifts: Shifts) -> tuple[str, str, dict[str, Any]]:
    """Say how the data is shifted: for a table's heading, in sentences, and as its attrs."""
    ds, n_shifts = shifts.template, shifts.n_shifts()
    n_shifts = n_shifts[n_shifts > 0]
    period = duration_text(shifts.period * step_of(ds)) if shifts.period > 1 else None
    block = duration_text(min(shifts.block * shifts.period, ds.sizes["time"]) * step_of(ds))
    by = f"whole periods of {period}" if period else "any number of ticks"
    method = (
        f"Each draw shifted every track in time by {by} within blocks of up to {block}, and was "
        "compared with the data seen through the same gaps."
    )
    if n_fixed := int((n_shifts == 1).sum()):
        method += f" Of {len(n_shifts):,} tracks, {n_fixed:,} were too short to be shifted."
    typical = int(np.quantile(n_shifts, 0.5, method="higher"))
    attrs = {"period": period, "max_shift": block, "n_shifts": typical}
    return f"period {period or 'none'}, within {block}", method, attrs
