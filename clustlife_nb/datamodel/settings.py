"""The settings that made a Dataset's clusters: one record, from which they can be made again.

They are kept in the Dataset's attributes, in types that netCDF can hold, with what smoothing found.
No other file reads or writes those attributes.
"""

from __future__ import annotations

import ast
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from importlib import import_module
from typing import Any

import numpy as np
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.core.motion import StopRule
from clustlife_nb.core.neighbours.rules import GroupRule, SameValue, Where
from clustlife_nb.core.relations.identity import Rules
from clustlife_nb.core.smoothing.distant import DISTANT
from clustlife_nb.datamodel.arguments import Duration, checked_rules, positive, whole_number
from clustlife_nb.datamodel.time_axis import step_attribute, step_of, whole_ticks

Call = tuple[str, dict[str, Any]]  # A method of `ds.clusters`, and its keywords.

IDENTITY = ("min_shared", "count_strays", "max_dist_centroid")
NEIGHBOUR_RULES = ("by", "where", "min_contact", "max_relative_speed")
MOTION = ("error_radius", "cluster_radius", "min_stop")
LENGTHS = ("eps", "outer_eps", "max_dist_centroid", "error_radius", "cluster_radius")
WAS_MOVING = "was_moving"  # The stops that made the clusters, once `motion` has found others.

# These fields are attributes of the same name. The first are always written.
_ALWAYS = ("min_cluster", "min_shared", "count_strays")
_ATTRIBUTES = (
    "eps",
    "outer_eps",
    "estimator",
    *NEIGHBOUR_RULES,
    "min_cluster",
    "min_samples",
    *IDENTITY,
)
_STOPS = ("error_radius", "cluster_radius", "min_stop_ticks")
_SMOOTHING = ("smooth_reach", "smooth_report", "smooth_unconfirmed")


@dataclass(frozen=True)
class Settings:
    """The keywords of `detect`, then the windows of `smooth`, then the keywords of `motion`.

    Without `eps` or `estimator`, the clusters were found elsewhere and can only be tracked.
    """

    eps: float | None = None
    outer_eps: float | None = None  # None is one radius.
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

    @property
    def rules(self) -> Rules:
        """Those that identity depends on, checked."""
        rules = checked_rules(
            self.min_cluster, self.min_shared, self.count_strays, self.max_dist_centroid, self.eps
        )
        if self.outer_eps is None or rules.eps is None:
            return rules
        if (outer_eps := positive("outer_eps", self.outer_eps)) < rules.eps:
            raise ValueError(
                f"outer_eps must be at least eps, which is {rules.eps:g}, but is {outer_eps:g}. "
                f"Try twice eps: outer_eps={2 * rules.eps:g}."
            )
        return replace(rules, outer_eps=outer_eps if outer_eps > rules.eps else None)

    @property
    def by_names(self) -> list[str]:
        return [self.by] if isinstance(self.by, str) else list(self.by or [])

    @property
    def variables(self) -> list[str]:
        """The variables that the rules for neighbours read."""
        return [*self.by_names, *([self.where] if self.where else [])]

    @property
    def distant(self) -> float | None:
        """How far from its fellows a smoothed member can be, and still count for their place."""
        link = self.rules.longest_link
        return None if link is None else DISTANT * link

    def checked(self, ds: xr.Dataset) -> Settings:
        """The settings of `detect` as plain numbers and whole ticks, or an error for a bad one."""
        rules, speed = self.rules, self.max_relative_speed
        needed = rules.min_cluster if self.min_samples is None else self.min_samples
        return replace(
            self,
            **asdict(rules),
            min_samples=whole_number("min_samples", needed, 1),
            min_contact=whole_ticks(ds, "min_contact", self.min_contact),
            max_relative_speed=None if speed is None else positive("max_relative_speed", speed),
            tile=None if self.tile is None else positive("tile", self.tile),
        )

    def calls(self, since: Settings | None = None) -> list[Call]:
        """The calls that give these settings; with `since`, only those that differ from it.

        >>> Settings(eps=50, min_cluster=2, windows=(3,)).calls()
        [('detect', {'eps': 50, 'min_cluster': 2}), ('smooth', {'window': 3})]
        """
        calls: list[Call] = []
        motion = self.changed(*MOTION)
        needs_stops = "moving" in self.variables
        unused = () if needs_stops else MOTION  # By the clusters.
        if since is None or replace(self, **{n: getattr(since, n) for n in unused}) != since:
            if self.can_detect:
                names = (f.name for f in fields(self) if f.name not in ("windows", *MOTION))
                calls.append(("detect", self.changed(*names)))
            else:
                identity = {name: getattr(self, name) for name in IDENTITY}
                calls.append(("track", {k: v for k, v in identity.items() if v is not None}))
            # Only a new `detect` undoes the smoothing that a Dataset has.
            done = 0 if self.can_detect or since is None else len(since.windows)
            calls += [("smooth", {"window": window}) for window in self.windows[done:]]
        if motion and (since is None or motion != since.changed(*MOTION)):
            calls.insert(
                0 if needs_stops else len(calls), ("motion", {"error_radius": None} | motion)
            )
        return calls

    def changed(self, *names: str) -> dict[str, Any]:
        """Those of these settings, or of all, that are not the defaults."""
        names = names or tuple(each.name for each in fields(self))
        return {n: getattr(self, n) for n in names if getattr(self, n) != getattr(Settings, n)}


def settings_of(ds: xr.Dataset) -> Settings:
    """The settings that the Dataset carries in its attributes; the defaults where it has none."""
    own = recorded_settings(ds) if "cluster" in ds else Settings()
    if "moving" in ds and (stops := stop_rule_of(ds)):
        radius, cluster_radius, ticks = stops
        own = replace(
            own,
            error_radius=radius,
            cluster_radius=None if cluster_radius == radius else cluster_radius,
            min_stop=step_attribute(ticks * step_of(ds)) if ticks > 1 else None,
        )
    return own


def recorded_settings(ds: xr.Dataset) -> Settings:
    """The settings of the last `detect` and `smooth`, even if their clusters were dropped."""
    if "min_cluster" not in ds.attrs:  # Then an attribute such as "by" is the user's own.
        return Settings()
    found = {name: np.asarray(ds.attrs[name]).item() for name in _ATTRIBUTES if name in ds.attrs}
    by = json.loads(found.get("by", "[]"))
    found["by"] = by[0] if len(by) == 1 else by or None  # As one would type it.
    found["count_strays"] = bool(found.get("count_strays"))
    if found.get("min_samples") == found.get("min_cluster"):
        found["min_samples"] = None
    return Settings(**found, windows=tuple(np.ravel(ds.attrs.get("smooth_window", [])).tolist()))


def with_settings(ds: xr.Dataset, settings: Settings) -> xr.Dataset:
    """Record the checked settings of `detect` and `smooth`, in place of any earlier ones."""
    record = settings.changed(*_ATTRIBUTES) | {name: getattr(settings, name) for name in _ALWAYS}
    record["count_strays"] = int(settings.count_strays)  # netCDF has no booleans.
    record["by"] = json.dumps(settings.by_names) if settings.by else None
    record["min_samples"] = settings.eps and (settings.min_samples or settings.min_cluster)
    windows = list(settings.windows)
    record["smooth_window"] = windows[0] if len(windows) == 1 else windows or None
    return _with(ds, record, instead_of=_ATTRIBUTES)


def listed_settings(ds: xr.Dataset) -> dict[str, Any]:
    """The recorded keywords of `detect` and the radii of `motion`, in the order to report them."""
    listed = {name: ds.attrs[name] for name in (*_ATTRIBUTES, *_STOPS[:2]) if name in ds.attrs}
    if "by" in listed:
        listed["by"] = " and ".join(by_names(ds))
    if "count_strays" in listed:
        listed["count_strays"] = bool(listed["count_strays"])
    return listed


def has_settings(ds: xr.Dataset) -> bool:
    """Whether the attributes are still there. Many of xarray's operations drop them."""
    return {"min_cluster", "min_shared", "tracked_trajectories"} <= ds.attrs.keys()


def rules_of(ds: xr.Dataset) -> Rules:
    """The settings that the Dataset's clusters were tracked with."""
    return recorded_settings(ds).rules


def group_rules_of(settings: Settings) -> list[GroupRule]:
    """The rules that sort trajectories into groups, and may leave some out."""
    same_values: list[GroupRule] = [SameValue([name]) for name in settings.by_names]
    return [*same_values, *([Where([settings.where])] if settings.where else [])]


def by_names(ds: xr.Dataset) -> list[str]:
    """The variables whose values are the same for all of a cluster's members."""
    return [name for name in recorded_settings(ds).by_names if name in ds.variables]


def n_tracked(ds: xr.Dataset) -> int:
    """The number of trajectories for which the ids were decided."""
    return int(ds.attrs["tracked_trajectories"])


def with_n_tracked(ds: xr.Dataset) -> xr.Dataset:
    return _with(ds, {"tracked_trajectories": ds.sizes["trajectory"]})


def stop_rule_of(data: xr.Dataset | xr.DataArray) -> StopRule | None:
    """The settings of `motion`: a Dataset's, or those that its `was_moving` was found with."""
    if "error_radius" not in data.attrs:
        return None
    radius = float(data.attrs["error_radius"])
    cluster_radius = float(data.attrs.get("cluster_radius", radius))
    return StopRule(radius, cluster_radius, int(data.attrs["min_stop_ticks"]))


def with_stop_rule(ds: xr.Dataset, rule: StopRule | None) -> xr.Dataset:
    return _with(ds, dict(zip(_STOPS, rule, strict=True)) if rule else {}, instead_of=_STOPS)


def with_earlier_stops(ds: xr.Dataset) -> xr.Dataset:
    """If the stops decided who is a neighbour, keep them under another name, as the rule's own."""
    own = settings_of(ds)
    if "moving" not in ds or "moving" not in own.variables:
        return ds
    made_with = {name: ds.attrs[name] for name in ("error_radius", "min_stop_ticks")}
    ds = ds.assign({WAS_MOVING: ds["moving"].assign_attrs(made_with).variable})
    by = [WAS_MOVING if name == "moving" else name for name in own.by_names]
    where = WAS_MOVING if own.where == "moving" else own.where
    return with_settings(ds, replace(own, by=by, where=where))


def distant_of(ds: xr.Dataset) -> float | None:
    """`Settings.distant` if the Dataset is smoothed; without `eps`, as smoothing learned it."""
    if "smooth_window" not in ds.attrs:
        return None
    distant = recorded_settings(ds).distant or ds.attrs.get("smooth_reach")
    return None if distant is None else float(distant)


def smoothing_reports(ds: xr.Dataset) -> list[dict[str, Any]]:
    """What each call of `smooth` removed, in order."""
    if "smooth_report" not in ds.attrs:
        return []
    window = recorded_settings(ds).windows[-1]  # The oldest files do not have it in the report.
    last = {"window": window} | json.loads(ds.attrs["smooth_report"])
    return [*last.pop("earlier", []), last]


def with_smoothing(
    ds: xr.Dataset, distant: float | None, reports: Sequence[dict[str, Any]]
) -> xr.Dataset:
    """Record what `distant_of` and `smoothing_reports` give."""
    record = {
        "smooth_reach": None if "eps" in ds.attrs else distant,
        "smooth_report": json.dumps(reports[-1] | {"earlier": reports[:-1]}) if reports else None,
    }
    return _with(ds, record)


def without_smoothing(ds: xr.Dataset) -> xr.Dataset:
    """Forget what smoothing found."""
    return _with(ds, {}, instead_of=_SMOOTHING)


def unconfirmed_of(ds: xr.Dataset) -> Array | None:
    """The steps that smoothing could not judge, as values of `tick`, which a slice keeps."""
    listed = ds.attrs.get("smooth_unconfirmed")
    return None if listed is None else np.array(json.loads(listed), np.int64)


def with_unconfirmed(ds: xr.Dataset, ticks: Array) -> xr.Dataset:
    return _with(ds, {"smooth_unconfirmed": json.dumps(ticks.tolist())})


def _with(
    ds: xr.Dataset, record: Mapping[str, Any], instead_of: Collection[str] = ()
) -> xr.Dataset:
    """The Dataset with these attributes. None stands for no attribute."""
    ds = ds.copy()
    kept = {name: value for name, value in ds.attrs.items() if name not in instead_of}
    ds.attrs = {name: value for name, value in (kept | dict(record)).items() if value is not None}
    return ds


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
        f"The clusters were found by {text}. The Dataset keeps only that description, and the "
        "clusterer cannot be made again from it. Use one of scikit-learn's own clusterers with "
        "plain values, or detect with eps=."
    )
