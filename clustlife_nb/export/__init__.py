"""Shapes and graph files for other programs."""
