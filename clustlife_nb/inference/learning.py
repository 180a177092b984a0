"""Learn as time goes by: each case is forecast by models that knew only earlier outcomes."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from clustlife_nb.core.kernel import Array, n_threads
from clustlife_nb.progress import progress

FEWEST_CASES = 10  # With the outcome, and without it, before anything is learned.
_GROWTH = 1.25  # The models learn again when the known cases have grown by this factor.
_CASES_A_TREE = 2000  # So that a forest's cost does not grow with the data.
_LIMITING = Lock()


class Cases(NamedTuple):
    """A row for each snapshot, in order of time."""

    predictors: Array  # The first three are the place.
    age: Array
    life: Array
    happened: Array  # 1, 0 or NaN
    tick: Array
    known_at: Array  # The tick by which its outcome is known.


def learn(cases: Cases, model: Any) -> tuple[Array, Array]:
    """Give each case's probability, and that from age alone. Both are NaN until enough is known."""
    from sklearn.linear_model import LogisticRegression

    # The baseline's log-odds is any broken line through the ages 1, 2, 4, 8 and so on.
    ages = np.clip(np.log2(cases.age)[:, None] - np.arange(12), 0, 1)
    seen = np.flatnonzero(~np.isnan(cases.happened))
    seen = seen[np.argsort(cases.known_at[seen], kind="stable")]
    rounds = list(_rounds(cases, seen))

    def forecast(known_and_asked: tuple[int, slice]) -> tuple[Array, Array]:
        known, asked = seen[: known_and_asked[0]], known_and_asked[1]
        outcomes = cases.happened[known].astype(int)

        def by(classifier: Any, columns: Array) -> Array:
            fitted = classifier.fit(columns[known], outcomes)
            return np.asarray(fitted.predict_proba(columns[asked])[:, 1])

        each = [by(one, cases.predictors[:, first:]) for one, first in _models(model, len(known))]
        return np.mean(each, axis=0), by(LogisticRegression(), ages)

    raw, baseline, probability = np.full((3, len(cases.tick)), np.nan)
    # Another's classifier may have threads of its own. Under ours, BLAS's would only compete.
    n_workers, limit = (n_threads(), _one_blas_thread) if model is None else (1, nullcontext)
    with limit(), ThreadPoolExecutor(n_workers) as pool:
        try:
            results = progress(pool.map(forecast, rounds), "Learning", len(rounds))
            for (n_known, asked), result in zip(rounds, results, strict=True):
                raw[asked], baseline[asked] = result
                trust = _trust(cases, raw, baseline, seen[:n_known]) if model is None else 1
                probability[asked] = trust * raw[asked] + (1 - trust) * baseline[asked]
        finally:
            pool.shutdown(cancel_futures=True)
    return probability, baseline


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    from threadpoolctl import threadpool_limits

    # The limit is the whole process's. Of two that overlapped, the later would restore a 1.
    with _LIMITING, threadpool_limits(1, "blas"):
        yield


def _rounds(cases: Cases, seen: Array) -> Iterator[tuple[int, slice]]:
    """Yield how many outcomes are known each time the models learn, and whom they then forecast."""
    known_at, n_events = cases.known_at[seen], np.cumsum(cases.happened[seen])
    n_others = np.arange(1, len(known_at) + 1) - n_events
    wanted = int(np.minimum(n_events, n_others).searchsorted(FEWEST_CASES))
    while wanted < len(known_at):
        now = known_at[wanted]
        n_known = int(known_at.searchsorted(now, "right"))
        wanted = int(n_known * _GROWTH)
        until = known_at[wanted] if wanted < len(known_at) else np.inf
        first, stop = cases.tick.searchsorted([now, until])
        if stop > first:
            yield n_known, slice(first, stop)


def _models(model: Any, n_cases: int) -> list[tuple[Any, int]]:
    """Make the classifiers whose forecasts are averaged, each with its first predictor."""
    from sklearn.base import clone
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.ensemble import ExtraTreesClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler, StandardScaler
    from sklearn.utils import get_tags

    if model is None:
        # The line learns from few cases, and has no use for the place. The trees find the rest.
        line = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        sample = {"bootstrap": True, "max_samples": min(n_cases, _CASES_A_TREE)}
        trees = ExtraTreesClassifier(random_state=0, **sample)
        return [(line, 3), (trees, 0)]
    model = clone(model)
    unset = (k for k, v in model.get_params().items() if k.endswith("random_state") and v is None)
    model.set_params(**dict.fromkeys(unset, 0))
    needs_positive = get_tags(model).input_tags.positive_only
    scaler = MinMaxScaler(clip=True) if needs_positive else StandardScaler()
    if not hasattr(model, "predict_proba"):
        model = CalibratedClassifierCV(model)
    return [(make_pipeline(scaler, model), 0)]


def _trust(cases: Cases, raw: Array, baseline: Array, known: Array) -> float:
    """Find how far to go from the baseline towards the models, by how their forecasts have done.

    That is the least-squares weight, less its standard error, with each life as one witness.
    """
    known = known[~np.isnan(raw[known])]
    claimed, missed = raw[known] - baseline[known], cases.happened[known] - baseline[known]
    if len(pd.unique(cases.life[known])) < FEWEST_CASES or not claimed.any():
        return 0
    weight = claimed @ missed / (claimed @ claimed)
    by_life = np.bincount(cases.life[known], claimed * (missed - weight * claimed))
    return float(np.clip(weight - np.linalg.norm(by_life) / (claimed @ claimed), 0, 1))
