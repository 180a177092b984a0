"""What a finding consists of. Its tables and plots are the notebooks' own."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from clustlife_nb.apps.explorer.code import Named
from clustlife_nb.apps.explorer.run import Run
from clustlife_nb.apps.explorer.spots import Spot

Options = Mapping[str, Any]
# For each option, its values under their labels, the default first; or the default text of a field.
Choices = Mapping[str, Mapping[str, Any] | str]


@dataclass(frozen=True, eq=False)
class Finding:
    """A few words, and a table with its picture or else a text."""

    words: str
    table: Named | None = None
    picture: Named | None = None
    locate: Callable[[pd.DataFrame], Spot] | None = None  # Takes one row of the table.
    first: tuple[str, ...] = ()  # The columns to show before the others.
    inferred: Named | None = None  # A table whose methods belong in the paragraph.
    text: Named | None = None

    def parts(self) -> list[Named]:
        """List what can be taken away."""
        return [part for part in (self.table, self.text, self.picture) if part]

    def made(self) -> Finding:
        """Compute all the parts."""
        for part in self.parts():
            part.made()
        return self

    def spot(self, row: int) -> Spot:
        """Find a row of the table on the map."""
        assert self.table
        assert self.locate
        return self.locate(self.table.value.iloc[[row]])


class Answer(NamedTuple):
    """What came of a question under some options."""

    options: Options
    finding: Finding | None
    refusal: str = ""


class Question(NamedTuple):
    """How to get a finding, and the data that it suits."""

    find: Callable[[Run, Options], Finding]
    choices: Callable[[Run], Choices] = lambda run: {}
    suits: Callable[[Run], bool] = lambda run: True
