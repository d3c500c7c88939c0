"""Seek changes for many atoms at once: by turns, bring each within its limits, and back among those that are allowed.

Where changes move most of the hidden cells, these products of matrices are far quicker than a programme for each atom.
"""

import numpy as np
from scipy.linalg import solve_triangular

from discreet.model.arrays import Flags, Floats, Integers

_MARGIN, _MOMENTUM, _STRIDE = 0.15, 0.7, 2
"""The steps aim well within each limit, since they never quite arrive. These three were found by trial."""


def can_outrun(columns: Floats, shares: Floats, atoms: Integers, left: Floats, is_signed: bool, steps: int) -> Flags:
    """For each atom, whether a mix of the `columns` was found that raises it by more than others could make up.

    The others are any whose `shares` come to at most what is `left`. They make up by falling or, if signed, by rising.
    """
    own, scale = (np.arange(len(atoms)), atoms), shares + 0.5
    basis = columns / scale[:, None]
    gram = basis.T @ basis
    root = np.linalg.cholesky(gram + 1e-12 * gram.trace() * np.eye(len(gram)))
    basis = solve_triangular(root, basis.T, lower=True)  # now orthonormal
    falls = np.where(shares <= left[:, None], shares, np.inf)
    falls[own] = np.inf
    most = (1 - _MARGIN) * falls / scale
    low, high = -most, most if is_signed else np.inf
    low[own] = (left + 2 * _MARGIN * (left + 1)) / scale[atoms]
    weights, speed = (basis[:, atoms] * low[own] / ((basis[:, atoms] ** 2).sum(axis=0) + 1e-7)).T, 0.0
    weights, rough, *limits = (np.asarray(each, np.float32, order="C") for each in (weights, basis, low, high))
    for _ in range(steps):
        change = weights @ rough
        speed = _MOMENTUM * speed + _STRIDE * (change.clip(*limits) - change) @ rough.T
        weights += speed
    change = weights @ basis * scale
    # An atom is in a sum at most once, and so is what it moves past its limit.
    excess = ((np.abs(change) if is_signed else -change) - falls).clip(min=0).sum(axis=1)
    return np.asarray(change[own] - excess > left)
