"""Who is whose neighbour at a tick, and the clusters that follow."""
