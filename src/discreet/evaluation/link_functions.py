"""How a model's score becomes an expected value. Each link is the canonical one of its family."""

from typing import Literal

import numpy as np
from scipy.special import logit

from discreet.evaluation.columns import Array

LinkFunction = Literal["logit", "log", "identity"]

_TINY = 1e-9


def mean_and_slope(link: LinkFunction, scores: Array) -> tuple[Array, Array]:
    """The expected value and its derivative, which is also its variance."""
    if link == "identity":
        return scores, np.ones_like(scores)
    odds = np.exp(np.minimum(scores, 50))
    if link == "log":
        return odds, odds
    rest = 1 / (1 + odds)
    return (mean := odds * rest), mean * rest


def score_of(link: LinkFunction, mean: float) -> float:
    if link == "identity":
        return float(mean)
    return float(logit(np.clip(mean, _TINY, 1 - _TINY)) if link == "logit" else np.log(max(mean, _TINY)))
