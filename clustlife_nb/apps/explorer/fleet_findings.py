"""The findings on places and lives: groups, queues, jams, and life stories."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from clustlife_nb.apps.explorer import spots
from clustlife_nb.apps.explorer.answers import Choices, Finding, Options
from clustlife_nb.apps.explorer.code import Named
from clustlife_nb.apps.explorer.run import Run
from clustlife_nb.apps.explorer.upload import field_value
from clustlife_nb.datamodel.arguments import duration_text
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.datamodel.settings import by_names, rules_of
from clustlife_nb.datamodel.time_axis import step_of
from clustlife_nb.places.jams import find_jams
from clustlife_nb.reporting.headlines import longest_life
from clustlife_nb.words import counted

_CENSORED = "A duration has a ≥ if its start or its end was not seen."
_PICTURES = {"map": "congestion_map", "over time": "congestion"}


def groups(run: Run, options: Options) -> Finding:
    order = ["max_members", "duration"][:: 1 if options["first"] == "largest" else -1]
    table = run.lives.then("groups", "sort_values", order, ascending=False)
    picture = run.found.then("groups_plot", "clusters.plot.alluvial", events=run.events)
    if options["picture"] == "map":
        picture = run.found.then("groups_map", "clusters.plot.congestion_map", table)
    return Finding(
        f"{longest_life(run.lives.value)} A merge or a split ends a cluster. {_CENSORED}",
        table,
        picture,
        lambda row: spots.of_cluster(run, int(row.index[0])),
        (*by_names(run.ds), "max_members", "duration", "start", *axes_of(run.ds)),
    )


def group_choices(run: Run) -> Choices:
    pictures = ["map", "over time"] if axes_of(run.ds) else ["over time"]
    return {"first": _named("largest", "longest"), "picture": _named(*pictures)}


def queues(run: Run, options: Options) -> Finding:
    table = run.found.then("episodes", "clusters.congestion", **_typed(options))
    words = (
        "A queue is a time in which clusters were large and slow. It goes on through their merges "
        "and splits. If one queue comes out in many pieces, raise eps or smooth."
    )
    return _episodes(
        run, table, options, "queue", words, "median_wait", partial(spots.of_queue, run, table)
    )


def queue_choices(run: Run) -> Choices:
    return {
        "min_members": str(2 * rules_of(run.ds).min_cluster),
        "max_speed": "1",
        "min_duration": duration_text(5 * step_of(run.ds)),
        "picture": _PICTURES,
    }


def jams(run: Run, options: Options) -> Finding:
    table = run.found.then("road_jams", "clusters.jams", **_typed(options))
    words = (
        "A jam is a stretch of road where the traffic going one way is far slower than it usually "
        "is there. Ranks and car parks are no jams, and eps and the clusters play no part."
    )
    keywords: dict[str, Any] = {"min_duration": None, **_typed(options)}
    jammed = Named("jammed", (), lambda: find_jams(run.ds, **keywords)[1])
    locate = partial(spots.of_jam, run, table, jammed)
    return replace(_episodes(run, table, options, "jam", words, "delay", locate), inferred=table)


def jam_choices(run: Run) -> Choices:
    fields = {"radius": "200", "min_members": "4", "min_duration": "", "slowdown": "3"}
    return {**fields, "picture": _PICTURES}


def _episodes(
    run: Run,
    episodes: Named,
    options: Options,
    noun: str,
    words: str,
    column: str,
    locate: Callable[[pd.DataFrame], spots.Spot],
) -> Finding:
    table = episodes.then(f"{noun}s", "sort_values", ["max_members", "duration"], ascending=False)
    return Finding(
        f"Found: {counted(len(table.value), noun)}. {words} {_CENSORED}",
        table,
        run.found.then(f"{noun}s_plot", f"clusters.plot.{options['picture']}", table),
        locate,
        ("max_members", "duration", "start", *axes_of(run.ds), column),
    )


def stories(run: Run, options: Options) -> Finding:
    by = {"by": options["split"]} if options["split"] else {}
    table = run.found.then("stories", "clusters.stories", **by)
    words = (
        "A story tells a cluster's life in short: its birth, how it grew, shrank and met other "
        "clusters, and its death. A life with a censored end has no whole story."
    )
    return Finding(
        words,
        table,
        None,
        lambda row: spots.of_cluster(run, int(row["example"].iloc[0]), "An example of this story."),
    )


def story_choices(run: Run) -> Choices:
    return {"split": {"nothing": None, **_named(*by_names(run.ds))}}


def _named(*names: str) -> dict[str, str]:
    return {name: name for name in names}


def _typed(options: Options) -> Mapping[str, Any]:
    """Give the keywords that were typed. Only min_duration may be left empty."""
    values = {name: field_value(name, text) for name, text in options.items() if name != "picture"}
    return {name: v for name, v in values.items() if v is not None or name != "min_duration"}
