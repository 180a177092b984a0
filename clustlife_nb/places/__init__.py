"""Where clusters stand still, and who is closing in."""
