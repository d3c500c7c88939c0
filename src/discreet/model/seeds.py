"""Seeds come from the operating system unless the user repeats one."""

import secrets

from discreet.model.arguments import whole_number


def choose_seed(given: int | None = None) -> int:
    return secrets.randbits(128) if given is None else whole_number(given, "A seed", 0)
