"""Show the working: the identity test and each relation's conditions, with the numbers in."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import ABSENT
from clustlife_nb.core.relations.definitions import ARRIVING, LEAVING
from clustlife_nb.core.relations.flows import FORWARD, count_flows
from clustlife_nb.core.relations.identity import Evidence, Rules, weigh
from clustlife_nb.core.snapshots import find_snapshots
from clustlife_nb.dataset.blocks import between, frames_of
from clustlife_nb.dataset.checks import tracked
from clustlife_nb.dataset.settings import rules_of
from clustlife_nb.dataset.time_axis import clock_name, tick_of
from clustlife_nb.tables.events import relate
from clustlife_nb.tables.flows import flows
from clustlife_nb.words import counted

_MOST_NAMES = 8


class Condition(NamedTuple):
    holds: bool
    text: str

    @property
    def mark(self) -> str:
        return "✓" if self.holds else "✗"


class Finding(NamedTuple):
    title: str
    conditions: list[Condition]
    verdict: str = ""


@dataclass(frozen=True)
class Explanation:
    """Prints as text, and shows as HTML in a notebook."""

    heading: str
    identity: list[Finding]
    relations: list[Finding]

    def _sections(self) -> list[tuple[str, list[Finding]]]:
        return [
            ("Identity", self.identity or [Finding("No flow between clusters is large.", [])]),
            ("Relations", self.relations or [Finding("No relation holds.", [])]),
        ]

    def __repr__(self) -> str:
        lines = [self.heading]
        for name, findings in self._sections():
            lines += ["", name]
            for title, conditions, verdict in findings:
                lines += [f"  {title}", *(f"    {c.mark} {c.text}" for c in conditions)]
                lines += [f"    {verdict}"] if verdict else []
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        columns = "".join(
            f'<div style="flex:1 1 22em"><b style="font-size:1.1em">{name}</b>'
            f"{''.join(map(_finding_html, findings))}</div>"
            for name, findings in self._sections()
        )
        return (
            f'<div style="line-height:1.4"><div>{escape(self.heading)}</div><div style="display:'
            f'flex;flex-wrap:wrap;gap:.6em 2em;margin-top:.6em">{columns}</div></div>'
        )


def _finding_html(finding: Finding) -> str:
    conditions = "".join(
        f'<div style="padding-left:1.2em;text-indent:-1.2em"><b style="color:'
        f'{"#009E73" if c.holds else "#D55E00"}">{c.mark}</b> {escape(c.text)}</div>'
        for c in finding.conditions
    )
    return (
        '<div style="margin:.5em 0;padding-left:.6em;border-left:3px solid #8884">'
        f"<b>{escape(finding.title)}</b>{conditions}<i>{escape(finding.verdict)}</i></div>"
    )


def explain(ds: xr.Dataset, time: Any, cluster: int | None = None) -> Explanation:
    """Why the events at `time` are what they are; with `cluster`, only what concerns that one.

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
    tick, rules, times = tick_of(ds, time), rules_of(ds), ds.indexes["time"]
    if tick == 0:
        raise ValueError(
            f"Relations hold between two ticks, and {times[0]} is the first. Give a later time."
        )
    pair = between(ds, tick - 1, tick + 1).drop_vars("moving", errors="ignore").compute()
    events, moves = relate(pair), flows(pair)
    if cluster is not None:
        if cluster < 0 or not (pair["cluster"] == cluster).any():
            raise ValueError(f"There is no cluster {cluster} at {times[tick]} or the tick before.")
        events = events[events["cluster"] == cluster]
    heading = (
        f"From t-1 = {times[tick - 1]} to t = {times[tick]}{clock_name(ds)}, with min_cluster = "
        f"{rules.min_cluster} and min_shared = {rules.min_shared:g}; "
        f"strays are {'' if rules.count_strays else 'not '}counted."
    )
    return Explanation(
        heading,
        list(_identity(pair, rules, cluster)),
        list(_relations(events, moves, rules.min_cluster)),
    )


def _identity(pair: xr.Dataset, rules: Rules, cluster: int | None) -> Iterator[Finding]:
    frames = frames_of(pair)
    snapshots = find_snapshots(frames)
    out = count_flows(frames, snapshots, FORWARD)
    large = np.flatnonzero((out.other >= 0) & (out.n_members >= rules.min_cluster))
    evidence = weigh(frames, snapshots, out, rules, large)
    ends = np.column_stack([out.own[large], out.other[large]])
    ids, sizes = snapshots.cluster[ends], snapshots.n_members[ends]
    for k in np.lexsort((-evidence.shared, ids[:, 0])):
        if cluster is None or cluster in ids[k]:
            yield Finding(
                f"Cluster {ids[k, 0]} at t-1 ({sizes[k, 0]} members) "
                f"and cluster {ids[k, 1]} at t ({sizes[k, 1]} members)",
                _identity_test(Evidence(*(column[k] for column in evidence)), sizes[k], rules),
                "so the same cluster" if ids[k, 0] == ids[k, 1] else "so not the same cluster",
            )


def _identity_test(seen: Any, sizes: Any, rules: Rules) -> list[Condition]:
    shared = seen.shared
    conditions = [Condition(True, f"they share {shared} >= {rules.min_cluster} = min_cluster")]
    sides = ("earlier", seen.own_size, sizes[0]), ("later", seen.other_size, sizes[1])
    for name, weighed, size in sides:
        share, least = shared / weighed, rules.min_shared
        holds = bool(share >= least)
        # Enough digits that a share just short of the threshold does not print as equal to it.
        n = next((n for n in range(2, 9) if holds or f"{share:.{n}f}" != f"{least:.{n}f}"), 9)
        text = f"of the {name}: {shared}/{weighed} = {share:.{n}f} {'>=' if holds else '<'} "
        strays = f" (without {counted(size - weighed, 'stray')})" if size > weighed else ""
        conditions.append(Condition(holds, f"{text}{least:.{n}f}{strays}"))
    if rules.min_shared <= 0.5:  # Above that, the shares already say so.
        holds = bool(shared > seen.rival)
        text = f"{shared} {'>' if holds else '<='} {seen.rival}, the largest other flow of either"
        conditions.append(Condition(holds, text))
    if (limit := rules.max_dist_centroid) is not None and not np.isnan(seen.distance):
        holds = bool(seen.distance <= limit)
        text = f"centres {seen.distance:.4g} apart {'<=' if holds else '>'} {limit:g}"
        conditions.append(Condition(holds, f"{text} = max_dist_centroid"))
    return conditions


class _Words(NamedTuple):
    """What differs between the arriving side and the leaving side."""

    relations: tuple[str, ...]
    here: str
    there: str
    travel: str
    way: str


_ARRIVING = _Words(ARRIVING, "t", "t-1", "came", "from")
_LEAVING = _Words(LEAVING, "t-1", "t", "went", "to")


def _relations(events: pd.DataFrame, moves: pd.DataFrame, min_cluster: int) -> Iterator[Finding]:
    # Trajectories that came or went alike are explained together.
    alike: dict[tuple[Any, ...], list[Any]] = {}
    for event in events.itertuples():
        key = event.relation, event.cluster, event.others, event.censored
        alike.setdefault(key, []).extend(event.members)
    flows_of: dict[tuple[_Words, int], dict[int, int]] = {}
    for move in moves.itertuples():
        flows_of.setdefault((_LEAVING, move.source), {})[move.target] = move.n_members
        flows_of.setdefault((_ARRIVING, move.target), {})[move.source] = move.n_members
    for (relation, cluster, others, censored), members in alike.items():
        words = _ARRIVING if relation in ARRIVING else _LEAVING
        own = flows_of[words, cluster]
        texts = _conditions(words, relation, cluster, others, members, own, min_cluster)
        several = relation.startswith("T_") and len(members) > 1
        doubt = "censored: lost signals could explain it"
        if ABSENT in own:
            doubt += f" (no position at {words.there} for {own[ABSENT]} of its members)"
        yield Finding(
            f"{f'{len(members)} × ' if several else ''}{relation} of cluster {cluster}",
            [Condition(True, text) for text in texts],
            doubt if censored else "",
        )


def _conditions(
    words: _Words,
    relation: str,
    cluster: int,
    others: tuple[int, ...],
    members: list[Any],
    own: dict[int, int],
    min_cluster: int,
) -> list[str]:
    _, here, there, travel, way = words
    edge, none, one, several, with_ended, _, single = words.relations

    def flow(other: int) -> str:
        sign = ">=" if own[other] >= min_cluster else "<"
        return f"{own[other]} {travel} {way} cluster {other}, {sign} {min_cluster} = min_cluster"

    if relation == single:
        names = ", ".join(map(str, members[:_MOST_NAMES])) + ", ..." * (len(members) > _MOST_NAMES)
        large = any(other >= 0 and n >= min_cluster for other, n in own.items())
        return [
            f"in cluster {cluster} at {here} but not at {there}: {names}",
            flow(others[0]) if others else f"in no cluster at {there}",
            f"not part of a {none}, as cluster {cluster} "
            + (f"exists at {there}" if cluster in own or not large else "has a large flow"),
        ]
    exists = f"cluster {cluster} exists at {here} ({sum(own.values())} members)"
    if relation not in (edge, none, one, several):
        state = "does not exist" if relation == with_ended else "exists"
        other = f"cluster {others[0]} {state} at {here}"
        return [exists, f"it exists at {there} too", flow(others[0]), other]
    texts = [exists, f"it does not exist at {there}", *map(flow, others)]
    if relation == none:
        most = max((n for other, n in own.items() if other >= 0), default=0)
        texts.append(
            f"at most {most} {travel} {way} any one cluster, < {min_cluster} = min_cluster"
        )
    elif relation != edge:
        texts.append(f"that makes {counted(len(others), 'large flow')}")
    return texts
