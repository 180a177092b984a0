"""Where names leave a choice of columns, the result decides: in memory and on Dask alike."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from clustlife_nb.io.options import FROM_FILE_NAME, Options
from clustlife_nb.io.parse.columns import listing, rank, words
from clustlife_nb.io.report import CONFLICT, Outcome, merged, numbers_rows, review
from clustlife_nb.io.sifting import mixes_sensors

Result = TypeVar("Result")


def best_reading(attempt: Callable[[Options], tuple[Result, Outcome]], options: Options) -> Result:
    """Read by the columns' names, read again if the outcome shows a better way, and check it."""
    result, outcome = attempt(chosen := options)
    signs, names = outcome.signs, outcome.report["columns"]
    if len(zones := sorted({zone.rstrip("NSns") for zone in signs.zones} - {""})) > 1:
        raise ValueError(
            f"The positions are in the UTM zones {listing(zones)} of {names['zone']!r}. Read each "
            "zone separately with its crs=, and join the fixes with pandas.concat."
        )
    if signs.frames and _frames_are_better(pd.concat(signs.frames)):
        chosen = replace(chosen, time=names["frame"])
    if signs.n_unseen and "placeholder position" in outcome.report["dropped"]:
        chosen = replace(chosen, drops_unseen=True)
    if mixes_sensors(signs.sensors):
        chosen = replace(chosen, gps_only=True)
    # Each of Movebank's studies numbers its animals anew.
    study = [names["study"]] if len(set(signs.studies)) > 1 else []
    if study:
        chosen = replace(chosen, trajectory=[*study, names["trajectory"]])
    if chosen is not options:
        result, outcome = attempt(chosen)
    if options.trajectory is None and not _has_sound_ids(outcome, options):
        for rival in _rivals(names["trajectory"], outcome):
            with suppress(ValueError):
                other = attempt(replace(chosen, trajectory=[*study, rival]))
                if _has_sound_ids(other[1], options):
                    result, outcome = other
                    break
    review(outcome, options)
    return result


def _has_sound_ids(outcome: Outcome, options: Options) -> bool:
    n_lost = outcome.signs.n_unnamed + outcome.report["dropped"].get(CONFLICT, 0)
    is_whole = n_lost <= outcome.signs.n_placed / 10
    return is_whole and not numbers_rows(outcome, 0.9) and not merged(outcome, options)


def _rivals(first: str, outcome: Outcome) -> list[str]:
    """Give the next best columns of ids, and the file name if the first holds no ids at all."""
    signs, unused = outcome.signs, [name for name in outcome.unused if rank(name, "trajectory")]
    is_blank = signs.n_unnamed == signs.n_placed
    # In Movebank, a blank says that the tag was not on an animal. Ids that start anew in each file
    # are right as far as they go.
    is_right = ("identifier" in first and not is_blank) or signs.n_across_files > signs.n_probed / 2
    if is_right or first == FROM_FILE_NAME:
        return []
    # One vehicle may be listed under two trips at once, and would then meet itself.
    unused = [name for name in unused if is_blank or "trip" not in name.lower()]
    if "lon" in outcome.report["columns"] and not is_blank:  # There, it may be a heading.
        unused = [name for name in unused if words(name) != "track"]
    rivals = sorted(unused, key=lambda name: -rank(name, "trajectory"))[:2]
    is_void = is_blank or (first.lower() in ("id", "name") and numbers_rows(outcome, 0.9))
    return [*rivals, FROM_FILE_NAME] if is_void else rivals


def _frames_are_better(pairs: pd.DataFrame) -> bool:
    """Tell whether the times are those of the frames, but rounded or starting anew."""
    frame, time = pairs.drop_duplicates().sort_values("frame").to_numpy().T
    if len(frame) < 3 or not np.diff(frame).all():
        return False
    per_frame = (time[-1] - time[0]) / (frame[-1] - frame[0])
    error = np.abs(time - time[0] - per_frame * (frame - frame[0])).max()
    rounding = max(per_frame, np.diff(np.unique(time)).min(initial=np.ptp(time)))
    return bool((np.diff(time) < 0).any() or per_frame * 1e-6 < error <= rounding)
