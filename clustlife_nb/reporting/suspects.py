"""Still tracks, twins and swapped ids: in words, and as periods that leave the first two out."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.datamodel.time_axis import has_datetimes
from clustlife_nb.reporting.phrases import some_of
from clustlife_nb.resampling.fleet import Fleet
from clustlife_nb.resampling.suspects import Suspect, find_suspects

_SAYS_WHEN = re.compile("mortal|dead|death|alive|deploy", re.IGNORECASE)


class Suspects(NamedTuple):
    """What was found among some fixes, and how to write their times."""

    found: Sequence[Suspect]
    is_dated: bool
    has_zone: bool
    columns: Sequence[str]  # the source's other ones

    def lines(self) -> list[tuple[str, str]]:
        """A label and sentences for each kind that was found, and then the remedy."""
        still = [f"{s.trajectory} {self._when(s)}" for s in self.found if s.other is None]
        pairs = [(s, f"{s.trajectory} with {s.other}") for s in self.found if s.other is not None]
        twins = [f"{pair} {self._when(s)}" for s, pair in pairs if not s.swapped]
        swaps = [f"{pair} at {self._exactly(s.end)}" for s, pair in pairs if s.swapped]
        lines = []
        if still:
            like = "like a parked vehicle or a tag off its animal"
            text = f"These begin or end lying still, {like}: {some_of(still)}."
            if telling := [repr(name) for name in self.columns if _SAYS_WHEN.search(name)]:
                text += f" The column {' or '.join(telling)} may tell why."
            lines.append(("Still tracks", text))
        if twins:
            text = f"These have the same fixes, as one track under two ids does: {some_of(twins)}."
            lines.append(("Twins", text))
        if lines:
            remedy = (
                "Parked vehicles are real, but other such tracks only look like company. To "
                "leave those out, read the file again with deployments=: a table with the "
                "columns trajectory, start and end, of the times to keep. "
                "cl.quality(...).deployments is such a table."
            )
            lines.append(("Remedy", remedy))
        if swaps:
            text = (
                "These leap to each other's places at once, as when a tracker mixes up two ids: "
                f"{some_of(swaps)}. Each swap looks like a change of company. To mend one, "
                "exchange the two ids in your table from that time on."
            )
            lines.append(("Swapped ids", text))
        return lines

    def deployments(self) -> pd.DataFrame:
        """For each suspect trajectory, the periods before, between and after its suspect fixes."""
        apart = pd.Timedelta("1ms") if self.is_dated else 1e-6  # A period includes its ends.
        periods = []
        since: dict[str, Any] = {}
        for name, start, end in sorted(s[:3] for s in self.found if not s.swapped):
            before, after = self._time(start) - apart, self._time(end) + apart
            if name not in since or since[name] <= before:
                periods.append((name, since.get(name), before))
            since[name] = max(since.get(name, after), after)
        periods += [(name, start, None) for name, start in since.items()]
        table = pd.DataFrame(periods, columns=["trajectory", "start", "end"])
        kind = f"datetime64[ns{', UTC' * self.has_zone}]" if self.is_dated else "float64"
        table = table.astype({"trajectory": str, "start": kind, "end": kind})
        return table.sort_values("trajectory", kind="stable", ignore_index=True)

    def _time(self, number: float) -> Any:
        return (
            pd.Timestamp(number, tz="UTC" if self.has_zone else None) if self.is_dated else number
        )

    def _exactly(self, number: float) -> str:
        return f"{self._time(number)}" if self.is_dated else f"{number:.10g}"

    def _when(self, suspect: Suspect) -> str:
        form = "%Y-%m-%d %H:%M" if self.is_dated else ".10g"
        start, end = (format(self._time(time), form) for time in (suspect.start, suspect.end))
        return f"from {start} to {end}{' UTC' * self.has_zone}"


def suspects_of_fixes(fleet: Fleet) -> Suspects:
    columns = [*fleet.attrs["quality"].get("unread", []), *fleet.kept]
    return Suspects(find_suspects(fleet), fleet.datetimes, "timezone" in fleet.attrs, columns)


def suspects_of_dataset(ds: xr.Dataset) -> Suspects:
    """Those that `resample` recorded, as far as a selection has left them in."""
    found = [Suspect(*row) for row in json.loads(ds.attrs.get("suspects", "[]"))]
    if found:
        names, times = set(ds.indexes["trajectory"].astype(str)), ds["time"].values[[0, -1]]
        first, last = times.astype("M8[ns]").astype(np.int64) if has_datetimes(ds) else times
        found = [s for s in found if {s.trajectory, s.other} - {None} <= names]
        found = [s for s in found if s.start <= last and s.end >= first]
    unread = json.loads(ds.attrs.get("read_quality", "{}")).get("unread", [])
    columns = [*unread, *map(str, ds.variables)]
    return Suspects(found, has_datetimes(ds), "timezone" in ds.attrs, columns)
