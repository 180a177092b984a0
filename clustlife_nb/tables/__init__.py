"""The clusters as tables."""
