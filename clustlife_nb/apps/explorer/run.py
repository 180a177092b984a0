"""Data, the settings that the user gives for it, and the clusters that follow."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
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
from clustlife_nb.reporting.quality import Quality, quality
from clustlife_nb.tracking.detect import track
from clustlife_nb.tracking.replay import replay
from clustlife_nb.viz.shapes.herds import Herds, find_herds


@dataclass(frozen=True, eq=False)
class Data:
    """A Dataset, the Python that made it, and the settings to start from."""

    ds: xr.Dataset
    title: str
    source: str
    first: Settings

    @classmethod
    def of(cls, ds: xr.Dataset, source: str, title: str = "") -> Data:
        """Start from what the Dataset was made with, or from a suggested `eps`."""
        if "cluster" in ds:
            try:
                tracked(ds)
            except ValueError:
                ds, source = track(ds), f"{source}\nds = ds.clusters.track()"
        return cls(ds, title or str(ds.attrs.get("title", "")), source, _first_settings(ds))

    @cached_property
    def quality(self) -> Quality | None:
        """What reading left out, for data that was read."""
        return quality(self.ds) if "read_quality" in self.ds.attrs else None

    @cached_property
    def attributes(self) -> list[str]:
        """The names that `by` can take."""
        own = [*np.atleast_1d(self.first.by or []).tolist(), *filter(None, [self.first.where])]
        return list(dict.fromkeys([*kept_names(self.ds), *own, "moving"]))

    @cached_property
    def conditions(self) -> list[str]:
        """The names that `where` can take."""
        return [n for n in self.attributes if n == "moving" or self.ds[n].dtype.kind in "biuf"]

    def values(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Give the value of each setting on the page: as it was given, or else as at first."""
        first = self.first
        return {
            "eps": first.eps,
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
        if needs_stops and not settings.error_radius:
            raise ValueError(
                "To tell who is moving, set the field error_radius above 0. Or take moving out "
                "of where and by, under Neighbour rules."
            )
        return settings


@dataclass(frozen=True, eq=False)
class Run:
    """The clusters of some data under some settings."""

    data: Data
    found: Named
    events: Named
    herds: Herds
    findings: dict[str, Any] = field(default_factory=dict)  # Those that have been opened.

    @classmethod
    def of(cls, data: Data, settings: Settings) -> Run:
        """Find the clusters and their events."""
        since = data.first if "cluster" in data.ds else settings_of(data.ds)
        ds = replay(data.ds, settings, since)
        lines = "import clustlife_nb as cl", "", data.source, *replay_code(settings, since)
        found = Named("found", lines, lambda: ds)
        return cls(data, found, found.then("events", "clusters.relate"), find_herds(ds))

    @property
    def ds(self) -> xr.Dataset:
        """The Dataset with the clusters."""
        ds: xr.Dataset = self.found.value
        return ds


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
    return replace(own, eps=eps, min_cluster=min_cluster)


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
    if name == "max_relative_speed":
        return {name: number(name, value)}
    return {name: typed(str(value)) if name == "min_contact" else value}
