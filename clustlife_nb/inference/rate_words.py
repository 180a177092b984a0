"""What a table of rates says of itself: a note for its reader, and sentences for a paper."""

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.arguments import duration_text
from clustlife_nb.datamodel.time_axis import hours_text, step_of
from clustlife_nb.inference.intervals import FEWEST_WITNESSES, Witnesses
from clustlife_nb.inference.levels import Comparison, attribute_named, decides
from clustlife_nb.inference.witnesses import DAY, INDIVIDUAL, UNIT, Kind
from clustlife_nb.words import counted

# What happens in a step that has each outcome.
OUTCOME_WORDS = {
    "ends": "a cluster ends",
    "divides": "a cluster divides",
    "fuses": "a cluster fuses",
    "leaves": "a member leaves",
    "moves_off": "a member moves off",
    "in_cluster": "a trajectory is in a cluster",
    "joins": "a free trajectory joins a cluster",
}


def clock_of_levels(ds: xr.Dataset, compared: Comparison) -> str | None:
    """Name the clock if a factor is the hour, or was made from it, whatever it is called."""
    if "hour" not in compared.steps:
        return None
    hours = compared.steps["hour"].to_numpy()
    for factor in compared.factors:
        codes, values = pd.factorize(factor)
        is_from_hour = len(values) > 1 and factor.name != "daylight" and decides(hours, codes)
        if is_from_hour or factor.name == "hour":
            return hours_text(ds)
    return None


def note_on(
    table: pd.DataFrame,
    compared: Comparison,
    witnesses: dict[Kind, Witnesses],
    n_by_level: list[Array],
    confidence: float,
) -> str:
    """Say what the intervals rest on, what they cannot show, and why some are missing."""
    needed = {k: n for k, n in zip(witnesses, n_by_level, strict=True) if witnesses[k].is_needed}
    tally = ", ".join(_with_noun(len(pd.unique(witnesses[k].of_step)), k) for k in needed)
    sentences = [
        f"Rates are per {compared.per} and step at risk.",
        f"The {confidence * 100:g}% cluster-robust intervals come from {tally}.",
    ]
    if DAY not in needed:
        sentences.append("They hold for this recording, and say nothing of how days differ.")
    if len(lacking := np.flatnonzero(table["lower"].isna())):
        first = lacking[0]
        scarcest = min(needed, key=lambda kind: needed[kind][first])
        sentences.append(
            f"No interval for {len(lacking):,} of {counted(len(table), 'level')}: each needs "
            f"{FEWEST_WITNESSES} independent witnesses, and the level "
            f"{table.index.tolist()[first]!r} has only "
            f"{_with_noun(needed[scarcest][first], scarcest)}."
        )
        if INDIVIDUAL in needed and needed[INDIVIDUAL].max() == 1:
            sentences.append('To compare the individuals themselves, give by="trajectory".')
        if DAY in needed and len(pd.unique(witnesses[DAY].of_step)) < FEWEST_WITNESSES:
            sentences.append("Select a single day for intervals that hold for that day.")
    if len(table) > 1 and (table["events"] == 0).any():
        sentences.append("The interval of a ratio needs events on both sides.")
    if "trajectory" in table.index.names:
        sentences.append("Each ratio is against all the other rows together.")
    if table.columns.name:
        sentences.append(f"The levels go by {table.columns.name}.")
    if compared.n_left_out:
        keywords = "`by` or `unit`" if compared.replicates else "`by`"
        left_out = counted(compared.n_left_out, "step")
        sentences.append(f"Left out: {left_out} with no value of {keywords}.")
    return " ".join(sentences)


def methods_of(
    ds: xr.Dataset, outcome: str, compared: Comparison, kinds: list[Kind], confidence: float
) -> str:
    """Describe the rate and its intervals in sentences for a paper."""
    sentences = [
        f"We measured how often {OUTCOME_WORDS[outcome]} as a share of the steps of "
        f"{duration_text(step_of(ds))} in which that could have been seen, counting each "
        f"{compared.per}'s steps."
    ]
    if compared.factors:
        clock = clock_of_levels(ds, compared)
        factors = _named(compared.factors) + (f" ({clock})" if clock else "")
        sentences.append(f"This rate was compared between the levels of {factors}.")
    if "daylight" in compared.levels.names and not attribute_named(ds, "daylight"):
        sentences.append("Day was the time from sunrise to sunset at each place.")
    first, *others = (_named(compared.replicates) if k == UNIT else k[0] for k in kinds)
    further = f", and also by whichever of these widened them most: {', '.join(others)}"
    sentences.append(
        f"The {confidence * 100:g}% intervals used Student's t, with variances clustered "
        f"(Cameron, Gelbach and Miller 2011) by {first}{further if others else ''}."
    )
    return " ".join(sentences)


def _with_noun(n: int, kind: Kind) -> str:
    singular, plural = kind
    return f"{n:,} {singular if n == 1 else plural}"


def _named(columns: list[pd.Series]) -> str:
    return " and ".join("our own factor" if c.name is None else f"'{c.name}'" for c in columns)
