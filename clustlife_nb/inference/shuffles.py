"""The null model for a trait: its values are dealt out anew among the trajectories."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.schema import kept_names
from clustlife_nb.datamodel.settings import settings_of


class Shuffles:
    """The ways to deal out some attributes, together. A trajectory that lacks one keeps its own."""

    def __init__(self, ds: xr.Dataset, names: Sequence[str]) -> None:
        self._ds, self.names = ds, names
        self._values = pd.DataFrame({name: ds[name].values for name in names})
        is_missing = self._values.isna() | self._values.isin([""])
        self.among: Array = np.flatnonzero(~is_missing.any(axis=1))

    def draw(self, random: np.random.Generator) -> xr.Dataset:
        """Give the Dataset with its clusters as they are, and the values dealt out anew."""
        source = np.arange(len(self._values))
        source[self.among] = random.permutation(self.among)
        return self._ds.assign({name: self._ds.variables[name][source] for name in self.names})

    def log_n_deals(self) -> float:
        """Count the distinct deals, as a logarithm."""
        counts = self._values.iloc[self.among].value_counts()
        return math.lgamma(len(self.among) + 1) - sum(math.lgamma(n + 1) for n in counts)


def traits_of(ds: xr.Dataset) -> list[str]:
    """List the attributes that can be dealt out: constant ones, which did not make the clusters."""
    of_rules = settings_of(ds).variables
    return [n for n in kept_names(ds) if ds[n].dims == ("trajectory",) and n not in of_rules]


def shuffles_of(ds: xr.Dataset, shuffle: object) -> Shuffles:
    """Check what the keyword names."""
    names = list(shuffle) if isinstance(shuffle, list | tuple) and shuffle else [shuffle]
    for name in names:
        if isinstance(name, str) and name in traits_of(ds):
            continue
        if not isinstance(name, str) or name not in kept_names(ds):
            has = f" This Dataset has {', '.join(traits_of(ds))}." if traits_of(ds) else ""
            raise ValueError(
                "shuffle must be False, or an attribute that was kept with cl.read(..., keep=), "
                f"but is {name!r}.{has}"
            )
        if ds[name].dims != ("trajectory",):
            raise ValueError(
                f"{name!r} changes over time, so it cannot be shuffled among the trajectories. "
                "Select a period in which it is constant, and read that period alone."
            )
        raise ValueError(
            f"The clusters were found with {name!r} in by= or where=, so they are sure to depend "
            "on it. First call detect again without it."
        )
    return Shuffles(ds, [str(name) for name in names])
