"""A sentence on each setting and field. The page shows it beside the widget, and under Help."""

SETTINGS = {
    "eps": "Two trajectories are neighbours at a tick when they are at most this far apart.",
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
    "where": "Only trajectories for which this is true, at that tick, can be in a cluster.",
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

OPTIONS = {
    "picture": "A network has a line for each pair that met; a matrix has a cell for every pair.",
    "colour": "The kept column that colours the network's dots.",
    "draws": "How many times the trajectories are shifted; the more pairs, the more are needed.",
    "period": "Shifts are whole days by default, so that a shared daily habit is no friendship.",
    "max_shift": "Shifts stay within blocks of this length, a week by default.",
    "outcome": "What is counted: a group's dividing, its fusing with others, or its end.",
    "against": "The rate is given for each value of this at the start of a step.",
    "curves": "Clusters that were born in different ways can each have their own curve.",
}

WORDS = {
    "tick": "One of the evenly spaced times at which all positions are compared.",
    "censored": "An event that a lost signal could explain, and so is no evidence of behaviour.",
}
