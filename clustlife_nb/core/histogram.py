"""Quantiles of positive numbers that come in parts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.kernel import Array

_BITS_DROPPED = 40  # Of a float's 52: numbers in one bin differ by at most one part in 4,096.
_BLOCK = 2**20  # numbers that are sorted at once


class Histogram(NamedTuple):
    """Counts in narrow bins, each known by its largest value. It does not depend on the parts.

    >>> Histogram.joined([Histogram.of(np.array([60, 1])), Histogram.of(np.array([30]))]).median()
    30.0
    """

    values: Array
    counts: Array

    @staticmethod
    def of(values: Array) -> Histogram:
        """The histogram of some numbers."""
        blocks = np.array_split(values, len(values) // _BLOCK + 1)
        return Histogram.joined(np.unique(block, return_counts=True) for block in blocks)

    @staticmethod
    def joined(parts: Iterable[tuple[Array, Array]]) -> Histogram:
        """The histogram of all the parts' numbers."""
        values, counts = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(values, kind="stable")
        bins = values[order].astype(np.float64).view(np.int64) >> _BITS_DROPPED
        last = np.flatnonzero(np.diff(bins, append=-1))
        return Histogram(values[order][last], np.diff(counts[order].cumsum()[last], prepend=0))

    def quantile(self, share: float) -> float:
        """The value at this share of the sorted numbers; between two, the lower."""
        return self._at(int((self.counts.sum() - 1) * share))

    def median(self) -> float:
        """The median, or 0 if there are no numbers."""
        total = int(self.counts.sum())
        return (self._at((total - 1) // 2) + self._at(total // 2)) / 2 if total else 0.0

    def _at(self, rank: int) -> float:
        value: float = self.values[self.counts.cumsum().searchsorted(rank, "right")].item()
        return value
