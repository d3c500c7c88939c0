"""Runs of one value on one person's rows, as in a course of treatment, in a column that most people do not repeat."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from discreet.history.contents import Contents, Hashes, combined
from discreet.history.periods import varied_keys
from discreet.history.repeated_values import RepeatedValues
from discreet.history.values import NEARLY_ALL, frequencies, is_uncommon
from discreet.model.arrays import Flags

_FEWEST_ROWS = 3
_BY_CHANCE = 1e-4


class Episodes(NamedTuple):
    file: Contents
    """Its `person` is an episode, or else a single row."""
    values: RepeatedValues


def episodes(file: Contents) -> Iterator[Episodes]:
    """For each column that has any: within classes, and with their periods added up."""
    for name in file.sensitive:
        values = file.values([name])
        run, rows, is_secret = (
            frequencies(combined([file.person, values])),
            frequencies(file.person),
            is_uncommon(values),
        )
        stays = (run - 1) @ is_secret >= NEARLY_ALL * ((rows - 1) @ is_secret)  # then it is a repeated value
        if stays or run.max() < _FEWEST_ROWS:
            continue
        varied = varied_keys(file)
        for keys in [file.keys, *[[key for key in file.keys if key not in varied]] * bool(varied)]:
            owner = file.of_people(keys)
            if keys and (is_run := _is_in_episode(owner, values)).any():
                single = np.arange(len(file), dtype=np.uint64) * ~is_run
                person = combined([owner, values, single])
                first = np.unique(person, return_index=True)[1]
                value = ((1 + np.unique(values, return_inverse=True)[1]) * is_secret)[first]
                whole = np.ones(len(first))
                yield Episodes(replace(file, person=person, keys=keys), RepeatedValues(value, whole, whole))


def _is_in_episode(owner: Hashes, values: Hashes) -> Flags:
    """Whether chance would give under one such run among all who have as many rows, and some run is far beyond it."""
    run, rows, share = frequencies(combined([owner, values])), frequencies(owner), frequencies(values) / len(values)
    as_many, expected = np.bincount(rows, 1 / rows)[::-1].cumsum()[::-1][rows], np.full(len(values), np.inf)
    at = (run >= _FEWEST_ROWS) & (2 * share <= 1)
    expected[at] = bdtrc(run[at] - 1, rows[at], share[at]) / share[at] * as_many[at]
    return expected < (1 if expected.min() < _BY_CHANCE else 0)
