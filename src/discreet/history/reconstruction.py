"""Solving for people's values from many overlapping classes, though no one sum leaves few of them over.

This is the attack of Dinur and Nissim (2003), by least squares. The share of a value's variance that it explains is
the person's leverage: 1/k in one class of k people, and 1 where the value follows exactly.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg

from discreet.history.contents import Hashes
from discreet.history.memberships import Memberships, mixed
from discreet.model.arrays import Floats

_MOST_LEVERAGE = 0.4
_FEWEST_CLASSES = 4
"""With fewer classes of k for each person, only the sparse sums that are searched for reach that leverage."""
_STEPS = 30


def exposed_by_reconstruction(people: Memberships, k: int) -> Hashes:
    """Those of high leverage in the later file or, if they are out of it already, their earlier classmates."""
    if np.diff(people.rows.indptr).max() < _FEWEST_CLASSES:
        return people.person[:0]
    is_exposed = _leverage(people) > max(_MOST_LEVERAGE, 2 / k)
    if (is_exposed & people.is_in_later).any():
        return people.people_in(is_exposed)
    return people.people_in(people.rows @ (people.rows.T @ is_exposed) > 0)


def _leverage(people: Memberships) -> Floats:
    """Of each atom's people, to within about a fifth: the mean square of 64 random vectors, projected on the span."""
    design = csr_array(people.rows * np.sqrt(people.sizes)[:, None])
    design = csr_array(design / np.sqrt((design * design).sum(axis=0)).clip(1), dtype=np.float32)
    probes = np.unpackbits(mixed(people.name).astype("<u8").view(np.uint8)).reshape(-1, 64) * np.float32(2) - 1
    wanted, gram = design.T @ probes, csr_array(design.T @ design)
    product = LinearOperator((wanted.size,) * 2, lambda each: (gram @ each.reshape(-1, 64)).ravel(), dtype=np.float32)
    solution = cg(product, wanted.ravel(), rtol=1e-3, maxiter=_STEPS)[0].reshape(-1, 64)
    return np.asarray(((design @ solution) ** 2).mean(axis=1) / people.sizes)
