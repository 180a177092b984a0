"""Data, the settings that the user gives for it, and the clusters that follow."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.apps.explorer.code import Named, replay_code
from clustlife_nb.apps.explorer.upload import number, typed
from clustlife_nb.datamodel.blocks import between, frames_of
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.datamodel.schema import axes_of, kept_names
from clustlife_nb.datamodel.settings import MOTION, Settings, settings_of
from clustlife_nb.inference.tuning import suggest_eps
from clustlife_nb.reporting.gaps import parked_radius, silent_at_rest
from clustlife_nb.reporting.quality import Quality, quality
from clustlife_nb.reporting.suspects import suspects_of_dataset
from clustlife_nb.tracking.detect import track
from clustlife_nb.tracking.replay import replay
from clustlife_nb.viz.shapes.herds import Herds, find_herds

STOPPED = "stopped"


@dataclass(frozen=True, eq=False)
class Data:
    """A Dataset, the Python that made it, and the settings to start from."""

    ds: xr.Dataset
    title: str
    source: str
    first: Settings
    quality: Quality | None  # What reading left out, for data that was read.
    cautions: Mapping[str, str]  # What may make every result wrong, by its label.
    parked: float | None  # A value to try, if tags fall silent at rest.

    @classmethod
    def of(cls, ds: xr.Dataset, source: str, title: str = "") -> Data:
        """Start from what the Dataset was made with, or from a suggested `eps`."""
        if "cluster" in ds:
            try:
                tracked(ds)
            except ValueError:
                ds, source = track(ds), f"{source}\nds = ds.clusters.track()"
        read = quality(ds) if "read_quality" in ds.attrs else None
        cautions = dict(suspects_of_dataset(ds).lines())
        if silent := silent_at_rest(ds):
            cautions["Silent at rest"] = silent[0]
        title = title or str(ds.attrs.get("title", ""))
        return cls(ds, title, source, _first_settings(ds), read, cautions, parked_radius(ds))

    @cached_property
    def attributes(self) -> list[str]:
        """The names that `by` can take."""
        own = [*np.atleast_1d(self.first.by or []).tolist(), *filter(None, [self.first.where])]
        return list(dict.fromkeys([*kept_names(self.ds), *own, "moving"]))

    @cached_property
    def conditions(self) -> list[str]:
        """The names that `where` can take."""
        names = [n for n in self.attributes if n == "moving" or self.ds[n].dtype.kind in "biuf"]
        return names if STOPPED in self.ds else [*names, STOPPED]

    def possible(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Give the settings without the rules that name a column which this data lacks."""
        given = dict(given)
        if "by" in given:
            given["by"] = [name for name in given["by"] if name in self.attributes]
        if given.get("where") not in ("", *self.conditions):
            given.pop("where", None)
        return given

    def values(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Give the value of each setting on the page: as it was given, or else as at first."""
        first = self.first
        return {
            "eps": first.eps,
            "outer_eps": first.outer_eps or "",
            "min_cluster": first.min_cluster,
            "min_shared": first.min_shared,
            "count_strays": first.count_strays,
            "smooth": max((each for each in first.windows if isinstance(each, int)), default=0),
            "error_radius": first.error_radius or 0,
            "by": np.atleast_1d(first.by or []).tolist(),
            "where": first.where or "",
            "min_contact": first.min_contact,
            "max_relative_speed": first.max_relative_speed or "",
            **given,
        }

    def settings(self, given: Mapping[str, Any]) -> Settings:
        """Give the first settings, but for those that were given on the page."""
        changes: dict[str, Any] = {}
        for name, value in given.items():
            changes |= _changes(name, value)
        settings = replace(self.first, **changes)
        needs_stops = "moving" in (settings.where, *np.atleast_1d(settings.by or []))
        if (needs_stops or self.lacks_stopped(settings)) and not settings.error_radius:
            raise ValueError(
                "To tell who is moving, set the field error_radius above 0. Or take moving and "
                "stopped out of where and by, under Neighbour rules."
            )
        return settings

    def lacks_stopped(self, settings: Settings) -> bool:
        """Say whether `where` names the variable `stopped`, and that must first be made."""
        return settings.where == STOPPED and STOPPED not in self.ds


@dataclass(frozen=True, eq=False)
class Run:
    """The clusters of some data under some settings."""

    data: Data
    found: Named
    events: Named
    herds: Herds

    @classmethod
    def of(cls, data: Data, settings: Settings) -> Run:
        """Find the clusters and their events."""
        since = data.first if "cluster" in data.ds else settings_of(data.ds)
        start = Named("ds", ("import clustlife_nb as cl", "", data.source), lambda: data.ds)
        if data.lacks_stopped(settings):
            motion = {name: value for name in MOTION if (value := getattr(settings, name))}
            start, since = _with_stopped(start, motion), replace(since, **motion)
        ds = replay(start.value, settings, since)
        found = Named(
            "found", (*start.lines, *replay_code(settings, since, start.name)), lambda: ds
        )
        return cls(data, found, found.then("events", "clusters.relate").made(), find_herds(ds))

    @property
    def lives(self) -> Named:
        """The table of lifetimes, which is worked out when its value is wanted."""
        return self.found.then("lives", "clusters.lifetimes")

    @property
    def summary(self) -> Named:
        """The summary, which is worked out when its value is wanted."""
        return self.found.then("summary", "clusters.summary", self.events)

    @property
    def ds(self) -> xr.Dataset:
        """The Dataset with the clusters."""
        ds: xr.Dataset = self.found.value
        return ds


def _with_stopped(ds: Named, motion: Mapping[str, Any]) -> Named:
    marked = ds.then("marked", "clusters.motion", **motion)
    lines = *marked.lines, f"marked = marked.assign({STOPPED}=marked['moving'] == 0)"
    stopped = marked.value["moving"] == 0
    return Named("marked", lines, lambda: marked.value.assign({STOPPED: stopped}))


def clusters_at(ds: xr.Dataset, tick: int) -> pd.Series:
    """Give the cluster of each trajectory that has a position at a tick."""
    frames = frames_of(between(ds, tick, tick + 1))
    return pd.Series(frames.cluster, ds.indexes["trajectory"].take(frames.trajectory))


def _first_settings(ds: xr.Dataset) -> Settings:
    own = replace(settings_of(ds), estimator=None)  # It has no slider, so its clusters stay.
    if "cluster" in ds:
        return own if axes_of(ds) else replace(own, eps=None)
    min_cluster = int(ds.attrs.get("suggested_min_cluster", own.min_cluster))
    min_cluster = min(min_cluster, max(ds.sizes["trajectory"], 2))
    eps = float(ds.attrs.get("suggested_eps") or suggest_eps(ds, min_cluster))
    by = "schedule" if "schedule" in kept_names(ds) else own.by  # As `resample` advises.
    return replace(own, eps=eps, min_cluster=min_cluster, by=by)


def _changes(name: str, value: Any) -> dict[str, Any]:
    """Turn a setting as it is on the page into the fields of `Settings`."""
    if isinstance(value, float):  # A slider's 0.8000000000000002 is more than 32 of 40.
        value = float(f"{value:.12g}")
    if name == "smooth":
        return {"windows": (value,) if value else ()}
    if name == "eps":
        return {name: number(name, value)}
    if name == "error_radius":
        return {name: radius} if (radius := number(name, value or 0)) else dict.fromkeys(MOTION)
    if value in ("", []):
        return {name: getattr(Settings, name)}
    if name in ("max_relative_speed", "outer_eps"):
        return {name: number(name, value)}
    return {name: typed(str(value)) if name == "min_contact" else value}
