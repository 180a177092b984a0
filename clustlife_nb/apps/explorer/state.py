"""All that the user has asked for, and what came of it, as one value that never changes.

Each thing that a user can do is a method that gives the next state at once. If it needs long work,
the state only notes that; `jobs` does the work, and hands the result to another method. No widget
holds anything that is not here, so fields, errors and results cannot disagree.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
import xarray as xr

from clustlife_nb import datasets
from clustlife_nb.apps.explorer.answers import Answer, Finding
from clustlife_nb.apps.explorer.code import Named, call
from clustlife_nb.apps.explorer.findings import CHANCE, METHODS, QUESTIONS, suited
from clustlife_nb.apps.explorer.run import Data, Run
from clustlife_nb.apps.explorer.spots import Spot
from clustlife_nb.apps.explorer.upload import File, Upload, fields_named, typed
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.datamodel.settings import NEIGHBOUR_RULES, Settings
from clustlife_nb.datamodel.time_axis import has_datetimes, tick_of
from clustlife_nb.reporting.summary import Summary
from clustlife_nb.viz.shapes.storyline_lines import MOST_LINES

GIVEN, UPLOAD = "Your data", "Upload a file…"
EVENTS, FINDINGS = "Events", "Findings"
ALLUVIAL, STORYLINE = "Alluvial", "Storyline"
EXPLANATION, LIFE, SUMMARY, SAVE, PYTHON, HELP = TABS = (
    "Explanation",
    "Life",
    "Summary",
    "Save",
    "Python",
    "Help",
)
RESULT, COLUMNS = "Result", "Columns"
RULES = *NEIGHBOUR_RULES, "outer_eps"  # The settings that are folded away at first.
ROWS = 6  # On a page of the table.
# The changes that need work before there are results, and that may be refused.
SCENE, NEW_FILES, FIELDS, SETTINGS = "scene", "new files", "fields", "settings"


@dataclass(frozen=True, eq=False)
class State:
    """One scene is on show: some data, its settings, and where the user is in it."""

    # What was asked for.
    data: Data  # The last that could be read.
    run: Run  # The last that worked.
    listed: Named  # Its events that pass the filters.
    upload: Upload | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)  # Those that the user has changed.
    errors: Mapping[str, str] = field(default_factory=dict)  # By cause, while it lasts.
    pending: frozenset[str] = frozenset()  # The changes that `run` does not follow yet.

    # The scenes.
    scene: str = ""
    choice: str = ""  # In the list. It is UPLOAD before any files have opened, too.
    left: Mapping[str, State] = field(default_factory=dict)  # The others, as they were left.
    waiting: Upload | None = None  # New files that are being read, or need a field filled in.
    ahead: Mapping[str, Any] = field(default_factory=dict)  # Settings given before they opened.

    # The view of events.
    tick: int = 0
    diagram: str = ALLUVIAL
    follow: str = ""  # As typed.
    followed: Hashable | None = None
    relations: Sequence[str] = ()
    clusters: str = ""  # As typed.
    with_censored: bool = True
    page: int = 0
    row: int | None = None  # The chosen event's place in `relate`.
    cluster: int | None = None
    tab: str = EXPLANATION
    summary: Summary | str | None = None  # Or why there is none.

    # The view of findings.
    view: str = EVENTS
    finding: str = METHODS
    beside: str = RESULT  # Or COLUMNS or PYTHON.
    options: Mapping[tuple[str, str], str] = field(default_factory=dict)  # By finding and name.
    answers: Mapping[str, Answer] = field(default_factory=dict)  # Each finding's last, of `run`.
    sheet: int = 0  # The page of the finding's table.
    picked: int | None = None  # The chosen row's place in it.
    spot: Spot | str | None = None  # Where that row is, or why that is not known.
    saving: tuple[Any, ...] = ()  # The files that were asked for and are not yet written.
    is_tested: bool = False  # The test against chance was asked for, under these very settings.

    # What is unfolded.
    shows_more: bool = False
    shows_rules: bool = False
    shows_relations: bool = False
    shows_cautions: bool = False
    shows_all_findings: bool = False

    @classmethod
    def of(cls, data: Data, scene: str, upload: Upload | None = None) -> State:
        """Open some data under its first settings."""
        run = Run.of(data, data.first)
        events, ds = run.events.value, run.ds
        is_herd = ds.sizes["trajectory"] <= MOST_LINES and ds.sizes["time"] > 2
        return cls(
            data,
            run,
            run.events,
            upload,
            scene=scene,
            choice=scene,
            finding=suited(run)[0],
            # Begin amid the events: the first tick is often all but empty.
            tick=tick_of(ds, events["time"].iloc[len(events) // 2]) if len(events) else 0,
            diagram=STORYLINE if is_herd else ALLUVIAL,
            shows_rules=any(getattr(data.first, n) != getattr(Settings, n) for n in RULES),
        )

    @classmethod
    def bundled(cls, scene: str) -> State:
        """Open one of the toolkit's own scenes."""
        source = f"ds = {call('cl.datasets.load', scene)}"
        return cls.of(Data.of(datasets.load(scene), source), scene)

    @property
    def event(self) -> pd.Series | None:
        """The chosen event."""
        return None if self.row is None else self.run.events.value.iloc[self.row]

    @property
    def last_page(self) -> int:
        """The table's last page, counted from 0."""
        return max(len(self.listed.value) - 1, 0) // ROWS

    @property
    def answer(self) -> Answer | None:
        """What came of the open finding under its present options, if anything has yet."""
        answer = self.answers.get(self.finding)
        return answer if answer and answer.options == self.options_of(self.finding) else None

    @property
    def on_show(self) -> Finding | None:
        """The open finding, once it is worked out."""
        return answer.finding if (answer := self.answer) else None

    @property
    def row_on_map(self) -> int | None:
        """The chosen row. A finding that has no picture of its own begins with its first."""
        if not (finding := self.on_show) or not finding.table or finding.table.value.empty:
            return None
        return 0 if self.picked is None and not finding.picture else self.picked

    @property
    def has_work(self) -> bool:
        """Whether the user has files, settings or a test here, which it would take time to redo."""
        is_own = self.upload or self.waiting or self.settings or self.is_tested
        return bool(is_own) or any(other.has_work for other in self.left.values())

    def labels_of(self, finding: str) -> dict[str, str]:
        """Give a finding's options as the page has them. One that is gone is the default."""
        labels = {}
        for name, choices in QUESTIONS[finding].choices(self.run).items():
            label = self.options.get((finding, name))
            if isinstance(choices, str):
                labels[name] = choices if label is None else label
            else:
                labels[name] = label if label and label in choices else next(iter(choices))
        return labels

    def options_of(self, finding: str) -> dict[str, Any]:
        """Give all that a finding depends on, besides the run."""
        if finding == METHODS:
            return {"tables": [*filter(None, map(self.inferred, QUESTIONS))]}
        choices = QUESTIONS[finding].choices(self.run)
        return {
            name: label if isinstance(some := choices[name], str) else some[label]
            for name, label in self.labels_of(finding).items()
        }

    def inferred(self, finding: str) -> Named | None:
        """Give the table that a finding last showed under these settings, if it has methods."""
        answer = self.answers.get(finding)
        return answer.finding.inferred if answer and answer.finding else None

    def is_due(self, finding: str) -> bool:
        """Say whether a finding must be worked out. The test goes on while others are open."""
        is_open = self.view == FINDINGS and finding == self.finding
        if not (self.is_tested if finding == CHANCE else is_open):
            return False
        answer = self.answers.get(finding)
        return answer is None or answer.options != self.options_of(finding)

    def differs(self, before: State | None, *names: str) -> bool:
        """Say whether any of these parts is other than it was."""
        return before is None or any(getattr(self, n) != getattr(before, n) for n in names)

    def set(self, name: str, value: Any) -> State:
        """Change a part on which nothing else depends."""
        return replace(self, **{name: value})

    def fold(self) -> State:
        """Close whatever lies over the page, as the key Escape does."""
        return replace(self, shows_relations=False, shows_cautions=False).pick(None)

    def choose_scene(self, scene: str) -> State:
        """Turn to other data, as it was left. Files that never opened are given up."""
        state = replace(self._with_no_newcomer(), choice=scene)
        if scene in self.left:
            return state._leaving_for(self.left[scene])
        return state if scene in (self.scene, UPLOAD) else state._asking(SCENE)

    def take_files(self, files: Sequence[File]) -> State:
        """Open new files with empty fields."""
        return replace(self._with_no_newcomer(), waiting=Upload.of(files))._asking(NEW_FILES)

    def set_field(self, name: str, value: object) -> State:
        """Read the files again with another keyword, and keep the settings and the place."""
        if self.waiting:
            return replace(self, waiting=self.waiting.with_field(name, value))._asking(NEW_FILES)
        if self.upload is None:
            raise ValueError("Choose the files first, and then fill in the fields that they need.")
        state = replace(self, upload=self.upload.with_field(name, value))
        return state._noting(NEW_FILES)._asking(FIELDS)

    def set_setting(self, name: str, value: object) -> State:
        """Find the clusters again. The setting also holds for data that is about to open."""
        state = replace(self, settings={**self.settings, name: value})._asking(SETTINGS)
        if self.waiting or SCENE in self.pending:
            return replace(state, ahead={**self.ahead, name: value})
        return state._noting(NEW_FILES)

    def opened(self, other: State) -> State:
        """Turn to the scene or the files that were being opened."""
        if ahead := other.data.possible(self.ahead):
            other = replace(other, settings=ahead)._asking(SETTINGS)
        return self._leaving_for(other)

    def reread(self, data: Data) -> State:
        """Take the files as they were read with other fields."""
        if axes_of(data.ds) == axes_of(self.data.ds) and "cluster" not in data.ds:
            data = replace(data, first=replace(self.data.first, by=data.first.by))
        state = replace(self, data=data, settings=data.possible(self.settings))
        return state._noting(FIELDS)._asking(SETTINGS)

    def rerun(self, run: Run) -> State:
        """Take new clusters. Their ids mean others, so none stays chosen."""
        tick, times = 0, run.ds.indexes["time"]
        if has_datetimes(run.ds) == has_datetimes(self.run.ds):
            tick = times.get_indexer(self.run.ds.indexes["time"][[self.tick]], method="nearest")[0]
        state = replace(self, run=run, tick=int(tick), cluster=None, clusters="", summary=None)
        state = replace(state, answers={}, is_tested=False, sheet=0).pick(None)
        return state._noting(SETTINGS)._noting("saving")._filtered()

    def refused(self, message: str, cause: str) -> State:
        """Note why a change did not work. New files are given up if no field could help."""
        is_hopeless = cause == NEW_FILES and not fields_named(message)
        state = self._with_no_newcomer() if is_hopeless or cause == SCENE else self
        return replace(state, choice=self.scene if cause == SCENE else self.choice)._noting(
            cause, message
        )

    def set_filter(self, name: str, value: object) -> State:
        """Change `follow`, `relations`, `clusters` or `with_censored`."""
        return self.set(name, value)._filtered()

    def turn(self, pages: int) -> State:
        """Turn the table's pages, as far as there are any."""
        return replace(self, page=min(max(self.page + pages, 0), self.last_page))

    def choose_event(self, row: int) -> State:
        """Go to a listed event, given its place in `relate`."""
        event = self.run.events.value.iloc[row]
        return replace(
            self,
            row=row,
            cluster=int(event["cluster"]),
            tick=tick_of(self.run.ds, event["time"]),
            page=self.listed.value.index.get_loc(row) // ROWS,
            tab=EXPLANATION if self.tab in (LIFE, SUMMARY, HELP) else self.tab,
            shows_relations=False,
        )

    def choose_cluster(self, cluster: int | None) -> State:
        """Pick out a cluster, or none."""
        return replace(self, cluster=cluster, row=None, tab=self.tab if cluster is None else LIFE)

    def go_to(self, tick: int) -> State:
        """Go to a tick, and to the page with the first event from then on."""
        earlier = int((self.listed.value["time"] < self.run.ds["time"].values[tick]).sum())
        return replace(self, tick=tick, page=min(earlier // ROWS, self.last_page))

    def open_finding(self, finding: str) -> State:
        """Turn to another finding."""
        return replace(self, finding=finding, sheet=0).pick(None)

    def set_option(self, name: str, label: str) -> State:
        """Change an option of the open finding."""
        options = {**self.options, (self.finding, name): label}
        is_tested = self.is_tested and self.finding != CHANCE
        return replace(self, options=options, is_tested=is_tested, sheet=0).pick(None)

    def start_finding(self) -> State:
        """Ask for the test, or for a finding that was stopped."""
        answers = {name: each for name, each in self.answers.items() if name != self.finding}
        return replace(self, answers=answers, is_tested=self.is_tested or self.finding == CHANCE)

    def answered(self, finding: str, answer: Answer) -> State:
        """Take a finding that was worked out, or the reason that it was not."""
        return replace(self, answers={**self.answers, finding: answer})

    def pick(self, row: int | None) -> State:
        """Choose a row of the open finding's table, or none."""
        return replace(self, picked=row, spot=None)

    def save(self, request: object) -> State:
        """Ask for a file."""
        return replace(self, saving=(*self.saving, request))._noting("saving")

    def saved(self, error: str = "") -> State:
        """Note that the first file was written, or why it was not."""
        return replace(self, saving=self.saving[1:])._noting("saving", error)

    def _asking(self, cause: str) -> State:
        """Note a change that needs work. The error of its last try goes at once."""
        return replace(self._noting(cause), pending=self.pending | {cause})

    def _noting(self, cause: str, error: Exception | str = "") -> State:
        """Note that a change is done with, and its error if it had one."""
        errors = {name: text for name, text in self.errors.items() if name != cause}
        errors |= {cause: str(error)} if error else {}
        return replace(self, errors=errors, pending=self.pending - {cause})

    def _with_no_newcomer(self) -> State:
        return replace(self, waiting=None, ahead={})._noting(SCENE)._noting(NEW_FILES)

    def _leaving_for(self, other: State) -> State:
        this = replace(self._with_no_newcomer(), choice=self.scene, left={}, saving=())
        left = {**self.left, self.scene: this}
        left.pop(other.scene, None)
        return replace(other, left=left, view=self.view)

    def _filtered(self) -> State:
        state, listed = self._noting("follow")._noting("clusters"), self.run.events
        if relations := list(self.relations):
            listed = listed.where(
                f"events['relation'].isin({relations})", lambda t: t["relation"].isin(relations)
            )
        try:
            if ids := _clusters_typed(self.clusters):
                listed = listed.where(
                    f"events['cluster'].isin({ids})", lambda t: t["cluster"].isin(ids)
                )
        except ValueError as error:
            state = state._noting("clusters", error)
        try:
            who = _id_typed(self.run.ds, self.follow) if self.follow.strip() else None
        except ValueError as error:
            state, who = state._noting("follow", error), None
        if who is not None:
            state = replace(state, follow=str(who))
            listed = listed.where(
                f"[{who!r} in ids for ids in events['members']]",
                lambda t: [who in ids for ids in t["members"]],
            )
        if not self.with_censored:
            listed = listed.where("~events['censored']", lambda t: ~t["censored"])
        return replace(state, listed=listed, followed=who, page=0, row=None)


def _clusters_typed(text: str) -> list[int]:
    if not re.fullmatch(r"[\d\s,;]*", text):
        raise ValueError(f"The field Clusters takes ids, such as 10, 11, but holds {text!r}.")
    return [*map(int, re.findall(r"\d+", text))]


def _id_typed(ds: xr.Dataset, text: str) -> Hashable:
    """Find the id that was meant, also if it was typed in other case or without its zeros."""
    ids: list[Hashable] = ds.indexes["trajectory"].tolist()
    for plain in str.strip, lambda text: typed(text.casefold()):
        if len(found := [id for id in ids if plain(str(id)) == plain(text)]) == 1:
            return found[0]
    raise ValueError(
        f"There is no trajectory {text!r}. Pick one from the list, such as {ids[0]}, or clear "
        "the field."
    )
