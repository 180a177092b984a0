"""Make the calls that give a Dataset some settings."""

from collections.abc import Callable

import xarray as xr

from clustlife_nb.datamodel.holes import without_motion
from clustlife_nb.datamodel.settings import Settings, rebuilt_estimator, stop_rule_of
from clustlife_nb.tracking.detect import detect, track
from clustlife_nb.tracking.motion import motion
from clustlife_nb.tracking.smooth import smooth

_METHODS: dict[str, Callable[..., xr.Dataset]] = {
    "detect": detect,
    "track": track,
    "smooth": smooth,
    "motion": motion,
}


def replay(ds: xr.Dataset, settings: Settings, since: Settings | None = None) -> xr.Dataset:
    """The Dataset under these settings. With `since`, its own, only what differs is done again."""
    if settings.error_radius is None:
        ds = without_motion(ds)
    usual = stops.error_radius if (stops := stop_rule_of(ds)) else None
    for name, keywords in settings.calls(since):
        if "estimator" in keywords:
            keywords["estimator"] = rebuilt_estimator(keywords["estimator"])
        if name == "motion" and "error_radius" in ds and keywords["error_radius"] == usual:
            keywords["error_radius"] = ds["error_radius"]  # It varies, and this is its median.
        ds = _METHODS[name](ds, **keywords)
    return ds
