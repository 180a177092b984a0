"""A sentence on each setting and field. The page shows it beside the widget, and under Help."""

SETTINGS = {
    "eps": "Two trajectories are neighbours at a tick when they are at most this far apart.",
    "outer_eps": (
        "If set, two that came within eps stay neighbours until they are farther apart than this, "
        "so that GPS error does not part them."
    ),
    "min_cluster": "The fewest members that make a cluster; choose 2 if a pair counts as a group.",
    "min_shared": (
        "A cluster keeps its id from one tick to the next if at least this share of its members "
        "is the same."
    ),
    "count_strays": (
        "Whether those who leave or enter on their own count against min_shared, which ends "
        "clusters sooner."
    ),
    "smooth": "Partings and meetings of up to this many ticks are taken for noise; 0 keeps all.",
    "error_radius": (
        "A trajectory counts as stopped while it stays within this distance of one place; 0 "
        "marks no stops."
    ),
    "by": "Only trajectories with the same value in these kept columns can be neighbours.",
    "where": (
        "Only trajectories for which this is true, at that tick, can be in a cluster; moving and "
        "stopped need error_radius."
    ),
    "min_contact": (
        "Two must stay within eps for this many ticks to be neighbours, which leaves out "
        "passers-by."
    ),
    "max_relative_speed": (
        "Two that pass each other faster than this are not neighbours, however near they come."
    ),
}

FIELDS = {
    "step": "The time between two ticks, such as 30s or 2h, at which all positions are compared.",
    "trajectory": "The column of ids, by its name or its position from 0, or the word filename.",
    "time": "The column of times, or the columns of the date and the time with a comma between.",
    "lon": "The column of longitudes, in degrees.",
    "lat": "The column of latitudes, in degrees.",
    "x": "The column of eastings, or of x on a plane.",
    "y": "The column of northings, or of y on a plane.",
    "keep": "Further columns, such as sex or route, to offer under Neighbour rules and Findings.",
    "deployments": (
        "A table with the columns trajectory, start and end, or Movebank's reference data; fixes "
        "outside a tag's periods are left out."
    ),
    "format": "The layout of a known data set whose files have no header.",
    "z": "The column of heights, if distances are to be measured in three dimensions.",
    "tz": "The time zone of the file's clock, such as Europe/Berlin.",
    "local_tz": "The time zone of the study, for local hours, if the file's clock is another.",
    "time_format": "How the times are written, such as %d/%m/%Y, or s for Unix seconds.",
    "crs": "The projection that x and y are in, such as EPSG:32633.",
    "start": "Fixes before this time, such as 2024-05-01 08:00, are left out.",
    "end": "Fixes after this time are left out.",
    "max_speed": "A fix that is reached and left faster than so many metres a second is left out.",
    "method": "How a position between two fixes is found; guided bends it as companions went.",
    "max_gap": "A gap between fixes that is longer than this, such as 15min, is not bridged.",
    "parked": "A gap of any length is bridged if its two fixes are at most so many metres apart.",
    "origin": "A time at which there is a tick, such as 2024-05-01 03:00.",
    "sheet": "The sheets of a workbook that hold fixes, with commas between.",
    "delimiter": "The character between the columns of a text file.",
    "decimal": "The decimal mark, a point or a comma.",
    "encoding": "The encoding of a text file, such as cp1252.",
    "keypoint": "The point of the body that stands for an individual, in a file of poses.",
    "drop_ambiguous": "Leave out local times that a change of the clocks repeats or skips.",
    "check": "Refuse a reading that is hardly what was meant, as when most rows are lost.",
    "ragged": "Store only the positions that exist, which suits many short tracks.",
}

TYPED_OPTIONS = {
    "max_shift": "Shifts stay within blocks of this length, such as 12h; a week by default.",
    "radius": "Vehicles within this distance that head the same way are on one stretch of road.",
    "min_members": "The fewest slow trajectories that make a queue or a jam.",
    "max_speed": "A queue goes at most this fast, in metres a second or in the data's own units.",
    "min_duration": "Shorter queues and jams are left out; write it like 10min or 3h.",
    "slowdown": "In a jam, the traffic is at least so many times slower than it usually is there.",
}

OPTIONS = TYPED_OPTIONS | {
    "draws": "How many times the trajectories are shifted; the more pairs, the more are needed.",
    "period": "Shifts are whole days by default, so that a shared daily habit is no friendship.",
    "outcome": "What is counted: a group's dividing, its fusing with others, or its end.",
    "against": "The rate is given for each value of this at the start of a step.",
    "unit": "The replicate of your study, such as a herd, if a treatment was given to whole ones.",
    "first": "Which groups come first in the table.",
    "split": "The stories are counted apart for each value of this.",
    "curves": "Clusters that differ in this each have their own curve.",
    "picture": "Another way to draw the same table.",
    "colour": "The kept column that colours the network's dots.",
}

COLUMN_MEANINGS = {
    "together": "The ticks at which the pair was in one cluster.",
    "both_present": "The ticks at which both had a position.",
    "share": "Of a pair, together over both_present. Of a story, its part of the whole lives.",
    "sri": "The simple ratio index, which also counts the ticks at which only one was present.",
    "hwi": "The half-weight index, which counts those ticks half.",
    "observed": "The share of their time that the two were neighbours, as if they were alone.",
    "matched": "The same when the data has the draws' gaps. Compare this one with null_mean.",
    "null_mean": "The mean of the pair's share over the draws.",
    "lower": "The lower end of the 95% interval.",
    "upper": "The upper end of the 95% interval.",
    "p_greater": "The chance of a share at least as large, if the two moved independently.",
    "p_less": "The same for a share at least as small.",
    "q_greater": "p_greater, adjusted for the number of pairs. Up to 0.05 counts as a discovery.",
    "q_less": "p_less, adjusted in the same way.",
    "n_draws": "The draws in which the pair could be measured.",
    "events": "The steps in which it happened.",
    "steps": "The steps, from one tick to the next, in which it could have been seen.",
    "rate": "The events over the steps.",
    "ratio": "This rate over the one that it is compared with, from ratio_lower to ratio_upper.",
    "before": "The parties at the earlier tick, with a bar between two parties.",
    "after": "The parties at the later tick.",
    "mover": (
        "The party that travelled farthest in the step and the next one, or for a fusion in the "
        "step and the one before."
    ),
    "moved": "How far the mover's members went in those two steps, on average.",
    "separation": "The most that the parties were apart in those two steps, at their nearest.",
    "time_to_fix": "How far in time the worst of its positions is from a real fix.",
    "censored": "A lost signal could explain it. In the table of survival, the lives cut short.",
    "clusters": "The ids of the clusters that took part.",
    "duration": "From the first tick to the last, plus one step.",
    "max_members": "The most members that it had at one tick.",
    "n_trajectories": "All that were members at some time.",
    "left_censored": "Its start was not seen, because of a lost signal or the start of the data.",
    "right_censored": "Its end was not seen.",
    "birth": "The relation by which the cluster began; see Help under Events.",
    "death": "The relation by which it ended.",
    "turnover": "How many times over its members were replaced.",
    "distance": "How far it travelled.",
    "median_wait": "How long the middle member stayed in it without a break.",
    "median_advance": "How far the middle member got meanwhile.",
    "onset": "How it began.",
    "fate": "How it ended.",
    "sizes": "Its members at each tick.",
    "heading": "The direction of the traffic, in degrees clockwise from north.",
    "length": "How long the stretch of road was.",
    "speed": "The speed in the jam.",
    "usual_speed": "The speed there when the road is free.",
    "delay": "The time that all its vehicles lost against the usual speed.",
    "story": "The cluster's birth, its changes and its death, in short.",
    "n_lives": "The clusters that have this story.",
    "median_duration": "How long the middle one of them lasted.",
    "example": "The id of one such cluster.",
    "at_risk": "The clusters that reached this duration and could be watched.",
    "deaths": "Those of them that ended then.",
    "survival": "The share of the clusters that last longer.",
}

WORDS = {
    "tick": "One of the evenly spaced times at which all positions are compared.",
    "censored": "An event that a lost signal could explain, and so is no evidence of behaviour.",
}
