"""From fixes to a Dataset."""
