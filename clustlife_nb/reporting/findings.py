"""Findings: conditions with their numbers in, and the identity test worded as one."""

from typing import NamedTuple

import numpy as np

from clustlife_nb.core.relations.identity import Evidence, Rules
from clustlife_nb.words import counted


class Condition(NamedTuple):
    """Whether a condition holds, and the facts that decide it."""

    holds: bool
    text: str

    @property
    def mark(self) -> str:
        """A tick or a cross."""
        return "✓" if self.holds else "✗"


class Finding(NamedTuple):
    """Some conditions, and what follows from them."""

    title: str
    conditions: tuple[Condition, ...]
    verdict: str = ""


class LargeFlow(NamedTuple):
    """A large flow, between clusters of these ids and sizes."""

    evidence: Evidence
    ids: list[int]
    sizes: list[int]

    def finding(self, rules: Rules) -> Finding:
        """Give its identity test."""
        seen, ids, sizes = self
        test, shared, least = seen.test(rules), int(seen.shared), rules.min_shared
        texts = [(test.large, f"they share {shared} >= {rules.min_cluster} = min_cluster")]
        for name, holds, counts, size in (
            ("earlier", test.own_share, int(seen.own_size), sizes[0]),
            ("later", test.other_share, int(seen.other_size), sizes[1]),
        ):
            share = shared / counts
            # Enough digits that a share just short of the threshold does not print as equal to it.
            n = next((n for n in range(2, 9) if holds or f"{share:.{n}f}" != f"{least:.{n}f}"), 9)
            text = f"of the {name}: {shared}/{counts} = {share:.{n}f} {'>=' if holds else '<'} "
            strays = f" (without {counted(size - counts, 'stray')})" if size > counts else ""
            texts.append((holds, f"{text}{least:.{n}f}{strays}"))
        if least <= 0.5:  # Above that, the shares already say so.
            text = f"{shared} {'>' if test.largest else '<='} {seen.rival}"
            texts.append((test.largest, f"{text}, the largest other flow of either"))
        if not np.isnan(seen.distance):
            text = f"centres {seen.distance:.4g} apart {'<=' if test.near else '>'}"
            texts.append((test.near, f"{text} {rules.max_dist_centroid:g} = max_dist_centroid"))
        return Finding(
            f"Cluster {ids[0]} at t-1 ({sizes[0]} members) "
            f"and cluster {ids[1]} at t ({sizes[1]} members)",
            tuple(Condition(bool(holds), text) for holds, text in texts),
            "so the same cluster" if all(test) else "so not the same cluster",
        )
