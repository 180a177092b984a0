"""The findings on individuals: who is with whom, whether by chance, and how groups divide."""

import pandas as pd

from clustlife_nb.apps.explorer import spots
from clustlife_nb.apps.explorer.answers import Choices, Finding, Options
from clustlife_nb.apps.explorer.run import Run
from clustlife_nb.apps.explorer.upload import field_value
from clustlife_nb.datamodel.schema import kept_names
from clustlife_nb.reporting.headlines import divisions
from clustlife_nb.words import counted

_LEVEL = 0.05
_ALONE = "The test counts fewer ticks if others linked them, since it takes each pair alone."
TEST_REQUEST = (
    "Is each pair together more than by chance? Each draw shifts every trajectory in time, so 999 "
    "draws take from some seconds to many minutes. You can use the rest of the page meanwhile, "
    "but a change of the settings stops the test."
)


def company(run: Run, options: Options) -> Finding:
    pairs = run.found.then("association", "clusters.association")
    kind, n = options["picture"], run.ds.sizes["trajectory"]
    look = {"by": options["colour"]} if options["colour"] and kind == "network" else {}
    words = (
        f"{len(pairs.value):,} of {counted(n * (n - 1) // 2, 'pair')} were ever in one cluster. A "
        "pair's share is the ticks that it spent together, over those at which both had a "
        "position. Whether that is more than chance is the next finding."
    )
    return Finding(
        words,
        pairs.then("pairs", "sort_values", ["together", "share"], ascending=False),
        run.found.then(
            "network" if kind == "network" else "matrix", f"clusters.plot.{kind}", **look
        ),
        lambda row: spots.of_pair(run, [*row["a"], *row["b"]]),
    )


def company_choices(run: Run) -> Choices:
    constant = [name for name in kept_names(run.ds) if run.ds[name].dims == ("trajectory",)]
    return {
        "picture": {"network": "network", "matrix": "association"},
        "colour": {"nothing": None} | {name: name for name in constant},
    }


def chance(run: Run, options: Options) -> Finding:
    shifts = {} if options["period"] is None else {"period": options["period"]}
    if (longest := field_value("max_shift", options["max_shift"])) is not None:
        shifts["max_shift"] = longest
    test = run.found.then("test", "clusters.null_test", "share", options["draws"], **shifts)
    table = test.value
    above, below = ((table[name] <= _LEVEL).sum() for name in ("q_greater", "q_less"))
    words = (
        f"Of {counted(table['p_greater'].count(), 'pair')} that could be tested, {above:,} were "
        "together more than by chance and "
        f"{below:,} less, with {_LEVEL:.0%} false discoveries allowed. {table.attrs['note']}"
    )
    order = ["p_greater", "observed"]
    return Finding(
        words,
        test.then("against_chance", "sort_values", order, ascending=[True, False]),
        run.found.then("chance", "clusters.plot.null_test", test),
        lambda row: spots.of_pair(run, row.index.tolist()[0], _ALONE),
        first=("observed", "matched", "null_mean", "q_greater"),
        inferred=test,
    )


def chance_choices(run: Run) -> Choices:
    return {
        "draws": {"999": 999, "99": 99, "9,999": 9999},
        "period": {"default": None, "False (any shift)": False},
        "max_shift": "",
    }


def fissions(run: Run, options: Options) -> Finding:
    table = run.found.then("fission_fusion", "clusters.fission_fusion")
    rows: pd.DataFrame = table.value
    seen = rows.loc[~rows["censored"], "kind"].value_counts()
    words = (
        f"{divisions(run.ds)} Here is a row for each change of the parties, where a party is a "
        f"group or a lone trajectory: {counted(seen['fission'], 'fission')} (one became several), "
        f"{counted(seen['fusion'], 'fusion')} (several became one), "
        f"{counted(seen['shuffle'], 'shuffle')} (both at once), and {rows['censored'].sum():,} "
        "that are censored. The first sentence counts groups, not rows: a shuffle can divide "
        "several, and when two loners meet, no group fuses."
    )
    first = "time", "kind", "before", "after", "moved", "separation", "censored"
    return Finding(words, table, None, lambda row: spots.of_fission(run, table, row), first)
