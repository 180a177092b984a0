"""The settings that made a Dataset's clusters: one record, from which they can be made again."""

from __future__ import annotations

import ast
import json
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from importlib import import_module
from typing import Any

import numpy as np
import xarray as xr

from clustlife_nb.core.relations.identity import Rules
from clustlife_nb.datamodel.arguments import Duration
from clustlife_nb.datamodel.time_axis import step_attribute, step_of

Step = tuple[str, dict[str, Any]]  # A method of `ds.clusters`, and its keywords.

IDENTITY = ("min_shared", "count_strays", "max_dist_centroid")
NEIGHBOUR_RULES = ("by", "where", "min_contact", "max_relative_speed")
MOTION = ("error_radius", "cluster_radius", "min_stop")
WAS_MOVING = "was_moving"  # The stops that made the clusters, once `motion` has found others.


@dataclass(frozen=True)
class Settings:
    """The keywords of `detect`, then the windows of `smooth`, then the keywords of `motion`.

    Without `eps` or `estimator`, the clusters were found elsewhere and can only be tracked.
    """

    eps: float | None = None
    estimator: str | None = None  # As scikit-learn prints it.
    by: str | Sequence[str] | None = None  # An array is in the Dataset, so it too has a name.
    where: str | None = None
    min_contact: Duration = 1
    max_relative_speed: float | None = None
    min_cluster: int = 3
    min_samples: int | None = None  # None follows `min_cluster`.
    tile: float | None = None
    min_shared: float = 0.8
    count_strays: bool = False
    max_dist_centroid: float | None = None
    windows: tuple[int | Duration, ...] = ()
    error_radius: float | None = None
    cluster_radius: float | None = None  # None follows `error_radius`.
    min_stop: Duration | None = None

    @property
    def can_detect(self) -> bool:
        return self.eps is not None or self.estimator is not None

    def steps(self, since: Settings | None = None) -> list[Step]:
        """The calls that give these settings; with `since`, only those that differ from it.

        >>> Settings(eps=50, min_cluster=2, windows=(3,)).steps()
        [('detect', {'eps': 50, 'min_cluster': 2}), ('smooth', {'window': 3})]
        """
        steps: list[Step] = []
        motion = self._keywords(*MOTION)
        needs_stops = "moving" in (self.where, *np.atleast_1d(self.by or []))
        unused = () if needs_stops else MOTION  # By the clusters.
        if since is None or replace(self, **{n: getattr(since, n) for n in unused}) != since:
            if self.can_detect:
                names = (f.name for f in fields(self) if f.name not in ("windows", *MOTION))
                steps.append(("detect", self._keywords(*names)))
            else:
                identity = {name: getattr(self, name) for name in IDENTITY}
                steps.append(("track", {k: v for k, v in identity.items() if v is not None}))
            # Only a new `detect` undoes the smoothing that a Dataset has.
            done = 0 if self.can_detect or since is None else len(since.windows)
            steps += [("smooth", {"window": window}) for window in self.windows[done:]]
        if motion and (since is None or motion != since._keywords(*MOTION)):
            steps.insert(
                0 if needs_stops else len(steps), ("motion", {"error_radius": None} | motion)
            )
        return steps

    def _keywords(self, *names: str) -> dict[str, Any]:
        """Those of these settings that are not the defaults."""
        return {n: getattr(self, n) for n in names if getattr(self, n) != getattr(Settings, n)}


def settings_of(ds: xr.Dataset) -> Settings:
    """The settings that the Dataset carries in its attributes; the defaults where it has none."""
    attrs, own = ds.attrs, Settings()
    if "cluster" in ds:
        rules = rules_of(ds)
        min_samples = int(attrs.get("min_samples", rules.min_cluster))
        own = Settings(
            **{name: getattr(rules, name) for name in ("eps", "min_cluster", *IDENTITY)},
            estimator=attrs.get("estimator"),
            by=by_of(ds),
            where=attrs.get("where"),
            min_contact=int(attrs.get("min_contact", 1)),
            max_relative_speed=float(attrs.get("max_relative_speed", 0)) or None,
            min_samples=None if min_samples == rules.min_cluster else min_samples,
            windows=tuple(np.atleast_1d(attrs.get("smooth_window", [])).tolist()),
        )
    if "moving" in ds and "error_radius" in attrs:
        radius, cluster_radius = float(attrs["error_radius"]), float(attrs["cluster_radius"])
        ticks = int(attrs["min_stop_ticks"])
        own = replace(
            own,
            error_radius=radius,
            cluster_radius=None if cluster_radius == radius else cluster_radius,
            min_stop=step_attribute(ticks * step_of(ds)) if ticks > 1 else None,
        )
    return own


def by_of(ds: xr.Dataset) -> str | list[str] | None:
    """`by` as one would type it."""
    names: list[str] = json.loads(ds.attrs.get("by", "[]"))
    return names[0] if len(names) == 1 else names or None


def by_names(ds: xr.Dataset) -> list[str]:
    """The variables whose values a cluster's members share."""
    return [name for name in json.loads(ds.attrs.get("by", "[]")) if name in ds.variables]


def rebuilt_estimator(text: str) -> Any:
    """One of scikit-learn's own clusterers, from the way that it prints. No code is run.

    >>> rebuilt_estimator("KMeans(n_clusters=4)").n_clusters
    4
    """
    try:
        call = ast.parse(text, mode="eval").body
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name):
            keywords = {str(k.arg): ast.literal_eval(k.value) for k in call.keywords}
            for module in map(import_module, ("sklearn.cluster", "sklearn.mixture")):
                if hasattr(getattr(module, call.func.id, None), "fit_predict"):
                    return getattr(module, call.func.id)(**keywords)
    except (SyntaxError, ValueError, TypeError):
        pass
    raise ValueError(
        f"The clusters were found by {text}, which cannot be made again from that text. Use one "
        "of scikit-learn's own clusterers with plain values, or detect with eps=."
    )


def rules_of(ds: xr.Dataset) -> Rules:
    """The settings that the Dataset's clusters were tracked with."""
    default = Rules()
    limit, eps = ds.attrs.get("max_dist_centroid"), ds.attrs.get("eps")
    return Rules(
        int(ds.attrs.get("min_cluster", default.min_cluster)),
        float(ds.attrs.get("min_shared", default.min_shared)),
        bool(ds.attrs.get("count_strays", default.count_strays)),
        None if limit is None else float(limit),
        None if eps is None else float(eps),
    )
