"""From raw cells to ids, times and positions."""
