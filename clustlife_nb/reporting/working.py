"""The definitions of the relations, evaluated at one tick, one condition at a time."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.frames import ABSENT
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.definitions import (
    DEFINITIONS,
    NOT_GROUP_OR_DISPERSE,
    NOT_MERGE_OR_SPLIT,
    RELATIONS,
    Case,
    Per,
    Relation,
)
from clustlife_nb.core.relations.flows import BACK, FORWARD, is_large
from clustlife_nb.core.relations.identity import Evidence, evidence_on
from clustlife_nb.core.seen.doubt import Doubt
from clustlife_nb.core.seen.steps import Steps
from clustlife_nb.reporting.findings import Condition, Finding, LargeFlow
from clustlife_nb.words import counted

_MOST_NAMES = 8
# Looking each way: the tick that we look from, the other one, and the words for a flow.
_WORDS = {BACK: ("t", "t-1", "came from"), FORWARD: ("t-1", "t", "went to")}
_DOUBTS = {
    Doubt.LOST: "so the change was not seen",
    Doubt.LOST_FELLOWS: "with the lost, the largest party would have been the same cluster",
    Doubt.LOST_LINK: "they may have been the link that held the others together",
    Doubt.EDGE: "too near the data's edge for smoothing to tell whether it lasts",
}


class Event(NamedTuple):
    """A row of `relate`, but a flow's T_ENTERs or T_LEAVEs are one event if censored alike."""

    relation: Relation
    cluster: int
    other: int  # the other end of its flow, or of one of them
    others: list[int]
    members: list[int]  # places on the trajectory axis
    doubt: Doubt

    @property
    def censored(self) -> bool:
        return self.doubt != Doubt.NONE

    @property
    def n_rows(self) -> int:
        """How many rows of `relate` it stands for."""
        return len(self.members) if self.relation.per == Per.TRAJECTORY else 1

    @property
    def title(self) -> str:
        times = f"{self.n_rows} × " if self.n_rows > 1 else ""
        return f"{times}{self.relation.name} of cluster {self.cluster}"


class Working:
    """The flows between the two ticks of some frames, and what the definitions make of them."""

    def __init__(self, steps: Steps, names: Array) -> None:
        self.steps, self.frames, self.rules, self.names = steps, steps.frames, steps.rules, names
        self.ids = self.frames.to_grid(self.frames.cluster, len(names), ABSENT)

    @cached_property
    def flows(self) -> dict[int, dict[int, dict[int, list[int]]]]:
        """The members of each flow, by the way that we look, the cluster, and the other end."""
        flows: dict[int, dict[int, dict[int, list[int]]]] = {BACK: {}, FORWARD: {}}
        for place in np.flatnonzero(self.ids.max(axis=1) >= 0).tolist():
            source, target = self.ids[place].tolist()
            for looks, own, other in (BACK, target, source), (FORWARD, source, target):
                if own >= 0:
                    flows[looks].setdefault(own, {}).setdefault(other, []).append(place)
        return flows

    @property
    def clusters(self) -> list[int]:
        """The ids at either tick."""
        return sorted({*self.flows[BACK], *self.flows[FORWARD]})

    @cached_property
    def large_flows(self) -> list[LargeFlow]:
        """The large flows between clusters, by their source and then the largest first."""
        snapshots, flows = self.steps.snapshots, self.steps.flows[FORWARD]
        large = np.flatnonzero(flows.large(self.rules.min_cluster))
        large = large[np.lexsort((-flows.n_members[large], snapshots.cluster[flows.own[large]]))]
        evidence = evidence_on(self.frames, snapshots, flows, self.rules, large)
        ends = np.column_stack([flows.own[large], flows.other[large]])
        ids, sizes = snapshots.cluster[ends].tolist(), snapshots.n_members[ends].tolist()
        return list(map(LargeFlow, map(Evidence, *evidence), ids, sizes))

    def identity(self, *clusters: int) -> list[Finding]:
        """Give the identity test of each large flow, or of those of some clusters."""
        wanted = set(clusters or self.clusters)
        return [flow.finding(self.rules) for flow in self.large_flows if wanted & set(flow.ids)]

    @cached_property
    def events(self) -> list[Event]:
        """The events of all the clusters, in the order of `relate`."""
        return [event for cluster in self.clusters for event in self.events_of(cluster)]

    def events_of(self, cluster: int) -> list[Event]:
        """Give one cluster's events, in the order that tells its story."""
        found = [*self._events(cluster, BACK), *self._events(cluster, FORWARD)]
        return sorted(found, key=lambda event: RELATIONS.index(event.relation.name))

    @cached_property
    def _doubts(self) -> dict[int, tuple[dict[int, int], dict[int, int]]]:
        """Looking each way: the doubt of each cluster's fate, and of each member's change."""
        snapshots, doubts = self.steps.snapshots, {}
        members = self.frames.trajectory[snapshots.rows]
        for looks, tick in (BACK, 1), (FORWARD, 0):
            own = snapshots.tick == tick
            fates = snapshots.cluster[own], self.steps.of_fates(looks)[own]
            own = own[snapshots.of_member]
            changes = members[own], self.steps.doubt[looks][own]
            doubts[looks] = dict(np.transpose(fates).tolist()), dict(np.transpose(changes).tolist())
        return doubts

    def _events(self, cluster: int, looks: int) -> Iterator[Event]:
        flows = self.flows[looks].get(cluster, {})
        fates, changes = self._doubts[looks]
        cases = {other: self._case(cluster, looks, other) for other in flows}
        for relation in (each for each in DEFINITIONS.values() if each.looks == looks):
            held = [other for other, case in cases.items() if relation.holds(case)]
            for ends in [held] if held and relation.per == Per.CLUSTER else [[o] for o in held]:
                others = sorted(o for o in ends if relation.others.holds(cases[o]))
                members = {m for o in ends if relation.members.holds(cases[o]) for m in flows[o]}
                parts: dict[int, list[int]] = {}
                for member in sorted(members):
                    doubt = fates[cluster] if relation.per == Per.CLUSTER else changes[member]
                    parts.setdefault(doubt, []).append(member)
                for doubt, part in sorted(parts.items()):
                    yield Event(relation, cluster, ends[0], others, part, Doubt(doubt))

    def finding(self, event: Event) -> Finding:
        """Give the conditions of an event's relation."""
        conditions = self._conditions(event.relation, event.cluster, event.other)
        return Finding(
            event.title,
            conditions,
            f"censored: {self.why_censored(event)}" if event.censored else "",
        )

    def why_censored(self, event: Event) -> str:
        """Put an event's doubt in words, and name those who were not seen."""
        if event.doubt == Doubt.EDGE:
            return _DOUBTS[event.doubt]
        looks, flows = event.relation.looks, self.flows[event.relation.looks][event.cluster]
        lost = {looks: event.members if event.doubt == Doubt.LOST else flows.get(ABSENT, [])}
        if event.doubt != Doubt.LOST:  # They may also belong to a cluster at the other tick.
            others = (self.flows[-looks][other] for other in flows if other >= 0)
            lost[-looks] = [member for other in others for member in other.get(ABSENT, [])]
        unseen = [text for way, places in lost.items() for text in self._unseen(places, way)]
        return ", and ".join([*unseen, _DOUBTS[event.doubt]])

    def _unseen(self, places: list[int], looks: int) -> Iterator[str]:
        """Say why some trajectories count as lost at the tick that we look towards."""
        tick, there = int(looks == FORWARD), _WORDS[looks][1]
        reasons = dict.fromkeys(places, "no position")
        for frames, reason in (
            (self.steps.given, "only a position that smoothing bridged from afar"),
            (self.steps.left_out, "no neighbours that the rules allow or can judge"),
        ):
            if frames is not None:
                present = frames.window(tick, tick + 1).trajectory.tolist()
                reasons |= dict.fromkeys(reasons.keys() & set(present), reason)
        for reason in dict.fromkeys(reasons.values()):
            own = [place for place in places if reasons[place] == reason]
            yield f"{self._listed(own)} {'has' if len(own) == 1 else 'have'} {reason} at {there}"

    def _listed(self, places: list[int]) -> str:
        """Name some trajectories, so that an id cannot be taken for a count."""
        names, more = ", ".join(map(str, self.names[places[:_MOST_NAMES]])), places[_MOST_NAMES:]
        names += f" and {len(more):,} more" if more else ""
        return f"{'trajectory' if len(places) == 1 else 'trajectories'} {names}"

    def why_not(self, name: str, cluster: int) -> Finding:
        """Give the conditions of a relation that a cluster lacks, for its most likely flow."""
        relation = DEFINITIONS[name]
        ends = [end for end in self.flows[relation.looks].get(cluster, {}) if end != cluster]
        tried = {end: self._conditions(relation, cluster, end) for end in ends or [cluster]}
        other = max(tried, key=lambda end: sum(each.holds for each in tried[end]))
        lines = []
        for (holds, fact), asked in zip(tried[other], relation.conditions, strict=True):
            needed = asked.statement.replace("the cluster", f"cluster {cluster}")
            needed = needed.replace("the other", f"cluster {other}")
            text = fact if holds else f"{name} requires that {needed}. Here, {fact}"
            lines.append(Condition(holds, text))
            # With no other cluster, the conditions after a failure would be about nothing.
            if not holds and (other < 0 or other == cluster):
                break
        return Finding(f"No {name} of cluster {cluster}", tuple(lines))

    def _large(self, cluster: int, looks: int) -> list[int]:
        """Give the other clusters that a cluster has large flows with."""
        flows, least = self.flows[looks].get(cluster, {}), self.rules.min_cluster
        return sorted(
            o for o in flows if o >= 0 and o != cluster and is_large(len(flows[o]), least)
        )

    def _case(self, cluster: int, looks: int, other: int) -> Case:
        before, after, large = self.flows[FORWARD], self.flows[BACK], self._large(cluster, looks)
        facts = {
            "before": cluster in before,
            "after": cluster in after,
            "n_large": len(large),
            "moved": other != cluster,
            "clustered": other >= 0,
            "large": other in large,
            "other_before": other in before,
            "other_after": other in after,
        }
        return Case(**{name: np.array(fact) for name, fact in facts.items()})

    def _conditions(self, relation: Relation, cluster: int, other: int) -> tuple[Condition, ...]:
        case = self._case(cluster, relation.looks, other)
        facts = self._facts(cluster, relation.looks, other)
        return tuple(
            Condition(bool(condition.holds(case)), facts[condition.subject])
            for condition in relation.conditions
        )

    def _facts(self, cluster: int, looks: int, other: int) -> dict[str, str]:
        """Say what is so of each subject of the conditions."""
        flows, least = self.flows[looks].get(cluster, {}), self.rules.min_cluster
        (here, there, went), large = _WORDS[looks], self._large(cluster, looks)
        members = flows.get(other, [])
        who = f"{self._listed(members)} {'is' if len(members) == 1 else 'are'}"
        facts = {
            "before": self._existence(cluster, FORWARD),
            "after": self._existence(cluster, BACK),
            "trajectory": f"{who} in cluster {cluster} at {here} but not at {there}",
            "flow": f"{len(members)} {went} cluster {other}, "
            f"{'>=' if other in large else '<'} {least} = min_cluster",
            "other before": self._existence(other, FORWARD),
            "other after": self._existence(other, BACK),
        }
        if other < 0 or other == cluster:
            alone = f"{who} in no cluster at {there}"
            alone = alone if other < 0 else f"nobody {went} another cluster"
            facts |= dict.fromkeys(("flow", "other before", "other after"), alone)
        if other == cluster:
            facts["trajectory"] = f"nobody is in cluster {cluster} at {here} but not at {there}"
        most = max((len(flows[o]) for o in flows if o >= 0 and o != cluster), default=0)
        sizes = ", ".join(f"{len(flows[o])} {went} cluster {o}" for o in large)
        few = f"at most {most} {went} any other cluster, < {least} = min_cluster"
        none = f"no large flow: {few if most else f'nobody {went} another cluster'}"
        facts["large flows"] = f"{counted(len(large), 'large flow')}: {sizes}" if large else none
        reason = facts["large flows"]
        if cluster in self.flows[-looks]:
            reason = f"cluster {cluster} exists at {there}"
        case = self._case(cluster, looks, other)
        fates = ("GROUP", "MERGE") if looks == BACK else ("DISPERSE", "SPLIT")
        for fate, guard in zip(fates, (NOT_GROUP_OR_DISPERSE, NOT_MERGE_OR_SPLIT), strict=True):
            why = facts["flow"] if guard is NOT_MERGE_OR_SPLIT and other < 0 else reason
            facts[guard.subject] = f"{'not ' if guard.holds(case) else ''}part of a {fate}: {why}"
        return facts

    def _existence(self, cluster: int, looks: int) -> str:
        size = sum(map(len, self.flows[looks].get(cluster, {}).values()))
        if not size:
            return f"cluster {cluster} does not exist at {_WORDS[looks][0]}"
        return f"cluster {cluster} exists at {_WORDS[looks][0]} ({counted(size, 'member')})"
