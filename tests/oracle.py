"""Identity and the 14 relations, said plainly with sets. The fast code is compared with this.

A tick is a dict from trajectory to cluster, or to None for no cluster. A trajectory without a
position is not in it.
"""

from collections import Counter
from functools import partial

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


def in_doubt(here, there, rules, chains):
    """Clusters that end for lost signals, and those that they may have gone on as."""
    own, other = clusters(here), clusters(there)
    ended, heirs = set(), set()
    for a in own.keys() - other.keys():
        lost = own[a] - there.keys()
        free = {member for member in own[a] - lost if there[member] is None}
        parties = {b: own[a] & members for b, members in other.items() if own[a] & members}
        parties |= {("free", k): party for k, party in enumerate([set(), *chains(free)])}
        largest = max(map(len, parties.values()))
        for b, party in parties.items():
            supposed = other | {b: other.get(b, party) | lost}
            if lost and len(party) == largest and same(a, b, own, supposed, **rules):
                ended.add(a)
                heirs.add(b)
    return ended, heirs


def lost_links(here, there, rules, linked):
    """Members that part for a lost link, the clusters that so end, and those that so begin."""
    own, other = clusters(here), clusters(there)
    severed, ended, begun = set(), set(), set()
    for a, members in own.items():
        cut = {member for member in linked(members) if there[member] not in own}
        large = {b for b in other if len(members & other[b]) >= rules["min_cluster"]}
        severed |= cut
        ended |= {a} if cut and len(large) != 1 else set()
        begun |= {b for b in large if other[b] & cut and len(large) > 1}
    return severed, ended, begun


def one_side(here, there, names, min_cluster, censored, severed):
    edge, none, one, several, with_ended, with_lasting, single = names
    own, other = clusters(here), clusters(there)
    for a, members in own.items():
        flows = {b: members & other[b] for b in other if b != a}
        large = {b: flow for b, flow in flows.items() if len(flow) >= min_cluster}
        told = set().union(*large.values())
        if a in other:
            for b, flow in large.items():
                yield with_lasting if b in own else with_ended, a, {b}, flow, bool(flow & severed)
        else:
            if len(large) != 1:
                told = set().union(*flows.values()) if large else members
            yield edge, a, (), members, a in censored
            yield [none, one, several][min(len(large), 2)], a, large, told, a in censored
        for member in members - told - other.get(a, set()):
            doubted = member not in there or member in severed
            yield single, a, {there.get(member)} - {None}, {member}, doubted


def relate(tracked, chains=lambda free, tick: [free], linked=lambda *_: (), **rules):
    """Counts of (time, relation, cluster, others, members, censored)."""
    events = Counter()
    for t in range(1, len(tracked)):
        before, after = tracked[t - 1], tracked[t]
        deaths, their_heirs = in_doubt(before, after, rules, lambda free, t=t: chains(free, t))
        births, their_sires = in_doubt(after, before, rules, lambda free, t=t: chains(free, t - 1))
        left, broken, pieces = lost_links(before, after, rules, partial(linked, t - 1, t))
        came, mended, parts = lost_links(after, before, rules, partial(linked, t, t - 1))
        deaths, births = (
            deaths | their_sires | broken | parts,
            births | their_heirs | mended | pieces,
        )
        for relation, cluster, others, members, censored in [
            *one_side(before, after, LEAVING, rules["min_cluster"], deaths, left),
            *one_side(after, before, ARRIVING, rules["min_cluster"], births, came),
        ]:
            row = t, relation, cluster, tuple(sorted(others)), tuple(sorted(members)), censored
            events[row] += 1
    return events
