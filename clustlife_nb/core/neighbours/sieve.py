"""Set aside the points that are plainly noise. In a fleet those are most of them.

Points are counted in the squares of a plane, through a hash table. Flattening and collisions make
points seem nearer than they are, so they may keep some noise, but can lose nothing else.
"""

import numpy as np

from clustlife_nb.core.kernel import Array, kernel

_SIDE = 1.01  # In reaches. Then nine squares cover all within reach, whatever the rounding.
_FARTHEST = 2.0**40  # In squares. Points beyond are drawn in, to keep their numbers exact.
_ROW = 40_503  # Slots from one row of squares to the next: 2**16 over the golden ratio.
_MOST, _KEPT = 254, 255  # A slot counts up to the one, or holds the other as a mark.


def maybe_clustered(
    xyz: Array, ticks: Array, reach: float, min_samples: int
) -> tuple[Array, Array]:
    """Give the rows that may be core points or their neighbours, and the ticks' offsets in those.

    >>> xyz = np.array([[0.0, 0, 0], [50, 0, 0], [1, 0, 0]])
    >>> maybe_clustered(xyz, np.array([0, 3]), 1, 2)[0].tolist()
    [0, 2]
    """
    _, one, other = np.argsort(np.ptp(xyz[:: len(xyz) // 64 + 1], axis=0)).tolist()
    slots = _slots(xyz, one, other, 1 / (_SIDE * reach), np.empty(len(xyz), np.int64))
    counts = np.zeros(1 << (32 * int(np.diff(ticks).max())).bit_length(), np.uint8)
    rows = np.empty(len(xyz) + 1, np.int32)
    offsets = _sieve(slots, ticks, min(min_samples, _MOST), counts, rows)
    return rows[: offsets[-1]], offsets


@kernel
def _slots(xyz: Array, one: int, other: int, scale: float, slots: Array) -> Array:
    for row in range(len(xyz)):
        u = int(min(max(xyz[row, one] * scale, -_FARTHEST), _FARTHEST) + _FARTHEST)
        v = int(min(max(xyz[row, other] * scale, -_FARTHEST), _FARTHEST) + _FARTHEST)
        slots[row] = v * _ROW + u
    return slots


@kernel
def _sieve(slots: Array, ticks: Array, least: int, counts: Array, rows: Array) -> Array:
    offsets, mask, n_kept = np.zeros(len(ticks), np.int64), len(counts) - 1, 0
    for tick in range(len(ticks) - 1):
        own = slots[ticks[tick] : ticks[tick + 1]]
        for slot in own:
            counts[slot & mask] = min(int(counts[slot & mask]) + 1, _MOST)
        n_cores = n_kept  # Those that may be core points are listed where the kept rows will go.
        for k, slot in enumerate(own):
            near = 0
            for v in range(-1, 2):
                for u in range(-1, 2):
                    near += int(counts[np.uint64((slot + v * _ROW + u) & mask)])
            rows[n_cores] = k  # Written every time and kept if need be: no branch.
            n_cores += near >= least
        for k in rows[n_kept:n_cores]:
            for v in range(-1, 2):
                for u in range(-1, 2):
                    at = np.uint64((own[k] + v * _ROW + u) & mask)
                    counts[at] = _KEPT * int(counts[at] > 0)
        for k, slot in enumerate(own):
            rows[n_kept] = ticks[tick] + k
            n_kept += int(counts[slot & mask] == _KEPT)
        for slot in own:
            counts[slot & mask] = 0
        offsets[tick + 1] = n_kept
    return offsets
