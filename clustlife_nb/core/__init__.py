"""Arrays in, arrays out: the clock, DBSCAN, flows, identity, relations and motion."""
