"""The 14 relations."""

ARRIVING = ("START", "GROUP", "DETACH", "MERGE", "C_ENTER", "C_IN", "T_ENTER")
LEAVING = ("END", "DISPERSE", "JOIN", "SPLIT", "C_LEAVE", "C_OUT", "T_LEAVE")
# The order in which a cluster's events at one tick tell its story.
RELATIONS = ARRIVING + LEAVING[::-1]
BIRTHS, DEATHS = ARRIVING[1:4], LEAVING[1:4]
