"""A run in a few lines: its settings, its divisions and lives, and its events by relation."""

from dataclasses import dataclass
from html import escape

import pandas as pd
import xarray as xr

from clustlife_nb.datamodel.arguments import duration_text
from clustlife_nb.datamodel.schema import length_units
from clustlife_nb.datamodel.settings import LENGTHS, listed_settings, settings_of, smoothing_reports
from clustlife_nb.datamodel.time_axis import clock_name, has_datetimes, step_of
from clustlife_nb.reporting.gaps import bridge_error, gap_sentences
from clustlife_nb.reporting.headlines import longest_life, median_life
from clustlife_nb.reporting.methods import methods_paragraph
from clustlife_nb.reporting.run_tables import RunTables
from clustlife_nb.reporting.suspects import suspects_of_dataset
from clustlife_nb.reporting.wobbles import wobbles
from clustlife_nb.tracking.motion import motion_summary
from clustlife_nb.tracking.smooth import smooth_summary
from clustlife_nb.words import counted

_OF_RESAMPLE = ("method", "max_gap", "parked")


@dataclass(frozen=True)
class Summary:
    """Prints as text, and shows as HTML in a notebook."""

    lines: list[str]
    counts: pd.DataFrame
    methods: str

    def __repr__(self) -> str:
        table = self.counts.map("{:,}".format).rename_axis(None).to_string(col_space=9)
        return "\n".join([*self.lines, "", table])

    def _repr_html_(self) -> str:
        lines = "".join(f"<div>{escape(line)}</div>" for line in self.lines)
        return lines + str(self.counts.map("{:,}".format).T.to_html(border=0))


def summary(ds: xr.Dataset, events: pd.DataFrame | None = None) -> Summary:
    """Give the size and settings of a run, tell of its divisions and lives, and count its events.

    Parameters
    ----------
    events
        The table of `relate`, if you already have it or want to count only some rows. The
        divisions and lives are always those of the whole Dataset.

    Returns
    -------
    Summary
        It prints as text, and shows as HTML in a notebook. Its `counts` has a row for each
        relation, with the events that were `seen` and those that are `censored`. Its `methods` is
        a paragraph for a paper, which gives every setting in whole sentences.

    See Also
    --------
    quality : How good the data is.
    report : The same with plots, as a page.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7a")
    >>> ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.summary().counts.loc["C_LEAVE"]
    seen        2
    censored    0
    Name: C_LEAVE, dtype: int64
    """
    return summary_of(RunTables(ds, events))


def summary_of(run: RunTables) -> Summary:
    """The summary, from tables that others may need too."""
    ds, events, lives = run.ds, run.events, run.lifetimes
    censored = "none censored"
    if n_censored := events["censored"].sum():
        causes = "lost signals" + (" or the data's edges" if settings_of(ds).windows else "")
        censored = f"{n_censored:,} of them censored: {causes} could explain those"
    lines = [
        extent(ds),
        ", ".join(f"{name} = {value}" for name, value in settings(ds).items()),
        *gap_sentences(ds),
        *bridge_error(ds),
        *(text for _, text in suspects_of_dataset(ds).lines()),
        *effects(ds),
        run.divisions,
        *wobbles(run),
        longest_life(lives),
        *([median_life(run.survival)] if len(lives) else []),
        f"The 14 relations name {counted(len(events), 'event')}, {censored}.",
    ]
    return Summary(lines, counts(events), methods_paragraph(ds))


def extent(ds: xr.Dataset) -> str:
    """How many trajectories there are, and when."""
    times = ds.indexes["time"]
    return (
        f"{counted(ds.sizes['trajectory'], 'trajectory')} at {counted(len(times), 'tick')}, "
        f"from {times[0]} to {times[-1]}{clock_name(ds)}."
    )


def effects(ds: xr.Dataset) -> list[str]:
    """What `smooth` removed and what `motion` found, if they were used."""
    smoothing = [smooth_summary(ds)] if smoothing_reports(ds) else []
    return smoothing + ([motion_summary(ds)] if "moving" in ds else [])


def counts(events: pd.DataFrame) -> pd.DataFrame:
    """A row for each of the 14 relations: how many events were `seen`, and how many `censored`."""
    by_relation = events.groupby("relation", observed=False)["censored"]
    censored = by_relation.sum().astype("int64")
    return pd.DataFrame({"seen": by_relation.size() - censored, "censored": censored})


def settings(ds: xr.Dataset) -> dict[str, str]:
    """The settings that made the Dataset, under their parameters' names, as text with units."""
    texts = {"step": duration_text(step_of(ds))}
    of_resample = {name: ds.attrs[name] for name in _OF_RESAMPLE if name in ds.attrs}
    for name, value in (of_resample | listed_settings(ds)).items():
        unit = length_units(ds) if name in ("parked", *LENGTHS) else ""
        texts[name] = f"{value:g} {unit}".strip() if isinstance(value, float) else str(value)
    if "min_contact" in texts:
        texts["min_contact"] += " ticks"
    if "max_relative_speed" in texts and has_datetimes(ds):
        texts["max_relative_speed"] += f" {length_units(ds) or 'units'}/s"
    return texts
