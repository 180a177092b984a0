"""A cluster's life in a few words."""

import numpy as np
import pandas as pd

_THEN = " > "
_WITH_OTHERS = "C_ENTER", "C_LEAVE", "C_IN", "C_OUT"
# A change is worth a word if it is this share of the cluster at its largest: from 4 to 6 members,
# but not from 3 to 4, since nearly every cluster gains or loses one at some time.
_NOTABLE = 1 / 3


def tell_stories(events: pd.DataFrame, ends: pd.DataFrame) -> pd.Series:
    """Give each life's story, from its `life_events` and `ends_of_lives`.

    The events GROUP, T_ENTER, T_ENTER, C_ENTER, T_ENTER, T_LEAVE, SPLIT of a trio make two runs of
    single members. The first adds two and the second none: "GROUP > grows > C_ENTER > SPLIT".
    """
    whole = ends[~(ends["left_censored"] | ends["right_censored"])]
    words = _middle_words(events[events["cluster"].isin(whole.index)])
    middle = (words + _THEN).groupby(level=0).sum().reindex(whole.index, fill_value="")
    stories = whole["birth"].astype(object) + _THEN + middle + whole["death"].astype(object)
    return stories.astype("str").reindex(ends.index)


def _middle_words(events: pd.DataFrame) -> pd.Series:
    """List the words between birth and death in order, indexed by cluster. Both were seen."""
    ticks = events.groupby("cluster")["tick"]
    # Those who come at a birth or go at a death are part of it.
    is_between = (events["tick"] > ticks.transform("min")) & (
        events["tick"] < ticks.transform("max")
    )
    events = events[is_between & ~events["censored"]].sort_values("cluster", kind="stable")
    relation, cluster = events["relation"], events["cluster"].to_numpy()
    with_other = relation.isin(_WITH_OTHERS).to_numpy()
    gain = np.select([relation == "T_ENTER", relation == "T_LEAVE"], [1, -1])

    # An event with another cluster is a run by itself, so it ends the run before it too.
    begins = with_other | np.roll(with_other, 1) | (np.diff(cluster, prepend=-1) != 0)
    first = np.flatnonzero(begins)
    net_gain = np.add.reduceat(gain, first)
    largest = np.maximum.reduceat(events["n_members"].to_numpy(), first)
    word = np.where(
        with_other[first], relation.iloc[first], np.where(net_gain > 0, "grows", "shrinks")
    )
    is_told = with_other[first] | (abs(net_gain) >= _NOTABLE * largest)
    return pd.Series(word, cluster[first], object)[is_told]
