"""A tour of the 14 relations, and a quiz on them."""

from html import escape

import ipywidgets as widgets
import numpy as np

from clustlife_nb.apps.classroom.content import ANSWERS, questions, stop
from clustlife_nb.apps.classroom.parts import Lesson, columns, drawn, frame, halves, row
from clustlife_nb.core.relations.definitions import DEFINITIONS


def tour() -> "Tour":
    """Teach the 14 relations one by one, each with its scene and its conditions.

    Returns
    -------
    Tour
        A lesson, which shows itself as the last line of a notebook cell.

    See Also
    --------
    clustlife_nb.figures.relations : All 14 in one figure.

    Examples
    --------
    >>> lesson = cl.classroom.tour()
    >>> lesson.relation.value = "MERGE"
    >>> "mirror image in time is SPLIT" in lesson.text.value
    True
    """
    return Tour()


def quiz(seed: int | None = None) -> "Quiz":
    """Ask for the relation in random scenes. Each answer comes once in twelve questions.

    Parameters
    ----------
    seed : int, optional
        With one seed, a class gets the same questions.

    Returns
    -------
    Quiz
        A lesson, which shows itself as the last line of a notebook cell.

    See Also
    --------
    tour : The relations to learn first.

    Examples
    --------
    >>> lesson = cl.classroom.quiz(seed=1)
    >>> lesson.answers[lesson.question.relation].click()
    >>> lesson.score.value
    'Score: 1 of 1'
    """
    return Quiz(np.random.default_rng(seed))


class Tour(Lesson):
    """A button for each relation, over its scene and its conditions."""

    def __init__(self) -> None:
        self.relation = widgets.ToggleButtons(
            options=list(DEFINITIONS), style={"button_width": "auto"}
        )
        self.scene, self.text = frame(), widgets.HTML()
        self.view = widgets.VBox([self.relation, halves(self.scene, self.text)])
        self.relation.observe(self._draw, "value")
        self._draw()

    def _draw(self, _change: object = None) -> None:
        picture, heading, text, findings = stop(self.relation.value)
        self.scene.value = drawn(picture)
        self.text.value = _headed(heading, text) + columns(findings)


class Quiz(Lesson):
    """A scene, a button for each answer, and the verdict."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._questions, self._right, self._asked = questions(rng), 0, 0
        self.answers = {
            name: widgets.Button(description=name, layout={"width": "auto"}) for name in ANSWERS
        }
        self.next = widgets.Button(description="Next scene", button_style="primary")
        self.scene, self.score = frame(), widgets.Label()
        self.prompt, self.verdict = widgets.HTML(), widgets.HTML()
        choices = halves(*self.answers.values())
        side = widgets.VBox([self.prompt, choices, row(self.next, self.score)])
        self.view = widgets.VBox([halves(self.scene, side), self.verdict])
        for button in self.answers.values():
            button.on_click(self._mark)
        self.next.on_click(self._pose)
        self._pose()

    def _pose(self, _button: object = None) -> None:
        self.question, self._open = next(self._questions), True
        self.scene.value = drawn(self.question.picture(answer=False))
        self.prompt.value = _headed(self.question.prompt, "START and END aside, there is just one.")
        self.verdict.value = ""
        for button in self.answers.values():
            button.button_style = button.icon = ""

    def _mark(self, chosen: widgets.Button) -> None:
        if not self._open:
            return
        right = self.answers[self.question.relation]
        self._open, self._asked = False, self._asked + 1
        self._right += chosen is right
        chosen.button_style, chosen.icon = "danger", "times"
        right.button_style, right.icon = "success", "check"
        self.score.value = f"Score: {self._right} of {self._asked}"
        verdict, findings = self.question.marking(chosen.description)
        self.verdict.value = f"<b>{verdict}</b>{columns(*([finding] for finding in findings))}"
        self.scene.value = drawn(self.question.picture(answer=True))


def _headed(heading: str, text: str) -> str:
    return (
        f'<div style="line-height:1.3;margin:.4em 0"><b style="font-size:1.15em">{escape(heading)}'
        f"</b><br>{escape(text)}</div>"
    )
