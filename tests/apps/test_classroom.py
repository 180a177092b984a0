import re

import numpy as np
import pytest

import clustlife_nb as cl
from clustlife_nb.apps import classroom
from clustlife_nb.apps.classroom.examples import _FIGURE_7, _FIGURE_8
from clustlife_nb.apps.classroom.outcomes import outcomes
from clustlife_nb.apps.classroom.practice import ANSWERS, ask

# A button only logs what its callback raises, so each test looks at what was drawn.


def held(html):
    return set(re.findall(r"([A-Z_]+) of cluster", html))


def relations_in(flows, **thresholds):
    scene = cl.datasets.transition(flows)
    return set(scene.clusters.detect(scene.suggested_eps, **thresholds).clusters.relate().relation)


def test_c_leave_tips_into_split():
    lesson = classroom.figure7()
    scene, outcome_map = lesson.scene.value, lesson.outcomes.value
    assert held(lesson.conditions.value) == {"C_LEAVE", "START", "DETACH"}
    lesson.y.value = 5
    assert held(lesson.conditions.value) == {"SPLIT", "END", "START", "DETACH"}
    assert "31/40" in lesson.conditions.value
    assert lesson.scene.value != scene
    assert lesson.outcomes.value != outcome_map
    lesson.min_shared.value = 0.75
    assert "C_LEAVE" in held(lesson.conditions.value)


def test_a_sliders_rounding_does_not_tip_the_verdict():
    lesson = classroom.figure7()
    lesson.min_shared.value = 0.8000000000000002
    assert "C_LEAVE" in held(lesson.conditions.value)


def test_a_smaller_cluster_limits_the_groups_and_a_button_restores_the_figure():
    lesson = classroom.figure7()
    lesson.cases["Figure 7(b)"].click()
    lesson.n_members.value = 10
    assert (lesson.x.value, lesson.y.value) == (5, 5)
    assert "5/10" in lesson.conditions.value
    lesson.cases["Figure 7(b)"].click()
    assert "14/40" in lesson.conditions.value


def test_the_buttons_of_figure_8_give_the_bundled_scenes():
    lesson = classroom.figure8()
    for part in "cba":
        lesson.cases[f"Figure 8({part})"].click()
        scene = cl.datasets.load(f"figure8{part}")
        explained = scene.clusters.detect(scene.suggested_eps).clusters.explain(1)
        assert lesson.conditions.value == explained._repr_html_()


@pytest.mark.parametrize("example", [_FIGURE_7, _FIGURE_8])
@pytest.mark.parametrize("thresholds", [{}, {"min_cluster": 4, "count_strays": True}])
def test_the_map_agrees_with_each_scene_laid_out_on_its_own(example, thresholds):
    most = example.most(16)
    found = outcomes(lambda x, y: example.flows(16, x, y), most, **thresholds)
    retold = {"START", "END", "JOIN", "DETACH"}
    for x, y in np.random.default_rng(0).integers(np.add(most, 1), size=(15, 2)).tolist():
        alone = relations_in(example.flows(16, x, y), **thresholds)
        assert set(found.query("x == @x and y == @y").relation) == (alone - retold or alone)


def test_the_tour_shows_each_relation_holding():
    lesson = classroom.tour()
    for relation in cl.RELATIONS:
        lesson.relation.value = relation
        assert relation in held(lesson.text.value)


def test_each_question_has_one_answer_and_every_answer_comes_up():
    rng = np.random.default_rng(0)
    questions = [ask(rng) for _ in range(70)]
    for scene, cluster, relation in questions:
        story = scene.clusters.detect(scene.suggested_eps).clusters.lifecycle(cluster)
        assert set(story.relation) - {"START", "END"} == {relation}
    assert {question.relation for question in questions} == set(ANSWERS)


def test_the_quiz_scores_only_the_first_answer():
    lesson = classroom.quiz(seed=3)
    right = lesson.question.relation
    lesson.answers[next(name for name in ANSWERS if name != right)].click()
    lesson.answers[right].click()
    assert lesson.score.value == "Score: 0 of 1"
    assert right in held(lesson.verdict.value)
    lesson.next.click()
    assert lesson.verdict.value == ""
    lesson.answers[lesson.question.relation].click()
    assert lesson.score.value == "Score: 1 of 2"


def test_the_answers_to_the_notebooks_exercises():
    def seven(n, x, y, **thresholds):
        return relations_in(_FIGURE_7.flows(n, x, y), **thresholds)

    assert ["SPLIT" in seven(40, x, 2) for x in (7, 8)] == [False, True]
    assert ["SPLIT" in seven(40, x, 2, count_strays=True) for x in (6, 7)] == [False, True]
    assert ["C_LEAVE" in seven(n, 3, 0) for n in (14, 15)] == [False, True]
    assert ["GROUP" in relations_in(_FIGURE_8.flows(20, x, 3)) for x in (2, 3)] == [True, False]
    assert "C_LEAVE" in relations_in(_FIGURE_8.flows(20, 16, 3))
    assert "MERGE" in relations_in([("A", "A", 16), ("A", "B", 4), ("B", "B", 15)])
