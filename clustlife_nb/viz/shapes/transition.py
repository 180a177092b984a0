"""The paper's picture: the clusters at two ticks, side by side, and the flows between them."""

import textwrap
from collections import Counter
from collections.abc import Iterable
from itertools import groupby

import numpy as np
import pandas as pd

from clustlife_nb.core.frames import ABSENT, NOISE
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.flows import is_large
from clustlife_nb.reporting.working import Event
from clustlife_nb.viz.shapes.diagram import LETTER, NO_TIP, Area, Diagram, Dots, Tip, tint
from clustlife_nb.viz.shapes.herds import Herds
from clustlife_nb.viz.shapes.labels import place
from clustlife_nb.viz.shapes.outlines import outlines
from clustlife_nb.viz.shapes.palette import (
    CLUSTER_COLOURS,
    FAINT_INK,
    GRID_COLOUR,
    INK,
    NOISE_COLOUR,
    cluster_colours,
)
from clustlife_nb.viz.shapes.placement import ELSEWHERE, MOST_SINGLES, Placement, grouped
from clustlife_nb.words import counted

# In the placement's unit, which is the distance between neighbouring members.
MARGIN, _CLEARANCE, _ARROW_ROOM = 0.85, 0.35, 7.5
HOLLOW = "white"
TICKS = "t − 1", "t"
_OUTSIDE = {NOISE: "free", ABSENT: "no position", ELSEWHERE: "other clusters"}
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_MOST_NAMES, _LONGEST_CAPTION = 12, 46


def tally(events: Iterable[Event]) -> str:
    """Name some events' relations in their order, with repeats counted."""
    counts: Counter[str] = Counter()
    for event in events:
        counts[event.relation.name + (" (censored)" if event.censored else "")] += event.n_rows
    return ", ".join(name if n == 1 else f"{n} × {name}" for name, n in counts.items())


def headline(events: list[Event]) -> str:
    """Say what happened, leaving out what another event tells from a second point of view."""
    held = {(event.relation.name, event.cluster) for event in events}
    told_by = {"JOIN": ("C_ENTER", "MERGE"), "DETACH": ("C_LEAVE", "SPLIT")}
    told = [
        event
        for event in events
        if event.relation.name not in ("START", "END")
        and not any((name, *event.others) in held for name in told_by.get(event.relation.name, ()))
    ]
    return tally(told) or "No relation holds"


def add_members(
    diagram: Diagram, places: Array, colour: str, scale: float, tips: Iterable[Tip] = ()
) -> None:
    """Add members in their cluster's colour. Free trajectories are `HOLLOW`."""
    edge, line_width = (FAINT_INK, 0.11) if colour == HOLLOW else (INK, 0.028)
    diagram.dots.append(Dots(places, 0.72 * scale, colour, edge, line_width * scale, list(tips)))


def add_outline(
    diagram: Diagram, corners: Array, colour: str, scale: float, tip: Tip = NO_TIP
) -> None:
    """Add a cluster's outline."""
    diagram.areas.append(Area(corners, tint(colour, 0.16), colour, 0.14 * scale, tip))


def _colours(ids: Array, herds: Herds | None) -> dict[int, str]:
    """Give each cluster its herd's or its id's colour, or the next if two would look like one."""
    colours = {NOISE: HOLLOW, ABSENT: GRID_COLOUR, ELSEWHERE: NOISE_COLOUR}
    shown = np.unique(ids[ids >= 0])
    shades = (herds.shades(shown) if herds else shown) % len(CLUSTER_COLOURS)
    order = pd.Index(shades).duplicated().argsort(kind="stable")  # Those that give way come last.
    for id, shade in zip(shown[order].tolist(), shades[order], strict=True):
        choices = cluster_colours(shade + np.arange(len(CLUSTER_COLOURS))).tolist()
        colours[id] = next((each for each in choices if each not in colours.values()), choices[0])
    return colours


def arrow(start: Array, end: Array, n_dots: int, scale: float) -> Array:
    """Give the corners of an arrow that is wider the more it carries."""
    width = scale * (0.03 + 0.07 * n_dots**0.85)
    head, length = 0.65 * width + 0.25 * scale, np.hypot(*(end - start))
    neck = length - min(0.5 * width + 0.75 * scale, 0.6 * length)
    half = [(0, width / 2), (neck, width / 2), (neck, head)]
    flat = np.array([*half, (length, 0), *((along, -across) for along, across in half[::-1])])
    x, y = (end - start) / length
    return np.asarray(start + flat @ [[x, y], [-y, x]])


class Transition:
    """A placement, with t moved to the right of t-1 and the middle of the two at (0, 0)."""

    def __init__(self, placement: Placement, herds: Herds | None = None) -> None:
        self.placement, self.events, self._colours = (
            placement,
            placement.events,
            _colours(placement.ids, herds),
        )
        points = placement.points * [1, -1]
        points -= (points.min(axis=1, keepdims=True) + points.max(axis=1, keepdims=True)) / 2
        half_width = points[..., 0].max(axis=1) + MARGIN  # From each tick's middle to its edge.
        self.height = 2 * (points[..., 1].max() + MARGIN)
        # Steep arrows would run through the neighbours of their clusters.
        self.width = 2 * half_width.sum() + max(
            _ARROW_ROOM, 0.4 * self.height if placement.schematic else 0
        )
        self._columns = (self.width / 2 - half_width) * [-1, 1]
        points[..., 0] += self._columns[:, None]
        self._points, self._few_ids = points, placement.ids.max() < 10

    def name(self, id: int) -> str:
        """Name a cluster as the paper does, unless long numbers would be too small to read."""
        if id < 0:
            return _OUTSIDE[id]
        return f"c{id}".translate(_SUBSCRIPTS) if self._few_ids else f"c{id}"

    def captions(self) -> list[tuple[int, str]]:
        """Give the lines that list each cluster's events, with the cluster's id."""
        lines = []
        for id, events in groupby(self.events, lambda event: event.cluster):
            # Lines break between relations only.
            text = f"{self.name(id)}  {tally(events)}".replace(" ", "~").replace(",~", ", ")
            wrapped = textwrap.wrap(text, _LONGEST_CAPTION, subsequent_indent=" " * 6)
            lines += [(id, line.replace("~", " ")) for line in wrapped]
        return lines

    def add_captions(self, diagram: Diagram, left: float, top: float) -> None:
        """Add the captions, from the height `top` downwards."""
        for row, (id, line) in enumerate(self.captions()):
            y, colour = top + row * diagram.line, self._colours[id]
            if not line.startswith(" "):
                dot = np.array([[left + 0.2 * diagram.line, y]])
                diagram.dots.append(Dots(dot, 0.6 * diagram.font, colour, colour))
            diagram.write(left + 0.65 * diagram.line, y, line)

    def add_to(self, diagram: Diagram, middle: Array, scale: float, top: float) -> None:
        """Add the two ticks about `middle`, with their names at the height `top`."""
        points, ids = middle + scale * self._points, self.placement.ids
        hulls: dict[tuple[int, int], Array] = {}
        for tick, column in enumerate(self._columns):
            diagram.note(middle[0] + scale * column, top, TICKS[tick])
            # Those in no cluster are a group for each cluster that they come from or go to.
            is_free = np.isin(ids[tick], (NOISE, ABSENT))
            groups = grouped(ids[tick], np.where(is_free, ids[1 - tick], 0))
            for (id, _), dots in groups.items():
                hull = outlines(points[tick, dots], np.array([0, len(dots)]), MARGIN * scale, 96)[0]
                self._add_group(diagram, tick, id, dots, points[tick, dots], hull, scale)
                if not is_free[dots[0]] or (self.placement.schematic and len(dots) > MOST_SINGLES):
                    hulls |= {(tick, dot): hull for dot in dots}

        self._add_flows(diagram, points, hulls, scale)

    def _add_flows(
        self, diagram: Diagram, points: Array, hulls: dict[tuple[int, int], Array], scale: float
    ) -> None:
        """Add an arrow for each large flow or crowd, and for each other trajectory."""
        badges = []
        for (source, target), dots in grouped(*self.placement.ids).items():
            size, least = len(self._members(dots)), self.placement.working.rules.min_cluster
            large = min(source, target) >= 0 and bool(is_large(size, least))
            broad = large or ELSEWHERE in (source, target)
            as_one = broad or (self.placement.schematic and size > MOST_SINGLES)
            colour = self._colours[source] if source == target >= 0 else FAINT_INK
            what = f"{self.name(source)} to {self.name(target)}: {counted(size, 'trajectory')}"
            for carried in [dots] if as_one else [[dot] for dot in dots]:
                start, end = points[:, carried].mean(axis=1)
                along = (end - start) / np.hypot(*(end - start))
                start = _leave(start, along, hulls.get((0, carried[0])), scale)
                end = _leave(end, -along, hulls.get((1, carried[0])), scale)
                tip = Tip(f"{what}, a large flow" if large else what, self._names(carried))
                corners = arrow(start, end, len(carried) if broad else 1, scale)
                diagram.areas.append(Area(corners, colour, colour, 0, tip))
                if as_one:
                    badges.append((start, end, f"{size:,}", colour, tip))
        _add_badges(diagram, badges)

    def _add_group(
        self,
        diagram: Diagram,
        tick: int,
        id: int,
        dots: list[int],
        at: Array,
        hull: Array,
        scale: float,
    ) -> None:
        size, ways = len(self._members(dots)), self.placement.ids[:, dots].T.tolist()
        tips = (
            Tip(f"{self.name(source)} to {self.name(target)}", self._names([dot]))
            for dot, (source, target) in zip(dots, ways, strict=True)
        )
        add_members(diagram, at, self._colours[id], scale, tips)
        if id not in (NOISE, ABSENT):
            events = tally(event for event in self.events if event.cluster == id)
            what = f"{self.name(id)} at {TICKS[tick]}: {counted(size, 'member')}. {events}"
            add_outline(diagram, hull, self._colours[id], scale, Tip(what, self._names(dots)))
        (left, top), (right, bottom) = hull.min(axis=0), hull.max(axis=0)
        x = right + 0.35 * diagram.line if tick else left - 0.35 * diagram.line
        y, align = (top + bottom) / 2, "left" if tick else "right"
        if id >= 0:
            diagram.write(x, y - 0.42 * diagram.line, self.name(id), 1.15, align=align)
            diagram.write(x, y + 0.45 * diagram.line, f"{size:,}", align=align, style="bold")
        elif self.placement.schematic:
            diagram.note(x, y, f"{self.name(id)}: {size:,}", align)

    def _members(self, dots: list[int]) -> list[int]:
        return [member for dot in dots for member in self.placement.members[dot]]

    def _names(self, dots: list[int]) -> str:
        members = sorted(self._members(dots))
        names = ", ".join(map(str, self.placement.working.names[members[:_MOST_NAMES]]))
        more = len(members) - _MOST_NAMES
        return f"{names} and {more:,} more" if more > 0 else names


def _leave(start: Array, along: Array, hull: Array | None, scale: float) -> Array:
    """Find where an arrow from `start` is clear of its dot, or of the convex outline round it."""
    if hull is None:
        return np.asarray(start + 2 * _CLEARANCE * scale * along)
    angles = np.arange(len(hull)) * 2 * np.pi / len(hull)
    outward = np.column_stack([np.cos(angles), np.sin(angles)])
    room, speed = ((hull - start) * outward).sum(axis=1), outward @ along
    return np.asarray(start + ((room / speed.clip(1e-9)).min() + _CLEARANCE * scale) * along)


def _add_badges(diagram: Diagram, badges: list[tuple[Array, Array, str, str, Tip]]) -> None:
    """Write its size on each arrow, near the middle but clear of the others."""
    size, along = 0.9 * diagram.font, np.array([[0.45], [0.27], [0.63], [0.14], [0.76]])
    choices = np.array([start + along * (end - start) for start, end, *_ in badges]).reshape(
        -1, 5, 2
    )
    boxes = np.array([[LETTER * len(text) + 0.5, 1.4] for _, _, text, *_ in badges]) * size
    for middle, (*_, text, colour, tip) in zip(place(choices, boxes), badges, strict=True):
        if np.isnan(middle).any():  # Hover still tells it.
            continue
        inner = np.array([max(LETTER * len(text) - 0.55, 0.1), 0.45]) * size / 2
        core = middle + inner * [[-1, -1], [1, -1], [1, 1], [-1, 1]]
        corners = outlines(core, np.array([0, 4]), 0.47 * size, 24)[0]
        diagram.areas.append(Area(corners, "white", colour, 0.07 * size, tip))
        diagram.write(middle[0], middle[1], text, 0.9, align="center")
