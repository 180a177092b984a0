"""The list of findings, and which of them suit some data."""

import pandas as pd

from clustlife_nb.apps.explorer import fleet_findings as fleet
from clustlife_nb.apps.explorer import herd_findings as herd
from clustlife_nb.apps.explorer import rate_findings as rate
from clustlife_nb.apps.explorer.answers import Finding, Options, Question
from clustlife_nb.apps.explorer.code import Named, lines_of
from clustlife_nb.apps.explorer.run import Run
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.datamodel.settings import settings_of
from clustlife_nb.datamodel.time_axis import has_datetimes, step_of
from clustlife_nb.viz.report_findings import is_herd_sized

CHANCE, METHODS = "Against chance", "Methods"
_LONGEST_ROAD_STEP = pd.Timedelta("10min")  # Over longer steps, a speed says little of one road.


def _is_herd(run: Run) -> bool:
    return is_herd_sized(run.ds)


def _can_be_tested(run: Run) -> bool:
    return _is_herd(run) and settings_of(run.ds).can_detect and bool(axes_of(run.ds))


def _is_fleet(run: Run) -> bool:
    return not _is_herd(run) and bool(axes_of(run.ds))


def _is_traffic(run: Run) -> bool:
    return _is_fleet(run) and (not has_datetimes(run.ds) or step_of(run.ds) <= _LONGEST_ROAD_STEP)


def _methods(run: Run, options: Options) -> Finding:
    summary, tables = run.summary, options["tables"]
    parts = ["summary.methods", *(f"{table.name}.attrs['methods']" for table in tables)]
    lines = *lines_of([summary, *tables]), f"methods = ' '.join([{', '.join(parts)}])"
    text = " ".join([summary.value.methods, *(table.value.attrs["methods"] for table in tables)])
    words = (
        "A paragraph for a paper, on how the positions, clusters and events were found. It also "
        "covers the test, the intervals and the jams that you have seen under these settings."
    )
    return Finding(words, text=Named("methods", lines, lambda: text))


QUESTIONS = {
    "Who is with whom": Question(herd.company, herd.company_choices, _is_herd),
    CHANCE: Question(herd.chance, herd.chance_choices, _can_be_tested),
    "Groups": Question(fleet.groups, fleet.group_choices),
    "Time in groups": Question(rate.time_in_groups, rate.time_choices),
    "How often groups divide": Question(rate.changes, rate.change_choices, _is_herd),
    "Fissions and fusions": Question(herd.fissions, suits=_is_herd),
    "Queues": Question(fleet.queues, fleet.queue_choices, _is_fleet),
    "Jams": Question(fleet.jams, fleet.jam_choices, _is_traffic),
    "Life stories": Question(fleet.stories, fleet.story_choices, _is_fleet),
    "How long groups last": Question(rate.lives, rate.life_choices),
    METHODS: Question(_methods),
}


def suited(run: Run) -> list[str]:
    """Name the findings to offer first. The others are a click away."""
    return [name for name, question in QUESTIONS.items() if question.suits(run)]
