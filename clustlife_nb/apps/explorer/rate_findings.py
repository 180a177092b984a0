"""The findings on rates: time spent in groups, how often they divide, and how long they last."""

from functools import partial

import numpy as np
import pandas as pd

from clustlife_nb.apps.explorer import spots
from clustlife_nb.apps.explorer.answers import Choices, Finding, Options
from clustlife_nb.apps.explorer.code import Named
from clustlife_nb.apps.explorer.run import Run
from clustlife_nb.datamodel.schema import axes_of, is_geographic, kept_names
from clustlife_nb.datamodel.settings import by_names, settings_of
from clustlife_nb.datamodel.time_axis import has_datetimes, tick_of
from clustlife_nb.inference.levels import comparison_of
from clustlife_nb.reporting.headlines import divisions, median_life

_OUTCOMES = {"divide": "divides", "fuse": "fuses", "end": "ends"}
_FIRST = "rate", "lower", "upper"
_MEASURED = "age", "hour", "daylight", "speed", "heading", "extent", "spread", "n_members"
_MOST_DRAWN = 20  # Levels.


def time_in_groups(run: Run, options: Options) -> Finding:
    by, settings = options["against"], settings_of(run.ds)
    rates = table = drawn = _rates(run, "in_groups", "in_cluster", options)
    words = "The rate is the share of their time that trajectories spend in a cluster"
    words += f", out of the time in which they are {settings.where}." if settings.where else "."
    if settings.min_contact == 1 and not settings.max_relative_speed:
        words += " Those that only pass each other count too, unless you raise min_contact."
    if by not in (None, "hour", "daylight"):
        table = _ranked(rates)
        drawn = table.then("highest", "head", _MOST_DRAWN)
        words += (
            " The rows are ranked by the lower end of their interval, so that none comes first "
            "for one brief meeting. Rows with too few individuals for an interval come after those "
            f"that are surely above 0. The picture has the first {_MOST_DRAWN} at most."
        )
    picture = run.found.then("in_groups_plot", "clusters.plot.rates", drawn)
    if options["picture"] == "where":
        picture = run.found.then("where", "clusters.plot.congestion_map", run.lives)

    def locate(row: pd.DataFrame) -> spots.Spot:
        if by in by_names(run.ds) and axes_of(run.ds):
            return spots.of_kind(run, by, row.index.tolist()[0])
        return _example(run, "in_cluster", options, row, "An example of their being in a cluster.")

    return Finding(words, table, picture, locate, _FIRST, rates)


def _ranked(rates: Named) -> Named:
    by = ["lower", "rate"]
    line = f"ranked = {rates}.sort_values({by}, ascending=False, key=lambda c: c.fillna(0))"

    def rank() -> pd.DataFrame:
        table: pd.DataFrame = rates.value
        return table.sort_values(by, ascending=False, key=lambda c: c.fillna(0))

    return Named("ranked", (*rates.lines, line), rank)


def time_choices(run: Run) -> Choices:
    kinds = _shared(run) | _kept(run)
    return {
        "against": kinds | {"trajectory": "trajectory", **_times(run), "nothing": None},
        "unit": {"nothing": None} | _kept(run),
        "picture": {"rates": "rates"} | ({"where": "where"} if axes_of(run.ds) else {}),
    }


def changes(run: Run, options: Options) -> Finding:
    outcome = options["outcome"]
    table = _rates(run, "rates", outcome, options)
    words = (
        f"{divisions(run.ds)} A step is one cluster's passage from a tick to the next, and the "
        f"rate is the share of the steps in which it {outcome}."
    )
    why = f"An example, just before it {outcome}."
    picture = run.found.then("rates_plot", "clusters.plot.rates", table)
    locate = partial(_example, run, outcome, options, why=why)
    return Finding(words, table, picture, locate, _FIRST, table)


def change_choices(run: Run) -> Choices:
    return {
        "outcome": _OUTCOMES,
        "against": {"size": "n_members", **_times(run), **_shared(run), "nothing": None},
        "unit": {"nothing": None} | _kept(run),
    }


def _rates(run: Run, name: str, outcome: str, options: Options) -> Named:
    unit = {"unit": options["unit"]} if options["unit"] else {}
    return run.found.then(name, "clusters.rates", outcome, options["against"], **unit)


def _kept(run: Run) -> dict[str, str]:
    """Give the kept columns with their names in `at_risk`, which has an age of its own."""
    keys = (f"kept_{name}" if name in _MEASURED else name for name in kept_names(run.ds))
    return {key: key for key in keys}


def _shared(run: Run) -> dict[str, str]:
    """Give those whose value a cluster's members share."""
    return {key: key for key in _kept(run) if key.removeprefix("kept_") in by_names(run.ds)}


def _times(run: Run) -> dict[str, str]:
    knows_the_sun = is_geographic(run.ds) and "timezone" in run.ds.attrs
    names = ["hour", "daylight"] if knows_the_sun else ["hour"]
    return {name: name for name in names if has_datetimes(run.ds)}


def _example(run: Run, outcome: str, options: Options, row: pd.DataFrame, why: str) -> spots.Spot:
    """Show the middle one of the steps that a row of `rates` counts as its events."""
    compared = comparison_of(run.ds, outcome, options["against"], options["unit"])
    is_in_row = compared.level == compared.levels.get_loc(row.index[0])
    events = np.flatnonzero(is_in_row & compared.steps[outcome].to_numpy())
    if not len(events):
        raise ValueError("This row has no events, so there is nothing to show on the map.")
    step = compared.steps.iloc[events[len(events) // 2]]
    return spots.of_cluster(run, int(step["cluster"]), why, tick_of(run.ds, step["time"]))


def lives(run: Run, options: Options) -> Finding:
    by = {"by": options["curves"]} if options["curves"] else {}
    table = run.found.then("survival", "clusters.survival", run.lives, **by)
    words = (
        f"{median_life(run.found.then('survival', 'clusters.survival', run.lives).value)} A curve "
        "gives the share of the clusters that last longer than each duration, among those whose "
        "birth was seen."
    )

    def example(row: pd.DataFrame) -> spots.Spot:
        levels, all_lives = row.index.to_frame(), run.lives.value
        is_like = (all_lives[levels.columns] == levels.iloc[0]).all(axis=1)
        like = all_lives[is_like & ~all_lives["left_censored"]]
        return spots.of_cluster(run, int(like.index[0]), "An example of this duration.")

    curves = run.found.then("curves", "clusters.plot.survival", run.lives, **by)
    return Finding(words, table, curves, example)


def life_choices(run: Run) -> Choices:
    shared = {f"by {name}": name for name in by_names(run.ds)}
    return {"curves": {"one for all": None, "by birth": "birth", **shared}}
