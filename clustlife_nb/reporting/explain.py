"""`explain`: the working for one tick, as text and as HTML."""

from collections.abc import Iterable
from dataclasses import dataclass
from html import escape

import pandas as pd
import xarray as xr

from clustlife_nb.datamodel.blocks import between
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.datamodel.schema import axes_of, names_of
from clustlife_nb.datamodel.settings import NEIGHBOUR_RULES
from clustlife_nb.datamodel.steps import steps_of
from clustlife_nb.datamodel.time_axis import clock_name, has_datetimes, local_time, tick_of
from clustlife_nb.reporting.evidence import evidence
from clustlife_nb.reporting.findings import Finding
from clustlife_nb.reporting.summary import settings
from clustlife_nb.reporting.working import Working


@dataclass(frozen=True)
class Explanation:
    """The working for one tick. It prints as text, and shows as HTML in a notebook."""

    heading: str
    identity: list[Finding]
    relations: list[Finding]
    evidence: list[Finding]  # Empty where the clusters came without positions.

    def sections(self) -> dict[str, list[Finding]]:
        """Give the findings under their headings."""
        return {
            "Identity": self.identity or [Finding("No flow between clusters is large.", ())],
            "Relations": self.relations or [Finding("No relation holds.", ())],
        } | ({"Evidence": self.evidence} if self.evidence else {})

    def __repr__(self) -> str:
        """Give the working as text."""
        lines = [self.heading]
        for name, findings in self.sections().items():
            lines += ["", name]
            for title, conditions, verdict in findings:
                lines += [f"  {title}", *(f"    {c.mark} {c.text}" for c in conditions)]
                lines += [f"    {verdict}"] if verdict else []
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        columns = "".join(
            f'<div style="flex:1 1 16em"><b style="font-size:1.1em">{name}</b>{as_html(each)}</div>'
            for name, each in self.sections().items()
        )
        return (
            f'<div style="line-height:1.4"><div>{escape(self.heading)}</div><div style="display:'
            f'flex;flex-wrap:wrap;gap:.6em 1em;margin-top:.6em">{columns}</div></div>'
        )


def as_html(findings: Iterable[Finding]) -> str:
    """Give findings as HTML, one below the other."""
    html = ""
    for title, conditions, verdict in findings:
        lines = "".join(
            f'<div style="padding-left:1.2em;text-indent:-1.2em"><b style="color:'
            f'{"#009E73" if c.holds else "#D55E00"}">{c.mark}</b> {escape(c.text)}</div>'
            for c in conditions
        )
        html += (
            '<div style="margin:.5em 0;padding-left:.6em;border-left:3px solid #8884">'
            f"<b>{escape(title)}</b>{lines}<i>{escape(verdict)}</i></div>"
        )
    return html


def explain(ds: xr.Dataset, time: object, cluster: int | None = None) -> Explanation:
    """Show why the events at a tick are what they are.

    Each condition of the identity test and of the relations is evaluated, with the numbers in.
    The evidence follows: how far apart the parties were against `eps`, any rule for neighbours
    that parted them, and how far their positions are from real fixes.

    Parameters
    ----------
    time : datetime-like or number
        The later of the two ticks.
    cluster : int, optional
        Show only what concerns this cluster.

    Returns
    -------
    Explanation
        It prints as text, and shows as HTML in a notebook. Its `identity` has a finding for each
        large flow, its `relations` one for each relation that holds, with the reason if that is
        censored, and its `evidence` one for each parting or meeting.

    See Also
    --------
    relate : The events of all ticks, as a table.

    References
    ----------
    Portugal, Alencar and Cowan, "Spatial-Temporal Cluster Relations", arXiv:1911.02105,
    sections III and IV.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7a")
    >>> ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.explain(1)
    From t-1 = 0 to t = 1, with min_cluster = 3 and min_shared = 0.8; strays are not counted.
    <BLANKLINE>
    Identity
      Cluster 0 at t-1 (40 members) and cluster 0 at t (32 members)
        ✓ they share 32 >= 3 = min_cluster
        ✓ of the earlier: 32/40 = 0.80 >= 0.80
        ✓ of the later: 32/32 = 1.00 >= 0.80
        so the same cluster
    ...
    """
    pair, working = working_at(ds, time, cluster)
    rules, (before, after) = working.rules, pair.indexes["time"]
    local = local_time(ds, pd.Index([after]))[0] if has_datetimes(ds) else after
    clock = clock_name(ds) + (f" ({local:%H:%M:%S} local time)" if local != after else "")
    heading = (
        f"From t-1 = {before} to t = {after}{clock}, with min_cluster = "
        f"{rules.min_cluster} and min_shared = {rules.min_shared:g}; "
        f"strays are {'' if rules.count_strays else 'not '}counted."
    )
    used = settings(ds)
    if neighbours := [f"{name} = {used[name]}" for name in NEIGHBOUR_RULES if name in used]:
        heading += f" The rules for neighbours are {', '.join(neighbours)}."
    events = working.events if cluster is None else working.events_of(cluster)
    return Explanation(
        heading,
        working.identity(cluster),
        list(map(working.finding, events)),
        evidence(ds, tick_of(ds, time), working, events) if axes_of(ds) else [],
    )


def working_at(
    ds: xr.Dataset, time: object, cluster: int | None = None
) -> tuple[xr.Dataset, Working]:
    """Give the Dataset at `time` and the tick before, and its working. `cluster` must be there."""
    ds = tracked(ds)
    tick, times = tick_of(ds, time), ds.indexes["time"]
    if tick == 0:
        raise ValueError(
            f"Relations hold between two ticks, and {times[0]} is the first. Give a later time."
        )
    pair = between(ds, tick - 1, tick + 1).compute()
    working = Working(steps_of(pair), names_of(pair))
    if cluster is not None and cluster not in working.clusters:
        raise ValueError(f"There is no cluster {cluster} at {times[tick]} or the tick before.")
    return pair, working
