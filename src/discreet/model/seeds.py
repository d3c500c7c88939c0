"""Seeds come from the operating system unless the user repeats one."""

import hashlib
import secrets

from discreet.model.arguments import whole_number


def choose_seed(given: int | None = None) -> int:
    return secrets.randbits(128) if given is None else whole_number(given, "A seed", 0)


def derived_seed(seed: int, *purpose: int | str) -> int:
    """128 bits from which neither `seed` nor its seed for another purpose can be worked out."""
    return int.from_bytes(hashlib.sha256(" ".join(map(str, (seed, *purpose))).encode()).digest()[:16])
