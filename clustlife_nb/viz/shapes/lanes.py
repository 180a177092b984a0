"""Where the bands of an alluvial diagram lie: apart, near their partners, and seldom crossed."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from clustlife_nb.core.kernel import Array

_SWEEPS = 3


class Links(NamedTuple):
    """Flows between bands. Each joins `source` at the tick before `tick` to `target`."""

    source: Array
    target: Array
    tick: Array
    n_members: Array


def place_herds(
    herd: Array, first: Array, last: Array, clearance: Array, thickness: Array, links: Links
) -> Array:
    """Give the height of each band's middle, which is one for all the bands of a herd."""
    apart = np.zeros((herd.max() + 1,) * 2)
    np.maximum.at(apart, (herd[:, None], herd), clearance)
    ends = pd.DataFrame({"first": first, "last": last, "thickness": thickness}).groupby(herd)
    start, stop, thick = ends.agg({"first": "min", "last": "max", "thickness": "max"}).to_numpy().T
    # A herd's lane stays free through its pauses, as far as the line across them needs.
    within = (start[:, None] <= last) & (first <= stop[:, None])
    np.maximum.at(apart, (np.arange(len(apart))[:, None], herd), within * (thickness / 2 + 1))
    apart = np.maximum(apart, apart.T)
    np.fill_diagonal(apart, 0)
    links = Links(herd[links.source], herd[links.target], links.tick, links.n_members)
    links = Links(*(column[links.source != links.target] for column in links))
    return np.asarray(_place_bands(start, stop, apart, thick, links)[herd])


def _place_bands(
    first: Array, last: Array, clearance: Array, thickness: Array, links: Links
) -> Array:
    """Give the height of each band's middle, given its first and last tick.

    Bands i and j stay `clearance[i, j]` apart. They come largest first, and each in turn takes
    the cheapest free place; then each may move again a few times, now knowing the others.
    """
    y = np.full(len(first), np.nan)
    crossable = (first[:, None] < links.tick) & (links.tick <= last[:, None])
    order = _along_links(len(first), links)
    unit = float(np.median(thickness))
    for band in order * _SWEEPS:
        y[band] = np.nan
        y[band] = _best_place(band, y, clearance[band], thickness, crossable, links, unit)
    return y


def _along_links(n_bands: int, links: Links) -> list[int]:
    """Give the bands, each time taking the one with most members in common with those before."""
    shared = np.zeros((n_bands, n_bands))
    np.add.at(shared, (links.source, links.target), links.n_members)
    pull, order = np.zeros(n_bands), []
    for _ in range(n_bands):
        band = int(pull.argmax())
        order.append(band)
        pull += shared[band] + shared[:, band]
        pull[band] = -np.inf
    return order


def _best_place(
    band: int,
    y: Array,
    clearance: Array,
    thickness: Array,
    crossable: Array,
    links: Links,
    unit: float,
) -> float:
    placed = ~np.isnan(y)
    if not placed.any():
        return 0.0
    partner = np.where(links.source == band, links.target, links.source)
    own = np.flatnonzero(((links.source == band) | (links.target == band)) & placed[partner])
    there, weight = y[partner[own]], links.n_members[own] / max(links.n_members[own].sum(), 1)
    low, high = np.nanmin(y - thickness / 2), np.nanmax(y + thickness / 2)
    wanted = there @ weight if len(own) else (low + high) / 2

    near = placed & (clearance > 0)
    places = np.concatenate([[wanted], y[near] - clearance[near], y[near] + clearance[near]])
    places = places[(abs(places[:, None] - y[near]) >= clearance[near] * (1 - 1e-9)).all(axis=1)]

    def between(middle: Array, one: Array, other: Array) -> Array:
        return np.asarray((middle - one) * (middle - other) < 0)

    link, obstacle = np.nonzero(crossable[:, own].T)
    crossings = between(y[obstacle], places[:, None], there[link]).sum(axis=1)
    passing = crossable[band]
    crossings += between(places[:, None], y[links.source[passing]], y[links.target[passing]]).sum(1)
    growth = np.maximum(abs(places - (low + high) / 2) + (thickness[band] - high + low) / 2, 0)
    cost = crossings + (0.3 * abs(places - wanted) + 0.4 * growth) / unit
    return float(places[cost.argmin()])
