"""Lessons for a notebook, made of ipywidgets."""

from clustlife_nb.viz.classroom.examples import figure7, figure8
from clustlife_nb.viz.classroom.practice import quiz, tour

__all__ = ["figure7", "figure8", "quiz", "tour"]
