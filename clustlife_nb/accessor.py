"""`ds.clusters`: no state and no logic. Each method is a function whose first argument is `ds`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

import xarray as xr

from clustlife_nb.analysis import events, tables
from clustlife_nb.analysis.explain import explain
from clustlife_nb.analysis.lifetimes import lifetimes
from clustlife_nb.model.detect import detect, track
from clustlife_nb.model.motion import motion

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _method(
    function: Callable[Concatenate[xr.Dataset, Arguments], Result],
) -> Callable[Concatenate[Clusters, Arguments], Result]:
    @functools.wraps(function)
    def method(self: Clusters, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return function(self._ds, *args, **kwargs)

    return method


@xr.register_dataset_accessor("clusters")  # type: ignore[no-untyped-call]
class Clusters:
    """Find, follow and look at the clusters in a Dataset of trajectories."""

    def __init__(self, ds: xr.Dataset) -> None:
        self._ds = ds

    detect = _method(detect)
    track = _method(track)
    motion = _method(motion)

    relate = _method(events.relate)
    lifecycle = _method(events.lifecycle)
    explain = _method(explain)
    snapshots = _method(tables.snapshots)
    flows = _method(tables.flows)
    memberships = _method(tables.memberships)
    lifetimes = _method(lifetimes)
