"""All that the user has asked for, and what came of it, as one value that never changes.

Each thing that a user can do is a method that gives the next state. No widget holds anything that
is not here, so fields, errors and results cannot disagree.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
import xarray as xr

from clustlife_nb import datasets
from clustlife_nb.apps.explorer.code import Named, call
from clustlife_nb.apps.explorer.findings import QUESTIONS
from clustlife_nb.apps.explorer.run import Data, Run
from clustlife_nb.apps.explorer.upload import File, Upload, fields_named, typed
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.datamodel.settings import NEIGHBOUR_RULES, Settings
from clustlife_nb.datamodel.time_axis import has_datetimes, tick_of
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
RESULT = "Result"
ROWS = 6  # On a page of the table.
REFUSALS = ValueError, OSError, ModuleNotFoundError  # Errors whose text is meant for users.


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

    # The scenes.
    scene: str = ""
    choice: str = ""  # In the list. It is UPLOAD before any files have opened, too.
    left: Mapping[str, State] = field(default_factory=dict)  # The others, as they were left.
    waiting: Upload | None = None  # New files that need a field filled in.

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

    # The view of findings.
    view: str = EVENTS
    finding: str = next(iter(QUESTIONS))
    beside: str = RESULT  # Or PYTHON.
    options: Mapping[str, Any] = field(default_factory=dict)
    is_tested: bool = False  # The test against chance was asked for, under these very settings.

    # What is unfolded.
    shows_more: bool = False
    shows_rules: bool = False
    shows_relations: bool = False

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
            # Begin amid the events: the first tick is often all but empty.
            tick=tick_of(ds, events["time"].iloc[len(events) // 2]) if len(events) else 0,
            diagram=STORYLINE if is_herd else ALLUVIAL,
            shows_rules=any(
                getattr(data.first, n) != getattr(Settings, n) for n in NEIGHBOUR_RULES
            ),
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

    def differs(self, before: State | None, *names: str) -> bool:
        """Say whether any of these parts is other than it was."""
        return before is None or any(getattr(self, n) != getattr(before, n) for n in names)

    def set(self, name: str, value: Any) -> State:
        """Change a part on which nothing else depends."""
        return replace(self, **{name: value})

    def choose_scene(self, scene: str) -> State:
        """Turn to other data, as it was left. Files that never opened are given up."""
        state = replace(self, choice=scene, waiting=None)._noting("new files")
        if scene in self.left:
            return state._leaving_for(self.left[scene])
        return state if scene in (self.scene, UPLOAD) else state._leaving_for(self.bundled(scene))

    def take_files(self, files: Sequence[File]) -> State:
        """Open new files with empty fields. If no field could help, nothing changes."""
        state = self._trying(Upload.of(files))
        if state.waiting and not fields_named(state.errors["new files"]):
            raise ValueError(state.errors["new files"])
        return state

    def set_field(self, name: str, value: object) -> State:
        """Read the files again with another keyword, and keep the settings and the place."""
        if self.waiting:
            return self._trying(self.waiting.with_field(name, value))
        if self.upload is None:
            raise ValueError("Choose the files first, and then fill in the fields that they need.")
        upload = self.upload.with_field(name, value)
        try:
            data = Data.of(*upload.read(), upload.name)
        except REFUSALS as error:
            return replace(self, upload=upload)._noting("fields", error)
        if axes_of(data.ds) == axes_of(self.data.ds) and "cluster" not in data.ds:
            data = replace(data, first=self.data.first)
        # A rule cannot outlast the column that it names.
        settings = dict(self.settings)
        if "by" in settings:
            settings["by"] = [name for name in settings["by"] if name in data.attributes]
        if settings.get("where") not in data.conditions:
            settings.pop("where", None)
        return replace(self, upload=upload, data=data, settings=settings)._noting("fields")._rerun()

    def set_setting(self, name: str, value: object) -> State:
        """Find the clusters again."""
        return replace(self, settings={**self.settings, name: value})._rerun()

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

    def set_option(self, name: str, value: object) -> State:
        """Change an option of a finding."""
        is_tested = self.is_tested and name not in ("draws", "period", "max_shift")
        return replace(self, options={**self.options, name: value}, is_tested=is_tested)

    def _noting(self, cause: str, error: Exception | None = None) -> State:
        errors = {name: text for name, text in self.errors.items() if name != cause}
        return replace(self, errors=errors | ({cause: str(error)} if error else {}))

    def _leaving_for(self, other: State) -> State:
        this = replace(self, choice=self.scene, left={}, waiting=None)._noting("new files")
        left = {**self.left, self.scene: this}
        left.pop(other.scene, None)
        return replace(other, left=left, view=self.view, finding=self.finding)

    def _trying(self, upload: Upload) -> State:
        try:
            opened = self.of(Data.of(*upload.read(), upload.name), UPLOAD, upload)
        except REFUSALS as error:
            return replace(self, waiting=upload)._noting("new files", error)
        return self._leaving_for(opened)

    def _rerun(self) -> State:
        """The ids of the new clusters mean others, so none stays chosen."""
        try:
            run = Run.of(self.data, self.data.settings(self.settings))
        except REFUSALS as error:
            return self._noting("settings", error)
        tick, times = 0, run.ds.indexes["time"]
        if has_datetimes(run.ds) == has_datetimes(self.run.ds):
            tick = times.get_indexer(self.run.ds.indexes["time"][[self.tick]], method="nearest")[0]
        state = replace(self, run=run, tick=int(tick), cluster=None, clusters="", is_tested=False)
        return state._noting("settings")._filtered()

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
