"""Functions of a Dataset as methods, for `ds.clusters` and `ds.clusters.plot`."""

import functools
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

import xarray as xr

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class OfDataset:
    """Holds the Dataset and nothing else: xarray caches accessors, so more would go stale."""

    def __init__(self, ds: xr.Dataset) -> None:
        self._ds = ds


def method(
    function: Callable[Concatenate[xr.Dataset, Arguments], Result],
) -> Callable[Concatenate[OfDataset, Arguments], Result]:
    """The function as a method of an `OfDataset`, with its signature and docstring."""

    @functools.wraps(function)
    def bound(self: OfDataset, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return function(self._ds, *args, **kwargs)

    return bound
