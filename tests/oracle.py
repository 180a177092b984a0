"""Identity and the 14 relations, said plainly with sets. The fast code is compared with this.

A tick is a dict from trajectory to cluster, or to None for no cluster. A trajectory without a
position is not in it.
"""

from collections import Counter
from itertools import pairwise

import networkx as nx

ARRIVING = ["START", "GROUP", "DETACH", "MERGE", "C_ENTER", "C_IN", "T_ENTER"]
LEAVING = ["END", "DISPERSE", "JOIN", "SPLIT", "C_LEAVE", "C_OUT", "T_LEAVE"]
MIRROR = dict(zip(ARRIVING + LEAVING, LEAVING + ARRIVING, strict=True))


def clusters(tick):
    """Each cluster's members, in order of first member."""
    found = {}
    for trajectory in sorted(tick):
        if tick[trajectory] is not None:
            found.setdefault(tick[trajectory], set()).add(trajectory)
    return found


def same(a, b, before, after, min_cluster, min_shared, count_strays):
    out_of_a = [len(before[a] & members) for members in after.values()]
    into_b = [len(after[b] & members) for members in before.values()]
    flow = len(before[a] & after[b])
    if flow < min_cluster:
        return False
    for flows, whole in ((out_of_a, before[a]), (into_b, after[b])):
        size = len(whole) if count_strays else sum(n for n in flows if n >= min_cluster)
        if sum(n >= flow for n in flows) > 1 or flow / size < min_shared:
            return False
    return True


def track(ticks, **rules):
    """The ticks with lasting ids in place of labels."""
    tracked, n_ids = [], 0
    for tick in ticks:
        before = clusters(tracked[-1]) if tracked else {}
        after = {k: v for k, v in clusters(tick).items() if len(v) >= rules["min_cluster"]}
        ids = {}
        for b in after:
            earlier = [a for a in before if same(a, b, before, after, **rules)]
            ids[b] = earlier[0] if earlier else n_ids
            n_ids += not earlier
        tracked.append({trajectory: ids.get(label) for trajectory, label in tick.items()})
    return tracked


def connected(nodes, links):
    """Each node's connected set."""
    graph = nx.Graph(links)
    graph.add_nodes_from(nodes)
    return {node: frozenset(part) for part in nx.connected_components(graph) for node in part}


def pictured_parties(scene, here, there, x_here, x_there):
    """Each one's party and chain at the tick `here`. Places are on a line, and eps is 1."""
    links = [(min(group), m) for group in clusters(here).values() for m in group if m in scene]
    places = {m: x_here[m] for m in scene if m in here} if x_here is not None else {}
    for group in (group for group in clusters(there).values() if group <= scene):
        lost, seen = group - here.keys(), sorted(group & here.keys())
        if lost and x_here is None:
            free = [m for m in seen if here[m] is None]
            links += pairwise(free)
        elif lost:
            sizes = Counter(here[m] for m in seen if here[m] is not None)
            pacers = [m for m in seen if sizes[here[m]] == max(sizes.values(), default=0)]
            pace = sum(x_here[m] - x_there[m] for m in pacers) / max(len(pacers), 1)
            places |= {m: x_there[m] + pace for m in lost}
    near = [(a, b) for a in places for b in places if abs(places[a] - places[b]) <= 1]
    return connected(scene, links + near), connected(scene, near)


def in_doubt(before, after, x=(None, None), *, min_cluster, min_shared, count_strays):
    """The trajectories with a position at both ticks whose change a lost fix could explain."""
    groups = [*clusters(before).values(), *clusters(after).values()]
    scenes = connected((), [(min(group), m) for group in groups for m in group])
    both, doubted = before.keys() & after.keys(), set()
    fates = clusters(before).keys() ^ clusters(after).keys()
    for scene in (scene for scene in set(scenes.values()) if scene - both):
        earlier, chain_before = pictured_parties(scene, before, after, *x)
        later, chain_after = pictured_parties(scene, after, before, *x[::-1])
        sides = (before, earlier), (after, later)
        if x[0] is not None:
            unmoved = {m for m in scene & both if chain_before[m] & both == chain_after[m] & both}
            doubted |= {m for m in unmoved if before[m] != after[m]}
        flows = {earlier[m] & later[m] & both for m in scene & both}
        for flow in flows:
            n_lost, sizes, rival = 0, [], 0
            for (tick, party), (far_tick, far_party) in sides, sides[::-1]:
                own = party[min(flow)]
                others = [other for other in flows - {flow} if other <= own]
                if all(len(other) <= len(flow) for other in others):
                    n_lost += len(own & tick.keys() - both)
                large = [
                    len(other)
                    for other in others
                    if len(other) >= min_cluster
                    and any(far_tick.get(m) is not None for m in far_party[min(other)])
                ]
                sizes.append(sum(map(len, others)) if count_strays else sum(large))
                rival = max([rival, *large])
            alone, helped = (
                n >= min_cluster and n > rival and n / (n + max(sizes)) >= min_shared
                for n in (len(flow), len(flow) + n_lost)
            )
            changed = {m for m in flow if before[m] != after[m]}
            is_free = None in (before[min(flow)], after[min(flow)])
            if (alone or changed < flow) and not (x[0] is None and is_free):
                doubted |= changed
            elif helped:
                doubted |= {m for m in changed if {before[m], after[m]} & fates}
    return doubted


def one_side(here, there, names, min_cluster, doubted):
    edge, none, one, several, with_ended, with_lasting, single = names
    own, other = clusters(here), clusters(there)
    for a, members in own.items():
        flows = {b: members & other[b] for b in other if b != a}
        large = {b: flow for b, flow in flows.items() if len(flow) >= min_cluster}
        told = set().union(*large.values())
        if a in other:
            for b, flow in large.items():
                yield with_lasting if b in own else with_ended, a, {b}, flow, flow <= doubted
        else:
            censored = bool(members & doubted) or not members & there.keys()
            if len(large) != 1:
                told = set().union(*flows.values()) if large else members
            yield edge, a, (), members, censored
            yield [none, one, several][min(len(large), 2)], a, large, told, censored
        for member in members - told - other.get(a, set()):
            censored = member not in there or member in doubted
            yield single, a, {there.get(member)} - {None}, {member}, censored


def relate(tracked, x=None, **rules):
    """Counts of (time, relation, cluster, others, members, censored)."""
    events = Counter()
    for t in range(1, len(tracked)):
        before, after = tracked[t - 1], tracked[t]
        doubted = in_doubt(
            before, after, (None, None) if x is None else x.T[t - 1 : t + 1], **rules
        )
        for relation, cluster, others, members, censored in [
            *one_side(before, after, LEAVING, rules["min_cluster"], doubted),
            *one_side(after, before, ARRIVING, rules["min_cluster"], doubted),
        ]:
            row = t, relation, cluster, tuple(sorted(others)), tuple(sorted(members)), censored
            events[row] += 1
    return events
