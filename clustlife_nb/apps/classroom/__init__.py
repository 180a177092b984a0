"""Lessons for a notebook, made of ipywidgets."""

from clustlife_nb.apps.classroom.examples import figure7, figure8
from clustlife_nb.apps.classroom.practice import quiz, tour

__all__ = ["figure7", "figure8", "quiz", "tour"]
