"""From a Dataset to one with clusters: detect, track, smooth and motion."""
