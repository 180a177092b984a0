"""What each cluster will do next, from what was known at the time."""

import math
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.core.keys import key_of
from clustlife_nb.core.runs import owners, select_runs
from clustlife_nb.datamodel.arguments import Duration, duration_text
from clustlife_nb.datamodel.checks import positioned, tracked
from clustlife_nb.datamodel.schema import names_of
from clustlife_nb.datamodel.settings import by_names
from clustlife_nb.datamodel.time_axis import step_of, whole_ticks
from clustlife_nb.inference.learning import Cases, learn
from clustlife_nb.inference.look_ahead import LookAhead
from clustlife_nb.inference.outcomes import outcomes_within
from clustlife_nb.inference.predictors import Predictors
from clustlife_nb.inference.skill import skill_of
from clustlife_nb.tables.attributes import with_attributes
from clustlife_nb.tables.columns import as_table, as_tuples
from clustlife_nb.tables.memberships import members_by_snapshot
from clustlife_nb.tables.snapshots import snapshot_columns
from clustlife_nb.tracking.plan import plan_of


def forecast(
    ds: xr.Dataset, horizon: Duration, outcome: str | pd.DataFrame = "ends", *, model: Any = None
) -> pd.DataFrame:
    """Give each cluster, at each tick, the probability of an outcome within a horizon.

    The model learns as time goes by, only from outcomes that were known by then, so every row is
    a fair test of it. Interpolation, smoothing and some rules for neighbours look ahead. So a row
    uses only what was known at its `time`, which may describe the cluster some ticks earlier. The
    probability assumes that the cluster is still there at `time`.

    Parameters
    ----------
    horizon
        A number of ticks or, with datetimes, a length of time such as "5min".
    outcome
        "ends", "divides" or "fuses"; or rows of `congestion`, for being in one of those episodes.
    model
        A scikit-learn classifier. The default averages a logistic regression and a forest, and
        stays close to the baseline until its earlier forecasts have proved better.

    Returns
    -------
    pandas.DataFrame
        A row for each `time` and `cluster`, with its `members` and its value of `by`. The
        `probability`, and the `baseline` from age alone, are NaN until ten cases of each kind are
        known. `happened` is missing unless the members have a position throughout the horizon, and
        also if the cluster was already gone at `time`. The heading names the outcome and horizon.

        `attrs` has the scores of the whole table: `auc`, `baseline_auc`, `brier`, `baseline_brier`,
        `constant_brier`, whether it `has_skill` beyond both age and a constant, and a `note` in
        words. To score some of the rows, give them to `plot.forecast`.

    See Also
    --------
    rates : How often the outcome happens, by one factor.
    survival : How long clusters last.

    Examples
    --------
    >>> ds = cl.datasets.load("city").isel(time=slice(150)).clusters.detect(50, min_cluster=2)
    >>> table = ds.clusters.forecast("3min")
    >>> table.attrs["auc"] > table.attrs["baseline_auc"]
    True
    """
    from sklearn.base import BaseEstimator, is_classifier

    ds = tracked(positioned(ds))
    if model is not None and not (isinstance(model, BaseEstimator) and is_classifier(model)):
        raise ValueError(
            f"model must be a scikit-learn classifier, such as LogisticRegression(), not {model!r}."
        )
    if math.isinf(margin := plan_of(ds).margin):
        raise ValueError(
            "With outer_eps, whether two trajectories are neighbours now can depend on whether "
            "they come within eps later. So the clusters already know the future, and no "
            "forecast of them would be fair. Call detect again without outer_eps."
        )
    n_steps = whole_ticks(ds, "horizon", horizon)
    outcomes = outcomes_within(ds, outcome, n_steps)
    snapshots, offsets, members = members_by_snapshot(ds)
    tick, cluster = snapshots["tick"], snapshots["cluster"].astype(np.int64)
    predictors, look_ahead = Predictors(ds, n_steps + int(margin)), LookAhead(ds)

    def known_by(ticks: Array, of_snapshot: Array, trajectories: Array) -> Array:
        """Find when each snapshot's cluster at `ticks` was known, if it rests on these tracks."""
        latest = ticks + int(margin)
        np.maximum.at(latest, of_snapshot, look_ahead.known_by(trajectories, latest[of_snapshot]))
        return latest

    of_members = owners(offsets), members
    now: Array = np.maximum(known_by(tick, *of_members), known_by(tick, *predictors.others))
    now = np.asarray(pd.Series(now).groupby(cluster).cummax(), np.int64)
    # Several ticks of a cluster may become known at once. The last of them says the most.
    is_row = ~pd.Index(key_of(now, cluster)).duplicated(keep="last") & (now < ds.sizes["time"])
    snapshot_now = pd.Index(key_of(tick, cluster)).get_indexer(pd.Index(key_of(now, cluster)))
    happened = np.where(is_row & (snapshot_now >= 0), outcomes[snapshot_now], np.nan)
    # An episode is known to be one only when it has lasted long enough.
    wait = n_steps + (0 if isinstance(outcome, str) else outcome.attrs.get("min_ticks", 1) - 1)
    outcome_known = known_by(now + wait, *of_members)

    rows = np.flatnonzero(is_row)[np.lexsort([cluster[is_row], now[is_row]])]
    probability, baseline = np.full((2, len(tick)), np.nan)
    if len(rows):
        known = predictors.table(happened, now, outcome_known).to_numpy(float)
        age = now - pd.Series(tick).groupby(cluster).transform("min").to_numpy() + 1
        order = rows[np.lexsort([*known[rows, :3].T, now[rows]])]  # By place, and not by name.
        cases = (each[order] for each in (known, age, cluster, happened, now, outcome_known))
        probability[order], baseline[order] = learn(Cases(*cases), model)

    listed, listed_offsets = select_runs(offsets, rows)
    columns = {
        "time": ds["time"].values[now[rows]],
        "cluster": cluster[rows],
        "probability": probability[rows],
        "baseline": baseline[rows],
        "happened": pd.array(happened[rows], "boolean"),
        "members": as_tuples(names_of(ds)[members[listed]], np.diff(listed_offsets)),
    }
    shared = snapshot_columns(ds) if by_names(ds) else {}
    table = as_table(ds, with_attributes(columns, {k: v[rows] for k, v in shared.items()}))
    table.attrs |= skill_of(table, "the whole forecast")._asdict()
    # A selection of rows keeps the heading, so it must not hold a score.
    what = outcome if isinstance(outcome, str) else "is in an episode"
    return table.rename_axis(columns=f"{what} within {duration_text(n_steps * step_of(ds))}")
