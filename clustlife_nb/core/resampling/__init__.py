"""From fixes to positions at the ticks: the clock, the gaps to bridge, and the bridges."""
