"""The explorer and the classroom."""
