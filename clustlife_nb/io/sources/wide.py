"""Wide tables, which have a pair of columns for each individual."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustlife_nb.io.options import FROM_COLUMN_NAMES, Options, several
from clustlife_nb.io.parse.columns import (
    NO_PLACE,
    has_position,
    listing,
    matching,
    split_axis,
    words,
)
from clustlife_nb.io.sources.tables import Loaded, Table, joined

Points = dict[str, dict[str, int]]  # for each label, the position of each axis's column

# Labels that name a point on one mover or one version of its place, and so not an individual.
_KEYPOINT = re.compile(
    r"(?i)(?<![a-z])((left|right|[lr])[ _.-]?)?(head|nose|snout|ears?|eyes?|neck|body|thorax|spine"
    r"|abdomen|tail|paw|hip|shoulder|beak|start|end|min|max|from|to|origin|dest|destination|pickup"
    r"|dropoff|raw|smoothed|filtered|predicted|top|bottom)(base|tip)?(?![a-z]).*"
)
_NO_PLACE = re.compile(rf"(?i)(?<![a-z])({NO_PLACE})(?![a-z])")


def as_long(table: Table, options: Options) -> Table:
    """Give a row to each individual and time, if the table is wide."""
    if options.gives_position or table.implied:
        return table
    names = _with_pairs_named(table.names)
    sides = "(?i)[NSEW]|north|south|east|west"
    hemispheres = {at for at, cell in enumerate(table.sample) if re.fullmatch(sides, cell)}
    places = ["" if at in hemispheres else name for at, name in enumerate(names)]
    points = _points(places)
    if {"", "2"} <= points.keys() and "1" not in points and not matching(names, "trajectory"):
        points["1"] = points.pop("")  # x, y, x2, y2
    elif has_position(places):
        return table
    if len(points) < 2:
        return replace(table, implied=next(iter(points.values()), {}))
    labels = {label: _individual_and_keypoint(label) for label in points}
    given = several(options.trajectory)
    has_ids = matching(names, "trajectory") or set(given) - {"filename"}
    is_one_mover = len({individual for individual, _ in labels.values()}) == 1
    if FROM_COLUMN_NAMES in given and is_one_mover:
        labels = {label: (label, "") for label in points}
    elif FROM_COLUMN_NAMES not in given and (has_ids or is_one_mover):
        label = _one_point(table, points, options)
        names = list(table.names)
        for name, own in _kept_of_each(names, list(points), options).items():
            names = ["" if each == name else each for each in names]
            names[own[label]] = name
        return replace(table, names=names, implied=points[label])
    used = {at for point in points.values() for at in point.values()}
    kinds = [_without_label(name) for name in names]
    paired = {kinds[at] for at in used}
    if lone := [name for at, name in enumerate(names) if at not in used and kinds[at] in paired]:
        raise ValueError(f"The other axis of {listing(lone)} is missing. Add it, or drop these.")
    keypoint = chosen_keypoint([keypoint for _, keypoint in labels.values()], options)
    kept = _kept_of_each(names, list(points), options)
    chosen = {
        who: points[label] | {name: places[label] for name, places in kept.items()}
        for label, (who, part) in labels.items()
        if part == keypoint
    }
    return _melted(replace(table, names=names), chosen, list(kept))


def _kept_of_each(names: list[str], labels: list[str], options: Options) -> Points:
    """Find the kept columns that each label has one of: by their order, or as in `Ada_speed`."""
    kept, plain = {}, [words(name) for name in names]
    for name in map(str, several(options.keep)):
        places = [at for at, each in enumerate(plain) if each == words(name)]
        for label in map(words, [] if places else labels):
            spellings = f"{label} {words(name)}", f"{words(name)} {label}", words(name) + label
            places += [at for at, each in enumerate(plain) if each in spellings][:1]
        if len(places) == len(labels):
            kept[name] = dict(zip(labels, places, strict=True))
    return kept


def chosen_keypoint(keypoints: list[str], options: Options) -> str:
    """Give the keypoint that stands for an individual: the only one, or that of `keypoint=`."""
    choices = list(dict.fromkeys(keypoints))
    if options.keypoint in choices or (options.keypoint is None and len(choices) == 1):
        return options.keypoint or choices[0]
    raise ValueError(
        f"Each individual has the keypoints {listing(choices)}. "
        f"Choose the one that stands for it, as in keypoint={choices[0]!r}."
    )


def _without_label(name: str) -> str:
    """Give what the columns of one axis share, such as `x_` for `x_Ada` and `x_Bo`."""
    label, _ = (None if _NO_PLACE.search(name) else split_axis(name)) or ("", "")
    return re.sub(r"\d+", "", name.replace(label, ""))


def _with_pairs_named(names: list[str]) -> list[str]:
    """Undo pandas' `x.1` for a repeated name, and name the axes of `Ada,,Bo,,`."""
    names = [re.sub(r"^Unnamed: \d+$", "", name) for name in names]
    names = [base if (base := re.sub(r"\.\d+$", "", name)) in names else name for name in names]
    pairs = [at for at in range(len(names) - 1) if names[at] and not names[at + 1]]
    if len(pairs) > 1 and not any(map(split_axis, names)) and not has_position(names):
        for at in pairs:
            names[at : at + 2] = f"{names[at]} x", f"{names[at]} y"
    return names


def _points(names: list[str]) -> Points:
    columns: dict[tuple[str, str], list[int]] = defaultdict(list)
    for at, name in enumerate(names):
        if (split := split_axis(name)) and not _NO_PLACE.search(name):
            columns[split].append(at)
    points: Points = defaultdict(dict)
    for (label, axis), places in columns.items():
        for number, at in enumerate(places, 1):
            points[f"{label} {number}".strip() if places[1:] else label][axis] = at
    for axes in ("lon", "lat"), ("x", "y", "z"), ("x", "y"):
        whole = {label: point for label, point in points.items() if set(axes[:2]) <= set(point)}
        if whole and all(axes[-1] in point for point in whole.values()):
            return {label: {axis: point[axis] for axis in axes} for label, point in whole.items()}
    return {}


def _individual_and_keypoint(label: str) -> tuple[str, str]:
    if "/" in label:  # from a header of several rows
        individual, _, keypoint = label.rpartition("/")
        return individual, keypoint
    found = _KEYPOINT.search(label)
    return (label[: found.start()].strip(" _.-"), found[0]) if found else (label, "")


def _one_point(table: Table, points: Points, options: Options) -> str:
    """Choose among several points on the one mover that a row is about."""
    for label in points:
        if label.lstrip("/") == options.keypoint:
            return label
    choices = [
        ", ".join(f"{axis}={table.names[at]!r}" for axis, at in point.items())
        for point in list(points.values())[:30]
    ]
    raise ValueError(
        f"Each row has several positions. Pass {'; or '.join(choices)}. "
        f"If each is another individual, pass trajectory={FROM_COLUMN_NAMES!r}."
    )


def _melted(table: Table, points: Points, kept: list[str]) -> Table:
    axes, own = list(next(iter(points.values()))), set(map(words, kept))
    shared = [
        at
        for at, name in enumerate(table.names)
        if name and not split_axis(name) and words(name) not in own
    ]
    # A table of nothing but positions has a row for each frame.
    names = [*(table.names[at] for at in shared), FROM_COLUMN_NAMES, "row" if shared else "frame"]
    implied: dict[str, int] = {"trajectory": len(shared)}
    for axis in axes[: len(axes) - len(kept)]:
        sources = [table.names[point[axis]] for point in points.values()]
        implied[axis] = len(names)
        names.append(f"{sources[0]} to {sources[-1]}")
    names += kept

    def load(positions: list[int]) -> Loaded:
        wanted = {at: shared[at] for at in positions if at < len(shared)}
        of_points = [at for point in points.values() for at in point.values()]
        loaded, misshapen = table.load(sorted({*wanted.values(), *of_points}))
        places = [joined([loaded[point[axis]] for point in points.values()]) for axis in axes]
        # A blank cell says that an individual is absent, and is no row to count as lost.
        filled = pc.match_substring_regex(places[0].cast(pa.string()), r"\pN").fill_null(False)
        who, row = np.divmod(np.flatnonzero(filled), len(loaded[of_points[0]]))
        ids = pa.DictionaryArray.from_arrays(who.astype(np.int32), list(points))
        made = [pa.chunked_array([ids]), pa.chunked_array([row])]
        made += [place.filter(filled) for place in places]
        repeated = {at: loaded[source].take(row) for at, source in wanted.items()}
        return repeated | dict(enumerate(made, len(shared))), misshapen

    sample, n_rows = [table.sample[at] for at in shared], table.n_rows * len(points)
    return replace(table, names=names, sample=sample, n_rows=n_rows, load=load, implied=implied)
