"""A column's first noisy histogram. Where its bounds prove far wider than most of its values, it is counted again."""

from collections.abc import Callable

import numpy as np

from discreet.model.arrays import Integers
from discreet.private_synthesis.columns.bins import Bins, ranged_bins
from discreet.private_synthesis.curator import CLEAR, Curator, Noisy
from discreet.private_synthesis.options import PublicDomain
from discreet.private_synthesis.real_rows import RealRows

_MOST_RECOUNTS = 2
"""Each resolves four more digits. Every column of a table could take them all, and its stage could still pay."""
_FEW_BINS, _CROWDED = 3, 0.7
"""So few neighbouring ranges cannot show the shape of this share of the rows."""
_CROWDED_BY_ZERO = 0.2
"""The ranges beside zero hide the shape sooner, since each spans several powers of ten."""


def measure_bins(
    bins: Bins, real: RealRows, curator: Curator, share: float, place: Callable[[Bins], Integers] | None = None
) -> tuple[Bins, Integers, Noisy]:
    """The bins that were counted last, each real row's place in them, and their counts. Each count costs `share`."""
    for recounts in range(_MOST_RECOUNTS + 1):
        held = place(bins) if place else bins.of_rows(real)
        noisy = curator.measure(f"bins of {bins.name}", real.histogram(held, bins.size), share)
        if recounts == _MOST_RECOUNTS or (finer := _finer(bins, noisy)) is None:
            break
        bins = finer
    return bins, held, noisy


def _finer(bins: Bins, noisy: Noisy) -> Bins | None:
    """Bins that are fine where the rows crowd, if they clearly do. Only the noisy counts say so."""
    if len(ranges := np.flatnonzero(bins.spans)) <= _FEW_BINS:
        return None
    fullest = int(np.convolve(noisy.values[ranges], np.ones(_FEW_BINS), "valid").argmax())
    by_zero = ranges[np.minimum(np.abs(bins.lows), np.abs(bins.highs))[ranges] <= bins.step]
    for crowd, share in ((ranges[fullest : fullest + _FEW_BINS], _CROWDED), (by_zero, _CROWDED_BY_ZERO)):
        inside, odds = noisy.values[crowd].sum(), share / (1 - share)
        outside, doubt = noisy.values[ranges].sum() - inside, noisy.deviation * np.sqrt(len(ranges))
        if len(crowd) and inside > max(odds * (max(outside, 0) + doubt), 2 * CLEAR * noisy.deviation):
            low, high = float(bins.lows[crowd[0]]), float(bins.highs[crowd[-1]])
            if high - low >= 2 * _FEW_BINS * bins.step:
                count = int(np.clip(3 * np.sqrt(inside / noisy.deviation), 12, 100))
                return ranged_bins(bins.name, _domain_of(bins), count, (low, high))
    return None


def _domain_of(bins: Bins) -> PublicDomain:
    return PublicDomain(
        bounds=bins.bounds,
        bands=bins.bands,
        precision=bins.step,
        special=bins.special,
        is_date=bins.kind == "date",
        common=tuple(np.setdiff1d(bins.lows[bins.spans == 0], bins.special).tolist()),
    )
