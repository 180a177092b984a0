"""What the lessons teach, whether a notebook shows it or the page."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.frames import NOISE, Frames, from_grid
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.definitions import DEFINITIONS
from clustlife_nb.core.relations.identity import Rules, lasting_ids
from clustlife_nb.core.seen.steps import see
from clustlife_nb.datasets.layout import Flow, transition
from clustlife_nb.datasets.scenes import SCENES
from clustlife_nb.reporting.findings import Finding
from clustlife_nb.reporting.working import Event, Working
from clustlife_nb.viz.shapes import panels
from clustlife_nb.viz.shapes.diagram import Diagram
from clustlife_nb.viz.shapes.placement import as_placed
from clustlife_nb.viz.shapes.transition import Transition

WIDTH, HEIGHT, FONT = 400, 330, 13  # Of every picture, in pixels.
# START and END go with every birth and death, so they would be too easy an answer.
ANSWERS = tuple(name for name in DEFINITIONS if name not in ("START", "END"))


class Example(NamedTuple):
    """A family of scenes: a cluster of some size, and two more sizes that vary."""

    title: str
    flows: Callable[[int, int, int], list[Flow]]
    labels: tuple[str, str]
    most: Callable[[int], tuple[int, int]]  # The greatest two sizes, given the cluster's.
    n_members: int
    cases: dict[str, tuple[int, int]]
    outcomes: tuple[str, ...]  # The relations in question. The first that holds is the answer.


FIGURE_7 = Example(
    "C_LEAVE or SPLIT?",
    lambda n, x, y: [("A", "B", x), ("A", "A", n - x - y), ("A", "C", y)],
    ("upper group", "lower group"),
    lambda n: (n // 2, n // 2),
    40,
    {"Figure 7(a)": (4, 4), "Figure 7(b)": (14, 13)},
    ("SPLIT", "C_LEAVE", "DISPERSE", "JOIN", "T_LEAVE"),
)
FIGURE_8 = Example(
    "DETACH or GROUP?",
    lambda n, x, y: [("A", "A", n - x), ("A", "B", x), (None, "B", y)],
    ("members that leave", "free trajectories"),
    lambda n: (n, 6),
    20,
    {"Figure 8(a)": (4, 3), "Figure 8(b)": (10, 3), "Figure 8(c)": (1, 3)},
    ("GROUP", "DETACH", "SPLIT", "C_LEAVE", "DISPERSE", "JOIN", "T_LEAVE"),
)


def labels_of(flows: list[Flow]) -> Array:
    """Give each trajectory of a scene its group's label, on (trajectory, tick)."""
    labels = [[NOISE if name is None else ord(name) for name in flow[:2]] for flow in flows]
    return np.repeat(labels, [flow[2] for flow in flows], axis=0)


@lru_cache(64)
def _frames(*flows: Flow) -> Frames:
    scene = transition(flows)
    return from_grid([scene["x"].values, scene["y"].values], labels_of(list(flows)), False)


def worked(flows: list[Flow], rules: Rules) -> Working:
    """Track a scene. Its groups are laid out to be just what DBSCAN would find."""
    frames = _frames(*flows)
    frames = replace(frames, cluster=lasting_ids(frames, rules)[0])
    return Working(see(frames, rules), np.arange(1, frames.offsets[1] + 1))


def picture(working: Working, event: Event | None = None, *, answer: bool = True) -> Diagram:
    """Give the shapes of a lesson's scene, headed by the event at hand if there is one."""
    scene = Transition(as_placed(working))
    title = f"{event.relation.name} of {scene.name(event.cluster)}" if event else ""
    return panels.fitted(scene, WIDTH, HEIGHT, FONT, answer=answer, title=title)


def deciding(example: Example, working: Working) -> list[int]:
    """Find the place among the events of the one that answers an example's question, if any."""
    last = {event.relation.name: place for place, event in enumerate(working.events)}
    return [last[name] for name in example.outcomes if name in last][:1]


class Stop(NamedTuple):
    """A relation on the tour."""

    picture: Diagram
    heading: str
    text: str
    findings: list[Finding]


def stop(name: str) -> Stop:
    """Give a relation's scene, what to say of it, and its conditions."""
    relation, working = DEFINITIONS[name], worked(SCENES[name.lower()].flows, Rules())
    event = next(event for event in working.events if event.relation.name == name)
    text = (
        f"Look at cluster {event.cluster}. The relation's mirror image in time is "
        f"{relation.mirror}. The paper defines it in section {relation.section}."
    )
    findings = [working.finding(event), *working.identity(event.cluster)[:1]]
    return Stop(picture(working, event), f"{name}: {relation.meaning}", text, findings)


class Question(NamedTuple):
    """A scene in which a cluster has just one of the `ANSWERS`."""

    working: Working
    event: Event

    @property
    def relation(self) -> str:
        """The right answer."""
        return self.event.relation.name

    @property
    def prompt(self) -> str:
        """The question in words."""
        return f"Which relation holds for cluster {self.event.cluster}?"

    def picture(self, *, answer: bool) -> Diagram:
        """Give the scene, with or without what gives the answer away."""
        return picture(self.working, self.event if answer else None, answer=answer)

    def marking(self, answer: str) -> tuple[str, list[Finding]]:
        """Give the verdict on an answer: what it fails, if anything, and what does hold."""
        right = self.working.finding(self.event)
        if answer == self.relation:
            return f"Right: it is {answer}.", [right]
        failed = self.working.why_not(answer, self.event.cluster)
        return f"Not {answer}: it is {self.relation}.", [failed, right]


def questions(rng: np.random.Generator) -> Iterator[Question]:
    """Ask without end, in rounds that have each answer once."""
    while True:
        for wanted in rng.permutation(ANSWERS).tolist():
            yield _question(wanted, rng)


def _question(wanted: str, rng: np.random.Generator) -> Question:
    """Try the relation's scene with other sizes, which may well make it another's."""
    while True:
        flows = [
            (before, after, int(np.ceil(count * rng.uniform(0.5, 1.4))))
            for before, after, count in SCENES[wanted.lower()].flows
        ]
        working = worked(flows, Rules())
        for cluster in working.clusters:
            own = [e for e in working.events if e.cluster == cluster and e.relation.name in ANSWERS]
            if {event.relation.name for event in own} == {wanted}:
                return Question(working, own[0])
