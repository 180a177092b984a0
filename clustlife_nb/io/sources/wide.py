"""Wide tables, which have a pair of columns for each individual."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustlife_nb.io.options import FROM_COLUMN_NAMES, FROM_FILE_NAME, Column, Options, several
from clustlife_nb.io.parse.columns import (
    NO_PLACE,
    has_position,
    is_hemisphere,
    listing,
    matching,
    split_axis,
    words,
)
from clustlife_nb.io.sources.tables import Loaded, Table, joined

ROW = "row"  # a column of row numbers, which the source does not have
Points = dict[str, dict[str, int]]  # for each label, the position of each axis's column

# Labels that name a point on a body or one version of its place, and so not an individual.
_KEYPOINT = re.compile(
    r"(?i)(?<![a-z])((left|right|[lr])[ _.-]?)?(head|nose|snout|ears?|eyes?|neck|body|thorax|spine"
    r"|abdomen|tail|paw|hip|shoulder|beak|start|end|min|max|from|to|origin|dest|destination|pickup"
    r"|dropoff|raw|smoothed|filtered|predicted|top|bottom|midline|wcentroid)(base|tip)?(?![a-z]).*"
)
_NO_PLACE = re.compile(rf"(?i)(?<![a-z])({NO_PLACE})(?![a-z])")


def as_long(table: Table, options: Options) -> Table:
    """Give a row to each individual and time, if the table is wide."""
    if options.gives_position or table.implied:
        return table
    names, given = _with_pairs_named(table.names), several(options.trajectory)
    has_ids = FROM_COLUMN_NAMES not in given and bool(
        matching(names, "trajectory") or set(given) - {FROM_FILE_NAME}
    )
    hemispheres = {at for at, cell in enumerate(table.sample) if is_hemisphere(cell)}
    places = ["" if at in hemispheres else name for at, name in enumerate(names)]
    points = _points(places, has_ids)
    is_numbered = {"", "2"} <= points.keys() and "1" not in points and not has_ids  # x, y, x2, y2
    is_plain = has_position(places) and not is_numbered
    # Where nothing says that a row is about one individual, a second pair may be another.
    n_individuals = sum(not _KEYPOINT.search(label) for label in points)
    if not points or (is_plain and (has_ids or given == [FROM_FILE_NAME] or n_individuals < 2)):
        return table
    points = {label or ("1" if is_numbered else "unnamed"): p for label, p in points.items()}
    if not has_ids:
        _refuse_lone_axes(places, points)
    heights = several(options.z) if "lon" in next(iter(points.values())) else []
    kept = _kept_of_each(names, list(points), [*several(options.keep), *heights])
    labels = {label: _individual_and_keypoint(label) for label in points}
    is_one_individual = has_ids or len({individual for individual, _ in labels.values()}) == 1
    is_unclear = is_plain or (not options.keypoint and _may_be_no_individuals(points, labels))
    is_in_doubt = is_one_individual or is_unclear
    if is_in_doubt and FROM_COLUMN_NAMES in given:
        labels = {label: (label, "") for label in points}
    elif is_in_doubt:
        label = _one_point(table, points, options)
        for name, own in kept.items():
            names = ["" if each == name else each for each in names]
            names[own[label]] = name
        return replace(table, names=names, implied=points[label])
    keypoint = chosen_keypoint([keypoint for _, keypoint in labels.values()], options)
    chosen = {
        who: points[label] | {name: own[label] for name, own in kept.items()}
        for label, (who, part) in labels.items()
        if part == keypoint
    }
    lacking = {who: points[label] for label, (who, _) in labels.items() if who not in chosen}
    return _melted(replace(table, names=names), chosen, list(kept), list(lacking.values()))


def _may_be_no_individuals(points: Points, labels: dict[str, tuple[str, str]]) -> bool:
    """Tell whether a label could be a name or something else, as Max and Mag could."""
    is_argos = points.keys() == {"1", "2"} and "lon" in points["1"]  # two solutions for one fix
    is_mixed = len({bool(keypoint) for _, keypoint in labels.values()}) > 1
    return is_argos or is_mixed or any(map(_NO_PLACE.search, points))


def _refuse_lone_axes(names: list[str], points: Points) -> None:
    used = {at for point in points.values() for at in point.values()}
    splits = {name: split_axis(name) for at, name in enumerate(names) if at not in used}
    lone = [
        name
        for name, split in splits.items()
        if split
        and split[0] not in ("", *points)
        and split[1] != "z"
        and not _NO_PLACE.search(name)
    ]
    if lone:
        raise ValueError(
            f"The other axis of {listing(lone)} is missing. A position needs a column for each "
            "axis, so add the missing column, or drop these columns."
        )


def _kept_of_each(names: list[str], labels: list[str], wanted: list[Column]) -> Points:
    """Find the wanted columns that each label has one of: by their order, or as in `Ada_speed`."""
    kept, plain = {}, [words(name) for name in names]
    for name in map(str, wanted):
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
        f"Each individual has the keypoints {listing(choices)}. Choose the one to use as its "
        f"position, as in keypoint={choices[0]!r}."
    )


def _with_pairs_named(names: list[str]) -> list[str]:
    """Undo pandas' `x.1` for a repeated name, and name the axes of `Ada,,Bo,,`."""
    names = [re.sub(r"^Unnamed: \d+$", "", name) for name in names]
    names = [base if (base := re.sub(r"\.\d+$", "", name)) in names else name for name in names]
    pairs = [at for at in range(len(names) - 1) if names[at] and not names[at + 1]]
    if len(pairs) > 1 and not any(map(split_axis, names)) and not has_position(names):
        for at in pairs:
            names[at : at + 2] = f"{names[at]} x", f"{names[at]} y"
    return names


def _points(names: list[str], has_ids: bool) -> Points:
    columns: dict[tuple[str, str], list[int]] = defaultdict(list)
    splits = {at: split for at, name in enumerate(names) if (split := split_axis(name))}
    owners = {words(label) for label, _ in splits.values() if not _NO_PLACE.search(label)}
    for at, (label, axis) in splits.items():
        # `Ada_vel_x` is a measure of Ada, and `acc_x` one of the individual that a row's id names.
        is_measure = _NO_PLACE.search(label) and (
            has_ids or words(_NO_PLACE.sub("", label)) in owners
        )
        if not is_measure:
            columns[label, axis].append(at)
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
    """Choose among several points on the one individual that a row is about."""
    for label in points:
        if label.lstrip("/") == options.keypoint or len(points) == 1:
            return label
    first_axes = {label: next(iter(point.values())) for label, point in points.items()}
    loaded, _ = table.load(sorted(first_axes.values()))
    n_filled = {label: np.count_nonzero(_is_filled(loaded[at])) for label, at in first_axes.items()}
    # An empty pair of columns is no rival, and the fullest pair is offered first.
    labels = sorted(filter(n_filled.get, points), key=lambda label: -n_filled[label]) or [*points]
    if len(labels) == 1:
        return labels[0]
    choices = [
        ", ".join(f"{axis}={table.names[at]!r}" for axis, at in points[label].items())
        for label in labels[:30]
    ]
    raise ValueError(
        f"Each row has several positions. Pass {'; or '.join(choices)}. "
        f"If each is another individual, pass trajectory={FROM_COLUMN_NAMES!r}; if "
        "individuals have several points, choose one with keypoint=."
    )


def _is_filled(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.match_substring_regex(cells.cast(pa.string()), r"\pN").fill_null(False)


def _melted(table: Table, points: Points, kept: list[str], lacking: list[dict[str, int]]) -> Table:
    axes, own = list(next(iter(points.values()))), set(map(words, kept))
    shared = [
        at
        for at, name in enumerate(table.names)
        if name and not split_axis(name) and words(name) not in own
    ]
    # A table of nothing but positions has a row for each frame.
    names = [*(table.names[at] for at in shared), FROM_COLUMN_NAMES, ROW if shared else "frame"]
    implied: dict[str, int] = {"trajectory": len(shared)}
    for axis in axes[: len(axes) - len(kept)]:
        sources = [table.names[point[axis]] for point in points.values()]
        implied[axis] = len(names)
        names.append(f"{sources[0]} to {sources[-1]}")
    names += kept

    def load(positions: list[int]) -> Loaded:
        wanted = {at: shared[at] for at in positions if at < len(shared)}
        of_points = [at for point in (*points.values(), *lacking) for at in point.values()]
        loaded, left_out = table.load(sorted({*wanted.values(), *of_points}))
        places = [joined([loaded[point[axis]] for point in points.values()]) for axis in axes]
        # Blank cells say that an individual is absent, and are no row to count as lost.
        filled = pc.or_(_is_filled(places[0]), _is_filled(places[1]))
        for point in lacking:
            left_out["lacks the keypoint"] += int(
                np.count_nonzero(_is_filled(loaded[point[axes[0]]]))
            )
        who, row = np.divmod(np.flatnonzero(filled), len(loaded[of_points[0]]))
        ids = pa.DictionaryArray.from_arrays(who.astype(np.int32), list(points))
        made = [pa.chunked_array([ids]), pa.chunked_array([row])]
        made += [place.filter(filled) for place in places]
        repeated = {at: loaded[source].take(row) for at, source in wanted.items()}
        return repeated | dict(enumerate(made, len(shared))), left_out

    sample, n_rows = [table.sample[at] for at in shared], table.n_rows * len(points)
    return replace(table, names=names, sample=sample, n_rows=n_rows, load=load, implied=implied)
