"""Attributes as columns: each member's own, and the `by` that a cluster shares."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.snapshots import Snapshots
from clustlife_nb.datamodel.storage.values import as_array

_MARK = "attribute "  # Keeps users' names apart from ours among a block's columns.


def member_values(frames: Frames, names: Sequence[str] | None = None) -> dict[str, Array]:
    """Each row's value of these attributes, or of all."""
    names = list(frames.values) if names is None else names
    return {_MARK + name: as_array(frames.values[name]) for name in names}


def shared_values(
    frames: Frames, snapshots: Snapshots, which: Array, names: Sequence[str]
) -> dict[str, Array]:
    """For some snapshots, the commonest value. Members differ only where smoothing bridged one."""
    if not names:
        return {}
    rows, owner, columns = snapshots.rows, snapshots.of_member, {}
    for name in names:
        values = as_array(frames.values[name][rows])
        codes, distinct = pd.factorize(values, sort=True)
        _, first, votes = np.unique(owner * (len(distinct) + 1) + codes + 1, True, False, True)
        votes[pd.isna(values[first]) | (values[first].astype(object) == "")] = 0
        ranked = first[np.lexsort([-votes, owner[first]])]
        columns[_MARK + name] = values[ranked[owner[ranked].searchsorted(which)]]
    return columns


def with_attributes(
    columns: Mapping[str, object],
    found: Mapping[str, Array],
    last: Mapping[str, object] | None = None,
) -> dict[str, object]:
    """The columns, the attributes among those found, and the last columns. Missing text is NaN."""
    last = last or {}
    attributes = {
        _free_name(name.removeprefix(_MARK), {*columns, *last}): _as_column(values)
        for name, values in found.items()
        if name.startswith(_MARK)
    }
    return {**columns, **attributes, **last}


def _free_name(name: str, taken: Collection[str]) -> str:
    return f"kept_{name}" if name in taken else name


def _as_column(values: Array) -> object:
    if values.dtype.kind != "O":
        return values
    codes, texts = pd.factorize(values)
    distinct = pd.Series(texts, dtype="str")
    return distinct.where(distinct != "").array.take(codes, allow_fill=True)
