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
from clustlife_nb.reporting.event_rows import EventRow, event_row, is_row
from clustlife_nb.reporting.evidence import evidence, evidence_of_row
from clustlife_nb.reporting.findings import Finding
from clustlife_nb.reporting.summary import settings
from clustlife_nb.reporting.working import Working


@dataclass(frozen=True)
class Explanation:
    """The working for one tick. It prints as text, and shows as HTML in a notebook."""

    heading: str
    identity: list[Finding]
    relations: list[Finding]
    evidence: list[Finding]  # It has no distances where the clusters came without positions.
    is_of_row: bool = False  # Then the evidence comes first, as it is about that row alone.

    def sections(self) -> dict[str, list[Finding]]:
        """Give the findings under their headings."""
        evidence = {"Evidence": self.evidence} if self.evidence else {}
        working = {
            "Identity": self.identity or [Finding("No flow between clusters is large.", ())],
            "Relations": self.relations or [Finding("No relation holds.", ())],
        }
        return evidence | working if self.is_of_row else working | evidence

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
            f"<b>{escape(title)}</b>{lines}<div><i>{escape(verdict)}</i></div></div>"
        )
    return html


def explain(ds: xr.Dataset, time: object, cluster: int | None = None) -> Explanation:
    """Show why an event, or all the events at a tick, are what they are.

    Each condition of the identity test and of the relations is evaluated, with the numbers in.
    The evidence follows: how far apart the parties were against `eps` and `outer_eps`, any rule
    for neighbours that parted them, and how far their positions are from real fixes.

    Parameters
    ----------
    time : datetime-like, number or pandas.Series
        The later of the two ticks. Or one row of `relate` or `fission_fusion`: then the evidence
        is for that row and comes first, beginning with the reason if the row is censored.
    cluster : int, optional
        Show only the identity tests and relations that concern this cluster.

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
    ds = tracked(ds)
    row = event_row(ds, time) if is_row(time) else None
    time = row.row.time if row else time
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
    if "outer_eps" in used:
        heading += (
            f" A contact lasts while two are within outer_eps = {used['outer_eps']}, and counts "
            f"if they come within eps = {used['eps']} at least once."
        )
    clusters = [cluster] if cluster is not None else row.clusters if row else working.clusters
    events = [event for each in clusters for event in working.events_of(each)]
    if row:
        found = _why_censored(row, working) + (evidence_of_row(ds, row) if axes_of(ds) else [])
    else:
        found = evidence(ds, tick_of(ds, time), working, events) if axes_of(ds) else []
    relations = list(map(working.finding, events))
    return Explanation(heading, working.identity(*clusters), relations, found, row is not None)


def _why_censored(row: EventRow, working: Working) -> list[Finding]:
    """Give the reasons of the censored relations that the row's members take part in."""
    if not row.row.censored:
        return []
    events = [event for cluster in row.clusters for event in working.events_of(cluster)]
    if row.is_relation:
        own = row.row.relation, row.row.cluster
        events = [event for event in events if (event.relation.name, event.cluster) == own]
    members = set(row.members.tolist())
    reasons = (working.why_censored(e) for e in events if e.censored and members & set(e.members))
    return [Finding("Censored", (), "; ".join(dict.fromkeys(reasons)))]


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
