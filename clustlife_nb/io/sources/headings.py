"""A column called `track`: an id for video trackers, but a heading for aircraft and gpsd."""

import numpy as np
import pandas as pd
import pyarrow as pa

from clustlife_nb.io.options import Options
from clustlife_nb.io.parse.cells import distinct, parse_numbers
from clustlife_nb.io.parse.columns import matching, words
from clustlife_nb.io.sources.tables import Table

# Degrees. By chance, one move in nine agrees roughly with any number, and one in 90 closely.
_ROUGHLY, _CLOSELY = 20, 2


def track_is_heading(table: Table, options: Options) -> bool:
    """Tell whether a `track` that could be taken for the id gives the direction of travel."""
    names = table.names
    tracks = [at for at in matching(names, "trajectory") if words(names[at]) == "track"]
    if not tracks or options.trajectory is not None:
        return False
    found = {role: matching(names, role, tracks) for role in ("lon", "lat", "time", "trajectory")}
    if not (found["lon"] and found["lat"] and found["time"]):
        return False
    places = {"track": tracks[0]} | {role: each[0] for role, each in found.items() if each}
    try:
        loaded, _ = table.load(sorted(set(places.values())))
        rows = pd.DataFrame(
            {
                role: parse_numbers(loaded[places[role]], role, options.decimal, degrees=True)
                for role in ("track", "lon", "lat")
            }
        )
    except ValueError:  # Ids such as track_0 are no numbers.
        return False
    # The order of the times as text is right for nearly all neighbouring rows.
    rows["time"] = loaded[places["time"]].cast(pa.string()).to_pandas()
    rows["id"] = distinct(loaded[places["trajectory"]])[0] if "trajectory" in places else 0
    rows = rows.dropna()
    if not rows["track"].between(0, 360).mean() > 0.9:
        return False
    if (rows["track"] % 1 > 0).mean() > 0.5:  # Ids are whole numbers.
        return True
    if _errors(rows, "id").median() <= _ROUGHLY:
        return True
    # Where the ids have an unknown name, successive rows with one value are mostly one aircraft's.
    # Real ids would agree roughly if they were numbers near the direction of a road.
    spread = rows["track"].max() - rows["track"].min()
    return bool(spread > _ROUGHLY and _errors(rows, "track").median() <= _CLOSELY)


def _errors(rows: pd.DataFrame, owner: str) -> pd.Series:
    """Give the angle between `track` and the direction to the next fix with the same owner."""
    rows = rows.sort_values([owner, "time", "lon", "lat"])
    following = rows.shift(-1)
    east = (following["lon"] - rows["lon"]) * np.cos(np.radians(rows["lat"]))
    north = following["lat"] - rows["lat"]
    is_move = (following[owner] == rows[owner]) & ((east != 0) | (north != 0))
    errors: pd.Series = (np.degrees(np.arctan2(east, north)) - rows["track"] + 180) % 360 - 180
    errors = errors.abs().mask(following["time"] == rows["time"], 180)  # Those are two vehicles.
    # Ids count from 0, so small ones agree with any travel to the north.
    return errors.where(is_move & (rows["track"] > _ROUGHLY)).dropna()
