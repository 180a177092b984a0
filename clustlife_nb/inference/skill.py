"""How well some rows of a forecast came true."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from clustlife_nb.inference.learning import FEWEST_CASES


class Skill(NamedTuple):
    """The scores of a forecast, beside those of age alone and of the best constant."""

    auc: float
    baseline_auc: float
    brier: float
    baseline_brier: float
    constant_brier: float
    has_skill: bool
    note: str


def skill_of(table: pd.DataFrame, which: str = "these rows") -> Skill:
    """Score the rows whose outcome is known.

    There is skill if the Brier score is below that of age alone, and below that of the rows' own
    mean, each with 95% confidence. Each life counts as one witness.
    """
    from scipy.stats import ttest_1samp
    from sklearn.metrics import roc_auc_score

    rows = table.dropna(subset=["probability", "baseline", "happened"])
    happened = rows["happened"].astype(int)
    if happened.nunique() < 2:
        note = (
            f"No skill can be shown. Learning begins with {FEWEST_CASES} known cases that have the "
            "outcome and as many that lack it, and a score needs later cases of both kinds."
        )
        return Skill(np.nan, np.nan, np.nan, np.nan, np.nan, False, note)
    forecasts = rows[["probability", "baseline"]].assign(constant=happened.mean())
    errors = forecasts.sub(happened, axis=0) ** 2
    by_life = errors.groupby(rows["cluster"]).sum()

    def beats(rival: str) -> bool:
        gains = by_life[rival] - by_life["probability"]
        return gains.nunique() > 1 and bool(ttest_1samp(gains, 0).confidence_interval().low > 0)

    rivals = {"baseline": "age alone", "constant": "a constant"}
    unbeaten = [words for rival, words in rivals.items() if not beats(rival)]
    verdict = "beats both age alone and a constant"
    if unbeaten:
        verdict = f"shows no skill beyond {' or '.join(unbeaten)}"
    auc, age_auc = (float(roc_auc_score(happened, rows[n])) for n in ("probability", "baseline"))
    brier, age_brier, constant_brier = errors.mean().tolist()
    note = (
        f"Over {which}, with {len(rows):,} scored cases of {len(by_life):,} lives, the forecast "
        f"{verdict}. Its AUC is {auc:.2f}, against {age_auc:.2f} for age. Its Brier score is "
        f"{brier:.3f}, against {age_brier:.3f} for age and {constant_brier:.3f} for a constant."
    )
    return Skill(auc, age_auc, brier, age_brier, constant_brier, not unbeaten, note)
