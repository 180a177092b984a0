"""How many fixes each device missed, as shares and in words."""

from itertools import chain

import numpy as np

from clustlife_nb.reporting.phrases import MOST_LISTED, percent, some_of
from clustlife_nb.words import counted


def missed_shares(*counts: dict[str, list[int]]) -> dict[str, float]:
    """From each id's missed and taken fixes. A blank row also leaves a gap, so the larger holds."""
    shares: dict[str, float] = {}
    for name, (n_missed, n_taken) in chain.from_iterable(each.items() for each in counts):
        shares[name] = max(shares.get(name, 0), n_missed / (n_missed + n_taken))
    return dict(sorted(shares.items()))


def missed_text(missed: dict[str, float]) -> str:
    """Each device's share; or for a fleet, where ten ids would say nothing, how they are spread."""
    worst_first = sorted(missed, key=lambda name: -missed[name])
    if len(missed) <= MOST_LISTED:
        return some_of([f"{name}: {percent(missed[name])}" for name in worst_first])
    sentences, shares = [], [share for share in missed.values() if share < 1]
    if shares:
        usual, worst = float(np.median(shares)), worst_first[len(missed) - len(shares)]
        sentences.append(
            f"{counted(len(shares), 'trajectory')} missed some: usually {percent(usual)} of those "
            f"that were due, and at most {percent(missed[worst])} ({worst})."
        )
    if n_without := len(missed) - len(shares):
        sentences.append(f"{counted(n_without, 'id')} never had a position.")
    return " ".join([*sentences, "cl.quality(...).missed has each one's share."])
