"""What the summary, the report and the command's files all need, worked out once for all."""

from functools import cached_property

import pandas as pd
import xarray as xr

from clustlife_nb.lives.lifetimes import lifetimes
from clustlife_nb.lives.survival import survival
from clustlife_nb.reporting.headlines import divisions
from clustlife_nb.society.fission_fusion import fission_fusion
from clustlife_nb.tables.events import relate


class RunTables:
    """The main tables of a Dataset, each made when it is first needed. `events` may be given."""

    def __init__(self, ds: xr.Dataset, events: pd.DataFrame | None = None) -> None:
        self.ds, self.events = ds, relate(ds) if events is None else events

    @cached_property
    def lifetimes(self) -> pd.DataFrame:
        return lifetimes(self.ds)

    @cached_property
    def fission_fusion(self) -> pd.DataFrame:
        return fission_fusion(self.ds)

    @cached_property
    def survival(self) -> pd.DataFrame:
        return survival(self.ds, self.lifetimes)

    @cached_property
    def divisions(self) -> str:
        """The sentence on how often groups divided."""
        return divisions(self.ds)
