"""Lessons: for a notebook, made of ipywidgets, and as one page that needs no Python."""

from clustlife_nb.apps.classroom.page import write_lessons
from clustlife_nb.apps.classroom.practice import quiz, tour
from clustlife_nb.apps.classroom.sliders import figure7, figure8

__all__ = ["figure7", "figure8", "quiz", "tour", "write_lessons"]
