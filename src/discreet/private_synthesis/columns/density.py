"""From a noisy histogram to a smooth density, with its spikes kept and its empty tails left empty."""

import numpy as np
from scipy.linalg import solve
from scipy.ndimage import median_filter, uniform_filter1d

from discreet.dp.ranges import tail_shapes
from discreet.model.arrays import Flags, Floats
from discreet.private_synthesis.columns.bins import Bins
from discreet.private_synthesis.curator import CLEAR, Noisy

_STIFF_ROUNDS, _ROUNDS = 6, 16
_EVIDENCE = 2
"""The log-likelihood that an end must add, to be kept."""
_LIMIT = 0.1
"""A limit holds more than this share of the rows, and has less than this share of the others beyond it."""
_SHOWS, _OCTAVES_BEFORE, _OCTAVES_AFTER = 5, 3, 8
_FALLS = np.array([0, 0.03, 0.1, 0.3, 1, 3, 10])


def smooth_counts(noisy: Noisy, spans: Floats) -> tuple[Floats, Flags]:
    """The likely count in each bin, and which are spikes. A bin with no span is a spike, or else empty."""
    counts, deviation = noisy.values, noisy.deviation
    ranges = np.flatnonzero(spans)
    spikes = (spans == 0) & (counts > CLEAR * deviation)
    if len(ranges) < 5:
        return np.where(spikes | (spans > 0), counts.clip(1e-9), 1e-9), spikes
    usual = median_filter(counts[ranges] / spans[ranges], 5, mode="mirror").clip(0) * spans[ranges]
    spikes[ranges] = counts[ranges] > 3 * usual + (CLEAR + 1) * deviation
    likely, plain = np.where(spikes, counts, 1e-9), ranges[~spikes[ranges]]
    if len(plain) < 3:
        return likely, spikes
    seen, widths, places = counts[plain], spans[plain], (np.cumsum(spans) - spans / 2)[plain]
    fitted = _log_spline(seen, noisy.variance, widths, places)
    # Where the counts depart from the curve by more than noise and chance would, they are believed in part.
    roughness = max(0, ((seen - fitted) ** 2 - noisy.variance - fitted).sum() / (fitted**2).sum())
    for side in (slice(None), slice(None, None, -1)):
        fitted[side] = _thin_tail(seen[side], deviation, fitted[side], widths[side], places[side])
    own = fitted + min(roughness, 1) * fitted**2
    likely[plain] = np.maximum(fitted + own / (own + noisy.variance) * (seen - fitted), fitted / 20) + 1e-200
    return likely, spikes


def with_fitted_tail(noisy: Noisy, counts: Floats, bins: Bins, is_plain: Flags) -> Floats:
    """Past the last bin that shows, the counts of an amount go on bending as they did in the octaves before it."""
    plain = np.flatnonzero(is_plain & (bins.lows > 0))
    if len(shown := plain[counts[plain] > _SHOWS * noisy.deviation]) < 3:
        return counts
    lows, highs = np.log2(bins.lows[plain]), np.log2(bins.highs[plain] + bins.step)
    steps = (lows + highs) / 2 - np.log2(bins.highs[shown[-1]] + bins.step)
    used, counts = (steps > -_OCTAVES_BEFORE) & (steps < _OCTAVES_AFTER), counts.copy()
    fits, likelihoods = tail_shapes(steps[used], noisy.values[plain[used]], noisy.variance, (highs - lows)[used])
    is_hidden = steps[used] > 0
    # The curve whose total is the median: their mean would be ruled by a few that never end.
    order = np.argsort(fits[:, is_hidden] @ 2 ** steps[used][is_hidden])
    middle = order[np.searchsorted(np.cumsum(likelihoods[order]), likelihoods.sum() / 2)]
    counts[plain[steps > 0]] = 1e-200
    counts[plain[used][is_hidden]] += fits[middle, is_hidden]
    return counts


def supported(noisy: Noisy, counts: Floats, is_plain: Flags) -> Flags:
    """Without the `is_plain` bins at either end that the noisy counts would fit about as well if they were empty."""
    gains = is_plain * counts * (2 * noisy.values - counts) / (2 * noisy.variance)
    ends = [int(np.argmax((fits := np.cumsum(each)) >= fits.max() - _EVIDENCE)) for each in (gains[::-1], gains)]
    first, last, places = len(counts) - 1 - ends[0], ends[1], np.arange(len(counts))
    return np.asarray(~is_plain | ((first <= places) & (places <= last)) | (first > last))


def beyond_a_limit(noisy: Noisy, counts: Floats, spikes: Flags) -> Flags:
    """The bins past a large spike that ends a spread, as a whole year ends exposures, unless they show rows."""
    beyond, plain = np.zeros(len(counts), bool), ~spikes
    for spike in np.flatnonzero(spikes & (counts > _LIMIT * counts.sum())):
        for side in (np.arange(spike + 1, len(counts)), np.arange(spike)[::-1]):
            side = side[plain[side]]
            shows = np.cumsum(noisy.values[side]) > CLEAR * noisy.deviation * np.sqrt(np.arange(len(side)) + 1)
            beyond[side] |= not shows.any() and counts[side].sum() < _LIMIT * counts[plain].sum()
    return beyond


def _log_spline(counts: Floats, variance: float, widths: Floats, places: Floats) -> Floats:
    """Fit the logarithm of the density, under a heavy-tailed penalty on its bends that lets it have a few corners."""
    size = len(counts)
    bends = np.diff(np.diff(np.eye(size), axis=0) / np.diff(places).clip(0.5)[:, None], axis=0)
    # Over sixteen bins, a bell curve bends by about 0.3 a bin; finer bins bend less.
    usual, window = 0.3 * (16 / max(size, 16)) ** 1.5, 1 + 2 * (size // 20)
    start = uniform_filter1d(counts, window) / uniform_filter1d(widths, window)
    logs = np.log(start.clip(np.sqrt(variance / window) / 2))
    for turn in range(_ROUNDS):
        fitted = widths * np.exp(logs)
        stiffness = 1 / (usual**2 + (turn >= _STIFF_ROUNDS) * (bends @ logs) ** 2 / 4)
        penalty, trust = bends.T @ (stiffness[:, None] * bends), fitted / (variance + fitted + (0.03 * fitted) ** 2)
        step = solve(
            penalty + np.diag(trust * fitted + 0.01), trust * (counts - fitted) - penalty @ logs, assume_a="pos"
        )
        logs += step / max(1, np.abs(step).max() / 3)
    return np.asarray(widths * np.exp(logs))


def _thin_tail(counts: Floats, deviation: float, fitted: Floats, widths: Floats, places: Floats) -> Floats:
    """Past the last bins that clearly hold rows the density only falls, ever faster, so noise cannot build a tail."""
    totals, last, density = np.append(0, np.cumsum(counts)), -1, fitted / widths
    for window in 2 ** np.arange(len(counts).bit_length()):
        clear = np.flatnonzero(totals[window:] - totals[:-window] > (CLEAR + 0.5) * deviation * np.sqrt(window))
        last = max(last, clear.max(initial=-1))
    last = max(int(last), int(density.argmax()) if last < 0 else 0)
    gaps, logs = np.abs(np.diff(places[last:])), np.log(density[last:] + 1e-200)
    slopes = np.minimum.accumulate((np.diff(logs) / gaps.clip(0.5)).clip(max=0))
    thinned = np.exp(logs[0] + np.cumsum(slopes * gaps.clip(0.5)))
    # A smooth curve overshoots a sudden end, so faster falls are weighed by how well they fit.
    tails = thinned * widths[last + 1 :] * np.exp(-_FALLS[:, None] * np.cumsum(gaps))
    misfits = ((tails - counts[last + 1 :]) ** 2).sum(axis=1) / deviation**2 / 2
    weights = np.exp(misfits.min() - misfits) * np.where(_FALLS > 0, 1, len(_FALLS))
    return np.concatenate([fitted[: last + 1], np.average(tails, axis=0, weights=weights)])
