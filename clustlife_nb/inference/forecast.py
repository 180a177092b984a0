"""What each cluster will do next, from what was known at the time."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.arguments import Duration
from clustlife_nb.datamodel.blocks import Columns
from clustlife_nb.datamodel.checks import positioned, tracked
from clustlife_nb.datamodel.settings import WAS_MOVING, by_names, settings_of
from clustlife_nb.datamodel.time_axis import whole_ticks
from clustlife_nb.inference.learning import FEWEST_CASES, Cases, learn
from clustlife_nb.inference.predictors import predictors
from clustlife_nb.tables.at_risk import OUTCOMES, cluster_steps
from clustlife_nb.tables.columns import as_table


def forecast(
    ds: xr.Dataset, horizon: Duration, outcome: str | pd.DataFrame = "ends", *, model: Any = None
) -> pd.DataFrame:
    """Give each cluster, at each tick, the probability of an outcome within a horizon.

    The model learns as time goes by, only from outcomes that were known by then, so every row is
    a fair test of it. Interpolation looks ahead to the next fix: to score as if live, resample
    with `method="previous"`.

    Parameters
    ----------
    horizon
        A number of ticks or, with datetimes, a length of time such as "5min".
    outcome
        "ends", "divides" or "fuses"; or rows of `congestion`, for being in one of those episodes.
    model
        A scikit-learn classifier. The default averages a logistic regression and a forest, and
        departs from the baseline only as far as its earlier forecasts have earned.

    Returns
    -------
    pandas.DataFrame
        A row for each `time` and `cluster`: the `probability`, the `baseline` from age alone, and
        whether it `happened`. The first two are NaN until ten cases of each kind are known, and the
        last is missing where a lost fix or the data's end hides it. Smoothing and the rules for
        neighbours look ahead, so `time` is then that much after the tick which the row describes.

        Its `attrs` have the `auc`, `baseline_auc`, `brier` and `baseline_brier`, whether it
        `has_skill` beyond age, and all that as a `note` in words. Its heading has the verdict.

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
    lag, n_ticks = _look_ahead(ds), ds.sizes["time"]
    span = lag + whole_ticks(ds, "horizon", horizon)
    steps = cluster_steps(ds)
    happened, ticks = _outcomes(ds, steps, outcome, span), steps["tick"]
    # Near the end only the early events are seen, which would overstate their share.
    happened[ticks + span >= n_ticks] = np.nan
    # An episode is known to be one only when it has lasted long enough.
    delay = span + (0 if isinstance(outcome, str) else outcome.attrs.get("min_ticks", 1) - 1)

    probability, baseline = np.full((2, len(ticks)), np.nan)
    if len(ticks):
        known = predictors(ds, span, happened, delay).to_numpy(float)
        age = pd.Series(ticks).groupby(steps["cluster"]).cumcount().to_numpy() + 1
        order = np.lexsort([*known[:, :3].T, ticks])  # By place, so that names play no part.
        by_time = (each[order] for each in (known, age, steps["cluster"], happened, ticks))
        probability[order], baseline[order] = learn(Cases._make([*by_time, delay]), model)
    rows = ticks + lag < n_ticks
    columns = {
        "time": ds["time"].values[ticks[rows] + lag],
        "cluster": steps["cluster"][rows],
        "probability": probability[rows],
        "baseline": baseline[rows],
        "happened": pd.array(happened[rows], "boolean"),
    }
    table = as_table(ds, columns)
    skill = skill_of(table)
    table.attrs |= skill._asdict()
    return table.rename_axis(columns="beats age" if skill.has_skill else "no skill beyond age")


def _look_ahead(ds: xr.Dataset) -> int:
    """Count the later ticks on which a tick's clusters depend."""
    settings = settings_of(ds)
    ticks = whole_ticks(ds, "min_contact", settings.min_contact) - 1
    ticks += settings.max_relative_speed is not None
    for name in {"moving", WAS_MOVING} & {settings.where, *by_names(ds)} & set(ds):
        ticks += int((ds.attrs | ds[name].attrs)["min_stop_ticks"]) - 1
    # Smoothing bridges gaps and then drops brief company, and each waits out the window.
    return ticks + sum(2 * (whole_ticks(ds, "window", window) + 1) for window in settings.windows)


def _outcomes(ds: xr.Dataset, steps: Columns, outcome: object, span: int) -> Array:
    """Tell whether each snapshot's next `span` steps had the outcome: 1, 0, or NaN if unseen."""
    order = np.argsort(steps["cluster"], kind="stable")
    life, at_risk = steps["cluster"][order], steps["at_risk"][order]
    rows, stop = np.arange(len(life)), life.searchsorted(life, "right")
    is_seen = (rows + 1 < stop) | (at_risk & steps["ends"][order])
    if isinstance(outcome, pd.DataFrame) and {"start", "end", "clusters"} <= set(outcome):
        is_event = np.roll(_in_episodes(ds, steps, outcome)[order], -1) & (rows + 1 < stop)
    elif isinstance(outcome, str) and outcome in OUTCOMES:
        is_event = at_risk & steps[outcome][order]
        is_seen &= at_risk | (outcome == "ends")
    else:
        given = repr(outcome) if isinstance(outcome, str) else f"a {type(outcome).__name__}"
        raise ValueError(
            f"outcome must be one of {', '.join(OUTCOMES)}, or rows of ds.clusters.congestion(...) "
            f"with their start, end and clusters, but is {given}."
        )

    def ahead(flags: Array) -> Array:
        total = np.append(0, np.cumsum(flags))
        return np.asarray(total[np.minimum(rows + span, stop)] > total[rows])

    happened = np.empty(len(life))
    happened[order] = np.select([ahead(is_event), ahead(~is_seen)], [1, np.nan], 0)
    return happened


def _in_episodes(ds: xr.Dataset, steps: Columns, episodes: pd.DataFrame) -> Array:
    """Tell which snapshots are of an episode's clusters, between its start and its end."""
    listed = episodes[["start", "end", "clusters"]].explode("clusters")
    snapshots = pd.DataFrame(
        {"clusters": steps["cluster"], "time": ds["time"].values[steps["tick"]]}
    )
    pairs = snapshots.reset_index().merge(listed.astype({"clusters": np.int64}), on="clusters")
    during = pairs[pairs["time"].between(pairs["start"], pairs["end"])]
    times = ds.indexes["time"]
    within = listed[(listed["start"] >= times[0]) & (listed["end"] <= times[-1])]
    if len(within.merge(during.drop_duplicates(list(listed)), on=list(listed))) < len(within):
        raise ValueError(
            "These episodes name clusters that this Dataset does not have at their time. Find them "
            "with ds.clusters.congestion(...) on the same Dataset, smoothed or not as it is."
        )
    return np.isin(snapshots.index, during["index"])


class Skill(NamedTuple):
    """How well some rows of a forecast did, beside their baseline."""

    auc: float
    baseline_auc: float
    brier: float
    baseline_brier: float
    has_skill: bool
    note: str


def skill_of(table: pd.DataFrame) -> Skill:
    """Score the rows whose outcome is known.

    There is skill if the Brier score is below the baseline's with 95% confidence, counting each
    life as one witness.
    """
    from scipy.stats import ttest_1samp
    from sklearn.metrics import roc_auc_score

    rows = table.dropna(subset=["probability", "baseline", "happened"])
    happened, names = rows["happened"].astype(int), ["probability", "baseline"]
    if happened.nunique() < 2:
        note = (
            f"No skill beyond age can be shown: it takes {FEWEST_CASES} known cases with the "
            "outcome and as many without it to begin learning, and later ones of both to score."
        )
        return Skill(np.nan, np.nan, np.nan, np.nan, False, note)
    errors = rows[names].sub(happened, axis=0) ** 2
    gains = (errors["baseline"] - errors["probability"]).groupby(rows["cluster"]).sum()
    has_skill = gains.nunique() > 1 and bool(ttest_1samp(gains, 0).confidence_interval().low > 0)
    auc, baseline_auc = (float(roc_auc_score(happened, rows[name])) for name in names)
    brier, baseline_brier = errors.mean().tolist()
    note = (
        f"The forecast {'beats age alone' if has_skill else 'shows no skill beyond age alone'}: "
        f"AUC {auc:.2f} against {baseline_auc:.2f}, and Brier score {brier:.3f} against "
        f"{baseline_brier:.3f}, over {len(rows):,} cases of {len(gains):,} lives."
    )
    return Skill(auc, baseline_auc, brier, baseline_brier, has_skill, note)
