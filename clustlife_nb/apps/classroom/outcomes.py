"""A map of which relations hold for which sizes."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from clustlife_nb.apps.classroom.content import FONT, HEIGHT, WIDTH, Example, labels_of
from clustlife_nb.core.frames import Frames, from_grid
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.definitions import RELATIONS
from clustlife_nb.core.relations.identity import Rules, lasting_ids
from clustlife_nb.core.seen.steps import see
from clustlife_nb.datasets.layout import Flow
from clustlife_nb.viz.shapes.diagram import LETTER, Area, Diagram, tint
from clustlife_nb.viz.shapes.palette import INK, MARKS

_LEFT, _TOP, _RIGHT, _BOTTOM = 34, 72, WIDTH - 8, HEIGHT - 40  # The grid's edges, in pixels.
_TINTS = {"SPLIT": 0.3, "DISPERSE": 0.5, "C_LEAVE": 0.25, "GROUP": 0.4, "DETACH": 0.15}


def outcomes(example: Example, n_members: int, rules: Rules) -> Array:
    """Tell on (x, y, relation) which of an example's outcomes hold, for each pair of sizes."""
    most = example.most(n_members)
    scenes = (example.flows(n_members, *sizes) for sizes in np.ndindex(most[0] + 1, most[1] + 1))
    frames, scene_of = _all_at_once(tuple(map(tuple, scenes)))
    frames = replace(frames, cluster=lasting_ids(frames, rules)[0])
    steps = see(frames, rules)
    snapshots, events = steps.snapshots, steps.events()
    first_member = frames.trajectory[snapshots.rows[snapshots.offsets[events.snapshot]]]
    holds = np.zeros((most[0] + 1, most[1] + 1, len(RELATIONS)), bool)
    holds.reshape(-1, len(RELATIONS))[scene_of[first_member], events.relation] = True
    return holds[..., [RELATIONS.index(name) for name in example.outcomes]]


@lru_cache(4)
def _all_at_once(scenes: tuple[tuple[Flow, ...], ...]) -> tuple[Frames, Array]:
    """Put scenes in the same two ticks, each with trajectories and clusters of its own."""
    each = [labels_of(list(flows)) for flows in scenes]
    labels, scene_of = np.vstack(each), np.repeat(range(len(each)), list(map(len, each)))
    labels = np.where(labels < 0, labels, labels + (labels.max() + 1) * scene_of[:, None])
    return from_grid([], labels, False), scene_of


def outcome_map(example: Example, n_members: int, rules: Rules) -> Diagram:
    """Give the outcomes as marks on a grid, whose cells are tinted by the first of them."""
    holds, diagram = outcomes(example, n_members, rules), Diagram(WIDTH, FONT, HEIGHT)
    diagram.write(8, diagram.line, example.title, 1.15, style="bold")
    cell = _cell(example, n_members)
    middles = np.moveaxis(np.indices(holds.shape[:2]) + 0.5, 0, -1) * cell + [_LEFT, _BOTTOM]

    diagram.box(_LEFT, _TOP, _RIGHT, _BOTTOM, "#F4F4F4")
    first = np.where(holds.any(axis=2), holds.argmax(axis=2), -1)
    for place, name in enumerate(example.outcomes):
        colour = tint(MARKS[name].colour, _TINTS.get(name, 0.08))
        # A box for each run of cells along a row, which reaches just under the row above.
        y, x = np.nonzero(np.diff(place == first.T, prepend=False, append=False))
        for left, right, bottom in zip(x[::2], x[1::2], _BOTTOM + y[::2] * cell[1], strict=True):
            edges = _LEFT + left * cell[0], _LEFT + right * cell[0]
            diagram.box(edges[0], bottom + cell[1] - 0.3, edges[1], bottom, colour)

    # The marks of one cell stand above each other, or beside each other if it is wide.
    n_marks, along = holds.sum(axis=2, keepdims=True).clip(1), int(-cell[1] > cell[0])
    shifts = 0.85 * abs(cell[along]) * ((holds.cumsum(axis=2) - 0.5) / n_marks - 0.5)
    size = min(9, 0.72 * abs(cell).min(), 0.8 * abs(cell).max() / n_marks.max())
    left = 8.0
    for place in np.flatnonzero(holds.any(axis=(0, 1))).tolist():
        name, where = example.outcomes[place], holds[..., place]
        places = middles[where]
        places[:, along] += shifts[..., place][where]
        diagram.marks(places, name, size)
        diagram.marks(np.array([[left + 4, 2.1 * diagram.line]]), name, 8)
        diagram.write(left + 11, 2.1 * diagram.line, name, 0.8)
        left += 20 + 0.8 * FONT * LETTER * len(name)

    for axis, n in enumerate(holds.shape[:2]):
        for tick in range(0, n, 1 if n < 12 else 2 if n < 22 else 5):
            if axis:
                diagram.write(_LEFT - 5, middles[0, tick, 1], str(tick), 0.85, align="right")
            else:
                diagram.write(middles[tick, 0, 0], _BOTTOM + 10, str(tick), 0.85, align="center")
    diagram.note((_LEFT + _RIGHT) / 2, HEIGHT - 12, example.labels[0])
    diagram.note(8, _TOP - 11, example.labels[1], "left")
    return diagram


def cursor(example: Example, n_members: int, x: int, y: int) -> Area:
    """Give a frame round one cell of the map."""
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) + np.array([x, y])
    return Area(corners * _cell(example, n_members) + [_LEFT, _BOTTOM], "none", INK, 2.5)


def _cell(example: Example, n_members: int) -> Array:
    return np.asarray([_RIGHT - _LEFT, _TOP - _BOTTOM] / np.add(example.most(n_members), 1))
