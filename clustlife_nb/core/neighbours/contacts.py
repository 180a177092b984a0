"""Contacts: unbroken runs of ticks at which a pair passes the rules, and what it did meanwhile."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import from_chord
from clustlife_nb.core.kernel import Array, kernel, n_threads
from clustlife_nb.core.keys import key_of
from clustlife_nb.core.memory import most_rows
from clustlife_nb.core.neighbours.pairs import Pairs, number_runs, refuse_beyond

Columns = dict[str, Array]
_CONTACT_BYTES = 210  # At the peak, while the table is made.


def pieces_of_contacts(
    frames: Frames, pairs: Pairs, start: int, stop: int, reach: float
) -> Columns:
    """The part of each contact from tick `start` up to `stop`, sorted by first tick and pair."""
    own, previous = pairs.between(start, stop), pairs.previous()
    low = own.start
    piece = number_runs(previous[own] - np.int32(low))
    n_pieces = int(piece.max(initial=-1)) + 1
    refuse_beyond(n_pieces, most_rows(_CONTACT_BYTES * n_threads()))
    chords = _chords(pairs.a, pairs.b, previous, pairs.xyz)
    apart, moved = (from_chord(chord[own], frames.geographic) for chord in chords)
    first, last, closest = _landmarks(piece, apart, n_pieces)
    order = np.argsort(key_of(pairs.a[own][first], pairs.b[own][first]))
    first, last, closest = (pair[order] + low for pair in (first, last, closest))
    # Multiples of one power of two add up exactly, so the sums do not depend on the blocks.
    unit = 2.0 ** (math.floor(math.log2(reach)) - 26)
    sums = (np.bincount(piece, np.rint(lengths / unit))[order] * unit for lengths in (apart, moved))
    return {
        "a": frames.trajectory[pairs.a[first]],
        "b": frames.trajectory[pairs.b[first]],
        "first": pairs.tick[pairs.a[first]],
        "last": pairs.tick[pairs.a[last]],
        "goes_on": previous[first] >= 0,
        "closest": apart[closest - low],
        "place": (pairs.xyz.take(pairs.a[closest], 0) + pairs.xyz.take(pairs.b[closest], 0)) / 2,
        **dict(zip(("apart", "travelled"), sums, strict=True)),
        "lost_before": pairs.is_lost(pairs.earlier)[first],
        "lost_after": pairs.is_lost(pairs.later)[last],
    }


def whole_contacts(blocks: Iterable[Columns]) -> Columns:
    """Join the pieces that go on from one block to the next."""
    heads: list[Columns] = []
    tails: list[Columns] = []
    n_contacts, open_contacts = 0, np.empty(0, np.int64)
    open_pairs, most = pd.Index(np.empty(0, np.int64)), most_rows(_CONTACT_BYTES)
    for pieces in blocks:
        goes_on, pair = pieces.pop("goes_on"), key_of(pieces["a"], pieces["b"])
        contact = n_contacts + np.cumsum(~goes_on) - 1
        contact[goes_on] = open_contacts[open_pairs.get_indexer(pd.Index(pair[goes_on]))]
        for parts, rows in ((heads, np.flatnonzero(~goes_on)), (tails, np.flatnonzero(goes_on))):
            parts.append({name: column.take(rows, axis=0) for name, column in pieces.items()})
        tails[-1]["contact"] = contact[goes_on]
        n_contacts += len(heads[-1]["a"])
        refuse_beyond(n_contacts, most)
        is_open = pieces["last"] == pieces["last"].max(initial=0)
        open_pairs, open_contacts = pd.Index(pair[is_open]), contact[is_open]
    whole = {name: np.concatenate([part.pop(name) for part in heads]) for name in list(heads[0])}
    for tail in tails:
        contact = tail["contact"]
        closer = tail["closest"] < whole["closest"][contact]
        for name in ("closest", "place"):
            whole[name][contact[closer]] = tail[name][closer]
        for name in ("apart", "travelled"):
            whole[name][contact] += tail[name]
        for name in ("last", "lost_after"):
            whole[name][contact] = tail[name]
    return whole


@kernel
def _chords(a: Array, b: Array, previous: Array, xyz: Array) -> tuple[Array, Array]:
    """How far apart each pair is, and how far its midpoint moved since the tick before."""
    apart, moved = np.empty(len(a)), np.empty(len(a))
    for pair in range(len(a)):
        p, q, before = a[pair], b[pair], pair if previous[pair] < 0 else previous[pair]
        apart2 = moved2 = 0.0
        for k in range(3):
            apart2 += np.square(xyz[p, k] - xyz[q, k])
            moved2 += np.square((xyz[p, k] - xyz[a[before], k]) + (xyz[q, k] - xyz[b[before], k]))
        apart[pair], moved[pair] = math.sqrt(apart2), math.sqrt(moved2) / 2
    return apart, moved


@kernel
def _landmarks(piece: Array, apart: Array, n_pieces: int) -> tuple[Array, Array, Array]:
    """Each piece's first pair, its last, and the first at which the two are closest."""
    first = np.full(n_pieces, -1, np.int32)
    last, closest = np.empty(n_pieces, np.int32), np.empty(n_pieces, np.int32)
    for pair, own in enumerate(piece):
        if first[own] < 0:
            first[own] = closest[own] = pair
        elif apart[pair] < apart[closest[own]]:
            closest[own] = pair
        last[own] = pair
    return first, last, closest
