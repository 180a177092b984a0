"""From the sliders to the calls that give their result. The same calls are run and written out."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from clustlife_nb.analysis.tuning import suggest_eps
from clustlife_nb.apps.explorer.code import Keywords, call
from clustlife_nb.dataset.checks import tracked
from clustlife_nb.dataset.schema import axes_of
from clustlife_nb.dataset.settings import rules_of
from clustlife_nb.dataset.time_axis import step_attribute, step_of
from clustlife_nb.tracking.detect import detect, track
from clustlife_nb.tracking.motion import motion
from clustlife_nb.tracking.smooth import smooth

_METHODS: dict[str, Callable[..., xr.Dataset]] = {
    "clusters.detect": detect,
    "clusters.track": track,
    "clusters.smooth": smooth,
    "clusters.motion": motion,
    "drop_vars": xr.Dataset.drop_vars,
}
Steps = list[tuple[str, Keywords]]


class Settings(NamedTuple):
    eps: float | None  # None where the clusters are not DBSCAN's.
    min_cluster: int
    min_shared: float
    count_strays: bool
    window: int  # 0 for no smoothing.
    error_radius: float  # 0 for no stops.


def own_settings(ds: xr.Dataset) -> Settings:
    """What the Dataset was made with; for one without clusters, what to start from."""
    rules = rules_of(ds)
    eps, min_cluster = rules.eps, rules.min_cluster
    if "cluster" not in ds:
        min_cluster = int(ds.attrs.get("suggested_min_cluster", min_cluster))
        min_cluster = min(min_cluster, max(ds.sizes["trajectory"], 2))
        eps = float(ds.attrs.get("suggested_eps") or suggest_eps(ds, min_cluster))
    return Settings(
        eps if axes_of(ds) else None,
        min_cluster,
        rules.min_shared,
        rules.count_strays,
        int(np.max(ds.attrs.get("smooth_window", 0))),
        float(ds.attrs["error_radius"]) if "moving" in ds else 0,
    )


def steps_to(ds: xr.Dataset, own: Settings, wanted: Settings) -> Steps:
    """The calls that take the Dataset from its own settings to those wanted, if any."""
    steps: Steps = []
    identity = {"min_shared": wanted.min_shared, "count_strays": wanted.count_strays}
    changed = wanted._replace(error_radius=own.error_radius) != own
    if wanted.eps is not None and (changed or "cluster" not in ds):
        asked = {"eps": wanted.eps, "min_cluster": wanted.min_cluster} | identity
        steps.append(("clusters.detect", asked | _detect_settings(ds, own)))
    elif changed or _is_stale(ds):
        steps.append(("clusters.track", identity))
    # Only a new detect undoes the smoothing that a Dataset came with.
    if wanted.window and changed and (wanted.eps is not None or not own.window):
        steps.append(("clusters.smooth", {"window": wanted.window}))
    if not wanted.error_radius and own.error_radius:
        steps.append(("drop_vars", {"names": "moving"}))
    elif wanted.error_radius != own.error_radius:
        asked = {"error_radius": wanted.error_radius}
        steps.append(("clusters.motion", asked | _motion_settings(ds, own)))
    return steps


def run(ds: xr.Dataset, steps: Steps) -> xr.Dataset:
    for name, keywords in steps:
        ds = _METHODS[name](ds, **keywords)
    return ds


def as_code(steps: Steps) -> list[str]:
    """Lines that make `found` from `ds`."""
    lines = [
        f"found = {'found' if place else 'ds'}.{call(name, **keywords)}"
        for place, (name, keywords) in enumerate(steps)
    ]
    return lines or ["found = ds"]


def _is_stale(ds: xr.Dataset) -> bool:
    try:
        tracked(ds)
    except ValueError:
        return True
    return False


def _detect_settings(ds: xr.Dataset, own: Settings) -> dict[str, Any]:
    """Those that have no slider, and so stay as the Dataset has them."""
    kept: dict[str, Any] = {}
    if (min_samples := int(ds.attrs.get("min_samples", own.min_cluster))) != own.min_cluster:
        kept["min_samples"] = min_samples
    if (limit := rules_of(ds).max_dist_centroid) is not None:
        kept["max_dist_centroid"] = limit
    return kept


def _motion_settings(ds: xr.Dataset, own: Settings) -> dict[str, Any]:
    kept: dict[str, Any] = {}
    if own.error_radius:
        if (radius := float(ds.attrs["cluster_radius"])) != own.error_radius:
            kept["cluster_radius"] = radius
        if (ticks := int(ds.attrs["min_stop_ticks"])) > 1:
            kept["min_stop"] = step_attribute(ticks * step_of(ds))
    return kept
