"""One use of the flat engine: some columns drawn, given others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from discreet.dataset.linked_rows import Columns
from discreet.model.arrays import Flags, Floats, Integers
from discreet.synthesis.options import SynthesisOptions
from discreet.synthesis.people import People
from discreet.synthesis.protected import ProtectedModel


def people_of(person: Integers, weight: Floats, fewest: int) -> People:
    """For rows in the order of their top-level `person`, who has this `weight`."""
    return People.capped(np.cumsum(np.diff(person, prepend=person[0]) > 0), weight[person], fewest)


def people_in(people: People, rows: Flags) -> People:
    """Those of some of the rows."""
    person = people.person[rows]
    return People.capped(np.cumsum(np.diff(person, prepend=person[0]) > 0), people.weight[rows], people.fewest)


@dataclass(frozen=True, repr=False)
class Stage:
    model: ProtectedModel | None
    """None if there is nothing to draw."""

    @classmethod
    def fit(
        cls,
        drawn: Columns,
        given: Columns,
        people: People,
        options: SynthesisOptions,
        rules: Sequence[str] = (),
        known: Mapping[str, Flags] | None = None,
    ) -> Self:
        if not drawn:
            return cls(None)
        order = [name for name in options.order if name in drawn]
        own = replace(options, given=list(given), rules=rules, order=order)
        return cls(ProtectedModel.fit(pl.DataFrame(given | drawn), people, own, known))

    def draw(
        self,
        count: int,
        random: np.random.Generator,
        given: Columns,
        known: Mapping[str, tuple[Flags, pl.Series]] | None = None,
    ) -> Columns:
        return self.model.draw(count, random, pl.DataFrame(given), known).to_dict() if self.model else {}
