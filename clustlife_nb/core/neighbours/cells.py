"""The grid under DBSCAN: which points can be neighbours at all.

Space is cut into cubes a little wider than `reach`, so neighbours lie in cubes that touch. Each
cube is cut into eight cells, whose diagonal is under `reach`, so all points of a cell are
neighbours without a test. That keeps a crowded depot as cheap as an empty plain.
"""

import math
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.kernel import Array, kernel

# In reaches. Anything between 1/2 and 1/sqrt(3) works; the middle leaves room for rounding.
_CELL_SIDE = 0.54
_MOST_KEYS = 2.0**62


class Cells(NamedTuple):
    order: Array  # the rows, sorted by tick and cell
    xyz: Array  # the points in that order
    offsets: Array  # cell c holds xyz[offsets[c] : offsets[c + 1]]
    boxes: Array  # each cell's lowest x, y, z, then its highest
    pairs: Array  # cells of one tick whose boxes are within reach, each pair once


class TooSpreadOut(ValueError):
    """The cells cannot be numbered in 64 bits."""


def find_cells(xyz: Array, ticks: Array, reach: float) -> Cells:
    """Sort Cartesian points into cells. `ticks` holds the offsets of the ticks."""
    keys, row_strides = _keys(xyz, 1 / (_CELL_SIDE * reach))
    order, keys = _sort_each_tick(keys, ticks)
    xyz = xyz.take(order, axis=0)
    offsets, cubes, boxes, tick_cells = _cut_into_cells(xyz, keys, ticks)
    n_pairs = 2 * len(cubes)
    # Most rows of cubes are empty. A hash table of those that may not be spares the search.
    n_slots = 2 ** (32 * int(np.diff(tick_cells).max()) + 32).bit_length()
    while True:  # A second time if the guess was too small.
        pairs, beside = np.empty((n_pairs, 2), np.int32), np.zeros(n_slots, np.uint8)
        n_pairs = _list_pairs(cubes, boxes, tick_cells, row_strides, reach * reach, beside, pairs)
        if n_pairs <= len(pairs):
            return Cells(order, xyz, offsets, boxes, pairs[:n_pairs])


def _keys(xyz: Array, scale: float) -> tuple[Array, Array]:
    """Number each point's cell, and give the strides to the later rows of touching cubes."""
    low, shape = _cube_range(xyz, scale)
    if 8 * math.prod(shape.tolist()) > _MOST_KEYS:
        xyz, scale = _close_gaps(np.floor(xyz * scale)), 1.0
        low, shape = _cube_range(xyz, scale)
        if 8 * math.prod(shape.tolist()) > _MOST_KEYS:
            raise TooSpreadOut(
                f"{len(xyz):,} positions at one tick are spread over millions of times eps in "
                "every direction. Pass tile= to cluster them piece by piece."
            )
    n_x, n_y, n_z = shape.astype(np.int64)
    strides = [0, n_x]
    if n_z > 2:  # Not flat.
        strides += [n_x * (n_y - 1), n_x * n_y, n_x * (n_y + 1)]
    return _number_cells(xyz, scale, low, n_x, n_y), np.array(strides, np.int64)


def _close_gaps(cells: Array) -> Array:
    """Cell coordinates with every run of empty cubes along an axis cut down to one."""
    for column in cells.T:
        cubes, place = np.unique(column // 2, return_inverse=True)
        column[:] = 2 * np.cumsum(np.diff(cubes, prepend=cubes[0]).clip(max=2))[place] + column % 2
    return cells


@kernel
def _cube_range(xyz: Array, scale: float) -> tuple[Array, Array]:
    low, shape = np.empty(3), np.empty(3)
    for axis in range(3):
        least = most = xyz[0, axis]
        for row in range(len(xyz)):
            least, most = min(least, xyz[row, axis]), max(most, xyz[row, axis])
        low[axis] = np.floor(least * scale / 2)
        # One empty cube ends each row, so that no row touches the start of the next.
        shape[axis] = np.floor(most * scale / 2) - low[axis] + 2
    return low, shape


@kernel
def _number_cells(xyz: Array, scale: float, low: Array, n_x: int, n_y: int) -> Array:
    keys = np.empty(len(xyz), np.int64)
    for row in range(len(xyz)):
        x = int(np.floor(xyz[row, 0] * scale) - 2 * low[0])
        y = int(np.floor(xyz[row, 1] * scale) - 2 * low[1])
        z = int(np.floor(xyz[row, 2] * scale) - 2 * low[2])
        cube = ((z >> 1) * n_y + (y >> 1)) * n_x + (x >> 1)
        keys[row] = cube << 3 | (z & 1) << 2 | (y & 1) << 1 | (x & 1)
    return keys


@kernel
def _sort_each_tick(keys: Array, ticks: Array) -> tuple[Array, Array]:
    """A radix sort, several times faster here than a comparison sort. It overwrites `keys`."""
    order = np.empty(len(keys), np.int32)
    spare = np.empty(len(keys), np.int32)
    starts = np.empty(2**11 + 1, np.int32)
    sorted_keys = np.empty(len(keys), np.int64)
    for tick in range(len(ticks) - 1):
        first, last = ticks[tick], ticks[tick + 1]
        least, most = 2**62, 0
        for row in range(first, last):
            order[row] = row
            least, most = min(least, keys[row]), max(most, keys[row])
        bits = 4
        while bits < 11 and 1 << bits < last - first:
            bits += 1
        mask, shift = (1 << bits) - 1, 0
        while shift < 63 and (most - least) >> shift > 0:
            starts[: mask + 2] = 0
            for row in range(first, last):
                spare[row] = order[row]
                starts[((keys[row] - least) >> shift & mask) + 1] += 1
            for digit in range(mask):
                starts[digit + 1] += starts[digit]
            for place in range(first, last):
                digit = (keys[spare[place]] - least) >> shift & mask
                order[first + starts[digit]] = spare[place]
                starts[digit] += 1
            shift += bits
        for place in range(first, last):
            sorted_keys[place] = keys[order[place]]
    return order, sorted_keys


@kernel
def _cut_into_cells(xyz: Array, keys: Array, ticks: Array) -> tuple[Array, Array, Array, Array]:
    offsets = np.empty(len(keys) + 1, np.int32)
    cubes = np.empty(len(keys), np.int64)
    boxes = np.empty((len(keys), 6))
    tick_cells = np.zeros(len(ticks), np.int64)
    cell = -1
    for tick in range(len(ticks) - 1):
        for row in range(ticks[tick], ticks[tick + 1]):
            if row == ticks[tick] or keys[row] != keys[row - 1]:
                cell += 1
                offsets[cell], cubes[cell] = row, keys[row] >> 3
                for axis in range(3):
                    boxes[cell, axis] = boxes[cell, axis + 3] = xyz[row, axis]
            else:
                for axis in range(3):
                    boxes[cell, axis] = min(boxes[cell, axis], xyz[row, axis])
                    boxes[cell, axis + 3] = max(boxes[cell, axis + 3], xyz[row, axis])
        tick_cells[tick + 1] = cell + 1
    offsets[cell + 1] = len(keys)
    return offsets[: cell + 2], cubes[: cell + 1], boxes, tick_cells


@kernel
def _list_pairs(
    cubes: Array,
    boxes: Array,
    ticks: Array,
    row_strides: Array,
    reach2: float,
    beside: Array,
    pairs: Array,
) -> int:
    """Fill `pairs` as far as it goes, and return how many there are."""
    mask = len(beside) - 1
    hopeful = np.empty(len(cubes) + 1, np.int32)
    found = 0
    for tick in range(len(ticks) - 1):
        first, last, stamp = ticks[tick], ticks[tick + 1], tick % 255 + 1
        for a in range(first, last):
            for along in range(-1, 2):
                beside[(cubes[a] + along) & mask] = stamp
        for stride in row_strides:
            n_hopeful = 0
            for a in range(first, last):
                hopeful[n_hopeful] = a  # Written every time and kept if there is hope: no branch.
                n_hopeful += beside[(cubes[a] + stride) & mask] == stamp
            ahead = first  # Cubes are sorted, so the search never has to go back.
            for a in hopeful[:n_hopeful]:
                facing = cubes[a] + stride
                ahead = max(ahead, a + 1)
                while ahead < last and cubes[ahead] < facing - 1:
                    ahead += 1
                b = ahead
                while b < last and cubes[b] <= facing + 1:
                    gap2 = 0.0
                    for k in range(3):
                        gap = max(boxes[a, k] - boxes[b, k + 3], boxes[b, k] - boxes[a, k + 3], 0.0)
                        gap2 += gap * gap
                    if found < len(pairs):
                        pairs[found, 0], pairs[found, 1] = a, b
                    found += gap2 <= reach2
                    b += 1
    return found
