import re
from itertools import islice
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import clustlife_nb as cl
from clustlife_nb.apps import classroom
from clustlife_nb.apps.classroom.content import (
    ANSWERS,
    FIGURE_7,
    FIGURE_8,
    picture,
    questions,
    worked,
)
from clustlife_nb.apps.classroom.outcomes import outcome_map, outcomes
from clustlife_nb.apps.classroom.svg import elements, image
from clustlife_nb.core.relations.identity import Rules
from clustlife_nb.reporting.explain import as_html

# A button only logs what its callback raises, so each test looks at what was drawn.


def held(html):
    return set(re.findall(r"(?:<b>|× )([A-Z_]+) of cluster", html))


def detected(flows, **thresholds):
    scene = cl.datasets.transition(flows)
    return scene.clusters.detect(scene.suggested_eps, **thresholds)


def relations_in(flows, **thresholds):
    return set(detected(flows, **thresholds).clusters.relate().relation)


def test_c_leave_tips_into_split():
    lesson = classroom.figure7()
    scene, outcome_map = lesson.scene.value, lesson.outcomes.value
    assert held(lesson.conditions.value) == {"C_LEAVE"}
    lesson.y.value = 5
    assert held(lesson.conditions.value) == {"SPLIT"}
    assert held(lesson.rest.value) == {"END", "START", "DETACH"}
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
        for finding in explained.identity + explained.relations:
            assert as_html([finding]) in lesson.conditions.value + lesson.rest.value


@pytest.mark.parametrize("example", [FIGURE_7, FIGURE_8])
@pytest.mark.parametrize("thresholds", [{}, {"min_cluster": 4, "count_strays": True}])
def test_the_map_and_the_scene_agree_with_what_detect_finds(example, thresholds):
    rules = Rules(**thresholds)
    found = outcomes(example, 16, rules)
    for x, y in np.random.default_rng(0).integers(found.shape[:2], size=(8, 2)).tolist():
        flows = example.flows(16, x, y)
        ds = detected(flows, **thresholds)
        assert (worked(flows, rules).ids == ds["cluster"]).all()
        holds = set(ds.clusters.relate()["relation"])
        assert found[x, y].tolist() == [name in holds for name in example.outcomes]


def test_the_map_of_figure_8_shows_group_turn_into_detach():
    group, detach = outcomes(FIGURE_8, 20, Rules())[1:5, 3, :2].T.tolist()
    assert (group, detach) == ([True, True, False, False], [False, False, True, True])
    assert {"GROUP", "DETACH"} < {dots.relation for dots in outcome_map(FIGURE_8, 20, Rules()).dots}


def test_each_area_of_the_map_is_drawn_in_its_own_colour():
    diagram = outcome_map(FIGURE_8, 20, Rules())
    drawn = ElementTree.fromstring(image(*elements(diagram))).findall("{*}polygon")
    assert [each.get("fill") for each in drawn] == [area.fill for area in diagram.areas]


@pytest.mark.parametrize("example", [FIGURE_7, FIGURE_8])
def test_each_scene_stays_on_its_diagram(example):
    most = example.most(40)
    for sizes in (0, 0), (1, most[1]), (most[0], 0), most, (7, most[1]):
        diagram = picture(worked(example.flows(40, *sizes), Rules(8)))
        places = np.vstack(
            [*(dots.places for dots in diagram.dots), [t[:2] for t in diagram.texts]]
        )
        assert ((places > 0) & (places < [diagram.width, diagram.height])).all()


def test_the_tour_shows_each_relation_holding():
    lesson = classroom.tour()
    for relation in cl.RELATIONS:
        lesson.relation.value = relation
        assert relation in held(lesson.text.value)
        assert f">{relation} of c" in bytes(lesson.scene.value).decode()


@pytest.mark.parametrize("seed", range(2))
def test_each_question_has_one_answer_and_each_round_has_every_answer(seed):
    asked = list(islice(questions(np.random.default_rng(seed)), 2 * len(ANSWERS)))
    for question in asked:
        ds = cl.from_labels(pd.DataFrame(question.working.ids))
        story = ds.clusters.lifecycle(question.event.cluster)
        assert set(story.relation) - {"START", "END"} == {question.relation}
    for first in 0, len(ANSWERS):
        assert {each.relation for each in asked[first : first + len(ANSWERS)]} == set(ANSWERS)


def test_each_wrong_answer_is_told_what_it_fails():
    for question in islice(questions(np.random.default_rng(0)), len(ANSWERS)):
        for wrong in set(ANSWERS) - {question.relation}:
            _, (failed, right) = question.marking(wrong)
            assert not all(condition.holds for condition in failed.conditions)
            crossed = [text for holds, text in failed.conditions if not holds]
            ticked = [text for holds, text in failed.conditions + right.conditions if holds]
            assert all(text.startswith(f"{wrong} requires that") for text in crossed)
            assert not set(crossed) & set(ticked)
            assert "cluster -" not in str(failed)
            assert all(condition.holds for condition in right.conditions)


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
        return relations_in(FIGURE_7.flows(n, x, y), **thresholds)

    assert ["SPLIT" in seven(40, x, 2) for x in (7, 8)] == [False, True]
    assert ["SPLIT" in seven(40, x, 2, count_strays=True) for x in (6, 7)] == [False, True]
    assert ["C_LEAVE" in seven(n, 3, 0) for n in (14, 15)] == [False, True]
    assert ["GROUP" in relations_in(FIGURE_8.flows(20, x, 3)) for x in (2, 3)] == [True, False]
    assert "C_LEAVE" in relations_in(FIGURE_8.flows(20, 16, 3))
    assert "MERGE" in relations_in([("A", "A", 16), ("A", "B", 4), ("B", "B", 15)])


@pytest.mark.parametrize(
    ("lesson", "n_pictures"), [("figure7", 2), ("figure8", 2), ("tour", 1), ("quiz", 1)]
)
def test_without_widgets_a_lesson_shows_its_pictures(lesson, n_pictures):
    shown = getattr(classroom, lesson)()._repr_mimebundle_()
    assert shown["text/html"].count('<img src="data:image/svg+xml;base64,') == n_pictures
    assert "VBox" not in shown["text/plain"]
    assert "application/vnd.jupyter.widget-view+json" in shown
