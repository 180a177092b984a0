"""A tour of the 14 relations, and a quiz on them."""

from typing import Any, NamedTuple

import ipywidgets as widgets
import numpy as np
import xarray as xr

from clustlife_nb.apps.classroom.parts import Lesson, conditions, picture, row
from clustlife_nb.core.relations.definitions import DEFINITIONS
from clustlife_nb.datasets import load, transition
from clustlife_nb.datasets.scenes import SCENES
from clustlife_nb.tables.events import relate
from clustlife_nb.tracking.detect import detect
from clustlife_nb.viz import figures
from clustlife_nb.viz.figures_drawing import cluster_name

# START and END go with every birth and death, so they would be too easy an answer.
ANSWERS = figures.PLATE[2:]
_BESIDE_PICTURE = {"flex": "1 1 320px", "max_width": "520px"}


def tour() -> "Tour":
    """The 14 relations one by one, each with its scene and its conditions.

    >>> lesson = cl.classroom.tour()
    >>> lesson.relation.value = "MERGE"
    >>> "mirror image in time is SPLIT" in lesson.text.value
    True
    """
    return Tour()


def quiz(seed: int | None = None) -> "Quiz":
    """Name the relation in a random scene. With one `seed`, a class gets the same questions.

    >>> lesson = cl.classroom.quiz(seed=1)
    >>> lesson.answers[lesson.question.relation].click()
    >>> lesson.score.value
    'Score: 1 of 1'
    """
    return Quiz(np.random.default_rng(seed))


class Tour(Lesson):
    def __init__(self) -> None:
        self.relation = widgets.ToggleButtons(options=figures.PLATE, style={"button_width": "92px"})
        self.scene, self.text = picture(), widgets.HTML(layout=_BESIDE_PICTURE)
        self.view = widgets.VBox([self.relation, row(self.scene, self.text)])
        self.relation.observe(self._draw, "value")
        self._draw()

    def _draw(self, _change: Any = None) -> None:
        relation = self.relation.value
        scene = load(relation.lower())
        events = _events(scene)
        cluster = events["cluster"][events["relation"] == relation].iloc[0]
        mirror = DEFINITIONS[relation].mirror
        self.scene.value = figures.as_svg(figures.scene(scene, title=relation))
        self.text.value = (
            f"<h3 style='margin:.3em 0'>{scene.attrs['title']}</h3>"
            f"<p>Look at {cluster_name(cluster)}. The relation's mirror image in time is {mirror}."
            f"</p>{conditions(scene, cluster)}"
        )


class Question(NamedTuple):
    scene: xr.Dataset
    cluster: int
    relation: str


def ask(rng: np.random.Generator) -> Question:
    """A relation's scene with other sizes, which may well make it another's: `relate` decides."""
    while True:
        wanted = rng.choice(ANSWERS)
        flows = [
            (before, after, int(np.ceil(count * rng.uniform(0.5, 1.4))))
            for before, after, count in SCENES[wanted.lower()].flows
        ]
        scene = transition(flows)
        events = _events(scene)
        events = events[events["relation"].isin(ANSWERS)].drop_duplicates(["cluster", "relation"])
        clear = events.drop_duplicates("cluster", keep=False)
        if len(clear):
            event = clear.iloc[int(np.argmax(clear["relation"] == wanted))]
            return Question(scene, int(event["cluster"]), event["relation"])


class Quiz(Lesson):
    def __init__(self, rng: np.random.Generator) -> None:
        self._rng, self._right, self._asked = rng, 0, 0
        self.answers = {
            name: widgets.Button(description=name, layout={"width": "100px"}) for name in ANSWERS
        }
        self.next = widgets.Button(description="Next scene", button_style="primary")
        self.scene, self.score = picture(), widgets.Label()
        self.prompt, self.verdict = widgets.HTML(), widgets.HTML()
        choices = widgets.GridBox(
            list(self.answers.values()), layout={"grid_template_columns": "repeat(4, 104px)"}
        )
        side = [self.prompt, choices, row(self.next, self.score), self.verdict]
        self.view = row(self.scene, widgets.VBox(side, layout=_BESIDE_PICTURE))
        for button in self.answers.values():
            button.on_click(self._mark)
        self.next.on_click(self._pose)
        self._pose()

    def _pose(self, _button: Any = None) -> None:
        self.question, self._open = ask(self._rng), True
        self.scene.value = figures.as_svg(figures.scene(self.question.scene, answer=False))
        self.prompt.value = (
            f"<h3 style='margin:.3em 0'>Which relation holds for "
            f"{cluster_name(self.question.cluster)}?</h3>START and END aside, there is just one."
        )
        self.verdict.value = ""
        for button in self.answers.values():
            button.button_style = button.icon = ""

    def _mark(self, chosen: Any) -> None:
        if not self._open:
            return
        scene, cluster, relation = self.question
        right = chosen.description == relation
        self._open, self._right, self._asked = False, self._right + right, self._asked + 1
        chosen.button_style, chosen.icon = "danger", "times"
        self.answers[relation].button_style, self.answers[relation].icon = "success", "check"
        self.score.value = f"Score: {self._right} of {self._asked}"
        opening = "Right:" if right else f"Not {chosen.description}:"
        self.verdict.value = f"<b>{opening} it is {relation}.</b>{conditions(scene, cluster)}"
        self.scene.value = figures.as_svg(figures.scene(scene))


def _events(scene: xr.Dataset) -> Any:
    return relate(detect(scene, scene.attrs["suggested_eps"]))
