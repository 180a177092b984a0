"""The findings: each is a table and a plot of the notebooks, with a few words on what it shows."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from clustlife_nb.apps.explorer.code import Named
from clustlife_nb.apps.explorer.run import Run
from clustlife_nb.apps.explorer.upload import typed
from clustlife_nb.datamodel.schema import kept_names
from clustlife_nb.datamodel.settings import by_names
from clustlife_nb.datamodel.time_axis import has_datetimes
from clustlife_nb.words import counted

Options = Mapping[str, Any]
# For each option, its values under their labels; the first is the default. None takes any text.
Choices = Mapping[str, Mapping[str, Any] | None]

_LEVEL = 0.05
_OUTCOMES = {"divide": "divides", "fuse": "fuses", "end": "ends"}


class Finding(NamedTuple):
    """What there is to show. Nothing is computed until its value is wanted."""

    words: Callable[[], str]
    table: Named | None = None
    picture: Named | None = None
    text: Named | None = None


class Question(NamedTuple):
    """How to get a finding. One that takes long has a `request`, to say before it is asked for."""

    find: Callable[[Run, Options], Finding]
    choices: Callable[[Run], Choices] = lambda run: {}
    request: str = ""


def _constant(run: Run) -> list[str]:
    return [name for name in kept_names(run.ds) if run.ds[name].dims == ("trajectory",)]


def _company(run: Run, options: Options) -> Finding:
    pairs = run.found.then("association", "clusters.association")
    kind = options["picture"]
    look = {"by": options["colour"]} if options["colour"] and kind == "network" else {}
    name = "network" if kind == "network" else "matrix"

    def words() -> str:
        n, table = run.ds.sizes["trajectory"], pairs.value
        return (
            f"{len(table):,} of {counted(n * (n - 1) // 2, 'pair')} were ever in one cluster. A "
            "pair's share is the ticks that it spent together, over those at which both had a "
            "position. Whether that is more than chance is the next finding."
        )

    ranked = pairs.then("pairs", "sort_values", ["together", "share"], ascending=False)
    return Finding(words, ranked, run.found.then(name, f"clusters.plot.{kind}", **look))


def _company_choices(run: Run) -> Choices:
    return {
        "picture": {"network": "network", "matrix": "association"},
        "colour": {"nothing": None} | {name: name for name in _constant(run)},
    }


def _chance(run: Run, options: Options) -> Finding:
    shifts = {} if options["period"] is None else {"period": options["period"]}
    if longest := options["max_shift"].removeprefix("max_shift=").strip(" '\"."):
        shifts["max_shift"] = typed(longest)
    test = run.found.then("test", "clusters.null_test", "share", options["draws"], **shifts)

    def words() -> str:
        table = test.value
        above, below = ((table[name] <= _LEVEL).sum() for name in ("q_greater", "q_less"))
        text = (
            f"Of {counted(len(table), 'pair')}, {above:,} were together more than by chance and "
            f"{below:,} less, with {_LEVEL:.0%} false discoveries allowed. {table.attrs['note']}"
        )
        unbeaten = (table["p_greater"] <= 1 / (1 + table["n_draws"])) & (table["n_draws"] > 0)
        if n_unsure := (unbeaten & (table["q_greater"] > _LEVEL)).sum():
            text += (
                f" {counted(n_unsure, 'pair')} beat every draw and still did not pass: the draws "
                "are too few for so many pairs."
            )
        return text

    ranked = test.then(
        "against_chance", "sort_values", ["p_greater", "observed"], ascending=[True, False]
    )
    return Finding(words, ranked, run.found.then("chance", "clusters.plot.null_test", test))


def _chance_choices(run: Run) -> Choices:
    return {
        "draws": {"999": 999, "99": 99, "9,999": 9999},
        "period": {"default": None, "False (any shift)": False},
        "max_shift": None,
    }


def _rates(run: Run, options: Options) -> Finding:
    outcome = options["outcome"]
    table = run.found.then("rates", "clusters.rates", outcome, options["against"])

    def words() -> str:
        events, steps = table.value[["events", "steps"]].sum().astype(int)
        verb = {value: label for label, value in _OUTCOMES.items()}[outcome]
        return (
            f"Groups were seen to {verb} {counted(events, 'time')}, in {counted(steps, 'step')} at "
            "which that could have been seen. A step is one cluster's passage from a tick to the "
            "next, and the rate is the share of the steps."
        )

    return Finding(words, table, run.found.then("rates_plot", "clusters.plot.rates", table))


def _rate_choices(run: Run) -> Choices:
    hour = {"hour": "hour"} if has_datetimes(run.ds) else {}
    shared = {name: name for name in by_names(run.ds)}
    return {
        "outcome": _OUTCOMES,
        "against": {"size": "n_members", **hour, **shared, "nothing": None},
    }


def _fissions(run: Run, options: Options) -> Finding:
    table = run.found.then("fission_fusion", "clusters.fission_fusion")

    def words() -> str:
        rows: pd.DataFrame = table.value
        seen = rows.loc[~rows["censored"], "kind"].value_counts()
        return (
            f"Seen: {counted(seen['fission'], 'fission')} (one party became several), "
            f"{counted(seen['fusion'], 'fusion')} (several became one) and "
            f"{counted(seen['shuffle'], 'shuffle')} (both at once). A party is a cluster or a "
            f"lone trajectory. Not counted, since a lost signal could explain them: "
            f"{rows['censored'].sum():,} that are marked as censored."
        )

    return Finding(words, table)


def _lives(run: Run, options: Options) -> Finding:
    by = {"by": options["curves"]} if options["curves"] else {}
    table = run.found.then("survival", "clusters.survival", **by)
    words = (
        "The share of the clusters that last longer than each duration, among those whose birth "
        "was seen. A life that a lost signal or the data's end cut short counts while it was seen."
    )
    return Finding(lambda: words, table, run.found.then("curves", "clusters.plot.survival", **by))


def _life_choices(run: Run) -> Choices:
    return {"curves": {"one for all": None, "by birth": "birth"}}


def _methods(run: Run, options: Options) -> Finding:
    summary = run.found.then("summary", "clusters.summary", run.events)
    lines = *summary.lines, "methods = summary.methods"
    text = Named("methods", lines, lambda: summary.value.methods)
    words = "A paragraph for a paper, on how the positions, clusters and events were found."
    return Finding(lambda: words, text=text)


QUESTIONS = {
    "Who is with whom": Question(_company, _company_choices),
    "Against chance": Question(
        _chance,
        _chance_choices,
        "Is each pair together more than by chance? Each draw shifts every trajectory in time and "
        "finds the clusters again, so 999 draws take from some seconds to many minutes.",
    ),
    "How often groups divide": Question(_rates, _rate_choices),
    "Fissions and fusions": Question(_fissions),
    "How long groups last": Question(_lives, _life_choices),
    "Methods": Question(_methods),
}
