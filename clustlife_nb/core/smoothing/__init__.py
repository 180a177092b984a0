"""Remove the changes of membership that are soon undone."""
