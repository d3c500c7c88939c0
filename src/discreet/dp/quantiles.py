"""Quantiles, read from noisy counts on a ladder of values and on its blocks.

One measurement serves any number of quantiles, gives each an interval, and is a plain tally on any engine.
"""

import math

import numpy as np

from discreet.dp.intervals import Estimates
from discreet.model.arrays import Floats
from discreet.model.tallies import Ladder


def rank_variance(base: int, share: float) -> Floats:
    """For each rung, the variance of (rows up to it - share of all rows), where each noisy count has variance 1."""
    block, within = np.divmod(np.arange(base**2), base)
    part = (within + 1) / base
    of_blocks = block * (1 - share) ** 2 + (base - 1 - block) * share**2 + (part - share) ** 2
    return np.asarray(of_blocks * base / (base + 1) + base * part * (1 - part))


def typical_rank_variance(base: int) -> float:
    return float(rank_variance(base, 0.5).mean())


def rung_value(ladder: Ladder, rung: Floats) -> Floats:
    """Rounded, so that the third step of 0.1 is 0.3."""
    value = np.round(ladder.start + ladder.step * rung, 6 - math.floor(math.log10(ladder.step)))
    return np.asarray(np.clip(value, ladder.low, ladder.high))


def estimate_quantile(ladder: Ladder, share: float, blocks: Floats, rungs: Floats, margin: float) -> Estimates:
    """`blocks` and `rungs` have equal noise; `margin` is the 95% margin of one count."""
    base = ladder.base
    correction = (blocks - rungs.sum(axis=-1)) / (base + 1)
    below = (rungs + correction[..., None]).reshape(*blocks.shape[:-1], base**2).cumsum(axis=-1)
    rows = below[..., -1]
    excess, doubt = below - share * rows[..., None], margin * np.sqrt(rank_variance(base, share))

    # The quantile's rung is the first with no shortfall. Noise rules out each side of it only one time in forty, so the
    # outermost rungs that are not ruled out hold it, however the values are tied or spaced.
    first = (excess >= -doubt).argmax(axis=-1)
    short = excess < doubt
    last = np.where(short.any(axis=-1), base**2 - short[..., ::-1].argmax(axis=-1), 0)
    # Noise makes the curve cross zero many times. Counting the rungs under zero finds the middle crossing.
    centre = (excess < 0).sum(axis=-1)
    low = rung_value(ladder, np.minimum(first, centre) - 0.5)
    high = rung_value(ladder, np.maximum(last, centre) + 0.5)
    usable = (rows > 2 * margin * np.sqrt(base)) & (high - low <= (ladder.high - ladder.low) / 2)
    return Estimates(rung_value(ladder, centre), low, high, usable)
